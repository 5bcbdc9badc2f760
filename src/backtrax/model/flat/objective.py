"""The objective as a linear expression to minimize, and a second bound on it from one constraint."""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from backtrax.model.flat.arithmetic import linearize
from backtrax.model.flat.constraints import TRUE_LITERAL, LinearEquation, LinearInequality, View
from backtrax.model.flat.linear import (
    Linear,
    check_magnitude,
    compute_bounds,
    normalize_linear,
    post_nonpositive,
    sum_weighted,
)
from backtrax.model.flat.model import FlatModel, UnsupportedError
from backtrax.model.flat.relaxation import add_relaxations
from backtrax.model.flat.scaling import RationalSum, Scaled
from backtrax.model.network import Objective


class FlatObjective(NamedTuple):
    """`variable` can be as low as `scale * cost - offset`, to within `error`, but no lower."""

    variable: int
    scale: Fraction
    offset: Fraction
    error: Fraction
    preferred_values: dict[int, int]
    """The cheapest value of each variable that the cost depends on."""

    def compute_limit(self, cost: Any) -> int | None:
        """Return an upper bound on `variable` in solutions cheaper than `cost`, if there is one."""
        if cost == math.inf:
            return None
        return math.ceil(self.scale * Fraction(cost) - self.offset + self.error) - 1

    def compute_cost_bound(self, minimum: int) -> Fraction:
        """Return a lower bound on the cost of solutions in which `variable` is at least `minimum`."""
        return (minimum + self.offset - abs(self.error)) / self.scale


def flatten_objective(flat: FlatModel, objective: Objective, max_cost: Any = None) -> FlatObjective | None:
    """Return None if the objective has no linear form. Solutions costlier than `max_cost` may be lost."""
    try:
        linear, scale, error = _scale_cost(flat, objective, max_cost)
        coefficients, _, _ = normalize_linear(flat, linear)
    except UnsupportedError:
        return None
    divisor = next((linear.coefficients[x] // coefficient for x, coefficient in coefficients.items()), 1)
    fixed_terms = (
        coefficient * flat.lower[x] for x, coefficient in linear.coefficients.items() if x not in coefficients
    )
    offset = Fraction(linear.constant + sum(fixed_terms), divisor)
    bound, cut = Linear(coefficients), _find_best_cut(flat, coefficients)
    if list(coefficients.values()) != [
        1
    ]:  # an auxiliary variable that is at least the sum, and is never enumerated
        lower, upper = compute_bounds(flat, bound)
        bound = Linear({flat.add_variable(upper - lower + 1, 0): 1}, lower)
        post_nonpositive(flat, Linear(coefficients).subtract(bound))
    if cut:
        with suppress(UnsupportedError):
            post_nonpositive(flat, cut[0].subtract(bound.scale(cut[1])))
    terms = coefficients | (cut[0].coefficients if cut else {})
    preferred_values = {
        x: flat.upper[x] if coefficient < 0 else flat.lower[x] for x, coefficient in terms.items()
    }
    (variable,) = bound.coefficients
    add_relaxations(flat, Linear(coefficients), View(variable, bound.constant))
    return FlatObjective(
        variable, scale / divisor, offset + bound.constant, Fraction(error, divisor), preferred_values
    )


def _scale_cost(flat: FlatModel, objective: Objective, max_cost: Any) -> Scaled:
    with suppress(UnsupportedError):
        linear = linearize(flat, objective.expression).scale(objective.sign)
        normalize_linear(flat, linear)
        return Scaled(linear)
    cost = RationalSum(flat, objective.expression, objective.sign, is_cost=True)
    if monotone_cost := cost.scale_monotone_cost():
        return monotone_cost
    if max_cost is not None:
        cost.exclude_terms_above(Fraction(max_cost))
    return cost.scale_to_integers()


def _find_best_cut(flat: FlatModel, costs: dict[int, int]) -> tuple[Linear, int] | None:
    """Return `(linear, scale)` such that `linear` is at most `scale` times the cost.

    It is the strongest Lagrangian relaxation of one constraint, which for a knapsack is the LP bound.
    """
    best_gain, cut = Fraction(), None
    for constraint in flat.constraints:
        match constraint:
            case LinearInequality(coefficients, limit, condition) if condition == TRUE_LITERAL:
                signs = [1]
            case LinearEquation(coefficients, limit):
                signs = [1, -1]
            case _:
                continue
        if len(coefficients) <= 2 or costs.keys().isdisjoint(coefficients):
            continue
        flat.poll()
        for excess in map(Linear(dict(coefficients), -limit).scale, signs):
            gain, multiplier = _optimize_multiplier(flat, costs, excess)
            if gain > best_gain:
                linear = sum_weighted(
                    [(multiplier.denominator, Linear(costs)), (multiplier.numerator, excess)]
                )
                with suppress(UnsupportedError):
                    check_magnitude(flat, linear)
                    best_gain, cut = gain, (linear, multiplier.denominator)
    return cut


def _optimize_multiplier(
    flat: FlatModel, costs: Mapping[int, int], excess: Linear
) -> tuple[Fraction, Fraction]:
    """Return the largest gain in the lower bound from relaxing `excess <= 0`, and its Lagrange multiplier."""
    slope = excess.constant
    breakpoints = []  # the multiplier at which a variable moves to its other bound, and the change of slope
    for variable, coefficient in excess.coefficients.items():
        cost, lower, upper = costs.get(variable, 0), flat.lower[variable], flat.upper[variable]
        is_opposed = cost * coefficient < 0
        slope += coefficient * (upper if (coefficient > 0) == is_opposed else lower)
        if is_opposed:
            breakpoints.append((Fraction(-cost, coefficient), abs(coefficient) * (upper - lower)))
    gain = multiplier = Fraction()
    for point, decrease in sorted(breakpoints):
        if slope <= 0:
            break
        gain, multiplier, slope = gain + (point - multiplier) * slope, point, slope - decrease
    return gain, multiplier
