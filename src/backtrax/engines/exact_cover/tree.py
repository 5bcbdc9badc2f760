"""The search tree of an exact cover matrix. A task is a path of option indexes."""

import ctypes
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

from backtrax.core.monitor import SearchMonitor
from backtrax.core.tree import sum_with_timeout
from backtrax.engines.exact_cover.kernel import (
    CHUNK_ITEMS,
    MAX_DENSE_ITEMS,
    NO_ITEM,
    CoverKernel,
    Frame,
    ItemField,
    Register,
)
from backtrax.engines.simd.compiler import compile_functions
from backtrax.engines.simd.targets.selection import select_target
from backtrax.model.exact_cover import CoverMatrix, list_indexes
from backtrax.util.memory import allocate_private_memory

STEPS_PER_TIME_SLICE = 4_000_000  # about 10 ms
SMALL_COUNT_SECONDS = 0.03

type CoverTask = tuple[int, ...]


class CoverTree:
    """A `SearchTree`. Checkpoints rely on `CoverMatrix.select_item`, which must therefore never change."""

    releases_gil = True

    def __init__(self, matrix: CoverMatrix) -> None:
        self.matrix = matrix
        colored_items = (item for option in matrix.options for item, color in option if color)
        self.dense_count = min(MAX_DENSE_ITEMS, min(colored_items, default=matrix.item_count))
        self.word_count = -(-self.dense_count // 64) or 1

    @cached_property
    def packed_options(self) -> tuple[bytes, bytes, bytes]:
        """The kernel's `masks`, `offsets` and `entries`."""
        masks, offsets, entries = bytearray(), array("I", [0]), array("I")
        for option in self.matrix.options:
            masks += self.pack_dense_items(item for item, _ in option)
            entries.extend(number for entry in option if entry[0] >= self.dense_count for number in entry)
            offsets.append(len(entries))
        return bytes(masks), offsets.tobytes(), entries.tobytes()

    def pack_dense_items(self, items: Iterable[int]) -> bytes:
        mask = sum(1 << item for item in items if item < self.dense_count)
        return mask.to_bytes(8 * self.word_count, "little")

    def describe_engine(self) -> tuple[str, str | None]:
        return "exact_cover", select_target().name

    def compute_fingerprint(self) -> bytes:
        return f"exact cover {self.matrix.primary_count} {self.matrix.options}".encode()

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        partial_counts = self.create_worker().count(())
        return sum_with_timeout(partial_counts, SMALL_COUNT_SECONDS, monitor, exclude_longest_slice=True)

    def choose_variable_order(self) -> list[int]:
        return []

    def build_root_tasks(self, variable_order: Sequence[int], monitor: SearchMonitor) -> list[CoverTask]:
        return [()]

    def get_depth(self, task: CoverTask) -> int:
        return len(task)

    def estimate_log_size(self, task: CoverTask) -> int:
        return 0

    def serialize_task(self, task: CoverTask) -> bytes:
        return repr(task).encode()

    def create_worker(self) -> CoverWorker:
        return CoverWorker(self)


class CoverWorker:
    def __init__(self, tree: CoverTree) -> None:
        self._tree, self._matrix = tree, tree.matrix

    def split(self, task: CoverTask) -> list[CoverTask] | None:
        compatible, uncovered_items = self._matrix.apply_path(task)
        if len(uncovered_items) <= 1:
            return None
        options = (
            compatible & self._matrix.options_by_item[self._matrix.select_item(compatible, uncovered_items)]
        )
        return [(*task, option) for option in list_indexes(options)]

    def count(self, task: CoverTask) -> Iterator[int]:
        return self._iterate_counts(task, sys.maxsize)

    def iterate_paths(self) -> Iterator[list[int] | None]:
        """Yield every solution in order, and None after a time slice that found none."""
        frames, lists, _ = self._arrays
        for solution_count in self._iterate_counts((), 1):
            cursors = frames[
                Frame.SIZE + Frame.CURSOR : (frames[Register.DEPTH] + 1) * Frame.SIZE : Frame.SIZE
            ]
            yield [lists[cursor - 1] for cursor in cursors] if solution_count else None

    @cached_property
    def _arrays(self) -> tuple[memoryview, memoryview, memoryview]:
        """The kernel's `frames`, `lists` and `items`. Pages are committed on first use."""
        matrix = self._matrix
        sizes = (sum(item < matrix.primary_count for item, _ in option) for option in matrix.options)
        frame_count = min(matrix.primary_count // min(sizes, default=1), len(matrix.options)) + 2
        return (
            memoryview(allocate_private_memory(8 * Frame.SIZE * frame_count)).cast("Q"),
            memoryview(allocate_private_memory(4 * (len(matrix.options) * frame_count + 1))).cast("I"),
            memoryview(allocate_private_memory(4 * ItemField.SIZE * (matrix.item_count + 1))).cast("I"),
        )

    @cached_property
    def _run_kernel(self) -> Callable[[int, int], int]:
        matrix, dense_count = self._matrix, self._tree.dense_count
        chunk_count = -(-min(matrix.primary_count, dense_count) // CHUNK_ITEMS)
        shape = self._tree.word_count, chunk_count, matrix.item_count > dense_count
        functions = compile_functions(select_target(), CoverKernel, *shape)
        pointers = [ctypes.byref(ctypes.c_char.from_buffer(cells)) for cells in self._arrays]
        return partial(functions["search"], *pointers, *self._tree.packed_options)

    def _iterate_counts(self, task: CoverTask, solution_limit: int) -> Iterator[int]:
        """Yield the number of solutions that each call of the kernel finds below `task`."""
        self._load_root(task)
        frames = self._arrays[0]
        while frames[Register.DEPTH]:
            yield self._run_kernel(STEPS_PER_TIME_SLICE, solution_limit)

    def _load_root(self, task: CoverTask) -> None:
        (frames, lists, items), matrix, dense_count = self._arrays, self._matrix, self._tree.dense_count
        compatible_options, uncovered_mask = matrix.apply_path(task)
        options = array("I", list_indexes(compatible_options))
        lists[: len(options)] = options
        uncovered_items = set(uncovered_mask)
        for item in range(dense_count, matrix.primary_count):
            items[item * ItemField.SIZE + ItemField.IS_COVERED] = item not in uncovered_items
        frames[Register.DEPTH], frames[Register.DENSE_COUNT] = 1, dense_count
        frames[Register.PRIMARY_COUNT], frames[Frame.IS_SATURATED] = matrix.primary_count, 1
        root, mask = frames[Frame.SIZE :], array("Q", self._tree.pack_dense_items(uncovered_mask))
        root[Frame.START], root[Frame.END], root[Frame.ITEM] = 0, len(options), NO_ITEM
        root[Frame.UNCOVERED : Frame.UNCOVERED + len(mask)] = mask
