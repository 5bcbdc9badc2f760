"""How a command ends: its exit status, and a one-line error message."""

import sys
from contextlib import suppress
from enum import IntEnum
lazy import traceback

from backtrax.util.text import escape_control_characters


class ExitStatus(IntEnum):
    SUCCESS = 0
    FAILURE = 1
    """There is no solution, or a checked answer is wrong."""
    BAD_INPUT = 2
    TIMEOUT = 3
    OUTPUT_FAILED = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141  # 128 + SIGPIPE
    TERMINATED = 143


IMMEDIATE_EXIT_STATUSES = {status for status in ExitStatus if status > ExitStatus.BAD_INPUT}
"""After these, a normal exit could block on a thread that is compiling, or on a full pipe."""

USER_FILES: set[str] = set()
"""The Python files that problems were loaded from."""


def print_error(message: str) -> None:
    """Write `message` to standard error as one line."""
    line = escape_control_characters(" ".join(message.splitlines()))
    with suppress(OSError):  # a full log must not end the search
        print(f"backtrax: {line}", file=sys.stderr, flush=True)


def describe_error(error: BaseException) -> str:
    """Return the cause of `error`, with the file and line if it was raised in one of `USER_FILES`."""
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        error = error.__cause__
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno or 1}: {type(error).__name__}: {error.msg}"
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame, line_number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_code.co_filename in USER_FILES:
            return f"{frame.f_code.co_filename}, line {line_number}: {cause}"
    return str(error) if type(error) in (ValueError, TypeError) else cause
