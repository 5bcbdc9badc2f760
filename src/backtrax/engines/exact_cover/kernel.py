"""Algorithm X as machine code, on an explicit stack so that it can pause.

Each frame has its own list of the options that are compatible with the path, filtered from its parent's list,
so backtracking restores nothing. The first 512 items that have no colors are dense: an option's are one
bitmask, and their options are counted in vector lanes. The other items are sparse lists of entries.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import Any

from backtrax.codegen.builder import BOOL, POINTER, U8, U32, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.model.exact_cover import MAX_COMPARED_COUNT

MAX_DENSE_ITEMS = 512
CHUNK_ITEMS = 32
MIN_INCREMENTAL_CHUNKS = 4  # with fewer, recounting the options is faster than tracking the removed ones
NO_ITEM = 2**32 - 1
COUNT_VECTOR = VectorType(U8, CHUNK_ITEMS)


class Frame(IntEnum):
    """The 64-bit fields of a stack frame. Frame 1 is the root, and frame 0 holds the `Register` fields."""

    START = 0
    END = 1
    """The frame's compatible options are `lists[START:END]`."""
    CURSOR = 2
    """One past the chosen option."""
    ITEM = 3
    """The item to cover, or `NO_ITEM` on entry."""
    IS_SATURATED = 4
    """Whether one of `COUNTS` may be inexact. It is 1 in frame 0."""
    UNCOVERED = 8
    """A bitmask of the dense primary items that are uncovered."""
    COUNTS = UNCOVERED + MAX_DENSE_ITEMS // 64
    """For each dense primary item, a byte with its number of compatible options."""
    SIZE = COUNTS + MAX_DENSE_ITEMS // 8


class Register(IntEnum):
    DEPTH = 0
    """The current frame, or 0 when the search has ended."""
    DENSE_COUNT = 1
    PRIMARY_COUNT = 2


class ItemField(IntEnum):
    """The 32-bit fields of a sparse item."""

    IS_COVERED = 0
    OPTION_COUNT = 1
    CHOSEN_COLOR = 2
    """During filtering, 1 plus the color that the chosen option gives the item, and otherwise 0."""
    SIZE = 3


