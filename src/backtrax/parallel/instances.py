"""Solves many instances of one model in parallel, in order, and only slightly ahead of the consumer.

A pass with a failure limit solves nearly all instances of a chunk. Each of the rest then becomes a task
of its own, which the suitable engines attempt in order of preference.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, chain, groupby, islice
from typing import Any

from backtrax.core.engine import BatchLister, BatchSolver, Capability, Engine, Query
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.registry import select_engines
from backtrax.model.instances import UNSOLVED, BatchResult, InstanceBatch
from backtrax.model.network import Network
from backtrax.parallel.context import SearchContext

NO_LIMIT = sys.maxsize
FAILURE_BUDGET = 1 << 24  # per instance in the first pass; divided by the squared variable count
MAX_FIRST_PASS_SOLUTIONS = 4000  # one long count must not delay a whole chunk
CHUNK_BUDGET = 1 << 24  # divided by the squared variable count, it gives the instances per chunk
MIN_CHUNK_SIZE = 32
MAX_FEW_SOLUTIONS = 128  # one lane finds these in a third of the time that building a model takes
MAX_LISTED_RECORDS = 100_000  # in memory at once

type SolvedBatch = tuple[InstanceBatch, BatchResult]
type Task = Callable[[SearchMonitor], SolvedBatch]


def solve_batches(
    batches: Iterable[InstanceBatch], context: SearchContext, limit: int, is_listing: bool = False
) -> Generator[SolvedBatch]:
    """Yield the same instances in other batches, with their solutions counted up to `limit`.

    With `is_listing`, a hard instance with several solutions is not counted, which would take as long as
    listing it, but reported as `MAX_FIRST_PASS_SOLUTIONS`.

    A `ValueError` from `batches` is raised after the results of the instances before it.
    """
    input_errors = []

    def iterate_chunks() -> Iterator[InstanceBatch]:
        try:
            for batch in batches:
                size = max(MIN_CHUNK_SIZE, CHUNK_BUDGET // batch.width**2)
                yield from (batch.slice_instances(start, size) for start in range(0, batch.size, size))
        except ValueError as error:
            input_errors.append(error)

    chunks = iterate_chunks()
    first_chunks = list(islice(chunks, 2))
    with ExitStack() as stack:
        run_tasks: Callable[[Iterable[Task]], Iterator[SolvedBatch]]
        if context.max_threads > 1 and sum(chunk.size for chunk in first_chunks) > 1:
            scheduler = context.create_scheduler(_create_worker, context.max_threads)
            run_tasks = partial(stack.enter_context(scheduler).chain, lookahead=2 * context.max_threads)
        else:
            run_tasks = partial(map, lambda task: task(context.monitor))
        yield from _BatchRunner(context, limit, is_listing, run_tasks).solve_chunks(
            chain(first_chunks, chunks)
        )
    if input_errors:
        raise input_errors[0]


def find_first_solution(instance: InstanceBatch, context: SearchContext) -> list[Any] | None:
    [(_, (record, [count]))] = solve_batches([instance], context, 1)
    return instance.decode_record(record) if count else None


def list_few_solutions(instance: InstanceBatch, context: SearchContext) -> list[list[Any]] | None:
    """Return every solution of an easy instance that has few, which is faster than building its model."""
    solver, width = _create_preferred_solver(instance.network, context), instance.width
    failure_limit, monitor = FAILURE_BUDGET // width**2, context.monitor
    if not isinstance(solver, BatchLister):
        return None
    records, [count] = solver.list_easy(instance.givens, [MAX_FEW_SOLUTIONS], failure_limit, monitor)
    if count in (UNSOLVED, MAX_FEW_SOLUTIONS):
        return None
    return [instance.decode_record(records[index * width : (index + 1) * width]) for index in range(count)]


def _create_preferred_solver(network: Network, context: SearchContext) -> BatchSolver:
    query = Query(network, context, Capability.BATCH)
    engine, query = next(select_engines(query, lambda: network, context.requested_engine))
    return engine.create_batch_solver(query)


def list_solutions_by_instance(
    batch: InstanceBatch, result: BatchResult, context: SearchContext
) -> Iterator[Iterable[bytearray]]:
    """Yield the records of each instance in chunks, or no chunk where it needs a search of its own.

    An instance has `result.counts[i]` records, or all of its own if that is `MAX_FIRST_PASS_SOLUTIONS`.
    """
    solver = _create_preferred_solver(batch.network, context)
    lister = solver if isinstance(solver, BatchLister) else None
    listed_counts = {
        i: count for i, count in enumerate(result.counts) if 1 < count < MAX_FIRST_PASS_SOLUTIONS
    }
    listed_chunks = lister and _list_counted_instances(lister, batch, listed_counts, context.monitor)
    for index, count in enumerate(result.counts):
        if count <= 1:
            yield [result.solutions[index * batch.width : (index + count) * batch.width]]
        elif not (lister and listed_chunks):
            yield []
        elif index in listed_counts:
            yield next(listed_chunks)
        else:
            yield lister.stream_solutions(batch.slice_instances(index).givens, context.monitor)


def _list_counted_instances(
    lister: BatchLister, batch: InstanceBatch, counts_by_index: dict[int, int], monitor: SearchMonitor
) -> Iterator[list[bytearray]]:
    width = batch.width
    totals = accumulate(counts_by_index.values())
    for _, group in groupby(counts_by_index.items(), lambda _: next(totals) // MAX_LISTED_RECORDS):
        indexes, counts = zip(*group, strict=True)
        givens = b"".join(batch.slice_instances(index).givens for index in indexes)
        records, listed_counts = lister.list_easy(givens, counts, FAILURE_BUDGET // width**2, monitor)
        for end, count, listed_count in zip(accumulate(counts), counts, listed_counts, strict=True):
            yield [records[(end - count) * width : end * width]] if listed_count == count else []


def find_indexes(counts: Sequence[int], value: int) -> list[int]:
    return [index for index, count in enumerate(counts) if count == value] if value in counts else []


def _create_worker(monitor: SearchMonitor) -> Callable[[Task], list[SolvedBatch]]:
    return lambda task: [task(monitor)]


class _LazySolver:
    """Creates its solver on the first call. `functools.cache` takes too long to set up for one puzzle."""

    def __init__(self, engine: Engine[Network], query: Query[Network]) -> None:
        self._engine, self._query = engine, query
        self._solver: BatchSolver | None = None

    def __call__(self) -> BatchSolver:
        self._solver = self._solver or self._engine.create_batch_solver(self._query)
        return self._solver


class _BatchRunner:
    def __init__(
        self,
        context: SearchContext,
        limit: int,
        is_listing: bool,
        run_tasks: Callable[[Iterable[Task]], Iterator[SolvedBatch]],
    ) -> None:
        self._context, self._limit, self._run_tasks = context, limit, run_tasks
        self._is_listing = is_listing
        self._solver_factories: dict[Network, list[Callable[[], BatchSolver]]] = {}

    def solve_chunks(self, chunks: Iterable[InstanceBatch]) -> Iterator[SolvedBatch]:
        for chunk, result in self._run_tasks(map(self._create_first_pass_task, chunks)):
            indexes, start = find_indexes(result.counts, UNSOLVED), 0
            hard_results = self._run_tasks(
                partial(self._solve_hard, instance) for instance in map(chunk.slice_instances, indexes)
            )
            for stop in [*indexes, chunk.size]:
                if start < stop:
                    records = result.solutions[start * chunk.width : stop * chunk.width]
                    yield (
                        chunk.slice_instances(start, stop - start),
                        BatchResult(records, result.counts[start:stop]),
                    )
                yield from islice(hard_results, 1)
                start = stop + 1

    def _create_first_pass_task(self, chunk: InstanceBatch) -> Task:
        context, network = self._context, chunk.network
        if context.monitor.is_due:
            context.monitor.poll()
        if network not in self._solver_factories:
            query = Query(network, context, Capability.BATCH)
            self._solver_factories[network] = [
                _LazySolver(engine, engine_query)
                for engine, engine_query in select_engines(query, lambda: network, context.requested_engine)
            ]
        return partial(self._solve_easy, self._solver_factories[network][0](), chunk)

    def _solve_easy(self, solver: BatchSolver, chunk: InstanceBatch, monitor: SearchMonitor) -> SolvedBatch:
        limit = min(self._limit, MAX_FIRST_PASS_SOLUTIONS)
        solutions, counts = solver.solve_easy(chunk.givens, limit, FAILURE_BUDGET // chunk.width**2, monitor)
        if limit < self._limit:
            for index in find_indexes(counts, limit):
                counts[index] = UNSOLVED
        return chunk, BatchResult(solutions, counts)

    def _solve_hard(self, instance: InstanceBatch, monitor: SearchMonitor) -> SolvedBatch:
        factories = self._solver_factories[instance.network]
        limit = min(self._limit, 2) if self._is_listing else self._limit
        outputs = (get_solver().solve_hard(instance.givens, limit, monitor) for get_solver in factories)
        solutions, counts = next(filter(None, outputs))
        if self._is_listing and counts[0] == 2:
            counts[0] = MAX_FIRST_PASS_SOLUTIONS
        return instance, BatchResult(solutions, counts)
