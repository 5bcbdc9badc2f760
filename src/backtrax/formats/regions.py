"""A grid of regions: one character per square, or names between separators."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice

from backtrax.formats.grid import RULE, TOKEN, check_square, flatten_document, strip_labels
from backtrax.formats.table import Row
from backtrax.formats.text import ASSIGNMENT, FilePath, FormatError, check_utf8, iter_lines, open_text

MAX_SIZE = 100
COMMENT = re.compile(r"\s*(?:#|//)(?!\w{6}\b)")  # but #ff8800 is a color
ROW_BOUNDARY = re.compile(r"[\])}][\s,]*+[\[({]")


def read_regions(file: FilePath) -> list[list[str]]:
    with open_text(file) as stream:
        lines = [line for line in islice(iter_lines(stream), 2 * MAX_SIZE**2) if not COMMENT.match(line[1])]
        rows = [
            Row(line, _split_names(part))
            for line, text in flatten_document(lines, ("grid", "regions", "board", "colorregions"))
            for part in ROW_BOUNDARY.split(ASSIGNMENT.sub("", text), maxsplit=MAX_SIZE + 1)
            if not RULE.fullmatch(part)
        ]
        if not rows:
            raise FormatError(None, "found no grid: expected a row per line, with a region name per square")
        if len(rows) == 1 and set(map(len, rows[0].fields)) == {len(rows[0].fields)}:  # a word per row
            rows = [Row(rows[0].line, word) for word in rows[0].fields]
        rows = _drop_titles(rows)
        if (size := len(rows[len(rows) // 2].fields)) > MAX_SIZE:
            raise FormatError(rows[0].line, f"a grid may have at most {MAX_SIZE} rows and columns")
        for line, names in rows:
            check_utf8(line, "".join(names))
            if invalid_name := next((name for name in names if not _is_region_name(name)), None):
                raise FormatError(
                    line, f"unknown symbol {invalid_name[:20]!r}: name a region by letters or digits"
                )
        check_square(rows, size)
        if len(_count_squares(rows)) != size:  # letter case counts only if it gives `size` regions
            rows = [Row(line, list(map(str.upper, names))) for line, names in rows]
        if len(counts := _count_squares(rows)) != size:
            smallest_region = min(counts, key=counts.__getitem__)
            cause = f"a grid of {size} rows needs {size} regions, and this has {len(counts)}"
            line = next(row.line for row in rows if smallest_region in row.fields)
            raise FormatError(line, f"{cause}: the smallest is {smallest_region[:20]!r}")
        return [list(row.fields) for row in rows]


def _split_names(text: str) -> list[str]:
    tokens = [match[0] for match in islice(TOKEN.finditer(text.replace("\ufe0f", "")), 2 * MAX_SIZE)]
    return tokens if tokens[1:] else list("".join(tokens)[: 2 * MAX_SIZE])


def _drop_titles(rows: list[Row]) -> list[Row]:
    """Any word could name a region, so a title or a note is a row outside the square that fits no grid."""
    widths = Counter(len(row.fields) for row in rows)
    size = max(widths, key=lambda width: (widths[width], width))
    grid_row_indexes = [index for index, row in enumerate(rows) if len(row.fields) == size]
    start, stop = grid_row_indexes[0], grid_row_indexes[-1] + 1
    for first_row_index in grid_row_indexes[:2]:
        if (unlabeled_rows := strip_labels(rows[first_row_index:stop])) != rows[first_row_index:stop]:
            return unlabeled_rows
    if size < stop - start <= 2 * MAX_SIZE:  # a title may be as wide as the grid
        for first_row_index in range(start, stop - size + 1):
            names = _get_folded_names(rows[first_row_index : first_row_index + size])
            other_rows = rows[start:first_row_index] + rows[first_row_index + size : stop]
            if len(names) == size and all(
                2 * sum(name.upper() in names for name in row.fields) <= size for row in other_rows
            ):
                return rows[first_row_index : first_row_index + size]
    names = _get_folded_names(rows[start:stop])
    header_names = [name.upper() for name in rows[start - 1].fields] if start else []
    has_region_words = sum(name.isalpha() and len(name) > 1 and name in names for name in header_names) > 1
    # Keep a ragged first or last row, so that the error names it.
    start -= has_region_words or (stop - start < size and start > 0 and names.issuperset(header_names))
    stop += stop - start < size
    return rows[start:stop]


def _get_folded_names(rows: list[Row]) -> set[str]:
    return set(map(str.upper, _count_squares(rows)))


def _count_squares(rows: list[Row]) -> Counter[str]:
    return Counter(name for row in rows for name in row.fields)


def _is_region_name(name: str) -> bool:
    return any(map(str.isalnum, name)) or (len(name) == 1 and unicodedata.category(name) == "So")


def find_queens(text: str, grid: Sequence[Sequence[Hashable]]) -> list[tuple[int, int]] | None:
    """Return the queens of an answer that is drawn over the region names, or None if `text` is not one.

    A queen is any square that differs from its name: `Q`, `*`, the other letter case, `[A]` or `A*`.
    """
    size, rows = len(grid), []
    for line in text.replace("\ufe0f", "").splitlines():
        line = re.sub(r"[,;|\"'│]|^\s*\[(?=.*,)", " ", line.rstrip("],; ") if "," in line else line)
        for cells in line.split(), re.findall(r"[\[(<]\S[\])>]|\S", line), re.findall(r"\S[*!]?", line):
            if len(cells) == size and not RULE.fullmatch(line):
                rows.append(cells)
                break
    interpretations = [
        [
            (row, column)
            for row, names in enumerate(grid)
            for column, name in enumerate(names)
            if rows[start + row][column] not in [change_case(str(name)) for change_case in plain_cases]
        ]
        for start in range(min(len(rows) - size, 3) + 1)
        for plain_cases in ([str], [str.lower], [str.lower, str.upper])
    ]
    valid_placements = [
        queens for queens in interpretations if 2 * len(queens) < size**2 and len(rows) < 2 * size
    ]
    return min(valid_placements, key=lambda queens: abs(len(queens) - size), default=None)