class CoverKernel:
    """Emits `search(frames, lists, items, masks, offsets, entries, step_limit, solution_limit)`.

    It returns the number of solutions that it found. If that is `solution_limit`, the frames up to
    `Register.DEPTH` hold the last one. Option `i` has `word_count` words of `masks`, and the (item, color)
    pairs from `offsets[i]` to `offsets[i + 1]` of `entries`.
    """

    def __init__(self, module: Any, word_count: int, chunk_count: int, has_sparse_items: bool) -> None:
        self.builder = builder = FunctionBuilder(module, "search", [POINTER] * 6 + [U64] * 2)
        self.word_count, self.chunk_count, self.has_sparse_items = word_count, chunk_count, has_sparse_items
        self.is_incremental = chunk_count >= MIN_INCREMENTAL_CHUNKS and not has_sparse_items
        self.frames, self.lists, self.items, self.masks, self.offsets, self.entries = (
            builder.get_pointer_argument(index, element_type)
            for index, element_type in enumerate([U64, U32, U32, U64, U32, U32])
        )
        self.depth = builder.declare_local(self.frames[Register.DEPTH])
        self.step_count, self.solution_count = builder.declare_local(0), builder.declare_local(0)
        with builder.while_(
            lambda: (
                self.depth.load().not_equals(0)
                & (self.step_count.load() < builder.get_argument(6))
                & (self.solution_count.load() < builder.get_argument(7))
            )
        ):
            self.emit_step(self.frames + self.depth.load() * Frame.SIZE)
        self.frames[Register.DEPTH] = self.depth.load()
        builder.return_(self.solution_count.load())

    def emit_step(self, frame: Pointer) -> None:
        """Advance `frame` to its next option and push the child, or else pop `frame`."""
        builder, end = self.builder, frame[Frame.END]
        cursor, is_new = builder.declare_local(frame[Frame.CURSOR]), frame[Frame.ITEM].equals(NO_ITEM)
        if self.has_sparse_items:
            with builder.if_(~is_new), self.for_each_entry(self.lists[cursor.load() - 1]) as (item, _):
                self.get_item(item)[ItemField.IS_COVERED] = 0
        with builder.if_(is_new):
            item, option_count = self.emit_item_selection(frame)
            frame[Frame.ITEM] = item
            self.solution_count.increment(item.equals(NO_ITEM).cast(U64))
            cursor.store((item.equals(NO_ITEM) | option_count.equals(0)).select(end, frame[Frame.START]))
        item = frame[Frame.ITEM]
        with builder.block() as break_if, builder.while_(lambda: cursor.load() < end):
            break_if(self.emit_contains(self.lists[cursor.load()], item))
            cursor.increment()
        has_option = cursor.load() < end
        with builder.if_(has_option):
            frame[Frame.CURSOR] = cursor.load() + 1
            self.emit_child(frame, frame + Frame.SIZE, self.lists[cursor.load()])
        self.depth.store(has_option.select(self.depth.load() + 1, self.depth.load() - 1))
        self.step_count.increment(end - frame[Frame.START] + 16)

    def emit_item_selection(self, frame: Pointer) -> tuple[Value, Value]:
        """Return the item that `CoverMatrix.select_item` would, or `NO_ITEM`, and its option count."""
        builder, counts = self.builder, self.emit_dense_counts(frame)
        # A key is an option count above an item index, so the minimum key identifies the item.
        minimum_key = builder.declare_local(MAX_COMPARED_COUNT << 32 | NO_ITEM)
        for chunk, count in enumerate(counts):
            uncovered_items = (frame + Frame.UNCOVERED).cast(U32)[chunk]
            masked_counts = _to_lanes(uncovered_items).select(count, MAX_COMPARED_COUNT)
            minimum = builder.call("llvm.vector.reduce.umin.v32i8", U8, masked_counts)
            matches = masked_counts.equals(
                minimum.broadcast(CHUNK_ITEMS)
            ).to_bitmask() & uncovered_items.cast(U64)
            key = minimum.cast(U64) << 32 | matches.count_trailing_zeros() + chunk * CHUNK_ITEMS
            minimum_key.store(matches.not_equals(0).select(key, -1).min(minimum_key.load()))

        if self.has_sparse_items:
            with (
                builder.for_(frame[Frame.START], frame[Frame.END]) as index,
                self.for_each_entry(self.lists[index]) as (item, _),
            ):
                (self.get_item(item) + ItemField.OPTION_COUNT).increment()
            with builder.for_(self.frames[Register.DENSE_COUNT], self.frames[Register.PRIMARY_COUNT]) as item:
                fields = self.get_item(item)
                key = fields[ItemField.OPTION_COUNT].min(MAX_COMPARED_COUNT).cast(U64) << 32 | item
                minimum_key.store(
                    fields[ItemField.IS_COVERED].equals(0).select(key, -1).min(minimum_key.load())
                )
                fields[ItemField.OPTION_COUNT] = 0
                self.step_count.increment()
        return minimum_key.load() & NO_ITEM, minimum_key.load() >> 32

    def emit_dense_counts(self, frame: Pointer) -> list[Value]:
        """Return the option counts of `frame`, as one vector per chunk of items."""
        builder, start, end = self.builder, frame[Frame.START], frame[Frame.END]
        counts = [builder.declare_local(0, COUNT_VECTOR) for _ in range(self.chunk_count)]

        def accumulate(intrinsic: str, first: Value, last: Value) -> None:
            with builder.for_(first, last) as index:
                chunks = self.get_mask(self.lists[index]).cast(U32)
                for chunk, count in enumerate(counts):
                    increments = _to_lanes(chunks[chunk]).cast(COUNT_VECTOR)
                    count.store(
                        builder.call(f"llvm.{intrinsic}.v32i8", COUNT_VECTOR, count.load(), increments)
                    )

        if not self.is_incremental:
            accumulate("uadd.sat", start, end)
            return [count.load() for count in counts]
        parent = frame - builder.to_value(Frame.SIZE)
        removed_end = start + parent[Frame.END] - parent[Frame.START]
        must_recount = parent[Frame.IS_SATURATED].not_equals(0) | (end - start < removed_end - end)
        with builder.if_(must_recount):
            accumulate("uadd.sat", start, end)
        with builder.if_(~must_recount):
            for chunk, count in enumerate(counts):
                count.store((parent + Frame.COUNTS).cast(COUNT_VECTOR)[chunk])
            accumulate("usub.sat", end, removed_end)
        results = [count.load() for count in counts]
        for chunk, result in enumerate(results):
            (frame + Frame.COUNTS).cast(COUNT_VECTOR)[chunk] = result
        frame[Frame.IS_SATURATED] = reduce(Value.max, results).equals(MAX_COMPARED_COUNT).to_bitmask()
        return results

    def emit_contains(self, option: Value, item: Value) -> Value:
        word = self.get_mask(option)[(item >> 6).min(self.word_count - 1)]
        is_contained = (word >> (item & 63) & 1).not_equals(0)
        if not self.has_sparse_items:
            return is_contained
        result = self.builder.declare_local(is_contained & (item < self.frames[Register.DENSE_COUNT]))
        with self.for_each_entry(option) as (other_item, _):
            result.store(result.load() | other_item.equals(item))
        return result.load()

    def emit_child(self, frame: Pointer, child: Pointer, chosen: Value) -> None:
        """Fill `child` with the options of `frame` that are compatible with `chosen`.

        If `is_incremental`, the other options follow them in `lists`.
        """
        builder, start = self.builder, frame[Frame.END]
        chosen_words = [self.get_mask(chosen)[word] for word in range(self.word_count)]
        end, last_index = builder.declare_local(start), start + start - 1
        with builder.for_(frame[Frame.START], start) as index:
            self.lists[end.load()] = option = self.lists[index]
            if self.is_incremental:
                self.lists[last_index - index + (end.load() - start)] = option
            overlaps = (self.get_mask(option)[word] & bits for word, bits in enumerate(chosen_words))
            end.increment(reduce(or_, overlaps).equals(0).cast(U64))
        if self.has_sparse_items:
            self.emit_sparse_filter(start, end, chosen)
        child[Frame.START], child[Frame.END], child[Frame.ITEM] = start, end.load(), NO_ITEM
        for word, bits in enumerate(chosen_words):
            child[Frame.UNCOVERED + word] = frame[Frame.UNCOVERED + word] & ~bits

    def emit_sparse_filter(self, start: Value, end: Pointer, chosen: Value) -> None:
        builder, unfiltered_end = self.builder, end.load()
        with self.for_each_entry(chosen) as (item, color):
            self.get_item(item)[ItemField.CHOSEN_COLOR] = color + 1
            self.get_item(item)[ItemField.IS_COVERED] = 1
        end.store(start)
        with builder.for_(start, unfiltered_end) as index:
            self.lists[end.load()] = option = self.lists[index]
            is_compatible = builder.declare_local(1, BOOL)
            with self.for_each_entry(option) as (item, color):
                chosen_color = self.get_item(item)[ItemField.CHOSEN_COLOR]
                has_same_color = color.not_equals(0) & chosen_color.equals(color + 1)
                is_compatible.store(is_compatible.load() & (chosen_color.equals(0) | has_same_color))
            end.increment(is_compatible.load().cast(U64))
        with self.for_each_entry(chosen) as (item, _):
            self.get_item(item)[ItemField.CHOSEN_COLOR] = 0

    @contextmanager
    def for_each_entry(self, option: Value) -> Iterator[tuple[Value, Value]]:
        """Yield the item and the color of each sparse entry of `option`."""
        with self.builder.for_(self.offsets[option], self.offsets[option + 1], 2) as index:
            yield self.entries[index].cast(U64), self.entries[index + 1]

    def get_mask(self, option: Value) -> Pointer:
        return self.masks + option.cast(U64) * self.word_count

    def get_item(self, item: Value) -> Pointer:
        return self.items + item * ItemField.SIZE


def _to_lanes(chunk: Value) -> Value:
    return chunk.bitcast(VectorType(BOOL, CHUNK_ITEMS))
