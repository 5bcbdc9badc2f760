"""The searches of a portfolio. Each runs for a given number of steps, so that its results are repeatable."""

import random
from collections.abc import Generator, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.core import memory as layout
from backtrax.engines.cp.core.memory import ABORTED, EXHAUSTED, FAILURE_LIMIT, PREFERRED, RESTART
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.solver import LearningSolver, Solver

RESTART_FAILURES, LNS_FAILURES = 64, 100
LNS_RUNS_PER_RESTART, PHASE_RESET_INTERVAL = 7, 256
MIN_TARGET_SHIFT = 1  # a target closes at most half of the gap
STEPS_PER_RESTART = 2000  # accounts for the Python code around each restart or solution


class Incumbent(NamedTuple):
    record: bytes
    """The value of every flat variable, as 64-bit integers."""

    indexes: list[int]
    """Those of the decision variables."""

    cost: Any
    solver: Solver


class Worker:
    """A subclass implements `_iterate_slices`, which ends once the incumbent is the answer."""

    def __init__(self, lowered: LoweredModel, solver: Solver, hint: Mapping[int, int]) -> None:
        """`hint` maps the addresses of variables to the values to try first."""
        self.lowered, self.solver, self._hint = lowered, solver, hint
        self.incumbent: Incumbent | None = None
        self.is_finished = False
        self.last_improvement_step = self._step_limit = 0
        self._improvements: list[Incumbent] = []
        self._slices = self._iterate_slices()
        solver.record_all_variables()
        for variable, value in hint.items():
            solver.memory[variable + PREFERRED] = value

    def run(self, step_count: int, monitor: SearchMonitor) -> None:
        self._monitor, self._step_limit = monitor, self._step_limit + step_count
        if self.solver.step_count < self._step_limit:
            self.is_finished = next(self._slices, True) is not None

    def take_improvements(self) -> list[Incumbent]:
        improvements, self._improvements = self._improvements, []
        return improvements

    def adopt_incumbent(self, incumbent: Incumbent) -> None:
        self.incumbent = incumbent

    def _iterate_slices(self) -> Iterator[None]:
        raise NotImplementedError

    def _run_solver(self, extra_gain: int = 0, stops_at_solution: bool = False) -> Generator[None, None, int]:
        """Yield at the end of each time slice, and return the final status."""
        lowered_model, solver = self.lowered, self.solver
        while True:
            lowered_model.set_cost_limit(solver.memory, self.incumbent and self.incumbent.cost, extra_gain)
            status = solver.run(self._step_limit)
            record, solution_count = solver.take_records()
            if solution_count:
                self._evaluate_solution(record)
            if status in (EXHAUSTED, ABORTED):
                return status
            if solution_count and (stops_at_solution or not lowered_model.is_optimizing):
                return ABORTED
            yield from self._pause()

    def _pause(self) -> Iterator[None]:
        if self._monitor.is_due:
            self._monitor.poll()
        if self.solver.step_count >= self._step_limit:
            yield

    def _restart(self, command: int = RESTART) -> Iterator[None]:
        while not self.solver.start(command=command):
            if self._monitor.is_due:
                self._monitor.poll()
        yield from self._pause()

    def _evaluate_solution(self, record: bytes) -> None:
        lowered_model, values = self.lowered, memoryview(record).cast("q")
        indexes = [values[variable] for variable in lowered_model.flat_decisions]
        cost = (
            lowered_model.network.cost(lowered_model.decode_values(indexes))
            if lowered_model.is_optimizing
            else None
        )
        if self.incumbent is None or (lowered_model.is_optimizing and cost < self.incumbent.cost):
            self.adopt_incumbent(incumbent := Incumbent(record, indexes, cost, self.solver))
            self._improvements.append(incumbent)
            self.last_improvement_step = self.solver.step_count


class DepthFirstWorker(Worker):
    """Traverses the tree once. It has the cheapest nodes, so it is the best where nogoods prune little."""

    def __init__(self, lowered: LoweredModel, hint: Mapping[int, int], seed: int | None) -> None:
        super().__init__(lowered, Solver(lowered.program, buffer_capacity=1), hint)
        self.solver.memory[layout.WEIGHT_INCREMENT] = 1
        self.solver.memory[layout.RANDOM_STATE] = 0 if seed is None else draw_random_state(seed)

    def _iterate_slices(self) -> Iterator[None]:
        yield from self._restart()
        yield from self._run_solver()


