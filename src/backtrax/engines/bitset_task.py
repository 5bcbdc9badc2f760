"""Tasks on support tables, and forward checking on them in Python."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backtrax.core.problem import Assignment
from backtrax.model.tables import WORD_BITS, SupportTables, iterate_bits


class BitsetTask(NamedTuple):
    """The solutions within `domains`, each counted `weight` times. It is plain, machine-independent data."""

    domains: int
    """In the layout of `SupportTables`, and already narrowed by every assigned variable."""

    unassigned: tuple[int, ...]
    """In the order of assignment."""

    weight: int = 1


def build_task(
    tables: SupportTables, order: Sequence[int], givens: Iterable[Assignment] = (), weight: int = 1
) -> BitsetTask:
    """If `givens` contradict each other, the task's domains are inconsistent."""
    domains, assigned_variables = tables.domains, set()
    for variable, value in givens:
        domains &= tables.supports[variable][value]
        assigned_variables.add(variable)
    return BitsetTask(
        domains, tuple([variable for variable in order if variable not in assigned_variables]), weight
    )


def split_task(tables: SupportTables, task: BitsetTask) -> list[BitsetTask]:
    """Return a subtask for each value of the first unassigned variable that passes forward checking."""
    domains, weight, variable, remaining_variables = (
        task.domains,
        task.weight,
        task.unassigned[0],
        task.unassigned[1:],
    )
    supports, is_consistent = tables.supports[variable], tables.is_consistent
    return [
        BitsetTask(narrowed_domains, remaining_variables, weight)
        for value in iterate_bits(tables.get_domain(domains, variable))
        if is_consistent(narrowed_domains := domains & supports[value])
    ]


def split_task_by_value(tables: SupportTables, task: BitsetTask, value: int) -> list[BitsetTask]:
    """Return a subtask for each variable that can take `value`, which exactly one of them must."""
    return [
        BitsetTask(domains, tuple(other for other in task.unassigned if other != variable), task.weight)
        for variable in task.unassigned
        if tables.get_domain(task.domains, variable) >> value & 1
        and tables.is_consistent(domains := task.domains & tables.supports[variable][value])
    ]


def restrict_task(tables: SupportTables, task: BitsetTask, variable: int, mask: int) -> BitsetTask:
    """Return the subtask in which `variable` takes one of the values in `mask`."""
    removed_values = tables.get_domain(task.domains, variable) & ~mask
    return task._replace(domains=task.domains ^ removed_values << variable * WORD_BITS)


def count_leaf_task(tables: SupportTables, task: BitsetTask) -> int:
    """Return the weighted count of a consistent task with at most one unassigned variable."""
    return task.weight * (
        tables.get_domain(task.domains, *task.unassigned).bit_count() if task.unassigned else 1
    )


def pack_supports(tables: SupportTables) -> bytes:
    """Return `tables.supports` as an array of 64-bit words, indexed by variable, value and other variable."""
    rows = (b"".join(map(tables.serialize_domains, supports)) for supports in tables.supports)
    return b"".join(row.ljust(WORD_BITS * 8 * len(tables), b"\0") for row in rows)
