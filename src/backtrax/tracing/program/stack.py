"""Records a loop over an explicit stack, from its pushes and pops."""

import ast
from functools import partial
from types import FrameType
from typing import Any

from backtrax.tracing.messages import MAX_LABEL_LENGTH, sanitize_text
from backtrax.tracing.program.choices import ChoiceReader
from backtrax.tracing.program.discovery import SearchKind
from backtrax.tracing.program.recorder import SearchRecorder
from backtrax.tracing.program.syntax import (
    match_method_call,
    parse_expression,
)
from backtrax.tracing.program.values import (
    create_reader,
    format_value,
)
from backtrax.tracing.trace import Choice, NodeStatus, StepKind


class StackRecorder(SearchRecorder):
    def finish(self) -> None:
        builder = self.builder
        is_at_solution = builder.trace.statuses[builder.stack[-1]] == NodeStatus.SOLUTION
        if not (is_at_solution if self.search.kind == SearchKind.PATH else self._worklist):
            builder.unwind_to(1)

    def _add_search_probes(self) -> None:
        self._frame: FrameType | None = None
        self._worklist: Any = None
        self._entries: list[tuple[int, Choice | None]] = []
        """For each entry of a worklist, the depth of the node that pushed it, and its choice if known."""

        self._entry_choices: dict[str, Choice] = {}
        self._pop_line = self.index.get_line_id(self.search.pops[0])
        self._read_stack = create_reader(parse_expression(self.search.name))
        probes, is_worklist = self._probes, self.search.kind == SearchKind.WORKLIST
        self.builder.can_replace_root = is_worklist
        probes.add_before(self.search.bodies[0].body[0], self._handle_iteration)
        for node, site in self._sites.items():
            statement = self.index.get_statement(node)
            read_choice = self._create_choice_reader(site, undoing_node=self.search.pops[0])
            if not is_worklist:
                probes.add_before(statement, partial(self._descend, read_choice))
                probes.add_after(self._find_last_update(statement), self._complete_descent)
            elif match_method_call(node, ["append"]) and site.choice:
                probes.add_before(statement, partial(self._push_entry, read_choice))
        for statement in self.search.pops:
            probes.add_before(statement, self._pop_entry if is_worklist else self._backtrack)
            kind, last = (
                (StepKind.PLACED, statement)
                if is_worklist
                else (StepKind.BACKTRACK, self._find_last_update(statement))
            )
            probes.add_after(last, partial(self._update_snapshot, kind))

    def _find_last_update(self, statement: ast.stmt) -> ast.stmt:
        block = self.index.get_block(statement)
        return [statement, *filter(self.structure.modifies_state, block[block.index(statement) :])][-1]

    def _get_search_frame(self, frame: FrameType) -> FrameType:
        return self._frame or frame

    def _handle_iteration(self, frame: FrameType) -> None:
        if frame is self._frame:
            return
        builder, is_first_run, self._frame = self.builder, self._frame is None, frame
        self._entries.clear()
        self.builder.unwind_to(1)
        if is_first_run:
            self.boards.inspect_frame(frame)
            builder.pending_step = 0, StepKind.PLACED
            builder.update_snapshot(frame)

    def _descend(self, read_choice: ChoiceReader, frame: FrameType) -> None:
        self._open_node(read_choice(frame), frame)

    def _complete_descent(self, frame: FrameType) -> None:
        self._update_snapshot(StepKind.PLACED, frame)
        self.builder.pending_step = None

    def _backtrack(self, frame: FrameType) -> None:
        self.builder.unwind_to(max(1, len(self.builder.stack) - 1))

    def _push_entry(self, read_choice: ChoiceReader, frame: FrameType) -> None:
        self._synchronize_entries(len(self._read_stack(frame)))
        self._entries.append((len(self.builder.stack), read_choice(frame)))
        self._pending_accept_line = 0

    def _pop_entry(self, frame: FrameType) -> None:
        self._worklist = stack = self._read_stack(frame)
        if not stack:
            return
        self._synchronize_entries(len(stack))
        depth, choice = self._entries.pop()
        self.builder.unwind_to(depth)
        if choice is None:
            label = sanitize_text(format_value(self._get_last_choice(stack[-1])), MAX_LABEL_LENGTH)
            choice = self._entry_choices.setdefault(label, Choice(label, label, (), (self._pop_line,) * 3))
        self._open_node(choice, frame)

    def _get_last_choice(self, entry: Any) -> Any:
        """An entry is usually a path, or a tuple with a path, whose last element is the choice."""
        if position := self._site_analyzer.position_parameters:
            return tuple(entry[self.structure.parameters.index(name)] for name in position)
        parts = entry if len(self.structure.parameters) > 1 and isinstance(entry, tuple | list) else [entry]
        return next((part[-1] for part in parts if isinstance(part, list | tuple | str) and part), entry)

    def _synchronize_entries(self, length: int) -> None:
        """Attribute to the current node the entries that appeared without a probe, as by `extend`."""
        if length == len(self._entries):
            return
        depth = len(self.builder.stack) if self._entries or self.builder.call_count else 1
        self._entries[length:] = [(depth, None)] * (length - len(self._entries))
