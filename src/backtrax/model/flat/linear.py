"""Linear expressions over flat variables, and their comparison with 0.

A `post_` function adds a constraint. A `reify_` function returns a linear expression that is 1 if the
constraint holds and 0 otherwise.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from backtrax.model.flat.constraints import (
    TRUE_LITERAL,
    ZERO,
    Clause,
    LinearEquation,
    LinearInequality,
    Literal,
    Membership,
    ReifiedEquation,
    View,
)
from backtrax.model.flat.model import Domains, FlatModel, build_mask, check_range


class Linear(NamedTuple):
    coefficients: dict[int, int]
    """Nonzero, by variable."""

    constant: int = 0

    @classmethod
    def from_view(cls, view: View) -> Linear:
        return cls({view.variable: 1}, view.offset)

    def scale(self, factor: int, addend: int = 0) -> Linear:
        """Return `self * factor + addend`."""
        coefficients = (
            {x: factor * coefficient for x, coefficient in self.coefficients.items()} if factor else {}
        )
        return Linear(coefficients, factor * self.constant + addend)

    def subtract(self, other: Linear) -> Linear:
        coefficients = self.coefficients.copy()
        for variable, coefficient in other.coefficients.items():
            if difference := coefficients.get(variable, 0) - coefficient:
                coefficients[variable] = difference
            else:
                del coefficients[variable]
        return Linear(coefficients, self.constant - other.constant)

    def complement(self) -> Linear:
        """Return `1 - self`, the negation of a Boolean."""
        return Linear({x: -coefficient for x, coefficient in self.coefficients.items()}, 1 - self.constant)


FALSE, TRUE = Linear({}, 0), Linear({}, 1)
FALSE_LITERAL = TRUE_LITERAL.negate()


def sum_weighted(terms: Iterable[tuple[int, Linear]]) -> Linear:
    coefficients: dict[int, int] = {}
    constant = 0
    for weight, linear in terms:
        constant += weight * linear.constant
        for variable, coefficient in linear.coefficients.items():
            coefficients[variable] = coefficients.get(variable, 0) + weight * coefficient
    return Linear(
        {variable: coefficient for variable, coefficient in coefficients.items() if coefficient}, constant
    )


def match_difference(coefficients: Mapping[int, int]) -> tuple[int, int] | None:
    """Return `(x, y)` if `coefficients` are those of `x - y`."""
    if len(coefficients) != 2 or {*coefficients.values()} != {1, -1}:
        return None
    first_variable, second_variable = coefficients
    return (
        (first_variable, second_variable)
        if coefficients[first_variable] == 1
        else (second_variable, first_variable)
    )


def compute_bounds(domains: Domains, linear: Linear) -> tuple[int, int]:
    lower = upper = linear.constant
    for variable, coefficient in linear.coefficients.items():
        term_at_lower, term_at_upper = (
            coefficient * domains.lower[variable],
            coefficient * domains.upper[variable],
        )
        lower, upper = (
            (lower + term_at_lower, upper + term_at_upper)
            if coefficient > 0
            else (lower + term_at_upper, upper + term_at_lower)
        )
    return lower, upper


def check_magnitude(flat: FlatModel, linear: Linear) -> None:
    check_range(
        sum(
            [abs(coefficient) * flat.upper[variable] for variable, coefficient in linear.coefficients.items()]
        )
    )


def normalize_linear(flat: FlatModel, linear: Linear) -> tuple[dict[int, int], int, int]:
    """Return the unfixed variables' coefficients divided by their GCD, and `divmod(-constant, gcd)`."""
    constant, coefficients, magnitude = linear.constant, {}, 0
    for variable, coefficient in linear.coefficients.items():
        if flat.lower[variable] == (upper := flat.upper[variable]):
            constant += coefficient * upper
        else:
            coefficients[variable] = coefficient
            magnitude += abs(coefficient) * upper
    if (divisor := math.gcd(*coefficients.values()) or 1) > 1:
        coefficients = {variable: coefficient // divisor for variable, coefficient in coefficients.items()}
    check_range(magnitude // divisor)
    return coefficients, *divmod(-constant, divisor)


def make_view(flat: FlatModel, linear: Linear) -> View:
    """Return a view equal to `linear`, adding an auxiliary variable if necessary."""
    if not linear.coefficients:
        return View(ZERO, linear.constant)
    if list(linear.coefficients.values()) == [1]:
        return View(next(iter(linear.coefficients)), linear.constant)
    if (key := ("sum", *sorted(linear.coefficients.items()))) not in flat.cache:
        variable_terms = Linear(linear.coefficients)
        view = flat.add_integer(*compute_bounds(flat, variable_terms))
        post_zero(flat, variable_terms.subtract(Linear.from_view(view)))
        if len(linear.coefficients) == 1 and flat.is_enumerable[view.variable]:
            ((variable, step),) = linear.coefficients.items()
            values = (step * value - view.offset for value in flat.get_values(variable))
            flat.restrict_to_mask(view.variable, build_mask(values))
        flat.cache[key] = view
    variable, offset = flat.cache[key]
    return View(variable, offset + linear.constant)


def make_literal(flat: FlatModel, boolean: Linear) -> Literal:
    """Return the literal `boolean >= 1`."""
    if len(boolean.coefficients) == 1:  # nearly every call: this is the general case below, but faster
        ((variable, sign),) = boolean.coefficients.items()
        if abs(sign) == 1 and flat.lower[variable] < flat.upper[variable]:
            return Literal(variable, sign, 1 - boolean.constant)
    coefficients, limit, _ = normalize_linear(flat, boolean.complement())
    if not coefficients:
        return TRUE_LITERAL if limit >= 0 else FALSE_LITERAL
    if len(coefficients) > 1:
        return make_literal(flat, Linear.from_view(make_view(flat, boolean)))
    ((variable, sign),) = coefficients.items()
    return Literal(variable, -sign, -limit)


def add_boolean(flat: FlatModel) -> Linear:
    return Linear({flat.add_variable(2): 1})


def post_clause(flat: FlatModel, booleans: Iterable[Linear]) -> None:
    post_literals(flat, [make_literal(flat, boolean) for boolean in booleans])


def post_literals(flat: FlatModel, alternatives: Iterable[Literal]) -> None:
    """Post that at least one of `alternatives` is true."""
    literals = dict.fromkeys(alternatives)
    literals.pop(FALSE_LITERAL, None)
    if TRUE_LITERAL in literals:
        return
    if len(literals) > 1:
        flat.add(Clause(list(literals)))
    else:
        variable, sign, bound = next(iter(literals), FALSE_LITERAL)
        post_nonpositive(flat, Linear({variable: -sign}, bound))


def post_nonpositive(flat: FlatModel, linear: Linear, condition: Linear = TRUE) -> None:
    """Post that the Boolean `condition` implies `linear <= 0`."""
    lower, upper = compute_bounds(flat, linear)
    literal = TRUE_LITERAL if condition is TRUE else make_literal(flat, condition)
    if upper <= 0 or literal == FALSE_LITERAL:
        return
    if lower > 0:
        if literal == TRUE_LITERAL:
            flat.is_infeasible = True
        else:
            post_nonpositive(flat, condition)
        return
    coefficients, limit, _ = normalize_linear(flat, linear)
    _add_implication(flat, literal, coefficients, limit)


def _add_implication(flat: FlatModel, condition: Literal, coefficients: dict[int, int], limit: int) -> None:
    """The inequality is in normal form, and its bounds do not decide it."""
    if len(coefficients) > 1:
        flat.add(LinearInequality(coefficients, limit, condition))
        return
    ((variable, sign),) = coefficients.items()
    if condition == TRUE_LITERAL:
        flat.restrict_to_interval(variable, *((0, limit) if sign > 0 else (-limit, flat.upper[variable])))
    else:
        flat.add(Clause([condition.negate(), Literal(variable, -sign, -limit)]))


def post_zero(flat: FlatModel, linear: Linear) -> None:
    if (equation := _make_equation(flat, linear)) is None:
        flat.is_infeasible = True
    elif len(equation.coefficients) > 1:
        flat.add(equation)
    else:
        for variable, sign in equation.coefficients.items():
            flat.restrict_to_interval(variable, sign * equation.total, sign * equation.total)


def post_nonzero(flat: FlatModel, linear: Linear) -> None:
    if equation := _make_equation(flat, linear):
        coefficients, total = equation
        if not coefficients:
            flat.is_infeasible = True
        elif (variable := _match_enumerable(flat, coefficients)) is not None:
            flat.restrict_to_mask(variable, ~(1 << total * coefficients[variable]))
        else:
            flat.add(ReifiedEquation(coefficients, total, ZERO))


def reify_nonpositive(flat: FlatModel, linear: Linear) -> Linear:
    lower, upper = compute_bounds(flat, linear)
    if upper <= 0 or lower > 0:
        return TRUE if upper <= 0 else FALSE
    coefficients, limit, _ = normalize_linear(flat, linear)
    negated_inequality = (
        {variable: -coefficient for variable, coefficient in coefficients.items()},
        -limit - 1,
    )
    is_negated = coefficients[min(coefficients)] < 0  # an inequality and its negation share one variable
    if is_negated:
        (coefficients, limit), negated_inequality = negated_inequality, (coefficients, limit)
    variable = _match_enumerable(flat, coefficients)
    if variable is not None and flat.get_size(variable) == 2:
        result = reify_membership(flat, variable, (2 << limit) - 1)
    elif (key := ("nonpositive", limit, *sorted(coefficients.items()))) in flat.cache:
        result = flat.cache[key]
    else:
        flat.cache[key] = result = add_boolean(flat)
        literal = make_literal(flat, result)
        _add_implication(flat, literal, coefficients, limit)
        _add_implication(flat, literal.negate(), *negated_inequality)
    return result.complement() if is_negated else result


def reify_zero(flat: FlatModel, linear: Linear) -> Linear:
    equation = _make_equation(flat, linear)
    if equation is None or not equation.coefficients:
        return FALSE if equation is None else TRUE
    coefficients, total = equation
    if (variable := _match_enumerable(flat, coefficients)) is not None:
        return reify_membership(flat, variable, 1 << total * coefficients[variable])
    result = add_boolean(flat)
    flat.add(ReifiedEquation(coefficients, total, *result.coefficients))
    if len(coefficients) > 2 or any(flat.upper[variable] >= 64 for variable in coefficients):
        for sign in (1, -1):
            post_nonpositive(flat, Linear(dict(coefficients), -total).scale(sign), result)
    return result


def reify_membership(flat: FlatModel, variable: int, mask: int) -> Linear:
    domain = flat.get_mask(variable)
    member_mask, nonmember_mask = domain & mask, domain & ~mask
    if not member_mask or not nonmember_mask:
        return TRUE if member_mask else FALSE
    if member_mask & domain & -domain:  # a mask and its complement share one variable
        return reify_membership(flat, variable, nonmember_mask).complement()
    if domain == 0b11:
        return Linear({variable: 1})
    if (key := ("membership", variable, member_mask)) not in flat.cache:
        flat.cache[key] = flat.add_variable(2)
        flat.add(Membership(variable, member_mask, flat.cache[key]))
    return Linear({flat.cache[key]: 1})


def post_membership(flat: FlatModel, variable: int, mask: int, boolean: Linear) -> None:
    """Post that `boolean` is bit `variable` of `mask`, with no further variable if `boolean` is one."""
    domain = flat.get_mask(variable)
    if domain & mask and domain & ~mask and len(boolean.coefficients) == 1:
        ((result, sign),) = boolean.coefficients.items()
        if result != variable and flat.upper[result] == 1 and (sign, boolean.constant) in ((1, 0), (-1, 1)):
            flat.add(Membership(variable, domain & (mask if sign > 0 else ~mask), result))
            return
    post_zero(flat, reify_membership(flat, variable, mask).subtract(boolean))


def reify_disjunction(flat: FlatModel, booleans: Sequence[Linear]) -> Linear:
    if TRUE in booleans:
        return TRUE
    if len(booleans := [boolean for boolean in booleans if boolean != FALSE]) <= 1:
        return booleans[0] if booleans else FALSE
    literals, result = [make_literal(flat, boolean) for boolean in booleans], add_boolean(flat)
    is_true = make_literal(flat, result)
    post_literals(flat, [is_true.negate(), *literals])
    for literal in literals:
        post_literals(flat, [is_true, literal.negate()])
    return result


def reify_conjunction(flat: FlatModel, booleans: Sequence[Linear]) -> Linear:
    return reify_disjunction(flat, [boolean.complement() for boolean in booleans]).complement()


def _match_enumerable(flat: FlatModel, coefficients: Mapping[int, int]) -> int | None:
    """Return the variable of `coefficients` if there is exactly one and it is enumerable."""
    variable = next(iter(coefficients))
    return variable if len(coefficients) == 1 and flat.is_enumerable[variable] else None


def _make_equation(flat: FlatModel, linear: Linear) -> LinearEquation | None:
    """Return `linear == 0` in normal form, or None if bounds or divisibility refute it."""
    lower, upper = compute_bounds(flat, linear)
    if not lower <= 0 <= upper:
        return None
    coefficients, total, remainder = normalize_linear(flat, linear)
    return None if remainder else LinearEquation(coefficients, total)
