"""Emits the code that converts a task to a kernel's 16-bit domains.

The support tables have up to 64 values per variable. So each task renumbers its remaining values from 0,
and gets support tables of its own.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from backtrax.codegen.builder import POINTER, U8, U16, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.layout import COLUMN_WORDS, LEVEL_COUNT, Layout, Workspace
from backtrax.engines.simd.limits import LANE_BITS
from backtrax.model.tables import WORD_BITS

HEADER_WORDS = 4


class TaskSource(NamedTuple):
    """A task in generated code. Variable k, which level k assigns, has index k - 1 in each array."""

    supports: Pointer
    """The result of `pack_supports`."""

    table_width: Value
    root_level: Value
    variables: Pointer
    domains: Pointer
    shared_values: Value
    """The union of the domains if they share a numbering and must all differ, else 0."""


class TaskDestination(Protocol):
    """Where a kernel keeps its renumbered task, and how its lanes divide the work."""

    def for_each(self, count: Value) -> AbstractContextManager[Value]:
        """Emit a loop over `range(count)`, in any order. Its stores are visible to all lanes afterwards."""

    def get_values(self, level: Value) -> Pointer: ...

    def get_root_domain(self, level: Value) -> Pointer: ...

    def get_support(self, level: Value, other: Value, value: Value) -> Pointer: ...


def emit_renumbering(builder: FunctionBuilder, task: TaskSource, destination: TaskDestination) -> None:
    with destination.for_each(task.root_level) as index:
        values = destination.get_values(index + 1)
        remaining_values = builder.declare_local(task.shared_values | task.domains[index])
        with builder.for_(0, LANE_BITS) as bit:  # unused entries get 64
            values[bit] = remaining_values.load().count_trailing_zeros().cast(U8)
            remaining_values.store(remaining_values.load() & remaining_values.load() - 1)

    with builder.for_(1, task.root_level + 1) as other_level:
        renumber_values = _prepare_renumbering(builder, destination.get_values(other_level))
        destination.get_root_domain(other_level).store(renumber_values(task.domains[other_level - 1]))
        column = task.supports + task.variables[other_level - 1]
        with destination.for_each((task.root_level - other_level) * LANE_BITS) as index:
            level, value = other_level + 1 + (index >> 4), index & LANE_BITS - 1
            table_value = destination.get_values(level)[value].cast(U64) & WORD_BITS - 1
            support = column[(task.variables[level - 1] * WORD_BITS + table_value) * task.table_width]
            destination.get_support(level, other_level, value).store(renumber_values(support))


def _prepare_renumbering(builder: FunctionBuilder, values: Pointer) -> Callable[[Value], Value]:
    """Return a function from a 64-bit domain to the 16-bit domain whose bit i stands for `values[i]`."""
    vector_type = VectorType(U64, LANE_BITS)
    indexes = values.load(VectorType(U8, LANE_BITS)).cast(vector_type)
    bits = (indexes < WORD_BITS).select(builder.to_value(1, vector_type) << indexes, 0)
    return lambda domain: (domain.broadcast(LANE_BITS) & bits).not_equals(0).bitcast(U16)


class _CpuDestination(Workspace):
    def __init__(self, memory: Pointer, layout: Layout, root_offset: Value) -> None:
        super().__init__(memory, layout)
        self._root = self.pool + root_offset

    def for_each(self, count: Value) -> AbstractContextManager[Value]:
        return count.builder.for_(0, count)

    def get_root_domain(self, level: Value) -> Pointer:
        return self._root + (level - 1) * COLUMN_WORDS

    def get_support(self, level: Value, other: Value, value: Value) -> Pointer:
        return self.get_supports(level, other) + value


def emit_setup(module: Any, layout: Layout) -> None:
    """Emit `setup(workspace, supports, task)`, which starts a task on a CPU.

    `task` is 64-bit words: the table width, the root level, the offset of that level in the pool, the
    shared values, the variables, and their domains. See `TaskSource`.
    """
    builder = FunctionBuilder(module, "setup", [POINTER] * 3)
    supports, words = builder.get_pointer_argument(1, U64), builder.get_pointer_argument(2, U64)
    table_width, root_level, root_offset, shared_values = (words[index] for index in range(HEADER_WORDS))
    variables = words + HEADER_WORDS
    workspace = _CpuDestination(builder.get_pointer_argument(0, U8), layout, root_offset)

    with builder.for_(0, LEVEL_COUNT) as level:
        workspace.sizes[level] = 0
    workspace.sizes[root_level] = 1
    workspace.root_level.store(root_level)
    workspace.next_level.store(root_level)
    workspace.is_all_different.store(shared_values.not_equals(0).cast(U64))
    with builder.for_((root_level >> 2).min(layout.path_length), layout.path_length) as path_word:
        workspace.get_root_domain(root_level + 1 + path_word - (root_level >> 2)).store(0)

    task = TaskSource(supports, table_width, root_level, variables, variables + root_level, shared_values)
    emit_renumbering(builder, task, workspace)
    builder.return_(0)
