"""One search, on its own copy of a program."""

import ctypes
import random
import sys
import time
from array import array
from collections.abc import Iterator, Sequence

from backtrax.engines.cp import native
from backtrax.engines.cp.core import memory as layout
from backtrax.engines.cp.core.domains import fail
from backtrax.engines.cp.core.events import BY_ALL_DECISIONS, EVENT_SIZE
from backtrax.engines.cp.core.memory import (
    COMMAND,
    DECISIONS,
    DECISIONS_END,
    INCONSISTENT,
    PAUSED,
    SOLUTION_COUNT,
    STEP_COUNT,
    TRAIL_END,
    TRAIL_LIMIT,
    Memory,
)
from backtrax.engines.cp.core.propagation import increase_weights
from backtrax.engines.cp.program import DEFAULT_MAX_CANDIDATES, Program
from backtrax.engines.cp.search.activity import LOWEST_AND_LAST
from backtrax.engines.cp.search.commands import run_command
from backtrax.model.flat.analysis import is_refuted
from backtrax.model.flat.constraints import Distinct
from backtrax.util.memory import allocate_private_memory

COMPILED_SLICE_STEPS, INTERPRETED_SLICE_STEPS = 400_000, 2_000  # about 5 to 20 ms
PYTHON_SLICE_SECONDS = 0.02  # for callbacks and refutation, whose steps are slow
STEPS_PER_CALLBACK = 200
ROOT_REFUTATION_STEPS, REFUTATION_STEPS = 50, 2000  # per variable and constraint, before the first attempt
MAX_SORTED_CANDIDATES = 256
INITIAL_TRAIL_CELLS, INITIAL_REGION_CELLS = 1 << 16, 1 << 20
INITIAL_ACTIVITY_INCREMENT = 1 << 24
RESTART_CONFLICTS = 100

type DecisionTask = tuple[tuple[int, int, int], ...]
"""Decisions: the index of a decision variable, and its lower and upper bound."""


