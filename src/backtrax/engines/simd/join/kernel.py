"""Emits the functions of the join kernel, which does not depend on the model."""

from typing import Any

from backtrax.codegen.builder import POINTER, U64, FunctionBuilder, Value
from backtrax.engines.simd.join.layout import NEXT_SET, POOL_SIZE, JoinWorkspace
from backtrax.engines.simd.join.lists import ListBuilder, compute_next_set, get_first_set
from backtrax.engines.simd.join.matching import PairCounter
from backtrax.engines.simd.join.setup import emit_tables
from backtrax.engines.simd.targets.base import ShuffleTarget

STEPS_PER_SET = 200  # the time of building two lists, relative to a step of their matching


def emit_join_kernel(module: Any, target: ShuffleTarget) -> None:
    _emit_prepare(module, target)
    _emit_join(module, target)


def _emit_prepare(module: Any, target: ShuffleTarget) -> None:
    """`prepare(workspace, supports, task, node_limit)` starts a task, and returns whether its lists fit."""
    builder = FunctionBuilder(module, "prepare", [POINTER, POINTER, POINTER, U64])
    workspace, node_limit = JoinWorkspace(builder), builder.get_argument(3)
    supports, task = builder.get_pointer_argument(1, U64), builder.get_pointer_argument(2, U64)
    emit_tables(builder, workspace, supports, task)
    pool_size = ListBuilder(builder, target, workspace).emit_stored_lists(node_limit)
    workspace.state[POOL_SIZE] = pool_size
    workspace.state[NEXT_SET] = get_first_set(workspace.get_half_size(builder.to_value(0)))
    builder.return_((pool_size <= node_limit).cast(U64))


def _emit_join(module: Any, target: ShuffleTarget) -> None:
    """`join(workspace, step_limit)` resumes the task for about that many steps, and returns a subtotal."""
    builder = FunctionBuilder(module, "join", [POINTER, U64])
    workspace = JoinWorkspace(builder)
    lists, counter = ListBuilder(builder, target, workspace), PairCounter(builder, target, workspace)
    set_limit, step_limit = workspace.get_set_limit(), builder.get_argument(1)
    value_set, step_count = builder.declare_local(workspace.state[NEXT_SET]), builder.declare_local(0)

    def emit_half(number: int, values: Value, start: Value) -> Value:
        half = builder.to_value(number)
        return lists.emit_list(half, workspace.get_half_size(half), values, start)

    with builder.while_(lambda: (value_set.load() < set_limit) & (step_count.load() < step_limit)):
        start = workspace.state[POOL_SIZE]
        middle = emit_half(0, value_set.load(), start)
        with builder.if_(middle > start):
            end = emit_half(1, value_set.load() ^ set_limit - 1, middle)
            step_count.increment(counter.emit_matching(start, middle, end))
        step_count.increment(STEPS_PER_SET)
        value_set.store(compute_next_set(value_set.load()))
    workspace.state[NEXT_SET] = value_set.load()
    builder.return_(counter.get_total())
