"""Validates the operands and other arguments that users pass to expressions."""

from collections.abc import Iterable, Mapping, Set
from types import FrameType
from typing import Any, Protocol

from backtrax.model.bytecode import get_current_instruction
from backtrax.model.guards import Symbol

MAX_DEPTH = 150


class Operand(Protocol):
    @property
    def is_boolean(self) -> bool: ...


def unwrap_numpy(value: Any) -> Any:
    """Convert a NumPy scalar to a Python number, which does not overflow."""
    return value.item() if type(value).__module__ == "numpy" and getattr(value, "ndim", 1) == 0 else value


def validate_iterable(values: Any, caller_name: str) -> Iterable[Any]:
    if not isinstance(values, Iterable):
        raise TypeError(f"{caller_name} takes a collection, such as a list, not {values!r}")
    return values


def validate_row(row: Any, width: int) -> tuple[Any, ...]:
    is_sequence = type(row) is tuple or (isinstance(row, Iterable) and not isinstance(row, Set | Mapping))
    values = tuple(map(unwrap_numpy, row)) if is_sequence else None
    if values is None or len(values) != width:
        raise ValueError(f"each row of this table must hold {width} values in order, and {row!r} does not")
    for value in values:
        if isinstance(value, Symbol):
            raise TypeError(f"{value} is not a constant: write (x == {value}) | (x == ...) instead")
    return values


def suggest_list_constraint(frame: FrameType) -> str | None:
    """Return the constraint to use, if `frame` runs a list operation that compares members with `==`."""
    instruction = get_current_instruction(frame)
    if instruction.opname == "COMPARE_OP" and instruction.argument[0] in "<>":
        return (
            "bt.lex_less_equal(xs, ys) for xs <= ys between lists, or ~bt.lex_less_equal(ys, xs) for xs < ys"
        )
    if instruction.is_call and instruction.inputs[0].argument == "count":
        return "bt.cardinality(xs, {value: count}), or sum(x == value for x in xs) for xs.count(value)"
    return None


def validate_boolean[T: Operand](operand: T, symbol: str) -> T:
    if not operand.is_boolean:
        example = "~(x == 1)" if symbol == "~" else f"(x == 1) {symbol} (y == 2)"
        raise TypeError(
            f"{symbol} takes conditions, and {operand} is not one: add parentheses, as in {example}"
        )
    return operand


def validate_depth(depth: int) -> int:
    if depth > MAX_DEPTH:
        raise ValueError(f"an expression is nested over {MAX_DEPTH} deep: equate a part of it to a variable")
    return depth
