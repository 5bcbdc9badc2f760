"""Minimizes an integer objective by solving decision problems at both ends of the remaining interval.

A search just below the incumbent improves the upper bound, and a search at the lower bound raises that.
Either can be far easier than the values in between, so they alternate. The problem's local search gets a
share of the steps, which grows while it improves the incumbent.
"""

from collections.abc import Iterator
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.portfolio import Portfolio
from backtrax.model.bound_search import ObjectiveBoundSearch

INITIAL_LOWER_BOUND_STEPS = 1_000_000  # before the model at the upper end is built
STEPS_BEFORE_LOCAL_SEARCH = 10_000_000
LOCAL_SEARCH_EXTENSION = 4  # it continues to this multiple of the step of its last improvement
EXACT_STEPS_PER_LOCAL_STEP = 4  # after that


class BoundSearchRunner:
    def __init__(self, problem: ObjectiveBoundSearch, monitor: SearchMonitor) -> None:
        self._problem, self._monitor = problem, monitor
        self.best: list[Any] | None = problem.initial_path
        self.lower_bound = problem.lower_bound
        self._upper_target = problem.objective(problem.initial_path) - 1
        self._local_step_count = self._last_improvement_step = 0
        if problem.limit is not None:
            is_satisfied = self._upper_target < problem.limit
            self.best = problem.initial_path if is_satisfied else None
            self.lower_bound = max(self.lower_bound, problem.limit)
            self._upper_target = -1 if is_satisfied else problem.limit

    def run(self) -> None:
        searches: dict[int, Iterator[int]] = {}
        step_balance, step_count = (
            -INITIAL_LOWER_BOUND_STEPS,
            0,
        )  # the lower end's steps minus the upper end's
        while self.lower_bound <= self._upper_target:
            targets = self.lower_bound, self._upper_target
            target = targets[step_balance > 0]
            searches = {target: searches[target] for target in targets if target in searches}
            step_count += self._problem.setup_steps * (target not in searches)
            local_steps = step_count // EXACT_STEPS_PER_LOCAL_STEP
            if step_count > STEPS_BEFORE_LOCAL_SEARCH and self._run_local_search(local_steps):
                continue
            if target not in searches:
                searches[target] = self._solve_subproblem(target)
            steps = next(searches[target], 0)
            step_balance += steps if step_balance <= 0 else -steps
            step_count += steps

    def _run_local_search(self, step_limit: int) -> bool:
        """Return whether it improved the incumbent."""
        initial_target = self._upper_target
        while (
            self.lower_bound <= self._upper_target
            and self._local_step_count < step_limit + LOCAL_SEARCH_EXTENSION * self._last_improvement_step
            and (step := next(self._problem.local_search, None))
        ):
            self._local_step_count += step.step_count
            if step.path is not None:
                self._last_improvement_step = self._local_step_count
                if self._problem.objective(step.path) <= self._upper_target:
                    self._update_incumbent(step.path)
        return self._upper_target < initial_target

    def _solve_subproblem(self, target: int) -> Iterator[int]:
        model, build_path = self._problem.build_subproblem(target)
        lowered_model = LoweredModel(model.build_network(), self._monitor)
        portfolio = Portfolio(lowered_model, self._monitor)
        yield from portfolio.iterate_rounds()
        if portfolio.incumbent is None:
            self.lower_bound = target + 1
        else:
            self._update_incumbent(build_path(lowered_model.decode_values(portfolio.incumbent.indexes)))

    def _update_incumbent(self, path: list[Any]) -> None:
        self.best, self._upper_target = path, self._problem.objective(path) - 1
