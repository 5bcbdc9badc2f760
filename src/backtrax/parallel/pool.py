"""The `WorkerPool` interface, and its implementation on threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread, current_thread, main_thread
from typing import Any, NamedTuple, Protocol

from backtrax.core.monitor import POLL_INTERVAL_SECONDS, SearchMonitor


class TimeSlicing(NamedTuple):
    """The size of the work units of a count."""

    min_seconds: float
    """The duration of the first units."""

    max_seconds: float
    min_task_count: int = 1
    """The number of tasks to send with each unit, if its range has that many."""


THREAD_TIME_SLICING = TimeSlicing(0.02, 0.5)


class WorkerPool[Unit, Result](Protocol):
    time_slicing: TimeSlicing

    def get_size(self) -> int:
        """Return the number of units that can currently run at once."""

    def submit(self, unit: Unit) -> Future[Any]:
        """Queue `unit`. Units start in the order of submission."""

    def get_result(self, unit: Unit, future: Future[Any]) -> Result:
        """Return the result of `unit`, whose `future` is done."""

    def shutdown(self) -> None:
        """Cancel all work, without waiting for it to stop."""


class Cancelled(BaseException):
    """Unwinds a worker thread whose result is no longer needed."""


class WorkerMonitor(SearchMonitor):
    """The monitor on worker threads. It is always due, since `poll` only tests for cancellation."""

    def __init__(self) -> None:
        super().__init__()
        self.is_due, self.is_shut_down, self._owner = True, False, current_thread()

    @property
    def is_cancelled(self) -> bool:
        """Also true at interpreter exit, when a generator that is never closed may still hold the pool."""
        return self.is_shut_down or not (main_thread().is_alive() or self._owner.is_alive())

    def poll(self, fraction_done: float | None = None) -> None:
        if self.is_cancelled:
            raise Cancelled


type WorkerFactory[Unit, Result] = Callable[[WorkerMonitor], Callable[[Unit], Result]]
"""Creates a worker, on the thread that will call it."""


class ThreadWorkerPool[Unit, Result]:
    """One thread per factory, started on demand. The calling thread stays free for signals and timeouts.

    `ThreadPoolExecutor` is unsuitable: it joins its threads at exit before they can detect the exit.
    """

    def __init__(
        self, factories: Sequence[WorkerFactory[Unit, Result]], time_slicing: TimeSlicing | None = None
    ) -> None:
        self.time_slicing = time_slicing or THREAD_TIME_SLICING
        self._size, self._unstarted, self._monitor = len(factories), list(factories), WorkerMonitor()
        self._queue: SimpleQueue[tuple[Unit, Future[Result]] | None] = SimpleQueue()

    def get_size(self) -> int:
        return self._size

    def submit(self, unit: Unit) -> Future[Result]:
        future = Future[Result]()
        self._queue.put((unit, future))
        if self._unstarted:
            Thread(target=self._run_worker, args=[self._unstarted.pop(0)], name="backtrax").start()
        return future

    def get_result(self, unit: Unit, future: Future[Result]) -> Result:
        return future.result()

    def shutdown(self) -> None:
        self._monitor.is_shut_down = True
        for _ in range(self._size):
            self._queue.put(None)

    def _run_worker(self, create_worker: WorkerFactory[Unit, Result]) -> None:
        worker = None
        while not self._monitor.is_cancelled:
            with suppress(Empty):
                if (item := self._queue.get(timeout=POLL_INTERVAL_SECONDS)) is None:
                    return
                unit, future = item
                try:
                    worker = worker or create_worker(self._monitor)
                    future.set_result(worker(unit))
                except BaseException as error:
                    future.set_exception(error)
