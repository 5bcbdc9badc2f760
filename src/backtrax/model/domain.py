"""The domain of a variable: its construction, and its reduction by unary constraints without enumeration."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.model.arguments import unwrap_numpy
from backtrax.model.expression import (
    OPERATORS,
    Absolute,
    Chain,
    Comparison,
    Constant,
    Constraint,
    Division,
    Expression,
    Negative,
    Not,
    Power,
    Table,
    Variable,
)
from backtrax.model.functions import Extremum
from backtrax.model.network import Network

MAX_LISTED_VALUES = 10_000_000
MAX_RANGE_SIZE = 10**15
MIN_WIDE_RANGE_SIZE = 16_385  # the engines enumerate a smaller domain quickly
MAX_SUBRANGES = 100_000


def build_domain(name: str, values: Iterable[Any]) -> Sequence[Any]:
    """Return the distinct `values` in order, as a range or a tuple."""
    if not isinstance(values, Iterable):
        raise TypeError(f"the values of {name} must be a collection, such as range(8), not {values!r}")
    if isinstance(values, range):
        if values[MAX_RANGE_SIZE:]:
            raise ValueError(f"{name} has more than 10**15 values: narrow its range")
        return values
    items = list(islice(values, MAX_LISTED_VALUES + 1))
    if len(items) > MAX_LISTED_VALUES:
        raise ValueError(f"{name} has more than {MAX_LISTED_VALUES:,} values: pass a range, or fewer values")
    if any(isinstance(value, Expression) for value in items):
        raise TypeError(f"the values of {name} must be constants, not variables")
    if isinstance(values, set | frozenset):
        items = sorted(items) if all(isinstance(a, int | float) for a in items) else sort_canonically(items)
    try:
        return tuple(dict.fromkeys(map(unwrap_numpy, items)))
    except TypeError as error:
        raise TypeError(f"the values of {name} must be hashable, as tuples are: {error}") from None


def sort_canonically(values: Iterable[Any]) -> list[Any]:
    """Return the members of a set in an order that does not depend on the hash seed."""
    return sorted(values, key=lambda a: repr(sort_canonically(a) if isinstance(a, frozenset) else a))


def count_unary_solutions(network: Network, monitor: SearchMonitor) -> int | None:
    """Count the solutions of a network of one variable over a wide range. Return None for other networks."""
    if len(network.variables) != 1 or len(network.variables[0].domain) < MIN_WIDE_RANGE_SIZE:
        return None
    ranges = narrow_domain(network.variables[0], network.constraints, monitor)
    return None if ranges is None or network.is_trivially_infeasible else sum(map(len, ranges))


def narrow_domain(
    variable: Variable, constraints: Sequence[Constraint], monitor: SearchMonitor
) -> list[range] | None:
    """Return disjoint ranges of the values that satisfy the unary `constraints`, or None if too costly.

    The domain is split by residue class and bisected until interval arithmetic decides each subrange.
    """
    if not isinstance(domain := variable.domain, range):
        return None
    domain = domain if domain.step > 0 else domain[::-1]
    moduli = [modulus for constraint in constraints for modulus in _find_moduli(constraint)]
    period = math.lcm(*(modulus for modulus in moduli if modulus**2 <= 50 * len(domain)))
    if period > MAX_SUBRANGES:
        return None
    stack = [domain[offset::period] for offset in reversed(range(min(period, len(domain))))]
    ranges: list[range] = []
    for _ in range(2 * MAX_SUBRANGES):
        if not stack:
            return ranges
        if monitor.is_due:
            monitor.poll()
        values = stack.pop()
        if len(values) == 1:
            if all(constraint.evaluate({variable.position: values[0]}) for constraint in constraints):
                ranges.append(values)
            continue
        truth_intervals = [_compute_interval(constraint, values) for constraint in constraints]
        if all(truth == _TRUE for truth in truth_intervals):
            ranges.append(values)
        elif _FALSE not in truth_intervals:
            stack += values[len(values) // 2 :], values[: len(values) // 2]
    return None


class _Interval(NamedTuple):
    """The integers `low`, `low + stride`, ..., `high`. The stride of a single value is 0."""

    low: int
    high: int
    stride: int


_FALSE, _TRUE, _UNDECIDED = _Interval(0, 0, 0), _Interval(1, 1, 0), _Interval(0, 1, 1)


def _find_moduli(expression: Expression) -> Iterator[int]:
    match expression:
        case Division(name="%", operands=[_, Constant(constant=int(modulus))]):
            yield modulus
    for operand in expression.operands:
        yield from _find_moduli(operand)


def _enclose(*values: int, stride: int = 1) -> _Interval:
    low, high = min(values), max(values)
    return _Interval(low, high, stride if low < high else 0)


def _compute_interval(expression: Expression, values: range) -> _Interval | None:
    """Enclose the values of `expression` while its one variable takes the ascending `values`."""
    operands = [_compute_interval(operand, values) for operand in expression.operands]
    intervals = [interval for interval in operands if interval is not None]
    first_interval, last_interval = (intervals[0], intervals[-1]) if intervals else (_UNDECIDED, _UNDECIDED)
    low, high, stride = first_interval
    nearest_to_zero = min(max(low, 0), high)
    match expression:
        case Variable():
            return _enclose(values[0], values[-1], stride=values.step)
        case Constant(constant=int(constant)):
            return _enclose(constant)
        case Comparison(name=symbol, operands=[_, Constant(constant=float(bound))]) if intervals:
            return _UNDECIDED if low <= bound <= high else _enclose(OPERATORS[symbol](low, bound))
        case _ if len(intervals) < len(operands):
            pass
        case Chain(terms=terms):
            for (symbol, _), interval in zip(terms[1:], intervals[1:], strict=True):
                first_interval = _combine(symbol, first_interval, interval)
            return first_interval
        case Comparison(name=symbol):
            low, high, stride = _combine("-", first_interval, last_interval)
            has_zero = low <= 0 <= high and low % (stride or 1) == 0
            return _enclose(*(OPERATORS[symbol](bound, 0) for bound in (low, high, 0 if has_zero else low)))
        case Division(name=symbol) if last_interval.low > 0 or last_interval.high < 0:
            return _combine(symbol, first_interval, last_interval)
        case Negative():
            return _Interval(-high, -low, stride)
        case Not():
            return _enclose(1 - low, 1 - high)
        case Absolute():
            return _enclose(abs(low), abs(high), abs(nearest_to_zero))
        case Power(exponent=exponent):
            return _enclose(low**exponent, high**exponent, nearest_to_zero**exponent)
        case Extremum():
            lower_bounds, upper_bounds, _ = zip(*intervals, strict=True)
            return _enclose(expression.compute(*lower_bounds), expression.compute(*upper_bounds))
        case Table(rows=rows) if len(intervals) == 1:
            if stride == 0:
                return _enclose((low,) in rows)
            if all(isinstance(value, int) and not low <= value <= high for (value,) in rows):
                return _FALSE
    return _UNDECIDED if expression.is_boolean else None


def _combine(symbol: str, left: _Interval, right: _Interval) -> _Interval:
    if symbol in ("&", "|"):
        select = min if symbol == "&" else max
        return _enclose(select(left.low, right.low), select(left.high, right.high))
    corners = [OPERATORS[symbol](a, b) for a in left[:2] for b in right[:2]]
    if symbol in ("+", "-"):
        return _enclose(*corners, stride=math.gcd(left.stride, right.stride))
    if symbol == "*":
        stride = math.gcd(left.stride * right.low, right.stride * left.low, left.stride * right.stride)
        return _enclose(*corners, stride=stride)
    if symbol == "//":
        return _enclose(*corners)
    if right.stride == 0 and (
        left.stride % right.low == 0 or left.low // right.low == left.high // right.low
    ):
        return _enclose(*corners, stride=left.stride)
    return _enclose(0, right.high - 1 if right.low > 0 else right.low + 1)
