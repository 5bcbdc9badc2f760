"""Sudoku of 4, 6, 9, 16 or 25 rows: a file of puzzles, or one puzzle typed as a line.

square  an index in reading order, from 0
unit    a row, a column or a box
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, cached_property, partial
from io import StringIO
from itertools import islice, product
from typing import Any, NamedTuple, TextIO

import backtrax as bt
from backtrax.formats.sudoku.cells import SIZES_BY_CELL_COUNT
from backtrax.formats.sudoku.parser import SudokuOptions, parse_sudokus, validate_options
from backtrax.formats.text import FilePath, locate_errors, open_text
from backtrax.model.instances import InstanceBatch, InstanceSource, Notation, merge_batches
from backtrax.model.network import Network

KOREAN_UNITS = {"row": "행", "column": "열", "box": "상자"}

type Unit = tuple[str, int]


class Geometry(NamedTuple):
    size: int
    box_width: int

    def get_box(self, row: int, column: int) -> int:
        box_height = self.size // self.box_width
        return row // box_height * box_height + column // self.box_width

    def get_units(self, row: int, column: int) -> list[Unit]:
        return [("row", row), ("column", column), ("box", self.get_box(row, column))]


@cache
def _group_squares(geometry: Geometry) -> dict[Unit, list[int]]:
    squares: dict[Unit, list[int]] = {unit: [] for unit in product(KOREAN_UNITS, range(geometry.size))}
    for square in range(geometry.size**2):
        for unit in geometry.get_units(*divmod(square, geometry.size)):
            squares[unit].append(square)
    return squares


def _build_model(geometry: Geometry, givens: Sequence[int]) -> bt.Model:
    model, size = bt.Model(), geometry.size
    squares = [
        model.variable(f"square[{square // size}][{square % size}]", [given] if given else range(1, size + 1))
        for square, given in enumerate(givens)
    ]
    model.add(bt.all_different([squares[i] for i in unit]) for unit in _group_squares(geometry).values())
    return model


_geometries: dict[Network, Geometry] = {}


@cache
def _get_shared_network(geometry: Geometry) -> Network:
    """Return the model without givens, of which every puzzle with this `geometry` is an instance."""
    network = _build_model(geometry, bytes(geometry.size**2)).build_network()
    _geometries[network] = geometry
    return network


class SudokuOffers(bt.Offers):
    def __init__(self, sudoku: Sudoku) -> None:
        super().__init__(partial(_build_model, sudoku.geometry, sudoku.givens), ordered=False)
        self._sudoku = sudoku

    def get_instance(self) -> InstanceBatch:
        return self._sudoku.instance

    def find_infeasibility(self) -> str | None:
        return self._sudoku.conflict


class Sudoku(bt.Problem[int]):
    """A path is the digit in each square so far, in reading order, from 1. It includes the givens."""

    def __init__(
        self, puzzle: str | Iterable[Any], *, symbols: str | None = None, box_width: int | None = None
    ) -> None:
        """`puzzle` is text in any file layout, or numbers, flat or in rows. 0 or None is a blank."""
        if not isinstance(puzzle, InstanceBatch):
            if isinstance(puzzle, str) and re.fullmatch(r".*\.(txt|csv|json|sdk|sdm|ss)", puzzle):
                raise ValueError(f"Sudoku takes a puzzle: for a file, use Sudoku.read({puzzle!r})")
            text = puzzle if isinstance(puzzle, str) else _format_cells(puzzle)
            puzzle, *other_puzzles = Puzzles(
                "the puzzle", validate_options(None, symbols, box_width), text=text
            ).iterate_batches()
            if other_puzzles or puzzle.size > 1:
                raise ValueError("the text holds several puzzles: Sudoku takes one, and Sudoku.read a file")
        assert puzzle.notation
        self.givens, self._notation = list(puzzle.givens), puzzle.notation
        self.size, self.box_width = _geometries[puzzle.network]

    @classmethod
    def read(
        cls,
        file: FilePath,
        *,
        size: int | None = None,
        symbols: str | None = None,
        box_width: int | None = None,
    ) -> Iterable[Sudoku]:
        """Return the puzzles in `file`, read lazily. Iterate over them, or pass them to `solve_each`."""
        puzzles = Puzzles(file, validate_options(size, symbols, box_width))
        # The engines take the batches of `Puzzles` as they are, which would bypass the rules of a subclass.
        return puzzles if cls is Sudoku else (cls(puzzle.instance) for puzzle in puzzles)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.line(self.givens)!r})"

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.size, self.box_width)

    @property
    def instance(self) -> InstanceBatch:
        return InstanceBatch(_get_shared_network(self.geometry), bytes(self.givens), self._notation)

    def line(self, digits: Iterable[int]) -> str:
        """Return `digits` in the puzzle's own symbols."""
        return self._notation.separator.join(map(self.symbol, digits))

    def symbol(self, digit: int) -> str:
        return self._notation.symbols[digit - 1] if digit else "."

    def candidates(self, path: list[int]) -> Sequence[int]:
        given_digit = self.givens[len(path)]
        return [given_digit] if given_digit else range(1, self.size + 1)

    def promising(self, path: list[int], candidate: int) -> bool:
        """No other square of the row, the column or the box holds `candidate`."""
        size, width, height = self.size, self.box_width, self.size // self.box_width
        row, column = divmod(len(path), size)
        board = [*path, 0, *self.givens[len(path) + 1 :]]
        corner = (row - row % height) * size + column - column % width
        return not (
            candidate in board[row * size : (row + 1) * size]
            or candidate in board[column::size]
            or any(candidate in board[i : i + width] for i in range(corner, corner + height * size, size))
        )

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == self.size**2

    def title(self) -> str:
        return bt.Phrase("Sudoku", ko="스도쿠")

    def statement(self) -> str:
        return bt.Phrase(
            "Fill the empty squares so that no row, column or box has the same digit twice.",
            ko="어느 행, 열, 상자에도 같은 숫자가 두 번 나오지 않도록 빈칸을 채웁니다.",
        )

    def reason(self, path: list[int], candidate: int) -> str | None:
        board, symbol = [*path, 0, *self.givens[len(path) + 1 :]], self.symbol(candidate)
        position = divmod(len(path), self.size)
        for kind, index in self.geometry.get_units(*position):
            for square in _group_squares(self.geometry)[kind, index]:
                if board[square] == candidate:
                    other_position = divmod(square, self.size)
                    korean_text = f"{position} 칸과 같은 {KOREAN_UNITS[kind]}의 {other_position} 칸에"
                    return bt.Phrase(
                        f"{position} shares a {kind} with the {symbol} at {other_position}",
                        ko=f"{korean_text} 이미 {symbol}이(가) 있습니다",
                    )
        return None

    @cached_property
    def conflict(self) -> str | None:
        """Two givens that break the rule, if any. Rows and columns count from 1 here, as in a file."""
        for (kind, _), squares in _group_squares(self.geometry).items():
            first_squares: dict[int, int] = {}
            for square in squares:
                if (digit := self.givens[square]) and first_squares.setdefault(digit, square) != square:
                    first_square, second_square = (
                        f"r{i // self.size + 1}c{i % self.size + 1}" for i in (first_squares[digit], square)
                    )
                    return f"{self.symbol(digit)} is twice in a {kind}, at {first_square} and {second_square}"
        return None

    def picture(self) -> bt.Picture:
        marks = [self._make_mark(square, digit) for square, digit in enumerate(self.givens) if digit]
        geometry = self.geometry
        return bt.Picture(
            self.size, self.size, self._make_next_mark, geometry.get_units, marks, region=geometry.get_box
        )

    def tree_levels(self) -> bt.Levels:
        return bt.Levels(
            self.size**2, [1 if given else self.size for given in self.givens], self._format_level
        )

    def search_offers(self) -> bt.Offers:
        return SudokuOffers(self)

    def _make_mark(self, square: int, digit: int) -> bt.Mark:
        return bt.Mark(*divmod(square, self.size), self.symbol(digit))

    def _make_next_mark(self, path: list[int], digit: int) -> bt.Mark | None:
        return None if self.givens[len(path)] else self._make_mark(len(path), digit)

    def _format_level(self, square: int) -> bt.Phrase:
        position = divmod(square, self.size)
        if self.givens[square]:
            return bt.Phrase(f"given {position}", ko=f"주어진 {position} 칸")
        return bt.Phrase(f"square {position}", ko=f"{position} 칸")


