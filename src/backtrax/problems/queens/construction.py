"""Solutions without a search: an explicit pattern for any size, and random boards in about linear time.

A random board gives every open row a distinct column. A queen is *fixed* once its diagonals are clear, and
*pending* until then. A pending queen swaps columns with any other if that fixes it, which may leave the
other pending. There are so many diagonals that few swaps are needed.
"""

import random
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain

lazy import numpy as np

from backtrax.core.monitor import SearchMonitor
from backtrax.problems.queens.conditions import Conditions

MAX_LIST_SIZE = 500_000  # a longer list takes longer to build than NumPy does to import
MAX_FAILURES = 8  # consecutive ones, before the board is considered too constrained
MAX_STALLED_SWAPS = 30_000  # the last few queens of a huge board take about 200 attempts each
MAX_SCALAR_ROWS = 4000  # with more open rows, NumPy first fixes all but `MAX_PENDING_ROWS`
MAX_PENDING_ROWS = 32
CHUNK_SIZE, HASH_TABLE_SIZE = 1 << 16, 1 << 20


def construct_solution(n: int) -> Sequence[int]:
    """Return two runs of knight's moves, the odd columns and then the even ones. `n` is at least 4.

    The runs share a diagonal if `n % 6` is 2 or 3, and a few queens then move.
    """
    odd_columns, even_columns = range(1, n, 2), range(0, n, 2)
    runs_by_remainder = {
        2: [odd_columns, even_columns[1::-1], even_columns[3:], even_columns[2:3]],
        3: [odd_columns[1:], odd_columns[:1], even_columns[2:], even_columns[:2]],
    }
    runs = runs_by_remainder.get(n % 6, [odd_columns, even_columns])
    if n <= MAX_LIST_SIZE:
        return list(chain(*runs))
    return np.concatenate([np.arange(run.start, run.stop, run.step, dtype=np.intc) for run in runs]).data


def sample_boards(conditions: Conditions, seed: int, monitor: SearchMonitor) -> Iterator[Sequence[int]]:
    """Yield random solutions, which may repeat. Stop if the board proves too constrained."""
    rng, failure_count = random.Random(seed), 0
    is_solvable = not conditions and conditions.n >= 4
    while failure_count < MAX_FAILURES or is_solvable:
        sampler = _Sampler(conditions, rng, monitor)
        is_large = len(conditions.unassigned_rows) > MAX_SCALAR_ROWS
        failure_count += 1
        if sampler.repair_by_swaps(sampler.assign_vectorized() if is_large else sampler.assign_shuffled()):
            failure_count = 0
            yield memoryview(sampler.board)


class _Sampler:
    def __init__(self, conditions: Conditions, rng: random.Random, monitor: SearchMonitor) -> None:
        self.conditions, self.rng, self.monitor = conditions, rng, monitor
        self.board = array("i", [0]) * conditions.n
        for row, column in conditions.placed:
            self.board[row] = column
        # A negative `row - column` indexes from the end, where no other diagonal lies.
        self.diagonals, self.antidiagonals = bytearray(2 * conditions.n), bytearray(2 * conditions.n)
        for index in conditions.closed_diagonals:
            self.diagonals[index] = 1
        for index in conditions.closed_antidiagonals:
            self.antidiagonals[index] = 1

    def assign_shuffled(self) -> list[int]:
        """Assign the columns at random, and return the pending rows, which are all of them."""
        rows, columns = list(self.conditions.unassigned_rows), list(self.conditions.unused_columns)
        self.rng.shuffle(columns)
        for row, column in zip(rows, columns, strict=True):
            self.board[row] = column
        self.rng.shuffle(rows)
        return rows

    def assign_vectorized(self) -> list[int]:
        """Reshuffle the columns of the pending queens until few remain, and return their rows."""
        conditions, n = self.conditions, self.conditions.n
        # Unlike NumPy's `Generator`, `RandomState` guarantees the same numbers in every version.
        shuffle = np.random.RandomState(np.random.PCG64(self.rng.getrandbits(64))).shuffle
        board = np.frombuffer(self.board, np.intc)
        diagonals, antidiagonals = (
            np.frombuffer(self.diagonals, bool),
            np.frombuffer(self.antidiagonals, bool),
        )
        rows, columns = (
            np.array(indices, np.intc) if conditions.given else np.arange(n, dtype=np.intc)
            for indices in (conditions.unassigned_rows, conditions.unused_columns)
        )
        blocked_indexes = np.array([*sorted(row * n + column for row, column in conditions.blocked), n * n])
        owners = np.zeros(HASH_TABLE_SIZE, np.intc)
        while True:
            shuffle(columns)
            is_pending = np.ones(len(rows), bool)
            for start in range(0, len(rows), CHUNK_SIZE):
                if self.monitor.is_due:
                    self.monitor.poll()
                r, c = rows[start : start + CHUNK_SIZE], columns[start : start + CHUNK_SIZE]
                board[r] = c
                fixed_indexes = np.flatnonzero(~(diagonals[r - c] | antidiagonals[r + c]))
                if conditions.blocked:
                    squares = r[fixed_indexes].astype(np.int64) * n + c[fixed_indexes]
                    fixed_indexes = fixed_indexes[
                        blocked_indexes[blocked_indexes.searchsorted(squares)] != squares
                    ]
                for lines in (r - c, r + c):  # of the queens whose lines hash to one slot, the last is kept
                    slots = lines[fixed_indexes] & (HASH_TABLE_SIZE - 1)
                    owners[slots] = fixed_indexes
                    fixed_indexes = fixed_indexes[owners[slots] == fixed_indexes]
                diagonals[r[fixed_indexes] - c[fixed_indexes]] = antidiagonals[
                    r[fixed_indexes] + c[fixed_indexes]
                ] = True
                is_pending[start + fixed_indexes] = False
            rows, columns = rows[is_pending], columns[is_pending]
            if len(rows) <= MAX_PENDING_ROWS or is_pending.all():
                return list(rows.tolist())

    def repair_by_swaps(self, pending: list[int]) -> bool:
        """Return whether every queen is fixed in the end."""
        board, diagonals, antidiagonals, monitor = (
            self.board,
            self.diagonals,
            self.antidiagonals,
            self.monitor,
        )
        rows, blocked_squares, draw_random = (
            self.conditions.unassigned_rows,
            self.conditions.blocked,
            self.rng.random,
        )
        pending_set = set(pending)
        remaining_attempts = max_attempts = min(MAX_STALLED_SWAPS, 10 * len(rows) ** 2)
        while pending and remaining_attempts:
            remaining_attempts -= 1
            if monitor.is_due:
                monitor.poll()
            index = int(draw_random() * len(pending))
            row, other_row = pending[index], rows[int(draw_random() * len(rows))]
            column, vacated_column = board[other_row], board[row]
            if diagonals[row - column] or antidiagonals[row + column] or (row, column) in blocked_squares:
                continue
            board[row], board[other_row] = column, vacated_column
            diagonals[row - column] = antidiagonals[row + column] = 1
            was_other_fixed = other_row not in pending_set
            pending_set.remove(row)
            if was_other_fixed:
                diagonals[other_row - column] = antidiagonals[other_row + column] = 0
                if (
                    diagonals[other_row - vacated_column]
                    or antidiagonals[other_row + vacated_column]
                    or (other_row, vacated_column) in blocked_squares
                ):
                    pending[index] = other_row
                    pending_set.add(other_row)
                    continue
                diagonals[other_row - vacated_column] = antidiagonals[other_row + vacated_column] = 1
            pending[index] = pending[-1]
            pending.pop()
            remaining_attempts = max_attempts
        return not pending
