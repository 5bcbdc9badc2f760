"""The timeout and the progress reports of one search."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any
lazy from fractions import Fraction

type ProgressCallback = Callable[[float | None], object]
"""Takes the fraction of the search that is done, from 0 to 1, or None if it is unknown."""

POLL_INTERVAL_SECONDS = 0.05


class Timeout(TimeoutError):
    """The timeout expired before the search ended."""

    best: Any = None
    """If `solve` was optimizing, the best solution so far, which is not proved optimal."""
    lower_bound: Any = None
    upper_bound: Any = None
    """The optimum lies between these. One is that of `best`, and either is None if it is unknown."""
    gap: float | None = None
    """Their difference, as a fraction of the larger magnitude."""


def compute_gap(lower_bound: Any, upper_bound: Any) -> float | None:
    if lower_bound is None or upper_bound is None or math.inf in (-lower_bound, upper_bound):
        return None
    lower_bound, upper_bound = Fraction(lower_bound), Fraction(upper_bound)
    return float((upper_bound - lower_bound) / (max(abs(lower_bound), abs(upper_bound)) or 1))


@contextmanager
def attach_best_on_stop(
    get_best: Callable[[], Any], get_bounds: Callable[[], tuple[Any, Any]] = lambda: (None, None)
) -> Iterator[None]:
    """Set `best` and the bounds on a `Timeout`, a `KeyboardInterrupt` or another signal's exception."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, Timeout) or not isinstance(error, Exception):
            best_solution, (lower, upper) = get_best(), get_bounds()
            vars(error).update(
                best=best_solution, lower_bound=lower, upper_bound=upper, gap=compute_gap(lower, upper)
            )
        raise


class SearchMonitor:
    """A search runs `if monitor.is_due: monitor.poll(fraction_done)` wherever it can stop.

    A timer sets `is_due`, because reading the clock costs more than testing a typical candidate.
    """

    __slots__ = ("_stage", "is_due", "progress", "start_time", "timeout")

    def __init__(self, timeout: float | None = None, progress: ProgressCallback | None = None) -> None:
        if timeout is not None:
            if isinstance(timeout, bool) or not isinstance(timeout, Real):
                raise TypeError(f"timeout must be a number of seconds, not {timeout!r}")
            if not timeout >= 0:
                raise ValueError(f"timeout must be 0 seconds or more, not {timeout}")
        self.timeout: float | None = timeout
        self.progress = progress
        self.start_time = time.monotonic()
        self._stage = 0.0, 1.0
        self.is_due = timeout is not None or progress is not None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start_time

    @contextmanager
    def stage(self, start: float, size: float) -> Iterator[None]:
        """Map `fraction_done` to the range from `start` to `start + size`. A `size` of 0 means unknown."""
        self._stage = start, size
        yield
        self._stage = 0.0, 1.0

    def poll(self, fraction_done: float | None = None) -> None:
        """Raise `Timeout` if the timeout has expired, and otherwise report progress."""
        if self.timeout is not None and self.elapsed >= self.timeout:
            raise Timeout(f"the search did not finish in {float(self.timeout):g} s")
        if self.progress:
            start, size = self._stage
            self.progress(
                None if fraction_done is None or not size else min(start + size * fraction_done, 1.0)
            )
        self.is_due = False
        timer = threading.Timer(POLL_INTERVAL_SECONDS, setattr, (self, "is_due", True))
        timer.daemon = True
        timer.start()


def format_percentage(fraction: float) -> str:
    """Round down, so that only 1.0 gives 100%, and keep two significant digits of a small `fraction`."""
    decimals = min(max(1, -1 - math.floor(math.log10(fraction or 1))), 15)
    return f"{math.floor(fraction * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"
