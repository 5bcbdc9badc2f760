"""Arbitrary Python values as indexes, and functions of them as tables."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product
from typing import Any

from backtrax.model.flat.constraints import ZERO, AllowedRows, Encoded, Supports
from backtrax.model.flat.linear import Linear, make_view, reify_membership
from backtrax.model.flat.model import MAX_AUXILIARY_MASK_BITS, FlatModel, UnsupportedError, build_mask
from backtrax.model.tabulate import build_support_masks

MAX_MASK_BITS = 16_384


def encode_domain(flat: FlatModel, values: Sequence[Any]) -> Encoded:
    """Add a variable over the distinct `values`. Dense integers are encoded by their offset from the minimum.

    Checkpoints store these indexes and a hash of `Encoded.values`, so the encoding must never change.
    """
    if not isinstance(values, range) and all(type(value) is int for value in values):
        minimum, size = min(values), max(values) - min(values) + 1
        if size <= max(64, min(8 * len(values), MAX_MASK_BITS)):
            variable = flat.add_variable(size, MAX_MASK_BITS)
            if size > len(values):
                flat.is_enumerable[variable] = True
                flat.restrict_to_mask(variable, build_mask(value - minimum for value in values))
            return Encoded(variable, range(minimum, minimum + size))
        values = sorted(values)
    return Encoded(flat.add_variable(len(values), MAX_MASK_BITS), values)


def encode_linear(flat: FlatModel, linear: Linear) -> Encoded:
    if len(linear.coefficients) != 1:
        linear = Linear.from_view(make_view(flat, linear))
    ((variable, step),) = linear.coefficients.items()
    start = linear.constant
    return Encoded(variable, range(start, start + step * (flat.upper[variable] + 1), step))


def linearize_encoded(flat: FlatModel, encoded: Encoded) -> Linear:
    variable, values = encoded
    if isinstance(values, range):
        return Linear({variable: values.step}, values.start)
    if not isinstance(values[flat.lower[variable]], int):
        raise UnsupportedError
    indexes = flat.get_values(variable)
    integers = [values[index] for index in indexes]
    if not all(isinstance(integer, int) for integer in integers):
        raise UnsupportedError
    lower, upper = int(min(integers)), int(max(integers))
    step = (integers[-1] - integers[0]) // max(indexes[-1] - indexes[0], 1)
    start = integers[0] - step * indexes[0]
    if all(values[index] == start + step * index for index in indexes):
        return Linear({variable: 1}).scale(step, start)
    if len(set(integers)) == 2 and flat.is_enumerable[variable]:
        mask = build_mask(index for index in indexes if values[index] == upper)
        return reify_membership(flat, variable, mask).scale(upper - lower, lower)
    result = flat.add_integer(lower, upper)
    if flat.is_enumerable[result.variable]:
        flat.restrict_to_mask(result.variable, build_mask(integer - lower for integer in integers))
    flat.add(AllowedRows([variable, result.variable], [(index, values[index] - lower) for index in indexes]))
    return Linear.from_view(result)


def build_index_lookup(flat: FlatModel, encoded: Encoded) -> Callable[[Any], Sequence[int]]:
    """Return a function from a value to the indexes in the domain of `encoded` that stand for it."""
    variable, values = encoded
    if isinstance(values, range) and flat.get_size(variable) > MAX_AUXILIARY_MASK_BITS:

        def find_indexes(value: Any) -> Sequence[int]:
            if not isinstance(value, int):
                raise UnsupportedError
            index = values.index(value) if value in values else -1
            is_in_bounds = flat.lower[variable] <= index <= flat.upper[variable]
            return [index] if is_in_bounds and flat.masks.get(variable, -1) >> index & 1 else []

        return find_indexes
    indexes: dict[Any, list[int]] = {}
    for index in flat.get_values(variable):
        if not isinstance(values[index], Hashable):
            raise UnsupportedError
        indexes.setdefault(values[index], []).append(index)
    return lambda value: indexes.get(value, ())


def count_assignments(flat: FlatModel, inputs: Iterable[Encoded]) -> int:
    return math.prod(map(flat.get_size, {encoded.variable for encoded in inputs}))


def tabulate_function(flat: FlatModel, function: Callable[..., Any], inputs: Sequence[Encoded]) -> Encoded:
    """Return `function(*inputs)`."""
    variables, rows, results = _evaluate_assignments(flat, function, inputs)
    if len(variables) == 1:
        values: list[Any] = [None] * (flat.upper[variables[0]] + 1)
        for (index,), result in zip(rows, results, strict=True):
            values[index] = result
        return Encoded(variables[0], values)
    try:
        distinct = dict.fromkeys((type(result), result) for result in results)  # 1 and 1.0 stay distinct
    except TypeError:  # unhashable
        raise UnsupportedError from None
    variable, outputs = output = encode_domain(flat, [result for _, result in distinct])
    indexes = {(type(outputs[index]), outputs[index]): index for index in flat.get_values(variable)}
    rows = [(*row, indexes[type(result), result]) for row, result in zip(rows, results, strict=True)]
    flat.add(AllowedRows([*variables, variable], rows))
    return output


def post_tabulated(flat: FlatModel, predicate: Callable[..., Any], inputs: Sequence[Encoded]) -> None:
    variables, rows, results = _evaluate_assignments(flat, predicate, inputs)
    post_rows(flat, variables, [row for row, result in zip(rows, results, strict=True) if result])


def post_rows(flat: FlatModel, variables: Sequence[int], rows: Sequence[Sequence[int]]) -> None:
    is_enumerable = all(flat.is_enumerable[variable] for variable in variables)
    if is_enumerable and len(variables) == 1:
        flat.restrict_to_mask(variables[0], build_mask(value for (value,) in rows))
    elif (
        is_enumerable
        and len(variables) == 2
        and max(flat.upper[variable] for variable in variables) < MAX_AUXILIARY_MASK_BITS
    ):
        x, y = variables
        forward_masks, backward_masks = [0] * (flat.upper[x] + 1), [0] * (flat.upper[y] + 1)
        for x_index, y_index in rows:
            if x_index < len(forward_masks) and y_index < len(backward_masks):
                forward_masks[x_index] |= 1 << y_index
                backward_masks[y_index] |= 1 << x_index
        _post_supports(flat, x, y, forward_masks, backward_masks)
    else:
        flat.add(AllowedRows(variables, rows))


def post_relation(
    flat: FlatModel, first: Encoded, second: Encoded, evaluate_row: Callable[[Any, list[Any]], list[object]]
) -> None:
    """`evaluate_row(a, values)` returns whether `first == a` is compatible with each of `values`."""
    first_indexes, second_indexes = set(flat.get_values(first.variable)), flat.get_values(second.variable)
    values, width = [second.values[index] for index in second_indexes], flat.upper[second.variable] + 1

    def build_row(index: int) -> Sequence[object]:
        row = evaluate_row(first.values[index], values) if index in first_indexes else []
        if len(row) == width:
            return row
        return list(map(dict(zip(second_indexes, row, strict=False)).get, range(width)))

    rows = map(build_row, range(flat.upper[first.variable] + 1))
    _post_supports(flat, first.variable, second.variable, *build_support_masks(rows, width, flat.monitor))


def _post_supports(flat: FlatModel, x: int, y: int, forward: Sequence[int], backward: Sequence[int]) -> None:
    for source, target, masks in ((x, y, forward), (y, x, backward)):
        flat.restrict_to_mask(source, build_mask(value for value, mask in enumerate(masks) if mask))
        flat.add(Supports(source, target, masks))


def _evaluate_assignments(
    flat: FlatModel, function: Callable[..., Any], inputs: Sequence[Encoded]
) -> tuple[list[int], list[tuple[int, ...]], list[Any]]:
    """Return the unfixed variables of `inputs`, all their assignments, and the result for each."""
    flat.reserve_evaluations(count_assignments(flat, inputs))
    variables = list({variable: None for variable, _ in inputs if flat.get_size(variable) > 1}) or [ZERO]
    rows, columns = list(product(*map(flat.get_values, variables))), []
    for variable, values in inputs:
        if variable in variables:
            column = variables.index(variable)
            columns.append([values[row[column]] for row in rows])
        else:
            columns.append([values[flat.lower[variable]]] * len(rows))
    results, monitor = [], flat.monitor
    for arguments in zip(*columns, strict=True) if columns else [()]:
        if monitor.is_due:
            monitor.poll()
        results.append(function(*arguments))
    return variables, rows, results
