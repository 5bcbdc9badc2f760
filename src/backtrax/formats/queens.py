"""Queens boards: a grid, a contest's list of columns, or a CSPLib parameter file (problems 79 and 80)."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, cycle
from string import digits
from typing import NamedTuple

from backtrax.formats.grid import RULE, SEPARATORS, TOKEN, check_square, flatten_document, strip_labels
from backtrax.formats.table import Row
from backtrax.formats.text import (
    ASSIGNMENT,
    FilePath,
    FormatError,
    NumberedLine,
    iter_lines,
    open_text,
    parse_integer,
    to_integer,
)

MAX_SIZE, MAX_GRID_SIZE, MAX_SQUARES = 100_000_000, 10_000, 4_000_000
QUEEN_SYMBOLS, FREE_SYMBOLS, BLOCKED_SYMBOLS = "Qq♛♕1", "._·0-", "*Xx#"
DELETE_SYMBOLS = str.maketrans("", "", QUEEN_SYMBOLS + FREE_SYMBOLS + BLOCKED_SYMBOLS)
DELETE_SEPARATORS = str.maketrans("", "", SEPARATORS + " ")
SIZE_LINE = re.compile(
    r"(?i)\s*(?:(?:n|size)\s*+[=:]\s*+)?(-?[1-9]\d*+)(?:\s*+[x\u00d7,]?\s*+\1)?[\s,;]*+(?:(?:#|//).*)?"
)
TITLE = re.compile(r"(?i)[^\W\dQX_]{2}|[^\W\d_]{2}(?<![QX]{2})\w|[가-힣\udc80-\udcff]|^\W*q\d\W*$")
EMPTY_FIELD = re.compile(r"(^|[,;])\s*+[,;]|\|\s++\||\t\t")

PARAMETER_NAME = "n|numdiags|init|blocks|diags"
PARAMETER_START = re.compile(
    r"(?i)\s*(letting\s++\w++\s*+(=|be\b)|(.*[\s,;])?(numdiags|init|blocks|diags)\s*+(=|be\b))"
)
# Besides comments, this matches the index set of a matrix. A literal starts each branch, for a fast scan.
PARAMETER_COMMENT = re.compile(r"\$.*|%.*|#.*|language(?<=^language)\b.*|;\s*+int\s*+\([^()]*+\)")
SIZE_STATEMENT = re.compile(r"(?i)\s*n\s*(=|be)\s*\S+\s*([$%#].*)?")
STATEMENT = re.compile(rf"[\s,;]*+(?:letting\s++)?({PARAMETER_NAME})\s*+(?:=|be\b)\s*+(?:[\[({{]|([-\w.]++))")
PAIRS = re.compile(r"(?:[ ,;\s]*+[\[({]\s*+-?[0-9\w]++[ ,;\s]++-?[0-9\w]++[ ,;\s]*+[\])}])*+")
LIST_END = re.compile(r"[\s,;]*+[\])}]")
BLANK_PUNCTUATION = str.maketrans("[](){},;", " " * 8)


class Board(NamedTuple):
    """The arguments of `Queens`."""

    n: int
    placed: list[tuple[int, int]]
    blocked: list[tuple[int, int]]
    diagonals: Sequence[int] = ()
    antidiagonals: Sequence[int] = ()


def read_board(file: FilePath, diagonal_count: int | None = None) -> Board:
    """`diagonal_count` takes only that many of the excluded diagonals of a parameter file."""
    with open_text(file) as stream:
        lines = list(iter_lines(stream))
        for index, (_, text) in enumerate(lines[:1000]):
            if PARAMETER_START.match(PARAMETER_COMMENT.sub("", text[:200].lower())):
                size_lines = [line for line in lines[:index] if SIZE_STATEMENT.fullmatch(line[1])]
                return _parse_parameters(size_lines + lines[index:], diagonal_count)
        if diagonal_count is not None:
            raise FormatError(None, "--first is for a file of excluded diagonals")
        return _parse_board(flatten_document(lines, ("board", "grid")))


def _parse_board(lines: list[NumberedLine]) -> Board:
    """Below the size, if there is one, the data are a square grid or a list of columns."""
    data = _select_data_lines(lines)
    if not data:
        raise FormatError(None, "found no board: expected a grid, a size and columns, or a CSPLib .param")
    if data[1:] and data[0][1].lower().strip() == "{0}x{0}".format(data[1][1].strip()):
        del data[0]  # `4x4` above the size is a title
    size, (first_line, first_text) = None, data[0]
    is_binary_row = all(len(text.strip()) == len(data) > 1 and not text.strip("01 \t") for _, text in data)
    if not is_binary_row and (match := SIZE_LINE.fullmatch(first_text)):
        size, data = parse_integer(first_line, match[1], "the board size", 1, MAX_SIZE), data[1:]
        if not data:
            raise FormatError(
                first_line, f"no board follows this size. For an empty one, write: queens {size}"
            )
    rows = [Row(line, _split_cells(text)) for line, text in data]
    rows = strip_labels(rows[:-1] if rows[1:] and rows[-1].fields == "0" else rows)  # `0` ends contest input
    cells = "".join(rows[0].fields)
    # A first row of zeros and ones is a grid only if more rows follow: `4` above `1 0 0 0` is a list.
    is_binary = len(rows) > 1 and len(cells) == (size or len(cells)) > 1 and not cells.strip("01")
    if is_binary or not cells.replace("-", "")[:1].isdecimal() or not set(cells).isdisjoint("Qq♛♕*Xx#"):
        for line, text in data[len(data) - len(rows) :]:
            if EMPTY_FIELD.search(text) and not any(symbol in text for symbol in FREE_SYMBOLS):
                raise FormatError(line, "this row has empty fields: write . in each free square")
        return _parse_grid(rows, size or len(cells))
    board = _parse_columns(data, size)
    if size is None and any(
        re.search(rf"\b{board.n + 1}\b", text) for line, text in lines if line < first_line
    ):
        raise rows[0].make_ambiguity_error(
            f"{board.n + 1} columns (put the size on its own line)", "a size and columns"
        )
    return board


def _select_data_lines(lines: list[NumberedLine]) -> list[NumberedLine]:
    """Drop titles, rules, and banners of `*` or `#` that are not as wide as a row."""
    lines = [(line, ASSIGNMENT.sub("", text)) for line, text in lines]
    lines = [(line, text) for line, text in lines if not _is_title(text)]
    sample = [
        _split_cells(text) for _, text in lines[-100:] if text.strip("*# \t") and not RULE.fullmatch(text)
    ]
    width = max(map(len, sample), default=None)
    has_dashes = any("-" in cells and "Q" in "".join(cells).upper() for cells in sample)
    return [
        (line, text)
        for line, text in lines
        if (text.strip("*# \t") or width in (None, len(_split_cells(text))))
        and (not RULE.fullmatch(text) or (has_dashes and _split_cells(text) == "-" * (width or 0)))
    ]


def _is_title(text: str) -> bool:
    is_plain_row = text[50:] and not text.translate(DELETE_SYMBOLS).strip()  # far faster than `TITLE`
    return not (is_plain_row or SIZE_LINE.fullmatch(text)) and bool(TITLE.search(text[:1000]))


def _split_cells(text: str) -> Sequence[str]:
    """Return a string, which keeps a large grid small, unless the row has labels of several digits."""
    if not (any(digit in text for digit in digits) and re.search(r"\d[\d.]", text)):
        return "".join(text.translate(DELETE_SEPARATORS).split())
    tokens = TOKEN.findall(text)
    if tokens[1:] and re.search(r"\d\.", text):
        tokens = [re.sub(r"(?i)^(\d+)\.0*(e\+00)?$", r"\1", token) for token in tokens]
    has_labels = tokens[2:] and any(token[1:] and token.isdecimal() for token in (tokens[0], tokens[-1]))
    return tokens if has_labels else "".join(tokens)


def _parse_grid(rows: list[Row], size: int) -> Board:
    if size > MAX_GRID_SIZE:
        raise FormatError(rows[0].line, f"a grid may be at most {MAX_GRID_SIZE:,} wide")
    board = Board(size, [], [])
    for row, (line, fields) in enumerate(rows):
        cells = fields if isinstance(fields, str) else "".join(fields)
        rows[row] = Row(line, cells)
        if unknown_symbols := cells.translate(DELETE_SYMBOLS):
            raise FormatError(
                line, f"unknown symbol {unknown_symbols[0]!r}: Q is a queen, . free, * X # blocked"
            )
        for squares, symbols in (board.placed, QUEEN_SYMBOLS), (board.blocked, BLOCKED_SYMBOLS):
            squares += [(row, match.start()) for match in re.finditer(f"[{symbols}]", cells)]
        if len(board.placed) + len(board.blocked) > MAX_SQUARES:
            raise FormatError(line, f"a file may fill at most {MAX_SQUARES:,} squares")
    check_square(rows, size)
    return board


def _parse_columns(lines: list[NumberedLine], size: int | None) -> Board:
    """The size, and then the column of each row's queen from 1, or 0 for none."""
    placed_queens, row = [], 0
    for line, text in lines:
        for match in TOKEN.finditer(text):
            if size is None:
                size = parse_integer(line, match[0], "the board size", 1, MAX_SIZE)
            elif size > MAX_SQUARES:
                raise FormatError(line, f"a file may list at most {MAX_SQUARES:,} rows, not {size:,}")
            elif row < size:
                if (column := to_integer(match[0])) is None or not 0 <= column <= size:
                    cause = f"column {match[0][:20]} is off the board: use 1 to {size}, or 0 for none"
                    raise FormatError(line, cause)
                placed_queens += [(row, column - 1)] * (column > 0)
                row += 1
            elif text.strip() != "0":  # which ends some contests' input
                raise FormatError(line, f"there are more numbers than the {size:,} that the size requires")
    if size is None or row < size:
        raise FormatError(
            lines[-1][0], f"the list ends after {row:,} of the {size} numbers that its size requires"
        )
    return Board(size, placed_queens, [])


