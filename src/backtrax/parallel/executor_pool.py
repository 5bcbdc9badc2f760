"""A `WorkerPool` on a `concurrent.futures` executor or a Dask client.

Work travels as bytes, and the submitted function is `pickle.loads`. A worker without backtrax thus fails
inside the task, where the error reaches the client; Dask kills a worker that cannot unpickle a task.
"""

import pickle
import threading
from collections import Counter
from concurrent.futures import BrokenExecutor, Future
from hashlib import sha256
from importlib import import_module
from time import monotonic
from typing import Any

from backtrax.parallel.context import SearchContext
from backtrax.parallel.pool import TimeSlicing, WorkerFactory, WorkerMonitor
from backtrax.parallel.task_range import TaskRange
from backtrax.parallel.worker import WorkResult, WorkUnit

EXECUTOR_TIME_SLICING = TimeSlicing(0.1, 4.0)
MAX_FAILURES_PER_RANGE = 4
SIZE_REFRESH_SECONDS = 1.0


class ExecutorWorkerPool:
    """`create_worker` must be picklable. It is sent on demand, and each remote thread keeps its worker."""

    def __init__(
        self,
        executor: Any,
        create_worker: WorkerFactory[WorkUnit, WorkResult],
        context: SearchContext,
        time_slicing: TimeSlicing | None = None,
    ) -> None:
        self.time_slicing = time_slicing or EXECUTOR_TIME_SLICING
        self._client = executor if hasattr(executor, "get_executor") else None
        self._executor = executor.get_executor(pure=False) if self._client else executor
        self._max_size, self._next_refresh_time = context.requested_threads, 0.0
        self._size: int = self._max_size or getattr(executor, "_max_workers", None) or context.max_threads
        self._factory = pickle.dumps(create_worker)
        self._factory_key = sha256(self._factory).digest()
        self._factory_copies_due = self.get_size()
        self._failure_counts: Counter[TaskRange] = Counter()
        self._running: set[Future[Any]] = set()

    def get_size(self) -> int:
        if self._client and monotonic() > self._next_refresh_time:
            try:
                thread_count = max(1, sum(self._client.nthreads().values()))
            except OSError as error:
                raise ConnectionError("the connection to the Dask scheduler was lost") from error
            self._size = min(thread_count, self._max_size or thread_count)
            self._next_refresh_time = monotonic() + SIZE_REFRESH_SECONDS
        return self._size

    def submit(self, unit: WorkUnit) -> Future[WorkResult | None]:
        factory = self._factory if self._factory_copies_due else None
        self._factory_copies_due -= factory is not None
        call = _RemoteCall(get_version(), self._factory_key, factory, pickle.dumps(unit))
        future: Future[WorkResult | None] = self._executor.submit(pickle.loads, pickle.dumps(call))
        self._running.add(future)
        return future

    def get_result(self, unit: WorkUnit, future: Future[WorkResult | None]) -> WorkResult:
        """If `unit` was lost, return a count of 0 with its full range remaining."""
        self._running.remove(future)
        try:
            if result := future.result():
                return result
        except ImportError as error:
            raise ValueError(
                f"every worker needs backtrax {get_version()}, but one failed: {error}"
            ) from None
        except Exception as error:
            self._failure_counts[unit.task_range] += 1
            is_persistent = self._failure_counts[unit.task_range] == MAX_FAILURES_PER_RANGE
            if is_persistent or isinstance(error, BrokenExecutor):
                raise
        self._factory_copies_due += 1
        return WorkResult(0, 0.0, unit.task_range)

    def shutdown(self) -> None:
        for future in self._running:
            future.cancel()


class _RemoteCall:
    """Unpickling it calls `run_unit`."""

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return run_unit, self._arguments


def get_version() -> str:
    return str(import_module("backtrax").__version__)


_factories: dict[bytes, WorkerFactory[WorkUnit, WorkResult]] = {}
_thread_state = threading.local()


def run_unit(version: str, key: bytes, pickled_factory: bytes | None, unit: bytes) -> WorkResult | None:
    """Run on a remote worker. Return None to request `unit` again, with its factory."""
    if version != get_version():
        raise ImportError(f"it has backtrax {get_version()}")
    if getattr(_thread_state, "key", None) != key:
        if (factory := _factories.get(key)) is None:
            if pickled_factory is None:
                return None
            _factories.clear()
            _factories[key] = factory = pickle.loads(pickled_factory)
        _thread_state.key, _thread_state.worker = key, factory(WorkerMonitor())
    result: WorkResult = _thread_state.worker(pickle.loads(unit))
    return result
