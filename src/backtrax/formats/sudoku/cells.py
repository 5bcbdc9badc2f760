"""From one line of a Sudoku file to cells, and from cells to digits."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse
from string import ascii_uppercase, digits

from backtrax.formats.table import Row
from backtrax.formats.text import FormatError

BOX_WIDTHS = {4: 2, 6: 3, 9: 3, 16: 4, 25: 5}
"""The supported sizes, each with its usual box width."""

SIZES_BY_CELL_COUNT = {size**2: size for size in BOX_WIDTHS}
WIDTHS = {*BOX_WIDTHS, *SIZES_BY_CELL_COUNT}
BLANKS = frozenset([*".0-_*?X·", "-1", "00", "..", "--", "__", "", "NULL", "NONE", "NAN"])
"""`0` and `X` are blanks unless the puzzle needs them as symbols."""

BARS = "|!│┃║"
TOKEN = re.compile(rf"""[^\s{BARS},;:/+\[\](){{}}"']+""")
CELL = re.compile(r"-1|\d\d|\.\.|--|__|NULL|NONE|NAN|.?")
FLOAT = r"\d(?:\.\d+)?E\+0[01]|\d\d?\.0?"
FLOAT_ROW = re.compile(
    rf"""(?=(?:[^\s,;]*+[\s,;]){{3}})(?:[\s,;\[\]"]*+(?>{FLOAT}|\d\d?|NAN)(?![\w.]))++[\s,;\[\]"]*+"""
)
"""A row as NumPy or pandas saves an array of floats."""
CELL_CHARACTER = re.compile(r"[0-9.*?_Xx-]")


def split_cells(text: str) -> Sequence[str]:
    """Return the cells of a row or of a one-line puzzle: a string if nothing separates them, else a list."""
    text = text.upper()
    if FLOAT_ROW.fullmatch(text):
        text = re.sub(FLOAT, lambda match: f"{float(match[0]):g}", text)
    tokens = TOKEN.findall(text)
    for delimiter in "|,;\t":
        if text.count(delimiter) >= max(len(tokens), 3):  # a table, whose empty fields are blanks
            row_text = text.strip().removeprefix("|").removesuffix("|") if delimiter == "|" else text
            fields = [field.strip(" \t\"'[]") for field in row_text.split(delimiter)]
            is_padded = not BLANKS.isdisjoint(set(fields) - {"", "0", "X"}) and len(tokens) in WIDTHS
            if all(map(CELL.fullmatch, fields)) and not is_padded:
                is_indexed = len(fields) - 2 in WIDTHS and len(fields) not in WIDTHS
                return fields[:-1] if is_indexed and not fields[-1] else fields
    lengths = set(map(len, tokens))
    are_groups = len(lengths) == 1 and (
        len(tokens) == 1 or min(lengths) > 2 or (lengths == {2} and len(tokens) <= 3)
    )
    return "".join(tokens) if are_groups and not BLANKS.issuperset(tokens[1:] or "1") else tokens


def is_title(text: str) -> bool:
    """Whether `text` has a word, and is no attempt at a row or a puzzle."""
    tokens = TOKEN.findall(text)
    if sum(token.isdigit() or token in BLANKS for token in tokens) > max(5, len(tokens) / 2):
        return False
    joined_text = "".join(tokens)
    starts_with_word = re.match(r"\W*(?![xX]{2})([^\W\d_]{2}|[^\W\x00-\x7f])", text)
    return len(CELL_CHARACTER.findall(joined_text)) < 0.7 * len(joined_text) or bool(
        starts_with_word and (tokens[1:] or joined_text[:4].isalpha())
    )


def are_symbols(cells: Sequence[str], symbols: str | None) -> bool:
    """Whether `cells` are a row, and not a title or a header that has as many letters or words."""
    valid_symbols = BLANKS.union(symbols or (ascii_uppercase[: len(cells)] if len(cells) >= 16 else ""))
    other_cells = filterfalse(str.isdecimal, filterfalse(valid_symbols.__contains__, cells))
    word_cells = [cell for cell in other_cells if any(map(str.isalpha, cell))]
    return len(word_cells) < min(3, len(cells) / 3) and not (
        word_cells and len(word_cells[0]) > 2 and word_cells[0] == cells[0]
    )


@cache
def list_alphabets(size: int) -> list[tuple[str, ...]]:
    """Where the clues fit several alphabets, the first is taken."""
    from_one, from_zero = (tuple(map(str, range(first, first + size))) for first in (1, 0))
    letters = tuple(digits + ascii_uppercase)
    return [from_one, from_zero, letters[:size], letters[1 : size + 1], letters[10 : size + 10]][
        : 1 if size <= 9 else 5
    ]


def decode_cells(rows: Sequence[Row], size: int, symbols: str | None) -> tuple[tuple[str, ...], bytes]:
    """Return the alphabet of one puzzle, and the digit of each cell from 1, with 0 for a blank."""
    cells = [cell for row in rows for cell in row.fields]
    alphabet = tuple(symbols) if symbols else _choose_alphabet(cells, size, isinstance(rows[0].fields, str))
    cell_digits = _map_digits(alphabet)
    try:
        return alphabet, bytes(map(cell_digits.__getitem__, cells))
    except KeyError as error:
        [cell] = error.args
        expected = f"{alphabet[0]} to {alphabet[-1]} (see --symbols), or a blank such as ."
        cause = f"unknown symbol {cell[:20]!r}: expected {expected}"
        raise FormatError(rows[cells.index(cell) // len(rows[0].fields)].line, cause) from None


def _choose_alphabet(cells: list[str], size: int, is_unseparated: bool) -> tuple[str, ...]:
    if len(alphabets := list_alphabets(size)) == 1:
        return alphabets[0]
    used_symbols, alphabets = set(cells), alphabets[2 * is_unseparated :]  # `10` needs separators
    for cell in sorted(used_symbols & {"0", "X"}):
        matching_alphabets = [alphabet for alphabet in alphabets if cell in alphabet]
        if cells.count(cell) > size:  # too frequent for a symbol
            alphabets = [alphabet for alphabet in alphabets if cell not in alphabet] or alphabets
        elif matching_alphabets and cell == "0" and used_symbols & BLANKS - {"0"}:
            alphabets = matching_alphabets
        else:
            alphabets = matching_alphabets + alphabets
    return min(alphabets, key=lambda alphabet: len(used_symbols - _map_digits(alphabet).keys()))


@cache
def _map_digits(alphabet: tuple[str, ...]) -> dict[str, int]:
    digits_by_padded_symbol = {
        symbol.zfill(2): digit for digit, symbol in enumerate(alphabet, 1) if symbol.isdigit()
    }
    return (
        dict.fromkeys(BLANKS, 0)
        | digits_by_padded_symbol
        | {symbol: digit for digit, symbol in enumerate(alphabet, 1)}
    )
