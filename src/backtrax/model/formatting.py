"""The text of an expression's operands."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

MAX_REPR_OPERANDS = 12

COMPARISON, OR, AND, SUM, PRODUCT, PREFIX, POWER, ATOM = range(8)  # Python's operator precedence


class SupportsPrecedence(Protocol):
    precedence: int


def parenthesize(expression: SupportsPrecedence, precedence: int) -> str:
    return repr(expression) if expression.precedence >= precedence else f"({expression!r})"


def format_items(items: Sequence[Any]) -> str:
    return ", ".join(abbreviate_items(items, repr))


def abbreviate_items(items: Sequence[Any], format_item: Callable[[Any], str]) -> list[str]:
    if len(items) <= MAX_REPR_OPERANDS:
        return list(map(format_item, items))
    return [*map(format_item, items[:3]), "...", format_item(items[-1])]
