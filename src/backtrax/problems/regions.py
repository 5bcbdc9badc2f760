"""The daily puzzle: one queen to each row, column and coloured region, none touching another."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import chain, pairwise
from typing import Self

import backtrax as bt
from backtrax.core.offers import BoardOffers
from backtrax.core.problem import Symmetry
from backtrax.formats.regions import MAX_SIZE, read_regions
from backtrax.formats.text import FilePath
from backtrax.problems.queens.board import QUEEN, format_row_name
from backtrax.problems.queens.symmetry import list_symmetries


class RegionsOffers(BoardOffers):
    def __init__(self, n: int, build_model: Callable[[], bt.Model], symmetries: list[Symmetry]) -> None:
        super().__init__(n, build_model, ordered=False)
        self._symmetries = symmetries

    def list_symmetries(self) -> list[Symmetry]:
        return self._symmetries

    def is_puzzle(self) -> bool:
        return True


class Regions(bt.Problem[int]):
    """`grid` names the region of each square, as in ["AAB", ...]. A path is each row's column, from 0."""

    def __init__(self, grid: Iterable[Iterable[Hashable]]) -> None:
        if isinstance(grid, str):
            raise TypeError('grid must be a list of rows, such as ["AB", "AB"]: Regions.read takes a file')
        self.grid = [list(row) for row in grid]
        self.n = n = bt.whole_number(len(self.grid), "the number of rows", 0, MAX_SIZE)
        for index, row in enumerate(self.grid):
            if len(row) != n:
                raise ValueError(f"row {index} has {len(row)} squares, but the grid has {n} rows")
        if (region_count := len(set(chain(*self.grid)))) != n:
            raise ValueError(f"a grid of {n} rows needs {n} regions, and this has {region_count}")

    @classmethod
    def read(cls, file: FilePath) -> Self:
        return cls(read_regions(file))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n} by {self.n})"

    def candidates(self, path: list[int]) -> range:
        return range(self.n)

    def promising(self, path: list[int], candidate: int) -> bool:
        if candidate in path or (path and abs(path[-1] - candidate) == 1):
            return False
        region = self.grid[len(path)][candidate]
        return all(self.grid[row][column] != region for row, column in enumerate(path))

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == self.n

    def title(self) -> str:
        return bt.Phrase("Queens with regions", ko="영역 퀸 퍼즐")

    def statement(self) -> str:
        return bt.Phrase(
            "Place one queen in each row, column and coloured region. No two queens may touch.",
            ko="행, 열, 색칠된 영역마다 퀸을 하나씩 놓습니다. 퀸끼리 맞닿으면 안 됩니다.",
        )

    def reason(self, path: list[int], candidate: int) -> str | None:
        square, region = (len(path), candidate), self.grid[len(path)][candidate]
        for queen in enumerate(path):
            row, column = queen
            if column == candidate:
                korean_text = f"{square} 칸은 {queen} 칸과 같은 열에 있습니다"
                return bt.Phrase(f"{square} shares a column with {queen}", ko=korean_text)
            if self.grid[row][column] == region:
                korean_text = f"{square} 칸은 {queen} 칸과 같은 영역 {region}에 있습니다"
                return bt.Phrase(f"{square} shares region {region} with {queen}", ko=korean_text)
            if row + 1 == len(path) and abs(column - candidate) == 1:
                return bt.Phrase(
                    f"{square} touches {queen}", ko=f"{square} 칸은 {queen} 칸과 맞닿아 있습니다"
                )
        return None

    def picture(self) -> bt.Picture:
        create_mark = partial(bt.in_next_row, QUEEN)
        return bt.Picture(
            self.n, self.n, create_mark, self._get_lines, region=self._get_region, fill="regions"
        )

    def tree_levels(self) -> bt.Levels:
        return bt.Levels(self.n, self.n, format_row_name)

    def search_offers(self) -> bt.Offers:
        symmetries = list(filter(self._preserves_regions, list_symmetries(self.n)))
        return RegionsOffers(self.n, self._build_model, symmetries)

    def _build_model(self) -> bt.Model:
        model = bt.Model()
        queens = model.variables("row", self.n, range(self.n))
        if self.n > 1:
            indices = {name: index for index, name in enumerate(dict.fromkeys(chain(*self.grid)))}
            numbered_rows = ([indices[name] for name in row] for row in self.grid)
            model.add(bt.all_different(queens), bt.all_different(list(map(bt.apply, numbered_rows, queens))))
            model.add(abs(upper - lower) != 1 for upper, lower in pairwise(queens))
        return model

    def _get_region(self, row: int, column: int) -> Hashable:
        return self.grid[row][column]

    def _get_lines(self, row: int, column: int) -> list[Hashable]:
        """Two queens conflict exactly if they share one of these. Squares that touch share a corner."""
        corners = [
            ("corner", row + row_offset, column + column_offset)
            for row_offset in (0, 1)
            for column_offset in (0, 1)
        ]
        return [("row", row), ("column", column), ("region", self.grid[row][column]), *corners]

    def _preserves_regions(self, symmetry: Symmetry) -> bool:
        images: dict[Hashable, Hashable] = {}
        for row, names in enumerate(self.grid):
            for column, name in enumerate(names):
                if images.setdefault(name, image := self._get_region(*symmetry(row, column))) != image:
                    return False
        return True


def regions(file: str) -> Regions:
    return Regions.read(file)
