"""Reports progress on standard error: as a bar on a terminal, or as lines for a log."""

import sys
import time
from collections.abc import Callable
from typing import Any

lazy from rich import progress_bar
lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.table import Table

from backtrax.cli.exit_status import print_error
from backtrax.core.monitor import compute_gap, format_percentage

DELAY_SECONDS = 1.0
"""How long the command must have written nothing before progress appears."""
MAX_LOG_INTERVAL_SECONDS = 60.0
TIME_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("h", 3600), ("min", 60))


class ProgressBar:
    def __init__(self, log_lines: bool = False) -> None:
        self._log_lines, self._is_enabled = log_lines, sys.stderr.isatty() and not log_lines
        self._start_time = self._last_output_time = time.monotonic()
        self._first_sample: tuple[float, float] | None = None
        """The time and fraction from which the rate is measured, which excludes compilation."""
        self._display: Live | None = None
        self.get_bounds: Callable[[], tuple[Any, Any]] = lambda: (None, None)

    def update(self, fraction_done: float | None) -> None:
        now = time.monotonic()
        if not fraction_done:
            self._first_sample = None
        elif self._first_sample is None:
            self._first_sample = now, fraction_done
        log_interval = min(max(DELAY_SECONDS, (now - self._start_time) / 5), MAX_LOG_INTERVAL_SECONDS)
        if self._log_lines and now - self._last_output_time >= log_interval:
            self._last_output_time = now
            print_error(self._format_summary(fraction_done, now))
        if not self._is_enabled or now - self._last_output_time < DELAY_SECONDS:
            return
        if self._display is None:
            self._display = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
            self._display.start()
        bar = progress_bar.ProgressBar(None if fraction_done is None else 1.0, fraction_done or 0, width=24)
        line = Table.grid(padding=(0, 1))
        line.add_row(bar, self._format_summary(fraction_done, now))
        self._display.update(line, refresh=True)

    def hide(self) -> None:
        self._last_output_time = time.monotonic()
        if self._display:
            self._display.stop()
            self._display = None

    def _format_summary(self, fraction_done: float | None, now: float) -> str:
        summary = f"{format_duration(now - self._start_time)} so far"
        if (optimality_gap := compute_gap(*(bounds := self.get_bounds()))) is not None:
            return f"optimum between {bounds[0]} and {bounds[1]}, gap {optimality_gap:.1%}, {summary}"
        if fraction_done:
            summary = f"{format_percentage(fraction_done)}, {summary}"
        if fraction_done is None or self._first_sample is None or fraction_done <= self._first_sample[1]:
            return f"{summary}, time left unknown"
        first_time, first_fraction = self._first_sample
        remaining_seconds = (1 - fraction_done) * (now - first_time) / (fraction_done - first_fraction)
        return f"{summary}, about {format_duration(remaining_seconds)} left"


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in TIME_UNITS:
        if seconds >= 2 * unit_seconds:
            unit_count = seconds / unit_seconds
            return f"{unit_count:,.0f} {unit}" if unit_count < 1e9 else f"{unit_count:.0e} {unit}"
    return f"{seconds:.0f} s"
