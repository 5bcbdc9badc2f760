"""Expression nodes for machine-generated models, each with its translation to the flat form.

One such node stands for what operators would build as a chain of nodes, which takes longer to build,
flatten and evaluate.
"""

import operator
from bisect import bisect_left
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from math import sumprod
from typing import Any

from backtrax.model.bounds import compute_bounds
from backtrax.model.expression import Constant, Expression, UndefinedValueError
from backtrax.model.flat.arithmetic import linearize, linearize_node
from backtrax.model.flat.conditions import post_disjunction, post_node, reify_node
from backtrax.model.flat.encoding import encode_linear
from backtrax.model.flat.linear import (
    Linear,
    post_clause,
    post_nonpositive,
    reify_conjunction,
    reify_disjunction,
    reify_membership,
    reify_nonpositive,
    sum_weighted,
)
from backtrax.model.flat.model import FlatModel, build_mask
from backtrax.model.formatting import OR, SUM, format_items
from backtrax.model.functions import Extremum
from backtrax.model.global_constraints import GlobalConstraint, Parameterized, build_index_guard


class WeightedSum(Parameterized):
    precedence = SUM

    def __init__(self, weights: Sequence[int], terms: Sequence[Expression], constant: int = 0) -> None:
        if len(weights) != len(terms):
            raise ValueError(f"there are {len(weights)} coefficients for {len(terms)} variables")
        super().__init__("weighted_sum", *terms)
        self.weights, self.constant = weights, constant

    @property
    def parameters(self) -> Sequence[Any]:
        return [self.constant, *self.weights]

    def compute(self, *values: Any) -> Any:
        return sumprod(self.weights, values) + self.constant

    def __repr__(self) -> str:
        text = f"sumprod([{format_items(self.weights)}], [{format_items(self.operands)}])"
        return f"{text} + {self.constant}" if self.constant else text


@linearize_node.register
def _linearize_weighted_sum(expression: WeightedSum, flat: FlatModel) -> Linear:
    terms = [linearize(flat, operand) for operand in expression.operands]
    coefficients, constant = sum_weighted(zip(expression.weights, terms, strict=True))
    return Linear(coefficients, constant + expression.constant)


class Clause(GlobalConstraint):
    """Some of `positives` is true, or some of `negatives` is false."""

    precedence = OR

    def __init__(self, positives: Sequence[Expression], negatives: Sequence[Expression]) -> None:
        super().__init__("clause", *positives, *negatives)
        self.positives, self.negatives = positives, negatives

    @property
    def parameters(self) -> Sequence[Any]:
        return [len(self.positives)]

    def compute(self, *values: Any) -> bool:
        return any(values[: len(self.positives)]) or not all(values[len(self.positives) :])

    def __repr__(self) -> str:
        return f"any([{format_items(self.positives)}]) or not all([{format_items(self.negatives)}])"


@post_node.register
def _post_clause(clause: Clause, flat: FlatModel) -> None:
    post_disjunction(flat, clause.positives, clause.negatives)


@reify_node.register
def _reify_clause(clause: Clause, flat: FlatModel) -> Linear:
    booleans = [linearize(flat, operand) for operand in clause.positives]
    return reify_disjunction(
        flat, booleans + [linearize(flat, literal).complement() for literal in clause.negatives]
    )


class InSet(GlobalConstraint):
    """The integer operand is one of `members`, which are ascending, or a range of step 1."""

    def __init__(self, operand: Expression, members: Sequence[int]) -> None:
        super().__init__("in_set", operand)
        self.members = members

    @property
    def parameters(self) -> Sequence[Any]:
        return [self.members]

    def compute(self, *values: Any) -> bool:
        if isinstance(self.members, range):
            return values[0] in self.members
        index = bisect_left(self.members, values[0])
        return index < len(self.members) and self.members[index] == values[0]

    def reify_gaps(self, flat: FlatModel, operand: Linear) -> list[Linear]:
        """Return Booleans that exclude the gaps between the members."""
        if isinstance(self.members, range):
            return []
        variable, values = encode_linear(flat, operand)
        if flat.is_enumerable[variable]:
            mask = build_mask(index for index in flat.get_values(variable) if self.compute(values[index]))
            return [reify_membership(flat, variable, mask)]
        sides = [(operand.scale(1, -a), operand.scale(-1, b)) for a, b in pairwise(self.members) if b - a > 1]
        return [reify_disjunction(flat, [reify_nonpositive(flat, side) for side in pair]) for pair in sides]

    def compute_excesses(self, operand: Linear) -> list[Linear]:
        """Return expressions that are all at most 0 if and only if `operand` is within the set's bounds."""
        if not self.members:
            return [Linear({}, 1)]
        return [operand.scale(-1, self.members[0]), operand.scale(1, -self.members[-1])]

    def __repr__(self) -> str:
        members = self.members if isinstance(self.members, range) else f"[{format_items(self.members)}]"
        return f"({self.operands[0]}).is_in({members})"


