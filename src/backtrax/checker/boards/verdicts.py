"""The verdict on a parsed answer, for any puzzle whose solutions have one queen in each row."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtrax.checker.boards.answer import MAX_EXAMPLE_BOARDS, Answer, Board, BoardArray
from backtrax.checker.boards.conflicts import Violation, render_attack, to_board_array
from backtrax.checker.verdict import Finding, Form, Verdict, format_count
from backtrax.core.phrase import Phrase

MAX_LISTED_BOARDS = 5
MAX_RENDERED_SIZE = 32
MAX_PRINTED_SIZE = 128
NO_ANSWER = Phrase("found no answer", ko="답을 찾지 못했습니다")
AMBIGUOUS_OUTPUT = Finding(Verdict.UNREADABLE, "its answer cannot be distinguished from its debug output")
COUNT_LIMIT = "the checker cannot count the solutions at this size"

NO_SOLUTION = Phrase("no solution", ko="해 없음")
ONE_SOLUTION = Phrase("a solution", ko="올바른 해")
ALL_SOLUTIONS = Phrase("all {:,} solutions", ko="해 {:,}개 전부")
ONLY_SOLUTION = Phrase("the solution", ko="유일한 해")
WRONG_COUNT = Phrase("{2}, but there {3} {1:,}", ko="해를 {0:,}개 찾았지만 실제로는 {1:,}개입니다")
INVALID_BOARDS = Phrase(
    "{0:,} of {1:,} boards {4}. In board {2:,}, {3}",
    ko="보드 {1:,}개 중 {0:,}개가 해가 아닙니다. {2:,}번째 보드: {3}",
)
MISSING_SOLUTIONS = Phrase(
    "{0:,} of the {1:,} solutions {2} missing", ko="해 {1:,}개 중 {0:,}개가 빠졌습니다"
)
REPEATED_BOARDS = Phrase("{2} of {1:,} {3} another", ko="보드 {1:,}개 중 {0:,}개가 중복입니다")
BOTH_ERRORS = Phrase("{}, and {}", ko="{}. {}")


class BoardOracle(ABC):
    """The rules and the solutions of one puzzle of size `n`."""

    n: int
    is_count_quick = False

    @abstractmethod
    def compute_solution_mask(self, boards: BoardArray) -> NDArray[np.bool_]:
        """Return whether each of `boards` is a solution."""

    @abstractmethod
    def describe_violation(self, board: Board | BoardArray, base: int) -> Violation:
        """Explain why `board` is not a solution, with rows and columns numbered from `base`."""

    @abstractmethod
    def has_solution(self) -> bool: ...

    @abstractmethod
    def count_solutions(self) -> int | None:
        """Return the number of solutions, or None if that is infeasible."""

    @abstractmethod
    def find_missing(self, solutions: BoardArray) -> tuple[Iterator[Sequence[int]], int | None] | None:
        """Return the solutions that are absent from the sorted, distinct `solutions`, and the total if known.

        Return None if enumerating them is infeasible.
        """

    def check_uncountable(self, count: int) -> Finding:
        """Return the verdict on `count` where `count_solutions` returns None."""
        return Finding(Verdict.UNCONFIRMED, f"it counts {count:,}, but {COUNT_LIMIT}")


def infer_form(answer: Answer) -> Form:
    """A few boards beside a much larger count are examples, as some contests require."""
    if answer.count is None:
        return Form.ALL if len(answer.boards) > 1 else Form.ONE
    return Form.COUNT if len(answer.boards) <= min(MAX_EXAMPLE_BOARDS, answer.count // 2) else Form.ALL


def check_answer(answer: Answer, form: Form, oracle: BoardOracle) -> Finding:
    board_count, count = len(answer.boards), answer.count
    if count is None and (not board_count or form == Form.COUNT):
        message = "found boards, but no count" if board_count else answer.parse_error or NO_ANSWER
        return Finding(Verdict.UNREADABLE, message)
    if not board_count and count and form != Form.COUNT:
        return Finding(Verdict.UNREADABLE, f"found the count {count:,}, but no board")
    if not board_count:
        return _check_count(count or 0, oracle)

    boards = to_board_array(answer.boards, oracle.n)
    invalid_finding = _find_invalid_board(answer.boards, boards, answer.base, oracle)
    if (secondary_boards := answer.secondary_boards) and not invalid_finding:
        invalid_finding = _find_invalid_board(
            secondary_boards, to_board_array(secondary_boards, oracle.n), 0, oracle
        )
    if not invalid_finding and form == Form.ONE:
        message = ONE_SOLUTION if board_count == 1 else f"{board_count:,} boards, each a solution"
        return Finding(Verdict.CORRECT, message)
    finding = invalid_finding or _check_list(boards, answer.base, form == Form.ALL, oracle)
    if finding.verdict.is_failure and answer.has_partial_boards and board_count > 1 and count is None:
        return AMBIGUOUS_OUTPUT
    if finding.verdict.is_failure and not invalid_finding and count == board_count == 1:
        return finding._replace(details=[*finding.details, "If one board is sufficient, pass --expect one."])
    if finding.verdict.is_failure or count is None:
        return finding
    if form == Form.ALL and count != board_count:
        return Finding(
            Verdict.WRONG, f"it lists {format_count(board_count, 'solution')}, but counts {count:,}"
        )
    return finding if form == Form.ALL else _check_count(count, oracle)


def _check_count(count: int, oracle: BoardOracle) -> Finding:
    reported_result = f"it counts {count:,}" if count else "it finds no solution"
    if not (count or oracle.is_count_quick):  # one solution refutes this, however many there are
        if oracle.has_solution():
            return Finding(Verdict.WRONG, f"{reported_result}, but the board has one", (), {"count": 0})
        return Finding(Verdict.CORRECT, NO_SOLUTION, (), {"count": 0, "expected": 0})
    if (expected := oracle.count_solutions()) is None:
        return oracle.check_uncountable(count)
    fields = {"count": count, "expected": expected}
    if count == expected:
        message = Phrase(format_count(count, "solution"), ko=f"해 {count:,}개") if count else NO_SOLUTION
        return Finding(Verdict.CORRECT, message, (), fields)
    message = WRONG_COUNT.format_all(count, expected, reported_result, "is" if expected == 1 else "are")
    return Finding(Verdict.WRONG, message, (), fields)


def _find_invalid_board(
    boards: Sequence[Board] | BoardArray, board_array: BoardArray, base: int, oracle: BoardOracle
) -> Finding | None:
    invalid_indexes = np.flatnonzero(~oracle.compute_solution_mask(board_array))
    if not len(invalid_indexes):
        return None
    index, invalid_count = int(invalid_indexes[0]), len(invalid_indexes)
    board = boards[index]
    message, pair = oracle.describe_violation(board, base)
    if len(boards) > 1:
        predicate = "is not a solution" if invalid_count == 1 else "are not solutions"
        message = INVALID_BOARDS.format_all(invalid_count, len(boards), index + 1, message, predicate)
    is_rendered = oracle.n <= MAX_RENDERED_SIZE
    drawing = list(render_attack(tuple(board), oracle.n, base, pair)) if pair and is_rendered else []
    fields = {"boards": len(boards), "invalid": invalid_count, "first_invalid": index + 1, "attack": pair}
    return Finding(Verdict.WRONG, message, drawing, fields)


def _check_list(solutions: BoardArray, base: int, must_be_complete: bool, oracle: BoardOracle) -> Finding:
    """Check `solutions` for duplicates and, with `must_be_complete`, for omissions."""
    # Viewed as byte strings, whole boards can be sorted and compared.
    packed_boards = np.ascontiguousarray(solutions, np.uint8 if oracle.n < 256 else np.dtype(">u4"))
    keys = packed_boards.view(f"V{packed_boards.strides[0]}").ravel()
    keys.sort(kind="stable")
    is_duplicate = np.append(False, keys[1:] == keys[:-1])
    duplicate_count = int(is_duplicate.sum())
    distinct_count = len(keys) - duplicate_count
    duplicate_indexes = np.flatnonzero(is_duplicate[1:] > is_duplicate[:-1])[:MAX_LISTED_BOARDS]
    duplicates: list[Any] = np.asarray(packed_boards[duplicate_indexes], np.int64).tolist()

    search = oracle.find_missing(packed_boards[~is_duplicate]) if must_be_complete else None
    missing_boards, total = (list(islice(search[0], MAX_LISTED_BOARDS)), search[1]) if search else ([], None)
    fields: dict[str, Any] = {"boards": len(keys), "distinct": distinct_count, "expected": total}
    if not (missing_boards or duplicates):
        if search is None:
            message = f"{format_count(distinct_count, 'solution')}, all different, but {COUNT_LIMIT}"
            return Finding(Verdict.UNCONFIRMED, message, (), fields)
        message = ALL_SOLUTIONS.format_all(distinct_count) if distinct_count > 1 else ONLY_SOLUTION
        return Finding(Verdict.CORRECT, message, (), fields)

    errors, missing_count = list[str](), (total or distinct_count) - distinct_count
    if missing_count:
        errors.append(
            MISSING_SOLUTIONS.format_all(missing_count, total, "is" if missing_count == 1 else "are")
        )
    elif missing_boards:
        errors.append(f"it lists {format_count(distinct_count, 'solution')}, but there are more")
    if duplicates:
        verb = "repeats" if duplicate_count == 1 else "repeat"
        errors.append(
            REPEATED_BOARDS.format_all(
                duplicate_count, len(keys), format_count(duplicate_count, "board"), verb
            )
        )
    details = [f"missing: {[column + base for column in board]}" for board in missing_boards]
    details += [f"missing: {missing_count - len(missing_boards):,} more"] * (
        missing_count > len(missing_boards)
    )
    details += [f"repeated: {[column + base for column in board]}" for board in duplicates]
    fields |= {"missing": missing_boards, "repeated": duplicates}
    summary = BOTH_ERRORS.format_all(*errors) if errors[1:] else errors[0]
    return Finding(Verdict.WRONG, summary, details * (oracle.n <= MAX_PRINTED_SIZE), fields)
