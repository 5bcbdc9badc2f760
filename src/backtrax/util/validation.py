"""Validation of the arguments and return values that users supply."""

import operator
from inspect import CO_VARARGS
from types import FunctionType
from typing import Any


def whole_number(value: Any, what: str, least: int, most: int) -> int:
    """Return `value` as an `int` from `least` to `most`. `what` names it in errors.

    Accepts any object with `__index__`, such as a NumPy integer, except `True` and `False`.
    """
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an integer, not {value!r}")
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{what} must be {least} or more, not {number}")
    if number > most:
        raise ValueError(f"{what} must be at most {most:,}, not {number:,}")
    return number


def validate_callable(function: Any, caller_name: str, argument_count: int, example: str) -> None:
    """Raise `TypeError` now if `function` would reject `argument_count` arguments during the search."""
    if not callable(function):
        raise TypeError(f"{caller_name} takes a function, such as {example}, not {function!r}")
    if isinstance(function, FunctionType):
        code = function.__code__
        maximum = argument_count if code.co_flags & CO_VARARGS else code.co_argcount
        if not code.co_argcount - len(function.__defaults__ or ()) <= argument_count <= maximum:
            expected = f"{argument_count} argument{'s' * (argument_count != 1)}"
            raise TypeError(
                f"the function given to {caller_name} must take {expected}, not {code.co_argcount}"
            )


def validate_cost(cost: Any, function: object) -> Any:
    """Return `cost`. NaN is rejected: every comparison with it is false, so it would never be improved on."""
    if cost is None:
        raise build_missing_return_error(function, "a number")
    if cost != cost:
        raise ValueError(
            f"{getattr(function, '__qualname__', 'cost')} returned NaN: costs must be comparable"
        )
    return cost


def build_missing_return_error(function: object, expected: str) -> TypeError:
    name = getattr(function, "__qualname__", repr(function))
    code = getattr(function, "__code__", None)
    location = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
    return TypeError(f"{name}{location} returned None: make it `return` {expected} in every case")
