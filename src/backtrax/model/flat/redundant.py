"""Transformations that add implied constraints, which strengthen propagation."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, permutations
from math import factorial

from backtrax.model.flat.constraints import (
    Distinct,
    LinearEquation,
    LinearInequality,
    Task,
    UnaryResource,
    View,
)
from backtrax.model.flat.encoding import post_rows
from backtrax.model.flat.model import MAX_MAGNITUDE, FlatModel, UnsupportedError

MAX_CAGE_CELLS, MAX_CAGE_DIGITS = 5, 10  # so that a table has at most 2,400 rows
MIN_CLIQUE_SIZE, MAX_HALL_TERMS = 3, 100


def add_cage_tables(flat: FlatModel) -> None:
    """Tabulate each cage: a few distinct digits with a given sum, as in killer sudoku and kakuro.

    Propagated separately, neither constraint excludes 2 + 2 for a sum of 4.
    """
    distinct_groups: defaultdict[int, list[dict[int, int]]] = defaultdict(list)
    for constraint in flat.constraints:
        if isinstance(constraint, Distinct) and len(offsets := dict(constraint.views)) <= MAX_CAGE_DIGITS:
            for variable in offsets:
                distinct_groups[variable].append(offsets)
    for coefficients, total in [
        constraint for constraint in flat.constraints if isinstance(constraint, LinearEquation)
    ]:
        if len(coefficients) <= MAX_CAGE_CELLS and (signs := {*coefficients.values()}) in ({1}, {-1}):
            groups = distinct_groups[next(iter(coefficients))]
            if group := next((group for group in groups if coefficients.keys() <= group.keys()), None):
                cells = [View(variable, group[variable]) for variable in coefficients]
                with suppress(UnsupportedError):
                    _post_cage(flat, cells, max(signs) * total + sum(cell.offset for cell in cells))


def _post_cage(flat: FlatModel, cells: Sequence[View], total: int) -> None:
    flat.poll()
    minimum = min(flat.lower[variable] + offset for variable, offset in cells)
    digits = range(minimum, max(flat.upper[variable] + offset for variable, offset in cells) + 1)
    if digits.stop - minimum > MAX_CAGE_DIGITS:
        return
    choices = [choice for choice in combinations(digits, len(cells)) if sum(choice) == total]
    flat.reserve_evaluations(len(choices) * factorial(len(cells)))
    orders = (order for choice in choices for order in permutations(choice))
    rows = ([digit - cell.offset for digit, cell in zip(order, cells, strict=True)] for order in orders)
    flat.current_scope = variables = [cell.variable for cell in cells]
    ranges = [range(flat.upper[variable] + 1) for variable in variables]
    post_rows(flat, variables, [row for row in rows if all(map(range.__contains__, ranges, row))])


def add_hall_intervals(flat: FlatModel) -> None:
    """Restate each all-different as a resource with unit durations, whose edges are its Hall intervals."""
    flat.current_scope = ()
    sums = [
        constraint
        for constraint in flat.constraints
        if isinstance(constraint, LinearInequality | LinearEquation)
    ]
    bounded_variables = {
        variable for linear_sum in sums for variable in linear_sum.coefficients
    }  # intervals arise only for these
    for constraint in [constraint for constraint in flat.constraints if isinstance(constraint, Distinct)]:
        is_bounded = any(view.variable in bounded_variables for view in constraint.views)
        if is_bounded and MIN_CLIQUE_SIZE < len(constraint.views) <= MAX_HALL_TERMS:
            tasks = [Task(view, View(view.variable, view.offset + 1), 1) for view in constraint.views]
            flat.add(UnaryResource(tasks, needs_learning=True))


def add_unary_resources(flat: FlatModel) -> None:
    """Find cliques of tasks that have a constraint `(a + d <= b) | (b + e <= a)` for each pair."""
    flat.current_scope = ()
    gaps: defaultdict[int, dict[int, int]] = defaultdict(dict)  # if x is first, y starts gaps[x][y] later
    for x, y, x_gap, y_gap in flat.orderings:
        gaps[x][y], gaps[y][x] = x_gap, y_gap
    starts = {x: values.start for x, values in flat.encodings.values() if isinstance(values, range)}
    resources = (constraint for constraint in flat.constraints if isinstance(constraint, UnaryResource))
    covered_pairs = {
        pair
        for resource in resources
        for pair in permutations([task.start.variable for task in resource.tasks], 2)
    }
    for x, y in [(first, second) for first in gaps for second in gaps[first]]:
        if (x, y) in covered_pairs:
            continue
        flat.poll()
        clique = [x, y]
        for candidate in gaps[x]:
            if (x, candidate) not in covered_pairs and all(member in gaps[candidate] for member in clique):
                clique.append(candidate)
        covered_pairs.update(permutations(clique, 2))
        # Times are measured in the model's values, in which the gaps are durations.
        offsets = {member: starts.get(member, 0) for member in clique}
        durations = [min(gaps[a][b] - offsets[a] + offsets[b] for b in clique if b != a) for a in clique]
        tasks = [
            Task(View(variable, offsets[variable]), View(variable, offsets[variable] + duration), duration)
            for variable, duration in zip(clique, durations, strict=True)
            if duration > 0
        ]
        if len(tasks) >= MIN_CLIQUE_SIZE and sum(abs(task.end.offset) for task in tasks) < MAX_MAGNITUDE:
            flat.add(UnaryResource(tasks))
