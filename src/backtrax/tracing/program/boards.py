"""Recognizes a board in a program's state: a grid that it fills or walks across, or N queens."""

import ast
import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from math import isqrt
from types import FrameType
from typing import Any

from backtrax.core.picture import Mark, Picture, Square
from backtrax.tracing.board import MAX_MARK_LENGTH, MAX_TRACED_SIDE, Board
from backtrax.tracing.messages import sanitize_text
from backtrax.tracing.program.structure import SearchStructure
from backtrax.tracing.program.syntax import get_variable, parse_expression
from backtrax.tracing.program.values import create_reader
from backtrax.tracing.trace import Choice, NodeStatus, Trace

QUEEN = "♛"
BLANK_TEXTS = frozenset({"0", "-1", ".", "", " ", "_", "-", "None", "False"})
QUEENS_HINT = re.compile(r"(?i)queen|diag|abs\(.*\) [=!]= (abs\(|\S+ - )|- \S+ [=!]= abs\(")
DIAGONAL_ARITHMETIC = re.compile(r"(?s)abs\(|\b(\w+) \+ (\w+)\b.*\b(\1 - \2|\2 - \1)\b")
"""Weaker evidence than `QUEENS_HINT`: the first solution must also be a valid placement of queens."""

BOX_INDEX = re.compile(r"(?i)sudoku|(//|%) [234]\b")


class BoardInference:
    def __init__(self, structure: SearchStructure, moves_across_grid: bool) -> None:
        self._structure, self._moves_across_grid = structure, moves_across_grid
        self._source = "\n".join(map(ast.unparse, [*structure.search.bodies, *structure.helpers]))
        self._mentions_queens = not moves_across_grid and bool(QUEENS_HINT.search(self._source))
        self._initial_rows: list[list[Any]] = []
        self._read_mutable_grid: Callable[[FrameType], Any] | None = None
        self._row_marks: dict[tuple[Any, ...], tuple[Mark, ...]] = {}

    def inspect_frame(self, frame: FrameType) -> None:
        """Find the grid, in the first frame of the search."""
        cells = [
            n
            for n in self._structure.nodes_with_helpers
            if isinstance(n, ast.Subscript) and isinstance(n.value, ast.Subscript)
        ]
        parents = self._structure.index.parents
        # A cell that is incremented counts attacks, and is no part of the solution.
        assigned_cells = [
            c for c in cells if isinstance(c.ctx, ast.Store) and not isinstance(parents[c], ast.AugAssign)
        ]
        names = list(map(get_variable, cells if self._moves_across_grid else assigned_cells))
        # The search may assign the cell in a copy, which it passes to the next call.
        arguments = map(self._structure.get_arguments, self._structure.search.expansions)
        names += [name for call in arguments for name, value in call.items() if ast.unparse(value) in names]
        grids = []
        for name in dict.fromkeys(names):
            with suppress(Exception):  # a helper's local variable, or not a sequence of sequences
                read_grid = create_reader(parse_expression(name))
                if _is_grid(grid := read_grid(frame)):
                    grids.append((list(map(list, grid)), read_grid))
        # A matrix of flags is a board only if it is the sole one, unlike `in_row` and `in_column`.
        value_grids = [pair for pair in grids if type(pair[0][0][0]) is not bool]
        if self._moves_across_grid:  # the maze has walls, whereas a matrix of visits starts uniform
            value_grids.sort(key=lambda pair: len({str(cell) for row in pair[0] for cell in row}) == 1)
        if value_grids or len(grids) == 1:
            self._initial_rows, read_grid = (value_grids or grids)[0]
            self._read_mutable_grid = None if self._moves_across_grid else read_grid

    def read_marks(self, frame: FrameType) -> tuple[Mark, ...] | None:
        """Return the cells of the mutable grid that differ from their initial values."""
        if not self._read_mutable_grid:
            return None
        marks: list[Mark] = []
        with suppress(Exception):
            for row, (values, initial_values) in enumerate(
                zip(self._read_mutable_grid(frame), self._initial_rows, strict=False)
            ):
                if (key := (row, *values)) not in self._row_marks:
                    changes = (
                        (column, current_value)
                        for column, (current_value, initial_value) in enumerate(
                            zip(values, initial_values, strict=False)
                        )
                        if current_value != initial_value
                    )
                    self._row_marks[key] = tuple(
                        mark
                        for column, current_value in changes
                        for mark in self.create_marks(row, column, current_value)
                    )
                marks += self._row_marks[key]
        return tuple(marks)

    def create_marks(self, row: Any, column: Any, value: Any) -> tuple[Mark, ...]:
        rows = self._initial_rows
        if not (self._read_mutable_grid and 0 <= row < len(rows) and 0 <= column < len(rows[0])):
            return ()
        is_queen = self._mentions_queens and str(value) in ("1", "Q", "True")
        return (Mark(int(row), int(column), QUEEN if is_queen else _format_cell(value)),)

    def create_board(self, trace: Trace) -> Board | None:
        """Return the board, if there is one. For a grid path or queens, add the marks to `trace.choices`."""
        rows = self._initial_rows
        if not rows:
            return (
                self._create_queens_board(trace)
                if self._mentions_queens or self._has_queens_solution(trace)
                else None
            )
        givens = [
            Mark(r, c, _format_cell(value))
            for r, row in enumerate(rows)
            for c, value in enumerate(row)
            if str(value) not in BLANK_TEXTS
        ]
        picture = Picture(len(rows), len(rows[0]), lambda path, candidate: None, givens=givens)
        box_side, is_square = isqrt(len(rows)), len(rows) == len(rows[0])
        if self._moves_across_grid:
            letters = {mark[:2]: mark.text for mark in givens if mark.text.isalpha()}
            if walls := self._find_walls(trace):
                picture, letters = picture._replace(givens=(), blocked=walls), {}
            board = Board(picture._replace(trail=True))
            first_number = 0 if _parse_label(trace.choices[0].label) is None else 1
            _assign_marks(
                trace,
                board,
                lambda depth, square: Mark(
                    square[0], square[1], f"{letters.get(square, '')}{depth + first_number}"
                ),
            )
            return board
        if self._mentions_queens and any(
            QUEEN in (m.text for m in marks) for marks in self._row_marks.values()
        ):
            return Board(picture._replace(lines=_list_queen_lines, fill="chequered"))
        if is_square and box_side**2 == len(rows) > 1 and givens and BOX_INDEX.search(self._source):

            def get_box(row: int, column: int) -> tuple[int, int]:
                return row // box_side, column // box_side

            return Board(
                picture._replace(
                    region=get_box, lines=lambda r, c: [("row", r), ("column", c), get_box(r, c)]
                )
            )
        return Board(picture)

    def _find_walls(self, trace: Trace) -> list[Square]:
        """If the grid has two values and every placed node is on one of them, return the other's squares."""
        cells = {
            (r, c): str(value) for r, row in enumerate(self._initial_rows) for c, value in enumerate(row)
        }
        labels = {
            choice.label for choice, status in zip(trace.choices, trace.statuses, strict=True) if status
        }
        visited_values = {cells.get(_parse_label(label)) for label in labels} - {None}
        if len(set(cells.values())) != 2 or len(visited_values) != 1:
            return []
        return [square for square, value in cells.items() if value not in visited_values]

    def _has_queens_solution(self, trace: Trace) -> bool:
        if not (DIAGONAL_ARITHMETIC.search(self._source) and NodeStatus.SOLUTION in trace.statuses):
            return False
        path = trace.get_path(trace.statuses.index(NodeStatus.SOLUTION))
        columns = [_parse_label(trace.choices[node].label) for node in path]
        if len(columns) < 4 or not all(type(column) is int for column in columns):
            return False
        return len({line for square in enumerate(columns) for line in _list_queen_lines(*square)}) == 4 * len(
            columns
        )

    def _create_queens_board(self, trace: Trace) -> Board | None:
        """The choice at depth d must be a column of row d - 1, from 0 or from 1, or that square."""
        values = {
            (depth, _parse_label(choice.label))
            for depth, choice in set(zip(trace.depths[1:], trace.choices[1:], strict=True))
        }
        columns = {
            value[-1] if isinstance(value, tuple) and len(value) == 2 else value for _, value in values
        }
        if not columns or not all(type(column) is int for column in columns):
            return None
        first_column = min(1, *columns)
        side_length = max(columns) + 1 - first_column
        if not (
            first_column >= 0
            and len(columns) == side_length
            and max(trace.depths) <= side_length <= MAX_TRACED_SIDE
        ):
            return None
        if max(trace.depths) < side_length and NodeStatus.SOLUTION in trace.statuses:
            return None
        board = Board(
            Picture(
                side_length, side_length, lambda path, candidate: None, _list_queen_lines, fill="chequered"
            )
        )
        _assign_marks(
            trace,
            board,
            lambda depth, value: Mark(
                depth - 1, (value[1] if isinstance(value, tuple) else value) - first_column, QUEEN
            ),
        )
        return board


