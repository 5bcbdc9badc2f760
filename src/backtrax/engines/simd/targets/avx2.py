from collections.abc import Callable, Sequence

from backtrax.codegen.builder import U8, U32, U64, Pointer, Value, VectorType
from backtrax.engines.simd.targets.base import (
    ShuffleTarget,
    load_compact_shuffle,
    load_refill_shuffle,
    load_shuffle,
)
from backtrax.model.tables import iterate_bits

BYTES = VectorType(U8, 32)

# AVX2 cannot count trailing zeros. The top four bits of this de Bruijn sequence differ after every shift.
DE_BRUIJN = 0b0000_1001_1010_1111
VALUES_BY_HASH = sorted(range(16), key=lambda value: DE_BRUIJN << value & 0xF000)

DWORD_SOURCES = b"".join(bytes(iterate_bits(mask)).ljust(8, b"\0") for mask in range(256))


class Avx2(ShuffleTarget):
    """The primitives on words are byte shuffles within each 128-bit half of a vector."""

    name, lane_count = "avx2", 16
    architectures = ("x86_64",)
    features = ("avx2", "popcnt")
    delays_compaction = True

    def get_batch_count(self, word_count: int) -> int:
        """As many as fit the 16 registers."""
        return 2 if word_count <= 4 else 1

    def index_lowest_value(self, domain: Value) -> tuple[Value, Value]:
        """The value's hash in the low bytes and in the high bytes. An index with its top bit set yields 0."""
        product = (domain ^ domain & domain - 1) * DE_BRUIJN
        return product >> 12 | -0x8000, product >> 4 | 0x80

    def load_supports(self, words: Pointer) -> list[Value]:
        """The low bytes and the high bytes, each in both halves, ordered by hash."""
        table = words.load(BYTES)
        return [table.shuffle([2 * value + byte for value in VALUES_BY_HASH] * 2) for byte in (0, 1)]

    def look_up_word(self, supports: list[Value], index: tuple[Value, Value]) -> Value:
        return self._shuffle_words(supports[0], index[0]) | self._shuffle_words(supports[1], index[1])

    def to_bitmask(self, mask: Value) -> Value:
        """Bytes 0 and 2 hold the two halves, which saves a move between them."""
        builder, zeros = mask.builder, mask.builder.to_value(0, self.vector_type)
        packed_bytes = builder.call("llvm.x86.avx2.packsswb", BYTES, mask.select(~zeros, 0), zeros)
        return builder.call("llvm.x86.avx2.pmovmskb", U32, packed_bytes).cast(U64)

    def count_values(self, domain: Value) -> Value:
        builder = domain.builder
        byte_counts = domain.bitcast(BYTES).popcount()
        return builder.call(
            "llvm.x86.avx2.pmadd.ub.sw", self.vector_type, byte_counts, builder.to_value(1, BYTES)
        )

    def compact(self, words: Sequence[Value], bitmask: Value, top: Pointer, columns: Sequence[int]) -> None:
        low, high = bitmask & 255, bitmask >> 16
        indexes = load_compact_shuffle(low).shuffle(range(32), load_compact_shuffle(high))
        middle = top + low.popcount()
        for word, column in zip(words, columns, strict=True):
            compacted_word = self._shuffle_words(word, indexes)
            (top + column).store(compacted_word.shuffle(range(8)))
            (middle + column).store(compacted_word.shuffle(range(8, 16)))

    def prepare_refill(self, mask: Value, top: Pointer) -> Callable[[int], Value]:
        """One load serves both halves: the high half's entries start where the low half's end."""
        bitmask = self.to_bitmask(mask)
        low, high = bitmask & 255, bitmask >> 16
        indexes = load_refill_shuffle(low).shuffle(range(32), load_shuffle(_list_expand_sources, high))
        middle = top - high.popcount()
        return lambda column: self._shuffle_words((middle + (column - 8)).load(BYTES), indexes)

    def shuffle_bytes(self, table: Value, indexes: Value) -> Value:
        return table.builder.call("llvm.x86.avx2.pshuf.b", BYTES, table, indexes)

    def compact_dwords(self, dwords: Value, bitmask: Value) -> Value:
        table = dwords.builder.declare_global("dword_sources", len(DWORD_SOURCES), DWORD_SOURCES)
        indexes = table.cast(VectorType(U8, 8))[bitmask].cast(dwords.type)
        return dwords.builder.call("llvm.x86.avx2.permd", dwords.type, dwords, indexes)

    def _shuffle_words(self, table: Value, indexes: Value) -> Value:
        return self.shuffle_bytes(table.bitcast(BYTES), indexes.bitcast(BYTES)).bitcast(self.vector_type)


def _list_expand_sources(bitmask: int) -> list[int]:
    return [(bitmask % 2**lane).bit_count() for lane in range(8)]
