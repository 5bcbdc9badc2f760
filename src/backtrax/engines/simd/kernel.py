"""Schedules search steps on a CPU.

Each level is a stack of nodes. A pass loads a batch of them into registers, one per lane, and repeats:

1. expand every lane's node by one value (`expansion.py`),
2. refill the lanes whose node has no value left,
3. compact the promising children onto the level below.

So a node is stored once and loaded once, however many values it has.

The next pass is at the deepest level that holds `PASS_NODES` nodes, or else at the shallowest nonempty
level. That keeps the lanes full.
"""

from typing import Any

from backtrax.codegen.builder import POINTER, U8, U16, U64, FunctionBuilder, Pointer, Value
from backtrax.engines.simd.expansion import build_children
from backtrax.engines.simd.layout import MAX_REGISTER_NODES, PASS_NODES, Layout, Workspace, get_capacity
from backtrax.engines.simd.limits import MAX_LISTED_SOLUTIONS
from backtrax.engines.simd.node_stack import DelayedNodeStack, NodeStack, SolutionCounter
from backtrax.engines.simd.targets.base import Target

type NodeBatch = list[Pointer]
"""One vector of nodes, as a local variable for each word."""


class SearchEmitter:
    """Emits `search(workspace, step_limit)`, which resumes the workspace's task for about `step_limit` steps.

    A counting kernel returns the number of solutions that it found. A listing kernel stores them at level 0,
    stops when that is full, and returns the number of steps.
    """

    def __init__(self, module: Any, target: Target, layout: Layout) -> None:
        self.builder = builder = FunctionBuilder(module, "search", [POINTER, U64])
        self.target, self.layout = target, layout
        self.workspace = Workspace(builder.get_pointer_argument(0, U8), layout)
        self.solution_count, self.step_count = builder.declare_local(0), builder.declare_local(0)

    def emit_search(self) -> None:
        builder, sizes, last_level = self.builder, self.workspace.sizes, self.layout.last_level
        level, root_level = (
            builder.declare_local(self.workspace.next_level.load()),
            self.workspace.root_level.load(),
        )
        with builder.while_(
            lambda: (
                (level.load() >= last_level)
                & (self.step_count.load() < builder.get_argument(1))
                & (sizes[0] <= MAX_LISTED_SOLUTIONS)
            )
        ):
            # Separate code for each level keeps a batch in registers.
            builder.switch(level.load(), range(last_level, self.layout.depth + 1), self._emit_pass)
            level.store((level.load() - 1).max(last_level))
            with builder.while_(lambda: (level.load() < root_level) & (sizes[level.load()] < PASS_NODES)):
                level.increment()
            with builder.while_(lambda: (level.load() >= last_level) & sizes[level.load()].equals(0)):
                level.increment(-1)
        self.workspace.next_level.store(level.load())
        builder.return_((self.step_count if self.layout.listing else self.solution_count).load())

    def _emit_pass(self, level: int) -> None:
        """Expand nodes until `level` is empty or the level below it is full."""
        builder, target, workspace, sizes = self.builder, self.target, self.workspace, self.workspace.sizes
        columns, size = self.layout.get_columns(level), sizes[level]
        table = [
            target.load_supports(workspace.get_supports(level, other_level))
            for other_level in range(1, level)
        ]
        is_all_different = workspace.is_all_different.load().cast(U16).broadcast(target.lane_count)
        batches = self._load_batches(columns, size)
        loaded_count = builder.declare_local(target.lane_count * len(batches))
        stop = size.max(loaded_count.load() + 1)  # at least one step, even if the batches hold every node
        children = self._create_output(level - 1)

        with builder.while_(
            lambda: (loaded_count.load() < stop) & (children.size.load() <= get_capacity(level - 1))
        ):
            for batch in batches:
                stack_top = workspace.pool + (size - loaded_count.load())
                loaded_count.increment(
                    self._emit_step(level, batch, table, is_all_different, stack_top, children)
                )
            self.step_count.increment(len(batches))
        children.flush()

        parents = NodeStack(target, workspace, columns, size - size.min(loaded_count.load()))
        for batch in batches:  # unfinished nodes return to their stack
            words = [word.load() for word in batch]
            parents.push(words, words[level - 1].not_equals(0))
        sizes[level], sizes[level - 1] = parents.size.load(), children.size.load()

    def _emit_step(
        self,
        level: int,
        batch: NodeBatch,
        table: list[Any],
        is_all_different: Value,
        stack_top: Pointer,
        children: NodeStack,
    ) -> Value:
        """Return the number of lanes that were refilled."""
        children.begin_step()
        target, columns, words = self.target, self.layout.get_columns(level), [word.load() for word in batch]
        domain, path = words[level - 1], words[level:]
        value, words[level - 1] = target.pop_value(domain, level)
        is_idle = words[level - 1].equals(0)
        load_column, unrefilled = target.prepare_refill(is_idle, stack_top), list(range(len(words)))

        def refill_word(index: int) -> None:
            unrefilled.remove(index)
            batch[index].store(is_idle.select(load_column(columns[index]), words[index]))

        def finish_word(index: int, child_word: Value) -> None:
            children.stage_word(index, child_word)
            refill_word(index)

        refill_word(level - 1)  # first, since the next step depends on it
        child, is_promising = list[Value](), domain.not_equals(0)
        if level > 1:
            supports = target.look_up(table, value)
            child, is_promising = build_children(
                target, words, level, supports, is_all_different, finish_word
            )
        for index in list(unrefilled):
            refill_word(index)
        children.push(child + self._extend_path(path, level, domain), is_promising)
        return target.to_bitmask(is_idle).popcount()

    def _create_output(self, level: int) -> NodeStack:
        arguments = self.target, self.workspace, self.layout.get_columns(level), self.workspace.sizes[level]
        if level < self.layout.last_level and not self.layout.listing:
            return SolutionCounter(*arguments, self.solution_count)
        return DelayedNodeStack(*arguments) if self.target.delays_compaction else NodeStack(*arguments)

    def _load_batches(self, columns: list[int], size: Value) -> list[NodeBatch]:
        """Load the top of a stack. Lanes below its bottom get zeros, and stay idle."""
        target, stack_top = self.target, self.workspace.pool + size
        node_count = target.get_batch_count(len(columns)) * target.lane_count
        assert node_count <= MAX_REGISTER_NODES
        return [
            [
                self.builder.declare_local((stack_top + (column + start)).load(target.vector_type))
                for column in columns
            ]
            for start in range(-node_count, 0, target.lane_count)
        ]

    def _extend_path(self, path: list[Value], level: int, domain: Value) -> list[Value]:
        """Return the path words with the lowest value of `domain` as the digit of `level`."""
        if not self.layout.listing:
            return []
        digit = domain.count_trailing_zeros() << 4 * ((level - 1) % 4)
        return [digit, *path] if level % 4 == 0 else [path[0] | digit, *path[1:]]
