"""The scheduler: feeds a `WorkerPool`, collects results, and polls the monitor while it waits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from queue import Empty, SimpleQueue
from threading import Semaphore
from time import monotonic
from typing import Any, Self

from backtrax.core.engine import TaskStream
from backtrax.core.monitor import POLL_INTERVAL_SECONDS, SearchMonitor
from backtrax.parallel.job import Job
from backtrax.parallel.pool import ThreadWorkerPool, WorkerPool
from backtrax.parallel.task_range import JobProgress, partition_ranges
from backtrax.parallel.worker import WorkUnit

INITIAL_TASKS_PER_UNIT = 64
MAX_BUFFERED_ITEMS = 32  # per task, ahead of the consumer


class Scheduler:
    """Shuts the pool down on exit. `record_threads` receives the number of busy workers."""

    def __init__(
        self, pool: WorkerPool[Any, Any], monitor: SearchMonitor, record_threads: Callable[[int], object]
    ) -> None:
        self._pool, self._monitor, self._record_threads = pool, monitor, record_threads
        self.fraction_done: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._pool.shutdown()

    def count(self, job: Job[Any], progress: JobProgress) -> Iterator[JobProgress]:
        """Run the remaining ranges of `job` in any order, and yield its progress many times per second.

        Each `JobProgress` is an immutable snapshot, so an interrupt cannot leave one inconsistent.
        """
        pool, start_time, tasks_per_unit = self._pool, monotonic(), INITIAL_TASKS_PER_UNIT
        count, self.fraction_done, pending_ranges = (
            progress.solution_count,
            progress.fraction_done,
            list(progress.remaining),
        )
        min_seconds, max_seconds, min_task_count = pool.time_slicing
        unit_by_future: dict[Future[Any], WorkUnit] = {}
        yield progress
        while pending_ranges or unit_by_future:
            self._poll()
            idle_count = pool.get_size() - len(unit_by_future)
            pending_ranges = partition_ranges(pending_ranges, idle_count)
            # Units start short, so that a short job keeps every worker busy until it ends.
            seconds = min(min_seconds + (monotonic() - start_time) / 16, max_seconds)
            for _ in range(min(idle_count, len(pending_ranges))):
                start, stop, _ = (task_range := pending_ranges.pop())[0]
                tasks = job.get_weighted_tasks(start, min(stop, start + max(tasks_per_unit, min_task_count)))
                unit = WorkUnit(task_range, tasks, seconds)
                unit_by_future[pool.submit(unit)] = unit
            self._record_threads(len(unit_by_future))

            for future in wait(unit_by_future, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                result = pool.get_result(unit := unit_by_future.pop(future), future)
                count += result.solution_count
                self.fraction_done += result.fraction_done
                if result.remaining:
                    pending_ranges.append(result.remaining)
                    tasks_per_unit = 2 * (result.remaining[0].start - unit.task_range[0].start) + 4
            remaining_ranges = (*pending_ranges, *(unit.task_range for unit in unit_by_future.values()))
            yield JobProgress(count, self.fraction_done, remaining_ranges)

    def chain(self, tasks: Iterable[Any], lookahead: int) -> Iterator[Any]:
        """Yield the output of each task in order. The pool must come from `create_streaming_pool`.

        Tasks start in order, so the one that the consumer waits for is never blocked by later ones.
        Calls may nest if each task yields fewer than `MAX_BUFFERED_ITEMS` items.
        """
        channels: deque[tuple[_Channel, Future[Any]]] = deque()
        self._record_threads(self._pool.get_size())
        for task in tasks:
            future = self._pool.submit(channel := _Channel(task))
            future.add_done_callback(channel.items.put)  # marks the end of the output
            channels.append((channel, future))
            if len(channels) > lookahead:
                yield from self._drain(*channels.popleft())
        while channels:
            yield from self._drain(*channels.popleft())

    def _drain(self, channel: _Channel, future: Future[Any]) -> Iterator[Any]:
        while True:
            self._poll()
            try:
                item = channel.items.get(timeout=POLL_INTERVAL_SECONDS)
            except Empty:
                continue
            if item is future:
                self._pool.get_result(channel, future)
                return
            channel.capacity.release()
            yield item

    def _poll(self) -> None:
        if self._monitor.is_due:
            self._monitor.poll(self.fraction_done)


class _Channel:
    """A task, and the bounded buffer for its output."""

    def __init__(self, task: Any) -> None:
        self.task, self.items, self.capacity = task, SimpleQueue[Any](), Semaphore(MAX_BUFFERED_ITEMS)

    def fill(self, stream: TaskStream[Any, Any], monitor: SearchMonitor) -> None:
        for item in stream(self.task):
            while not self.capacity.acquire(timeout=POLL_INTERVAL_SECONDS):
                monitor.poll()
            self.items.put(item)


def create_streaming_pool(
    create_stream: Callable[[SearchMonitor], TaskStream[Any, Any]], thread_count: int
) -> WorkerPool[Any, None]:
    def create_worker(monitor: SearchMonitor) -> Callable[[_Channel], None]:
        return partial(_Channel.fill, stream=create_stream(monitor), monitor=monitor)

    return ThreadWorkerPool([create_worker] * thread_count)
