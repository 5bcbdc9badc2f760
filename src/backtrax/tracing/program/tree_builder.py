"""Accumulates the nodes and the state snapshots of one search of a program."""

import io
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from backtrax.core.picture import Mark
from backtrax.tracing.messages import MAX_NOTE_LENGTH, format_message, sanitize_text
from backtrax.tracing.program.conditions import Reason
from backtrax.tracing.trace import Choice, NodeStatus, Snapshot, StepKind, Termination, Trace

type StateReader = Callable[[FrameType], tuple[tuple[str, ...], tuple[Mark, ...] | None]]

MAX_DETAILED_NODES = 50_000
MAX_LATE_SOLUTION_SNAPSHOTS = 1000
MAX_DEPTH = 10_000


class TraceInterrupt(BaseException):
    """Stops the program. Not an `Exception`, so that the program's handlers do not catch it."""

    def __init__(self, termination: Termination) -> None:
        self.termination = termination


class TreeBuilder:
    """Node 0 stands for the program. Its children are the outermost calls, or the initial stack entries."""

    def __init__(self, limit: int, max_calls: int, read_state: StateReader, output: io.BytesIO) -> None:
        self.trace = Trace()
        self.result_lines, self.call_flags = [0], [False]
        self.snapshots: dict[tuple[int, StepKind], Snapshot] = {}
        self.stack = [0]
        self.is_detailed = True
        self.is_stopped = False
        self.can_replace_root = True
        self.call_count = 0
        self.pending_step: tuple[int, StepKind] | None = None
        """The step whose snapshot `update_snapshot` takes."""

        self._limit, self._max_calls, self._read_state, self._output = limit, max_calls, read_state, output
        self._check_threshold = min(limit, MAX_DETAILED_NODES)
        self._last_placed_node = 0
        self._late_snapshot_count = 0
        self._no_candidates_note = format_message("no_candidates")
        self._notes: dict[Reason, str] = {}

    def add_node(
        self, choice: Choice, status: NodeStatus, note: str = "", line: int = 0, is_call: bool = False
    ) -> int:
        trace = self.trace
        if (node := len(trace.depths)) > self._check_threshold:
            self._check_limits(node)
        trace.depths.append(len(self.stack))
        trace.statuses.append(status)
        trace.choices.append(choice)
        trace.notes.append(note)
        self.result_lines.append(line)
        self.call_flags.append(is_call)
        return node

    def open_node(self, choice: Choice, is_call: bool = True) -> None:
        if len(self.stack) > MAX_DEPTH or self.call_count == self._max_calls:
            self.stop(Termination.DEPTH_LIMIT if len(self.stack) > MAX_DEPTH else Termination.NODE_LIMIT)
        node = self.add_node(choice, NodeStatus.PLACED, "", 0, is_call)
        self.stack.append(node)
        self.call_count += is_call
        self.pending_step = (node, StepKind.PLACED) if self.is_detailed else None

    def close_node(self, line: int = 0) -> None:
        if self.is_stopped:
            return
        node, statuses = self.stack[-1], self.trace.statuses
        if statuses[node] == NodeStatus.PLACED and self.is_leaf():
            statuses[node] = NodeStatus.DEAD_END
            self.result_lines[node] = line or self.result_lines[node]
            if node == len(statuses) - 1:
                self.trace.notes[node] = self._no_candidates_note
        if statuses[node] != NodeStatus.PRUNED:
            self._last_placed_node = max(node, self._last_placed_node)
        self.stack.pop()
        self.pending_step = (node, StepKind.BACKTRACK) if self.is_detailed else None

    def unwind_to(self, depth: int) -> None:
        """Close nodes until `depth` remain open, counting node 0."""
        for _ in range(len(self.stack) - depth):
            self.close_node()

    def has_single_root(self) -> bool:
        """Return whether node 0 has one child, which can then replace it as the root."""
        return self.can_replace_root and self.trace.depths.count(1) == 1

    def is_leaf(self) -> bool:
        """Return whether every child that the current node has had so far was pruned."""
        return self._last_placed_node <= self.stack[-1]

    def accept_node(self, line: int, note: str = "") -> None:
        node, trace = self.stack[-1], self.trace
        if trace.statuses[node] != NodeStatus.SOLUTION:
            trace.statuses[node], trace.notes[node], self.result_lines[node] = NodeStatus.SOLUTION, note, line
            self._late_snapshot_count += not self.is_detailed
        is_recorded = self._late_snapshot_count <= MAX_LATE_SOLUTION_SNAPSHOTS
        self.pending_step = (node, StepKind.SOLUTION) if is_recorded else None

    def reject_node(self, reason: Reason, is_dead_end: bool) -> None:
        """Set the status of the current node, unless it is a solution or has a promising child."""
        node, trace = self.stack[-1], self.trace
        if trace.statuses[node] == NodeStatus.PLACED and self.is_leaf():
            is_dead_end |= node < trace.tried_count
            trace.statuses[node] = NodeStatus.DEAD_END if is_dead_end else NodeStatus.PRUNED
            trace.notes[node], self.result_lines[node] = self.format_reason(reason), reason.line

    def update_snapshot(self, frame: FrameType) -> None:
        if self.pending_step:
            values, marks = self._read_state(frame)
            self.snapshots[self.pending_step] = Snapshot(values, marks, self._output.tell())

    def format_reason(self, reason: Reason) -> str:
        if (note := self._notes.get(reason)) is None:
            condition = sanitize_text(reason.condition, MAX_NOTE_LENGTH // 2)
            note = format_message(
                "condition_true" if reason.truth else "condition_false", condition=condition
            )
            if reason.values:
                note = format_message(
                    "with_detail", summary=note, detail=sanitize_text(reason.values, MAX_NOTE_LENGTH // 2)
                )
            self._notes[reason] = note
        return note

    def stop(self, termination: Termination) -> NoReturn:
        """Raise `TraceInterrupt`, now and at every later node, in case the program catches it."""
        if not self.is_stopped:
            self.is_stopped, self._check_threshold, self.trace.termination = True, 0, termination
        raise TraceInterrupt(self.trace.termination)

    def _check_limits(self, node: int) -> None:
        # With one outermost call, that call replaces node 0, which leaves room for one more node.
        has_single_root = node == self._limit + 1 and self.has_single_root() and len(self.stack) > 1
        if self.is_stopped or (node > self._limit and not has_single_root):
            self.stop(Termination.NODE_LIMIT)
        self.is_detailed = node <= MAX_DETAILED_NODES + 1
        if not self.is_detailed:
            self._check_threshold = self._limit
