"""Formats the `TestReport` of `backtrax test` as text, JSON fields and CSV cells, in English or Korean."""

from collections.abc import Iterator, Sequence
from typing import Any

from backtrax.checker.grading import Cell
from backtrax.checker.testing.runner import TestReport
from backtrax.checker.verdict import VERDICT_NAMES
from backtrax.cli.diagnosis_report import format_diagnoses, get_diagnosis_fields
from backtrax.core.phrase import Phrase, translate_text

MAX_SHOWN_LINES = 12
MAX_SHOWN_WIDTH = 200
MAX_JSON_BYTES = 1 << 20

CSV_COLUMNS = [
    Phrase(english, ko=korean)
    for english, korean in (
        *(("file", "제출물"), ("verdict", "판정"), ("score", "점수"), ("passed", "통과"), ("total", "전체")),
        *(("cpu_seconds", "CPU 시간(초)"), ("flags", "확인 필요"), ("failing_case", "실패한 테스트")),
        *(("line", "줄"), ("cause", "원인"), ("message", "설명")),
    )
]
INPUT_HEADING = Phrase("Smallest failing input ({}):", ko="실패하는 가장 작은 입력 ({}):")
EXPECTED_HEADING = Phrase("Expected output:", ko="정답 출력:")
ACTUAL_HEADING = Phrase("Actual output:", ko="실제 출력:")
EMPTY = Phrase("(empty)", ko="(없음)")
OMITTED_LINES = Phrase("... {:,} more lines", ko="... {:,}줄 생략")
SUMMARY = Phrase("Passed {} of the {} cases that ran.", ko="실행한 테스트 {1}개 중 {0}개를 통과했습니다.")
CPU_TIME = Phrase(
    "CPU time: {:.2f} s in total, {:.2f} s at most.", ko="CPU 시간: 합계 {:.2f}초, 최대 {:.2f}초"
)
HARD_CODED = Phrase("hard-coded outputs", ko="정답 하드코딩 의심")
DUPLICATE = Phrase("duplicate of {}", ko="중복 제출 의심: {}")


def format_test_report(report: TestReport, language: str) -> list[list[str]]:
    """Return the paragraphs of the report."""
    finding = report.finding
    verdict, message = (
        translate_text(text, language) for text in (VERDICT_NAMES[finding.verdict], finding.message)
    )
    paragraphs = [[f"{verdict}: {message}", *(f"  {line}" for line in finding.details)]]
    if failure := report.counterexample:
        lines = [INPUT_HEADING.format_all(failure.case.name), *_format_block(failure.case.stdin, language)]
        if failure.case.expected is not None:
            lines += [EXPECTED_HEADING, *_format_block(failure.case.expected, language)]
        lines += [ACTUAL_HEADING, *_format_block(failure.process.stdout, language)]
        diagnosis = format_diagnoses(report.diagnoses, report.trace_url, language)
        paragraphs += [lines, diagnosis, [SUMMARY.format_all(report.passed_count, len(report.results))]]
    elif report.results:
        max_cpu_seconds = max(result.process.cpu_seconds for result in report.results)
        paragraphs[0].append(CPU_TIME.format_all(report.cpu_seconds, max_cpu_seconds))
    return [[translate_text(line, language) for line in lines] for lines in (*paragraphs, report.notes)]


def get_test_fields(report: TestReport, language: str) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "verdict": report.finding.verdict,
        "message": translate_text(report.finding.message, language),
        "passed": report.passed_count,
        "total": len(report.results),
        "cpu_seconds": round(report.cpu_seconds, 3),
        "counterexample": None,
    }
    if failure := report.counterexample:
        outputs = {"expected": failure.case.expected, "actual": failure.process.stdout[:MAX_JSON_BYTES]}
        fields |= {"counterexample": _decode(failure.case.stdin), "case": failure.case.name}
        fields |= {key: None if data is None else _decode(data) for key, data in outputs.items()}
    fields |= get_diagnosis_fields(report.diagnoses, report.trace_url, language)
    return fields | {"notes": [translate_text(note, language) for note in report.notes]}


def get_grade_fields(
    report: TestReport, is_hard_coded: bool, duplicates: Sequence[str], language: str
) -> dict[str, Any]:
    score = round(100 * report.passed_count / max(len(report.results), 1), 1)
    return get_test_fields(report, language) | {
        "score": score,
        "hard_coded": is_hard_coded,
        "duplicates": duplicates,
    }


def get_grade_cells(report: TestReport, fields: dict[str, Any], language: str) -> list[Cell]:
    """Return the cells of `CSV_COLUMNS` after the first, given the `fields` of `get_grade_fields`."""
    flags = [HARD_CODED] * fields["hard_coded"]
    flags += [DUPLICATE.format_all(", ".join(fields["duplicates"]))] * bool(fields["duplicates"])
    cells = [
        VERDICT_NAMES[report.finding.verdict],
        *map(fields.get, ("score", "passed", "total", "cpu_seconds")),
    ]
    cells += [
        "; ".join(translate_text(flag, language) for flag in flags),
        fields.get("case"),
        fields.get("line"),
    ]
    cells += [fields["cause"] if "line" in fields else None, fields["message"]]
    return [translate_text(cell, language) if isinstance(cell, str) else cell for cell in cells]


def _decode(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _format_block(data: bytes, language: str) -> Iterator[str]:
    lines = data.rstrip().splitlines()
    for line in map(_decode, lines[:MAX_SHOWN_LINES]):
        yield f"  {line[:MAX_SHOWN_WIDTH]}{'...' * (len(line) > MAX_SHOWN_WIDTH)}"
    if not lines or len(lines) > MAX_SHOWN_LINES:
        yield "  " + translate_text(
            OMITTED_LINES.format_all(len(lines) - MAX_SHOWN_LINES) if lines else EMPTY, language
        )
