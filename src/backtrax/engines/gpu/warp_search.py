"""Schedules search steps on a warp.

Every level keeps one node per lane and a stack of at most 64 more. A level steps only when its stack can
refill every idle lane, so all lanes do useful work in the same straight-line code. The levels are nested
loops: each step is followed by the loop of the level below. Children are compacted by ballot and popcount.

The low levels take nearly all the steps. Their stacks and support tables are in shared memory and their
nodes in registers. The high levels use global memory, which leaves room for more warps.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

from backtrax.codegen.builder import BOOL, U8, U16, U32, U64, Pointer, Value
from backtrax.engines.gpu.warp import WARP_SIZE, RowTable, Warp, count_words, get_shift
from backtrax.engines.simd.expansion import build_children
from backtrax.engines.simd.limits import LANE_BITS
from backtrax.engines.simd.setup import TaskSource, emit_renumbering

MAX_LEVEL = 16
LEVELS = range(2, MAX_LEVEL + 1)
STACK_CAPACITY = 2 * WARP_SIZE
METERED_LEVELS = (2, 5, 9, 13)
"""Only their steps count toward a step limit, which keeps the busiest levels free of the test."""

SUPPORT_GROUP_BYTES = 8 * LANE_BITS  # four variables for each value, which fills the 32 banks exactly


class WarpConfig(NamedTuple):
    shared_level: int = 8
    """The highest level in shared memory."""

    register_level: int = 10
    """The highest level whose current nodes are in registers."""

    warps_per_block: int = 4
    min_blocks_per_unit: int = 7

    @property
    def shared_bytes(self) -> int:
        """Of one warp: the support tables of the shared levels, and then their stacks."""
        return get_support_offset(self.shared_level + 1) + get_stack_offset(self.shared_level + 1)


def get_support_offset[Level: (int, Value)](level: Level) -> Level:
    """Return the total size of the support tables below `level`. Level k has ceil((k - 1) / 4) groups."""
    quotient, remainder = level + 2 >> 2, level + 2 & 3
    return quotient * (quotient * 2 + remainder - 2) * SUPPORT_GROUP_BYTES


def get_row_bytes(level: int) -> int:
    return 4 if level <= 2 else 8 if level <= 4 else 16


def get_stack_offset(level: int) -> int:
    """Return the total size of the stacks below `level`."""
    return STACK_CAPACITY * sum(get_row_bytes(k) * -(-count_words(k) // 4) for k in range(2, level))


# Byte offsets in a warp's global memory, which starts zeroed and begins with all the support tables.
STACKS = get_support_offset(MAX_LEVEL + 1)
NODES = STACKS + get_stack_offset(MAX_LEVEL + 1)
VALUES = NODES + get_stack_offset(MAX_LEVEL + 1) // 2
ROOT = VALUES + LANE_BITS * MAX_LEVEL
GLOBAL_BYTES = ROOT + 128


class _Level:
    def __init__(
        self, warp: Warp, level: int, config: WarpConfig, shared_memory: Pointer, memory: Pointer
    ) -> None:
        builder, word_count, is_shared = warp.builder, count_words(level), level <= config.shared_level
        stacks = shared_memory + get_support_offset(config.shared_level + 1) if is_shared else memory + STACKS
        self.row_bytes = get_row_bytes(level)
        self.stack = RowTable(stacks + get_stack_offset(level), STACK_CAPACITY, word_count, self.row_bytes)
        # A row's index is a bit position, so the table is shifted by the position of value 0.
        supports = (shared_memory if is_shared else memory) + (
            get_support_offset(level) - 8 * get_shift(level)
        )
        self.supports = RowTable(supports, LANE_BITS, count_words(level - 1), 8)
        self.idle_lanes = builder.declare_local(-1, U32)
        self.top_offset = builder.declare_local(0, U32)
        self.refill_offset = builder.declare_local(-WARP_SIZE * self.row_bytes, U32)
        """The top of the stack after the next refill. It is negative if the stack has too few nodes."""

        if level <= config.register_level:
            self.node = [builder.declare_local(0, U32) for _ in range(word_count)]
        else:
            column = memory.cast(U32) + warp.lane + (NODES + get_stack_offset(level) // 2) // 4
            self.node = [column + WARP_SIZE * index for index in range(word_count)]
            self.node[-1].store(0)

    def can_step(self) -> Value:
        return self.refill_offset.load() < 1 << 31

    def grow_stack(self, byte_count: Value) -> None:
        self.top_offset.increment(byte_count)
        self.refill_offset.increment(byte_count)


class WarpSearch:
    """Emits the search of one task. It is also the task's `TaskDestination`."""

    def __init__(self, warp: Warp, config: WarpConfig, shared_memory: Pointer, memory: Pointer) -> None:
        self._warp, self._builder, self._config = warp, warp.builder, config
        self._shared_memory, self._memory, self.for_each = shared_memory, memory, warp.for_each
        self.solution_count = self._builder.declare_local(0, U32)
        """Of one lane."""

        self.step_count = self._builder.declare_local(0, U32)

    def get_values(self, level: Value) -> Pointer:
        return (self._memory + level * LANE_BITS + (VALUES - LANE_BITS)).cast(U8)

    def get_root_domain(self, level: Value) -> Pointer:
        return (self._memory + ROOT).cast(U16) + (level - 1)

    def get_support(self, level: Value, other: Value, value: Value) -> Pointer:
        group = self._memory + get_support_offset(level) + (other - 1 >> 2) * SUPPORT_GROUP_BYTES
        return group.cast(U16) + value * 4 + (other - 1 & 3)

    def emit_search(self, task: TaskSource, step_limit: Value) -> Value:
        """Count `task`, and return whether that finished within `step_limit` metered steps."""
        builder, warp = self._builder, self._warp
        self._load_task(task)
        self._is_all_different, self._step_limit = task.shared_values.not_equals(0).cast(U32), step_limit
        is_unfinished = builder.declare_local(1, BOOL)
        with builder.block() as abort_if, builder.while_(is_unfinished.load):
            is_unfinished.store(reduce(or_, map(self._pad_stack, LEVELS)))
            warp.synchronize()
            abort_if(~is_unfinished.load())
            self._emit_level(MAX_LEVEL, abort_if)
        return ~is_unfinished.load()

    def _load_task(self, task: TaskSource) -> None:
        builder, warp, shared_memory, memory = self._builder, self._warp, self._shared_memory, self._memory
        warp.synchronize()
        emit_renumbering(builder, task, self)
        with warp.for_each(builder.to_value(get_support_offset(self._config.shared_level + 1) // 8)) as index:
            shared_memory.cast(U64)[index] = memory.cast(U64)[index]
        self._levels = {level: _Level(warp, level, self._config, shared_memory, memory) for level in LEVELS}
        root = [(memory + ROOT).cast(U32)[index] for index in range(count_words(MAX_LEVEL))]
        for level, state in self._levels.items():
            is_root = task.root_level.equals(level)
            state.grow_stack(is_root.cast(U32) * state.row_bytes)
            with builder.if_(is_root & warp.lane.equals(0)):
                *leading_words, last_word = root[: count_words(level)]
                state.stack.store_row(
                    builder.to_value(0, U32), [*leading_words, last_word & 0xFFFF if level % 2 else last_word]
                )

    def _pad_stack(self, level: int) -> Value:
        """Push childless nodes until `level` can step. Return whether it held any node before."""
        state, builder = self._levels[level], self._builder
        top_offset, lane_offset = state.top_offset.load(), self._warp.lane * state.row_bytes
        padding = [0] * (count_words(level) - 1) + [1 << get_shift(level)]
        with builder.if_(
            (lane_offset >= top_offset) & (lane_offset < top_offset - state.refill_offset.load())
        ):
            state.stack.store_row(lane_offset, [builder.to_value(word, U32) for word in padding])
        has_nodes = state.refill_offset.load().not_equals(-WARP_SIZE * state.row_bytes)
        state.grow_stack((~state.can_step()).select(~state.refill_offset.load() + 1, 0))
        return has_nodes

    def _emit_level(self, level: int, abort_if: Callable[[Value], None]) -> None:
        builder, warp, state = self._builder, self._warp, self._levels[level]
        with builder.while_(state.can_step):
            if level in METERED_LEVELS:
                abort_if(self.step_count.load() >= self._step_limit)
                self.step_count.increment()
            offset = state.refill_offset.load() + warp.compute_rank(state.idle_lanes.load()) * state.row_bytes
            with builder.if_(warp.is_exhausted(state.node[-1].load(), level)):
                for slot, word in zip(state.node, state.stack.load_row(offset), strict=True):
                    slot.store(word)

            *parent, top_word = (slot.load() for slot in state.node)
            value, top_word = warp.pop_value(top_word, level)
            state.node[-1].store(top_word)
            state.idle_lanes.store(warp.ballot(warp.is_exhausted(top_word, level)))
            state.top_offset.store(state.refill_offset.load())
            state.refill_offset.increment(state.idle_lanes.load().popcount() * -state.row_bytes)
            supports = warp.look_up(state.supports, value)
            child, is_promising = build_children(
                warp, [*parent, top_word], level, supports, self._is_all_different
            )
            if level == 2:  # each value of the last variable is a solution
                self.solution_count.increment(child[0].popcount())
                warp.synchronize()
                return
            child_level, promising_lanes = self._levels[level - 1], warp.ballot(is_promising)
            offset = (
                child_level.top_offset.load() + warp.compute_rank(promising_lanes) * child_level.row_bytes
            )
            with builder.if_(is_promising):
                child_level.stack.store_row(offset, child)
            child_level.grow_stack(promising_lanes.popcount() * child_level.row_bytes)
            warp.synchronize()
            self._emit_level(level - 1, abort_if)
