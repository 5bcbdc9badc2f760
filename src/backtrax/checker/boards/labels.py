"""Finds the solution count among prompts, labels, timings and debug output, without the expected count."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

MAX_LINE_LENGTH = 500


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


PROMPT = _compile_pattern(
    r"^.{0,80}?(?:\b(?:enter|input|type|choose|give)\b|입력)(?:\([^()\n]{0,40}\)|[^:?\n]){0,80}?"
    r"(?:[:?]|>+(?![= ]*\d+\))|$)"
)
SOLUTION_LABEL = _compile_pattern(
    r"solution|\bsols?\b|\bways?\b|arrangement|configuration|answer|\bans\b"
    r"|(?<![가-힣])해(?:[의는가답법]|\b)|답|경우|가지|방법"
)
TOTAL_LABEL = _compile_pattern(
    r"total|count|\bcnt\b|result|found|output|boards|placements|총|개수|갯수|결과|^개"
)
RESOURCE_LABEL = _compile_pattern(
    r"\btime|elapsed|\btook|duration|runtime|second|\b[mnµu]s\b|^s(?:ecs?)?\b|시간|^초|memory|debug|so far"
)
STATISTIC_LABEL = _compile_pattern(
    r"node|call|step|\btr(?:y|ies|ied)|visit|iteration|backtracks|compar|check|attempt|prun|depth|level|dead"
    r"|examin|explor"
    r"|\brows?\b|\bcol(?:umn)?s?\b|\b[a-mo-z]\b ?=|error|warning|\bcode|version|\bid\b"
    r"|노드|호출|횟수|방문|시도|깊이|학번|오류|^[번회행열]"
)
UNIQUE_LABEL = _compile_pattern(r"unique|distinct|fundamental|symmetr|고유|대칭")
DEBUG_LABEL = _compile_pattern(
    r"debug|trace|\btr(?:y|ied)|placing|remov|undo|backtrack|check|visit|depth|\bstep|conflict|\bsafe|current"
    r"|partial|시도|제거|검사|확인|현재"
)
ANSWER_LABEL = _compile_pattern(rf"{SOLUTION_LABEL.pattern}|total|count|result|final|총|결과")
ORDINAL_LABEL = _compile_pattern(r"\W*(?:solution|answer|board|해|답)(?: number| no)?\W*")
BOARD_HEADING = _compile_pattern(r"\W*(?:(?:solution|board|해) ?#?\d+|\d+ ?번째 해) ?:\s*")
NO_SOLUTION_PHRASE = _compile_pattern(
    r"\bno (?:\w+ ){0,2}(?:solution|answer|way|board|result|arrangement|placement|configuration)"
    r"|(?:not|n't) (?:\w+ )?(?:exist|found|possible|solvable|have)|impossible|unsolvable|infeasible"
    r"|can(?:not|'t| not) (?:be )?(?:place|solve|find)|could(?: not|n't)|없[^으]|불가능|않습|않음|못[했함]"
    r"|(?:^|[:?>=])\W*(?:no|none|null|nil|false|undefined|-1)\W*$"
)
SIZE_REJECTION = _compile_pattern(
    r"must be|should be|at least|at most|too (?:small|large|big)|invalid|out of range|이상|이하"
)
TRUNCATION_MARKER = _compile_pattern(r"(?:\.\.\.|…|\band) ?\d[\d,]* more")
NOT_A_COUNT = _compile_pattern(
    r"(?<![\d.])\d+(?:[.:/]\d+)+(?:e-?\d+)?|\b\d+e-\d+"  # times, dates and fractions
    r"|\b\d+ ?(?:[-~]|\.\.|to) ?\d+|\b\d+ ?<=? ?n\b(?: ?<=? ?\d+)?|\bn ?[<>]=? ?\d+"  # the range of n
    r"|\b(?:solution|case|board|answer|test|no\.) ?#?\d+|# ?\d+|\b\d+(?:st|nd|rd|th)\b"  # ordinals
    r"|(?:해|답|솔루션) ?\d+ ?(?=[:.)]|$)|\b\d+ ?번째|^\W*\d+(?:[:)\]]|\.(?= \S))"
    r"|\b(?:first|last|top|up to|showing) \d+|\b\d+ more|(?:처음|최대) ?\d+"  # how many are shown
    r"|(?<=solutions) out of \d+"  # how many were tried
)


class Confidence(IntEnum):
    """How likely a number is to be the solution count, given its label."""

    UNKNOWN_LABEL = 1
    QUALIFIED = 2
    TOTAL = 3
    SOLUTION_LABEL = 4


class CountCandidate(NamedTuple):
    confidence: Confidence
    label: str
    value: int


def remove_prompt(line: str) -> str:
    """Remove a leading input prompt. Piped input is not echoed, so the answer follows on the same line."""
    if not (match := PROMPT.match(line[:MAX_LINE_LENGTH])):
        return line
    if match[0][-1] in ":?>":
        return line[match.end() :]
    return re.sub(r"^.*[^\W\dQ]\.?(?: ?\(.*?\))?", "", line, count=1)  # the prompt ends with its last word


def remove_board_size(line: str, n: int) -> str:
    """Replace `n` by "N" where it denotes the board size, as in "8 queens", "8x8" and "n = 8"."""
    after_label = (
        rf"(?:\b(?:n|size|queens)(?: is)? ?[=:]? ?|\b(?:for|with) |크기 ?[=:]? ?){n}(?!\d|,\d| solution)"
    )
    before_unit = rf"(?<!\d){n} ?(?:[x\u00d7*] ?{n}(?!\d)|-? ?queens?|개의 퀸|-?퀸)"
    return re.sub(rf"(?i){before_unit}|{after_label}|\({n}\)", " N ", line)


def find_count_candidates(lines: Iterable[str]) -> Iterator[CountCandidate]:
    for line in lines:
        if len(line) > MAX_LINE_LENGTH or not re.search(r"\d", line):
            continue
        line = re.sub(r"(?<=\d),(?=\d{3}\b)", "", line)
        parts = re.split(r"((?<![A-Za-z\d_-])\d+)", NOT_A_COUNT.sub(" ", line))
        for index in range(1, len(parts), 2):
            if confidence := _rate_number(parts, index):
                yield CountCandidate(confidence, "".join(parts[:index]).strip(), int(parts[index]))


def select_count(candidates: list[CountCandidate], n: int) -> int | None:
    """Return the most likely count, or None if absent or tied. A running count gives its last value."""
    max_confidence = max((candidate.confidence for candidate in candidates), default=None)
    candidates = [candidate for candidate in candidates if candidate.confidence == max_confidence]
    values = set({candidate.label: candidate.value for candidate in candidates}.values())
    if unlabeled_values := [candidate.value for candidate in candidates if not candidate.label]:
        *earlier_values, last_value = unlabeled_values
        are_indexes = max(earlier_values, default=0) <= n and (
            last_value > n or n < 7
        )  # rows or columns, and then a count
        if len(earlier_values) < 2 or not (
            are_indexes or earlier_values == list(range(1, len(unlabeled_values)))
        ):
            values.update(earlier_values)
    if len(values) > 1 and n > 1:
        values.discard(n)
    return values.pop() if len(values) == 1 else None


def can_count_boards(candidate: CountCandidate, board_count: int) -> bool:
    """Return whether `candidate` can be a count of boards, as opposed to an ordinal such as "Solution: 1"."""
    is_ordinal = candidate.value <= board_count and ORDINAL_LABEL.fullmatch(candidate.label)
    return candidate.confidence > Confidence.UNKNOWN_LABEL and not is_ordinal


def _rate_number(parts: list[str], index: int) -> Confidence | None:
    """Rate `parts[index]` by its preceding label and following unit. `parts` alternate text and numbers."""
    preceding_text, following_text, is_last = parts[index - 1], parts[index + 1], index == len(parts) - 2
    label = re.split(r"[,;|.] *(?=[^\W\d])", preceding_text)[-1]
    unit = " ".join(re.split(r"[,;:=(|.]", following_text)[0].split()[:3])
    if not is_last and re.match(r"[^,;(|.]*[:=]", following_text):  # those words label the next number
        unit = ""
    if (
        RESOURCE_LABEL.search(label)
        or SIZE_REJECTION.search(label)
        or RESOURCE_LABEL.match(unit)
        or STATISTIC_LABEL.match(unit.removeprefix("개의 "))
    ):
        return None
    has_no_unit = not re.match(r"[^\W\d]", unit) or unit.startswith("입니다")
    if SOLUTION_LABEL.search(unit) or (
        SOLUTION_LABEL.search(label) and (has_no_unit or TOTAL_LABEL.search(unit) or not is_last)
    ):
        return (
            Confidence.QUALIFIED
            if STATISTIC_LABEL.search(label) or UNIQUE_LABEL.search(label + unit)
            else Confidence.SOLUTION_LABEL
        )
    if STATISTIC_LABEL.search(label) or STATISTIC_LABEL.search(unit):
        return None
    if TOTAL_LABEL.search(label) or TOTAL_LABEL.match(unit):
        return Confidence.QUALIFIED if UNIQUE_LABEL.search(label + unit) else Confidence.TOTAL
    if len(parts) == 3 and not re.search(r"[^\s\"'.!*=>\[\]]", preceding_text + following_text):
        return Confidence.TOTAL
    follows_size = index <= 3 and re.fullmatch(r"[\s(]*(?:\d+|N)[\s,]+", "".join(parts[:index]))
    return (
        Confidence.UNKNOWN_LABEL
        if (follows_size or re.search(r"[:=?>]\s*$", preceding_text)) and has_no_unit and is_last
        else None
    )
