"""Where a pass of the CPU kernel puts its children. Every method emits code."""

from collections.abc import Sequence

from backtrax.codegen.builder import U32, U64, Pointer, Value, VectorType
from backtrax.engines.simd.layout import QUEUE_SLOT_BYTES, Workspace
from backtrax.engines.simd.targets.base import Target


class NodeStack:
    """A step calls `begin_step`, `stage_word` for its first words, and `push`. A pass ends in `flush`."""

    def __init__(self, target: Target, workspace: Workspace, columns: list[int], size: Value) -> None:
        self._target, self._workspace, self._columns = target, workspace, columns
        self.size = size.builder.declare_local(size)

    def begin_step(self) -> None:
        pass

    def stage_word(self, index: int, word: Value) -> None:
        pass

    def push(self, words: Sequence[Value], mask: Value) -> None:
        """Push the nodes in the `mask` lanes."""
        self._compact(words, self._target.to_bitmask(mask))

    def flush(self) -> None:
        pass

    def _compact(self, words: Sequence[Value], bitmask: Value) -> None:
        self._target.compact(words, bitmask, self._workspace.pool + self.size.load(), self._columns)
        self.size.increment(bitmask.popcount())


class DelayedNodeStack(NodeStack):
    """Compacts each step's nodes two steps later, from a queue in memory.

    The addresses of a compaction are the last results of a step. Without the delay, the loads of the next
    steps wait for them, and the children occupy registers meanwhile.
    """

    def __init__(self, target: Target, workspace: Workspace, columns: list[int], size: Value) -> None:
        super().__init__(target, workspace, columns, size)
        self._slot_offset, self._older_bitmask, self._newer_bitmask = map(size.builder.declare_local, [0] * 3)

    def begin_step(self) -> None:
        self._slot_offset.store(self._slot_offset.load() ^ QUEUE_SLOT_BYTES)
        self._slot = (self._workspace.queue + self._slot_offset.load()).cast(self._target.vector_type)
        self._compact([self._slot[index] for index in range(len(self._columns))], self._older_bitmask.load())
        self._older_bitmask.store(self._newer_bitmask.load())
        self._staged_count = 0

    def stage_word(self, index: int, word: Value) -> None:
        self._slot[index], self._staged_count = word, index + 1

    def push(self, words: Sequence[Value], mask: Value) -> None:
        for index in range(self._staged_count, len(words)):
            self.stage_word(index, words[index])
        self._newer_bitmask.store(self._target.to_bitmask(mask))

    def flush(self) -> None:
        with self.size.builder.for_(0, 2):
            self.begin_step()


class SolutionCounter(NodeStack):
    """Takes the place of level 1 in a counting kernel: each value of the last variable is a solution."""

    def __init__(
        self, target: Target, workspace: Workspace, columns: list[int], size: Value, total: Pointer
    ) -> None:
        super().__init__(target, workspace, columns, size)
        self._total, self._lane_counts = (
            total,
            size.builder.declare_local(0, VectorType(U32, target.lane_count)),
        )

    def push(self, words: Sequence[Value], mask: Value) -> None:
        self._lane_counts.increment(self._target.count_values(words[0]).cast(self._lane_counts.element_type))

    def flush(self) -> None:
        self._total.increment(self._lane_counts.load().sum_lanes().cast(U64))
