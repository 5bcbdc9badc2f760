"""The settings of one search, and the statistics that it reports."""

import os
from collections.abc import Callable
from typing import Any

from backtrax.core.engine import SearchState, TaskStream
from backtrax.core.monitor import ProgressCallback, SearchMonitor
from backtrax.engines.registry import ENGINES
from backtrax.engines.simd.limits import TARGET_VARIABLE
from backtrax.util.validation import whole_number
lazy from backtrax.engines.simd.targets.selection import select_target
lazy from backtrax.parallel.scheduler import Scheduler, create_streaming_pool

MAX_THREADS = 1024


class SearchContext:
    def __init__(
        self,
        threads: int | None = None,
        timeout: float | None = None,
        progress: ProgressCallback | None = None,
        engine: str | None = None,
    ) -> None:
        self.monitor = SearchMonitor(timeout, progress)
        self.requested_threads = None if threads is None else whole_number(threads, "threads", 1, MAX_THREADS)
        self.max_threads = self.requested_threads or os.process_cpu_count() or 1
        if engine not in (None, *ENGINES):
            raise ValueError(f"engine must be one of {', '.join(sorted(ENGINES))}, not {engine!r}")
        self.requested_engine = engine
        self.engine, self.threads = engine or "walk", 1
        self.target: str | None = None
        self.get_search_state: Callable[[], SearchState] | None = None
        self.split_refusal: str | None = None
        """Why the tasks of a textbook problem cannot run in machine code, if that has been tried."""
        if os.environ.get(TARGET_VARIABLE):  # reject a bad value even if this search needs no kernel
            select_target()

    def record_engine(self, name: str, target: str | None = None) -> None:
        """`tables` never replaces another engine, since it then took only a small part of the search."""
        if name != "tables" or self.engine == "walk":
            self.engine, self.target = name, target

    def record_threads(self, thread_count: int) -> None:
        self.threads = max(self.threads, thread_count)

    def get_statistics(self) -> dict[str, object]:
        seconds = round(self.monitor.elapsed, 4)
        return {"engine": self.engine, "target": self.target, "threads": self.threads, "seconds": seconds}

    def create_scheduler(
        self, create_worker: Callable[[SearchMonitor], TaskStream[Any, Any]], thread_count: int
    ) -> Scheduler:
        """Return a scheduler whose `chain` runs on `thread_count` threads."""
        return Scheduler(
            create_streaming_pool(create_worker, thread_count), self.monitor, self.record_threads
        )
