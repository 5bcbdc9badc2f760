"""`conflict`: a minimal unsatisfiable subset of a model's constraints."""

from collections.abc import Sequence

from backtrax.core.engine import Capability, Query
from backtrax.core.monitor import ProgressCallback
from backtrax.engines.registry import ENGINES
from backtrax.model.expression import Expression, as_constraint
from backtrax.model.model import Model
from backtrax.model.network import Network
from backtrax.parallel.context import SearchContext


def conflict(
    model: Model, *, timeout: float | None = None, progress: ProgressCallback | None = None
) -> list[Expression] | None:
    """Return constraints of `model` that cannot hold together, but can if any one of them is removed.

    The result is None if `model` has a solution, and empty if a variable has an empty domain.
    """
    if not isinstance(model, Model):
        raise TypeError(f"conflict takes a bt.Model, not {type(model).__name__}")
    context = SearchContext(1, timeout, progress)
    if not all(variable.domain for variable in model.build_network().variables):
        return []

    def is_satisfiable(constraints: Sequence[Expression]) -> bool:
        variables = {variable: None for constraint in constraints for variable in constraint.scope}
        conjuncts = [
            part for constraint in constraints for part in as_constraint(constraint).split_conjuncts()
        ]
        query, paths = Query(Network(variables, conjuncts), context, Capability.SOLVE), []
        ENGINES["propagate"].solve(query, lambda path, cost: paths.append(path))
        return bool(paths)

    def find_core(background: list[Expression], constraints: list[Expression]) -> list[Expression]:
        """Junker's QuickXplain. `background` is satisfiable, but not together with all `constraints`."""
        if len(constraints) == 1:
            return constraints
        left, right = constraints[: len(constraints) // 2], constraints[len(constraints) // 2 :]
        if not is_satisfiable(background + left):
            return find_core(background, left)
        right_core = find_core(background + left, right)
        is_left_needed = is_satisfiable(background + right_core)
        return (find_core(background + right_core, left) if is_left_needed else []) + right_core

    with context.monitor.stage(0, 0):
        return None if is_satisfiable(model.constraints) else find_core([], list(model.constraints))
