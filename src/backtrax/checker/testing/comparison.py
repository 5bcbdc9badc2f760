"""Decides whether an output is correct: by comparison with the expected output, or with a custom checker."""

import ast
import re
import tempfile
import warnings
from collections import Counter
from enum import IntEnum
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from backtrax.checker.call import evaluate_literal
from backtrax.checker.process import ProcessResult
from backtrax.checker.program import Program
from backtrax.checker.testing.cases import Case
from backtrax.checker.verdict import quote_text
from backtrax.core.phrase import Phrase

MAX_LITERAL_LENGTH = 5_000_000

LINE_DIFFERS = Phrase("output line {} is {}, expected {}", ko="출력의 {}번째 줄이 {}입니다 (정답: {})")
LINE_MISSING = Phrase("output line {} is missing, expected {}", ko="출력에 {}번째 줄이 없습니다 (정답: {})")
LINE_UNEXPECTED = Phrase(
    "output line {} is {}, expected no more lines", ko="출력의 {}번째 줄 {}은(는) 정답에 없습니다"
)
ITEMS_MISSING = Phrase(
    "the output lacks {} of {} items, such as {}", ko="정답 {1}개 중 {0}개가 빠졌습니다 (예: {2})"
)
ITEMS_UNEXPECTED = Phrase(
    "{} of the {} items in the output are wrong or repeated, such as {}",
    ko="출력한 {1}개 중 {0}개가 틀렸거나 중복됩니다 (예: {2})",
)
ONLY_ORDER_DIFFERS = Phrase(
    "the output has the expected items in another order: if any order is valid, pass --unordered",
    ko="내용은 같고 순서만 다릅니다. 순서가 상관없다면 --unordered를 쓰세요",
)
CHECKER_REJECTS = Phrase(
    "the checker rejects the output{}", ko="채점 프로그램이 출력을 오답으로 판정했습니다{}"
)


class Comparator(Protocol):
    def find_difference(self, case: Case, stdout: bytes) -> str | None:
        """Return why `stdout` is wrong for `case`, or None if it is correct."""


class Ordering(IntEnum):
    """The number of nesting levels at which order is ignored."""

    ORDERED = 0
    UNORDERED = 1
    NESTED_UNORDERED = 2


class TextComparator(NamedTuple):
    """Ignores whitespace at the end of each line and of the output."""

    ordering: Ordering = Ordering.ORDERED
    compares_values: bool = False
    """Whether literals with equal values match, as `[1,2]` and `(1, 2)` or `true` and `True` do."""

    def find_difference(self, case: Case, stdout: bytes) -> str | None:
        if stdout == case.expected:
            return None
        expected, actual = _split_lines(case.expected or b""), _split_lines(stdout)
        if self.ordering:
            expected_items = _split_items(expected, self.ordering)
            actual_items = _split_items(actual, self.ordering)
            # An empty solution that is printed last looks like trailing whitespace.
            if _ends_with_blank_line(stdout):
                actual_items[""] += expected_items[""] > actual_items[""]
            if _ends_with_blank_line(case.expected or b""):
                expected_items[""] += actual_items[""] > expected_items[""]
            return _compare_items(expected_items, actual_items)
        if expected == actual or (self.compares_values and _format_value(expected) == _format_value(actual)):
            return None
        have_same_items = _split_items(expected, Ordering.UNORDERED) == _split_items(
            actual, Ordering.UNORDERED
        )
        if have_same_items and _format_value(expected) != _format_value(actual):
            return ONLY_ORDER_DIFFERS
        pairs = enumerate(zip_longest(expected, actual), 1)
        number, (expected_line, actual_line) = next(pair for pair in pairs if pair[1][0] != pair[1][1])
        if actual_line is None:
            return LINE_MISSING.format_all(number, quote_text(expected_line))
        if expected_line is None:
            return LINE_UNEXPECTED.format_all(number, quote_text(actual_line))
        return LINE_DIFFERS.format_all(number, quote_text(actual_line), quote_text(expected_line))


