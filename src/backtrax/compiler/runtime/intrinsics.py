"""What the runtime is built from: operations that the translator emits itself, and C functions."""

# mypy: disable-error-code="empty-body"

from collections.abc import Callable
from typing import Any, NoReturn

from backtrax.compiler.runtime.layout import State

state = State()


class Int32(int):
    """The return type of a C function that returns `int`."""


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Expand `function` at each call, in the runtime and in compiled programs."""
    vars(function)["linkage"] = "inline"
    return function


def external[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare a function of the C library or of CPython."""
    vars(function)["linkage"] = "external"
    return function


def forward[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare a function that a later module of the runtime defines. Functions are linked by name."""
    vars(function)["linkage"] = "forward"
    return function


def intrinsic[Function: Callable[..., Any]](function: Function) -> Function:
    vars(function)["linkage"] = "intrinsic"
    return function


@intrinsic
def fail(reason: int) -> NoReturn:
    """End the native run with the status `reason`, which is a constant."""


@intrinsic
def get_line() -> int:
    """Return the line of the user's program that is running."""


@intrinsic
def get_state_address() -> int: ...
@intrinsic
def get_stack_pointer() -> int: ...
@intrinsic
def spill_registers() -> None: ...
@intrinsic
def load_byte(address: int) -> int: ...
@intrinsic
def store_byte(address: int, byte: int) -> None: ...
@intrinsic
def shift_right_unsigned(word: int, count: int) -> int: ...
@intrinsic
def is_below(word: int, limit: int) -> bool:
    """Return `0 <= word < limit`, with one comparison. It is expected to be true."""


@intrinsic
def multiply_overflows(left: int, right: int) -> bool: ...
@intrinsic
def call_address(address: int, first: int, second: int) -> int:
    """Call the compiled function at `address`."""


@external
def memcpy(destination: int, source: int, size: int) -> int: ...
@external
def memmove(destination: int, source: int, size: int) -> int: ...
@external
def memset(destination: int, byte: Int32 | int, size: int) -> int: ...
@external
def memcmp(left: int, right: int, size: int) -> Int32: ...
@external
def memmem(text: int, text_size: int, pattern: int, pattern_size: int) -> int: ...
@external
def _setjmp(buffer: int) -> Int32: ...
@external
def _longjmp(buffer: int, value: Int32 | int) -> None: ...
@external
def pow(base: float, exponent: float) -> float: ...
@external
def sqrt(number: float) -> float: ...
@external
def Py_HashBuffer(data: int, size: int) -> int: ...
@external
def Py_IncRef(reference: int) -> None: ...
@external
def Py_DecRef(reference: int) -> None: ...
@external
def PyErr_Clear() -> None: ...
@external
def PyGILState_Ensure() -> Int32: ...
@external
def PyGILState_Release(gil_state: Int32 | int) -> None: ...
@external
def PyObject_Type(reference: int) -> int: ...
@external
def PyObject_CallObject(function: int, arguments: int) -> int: ...
@external
def PyLong_FromLongLong(number: int) -> int: ...
@external
def PyLong_AsNativeBytes(reference: int, buffer: int, size: int, flags: Int32 | int) -> int: ...
@external
def PyLong_FromNativeBytes(buffer: int, size: int, flags: Int32 | int) -> int: ...
@external
def PyFloat_AsDouble(reference: int) -> float: ...
@external
def PyFloat_FromDouble(number: float) -> int: ...
@external
def PyUnicode_AsUTF8AndSize(reference: int, size_address: int) -> int: ...
@external
def PyUnicode_FromStringAndSize(data: int, size: int) -> int: ...
@external
def PySequence_Size(reference: int) -> int: ...
@external
def PySequence_GetItem(reference: int, index: int) -> int: ...
@external
def PyTuple_New(length: int) -> int: ...
@external
def PyTuple_SetItem(reference: int, index: int, item: int) -> Int32: ...
@external
def PyList_New(length: int) -> int: ...
@external
def PyList_SetItem(reference: int, index: int, item: int) -> Int32: ...
@external
def PyList_Append(reference: int, item: int) -> Int32: ...
