"""Text decoding, numbered lines, literals, and errors that name a file and a line."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import Any, BinaryIO, TextIO
lazy import ast
lazy import json
lazy from decimal import Decimal

type FilePath = str | os.PathLike[str]
"""A path, or "-" for standard input."""

type NumberedLine = tuple[int, str]

MAX_LINE_LENGTH = 50_000_000
MAX_PYTHON_LITERAL_LENGTH = 2_000_000  # a syntax tree takes about 500 bytes per character
INTEGER_PATTERN = re.compile(r"[+-]?[0-9]{1,18}")
NUMBER = re.compile(r"(?i)[+-]?[0-9]{1,101}(\.[0-9]{0,30})?(e[+-]?[0-9]{1,2})?")
ASSIGNMENT = re.compile(r"^\s*+(?:[\w\[\] \t]{1,40}=\s*+)?(?:(?:np\.|numpy\.)?array\()?(?=[\[{])")


class FormatError(ValueError):
    """Raised by parsers, which do not know the file name. `locate_errors` makes it a `ValueError`."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def file_error(file: FilePath, line: int | None, cause: str) -> ValueError:
    name = "standard input" if file == "-" else os.fspath(file)
    return ValueError(f"{name}: {cause}" if line is None else f"{name}, line {line}: {cause}")


@contextmanager
def locate_errors(file: FilePath) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise file_error(file, error.line, str(error)) from None


def decode_text(stream: BinaryIO) -> TextIO:
    """Decode as UTF-8. Each invalid byte becomes its own surrogate, so distinct names stay distinct."""
    return TextIOWrapper(stream, "utf-8-sig", "surrogateescape")


@contextmanager
def open_text(file: FilePath) -> Iterator[TextIO]:
    try:
        stream = open(sys.stdin.fileno() if file == "-" else os.fspath(file), "rb", closefd=file != "-")  # noqa: SIM115
    except OSError as error:
        raise file_error(file, None, f"cannot be read: {error.strerror}") from None
    with decode_text(stream) as text, locate_errors(file):
        yield text


def iter_lines(stream: TextIO, keeps_blank: bool = False) -> Iterator[NumberedLine]:
    """Yield the lines with their indentation, since a leading tab can be an empty field."""
    for line, text in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
        check_line(line, text)
        if keeps_blank or not (text.isspace() or text.startswith("```")):
            yield line, text.removesuffix("\n")


def numbered_lines(file: FilePath) -> Iterator[NumberedLine]:
    """Yield `(number, text)` for each line of `file`, numbered from 1 and stripped."""
    with open_text(file) as stream:
        yield from ((line, text.strip()) for line, text in iter_lines(stream, keeps_blank=True))


def check_line(line: int, text: str, max_length: int = MAX_LINE_LENGTH) -> None:
    if "\0" in text:
        raise FormatError(line, "this is not plain text: save it as UTF-8 text or CSV")
    if len(text) > max_length:
        raise FormatError(line, f"the line is longer than {max_length:,} characters")


def check_utf8(line: int | None, text: str) -> None:
    if not text.isascii() and re.search("[\udc80-\udcff]", text):
        raise FormatError(line, "this is not UTF-8 text: save the file as UTF-8")


def to_integer(token: str) -> int | None:
    """Return the integer written as `7`, `7.0` or `7e+00`. `7.000` may be 7,000, so it gives None."""
    if INTEGER_PATTERN.fullmatch(token):
        return int(token)
    if not NUMBER.fullmatch(token) or re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}", token):
        return None
    number = Decimal(token)
    return int(number) if number == int(number) else None


def parse_integer(line: int | None, token: str, name: str, minimum: int, maximum: int) -> int:
    if (value := to_integer(token)) is None or not minimum <= value <= maximum:
        raise FormatError(
            line, f"{name} must be an integer from {minimum} to {maximum:,}, not {token[:20]!r}"
        )
    return value


def parse_literal(line: int, text: str) -> Any:
    """Return the list or dict that `text` holds as JSON or as a Python or C literal, or else None.

    A malformed object is an error, because its keys and values would be misread as lines of data.
    """
    text = ASSIGNMENT.sub("", text).strip().rstrip(",;")
    if not text.startswith(("[", "{")):
        return None
    if not (has_keys := re.search(r"""["'\d]\s*+:""", text)):
        text = text.replace("{", "[").replace("}", "]").removesuffix(")")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        failure = FormatError(
            line + getattr(error, "lineno", 1) - 1, f"invalid JSON: {getattr(error, 'msg', error)}"
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            source = re.sub(r"(?i)\b(null|none)\b(?![\"'])", "None", text)
            value = ast.literal_eval(source) if len(text) <= MAX_PYTHON_LITERAL_LENGTH else None
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        value = None
    if value is None and has_keys:
        raise failure
    return value


def parse_document(lines: list[NumberedLine]) -> Any:
    """Return the literal that is the whole of `lines`, or None. JSON Lines give a list of objects."""
    if not lines or not ASSIGNMENT.sub("", lines[0][1][:100]).lstrip().startswith(("[", "{")):
        return None
    if lines[1:] and all(text.startswith('{"') and text.rstrip().endswith("}") for _, text in lines):
        return [parse_literal(*line) for line in lines]
    return parse_literal(lines[0][0], "\n".join(text for _, text in lines))
