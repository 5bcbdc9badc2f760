"""Evaluates a network's constraints on every pair of values once, so that a search needs only bit masks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from operator import truth
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.model.constraints import Pairwise, count_value_pairs
from backtrax.model.expression import Constraint, Expression, Variable, find_divisors
from backtrax.model.network import Network
from backtrax.model.tables import WORD_BITS, SupportTables

MAX_VARIABLES = 256  # the size of the tables is quadratic in this
MAX_STATE_BITS = MAX_VARIABLES * WORD_BITS
MAX_TABLE_ENTRIES = 8_000_000  # about a second for a simple rule

_BINARY_DIGITS = bytes.maketrans(b"\0\1", b"01")


class _Relation(NamedTuple):
    """A binary relation. If both variables are the same, only the diagonal matters."""

    first: Variable
    second: Variable
    rows: Iterable[Sequence[object]]
    """Computed lazily. `rows[a][b]` is true if value index a of `first` supports index b of `second`."""


def can_tabulate(network: Network, field_bits: int = WORD_BITS, max_entries: int = MAX_TABLE_ENTRIES) -> bool:
    variables = network.variables
    if network.false_constraint is not None or len(variables) * max(field_bits, WORD_BITS) > MAX_STATE_BITS:
        return False
    if any(len(variable.domain) > field_bits for variable in variables):
        return False
    entry_counts = list(map(_count_table_entries, network.constraints))
    return None not in entry_counts and sum(filter(None, entry_counts)) <= max_entries


def tabulate_network(network: Network, monitor: SearchMonitor, field_bits: int = WORD_BITS) -> SupportTables:
    indexes = {variable.position: first_index for first_index, variable in enumerate(network.variables)}
    sizes = [len(variable.domain) for variable in network.variables]
    domains = sum((1 << size) - 1 << first_index * field_bits for first_index, size in enumerate(sizes))
    conflicts = [[0] * size for size in sizes]
    pass_rates: list[dict[int, float]] = [{} for _ in sizes]

    for constraint in network.constraints:
        for relation in _build_relations(constraint):
            first_index, second_index = indexes[relation.first.position], indexes[relation.second.position]
            forward_masks, backward_masks = build_support_masks(relation.rows, sizes[second_index], monitor)
            if first_index == second_index:
                domains &= ~sum(
                    (~row & 1 << value_index) << first_index * field_bits
                    for value_index, row in enumerate(forward_masks)
                )
                continue
            for source, target, rows in (
                (first_index, second_index, forward_masks),
                (second_index, first_index, backward_masks),
            ):
                full_mask = (1 << sizes[target]) - 1
                for value_index, row in enumerate(rows):
                    conflicts[source][value_index] |= (full_mask ^ row) << target * field_bits
            rate = sum(map(int.bit_count, forward_masks)) / max(sizes[first_index] * sizes[second_index], 1)
            pass_rates[first_index][second_index] = pass_rates[second_index][first_index] = (
                pass_rates[first_index].get(second_index, 1.0) * rate
            )

    supports = []
    for first_index, masks in enumerate(conflicts):
        field = (1 << field_bits) - 1 << first_index * field_bits
        supports.append(
            [
                domains & ~(mask | field ^ 1 << first_index * field_bits + value_index)
                for value_index, mask in enumerate(masks)
            ]
        )
    return SupportTables(domains, supports, pass_rates, field_bits)


def build_support_masks(
    rows: Iterable[Sequence[object]], width: int, monitor: SearchMonitor
) -> tuple[list[int], list[int]]:
    """Return the bit mask of the true entries of each row, and of each column."""
    digit_rows = []
    for row in rows:
        if monitor.is_due:
            monitor.poll()
        digit_rows.append(bytes(map(truth, row)).translate(_BINARY_DIGITS))
    matrix = b"".join(digit_rows)
    return list(map(_parse_mask, digit_rows)), [_parse_mask(matrix[b::width]) for b in range(width)]


def _parse_mask(digits: bytes) -> int:
    return int(digits[::-1] or b"0", 2)


def _find_unfixed_variables(expression: Expression) -> Sequence[Variable]:
    """Return the variables with several values or, if all are fixed, the first as a representative."""
    return [variable for variable in expression.scope if len(variable.domain) != 1] or expression.scope[:1]


def _find_operand_variables(constraint: Constraint) -> list[Variable] | None:
    """Return the one variable of each operand, if `constraint` is a relation per operand pair."""
    if not isinstance(constraint, Pairwise) or find_divisors(constraint):
        return None
    scopes = [_find_unfixed_variables(operand) or constraint.scope[:1] for operand in constraint.operands]
    return [scope[0] for scope in scopes] if all(len(scope) == 1 for scope in scopes) else None


def _count_table_entries(constraint: Constraint) -> int | None:
    """Return the total size of the relations, or None if `constraint` does not decompose into any."""
    if (operand_variables := _find_operand_variables(constraint)) is not None:
        return count_value_pairs([len(variable.domain) for variable in operand_variables])
    variables = _find_unfixed_variables(constraint)
    return len(variables[0].domain) * len(variables[-1].domain) if len(variables) <= 2 else None


def _build_relations(constraint: Constraint) -> Iterator[_Relation]:
    """Yield binary relations whose conjunction is `constraint`."""
    assignment = {
        variable.position: variable.domain[0] for variable in constraint.scope if len(variable.domain) == 1
    }
    if isinstance(constraint, Pairwise) and (variables := _find_operand_variables(constraint)) is not None:
        values = [
            [operand.evaluate(assignment) for assignment[variable.position] in variable.domain]
            for operand, variable in zip(constraint.operands, variables, strict=True)
        ]
        for r, s in combinations(range(len(values)), 2):
            rows = map(partial(constraint.evaluate_row, r, s=s, values=values[s]), values[r])
            yield _Relation(variables[r], variables[s], rows)
        return
    unfixed_variables = _find_unfixed_variables(constraint)
    first_variable, second_variable = unfixed_variables[0], unfixed_variables[-1]

    def evaluate_row(value: Any) -> list[object]:
        assignment[first_variable.position] = value
        if first_variable is second_variable:
            return [constraint.evaluate(assignment)] * len(second_variable.domain)
        return [
            constraint.evaluate(assignment) for assignment[second_variable.position] in second_variable.domain
        ]

    yield _Relation(first_variable, second_variable, map(evaluate_row, first_variable.domain))
