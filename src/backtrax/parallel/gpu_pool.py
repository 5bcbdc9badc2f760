"""Worker pools on GPUs. Each work unit is one batch of tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from statistics import median_low
from time import monotonic
from typing import Any

from backtrax.core.tree import SearchTree
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.bitset_task import BitsetTask, count_leaf_task, split_task
from backtrax.engines.gpu.device import Device
from backtrax.engines.gpu.selection import parse_device_choice, select_devices
from backtrax.engines.gpu.self_test import run_self_test
from backtrax.engines.simd.limits import MAX_DOMAIN_SPLIT_VARIABLES
from backtrax.model.tables import SupportTables
from backtrax.parallel.context import SearchContext
from backtrax.parallel.pool import ThreadWorkerPool, TimeSlicing, WorkerMonitor, WorkerPool
from backtrax.parallel.task_range import TaskCursor
from backtrax.parallel.worker import WorkResult, WorkUnit
lazy from backtrax.parallel.executor_pool import ExecutorWorkerPool

WORKERS_PER_DEVICE = 2  # one saturates the device while the other prepares a batch or finishes its last tasks
UNIT_SECONDS = 1.0, 2.0
REMOTE_TASKS_PER_UNIT = 1024
TIMEOUT_FACTOR = 3  # of a batch, relative to its planned duration
MAX_RETRIES = 3

_remote_worker_indexes = count()


def prepare_gpu_pools(
    choice: int | str, executor: Any, context: SearchContext
) -> Callable[[SearchTree[Any]], WorkerPool[WorkUnit, WorkResult]]:
    """Select the devices, and return a function that creates the pool for a tree.

    With an `executor`, each of its workers selects among the devices of its own machine.
    """
    parse_device_choice(choice)
    devices = [] if executor is not None else select_devices(choice, context.requested_engine)

    def create_pool(tree: SearchTree[Any]) -> WorkerPool[WorkUnit, WorkResult]:
        assert isinstance(tree, BitsetTree)
        if executor is not None:
            context.record_engine(context.requested_engine or "gpu")
            create_worker = partial(_create_remote_worker, tree, choice, context.requested_engine)
            return ExecutorWorkerPool(
                executor, create_worker, context, TimeSlicing(*UNIT_SECONDS, REMOTE_TASKS_PER_UNIT)
            )
        record_devices(devices, context)
        time_slicing = TimeSlicing(*UNIT_SECONDS, max(device.get_batch_limits()[1] for device in devices))
        return ThreadWorkerPool(
            [partial(GpuWorker, tree, device) for device in devices] * WORKERS_PER_DEVICE, time_slicing
        )

    return create_pool


def record_devices(devices: Sequence[Device], context: SearchContext) -> None:
    context.record_engine(devices[0].engine, ", ".join(device.name for device in devices))


def _create_remote_worker(
    tree: BitsetTree, choice: int | str, engine: str | None, monitor: WorkerMonitor
) -> GpuWorker:
    """The threads of one process take its devices in rotation."""
    devices = select_devices(choice, engine)
    return GpuWorker(tree, devices[next(_remote_worker_indexes) % len(devices)], monitor)


class BatchCounter:
    """Counts batches of tasks on a device that has passed its self-test."""

    def __init__(self, tables: SupportTables, device: Device, is_cancelled: Callable[[], bool]) -> None:
        self._tables, self._device, self._is_cancelled = tables, device, is_cancelled
        with device.translate_errors():
            run_self_test(device)
            self._runner = device.create_runner(tables)

    def count_batch(self, tasks: list[BitsetTask], timeout: float) -> int | None:
        """Return the total count, or None on a timeout. If few tasks time out, split and retry them."""

        def should_stop() -> bool:
            return self._is_cancelled() or monotonic() > deadline

        total, min_size = 0, self._device.get_batch_limits()[0]
        for _ in range(1 + MAX_RETRIES):
            while len(tasks) < min_size and any(
                len(task.unassigned) > MAX_DOMAIN_SPLIT_VARIABLES for task in tasks
            ):
                tasks = self._split_tasks(tasks)
            deadline = monotonic() + timeout
            with self._device.translate_errors():
                counts = self._runner.count(tasks, should_stop)
            total += sum(filter(None, counts))
            unfinished_tasks = [
                task for task, task_count in zip(tasks, counts, strict=True) if task_count is None
            ]
            if not unfinished_tasks:
                return total
            if self._is_cancelled() or 2 * len(unfinished_tasks) > len(tasks):
                break
            tasks = self._split_tasks(unfinished_tasks)
        return None

    def _split_tasks(self, tasks: list[BitsetTask]) -> list[BitsetTask]:
        return [*(split_task(self._tables, task) if len(task.unassigned) > 2 else [task]) for task in tasks]


class GpuWorker:
    """Adapts the depth and number of tasks in a batch so that it takes about `WorkUnit.seconds`.

    A batch that times out is discarded, and its range is attempted again with deeper tasks.
    """

    def __init__(self, tree: BitsetTree, device: Device, monitor: WorkerMonitor) -> None:
        self._tree, self._device = tree, device
        self._counter = BatchCounter(tree.tables, device, lambda: monitor.is_cancelled)
        self._min_size, self._max_size = device.get_batch_limits()
        self._batch_size, self._min_depth, self._depth_increment = self._min_size, 0, 1

    def __call__(self, unit: WorkUnit) -> WorkResult:
        cursor = TaskCursor(self._tree, self._tree.create_worker(), unit.task_range, unit.tasks)
        leaf_count, tasks = self._collect_batch(cursor, monotonic() + unit.seconds)
        if not tasks:
            return WorkResult(leaf_count, cursor.fraction_done, cursor.remaining)

        depth, start_time = median_low(map(self._tree.get_depth, tasks)), monotonic()
        batch_count = self._counter.count_batch(tasks, TIMEOUT_FACTOR * unit.seconds)
        if batch_count is None:
            self._batch_size, self._min_depth = (
                self._min_size,
                max(depth, self._min_depth) + self._depth_increment,
            )
            self._depth_increment += 1
            return WorkResult(0, 0.0, unit.task_range)
        self._depth_increment = 1
        if len(tasks) >= self._min_size:
            self._adapt_batch(depth, int(len(tasks) * unit.seconds / (monotonic() - start_time + 1e-6)))
        return WorkResult(leaf_count + batch_count, cursor.fraction_done, cursor.remaining)

    def _collect_batch(self, cursor: TaskCursor[BitsetTask], deadline: float) -> tuple[int, list[BitsetTask]]:
        """Return the count of the leaf tasks that `cursor` passed, and the tasks for the device."""
        tables, leaf_count, tasks = self._tree.tables, 0, list[BitsetTask]()
        while cursor.has_task and len(tasks) < self._batch_size:
            task = cursor.task
            is_deep_enough = self._tree.get_depth(task) >= self._min_depth or len(task.unassigned) <= 2
            if is_deep_enough and (subtasks := self._device.prepare_task(tables, task)):
                tasks += subtasks
            elif len(task.unassigned) <= 1:
                leaf_count += count_leaf_task(tables, task)
            elif cursor.descend():
                continue
            cursor.advance()
            if monotonic() > deadline:
                break
        return leaf_count, tasks

    def _adapt_batch(self, depth: int, ideal_size: int) -> None:
        """`ideal_size` tasks of `depth` would have taken the planned time."""
        if ideal_size < self._min_size:
            self._min_depth = depth + 1
        elif ideal_size > self._max_size and self._min_depth:
            self._min_depth, ideal_size = min(depth, self._min_depth) - 1, self._min_size
        self._batch_size = max(self._min_size, min(ideal_size, self._max_size))
