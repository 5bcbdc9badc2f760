"""Problems that together use every field of a Picture."""

from itertools import count

import backtrax as bt

MARKUP_STRINGS = [
    "</script><script>window.hacked = 1</script>",
    '"><img src=x onerror="window.hacked = 1">',
    "\x1b[31mred\x07\nline",
    "{{data}} {name} $& <!--",
    "\ud800\uffff",
]


class PlainQueens(bt.Problem):
    """Defines only the three required methods."""

    def __init__(self, n):
        self.n = n

    def candidates(self, path):
        return range(self.n)

    def is_solution(self, path):
        return len(path) == self.n

    def promising(self, path, column):
        return all(c != column and abs(c - column) != len(path) - r for r, c in enumerate(path))


class Sudoku(bt.Problem):
    def __init__(self, text="1... ..2. .3.. ...4"):
        cells = {(r, c): digit for r, row in enumerate(text.split()) for c, digit in enumerate(row)}
        self.side = len(text.split())
        self.givens = {square: int(digit) for square, digit in cells.items() if digit != "."}
        self.empty_squares = [square for square in cells if square not in self.givens]

    def get_box(self, r, c):
        return r // int(self.side**0.5), c // int(self.side**0.5)

    def get_lines(self, r, c):
        return {("row", r), ("column", c), ("box", self.get_box(r, c))}

    def candidates(self, path):
        return range(1, self.side + 1)

    def is_solution(self, path):
        return len(path) == len(self.empty_squares)

    def promising(self, path, digit):
        square_lines, filled = (
            self.get_lines(*self.empty_squares[len(path)]),
            self.givens | dict(zip(self.empty_squares, path, strict=False)),
        )
        return not any(
            other == digit and square_lines & self.get_lines(*square) for square, other in filled.items()
        )

    def picture(self):
        def get_mark(path, digit):
            return bt.Mark(*self.empty_squares[len(path)], str(digit))

        givens = [bt.Mark(*square, str(digit)) for square, digit in self.givens.items()]
        return bt.Picture(self.side, self.side, get_mark, self.get_lines, givens, region=self.get_box)


class KnightsTour3x4(bt.Problem):
    """A tour of 3 by 4 squares. Some of its candidates are off the board."""

    def candidates(self, path):
        if not path:
            return [(0, 0)]
        r, c = path[-1]
        return [(r + a, c + b) for a in (-2, -1, 1, 2) for b in (-2, -1, 1, 2) if abs(a) != abs(b)]

    def promising(self, path, square):
        return 0 <= square[0] < 3 and 0 <= square[1] < 4 and square not in path

    def is_solution(self, path):
        return len(path) == 12

    def picture(self):
        return bt.Picture(
            3, 4, lambda path, square: bt.Mark(*square, str(len(path) + 1)), fill="chequered", trail=True
        )


class Rooks(bt.Problem):
    """One in each row, column and region, with one given and a square blocked."""

    REGIONS = ("aabb", "acbb", "ccdd", "ccdd")

    def get_lines(self, r, c):
        return {("row", r), ("column", c), self.REGIONS[r][c]}

    def candidates(self, path):
        return range(4)

    def is_solution(self, path):
        return len(path) == 3

    def promising(self, path, column):
        square = len(path) + 1, column
        return square != (2, 1) and not any(
            self.get_lines(*square) & self.get_lines(*s) for s in enumerate([0, *path])
        )

    def picture(self):
        return bt.Picture(
            4,
            4,
            lambda path, column: bt.Mark(len(path) + 1, column, "♜"),
            self.get_lines,
            givens=[bt.Mark(0, 0, "♜")],
            blocked=[(2, 1)],
            region=lambda r, c: self.REGIONS[r][c],
            fill="regions",
        )


class MarkupLabels(bt.Problem):
    def __repr__(self):
        return MARKUP_STRINGS[0]

    def candidates(self, path):
        return MARKUP_STRINGS

    def promising(self, path, text):
        return text not in path

    def is_solution(self, path):
        return len(path) == len(MARKUP_STRINGS)

    def reason(self, path, text):
        return bt.Phrase(text, ko=text)

    def tree_levels(self):
        return bt.Levels(len(MARKUP_STRINGS), name=MARKUP_STRINGS.__getitem__)

    def picture(self):
        return bt.Picture(
            2, 5, lambda path, text: bt.Mark(0, len(path), text), givens=[bt.Mark(1, 0, "<b>&")]
        )


class InfiniteWidth(bt.Problem):
    def candidates(self, path):
        return count()

    def promising(self, path, number):
        return False

    def is_solution(self, path):
        return False


class InfiniteDepth(InfiniteWidth):
    def promising(self, path, number):
        return True
