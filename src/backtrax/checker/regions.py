"""Checks a regions puzzle, or an answer to it."""

from collections.abc import Sequence
from typing import BinaryIO

from backtrax.checker.boards.answer import Answer, make_board
from backtrax.checker.boards.puzzle import PuzzleChecker
from backtrax.checker.verdict import Form
from backtrax.formats.regions import find_queens
from backtrax.parallel.context import SearchContext
from backtrax.problems.regions import Regions

MAX_DRAWING_BYTES = 1_000_000


class RegionsChecker(PuzzleChecker):
    requires_unique_solution = True

    def __init__(self, arguments: Sequence[str], expected_form: Form | None, context: SearchContext) -> None:
        if len(arguments) != 1:
            raise ValueError("check regions takes one file, as in: check regions puzzle.txt")
        self._puzzle = Regions.read(arguments[0])
        super().__init__(self._puzzle, self._puzzle.n, expected_form, context)

    def parse_answer(self, stream: BinaryIO) -> Answer:
        text = stream.read(MAX_DRAWING_BYTES).decode("utf-8-sig", "surrogateescape")
        if (queens := find_queens(text, self._puzzle.grid)) is not None:
            return Answer(boards=[make_board(queens, self.n)])
        stream.seek(0)
        return super().parse_answer(stream)

    def find_violation(self, board: list[int], base: int) -> str | None:
        occupants: dict[tuple[str, object], str] = {}
        for row, column in enumerate(board):
            square = f"({row + base}, {column + base})"
            for kind, name in (("column", column + base), ("region", self._puzzle.grid[row][column])):
                if (occupant := occupants.setdefault((kind, name), square)) != square:
                    return f"{square} shares {kind} {name} with {occupant}"
            if row and abs(column - board[row - 1]) == 1:
                return f"{square} touches ({row - 1 + base}, {board[row - 1] + base})"
        return None
