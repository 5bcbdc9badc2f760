"""The flat constraint types. A variable is an index into `FlatModel`, and takes integers from 0 up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

type FlatConstraint = tuple[Any, ...]

ZERO = 0
"""The variable whose only value is 0. A view of it is a constant."""


class View(NamedTuple):
    """`variable + offset`."""

    variable: int
    offset: int


class Literal(NamedTuple):
    """`sign * variable >= bound`, where `sign` is 1 or -1."""

    variable: int
    sign: int
    bound: int

    def negate(self) -> Literal:
        return Literal(self.variable, -self.sign, 1 - self.bound)


TRUE_LITERAL = Literal(ZERO, 1, 0)


class Encoded(NamedTuple):
    """`values[variable]`, where `values` holds arbitrary Python objects and may repeat them."""

    variable: int
    values: Sequence[Any]


class Clause(NamedTuple):
    """At least one of `literals` is true."""

    literals: Sequence[Literal]


class LinearInequality(NamedTuple):
    """`condition` implies `sum(coefficient * variable) <= limit`."""

    coefficients: Mapping[int, int]
    limit: int
    condition: Literal = TRUE_LITERAL


class LinearEquation(NamedTuple):
    """`sum(coefficient * variable) == total`."""

    coefficients: Mapping[int, int]
    total: int


class ReifiedEquation(NamedTuple):
    """`result == (sum(coefficient * variable) == total)`. With `result=ZERO` it is a disequality."""

    coefficients: Mapping[int, int]
    total: int
    result: int


class Membership(NamedTuple):
    """`result == mask >> variable & 1`."""

    variable: int
    mask: int
    result: int


class Maximum(NamedTuple):
    """`result == max(operands)`."""

    operands: Sequence[View]
    result: View


class Multiplication(NamedTuple):
    """`result == left * right`."""

    left: View
    right: View
    result: View


class FloorDivision(NamedTuple):
    """`result == left // right`, or 0 if `right` is 0."""

    left: View
    right: View
    result: View


class Distinct(NamedTuple):
    """No two of `views` are equal."""

    views: Sequence[View]


class DistinctDifferences(NamedTuple):
    """The values `x - y + offset` of `terms` are distinct. All are in `range(value_count)`."""

    terms: Sequence[tuple[int, int, int]]
    value_count: int


class AllowedRows(NamedTuple):
    """The values of the distinct `variables` are one of `rows`."""

    variables: Sequence[int]
    rows: Sequence[Sequence[int]]


class Supports(NamedTuple):
    """Bit `target` of `masks[source]` is set. A binary relation is one of these in each direction."""

    source: int
    target: int
    masks: Sequence[int]


class Predicate(NamedTuple):
    """`function(*inputs)` is true. The variables of `inputs` are distinct."""

    function: Callable[..., Any]
    inputs: Sequence[Encoded]


class PairwisePredicate(NamedTuple):
    """`evaluate_row(i, inputs[i], j, [inputs[j]])[0]` is true for all `i != j`."""

    evaluate_row: Callable[[int, Any, int, list[Any]], Sequence[object]]
    inputs: Sequence[Encoded]


class ArrayLookup(NamedTuple):
    """`result == operands[index]`."""

    index: int  # type: ignore[assignment]
    operands: Sequence[View]
    result: View


class NoSubtours(NamedTuple):
    """The arcs from each index to its successor, a valid index, form no cycle that omits a node."""

    successors: Sequence[View]


class Task(NamedTuple):
    start: View
    end: View
    min_duration: int
    is_present: Literal = TRUE_LITERAL


class UnaryResource(NamedTuple):
    """The intervals from `start` to `start + min_duration` of the present tasks are disjoint.

    It only strengthens propagation: other constraints must imply it.
    """

    tasks: Sequence[Task]
    needs_learning: bool = False
    """It is worth its cost only in a search that learns from its explanations."""


class CumulativeResource(NamedTuple):
    """At any time, the demands of the present tasks that include it sum to at most `capacity`."""

    tasks: Sequence[Task]
    demands: Sequence[View]
    capacity: View


class TourRelaxation(NamedTuple):
    """Implied by other constraints: `successors` are a circuit whose arcs' `costs` sum to at most `bound`."""

    successors: Sequence[View]
    costs: Sequence[Mapping[int, int]]
    bound: View
    is_symmetric: bool


class Column(NamedTuple):
    """`variable == value` as 0 or 1, or if `value` is -1, the variable itself."""

    variable: int
    value: int
    cost: int
    entries: Sequence[tuple[int, int]]
    """Each is the index of a row, and a coefficient."""


class LinearRelaxation(NamedTuple):
    """Implied by other constraints: every row holds, and the cost of `columns` is at most `bound`."""

    columns: Sequence[Column]
    rows: Sequence[tuple[int, bool]]
    """Each is an upper limit, and whether the sum must equal it."""

    bound: View
