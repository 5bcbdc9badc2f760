"""The kinds of bug that the diagnosis distinguishes, and its result."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from backtrax.core.phrase import Phrase


class FaultKind(Enum):
    """Each value is the `cause` in `--json`, with its translations."""

    NOT_RESTORED = Phrase("state not restored", ko="상태를 복원하지 않음")
    ANCESTOR_CLEARED = Phrase("undo clears what an ancestor set", ko="선택 취소가 상위 호출의 상태까지 지움")
    NOT_COPIED = Phrase("list shared without a copy", ko="리스트를 복사하지 않고 공유함")
    NEGATIVE_INDEX = Phrase("negative index wraps", ko="음수 인덱스가 반대쪽 끝을 가리킴")
    SHORT_RANGE = Phrase("range too short", ko="반복 범위가 짧음")
    WRONG_RANGE = Phrase("wrong range", ko="반복 범위가 잘못됨")
    OVERPRUNING = Phrase("pruning rejects a valid prefix", ko="가지치기가 올바른 후보를 버림")
    WRONG_CONDITION = Phrase("wrong condition", ko="조건이 잘못됨")
    RETURN_IN_LOOP = Phrase("return or break inside the loop", ko="반복문 안에서 return 또는 break")
    WRONG_EXPRESSION = Phrase("wrong expression", ko="식이 잘못됨")
    WRONG_STATEMENT = Phrase(
        "statement missing, extra or misplaced", ko="문장이 빠졌거나 불필요하거나 위치가 잘못됨"
    )
    SYNTAX_ERROR = Phrase("syntax error", ko="문법 오류")


class TraceStep(NamedTuple):
    """The arguments of `backtrax trace` for the failing run, and the URL fragment of one step in its page."""

    stdin: bytes
    call: str | None
    function_name: str | None
    fragment: str


class Diagnosis(NamedTuple):
    """A possible location of the bug, confirmed by a repair."""

    kind: FaultKind
    file: str
    line: int
    source_line: str
    evidence: str = ""
    """A sentence about the failing run."""

    diff: Sequence[str] = ()
    passed_count: int = 0
    """The number of cases that the program passes with `diff` applied."""

    second_line: int | None = None
    """The other line that `diff` changes, if the program has two bugs."""

    trace_step: TraceStep | None = None
