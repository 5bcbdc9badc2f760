"""The search tree of a tabulated model. Python splits its tasks until they fit the SIMD kernel."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from operator import or_
from threading import Thread
from time import monotonic
from typing import Any

from backtrax.core.monitor import POLL_INTERVAL_SECONDS, SearchMonitor
from backtrax.core.problem import SymmetryReduction
from backtrax.core.tree import build_efficient_roots, sum_with_timeout
from backtrax.engines.alignment import align_values
from backtrax.engines.bitset_task import BitsetTask, count_leaf_task, split_task
from backtrax.engines.orbits import iterate_roots, split_by_rare_values
from backtrax.engines.simd.limits import (
    LANE_BITS,
    MAX_JOIN_VARIABLES,
    MAX_VARIABLES,
    JoinOverflowError,
    TaskShape,
    split_to_fit_kernel,
)
from backtrax.model.tables import WORD_BITS, SupportTables
lazy from backtrax.engines.simd.counter import KernelCounter
lazy from backtrax.engines.simd.layout import KernelMode
lazy from backtrax.engines.simd.runner import SimdProgram
lazy from backtrax.engines.simd.targets.selection import select_target

type TaskStack = list[tuple[BitsetTask, float]]
"""Tasks, each with its fraction of the job."""

MAX_PYTHON_NODES = 20_000  # nodes that Python visits in the time that LLVM takes to load
MIN_PYTHON_NODES = 500  # nodes that Python may visit regardless of progress

MAX_EFFICIENT_DEPTH = 7  # deeper tasks have too few solutions for coarse roots to be faster
MIN_SPLIT_LOG_COUNT = 11  # a task with a lower estimate is counted faster than Python splits it

# Partitioning and scheduling a job take about 0.1 s, so the kernel first tries the whole job too.
MAX_TRIAL_LOG_COUNT = 19  # unless one task is estimated to exceed this
KERNEL_SECONDS_PER_NODE = 1e-5  # its time limit, for each node that Python may visit


class BitsetTree:
    """A `CoarseTree` with a static variable order. `value_lists` are the domains of the variables.

    Tasks and `tables` have aligned values. The fingerprint and serialized tasks keep the original numbering.
    """

    releases_gil = True

    def __init__(
        self,
        tables: SupportTables,
        reduction: SymmetryReduction | None = None,
        value_lists: Sequence[Sequence[Any]] = (),
    ) -> None:
        self._original_tables, self._reduction = tables, reduction
        self._alignment = align_values(tables, value_lists)
        self.tables = self._alignment.tables
        self._root_tasks: dict[tuple[tuple[int, ...], bool], list[BitsetTask]] = {}
        self._max_unassigned, self._finished_in_python = len(tables), False

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: vars(self)[name]
            for name in ("tables", "_alignment", "_max_unassigned", "_finished_in_python")
        }

    def describe_engine(self) -> tuple[str, str | None]:
        return ("tables", None) if self._finished_in_python else ("lanes", select_target().name)

    def compute_fingerprint(self) -> bytes:
        tables = self._original_tables
        header = f"tables {WORD_BITS} {[len(row) for row in tables.supports]}".encode()
        bitsets = [tables.domains, *(support for row in tables.supports for support in row)]
        return header + b"".join(map(tables.serialize_domains, bitsets))

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        roots = build_efficient_roots(self, monitor)
        stack = [(root, 1 / len(roots)) for root in roots]
        python_count = self._count_in_python(stack, monitor)
        self._finished_in_python = not stack
        if not stack:
            return python_count
        largest_shape = TaskShape.from_task(self.tables, max(roots, key=self.estimate_log_size))
        if self.estimate_log_count(largest_shape) > MAX_TRIAL_LOG_COUNT:
            return None
        kernel_count = self._count_on_kernel(stack, monitor)
        return None if kernel_count is None else python_count + kernel_count

    def _count_in_python(self, stack: TaskStack, monitor: SearchMonitor) -> int:
        """Count tasks while the job looks small. The remaining tasks stay on `stack`."""
        count, node_count, fraction_done = 0, 0, 0.0
        while stack and node_count < MIN_PYTHON_NODES + MAX_PYTHON_NODES * fraction_done:
            node_count += 1
            if monitor.is_due:
                monitor.poll()
            task, fraction = stack.pop()
            if len(task.unassigned) <= 1:
                count += count_leaf_task(self.tables, task)
            elif subtasks := split_task(self.tables, task):
                fraction /= len(subtasks)
                stack += [(subtask, fraction) for subtask in subtasks]
                continue
            fraction_done += fraction
        return count

    def _count_on_kernel(self, stack: TaskStack, monitor: SearchMonitor) -> int | None:
        """Return None, and discard the partial count, as soon as the job looks large."""
        self._load_program(monitor)
        worker, count, fraction_started, start_time = self.create_worker(), 0, 0.0, monotonic()
        for task, fraction in reversed(stack):
            fraction_started += fraction
            deadline = start_time + KERNEL_SECONDS_PER_NODE * (
                MIN_PYTHON_NODES + MAX_PYTHON_NODES * fraction_started
            )
            if (task_count := sum_with_timeout(worker.count(task), deadline - monotonic(), monitor)) is None:
                return None
            count += task_count
        return count

    def _load_program(self, monitor: SearchMonitor) -> None:
        """Compile on another thread, so that Ctrl-C and the timeout need not wait for LLVM."""

        def load() -> None:
            with suppress(Exception):  # the first use raises it again
                self.program  # noqa: B018

        loader = Thread(target=load)
        loader.start()
        while loader.is_alive():
            if monitor.is_due:
                monitor.poll()
            loader.join(POLL_INTERVAL_SECONDS)

    def choose_variable_order(self) -> list[int]:
        return self._variable_order

    def build_root_tasks(self, variable_order: Sequence[int], monitor: SearchMonitor) -> list[BitsetTask]:
        return self._get_roots(tuple(variable_order), False, monitor)

    def build_coarse_roots(self, variable_order: Sequence[int], monitor: SearchMonitor) -> list[BitsetTask]:
        return self._get_roots(tuple(variable_order), True, monitor)

    def _get_roots(self, order: tuple[int, ...], is_coarse: bool, monitor: SearchMonitor) -> list[BitsetTask]:
        if (order, is_coarse) not in self._root_tasks:
            roots = []
            for task in iterate_roots(self._original_tables, order, self._reduction, is_coarse):
                if monitor.is_due:
                    monitor.poll()
                if self.tables.is_consistent(task.domains):
                    roots.append(task._replace(domains=self._alignment.to_shared(task.domains)))
            if is_coarse and self._suits_join:
                roots = [*split_by_rare_values(self.tables, root) for root in roots]
            self._root_tasks[order, is_coarse] = roots
            self._max_unassigned = max((len(root.unassigned) for root in roots), default=0)
        return self._root_tasks[order, is_coarse]

    @property
    def prefers_coarse_roots(self) -> bool:
        return self._reduction is None or self.efficient_depth is not None

    @cached_property
    def efficient_depth(self) -> int | None:
        """The depth of the largest tasks that a join takes."""
        return max(len(self.tables) - MAX_JOIN_VARIABLES, 0) if self._suits_join else None

    @cached_property
    def _suits_join(self) -> bool:
        union = reduce(or_, self.tables.unpack_domains(self.tables.domains), 0)
        is_permutation = union.bit_count() == len(self.tables) and self.tables.is_all_different
        return is_permutation and len(self.tables) <= MAX_JOIN_VARIABLES + MAX_EFFICIENT_DEPTH

    def get_depth(self, task: BitsetTask) -> int:
        return len(self.tables.supports) - len(task.unassigned)

    def estimate_log_size(self, task: BitsetTask) -> int:
        return task.domains.bit_count()

    def estimate_log_count(self, shape: TaskShape) -> float:
        """Return a high estimate of the logarithm of a permutation's count, or -inf for another task."""
        variable_count = len(shape.domains)
        if not (
            self.tables.is_all_different
            and 0 < variable_count <= shape.union.bit_count() <= variable_count + 1
        ):
            return -math.inf
        return shape.estimate_log_permutations() + math.comb(variable_count, 2) * self._log_pass_rate

    @cached_property
    def _log_pass_rate(self) -> float:
        """The logarithm of the mean fraction of pairs of different values that two variables allow."""
        rates = [rate for rates in self.tables.pass_rates for rate in rates.values()]
        return math.log(max(sum(rates) / max(len(rates), 1), 1e-9) / (1 - 1 / max(len(self.tables), 2)))

    def serialize_task(self, task: BitsetTask) -> bytes:
        domains = self._alignment.to_original(task.domains)
        return self.tables.serialize_domains(domains) + f"{task.unassigned} {task.weight}".encode()

    def create_worker(self) -> BitsetWorker:
        return BitsetWorker(self)

    @cached_property
    def program(self) -> SimdProgram:
        return SimdProgram(self.tables, select_target(), KernelMode(listing=False, depth=self.kernel_depth))

    @cached_property
    def kernel_depth(self) -> int:
        """The most unassigned variables in a task of the kernel. Each depth is compiled separately."""
        return min(max(2, self._max_unassigned), MAX_VARIABLES)

    @cached_property
    def _variable_order(self) -> list[int]:
        return order_variables(self._original_tables)


