"""Parses the text of an answer, or the output of a program, into an `Answer`."""

import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

from backtrax.checker.boards import labels
from backtrax.checker.boards.answer import MAX_EXAMPLE_BOARDS, Answer, Board, count_queens
from backtrax.checker.boards.bulk_parser import IrregularTextError, parse_bulk_answer
from backtrax.checker.boards.labels import CountCandidate
from backtrax.checker.boards.layouts import Layout, parse_layouts
from backtrax.checker.boards.tokenizer import Token, TokenKind, tokenize
from backtrax.checker.verdict import quote_text
from backtrax.core.monitor import SearchMonitor

ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
DEBUG_OUTPUT_NOTE = "Some lines look like debug output, and were ignored. Print them to standard error."
MIN_BULK_BYTES = 1 << 18
MAX_IRREGULAR_BYTES = 128_000_000
MAX_BYTES = 2_000_000_000
MAX_COMPACT_SIZE = 100


def parse_answer(
    stream: BinaryIO,
    n: int,
    monitor: SearchMonitor,
    is_program_output: bool = False,
    template: Answer | None = None,
) -> Answer:
    """`template` is the same program's answer at a larger size: for small `n`, counts resemble boards."""
    byte_count = stream.seek(0, io.SEEK_END)
    if byte_count > MAX_BYTES:
        raise ValueError(f"an answer may be at most {MAX_BYTES // 10**6:,} MB")
    if byte_count > MIN_BULK_BYTES:
        with suppress(IrregularTextError):
            return parse_bulk_answer(stream, byte_count, n, monitor)
    if byte_count > MAX_IRREGULAR_BYTES:
        return Answer(
            parse_error=f"above {MAX_IRREGULAR_BYTES // 10**6} MB, only unlabelled flat lists are read"
        )
    stream.seek(0)
    text = _normalize_text(stream.read().decode("utf-8-sig", "surrogateescape"))
    return _parse_text(text, n, is_program_output, template)


def _parse_text(text: str, n: int, is_program_output: bool, template: Answer | None) -> Answer:
    is_count_only = template is not None and template.count is not None and not len(template.boards)
    if (
        template and template.has_debug_output and (is_count_only or n < 4)
    ):  # the answer follows the debug output
        last_line = text.rstrip().rpartition("\n")[2]
        answer = _parse_text(last_line, n, is_program_output, replace(template, has_debug_output=False))
        if answer.count == 0 or (answer.count if is_count_only else len(answer.boards)):
            return answer

    tokens, raw_lines = tokenize(text if is_count_only else _normalize_flat_lists(text, n), n)
    notation = template.notation if template else None
    layouts = [] if is_count_only and n < 4 else parse_layouts(tokens, n, is_program_output, notation)
    primary_layout, *other_layouts = layouts or [Layout([])]
    lines = [labels.remove_board_size(line, n) for line in raw_lines if len(line) <= labels.MAX_LINE_LENGTH]
    candidates = list(labels.find_count_candidates(lines))
    has_no_solution = any(map(labels.NO_SOLUTION_PHRASE.search, lines))
    if template and not (
        candidates or layouts or has_no_solution
    ):  # after the prompt "n = ", a count may be n
        candidates = list(labels.find_count_candidates(raw_lines))
    has_debug_output = _estimate_debug_lines(tokens, candidates, primary_layout.boards, n) >= max(n, 3)
    if template and n == 1 and not (is_count_only or layouts):
        primary_layout, candidates = _parse_single_square(candidates, template)
    if primary_layout.boards:
        allows_unlabeled = template.count is not None if template else not has_debug_output
        candidates = _filter_board_counts(candidates, len(primary_layout.boards), n, allows_unlabeled)
    count = labels.select_count(candidates, n)

    is_trace = template.has_partial_boards if template else _is_search_trace(primary_layout.boards, n, count)
    has_debug_output |= is_trace
    boards = (
        _remove_partial_boards(primary_layout.boards, n)
        if is_trace
        else _remove_initial_board(primary_layout.boards)
    )
    if is_trace and (has_no_solution or count not in (None, len(boards))):
        boards = []
    if boards and not has_debug_output and (line := _find_malformed_board(raw_lines, boards[0], n)):
        return Answer(parse_error=f"this line resembles a board, but cannot be parsed: {quote_text(line)}")
    is_sample = count is not None and len(boards) <= MAX_EXAMPLE_BOARDS
    if boards and not is_sample and (marker := next(filter(labels.TRUNCATION_MARKER.search, lines), None)):
        return Answer(parse_error=f"the list of boards is truncated: {quote_text(marker)}")  # as by Node.js
    if boards:
        secondary_boards = [
            board for layout in other_layouts for board in layout.boards if count_queens(board) == n
        ]
        secondary_boards *= not has_debug_output
        return Answer(
            count,
            boards,
            primary_layout.base,
            primary_layout.notation,
            secondary_boards,
            has_debug_output,
            is_trace,
        )
    if count and count == sum(bool(labels.BOARD_HEADING.fullmatch(line)) for line in raw_lines):
        return Answer(parse_error="it prints headings but no boards: was one list stored without a copy?")
    empty_answer = Answer(has_debug_output=has_debug_output, has_partial_boards=is_trace)
    if count is not None or has_no_solution or (primary_layout.boards and not is_trace):
        return replace(empty_answer, count=count or 0)
    has_unparsed = not is_trace and any(
        token.kind not in (TokenKind.BREAK, TokenKind.DEBUG) for token in tokens
    )
    return replace(empty_answer, parse_error=_describe_parse_error(text, lines, has_unparsed, n))


