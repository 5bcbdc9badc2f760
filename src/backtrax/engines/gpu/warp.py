"""An NVIDIA warp as a kernel target: 32 lanes that each hold one node, two domains per 32-bit word.

Variable k is in word (k - 1) // 2, in the low half if k is odd. An unused high half is 0.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import NamedTuple

from llvmlite import ir

from backtrax.codegen.builder import (
    BOOL,
    U8,
    U32,
    U64,
    VOID,
    FunctionBuilder,
    Operand,
    Pointer,
    Value,
    VectorType,
)

WARP_SIZE = 32
GLOBAL_SPACE, SHARED_SPACE = 1, 3


def count_words(level: int) -> int:
    return (level + 1) // 2


def get_shift(level: int) -> int:
    """Return the bit offset of variable `level` in its word."""
    return 0 if level % 2 else 16


class RowTable(NamedTuple):
    """Rows of 32-bit words, stored in column groups that each take one vector access.

    A row's offset is its index times `row_bytes`, the width of one group.
    """

    memory: Pointer
    row_count: int
    word_count: int
    row_bytes: int

    def load_row(self, offset: Value) -> list[Value]:
        vectors = [pointer.load() for pointer in self._iterate_groups(offset)]
        return [vector.extract(lane) for vector in vectors for lane in range(vector.type.count)][
            : self.word_count
        ]

    def store_row(self, offset: Value, words: Sequence[Value]) -> None:
        for pointer, group in zip(
            self._iterate_groups(offset), batched(words, self.row_bytes // 4, strict=False), strict=True
        ):
            pointer.store(offset.builder.build_vector(group, pointer.element_type))

    def _iterate_groups(self, offset: Value) -> Iterator[Pointer]:
        for index, group in enumerate(batched(range(self.word_count), self.row_bytes // 4, strict=False)):
            vector_type = VectorType(U32, 1 << (len(group) - 1).bit_length())
            yield (self.memory + offset + index * self.row_count * self.row_bytes).cast(vector_type)


class Warp:
    """The warp-level primitives, and the `NodeFormat` of a warp."""

    def __init__(self, builder: FunctionBuilder) -> None:
        self.builder, self._all_lanes = builder, builder.to_value(-1, U32)
        self.lane = self.read_register("laneid")
        self._lower_lanes = (builder.to_value(1, U32) << self.lane) - 1

    def read_register(self, name: str) -> Value:
        return self.builder.call(f"llvm.nvvm.read.ptx.sreg.{name}", U32)

    def to_global_pointer(self, address: Value) -> Pointer:
        return Pointer(
            self.builder, self.builder.ir.inttoptr(address.raw, ir.PointerType(addrspace=GLOBAL_SPACE)), U8
        )

    def ballot(self, condition: Value) -> Value:
        return self.builder.call("llvm.nvvm.vote.ballot.sync", U32, self._all_lanes, condition)

    def broadcast_first_lane(self, value: Value) -> Value:
        source_lane, last_lane = self.builder.to_value(0, U32), self.builder.to_value(WARP_SIZE - 1, U32)
        return self.builder.call(
            "llvm.nvvm.shfl.sync.idx.i32", U32, self._all_lanes, value, source_lane, last_lane
        )

    def synchronize(self) -> None:
        """Order the memory accesses of all lanes before this point ahead of those after it."""
        self.builder.call("llvm.nvvm.bar.warp.sync", VOID, self._all_lanes)

    def compute_rank(self, bitmask: Value) -> Value:
        """Return the number of lower lanes in `bitmask`."""
        return (bitmask & self._lower_lanes).popcount()

    def fetch_and_add(self, counter: Pointer, amount: Operand) -> Value:
        """Add `amount` once for the whole warp. Every lane gets the low 32 bits of the previous value."""
        previous_value = self.builder.declare_local(0, U32)
        with self.builder.if_(self.lane.equals(0)):
            previous_value.store(counter.increment_atomically(amount).cast(U32))
        return self.broadcast_first_lane(previous_value.load())

    @contextmanager
    def for_each(self, count: Value) -> Iterator[Value]:
        """Distribute `range(count)` over the lanes. The loop is uniform, so the warp stays converged."""
        with self.builder.for_(0, count, WARP_SIZE) as start:
            index = start + self.lane.cast(U64)
            with self.builder.if_(index < count):
                yield index
        self.synchronize()

    def count_words(self, level: int) -> int:
        return count_words(level)

    def is_exhausted(self, top_word: Value, level: int) -> Value:
        return top_word < 1 << get_shift(level)

    def pop_value(self, top_word: Value, level: int) -> tuple[Value, Value]:
        """The highest value, as its bit position in the word. The domain must not be empty."""
        leading_zeros = self.builder.call("llvm.ctlz.i32", U32, top_word, self.builder.to_value(1, BOOL))
        position = self.builder.to_value(31, U32) - leading_zeros
        return position, self.builder.call("llvm.nvvm.zext.clamp", U32, top_word, position)

    def look_up(self, table: RowTable, index: Value) -> list[Value]:
        return table.load_row(index * table.row_bytes)

    def track_empty_domains(self, summary: Value | None, word: Value) -> Value:
        """Subtracting 1 from a domain sets a top bit that was clear only if the domain is empty."""
        borrow_bits = word - 0x10001 & ~word
        return borrow_bits if summary is None else summary | borrow_bits

    def are_nonempty(self, summary: Value | None, top_word: Value, level: int) -> Value:
        if level % 2 == 0:
            return (self.track_empty_domains(summary, top_word) & 0x80008000).equals(0)
        return (
            top_word.not_equals(0)
            if summary is None
            else top_word.not_equals(0) & (summary & 0x80008000).equals(0)
        )

    def unite_domains(self, lower_words: Value | None, top_word: Value, level: int) -> Value:
        pairs = self.builder.to_value(0, U32) if lower_words is None else lower_words
        return (pairs | pairs >> 16) & 0xFFFF if level % 2 else (pairs | top_word) << 16 | pairs & -0x10000

    def count_values(self, domain: Value) -> Value:
        return domain.popcount()
