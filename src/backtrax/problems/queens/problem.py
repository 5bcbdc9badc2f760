"""N queens on an n by n board, none attacking another. A file can give some queens, and block squares."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Self

from backtrax.core.phrase import Phrase
from backtrax.core.picture import Mark, Picture, in_next_row
from backtrax.core.problem import Levels, Offers, Problem, Symmetry, SymmetryReduction
from backtrax.formats.text import FilePath
from backtrax.model.constraints import pairwise
from backtrax.model.model import Model
from backtrax.problems.queens.board import MAX_SIZE, QUEEN, describe_first_attack, format_row_name, get_lines
from backtrax.problems.queens.completion import CompletionOffers
from backtrax.problems.queens.conditions import Conditions, Squares
from backtrax.problems.queens.construction import construct_solution
from backtrax.problems.queens.offers import MAX_LIST_ROWS, QueensOffers
from backtrax.problems.queens.symmetry import iter_symmetric_parts, list_symmetries
from backtrax.util.validation import whole_number
lazy from backtrax.formats.queens import read_board

MAX_COUNT_SIZE = 32
MAX_SEARCH_SIZE = 16  # above this, `solve` constructs a solution of an empty board
MAX_PICTURE_SIZE = 1000  # a larger picture is never drawn, so its excluded diagonals are not listed


class Queens(Problem[int]):
    """A path is the column of the queen in each row so far, from 0.

    placed         queens that are given, as (row, column) pairs or as {row: column}
    blocked        squares where no queen may stand. They do not shield one queen from another.
    diagonals      no queen may stand where row - column is one of these
    antidiagonals  nor where row + column is one of these
    seed           makes `solve` and `solutions` give random boards, the same for the same seed
    """

    conditions: Conditions | None = None
    seed: int | None = None

    def __init__(
        self,
        n: int,
        placed: Squares | Mapping[int, int] = (),
        blocked: Squares = (),
        *,
        diagonals: Iterable[int] = (),
        antidiagonals: Iterable[int] = (),
        seed: int | None = None,
    ) -> None:
        self.n = whole_number(n, "the board size", 0, MAX_SIZE)
        self.conditions = Conditions(self.n, placed, blocked, diagonals, antidiagonals) or None
        self.seed = None if seed is None else whole_number(seed, "the seed", 0, 2**64)

    @classmethod
    def read(cls, file: FilePath, *, first: int | None = None, seed: int | None = None) -> Self:
        """Read a grid, contest input or a CSPLib file. `first` limits the number of excluded diagonals."""
        if first is not None:
            first = whole_number(first, "the number of diagonals", 0, 10**18)
        n, placed_queens, blocked_squares, diagonals, antidiagonals = read_board(file, first)
        return cls(
            n, placed_queens, blocked_squares, diagonals=diagonals, antidiagonals=antidiagonals, seed=seed
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n}{f', {self.conditions}' if self.conditions else ''})"

    def candidates(self, path: list[int]) -> Sequence[int]:
        if self.conditions is not None and len(path) in self.conditions.given:
            return [self.conditions.given[len(path)]]
        return range(self.n)

    def promising(self, path: list[int], candidate: int) -> bool:
        row = len(path)
        for earlier_row, column in enumerate(path):
            if column == candidate or abs(column - candidate) == row - earlier_row:
                return False
        return self.conditions is None or self.conditions.is_allowed(row, candidate)

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == self.n

    def title(self) -> str:
        return Phrase(repr(self), ko=f"{self.n}-퀸 문제")

    def statement(self) -> str:
        return Phrase(
            f"Place {self.n} queens on the board, so that no two share a row, a column or a diagonal. "
            "A path lists the column of the queen in each row.",
            ko=f"어느 두 퀸도 같은 행, 열, 대각선에 있지 않도록 퀸 {self.n}개를 놓습니다. "
            "경로는 각 행에 놓인 퀸의 열 번호입니다.",
        )

    def reason(self, path: list[int], candidate: int) -> str | None:
        conflict = self.conditions.describe_conflict(len(path), candidate) if self.conditions else None
        return conflict or describe_first_attack((len(path), candidate), enumerate(path))

    def picture(self) -> Picture:
        conditions = self.conditions or Conditions(self.n)
        return Picture(
            self.n,
            self.n,
            partial(in_next_row, QUEEN),
            get_lines,
            givens=[Mark(*queen, QUEEN) for queen in conditions.placed],
            blocked=conditions.list_blocked_squares() if self.n <= MAX_PICTURE_SIZE else conditions.blocked,
            fill="chequered",
        )

    def tree_levels(self) -> Levels:
        if self.conditions and (given_columns := self.conditions.given):
            return Levels(
                self.n, [1 if row in given_columns else self.n for row in range(self.n)], format_row_name
            )
        return Levels(self.n, self.n, format_row_name)

    def search_offers(self) -> Offers:
        if not self.conditions:
            return EmptyBoardOffers(self.n, self.seed)
        offers_class = QueensOffers if self.conditions.contradiction else CompletionOffers
        return offers_class(self.conditions, self.seed)


class EmptyBoardOffers(QueensOffers):
    def __init__(self, n: int, seed: int | None) -> None:
        super().__init__(Conditions(n), seed)
        self._n, self.ordered = n, n <= MAX_COUNT_SIZE
        if n <= MAX_COUNT_SIZE:
            self.model = partial(build_queens_model, n)
        elif n <= MAX_LIST_ROWS:
            self.model = CompletionOffers(self.conditions).build_model
        if n > MAX_SEARCH_SIZE and seed is None:
            self.construction = partial(construct_solution, n)

    def list_symmetries(self) -> Sequence[Symmetry]:
        return list_symmetries(self._n)

    def find_reduction(self) -> SymmetryReduction | None:
        n = self._n
        return SymmetryReduction(list_symmetries(n), partial(iter_symmetric_parts, n)) if n > 1 else None

    def find_count_refusal(self) -> str | None:
        if self._n <= MAX_COUNT_SIZE:
            return None
        return f"counting {self._n} queens is out of reach: choose a size of at most {MAX_COUNT_SIZE}"


def build_queens_model(n: int) -> Model:
    lines = [[get_lines(row, column) for column in range(n)] for row in range(n)]
    model = Model()
    rows = model.variables("row", n, range(n))

    def is_compatible(row: int, column: int, other_row: int, other_column: int) -> bool:
        return lines[row][column].isdisjoint(lines[other_row][other_column])

    model.add(pairwise(rows, is_compatible))
    return model


def queens(n: str, *, seed: int | None = None, first: int | None = None) -> Queens:
    """`n` is a board size, or else a file."""
    if not is_size(n):
        if n != "-" and not os.path.lexists(n):
            raise ValueError(f"queens takes a size or a file, not {n!r}: there is no such file")
        return Queens.read(n, first=first, seed=seed)
    if first is not None:
        raise ValueError("--first is for a file of excluded diagonals")
    if not re.fullmatch(r"[+-]?\d+(_\d+)*", n):
        raise ValueError(f"the board size must be an integer, not {n}")
    return Queens(int(n), seed=seed)


def is_size(argument: str) -> bool:
    """Whether `argument` is meant as a board size, even an invalid one such as 2.5 or 1e6."""
    return re.fullmatch(r"[+-]?\d[\d_,]*(\.\d*)?(e\d+)?", argument) is not None
