"""Arithmetic. Lowering emits the common cases of integers and floats itself."""

from backtrax.compiler.runtime import layout, protocols
from backtrax.compiler.runtime.intrinsics import fail, inline, is_below, multiply_overflows, pow, sqrt
from backtrax.compiler.runtime.layout import (
    EXCEPTION,
    FLOAT,
    INT_LIMIT,
    INTEGRAL,
    OVERFLOW,
    WIDE_INT,
    Float,
    Value,
    WideInt,
)
from backtrax.compiler.runtime.memory import allocate_object, get_kind

MAX_EXACT_FLOAT = 1 << 53
LOW_MASK = INT_LIMIT - 1
HIGH_LIMIT = layout.WIDE_INT_LIMIT >> 62
INFINITY = float("inf")


@inline
def to_integer(value: Value) -> int:
    """Return the value of a small integer or a bool."""
    return value >> 3 if value & 1 else value >> 1


@inline
def box_float(number: float) -> Value:
    if number != number:
        fail(layout.UNSUPPORTED_VALUE)
    value = Float(allocate_object(FLOAT, 16))
    value.number = number
    return value


@inline
def to_float(value: Value) -> float:
    kind = get_kind(value)
    if kind == FLOAT:
        return Float(value).number
    if kind & INTEGRAL == 0:
        fail(layout.UNSUPPORTED_VALUE)
    return float(to_integer(value))


@inline
def truncate_float(number: float) -> int:
    return int(number)


@inline
def compute_square_error(number: float) -> float:
    """Return the rounding error of `number * number`, by Dekker's splitting."""
    scaled_value = number * 134217729.0
    high = scaled_value - (scaled_value - number)
    low = number - high
    return high * high - number * number + 2.0 * high * low + low * low


def compute_hypotenuse(x: float, y: float) -> float:
    """Return CPython's `hypot` bit for bit, for operands that are 0 or from 1e-50 to 1e50.

    It scales them below 1, sums the squares without loss on top of 1, and corrects the root once.
    """
    max_magnitude = x if x > y else y
    if max_magnitude == 0.0:
        return 0.0
    scaled_value = max_magnitude * 4503599627370497.0
    # The divisor is the leading bit of `max_magnitude`.
    scale = 0.5 / (scaled_value - scaled_value * 0.9999999999999999)
    x *= scale
    y *= scale
    partial_sum = 1.0 + x * x
    total = partial_sum + y * y
    square_error = compute_square_error(x) + compute_square_error(y)
    sum_error = (1.0 - partial_sum + x * x) + (partial_sum - total + y * y)
    root = sqrt(total - 1.0 + (square_error + sum_error))
    residual = total - root * root
    square_error -= compute_square_error(root)
    sum_error += total - residual - root * root
    return (root + (residual - 1.0 + (square_error + sum_error)) / (2.0 * root)) / scale


def compute_square_root(number: float) -> float:
    if number < 0.0:
        fail(EXCEPTION)
    return sqrt(number)


@inline
def floor_divide(dividend: int, divisor: int) -> int:
    if divisor == 0:
        fail(EXCEPTION)
    if dividend >= 0 and divisor > 0:
        return dividend // divisor
    if dividend == -INT_LIMIT:
        fail(OVERFLOW)
    return dividend // divisor - (dividend % divisor != 0 and dividend ^ divisor < 0)


@inline
def compute_modulo(dividend: int, divisor: int) -> int:
    if divisor == 0:
        fail(EXCEPTION)
    if is_below(dividend | divisor, 1 << 32):
        return dividend % divisor
    remainder = dividend % divisor
    return remainder + divisor if remainder != 0 and remainder ^ divisor < 0 else remainder


@inline
def divide_integers(dividend: int, divisor: int) -> float:
    if divisor == 0:
        fail(EXCEPTION)
    if not is_below((dividend + MAX_EXACT_FLOAT) | (divisor + MAX_EXACT_FLOAT), 2 * MAX_EXACT_FLOAT):
        fail(OVERFLOW)
    return float(dividend) / float(divisor)


@inline
def shift_left(number: int, count: int) -> int:
    if not is_below(count, 63) or (number << count << 1) >> count >> 1 != number:
        fail(OVERFLOW)
    return number << count


@inline
def shift_right(number: int, count: int) -> int:
    if count < 0:
        fail(EXCEPTION)
    return number >> min(count, 63)


