from collections.abc import Callable, Sequence

from backtrax.codegen.builder import BOOL, U16, U32, Pointer, Value, VectorType
from backtrax.engines.simd.targets.base import ShuffleTarget


class Avx512(ShuffleTarget):
    """Every primitive is one permutation per word. The first AVX-512 CPUs lack VBMI2, and use AVX2."""

    name, lane_count = "avx512", 32
    architectures = ("x86_64",)
    features = ("avx512f", "avx512bw", "avx512vl", "avx512vbmi2", "avx512bitalg", "avx512vpopcntdq", "popcnt")

    def get_batch_count(self, word_count: int) -> int:
        """As many as fit the 32 registers, with room for a child."""
        return min(max(20 // word_count, 1), 3)

    def look_up_word(self, supports: Pointer, index: Value) -> Value:
        return self._permute_words(supports.load(self.vector_type), index)

    def compact(self, words: Sequence[Value], bitmask: Value, top: Pointer, columns: Sequence[int]) -> None:
        # Compressing each word takes twice as long as permuting it, and compressing to memory far longer.
        indexes = self._move_indexes("compress", range(32), bitmask.cast(U32).bitcast(VectorType(BOOL, 32)))
        for word, column in zip(words, columns, strict=True):
            (top + column).store(self._permute_words(word, indexes))

    def prepare_refill(self, mask: Value, top: Pointer) -> Callable[[int], Value]:
        indexes = self._move_indexes("expand", range(31, -1, -1), mask)
        return lambda column: self._permute_words((top + (column - 32)).load(self.vector_type), indexes)

    def shuffle_bytes(self, table: Value, indexes: Value) -> Value:
        return table.builder.call("llvm.x86.avx512.pshuf.b.512", table.type, table, indexes)

    def compact_dwords(self, dwords: Value, bitmask: Value) -> Value:
        operands = (
            dwords,
            dwords.builder.to_value(0, dwords.type),
            bitmask.cast(U16).bitcast(VectorType(BOOL, 16)),
        )
        return dwords.builder.call("llvm.x86.avx512.mask.compress.v16i32", dwords.type, *operands)

    def _permute_words(self, table: Value, indexes: Value) -> Value:
        return table.builder.call("llvm.x86.avx512.permvar.hi.512", self.vector_type, table, indexes)

    def _move_indexes(self, instruction: str, indexes: range, mask: Value) -> Value:
        operands = mask.builder.to_vector(indexes, U16), mask.builder.to_value(0, self.vector_type), mask
        return mask.builder.call(f"llvm.x86.avx512.mask.{instruction}.v32i16", self.vector_type, *operands)
