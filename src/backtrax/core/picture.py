"""The description of a problem's board or diagram."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

type Square = tuple[int, int]
"""A zero-based row and column."""


class Mark(NamedTuple):
    """The content of a square: a piece such as "♞", or a digit."""

    row: int
    column: int
    text: str = "●"


class Picture(NamedTuple):
    rows: int
    columns: int

    mark: Callable[[list[Any], Any], Mark | Sequence[Mark] | None]
    """Returns what a candidate adds to the grid after a path. It must not read state that `place` changes."""

    lines: Callable[[int, int], Iterable[Hashable]] | None = None
    """Returns the keys of the lines through a square. Marks with equal text conflict if they share a line."""

    givens: Sequence[Mark] = ()
    blocked: Collection[Square] = ()

    region: Callable[[int, int], Hashable] | None = None
    """Returns the key of a square's region. Regions are separated by a thick border."""

    fill: Literal["plain", "chequered", "regions", "none"] = "plain"
    """With "none", only the squares in `labels` are drawn."""

    trail: bool = False
    """Connect consecutive marks of the path, as for a tour or a maze."""

    labels: Sequence[Mark] = ()
    """Captions of squares."""

    edges: Sequence[tuple[Square, Square]] = ()
    """With `fill="none"`, draws a graph: labeled squares are vertices, and numeric marks are colors."""


# Common `mark` functions. Bound with `partial`, they can be pickled, unlike a lambda.


def in_next_row(text: str, path: list[Any], column: int) -> Mark:
    return Mark(len(path), column, text)


def in_next_square(columns: int, path: list[Any], value: Any) -> Mark:
    return Mark(*divmod(len(path), columns), str(value))
