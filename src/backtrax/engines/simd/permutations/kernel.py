"""Backtracking in every lane at once. A domain is a word with one bit per remaining value.

A sweep propagates every group in all lanes. Then a lane at a fixpoint branches, a failed lane backtracks,
and a finished lane takes the next instance. Lanes are independent, so results are the same for any
vector width.

A race is a portfolio search on one hard instance. Its members are copies with different initial weights,
and the one that needs the fewest sweeps wins. All but the first use restarts and phase saving.
"""

from enum import IntEnum
from functools import reduce
from operator import add
from typing import Any

from backtrax.codegen.builder import POINTER, U8, U32, U64, FunctionBuilder, Operand, Value
from backtrax.engines.simd.permutations.layout import (
    BEST_SCORE,
    BUSY_LANES,
    DEPTH,
    FAILURE_COUNT,
    FIRST_SWEEP,
    INSTANCE,
    NEXT_INSTANCE,
    RECORD_COUNT,
    RESTART_LIMIT,
    SOLUTION_COUNT,
    SWEEP_COUNT,
    Layout,
    Workspace,
)
from backtrax.engines.simd.permutations.shape import MAX_DEGREE, MAX_VALUES, ModelShape
from backtrax.model.instances import UNSOLVED

PORTFOLIO_SIZE = 16
RESTART_FAILURES = 50  # plus a sixteenth of the failures so far
FAILURE_WEIGHT = 16  # what a failure adds to a group's priority, where each unfixed value adds 1
MAX_WEIGHT = 2**16 // MAX_DEGREE - 2 * MAX_VALUES  # so that a variable's score fits a lane


class Output(IntEnum):
    """Which solutions the kernel stores, and at which record index."""

    FIRST = 0  # the first of each instance, at its index
    GROUPED = 1  # all of each instance, from the index that `counts` initially holds for it
    STREAM = 2  # all, in the order in which the lanes find them, at `RECORD_COUNT`


def emit_solver(module: Any, vector_bytes: int, shape: ModelShape, is_race: bool) -> None:
    """Emit `solve(memory, table, givens, solutions, counts, instance_count, *limits, output)`.

    The limits are on an instance's solutions, on its consecutive failures, and on the sweeps of this call.
    It stores each instance's count, and returns 1 if instances remain, else 0. `output` is an `Output`.
    """
    builder = FunctionBuilder(module, "solve", [POINTER] * 5 + [U64] * 5)
    _SolverEmitter(builder, Layout(vector_bytes, shape), is_race).emit_main_loop()


