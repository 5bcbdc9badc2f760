"""The memory of a join. Each thread has one workspace.

A task's values are renumbered from 0, and a value set is a bit mask. A node is a consistent assignment of the
first variables of a half, as a 32-bit word whose hexadecimal digit i is the value of variable i. A list holds
all the nodes of one half with one value set.
"""

from itertools import accumulate
from math import factorial

from backtrax.codegen.builder import U8, U16, U32, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.limits import LANE_BITS, MAX_JOIN_VARIABLES

HALF_SIZE = MAX_JOIN_VARIABLES // 2
ROW = VectorType(U8, LANE_BITS)
"""One byte for each value: the table of a byte shuffle."""

MAX_LIST_NODES = factorial(HALF_SIZE) + 64  # the kernel reads and writes past the end of a list

_REGION_BYTES = {
    "state": 64,
    "filters": MAX_JOIN_VARIABLES * LANE_BITS * 2 * LANE_BITS,
    "conflicts": MAX_JOIN_VARIABLES * LANE_BITS * LANE_BITS,
    "pair_supports": HALF_SIZE * 256 * LANE_BITS,
    "group_supports": MAX_LIST_NODES * LANE_BITS,
    "directory": 2 * 8 << MAX_JOIN_VARIABLES,
    "pool": 4 * 3 * MAX_LIST_NODES,  # one stored list beyond the limit, and the lists of both halves
}
*_STARTS, _MIN_BYTES = accumulate(_REGION_BYTES.values(), initial=0)
_OFFSETS = dict(zip(_REGION_BYTES, _STARTS, strict=True))

# Indexes of 64-bit words of the state.
VARIABLE_COUNT, NEXT_SET, POOL_SIZE, DOMAINS = range(4)


def get_workspace_size(node_limit: int) -> int:
    """Return the number of bytes for a pool that stores `node_limit` nodes."""
    return _MIN_BYTES + 4 * node_limit


class JoinWorkspace:
    """Pointers to the regions of a workspace, which is the first argument of the generated function.

    Variable i of half h has the slot `h * HALF_SIZE + i`.
    """

    def __init__(self, builder: FunctionBuilder) -> None:
        memory = builder.get_pointer_argument(0, U8)
        regions = {name: memory + offset for name, offset in _OFFSETS.items()}
        self.state = regions["state"].cast(U64)
        self.domains = (self.state + DOMAINS).cast(U16)
        """By slot."""

        self.conflicts = regions["conflicts"].cast(ROW)
        """By slot and value. Byte u has bit j set if it conflicts with u in variable j of the other half."""

        self.pair_supports = regions["pair_supports"].cast(ROW)
        """By half, byte of a node, and the content of that byte: the complement of its digits' conflicts."""

        self.group_supports = regions["group_supports"].cast(ROW)
        self.pool = regions["pool"].cast(U32)
        self._filters, self._directory = regions["filters"].cast(ROW), regions["directory"].cast(U64)

    def get_filter(self, slot: Value, value: Value) -> Pointer:
        """Return two rows. Byte u of row r has bit j set if `value` conflicts with u in digit `2 * j + r`."""
        return self._filters + slot * (2 * LANE_BITS) + value * 2

    def get_entry(self, half: Value, value_set: Value) -> Pointer:
        """Return the address of a stored list's start and end in the pool."""
        return (self._directory + (half << MAX_JOIN_VARIABLES) + value_set).cast(U32)

    def get_half_size(self, half: Value) -> Value:
        return self.state[VARIABLE_COUNT] + half >> 1

    def get_set_limit(self) -> Value:
        """Return the bound above all value sets."""
        return self.state.builder.to_value(1) << self.state[VARIABLE_COUNT]
