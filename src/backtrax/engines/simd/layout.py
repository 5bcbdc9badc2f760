"""The memory layout of a workspace. Each thread has one.

Level k is a stack of the nodes that have k unassigned variables, stored as columns of 16-bit words. A task
starts as one node at its root level.

    level 3     domain 1 | domain 2 | domain 3 | path words ...
    level 2     domain 1 | domain 2 | path words ...
    level 1     domain 1 | path words ...
    level 0     path words ...                     (the solutions)

Only a listing kernel has path words and levels 1 and 0. The path is one little-endian integer whose
hexadecimal digit k - 1 is the value of variable k, so sorting the paths sorts the solutions.
"""

from itertools import accumulate
from typing import NamedTuple

from backtrax.codegen.builder import U8, U16, U32, U64, Operand, Pointer, Value
from backtrax.engines.simd.limits import LANE_BITS, MAX_LISTED_SOLUTIONS, MAX_VARIABLES

PASS_NODES = 1024  # the stack size that justifies a pass
MAX_REGISTER_NODES = 96

# One round of steps may exceed a level's capacity, and stores write whole vectors. The rest of the padding
# stays zero: a pass that reads below the bottom of the next column gets nodes with no values.
PADDING = MAX_REGISTER_NODES + 64 + 2 * MAX_REGISTER_NODES
COLUMN_WORDS, SOLUTION_COLUMN_WORDS = 2 * PASS_NODES + PADDING, MAX_LISTED_SOLUTIONS + PADDING
assert COLUMN_WORDS % 64 == 32, "an odd number of cache lines spreads the columns over the cache sets"

SUPPORT_ROW_WORDS = 32  # one cache line
LEVEL_COUNT = MAX_VARIABLES + 1
QUEUE_SLOT_BYTES = 64 * (MAX_VARIABLES + MAX_VARIABLES // 4)  # the widest node with its path
RADIX = 256  # of the sort of solutions

# Byte offsets. Every region from SIZES on starts on a cache line.
NEXT_LEVEL, ROOT_LEVEL, IS_ALL_DIFFERENT, SIZES = 0, 8, 16, 64
VALUES = SIZES + 8 * 64
SUPPORTS = VALUES + LANE_BITS * 64
QUEUE = SUPPORTS + SUPPORT_ROW_WORDS * LEVEL_COUNT * (LEVEL_COUNT - 1)
POOL = QUEUE + 2 * QUEUE_SLOT_BYTES
assert POOL % 64 == 0


def get_capacity(level: int) -> int:
    """A pass stops when the level that it fills holds more nodes than this."""
    return 2 * PASS_NODES if level else MAX_LISTED_SOLUTIONS


class KernelMode(NamedTuple):
    listing: bool
    depth: int
    """The maximum number of unassigned variables in a task."""


class Layout:
    def __init__(self, mode: KernelMode) -> None:
        self.listing, self.depth = mode
        self.last_level = 1 if self.listing else 2
        self.path_length = -(-self.depth // 4) if self.listing else 0
        self._level_starts = [0, *accumulate(map(self._count_level_words, range(self.depth + 1)))]
        self.sort_offset = POOL + 2 * self._level_starts[-1]
        self.size = self.sort_offset + (4 * (RADIX + 2 * SOLUTION_COLUMN_WORDS) if self.listing else 0)

    def get_columns(self, level: int) -> list[int]:
        """Return the offset of each column of `level`, in words from the start of the pool."""
        start, end = self._level_starts[level : level + 2]
        return list(range(start, end, COLUMN_WORDS if level else SOLUTION_COLUMN_WORDS))

    def _count_level_words(self, level: int) -> int:
        column_count = level + max(self.path_length - level // 4, 0)
        return column_count * (COLUMN_WORDS if level else SOLUTION_COLUMN_WORDS)


class Workspace:
    """Pointers to the regions of a workspace, in generated code."""

    def __init__(self, memory: Pointer, layout: Layout) -> None:
        self.next_level = (memory + NEXT_LEVEL).cast(U64)
        """The level of the next pass. The task is finished when it is below `Layout.last_level`."""

        self.root_level = (memory + ROOT_LEVEL).cast(U64)
        self.is_all_different = (memory + IS_ALL_DIFFERENT).cast(U64)
        self.sizes = (memory + SIZES).cast(U64)
        """The number of nodes at each level."""

        self.queue = memory + QUEUE
        """Two slots for children that await compaction."""

        self.pool = (memory + POOL).cast(U16)
        self.sort_buffer = (memory + layout.sort_offset).cast(U32)
        self._memory = memory

    def get_values(self, level: Value) -> Pointer:
        """For each bit of the variable's 16-bit domain, the index of that value in the support tables."""
        return (self._memory + level * LANE_BITS + VALUES).cast(U8)

    def get_supports(self, level: Operand, other: Operand) -> Pointer:
        """For each value of variable `level`, the compatible values of the lower variable `other`."""
        row = ((level - 1) * (level - 2) >> 1) + other - 1  # type: ignore[operator]
        return (self._memory + SUPPORTS).cast(U16) + row * SUPPORT_ROW_WORDS
