"""`bt.apply`, `bt.sum`, `bt.min` and `bt.max`."""

import builtins
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from backtrax.model.arguments import unwrap_numpy
from backtrax.model.expression import Constant, Expression, Operation, Sum, as_expression, flatten_expressions
from backtrax.model.formatting import format_items
from backtrax.model.snapshot import TabulatedFunction, snapshot_function
from backtrax.util.validation import validate_callable


class Extremum(Operation):
    def __init__(self, name: str, arguments: Sequence[Any]) -> None:
        self.is_maximum = name == "bt.max"
        is_collection = len(arguments) == 1 and isinstance(arguments[0], Iterable)
        operands: list[Expression] = []
        for operand in flatten_expressions(arguments[0] if is_collection else arguments, name):
            # Flattening keeps `longest = bt.max(longest, x)` in a loop one level deep.
            operands += (
                operand.operands if isinstance(operand, Extremum) and operand.name == name else [operand]
            )
        if not operands:
            raise ValueError(f"{name} needs at least one value")
        super().__init__(name, *operands)

    def compute(self, *values: Any) -> Any:
        return builtins.max(values) if self.is_maximum else builtins.min(values)


class Call(Operation):
    """A call of a user's function, bound to the state that it read when the node was created."""

    def __init__(self, name: str, function: Callable[..., Any], arguments: Sequence[Any]) -> None:
        operands = list(map(as_expression, arguments))
        validate_callable(function, name, len(operands), "lambda a, b: a + b == 7")
        super().__init__(name, *operands)
        self.callback = snapshot_function(
            function,
            operands,
            math.prod(map(count_assignments, operands)),
            lambda: product(*map(iterate_values, operands)),
        )

    def compute(self, *values: Any) -> Any:
        return unwrap_numpy(validate_result(self.callback(*values), self.callback))

    def __repr__(self) -> str:
        return f"{self.name}({format_function(self.callback)}, {format_items(self.operands)})"


def lookup(container: Any, /, *keys: Any) -> Any:
    """Return `container[a][b]`, or `container[a, b]` of a dict keyed by tuples."""
    is_tuple_key = len(keys) > 1 and isinstance(container, Mapping) and keys in container
    try:
        for key in [keys] if is_tuple_key else keys:
            if isinstance(container, Sequence) or type(container).__module__ == "numpy":
                if any(isinstance(a, int) and a < 0 for a in (key if isinstance(key, tuple) else [key])):
                    raise IndexError
                container = container[int(key) if isinstance(key, bool) else key]  # a mask, to NumPy
            else:
                container = container[key]
    except LookupError:
        raise ValueError(
            f"the container given to bt.apply has no entry for {format_items(keys)}: add one, narrow the "
            "variable's domain, or clamp the index, as in bt.max(i - 1, 0) (a negative index does not wrap)"
        ) from None
    return container


def apply(function: Callable[..., Any] | Mapping[Any, Any] | Sequence[Any], *arguments: Any) -> Expression:
    """Return `function(a, b, ...)` of the arguments' values, or `function[a][b]` of a list or a dict."""
    if callable(function) or not hasattr(function, "__getitem__"):
        return Call("bt.apply", function, arguments)  # type: ignore[arg-type]
    return Call("bt.apply", partial(lookup, function), arguments)


def sum(terms: Iterable[Any]) -> Expression:
    """Return the built-in `sum` of a list, grid or dict, as an expression even if it is empty."""
    total: Expression = Constant(0)
    for term in flatten_expressions(terms, "bt.sum"):
        total = Sum("+", total, term, is_builtin_sum=True)
    return total


def min(*arguments: Any) -> Expression:
    """Return the minimum of the arguments, or of the members of one collection."""
    return Extremum("bt.min", arguments)


def max(*arguments: Any) -> Expression:
    """Return the maximum of the arguments, or of the members of one collection."""
    return Extremum("bt.max", arguments)


def count_assignments(expression: Expression) -> int:
    return math.prod(len(variable.domain) for variable in expression.scope)


def iterate_assignments(expression: Expression) -> Iterator[dict[int, Any]]:
    positions = [variable.position for variable in expression.scope]
    for values in product(*(variable.domain for variable in expression.scope)):
        yield dict(zip(positions, values, strict=True))


def iterate_values(expression: Expression) -> Iterable[Any]:
    """Return the distinct values of `expression`, omitting assignments on which it raises an exception."""
    values = []
    for assignment in iterate_assignments(expression):
        with suppress(Exception):
            values.append(expression.evaluate(assignment))
    return dict.fromkeys(values)


def validate_result(result: Any, function: Any) -> Any:
    if isinstance(result, Expression):
        raise TypeError(
            f"{format_function(function)} returned the expression {result}, not a plain value: "
            "pass every variable that it reads as an argument"
        )
    return result


def format_function(function: Any) -> str:
    while isinstance(function, partial | TabulatedFunction):
        function = function.func if isinstance(function, partial) else function.__wrapped__
    name = getattr(function, "__name__", type(function).__name__)
    return f"<lambda of line {function.__code__.co_firstlineno}>" if name == "<lambda>" else name
