"""Writes results: to standard output, which holds nothing else, as JSON, or to the file named with `-o`."""

import errno
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from os import PathLike
from typing import Any
lazy import json

from backtrax.cli.progress import ProgressBar

SCALAR_TYPES = frozenset({int, str, bool, type(None)})


class OutputError(BaseException):
    """A result could not be written. Not an `OSError`, which user code might raise or catch."""


class Output:
    """Buffered standard output that clears `progress_bar` before it writes to a terminal."""

    def __init__(self, progress_bar: ProgressBar) -> None:
        self.is_terminal, self.encoding = sys.stdout.isatty(), sys.stdout.encoding
        self._progress_bar = progress_bar
        # `open` detects a Windows console, which would otherwise decode UTF-8 in its own code page.
        self._stream = open(sys.stdout.fileno(), "wb", 1 << 16, closefd=False)  # noqa: SIM115
        self._is_writable = True

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "backslashreplace")

    def print(self, text: str) -> None:
        self.write(self.encode(text))

    def print_json(self, value: Any) -> None:
        self.print(to_json(value) + "\n")

    def finish_json(self, fields: Mapping[str, Any]) -> None:
        """Write `fields` and the closing brace of an object whose first field has been written."""
        self.print(f", {to_json(fields).removeprefix('{')}\n")

    def write(self, data: bytes | memoryview) -> None:
        if self.is_terminal:
            self._progress_bar.hide()
        self._call_stream(self._stream.write, data)
        if self.is_terminal:
            self.flush()

    def flush(self) -> None:
        self._call_stream(self._stream.flush)

    def _call_stream(self, method: Callable[..., object], *arguments: Any) -> None:
        """After a failed or interrupted write, do nothing: another would block, or hide the missing data."""
        if self._is_writable:
            self._is_writable = False
            try:
                method(*arguments)
            except OSError as error:
                if sys.platform == "win32" and error.errno == errno.EINVAL:  # how Windows reports EPIPE
                    raise OutputError(error.strerror) from BrokenPipeError()
                raise OutputError(error.strerror) from error
            self._is_writable = True


@contextmanager
def translate_write_errors(path: str | PathLike[str]) -> Iterator[None]:
    """Give a failure to write `path` the same exit status as a failure on standard output."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: {error.strerror}") from error


def to_json(value: Any) -> str:
    return str(value) if type(value) is int else json.dumps(_make_serializable(value))


def _make_serializable(value: Any) -> Any:
    """Convert `value` to the nearest JSON type."""
    if type(value) in SCALAR_TYPES or (type(value) is list and SCALAR_TYPES.issuperset(map(type, value))):
        return value
    if hasattr(value, "tolist"):  # NumPy scalars and arrays
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, (dict, Mapping)):
        return {str(key): _make_serializable(item) for key, item in value.items()}
    if isinstance(value, Set):
        value = sorted(value, key=repr)
    return list(map(_make_serializable, value)) if isinstance(value, list | tuple) else str(value)
