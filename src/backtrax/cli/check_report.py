"""Formats the `Report` of `backtrax check` as text, JSON fields and CSV cells."""

import textwrap
from collections.abc import Iterator
from typing import Any

from backtrax.checker.grading import Cell
from backtrax.checker.queens.growth import estimate_growth
from backtrax.checker.sizes import format_sizes
from backtrax.checker.verdict import VERDICT_NAMES, Form, Report, Verdict
from backtrax.cli.diagnosis_report import format_diagnoses, get_diagnosis_fields
from backtrax.core.phrase import Phrase, translate_text

CSV_COLUMNS = ("file", "verdict", "form", "smallest_failing_n", "largest_correct_n", "cause", "message")
LINE_WIDTH = 110
BAR_WIDTH = 30

FORM_DESCRIPTIONS = {
    Form.COUNT: Phrase("It prints a count.", ko="해의 개수를 출력합니다."),
    Form.ONE: Phrase("It prints one board.", ko="보드 하나를 출력합니다."),
    Form.ALL: Phrase("It prints all boards.", ko="모든 보드를 출력합니다."),
}
FIRST_CAUSE = Phrase("likely cause: {}", ko="추정 원인: {}")
OTHER_CAUSE = Phrase("or: {}", ko="또는: {}")
UNKNOWN_CAUSE = Phrase("cause unknown", ko="원인을 알 수 없습니다")
MODEL_MATCHES = Phrase(
    "A solver with {1} gives the same answers for {0}.",
    ko="이런 버그가 있는 풀이는 {0}에서 같은 답을 냅니다.",
)
GROWTH = Phrase(
    "Its time grows {} {:.1f}-fold with each n, from {} to {}.",
    ko="n이 1 늘 때마다 시간이 {} {:.1f}배가 됩니다 (n = {}~{}).",
)
ABOUT, AT_LEAST = Phrase("about", ko="약"), Phrase("at least", ko="적어도")
TOO_SHORT = Phrase(
    "These runs are too short to measure how its time grows: pass larger --sizes.",
    ko="실행 시간이 너무 짧아 증가율을 잴 수 없습니다. --sizes를 더 크게 하세요.",
)


def format_report(report: Report, language: str) -> list[list[str]]:
    """Return the paragraphs of the report."""
    finding = report.finding
    verdict, message = (
        translate_text(text, language) for text in (VERDICT_NAMES[finding.verdict], finding.message)
    )
    paragraphs = [
        [f"{verdict}: {message}", *(f"  {line}" for line in finding.details)],
        list(_format_causes(report, language)),
        list(_format_runs(report, language)),
        format_diagnoses(report.diagnoses, report.trace_url, language),
        report.notes,
    ]
    return [[translate_text(line, language) for line in lines] for lines in paragraphs]


def get_json_fields(report: Report, language: str) -> dict[str, Any]:
    finding = report.finding
    message = translate_text(finding.message, language)
    fields: dict[str, Any] = {"verdict": finding.verdict, "message": message, "form": report.form}
    fields |= finding.json_fields or {}
    fields |= {"causes": _get_cause_names(report), "notes": report.notes}
    fields |= get_diagnosis_fields(report.diagnoses, report.trace_url, language)
    if report.runs:
        growth = estimate_growth([run for run in report.runs if run.finding.verdict == Verdict.CORRECT])
        fields["smallest_failing_n"] = report.smallest_failing_n
        fields["growth"] = growth and round(growth.factor, 2)
        fields["runs"] = [
            {"n": n, "verdict": finding.verdict, "message": finding.message, "seconds": round(seconds, 4)}
            for n, finding, seconds in report.runs
        ]
    return fields


def get_csv_cells(report: Report, language: str) -> list[Cell]:
    """Return the cells of `CSV_COLUMNS` after the first."""
    causes = " or ".join(translate_text(name, language) for name in _get_cause_names(report))
    verdict = translate_text(VERDICT_NAMES[report.finding.verdict], language)
    sizes = [report.smallest_failing_n, max(report.passed_sizes, default=None)]
    return [verdict, report.form, *sizes, causes, translate_text(report.finding.message, language)]


def _get_cause_names(report: Report) -> list[Phrase]:
    if not report.causes and report.diagnoses and len(report.diagnoses) == 1:
        return [report.diagnoses[0].kind.value]
    return [cause.name for cause in report.causes]


def _format_causes(report: Report, language: str) -> Iterator[str]:
    for index, cause in enumerate(report.causes):
        yield (OTHER_CAUSE if index else FIRST_CAUSE).format_all(cause.name)
        yield from (
            f"  {line}" for line in textwrap.wrap(translate_text(cause.advice, language), LINE_WIDTH - 2)
        )
    if report.causes:
        fault_phrase = "this fault" if len(report.causes) == 1 else "any of these faults"
        yield MODEL_MATCHES.format_all(format_sizes(report.matched_sizes), fault_phrase)
    elif report.runs and report.finding.verdict == Verdict.WRONG and report.diagnoses is None:
        yield UNKNOWN_CAUSE


def _format_runs(report: Report, language: str) -> Iterator[str]:
    if not report.runs:
        return
    if report.form:
        yield FORM_DESCRIPTIONS[report.form]
    is_correct = report.finding.verdict == Verdict.CORRECT
    max_seconds = max(run.cpu_seconds for run in report.runs) or 1
    size_width = len(str(report.runs[-1].n))
    for n, finding, seconds in report.runs:
        verdict, message = (
            translate_text(text, language) for text in (VERDICT_NAMES[finding.verdict], finding.message)
        )
        bar = f"{seconds:7.3f} s  {'#' * round(BAR_WIDTH * seconds / max_seconds)}".rstrip()
        result = f"{message:<22}{bar}" if is_correct else f"{verdict:<8} {message}"
        line = f"  n = {n:<{size_width}}  {result}"
        yield line if len(line) <= LINE_WIDTH else line[: LINE_WIDTH - 3] + "..."
    if is_correct and (growth := estimate_growth(report.runs)):
        qualifier = AT_LEAST if growth.is_lower_bound else ABOUT
        yield GROWTH.format_all(qualifier, growth.factor, growth.first_n, growth.last_n)
    elif is_correct and len(report.runs) > 1:
        yield TOO_SHORT
