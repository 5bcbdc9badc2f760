"""Timing whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def time_command(
    command: Sequence[object],
    *,
    runs: int = 1,
    cores: int = 1,
    environment: Mapping[str, str] | None = None,
    discard: bool = False,
    statuses: Sequence[int] = (0,),
) -> Timing:
    """Return the fastest of `runs` runs, by wall-clock time, on `cores` cores where affinity is supported."""
    arguments = list(map(str, command))
    return min(_time_once(arguments, cores, environment or {}, discard, statuses) for _ in range(runs))


def _time_once(
    command: list[str], cores: int, environment: Mapping[str, str], discard: bool, statuses: Sequence[int]
) -> Timing:
    def set_affinity() -> None:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    start_time = time.perf_counter()
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL if discard else subprocess.PIPE,
        env={**os.environ, **environment},
        preexec_fn=set_affinity,
        text=True,
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start_time
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit(f"{' '.join(command)} ended with status {process.returncode}")
    return Timing(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, output.strip())
