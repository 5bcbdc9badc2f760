"""The reference solver for N-Queens: the classic bitmask DFS, which shares no code with the engines."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from backtrax.checker.boards.answer import Board, BoardArray
from backtrax.checker.boards.conflicts import Violation, compute_solution_mask, describe_violation
from backtrax.checker.boards.verdicts import BoardOracle
from backtrax.checker.verdict import Finding, Verdict
from backtrax.parallel.context import SearchContext
lazy from backtrax.compiler.decorator import jit

MAX_COUNTED_SIZE = 18
MAX_INTERPRETED_SIZE = 12
PREFIX_ROWS = 3
BATCH_SIZE = 16

type Prefix = tuple[int, ...]


class QueensOracle(BoardOracle):
    def __init__(self, n: int, context: SearchContext) -> None:
        self.n, self._context = n, context
        self.is_count_quick = n <= MAX_INTERPRETED_SIZE
        self._prefix_counts: dict[Prefix, int] | None = None

    def compute_solution_mask(self, boards: BoardArray) -> NDArray[np.bool_]:
        return compute_solution_mask(boards, self.n)

    def describe_violation(self, board: Board | BoardArray, base: int) -> Violation:
        return describe_violation(board, self.n, base)

    def has_solution(self) -> bool:
        return self.n >= 4 or bool(self.count_solutions())  # a construction exists for every n >= 4

    def count_solutions(self) -> int | None:
        return sum(self._count_by_prefix().values()) if self.n <= MAX_COUNTED_SIZE else None

    def check_uncountable(self, count: int) -> Finding:
        if count % 2:
            return Finding(
                Verdict.WRONG, f"it counts {count:,}, but solutions come in pairs of mirror images"
            )
        return super().check_uncountable(count)

    def find_missing(self, solutions: BoardArray) -> tuple[Iterator[Sequence[int]], int] | None:
        total = self.count_solutions()
        return None if total is None else (self._iterate_missing(solutions), total)

    def _iterate_missing(self, solutions: BoardArray) -> Iterator[Prefix]:
        """Search only below the prefixes that have too few of the sorted `solutions`."""
        start = 0
        for prefix, expected_count in self._count_by_prefix().items():
            window = solutions[start : start + expected_count]
            matching_boards = window[(window[:, : len(prefix)] == prefix).all(axis=1)]
            start += len(matching_boards)
            if len(matching_boards) < expected_count:
                listed_boards = set(map(tuple, matching_boards.tolist()))
                yield from (
                    board for board in extend_prefix(self.n, self.n, prefix) if board not in listed_boards
                )

    def _count_by_prefix(self) -> dict[Prefix, int]:
        """Return the solution count for each placement of the first rows, in sorted order."""
        if self._prefix_counts is None:
            prefixes = extend_prefix(self.n, min(self.n, PREFIX_ROWS))
            canonical_by_prefix = {
                prefix: min(prefix, tuple(self.n - 1 - c for c in prefix)) for prefix in prefixes
            }
            distinct_prefixes = sorted(set(canonical_by_prefix.values()))
            counts = dict(zip(distinct_prefixes, self._count_subtrees(distinct_prefixes), strict=True))
            self._prefix_counts = {prefix: counts[key] for prefix, key in canonical_by_prefix.items()}
        return self._prefix_counts

    def _count_subtrees(self, prefixes: list[Prefix]) -> Iterator[int]:
        full_mask, states = (1 << self.n) - 1, list(map(_compute_attacks, prefixes))
        if self.n <= MAX_INTERPRETED_SIZE:
            yield from _count_batch(full_mask, states)
            return
        yield from jit(_count_batch)(full_mask, states[:1])  # compiles once, before the threads start
        batches = list(map(list, batched(states[1:], BATCH_SIZE, strict=False)))
        pool = ThreadPoolExecutor(self._context.max_threads)
        try:
            for index, counts in enumerate(
                pool.map(lambda batch: jit(_count_batch)(full_mask, batch), batches)
            ):
                yield from counts
                if self._context.monitor.is_due:
                    self._context.monitor.poll(index / len(batches))
        finally:
            pool.shutdown(cancel_futures=True)


def extend_prefix(n: int, row_count: int, prefix: Prefix = ()) -> Iterator[Prefix]:
    """Yield every conflict-free extension of `prefix` to `row_count` rows, in lexicographic order."""
    if len(prefix) == row_count:
        yield prefix
        return
    columns, left, right = _compute_attacks(prefix)
    for column in range(n):
        if not (columns | left | right) >> column & 1:
            yield from extend_prefix(n, row_count, (*prefix, column))


def _compute_attacks(prefix: Prefix) -> tuple[int, int, int]:
    """Return the bitmasks of the next row's squares that are attacked by column and by each diagonal."""
    columns = left = right = 0
    for column in prefix:
        queen = 1 << column
        columns, left, right = columns | queen, (left | queen) >> 1, (right | queen) << 1
    return columns, left, right


def _count_batch(full_mask: int, states: list[tuple[int, int, int]]) -> list[int]:
    return [_count_completions(full_mask, columns, left, right) for columns, left, right in states]


def _count_completions(full_mask: int, columns: int, left: int, right: int) -> int:
    total, free_mask = int(columns == full_mask), full_mask & ~(columns | left | right)
    while free_mask:
        queen = free_mask & -free_mask
        free_mask ^= queen
        total += _count_completions(full_mask, columns | queen, (left | queen) >> 1, (right | queen) << 1)
    return total
