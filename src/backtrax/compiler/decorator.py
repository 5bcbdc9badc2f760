"""`bt.jit`."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any
lazy import inspect

from backtrax.compiler.dispatcher import Dispatcher
from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.snapshot import Variable

TRACER_NAME, TRACER_TOOL_IDS = "backtrax.trace", (3, 4)
"""`bt.trace` records CPython's events, so it needs the calls to run there."""


def jit[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run `function`, and everything that it calls, as machine code, with the same results.

    Types come from the values at each call. A call that cannot be compiled runs in CPython, and the
    attribute `report()` of the returned function says why.
    """
    if not callable(function) or isinstance(function, type | staticmethod):
        raise TypeError(f"bt.jit expects a function or a method, not {type(function).__name__}")
    dispatcher = Dispatcher()
    references: list[Variable] = []
    is_in_cpython = False

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        nonlocal is_in_cpython
        if is_in_cpython or TRACER_NAME in map(sys.monitoring.get_tool, TRACER_TOOL_IDS):
            return function(*arguments, **keywords)
        if (
            dispatcher.is_worthwhile()
            and (positional_arguments := _bind_keywords(dispatcher, function, arguments, keywords))
            is not None
        ):
            if result := dispatcher.call(function, positional_arguments):
                return result.value
            if dispatcher.snapshot:
                references[:] = [
                    variable for variable in dispatcher.snapshot.variables if variable.value is wrapper
                ]
        # Recursive calls bypass this wrapper, whose frames would count towards the recursion limit.
        bypassed_variables = [variable for variable in references if variable.read() is wrapper]
        is_in_cpython = True
        try:
            for variable in bypassed_variables:
                variable.assign(function)
            return function(*arguments, **keywords)
        finally:
            is_in_cpython = False
            for variable in bypassed_variables:
                if variable.read() is function:
                    variable.assign(wrapper)

    vars(wrapper).update(jit_wrapper=wrapper, report=functools.partial(_describe_calls, dispatcher))
    return wrapper


def _bind_keywords(
    dispatcher: Dispatcher, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, ...] | None:
    """Return all the arguments by position, or None if that is not possible."""
    if not keywords:
        return arguments
    if isinstance(function, FunctionType):
        try:
            bound = inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
        except TypeError:
            return None
        bound.apply_defaults()
        if not bound.kwargs:
            return bound.args
    dispatcher.fallback = UnsupportedError("these keyword arguments are not supported")
    return None


def _describe_calls(dispatcher: Dispatcher) -> str:
    return "\n".join(dispatcher.describe()) or "not called yet"