def _parse_parameters(lines: list[NumberedLine], diagonal_count: int | None) -> Board:
    numbers, lists = _parse_statements(lines)
    if "n" not in numbers or not lists:
        missing_description = "init, blocks or diags" if "n" in numbers else "a size, such as: letting n = 8"
        raise FormatError(lines[-1][0], f"the file ends without {missing_description}")
    n = parse_integer(*numbers["n"], "the board size", 1, MAX_SIZE)
    diagonals = lists["diags"].tokens[::2] if "diags" in lists else []
    if "numdiags" in numbers:
        declared_count = parse_integer(*numbers["numdiags"], "numdiags", 0, MAX_SQUARES)
        if declared_count > len(diagonals) or (declared_count < len(diagonals) and diagonal_count is None):
            hint = f": --first {declared_count} takes that many" * (declared_count < len(diagonals))
            raise FormatError(
                numbers["numdiags"][0],
                f"numdiags is {declared_count:,}, but diags lists {len(diagonals):,}{hint}",
            )
    if diagonal_count is not None and (diagonal_count > len(diagonals) or "diags" not in lists):
        raise FormatError(
            None, f"--first is {diagonal_count:,}, but the file has {len(diagonals):,} diagonals"
        )

    def parse_pairs(name: str, base: int, *value_counts: int) -> list[tuple[int, int]]:
        return lists[name].parse_pairs(name, base, value_counts) if name in lists else []

    excluded_diagonals = parse_pairs("diags", 0, 2 * n - 1, 2)[:diagonal_count]
    return Board(
        n,
        parse_pairs("init", 0, n, n),
        parse_pairs("blocks", 1, n, n),
        [index - (n - 1) for index, is_antidiagonal in excluded_diagonals if not is_antidiagonal],
        [index for index, is_antidiagonal in excluded_diagonals if is_antidiagonal],
    )


