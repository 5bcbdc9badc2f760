"""Serializes a report, and inlines it with the page's sources into one HTML file."""

import json
import re
from collections.abc import Hashable, Iterable
from html import escape
from importlib.resources import files
from itertools import repeat
from typing import Any

from backtrax.core.phrase import Phrase, translate_text
from backtrax.core.picture import Mark
from backtrax.rendering.board_svg import CELL_SIZE, compute_font_size, get_mark_color, render_board_svg
from backtrax.rendering.grid import measure_width
from backtrax.rendering.tree_svg import ICONS, format_node_label
from backtrax.tracing.board import Board
from backtrax.tracing.messages import LANGUAGES, format_number, load_messages
from backtrax.tracing.report import ProblemReport
from backtrax.tracing.trace import Execution, Termination, Trace, TraceReport

STYLES = ("theme", "layout", "board", "tree", "panels")
SCRIPTS = (
    *("dom", "tree", "board", "replay", "practice", "tree-layout", "camera"),
    *("tree-view", "board-view", "panels", "commands", "main"),
)
NOTEBOOK_HEIGHT = 880
MAX_OUTPUT_BYTES = 200_000


def render_page(report: TraceReport, language: str) -> str:
    data = json.dumps(_PageSerializer(report).serialize(language), ensure_ascii=False, separators=(",", ":"))
    fields = {
        "language": language,
        "title": escape(translate_text(report.title, language)),
        "styles": "\n".join(_read_source(f"styles/{name}.css") for name in STYLES),
        "scripts": "\n".join(_read_source(f"scripts/{name}.js") for name in SCRIPTS),
        "board": render_board_svg(report.board) if report.board else "",
        "data": data.replace("<", r"\u003c"),  # prevents user text from closing the script element
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda match: fields[match[1]], _read_source("page.html"))


def render_notebook_frame(report: TraceReport, language: str) -> str:
    """The iframe isolates the page's styles, ids and key handlers from the notebook."""
    return (
        f'<iframe srcdoc="{escape(render_page(report, language))}" title="{escape(report.title)}" '
        f'sandbox="allow-scripts" style="width: 100%; height: {NOTEBOOK_HEIGHT}px; border: 0"></iframe>'
    )


