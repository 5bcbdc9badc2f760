"""Refutation and entailment of flat constraints, where propagation would enumerate wide domains."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import pairwise

from backtrax.model.flat.constraints import (
    AllowedRows,
    Clause,
    Distinct,
    FlatConstraint,
    LinearEquation,
    LinearInequality,
    Literal,
    Maximum,
    Membership,
    ReifiedEquation,
    Supports,
    View,
)
from backtrax.model.flat.linear import Linear, compute_bounds
from backtrax.model.flat.model import Domains
from backtrax.util.matching import has_complete_matching

WIDE_DOMAIN_SIZE = 1000
MAX_SEARCHED_PIGEONS = 9
MAX_MATCHED_SPAN = 1 << 14
MAX_RELAXATIONS_PER_EDGE = 20  # the search for a negative cycle gives up after this


def select_refutable(constraints: Iterable[FlatConstraint], domains: Domains) -> list[FlatConstraint]:
    """Return the constraints on which `is_refuted` can be much faster than search within `domains`."""
    bounds = enumerate(zip(domains.lower, domains.upper, strict=True))
    wide_variables = {variable for variable, (lower, upper) in bounds if upper - lower >= WIDE_DOMAIN_SIZE}
    return [
        constraint
        for constraint in constraints
        if (isinstance(constraint, Distinct) and len(constraint.views) > MAX_SEARCHED_PIGEONS)
        or (
            isinstance(constraint, LinearInequality | LinearEquation)
            and len(wide_variables.intersection(constraint.coefficients)) > 1
        )
        or (isinstance(constraint, Maximum) and constraint.result.variable in wide_variables)
    ]


def is_refuted(constraints: Sequence[FlatConstraint], domains: Domains) -> bool:
    """Return True only if no solution lies within `domains`."""
    if any(
        _violates_hall_condition(constraint.views, domains)
        for constraint in constraints
        if isinstance(constraint, Distinct)
    ):
        return True
    inequalities = _iterate_active_inequalities(constraints, domains)
    edges = {
        _make_edge(inequality, domains, size): None
        for inequality in inequalities
        for size in (0, WIDE_DOMAIN_SIZE)
    }
    return _has_negative_cycle([edge for edge in edges if edge])


def is_entailed(constraint: FlatConstraint, domains: Domains) -> bool:
    """Return True only if `constraint` holds throughout `domains`, which are a propagation fixpoint."""
    match constraint:
        case Clause(literals):
            return any(_is_true(literal, domains) for literal in literals)
        case LinearInequality(coefficients, limit, condition):
            upper = compute_bounds(domains, Linear(dict(coefficients)))[1]
            return upper <= limit or _is_true(condition.negate(), domains)
        case LinearEquation(coefficients, total):
            return compute_bounds(domains, Linear(dict(coefficients))) == (total, total)
        case ReifiedEquation(coefficients, total, result):
            lower, upper = compute_bounds(domains, Linear(dict(coefficients)))
            return lower == upper or (domains.upper[result] == 0 and not lower <= total <= upper)
        case Distinct(views):
            intervals = sorted(_get_interval(view, domains) for view in views)
            return all(first[1] < second[0] for first, second in pairwise(intervals))
        case Membership(result=variable) | Supports(source=variable):
            return domains.get_size(variable) == 1
        case AllowedRows(variables):
            return all(domains.get_size(variable) == 1 for variable in variables)
    return False


def _is_true(literal: Literal, domains: Domains) -> bool:
    variable, sign, bound = literal
    return (domains.lower[variable] if sign > 0 else -domains.upper[variable]) >= bound


def _get_interval(view: View, domains: Domains) -> tuple[int, int]:
    return domains.lower[view.variable] + view.offset, domains.upper[view.variable] + view.offset


def _violates_hall_condition(views: Sequence[View], domains: Domains) -> bool:
    """Return True only if some of `views` have fewer values in total than there are of them."""
    # A view with as many values as there are views can always be matched.
    views = [view for view in views if domains.get_size(view.variable) < len(views)]
    intervals = sorted((_get_interval(view, domains) for view in views), reverse=True)
    if not intervals:
        return False
    minimum = value = intervals[-1][0]
    span = max(upper for _, upper in intervals) - minimum
    deadlines: list[int] = []
    while intervals or deadlines:  # earliest deadline first is exact for intervals
        value = value if deadlines else intervals[-1][0]
        while intervals and intervals[-1][0] == value:
            heappush(deadlines, intervals.pop()[1])
        if heappop(deadlines) < value:
            return True
        value += 1
    if span > MAX_MATCHED_SPAN or not any(view.variable in domains.masks for view in views):
        return False
    masks = []
    for view in views:
        lower, upper = _get_interval(view, domains)
        mask = domains.masks.get(view.variable, -1) >> domains.lower[view.variable]
        masks.append((mask & (2 << upper - lower) - 1) << lower - minimum)
    return not has_complete_matching(masks)


def _iterate_active_inequalities(constraints: Iterable[FlatConstraint], domains: Domains) -> Iterator[Linear]:
    """Yield expressions that must be at most 0."""
    for constraint in constraints:
        match constraint:
            case LinearInequality(coefficients, limit, condition) if _is_true(condition, domains):
                yield Linear(dict(coefficients), -limit)
            case LinearEquation(coefficients, total):
                yield from map(Linear(dict(coefficients), -total).scale, (1, -1))
            case Maximum(operands, result):
                yield from (Linear.from_view(view).subtract(Linear.from_view(result)) for view in operands)


def _make_edge(excess: Linear, domains: Domains, min_size: int) -> tuple[Hashable, Hashable, int] | None:
    """Return `(source, target, weight)` such that `excess <= 0` implies `target <= source + weight`.

    A vertex is a sum of terms with more than `min_size` values. Other terms are replaced by their minimum.
    """
    wide_variables = {
        x: coefficient for x, coefficient in excess.coefficients.items() if domains.get_size(x) > min_size
    }
    if len(wide_variables) < 2:
        return None
    divisor, terms = math.gcd(*wide_variables.values()), sorted(wide_variables.items())
    source, target = (
        tuple(
            (variable, abs(coefficient) // divisor)
            for variable, coefficient in terms
            if coefficient * sign > 0
        )
        for sign in (-1, 1)
    )
    return source, target, -compute_bounds(domains, excess.subtract(Linear(wide_variables)))[0] // divisor


def _has_negative_cycle(edges: Sequence[tuple[Hashable, Hashable, int]]) -> bool:
    """Relax edges depth-first. An edge that improves a vertex on the current path closes a negative cycle."""
    successors: defaultdict[Hashable, list[tuple[Hashable, int]]] = defaultdict(list)
    for source, target, weight in edges:
        successors[source].append((target, weight))
    distances: defaultdict[Hashable, int] = defaultdict(int)
    budget = MAX_RELAXATIONS_PER_EDGE * len(edges) + 100_000
    for root in _order_topologically(successors):
        path = {root: iter(successors[root])}  # each edge on it was just relaxed
        while path and (budget := budget - 1) > 0:
            source = next(reversed(path))
            for target, weight in path[source]:
                if distances[source] + weight < distances[target]:
                    if target in path:
                        return True
                    distances[target], path[target] = distances[source] + weight, iter(successors[target])
                    break
            else:
                del path[source]
    return False


def _order_topologically(successors: Mapping[Hashable, Sequence[tuple[Hashable, int]]]) -> list[Hashable]:
    """Return the vertices in reverse postorder, in which a chain of edges is relaxed only once."""
    visited, postorder = set[Hashable](), []
    stack: list[tuple[Hashable, Iterator[Hashable]]] = [(None, iter(successors))]
    while stack:
        if (vertex := next((neighbor for neighbor in stack[-1][1] if neighbor not in visited), None)) is None:
            postorder.append(stack.pop()[0])
        else:
            visited.add(vertex)
            stack.append((vertex, (target for target, _ in successors.get(vertex, ()))))
    return postorder[-2::-1]
