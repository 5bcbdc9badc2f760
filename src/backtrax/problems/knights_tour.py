"""A knight's path that visits every square once on an n by n board."""

import math
from functools import cached_property

import backtrax as bt

MAX_SIDE = 500
KNIGHT_MOVES = [(-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1)]

WRONG_START = bt.Phrase(
    "a tour must start on the colour that has more squares", ko="칸이 더 많은 색에서 출발해야 합니다"
)
UNREACHABLE = bt.Phrase("{} could never be reached", ko="{} 칸에 갈 수 없게 됩니다")
WRONG_END = bt.Phrase(
    "the tour would have to end on {}, which is the wrong colour",
    ko="{} 칸에서 끝나야 하는데 색이 맞지 않습니다",
)
TWO_ENDS = bt.Phrase(
    "the tour would have to end on both {} and {}", ko="{} 칸과 {} 칸이 모두 마지막 칸이어야 합니다"
)

type Square = tuple[int, int]
type Grid[Item] = list[list[Item]]
type Violation = tuple[bt.Phrase, *tuple[Square, ...]]
"""A message template and its arguments, which only `reason` formats."""


class KnightsTour(bt.Problem[Square]):
    """A path is the squares visited, each as (row, column) from 0."""

    def __init__(self, n: int, *, start: Square | None = None) -> None:
        self.n = bt.whole_number(n, "the board size", 1, MAX_SIDE)
        if start is not None:
            if not isinstance(start, tuple | list) or len(start) != 2:
                raise ValueError(f"the start must be a row and a column, such as 0,0, not {start!r}")
            row, column = (bt.whole_number(i, "the start's row or column", 0, n - 1) for i in start)
            start = row, column
        self.start = start
        self.dead_ends: list[list[Square]] = [[]]
        """For each length of the path, the unvisited squares on which the tour would have to end."""

    def __repr__(self) -> str:
        return f"KnightsTour({self.n})"

    @cached_property
    def moves(self) -> Grid[list[Square]]:
        """The moves from each square, the farthest from the center first."""
        n, center = self.n, ((self.n - 1) / 2,) * 2
        moves: Grid[list[Square]] = [[[] for _ in range(n)] for _ in range(n)]
        squares = [(row, column) for row in range(n) for column in range(n)]
        for square in sorted(squares, key=lambda square: -math.dist(square, center)):
            for row_step, column_step in KNIGHT_MOVES:
                if 0 <= (row := square[0] + row_step) < n and 0 <= (column := square[1] + column_step) < n:
                    moves[row][column].append(square)
        return moves

    @cached_property
    def degrees(self) -> Grid[int]:
        """For each square, how many of its neighbors the knight has yet to leave."""
        return [list(map(len, row)) for row in self.moves]

    @cached_property
    def is_visited(self) -> Grid[bool]:
        return [[False] * self.n for _ in range(self.n)]

    def get_moves(self, path: list[Square]) -> list[Square]:
        return self.moves[path[-1][0]][path[-1][1]] if path else []

    def candidates(self, path: list[Square]) -> list[Square]:
        if not path:
            return [self.start] if self.start else [divmod(index, self.n) for index in range(self.n**2)]
        squares = [square for square in self.get_moves(path) if not self.is_visited[square[0]][square[1]]]
        squares.sort(key=lambda square: self.degrees[square[0]][square[1]])  # Warnsdorff's rule
        return squares

    def promising(self, path: list[Square], square: Square) -> bool:
        return self.find_violation(path, square) is None

    def title(self) -> str:
        return bt.Phrase(f"Knight's tour({self.n})", ko=f"{self.n}x{self.n} 기사의 여행")

    def statement(self) -> str:
        return bt.Phrase(
            "Visit every square exactly once, with a knight's moves. The numbers give the order.",
            ko="나이트의 움직임으로 모든 칸을 한 번씩 방문합니다. 숫자는 방문 순서입니다.",
        )

    def reason(self, path: list[Square], square: Square) -> str | None:
        violation = self.find_violation(path, square)
        return bt.Phrase.format_all(*violation) if violation else None

    def find_violation(self, path: list[Square], square: Square) -> Violation | None:
        """Every move changes color, so the color of the last square is known from the first."""
        if not path:
            is_minority_color = self.n % 2 and sum(square) % 2
            return (WRONG_START,) if is_minority_color else None
        dead_ends = [end for end in self.dead_ends[-1] if end != square]
        for skipped_square in self.get_moves(path):
            row, column = skipped_square
            if (
                self.degrees[row][column] <= 2
                and not self.is_visited[row][column]
                and skipped_square != square
            ):
                if skipped_square in dead_ends:
                    return UNREACHABLE, skipped_square
                if (row + column + sum(path[0]) + self.n) % 2 == 0:
                    return WRONG_END, skipped_square
                dead_ends.append(skipped_square)
        if len(dead_ends) < 2:
            return None
        dead_ends.sort()
        return TWO_ENDS, dead_ends[0], dead_ends[1]

    def place(self, path: list[Square], square: Square) -> None:
        self.is_visited[square[0]][square[1]] = True
        dead_ends = [end for end in self.dead_ends[-1] if end != square]
        for row, column in self.get_moves(path):
            self.degrees[row][column] -= 1
            if self.degrees[row][column] == 1 and not self.is_visited[row][column]:
                dead_ends.append((row, column))
        self.dead_ends.append(dead_ends)

    def undo(self, path: list[Square], square: Square) -> None:
        self.dead_ends.pop()
        for row, column in self.get_moves(path):
            self.degrees[row][column] += 1
        self.is_visited[square[0]][square[1]] = False

    def is_solution(self, path: list[Square]) -> bool:
        return len(path) == self.n**2

    def picture(self) -> bt.Picture:
        return bt.Picture(self.n, self.n, _mark_step, fill="chequered", trail=True)


def _mark_step(path: list[Square], square: Square) -> bt.Mark:
    return bt.Mark(*square, str(len(path) + 1))
