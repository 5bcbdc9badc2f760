"""Finds attacking queens and malformed rows, in time and memory linear in the board size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtrax.checker.boards.answer import Board, BoardArray, Square, iterate_queens
from backtrax.checker.verdict import format_count
from backtrax.core.phrase import Phrase

CHUNK_LENGTH = 1 << 18
SLOPES = (0, 1, -1)
"""`column - slope * row` is constant along a column, a diagonal and an antidiagonal."""

WRONG_QUEEN_COUNT = Phrase("it has {2}, and needs {1:,}", ko="퀸이 {1:,}개여야 하는데 {0:,}개입니다")
EMPTY_ROW = Phrase("row {} has no queen", ko="{}행에 퀸이 없습니다")
ATTACK = Phrase("{0} shares {2} with {1}{3}", ko="{0}의 퀸과 {1}의 퀸이 서로 공격합니다{3}")


class Violation(NamedTuple):
    message: str
    attacking_pair: tuple[Square, Square] | None = None


def to_board_array(boards: Sequence[Board] | BoardArray, n: int) -> BoardArray:
    """Convert `boards`, filling each malformed board with -1."""
    if isinstance(boards, np.ndarray):
        return boards
    malformed_board, columns = (-1,) * n, set(range(n))
    return np.array(
        [b if len(b) == n and columns.issuperset(b) else malformed_board for b in boards], np.int32
    )


def compute_solution_mask(boards: BoardArray, n: int) -> NDArray[np.bool_]:
    """Return whether each of `boards` has `n` queens, no two of which attack each other."""
    if boards.shape[1] != n:
        return np.zeros(len(boards), bool)
    mask: NDArray[np.bool_] = (boards.min(axis=1) >= 0) & (boards.max(axis=1) < n)
    if n > 32:
        return np.array(
            [in_range and not _find_attack(board) for in_range, board in zip(mask, boards, strict=True)]
        )
    step = CHUNK_LENGTH // n
    for start in range(0, len(boards), step):  # each line is one bit, and n queens must set n distinct bits
        columns = boards[start : start + step].T.astype(np.int64, order="C")
        for slope in SLOPES:
            bits = 1 << (columns + _compute_line_offsets(slope, 0, n, n)[:, None])
            mask[start : start + step] &= bits.sum(axis=0) == np.bitwise_or.reduce(bits)
    return mask


def describe_violation(board: Board | BoardArray, n: int, base: int) -> Violation:
    """Explain why `board`, which must not be a solution, is invalid."""
    if isinstance(board, tuple):
        for row, queens in enumerate(board):
            if isinstance(queens, tuple) and queens:
                return _describe_attack((row, queens[0]), (row, queens[1]), base)
    empty_count = board.count(()) if isinstance(board, tuple) else 0
    if len(board) != n or empty_count == n:
        rows = f" in {format_count(len(board), 'row')}" * (0 < empty_count < len(board) or len(board) > n)
        queen_count = len(board) - empty_count
        return Violation(
            WRONG_QUEEN_COUNT.format_all(queen_count, n, format_count(queen_count, "queen") + rows)
        )
    if empty_count and isinstance(board, tuple):
        return Violation(EMPTY_ROW.format_all(board.index(()) + base))
    columns = np.asarray(board)
    if (is_outside := (columns < 0) | (columns >= n)).any():
        row = int(is_outside.argmax())
        bounds = f"columns run from {base} to {n - 1 + base}"
        return Violation(f"({row + base}, {int(columns[row]) + base}) is off the board: {bounds}")
    first_square, second_square = ((row, int(columns[row])) for row in _find_attack(columns))
    return _describe_attack(first_square, second_square, base)


def render_attack(board: Board, n: int, base: int, pair: tuple[Square, Square]) -> Iterator[str]:
    """Yield the lines of a drawing of `board`, with the queens of `pair` in brackets and joined by a line."""
    cells = dict.fromkeys(iterate_queens(board), " Q ")
    (row, column), (last_row, last_column) = pair
    row_step, column_step = int(last_row > row), (last_column > column) - (last_column < column)
    stroke = (" / ", " | ", " \\ ")[column_step + 1] if row_step else "---"
    for step in range(1, max(last_row - row, abs(last_column - column))):
        cells.setdefault((row + step * row_step, column + step * column_step), stroke)
    cells |= dict.fromkeys(pair, "[Q]")
    yield "   " + "".join(f"{column + base:>2} " for column in range(n)).rstrip()
    for row in range(n):
        yield f"{row + base:>2} " + "".join(cells.get((row, column), " . ") for column in range(n)).rstrip()


def _compute_line_offsets(slope: int, start: int, stop: int, n: int) -> NDArray[np.int64]:
    """Return what to add to a column in rows `start:stop` to get the 0-based index of its line of `slope`."""
    return (n - 1) * (slope > 0) - slope * np.arange(start, stop, dtype=np.int64)


def _find_attack(columns: BoardArray) -> tuple[int, ...]:
    """Return the rows (attacker, attacked) of the first queen attacked from above, or () if there is none."""
    n = len(columns)
    attacks = []
    for slope in SLOPES:
        is_occupied = np.zeros(2 * n, bool)
        for start in range(0, n, CHUNK_LENGTH):
            stop = min(start + CHUNK_LENGTH, n)
            lines = columns[start:stop] + _compute_line_offsets(slope, start, stop, n)
            sorted_lines = np.sort(lines)
            if is_occupied[sorted_lines].any() or (sorted_lines[1:] == sorted_lines[:-1]).any():
                is_first = np.zeros(len(lines), bool)
                is_first[np.unique(lines, return_index=True)[1]] = True
                row = start + int((is_occupied[lines] | ~is_first).argmax())
                earlier_lines = columns[:row] - slope * np.arange(row, dtype=np.int32)
                attacks.append((row, int((earlier_lines == int(columns[row]) - slope * row).argmax())))
                break
            is_occupied[sorted_lines] = True
    return min(attacks, default=())[::-1]


def _describe_attack(first: Square, second: Square, base: int) -> Violation:
    (row1, column1), (row2, column2) = ((row + base, column + base) for row, column in (first, second))
    line = f"row {row1}" if row1 == row2 else f"column {column1}" if column1 == column2 else "a diagonal"
    equation = f": |{column2} - {column1}| = {row2} - {row1}" * (line == "a diagonal")
    return Violation(ATTACK.format_all((row2, column2), (row1, column1), line, equation), (first, second))
