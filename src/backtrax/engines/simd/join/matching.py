"""Counts the compatible pairs of two lists.

The shorter list is cut into groups of eight nodes. A group has a row for each variable of the other half,
whose byte u has a bit for each of its nodes that supports value u. The longer list is cut into vectors of
bytes, one vector for each variable. A byte shuffle then tests one variable of all those nodes against a
whole group, and the set bits of the AND over the variables are the solutions.
"""

from functools import reduce
from operator import and_

from backtrax.codegen.builder import U8, U32, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.join.layout import HALF_SIZE, ROW, JoinWorkspace
from backtrax.engines.simd.join.lists import split_digits
from backtrax.engines.simd.limits import LANE_BITS
from backtrax.engines.simd.targets.base import ShuffleTarget

GROUP_SIZE = 8
GROUP_PAIR = VectorType(U32, 2 * LANE_BITS // 4)
"""Groups are built two at a time, and their rows alternate in memory."""


class PairCounter:
    def __init__(self, builder: FunctionBuilder, target: ShuffleTarget, workspace: JoinWorkspace) -> None:
        self._builder, self._target, self._workspace = builder, target, workspace
        self._lane_count: int = target.dword_type.count
        self._counts = builder.declare_local(0, VectorType(U64, self._lane_count // 2))

    def get_total(self) -> Value:
        return self._counts.load().sum_lanes()

    def emit_matching(self, start: Value, middle: Value, end: Value) -> Value:
        """Count the pairs of the two lists between these pool offsets. Return the number of steps."""
        first_size, second_size, pool = middle - start, end - middle, self._workspace.pool
        is_second_shorter = second_size < first_size
        short_size, long_size = first_size.min(second_size), first_size.max(second_size)
        group_count = short_size + (GROUP_SIZE - 1) >> 3
        with self._builder.if_(short_size > 0):
            self._emit_groups(pool + is_second_shorter.select(middle, start), short_size, is_second_shorter)
            last_row = self._get_rows(group_count - 1)
            node_mask = self._builder.to_value(255) >> group_count * GROUP_SIZE - short_size
            last_row.store(last_row.load() & node_mask.cast(U8).broadcast(LANE_BITS))
            self._emit_scan(pool + is_second_shorter.select(start, middle), long_size, group_count)
        return group_count * long_size >> (4 * self._lane_count).bit_length() - 1

    def _get_rows(self, group: Value) -> Pointer:
        """Return the group's first row. Row j follows at index `2 * j`."""
        return self._workspace.group_supports + ((group >> 1) * (2 * HALF_SIZE) + (group & 1))

    def _emit_groups(self, nodes: Pointer, node_count: Value, half: Value) -> None:
        workspace = self._workspace
        pair_supports = workspace.pair_supports + half.cast(U64) * (4 * 256)
        with self._builder.for_(0, node_count, 2 * GROUP_SIZE) as start:

            def compute_supports(index: int) -> Value:
                pairs = (nodes + start + index).cast(U8)
                return reduce(and_, ((pair_supports + pairs[byte])[256 * byte] for byte in range(4)))

            rows = [
                compute_supports(index)
                .shuffle(range(2 * LANE_BITS), compute_supports(index + GROUP_SIZE))
                .bitcast(GROUP_PAIR)
                for index in range(GROUP_SIZE)
            ]
            for variable, row in enumerate(_transpose(rows, field_bits=1)):
                (workspace.group_supports + start).cast(GROUP_PAIR)[variable] = row

    def _emit_scan(self, nodes: Pointer, node_count: Value, group_count: Value) -> None:
        builder, target, lane_count = self._builder, self._target, self._lane_count
        byte_count = 4 * lane_count
        node_indexes = builder.to_vector(
            [byte % 4 * lane_count + byte // 4 for byte in range(byte_count)], U8
        )
        with builder.for_(0, node_count, byte_count) as start:
            vectors = [(nodes + start + lane_count * index).load(target.dword_type) for index in range(4)]
            columns = [
                column for pairs in _transpose(vectors, field_bits=8) for column in split_digits(pairs)
            ]
            last_index = ((node_count - start).min(byte_count) - 1).cast(U8).broadcast(byte_count)
            columns[0] |= last_index - node_indexes & 0x80  # a lane beyond the list looks up 0
            row_offset = builder.declare_local(0)
            with builder.for_(0, group_count):
                rows = (self._workspace.group_supports.cast(U8) + row_offset.load()).cast(ROW)
                row_offset.store(row_offset.load() + 0xF0 & ~0xE0)  # 0, 16, 256, 272, 512 and so on
                supports = (
                    target.shuffle_bytes(target.repeat_row(rows[2 * index]), values)
                    for index, values in enumerate(columns)
                )
                self._counts.increment(reduce(and_, supports).bitcast(self._counts.element_type).popcount())


def _transpose(vectors: list[Value], field_bits: int) -> list[Value]:
    """Move field j of vector i to field i of vector j, within each run of `len(vectors)` fields."""
    vectors, distance = list(vectors), len(vectors)
    while distance := distance // 2:
        shift = distance * field_bits
        mask = sum(1 << bit for bit in range(32) if not bit & shift)
        for low in (index for index in range(len(vectors)) if not index & distance):
            difference = (vectors[low] >> shift ^ vectors[low + distance]) & mask
            vectors[low] ^= difference << shift
            vectors[low + distance] ^= difference
    return vectors
