"""The model that a user builds."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from backtrax.core.engine import SolveOptions
from backtrax.core.monitor import SearchMonitor
from backtrax.core.picture import Picture
from backtrax.model.domain import build_domain
from backtrax.model.expression import (
    Constant,
    Constraint,
    Expression,
    Variable,
    as_constraint,
    as_expression,
    find_divisors,
    flatten_expressions,
)
from backtrax.model.groups import build_group, parse_shape
from backtrax.model.guards import guard_identity_tests, guard_plain_dict_iteration
from backtrax.model.migration import migrate_attributes
from backtrax.model.network import Description, Network, Objective, OptimizationNetwork
lazy from backtrax.model.global_constraints import validate_number
lazy from backtrax.model.scheduling import Interval, validate_amount

MAX_VARIABLES = 1_000_000
MAX_UNPOLLED_CONSTRAINTS = 10_000  # so that only a large model can time out before its search starts


class Model:
    """Variables with finite domains, the constraints that they must satisfy, and an optional objective."""

    _description = Description()
    __setstate__ = migrate_attributes
    projection: list[Variable] | None = None
    """The command's default for `--over`. The variables that `show` reads must be among these."""
    solve_options = SolveOptions()
    """The hints and branching that the command passes to the search."""

    def __init__(self) -> None:
        self._variables: list[Variable] = []
        self._namespace: dict[str, Any] = {}
        self._objective: Objective | None = None
        self._picture: Picture | None = None
        self.constraints: list[Expression] = []
        self.output_spec: Any = None
        """The argument of `show`."""

    def __repr__(self) -> str:
        return f"<Model of {len(self._variables)} variables and {len(self.constraints)} constraints>"

    def __copy__(self) -> Self:
        """Return a model with the same variables. Later additions to either model do not affect the other."""
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        duplicate._variables, duplicate._namespace = self._variables.copy(), self._namespace.copy()
        duplicate.constraints = self.constraints.copy()
        return duplicate

    def variable(self, name: str, values: Iterable[Any]) -> Variable:
        """Create a variable that takes one of `values`."""
        self._validate_names([name])
        self._validate_capacity(1)
        return self._create_variable(name, _build_guarded_domain(name, values))

    def variables(self, name: str, shape: Any, values: Iterable[Any]) -> Any:
        """Create variables named `name[0]`, `name[1]` and so on, each with the same `values`.

        A `shape` of 8 gives a list, (9, 9) a grid, a list of keys a dict, and (keys, 8) a dict of lists.
        """
        self._validate_names([name])
        axes, names = parse_shape(name, shape, MAX_VARIABLES - len(self._variables)), list[str]()
        build_group(name, axes, names.append)
        self._validate_names(names)
        domain = _build_guarded_domain(name, values)
        self._namespace[name] = build_group(name, axes, lambda label: self._create_variable(label, domain))
        return build_group(name, axes, self._namespace.__getitem__)  # a copy, which the caller may mutate

    def interval(self, name: str, start: Any, duration: Any, *, optional: Any = False) -> Interval:
        """Create an interval of time, for `bt.no_overlap` and `bt.cumulative`.

        `start` and `duration` are each a number, an expression, or the values of a new variable, which is
        named `name.start` or `name.duration`. `optional` is True for a new variable `name.is_present`, or a
        condition under which the interval is present.
        """
        self._validate_names([name])
        if not isinstance(optional, bool) and not (isinstance(optional, Expression) and optional.is_boolean):
            raise TypeError(f"optional must be True, False or a condition, not {optional!r}")
        presence = (False, True) if optional is True else Constant(True) if optional is False else optional
        parts: dict[str, Expression] = {}
        created_variables: dict[str, Variable] = {}
        for key, value in {"start": start, "duration": duration, "is_present": presence}.items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                label, position = f"{name}.{key}", len(self._variables) + len(created_variables)
                parts[key] = created_variables[key] = Variable(label, position, build_domain(label, value))
            else:
                parts[key] = self._validate_scope(as_expression(value))
        validate_number(parts["start"], f"the start of {name}")
        validate_amount(parts["duration"], f"the duration of {name}")
        self._validate_names(variable.name for variable in created_variables.values())
        self._validate_capacity(len(created_variables))
        self._variables += created_variables.values()
        self._namespace |= {variable.name: variable for variable in created_variables.values()} | {
            name: created_variables
        }
        return Interval(name, end=parts["start"] + parts["duration"], **parts)

    def add(self, *constraints: Expression | Iterable[Expression]) -> None:
        """Require each of the `constraints`, which may be nested in lists or generators."""
        conditions = [self._validate_scope(condition) for condition in _flatten_conditions(constraints)]
        if conditions and not any(condition.scope for condition in conditions):
            guard_plain_dict_iteration(sys._getframe(1))
        self.constraints += conditions

    def minimize(self, objective: Any) -> None:
        """Make `solve` return a solution that minimizes `objective`. This replaces any earlier objective."""
        self._objective = self._build_objective(objective, 1)

    def maximize(self, objective: Any) -> None:
        """Make `solve` return a solution that maximizes `objective`. This replaces any earlier objective."""
        self._objective = self._build_objective(objective, -1)

    def show(self, answer: Any) -> None:
        """Set what the command prints for a solution: these variables' values, or `answer(solution)`."""
        self.output_spec = answer

    def draw(self, picture: Picture) -> None:
        """Set how the model is drawn. A path holds the values of its variables, in order of creation."""
        self._picture = picture

    def describe(
        self,
        statement: str,
        *,
        name: Callable[[int], str] | None = None,
        label: Callable[[int, Any], str] | None = None,
    ) -> None:
        """For `explain`: state the problem. `name` and `label` are as in `Levels`."""
        self._description = Description(statement, name, label)

    def resolve_variables(self, over: Any) -> list[Variable]:
        """Return the distinct variables of `over`: a variable, a name, or a group or list of those."""
        if isinstance(over, str | Expression):
            over = [over]
        if not isinstance(over, Iterable):
            raise TypeError(f"over takes a list of variables, such as [x, y], not {over!r}")
        variables = {}
        for member in over.values() if isinstance(over, Mapping) else over:
            if isinstance(member, str) and member not in self._namespace:
                raise ValueError(f"the model has no variable named {member!r}")
            group = [self._namespace[member] if isinstance(member, str) else member]
            for variable in map(self._validate_scope, flatten_expressions(group, "over")):
                if not isinstance(variable, Variable):
                    raise TypeError(f"over takes variables, and {variable} is not one")
                variables[variable.position] = variable
        return list(variables.values())

    def build_network(self, optimize: bool = True, monitor: SearchMonitor | None = None) -> Network:
        """Return the model's current state, unaffected by later additions.

        With `optimize`, the network has a `cost` and excludes assignments on which the objective divides by
        zero. Counting and listing pass False, so that the objective cannot change their result.
        """
        constraints: list[Constraint] = []
        for index, condition in enumerate(self.constraints):
            if monitor and index > MAX_UNPOLLED_CONSTRAINTS and monitor.is_due:
                monitor.poll()
            constraints += as_constraint(condition).split_conjuncts()
        network_type = Network
        if optimize and self._objective is not None:
            constraints += [divisor != 0 for divisor in find_divisors(self._objective.expression)]
            network_type = OptimizationNetwork
        network = network_type(self._variables, constraints, self._namespace.copy())
        network.objective, network.model_picture = self._objective, self._picture
        network.description = self._description
        return network

    def _build_objective(self, objective: Any, sign: int) -> Objective:
        if not (expression := self._validate_scope(as_expression(objective))).scope:
            guard_plain_dict_iteration(sys._getframe(2))
        return Objective(expression, sign)

    def _validate_scope(self, expression: Expression) -> Expression:
        for variable in expression.scope:
            if not variable.is_member(self._variables):
                raise ValueError(f"{variable} is a variable of another model")
        return expression

    def _validate_capacity(self, new_variable_count: int) -> None:
        if len(self._variables) + new_variable_count > MAX_VARIABLES:
            raise ValueError(f"a model can have at most {MAX_VARIABLES:,} variables")

    def _validate_names(self, names: Iterable[str]) -> None:
        seen_names = set()
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"a variable's name comes first and must be a string, not {name!r}")
            if name in self._namespace or name in seen_names:
                raise ValueError(f"the model already has a variable named {name!r}: choose another name")
            seen_names.add(name)

    def _create_variable(self, name: str, domain: Sequence[Any]) -> Variable:
        self._namespace[name] = variable = Variable(name, len(self._variables), domain)
        self._variables.append(variable)
        return variable


def _build_guarded_domain(name: str, values: Iterable[Any]) -> Sequence[Any]:
    domain = build_domain(name, values)
    if isinstance(domain, tuple) and not {int, float}.issuperset(map(type, domain)):
        guard_identity_tests(sys._getframe(2))  # None, True, enum members and objects invite `is`
    return domain


def _flatten_conditions(items: Iterable[Any]) -> Iterator[Expression]:
    for item in items:
        if isinstance(item, Expression) and item.is_boolean:
            yield item
        elif isinstance(item, Iterable) and not isinstance(item, str):
            yield from _flatten_conditions(item)
        elif isinstance(item, bool):
            raise TypeError(
                f"add was given a plain {item}, which does not depend on any variable: write x == y for "
                "`x is y`, xs.values() to iterate over a dict, and bt.sum for a sum that may be empty"
            )
        else:
            raise TypeError(f"add takes conditions, such as x <= 3 or bt.where(function, x), not {item!r}")