def _read_source(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


class _InternTable[T: Hashable](dict[T, int]):
    """Assigns consecutive indices to distinct values."""

    def __missing__(self, value: T) -> int:
        return self.setdefault(value, len(self))


class _PageSerializer:
    """Stores each distinct choice, text and mark once, and refers to it by index."""

    def __init__(self, report: TraceReport) -> None:
        self._report = report
        self._choices, self._texts, self._marks = (
            _InternTable[Any](),
            _InternTable[str](),
            _InternTable[Mark](),
        )

    def serialize(self, language: str) -> dict[str, Any]:
        report, trace, board = self._report, self._report.trace, self._report.board
        # A resumed trace extends the recorded one, and also has the candidates that were never reached.
        tree = trace
        if isinstance(report, ProblemReport) and report.pruning and not report.uses_bound:
            tree = report.practice_trace
        data = {
            "language": language,
            "messages": {code: load_messages(code) for code in LANGUAGES},
            "title": _serialize_text(report.title),
            "heading": _serialize_text(report.heading),
            "statement": _serialize_text(report.statement),
            "summary": list(map(_serialize_text, report.format_summary())),
            "savings": list(map(_serialize_text, report.format_savings())),
            "levelNames": list(map(_serialize_text, report.level_names)),
            "icons": {name: path_data for name, (path_data, _, _) in ICONS.items()},
            "pruning": report.pruning,
            "isCutOff": trace.is_cut_off,
            "bestNode": trace.best_node,
            "lastNode": trace.tried_count,
            "finalStackSize": 0 if trace.termination == Termination.EXHAUSTED else trace.final_depth + 1,
            "tree": self._serialize_trace(tree, report.execution),
            "board": board and self._serialize_board(board),
            "problem": self._serialize_problem(report, tree) if isinstance(report, ProblemReport) else None,
            "execution": report.execution and self._serialize_execution(report.execution),
        }
        data["choices"] = [
            (
                c.label,
                label,
                measure_width(label),
                _serialize_text(c.name),
                self._index_marks(c.marks),
                c.source_lines,
            )
            for c in self._choices
            if (label := format_node_label(c)) is not None
        ]
        data["marks"] = [
            (*m, compute_font_size(m.text), board and get_mark_color(board, m)) for m in self._marks
        ]
        return data | {"texts": list(map(_serialize_text, self._texts))}

    def _serialize_trace(self, trace: Trace, execution: Execution | None = None) -> dict[str, Any]:
        records = _InternTable[tuple[Any, ...]]()
        lines, call_flags = (
            (execution.result_lines, execution.call_flags) if execution else (repeat(0), repeat(0))
        )
        rows = zip(trace.depths, trace.statuses, trace.choices, trace.notes, lines, call_flags, strict=False)
        return {
            "nodes": list(map(records.__getitem__, rows)),
            "records": [
                (depth, int(status), self._choices[choice], self._texts[note], line, int(is_call))
                for depth, status, choice, note, line, is_call in records
            ],
            "openDepth": -1 if trace.termination == Termination.EXHAUSTED else trace.final_depth,
        }

    def _serialize_problem(self, report: ProblemReport, tree: Trace) -> dict[str, Any]:
        objective, practice_trace = report.objective, report.practice_trace
        values = (
            {n: objective.convert_cost(cost) for n, cost in practice_trace.costs.items()} if objective else {}
        )
        return {
            "usesBound": report.uses_bound,
            "maximizes": bool(objective and objective.kind == "maximize"),
            "stopsAtFirst": report.stops_at_first,
            "extendsSolutions": report.problem.extend_solutions,
            "practiceTree": None if practice_trace is tree else self._serialize_trace(practice_trace),
            "objectiveValues": {node: format_number(value) for node, value in values.items()},
            "solutionRanking": sorted(practice_trace.costs, key=practice_trace.costs.__getitem__),
            "levelChoices": [[self._choices[choice] for choice in level] for level in report.level_choices],
        }

    def _serialize_execution(self, execution: Execution) -> dict[str, Any]:
        snapshots: dict[str, dict[int, Any]] = {"placed": {}, "solution": {}, "backtrack": {}}
        for (node, kind), (values, marks, output_length) in execution.snapshots.items():
            mark_indices = None if marks is None else self._index_marks(marks)
            snapshots[kind][node] = list(map(self._texts.__getitem__, values)), mark_indices, output_length
        return {
            "function": execution.function,
            "variables": execution.variables,
            "parameterCount": execution.parameter_count,
            "source": execution.source,
            "snapshots": snapshots,
            "lastDetailedNode": execution.last_detailed_node,
            "usesStack": execution.uses_stack,
            "output": execution.output[:MAX_OUTPUT_BYTES].decode(errors="replace"),
            "errorLine": execution.error_line,
        }

    def _serialize_board(self, board: Board) -> dict[str, Any]:
        get_lines, line_indices = board.picture.lines or (lambda row, column: ()), _InternTable[Hashable]()
        return {
            "rows": board.rows,
            "columns": board.columns,
            "cellSize": CELL_SIZE,
            # Sorted by repr, so that the page does not depend on the hash seed.
            "lines": [
                [line_indices[line] for line in sorted(get_lines(*s), key=repr)]
                for s in board.iterate_squares()
            ],
            "givens": self._index_marks(board.givens),
            "blocked": sorted(board.blocked),
            "hasTrail": board.picture.trail,
            "isGrid": board.is_grid,
        }

    def _index_marks(self, marks: Iterable[Mark]) -> list[int]:
        return list(map(self._marks.__getitem__, marks))


def _serialize_text(text: str) -> str | dict[str, str]:
    return {code: translate_text(text, code) for code in LANGUAGES} if isinstance(text, Phrase) else text
