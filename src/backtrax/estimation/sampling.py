"""An unbiased estimator of a tree's solution count and run time.

Knuth's estimator follows one random path, and multiplies the branching factors along it. Here a probe
follows a beam of paths: it splits them all, and keeps a stratified sample of the subtasks. At the depth
where tasks take about a millisecond, it counts and times them exactly.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from random import Random
from time import process_time
from typing import NamedTuple

from backtrax.core.tree import MAX_EFFICIENT_TASK_SECONDS, SearchTree, get_efficient_depth, sum_with_timeout

MIN_BEAM_WIDTH, PILOT_BEAM_WIDTH, MAX_BEAM_WIDTH = 2, 16, 32
SPLIT_SECONDS_PER_PROBE = 0.02  # a tree that is deep or slow to split gets a narrower beam
WARM_UP_SECONDS = 0.05
TIMEOUT_FACTOR = 10  # a task that exceeds the calibrated duration by this factor is split instead

type WeightedTasks[Task] = list[tuple[Task, float]]


class ProbeResult(NamedTuple):
    solution_count: Fraction
    seconds: Fraction
    is_exact: bool
    """The probe discarded no task."""


class TreeSampler[Task]:
    """`poll` is called between steps, and may raise to stop a probe."""

    def __init__(self, tree: SearchTree[Task], roots: list[Task], rng: Random, poll: Callable[[], object]):
        self._tree, self._worker, self._rng, self._poll = tree, tree.create_worker(), rng, poll
        # Roots of different depths differ too much in size to share a stratum.
        sorted_roots = sorted(roots, key=lambda root: (tree.get_depth(root), tree.estimate_log_size(root)))
        self._strata = [list(group) for _, group in groupby(sorted_roots, tree.get_depth)]
        self._stratum_seconds = [Fraction()] * len(self._strata)
        self._counting_depth, self._beam_width, self._task_timeout = 0, MAX_BEAM_WIDTH, math.inf
        self._log_size_limits: dict[int, int] = {}
        """By depth, the smallest `estimate_log_size` of a task that has timed out."""

    def warm_up(self) -> None:
        """Trigger any compilation before tasks are timed."""
        for stratum in self._strata[:1]:
            self._count(stratum[0], WARM_UP_SECONDS)

    def calibrate(self, task_seconds: float) -> None:
        """Find the least depth whose tasks take at most `task_seconds`, by bisecting a pilot probe."""
        if not self._strata:
            return
        self._task_timeout, self._log_size_limits = TIMEOUT_FACTOR * task_seconds, {}
        start_time, levels = process_time(), self._run_pilot()
        pilot_seconds = process_time() - start_time or SPLIT_SECONDS_PER_PROBE / 4
        width = int(PILOT_BEAM_WIDTH * SPLIT_SECONDS_PER_PROBE / pilot_seconds)
        self._beam_width = max(MIN_BEAM_WIDTH, min(width, MAX_BEAM_WIDTH))
        slow_index, fast_index = -1, len(levels) - 1
        while fast_index - slow_index > 1:
            middle_index = (slow_index + fast_index) // 2
            slow_index, fast_index = (
                (slow_index, middle_index)
                if self._are_fast(levels[middle_index], task_seconds)
                else (middle_index, fast_index)
            )
        self._counting_depth = min(map(self._tree.get_depth, levels[fast_index]))

    def calibrate_for_timing(self, task_seconds: float, probe_seconds: float) -> None:
        """As `calibrate`, but time a `CoarseTree` at its efficient depth, in a narrower beam."""
        self.calibrate(task_seconds)
        depth = get_efficient_depth(self._tree)
        if depth is None or depth >= self._counting_depth:
            return
        tasks = [task for level in self._run_pilot() for task in level if self._tree.get_depth(task) == depth]
        tasks, start_time = self._sample(tasks, MIN_BEAM_WIDTH), process_time()
        if tasks and self._are_fast(tasks, MAX_EFFICIENT_TASK_SECONDS):
            mean_seconds = max((process_time() - start_time) / len(tasks), task_seconds)
            width = probe_seconds / mean_seconds / len(self._strata)
            self._beam_width = max(MIN_BEAM_WIDTH, min(int(width), self._beam_width))
            self._counting_depth, self._task_timeout = depth, TIMEOUT_FACTOR * MAX_EFFICIENT_TASK_SECONDS

    def probe(self) -> ProbeResult:
        """A stratum that has proved to be a small part of the work gets a narrower beam."""
        max_seconds, results = max(self._stratum_seconds, default=0), []
        for index, (roots, seconds) in enumerate(zip(self._strata, self._stratum_seconds, strict=True)):
            width = round(self._beam_width * math.sqrt(seconds / max_seconds if seconds else 1))
            results.append(self._probe_stratum(roots, max(MIN_BEAM_WIDTH, width)))
            self._stratum_seconds[index] += results[-1].seconds
        return ProbeResult(
            sum((result.solution_count for result in results), Fraction()),
            sum((result.seconds for result in results), Fraction()),
            all(result.is_exact for result in results),
        )

    def _probe_stratum(self, roots: list[Task], width: int) -> ProbeResult:
        """Each task represents `scale * weight` tasks. `scale` is a `Fraction`, which cannot overflow."""
        beam = [(root, 1.0) for root in self._sample(roots, width)]
        solution_count, seconds, scale = Fraction(), Fraction(), Fraction(len(roots), len(beam))
        is_exact = len(roots) <= width
        while beam:
            level_count, level_seconds, children = Fraction(), 0.0, []
            for task, weight in beam:
                count, subtasks, task_seconds = self._count_or_split(task)
                level_count += count and count * Fraction(weight)
                level_seconds += task_seconds * weight
                children += [(subtask, weight) for subtask in subtasks]
            solution_count += scale * level_count
            seconds += scale * Fraction(level_seconds)
            beam = children
            if len(children) > width:
                beam, factor = self._resample(children, width)
                scale, is_exact = scale * Fraction(factor), False
        return ProbeResult(solution_count, seconds, is_exact)

    def _count_or_split(self, task: Task) -> tuple[int, list[Task], float]:
        self._poll()
        depth, log_size = self._tree.get_depth(task), self._tree.estimate_log_size(task)
        start_time = process_time()
        if depth >= self._counting_depth and log_size < self._log_size_limits.get(depth, math.inf):
            if (count := self._count(task, self._task_timeout)) is not None:
                return count, [], process_time() - start_time
            self._log_size_limits[depth], start_time = log_size, process_time()
        subtasks = self._worker.split(task)
        count = sum(self._worker.count(task)) if subtasks is None else 0
        return count, subtasks or [], process_time() - start_time

    def _resample(self, tasks: WeightedTasks[Task], width: int) -> tuple[WeightedTasks[Task], float]:
        """Return a reweighted sample and a common factor, preserving each task's expected weight.

        Tasks are bucketed by log size. Each bucket gets slots in proportion to its weight, but at least
        one, so the few large tasks that dominate a skewed tree are never all discarded.
        """
        get_log_size = self._tree.estimate_log_size
        ranked_tasks = sorted(
            ((get_log_size(task), task, weight) for task, weight in tasks), key=itemgetter(0)
        )
        minimum, span = ranked_tasks[0][0], ranked_tasks[-1][0] - ranked_tasks[0][0] + 1
        total_weight, sample = sum(weight for _, weight in tasks), []
        for _, group in groupby(ranked_tasks, lambda entry: (entry[0] - minimum) * width // span):
            bucket = list(group)
            bucket_weight = sum(weight for _, _, weight in bucket)
            if not (slot_count := math.ceil(width * bucket_weight / total_weight)):
                continue  # its weight has underflowed
            step, position = bucket_weight / slot_count, self._rng.random()
            for _, task, weight in bucket:
                task_slots, position = divmod(position + weight / step, 1)
                if task_slots:
                    sample.append((task, task_slots * step))
        return [(task, weight / total_weight) for task, weight in sample], total_weight

    def _run_pilot(self) -> list[list[Task]]:
        """Return the beam at each level of one probe that splits down to the leaves."""
        tasks, levels, deadline = self._strata[0], [], process_time() + 10 * SPLIT_SECONDS_PER_PROBE
        while tasks:
            levels.append(
                self._sample(tasks, PILOT_BEAM_WIDTH if process_time() < deadline else MIN_BEAM_WIDTH)
            )
            tasks = []
            for task in levels[-1]:
                self._poll()
                tasks += self._worker.split(task) or []
        return levels

    def _sample(self, tasks: list[Task], size: int) -> list[Task]:
        """Systematic sampling: evenly spaced from a random offset, so each task is equally likely."""
        if len(tasks) <= size:
            return tasks
        offset = self._rng.randrange(len(tasks))
        return [tasks[(offset + index * len(tasks)) // size] for index in range(size)]

    def _are_fast(self, tasks: list[Task], task_seconds: float) -> bool:
        deadline = process_time() + task_seconds * len(tasks)
        return all(self._count(task, deadline - process_time()) is not None for task in tasks)

    def _count(self, task: Task, timeout: float) -> int | None:
        return sum_with_timeout(self._worker.count(task), timeout, clock=process_time)
