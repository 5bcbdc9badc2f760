"""The primitives that the kernel needs from an instruction set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from backtrax.codegen.builder import U8, U16, U32, Pointer, Type, Value, VectorType


class Target(ABC):
    """Also the `NodeFormat` of every CPU: word k - 1 of a node is the domain of variable k."""

    name: str
    lane_count: int

    architectures: Sequence[str] = ()
    """As in LLVM target triples. Empty means any."""

    features: Sequence[str] = ()
    """The LLVM names of the required instruction set extensions."""

    delays_compaction = False
    """Whether to use a `DelayedNodeStack`."""

    def __repr__(self) -> str:
        return self.name

    @property
    def vector_type(self) -> Type:
        return VectorType(U16, self.lane_count)

    def get_batch_count(self, word_count: int) -> int:
        """Return how many vectors of nodes to interleave, to hide the latency of a refill."""
        return 1

    def to_bitmask(self, mask: Value) -> Value:
        """Return a 64-bit integer with one bit for each true lane, in the form that `compact` takes."""
        return mask.to_bitmask()

    def count_values(self, domain: Value) -> Value:
        return domain.popcount()

    def count_words(self, level: int) -> int:
        return level

    def pop_value(self, top_word: Value, level: int) -> tuple[Any, Value]:
        return self.index_lowest_value(top_word), top_word & top_word - 1

    def look_up(self, table: Sequence[Any], index: Any) -> Iterator[Value]:
        return (self.look_up_word(supports, index) for supports in table)

    def track_empty_domains(self, summary: Value | None, word: Value) -> Value:
        return word if summary is None else summary.min(word)

    def are_nonempty(self, summary: Value | None, top_word: Value, level: int) -> Value:
        return self.track_empty_domains(summary, top_word).not_equals(0)

    def unite_domains(self, lower_words: Value | None, top_word: Value, level: int) -> Value:
        assert lower_words is not None
        return lower_words

    def index_lowest_value(self, domain: Value) -> Any:
        """Return the lowest value in each lane, in the form that `look_up_word` takes."""
        return domain.count_trailing_zeros()

    def load_supports(self, words: Pointer) -> Any:
        """Return a table of 16 words, in the form that `look_up_word` takes."""
        return words

    @abstractmethod
    def look_up_word(self, supports: Any, index: Any) -> Value:
        """Return `supports[index]` in every lane. The result for an empty domain is unspecified."""

    @abstractmethod
    def compact(self, words: Sequence[Value], bitmask: Value, top: Pointer, columns: Sequence[int]) -> None:
        """Store the selected lanes of each word contiguously at `top + column`, within one vector."""

    @abstractmethod
    def prepare_refill(self, mask: Value, top: Pointer) -> Callable[[int], Value]:
        """Return a function that loads the entries just below `top + column` into the `mask` lanes."""


class ShuffleTarget(Target):
    """A target with a byte shuffle, which the join kernel needs. A dword is a 32-bit word."""

    @property
    def dword_type(self) -> Type:
        return VectorType(U32, self.lane_count // 2)

    def repeat_row(self, row: Value) -> Value:
        """Fill a vector with copies of 16 bytes."""
        return row.shuffle([*range(16)] * (self.lane_count // 8))

    @abstractmethod
    def shuffle_bytes(self, table: Value, indexes: Value) -> Value:
        """Look up each 16 bytes of `indexes` in the same 16 bytes of `table`. The index 128 + i yields 0."""

    @abstractmethod
    def compact_dwords(self, dwords: Value, bitmask: Value) -> Value:
        """Move the lanes of `bitmask` to the front. The other lanes of the result are unspecified."""


def load_compact_shuffle(bitmask: Value) -> Value:
    """Return the byte shuffle that moves the words of an 8-bit `bitmask` to the front."""
    return load_shuffle(_list_compact_sources, bitmask)


def load_refill_shuffle(bitmask: Value) -> Value:
    """Return the byte shuffle that moves the last words to the lanes of an 8-bit `bitmask`."""
    return load_shuffle(_list_refill_sources, bitmask)


def _list_compact_sources(bitmask: int) -> list[int]:
    return [lane for lane in range(8) if bitmask >> lane & 1]


def _list_refill_sources(bitmask: int) -> list[int]:
    return [7 - (bitmask % 2**lane).bit_count() for lane in range(8)]


def load_shuffle(list_sources: Callable[[int], list[int]], bitmask: Value) -> Value:
    shuffle_table = _build_shuffles(list_sources)
    return bitmask.builder.declare_global(list_sources.__name__, len(shuffle_table), shuffle_table).cast(
        VectorType(U8, 16)
    )[bitmask]


@cache
def _build_shuffles(list_sources: Callable[[int], list[int]]) -> bytes:
    shuffles = (
        bytes(2 * lane + byte for lane in list_sources(mask) for byte in (0, 1)) for mask in range(256)
    )
    return b"".join(shuffle.ljust(16, b"\0") for shuffle in shuffles)
