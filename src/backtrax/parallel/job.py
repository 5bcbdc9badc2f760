"""A count as trees, and a tree as a numbered sequence of tasks.

The numbering depends on neither the processor nor the thread count, and is part of the checkpoint format.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self
lazy from hashlib import sha256

from backtrax.core.engine import TreeFactory
from backtrax.core.monitor import SearchMonitor
from backtrax.core.tree import SearchTree, build_roots, get_efficient_depth, prefers_coarse_roots
from backtrax.util.validation import whole_number

MIN_TASKS_PER_SHARD = 1024
MIN_EFFICIENT_TASKS = 32  # enough for an unsharded job, if further splitting would make it slower
MAX_TASKS_PER_SHARD = 100_000
MAX_TOTAL_TASKS = 3_000_000  # every shard enumerates all tasks to find its own
MAX_SPLIT_DEPTH = 200  # a tree that is still narrow at this depth is left for the workers to split
MAX_SHARDS = 10_000
BRANCHING_FACTOR = 8.0  # the assumed ratio between the sizes of tasks at consecutive depths


class Formula(NamedTuple):
    """With `weights`, the weighted mean of the trees' counts; without, their product times `scale`."""

    scale: int = 1
    weights: Sequence[int] = ()

    def combine(self, counts: Sequence[int]) -> int:
        if self.weights:
            return sum(map(math.prod, zip(self.weights, counts, strict=True))) // sum(self.weights)
        return self.scale * math.prod(counts)

    def get_stage(self, tree_index: int, tree_count: int) -> tuple[float, float]:
        """Return the start and size of a tree's fraction of the work. In a mean, the last tree dominates."""
        if self.weights:
            return 0, tree_index == tree_count - 1
        return tree_index / tree_count, 1 / tree_count


class Plan(NamedTuple):
    trees: Sequence[TreeFactory]
    """Each is built on first use, since a count of 0 makes the rest of a product unnecessary."""

    formula: Formula = Formula()

    def compute_fingerprint(self) -> str | None:
        """Return a hash that identifies the count, or None if a tree has no fingerprint."""
        digest = sha256(f"{self.formula.scale:x} {list(self.formula.weights)}".encode())
        for build_tree in self.trees:
            if (fingerprint := build_tree().compute_fingerprint()) is None:
                return None
            digest.update(sha256(fingerprint).digest())
        return digest.hexdigest()


class Shard(NamedTuple):
    number: int = 1
    total: int = 1

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)):
            raise ValueError(f"a shard must have the form K/N, such as 3/8, not {text!r}")
        total = whole_number(int(match[2]), "the number of shards", 1, MAX_SHARDS)
        if not 1 <= int(match[1]) <= total:
            raise ValueError(f"shard {text} is out of range: expected 1/{total} to {total}/{total}")
        return cls(int(match[1]), total)


SINGLE_SHARD = Shard()


class SplitParameters(NamedTuple):
    """Everything needed to rebuild the same tasks from the same tree."""

    variable_order: Sequence[int]
    depth: int
    is_coarse: bool = False
    """Whether the tasks descend from `build_coarse_roots`. Those of a shard never do."""


