"""The geometry of the board, and the messages that explain an attack."""

from collections.abc import Iterable
from functools import lru_cache

from backtrax.core.phrase import Phrase
from backtrax.core.picture import Square

QUEEN = "♛"
MAX_SIZE = 100_000_000
KOREAN_LINES = {"row": "행", "column": "열", "diagonal": "대각선"}


@lru_cache(maxsize=4096)
def get_lines(row: int, column: int) -> frozenset[tuple[str, int]]:
    """Two queens attack each other exactly if they share one of these lines."""
    return frozenset(
        {("row", row), ("column", column), ("diagonal", row - column), ("antidiagonal", row + column)}
    )


def describe_first_attack(square: Square, queens: Iterable[Square]) -> Phrase | None:
    lines = get_lines(*square)
    for queen in queens:
        if not lines.isdisjoint(get_lines(*queen)):
            return _describe_attack(square, queen)
    return None


@lru_cache(maxsize=4096)
def _describe_attack(square: Square, queen: Square) -> Phrase:
    (row, column), (queen_row, queen_column) = square, queen
    if column == queen_column:
        line, equation = "column", f"{column} = {queen_column}"
    elif row == queen_row:
        line, equation = "row", f"{row} = {queen_row}"
    else:
        line = "diagonal"
        equation = f"|{column} - {queen_column}| = {max(row, queen_row)} - {min(row, queen_row)}"
    return Phrase(
        f"{square} shares a {line} with {queen}: {equation}",
        ko=f"{square} 칸은 {queen} 칸과 같은 {KOREAN_LINES[line]}에 있습니다: {equation}",
    )


def format_row_name(row: int) -> Phrase:
    return Phrase(f"row {row}", ko=f"{row}행")