class BitsetWorker:
    def __init__(self, tree: BitsetTree) -> None:
        self._tree, self._tables = tree, tree.tables

    def split(self, task: BitsetTask) -> list[BitsetTask] | None:
        return split_task(self._tables, task) if len(task.unassigned) > 1 else None

    def count(self, task: BitsetTask) -> Iterator[int]:
        tables, stack = self._tables, [task]
        while stack:
            task = stack.pop()
            if len(task.unassigned) <= 1:
                yield count_leaf_task(tables, task)
            elif not (shape := TaskShape.from_task(tables, task)).fits_kernel(MAX_VARIABLES):
                stack += split_to_fit_kernel(tables, task, MAX_VARIABLES) or split_task(tables, task)
                yield 0
            elif len(task.unassigned) > self._tree.kernel_depth or self._gains_from_split(shape):
                stack += split_task(tables, task)
                yield 0
            else:
                try:
                    for partial_count in self._counter.count(task, shape):
                        yield task.weight * partial_count
                except JoinOverflowError:
                    stack += split_task(tables, task)

    def _gains_from_split(self, shape: TaskShape) -> bool:
        """A permutation with many solutions is split until Hall's condition and the join apply."""
        extra_count = len(shape.domains) - LANE_BITS
        return (
            not shape.has_shared_numbering
            and self._tree.estimate_log_count(shape) > MIN_SPLIT_LOG_COUNT + extra_count
        )

    @cached_property
    def _counter(self) -> KernelCounter:
        return KernelCounter(self._tree.program)


def order_variables(tables: SupportTables) -> list[int]:
    """Order the variables greedily by expected domain size, given the earlier assignments.

    Ties go to the variable that narrows the others most. That makes the top of the tree narrow.
    """
    log_sizes = {
        variable: math.log(domain.bit_count() or 1)
        for variable, domain in enumerate(tables.unpack_domains(tables.domains))
    }
    log_rates = [
        {neighbor: math.log(rate or 1e-9) for neighbor, rate in rates.items()} for rates in tables.pass_rates
    ]
    tightness = [round(sum(rates.values()), 6) for rates in log_rates]
    order = []
    while log_sizes:
        order.append(
            best_variable := min(
                log_sizes, key=lambda variable: (round(log_sizes[variable], 6), tightness[variable])
            )
        )
        del log_sizes[best_variable]
        for neighbor in log_rates[best_variable].keys() & log_sizes.keys():
            log_sizes[neighbor] += log_rates[best_variable][neighbor]
    return order
