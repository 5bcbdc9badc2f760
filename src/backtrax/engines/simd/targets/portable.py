from collections.abc import Callable, Sequence

from backtrax.codegen.builder import U16, Pointer, Value
from backtrax.engines.simd.targets.base import Target


class Portable(Target):
    """One lane, for any CPU. The search step is still branch-free."""

    name, lane_count = "portable", 1

    def look_up_word(self, supports: Pointer, index: Value) -> Value:
        return (supports + index.bitcast(U16)).load(self.vector_type)

    def compact(self, words: Sequence[Value], bitmask: Value, top: Pointer, columns: Sequence[int]) -> None:
        for word, column in zip(words, columns, strict=True):  # the next node overwrites a masked one
            (top + column).store(word)

    def prepare_refill(self, mask: Value, top: Pointer) -> Callable[[int], Value]:
        return lambda column: (top + (column - 1)).load(self.vector_type)