@inline
def compute_power(base: int, exponent: int) -> int:
    if exponent < 0:
        fail(layout.UNSUPPORTED_VALUE)
    result = 1
    while exponent:
        if exponent & 1:
            if multiply_overflows(2 * result, base):
                fail(OVERFLOW)
            result *= base
        exponent >>= 1
        if exponent:
            if multiply_overflows(base, base):
                fail(OVERFLOW)
            base *= base
    return result


@inline
def compute_absolute(number: int) -> int:
    if number == -INT_LIMIT:
        fail(OVERFLOW)
    return max(number, -number)


def count_bits(number: int) -> int:
    number = max(number, -number)
    count = 0
    while number:
        number &= number - 1
        count += 1
    return count


def compute_bit_length(number: int) -> int:
    length = 0
    while max(number, -number) >> length:
        length += 1
    return length


@inline
def get_high(value: Value) -> int:
    return WideInt(value).high if value & 7 == 1 else to_integer(value) >> 62


@inline
def get_low(value: Value) -> int:
    return WideInt(value).low if value & 7 == 1 else to_integer(value) & LOW_MASK


def to_word(value: Value) -> int:
    """Return the low 64 bits of an integer."""
    return get_high(value) << 62 | get_low(value)


def create_integer(high: int, low: int) -> Value:
    """Return `high * 2**62 + low`, as a small integer if it is one."""
    high += low >> 62
    low &= LOW_MASK
    if high == 0 or high == -1:
        return Value((high << 62 | low) << 1)
    if not is_below(high + HIGH_LIMIT, 2 * HIGH_LIMIT):
        fail(OVERFLOW)
    value = WideInt(allocate_object(WIDE_INT, 24))
    value.high = high
    value.low = low
    return value


def compare_numbers(left: Value, right: Value) -> int:
    kinds = get_kind(left) | get_kind(right)
    if kinds & FLOAT == 0:
        return get_high(left) - get_high(right) or get_low(left) - get_low(right)
    if kinds & WIDE_INT == 0:
        left_number = to_float(left)
        right_number = to_float(right)
        if left_number != right_number:  # rounding an integer never reverses an order
            return -1 if left_number < right_number else 1
        if kinds == FLOAT or -9e15 < left_number < 9e15:
            return 0
    return protocols.call_host_with(layout.HOST_COMPARE, left, right) >> 1


def apply_operator(operator: int, left: Value, right: Value) -> Value:
    """Apply an arithmetic operator to two numbers of any kind."""
    kinds = get_kind(left) | get_kind(right)
    if kinds & ~(INTEGRAL | WIDE_INT) == 0 and kinds != layout.BOOL:
        high = get_high(left)
        low = get_low(left)
        if operator == layout.ADD:
            return create_integer(high + get_high(right), low + get_low(right))
        if operator == layout.SUBTRACT:
            return create_integer(high - get_high(right), low - get_low(right))
        if operator == layout.AND:
            return create_integer(high & get_high(right), low & get_low(right))
        if operator == layout.OR:
            return create_integer(high | get_high(right), low | get_low(right))
        if operator == layout.XOR:
            return create_integer(high ^ get_high(right), low ^ get_low(right))
        count = get_low(right)
        if operator == layout.SHIFT_RIGHT and get_high(right) == 0:
            if count >= 62:
                return create_integer(0, high >> min(count - 62, 63))
            return create_integer(high >> count, (high << (62 - count) | low >> count) & LOW_MASK)
        if operator == layout.SHIFT_LEFT and get_high(right) == 0 and count < 122:
            while count:
                step = min(count, 31)
                if not is_below((high >> (60 - step)) + 1, 2):
                    fail(OVERFLOW)
                high = high << step | low >> (62 - step)
                low = low << step & LOW_MASK
                count -= step
            return create_integer(high, low)
    elif kinds & FLOAT and kinds & ~(INTEGRAL | FLOAT) == 0:
        left_number = to_float(left)
        right_number = to_float(right)
        if operator == layout.ADD:
            return box_float(left_number + right_number)
        if operator == layout.SUBTRACT:
            return box_float(left_number - right_number)
        if operator == layout.MULTIPLY:
            return box_float(left_number * right_number)
        if operator == layout.DIVIDE and right_number != 0.0:
            return box_float(left_number / right_number)
        if operator == layout.POWER and left_number > 0.0 and pow(left_number, right_number) < INFINITY:
            return box_float(pow(left_number, right_number))
    elif kinds & ~layout.NUMBER:
        fail(EXCEPTION)
    return protocols.call_host_with(operator, left, right)
