"""The base class of the checkers for a board that is read from a file."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from backtrax.checker.boards.answer import Answer, Board, BoardArray, is_well_formed
from backtrax.checker.boards.conflicts import Violation, describe_violation
from backtrax.checker.boards.parser import DEBUG_OUTPUT_NOTE, parse_answer
from backtrax.checker.boards.verdicts import MAX_PRINTED_SIZE, BoardOracle, check_answer, infer_form
from backtrax.checker.verdict import Finding, Form, Report, Verdict
from backtrax.core.problem import Problem
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_solutions
from backtrax.planner.listing import iterate_solutions
from backtrax.planner.solving import find_solution


class PuzzleChecker(BoardOracle):
    """Validates boards with `find_violation`, independently of the search that counts and lists solutions."""

    requires_unique_solution = False

    def __init__(
        self, problem: Problem[int], n: int, expected_form: Form | None, context: SearchContext
    ) -> None:
        self.n, self._request = n, SearchRequest(problem, context)
        self._expected_form, self._monitor = expected_form, context.monitor

    @abstractmethod
    def find_violation(self, board: list[int], base: int) -> str | None:
        """Return the first rule that the well-formed `board` breaks, with squares numbered from `base`."""

    def parse_answer(self, stream: BinaryIO) -> Answer:
        return parse_answer(stream, self.n, self._monitor)

    def check_answer(self, stream: BinaryIO | None) -> Report:
        if stream is None:
            return Report(self._check_puzzle())
        answer = self.parse_answer(stream)
        form = self._expected_form or infer_form(answer)
        finding = check_answer(answer, form, self)
        if finding.verdict == Verdict.UNREADABLE:
            return Report(finding)
        return Report(finding, form, notes=[DEBUG_OUTPUT_NOTE] * answer.has_debug_output)

    def compute_solution_mask(self, boards: BoardArray) -> NDArray[np.bool_]:
        mask = []
        for board in boards.tolist():
            is_in_range = len(board) == self.n and 0 <= min(board) <= max(board) < self.n
            mask.append(is_in_range and not self.find_violation(board, 0))
            if self._monitor.is_due:
                self._monitor.poll()
        return np.array(mask)

    def describe_violation(self, board: Board | BoardArray, base: int) -> Violation:
        if not is_well_formed(board, self.n):
            return describe_violation(board, self.n, base)
        return Violation(self.find_violation(np.asarray(board).tolist(), base) or "")

    def has_solution(self) -> bool:
        return find_solution(self._request) is not None

    def count_solutions(self) -> int:
        return count_solutions(self._request)

    def find_missing(self, solutions: BoardArray) -> tuple[Iterator[Sequence[int]], None]:
        listed_boards = set(map(tuple, solutions.tolist()))
        return (
            board for board in iterate_solutions(self._request) if tuple(board) not in listed_boards
        ), None

    def _check_puzzle(self) -> Finding:
        examples = list(islice(iterate_solutions(self._request), 2))
        fields = {"solutions": ("none", "one", "several")[len(examples)], "examples": examples}
        details = [str(board) for board in examples if self.n <= MAX_PRINTED_SIZE]
        if not examples:
            reason = self._request.infeasibility_reason
            return Finding(Verdict.WRONG, "it has no solution" + f": {reason}" * bool(reason), (), fields)
        if len(examples) == 1:
            return Finding(Verdict.CORRECT, "it has one solution, which is unique", details, fields)
        verdict = Verdict.WRONG if self.requires_unique_solution else Verdict.CORRECT
        return Finding(verdict, "it has several solutions", details, fields)
