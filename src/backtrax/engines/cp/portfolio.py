"""Finds one solution, or an optimal one, with several searches that share the incumbent.

The searches run in rounds, and exchange solutions only between rounds. A round is measured in steps, so
the result depends on the model, the seed and the thread count, and never on timing.
"""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from fractions import Fraction
from typing import Any

from backtrax.core.engine import EngineContext, SearchState, SolveOptions, TaskScheduler, TaskStream
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.core.memory import FAILURE_COUNT, IS_LEARNING
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.workers import DepthFirstWorker, Incumbent, LearningWorker, RestartWorker, Worker

DEPTH_FIRST, RESTARTS, LEARNING = range(3)  # the indexes of the first workers
FIRST_ROUND_STEPS, MAX_ROUND_STEPS = 4_000, 2_000_000  # for a worker with priority 1
SEQUENTIAL_STEPS = 10_000_000  # a shorter search does not depend on the thread count
MAX_THREADS = 16
HIGH_PRIORITY, LOW_PRIORITY = 8, 1 / 16
PROMISING_FRACTION = 0.002  # of the depth-first tree
MIN_FAILURES_TO_LEARN = 200  # until then, the depth-first search is likely to finish first
RECENT_ROUND_COUNT = 8
RESCALE_FACTOR = 1 << 16
DEFAULT_OPTIONS = SolveOptions()

type Assignment = tuple[Worker, int]
"""A worker and its steps in this round."""


