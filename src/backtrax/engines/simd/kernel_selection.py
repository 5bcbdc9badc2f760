"""Chooses between the two counting kernels by timing both on the same task.

Which is faster depends on the model, the size of the task, the instruction set, and the memory bandwidth that
the other threads leave. Both give the same count, so the choice affects only the time.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

SEARCH, JOIN = range(2)

MIN_RACE_SECONDS = 0.001  # a task whose search ends sooner never starts a join
MIN_VOTING_RACES = 6  # from then on three races of similar tasks vote, since one may be disturbed
SIMILAR_LOG_SIZE = 0.5  # a task that is this much larger than any that has raced does not race yet

# The minimum time between races, relative to the time that the last one wasted and to all the time so far.
INTERVAL_PER_WASTED_SECOND, INTERVAL_PER_ELAPSED_SECOND = 50, 1 / 16

type Kernel = Callable[[], Iterator[int]]
"""Starts the count of one task, which yields partial counts. The call may compile, and is not timed."""


class RaceResult(NamedTuple):
    log_size: float
    winner: int


@dataclass
class KernelSelector:
    """For tasks with the same number of variables. Only a few of them race.

    At first the others follow the race of the next larger task, since a join gains with size.
    """

    clock: Callable[[], float] = monotonic
    _results: list[RaceResult] = field(default_factory=list)
    _has_join_won = False
    _first_race_time = _next_race_time = 0.0

    def count(self, kernels: tuple[Kernel, Kernel], estimate_log_size: Callable[[], float]) -> Iterator[int]:
        """Yield the partial counts of a task. `kernels` are its search and its join."""
        if (kernel := self._choose_kernel(estimate_log_size)) is not None:
            yield from kernels[kernel]()
            return
        if not self._results:
            self._first_race_time = self.clock()
        winner, count, wasted_seconds = yield from self._run_race(kernels)
        insort(self._results, RaceResult(estimate_log_size(), winner))
        self._has_join_won |= winner == JOIN
        self._next_race_time = (now := self.clock()) + max(
            INTERVAL_PER_WASTED_SECOND * wasted_seconds,
            INTERVAL_PER_ELAPSED_SECOND * (now - self._first_race_time),
        )
        yield count

    def _choose_kernel(self, estimate_log_size: Callable[[], float]) -> int | None:
        """Return None if the task should race."""
        if not self._results or self.clock() >= self._next_race_time:
            return None
        has_many_results = len(self._results) >= MIN_VOTING_RACES
        if has_many_results and not self._has_join_won:
            return SEARCH  # without the cost of an estimate
        index = bisect_left(self._results, RaceResult(log_size := estimate_log_size(), SEARCH))
        if has_many_results:
            start = min(max(index - 1, 0), len(self._results) - 3)
            return sorted(result.winner for result in self._results[start : start + 3])[1]
        result = self._results[min(index, len(self._results) - 1)]
        return (
            result.winner if result.winner == JOIN or log_size <= result.log_size + SIMILAR_LOG_SIZE else None
        )

    def _run_race(self, kernels: tuple[Kernel, Kernel]) -> Generator[int, None, tuple[int, int, float]]:
        """Advance the kernel that has had less time. Return the winner, its count, and the loser's time."""
        iterators: dict[int, Iterator[int]] = {}
        counts, seconds, finished_kernels = [0, 0], [0.0, 0.0], set[int]()
        while True:
            kernel = JOIN if seconds[SEARCH] > max(seconds[JOIN], MIN_RACE_SECONDS) else SEARCH
            if kernel in finished_kernels:
                return kernel, counts[kernel], sum(seconds) - seconds[kernel]
            if kernel not in iterators:
                iterators[kernel] = kernels[kernel]()
            start_time = self.clock()
            partial_count = next(iterators[kernel], None)
            seconds[kernel] += self.clock() - start_time
            if partial_count is None:
                finished_kernels.add(kernel)
            else:
                counts[kernel] += partial_count
            yield 0
