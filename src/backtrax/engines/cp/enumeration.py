"""Lists the solutions of a lowered model, in an order that does not depend on the thread count."""

import sys
from collections.abc import Iterator
from functools import partial
from operator import getitem

from backtrax.core.engine import EngineContext, TaskStream
from backtrax.core.monitor import POLL_INTERVAL_SECONDS, SearchMonitor
from backtrax.core.solution_batch import SolutionBatch, SolutionStream
from backtrax.engines.cp import native
from backtrax.engines.cp.core.memory import FAILURE_COUNT, PREFERRED, WEIGHT
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.portfolio import Portfolio
from backtrax.engines.cp.solver import DecisionTask, Solver
from backtrax.engines.cp.tree import PropagationWorker
from backtrax.model.tables import WORD_BITS

TASK_COUNT = 64  # approximately
VALUES_PER_BATCH = 1 << 16
MAX_THREADS = 8  # the single consumer cannot keep up with more
MIN_BATCH_SOLUTIONS = 200  # a shorter listing is not worth formatting in machine code
MAX_UNGUIDED_FAILURES = 1000  # before the first solution

type WeightedTask = tuple[DecisionTask, float]
"""A task and its fraction of the tree."""

type Records = tuple[bytes, int, float]
"""Solutions as 64-bit value indexes, their number, and the fraction of the tree that they complete."""


class Enumerator:
    def __init__(self, lowered: LoweredModel, context: EngineContext, is_ordered: bool = False) -> None:
        """With `is_ordered`, solutions come in lexicographic order of their value indexes."""
        if is_ordered:
            lowered.program.decide_in_order()
        self._lowered, self._context, self._is_ordered = lowered, context, is_ordered
        self._initial_fields: dict[int, list[int]] = {}
        self._fraction_done = 0.0

    def iterate_solutions(self) -> SolutionStream:
        if not self._is_ordered and not self._find_first_solution():
            return
        lowered_model, monitor = self._lowered, self._context.monitor
        domains, width = lowered_model.domains[: lowered_model.projected_count], len(lowered_model.domains)
        fits_bytes = 0 < len(domains) == width and all(len(domain) <= WORD_BITS for domain in domains)
        total_count = 0
        for record_bytes, solution_count, fraction in self._iterate_records():
            self._fraction_done += fraction
            total_count += solution_count
            if fits_bytes and solution_count and total_count >= MIN_BATCH_SOLUTIONS:
                low_bytes = record_bytes[0 if sys.byteorder == "little" else 7 :: 8]
                yield SolutionBatch(low_bytes, domains, self._fraction_done)
                continue
            indexes = memoryview(record_bytes).cast("q")
            for row in range(solution_count):
                if monitor.is_due:
                    monitor.poll(self._fraction_done)
                yield list(map(getitem, domains, indexes[row * width : (row + 1) * width]))

    def _iterate_records(self) -> Iterator[Records]:
        """Start on the calling thread, and move to a pool once the search is compiled and not short."""
        context, tasks = self._context, self._split_tree()
        thread_count = 1 if self._lowered.program.callbacks else min(context.max_threads, MAX_THREADS)
        list_task = self._create_worker(context.monitor)
        for task in tasks:
            yield from list_task(task)
            if (
                thread_count > 1
                and native.get_entry_point()
                and context.monitor.elapsed > POLL_INTERVAL_SECONDS
            ):
                with context.create_scheduler(self._create_worker, thread_count) as scheduler:
                    for records in scheduler.chain(tasks, 2 * thread_count):
                        yield records
                        scheduler.fraction_done = self._fraction_done

    def _find_first_solution(self) -> bool:
        """Return whether a solution exists. If it was hard to find, it guides the enumeration."""
        portfolio = Portfolio(self._lowered, self._context.monitor)
        portfolio.run()
        if portfolio.incumbent is None:
            return False
        solver = portfolio.incumbent.solver
        if solver is not portfolio.depth_first or solver.memory[FAILURE_COUNT] > MAX_UNGUIDED_FAILURES:
            self._initial_fields = {
                PREFERRED: portfolio.incumbent.indexes,
                WEIGHT: solver.get_decision_field(WEIGHT),
            }
        return True

    def _split_tree(self) -> Iterator[WeightedTask]:
        worker, monitor = self._create_tree_worker(), self._context.monitor
        stack: list[WeightedTask] = [((), 1.0)]
        while stack:
            if monitor.is_due:
                monitor.poll(self._fraction_done)
            task, fraction = stack.pop()
            children = worker.split(task) if fraction * TASK_COUNT > 1 else None
            if children is None:
                yield task, fraction
            else:
                stack += [(child, fraction / len(children)) for child in reversed(children)]

    def _create_tree_worker(self) -> PropagationWorker:
        lowered_model = self._lowered
        solver = Solver(
            lowered_model.program, buffer_capacity=VALUES_PER_BATCH // (len(lowered_model.decisions) + 1) + 1
        )
        for field, values in self._initial_fields.items():
            solver.set_decision_field(field, values)
        return PropagationWorker(solver)

    def _create_worker(self, monitor: SearchMonitor) -> TaskStream[WeightedTask, Records]:
        return partial(self._list_task, self._create_tree_worker(), monitor)

    def _list_task(
        self, worker: PropagationWorker, monitor: SearchMonitor, weighted_task: WeightedTask
    ) -> Iterator[Records]:
        task, fraction = weighted_task
        for _ in worker.solver.iterate_time_slices(task):
            if monitor.is_due:
                monitor.poll(self._fraction_done)
            record_bytes, solution_count = worker.solver.take_records()
            if solution_count:
                yield record_bytes, solution_count, 0.0
        yield b"", 0, fraction
