"""A validated `Picture`, with the geometry that the renderers share."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

from backtrax.core.picture import Mark, Picture, Square
from backtrax.tracing.messages import sanitize_text
from backtrax.util.validation import whole_number

MAX_MARK_LENGTH, MAX_CAPTION_LENGTH = 6, 16
MAX_INDEX = 10**18
MAX_TRACED_SIDE = 64
FILLS = ("plain", "chequered", "regions", "none")


class Board:
    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.rows = whole_number(picture.rows, "Picture.rows", 0, MAX_INDEX)
        self.columns = whole_number(picture.columns, "Picture.columns", 0, MAX_INDEX)
        self.side = max(self.rows, self.columns)
        if picture.fill not in FILLS:
            raise ValueError(f"Picture.fill must be one of {', '.join(FILLS)}, not {picture.fill!r}")
        if picture.fill == "regions" and picture.region is None:
            raise ValueError("a Picture with fill='regions' needs `region`")

    @property
    def is_grid(self) -> bool:
        """False for a diagram, such as a graph, whose squares have no coordinates."""
        return self.picture.fill != "none"

    @cached_property
    def givens(self) -> tuple[Mark, ...]:
        return self.validate_marks(list(self.picture.givens))

    @cached_property
    def labels(self) -> tuple[Mark, ...]:
        return self.validate_marks(list(self.picture.labels), MAX_CAPTION_LENGTH)

    @cached_property
    def blocked(self) -> set[Square]:
        return {(row, column) for row, column in self.picture.blocked if self._contains(row, column)}

    @cached_property
    def regions(self) -> dict[Square, int]:
        """The region index of each square, numbered in row-major order. Empty without `Picture.region`."""
        if (get_region := self.picture.region) is None:
            return {}
        indices: dict[Hashable, int] = {}
        return {s: indices.setdefault(get_region(*s), len(indices)) for s in self.iterate_squares()}

    def iterate_squares(self) -> Iterator[Square]:
        return product(range(self.rows), range(self.columns))

    def validate_marks(
        self, marks: Mark | Sequence[Mark] | None, max_length: int = MAX_MARK_LENGTH
    ) -> tuple[Mark, ...]:
        """Normalize a result of `Picture.mark`. Marks outside the board, as of a pruned move, are dropped."""
        valid_marks = []
        for mark in marks if type(marks) in (list, tuple) else [marks]:  # type: ignore[union-attr]
            if isinstance(mark, Mark):
                row, column = (whole_number(i, "a Mark's index", -MAX_INDEX, MAX_INDEX) for i in mark[:2])
                if self._contains(row, column):
                    valid_marks.append(Mark(row, column, sanitize_text(mark.text, max_length)))
            elif mark is not None:
                raise TypeError(f"a Picture's marks must be made by bt.Mark(row, column, text), not {mark!r}")
        return tuple(valid_marks)

    def get_marks(self, path: Iterable[Any]) -> list[Mark]:
        marks: list[Mark] = []
        prefix: list[Any] = []
        for candidate in path:
            marks += self.validate_marks(self.picture.mark(prefix, candidate))
            prefix.append(candidate)
        return marks

    def find_attacked_squares(self, marks: Sequence[Mark]) -> list[Square]:
        """Return the empty squares that share a line with a mark of the same text as the last of `marks`."""
        get_lines, marks = self.picture.lines, [*self.givens, *marks]
        if get_lines is None or not marks:
            return []
        used_lines = {line for mark in marks if mark.text == marks[-1].text for line in get_lines(*mark[:2])}
        occupied_squares = self.blocked | {mark[:2] for mark in marks}
        empty_squares = (square for square in self.iterate_squares() if square not in occupied_squares)
        return [square for square in empty_squares if not used_lines.isdisjoint(get_lines(*square))]

    def _contains(self, row: int, column: int) -> bool:
        return 0 <= row < self.rows and 0 <= column < self.columns