class LearningWorker(Worker):
    """Lazy clause generation. It branches toward the incumbent's values."""

    def __init__(self, lowered: LoweredModel, hint: Mapping[int, int], seed: int | None) -> None:
        super().__init__(lowered, LearningSolver(lowered.program, seed), hint)
        self._target_shift = MIN_TARGET_SHIFT

    def adopt_incumbent(self, incumbent: Incumbent) -> None:
        super().adopt_incumbent(incumbent)
        self.solver.prefer_record(incumbent.record)
        self.solver.memory[layout.IS_SAVING_PHASES] = 0

    def _iterate_slices(self) -> Iterator[None]:
        while (
            yield from self._run_solver(stops_at_solution=True)
        ) != EXHAUSTED and self.lowered.is_optimizing:
            self._set_target()

    def _set_target(self) -> None:
        """Aim for a fraction of the gap, which grows while the targets are met and shrinks otherwise."""
        memory, key, objective = self.solver.memory, self.lowered.objective_key, self.lowered.objective
        if (
            not objective
            or not self.incumbent
            or (limit := objective.compute_limit(self.incumbent.cost)) is None
        ):
            return
        if memory[layout.TARGET_VALUE] or memory[layout.TARGET_KEY]:
            is_met = limit < -memory[layout.TARGET_VALUE] and memory[layout.TARGET_KEY]
            self._target_shift = (
                max(self._target_shift - 1, MIN_TARGET_SHIFT) if is_met else self._target_shift + 2
            )
        gain = max(min(limit, -memory[key ^ 1]) - memory[key + layout.ROOT_BOUND], 0) >> self._target_shift
        memory[layout.TARGET_KEY], memory[layout.TARGET_VALUE] = key ^ 1, gain - min(limit, -memory[key ^ 1])
        memory[layout.NEXT_RESTART] = memory[layout.FAILURE_COUNT] + memory[layout.RESTART_UNIT]


class RestartWorker(Worker):
    """Restarts with random values. Given an incumbent, it mostly runs large neighborhood search (LNS)."""

    def __init__(self, lowered: LoweredModel, hint: Mapping[int, int], seed: int | None) -> None:
        super().__init__(lowered, Solver(lowered.program, buffer_capacity=1), hint)
        self._rng, self._neighborhood_size = random.Random(seed or 0), 4.0
        self.solver.memory[layout.WEIGHT_INCREMENT] = 1
        self.solver.memory[layout.RANDOM_STATE] = 1 if seed is None else draw_random_state(seed)

    def _iterate_slices(self) -> Iterator[None]:
        lowered_model, solver, luby_sequence = self.lowered, self.solver, iterate_luby_sequence()
        if self._hint:
            yield from self._restart()
            yield from self._search_neighborhood({x for x in lowered_model.decisions if x not in self._hint})
        guide_solution, extra_gain = None, 0
        for attempt in count():
            if self.incumbent and not lowered_model.is_optimizing:
                return
            if guide_solution is not self.incumbent and (guide_solution := self.incumbent):
                solver.prefer_record(guide_solution.record)
            solver.memory[layout.STEP_COUNT] += STEPS_PER_RESTART
            yield from self._restart(RESTART if guide_solution else layout.SAVE_PHASES_AND_RESTART)
            if attempt and not guide_solution:
                solver.sort_decisions_by_weight()
            if not guide_solution and attempt % PHASE_RESET_INTERVAL == PHASE_RESET_INTERVAL - 1:
                solver.set_decision_field(PREFERRED, [-1] * len(solver.decisions))
            if guide_solution and not extra_gain and attempt % (LNS_RUNS_PER_RESTART + 1):
                status = yield from self._search_neighborhood(self._select_neighborhood())
                size = self._neighborhood_size * (1.05 if status == EXHAUSTED else 1 / 1.05)
                self._neighborhood_size = max(2, min(size, len(lowered_model.decisions)))
                continue
            solver.memory[FAILURE_LIMIT] = RESTART_FAILURES * (1 if extra_gain else next(luby_sequence))
            if (
                yield from self._run_solver(extra_gain, stops_at_solution=True)
            ) == EXHAUSTED and not extra_gain:
                return
            # Demanding geometrically larger gains crosses a wide range of costs in few restarts.
            has_improved = guide_solution and lowered_model.objective and self.incumbent is not guide_solution
            extra_gain = 2 * extra_gain + 1 if has_improved else extra_gain // 4

    def _search_neighborhood(self, relaxed: set[int]) -> Generator[None, None, int]:
        for variable in relaxed:
            self.solver.memory[variable + layout.IS_RELAXED] = 1
        self.solver.run(command=layout.FIX_TO_PREFERRED)
        self.solver.memory[FAILURE_LIMIT] = LNS_FAILURES
        return (yield from self._run_solver())

    def _select_neighborhood(self) -> set[int]:
        """Return the variables to relax: consecutive ones, random ones, or those of a few constraints."""
        rng, decisions, scopes = self._rng, self.lowered.decisions, self.lowered.program.scopes
        size, strategy = min(round(self._neighborhood_size), len(decisions)), rng.randrange(3)
        if strategy == 0 and decisions:
            start = rng.randrange(len(decisions))
            return {decisions[(start + offset) % len(decisions)] for offset in range(size)}
        relaxed_variables = set(rng.sample(decisions, size)) if strategy == 1 or not scopes else set()
        for _ in range(size):
            if len(relaxed_variables) < size:
                scope = rng.choice(scopes)
                relaxed_variables.update(rng.sample(scope, min(len(scope), size - len(relaxed_variables))))
        return relaxed_variables


def draw_random_state(seed: int) -> int:
    return random.Random(seed).randrange(1, 2**31 - 1)


def iterate_luby_sequence() -> Iterator[int]:
    """Yield 1, 1, 2, 1, 1, 2, 4, ...: within a logarithmic factor of the optimal restart schedule."""
    for index in count(1):
        yield from (1 << exponent for exponent in range((index & -index).bit_length()))
