from collections.abc import Callable, Sequence

from backtrax.codegen.builder import U8, Pointer, Value, VectorType
from backtrax.engines.simd.targets.base import (
    ShuffleTarget,
    load_compact_shuffle,
    load_refill_shuffle,
    load_shuffle,
)

BYTES = VectorType(U8, 16)


class Neon(ShuffleTarget):
    """Every primitive is a byte table lookup, which all 64-bit Arm CPUs have."""

    name, lane_count = "neon", 8
    architectures = ("aarch64", "arm64")

    def load_supports(self, words: Pointer) -> list[Value]:
        return [words.load(BYTES), (words + 8).load(BYTES)]

    def look_up_word(self, supports: list[Value], index: Value) -> Value:
        return self._look_up_words(supports, index * 0x0202 + 0x0100)  # word i is bytes 2i and 2i + 1

    def compact(self, words: Sequence[Value], bitmask: Value, top: Pointer, columns: Sequence[int]) -> None:
        indexes = load_compact_shuffle(bitmask)
        for word, column in zip(words, columns, strict=True):
            (top + column).store(self._look_up_words([word], indexes))

    def prepare_refill(self, mask: Value, top: Pointer) -> Callable[[int], Value]:
        indexes = load_refill_shuffle(mask.to_bitmask())
        return lambda column: self._look_up_words([(top + (column - 8)).load(BYTES)], indexes)

    def shuffle_bytes(self, table: Value, indexes: Value) -> Value:
        return self._look_up_words([table], indexes).bitcast(BYTES)

    def compact_dwords(self, dwords: Value, bitmask: Value) -> Value:
        return self._look_up_words([dwords], load_shuffle(_list_dword_sources, bitmask)).bitcast(dwords.type)

    def _look_up_words(self, table: list[Value], indexes: Value) -> Value:
        operands = (vector.bitcast(BYTES) for vector in [*table, indexes])
        result = indexes.builder.call(f"llvm.aarch64.neon.tbl{len(table)}.v16i8", BYTES, *operands)
        return result.bitcast(self.vector_type)


def _list_dword_sources(bitmask: int) -> list[int]:
    return [word for word in range(8) if bitmask >> word // 2 & 1]
