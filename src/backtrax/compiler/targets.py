"""What a callable value can refer to. A value holds the index of its target."""

import sys
from functools import partial
from importlib import import_module
from types import BuiltinFunctionType, ModuleType
from typing import Any, NamedTuple

from backtrax.compiler import hooks

NOTIFY, HASH_STATE = f"{hooks.__name__}.notify", f"{hooks.__name__}.hash_state"
STREAM_FUNCTIONS = (
    "sys.stdout.write",
    "builtins.input",
    "sys.stdin.read",
    "sys.stdin.readline",
    "sys.stdin.readlines",
)
"""The only supported functions, apart from `print`, that have an effect outside the snapshot."""

BASE_MEMBER = "<base>"
"""The key of the base class in `UserClass.members`, if the code uses `super`."""


class StreamHook(partial[Any]):
    """Stands in for the stream function whose name is its one bound argument."""


class UserFunction(NamedTuple):
    """A function that existed when the call began."""

    function: Any
    variables: dict[str, int]
    """The index among the snapshot's variables of each global name and, after a dot, each attribute."""
    cells: dict[str, int]
    """The same for each free variable."""


class UserClass(NamedTuple):
    cls: type
    members: dict[str, int]
    """The index among the snapshot's variables of each attribute of the class, inherited or not."""
    decorators: dict[str, type]
    """`staticmethod` or `property`, for the members that are wrapped in one."""

    def overrides(self, *names: str) -> bool:
        """Return whether the class has a special method among `names` other than that of `object`."""
        bases = [base for base in self.cls.__mro__[:-1] if base.__module__ != "builtins" or base is tuple]
        return any(name in vars(base) for base in bases for name in names)


class Builtin(NamedTuple):
    """A module, function or class of the standard library, such as "math.gcd"."""

    name: str


class BoundMethod(NamedTuple):
    """The method `name` of the object in the value's environment field."""

    name: str


class CachedFunction(NamedTuple):
    """The result of `functools.cache`. The value's fields hold the function and the cache."""

    name: str = "cache"


type Target = UserFunction | UserClass | Builtin | BoundMethod | CachedFunction


def get_builtin_name(value: Any) -> str | None:
    """Return the name under which the standard library has `value`, or None."""
    if isinstance(value, StreamHook):
        return str(value.args[0])
    if value is hooks.notify or value is hooks.hash_state:
        return f"{hooks.__name__}.{value.__name__}"
    for stream in "stdin", "stdout":
        if value is getattr(sys, stream):
            return f"sys.{stream}"
        if isinstance(value, BuiltinFunctionType) and value.__self__ is getattr(sys, stream):
            return f"sys.{stream}.{value.__name__}"
    if type(value).__name__ == "Quitter":  # `exit` and `quit`
        return "sys.exit"
    if isinstance(value, ModuleType):
        name = value.__name__
    elif callable(value) and isinstance(getattr(value, "__qualname__", None), str):
        name = f"{getattr(value, '__module__', None)}.{value.__qualname__}".lstrip("_")
        name = name.replace("math.integer.", "math.")
    else:
        return None
    try:
        return (
            name
            if name.partition(".")[0] in sys.stdlib_module_names and resolve_builtin(name) is value
            else None
        )
    except AttributeError, ImportError:
        return None


def resolve_builtin(name: str) -> Any:
    module, *attributes = name.split(".")
    value = import_module(module)
    for attribute in attributes:
        value = getattr(value, attribute)
    return value
