"""One solution of a model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from backtrax.model.expression import Constant, Expression, UndefinedValueError, Variable
from backtrax.model.network import Network


class Solution(Mapping[str, Any]):
    """Maps each variable's name to its value. A variable, an expression or a group is a key too."""

    __slots__ = ("_network", "_values", "_variables", "proved")

    def __init__(
        self, network: Network, values: Sequence[Any], over: Sequence[Variable] | None = None
    ) -> None:
        """`values` are those of the variables in `over`, or by default of all variables."""
        self._network, self._variables = network, network.variables if over is None else over
        self._values: Any = values
        if over is not None:
            self._values = {variable.position: value for variable, value in zip(over, values, strict=True)}
        self.proved = False
        """Whether the search proved that no solution has a better objective."""

    @property
    def objective(self) -> Any:
        """The value of the model's objective, or None if there is none or it divides by zero."""
        try:
            return self._network.objective and self[self._network.objective.expression]
        except ZeroDivisionError:
            return None

    def __getitem__(self, key: Any) -> Any:
        target = self._network.namespace[key] if isinstance(key, str) else key
        if type(target) is Variable:  # the common case, inlined: `Model.show` reads millions of values
            try:
                if self._network.variables[position := target.position] is target:
                    return self._values[position]
            except LookupError:
                pass
            raise KeyError(key)
        if isinstance(target, (list, tuple)):
            return self._list_values(target)
        if isinstance(target, dict):
            return dict(zip(target.keys(), self._list_values(target.values()), strict=True))
        if isinstance(target, Expression):
            if not all(map(self._is_assigned, target.scope)):
                raise KeyError(key)
            try:
                return target.evaluate(self._values)
            except UndefinedValueError:
                raise ZeroDivisionError(
                    f"{target} is undefined in this solution: it divides by zero, or indexes out of range"
                ) from None
        raise KeyError(key)

    def _list_values(self, keys: Collection[Any]) -> list[Any]:
        variables, values = self._network.variables, self._values
        try:
            return [
                values[key.position]
                if type(key) is Variable and variables[key.position] is key
                else self[key]
                for key in keys
            ]
        except LookupError:  # raise it with the missing key
            return [self[key] for key in keys]

    def _is_assigned(self, variable: Variable) -> bool:
        is_projected_out = isinstance(self._values, dict) and variable.position not in self._values
        return variable.is_member(self._network.variables) and not is_projected_out

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit the constraints, whose functions may not pickle, and store the objective as a constant."""
        network = Network(self._network.variables, (), self._network.namespace)
        projected_variables = self._variables if isinstance(self._values, dict) else None
        if self._network.objective and projected_variables is None:
            network.objective = self._network.objective._replace(expression=Constant(self.objective))
        return Solution, (network, list(self.values()), projected_variables), (None, {"proved": self.proved})

    def __iter__(self) -> Iterator[str]:
        return (variable.name for variable in self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def __repr__(self) -> str:
        return repr(dict(self))
