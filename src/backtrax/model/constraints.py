"""`bt.all_different`, `bt.pairwise`, `bt.table` and `bt.where`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from types import GeneratorType
from typing import Any

from backtrax.model.arguments import validate_iterable
from backtrax.model.expression import Constraint, Expression, Table, flatten_expressions
from backtrax.model.formatting import format_items
from backtrax.model.functions import Call, count_assignments, format_function, iterate_values, validate_result
from backtrax.model.snapshot import snapshot_function
from backtrax.util.validation import build_missing_return_error, validate_callable

type Rule = Callable[[int, Any, int, Any], object]
"""`rule(r, a, s, b)` tells whether operand r may take value a while operand s takes b. Always r < s."""


class Pairwise(Constraint):
    rule: Rule

    @cached_property
    def assignment_depths(self) -> list[int]:
        """For each operand, the length of the shortest path that gives it a value."""
        first_position = min(variable.position for variable in self.scope)
        return [
            1 + max([variable.position for variable in operand.scope], default=first_position)
            for operand in self.operands
        ]

    def evaluate_row(self, r: int, a: Any, s: int, values: Iterable[Any]) -> list[object]:
        """Return whether value `a` of operand `r` is compatible with each of the `values` of operand `s`."""
        rule = self.rule
        row = [rule(r, a, s, b) for b in values] if r < s else [rule(s, b, r, a) for b in values]
        if not {bool}.issuperset(map(type, row)):
            return [_validate_truth(result, rule) for result in row]
        return row

    def compute(self, *values: Any) -> bool:
        return all(
            self.evaluate_row(r, a, s, [b])[0] for (r, a), (s, b) in combinations(enumerate(values), 2)
        )

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.operands)}], {format_function(self.rule)})"


class AllDifferent(Pairwise):
    def evaluate_row(self, r: int, a: Any, s: int, values: Iterable[Any]) -> list[object]:
        return [a != b for b in values]

    def compute(self, *values: Any) -> bool:
        return len(set(values)) == len(values)

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.operands)}])"


class Where(Constraint, Call):
    def compute(self, *values: Any) -> bool:
        result = self.callback(*values)
        return result if type(result) is bool else _validate_truth(result, self.callback)


def all_different(*variables: Iterable[Any] | Expression) -> Constraint:
    """Return the condition that no two of the variables or expressions are equal."""
    name = "bt.all_different"
    return AllDifferent(name, *flatten_expressions(variables[0] if len(variables) == 1 else variables, name))


def pairwise(variables: Iterable[Any], rule: Rule) -> Constraint:
    """Return the condition that `rule(r, a, s, b)` holds for all r < s, where `variables[r]` takes a."""
    validate_callable(rule, "bt.pairwise", 4, "lambda r, a, s, b: a != b")
    operands = flatten_expressions(variables, "bt.pairwise")

    def iterate_arguments() -> Iterator[tuple[Any, ...]]:
        for (r, first), (s, second) in combinations(enumerate(map(iterate_values, operands)), 2):
            yield from ((r, a, s, b) for a in first for b in second)

    constraint = Pairwise("bt.pairwise", *operands)
    call_count = count_value_pairs(list(map(count_assignments, operands)))
    constraint.rule = snapshot_function(rule, operands, call_count, iterate_arguments)
    return constraint


def table(variables: Iterable[Any], rows: Iterable[Iterable[Any]]) -> Constraint:
    """Return the condition that the values of `variables`, in order, are one of the `rows`."""
    return Table(flatten_expressions(variables, "bt.table"), validate_iterable(rows, "bt.table"))


def where(function: Callable[..., object], *arguments: Any) -> Constraint:
    """Return the condition that `function(a, b, ...)` is true of the arguments' values."""
    return Where("bt.where", function, arguments)


def count_value_pairs(domain_sizes: Sequence[int]) -> int:
    """Return the number of ways to pick one value from each of two different domains."""
    return (sum(domain_sizes) ** 2 - sum(size**2 for size in domain_sizes)) // 2


def _validate_truth(result: Any, function: Callable[..., Any]) -> bool:
    if result is None:
        raise build_missing_return_error(getattr(function, "__wrapped__", function), "True or False")
    if isinstance(result, GeneratorType):
        name = format_function(function)
        raise TypeError(f"{name} returned a generator, which is always true: wrap it in all() or any()")
    return bool(validate_result(result, function))
