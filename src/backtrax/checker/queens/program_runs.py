"""The outputs of one program at several sizes. A large size shows how to parse the small ones."""

import io
import re
from collections.abc import Callable
from typing import NamedTuple

from backtrax.checker.boards.answer import Answer, Notation, is_well_formed
from backtrax.checker.boards.labels import NO_SOLUTION_PHRASE, remove_prompt
from backtrax.checker.boards.parser import DEBUG_OUTPUT_NOTE, parse_answer
from backtrax.checker.boards.verdicts import (
    AMBIGUOUS_OUTPUT,
    NO_ANSWER,
    BoardOracle,
    check_answer,
    infer_form,
)
from backtrax.checker.process import END_OF_INPUT_ERROR, ProcessResult
from backtrax.checker.queens.causes import SIZE_IGNORED
from backtrax.checker.queens.fault_models import match_fault_models
from backtrax.checker.sizes import format_sizes
from backtrax.checker.verdict import Finding, Form, Report, SizeResult, Verdict, quote_text
from backtrax.core.monitor import SearchMonitor
from backtrax.core.phrase import Phrase

MIN_UNAMBIGUOUS_SIZE = 4
MAX_QUICK_SECONDS = 0.25
MAX_QUICK_BYTES = 150_000
EVIDENCE_SIZE = 8
"""A failing program runs up to this size, or two sizes past its first failure, to identify the cause."""

HARD_CODED_SIZES = range(4, 13)

CORRECT_AT = Phrase("right for {}", ko="{}에서 올바릅니다")
AT_SIZE = Phrase("at n = {}, {}", ko="n = {}: {}")
ANSWERS_OTHER_SIZE = Phrase("it gives the answer for n = {}", ko="n = {}의 답을 냅니다")


class HardCodedSize(NamedTuple):
    """The size for which a program that ignores its input prints the correct answer."""

    n: int
    form: Form
    finding: Finding


