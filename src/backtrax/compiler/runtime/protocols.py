"""The operations on any value that containers need. Their slow paths are in modules that need containers."""

# mypy: disable-error-code="empty-body"

from backtrax.compiler.runtime.intrinsics import forward, inline, is_below
from backtrax.compiler.runtime.layout import STRING, String, Value

HASH_MODULUS = (1 << 61) - 1


@forward
def are_objects_equal(left: Value, right: Value) -> bool: ...
@forward
def compare_objects(left: Value, right: Value) -> int: ...
@forward
def compute_object_hash(value: Value) -> int: ...
@forward
def call_host_with(function: int, first: Value, second: Value) -> Value: ...


@inline
def are_equal(left: Value, right: Value) -> bool:
    return left == right or ((left | right) & 1 != 0 and are_objects_equal(left, right))


@inline
def compare(left: Value, right: Value) -> int:
    """Return a number with the sign of `left - right`."""
    return (left >> 1) - (right >> 1) if (left | right) & 1 == 0 else compare_objects(left, right)


@inline
def compute_hash(value: Value) -> int:
    """Return CPython's `hash(value)`, on which the iteration order of a set depends."""
    if value & 1 == 0 and is_below(value, HASH_MODULUS):
        return value >> 1
    if value & 7 == 1 and value.header & STRING << 3 and String(value).hash:
        return String(value).hash
    return compute_object_hash(value)