class Solver:
    def __init__(self, program: Program, buffer_capacity: int = 0) -> None:
        """The search pauses once it has buffered `buffer_capacity` solutions. With 0, it only counts."""
        self.program, size = program, len(program.cells)
        self.decisions = program.cells[program.cells[DECISIONS] : program.cells[DECISIONS_END]]
        trail_start = size + buffer_capacity * len(self.decisions) + len(program.addresses)
        self._allocate(program.cells, trail_start + program.max_step_growth + INITIAL_TRAIL_CELLS)
        memory = self.memory
        memory[layout.SOLUTION_BUFFER] = size if buffer_capacity else 0
        memory[TRAIL_END] = memory[layout.TRAIL_START] = trail_start
        memory[layout.SOLUTION_LIMIT], memory[layout.FAILURE_LIMIT] = (
            buffer_capacity or sys.maxsize,
            sys.maxsize,
        )
        self._root_status: int | None = None
        self._schedule_refutation(ROOT_REFUTATION_STEPS)

    def start(self, task: DecisionTask = (), command: int = layout.RESTART) -> bool:
        """Return to the root and apply `task`. Return False if root propagation needs another time slice."""
        if self._root_status is None:
            status = self.run(command=layout.PROPAGATE)
            self.memory[TRAIL_END] = self.memory[layout.TRAIL_START]  # the root is never undone
            if status == PAUSED:
                return False
            groups = [item for item in self.program.refutable_constraints if isinstance(item, Distinct)]
            has_pigeonhole = groups and is_refuted(groups, self.program.read_domains(self.memory))
            self._root_status = INCONSISTENT if has_pigeonhole else status
        self.run(command=command)
        memory = self.memory
        memory[layout.NODE_FRACTION], memory[layout.FRACTION_DONE] = layout.FRACTION_SCALE, 0
        memory[SOLUTION_COUNT] = memory[layout.FAILURE_COUNT] = 0
        self._schedule_refutation(REFUTATION_STEPS)
        if self._root_status == INCONSISTENT:
            fail(memory)
        entry_point, memory[COMMAND] = native.get_entry_point(), layout.APPLY_DECISION
        for index, lower, upper in task:
            if memory[TRAIL_END] > memory[TRAIL_LIMIT]:
                self._grow()
                memory = self.memory
            memory[layout.DECISION] = self.decisions[index]
            memory[layout.DECISION_LOWER], memory[layout.DECISION_UPPER] = lower, upper
            if entry_point:
                entry_point(self._address)
            else:
                run_command(memory)
        return True

    def iterate_time_slices(self, task: DecisionTask = (), command: int = layout.SEARCH) -> Iterator[int]:
        """Run `command` on `task` until it finishes, and yield its status after each time slice."""
        while not self.start(task):
            yield PAUSED
        while (status := self.run(command=command)) in (PAUSED, layout.BUFFER_FULL):
            yield status
        yield status

    def run(self, step_limit: int = sys.maxsize, command: int = layout.SEARCH) -> int:
        """Run `command` for at most one time slice, and return its status."""
        entry_point, start_time = native.get_entry_point(), time.perf_counter()
        slice_steps = COMPILED_SLICE_STEPS if entry_point else INTERPRETED_SLICE_STEPS
        step_limit = min(step_limit, self.memory[STEP_COUNT] + slice_steps)
        self.memory[COMMAND] = command
        while True:
            self.memory[layout.STEP_LIMIT] = min(step_limit, self._refutation_step)
            status = entry_point(self._address) if entry_point else run_command(self.memory)
            if status in (layout.OUT_OF_MEMORY, layout.NEEDS_LARGER_REGIONS):
                self._grow(status)
            elif status == PAUSED and self.memory[STEP_COUNT] >= self._refutation_step:
                self._attempt_refutation()
            elif status == layout.NEEDS_CALLBACK:
                self._run_callback()
            else:
                break
            if self.step_count < step_limit and time.perf_counter() - start_time > PYTHON_SLICE_SECONDS:
                status = PAUSED
                break
        if not entry_point:
            native.record_interpreted_time(time.perf_counter() - start_time)
        return status

    @property
    def step_count(self) -> int:
        return self.memory[STEP_COUNT]

    @property
    def fraction_done(self) -> float:
        return self.memory[layout.FRACTION_DONE] / layout.FRACTION_SCALE

    def take_count(self) -> int:
        count, self.memory[SOLUTION_COUNT] = self.memory[SOLUTION_COUNT], 0
        return count

    def take_records(self) -> tuple[bytes, int]:
        """Return the solutions found since the last call, as 64-bit value indexes, and their number."""
        start, count = self.memory[layout.SOLUTION_BUFFER], self.take_count()
        return self.memory[
            start : start + count * self.memory[self.memory[layout.RECORDED_VARIABLES]]
        ].tobytes(), count

    def record_all_variables(self) -> None:
        """Include the auxiliary variables in each record. The buffer's capacity must be 1."""
        self.memory[layout.RECORDED_VARIABLES] = self.memory[layout.VARIABLES]

    def prefer_record(self, record: bytes) -> None:
        """Try the values in `record` first."""
        start, values = self.memory[layout.SOLUTION_BUFFER], memoryview(record).cast("q")
        self.memory[start : start + len(values)] = values
        self.run(command=layout.PREFER_RECORD)

    def sort_decisions_by_weight(self) -> None:
        """At the root. In a large model, selection compares only the first unfixed variables."""
        memory = self.memory
        if len(self.decisions) > DEFAULT_MAX_CANDIDATES:
            memory[layout.MAX_CANDIDATES] = MAX_SORTED_CANDIDATES
            memory[memory[DECISIONS] : memory[DECISIONS_END]] = array(
                "q", sorted(self.decisions, key=lambda x: -memory[x + layout.WEIGHT])
            )

    def set_decision_field(self, field: int, values: Sequence[int]) -> None:
        for variable, value in zip(self.decisions, values, strict=True):
            self.memory[variable + field] = value

    def get_decision_field(self, field: int) -> list[int]:
        return [self.memory[variable + field] for variable in self.decisions]

    def _schedule_refutation(self, steps_per_item: int) -> None:
        item_count = len(self.program.addresses) + len(self.program.refutable_constraints)
        self._refutation_delay = steps_per_item
        self._refutation_step = self.step_count + steps_per_item * item_count
        if not self.program.refutable_constraints:
            self._refutation_step = sys.maxsize

    def _attempt_refutation(self) -> None:
        """Look for a cycle of inequalities or a pigeonhole, with exponential backoff."""
        if is_refuted(self.program.refutable_constraints, self.program.read_domains(self.memory)):
            self.memory[layout.REASON] = BY_ALL_DECISIONS
            fail(self.memory)
            self._schedule_refutation(0)  # the parent node probably has the same defect
        else:
            self._schedule_refutation(max(4 * self._refutation_delay, ROOT_REFUTATION_STEPS))

    def _run_callback(self) -> None:
        memory = self.memory
        propagator, memory[layout.PENDING_CALLBACK] = memory[layout.PENDING_CALLBACK], 0
        self.program.callbacks[propagator](memory)
        memory[STEP_COUNT] += STEPS_PER_CALLBACK
        if memory[layout.FAILED]:
            increase_weights(memory, propagator)

    def _grow(self, status: int = layout.OUT_OF_MEMORY) -> None:
        self._allocate(self.memory[: self.memory[TRAIL_END]], 2 * len(self.memory))

    def _allocate(self, cells: Memory, size: int) -> None:
        pages = allocate_private_memory(8 * size)  # a page is not resident until the trail reaches it
        self.memory: Memory = memoryview(pages).cast("q")
        self.memory[: len(cells)] = cells
        self.memory[TRAIL_LIMIT] = size - self.program.max_step_growth
        self._address = ctypes.addressof(ctypes.c_int64.from_buffer(pages))


