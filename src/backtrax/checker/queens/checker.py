"""The checkers for N-Queens on an empty board, and on a board with given queens or blocked squares."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from backtrax.checker.boards.answer import Answer
from backtrax.checker.boards.conflicts import SLOPES, describe_violation
from backtrax.checker.boards.parser import DEBUG_OUTPUT_NOTE, parse_answer
from backtrax.checker.boards.puzzle import PuzzleChecker
from backtrax.checker.boards.verdicts import check_answer, infer_form
from backtrax.checker.faults import FaultKind
from backtrax.checker.program import Program
from backtrax.checker.queens.causes import NO_COPY, NOT_UNDONE, SIZE_IGNORED
from backtrax.checker.queens.fault_models import match_fault_models
from backtrax.checker.queens.program_runs import MIN_UNAMBIGUOUS_SIZE, ProgramRuns
from backtrax.checker.queens.reference import QueensOracle
from backtrax.checker.verdict import Form, Report, Verdict
from backtrax.parallel.context import SearchContext
from backtrax.problems.queens.board import MAX_SIZE
from backtrax.problems.queens.problem import Queens, is_size
from backtrax.util.validation import whole_number
lazy from backtrax.checker.diagnosis.sandbox import Scenario
lazy from backtrax.checker.diagnosis.search import diagnose_program

AMBIGUOUS_ZERO = Answer(parse_error="0 may be a count or the column of the only queen: pass --expect")
REQUIRED_SIZES = range(1, 9)
OPTIONAL_SIZES = range(9, 13)
"""Without --sizes, these run while the program is correct and quick. A timeout here is not a failure."""

DIAGNOSIS_SIZES = range(4, 9)
STATE_CAUSES = {
    FaultKind.NOT_RESTORED: NOT_UNDONE,
    FaultKind.ANCESTOR_CLEARED: NOT_UNDONE,
    FaultKind.NOT_COPIED: NO_COPY,
}


def create_queens_checker(
    arguments: Sequence[str], expected_form: Form | None, context: SearchContext, *, first: int | None = None
) -> QueensChecker | CompletionChecker:
    if len(arguments) == 1 and not is_size(arguments[0]):
        return CompletionChecker(Queens.read(arguments[0], first=first), expected_form, context)
    if first is not None:
        raise ValueError("--first applies only to a file of excluded diagonals")
    if len(arguments) > 1 or not all(argument.removeprefix("-").isdecimal() for argument in arguments):
        raise ValueError(f"queens takes one size or file, as in: queens 8, not {' '.join(arguments)!r}")
    return QueensChecker(_validate_size(int(arguments[0])) if arguments else None, expected_form, context)


class QueensChecker:
    def __init__(self, n: int | None, expected_form: Form | None, context: SearchContext) -> None:
        self._n, self._expected_form, self._monitor = n, expected_form, context.monitor
        self._get_oracle = cache(partial(QueensOracle, context=context))  # shared by all submissions

    def check_answer(self, stream: BinaryIO | None) -> Report:
        if stream is None:
            raise ValueError("nothing to check: pass --answer FILE, --program COMMAND or --each PATTERN")
        if (n := self._n) is None:
            raise ValueError("--answer needs the size, as in: check queens 8 --answer FILE")
        answer = parse_answer(stream, n, self._monitor)
        if n == 1 and self._expected_form != Form.COUNT and not len(answer.boards) and answer.count in (0, 1):
            as_board = parse_answer(stream, n, self._monitor, template=Answer(boards=[(0,)]))
            if self._expected_form:
                answer = as_board
            elif answer.count == 0 and len(as_board.boards):
                answer = AMBIGUOUS_ZERO
        form = self._expected_form or infer_form(answer)
        finding = check_answer(answer, form, self._get_oracle(n))
        notes = [DEBUG_OUTPUT_NOTE] * answer.has_debug_output
        report = Report(finding, None if finding.verdict == Verdict.UNREADABLE else form, notes=notes)
        if finding.verdict == Verdict.WRONG:
            report.causes, report.matched_sizes = match_fault_models({n: answer}, {n}, form)
        return report

    def check_program(self, program: Program, sizes: Sequence[int] | None, input_template: str) -> Report:
        if self._n and sizes:
            raise ValueError("pass one size or --sizes, not both")
        sizes = [self._n] if self._n else list(map(_validate_size, sizes or []))
        runs, notes = ProgramRuns(self._expected_form, self._get_oracle, self._monitor), []
        for n in sizes or [*REQUIRED_SIZES, *OPTIONAL_SIZES]:
            is_optional = not sizes and n in OPTIONAL_SIZES
            if runs.should_stop_before(n) or (is_optional and not runs.is_correct_and_quick()):
                break
            runs.add_result(n, program.run(_format_input(input_template, n), n))
            finding = runs.get_finding(n)
            if is_optional and finding.verdict not in (Verdict.CORRECT, Verdict.WRONG, Verdict.CRASHED):
                notes.append(f"Not checked from n = {n}: {finding.message}.")
                runs.remove_result(n)
                break
        report = runs.create_report()
        report.notes += notes
        if report.smallest_failing_n and SIZE_IGNORED.name not in [cause.name for cause in report.causes]:
            _diagnose_failure(program, report, runs, input_template)
        return report


def _diagnose_failure(program: Program, report: Report, runs: ProgramRuns, input_template: str) -> None:
    """Set `report.diagnoses` for a Python program, and drop the causes that contradict the diagnosis."""
    failing_sizes = [run.n for run in report.runs if run.finding.verdict.is_failure]
    failing_n = next((n for n in failing_sizes if n >= MIN_UNAMBIGUOUS_SIZE), failing_sizes[0])
    is_merely_slow = report.finding.verdict == Verdict.TIMEOUT and failing_n >= DIAGNOSIS_SIZES[-1]
    if is_merely_slow or not (argv := program.get_python_argv(failing_n)):
        return
    scenarios = []
    # A program that was checked at a single size may support no other.
    for n in dict.fromkeys([failing_n, *DIAGNOSIS_SIZES] if len(report.runs) > 1 else [failing_n]):
        stdin, arguments = _format_input(input_template, n), (program.get_python_argv(n) or [])[1:]
        scenarios.append(Scenario(stdin, partial(runs.is_correct_output, n), arguments))
    report.diagnoses = diagnose_program(Path(argv[0]), scenarios, program.monitor)
    if len(report.diagnoses) == 1:
        state_cause = STATE_CAUSES.get(report.diagnoses[0].kind)
        allowed_causes = {state_cause} if state_cause else set(report.causes) - set(STATE_CAUSES.values())
        report.causes = [cause for cause in report.causes if cause in allowed_causes]


class CompletionChecker(PuzzleChecker):
    def __init__(self, queens: Queens, expected_form: Form | None, context: SearchContext) -> None:
        super().__init__(queens, queens.n, expected_form, context)
        self._conditions = queens.conditions

    def find_violation(self, board: list[int], base: int) -> str | None:
        if self._conditions:
            for row, column in self._conditions.placed:
                if board[row] != column:
                    return f"the given queen at ({row + base}, {column + base}) is missing"
            for row, column in enumerate(board):
                if self._conditions.is_blocked(row, column):
                    return f"({row + base}, {column + base}) is blocked"
        if all(len({column - slope * row for row, column in enumerate(board)}) == self.n for slope in SLOPES):
            return None
        return describe_violation(np.array(board, np.int32), self.n, base).message


def _format_input(template: str, n: int) -> bytes:
    return (template.replace("{n}", str(n)).replace("\\n", "\n").removesuffix("\n") + "\n").encode()


def _validate_size(n: int) -> int:
    return whole_number(n, "the board size", 1, MAX_SIZE)
