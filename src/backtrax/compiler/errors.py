"""The reasons for which a call runs in CPython instead."""

from collections.abc import Iterator
from contextlib import contextmanager


class FallbackError(Exception):
    """The call must run in CPython, because of `reason` at `line` (0 if unknown)."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


class UnsupportedError(FallbackError):
    """The code is outside the supported language. Nothing has run."""


@contextmanager
def contain_internal_errors() -> Iterator[None]:
    """Turn a defect of the compiler into a fallback: the user's program must run all the same."""
    try:
        yield
    except FallbackError:
        raise
    except RecursionError:
        raise UnsupportedError("too little of the recursion limit is left for the compiler") from None
    except Exception as error:
        raise UnsupportedError(f"internal compiler error: {error!r}") from error


class AbortError(FallbackError):
    """Machine code encountered an event that only CPython can handle, such as an exception or an overflow."""


class IntegerOverflowError(AbortError):
    """Code with wide integers may still be able to run the call."""
