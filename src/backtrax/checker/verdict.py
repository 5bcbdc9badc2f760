"""The result types of a check."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from backtrax.core.phrase import Phrase
lazy from backtrax.checker.faults import Diagnosis

MAX_QUOTED_LENGTH = 100


class Form(StrEnum):
    """What an answer contains: a solution count, one solution, or all solutions."""

    COUNT = "count"
    ONE = "one"
    ALL = "all"


class Verdict(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    TOO_MUCH_OUTPUT = "too much output"
    UNREADABLE = "unreadable"
    UNCONFIRMED = "unconfirmed"

    @property
    def is_failure(self) -> bool:
        return self not in (Verdict.CORRECT, Verdict.UNREADABLE, Verdict.UNCONFIRMED)


VERDICT_NAMES = {
    Verdict.CORRECT: Phrase("correct", ko="정답"),
    Verdict.WRONG: Phrase("wrong", ko="오답"),
    Verdict.CRASHED: Phrase("crashed", ko="실행 오류"),
    Verdict.TIMEOUT: Phrase("timeout", ko="시간 초과"),
    Verdict.TOO_MUCH_OUTPUT: Phrase("too much output", ko="출력 초과"),
    Verdict.UNREADABLE: Phrase("unreadable", ko="채점 불가"),
    Verdict.UNCONFIRMED: Phrase("unconfirmed", ko="확인 불가"),
}


class Finding(NamedTuple):
    """The verdict on one answer. `details` are printed below `message`; `json_fields` extend `--json`."""

    verdict: Verdict
    message: str
    details: Sequence[str] = ()
    json_fields: dict[str, Any] | None = None


class Cause(NamedTuple):
    name: Phrase
    advice: Phrase


class SizeResult(NamedTuple):
    """The result of one run of a program, at board size `n`."""

    n: int
    finding: Finding
    cpu_seconds: float


@dataclass
class Report:
    finding: Finding
    """For a program, the finding at the size that determines the verdict."""

    form: Form | None = None
    runs: Sequence[SizeResult] = ()
    smallest_failing_n: int | None = None
    causes: Sequence[Cause] = ()
    """Has several items if the answers do not distinguish them."""

    matched_sizes: Sequence[int] = ()
    """The sizes at which the fault models of `causes` produce the same answers."""

    notes: list[str] = field(default_factory=list)
    diagnoses: Sequence[Diagnosis] | None = None
    """The possible locations of the bug, for a failing Python program."""

    trace_url: str | None = None

    @property
    def passed_sizes(self) -> list[int]:
        return [run.n for run in self.runs if run.finding.verdict == Verdict.CORRECT]


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quote_text(text: str) -> str:
    """Return `repr(text)`, truncated to `MAX_QUOTED_LENGTH` characters."""
    return repr(text[:MAX_QUOTED_LENGTH]) + "..." * (len(text) > MAX_QUOTED_LENGTH)
