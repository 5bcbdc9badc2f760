"""Estimates the factor by which a program's CPU time grows with n."""

from collections.abc import Sequence
from typing import NamedTuple

from backtrax.checker.verdict import SizeResult

MIN_MEASURABLE_SECONDS = 0.005
MAX_TRIVIAL_SIZE = 6
"""Up to this size, the CPU time of a run is almost entirely start-up time."""

MAX_POINT_COUNT = 4


class Growth(NamedTuple):
    factor: float
    first_n: int
    last_n: int
    is_lower_bound: bool


def estimate_growth(runs: Sequence[SizeResult]) -> Growth | None:
    """Return the growth over the last sizes, net of start-up time, or None if no run is long enough."""
    startup = min((run.cpu_seconds for run in runs if run.n <= MAX_TRIVIAL_SIZE), default=0)
    noise_seconds = max(MIN_MEASURABLE_SECONDS, startup / 2)
    if len(runs) < 2 or runs[-1].cpu_seconds - startup < 2 * noise_seconds:
        return None
    *earlier_runs, last_run = runs[-MAX_POINT_COUNT:]
    first_run = earlier_runs.pop()
    while earlier_runs and earlier_runs[-1].cpu_seconds - startup >= noise_seconds:
        first_run = earlier_runs.pop()
    net_seconds = first_run.cpu_seconds - startup
    ratio = (last_run.cpu_seconds - startup) / max(net_seconds, noise_seconds)
    return Growth(
        ratio ** (1 / (last_run.n - first_run.n)),
        first_run.n,
        last_run.n,
        net_seconds < noise_seconds or not startup,
    )
