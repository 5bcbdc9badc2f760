"""A tiling of a board with polyominoes: by default, each of the 12 pentominoes once."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import backtrax as bt
from backtrax.model.exact_cover import CoverOffers

type Cell = tuple[int, int]

MAX_CELLS = 2500
PENTOMINOES = {
    "F": ".##/##./.#.",
    "I": "#####",
    "L": "####/#...",
    "N": "###./..##",
    "P": "###/##.",
    "T": "###/.#./.#.",
    "U": "#.#/###",
    "V": "###/#../#..",
    "W": "#../##./.##",
    "X": ".#./###/.#.",
    "Y": "####/.#..",
    "Z": "##./.#./.##",
}


class Placement(NamedTuple):
    piece: str
    cells: tuple[Cell, ...]

    def __str__(self) -> str:
        return f"{self.piece} {' '.join(f'{row},{column}' for row, column in self.cells)}"


class Tiling(bt.ExactCover):
    """Cover `board` with `pieces`, rotated or reflected: each once, or with `repeat` any number of times.

    A shape is a size such as "6x10", or rows of "#" and "." that are separated by "/" or by whitespace.
    """

    def __init__(self, board: str, pieces: Mapping[str, str] = PENTOMINOES, repeat: bool = False) -> None:
        self.cells = _parse_shape(board)
        self.rows, self.columns = (1 + max(axis) for axis in zip(*self.cells, strict=True))
        shapes = {name: _parse_shape(shape) for name, shape in pieces.items()}
        if not repeat and (area := sum(map(len, shapes.values()))) != len(self.cells):
            raise ValueError(
                f"the pieces have {area:,} cells and the board {len(self.cells):,}: "
                "to use each piece any number of times, pass --repeat True"
            )
        board_cells, options = set(self.cells), {}
        for name, shape in shapes.items():
            for orientation, (top, left) in product(_list_orientations(shape), self.cells):
                cells = tuple((top + row, left + column) for row, column in orientation)
                if board_cells.issuperset(cells):
                    options[Placement(name, cells)] = [*cells] if repeat else [name, *cells]
        super().__init__({**options}, primary=self.cells if repeat else [*self.cells, *shapes])

    def render(self, path: Sequence[Placement]) -> str:
        """Return the board as rows of piece names."""
        names = {cell: placement.piece for placement in path for cell in placement.cells}
        width = max(map(len, names.values()), default=1)
        rows = ((names.get((row, column), ".") for column in range(self.columns)) for row in range(self.rows))
        return "\n".join(" ".join(name.ljust(width) for name in row).rstrip() for row in rows)

    def search_offers(self) -> bt.Offers:
        return _TilingOffers(self)

    def statement(self) -> str:
        return bt.Phrase(
            "Cover the board with the pieces, without overlaps. A path lists each piece with its squares.",
            ko="조각이 겹치지 않게 판을 덮습니다. 경로는 조각과 그 조각이 덮는 칸의 목록입니다.",
        )

    def picture(self) -> bt.Picture:
        holes = set(product(range(self.rows), range(self.columns))).difference(self.cells)
        return bt.Picture(self.rows, self.columns, _mark_cells, blocked=holes)


class _TilingOffers(CoverOffers):
    def __init__(self, tiling: Tiling) -> None:
        super().__init__(tiling.matrix, tiling.keys)
        self._tiling = tiling

    def render_solution(self, path: Sequence[Any]) -> str:
        return self._tiling.render(path)


def polyominoes(board: str, *pieces: str, repeat: bool = False) -> Tiling:
    """Each of `pieces` is the letter of a pentomino, a shape, or `NAME=shape`."""
    if not isinstance(repeat, bool):
        raise ValueError(f"--repeat must be True or False, not {repeat!r}")
    named_shapes = []
    for number, piece in enumerate(pieces, 1):
        name, _, shape = piece.rpartition("=")
        is_pentomino = shape.upper() in PENTOMINOES
        default_name = shape.upper() if is_pentomino else str(number)
        named_shapes.append((name or default_name, PENTOMINOES.get(shape.upper(), shape)))
    for name, count in Counter(name for name, _ in named_shapes).items():
        if count > 1:
            raise ValueError(f"{count} pieces are named {name!r}: name each, as in A=L B=L")
    return Tiling(board, dict(named_shapes) or PENTOMINOES, repeat)


def _mark_cells(path: list[Any], placement: Placement) -> list[bt.Mark]:
    return [bt.Mark(row, column, placement.piece) for row, column in placement.cells]


def _parse_shape(text: str) -> list[Cell]:
    """Return the cells of a shape in reading order."""
    if size := re.fullmatch(r"\s*(\d{1,9})\s*[xX\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", text):
        rows, columns = map(int, size.groups())
        bt.whole_number(rows * columns, f"the number of cells of {text!r}", 1, MAX_CELLS)
        return list(product(range(rows), range(columns)))
    if not re.fullmatch(r"[#./\s]*", text):
        raise ValueError(f"a shape is a size such as 6x10, or rows such as ##./.##, not {text[:20]!r}")
    lines = text.replace("/", " ").split()
    bt.whole_number(text.count("#"), "the number of cells of a shape", 1, MAX_CELLS)
    return [
        (row, column) for row, line in enumerate(lines) for column, mark in enumerate(line) if mark == "#"
    ]


def _list_orientations(shape: Iterable[Cell]) -> list[tuple[Cell, ...]]:
    """Return the distinct rotations and reflections of `shape`, each with its first cell at (0, 0)."""
    orientations: dict[tuple[Cell, ...], None] = {}
    for row_sign, column_sign, order in product((1, -1), repeat=3):
        cells = sorted((row_sign * row, column_sign * column)[::order] for row, column in shape)
        orientations[tuple((cell[0] - cells[0][0], cell[1] - cells[0][1]) for cell in cells)] = None
    return list(orientations)