def _assign_marks(trace: Trace, board: Board, create_mark: Callable[[int, Any], Mark]) -> None:
    marked_choices: dict[tuple[int, Choice], Choice] = {}
    for depth, choice in set(zip(trace.depths, trace.choices, strict=True)):
        marked_choices[depth, choice] = choice
        with suppress(TypeError, ValueError, IndexError):  # the label is not a position
            marks = board.validate_marks(create_mark(depth, _parse_label(choice.label)))
            marked_choices[depth, choice] = replace(choice, marks=marks)
    trace.choices = list(map(marked_choices.__getitem__, zip(trace.depths, trace.choices, strict=True)))


def _parse_label(label: str) -> Any:
    """Return the integer or the tuple of integers that `label` shows, or else None."""
    if not re.fullmatch(r"-?\d+|[(\[]-?\d+(, -?\d+)+[)\]]", label):
        return None
    numbers = tuple(map(int, re.findall(r"-?\d+", label)))
    return numbers if numbers[1:] else numbers[0]


def _is_grid(value: Any) -> bool:
    if isinstance(value, dict | str) or not (
        0 < len(value) <= MAX_TRACED_SIDE and 0 < len(value[0]) <= MAX_TRACED_SIDE
    ):
        return False
    is_rectangular = all(len(row) == len(value[0]) and not isinstance(row, dict) for row in value)
    return is_rectangular and not any(
        isinstance(cell, list | tuple | set | dict) for row in value for cell in row
    )


def _format_cell(value: Any) -> str:
    return "●" if value is True else sanitize_text(value, MAX_MARK_LENGTH)


def _list_queen_lines(row: int, column: int) -> Iterable[Hashable]:
    return ("row", row), ("column", column), ("diagonal", row - column), ("antidiagonal", row + column)
