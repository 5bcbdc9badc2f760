"""Remaining work of any size, encoded in a few integers.

A task range is the stack of a depth-first search. Its first level is an interval of the job's tasks.
Each further level is an interval of the subtasks of the first task in the level above:

    (17, 40) (2, 9) (5, 6)      tasks 18 to 39, subtasks 3 to 8 of task 17, and subtask 5 of its subtask 2
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

from backtrax.core.tree import SearchTree, TreeWorker


class Level(NamedTuple):
    start: int
    stop: int
    checksum: int = 0
    """The CRC-32 of all sibling subtasks, which detects a process that splits differently."""


type TaskRange = tuple[Level, ...]


class JobProgress(NamedTuple):
    """`solution_count` and the counts of the `remaining` ranges sum to the count of the job."""

    solution_count: int
    fraction_done: float
    remaining: tuple[TaskRange, ...]

    @classmethod
    def create_initial(cls, task_count: int) -> Self:
        return cls(0, 0.0, ((Level(0, task_count),),) if task_count else ())


def partition_ranges(ranges: list[TaskRange], target_count: int) -> list[TaskRange]:
    """Bisect the largest of `ranges` until there are `target_count`, or none can be bisected."""
    previous_count = 0
    while previous_count < len(ranges) < target_count:
        previous_count, largest_first = len(ranges), sorted(ranges, key=_estimate_size, reverse=True)
        shortfall = target_count - previous_count
        halves = [half for task_range in largest_first[:shortfall] for half in bisect_range(task_range)]
        ranges = halves + largest_first[shortfall:]
    return ranges


def bisect_range(task_range: TaskRange) -> list[TaskRange]:
    """Return two ranges that together equal `task_range`, or the range itself if it is one task."""
    for depth, (start, stop, checksum) in enumerate(task_range):
        if stop - start > 1:
            middle, ancestors = (start + stop) // 2, task_range[:depth]
            return [
                (*ancestors, Level(start, middle, checksum), *task_range[depth + 1 :]),
                (*ancestors, Level(middle, stop, checksum)),
            ]
    return [task_range]


def _estimate_size(task_range: TaskRange) -> tuple[int, int]:
    sizes = ((-depth, stop - start) for depth, (start, stop, _) in enumerate(task_range) if stop - start > 1)
    return next(sizes, (-len(task_range), 1))


class TaskCursor[Task]:
    """Iterates over a task range: read `task`, then either count it and `advance`, or `descend`.

    `tasks` are the first top-level tasks of `task_range`, each with its fraction of the job.
    """

    def __init__(
        self,
        tree: SearchTree[Task],
        worker: TreeWorker[Task],
        task_range: TaskRange,
        tasks: Sequence[tuple[Task, float]],
    ) -> None:
        self._tree, self._worker = tree, worker
        start, stop, _ = task_range[0]
        self._intervals, self._siblings = [[start, stop]], [dict(enumerate(tasks, start))]
        self.fraction_done = 0.0
        for start, stop, checksum in task_range[1:]:
            if not self.descend() or self._compute_checksum(-1) != checksum:
                raise ValueError(
                    "a task split differently when it was revisited: the candidates of a path must not "
                    "vary, and all workers need the same release of backtrax"
                )
            self._intervals[-1] = [start, stop]

    @property
    def has_task(self) -> bool:
        return bool(self._intervals) and self._intervals[0][0] in self._siblings[0]

    @property
    def task(self) -> Task:
        return self._siblings[-1][self._intervals[-1][0]][0]

    @property
    def task_fraction(self) -> float:
        return self._siblings[-1][self._intervals[-1][0]][1]

    @property
    def remaining(self) -> TaskRange:
        """The rest of the range, including `task`. It is empty at the end."""
        return tuple(
            Level(start, stop, self._compute_checksum(depth) if depth else 0)
            for depth, (start, stop) in enumerate(self._intervals)
        )

    def advance(self) -> None:
        self.fraction_done += self.task_fraction
        while self._intervals:
            interval = self._intervals[-1]
            interval[0] += 1
            if interval[0] < interval[1]:
                return
            del self._intervals[-1], self._siblings[-1]

    def descend(self) -> bool:
        """Replace `task` by its subtasks, and return whether it has any."""
        if subtasks := self._worker.split(self.task):
            # Rotate them: the first is often the largest, and would inflate the estimated time remaining.
            offset = zlib.crc32(self._tree.serialize_task(self.task)) % len(subtasks)
            rotated_subtasks, fraction = (
                subtasks[offset:] + subtasks[:offset],
                self.task_fraction / len(subtasks),
            )
            self._siblings.append(
                {index: (subtask, fraction) for index, subtask in enumerate(rotated_subtasks)}
            )
            self._intervals.append([0, len(subtasks)])
        return bool(subtasks)

    def _compute_checksum(self, depth: int) -> int:
        siblings = self._siblings[depth].values()
        return zlib.crc32(b"\n".join(self._tree.serialize_task(task) for task, _ in siblings))