class _PairList(NamedTuple):
    tokens: list[str]
    iter_token_lines: Callable[[], Iterator[int]]

    def parse_pairs(self, name: str, base: int, value_counts: Sequence[int]) -> list[tuple[int, int]]:
        """Return the pairs counted from 0. Each member has its count of values, starting at `base`."""
        numbers = None
        if (text := "".join(self.tokens)).isascii() and text.isdecimal():
            with suppress(ValueError):  # for thousands of digits
                numbers = list(map(int, self.tokens))
        if (
            not numbers
            or min(numbers) < base
            or any(max(numbers[i::2]) >= base + value_counts[i] for i in (0, 1))
        ):
            numbers = [
                parse_integer(line, token, f"a number in {name}", base, base + count - 1)
                for token, line, count in zip(self.tokens, self.iter_token_lines(), cycle(value_counts))
            ]
        numbers = [number - base for number in numbers] if base else numbers
        return list(zip(numbers[::2], numbers[1::2], strict=True))


def _parse_statements(lines: list[NumberedLine]) -> tuple[dict[str, NumberedLine], dict[str, _PairList]]:
    """Return the number parameters, each with its line, and the list parameters."""
    texts = [PARAMETER_COMMENT.sub("", text.lower()) + "\n" for _, text in lines]
    source, line_ends = "".join(texts).rstrip(",; \t\n"), list(accumulate(map(len, texts)))
    numbers, lists, position = dict[str, NumberedLine](), dict[str, _PairList](), 0

    def get_line(offset: int) -> int:
        return lines[bisect(line_ends, offset)][0]

    def iter_token_lines(pairs: re.Match[str]) -> Iterator[int]:
        return (get_line(pairs.start() + token.start()) for token in re.finditer(r"\w+", pairs[0]))

    def consume(pattern: re.Pattern[str], expected: str) -> tuple[int, re.Match[str]]:
        nonlocal position
        if not (match := pattern.match(source, position)):
            remaining_text = source[position:].lstrip(",; \t\n")
            raise FormatError(
                get_line(len(source) - len(remaining_text)),
                f"expected {expected}, not {remaining_text[:20]!r}"
                if remaining_text
                else f"the file ends before {expected}",
            )
        position = match.end()
        return get_line(position - 1), match

    while position < len(source):
        line, statement = consume(
            STATEMENT, f"a statement that sets one of {PARAMETER_NAME.replace('|', ', ')}"
        )
        name, number = statement.groups()
        if name in numbers or name in lists or bool(number) != (name in ("n", "numdiags")):
            raise FormatError(
                line, f"{name} must be set once, to {'a number' if name[0] == 'n' else 'a list of pairs'}"
            )
        if number:
            numbers[name] = line, number
            continue
        line, pairs = consume(PAIRS, "pairs")
        tokens = pairs[0].translate(BLANK_PUNCTUATION).split(maxsplit=2 * MAX_SQUARES)
        if len(tokens) > 2 * MAX_SQUARES:
            raise FormatError(line, f"a list may have at most {MAX_SQUARES:,} pairs")
        consume(LIST_END, f"a pair such as [1, 2], or the ] that ends {name}")
        lists[name] = _PairList(tokens, partial(iter_token_lines, pairs))
    return numbers, lists
