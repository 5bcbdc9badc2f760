"""Integer expressions as linear expressions, and other expressions as encoded values.

Division by zero yields 0 here. The enclosing condition adds `divisor != 0`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial, reduce, singledispatch
from operator import mul
from typing import Any

from backtrax.core.monitor import Timeout
from backtrax.model.expression import (
    Absolute,
    Constant,
    Constraint,
    Division,
    Expression,
    Negative,
    Operation,
    Power,
    Product,
    Sum,
    UndefinedValueError,
    Variable,
)
from backtrax.model.flat.constraints import ZERO, Encoded, FloorDivision, Maximum, Multiplication
from backtrax.model.flat.encoding import (
    count_assignments,
    encode_linear,
    linearize_encoded,
    tabulate_function,
)
from backtrax.model.flat.linear import TRUE, Linear, compute_bounds, make_view, post_zero, sum_weighted
from backtrax.model.flat.model import FlatModel, UnsupportedError, check_range
from backtrax.model.functions import Call, Extremum

SMALL_TABLE_ROWS = 256  # a table this small prunes more than bounds reasoning, in about the same time
UNARY_TABLE_ROWS = 4096


def linearize(flat: FlatModel, expression: Expression) -> Linear:
    """Return a linear expression equal to the integer `expression`."""
    if isinstance(expression, Constant):
        if not isinstance(expression.constant, int):
            raise UnsupportedError
        return Linear({}, int(expression.constant))
    if (key := id(expression)) not in flat.cache:
        flat.poll()
        # The entry keeps `expression` alive, so that its id is not reused.
        flat.cache[key] = linearize_node(expression, flat), expression
    linear: Linear = flat.cache[key][0]
    return linear


def encode_expression(flat: FlatModel, expression: Expression) -> Encoded:
    if isinstance(expression, Variable):
        return flat.encodings[expression.position]
    if (key := ("encoded", id(expression))) not in flat.cache:
        flat.cache[key] = encode_node(expression, flat), expression
    encoded: Encoded = flat.cache[key][0]
    return encoded


def encode_scope(flat: FlatModel, expression: Expression) -> list[Encoded]:
    return [flat.encodings[variable.position] for variable in expression.scope]


def build_evaluator(expression: Expression) -> Callable[..., Any]:
    """Return `expression` as a function of the values of its scope."""
    positions = [variable.position for variable in expression.scope]
    return _make_total(lambda *values: expression.evaluate(dict(zip(positions, values, strict=True))))


@contextmanager
def prepare_tabulation(
    flat: FlatModel, operation: Operation
) -> Iterator[tuple[Callable[..., Any], list[Encoded]]]:
    """Yield `operation` as a function and its inputs: its variables if they are few, else its operands."""
    variables = encode_scope(flat, operation)
    is_shallow = all(isinstance(operand, Variable | Constant) for operand in operation.operands)
    if not is_shallow and count_assignments(flat, variables) <= UNARY_TABLE_ROWS:
        yield build_evaluator(operation), variables
        return
    inputs = [encode_expression(flat, operand) for operand in operation.operands]
    try:
        yield _make_total(operation.compute), inputs
    except Exception as error:
        if is_shallow or isinstance(error, Timeout):
            raise
        raise UnsupportedError from None  # the operands may never take the values that raised it


def tabulate_operation(flat: FlatModel, operation: Operation) -> Encoded:
    with prepare_tabulation(flat, operation) as (function, inputs):
        return tabulate_function(flat, function, inputs)


@singledispatch
def encode_node(expression: Expression, flat: FlatModel) -> Encoded:
    """The uncached implementation of `encode_expression`."""
    if not isinstance(expression, Operation):
        return Encoded(ZERO, [expression.evaluate(())])
    if isinstance(expression, Constraint):
        variable, values = encode_linear(flat, linearize(flat, expression))
        return Encoded(variable, list(map(bool, values)))
    if not isinstance(expression, Call):
        with suppress(UnsupportedError):
            return encode_linear(flat, linearize(flat, expression))
    return tabulate_operation(flat, expression)


@singledispatch
def linearize_node(expression: Expression, flat: FlatModel) -> Linear:
    """The uncached implementation of `linearize`. Register one for each type of expression."""
    if isinstance(expression, Variable | Call):
        return linearize_encoded(flat, encode_expression(flat, expression))
    assert isinstance(expression, Operation)
    return linearize_encoded(flat, tabulate_operation(flat, expression))


def _linearize_operands(flat: FlatModel, expression: Expression) -> list[Linear]:
    return [linearize(flat, operand) for operand in expression.operands]


@linearize_node.register
def _linearize_sum(expression: Sum, flat: FlatModel) -> Linear:
    return sum_weighted(
        [(-1 if symbol == "-" else 1, linearize(flat, operand)) for symbol, operand in expression.terms]
    )


@linearize_node.register
def _linearize_negative(expression: Negative, flat: FlatModel) -> Linear:
    return linearize(flat, expression.operands[0]).scale(-1)


@linearize_node.register
def _linearize_product(expression: Product, flat: FlatModel) -> Linear:
    return reduce(partial(multiply_linears, flat), _linearize_operands(flat, expression))


@linearize_node.register
def _linearize_power(expression: Power, flat: FlatModel) -> Linear:
    operands = _linearize_operands(flat, expression)
    if expression.exponent != 2 and (table := _tabulate_if_small(flat, expression.compute, operands)):
        return table
    return reduce(partial(multiply_linears, flat), operands[:1] * expression.exponent, TRUE)


@linearize_node.register
def _linearize_absolute(expression: Absolute, flat: FlatModel) -> Linear:
    operand = linearize(flat, expression.operands[0])
    return _tabulate_if_small(flat, abs, [operand]) or make_maximum(flat, [operand, operand.scale(-1)], 0)


@linearize_node.register
def _linearize_extreme(expression: Extremum, flat: FlatModel) -> Linear:
    operands, sign = _linearize_operands(flat, expression), 1 if expression.is_maximum else -1
    table = _tabulate_if_small(flat, expression.compute, operands)
    return table or make_maximum(flat, [operand.scale(sign) for operand in operands]).scale(sign)


@linearize_node.register
def _linearize_division(expression: Division, flat: FlatModel) -> Linear:
    dividend, divisor = _linearize_operands(flat, expression)
    if table := _tabulate_if_small(flat, _make_total(expression.compute), [dividend, divisor]):
        return table
    lower, upper = compute_bounds(flat, divisor)
    extreme_divisors = {value for value in (lower, upper, -1, 1) if value and lower <= value <= upper}
    corners = [a // b for a in compute_bounds(flat, dividend) for b in extreme_divisors]
    quotient = _add_binary(flat, FloorDivision, dividend, divisor, corners + [0] * (lower <= 0 <= upper))
    if expression.name == "//":
        return quotient
    remainder = dividend.subtract(multiply_linears(flat, quotient, divisor))
    if lower <= 0 <= upper:
        return remainder
    result = Linear.from_view(flat.add_integer(min(lower + 1, 0), max(upper - 1, 0)))
    post_zero(flat, remainder.subtract(result))
    return result


def multiply_linears(flat: FlatModel, left: Linear, right: Linear) -> Linear:
    if not left.coefficients or not right.coefficients:
        return left.scale(right.constant) if left.coefficients else right.scale(left.constant)
    if table := _tabulate_if_small(flat, mul, [left, right], is_square=left == right):
        return table
    corners = [a * b for a in compute_bounds(flat, left) for b in compute_bounds(flat, right)]
    if left == right:
        corners = [max(corner, 0) for corner in corners]
    return _add_binary(flat, Multiplication, left, right, corners)


def make_maximum(flat: FlatModel, operands: Sequence[Linear], minimum: int | None = None) -> Linear:
    """Return `max(operands)`, which is known to be at least `minimum`."""
    lower_bounds, upper_bounds = zip(*(compute_bounds(flat, operand) for operand in operands), strict=True)
    lower = max(lower_bounds) if minimum is None else max(*lower_bounds, minimum)
    views = [
        make_view(flat, operand)
        for operand, upper in zip(operands, upper_bounds, strict=True)
        if upper >= lower
    ]
    result = flat.add_integer(lower, max(upper_bounds))
    check_range(*(view.offset - lower for view in views))
    flat.add(Maximum(views, result))
    return Linear.from_view(result)


def _add_binary(
    flat: FlatModel,
    constraint_type: type[Multiplication | FloorDivision],
    left: Linear,
    right: Linear,
    corners: Sequence[int],
) -> Linear:
    """Add `result == left <operator> right`, where `result` lies between the extremes of `corners`."""
    x, y = make_view(flat, left), make_view(flat, right)
    # The bounds of a cached view can be wider than the current bounds of its expression.
    x_bounds, y_bounds = (compute_bounds(flat, Linear.from_view(view)) for view in (x, y))
    check_range(*corners, x.offset, y.offset, *x_bounds, *y_bounds)
    if constraint_type is Multiplication:
        check_range(*(a * b for a in x_bounds for b in y_bounds))
    result = flat.add_integer(min(corners), max(corners))
    flat.add(constraint_type(x, y, result))
    return Linear.from_view(result)


def _tabulate_if_small(
    flat: FlatModel, function: Callable[..., Any], operands: Sequence[Linear], is_square: bool = False
) -> Linear | None:
    """A unary function may have a larger table, except a square, for which bounds reasoning is as strong."""
    nonconstant_operands = {
        tuple(operand.coefficients.items()): operand for operand in operands if operand.coefficients
    }
    max_rows, row_count = (
        UNARY_TABLE_ROWS if len(nonconstant_operands) == 1 and not is_square else SMALL_TABLE_ROWS,
        1,
    )
    for operand in nonconstant_operands.values():
        lower, upper = compute_bounds(flat, operand)
        is_unary = len(operand.coefficients) == 1
        row_count *= flat.get_size(*operand.coefficients) if is_unary else upper - lower + 1
        if row_count > max_rows:
            return None
    try:
        inputs = [encode_linear(flat, operand) for operand in operands]
        return linearize_encoded(flat, tabulate_function(flat, function, inputs))
    except UnsupportedError:
        return None


def _make_total(function: Callable[..., Any]) -> Callable[..., Any]:
    def call_or_zero(*values: Any) -> Any:
        try:
            return function(*values)
        except UndefinedValueError:
            return 0

    return call_or_zero