@post_node.register
def _post_in_set(constraint: InSet, flat: FlatModel) -> None:
    operand = linearize(flat, constraint.operands[0])
    for excess in constraint.compute_excesses(operand):
        post_nonpositive(flat, excess)
    for boolean in constraint.reify_gaps(flat, operand):
        post_clause(flat, [boolean])


@reify_node.register
def _reify_in_set(constraint: InSet, flat: FlatModel) -> Linear:
    operand = linearize(flat, constraint.operands[0])
    booleans = constraint.reify_gaps(flat, operand)
    if not booleans or not flat.is_enumerable[encode_linear(flat, operand).variable]:
        booleans += [reify_nonpositive(flat, excess) for excess in constraint.compute_excesses(operand)]
    return reify_conjunction(flat, booleans)


class ConstantElement(Parameterized):
    """`members[index]` of constant `members`. It is flattened as a table."""

    def __init__(self, members: Sequence[int], index: Expression) -> None:
        super().__init__("constant_element", index)
        self.members, self.guard = members, build_index_guard(index, len(members))

    @property
    def parameters(self) -> Sequence[Any]:
        return self.members

    def compute(self, *values: Any) -> Any:
        if not 0 <= values[0] < len(self.members):
            raise UndefinedValueError
        return self.members[values[0]]

    def __repr__(self) -> str:
        return f"bt.element([{format_items(self.members)}], {self.operands[0]})"


class IsPower(GlobalConstraint):
    """The operands are a base, an exponent and their power, truncated if the exponent is negative."""

    def compute(self, *values: Any) -> bool:
        base, exponent, result = values
        if abs(base) > 1 and not 0 <= exponent <= result.bit_length():
            return bool(exponent < 0 and result == 0)
        return bool((base or exponent >= 0) and base ** abs(exponent) == result)


def build_product(left: Expression, right: Expression) -> Expression:
    """The product of two Booleans is their conjunction, which propagates as clauses."""
    product: Expression = left & right if left.is_boolean and right.is_boolean else left * right
    return product


def build_extremum(is_maximum: bool, *terms: Expression) -> Expression:
    if terms and all(term.is_boolean for term in terms):
        return Clause(terms, []) if is_maximum else build_conjunction(*terms)
    return Extremum("bt.max" if is_maximum else "bt.min", [terms])


def build_conjunction(*conditions: Expression) -> Expression:
    """A model splits this node, and posts each of the `conditions` on its own."""
    return reduce(operator.and_, conditions) if conditions else Constant(True)


def divide_toward_zero(symbol: str, dividend: Expression, divisor: Expression) -> Expression:
    """Return the quotient (`symbol` is "//") or the remainder ("%") of a division that truncates, as in C."""
    if isinstance(divisor, Constant) and not divisor.constant:
        return ConstantElement([], divisor)  # which is undefined
    signs, magnitudes = [], []
    for operand in dividend, divisor:
        bounds = compute_bounds(operand, ())
        is_nonnegative = bounds is not None and bounds[0] >= 0
        signs.append(None if is_nonnegative else 1 - 2 * (operand < 0))
        magnitudes.append(operand if is_nonnegative else abs(operand))
    result: Expression = magnitudes[0] // magnitudes[1] if symbol == "//" else magnitudes[0] % magnitudes[1]
    for sign in signs if symbol == "//" else signs[:1]:
        result = result if sign is None else result * sign
    return result