class ProgramRuns:
    def __init__(
        self, expected_form: Form | None, get_oracle: Callable[[int], BoardOracle], monitor: SearchMonitor
    ) -> None:
        self._expected_form, self._get_oracle, self._monitor = expected_form, get_oracle, monitor
        self._results: dict[int, ProcessResult] = {}
        self._standalone_answers: dict[int, Answer] = {}  # parsed without `_template`
        self._template, self._form = Answer(), Form.ONE
        self._count_index: int | None = None  # see `_infer_count_index`
        self._verdict_cache: dict[int, tuple[Answer, Finding]] = {}

    def add_result(self, n: int, result: ProcessResult) -> None:
        self._results[n] = result
        self._update_template()

    def remove_result(self, n: int) -> None:
        del self._results[n]
        self._standalone_answers.pop(n, None)
        self._update_template()

    def get_finding(self, n: int) -> Finding:
        return self._get_verdict(n)[1]

    def should_stop_before(self, n: int) -> bool:
        if any(result.exceeded_limit for result in self._results.values()):
            return True
        if n <= 5:  # the template is not reliable yet
            return False
        failing_sizes = [size for size in self._results if self.get_finding(size).verdict.is_failure]
        return bool(failing_sizes) and (n > max(EVIDENCE_SIZE, failing_sizes[0] + 2) or not self._is_quick())

    def is_correct_and_quick(self) -> bool:
        return self._is_quick() and all(self.get_finding(n).verdict == Verdict.CORRECT for n in self._results)

    def is_correct_output(self, n: int, stdout: bytes) -> bool:
        """Return whether `stdout`, from a variant of the program, is a correct answer of the same form."""
        template = self._template if n < MIN_UNAMBIGUOUS_SIZE else None
        answer = self._parse(ProcessResult(stdout), n, template)
        form = self._form if self._expected_form or self._template.has_solutions else infer_form(answer)
        return check_answer(answer, form, self._get_oracle(n)).verdict == Verdict.CORRECT

    def create_report(self) -> Report:
        findings = {n: self.get_finding(n) for n in self._results}
        form = self._form if self._template.has_solutions else None
        if hard_coded := self._find_hard_coded_size():
            wrong_finding = Finding(Verdict.WRONG, ANSWERS_OTHER_SIZE.format_all(hard_coded.n))
            findings = {n: hard_coded.finding if n == hard_coded.n else wrong_finding for n in findings}
            cause = SIZE_IGNORED._replace(advice=SIZE_IGNORED.advice.format_all(hard_coded.n))
            form, causes, matched_sizes = hard_coded.form, [cause], list(findings)
        else:
            wrong_sizes = {n for n, finding in findings.items() if finding.verdict == Verdict.WRONG}
            parsed_sizes = [n for n in findings if findings[n].verdict in (Verdict.WRONG, Verdict.CORRECT)]
            answers = {n: self._get_verdict(n)[0] for n in parsed_sizes if wrong_sizes}
            causes, matched_sizes = match_fault_models(answers, wrong_sizes, self._form)
            if not causes and self._may_be_misparsed():
                for n in wrong_sizes:
                    findings[n] = Finding(
                        Verdict.UNREADABLE, f"its layout is unknown, or else {findings[n].message}"
                    )
        runs = [SizeResult(n, finding, self._results[n].cpu_seconds) for n, finding in findings.items()]
        success = Finding(Verdict.CORRECT, CORRECT_AT.format_all(format_sizes(list(findings))))
        notes = [DEBUG_OUTPUT_NOTE] * self._template.has_debug_output
        report = Report(success, form, runs, None, causes, matched_sizes, notes)
        if not_passed := [run for run in runs if run.finding.verdict != Verdict.CORRECT]:
            n, finding, _ = min(
                not_passed,
                key=lambda run: (not run.finding.verdict.is_failure, self._is_silent_and_unreadable(run)),
            )
            if finding.message == NO_ANSWER and (output := self._results[n].stdout.strip()):
                finding = finding._replace(
                    message=f"{NO_ANSWER} in {quote_text(output.decode(errors='backslashreplace'))}"
                )
            report.finding = finding._replace(message=AT_SIZE.format_all(n, finding.message))
            report.smallest_failing_n = n if finding.verdict.is_failure else None
        return report

    def _is_silent_and_unreadable(self, run: SizeResult) -> bool:
        return not run.finding.verdict.is_failure and not self._results[run.n].stdout.strip()

    def _may_be_misparsed(self) -> bool:
        """Numbers that never form a well-formed board may be in a notation that the parser lacks."""
        if self._template.notation in (None, Notation.GRID):
            return False
        answers = {n: self._get_verdict(n)[0] for n in self._results if n >= MIN_UNAMBIGUOUS_SIZE}
        return bool(answers) and not any(is_well_formed(b, n) for n in answers for b in answers[n].boards)

    def _is_quick(self) -> bool:
        *_, last_result = results = self._results.values()
        startup = min(result.cpu_seconds for result in results)
        return (
            last_result.cpu_seconds - startup < max(MAX_QUICK_SECONDS, startup)
            and len(last_result.stdout) < MAX_QUICK_BYTES
        )

    def _parse(self, result: ProcessResult, n: int, template: Answer | None = None) -> Answer:
        if self._count_index is not None and len(numbers := _parse_number_row(result)) > self._count_index:
            return Answer(numbers[self._count_index])
        return parse_answer(io.BytesIO(result.stdout), n, self._monitor, True, template)

    def _infer_count_index(self, results: dict[int, ProcessResult]) -> int | None:
        """For output such as `print(count, calls)`, return the index of the number that is the count.

        That is the number which equals the expected count at the most sizes, and the first in a tie.
        """
        rows = {n: _parse_number_row(result) for n, result in results.items()}
        lengths = set(map(len, rows.values()))
        if lengths not in ({2}, {3}) or max(rows) <= max(lengths) + 1:  # possibly a board with a missing row
            return None
        totals = {n: self._get_oracle(n).count_solutions() for n in rows}
        indexes = [i for i in range(max(lengths)) if any(row[i] != n for n, row in rows.items())]
        return max(indexes, key=lambda i: sum(row[i] == totals[n] for n, row in rows.items()), default=None)

    def _update_template(self) -> None:
        """Use the last informative answer as the template, and discard verdicts that used a different one."""
        previous_signature = _get_signature(self._template), self._form
        completed_runs = {n: r for n, r in self._results.items() if not (r.exceeded_limit or r.has_crashed)}
        if (count_index := self._infer_count_index(completed_runs)) != self._count_index:
            self._count_index, self._standalone_answers, self._verdict_cache = count_index, {}, {}
        for n, result in completed_runs.items():
            if n not in self._standalone_answers:
                self._standalone_answers[n] = self._parse(result, n)
        large_size_answers = [
            answer for n, answer in self._standalone_answers.items() if n >= MIN_UNAMBIGUOUS_SIZE
        ]
        answers = large_size_answers or [*self._standalone_answers.values()]
        self._template = ([answer for answer in answers if answer.has_solutions] or answers or [Answer()])[-1]
        form = infer_form(self._template)
        has_several = any(len(answer.boards) > 1 for answer in large_size_answers)
        self._form = self._expected_form or (Form.ALL if form == Form.ONE and has_several else form)
        if previous_signature != (_get_signature(self._template), self._form):
            self._verdict_cache.clear()

    def _get_verdict(self, n: int) -> tuple[Answer, Finding]:
        if n not in self._verdict_cache:
            self._verdict_cache[n] = self._check_result(n, self._results[n])
        return self._verdict_cache[n]

    def _check_result(self, n: int, result: ProcessResult) -> tuple[Answer, Finding]:
        template, is_small = self._template, n < MIN_UNAMBIGUOUS_SIZE
        if result.exceeded_limit:
            return Answer(), result.exceeded_limit
        if result.has_crashed:
            if (
                result.exit_status < 0
                or "\n" in result.stderr.strip()
                or not NO_SOLUTION_PHRASE.search(result.stderr)
            ):
                return Answer(), _describe_crash(result)
            answer = Answer(count=0)  # sys.exit("No solution")
        else:
            answer = self._standalone_answers[n]
            if answer is not template and (is_small or _get_signature(answer) != _get_signature(template)):
                answer = self._parse(result, n, template)
        is_silent = answer.count is None and not len(answer.boards) and not answer.parse_error
        if is_silent and len(template.boards) and "Error" not in result.stderr:
            answer = Answer(count=0)
        finding = check_answer(answer, self._form, self._get_oracle(n))
        is_ambiguous = template.parse_error or (template.has_debug_output and self._form != Form.COUNT)
        if is_small and is_ambiguous and finding.verdict == Verdict.WRONG:  # any number could be a column
            finding = AMBIGUOUS_OUTPUT
        has_failed = result.exit_status and (result.stderr.strip() or finding.verdict == Verdict.UNREADABLE)
        return answer, _describe_crash(
            result
        ) if has_failed and finding.verdict != Verdict.CORRECT else finding

    def _find_hard_coded_size(self) -> HardCodedSize | None:
        """Return the size for which every output is correct, if there is one."""
        results = list(self._results.values())
        lengths = [len(result.stdout) for result in results]
        are_similar = max(lengths) <= min(min(lengths) + 1000, 10 * MAX_QUICK_BYTES)
        correct_count = sum(self.get_finding(n).verdict == Verdict.CORRECT for n in self._results)
        if not (1 < len(self._standalone_answers) == len(results) and are_similar) or correct_count > 1:
            return None
        for n in HARD_CODED_SIZES:
            first_answer, last_answer = self._parse(results[0], n), self._parse(results[-1], n)
            if (first_answer.count, len(first_answer.boards)) == (last_answer.count, len(last_answer.boards)):
                form, oracle = self._expected_form or infer_form(first_answer), self._get_oracle(n)
                findings = (check_answer(self._parse(result, n), form, oracle) for result in results)
                if all(finding.verdict == Verdict.CORRECT for finding in findings):
                    return HardCodedSize(n, form, check_answer(first_answer, form, oracle))
        return None


def _parse_number_row(result: ProcessResult) -> list[int]:
    """Return the integers of an output that is one line of unlabeled numbers, or [] for any other output."""
    line = remove_prompt(result.stdout[:200].decode(errors="surrogateescape").strip())
    if not re.fullmatch(r"\s*\(?\d++(?:\.\d++)?(?:[ \t,]++\d++(?:\.\d++)?)++\)?", line):
        return []
    return [int(number) for number in re.findall(r"[\d.]+", line) if "." not in number]


def _describe_crash(result: ProcessResult) -> Finding:
    finding = result.describe_crash()
    if END_OF_INPUT_ERROR.search(result.stderr):
        return finding._replace(details=[*finding.details, "It read past the end of its input: set --input."])
    if "argv[" in result.stderr:
        return finding._replace(details=[*finding.details, "To pass n as an argument, put {n} in --program."])
    return finding


def _get_signature(answer: Answer) -> tuple[object, ...]:
    """Return the attributes of a template `answer` that affect how other answers are parsed."""
    absence_flags = answer.count is None, not len(answer.boards), not answer.parse_error
    return *absence_flags, answer.notation, answer.has_debug_output, answer.has_partial_boards