class Portfolio:
    def __init__(
        self,
        lowered: LoweredModel,
        monitor: SearchMonitor,
        options: SolveOptions = DEFAULT_OPTIONS,
        on_incumbent: Callable[[Incumbent], object] | None = None,
    ) -> None:
        self._monitor, self._hint, self._seed, self._on_incumbent = (
            monitor,
            options.hint,
            options.seed,
            on_incumbent,
        )
        self.incumbent: Incumbent | None = None
        self._solution_count = 0
        self._load(lowered)

    def _load(self, lowered: LoweredModel) -> None:
        self._lowered, self._encoded_hint = lowered, lowered.encode_hint(self._hint)
        self.workers: dict[int, Worker] = {}
        self._fractions = deque([0.0], maxlen=RECENT_ROUND_COUNT)
        self.depth_first = self._get_worker(DEPTH_FIRST).solver

    def run(self, context: EngineContext | None = None) -> None:
        """Return once `incumbent` is the answer. With a `context`, a long search uses its threads."""
        for _ in self.iterate_rounds(context):
            pass

    def iterate_rounds(self, context: EngineContext | None = None) -> Iterator[int]:
        """Like `run`, but yield the number of steps after each round."""
        unit, total_steps, rescaled_incumbent = FIRST_ROUND_STEPS + 4 * len(self._lowered.decisions), 0, None
        has_threads = context and not self._lowered.program.callbacks
        thread_count, scheduler = (
            min(context.max_threads, MAX_THREADS) if context and has_threads else 1,
            None,
        )
        with ExitStack() as stack:
            while True:
                if context and thread_count > 1 and total_steps > SEQUENTIAL_STEPS and not scheduler:
                    scheduler = stack.enter_context(context.create_scheduler(_create_runner, thread_count))
                priorities = self._assign_priorities()
                if scheduler:
                    priorities = _fill_threads(priorities, thread_count)
                budgets = {index: math.ceil(priority * unit) for index, priority in priorities.items()}
                if self._run_in_parallel(budgets, scheduler) if scheduler else self._run_in_sequence(budgets):
                    return
                if self._monitor.is_due:
                    self._monitor.poll(self.depth_first.fraction_done or None)
                yield (steps := sum(budgets.values()))
                unit, total_steps = min(unit + unit // 4, MAX_ROUND_STEPS), total_steps + steps
                if self.incumbent is not rescaled_incumbent and (rescaled_incumbent := self.incumbent):
                    self._rescale_objective(rescaled_incumbent.cost)

    def get_search_state(self) -> SearchState:
        solvers, objective = [worker.solver for worker in self.workers.values()], self._lowered.objective
        cost, bound = self.incumbent and self.incumbent.cost, None
        if objective:
            exact_bound = max(self._lowered.compute_cost_bound(solver.memory) for solver in solvers)
            is_float = exact_bound.denominator != 1 and abs(exact_bound) < sys.float_info.max
            bound = math.nextafter(exact_bound, -math.inf) if is_float else math.floor(exact_bound)
            bound = bound if cost is None else min(bound, cost)
        learners = [solver.memory for solver in solvers if solver.memory[IS_LEARNING]]
        counters = {
            "steps": sum(solver.step_count for solver in solvers),
            "nogoods": sum(memory[FAILURE_COUNT] for memory in learners),
            "solutions": self._solution_count,
        }
        return SearchState(cost, bound, counters)

    def _assign_priorities(self) -> dict[int, float]:
        """Return the relative number of steps for each worker, in the order in which they run."""
        restarts = self.workers.get(RESTARTS)
        is_stagnant = not restarts or restarts.solver.step_count >= 2 * restarts.last_improvement_step
        is_promising = is_stagnant and self.depth_first.fraction_done > PROMISING_FRACTION
        program = self._lowered.program
        if self._lowered.is_scheduling or self._lowered.branching:
            priorities = {
                LEARNING: HIGH_PRIORITY,
                RESTARTS: LOW_PRIORITY if is_stagnant else 1,
                DEPTH_FIRST: LOW_PRIORITY,
            }
        else:
            is_promising &= program.has_weak_explanations or self._is_depth_first_advancing()
            priorities = {
                DEPTH_FIRST: HIGH_PRIORITY if is_promising else 1,
                RESTARTS: 1 if is_stagnant else HIGH_PRIORITY,
            }
            if self.depth_first.memory[FAILURE_COUNT] >= MIN_FAILURES_TO_LEARN:
                priorities[LEARNING] = LOW_PRIORITY if program.has_weak_explanations else 2
        return {RESTARTS: 1} | priorities if self._hint else priorities

    def _is_depth_first_advancing(self) -> bool:
        """Call it once per round. Return whether the recent rounds covered enough of the remaining tree."""
        self._fractions.append(fraction := self.depth_first.fraction_done)
        return fraction - self._fractions[0] >= PROMISING_FRACTION * (1 - fraction)

    def _get_worker(self, index: int) -> Worker:
        """Beyond the first three, workers alternate between LNS and learning, each with its own seed."""
        if index not in self.workers:
            worker_type = (
                DepthFirstWorker if index == DEPTH_FIRST else RestartWorker if index % 2 else LearningWorker
            )
            seed = self._seed if index <= LEARNING else (self._seed or 0) * MAX_THREADS + index
            self.workers[index] = worker_type(self._lowered, self._encoded_hint, seed)
        worker = self.workers[index]
        if self.incumbent and worker.incumbent is not self.incumbent:
            worker.adopt_incumbent(self.incumbent)
        return worker

    def _run_in_sequence(self, budgets: Mapping[int, int]) -> bool:
        """Return whether the search has finished."""
        for index, step_count in budgets.items():
            worker = self._get_worker(index)
            try:
                worker.run(step_count, self._monitor)
            finally:
                self._collect_improvements(worker)
            if worker.is_finished:
                return True
        return False

    def _run_in_parallel(self, budgets: Mapping[int, int], scheduler: TaskScheduler) -> bool:
        assignments = [(self._get_worker(index), step_count) for index, step_count in budgets.items()]
        assignments.sort(key=lambda assignment: -assignment[1])
        for worker in scheduler.chain(assignments, len(assignments)):
            self._collect_improvements(worker)
        return any(worker.is_finished for worker, _ in assignments)

    def _collect_improvements(self, worker: Worker) -> None:
        for candidate in worker.take_improvements():
            if self.incumbent is None or (
                self._lowered.is_optimizing and candidate.cost < self.incumbent.cost
            ):
                self.incumbent = candidate
                self._solution_count += 1
                if self._on_incumbent:
                    self._on_incumbent(candidate)

    def _rescale_objective(self, cost: Any) -> None:
        """Reload the model if rounding has become large compared with the incumbent's `cost`."""
        lowered_model, objective = self._lowered, self._lowered.objective
        if not objective or objective.error <= 0 or abs(cost) == math.inf:
            return
        if objective.error * RESCALE_FACTOR < abs(Fraction(cost) * objective.scale):
            return
        refined_model = LoweredModel(
            lowered_model.network,
            self._monitor,
            is_solving=True,
            max_cost=cost,
            branching=lowered_model.branching,
        )
        if (
            not refined_model.objective
            or 16 * refined_model.objective.error / refined_model.objective.scale
            < objective.error / objective.scale
        ):
            assert self.incumbent
            self.incumbent = self.incumbent._replace(
                record=refined_model.build_record(self.incumbent.indexes)
            )
            self._load(refined_model)


def _fill_threads(priorities: Mapping[int, float], thread_count: int) -> dict[int, float]:
    """Scale `priorities` so that they sum to `thread_count` and none exceeds 1, adding workers as needed."""
    scaled_priorities: dict[int, float] = {}
    remaining_priority = sum(priorities.values())
    for index in sorted(priorities, key=lambda index: -priorities[index]):
        scaled_priorities[index] = min(
            1, (thread_count - sum(scaled_priorities.values())) * priorities[index] / remaining_priority
        )
        remaining_priority -= priorities[index]
    return scaled_priorities | dict.fromkeys(range(len(priorities), thread_count), 1)


def _create_runner(monitor: SearchMonitor) -> TaskStream[Assignment, Worker]:
    def run_worker(assignment: Assignment) -> Iterator[Worker]:
        worker, step_count = assignment
        worker.run(step_count, monitor)
        yield worker

    return run_worker
