"""The report on the search of a Python program."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

from backtrax.tracing.messages import format_message, format_number, sanitize_text
from backtrax.tracing.program.discovery import SearchKind
from backtrax.tracing.program.recorder import SearchRecorder
from backtrax.tracing.program.syntax import SourceIndex
from backtrax.tracing.program.tree_builder import MAX_DETAILED_NODES, TreeBuilder
from backtrax.tracing.program.values import format_value
from backtrax.tracing.trace import LINE_IDS_PER_FILE, Execution, NodeStatus, Termination, TraceReport

MAX_SOURCE_LINE_LENGTH = 500
MAX_ROOT_LABEL_LENGTH = 12


class RunResult(NamedTuple):
    value: Any = None
    has_value: bool = True
    termination: Termination = Termination.EXHAUSTED
    error: str = ""
    line: int = 0
    """The id of the line where the program crashed or timed out."""

    output: bytes = b""

    @property
    def line_number(self) -> int:
        return self.line % LINE_IDS_PER_FILE


class ProgramReport(TraceReport):
    execution: Execution

    def __init__(
        self, title: str, recorder: SearchRecorder, result: RunResult, scopes: Sequence[ast.AST]
    ) -> None:
        search, builder = recorder.search, recorder.builder
        self.title, self.result, self.trace = title, result, builder.trace
        uses_stack = search.kind != SearchKind.RECURSION
        self.heading = format_message(
            "heading_stack" if uses_stack else "heading_calls", function=search.name
        )
        if result.termination == Termination.EXHAUSTED:
            recorder.finish()
        self.execution = Execution(
            search.name,
            recorder.variables,
            len(recorder.structure.parameters),
            _list_source_lines(recorder.index, scopes),
            builder.result_lines,
            builder.call_flags,
            builder.snapshots,
            MAX_DETAILED_NODES,
            uses_stack,
            result.output,
            result.error,
            result.line,
        )
        self._set_termination(builder, recorder.root_result)
        if builder.has_single_root():
            self._remove_program_node()
        self.board = recorder.boards.create_board(self.trace)
        if not (root := self.trace.choices[0]).marks:
            function = search.name if self.execution.call_flags[0] else "main"
            label = "[ ]" if uses_stack else sanitize_text(function, MAX_ROOT_LABEL_LENGTH)
            self.trace.choices[0] = replace(root, label=label)

    def format_summary(self) -> list[str]:
        result = self.result
        sentences = [self.format_termination(line=str(result.line_number), error=result.error)]
        if result.has_value and result.value is not None:
            sentences.append(format_message("end_result", value=format_value(result.value)))
        return sentences

    def format_savings(self) -> list[str]:
        statistics = self.get_statistics()
        key = "counts_pops" if self.execution.uses_stack else "counts_calls"
        sentences: list[str] = [
            format_message(
                key, calls=format_number(statistics["calls"]), depth=format_number(statistics["max_depth"])
            )
        ]
        if self.trace.tried_count > MAX_DETAILED_NODES:
            sentences.append(format_message("detail_limit", count=format_number(MAX_DETAILED_NODES)))
        return sentences

    def get_statistics(self) -> dict[str, Any]:
        trace, execution = self.trace, self.execution
        entered_depths = [
            *compress(trace.depths, trace.statuses),
            *compress(trace.depths, execution.call_flags),
        ]
        statistics = trace.count_events() | {
            "cut_off": trace.is_cut_off,
            "function": execution.function,
            "calls": execution.call_flags.count(True),
            "max_depth": max(entered_depths),
        }
        return statistics | (
            {"error": execution.error, "line": self.result.line_number} if execution.error else {}
        )

    def _set_termination(self, builder: TreeBuilder, root_result: Any) -> None:
        trace, termination = self.trace, self.result.termination
        # A RecursionError may have interrupted the tracer between two appends.
        for column in (trace.depths, trace.statuses, trace.choices, trace.notes, builder.result_lines):
            del column[len(builder.call_flags) :]
        trace.final_depth = sum(trace.statuses[node] != NodeStatus.PRUNED for node in builder.stack) - 1
        if builder.is_stopped:
            return
        trace.termination = termination
        if termination not in (Termination.EXHAUSTED, Termination.EARLY_EXIT):
            return
        trace.termination = Termination.EARLY_EXIT if trace.final_depth else Termination.EXHAUSTED
        if trace.statuses.count(NodeStatus.SOLUTION) == 1:
            solution = trace.statuses.index(NodeStatus.SOLUTION)
            # Returning a solution through every caller is not backtracking.
            is_returned = solution == trace.tried_count and (
                root_result is True
                or (isinstance(root_result, list | tuple | str | dict) and bool(root_result))
            )
            if is_returned or builder.stack[-1] == solution:
                trace.termination, trace.final_depth = Termination.FIRST_SOLUTION, trace.depths[solution]
        if (
            trace.termination == Termination.EXHAUSTED
            and trace.statuses[0] == NodeStatus.PLACED
            and builder.is_leaf()
        ):
            trace.statuses[0] = NodeStatus.DEAD_END

    def _remove_program_node(self) -> None:
        """Make the only outermost call the root."""
        trace, execution = self.trace, self.execution
        for column in (
            trace.statuses,
            trace.choices,
            trace.notes,
            execution.result_lines,
            execution.call_flags,
        ):
            del column[0]
        trace.depths = [depth - 1 for depth in trace.depths[1:]]
        trace.final_depth = max(0, trace.final_depth - 1)
        execution.snapshots = {
            (node - 1, kind): value for (node, kind), value in execution.snapshots.items() if node
        }
        if trace.statuses[0] == NodeStatus.PRUNED:
            trace.statuses[0] = NodeStatus.DEAD_END


def _list_source_lines(index: SourceIndex, scopes: Sequence[ast.AST]) -> list[tuple[int, int, str]]:
    """Return the id, number and text of the lines of `scopes`."""
    lines = {}
    for scope in scopes:
        filename = index.get_filename(scope)
        texts = index.sources[filename].removesuffix("\n").split("\n")
        for number in range(getattr(scope, "lineno", 1), getattr(scope, "end_lineno", len(texts)) + 1):
            line_id = index.get_first_line_id(filename) + number
            lines[line_id] = (
                line_id,
                number,
                sanitize_text(texts[number - 1].expandtabs(4), MAX_SOURCE_LINE_LENGTH),
            )
    return sorted(lines.values())
