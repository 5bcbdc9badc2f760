"""A finished model as a constraint network: a `Problem` whose path assigns the variables in order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.core.picture import Picture
from backtrax.core.problem import Problem
from backtrax.model.bounds import compute_bounds
from backtrax.model.constraints import Pairwise
from backtrax.model.expression import (
    OPERATORS,
    Comparison,
    Constraint,
    Expression,
    UndefinedValueError,
    Variable,
)
from backtrax.model.migration import migrate_attributes

MAX_BOUNDED_SCOPE = 40  # variables; bounding a longer sum slows `explain` more than the pruning saves


class Objective(NamedTuple):
    expression: Expression
    sign: int
    """1 to minimize, -1 to maximize."""


class Description(NamedTuple):
    """The arguments of `Model.describe`."""

    statement: str | None = None
    name: Callable[[int], str] | None = None
    label: Callable[[int, Any], str] | None = None


class Network(Problem[Any]):
    """DFS needs the network of a whole model. The other engines also take a connected component."""

    objective: Objective | None = None
    model_picture: Picture | None = None
    description = Description()
    __setstate__ = migrate_attributes

    def __init__(
        self,
        variables: Iterable[Variable],
        constraints: Iterable[Constraint],
        namespace: Mapping[str, Any] | None = None,
    ) -> None:
        """`namespace` maps names to variables and to groups of variables."""
        self.variables, self.namespace = tuple(variables), namespace or {}
        constraints = list(constraints)
        self.constraints = tuple(constraint for constraint in constraints if constraint.scope)
        self.false_constraint = next(
            (
                constraint
                for constraint in constraints
                if not constraint.scope and not constraint.evaluate(())
            ),
            None,
        )
        """A constraint that has no variables and is false."""

    @cached_property
    def _constraints_by_position(self) -> dict[int, list[Constraint]]:
        constraints: dict[int, list[Constraint]] = {variable.position: [] for variable in self.variables}
        for constraint in self.constraints:
            for variable in constraint.scope:
                constraints[variable.position].append(constraint)
        return constraints

    def list_constraints(self, variables: Sequence[Variable]) -> Iterable[Constraint]:
        """Return the constraints on any of `variables`, once each."""
        if len(variables) == len(self.variables):
            return self.constraints
        groups = (self._constraints_by_position[variable.position] for variable in variables)
        return {id(constraint): constraint for group in groups for constraint in group}.values()

    @property
    def is_trivially_infeasible(self) -> bool:
        return self.false_constraint is not None or not all(variable.domain for variable in self.variables)

    def candidates(self, path: list[Any]) -> Sequence[Any]:
        return self.variables[len(path)].domain if self.variables else ()

    def is_solution(self, path: list[Any]) -> bool:
        return len(path) == len(self.variables) and self.false_constraint is None

    def promising(self, path: list[Any], candidate: Any) -> bool:
        return self.find_violation([*path, candidate]) is None

    def statement(self) -> str | None:
        return self.description.statement

    def picture(self) -> Picture | None:
        return self.model_picture

    def find_violation(self, path: list[Any]) -> tuple[Constraint, Sequence[Variable]] | None:
        """Return a constraint that the last value of `path` violates, and the variables in conflict."""
        if self.false_constraint is not None:
            return self.false_constraint, ()
        for constraint in self._constraints_by_position[len(path) - 1]:
            if (conflict := _find_conflict(constraint, path)) is not None:
                return constraint, conflict
        return None

    def find_components(self, monitor: SearchMonitor | None = None) -> list[Network]:
        """Return the connected components, smallest first. Their solution counts multiply."""
        visited_ids: set[int] = set()
        components = []
        for root in self.variables:
            if id(root) in visited_ids:
                continue
            visited_ids.add(id(root))
            variables, constraints = [root], []
            for variable in variables:
                if monitor and monitor.is_due:
                    monitor.poll()
                for constraint in self._constraints_by_position[variable.position]:
                    if id(constraint) not in visited_ids:
                        constraints.append(constraint)
                        variables += [
                            variable for variable in constraint.scope if id(variable) not in visited_ids
                        ]
                        visited_ids.update(map(id, constraint.scope), [id(constraint)])
            variables.sort(key=lambda variable: variable.position)
            components.append(Network(variables, constraints, self.namespace))
        return sorted(components, key=lambda component: len(component.variables))


class OptimizationNetwork(Network):
    objective: Objective

    def cost(self, path: list[Any]) -> Any:
        expression, sign = self.objective
        value = expression.evaluate(path)
        if value != value:
            assignment = ", ".join(
                f"{variable} = {variable.evaluate(path)!r}" for variable in expression.scope[:10]
            )
            raise ValueError(f"the objective {expression} is NaN at {assignment}: use math.inf for a penalty")
        try:
            return sign * +value
        except TypeError:
            raise TypeError(f"the objective {expression} is {value!r}, not a number") from None


def _find_conflict(constraint: Constraint, path: Sequence[Any]) -> Sequence[Variable] | None:
    """Return the variables in conflict if the last value of `path` violates `constraint`."""
    if isinstance(constraint, Pairwise):
        return _find_conflicting_pair(constraint, path)
    if constraint.last_position < len(path):
        return None if constraint.evaluate(path) else constraint.scope
    if not isinstance(constraint, Comparison) or len(constraint.scope) > MAX_BOUNDED_SCOPE:
        return None
    # A comparison can fail on a partial assignment, as when a sum is already too large.
    left, right = (compute_bounds(operand, path) for operand in constraint.operands)
    if left is None or right is None:
        return None
    low, high = left[0] - right[1], left[1] - right[0]
    if any(OPERATORS[constraint.name](difference, 0) for difference in (low, high, min(max(low, 0), high))):
        return None
    return [variable for variable in constraint.scope if variable.position < len(path)]


def _find_conflicting_pair(constraint: Pairwise, path: Sequence[Any]) -> Sequence[Variable] | None:
    operands, depths = constraint.operands, constraint.assignment_depths
    assigned_indexes = [first_index for first_index, depth in enumerate(depths) if depth < len(path)]
    values: dict[int, Any] = {}
    for second_index in (second_index for second_index, depth in enumerate(depths) if depth == len(path)):
        try:
            values[second_index] = value = operands[second_index].evaluate(path)
        except UndefinedValueError:
            return operands[second_index].scope
        for first_index in assigned_indexes:
            if first_index not in values:
                values[first_index] = operands[first_index].evaluate(path)
            if not constraint.evaluate_row(first_index, values[first_index], second_index, [value])[0]:
                return list(dict.fromkeys(operands[first_index].scope + operands[second_index].scope))
        assigned_indexes.append(second_index)
    return None
