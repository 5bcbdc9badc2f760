"""Ways through a maze: `backtrax solve examples/maze.py:Maze`."""

import backtrax as bt

Cell = tuple[int, int]

LAYOUT = """\
S..#.
.#...
.#.#.
...#E"""


class Maze(bt.Problem[Cell]):
    """A path is the cells from S to E. `place` and `undo` keep the set of cells not yet visited."""

    def __init__(self, layout: str = LAYOUT) -> None:
        self.symbols = {
            (r, c): symbol for r, line in enumerate(layout.split()) for c, symbol in enumerate(line)
        }
        self.unvisited = {cell for cell, symbol in self.symbols.items() if symbol != "#"}

    def candidates(self, path: list[Cell]) -> list[Cell]:
        if not path:
            return [cell for cell, symbol in self.symbols.items() if symbol == "S"]
        r, c = path[-1]
        return [(r, c + 1), (r + 1, c), (r, c - 1), (r - 1, c)]

    def promising(self, path: list[Cell], cell: Cell) -> bool:
        return cell in self.unvisited

    def place(self, path: list[Cell], cell: Cell) -> None:
        self.unvisited.remove(cell)

    def undo(self, path: list[Cell], cell: Cell) -> None:
        self.unvisited.add(cell)

    def is_solution(self, path: list[Cell]) -> bool:
        return bool(path) and self.symbols[path[-1]] == "E"
