"""The search tree of a program, as tasks that can be split and counted."""

import math
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.core import memory as layout
from backtrax.engines.cp.core.domains import get_lower, get_upper
from backtrax.engines.cp.core.memory import CONSISTENT, INCONSISTENT, PAUSED, PROPAGATE, SIZE
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.program import list_values
from backtrax.engines.cp.search.branching import select_variable
from backtrax.engines.cp.solver import DecisionTask, Solver
from backtrax.model.flat.analysis import is_entailed, is_refuted
from backtrax.model.tabulate import MAX_TABLE_ENTRIES, can_tabulate, tabulate_network
lazy from backtrax.engines.dynamic_programming import count_by_merging
lazy from backtrax.model.fingerprint import compute_model_fingerprint, hash_values

MAX_CHILDREN = 32
MAX_SPLIT_STEPS = 500_000  # bounds can converge arbitrarily slowly, and no timeout interrupts a split
TRIAL_STEPS, SMALL_JOB_STEPS = 100_000, 8_000_000  # splitting a job costs about half of the latter
LARGE_DOMAIN_SIZE = 256
INITIAL_ENTAILMENT_CREDIT = 20_000  # variables and constraints to inspect in Python
SOLUTIONS_PER_CREDIT = 200  # about as slow to enumerate as one credit is to spend
SOLUTIONS_PER_STATE, STEPS_PER_TABLE_ENTRY = 50, 100  # so that dynamic programming adds little if it fails


