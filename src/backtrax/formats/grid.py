"""What the readers of square grids share: cells, rules, and the labels of rows and columns."""

import re
from collections.abc import Container, Sequence

from backtrax.formats.table import Row
from backtrax.formats.text import FormatError, NumberedLine, parse_document

SEPARATORS = ",;|\"'[](){}│┃║"
TOKEN = re.compile(rf"[^\s{re.escape(SEPARATORS)}]+")
RULE = re.compile(rf"[-+=:—─-╿\s{re.escape(SEPARATORS)}]*+")
"""A line that only frames a grid."""


def list_label_sequences(count: int) -> list[list[str]]:
    """The ways to label `count` rows or columns in order."""
    numbers = list(map(str, range(count + 1)))
    letters = [chr(ord("A") + index) for index in range(min(count, 26))]
    return [numbers[:-1], numbers[1:], numbers[:0:-1], letters, list(map(str.lower, letters))]


def strip_labels(rows: list[Row]) -> list[Row]:
    """Return the square inside `rows` if the rest numbers its rows or columns, as pandas and chess do."""
    size = len(rows[-1].fields)
    for header_index in (0, -1):
        labels, body = list(rows[header_index].fields), rows[1:] if header_index == 0 else rows[:-1]
        if len(body) > 1 and labels in list_label_sequences(len(body)):
            rows, size = body, len(body[-1].fields)
            break
    if size == len(rows) + 1 > 2 and [row.fields[0] for row in rows] in list_label_sequences(len(rows)):
        return [Row(line, fields[1:]) for line, fields in rows]
    return rows


def flatten_document(lines: list[NumberedLine], keys: Container[str]) -> list[NumberedLine]:
    """Replace a JSON value or a literal that ends `lines` with a line of text for each of its rows."""
    start = next((index for index, (_, text) in enumerate(lines[:100]) if re.search(r"[\[{]", text)), 0)
    if not (rows := parse_document(lines[start:])):
        return lines
    if isinstance(rows, dict):
        lists_by_key = {str(key).lower(): value for key, value in rows.items() if isinstance(value, list)}
        if (
            len(
                grids := [lists_by_key[key] for key in lists_by_key if key in keys]
                or list(lists_by_key.values())
            )
            != 1
        ):
            raise FormatError(None, f"expected one key with a list of rows, and found {len(grids)}")
        [rows] = grids
    if not all(isinstance(row, str | list | tuple) for row in rows):
        rows = [rows]
    texts = (
        row if isinstance(row, str) else ",".join("_".join(str(cell).split()) or "_" for cell in row)
        for row in rows
    )
    return lines[:start] + [(lines[start][0], text) for text in texts]


def check_square(rows: Sequence[Row], size: int) -> None:
    for line, cells in rows[:size]:
        if len(cells) != size:
            raise FormatError(line, f"this row has {len(cells):,} squares, but the board is {size:,} wide")
    if len(rows) < size:
        raise FormatError(rows[-1].line, f"the grid ends after {len(rows):,} of its {size:,} rows")
    if len(rows) > size:
        raise FormatError(
            rows[size].line, f"the board has its {size:,} rows already, and a file holds one board"
        )
