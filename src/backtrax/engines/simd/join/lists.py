"""Builds each list from the lists with one value fewer.

For each value v of a set, its list gets those nodes of the set without v that are compatible with v, extended
by v. The lists of whole halves are the longest and are needed once, so only the shorter ones are stored.
"""

from backtrax.codegen.builder import BOOL, U8, U32, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.join.layout import HALF_SIZE, VARIABLE_COUNT, JoinWorkspace
from backtrax.engines.simd.targets.base import ShuffleTarget


class ListBuilder:
    def __init__(self, builder: FunctionBuilder, target: ShuffleTarget, workspace: JoinWorkspace) -> None:
        self._builder, self._target, self._workspace = builder, target, workspace

    def emit_stored_lists(self, node_limit: Value) -> Value:
        """Return the size of the pool. If it exceeds `node_limit`, lists are missing."""
        builder, workspace = self._builder, self._workspace
        set_limit = workspace.get_set_limit()
        pool_size = builder.declare_local(1)  # the empty assignment is a zero that nothing overwrites
        with builder.block() as exit_if, builder.for_(0, 2) as half:
            entry = workspace.get_entry(half, builder.to_value(0))
            entry[0], entry[1] = 0, 1
            with builder.for_(1, workspace.get_half_size(half)) as set_size:
                # A join visits the sets of half 1 in descending order, so its lists are stored in that order.
                inversion, complement_size = (
                    half * (set_limit - 1),
                    workspace.state[VARIABLE_COUNT] - set_size,
                )
                cursor = builder.declare_local(
                    get_first_set(half.equals(0).select(set_size, complement_size))
                )
                with builder.while_(lambda: cursor.load() < set_limit):
                    value_set, start = cursor.load() ^ inversion, pool_size.load()
                    pool_size.store(self.emit_list(half, set_size, value_set, start))
                    entry = workspace.get_entry(half, value_set)
                    entry[0], entry[1] = start.cast(U32), pool_size.load().cast(U32)
                    exit_if(pool_size.load() > node_limit)
                    cursor.store(compute_next_set(cursor.load()))
        return pool_size.load()

    def emit_list(self, half: Value, set_size: Value, value_set: Value, start: Value) -> Value:
        """Write the list of `value_set` to the pool from `start`, and return its end."""
        builder, workspace, digit = self._builder, self._workspace, set_size - 1
        slot, end = half * HALF_SIZE + digit, builder.declare_local(start)
        remaining_values = builder.declare_local(value_set & workspace.domains[slot].cast(U64))
        with builder.while_(lambda: remaining_values.load().not_equals(0)):
            values = remaining_values.load()
            remaining_values.store(values & values - 1)
            value = _find_lowest_bit(values)
            source = workspace.get_entry(half, value_set ^ values ^ remaining_values.load())
            self._emit_children(source, workspace.get_filter(slot, value), value << digit * 4, end)
        return end.load()

    def _emit_children(self, source: Pointer, filter_rows: Pointer, new_digit: Value, end: Pointer) -> None:
        builder, target, pool = self._builder, self._target, self._workspace.pool
        lane_count, source_end = target.dword_type.count, source[1].cast(U64)
        even_row, odd_row = target.repeat_row(filter_rows[0]), target.repeat_row(filter_rows[1])
        new_digits, offset = (
            new_digit.cast(U32).broadcast(lane_count),
            builder.declare_local(source[0].cast(U64)),
        )
        with builder.loop() as break_if:  # one step for an empty source is cheaper than a branch
            nodes = (pool + offset.load()).load(target.dword_type)
            even_digits, odd_digits = split_digits(nodes)
            conflicts = target.shuffle_bytes(even_row, even_digits) | target.shuffle_bytes(
                odd_row, odd_digits
            )
            bitmask = (conflicts.bitcast(nodes.type) & 0x08040201).equals(0).to_bitmask()
            (pool + end.load()).store(target.compact_dwords(nodes, bitmask) | new_digits)
            end.increment(bitmask.popcount())
            offset.increment(lane_count)
            break_if(offset.load() >= source_end)
        lanes_beyond_source = bitmask >> source_end + lane_count - offset.load()
        end.store(end.load() - lanes_beyond_source.popcount())


def split_digits(words: Value) -> tuple[Value, Value]:
    """Return the low and the high hexadecimal digit of each byte of a vector of 32-bit words, as bytes."""
    byte_type = VectorType(U8, 4 * words.type.count)
    return (words & 0x0F0F0F0F).bitcast(byte_type), (words >> 4 & 0x0F0F0F0F).bitcast(byte_type)


def get_first_set(set_size: Value) -> Value:
    return (set_size.builder.to_value(1) << set_size) - 1


def compute_next_set(value_set: Value) -> Value:
    """Return the next larger integer with as many set bits."""
    filled = value_set | value_set - 1
    return filled + 1 | (~filled & filled + 1) - 1 >> _find_lowest_bit(value_set) + 1


def _find_lowest_bit(mask: Value) -> Value:
    """`mask` must not be 0."""
    return mask.builder.call("llvm.cttz.i64", U64, mask, mask.builder.to_value(1, BOOL))
