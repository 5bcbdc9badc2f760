"""A problem's cost or a model's objective, with its bound and its messages."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from backtrax.core.phrase import Phrase
from backtrax.core.problem import Problem, overrides_method
from backtrax.model.bounds import compute_bounds
from backtrax.model.network import MAX_BOUNDED_SCOPE, Network, Objective
from backtrax.tracing.messages import format_message, format_number, sanitize_text

MAX_NAME_LENGTH = 30


class TracedObjective(NamedTuple):
    kind: Literal["cost", "minimize", "maximize"]
    name: str = ""
    bound: Callable[[list[Any]], Any] | None = None

    def convert_cost(self, cost: Any) -> Any:
        """Return the objective value for `cost`, which is negated if the objective is maximized."""
        return 0 - cost if self.kind == "maximize" and cost is not None else cost

    def format_message(self, key: str, *, path: str = "", **costs: Any) -> Phrase:
        values = {name: format_number(self.convert_cost(cost)) for name, cost in costs.items()}
        key = key if self.kind == "cost" else f"{key}_objective"
        return format_message(key, path=path, objective=self.name, **values)


def get_objective(problem: Problem[Any]) -> TracedObjective | None:
    if not (isinstance(problem, Network) and problem.objective):
        bound = problem.bound if overrides_method(problem, "bound") else None
        return TracedObjective("cost", bound=bound) if overrides_method(problem, "cost") else None
    expression, sign = problem.objective
    name = sanitize_text(expression, MAX_NAME_LENGTH + 1)
    has_bound = len(expression.scope) <= MAX_BOUNDED_SCOPE
    return TracedObjective(
        "minimize" if sign > 0 else "maximize",
        name if len(name) <= MAX_NAME_LENGTH else format_message("objective"),
        partial(_compute_lower_bound, problem.objective) if has_bound else None,
    )


def _compute_lower_bound(objective: Objective, path: list[Any]) -> Any:
    bounds = compute_bounds(objective.expression, path)
    return -math.inf if bounds is None else min(objective.sign * bound for bound in bounds)
