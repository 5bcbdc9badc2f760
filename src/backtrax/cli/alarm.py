"""Enforces `--timeout` where the search cannot poll: in user code, or in a blocked write."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_ALARM_SECONDS = min(1e8, threading.TIMEOUT_MAX)


class AlarmExpired(BaseException):
    """Not an `Exception`, so that user code does not catch it."""


@contextmanager
def set_alarm(seconds: float) -> Iterator[None]:
    """Raise `AlarmExpired` in the main thread after `seconds`. On Windows, a blocked call returns first."""
    if seconds > MAX_ALARM_SECONDS:
        yield
    elif sys.platform == "win32":
        # Windows has no SIGALRM. `interrupt_main` calls the handler without sending a signal.
        signal.signal(signal.SIGABRT, _raise_alarm_expired)
        timer = threading.Timer(seconds, _thread.interrupt_main, [signal.SIGABRT])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
    else:
        signal.signal(signal.SIGALRM, _raise_alarm_expired)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def _raise_alarm_expired(*handler_arguments: object) -> None:
    raise AlarmExpired
