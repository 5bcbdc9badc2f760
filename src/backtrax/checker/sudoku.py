"""Checks that each Sudoku has exactly one solution, or that an answer solves it."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import BinaryIO

from backtrax.checker.verdict import Finding, Form, Report, Verdict, format_count
from backtrax.formats.text import decode_text
from backtrax.model.instances import NO_SOLUTION
from backtrax.parallel.context import SearchContext
from backtrax.parallel.instances import find_first_solution, solve_batches
from backtrax.problems.sudoku import Sudoku, read_answers, sudoku

MAX_DETAILS = 1000
# Both are indexed by the number of solutions, capped at 2.
JSON_COUNT_NAMES = ("none", "one", "several")
COUNT_DESCRIPTIONS = (NO_SOLUTION, "one solution", "several solutions")


class SudokuChecker:
    def __init__(
        self,
        arguments: Sequence[str],
        expected_form: Form | None,
        context: SearchContext,
        *,
        puzzle: int | None = None,
        size: int | None = None,
        symbols: str | None = None,
        box_width: int | None = None,
    ) -> None:
        if len(arguments) != 1:
            raise ValueError("check sudoku takes one file, as in: check sudoku puzzles.txt")
        if expected_form not in (None, Form.ONE):
            raise ValueError("an answer to a Sudoku is one solution: omit --expect")
        self._puzzles = sudoku(arguments[0], puzzle=puzzle, size=size, symbols=symbols, box_width=box_width)
        self._context, self._symbols = context, symbols and symbols.upper()

    def check_answer(self, stream: BinaryIO | None) -> Report:
        return Report(self._check_puzzles() if stream is None else self._check_solutions(stream))

    def _check_puzzles(self) -> Finding:
        solution_counts, details, reason = bytearray(), list[str](), ""
        for batch, (_, counts) in solve_batches(self._puzzles.iterate_batches(), self._context, 2):
            for index, count in enumerate(counts if len(details) < MAX_DETAILS else ()):
                if count != 1 and len(details) < MAX_DETAILS:
                    conflict = (
                        not count and self._puzzles.build_problem(batch.slice_instances(index)).conflict
                    )
                    reason = f": {conflict}" if conflict else ""
                    details.append(
                        f"puzzle {len(solution_counts) + index + 1}: {COUNT_DESCRIPTIONS[count]}{reason}"
                    )
            solution_counts.extend(counts.tolist())
        histogram, total = Counter(solution_counts), len(solution_counts)
        fields = {
            "puzzles": total,
            **{name: histogram[count] for count, name in enumerate(JSON_COUNT_NAMES)},
            "solutions": [JSON_COUNT_NAMES[count] for count in solution_counts],
        }
        verdict = Verdict.WRONG if details else Verdict.CORRECT
        if total == 1:
            return Finding(
                verdict, f"the puzzle has {COUNT_DESCRIPTIONS[solution_counts[0]]}{reason}", (), fields
            )
        if not details:
            return Finding(verdict, f"each of the {total:,} puzzles has one solution", (), fields)
        parts = [
            f"{histogram[count]:,} with {COUNT_DESCRIPTIONS[count]}"
            for count in (1, 0, 2)
            if histogram[count]
        ]
        details = _append_omitted_count(details, total - histogram[1])
        return Finding(verdict, f"{total:,} puzzles: {', '.join(parts)}", details, fields)

    def _check_solutions(self, stream: BinaryIO) -> Finding:
        details, total, wrong_count = list[str](), 0, 0
        answers = read_answers(decode_text(stream), self._symbols)
        for total, (puzzle, answer) in enumerate(zip_longest(self._puzzles, answers), 1):
            if self._context.monitor.is_due:
                self._context.monitor.poll()
            if (error := self._find_error(puzzle, answer)) and (
                wrong_count := wrong_count + 1
            ) <= MAX_DETAILS:
                details.append(f"puzzle {total}: {error}")
        fields = {"answers": total, "wrong": wrong_count}
        if not wrong_count:
            return Finding(Verdict.CORRECT, format_count(total, "answer"), (), fields)
        message = f"{wrong_count:,} of {format_count(total, 'answer')}"
        return Finding(Verdict.WRONG, message, _append_omitted_count(details, wrong_count), fields)

    def _find_error(self, puzzle: Sudoku | None, answer: Sudoku | None) -> str | None:
        """Check `answer` against the rules. Only an empty `answer` ("no solution") needs a search."""
        if puzzle is None or answer is None:
            return "it has no answer" if puzzle else "there is an answer, but no such puzzle"
        if not any(answer.givens):
            return "it does have a solution" if find_first_solution(puzzle.instance, self._context) else None
        if answer.size != puzzle.size:
            return f"the answer is of size {answer.size}, not {puzzle.size}"
        for index, (given, digit) in enumerate(zip(puzzle.givens, answer.givens, strict=True)):
            if not digit or (given and puzzle.symbol(given) != answer.symbol(digit)):
                cell = f"r{index // puzzle.size + 1}c{index % puzzle.size + 1}"
                return (
                    f"the given {puzzle.symbol(given)} at {cell} is changed" if digit else f"{cell} is empty"
                )
        return Sudoku(answer.instance._replace(network=puzzle.instance.network)).conflict


def _append_omitted_count(details: list[str], total: int) -> list[str]:
    return [*details, f"and {total - len(details):,} more"] if total > len(details) else details
