"""Runs a call in CPython for a limited time, and undoes it if it does not finish."""

import signal
import threading
from types import FrameType
from typing import Any

from backtrax.compiler import journal as journal_module
from backtrax.compiler.errors import AbortError
from backtrax.compiler.journal import Journal
from backtrax.compiler.session import SavedState

RETRY_SECONDS = 0.001


class _TrialTimeout(BaseException):
    pass


def _interrupt_trial(_: int, frame: FrameType | None) -> None:
    if frame and frame.f_globals is not vars(journal_module) and frame.f_globals is not globals():
        raise _TrialTimeout


def run_trial(saved: SavedState, journal: Journal, seconds: float) -> tuple[Any] | None:
    """Return the result in a tuple, or None after `seconds` of CPU time.

    Inference has shown that the call affects only `saved` and `journal`, so restoring them undoes it.
    """
    if threading.current_thread() is not threading.main_thread() or any(
        signal.getitimer(signal.ITIMER_VIRTUAL)
    ):
        return None
    snapshot = saved.snapshot
    handler = signal.signal(signal.SIGVTALRM, _interrupt_trial)
    journal.install_hooks()
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, RETRY_SECONDS)
            return (snapshot.variables[0].value(*snapshot.arguments),)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, handler)
            journal.remove_hooks()
            for index in saved.interface.assigned_variables:  # also copies cells to the frame's variables
                snapshot.variables[index].assign(snapshot.variables[index].read())
    except _TrialTimeout:
        saved.restore()
        journal.rewind()
        return None
    except OSError:
        raise
    except Exception:  # the traceback must come from the original statement
        saved.restore()
        raise AbortError("an exception was raised") from None
