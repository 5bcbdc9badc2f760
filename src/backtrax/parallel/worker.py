"""Counts work units on one thread.

A work unit has no side effects: its result is a count and the range that remains. A lost unit can
therefore be resubmitted, and nothing is counted twice.
"""

import math
from collections.abc import Sequence
from time import monotonic
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.core.tree import (
    MAX_EFFICIENT_TASK_SECONDS,
    CostPredictor,
    SearchTree,
    get_efficient_depth,
    sum_with_timeout,
)
from backtrax.parallel.task_range import TaskCursor, TaskRange

MIN_TASK_TIMEOUT = 0.05
MAX_TASK_TIMEOUT = 2.0
TIMEOUT_MARGIN = 4  # relative to the predicted duration of a task


class WorkUnit(NamedTuple):
    task_range: TaskRange
    tasks: Sequence[tuple[Any, float]]
    """The first top-level tasks of `task_range`, each with its fraction of the job."""

    seconds: float


class WorkResult(NamedTuple):
    solution_count: int
    fraction_done: float
    remaining: TaskRange


class Worker[Task]:
    """An engine cannot report its position within a task, so a task that times out is split instead.

    This wastes little: the timeout is an eighth of the work since the previous timeout, and a task is
    split without an attempt if its predicted duration is near the timeout.
    """

    def __init__(self, tree: SearchTree[Task], monitor: SearchMonitor) -> None:
        self._tree, self._tree_worker, self._monitor = tree, tree.create_worker(), monitor
        self._durations, self._seconds_at_last_timeout = CostPredictor(), 0.0
        is_coarse = get_efficient_depth(tree) is not None
        self._min_timeout = TIMEOUT_MARGIN * MAX_EFFICIENT_TASK_SECONDS if is_coarse else MIN_TASK_TIMEOUT

    def __call__(self, unit: WorkUnit) -> WorkResult:
        cursor = TaskCursor(self._tree, self._tree_worker, unit.task_range, unit.tasks)
        count, deadline = 0, monotonic() + unit.seconds
        while cursor.has_task:
            count += self._count_or_split(cursor)
            if monotonic() > deadline:
                break
        return WorkResult(count, cursor.fraction_done, cursor.remaining)

    def _count_or_split(self, cursor: TaskCursor[Task]) -> int:
        task, count = cursor.task, None
        productive_seconds = self._durations.total_cost - self._seconds_at_last_timeout
        timeout = min(self._min_timeout + productive_seconds / 8, MAX_TASK_TIMEOUT)
        if self._durations.start_task(self._tree.get_depth(task)) < timeout / TIMEOUT_MARGIN:
            count = self._count(task, timeout)
        if count is None and not cursor.descend():
            count = self._count(task, math.inf)
        if count is not None:
            cursor.advance()
        return count or 0

    def _count(self, task: Task, timeout: float) -> int | None:
        start_time, partial_counts = monotonic(), self._tree_worker.count(task)
        count = sum_with_timeout(partial_counts, timeout, self._monitor, exclude_longest_slice=True)
        if count is None:
            self._seconds_at_last_timeout = self._durations.total_cost
        else:
            self._durations.total_cost += monotonic() - start_time
        return count
