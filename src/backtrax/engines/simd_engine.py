"""The `lanes` engine: forward checking in generated SIMD code.

Unless it is requested by name, a search starts in Python, so a small one never waits for the compiler.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from weakref import WeakKeyDictionary

from backtrax.core.engine import BatchOutput, Capability, Query, TaskScheduler, TaskStream
from backtrax.core.monitor import SearchMonitor
from backtrax.core.solution_batch import SolutionBatch, SolutionStream
from backtrax.core.tree import CostPredictor, build_efficient_roots
from backtrax.engines.bitset import MAX_PYTHON_NODES, BitsetTree
from backtrax.engines.bitset_task import BitsetTask, build_task, split_task
from backtrax.engines.simd.limits import TaskShape, has_wide_domains, is_simd_suitable
from backtrax.engines.table_engine import TableEngine, TableTraversal
from backtrax.model.instances import UNSOLVED
from backtrax.model.network import Network
lazy from backtrax.engines.dynamic_programming import count_by_merging
lazy from backtrax.engines.simd.layout import KernelMode
lazy from backtrax.engines.simd.permutations.runner import PermutationRunner
lazy from backtrax.engines.simd.permutations.shape import PermutationGroups, find_permutation_groups
lazy from backtrax.engines.simd.runner import SimdProgram, SimdRunner
lazy from backtrax.engines.simd.targets.selection import select_target

MAX_OFFERED_VARIABLES = 24  # with more, the first solution in a static variable order can take very long
MAX_PYTHON_SOLUTIONS = 20  # beyond this, Python continues only if it is projected to finish the tree
MAX_LISTING_DEPTH = 20  # a deeper task seldom fits a batch, and its kernel takes longer to compile
MAX_LISTING_THREADS = 8  # the single consumer cannot keep up with more
RACE_FAILURE_LIMIT = 50_000
SOLUTIONS_PER_STATE = 2000  # the kernel counts at most about this many while Python visits one state

_groups_by_network: WeakKeyDictionary[Network, PermutationGroups | None] = WeakKeyDictionary()


class SimdEngine(TableEngine):
    name = "lanes"
    capabilities = TableEngine.capabilities | {Capability.BATCH}

    def find_rejection_reason(self, query: Query[Network]) -> str | None:
        if query.operation is not Capability.BATCH:
            return super().find_rejection_reason(query)
        if query.problem not in _groups_by_network:
            _groups_by_network[query.problem] = find_permutation_groups(query.problem)
        if _groups_by_network[query.problem]:
            return None
        return "every constraint must be an all_different that uses each of at most 32 values once"

    def is_preferred(self, query: Query[Network]) -> bool:
        network, operation = query.problem, query.operation
        if operation in (Capability.BATCH, Capability.COUNT_ORBITS):
            return True
        is_suitable = is_simd_suitable(network) and not query.is_puzzle  # the kernel deduces little
        if operation is Capability.COUNT:
            return is_suitable or query.reduction is not None
        is_short = not query.is_offered or len(network.variables) <= MAX_OFFERED_VARIABLES
        lists_quickly = operation is Capability.LIST and is_suitable and is_short
        return (query.is_ordered or lists_quickly) and not has_wide_domains(network)

    def get_tree_class(self, query: Query[Network]) -> type[BitsetTree]:
        if query.context.requested_engine:
            return KernelTree
        return BitsetTree if query.reduction else MergingTree

    def iterate_solutions(self, query: Query[Network]) -> SolutionStream:
        traversal, solution_count = TableTraversal(query), 0
        if not query.context.requested_engine or len(traversal.tables) < 2:
            for node_count, path in enumerate(traversal.visit_nodes(), 1):
                if path is not None:
                    solution_count += 1
                    yield path
                allowed_fraction = traversal.fraction_done if solution_count > MAX_PYTHON_SOLUTIONS else 1
                if node_count > MAX_PYTHON_NODES * allowed_fraction:
                    break
        if traversal.stack:
            yield from KernelEnumerator(query, traversal).iterate_batches()

    def create_batch_solver(self, query: Query[Network]) -> PermutationBatchSolver:
        return PermutationBatchSolver(query)


class KernelTree(BitsetTree):
    """Runs on the kernel however small it is."""

    def count_if_small(self, monitor: SearchMonitor) -> None:
        return None


class MergingTree(BitsetTree):
    """Tries dynamic programming before a long count."""

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        if (count := super().count_if_small(monitor)) is not None:
            return count
        roots = build_efficient_roots(self, monitor)
        root = roots[0] if len(roots) == 1 else build_task(self.tables, ())
        count = count_by_merging(replace(self.tables, domains=root.domains), monitor, SOLUTIONS_PER_STATE)
        self._finished_in_python = count is not None
        return None if count is None else root.weight * count


type ListingTask = tuple[BitsetTask, float, TaskShape]
type ListingResult = tuple[ListingTask, bytes | None, float]


class KernelEnumerator:
    """Lists the rest of a traversal in lexicographic order.

    The kernel finds solutions out of order, so each task must fit one batch, which is then sorted. An
    overflow wastes work, so a task is split first if its predicted cost exceeds half a batch.
    """

    def __init__(self, query: Query[Network], traversal: TableTraversal) -> None:
        self._context, self._traversal, self._tables = query.context, traversal, traversal.tables
        self._depth = max(2, min(len(self._tables), MAX_LISTING_DEPTH))
        self._thread_count = min(query.context.max_threads, MAX_LISTING_THREADS)
        self._costs, self._compile_lock = CostPredictor(), Lock()
        self._target, mode = select_target(), KernelMode(listing=True, depth=self._depth)
        self._compile = cache(partial(SimdProgram, self._tables, self._target, mode))

    def iterate_batches(self) -> Iterator[SolutionBatch]:
        self._context.record_engine(SimdEngine.name, self._target.name)
        with self._context.create_scheduler(self._create_worker, self._thread_count) as scheduler:
            yield from self._list_tasks(scheduler, self._traversal.stack[::-1])

    def _list_tasks(
        self, scheduler: TaskScheduler, tasks: Iterable[tuple[BitsetTask, float]]
    ) -> Iterator[SolutionBatch]:
        traversal = self._traversal
        for (task, fraction, _), record_bytes, cost in scheduler.chain(
            self._split_to_fit(tasks), self._thread_count
        ):
            if record_bytes is None:
                yield from self._list_tasks(scheduler, traversal.split(task, fraction))
                continue
            self._costs.total_cost += cost
            scheduler.fraction_done = traversal.fraction_done = traversal.fraction_done + fraction
            if record_bytes:
                yield SolutionBatch(record_bytes, traversal.domains, traversal.fraction_done)

    def _split_to_fit(self, tasks: Iterable[tuple[BitsetTask, float]]) -> Iterator[ListingTask]:
        stack, traversal, monitor = list(tasks)[::-1], self._traversal, self._context.monitor
        while stack:
            if monitor.is_due:
                monitor.poll(traversal.fraction_done)
            task, fraction = stack.pop()
            shape = TaskShape.from_task(self._tables, task)
            predicted_cost = self._costs.start_task(len(task.unassigned))
            if len(task.unassigned) < 2 or (shape.fits_kernel(self._depth) and predicted_cost < 0.5):
                yield task, fraction, shape
            elif children := traversal.split(task, fraction):
                stack += reversed(children)
            else:
                traversal.fraction_done += fraction

    def _create_worker(self, monitor: SearchMonitor) -> TaskStream[ListingTask, ListingResult]:
        with self._compile_lock:  # on a worker thread, because LLVM cannot be interrupted
            runner = SimdRunner(self._compile())

        def list_task(listing_task: ListingTask) -> list[ListingResult]:
            task, _, shape = listing_task
            if len(task.unassigned) >= 2:
                return [(listing_task, *runner.list(task, shape))]
            leaves = split_task(self._tables, task) if task.unassigned else [task]
            return [(listing_task, b"".join(map(bytes, map(self._traversal.get_value_indexes, leaves))), 0.0)]

        return list_task


class PermutationBatchSolver:
    """Solves one instance per lane. All lanes race on a hard instance, each with another heuristic."""

    def __init__(self, query: Query[Network]) -> None:
        groups = _groups_by_network[query.problem]
        assert groups is not None
        self._runner, self._has_fallback = PermutationRunner(groups), not query.context.requested_engine
        query.context.record_engine(SimdEngine.name, self._runner.target.name)

    def solve_easy(
        self, givens: bytes, limit: int, failure_limit: int, monitor: SearchMonitor
    ) -> BatchOutput:
        return self._runner.solve_batch(givens, limit, failure_limit, partial(_poll_if_due, monitor))

    def solve_hard(self, givens: bytes, limit: int, monitor: SearchMonitor) -> BatchOutput | None:
        poll = partial(_poll_if_due, monitor)
        result = self._runner.race(givens, min(limit, 2), RACE_FAILURE_LIMIT, poll)
        if result.counts[0] in (0, 1, limit):
            return result
        if result.counts[0] == 2 and limit == sys.maxsize:
            result.counts[0] = self._runner.count_by_splitting(givens, RACE_FAILURE_LIMIT, poll)
            if result.counts[0] != UNSOLVED:
                return result
        return None if self._has_fallback else self.solve_easy(givens, limit, sys.maxsize, monitor)

    def list_easy(
        self, givens: bytes, counts: Sequence[int], failure_limit: int, monitor: SearchMonitor
    ) -> BatchOutput:
        return self._runner.list_batch(givens, counts, failure_limit, partial(_poll_if_due, monitor))

    def stream_solutions(self, givens: bytes, monitor: SearchMonitor) -> Iterator[bytearray]:
        return self._runner.stream_solutions(givens, partial(_poll_if_due, monitor))


def _poll_if_due(monitor: SearchMonitor) -> None:
    if monitor.is_due:
        monitor.poll()
