"""The parsed form of an answer: a solution count, boards, or both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

type BoardRow = int | tuple[int, ...]
"""The 0-based column of the row's queen or, if the row has no queen or several, a tuple of columns."""

type Board = tuple[BoardRow, ...]
type BoardArray = NDArray[np.signedinteger]
"""One board per row of the array, or a single board, with exactly one queen in each board row."""

type Square = tuple[int, int]

MAX_EXAMPLE_BOARDS = 10


class Notation(Enum):
    GRID = auto()
    MATRIX = auto()
    FLAT = auto()
    PAIRS = auto()


@dataclass(frozen=True, eq=False)
class Answer:
    count: int | None = None
    """0 for any wording of "No solution"."""

    boards: Sequence[Board] | BoardArray = ()
    base: int = 0
    """The index of the first row and column in the text: 0 or 1."""

    notation: Notation | None = None
    secondary_boards: Sequence[Board] = ()
    """Boards that the text also prints in a second notation."""

    has_debug_output: bool = False
    has_partial_boards: bool = False
    """Whether the debug output includes intermediate boards of the search."""

    parse_error: str = ""
    """Why a text with no count and no board does not mean "No solution"."""

    @property
    def has_solutions(self) -> bool:
        return bool(self.count or len(self.boards))


def make_row(columns: Sequence[int]) -> BoardRow:
    return columns[0] if len(columns) == 1 else tuple(columns)


def make_board(queens: Sequence[Square], n: int) -> Board:
    rows: list[list[int]] = [[] for _ in range(max([n, *(row + 1 for row, _ in queens)]))]
    for row, column in queens:
        rows[row].append(column)
    return tuple(map(make_row, rows))


def iterate_queens(board: Board) -> Iterator[Square]:
    for row, columns in enumerate(board):
        for column in columns if isinstance(columns, tuple) else [columns]:
            yield row, column


def count_queens(board: Board) -> int:
    return len(board) + sum([len(row) - 1 for row in board if isinstance(row, tuple)])


def is_well_formed(board: Board | BoardArray, n: int) -> bool:
    """Return whether `board` has `n` rows, each with one queen in a column from 0 to `n - 1`."""
    return len(board) == n and all(not isinstance(row, tuple) and 0 <= row < n for row in board)


def infer_base(has_zero: bool, has_n: bool) -> int:
    return int(has_n and not has_zero)
