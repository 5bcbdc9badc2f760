"""Sums of floats, fractions and big integers as sums of machine integers, with a bound on the error."""

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from backtrax.model.expression import Constant, Expression, Negative, Product, Sum
from backtrax.model.flat.arithmetic import encode_expression, linearize
from backtrax.model.flat.constraints import Encoded
from backtrax.model.flat.encoding import linearize_encoded
from backtrax.model.flat.linear import Linear, sum_weighted
from backtrax.model.flat.model import FlatModel, UnsupportedError

PRECISION = 1 << 50  # float addition of integers is exact below 2 ** 53
TERM_ERROR = 8  # covers the rounding of one term here, and in Python's own float arithmetic
MONOTONE_UNIT = 16
INFINITY = Fraction(10**290)  # stands for an infinite cost; no smaller sum overflows a float


class Scaled(NamedTuple):
    """`abs(linear - scale * expression) <= error`, and `scale` is positive.

    If `error` is negative, its absolute value is the bound, and a solution whose `linear` is not lower is
    not cheaper either.
    """

    linear: Linear
    scale: Fraction = Fraction(1)
    error: int = 0


class RationalSum:
    """An expression as `constant + sum(coefficient * variable) + sum(table[variable])`, in exact arithmetic.

    If `is_cost`, it is only a lower bound: a term may be positive infinity, which counts as `INFINITY`.
    """

    def __init__(self, flat: FlatModel, expression: Expression, sign: int = 1, is_cost: bool = False) -> None:
        self._flat, self._is_cost = flat, is_cost
        self._expression, self._types = expression, set[type]()
        self._integer_terms: list[tuple[Fraction, Linear]] = []
        self._constants: list[Fraction] = []
        self._products: list[tuple[int, Fraction]] = []
        self._tables: list[tuple[int, dict[int, Fraction]]] = []
        for factor, leaf in self._iterate_terms(expression, Fraction(sign)):
            flat.poll()
            try:
                linear = linearize(flat, leaf)
            except UnsupportedError:
                variable, values = encode_expression(flat, leaf)
                flat.reserve_evaluations(flat.upper[variable] + 1)
                table = {index: self._multiply(factor, values[index]) for index in flat.get_values(variable)}
                self._tables.append((variable, table))
            else:
                self._constants.append(factor * linear.constant)
                self._integer_terms += [(factor, linear)] * bool(leaf.scope)
                self._products += [
                    (x, factor * coefficient) for x, coefficient in linear.coefficients.items()
                ]

    def scale_monotone_cost(self) -> Scaled | None:
        """Scale a cost that is a monotone function of one integer, so that it has no near ties."""
        factors = {factor for factor, _ in self._integer_terms}
        if len(factors) != 1 or 0 in factors or any(len(table) > 1 for _, table in self._tables):
            return None
        if len(self._integer_terms) > 1 and not _is_sum_of_weighted_booleans(self._expression):
            return None
        scale = MONOTONE_UNIT / abs(factors.pop())
        if scale * self.compute_magnitude() > PRECISION >> 8 or not 1 / INFINITY < scale < INFINITY:
            return None
        constant = sum(self._constants) + sum(value for _, table in self._tables for value in table.values())
        terms = ((int(scale * factor), Linear({variable: 1})) for variable, factor in self._products)
        return Scaled(sum_weighted(terms).scale(1, round(scale * constant)), scale, -MONOTONE_UNIT // 2)

    def exclude_terms_above(self, limit: Fraction) -> None:
        """Remove the values of single terms that make the sum exceed `limit` by far more than rounding."""
        flat = self._flat
        product_minima = [
            coefficient * (flat.lower if coefficient > 0 else flat.upper)[x]
            for x, coefficient in self._products
        ]
        table_minima = [min(table.values()) for _, table in self._tables]
        minima = [*self._constants, *product_minima, *table_minima]
        slack: Fraction = 2 * (limit - sum(minima))
        if self._types & {float, Decimal}:
            slack += (abs(limit) + sum(map(abs, minima))) / (1 << 20)
        for (variable, coefficient), minimum in zip(self._products, product_minima, strict=True):
            if coefficient > 0:
                flat.restrict_to_interval(variable, 0, (minimum + slack) // coefficient)
            elif coefficient < 0:
                flat.restrict_to_interval(
                    variable, math.ceil((minimum + slack) / coefficient), flat.upper[variable]
                )
        for (_, table), minimum in zip(self._tables, table_minima, strict=True):
            for index, value in table.items():  # a clamped value is still a lower bound
                table[index] = min(value, minimum + max(slack, Fraction()))

    def compute_magnitude(self) -> Fraction:
        """Return a bound on the absolute value of every partial sum."""
        products = (abs(coefficient) * self._flat.upper[variable] for variable, coefficient in self._products)
        tables = (max(map(abs, table.values())) for _, table in self._tables)
        return sum([*map(abs, self._constants), *products, *tables], Fraction())

    def scale_to_integers(self) -> Scaled:
        flat, magnitude = self._flat, self.compute_magnitude()
        if float in self._types and magnitude and not 1 / INFINITY < magnitude < INFINITY * 10**9:
            raise UnsupportedError  # Python's own arithmetic may overflow or underflow
        products = [
            (variable, coefficient) for variable, coefficient in self._products if flat.upper[variable]
        ]
        values = [*self._constants, *(coefficient for _, coefficient in products)]
        values += [value for _, table in self._tables for value in table.values()]
        denominator = 1
        for other_denominator in {value.denominator for value in values}:
            if (denominator := math.lcm(denominator, other_denominator)) * magnitude > PRECISION:
                break
        is_exact = denominator * magnitude <= PRECISION and not {float, Fraction} <= self._types
        scale = Fraction(denominator) if is_exact else PRECISION / (magnitude or Fraction(1))

        terms = [Linear({}, round(constant * scale)) for constant in self._constants]
        terms += [Linear({variable: round(coefficient * scale)}) for variable, coefficient in products]
        for variable, table in self._tables:
            rounded_costs = [round(table.get(index, 0) * scale) for index in range(max(table) + 1)]
            terms.append(linearize_encoded(flat, Encoded(variable, rounded_costs)))
        error = TERM_ERROR * len(terms) + sum(flat.upper[variable] for variable, _ in products)
        return Scaled(sum_weighted((1, term) for term in terms), scale, 0 if is_exact else error)

    def _iterate_terms(
        self, expression: Expression, factor: Fraction
    ) -> Iterator[tuple[Fraction, Expression]]:
        nonconstant_operands = [
            operand for operand in expression.operands if not isinstance(operand, Constant)
        ]
        if not isinstance(expression, Constant) and self._is_integer(expression):
            yield factor, expression
        elif isinstance(expression, Sum):
            for symbol, operand in expression.terms:
                yield from self._iterate_terms(operand, -factor if symbol == "-" else factor)
        elif isinstance(expression, Negative):
            yield from self._iterate_terms(expression.operands[0], -factor)
        elif isinstance(expression, Product) and len(nonconstant_operands) == 1:
            constants = [operand.constant for operand in expression.operands if isinstance(operand, Constant)]
            yield from self._iterate_terms(
                nonconstant_operands[0], math.prod(map(self._convert, constants), start=factor)
            )
        else:
            yield factor, expression

    def _is_integer(self, expression: Expression) -> bool:
        with suppress(UnsupportedError):
            return bool(linearize(self._flat, expression))
        return False

    def _multiply(self, factor: Fraction, value: Any) -> Fraction:
        if self._is_cost and isinstance(value, float) and math.isinf(value) and value * factor > 0:
            self._types.add(float)
            return INFINITY
        return factor * self._convert(value)

    def _convert(self, value: Any) -> Fraction:
        if not isinstance(value, int | float | Fraction | Decimal):
            raise UnsupportedError
        self._types.add(float if isinstance(value, float) else type(value))
        try:
            return Fraction(value)
        except OverflowError, ValueError:  # infinity or NaN
            raise UnsupportedError from None


def _is_sum_of_weighted_booleans(expression: Expression) -> bool:
    """With equal weights, such a sum adds the same nonzero numbers in any solution with the same count."""
    if not isinstance(expression, Sum) or len(expression.operator_runs) > 1:
        return False
    return all(
        len(term.operands) == 2 and any(factor.is_boolean and factor.scope for factor in term.operands)
        if isinstance(term, Product)
        else isinstance(term, Constant) and term.constant == 0
        for term in expression.operands
    )


def scale_expression(flat: FlatModel, expression: Expression) -> Scaled:
    return RationalSum(flat, expression).scale_to_integers()