def _normalize_text(text: str) -> str:
    """Extract the answer from a JSON object, and remove ANSI escapes, CSV quotes and NumPy syntax."""
    if (start := text.find('{"')) >= 0:
        with suppress(ValueError, RecursionError):
            fields = json.loads(text[start:])
            keys = [
                key
                for key in fields
                if labels.SOLUTION_LABEL.search(key) or key in ("count", "total", "board")
            ]
            text = "\n".join(f"{key}: {json.dumps(fields[key])}" for key in keys) or text
    text = ANSI_ESCAPE.sub("", text).replace("\r\n", "\n").replace("\xa0", " ").replace("\uff1a", ":")
    text = re.sub(r'(?m)^"\d++"(?:[,;]"\d++")++$', lambda match: match[0].replace('"', ""), text)
    text = re.sub(r"\.0(?<=\d\.0)\b(?!\.\d)", "", text)
    return re.sub(r"np\.u?int\d+\((-?\d+)\)", r"\1", text)


def _normalize_flat_lists(text: str, n: int) -> str:
    """Rewrite one number per line, `row: column` lines and unseparated digits in the form `2 4 1 3`."""
    if n < 4:
        return text

    def join_lines(match: re.Match[str]) -> str:
        numbers = match[0].split()
        prefix = suffix = ""
        ends_are_boards = len(set(numbers[1 : n + 1])) == len(set(numbers[-n:])) == n
        if len(numbers) % n == 1 and (int(numbers[0]) >= n or ends_are_boards):
            prefix = numbers.pop(0)  # the size or the count
        elif len(numbers) % n == 1:
            suffix = numbers.pop()
        if (len(numbers) % n and len(numbers) != n - 1) or max(map(int, numbers)) > n:
            return match[0]
        return f"{prefix}\n{' '.join(numbers)}\n{suffix}\n"

    def remove_row_labels(match: re.Match[str]) -> str:
        numbers = list(map(int, re.findall(r"\d+", match[0])))
        rows, columns = numbers[::2], numbers[1::2]
        is_board = rows in ([*range(n)], [*range(1, n + 1)]) and len(set(columns)) == n
        return f"{columns}\n" if is_board else match[0]

    if n <= MAX_COMPACT_SIZE:
        text = re.sub(
            rf"(?mi)(?:^(?:row |queen )?\d{{1,3}} ?(?::|->) ?\d{{1,3}} *\n){{{n}}}", remove_row_labels, text
        )
    if not re.search(r"\[ ?\d|\.Q|Q\.|\. Q", text):
        text = re.sub(r"(?m)(?:^|(?<=[:?>]))(?:[ \t]*+\d{1,9}+[ \t]*+\n){3,}+", join_lines, text + "\n")
    if n > MAX_COMPACT_SIZE:
        return text
    digit_string = re.compile(rf"(?m)(?<![\w.,])[0-{min(n, 9) if n <= 10 else 1}]{{{n}}}(?=[ \t]*$|['\"])")
    strings = digit_string.findall(text)
    if len(strings) > 1 or (strings and len(set(strings[0])) == n):
        text = digit_string.sub(lambda match: " ".join(match[0]), text)
        text = re.sub(r"['\"]([01](?: [01])+)['\"]", r"[\1]", text)
    return text


