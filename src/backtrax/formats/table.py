"""Delimited text as rows of fields, and the options that say what the rows and columns mean."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple
from unicodedata import normalize

from backtrax.formats.text import FormatError, NumberedLine, check_utf8

SAMPLE_SIZE = 100
COMMENT_PREFIXES = ("#", "%", "//")
FULLWIDTH_DIGITS = {0xFF10 + digit: str(digit) for digit in range(10)}
QUOTED = re.compile(r'"[^"]*+"')
IGNORED_LINE = re.compile(r'(?i)[-=+|:,;"\s]*+|"?sep=."?')
TOTAL_LABEL = re.compile(
    r"(?i)((grand|sub)\W?)?(totals?|sum|average|합 ?계|총합|총계|소계|평균|合計|summe|gesamt)\b\W*"
)


class Row(NamedTuple):
    line: int | None
    fields: Sequence[str]

    def make_error(self, expected: str) -> FormatError:
        return FormatError(self.line, f"expected {expected}, not {' '.join(self.fields)[:40]!r}")

    def make_ambiguity_error(self, first_reading: str, second_reading: str) -> FormatError:
        return FormatError(
            self.line, f"{' '.join(self.fields)[:40]!r} may be {first_reading} or {second_reading}"
        )


def detect_delimiter(lines: Sequence[NumberedLine]) -> str:
    """Return the delimiter that most of the last lines use. A space stands for any whitespace."""
    votes = Counter[str]()
    for _, text in lines[-SAMPLE_SIZE:]:
        if not text.lstrip().startswith(("# ", "%", "//")):
            text = re.sub(r"(?<=[,;])\s+|\s#\s.*", "", QUOTED.sub("_", text[:1000]).strip(",; \t"))
            votes[next((delimiter for delimiter in "\t;,| " if delimiter in text), "")] += 1
    return max(",;| \t", key=votes.__getitem__)


def parse_rows(lines: Sequence[NumberedLine], delimiter: str) -> list[Row]:
    """Split `lines` into stripped fields. Comments, rules and empty margins are dropped."""
    line_numbers: list[int] = []

    def iter_texts() -> Iterator[str]:
        for line, text in _drop_comments(lines, delimiter):
            if not text.isascii():
                check_utf8(line, text)
                text = normalize("NFC", text).translate(FULLWIDTH_DIGITS)
            line_numbers.append(line)
            yield " ".join(text.split()).rstrip(",;") if delimiter == " " else text.rstrip(" ") + "\n"

    rows, start = [], 0
    reader = csv.reader(iter_texts(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for fields in reader:
            if delimiter != " ":
                fields = [" ".join(field.split()) for field in fields]
            while fields and not fields[-1]:
                fields.pop()
            if fields:
                rows.append(Row(line_numbers[start], fields))
            start = reader.line_num
    except csv.Error as error:
        raise FormatError(line_numbers[start], f"invalid CSV: {error}") from None
    if rows and not any(row.fields[0] for row in rows):
        margin = min(next(index for index, field in enumerate(row.fields) if field) for row in rows)
        return [Row(line, fields[margin:]) for line, fields in rows]
    return rows


def _drop_comments(lines: Sequence[NumberedLine], delimiter: str) -> Iterator[NumberedLine]:
    """`#` can also be part of a name, as in `Lab #1` and `#python`, or the heading of an index column."""
    separator = r"^\S+\s+" if delimiter == " " else re.escape(delimiter) + " *"
    has_hashtags = any("#" in text and re.search(separator + r"#\w+(?![\w!/])", text) for _, text in lines)
    inline_comment = re.compile(
        r"^(\s*\S+\s+\S.*?)\s#.*" if delimiter == " " else r"(.)\s#\s[^\d,;\t|][^,;\t|]{2,}$"
    )
    for line, text in lines:
        if not text[0].isalnum():
            if IGNORED_LINE.fullmatch(text):
                continue
            is_hashtag = re.match(r"\s*#\w", text)
            is_field = (is_hashtag and has_hashtags) or (
                delimiter != " " and text.startswith("#" + delimiter)
            )
            if text.lstrip().startswith(COMMENT_PREFIXES) and not is_field:
                if (
                    is_hashtag
                    and delimiter != " "
                    and text.count(delimiter) == lines[-1][1].count(delimiter) > 0
                ):
                    raise Row(line, [text]).make_ambiguity_error(
                        "a comment (put a space after #)", "data (quote it)"
                    )
                continue
        elif text.startswith("sep="):
            continue
        yield line, inline_comment.sub(r"\1", text) if "#" in text and '"' not in text else text


def convert_records(records: Any) -> list[Row]:
    """Return a JSON list of lists or of objects as rows. The keys of objects become a header row."""
    if isinstance(records, list | tuple) and records and all(isinstance(item, dict) for item in records):
        keys = list({key: None for record in records for key in record})
        records = [keys, *([record.get(key) for key in keys] for record in records)]
    if not (
        isinstance(records, list | tuple) and all(item and isinstance(item, list | tuple) for item in records)
    ):
        raise FormatError(None, "expected a list of rows, or a list of objects with the same keys")
    return [Row(None, ["" if value is None else str(value) for value in record]) for record in records]


def parse_header_option(header: str | bool | None) -> bool | None:
    """`--header` says whether the first row holds column names or sizes, and not data."""
    if header not in (None, True, False, "yes", "no"):
        raise ValueError(f"--header must be yes or no, not {header!r}")
    return None if header is None else header in (True, "yes")


def parse_columns_option(columns: str, required: Sequence[str]) -> list[str]:
    """`--columns` labels each column in order. Labels that the reader does not know are ignored."""
    labels = [label.strip().lower() for label in columns.split(",")]
    if any(labels.count(label) != 1 for label in required):
        raise ValueError(f"--columns must list {' and '.join(required)} once each, not {columns!r}")
    return labels


def find_columns(names: Sequence[str], *vocabularies: str) -> list[int]:
    """Return the indices of the `names` that contain a word of the first vocabulary that matches any."""
    name_words = [
        re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()) for name in names
    ]
    for vocabulary in vocabularies:
        known_words = _add_plurals(vocabulary)
        if indices := [index for index, words in enumerate(name_words) if not known_words.isdisjoint(words)]:
            return indices
    return []


@cache
def _add_plurals(vocabulary: str) -> set[str]:
    return {word + plural for word in vocabulary.split() for plural in ("", "s")}


def has_index_column(rows: Sequence[Row]) -> bool:
    """Whether the first field numbers the rows from 0, as pandas does."""
    return len(rows) > 2 and all(row.fields[0] == str(index) for index, row in enumerate(rows))
