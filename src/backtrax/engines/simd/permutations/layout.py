"""The memory layout of the permutation kernel. The memory starts zeroed.

| global state | state of each lane | vectors ... | stack of each lane |
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from backtrax.codegen.builder import U8, U16, U32, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.permutations.shape import ModelShape

# Indexes of 64-bit words in the global state, and in the state of a lane.
NEXT_INSTANCE, BUSY_LANES, SWEEP_COUNT, BEST_SCORE, RECORD_COUNT, GLOBAL_STATE_WORDS = 0, 1, 2, 3, 4, 8
INSTANCE, DEPTH, SOLUTION_COUNT, FAILURE_COUNT, RESTART_LIMIT, FIRST_SWEEP, LANE_STATE_WORDS = (
    0,
    1,
    2,
    3,
    4,
    5,
    8,
)

UNROLL_FACTOR = 9


class Layout:
    """Offsets in bytes."""

    def __init__(self, vector_bytes: int, shape: ModelShape) -> None:
        self.shape, self.word_type = shape, U16 if shape.value_count <= 16 else U32
        self.lane_count = 8 * vector_bytes // self.word_type.width
        self.domains = 8 * (GLOBAL_STATE_WORDS + LANE_STATE_WORDS * self.lane_count)
        self.phases = self.domains + vector_bytes * shape.variable_count
        self.weights = self.phases + vector_bytes * shape.variable_count
        self.priorities = self.weights + vector_bytes * shape.group_count
        self.choices = self.priorities + vector_bytes * (shape.group_count + 1)
        self.stacks = self.choices + vector_bytes
        # Each decision fixes one variable and saves every domain.
        self.size = self.stacks + vector_bytes * shape.variable_count**2


class Workspace:
    """Pointers to the regions of the memory, in generated code."""

    def __init__(self, builder: FunctionBuilder, layout: Layout) -> None:
        self.builder, self.shape = builder, layout.shape
        self.word_type, self.lane_count = layout.word_type, layout.lane_count
        self.vector_type, memory = (
            VectorType(self.word_type, self.lane_count),
            builder.get_pointer_argument(0, U8),
        )
        self.state: Pointer = memory.cast(U64)
        self.stacks: Pointer = (memory + layout.stacks).cast(self.word_type)
        self.domains, self.phases, self.weights, self.priorities, self.choices = (
            (memory + offset).cast(self.vector_type)
            for offset in (layout.domains, layout.phases, layout.weights, layout.priorities, layout.choices)
        )

    def get_lane_state(self, lane: Value) -> Pointer:
        return self.state + lane * LANE_STATE_WORDS + GLOBAL_STATE_WORDS

    def get_element(self, vectors: Pointer, index: Value, lane: Value) -> Pointer:
        column = (vectors.cast(self.word_type) + lane).cast(self.vector_type)
        return (column + index).cast(self.word_type)

    def get_frame(self, lane: Value, depth: Value) -> Pointer:
        return self.stacks + (lane * self.shape.variable_count + depth) * self.shape.variable_count

    @contextmanager
    def for_each_lane(self, bitmask: Value) -> Iterator[Value]:
        remaining_lanes = self.builder.declare_local(bitmask)
        with self.builder.while_(lambda: remaining_lanes.load().not_equals(0)):
            lanes = remaining_lanes.load()
            remaining_lanes.store(lanes & lanes - 1)
            yield lanes.count_trailing_zeros()

    def for_each_element(
        self, vectors: Pointer, count: int, lane: Value, emit: Callable[[Value, Pointer], None]
    ) -> None:
        unrolled_count = count - count % UNROLL_FACTOR
        with self.builder.for_(0, unrolled_count, UNROLL_FACTOR) as start:
            for index in (start + offset for offset in range(UNROLL_FACTOR)):
                emit(index, self.get_element(vectors, index, lane))
        for index in map(self.builder.to_value, range(unrolled_count, count)):
            emit(index, self.get_element(vectors, index, lane))

    def for_each_domain(self, lane: Value, emit: Callable[[Value, Pointer], None]) -> None:
        self.for_each_element(self.domains, self.shape.variable_count, lane, emit)