def _filter_board_counts(
    candidates: list[CountCandidate], board_count: int, n: int, allows_unlabeled: bool
) -> list[CountCandidate]:
    """Next to boards, an unlabeled number up to `n` may be the board size or a column label."""
    return [
        candidate
        for candidate in candidates
        if labels.can_count_boards(candidate, board_count)
        and (candidate.label or candidate.value > n or (allows_unlabeled and (candidate.value < n or n == 1)))
    ]


def _parse_single_square(
    candidates: list[CountCandidate], template: Answer
) -> tuple[Layout, list[CountCandidate]]:
    """At n = 1, an unbracketed board is the number 0 or 1. Return it and the remaining candidates."""
    candidates = sorted(candidates, key=lambda candidate: candidate.value)
    if len(candidates) <= (template.count is not None) or candidates[0].value > 1:
        return Layout([]), candidates
    return Layout([(0,)], candidates[0].value), candidates[1:]


def _find_malformed_board(lines: list[str], first_board: Board, n: int) -> str:
    """Return an unparsed line that has about `n` numbers, or that may be a missing row of `first_board`."""
    is_short = count_queens(first_board) < n
    for line in lines:
        is_numeric = len(re.findall(r"\d+", line)) >= max(n - 1, 3) and not re.search(
            r"[^\W\d]{3}|\d[-/:]\d", line
        )
        if is_numeric or (is_short and re.search(r"\d[,;\t]\S|\S[,;\t]\d|^,\d|\d,$", line)):
            return line
    return ""


def _estimate_debug_lines(
    tokens: list[Token], candidates: list[CountCandidate], boards: list[Board], n: int
) -> int:
    kinds = Counter("pair" if len(token.numbers) == 2 else token.kind for token in tokens)
    short_count = sum(
        token.kind == TokenKind.BARE and 2 < len(token.numbers) < n for token in tokens if boards
    )
    unlabeled_count = max(sum(not candidate.label for candidate in candidates) - len(boards), 0)
    pair_count = 0 if abs(kinds["pair"] - n * len(boards)) <= len(boards) else kinds["pair"]
    return kinds[TokenKind.DEBUG] + pair_count + unlabeled_count + short_count * (short_count != len(boards))


def _is_search_trace(boards: Sequence[Board], n: int, count: int | None) -> bool:
    """Return whether `boards` include the intermediate states of a search."""
    if count == len(boards) or not boards:
        return False
    depths = set(map(count_queens, boards))
    if count is not None and (0 < count < (len(boards) - n) // 2 or len(boards) > n > max(depths)):
        return True
    if len(depths) > 2 and min(depths) <= 1:
        return True
    # An array that is printed at every step and never cleared changes by one element at a time.
    is_array = len(boards) >= max(n, 2) and len(set(boards)) > 1 and depths == {n}
    return is_array and all(sum(x != y for x, y in zip(a, b, strict=False)) <= 1 for a, b in pairwise(boards))


def _remove_partial_boards(boards: Sequence[Board], n: int) -> list[Board]:
    return [
        board for previous, board in pairwise([(), *boards]) if count_queens(board) >= n and board != previous
    ]


def _remove_initial_board(boards: list[Board]) -> list[Board]:
    """Drop a single empty first board, which is the initial state or `[]`."""
    has_initial_board = boards and not count_queens(boards[0]) and all(map(count_queens, boards[1:]))
    return boards[1:] if has_initial_board else boards


def _describe_parse_error(text: str, lines: list[str], has_unparsed_tokens: bool, n: int) -> str:
    """Return why `text` has no answer, or "" if printing no answer may mean that there is no solution."""
    if "\0" in text:
        return "it is not UTF-8 text"
    if rejection := next(filter(labels.SIZE_REJECTION.search, lines), None):
        return "" if n in (2, 3) else f"it rejects this size: {quote_text(rejection)}"
    is_long = n not in (2, 3) and sum(map(len, lines)) > 25 * n
    if has_unparsed_tokens or is_long or any(labels.find_count_candidates(lines)):
        return f"found no board and no unambiguous count in {quote_text(text.strip())}"
    return ""
