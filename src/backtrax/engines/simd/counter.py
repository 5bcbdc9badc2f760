"""Counts a task on the search kernel or on the join kernel."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from backtrax.engines.bitset_task import BitsetTask
from backtrax.engines.simd.kernel_selection import KernelSelector
from backtrax.engines.simd.limits import TaskShape
from backtrax.engines.simd.runner import SimdProgram, SimdRunner
from backtrax.engines.simd.targets.base import ShuffleTarget
lazy from backtrax.engines.simd.join.runner import JoinRunner

MIN_JOIN_VARIABLES = 10  # the search counts any smaller permutation within a millisecond


class KernelCounter:
    """For use by one thread."""

    def __init__(self, program: SimdProgram) -> None:
        self._program, self._search_runner = program, SimdRunner(program)
        self._join_runner: JoinRunner | None = None
        self._selectors = defaultdict[int, KernelSelector](KernelSelector)

    def count(self, task: BitsetTask, shape: TaskShape) -> Iterator[int]:
        """Yield unweighted partial counts. A `JoinOverflowError` comes before any that is not 0."""
        program, target, variable_count = self._program, self._program.target, len(task.unassigned)
        start_search = partial(self._search_runner.count, task, shape)
        if not (
            isinstance(target, ShuffleTarget)
            and variable_count >= MIN_JOIN_VARIABLES
            and shape.fits_join(program.tables)
        ):
            return start_search()

        def start_join() -> Iterator[int]:
            self._join_runner = self._join_runner or JoinRunner(program.tables, program.supports, target)
            return self._join_runner.count(task, shape)

        return self._selectors[variable_count].count(
            (start_search, start_join), shape.estimate_log_permutations
        )