class Puzzles(InstanceSource):
    """The puzzles of `file`, or of `text` under that name. `position` selects one of them, from 1."""

    def __init__(
        self, file: FilePath, options: SudokuOptions, position: int | None = None, text: str | None = None
    ) -> None:
        self._file, self._options, self._text = file, options, text
        self._position = None if position is None else bt.whole_number(position, "--puzzle", 1, 10**18)

    def __repr__(self) -> str:
        return f"<Sudoku puzzles of {self._file}>"

    def iterate_batches(self) -> Iterator[InstanceBatch]:
        file_context = (
            open_text(self._file)
            if self._text is None
            else nullcontext(StringIO(self._text.removeprefix("\ufeff"), None))
        )
        with file_context as stream:
            batches, count = _iter_batches(self._file, stream, self._options), 0
            if self._position is None:
                yield from batches
                return
            for batch in batches:
                if self._position <= count + batch.size:
                    yield batch.slice_instances(self._position - count - 1)
                    return
                count += batch.size
        raise bt.file_error(self._file, None, f"there is no puzzle {self._position:,}: the last is {count:,}")

    def build_problem(self, instance: InstanceBatch) -> Sudoku:
        return Sudoku(instance)

    def build_solution(self, batch: InstanceBatch, record: bytes | bytearray) -> list[int]:
        return list(record)