class PropagationTree:
    """A `HeuristicTree`. A task bounds only the model's own variables, so later releases can resume it."""

    def __init__(self, lowered: LoweredModel, monitor: SearchMonitor, allows_merging: bool = False) -> None:
        """With `allows_merging`, a long count of a pairwise model first tries dynamic programming."""
        self.program, self.releases_gil = lowered.program, not lowered.program.callbacks
        self._lowered, self._monitor, self._allows_merging = lowered, monitor, allows_merging

    def __getstate__(self) -> dict[str, Any]:
        return {"program": self.program, "releases_gil": self.releases_gil}

    def describe_engine(self) -> tuple[str, str | None]:
        return "propagate", None

    def compute_fingerprint(self) -> bytes | None:
        return None if self.program.callbacks else self._fingerprint

    @cached_property
    def _fingerprint(self) -> bytes:
        """A hash of the model and its value encoding, or else the program, which is specific to a release."""
        lowered = self._lowered
        model_hash = compute_model_fingerprint(lowered.variables, lowered.network.constraints, self._monitor)
        if model_hash is None:
            return b"program " + self.program.cells.tobytes()
        return b"model " + hash_values([model_hash, lowered.projected_count, *lowered.domains])

    def deserialize_task(self, data: Any) -> DecisionTask:
        return tuple(map(tuple, data))

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        worker, total = self.create_worker(), 0
        solver, trial_steps = worker.solver, TRIAL_STEPS + len(self.program.cells)
        for count in worker.count(()):
            total += count
            if (
                solver.step_count > max(trial_steps, SMALL_JOB_STEPS * solver.fraction_done)
                and not worker.is_done
            ):
                return self._count_by_merging(solver.step_count / (solver.fraction_done or 1e-9), monitor)
            if monitor.is_due:
                monitor.poll()
        return total

    def _count_by_merging(self, projected_steps: float, monitor: SearchMonitor) -> int | None:
        network = self._lowered.network
        field_bits = max(len(variable.domain) for variable in network.variables)
        max_entries = min(MAX_TABLE_ENTRIES, int(projected_steps) // STEPS_PER_TABLE_ENTRY)
        if (
            not self._allows_merging
            or self.program.callbacks
            or not can_tabulate(network, field_bits, max_entries)
        ):
            return None
        return count_by_merging(tabulate_network(network, monitor, field_bits), monitor, SOLUTIONS_PER_STATE)

    def choose_variable_order(self) -> list[int]:
        return []

    def build_root_tasks(self, variable_order: Sequence[int], monitor: SearchMonitor) -> list[DecisionTask]:
        return [()]

    def get_depth(self, task: DecisionTask) -> int:
        return len(task)

    def estimate_log_size(self, task: DecisionTask) -> int:
        return 0

    def serialize_task(self, task: DecisionTask) -> bytes:
        return repr(task).encode()

    def create_worker(self) -> PropagationWorker:
        return PropagationWorker(Solver(self.program))


class PropagationWorker:
    def __init__(self, solver: Solver) -> None:
        self.solver, self.is_done = solver, False
        self._indexes = {variable: index for index, variable in enumerate(solver.decisions)}
        has_large_domain = any(size > LARGE_DOMAIN_SIZE for size in solver.get_decision_field(SIZE))
        self._entailment_credit = INITIAL_ENTAILMENT_CREDIT * has_large_domain

    def split(self, task: DecisionTask) -> list[DecisionTask] | None:
        solver = self.solver
        while not solver.start(task):
            pass
        step_limit = solver.step_count + MAX_SPLIT_STEPS
        while (status := solver.run(step_limit, PROPAGATE)) == PAUSED and solver.step_count < step_limit:
            pass
        return [] if status == INCONSISTENT else self._split_node(task, MAX_CHILDREN)

    def count(self, task: DecisionTask) -> Iterator[int]:
        self.is_done = False
        remaining_tasks = (
            (yield from self._count_entailed_nodes(task)) if self._entailment_credit > 0 else [task]
        )
        for subtask in remaining_tasks:
            for status in self.solver.iterate_time_slices(subtask):
                self.is_done = status == layout.EXHAUSTED and subtask is remaining_tasks[-1]
                yield self.solver.take_count()

    def _count_entailed_nodes(self, task: DecisionTask) -> Generator[int, None, list[DecisionTask]]:
        """Bisect domains, and count a node whose constraints are all entailed as the product of its sizes.

        It continues for as long as that is cheaper than enumeration, and returns the uncounted tasks.
        """
        solver, program, stack = self.solver, self.solver.program, [task]
        while stack and self._entailment_credit > 0:
            task = stack.pop()
            for status in solver.iterate_time_slices(task, PROPAGATE):
                if status == PAUSED:
                    yield 0
            self._entailment_credit -= len(program.addresses) + len(program.constraints) + len(task)
            if status != CONSISTENT:
                continue
            domains, memory = program.read_domains(solver.memory), solver.memory
            if not task and is_refuted(program.refutable_constraints, domains):
                break
            if all(is_entailed(constraint, domains) for constraint in program.constraints):
                projected_variables = memory[memory[layout.DECISIONS] : memory[layout.PROJECTED_END]]
                count = math.prod(memory[variable + SIZE] for variable in projected_variables)
                self._entailment_credit += count // SOLUTIONS_PER_CREDIT
                yield count
            elif (children := self._split_node(task, 2)) is None:
                return [*stack, task]
            else:
                stack += children
                yield 0
        return stack

    def _split_node(self, task: DecisionTask, max_children: int) -> list[DecisionTask] | None:
        """Partition the domain of the selected variable in ascending order, but its preferred value first."""
        memory = self.solver.memory
        variable = select_variable(memory)
        if memory[layout.FIRST_UNFIXED] >= memory[layout.PROJECTED_END]:
            return None
        lower, upper = get_lower(memory, variable), get_upper(memory, variable)
        if memory[variable + SIZE] <= max_children:
            intervals = [(value, value) for value in list_values(memory, variable)]
        else:
            step = (upper - lower) // max_children + 1
            intervals = [(start, min(start + step - 1, upper)) for start in range(lower, upper + 1, step)]
        intervals.sort(
            key=lambda interval: not interval[0] <= memory[variable + layout.PREFERRED] <= interval[1]
        )
        return [(*task, (self._indexes[variable], *interval)) for interval in intervals]
