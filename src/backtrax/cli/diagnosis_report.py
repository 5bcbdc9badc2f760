"""Formats the diagnosis of a Python program as text and JSON fields, for `check` and `test`."""

import os
from collections.abc import Sequence
from typing import Any

from backtrax.checker.faults import Diagnosis
from backtrax.core.phrase import Phrase, translate_text

LOCATION = Phrase("{}, line {}: {}", ko="{} {}번째 줄: {}")
SECOND_BUG = Phrase("There is a second bug on line {}.", ko="{}번째 줄에도 버그가 있습니다.")
REPAIR_HEADING = Phrase(
    "With this change, it passes every case that was rerun ({}):",
    ko="이렇게 고치면 다시 실행한 테스트 {}개를 모두 통과합니다:",
)
TRACE_LINK = Phrase("Trace at this step: {}", ko="이 단계의 실행 과정: {}")
NO_REPAIR = Phrase(
    "line unknown: none of the small changes that were tried makes it pass",
    ko="원인을 알 수 없습니다: 작은 수정으로 통과하는 방법을 찾지 못했습니다",
)
SEVERAL_REPAIRS = Phrase(
    "line unknown: a change to any one of lines {} makes it pass",
    ko="원인을 알 수 없습니다: {}번째 줄 중 어느 하나를 고쳐도 통과합니다",
)


def format_diagnoses(
    diagnoses: Sequence[Diagnosis] | None, trace_url: str | None, language: str = "en"
) -> list[str]:
    if diagnoses is None:
        return []
    if len(diagnoses) != 1:
        lines = ", ".join(map(str, sorted(diagnosis.line for diagnosis in diagnoses)))
        return [translate_text(SEVERAL_REPAIRS.format_all(lines) if diagnoses else NO_REPAIR, language)]
    (diagnosis,) = diagnoses
    cause = translate_text(diagnosis.kind.value, language)
    texts: list[str] = [LOCATION.format_all(os.path.basename(diagnosis.file), diagnosis.line, cause)]
    texts += [f"  {diagnosis.line} | {diagnosis.source_line}", diagnosis.evidence]
    if diagnosis.second_line:
        texts.append(SECOND_BUG.format_all(diagnosis.second_line))
    if diagnosis.diff:
        texts += [
            REPAIR_HEADING.format_all(diagnosis.passed_count),
            *(f"  {line}" for line in diagnosis.diff),
        ]
    if trace_url:
        texts.append(TRACE_LINK.format_all(trace_url))
    return [translate_text(text, language) for text in texts if text]


def get_diagnosis_fields(
    diagnoses: Sequence[Diagnosis] | None, trace_url: str | None, language: str = "en"
) -> dict[str, Any]:
    if diagnoses is None:
        return {}
    if len(diagnoses) != 1:
        return {"cause": "unknown", "candidate_lines": sorted(diagnosis.line for diagnosis in diagnoses)}
    (diagnosis,) = diagnoses
    return {
        "cause": diagnosis.kind.value,
        "source_file": diagnosis.file,
        "line": diagnosis.line,
        "second_line": diagnosis.second_line,
        "evidence": translate_text(diagnosis.evidence, language),
        "repair": diagnosis.diff,
        "trace": trace_url,
    }