def _iter_batches(name: FilePath, stream: TextIO, options: SudokuOptions) -> Iterator[InstanceBatch]:
    def convert_batches() -> Iterator[InstanceBatch]:
        with locate_errors(name):
            for size, box_width, symbols, givens in parse_sudokus(stream, options):
                yield InstanceBatch(
                    _get_shared_network(Geometry(size, box_width)), givens, Notation(symbols, size)
                )

    return merge_batches(convert_batches())


def read_answers(stream: TextIO, symbols: str | None) -> Iterator[Sudoku]:
    """Yield each solution in an answer file as a puzzle. `no solution` gives one without givens."""
    options = validate_options(None, symbols, None)._replace(is_answer=True)
    for batch in _iter_batches("the answer", stream, options):
        yield from (Sudoku(batch.slice_instances(index)) for index in range(batch.size))


def _format_cells(puzzle: Iterable[Any]) -> str:
    if not isinstance(puzzle, Iterable) or isinstance(puzzle, bytes):
        raise TypeError(f"a Sudoku is made from text or a list, not {puzzle!r}: Sudoku.read takes a file")

    def format_row(row: Iterable[Any]) -> str:
        if isinstance(row, str):
            return row.rstrip("\n")
        return " ".join(str(cell or ".").strip() or "." for cell in islice(row, 1000))

    items = list(islice(puzzle, 1000))
    if items and all(isinstance(item, Iterable) and len(str(item)) > 2 for item in items):
        return "\n".join(map(format_row, items))
    if len(items) not in SIZES_BY_CELL_COUNT:
        raise ValueError(f"a Sudoku has 16, 36, 81, 256 or 625 squares, not {len(items)}")
    return format_row(items)


def sudoku(
    file: str,
    *,
    puzzle: int | None = None,
    size: int | None = None,
    symbols: str | None = None,
    box_width: int | None = None,
) -> Puzzles:
    options = validate_options(size, symbols, box_width)
    if re.fullmatch(r"[0-9A-Z.*_x-]{16,}|[0-9A-Za-z.*_-]{256,}", file) and not os.path.exists(file):
        return Puzzles("the puzzle", options, puzzle, text=file)
    return Puzzles(file, options, puzzle)