class Job[Task]:
    def __init__(
        self,
        tree: SearchTree[Task],
        monitor: SearchMonitor,
        shard: Shard = SINGLE_SHARD,
        parameters: SplitParameters | None = None,
    ) -> None:
        self.tree, self._shard_count, self.worker = tree, shard.total, tree.create_worker()
        variable_order = parameters.variable_order if parameters else tree.choose_variable_order()
        self._efficient_depth = get_efficient_depth(tree) if shard.total == 1 else None
        is_coarse = parameters.is_coarse if parameters else shard.total == 1 and prefers_coarse_roots(tree)
        self._roots = build_roots(tree, variable_order, is_coarse, monitor)
        self.parameters = parameters or SplitParameters(
            variable_order, self._choose_depth(monitor), is_coarse
        )
        assignments = self._assign_shards(monitor)
        self.tasks = _interleave([task for number, task in assignments if number == shard.number])
        """Their counts sum to the count of the shard."""

    @classmethod
    def from_weighted_tasks(cls, tree: SearchTree[Task], tasks: Sequence[tuple[Task, float]]) -> Self:
        """Return a job restored from its remaining tasks. It has no `parameters` and no digests."""
        job = cls.__new__(cls)
        job.tree, job.worker = tree, tree.create_worker()
        job.tasks, job._fractions = [task for task, _ in tasks], [fraction for _, fraction in tasks]
        return job

    def get_weighted_tasks(self, start: int, stop: int) -> list[tuple[Task, float]]:
        """Return `tasks[start:stop]`, each with its estimated fraction of the work."""
        return list(zip(self.tasks[start:stop], self._fractions[start:stop], strict=True))

    def compute_digests(self) -> tuple[str, str]:
        """Return hashes of the assignment of all tasks to shards, and of this shard's task sequence."""
        partition, shard_tasks = sha256(), sha256()
        for number, task in self._assign_shards(SearchMonitor()):  # an expired timeout must not stop a save
            partition.update(b"%d:%b\n" % (number, self.tree.serialize_task(task)))
        for task in self.tasks:
            shard_tasks.update(self.tree.serialize_task(task) + b"\n")
        return partition.hexdigest(), shard_tasks.hexdigest()

    @cached_property
    def _fractions(self) -> list[float]:
        depths = list(map(self.tree.get_depth, self.tasks))
        min_depth = min(depths, default=0)
        sizes = [BRANCHING_FACTOR ** (min_depth - depth) for depth in depths]
        total = sum(sizes)
        return [size / total for size in sizes]

    def _choose_depth(self, monitor: SearchMonitor) -> int:
        """Return the first depth with enough tasks to balance the shards, estimated from samples."""
        min_tasks = MIN_TASKS_PER_SHARD * self._shard_count
        max_tasks = min(MAX_TASKS_PER_SHARD * self._shard_count, MAX_TOTAL_TASKS)
        depth = min(map(self.tree.get_depth, self._roots), default=0)
        sample, scale = self._roots, 1
        for _ in range(MAX_SPLIT_DEPTH):
            if self._efficient_depth is not None and depth >= self._efficient_depth:
                min_tasks = min(min_tasks, MIN_EFFICIENT_TASKS)
            if not 0 < scale * sum(self.tree.get_depth(task) == depth for task in sample) < min_tasks:
                break
            step = len(sample) // MIN_TASKS_PER_SHARD or 1
            sample = list(self._split_to_depth(depth + 1, _interleave(sample)[::step], monitor))
            scale *= step
            if scale * len(sample) > max_tasks:
                break
            depth = min(
                (task_depth for task_depth in map(self.tree.get_depth, sample) if task_depth > depth),
                default=depth + 1,
            )
        return depth

    def _split_to_depth(self, depth: int, tasks: list[Task], monitor: SearchMonitor) -> Iterator[Task]:
        stack = tasks[::-1]
        while stack:
            if monitor.is_due:
                monitor.poll()
            task = stack.pop()
            if self.tree.get_depth(task) >= depth or (subtasks := self.worker.split(task)) is None:
                yield task
            else:
                stack += reversed(subtasks)

    def _assign_shards(self, monitor: SearchMonitor) -> Iterator[tuple[int, Task]]:
        """Yield every task with its shard number. Fibonacci hashing avoids periodic patterns."""
        for index, task in enumerate(self._split_to_depth(self.parameters.depth, self._roots, monitor)):
            yield (index * 0x9E3779B9 % 2**32 * self._shard_count >> 32) + 1, task


def _interleave[Task](tasks: list[Task]) -> list[Task]:
    """Separate adjacent tasks, which are similar in size, so that any prefix is a representative sample."""
    step = len(tasks) * 618 // 1000 or 1
    while math.gcd(step, len(tasks)) > 1:
        step += 1
    return [tasks[(index + 1) * step % len(tasks)] for index in range(len(tasks))]
