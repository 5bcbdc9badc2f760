"""The extra constraints of a board: given queens, blocked squares and excluded diagonals."""

from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse, starmap
from operator import add, itemgetter, sub
from typing import Any

from backtrax.core.phrase import Phrase
from backtrax.core.picture import Square
from backtrax.problems.queens.board import describe_first_attack
from backtrax.util.validation import whole_number

BLOCKED = Phrase("{} is blocked", ko="{} 칸은 막혀 있습니다")

type Squares = Iterable[Sequence[int]]


class Conditions:
    """A diagonal is named by its `row - column`, and an antidiagonal by its `row + column`."""

    def __init__(
        self,
        n: int,
        placed: Squares | Mapping[int, int] = (),
        blocked: Squares = (),
        diagonals: Iterable[int] = (),
        antidiagonals: Iterable[int] = (),
    ) -> None:
        self.n = n
        self._queens = queens = _validate_squares(
            placed.items() if isinstance(placed, Mapping) else placed, "placed", n
        )
        self.blocked = _validate_squares(blocked, "blocked", n)
        self.diagonals = _validate_diagonals(diagonals, "diagonals", 1 - n, n - 1)
        self.antidiagonals = _validate_diagonals(antidiagonals, "antidiagonals", 0, 2 * n - 2)
        self.given = dict(queens)
        """The column of each row that has its queen."""

        self._columns = set(map(itemgetter(1), queens))
        self.closed_diagonals = {*starmap(sub, queens), *self.diagonals}
        self.closed_antidiagonals = {*starmap(add, queens), *self.antidiagonals}

    def __bool__(self) -> bool:
        return bool(self._queens or self.blocked or self.diagonals or self.antidiagonals)

    def __str__(self) -> str:
        excluded_count = len(self.diagonals) + len(self.antidiagonals)
        counts = {
            "placed": len(self._queens),
            "blocked": len(self.blocked),
            "diagonals excluded": excluded_count,
        }
        return ", ".join(f"{count} {name}" for name, count in counts.items() if count)

    @cached_property
    def placed(self) -> list[Square]:
        return sorted(self._queens)

    @cached_property
    def unassigned_rows(self) -> Sequence[int]:
        return self._list_complement(self.given)

    @cached_property
    def unused_columns(self) -> Sequence[int]:
        return self._list_complement(self._columns)

    def _list_complement(self, used: Collection[int]) -> Sequence[int]:
        return array("i", filterfalse(used.__contains__, range(self.n))) if used else range(self.n)

    def is_blocked(self, row: int, column: int) -> bool:
        return (
            (row, column) in self.blocked
            or row - column in self.diagonals
            or row + column in self.antidiagonals
        )

    def is_allowed(self, row: int, column: int) -> bool:
        """Whether the conditions alone permit a queen on this square."""
        if row in self.given:
            return self.given[row] == column and not self.contradiction
        return column not in self._columns and bool(self.filter_columns(row, [column]))

    def filter_columns(self, row: int, columns: Iterable[int]) -> list[int]:
        """Return those of the open `columns` where the queen of the open `row` may stand."""
        diagonals, antidiagonals, blocked_squares = (
            self.closed_diagonals,
            self.closed_antidiagonals,
            self.blocked,
        )
        return [
            c
            for c in columns
            if row - c not in diagonals and row + c not in antidiagonals and (row, c) not in blocked_squares
        ]

    def describe_conflict(self, row: int, column: int) -> Phrase | None:
        if self.given.get(row) == column:
            return self.contradiction
        if self.is_blocked(row, column):
            return BLOCKED.format_all((row, column))
        return describe_first_attack((row, column), self.placed)

    @cached_property
    def contradiction(self) -> Phrase | None:
        """Describes the first given queen that is on a blocked square or is attacked."""
        new_line_counts = {
            len(self.given),
            len(self._columns),
            len(self.closed_diagonals) - len(self.diagonals),
            len(self.closed_antidiagonals) - len(self.antidiagonals),
        }
        if new_line_counts == {len(self._queens)} and self.blocked.isdisjoint(self._queens):
            return None
        rows, columns, diagonals, antidiagonals = set[int](), set[int](), set[int](), set[int]()
        for row, column in self.placed:
            if self.is_blocked(row, column):
                return BLOCKED.format_all((row, column))
            if row in rows or column in columns or row - column in diagonals or row + column in antidiagonals:
                return describe_first_attack((row, column), self.placed)
            rows.add(row)
            columns.add(column)
            diagonals.add(row - column)
            antidiagonals.add(row + column)
        return None

    def list_blocked_squares(self) -> set[Square]:
        """Include the squares of the excluded diagonals."""
        rows = range(self.n)
        diagonals = {(row, row - line) for line in self.diagonals for row in rows if row - line in rows}
        antidiagonals = {
            (row, line - row) for line in self.antidiagonals for row in rows if line - row in rows
        }
        return self.blocked | diagonals | antidiagonals


def _validate_squares(values: Any, name: str, n: int) -> set[Square]:
    expected = f"{name} takes (row, column) pairs, such as [(0, 3)]"
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{expected}, not {values!r}")
    squares = set()
    for value in values:
        try:
            row, column = value
        except TypeError, ValueError:
            raise TypeError(f"{expected}, and {value!r} is not one") from None
        if type(row) is not int or type(column) is not int:
            row, column = (whole_number(x, f"a row or column in {name}", -(10**18), 10**18) for x in value)
        if not (0 <= row < n and 0 <= column < n):
            raise ValueError(f"{name} has ({row}, {column}), which is off the board: count from 0 to {n - 1}")
        squares.add((row, column))
    return squares


def _validate_diagonals(values: Any, name: str, minimum: int, maximum: int) -> set[int]:
    if not isinstance(values, Iterable):
        raise TypeError(f"{name} takes a list of numbers, not {values!r}")
    return {whole_number(line, f"each of the {name}", minimum, maximum) for line in values}