class CustomChecker:
    """Runs `checker INPUT OUTPUT EXPECTED` with three file names, as testlib does. Status 0 accepts."""

    def __init__(self, checker: Program) -> None:
        self._checker = checker
        self._verdicts: dict[tuple[Case, int], str | None] = {}

    def find_difference(self, case: Case, stdout: bytes) -> str | None:
        if (key := (case, hash(stdout))) not in self._verdicts:
            result = self._run_checker(case, stdout)
            reason = result.get_error_line() or result.stdout.decode(errors="backslashreplace").strip()
            reason = reason and f": {quote_text(reason)}"
            # A checker that rejects the expected output is broken, and would fail every program.
            if result.exit_status and case.expected is not None:
                if stdout == case.expected:
                    raise ValueError(f"--checker rejects the expected output of {case.name}{reason}")
                self.find_difference(case, case.expected)
            self._verdicts[key] = CHECKER_REJECTS.format_all(reason) if result.exit_status else None
        return self._verdicts[key]

    def _run_checker(self, case: Case, stdout: bytes) -> ProcessResult:
        with tempfile.TemporaryDirectory(prefix="backtrax-") as directory:
            contents = {"input": case.stdin, "output": stdout, "expected": case.expected or b""}
            for name, content in contents.items():
                Path(directory, name).write_bytes(content)
            result = self._checker.run(b"", arguments=[str(Path(directory, name)) for name in contents])
        if result.exceeded_limit:
            raise ValueError(f"--checker failed on {case.name}: {result.exceeded_limit.message}")
        return result


def _split_lines(output: bytes) -> list[str]:
    return [line.rstrip().decode(errors="surrogateescape") for line in output.rstrip().splitlines()]


def _ends_with_blank_line(output: bytes) -> bool:
    return output[len(output.rstrip()) :].count(b"\n") > bool(output.strip())


def _parse_literal(lines: list[str]) -> Any:
    """Return the Python or JSON value that `lines` represent, or else their text."""
    text = "\n".join(lines)
    if len(text) > MAX_LITERAL_LENGTH:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            return evaluate_literal(ast.parse(text, mode="eval").body)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return text


def _format_value(lines: list[str]) -> str:
    value = _parse_literal(lines)
    return value if isinstance(value, str) else _normalize_value(value)


def _normalize_value(value: object, is_unordered: bool = False) -> str:
    if not isinstance(value, list | tuple | set):
        return repr(value)
    items = list(map(_normalize_value, value))
    return f"[{', '.join(sorted(items) if is_unordered or isinstance(value, set) else items)}]"


def _split_items(lines: list[str], ordering: Ordering) -> Counter[str]:
    """Return the items of an output: the elements of one list, blocks between blank lines, or else lines."""
    is_nested = ordering == Ordering.NESTED_UNORDERED
    if lines and lines[0].startswith(("[", "{")) and isinstance(value := _parse_literal(lines), list | set):
        return Counter(_normalize_value(item, is_nested) for item in value)
    items = [*filter(None, "\n".join(lines).split("\n\n"))] if _has_blocks(lines) else lines
    return Counter(
        " ".join(sorted(re.findall(r"[^\s,()\[\]]+", item))) if is_nested else item for item in items
    )


def _has_blocks(lines: list[str]) -> bool:
    """One blank line among many lines is an item, such as the empty subset, and not a separator."""
    lengths = Counter(len(block.splitlines()) for block in "\n".join(lines).split("\n\n"))
    return "" in lines[1:] and max(lengths.values()) > 1 and max(lengths) > 1


def _compare_items(expected: Counter[str], actual: Counter[str]) -> str | None:
    if missing_items := expected - actual:
        return ITEMS_MISSING.format_all(
            missing_items.total(), expected.total(), quote_text(next(iter(missing_items)))
        )
    if unexpected_items := actual - expected:
        return ITEMS_UNEXPECTED.format_all(
            unexpected_items.total(), actual.total(), quote_text(next(iter(unexpected_items)))
        )
    return None