class _SolverEmitter(Workspace):
    def __init__(self, builder: FunctionBuilder, layout: Layout, is_race: bool) -> None:
        super().__init__(builder, layout)
        self.is_race, self.full_domain = is_race, (1 << self.shape.value_count) - 1
        self.members, self.givens, self.solutions, self.counts = map(
            builder.get_pointer_argument, range(1, 5), [U32, U8, U8, U64]
        )
        self.memberships = self.members + self.shape.group_count * self.shape.value_count
        self.instance_count, self.solution_limit, self.failure_limit, self.sweep_limit, self.output = map(
            builder.get_argument, range(5, 10)
        )
        self.busy_lanes = self.state + BUSY_LANES

    def emit_main_loop(self) -> None:
        builder = self.builder
        with builder.for_(0, self.sweep_limit):
            self.fill_idle_lanes()
            busy_mask = self.busy_lanes.load()
            with builder.if_(busy_mask.equals(0)):
                builder.return_(0)
            conflicts, changes = self.propagate_groups()
            (self.state + SWEEP_COUNT).increment()
            failed_lanes, is_at_fixpoint = (
                conflicts.not_equals(0).to_bitmask(),
                (conflicts | changes).equals(0),
            )
            to_backtrack, at_fixpoint = (
                builder.declare_local(failed_lanes & busy_mask),
                is_at_fixpoint.to_bitmask() & busy_mask,
            )
            with builder.if_(at_fixpoint.not_equals(0)):
                has_choice = self.choose_variables(is_at_fixpoint)
                with self.for_each_lane(at_fixpoint & has_choice) as lane:
                    self.branch(lane)
                with self.for_each_lane(at_fixpoint & ~has_choice) as lane:
                    self.record_solution(lane)
                to_backtrack.store((failed_lanes | at_fixpoint & ~has_choice) & self.busy_lanes.load())
            with self.for_each_lane(to_backtrack.load()) as lane:
                self.backtrack(lane)
        builder.return_(1)

    # Vector code

    def propagate_groups(self) -> tuple[Value, Value]:
        """Return two vectors: one is nonzero in the lanes that failed, the other in those that changed."""
        builder, zero = self.builder, self.builder.to_value(0, self.vector_type)
        conflicts, changes = builder.declare_local(zero), builder.declare_local(zero)
        with builder.for_(0, self.shape.group_count) as group:
            members = self.members + group * self.shape.value_count
            pointers = [self.domains + members[index] for index in range(self.shape.value_count)]
            domains = [pointer.load() for pointer in pointers]
            singletons = [(domain & domain - 1).equals(0).select(domain, 0) for domain in domains]
            seen_once = seen_twice = assigned_values = duplicates = zero
            for domain, singleton in zip(domains, singletons, strict=True):
                seen_once, seen_twice = seen_once | domain, seen_twice | seen_once & domain
                assigned_values, duplicates = (
                    assigned_values | singleton,
                    duplicates | assigned_values & singleton,
                )

            # Naked singles are removed from the other domains, and hidden singles are assigned.
            unassigned_values, hidden_singles, changed_bits = (
                ~assigned_values,
                seen_once & ~seen_twice,
                changes.load(),
            )
            for pointer, domain, singleton in zip(pointers, domains, singletons, strict=True):
                forced_values = domain & hidden_singles
                narrowed_domain = forced_values.equals(0).select(
                    domain & unassigned_values | singleton, forced_values
                )
                pointer.store(narrowed_domain)
                changed_bits |= narrowed_domain ^ domain
            changes.store(changed_bits)

            # Only the first failing group gains weight. An empty domain needs no test of its own: the
            # rest of its group soon lacks a value or duplicates one.
            conflict = duplicates | seen_once ^ self.full_domain
            increment = conflicts.load().equals(0).select(conflict.min(1) * FAILURE_WEIGHT, 0)
            self.weights[group] = weight = (self.weights[group] + increment).min(MAX_WEIGHT)
            self.priorities[group] = weight + seen_twice.popcount()
            conflicts.store(conflicts.load() | conflict)
        return conflicts.load(), changes.load()

    def choose_variables(self, is_at_fixpoint: Value) -> Value:
        """Prefer small domains in groups of high priority. Return the lanes that have an unfixed variable."""
        builder, degree = self.builder, self.shape.degree
        best_score, choice, index = (builder.declare_local(0, self.vector_type) for _ in range(3))
        with builder.for_(0, self.shape.variable_count) as variable:
            groups, domain = self.memberships + variable * degree, self.domains[variable]
            priority, size = (
                reduce(add, (self.priorities[groups[i]] for i in range(degree))),
                domain.popcount(),
            )
            score = (size > 1).select((priority >> (size - 2).min(15)) + 1, 0)
            choice.store((score > best_score.load()).select(index.load(), choice.load()))
            best_score.store(best_score.load().max(score))
            index.increment()
            if self.is_race:
                self.phases[variable] = (is_at_fixpoint & size.equals(1)).select(
                    domain, self.phases[variable]
                )
        self.choices.store(choice.load())
        return best_score.load().not_equals(0).to_bitmask()

    # Scalar code for one lane

    def fill_idle_lanes(self) -> None:
        with self.for_each_lane(self.busy_lanes.load() ^ (1 << self.lane_count) - 1) as lane:
            instance, state = self.state[NEXT_INSTANCE], self.get_lane_state(lane)
            with self.builder.if_(instance < self.instance_count):
                self.state[NEXT_INSTANCE] = instance + 1
                self.busy_lanes.increment(self.builder.to_value(1) << lane)
                state[INSTANCE], state[SOLUTION_COUNT], state[FAILURE_COUNT] = instance, 0, 0
                self.for_each_element(
                    self.weights,
                    self.shape.group_count,
                    lane,
                    lambda group, weight: weight.store(
                        _hash_to_weight(instance, group).cast(self.word_type) if self.is_race else 0
                    ),
                )
                if self.is_race:
                    state[FIRST_SWEEP] = self.state[SWEEP_COUNT]
                    state[RESTART_LIMIT] = instance.min(1) * RESTART_FAILURES
                    self.for_each_element(
                        self.phases, self.shape.variable_count, lane, lambda _, phase: phase.store(0)
                    )
                self.load_givens(lane)

    def load_givens(self, lane: Value) -> None:
        state = self.get_lane_state(lane)
        state[DEPTH] = 0
        givens = self.givens + state[INSTANCE] * self.shape.variable_count
        domains = [self.full_domain] + [1 << value for value in range(self.shape.value_count)]
        domain_bytes = b"".join(domain.to_bytes(self.word_type.width // 8, "little") for domain in domains)
        table = self.builder.declare_global("domains_by_given", len(domain_bytes), domain_bytes).cast(
            self.word_type
        )
        self.for_each_domain(lane, lambda variable, domain: domain.store(table[givens[variable]]))

    def branch(self, lane: Value) -> None:
        """Assign one value, and push the node without it."""
        state, chosen = self.get_lane_state(lane), self.choices.cast(self.word_type)[lane].cast(U64)
        frame = self.get_frame(lane, state[DEPTH])
        (state + DEPTH).increment()
        self.for_each_domain(lane, lambda variable, domain: (frame + variable).store(domain.load()))
        pointer = self.get_element(self.domains, chosen, lane)
        domain = pointer.load()
        value = domain & ~(domain - 1)
        if self.is_race:
            saved_phase = self.get_element(self.phases, chosen, lane).load() & domain
            value = saved_phase.not_equals(0).select(saved_phase, value)
        frame[chosen] = domain ^ value
        pointer.store(value)

    def backtrack(self, lane: Value) -> None:
        builder, state = self.builder, self.get_lane_state(lane)
        depth, failure_count = state[DEPTH], state[FAILURE_COUNT] + 1
        state[FAILURE_COUNT] = failure_count
        with builder.if_(depth.equals(0)):
            self.complete_instance(lane)
        with builder.if_(depth > 0):
            state[DEPTH] = depth - 1
            frame = self.get_frame(lane, depth - 1)
            self.for_each_domain(lane, lambda variable, domain: domain.store(frame[variable]))
            should_abort = failure_count > self.failure_limit
            if self.is_race:
                should_abort |= self.compute_score(lane) > self.state[BEST_SCORE]
                with builder.if_(
                    state[SOLUTION_COUNT].equals(0) & failure_count.equals(state[RESTART_LIMIT])
                ):
                    state[RESTART_LIMIT] = failure_count + (failure_count >> 4) + RESTART_FAILURES
                    self.load_givens(lane)
            with builder.if_(should_abort):
                self.release_lane(lane, UNSOLVED)

    def record_solution(self, lane: Value) -> None:
        state = self.get_lane_state(lane)
        is_listing = self.output.not_equals(Output.FIRST)
        with self.builder.if_(is_listing | state[SOLUTION_COUNT].equals(0)):
            index = is_listing.select(self.counts[state[INSTANCE]] + state[SOLUTION_COUNT], state[INSTANCE])
            index = self.output.equals(Output.STREAM).select(self.state[RECORD_COUNT], index)
            (self.state + RECORD_COUNT).increment()
            solution = self.solutions + index * self.shape.variable_count
            self.for_each_domain(
                lane,
                lambda variable, domain: (solution + variable).store(
                    (domain.load().cast(U64) * 2 - 1).popcount().cast(U8)
                ),
            )
        state[SOLUTION_COUNT], state[FAILURE_COUNT] = state[SOLUTION_COUNT] + 1, 0
        with self.builder.if_(state[SOLUTION_COUNT] >= self.solution_limit):
            self.complete_instance(lane)

    def complete_instance(self, lane: Value) -> None:
        self.release_lane(lane, self.get_lane_state(lane)[SOLUTION_COUNT])
        if self.is_race:
            self.state[BEST_SCORE] = self.state[BEST_SCORE].min(self.compute_score(lane))

    def release_lane(self, lane: Value, count: Operand) -> None:
        self.counts[self.get_lane_state(lane)[INSTANCE]] = count
        self.busy_lanes.store(self.busy_lanes.load() & ~(self.builder.to_value(1) << lane))

    def compute_score(self, lane: Value) -> Value:
        """The lane's sweep count, with its portfolio index as the tie-breaker. Lower is better."""
        state = self.get_lane_state(lane)
        return (self.state[SWEEP_COUNT] - state[FIRST_SWEEP]) * PORTFOLIO_SIZE + state[INSTANCE]


def _hash_to_weight(member: Value, group: Value) -> Value:
    """Return a pseudorandom 4-bit weight."""
    hash_value = member * 0x1E3779B97F4A7C15 * (group * 2 + 1)
    return (hash_value ^ hash_value >> 29) * 0x3F58476D1CE4E5B9 >> 60