class LearningSolver(Solver):
    """A search with lazy clause generation. It supports only `run`, and buffers one solution."""

    def __init__(self, program: Program, seed: int | None = None) -> None:
        super().__init__(program, buffer_capacity=1)
        heap, rng = self.memory[layout.TRAIL_START], random.Random(seed)
        end = heap + len(program.addresses) + 1
        for variable in program.addresses:
            if self.memory[variable + layout.WORD_COUNT]:
                self.memory[variable + layout.REMOVALS] = end
                end += self.memory[variable + layout.INITIAL_UPPER] + 1
        self.memory[layout.NOGOODS] = self.memory[layout.NOGOODS_END] = end
        self._region_size = INITIAL_REGION_CELLS + 4 * EVENT_SIZE * len(program.addresses)
        self._allocate_regions(heap)
        self._schedule_refutation(4 * REFUTATION_STEPS)
        memory = self.memory
        memory[layout.HEAP], memory[layout.ACTIVITY_INCREMENT] = heap, INITIAL_ACTIVITY_INCREMENT
        memory[layout.NEXT_RESTART] = memory[layout.RESTART_UNIT] = RESTART_CONFLICTS
        for register in layout.IS_LEARNING, layout.IS_SAVING_PHASES, layout.LUBY_INDEX, layout.LUBY_VALUE:
            memory[register] = 1
        memory[layout.IS_OUT_OF_SPACE] = 1  # makes the first `commit_root` visit every variable
        order = [*self.decisions, *program.addresses]
        for rank, variable in enumerate(reversed(order), 1):
            is_last = memory[variable + layout.VALUE_RULE] == LOWEST_AND_LAST
            memory[variable + layout.ACTIVITY] = (
                0 if is_last else rank if seed is None else rng.randint(1, len(order))
            )

    def _grow(self, status: int = layout.OUT_OF_MEMORY) -> None:
        if status == layout.OUT_OF_MEMORY:
            super()._grow()
        else:
            self._region_size *= 2
            self._allocate_regions(self.memory[layout.NOGOODS_END])

    def _allocate_regions(self, kept_cell_count: int) -> None:
        """At the root. The nogoods stay in place, and the search rebuilds their watch lists."""
        start = self.memory[layout.NOGOODS]
        trail_start = start + 4 * self._region_size
        self._allocate(
            self.memory[:kept_cell_count], trail_start + self._region_size + self.program.max_step_growth
        )
        memory = self.memory
        memory[layout.NOGOODS_LIMIT] = start = start + self._region_size
        for region in layout.WATCH_LISTS, layout.EVENTS, layout.LITERALS:
            memory[region] = memory[region + 1] = start
            start += self._region_size
            memory[region + 2] = start - EVENT_SIZE
        memory[layout.TRAIL_START] = memory[TRAIL_END] = trail_start
        memory[layout.NEXT_EVENT], memory[layout.MAX_NOGOOD_COUNT] = memory[layout.EVENTS], 0
