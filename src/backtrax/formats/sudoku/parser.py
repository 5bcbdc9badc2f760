"""A streaming parser for Sudoku files, in any mixture of layouts."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple, TextIO

from backtrax.formats.grid import list_label_sequences
from backtrax.formats.sudoku import cells as syntax
from backtrax.formats.sudoku.cells import BLANKS, BOX_WIDTHS, SIZES_BY_CELL_COUNT, WIDTHS
from backtrax.formats.sudoku.records import (
    NO_SOLUTION,
    SOLUTION_WORDS,
    extract_records,
    is_completion,
    select_grids,
)
from backtrax.formats.table import Row, find_columns
from backtrax.formats.text import ASSIGNMENT, MAX_LINE_LENGTH, FormatError, check_line, parse_literal
from backtrax.util.validation import whole_number

CHUNK_SIZE, MAX_ROW_LENGTH = 1 << 18, 100_000
MAX_PENDING_ROWS = 3600  # a multiple of every size
# The fast path. Nearly every line of a large file is one 9x9 puzzle, perhaps among short fields and its
# solution. Any other line matches with an empty group.
PLAIN_LINE = re.compile(
    r'(?:(?:|(?:(?!(?i:total))[\w"][^\n]{0,27})?[,;\t "])(?=[1-9]*+[.0xX])([0-9.xX]{81})'
    r'(?:[,;:\t "](?:(?:\w{0,8}+[,;:\t "]++)??[1-9]{81})?+.{0,64}+)?|.*)\n'
)
PLAIN_ROW = re.compile(r"[0-9.]{9}|[0-9.](?:[ ,][0-9.]){8} ?")
DIGIT_VALUES = bytes.maketrans(b"xX.0123456789", bytes([0, 0, 0, *range(10)]))
HASH_LABELED_RECORD = re.compile(r"#(\d{1,9}[:. ]|[\w/!?]{1,20}[,;\t])[\s\"]*+[0-9.]{81}")
SECTION = re.compile(r"(?i)\[((?!x+\b)[a-z ]+)\][\s,;]*")
RULE = re.compile(r"""[\s,;:'"!|+=*_~\[\](){}\u2014\u2500-\u257f-]*+|(?=.*[-=]{3})[\s.:'|+=-]*+""")
COUNT = re.compile(r'"?[1-9](\d{0,2}([\s,;]+\d\d?)?|\d{4}(\d\d)?)[.:)"]?[\s,;]*')
DATE_OR_SHAPE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|(\d\d?) ?[xX\xd7] ?\4)[\s,;]*"
)


class SudokuOptions(NamedTuple):
    size: int | None = None
    symbols: str | None = None
    box_width: int | None = None
    is_answer: bool = False
    """Read the solutions of a file that also has puzzles. `no solution` gives a blank grid."""


def validate_options(size: int | None, symbols: str | None, box_width: int | None) -> SudokuOptions:
    if symbols is not None:
        symbols = symbols.upper()
        if not (symbols.isalnum() and len(set(symbols)) == len(symbols) == (size or len(symbols))):
            raise ValueError(f"symbols must be a different letter or digit for each row, not {symbols!r}")
        size = len(symbols)
    if size is not None and whole_number(size, "the size", 0, 10**18) not in BOX_WIDTHS:
        raise ValueError(f"the size must be 4, 6, 9, 16 or 25, not {size}")
    return SudokuOptions(
        size, symbols, None if box_width is None else whole_number(box_width, "box width", 2, 8)
    )


class PuzzleBatch(NamedTuple):
    size: int
    box_width: int
    symbols: Sequence[str]
    givens: bytes
    """The digit of each cell of one or more puzzles, from 1, with 0 for a blank."""


def parse_sudokus(stream: TextIO, options: SudokuOptions) -> Iterator[PuzzleBatch]:
    """Yield the puzzles. Every puzzle above a bad line is yielded before the error is raised."""
    parser, first_line, has_more = _Parser(options), 1, True
    try:
        while has_more:  # reading past the end would make a terminal wait for a second Ctrl-D
            chunk = stream.read(CHUNK_SIZE)
            if has_more := len(chunk) == CHUNK_SIZE:
                chunk += stream.readline(MAX_LINE_LENGTH + 1)
            first_line += parser.add_chunk(first_line, chunk.removesuffix("\n") + "\n")
            if not has_more:
                parser.finish()
            stop = -1 if has_more else len(parser.batches)  # the next chunk may solve the last puzzle
            batches, parser.batches = parser.batches[:stop], parser.batches[stop:]
            yield from batches
    except FormatError:
        yield from parser.batches
        raise


class _Parser:
    def __init__(self, options: SudokuOptions) -> None:
        self.options, self.batches, self.has_puzzle = options, list[PuzzleBatch](), False
        self.rows: list[Row] = []
        """Consecutive rows of `row_width` cells, which `flush_rows` groups into puzzles."""
        self.rules: dict[int | None, int] = {}
        """The lines of `rows` that may be rules and not blank rows, each with its number of boxes."""
        self.row_width = self.box_count = 0
        self.document: list[tuple[int, str]] = []
        """The lines of a JSON value or a literal, in which `depth` brackets are open."""
        self.depth = 0
        self.header: list[str] = []
        self.record_delimiter = ""
        """That of the last line, if it was a record or a header. The next line must then be a record."""
        self.last_line_size = 0
        """The size of the last puzzle, if it was on one line. A shorter line may be truncated."""
        self.count_line: int | None = None
        """The line of a size or a count that no puzzle has followed yet."""
        self.has_sections = self.is_skipping = False

    def add_chunk(self, first_line: int, chunk: str) -> int:
        """Return the number of lines in `chunk`."""
        texts, index = chunk.split("\n"), 0
        allows_plain = self.options in (SudokuOptions(), SudokuOptions(9)) and "\0" not in chunk
        plain_matches = [*PLAIN_LINE.findall(chunk), ""] if allows_plain else [""] * len(texts)
        while index < len(texts) - 1:
            if plain_matches[index] and not (
                self.rows or self.document or self.is_skipping or self.last_line_size > 9
            ):
                start, index = index, plain_matches.index("", index)
                givens = "".join(plain_matches[start:index]).encode().translate(DIGIT_VALUES)
                self.add_batch(PuzzleBatch(9, 3, syntax.list_alphabets(9)[0], givens))
                self.last_line_size, self.record_delimiter = 9, _find_delimiter(texts[index - 1])
            else:
                self.add_line(first_line + index, texts[index])
                index += 1
        return index

    def finish(self) -> None:
        self.flush_document()
        self.flush_rows()
        if self.count_line:
            raise FormatError(self.count_line, "the file stops after this number, so it may be truncated")
        if not self.has_puzzle:
            raise FormatError(None, "there is no puzzle in it")

    def add_line(self, line: int, text: str) -> None:
        """Handle sections, comments and literals, and pass any other line to `add_text`."""
        if PLAIN_ROW.fullmatch(text) and not (self.document or self.is_skipping):
            self.add_row(Row(line, text if len(text) == 9 else list(text[::2])), 1)
            return
        check_line(line, text)
        stripped_text = ASSIGNMENT.sub("", text).strip()
        if not self.document and (section := SECTION.fullmatch(stripped_text)):
            self.flush_rows()
            is_puzzle = section[1].strip().lower() == "puzzle"
            self.has_sections |= is_puzzle
            self.is_skipping = self.has_sections and not is_puzzle
        elif not self.is_skipping and HASH_LABELED_RECORD.match(stripped_text):
            raise Row(line, [stripped_text]).make_ambiguity_error(
                "a comment (put a space after #)", "a labeled puzzle (delete the #)"
            )
        elif self.is_skipping or stripped_text.startswith(("#", "//", "%", "```")):
            self.last_line_size = 0
        elif self.document or stripped_text.startswith(("[", "{")):
            self.document.append((line, stripped_text))
            unquoted_text = re.sub(r'"(?:[^"\\]++|\\.)*+"', "", stripped_text)
            self.depth += sum(map(unquoted_text.count, "[{")) - sum(map(unquoted_text.count, "]}"))
            if self.depth <= 0:
                self.flush_document()
        elif text:
            self.add_text(line, text)

    def flush_document(self) -> None:
        lines, self.document, self.depth = self.document, [], 0
        if not lines:
            return
        first_line, value = lines[0][0], parse_literal(lines[0][0], "\n".join(text for _, text in lines))
        if records := extract_records(value, first_line, self.options.is_answer):
            for record in records:
                self.last_line_size, self.header = 0, []
                self.add_text(first_line, record)
        elif any(":" in text for _, text in lines):
            raise FormatError(first_line, "this JSON value holds no puzzle")
        else:  # one row, a ragged grid, or an array as NumPy prints it
            for line, text in lines:
                for row_text in re.split(r"[\]}][\s,]*[\[{]", text):
                    self.add_text(line, row_text)

    def add_text(self, line: int, text: str) -> None:
        """Classify `text` as a rule, a count, a record of whole grids, a title, or a row of cells."""
        check_line(line, text, MAX_ROW_LENGTH)
        text = text.replace("…", "...")  # a word processor joins three dots
        if self.options.is_answer:
            text = re.sub(f"(?i){NO_SOLUTION}", "." * (self.options.size or 9) ** 2, text)
        cells, stripped_text = syntax.split_cells(text), text.strip()
        box_count = sum(bool(box.strip(" \t,;")) for box in re.split(f"[{syntax.BARS}]", text))
        has_row_width = len(cells) in WIDTHS or (len(cells) - 1 in WIDTHS and not isinstance(cells, str))
        expects_record = self.record_delimiter and self.record_delimiter in text and re.search(r"\d", text)
        is_count = COUNT.fullmatch(stripped_text) and not (
            self.record_delimiter or (has_row_width and "" in list(cells))
        )
        if RULE.fullmatch(stripped_text) and set(cells) != {"."}:
            if has_row_width and len(cells) <= 26 and len(set(cells)) == 1 and "+" not in text:
                self.rows.append(Row(line, cells))
                self.rules[line] = box_count
        elif is_count or DATE_OR_SHAPE.fullmatch(stripped_text):
            self.flush_rows()
            self.last_line_size, self.count_line = 0, line if is_count else self.count_line
        elif grids := select_grids(text, self.header, self.options.is_answer):
            self.flush_rows()
            for grid in grids:
                self.add_puzzle([Row(line, grid.upper())], text)
            self.record_delimiter = _find_delimiter(text)
        elif has_row_width and syntax.are_symbols(cells, self.options.symbols):
            self.add_row(Row(line, cells), box_count)
        elif syntax.is_title(text) and not expects_record:
            self.flush_rows()
            self.last_line_size, self.header = 0, re.split("[,;\t]", text)
            self.record_delimiter = _find_delimiter(text) if find_columns(self.header, SOLUTION_WORDS) else ""
        else:  # an invalid row, which `flush_rows` describes
            self.add_row(Row(line, cells or "?"), box_count)
            if not has_row_width:
                self.flush_rows()

    def add_row(self, row: Row, box_count: int) -> None:
        if len(self.rows) == 1 and self.row_width == len(row.fields) - 1 and _is_header(self.rows[0].fields):
            self.rows.clear()  # a header with nothing above the index column
        elif self.row_width not in (0, len(row.fields)):
            self.flush_rows(row)
        elif len(self.rows) == MAX_PENDING_ROWS and not self.rules and not _is_header(self.rows[0].fields):
            self.flush_rows()
        self.rows.append(row)
        self.row_width, self.box_count, self.record_delimiter = len(row.fields), box_count, ""

    def flush_rows(self, next_row: Row | None = None) -> None:
        """Group the pending rows into puzzles. `next_row` is a row of another width that ends them."""
        rows = _drop_rules(self.rows, self.rules, self.row_width, self.box_count) if self.rules else self.rows
        self.rows, self.rules, self.row_width = [], {}, 0
        is_count = (
            len(rows) == 1 and not self.has_puzzle and re.fullmatch(r"[1-9]\d{3,5}", str(rows[0].fields))
        )
        if not rows or (is_count and not (next_row and len(next_row.fields) in BOX_WIDTHS)):
            return
        rows = _drop_labels(rows)
        height = 1 if self.are_one_line_puzzles(rows) else len(rows[0].fields)
        for grid in map(list, batched(rows, height, strict=False)):
            if len(grid) == height:
                self.add_puzzle(grid)
            elif next_row:
                cause = f"this row has {len(next_row.fields):,} cells, but line {grid[0].line} has {height}"
                raise FormatError(next_row.line, cause)
            else:
                progress = f"{len(grid)} of its {height} rows"
                cause = f"the grid that begins on line {grid[0].line} stops after {progress}"
                raise FormatError(grid[-1].line, cause)

    def are_one_line_puzzles(self, rows: list[Row]) -> bool:
        """Lines of 16 cells are 4x4 puzzles, unless they have the symbols of a larger one."""
        if (width := len(rows[0].fields)) != 16 or self.options.size:
            return width not in BOX_WIDTHS or width == (self.options.size or 0) ** 2
        clues = [[cell for cell in row.fields if cell not in BLANKS] for row in rows]
        if not all(map(set("1234").issuperset, clues)):
            return len(rows) == 1
        if len(rows) == 16 and not self.has_puzzle and all(len(set(row)) == len(row) for row in clues):
            raise FormatError(rows[0].line, "this may be one 16x16 or sixteen 4x4 puzzles: give --size")
        return True

    def add_puzzle(self, rows: list[Row], record: str = "") -> None:
        line, cell_count = rows[0].line, len(rows) * len(rows[0].fields)
        if (size := SIZES_BY_CELL_COUNT.get(cell_count)) is None:
            expected = "a row has 4, 6, 9, 16 or 25, and a whole puzzle 16, 36, 81, 256 or 625"
            raise FormatError(line, f"found {cell_count:,} cells, but {expected}")
        if len(rows) == 1 and size < self.last_line_size and not self.options.is_answer:
            cause = f"found {cell_count} cells after a puzzle of {self.last_line_size**2}"
            raise FormatError(line, f"{cause}: if the line is complete, put a title above it")
        if self.options.size not in (None, size):
            raise FormatError(line, f"this puzzle is of size {size}, not {self.options.size}")
        has_bars = len(rows) > self.box_count > 1 and size % self.box_count == 0
        box_width = self.options.box_width or (size // self.box_count if has_bars else BOX_WIDTHS[size])
        if size % box_width or size == box_width:
            raise FormatError(line, f"a puzzle of size {size} cannot have boxes {box_width} wide")
        self.last_line_size = size if len(rows) == 1 else 0
        symbols, givens = syntax.decode_cells(rows, size, self.options.symbols)
        batch = PuzzleBatch(size, box_width, symbols, givens)
        completes_last = self.batches and is_completion(self.batches[-1].givens[-cell_count:], givens, {0})
        if not (completes_last and find_columns([record, *self.header[:1]], SOLUTION_WORDS)):
            self.add_batch(batch)
        elif self.options.is_answer:
            self.batches[-1] = batch

    def add_batch(self, batch: PuzzleBatch) -> None:
        self.batches.append(batch)
        self.has_puzzle, self.count_line = True, None


def _find_delimiter(text: str) -> str:
    return next((delimiter for delimiter in ",;\t" if delimiter in text), "")


def _drop_rules(rows: list[Row], rules: dict[int | None, int], width: int, box_count: int) -> list[Row]:
    """`---------` or `,,,,,,,,` is a row of blanks only if the other rows write their blanks that way."""
    body = [cells for line, cells in rows if line not in rules and not _is_header(cells[1:])]
    used_symbols = set(chain(*(cells[: width - (width not in WIDTHS)] for cells in body)))
    return [
        row
        for row in rows
        if row.line not in rules
        or (
            row.fields[0] in used_symbols
            and len(row.fields) == width
            and (rules[row.line] == box_count or not row.fields[0])
        )
    ]


def _is_header(cells: Sequence[str]) -> bool:
    """Whether `cells` label the columns in order, or are empty. A row of a puzzle can look the same."""
    return not isinstance(cells, str) and (not any(cells) or list(cells) in list_label_sequences(len(cells)))


def _drop_labels(rows: list[Row]) -> list[Row]:
    """Drop an index column, an empty last column and header rows, where the grids have no room for them."""
    first_fields, size = rows[0].fields, len(rows[0].fields) - 1
    if size in WIDTHS and rows[1:]:
        body = [
            row
            for row in rows
            if first_fields[0] or not _is_header(first_fields[1:]) or row.fields != first_fields
        ]
        labels = [re.sub(r"^R(?=\d)", "", row.fields[0]) for row in body[:size]]
        if body and (labels in list_label_sequences(len(labels)) or not any(labels)):
            return [Row(line, cells[1:]) for line, cells in body]
    if size in WIDTHS and not any(row.fields[-1] for row in rows):
        rows = [Row(line, cells[:-1]) for line, cells in rows]
    first_fields, size = rows[0].fields, len(rows[0].fields)
    if _is_header(first_fields) and rows[1:]:
        if len(rows) % (size + 1) == 0 and all(row.fields == first_fields for row in rows[:: size + 1]):
            return [row for index, row in enumerate(rows) if index % (size + 1)]
        return rows[size not in BOX_WIDTHS or len(rows) % size == 1 :]
    return rows
