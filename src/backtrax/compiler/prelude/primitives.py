"""Compiler intrinsics for the prelude. `backtrax.compiler.lowering.primitives` implements these.

Only one branch is compiled of an `if` on a test that is evaluated at compile time.
"""

# mypy: disable-error-code="empty-body"

from typing import Any, NoReturn

OMITTED: Any = object()
"""The default of a parameter that has no default value."""


def fail() -> NoReturn:
    """Abort where CPython raises an exception."""


def reject(reason: str) -> NoReturn:
    """Report the call as unsupported."""


def is_omitted(value: Any) -> bool:
    """Evaluated at compile time."""


def is_missing(value: Any) -> bool:
    """Return whether `value` is the marker with which the runtime says that there is no value."""


def is_kind(value: Any, kinds: int) -> bool:
    """Evaluated at compile time if the type of `value` decides it."""


def is_only(value: Any, kinds: int) -> bool:
    """Return at compile time whether the type of `value` has no other kinds."""


def is_instance(value: Any, classes: Any) -> bool:
    """Python's `isinstance`."""


def is_builtin(value: Any, name: str) -> bool:
    """Evaluated at compile time."""


def is_constant(value: Any, constant: Any) -> bool:
    """Evaluated at compile time."""


def is_pending(value: Any) -> bool:
    """Return at compile time whether `value` is a generator that nothing else refers to."""


def is_keys_view(value: Any) -> bool:
    """Evaluated at compile time."""


def has_word_equality(container: Any, item: Any) -> bool:
    """Return at compile time whether comparing words tells if `item` equals an element of `container`."""


def count_fields(value: Any) -> int:
    """Return at compile time the length of a tuple display or `*` parameter, or -1 if it is unknown."""


def get_kinds(value: Any) -> int:
    """Evaluated at compile time."""


def get_viewed_dict(value: Any) -> Any:
    """Return the dict whose keys, values or items `value` is, or None."""


def get_length(value: Any) -> int:
    """Return the length of a string or a container."""


def get_builtin(name: str) -> Any:
    """Return the built-in `name`, as a value."""


def narrow(value: Any, kinds: int) -> Any:
    """Return `value`, after aborting unless it has one of `kinds`."""


def assume(value: Any, kinds: int) -> Any:
    """Like `narrow`, without the check."""


def box(value: Any) -> Any:
    """Return `value` as one word, so that using it again does not allocate it again."""


def load(container: Any, key: str, value: Any) -> Any:
    """Return `value`, which the runtime took from `container`, with the type of the slot `key`."""


def store(container: Any, key: str, value: Any) -> Any:
    """Return `value`, after adding its type to the slot `key` of `container`."""


def copy_elements(container: Any, source: Any) -> None:
    """Add the element type of `source` to that of `container`."""


def create(value: Any, kinds: int, *sources: Any) -> Any:
    """Return the new container `value` with a type of its own, whose elements are those of `sources`."""


def share_type(value: Any, original: Any, kinds: int) -> Any:
    """Return the new container `value` with the same contents type as `original`."""


def create_set(kinds: int) -> Any:
    """Return an empty set, which has no table for small keys unless its order can be observed."""


def require_order(members: Any) -> None:
    """Make the set `members` keep its complete table."""


def create_range(start: int, stop: int, step: int) -> Any:
    """Return a range that is allocated only if it is stored."""


def get_range_bounds(value: Any) -> tuple[int, int, int]:
    """Return the start, stop and step of a range."""


def create_cached(function: Any, memo: Any) -> Any:
    """Return `functools.cache(function)`, with the dict `memo` as its cache."""


def resume(generator: Any) -> Any:
    """Return the next item of `generator`, or a missing value."""


def call_host(name: str, kinds: int | tuple[int, int], *arguments: Any) -> Any:
    """Have CPython call `name` on copies of `arguments`. `kinds` are those of the result and its items."""
