"""Renders a trace as an indented tree of text."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from backtrax.core.phrase import translate_text
from backtrax.core.picture import Mark
from backtrax.rendering.grid import Renderer, render_grid
from backtrax.tracing.messages import (
    MAX_NOTE_LENGTH,
    MAX_PATH_LABELS,
    format_number,
    format_path,
    load_messages,
    sanitize_text,
)
from backtrax.tracing.trace import LINE_IDS_PER_FILE, NodeStatus, Snapshot, StepKind, TraceReport

MAX_INDENT = 16
MAX_BOARD_SIDE = 32
MAX_BOARDS = {StepKind.DEAD_END: 5, StepKind.SOLUTION: 100}
MAX_OUTPUT_LINES = 20
MAX_VALUE_LENGTH = 80


class StepFormatter:
    """Describes the steps of a trace. It tracks a program's state, so call `format_step` in order."""

    def __init__(self, report: TraceReport, language: str) -> None:
        self._report, self._language, self._messages = report, language, load_messages(language)
        self._snapshot: Snapshot | None = None

    def format_step(self, kind: StepKind, node: int, path: list[int]) -> str:
        trace, execution, messages = self._report.trace, self._report.execution, self._messages
        name = translate_text(trace.choices[node].name, self._language)
        note = translate_text(trace.notes[node], self._language)
        if kind == StepKind.START:
            call = execution.format_call(0) if execution else None
            key = "line_start" if call is None else "line_start_call" if call else "line_start_program"
            text = messages[key].format(call=call)
        elif kind in (StepKind.PRUNED, StepKind.BOUNDED):
            is_named = kind == StepKind.PRUNED and (execution or not note.startswith(f"{name} "))
            key = "line_pruned" if is_named else "line_pruned_unnamed"
            text = messages[key].format(name=name, note=note or messages["not_promising"])
        elif kind == StepKind.SOLUTION:
            labels = [trace.choices[ancestor].label for ancestor in path[-MAX_PATH_LABELS - 1 :]]
            text = messages["line_solution"].format(path=format_path(labels)) + (note and f": {note}")
        elif kind == StepKind.DEAD_END:
            default_note = messages["none_promising" if self._report.pruning else "not_a_solution"]
            text = messages["line_dead_end"].format(note=note or default_note)
        else:
            text = messages[f"line_{kind}{'_program' if execution else ''}"].format(name=name)
        return text + self._format_execution(kind, node) if execution else text

    def get_marks(self, path: list[int]) -> list[Mark]:
        """Return the marks on the board after the last formatted step, whose path is `path`."""
        if self._snapshot and self._snapshot.marks is not None:
            return list(self._snapshot.marks)
        return [mark for node in (0, *path) for mark in self._report.trace.choices[node].marks]

    def _format_execution(self, kind: StepKind, node: int) -> str:
        """Return the suffix for a step of a program: the call, the state changes and the line number."""
        execution = self._report.execution
        assert execution
        snapshot_kind = {StepKind.START: StepKind.PLACED, StepKind.PRUNED: StepKind.BACKTRACK}.get(kind, kind)
        previous_snapshot, snapshot = self._snapshot, execution.snapshots.get((node, snapshot_kind))
        self._snapshot = snapshot or previous_snapshot
        details = (
            [execution.format_call(node)] if kind == StepKind.PLACED and execution.parameter_count else []
        )
        if previous_snapshot and snapshot and kind != StepKind.PRUNED:
            has_grid = snapshot.marks is not None
            variables = zip(execution.variables, previous_snapshot.values, snapshot.values, strict=True)
            shared_variables = islice(variables, execution.parameter_count, None)
            details += [
                f"{n} = {new_value}"
                for n, old_value, new_value in shared_variables
                if old_value != new_value
                and len(new_value) <= MAX_VALUE_LENGTH
                and not (has_grid and new_value.startswith("[["))
            ]
        text = "".join(f"; {detail}" for detail in details if detail)
        if kind in (StepKind.PRUNED, StepKind.SOLUTION, StepKind.DEAD_END) and execution.result_lines[node]:
            line = execution.result_lines[node] % LINE_IDS_PER_FILE
            text += f" ({self._messages['source_line'].format(line=line)})"
        return text


def render_text(report: TraceReport, language: str, renderer: Renderer) -> Iterator[str]:
    trace, messages, style_text = report.trace, load_messages(language), renderer.style_text
    title, heading = (translate_text(text, language) for text in (report.title, report.heading))
    yield style_text(f"{title}: {heading}", "heading")
    yield ""
    yield from _render_steps(report, language, renderer)
    yield ""
    if report.execution and report.execution.output:
        lines = report.execution.output.decode(errors="replace").splitlines()
        yield style_text(f"{messages['output']}:", "heading")
        yield from (f"  {sanitize_text(line, MAX_NOTE_LENGTH)}" for line in lines[:MAX_OUTPUT_LINES])
        yield from ["  ...", ""] if lines[MAX_OUTPUT_LINES:] else [""]
    yield from (style_text(translate_text(text, language), "heading") for text in report.format_summary())
    counts, bounded_count = trace.count_events(), trace.statuses.count(NodeStatus.BOUNDED)
    counts["rejected"] += bounded_count
    yield messages["counts"].format(**{key: format_number(count) for key, count in counts.items()})
    if bounded_count:
        yield messages["counts_bounded"].format(bounded=format_number(bounded_count))
    yield from (translate_text(text, language) for text in report.format_savings())


def _render_steps(report: TraceReport, language: str, renderer: Renderer) -> Iterator[str]:
    trace, board, formatter = report.trace, report.board, StepFormatter(report, language)
    bar, branch, corner = ("│  ", "├─ ", "└─ ") if renderer.can_encode("│├└─") else ("|  ", "+- ", "`- ")
    connectors = {StepKind.PLACED: branch, StepKind.PRUNED: branch, StepKind.BACKTRACK: corner}
    board_counts = Counter[StepKind]()
    for kind, node, path in trace.iterate_steps():
        text = formatter.format_step(kind, node, path)
        if kind == StepKind.START:
            yield text
            continue
        depth = len(path) + (kind == StepKind.BACKTRACK) - (kind == StepKind.PLACED)
        indent = bar * depth if depth <= MAX_INDENT else f"[{depth}] ".rjust(len(bar) * MAX_INDENT)
        prefix = renderer.style_text(indent + connectors.get(kind, bar), "connector")
        yield prefix + renderer.style_text(text, "pruned" if kind == StepKind.BOUNDED else kind)
        if board and board.side <= MAX_BOARD_SIDE and board_counts[kind] < MAX_BOARDS.get(kind, 0):
            board_counts[kind] += 1
            following_nodes = range(node + 1, len(trace.depths) if kind == StepKind.DEAD_END else 0)
            children = takewhile(lambda child, depth=depth: trace.depths[child] > depth, following_nodes)  # type: ignore[misc]
            marks = formatter.get_marks(path)
            pruned_squares = [mark[:2] for child in children for mark in trace.choices[child].marks]
            for row in render_grid(board, marks, renderer, pruned_squares):
                yield f"{prefix}  {row}".rstrip()
