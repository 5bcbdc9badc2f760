"""Runs one program on the cases of a `CaseSource`, and diagnoses its smallest failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from backtrax.checker.call import format_call
from backtrax.checker.faults import Diagnosis
from backtrax.checker.process import ProcessResult
from backtrax.checker.program import Program
from backtrax.checker.testing.cases import Case, CaseSource
from backtrax.checker.testing.comparison import Comparator
from backtrax.checker.verdict import Finding, Verdict
from backtrax.core.phrase import Phrase
lazy from backtrax.checker.diagnosis.sandbox import Scenario
lazy from backtrax.checker.diagnosis.search import diagnose_program

MAX_DIAGNOSIS_CASES = 60
MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES = 1 << 14, 1 << 24
EXTRA_GROUP_COUNT = 3
"""The number of sizes past the smallest failure whose cases also validate a repair."""

ALL_PASSED = Phrase("passed {0} of {0} cases", ko="테스트 {0}개를 모두 통과했습니다")

CALL_HINT = Phrase(
    "It prints nothing. To test a function, pass --call solution or --call 'Solution().METHOD'.",
    ko="출력이 없습니다. 함수라면 --call solution 또는 --call 'Solution().메서드'를 쓰세요.",
)


class CaseResult(NamedTuple):
    case: Case
    finding: Finding
    process: ProcessResult

    @property
    def has_passed(self) -> bool:
        return self.finding.verdict == Verdict.CORRECT


@dataclass
class TestReport:
    finding: Finding
    results: Sequence[CaseResult] = ()
    counterexample: CaseResult | None = None
    """The failure with the smallest input."""

    diagnoses: Sequence[Diagnosis] | None = None
    """None if no diagnosis was attempted."""

    trace_url: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def passed_count(self) -> int:
        return sum(result.has_passed for result in self.results)

    @property
    def cpu_seconds(self) -> float:
        return sum(result.process.cpu_seconds for result in self.results)


def run_case(program: Program, case: Case, comparator: Comparator) -> CaseResult:
    process = program.run(case.stdin)
    if process.exceeded_limit or process.has_crashed:
        return CaseResult(case, process.exceeded_limit or process.describe_crash(), process)
    if (difference := comparator.find_difference(case, process.stdout)) is None:
        return CaseResult(case, Finding(Verdict.CORRECT, ""), process._replace(stdout=b""))
    has_failed = process.exit_status and process.stderr.strip()
    finding = process.describe_crash() if has_failed else Finding(Verdict.WRONG, difference)
    return CaseResult(case, finding, process)


def run_tests(
    program: Program, source: CaseSource, comparator: Comparator, runs_all_cases: bool
) -> TestReport:
    """Without `runs_all_cases`, stop after the first group with a failure, or at the first exceeded limit."""
    results: list[CaseResult] = []
    for group in source.iterate_groups():
        for case in group:
            results.append(run_case(program, case, comparator))
            if results[-1].process.exceeded_limit and not runs_all_cases:
                break
        if not (runs_all_cases or all(result.has_passed for result in results)):
            break
    if not (failures := [result for result in results if not result.has_passed]):
        return TestReport(Finding(Verdict.CORRECT, ALL_PASSED.format_all(len(results))), results)
    smallest_failure = min(failures, key=lambda result: result.case.sort_key)
    while not runs_all_cases and (
        failure := _find_smaller_failure(program, source, comparator, smallest_failure.case)
    ):
        results.append(smallest_failure := failure)
    return TestReport(smallest_failure.finding, results, smallest_failure)


def _find_smaller_failure(
    program: Program, source: CaseSource, comparator: Comparator, failing_case: Case
) -> CaseResult | None:
    for case in source.iterate_smaller_cases(failing_case):
        if (
            case.sort_key < failing_case.sort_key
            and not (result := run_case(program, case, comparator)).has_passed
        ):
            return result
    return None


def diagnose_failure(
    program: Program, report: TestReport, source: CaseSource, comparator: Comparator
) -> None:
    """Set `report.diagnoses`, if `program` is written in Python and has failed."""
    if not (report.counterexample and (argv := program.get_python_argv())):
        return
    is_silent = not any(result.process.stdout or result.process.exit_status for result in report.results)
    if (
        is_silent
        and not program.call
        and program.defines_callable("Solution solution")
        and not report.passed_count
    ):
        report.notes.append(CALL_HINT)
        return

    def create_scenario(case: Case) -> Scenario:
        def is_accepted(stdout: bytes) -> bool:
            return comparator.find_difference(case, stdout) is None

        call = program.call and format_call(program.call, case.stdin)
        max_bytes = MAX_OUTPUT_BYTES if case.expected is None else MIN_OUTPUT_BYTES + 2 * len(case.expected)
        return Scenario(case.stdin, is_accepted, argv[1:], call, max_bytes)

    failing_case = report.counterexample.case
    validation_cases = _collect_validation_cases(source, {result.case for result in report.results})
    cases = [failing_case, *(case for case in validation_cases[:MAX_DIAGNOSIS_CASES] if case != failing_case)]
    report.diagnoses = diagnose_program(Path(argv[0]), list(map(create_scenario, cases)), program.monitor)


def _collect_validation_cases(source: CaseSource, tested_cases: set[Case]) -> list[Case]:
    """Return `tested_cases` and the next `EXTRA_GROUP_COUNT` groups of `source`, sorted by size."""
    untested_groups = dropwhile(tested_cases.issuperset, source.iterate_groups())
    cases = tested_cases.union(*islice(untested_groups, EXTRA_GROUP_COUNT))
    return sorted(cases, key=lambda case: (case.sort_key, case.name))
