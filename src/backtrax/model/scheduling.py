"""Intervals, `bt.no_overlap` and `bt.cumulative`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, batched, pairwise
from typing import Any

from backtrax.model.expression import Constant, Constraint, Expression, as_expression
from backtrax.model.formatting import format_items
from backtrax.model.global_constraints import GlobalConstraint, list_members, validate_number


@dataclass(frozen=True, eq=False, repr=False)
class Interval:
    """The times t with `start <= t < end`, created by `Model.interval`."""

    name: str
    start: Expression
    duration: Expression
    end: Expression
    is_present: Expression
    """The condition under which constraints apply to the interval. It is true unless that is optional."""

    def __repr__(self) -> str:
        return self.name


class NoOverlap(GlobalConstraint):
    """The operands are the start, the duration and the presence of each interval in turn."""

    def __init__(self, intervals: Sequence[Interval]) -> None:
        self.intervals = intervals
        parts = ((interval.start, interval.duration, interval.is_present) for interval in intervals)
        super().__init__("bt.no_overlap", *(operand for part in parts for operand in part))

    def compute(self, *values: Any) -> bool:
        spans = sorted(
            (a, a + length) for a, length, is_present in batched(values, 3, strict=True) if is_present
        )
        return all(start <= end for start, end in spans) and all(a[1] <= b[0] for a, b in pairwise(spans))

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.intervals)}])"


class Cumulative(GlobalConstraint):
    """The operands are the capacity, then the start, duration, presence and demand of each interval."""

    def __init__(
        self, intervals: Sequence[Interval], demands: Sequence[Expression], capacity: Expression
    ) -> None:
        self.intervals = intervals
        parts = ((a.start, a.duration, a.is_present, b) for a, b in zip(intervals, demands, strict=True))
        super().__init__("bt.cumulative", capacity, *(operand for part in parts for operand in part))

    def compute(self, *values: Any) -> bool:
        usage_changes = Counter[Any]()
        for start, duration, is_present, demand in batched(values[1:], 4, strict=True):
            if is_present:
                if duration < 0 or demand < 0:
                    return False
                usage_changes[start] += demand
                usage_changes[start + duration] -= demand
        usages = accumulate((usage_changes[time] for time in sorted(usage_changes)), initial=0)
        return bool(max(usages) <= values[0])

    def __repr__(self) -> str:
        intervals, demands = format_items(self.intervals), format_items(self.operands[4::4])
        return f"{self.name}([{intervals}], [{demands}], {self.operands[0]})"


def no_overlap(intervals: Iterable[Interval]) -> Constraint:
    """Return the condition that, of any two present intervals, one ends by the start of the other."""
    return NoOverlap(_list_intervals(intervals, "bt.no_overlap"))


def cumulative(intervals: Iterable[Interval], demands: Iterable[Any], capacity: Any) -> Constraint:
    """Return the condition that the total demand of the running intervals never exceeds `capacity`.

    `demands` has one number or expression per interval. If both are dicts, they are matched by key.
    """
    if isinstance(intervals, Mapping) and isinstance(demands, Mapping):
        if missing_keys := [key for key in intervals.keys() if key not in demands]:  # noqa: SIM118
            raise ValueError(f"bt.cumulative has no demand for the interval with key {missing_keys[0]!r}")
        demands = [demands[key] for key in intervals]
    tasks = _list_intervals(intervals, "bt.cumulative")
    validated_demands = [
        validate_amount(demand, "a demand") for demand in list_members(demands, "demands", "bt.cumulative")
    ]
    if len(validated_demands) != len(tasks):
        raise ValueError(
            f"bt.cumulative takes one demand per interval, not {len(validated_demands)} for {len(tasks)}"
        )
    return Cumulative(tasks, validated_demands, validate_amount(capacity, "capacity"))


def validate_amount(value: Any, description: str) -> Expression:
    """Return `value` as a numeric expression. A constant must not be negative."""
    expression = validate_number(as_expression(value), description)
    if isinstance(expression, Constant) and expression.constant < 0:
        raise ValueError(f"{description} must be 0 or more, not {expression}")
    return expression


def _list_intervals(intervals: Any, caller_name: str) -> list[Interval]:
    members = list_members(intervals, "intervals", caller_name)
    for member in members:
        if not isinstance(member, Interval):
            raise TypeError(
                f"{caller_name} takes intervals, and {member!r} is not one: create each with "
                "m.interval(name, start=..., duration=...)"
            )
    return members
