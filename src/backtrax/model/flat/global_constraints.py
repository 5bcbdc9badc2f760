"""Global constraints over linear expressions: as flat constraints of their own, or as decompositions."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

from backtrax.model.flat.constraints import (
    TRUE_LITERAL,
    ZERO,
    ArrayLookup,
    CumulativeResource,
    Distinct,
    Encoded,
    LinearInequality,
    Literal,
    NoSubtours,
    Task,
    UnaryResource,
    View,
)
from backtrax.model.flat.encoding import build_index_lookup, linearize_encoded, post_rows
from backtrax.model.flat.linear import (
    TRUE,
    Linear,
    add_boolean,
    compute_bounds,
    make_literal,
    make_view,
    match_difference,
    post_clause,
    post_membership,
    post_nonpositive,
    post_nonzero,
    post_zero,
    reify_conjunction,
    reify_nonpositive,
    reify_zero,
    sum_weighted,
)
from backtrax.model.flat.model import FlatModel, check_range

MAX_ORDERED_TASKS = 300  # on one resource; each pair of them has a Boolean


class Interval(NamedTuple):
    start: Linear
    duration: Linear
    is_present: Linear = TRUE

    @property
    def end(self) -> Linear:
        return sum_weighted([(1, self.start), (1, self.duration)])


def post_either_nonpositive(flat: FlatModel, first: Linear, second: Linear) -> None:
    """Post `first <= 0 or second <= 0`. If they exclude each other, one Boolean selects between them."""
    if compute_bounds(flat, sum_weighted([(1, first), (1, second)]))[0] <= 0:
        post_clause(flat, [reify_nonpositive(flat, first), reify_nonpositive(flat, second)])
        return
    pair = match_difference(first.coefficients)
    if pair and pair[::-1] == match_difference(second.coefficients):
        _post_ordering(flat, *pair, first.constant, second.constant)
    else:
        is_first = add_boolean(flat)
        post_nonpositive(flat, first, is_first)
        post_nonpositive(flat, second, is_first.complement())


def _post_ordering(flat: FlatModel, x: int, y: int, x_gap: int, y_gap: int) -> None:
    """Post `x + x_gap <= y or y + y_gap <= x`, which must exclude each other."""
    if x > y:
        x, y, x_gap, y_gap = y, x, y_gap, x_gap
    if (x, y, x_gap, y_gap) not in flat.orderings:
        check_range(x_gap, y_gap)
        flat.orderings[x, y, x_gap, y_gap] = is_x_first = flat.add_variable(2)
        flat.add(LinearInequality({x: 1, y: -1}, -x_gap, Literal(is_x_first, 1, 1)))
        flat.add(LinearInequality({x: -1, y: 1}, -y_gap, Literal(is_x_first, -1, 0)))


def _post_disjoint(flat: FlatModel, a: Interval, b: Interval) -> None:
    overlaps = a.end.subtract(b.start), b.end.subtract(a.start)
    if any(compute_bounds(flat, gap)[1] <= 0 for gap in overlaps):
        return
    if a.is_present == b.is_present == TRUE:
        post_either_nonpositive(flat, *overlaps)
    else:
        orders = [reify_nonpositive(flat, gap) for gap in overlaps]
        post_clause(flat, [a.is_present.complement(), b.is_present.complement(), *orders])


def _make_task(flat: FlatModel, interval: Interval) -> Task:
    start, end = make_view(flat, interval.start), make_view(flat, interval.end)
    check_range(
        *(
            len(flat.lower) * bound
            for endpoint in (interval.start, interval.end)
            for bound in compute_bounds(flat, endpoint)
        )
    )
    min_duration = max(compute_bounds(flat, interval.duration)[0], 0)
    return Task(start, end, min_duration, make_literal(flat, interval.is_present))


def post_no_overlap(flat: FlatModel, intervals: Sequence[Interval]) -> None:
    """Of any two present intervals, one ends before the other starts."""
    all_tasks = [_make_task(flat, interval) for interval in intervals]
    tasks = [task for task in all_tasks if task.min_duration]
    if len(tasks) == len(intervals) > MAX_ORDERED_TASKS:
        flat.add(CumulativeResource(tasks, [View(ZERO, 1)] * len(tasks), View(ZERO, 1)))
        return
    is_rigid = [
        task.min_duration and task.end.variable == task.start.variable and task.is_present == TRUE_LITERAL
        for task in all_tasks
    ]
    for i, j in combinations(range(len(intervals)), 2):
        flat.poll()
        first_task, second_task = all_tasks[i], all_tasks[j]
        if (
            is_rigid[i]
            and is_rigid[j]
            and (x := first_task.start.variable) != (y := second_task.start.variable)
        ):
            _post_ordering(
                flat,
                x,
                y,
                first_task.end.offset - second_task.start.offset,
                second_task.end.offset - first_task.start.offset,
            )
        else:
            _post_disjoint(flat, intervals[i], intervals[j])
    if len(tasks) > 2:
        flat.add(UnaryResource(tasks))


def post_cumulative(
    flat: FlatModel, intervals: Sequence[Interval], demands: Sequence[Linear], capacity: Linear
) -> None:
    """At any time, the nonnegative demands of the present intervals sum to at most `capacity`."""
    post_nonpositive(flat, capacity.scale(-1))
    pairs = [
        (interval, demand)
        for interval, demand in zip(intervals, demands, strict=True)
        if all(
            compute_bounds(flat, operand)[1] > 0
            for operand in (demand, interval.duration, interval.is_present)
        )
    ]
    check_range(sum(compute_bounds(flat, demand)[1] for _, demand in pairs), *compute_bounds(flat, capacity))
    tasks = [_make_task(flat, interval) for interval, _ in pairs]
    if tasks:
        demand_views = [make_view(flat, demand) for _, demand in pairs]
        flat.add(CumulativeResource(tasks, demand_views, make_view(flat, capacity)))
    for task, (interval, demand) in zip(tasks, pairs, strict=True):
        if task.min_duration:
            post_nonpositive(flat, demand.subtract(capacity), interval.is_present)
    # Tasks that each need over half the capacity cannot overlap. Stating that gives clause learning their
    # orders to reason with, which it needs when tasks are optional.
    max_capacity = compute_bounds(flat, capacity)[1]
    exclusive_intervals = [
        interval
        for task, (interval, demand) in zip(tasks, pairs, strict=True)
        if task.min_duration and 2 * compute_bounds(flat, demand)[0] > max_capacity
    ]
    has_optional_task = any(interval.is_present != TRUE for interval in exclusive_intervals)
    if has_optional_task and len(exclusive_intervals) <= MAX_ORDERED_TASKS:
        post_no_overlap(flat, exclusive_intervals)


def post_circuit(flat: FlatModel, successors: Sequence[Linear]) -> None:
    """The arcs from each index to its successor form one cycle."""
    views = [_make_index_view(flat, successor, len(successors)) for successor in successors]
    if len(views) > 1 and not flat.is_infeasible:
        for node, view in enumerate(views):
            post_nonzero(flat, Linear.from_view(view).scale(1, -node))
        flat.add(Distinct(views))
        flat.add(NoSubtours(views))


def _make_index_view(flat: FlatModel, linear: Linear, size: int) -> View:
    """Post `0 <= linear < size`, and return a view of it whose own domain is within that range."""
    view = make_view(flat, linear)
    if view.variable == ZERO or not flat.is_enumerable[view.variable]:
        view = View(flat.add_variable(size, size), 0)
        post_zero(flat, linear.subtract(Linear.from_view(view)))
    flat.restrict_to_interval(view.variable, -view.offset, size - 1 - view.offset)
    return view


def make_element(flat: FlatModel, operands: Sequence[Linear], index: Linear) -> Linear:
    """Return `operands[index]`, or `operands[0]` if `index` is out of range."""
    variable, offset = make_view(flat, index)
    lower, upper = flat.lower[variable] + offset, flat.upper[variable] + offset
    if not flat.is_enumerable[variable]:
        is_valid = reify_conjunction(
            flat,
            [
                reify_nonpositive(flat, excess)
                for excess in (index.scale(-1), index.scale(1, 1 - len(operands)))
            ],
        )
        clamped_index = Linear({flat.add_variable(len(operands), len(operands)): 1})
        for sign in (1, -1):
            post_nonpositive(flat, clamped_index.subtract(index).scale(sign), is_valid)
        post_nonpositive(flat, clamped_index, is_valid.complement())
        return make_element(flat, operands, clamped_index)
    choices = [operands[value if 0 <= value < len(operands) else 0] for value in range(offset, upper + 1)]
    if lower == upper:
        return choices[-1]
    if not any(choice.coefficients for choice in choices):
        return linearize_encoded(flat, Encoded(variable, [choice.constant for choice in choices]))
    lower_bounds, upper_bounds = zip(
        *(compute_bounds(flat, choices[value]) for value in flat.get_values(variable)), strict=True
    )
    views, result = (
        [make_view(flat, choice) for choice in choices],
        flat.add_integer(min(lower_bounds), max(upper_bounds)),
    )
    check_range(*(view.offset - result.offset for view in views))
    flat.add(ArrayLookup(variable, views, result))
    return Linear.from_view(result)


def post_inverse(flat: FlatModel, forward: Sequence[Linear], backward: Sequence[Linear]) -> None:
    """`forward[i] == j` if and only if `backward[j] == i`, and every value is an index of the other list."""
    if len(forward) != len(backward):
        flat.is_infeasible = True
        return
    rows, columns = (
        [_make_index_view(flat, operand, len(forward)) for operand in side] for side in (forward, backward)
    )
    for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
        flat.poll()
        has_arc = reify_zero(flat, Linear.from_view(row).scale(1, -j))
        if flat.is_enumerable[column.variable] and i >= column.offset:
            post_membership(flat, column.variable, 1 << i - column.offset, has_arc)
        else:
            post_zero(flat, reify_zero(flat, Linear.from_view(column).scale(1, -i)).subtract(has_arc))


def post_regular(
    flat: FlatModel,
    inputs: Sequence[Encoded],
    transitions: Mapping[tuple[Hashable, Any], Hashable],
    start: Hashable,
    accepting: Iterable[Hashable],
) -> None:
    """The automaton accepts `inputs`. It is unrolled into one table of transitions for each input."""
    arcs_by_state = defaultdict(list)
    for (state, value), target in transitions.items():
        arcs_by_state[state].append((value, target))
    states, state_variable = {start: 0}, flat.add_variable(1)
    for encoded_input in inputs:
        flat.poll()
        find_indexes, targets = build_index_lookup(flat, encoded_input), dict[Hashable, int]()
        rows = [
            (code, index, targets.setdefault(target, len(targets)))
            for state, code in states.items()
            for value, target in arcs_by_state[state]
            for index in find_indexes(value)
        ]
        target_variable = flat.add_variable(max(len(targets), 1), len(targets))
        post_rows(flat, [state_variable, encoded_input.variable, target_variable], rows)
        states, state_variable = targets, target_variable
    post_rows(flat, [state_variable], [[states[state]] for state in accepting if state in states])


def post_lex_less_equal(
    flat: FlatModel, left: Sequence[Linear], right: Sequence[Linear], is_strict: bool = False
) -> None:
    """`left <= right`, or `left < right` if `is_strict`, as Python compares lists."""
    is_tied = TRUE  # whether the lists are equal so far
    for left_operand, right_operand in zip(left, right, strict=False):
        flat.poll()
        difference, remains_tied = left_operand.subtract(right_operand), add_boolean(flat)
        post_nonpositive(flat, difference.subtract(remains_tied).scale(1, 1), is_tied)
        post_nonpositive(flat, difference.scale(-1), remains_tied)
        post_clause(flat, [is_tied, remains_tied.complement()])
        is_tied = remains_tied
    if len(left) + is_strict > len(right):
        post_clause(flat, [is_tied.complement()])
