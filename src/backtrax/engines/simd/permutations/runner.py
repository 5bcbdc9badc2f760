"""Runs the permutation kernel on a batch of instances."""

import ctypes
import sys
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from backtrax.engines.simd.compiler import compile_functions
from backtrax.engines.simd.permutations.kernel import PORTFOLIO_SIZE, Output, emit_solver
from backtrax.engines.simd.permutations.layout import BEST_SCORE, RECORD_COUNT, SWEEP_COUNT, Layout
from backtrax.engines.simd.permutations.shape import PermutationGroups
from backtrax.engines.simd.targets.selection import select_target
from backtrax.model.instances import UNSOLVED, BatchResult
from backtrax.util.memory import allocate_private_memory

DOMAINS_PER_CALL = 4_000_000  # about 10 ms of propagation
MIN_SUBINSTANCES = 512  # enough to keep the lanes busy, though they differ greatly in size
STREAM_SUBINSTANCES = 128
STREAM_VECTOR_BYTES = 32  # on every target, because the order of a stream depends on the number of lanes
STREAM_SWEEPS = 1024  # per call
MAX_EMPTY_SWEEPS = 512 * STREAM_SWEEPS  # about 3 s on a 25x25 Sudoku; `propagate` seldom lists one faster


class PermutationRunner:
    """Thread-safe. `poll` is called between calls of the kernel, and may raise to stop the search."""

    def __init__(self, groups: PermutationGroups) -> None:
        self.target = select_target()
        self._shape, self._table = groups
        self._vector_bytes = max(2 * self.target.lane_count, 16)  # LLVM scalarizes them if it must

    def solve_batch(
        self, givens: bytes, limit: int, failure_limit: int, poll: Callable[[], object]
    ) -> BatchResult:
        """Return each instance's first solution, and its count up to `limit`."""
        return self._run_kernel(givens, limit, failure_limit, poll, is_race=False)[0]

    def race(self, givens: bytes, limit: int, failure_limit: int, poll: Callable[[], object]) -> BatchResult:
        """`solve_batch` for one instance, with a different search in each lane."""
        (solutions, counts), score = self._run_kernel(
            givens * PORTFOLIO_SIZE, limit, failure_limit, poll, is_race=True
        )
        winner = score % PORTFOLIO_SIZE
        return BatchResult(solutions[winner * len(givens) :][: len(givens)], counts[winner : winner + 1])

    def count_by_splitting(self, givens: bytes, failure_limit: int, poll: Callable[[], object]) -> int:
        """Return the count of one instance, with a part of it in each lane, or `UNSOLVED`."""
        counts = self.solve_batch(
            self._split_instance(givens, MIN_SUBINSTANCES), sys.maxsize, failure_limit, poll
        ).counts
        return UNSOLVED if UNSOLVED in counts else sum(counts)

    def list_batch(
        self, givens: bytes, counts: Sequence[int], failure_limit: int, poll: Callable[[], object]
    ) -> BatchResult:
        """Return the first `counts[i]` solutions of each instance. Only the largest may be less than all."""
        offsets = list(accumulate(counts, initial=0))
        return self._run_kernel(givens, max(counts), failure_limit, poll, False, offsets)[0]

    def stream_solutions(self, givens: bytes, poll: Callable[[], object]) -> Iterator[bytearray]:
        """Yield all the records of one instance in chunks, or none if the first is hard to find."""
        parts, width = self._split_instance(givens, STREAM_SUBINSTANCES), len(givens)
        records = bytearray(STREAM_SWEEPS * Layout(STREAM_VECTOR_BYTES, self._shape).lane_count * width)
        result = BatchResult(records, array("q", [0]) * (len(parts) // width))
        solve, state = self._bind_kernel(STREAM_VECTOR_BYTES, False, parts, result)
        is_running, has_solution = 1, False
        while is_running and (has_solution or state[SWEEP_COUNT] < MAX_EMPTY_SWEEPS):
            poll()
            state[RECORD_COUNT] = 0
            is_running = solve(sys.maxsize, sys.maxsize, STREAM_SWEEPS, Output.STREAM)
            if state[RECORD_COUNT]:
                has_solution = True
                yield records[: state[RECORD_COUNT] * width]

    def _split_instance(self, givens: bytes, min_count: int) -> bytes:
        """Return instances whose solutions partition those of `givens`, which must have a solution."""
        shape, table = self._shape, memoryview(self._table).cast("I")
        values = set(range(1, shape.value_count + 1))
        groups = [table[start:][: shape.value_count] for start in range(0, len(table), shape.value_count)]
        neighbors: list[set[int]] = [set() for _ in givens]
        for group in groups[: shape.group_count]:
            for variable in group:
                neighbors[variable].update(group)

        def list_values(instance: bytes, variable: int) -> set[int]:
            return values.difference(map(instance.__getitem__, neighbors[variable]))

        instances, unassigned_variables = (
            [givens],
            [variable for variable, value in enumerate(givens) if not value],
        )
        for variable in sorted(unassigned_variables, key=lambda variable: len(list_values(givens, variable))):
            if len(instances) >= min_count:
                break
            instances = [
                b"%b%c%b" % (instance[:variable], value, instance[variable + 1 :])
                for instance in instances
                for value in list_values(instance, variable)
            ]
        return b"".join(instances)

    def _run_kernel(
        self,
        givens: bytes,
        limit: int,
        failure_limit: int,
        poll: Callable[[], object],
        is_race: bool,
        offsets: Sequence[int] = (),
    ) -> tuple[BatchResult, int]:
        shape = self._shape
        if invalid_values := givens.translate(None, bytes(range(shape.value_count + 1))):
            raise ValueError(f"givens must be from 0 to {shape.value_count}, not {invalid_values[0]}")
        instance_count = len(givens) // shape.variable_count
        solutions, counts = bytearray(len(givens)), array("q", [0]) * instance_count
        if offsets:
            solutions, counts = bytearray(offsets[-1] * shape.variable_count), array("q", offsets[:-1])
        result = BatchResult(solutions, counts)
        solve, state = self._bind_kernel(self._vector_bytes, is_race, givens, result)
        sweep_limit = DOMAINS_PER_CALL // (shape.group_count * shape.value_count)
        while solve(limit, failure_limit, sweep_limit, Output.GROUPED if offsets else Output.FIRST):
            poll()
        return result, state[BEST_SCORE]

    def _bind_kernel(
        self, vector_bytes: int, is_race: bool, givens: bytes, result: BatchResult
    ) -> tuple[Callable[[int, int, int, Output], int], memoryview]:
        """Return `solve(*limits, output)` on new memory, and the words of that memory."""
        memory = allocate_private_memory(Layout(vector_bytes, self._shape).size)
        state = memoryview(memory).cast("Q")
        state[BEST_SCORE] = 2**64 - 1  # worse than any score; selects the last member if all abort
        workspace, *outputs = (
            ctypes.byref(ctypes.c_char.from_buffer(buffer)) for buffer in (memory, *result)
        )
        solve = compile_functions(self.target, emit_solver, vector_bytes, self._shape, is_race)["solve"]
        return partial(solve, workspace, self._table, givens, *outputs, len(result.counts)), state
