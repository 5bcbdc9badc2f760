"""Global constraints of a model as flat constraints: posted whole, or decomposed for reification."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import batched, combinations
from typing import Any

from backtrax.model.expression import Expression
from backtrax.model.flat.arithmetic import (
    encode_expression,
    encode_node,
    linearize,
    linearize_node,
    make_maximum,
    multiply_linears,
)
from backtrax.model.flat.conditions import post_constraint, post_node, reify_node
from backtrax.model.flat.constraints import ZERO, Encoded
from backtrax.model.flat.encoding import encode_linear, linearize_encoded, tabulate_function
from backtrax.model.flat.global_constraints import (
    Interval,
    make_element,
    post_circuit,
    post_cumulative,
    post_inverse,
    post_lex_less_equal,
    post_no_overlap,
    post_regular,
)
from backtrax.model.flat.linear import (
    FALSE,
    TRUE,
    Linear,
    compute_bounds,
    post_nonpositive,
    reify_conjunction,
    reify_disjunction,
    reify_nonpositive,
    reify_zero,
    sum_weighted,
)
from backtrax.model.flat.model import FlatModel, UnsupportedError
from backtrax.model.global_constraints import (
    Cardinality,
    Circuit,
    Element,
    Inverse,
    IsIndex,
    LexLessEqual,
    Regular,
)
from backtrax.model.scheduling import Cumulative, NoOverlap

_REJECTED = -1  # the state of an automaton after a missing transition


def _linearize_all(flat: FlatModel, expressions: Iterable[Expression]) -> list[Linear]:
    return [linearize(flat, expression) for expression in expressions]


def _reify_at_most(flat: FlatModel, left: Linear, right: Linear) -> Linear:
    return reify_nonpositive(flat, left.subtract(right))


def _reify_nonnegative(flat: FlatModel, amount: Linear, is_present: Linear) -> Linear:
    return reify_disjunction(flat, [is_present.complement(), _reify_at_most(flat, FALSE, amount)])


def _make_nonnegative(flat: FlatModel, amount: Linear, is_present: Linear) -> Linear:
    """Post that `is_present` implies `amount >= 0`, and return `max(amount, 0)`."""
    post_nonpositive(flat, amount.scale(-1), is_present)
    return amount if compute_bounds(flat, amount)[0] >= 0 else make_maximum(flat, [amount, FALSE])


def _compute_end(interval: Interval) -> Linear:
    return sum_weighted([(1, interval.start), (1, interval.duration)])


@post_node.register
def _post_no_overlap(constraint: NoOverlap, flat: FlatModel) -> None:
    parts = batched(_linearize_all(flat, constraint.operands), 3, strict=True)
    intervals = [
        Interval(start, _make_nonnegative(flat, duration, is_present), is_present)
        for start, duration, is_present in parts
    ]
    post_no_overlap(flat, intervals)


@reify_node.register
def _reify_no_overlap(constraint: NoOverlap, flat: FlatModel) -> Linear:
    parts = batched(_linearize_all(flat, constraint.operands), 3, strict=True)
    intervals = [Interval(*part) for part in parts]
    booleans = [_reify_nonnegative(flat, interval.duration, interval.is_present) for interval in intervals]
    for first_task, second_task in combinations(intervals, 2):
        flat.poll()
        orders = [
            _reify_at_most(flat, _compute_end(x), y.start)
            for x, y in ((first_task, second_task), (second_task, first_task))
        ]
        booleans.append(
            reify_disjunction(
                flat, [first_task.is_present.complement(), second_task.is_present.complement(), *orders]
            )
        )
    return reify_conjunction(flat, booleans)


@post_node.register
def _post_cumulative(constraint: Cumulative, flat: FlatModel) -> None:
    capacity, *operands = _linearize_all(flat, constraint.operands)
    intervals, demands = [], []
    for start, duration, is_present, demand in batched(operands, 4, strict=True):
        intervals.append(Interval(start, _make_nonnegative(flat, duration, is_present), is_present))
        demands.append(_make_nonnegative(flat, demand, is_present))
    post_cumulative(flat, intervals, demands, capacity)


@reify_node.register
def _reify_cumulative(constraint: Cumulative, flat: FlatModel) -> Linear:
    """Usage increases only where an interval starts, so only those times are checked."""
    capacity, *operands = _linearize_all(flat, constraint.operands)
    tasks = [(Interval(*part[:3]), part[3]) for part in batched(operands, 4, strict=True)]
    booleans = [_reify_at_most(flat, FALSE, capacity)]
    for (time, duration, is_present), demand in tasks:
        flat.poll()
        usages = []
        for other_task, other_demand in tasks:
            has_started = _reify_at_most(flat, other_task.start, time)
            has_ended = _reify_at_most(flat, _compute_end(other_task), time)
            is_running = reify_conjunction(flat, [other_task.is_present, has_started, has_ended.complement()])
            usages.append((1, multiply_linears(flat, is_running, other_demand)))
        booleans += [_reify_nonnegative(flat, amount, is_present) for amount in (duration, demand)]
        booleans.append(_reify_at_most(flat, sum_weighted(usages), capacity))
    return reify_conjunction(flat, booleans)


def _reify_index(flat: FlatModel, index: Linear, length: int) -> Linear:
    bound_excesses = [index.scale(-1), index.scale(1, 1 - length)]
    return reify_conjunction(flat, [reify_nonpositive(flat, side) for side in bound_excesses])


@reify_node.register
def _reify_is_index(constraint: IsIndex, flat: FlatModel) -> Linear:
    return _reify_index(flat, linearize(flat, constraint.operands[0]), constraint.length)


@linearize_node.register
def _linearize_element(expression: Element, flat: FlatModel) -> Linear:
    index, *members = _linearize_all(flat, expression.operands)
    return make_element(flat, members, index)


@encode_node.register
def _encode_element(expression: Element, flat: FlatModel) -> Encoded:
    """Members that are not integers, such as strings, are looked up by integer codes."""
    with suppress(UnsupportedError):
        return encode_linear(flat, linearize(flat, expression))
    codes: dict[tuple[type, Any], int] = {}  # 1 and 1.0 stay distinct

    def intern_value(value: Any) -> int:
        if not isinstance(value, Hashable):
            raise UnsupportedError
        return codes.setdefault((type(value), value), len(codes))

    index, *members = expression.operands
    encoded_codes = [
        tabulate_function(flat, intern_value, [encode_expression(flat, member)]) for member in members
    ]
    result = make_element(
        flat, [linearize_encoded(flat, code) for code in encoded_codes], linearize(flat, index)
    )
    (variable, result_codes), values = encode_linear(flat, result), [value for _, value in codes]
    return Encoded(variable, [values[code] if 0 <= code < len(values) else None for code in result_codes])


@post_node.register
def _post_circuit(constraint: Circuit, flat: FlatModel) -> None:
    post_circuit(flat, _linearize_all(flat, constraint.operands))


@reify_node.register
def _reify_circuit(constraint: Circuit, flat: FlatModel) -> Linear:
    """The path from node 0 must first return to it after one step per node."""
    successors, node = _linearize_all(flat, constraint.operands), FALSE
    booleans = [_reify_index(flat, successor, len(successors)) for successor in successors]
    for step_count in range(1, len(successors) + 1):
        node = make_element(flat, successors, node)
        has_returned = reify_zero(flat, node)
        booleans.append(has_returned if step_count == len(successors) else has_returned.complement())
    return reify_conjunction(flat, booleans)


@post_node.register
def _post_inverse(constraint: Inverse, flat: FlatModel) -> None:
    post_inverse(flat, *constraint.split_lists(_linearize_all(flat, constraint.operands)))


@reify_node.register
def _reify_inverse(constraint: Inverse, flat: FlatModel) -> Linear:
    forward_operands, backward_operands = constraint.split_lists(_linearize_all(flat, constraint.operands))
    booleans = [_reify_index(flat, image, len(forward_operands)) for image in forward_operands]
    for index, image in enumerate(forward_operands):
        booleans.append(reify_zero(flat, make_element(flat, backward_operands, image).scale(1, -index)))
    return reify_conjunction(flat, booleans)


def _rank_values(flat: FlatModel, operands: Sequence[Expression]) -> list[Linear]:
    """Return integer expressions that are ordered as the corresponding `operands` are."""
    try:
        return _linearize_all(flat, operands)
    except UnsupportedError:
        inputs = [encode_expression(flat, operand) for operand in operands]
    flat.reserve_evaluations(sum(flat.get_size(variable) for variable, _ in inputs))
    values = [codes[index] for variable, codes in inputs for index in flat.get_values(variable)]
    is_totally_ordered = {str}.issuperset(map(type, values)) or all(
        isinstance(value, int | float) and value == value for value in values
    )
    if not is_totally_ordered:
        raise UnsupportedError
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    return [linearize_encoded(flat, tabulate_function(flat, ranks.get, [encoded])) for encoded in inputs]


@post_node.register
def _post_lex_less_equal(constraint: LexLessEqual, flat: FlatModel) -> None:
    post_lex_less_equal(flat, *constraint.split_lists(_rank_values(flat, constraint.operands)))


@reify_node.register
def _reify_lex_less_equal(constraint: LexLessEqual, flat: FlatModel) -> Linear:
    left, right = constraint.split_lists(_rank_values(flat, constraint.operands))
    is_suffix_ordered = TRUE if len(left) <= len(right) else FALSE
    for left_operand, right_operand in reversed(list(zip(left, right, strict=False))):
        is_tie_ordered = reify_conjunction(
            flat, [_reify_at_most(flat, left_operand, right_operand), is_suffix_ordered]
        )
        is_suffix_ordered = reify_disjunction(
            flat, [_reify_at_most(flat, right_operand, left_operand).complement(), is_tie_ordered]
        )
    return is_suffix_ordered


@post_node.register
def _post_regular(constraint: Regular, flat: FlatModel) -> None:
    inputs = [encode_expression(flat, operand) for operand in constraint.operands]
    post_regular(flat, inputs, constraint.transitions, constraint.start, constraint.accepting)


@reify_node.register
def _reify_regular(constraint: Regular, flat: FlatModel) -> Linear:
    states = list(dict.fromkeys([constraint.start, *constraint.transitions.values()]))
    codes = {state: code for code, state in enumerate(states)}

    def get_next_code(code: int, value: Any) -> int:
        key = states[code], value
        is_defined = code != _REJECTED and key in constraint.transitions
        return codes[constraint.transitions[key]] if is_defined else _REJECTED

    def is_accepting(code: int) -> bool:
        return code != _REJECTED and states[code] in constraint.accepting

    state = Encoded(ZERO, [codes[constraint.start]])
    for operand in constraint.operands:
        state = tabulate_function(flat, get_next_code, [state, encode_expression(flat, operand)])
    return linearize_encoded(flat, tabulate_function(flat, is_accepting, [state]))


@post_node.register
def _post_cardinality(constraint: Cardinality, flat: FlatModel) -> None:
    for subconstraint in constraint.decompose():
        post_constraint(flat, subconstraint)


@reify_node.register
def _reify_cardinality(constraint: Cardinality, flat: FlatModel) -> Linear:
    return reify_conjunction(flat, _linearize_all(flat, constraint.decompose()))
