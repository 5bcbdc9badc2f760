"""Records a recursive search: each call is a node."""

import ast
import dis
import math
from functools import partial
from types import FrameType
from typing import Any

from backtrax.tracing.messages import format_message
from backtrax.tracing.program.choices import ChoiceReader
from backtrax.tracing.program.probes import get_instruction_span, get_span
from backtrax.tracing.program.recorder import SearchRecorder
from backtrax.tracing.program.sites import Site
from backtrax.tracing.program.syntax import (
    FUNCTION_TYPES,
    parse_expression,
)
from backtrax.tracing.program.values import (
    format_value,
    get_truth,
)
from backtrax.tracing.trace import StepKind


class RecursionRecorder(SearchRecorder):
    def finish(self) -> None:
        """Calls that are still open were left by an exception or an abandoned generator, and stay open."""

    def _add_search_probes(self) -> None:
        self._frames: list[FrameType] = []
        self._open_sites: list[Site | None] = []
        self._readers = {node: self._create_choice_reader(site) for node, site in self._sites.items()}
        self._sites_by_offset: dict[int, Site | None] = {}
        self._failure_conditions = {
            statement: self._conditions.compile_result(statement, False)
            for statement in self._accepts
            if isinstance(statement, ast.Return) and not self.structure.find_candidate_loop(statement)
        }
        self._recursive_returns = set(map(self.index.get_statement, self.search.expansions))
        self._return_lines: dict[ast.AST | None, int] = {
            n: self.index.get_line_id(n) for n in self.structure.nodes if isinstance(n, ast.Return)
        }
        names = self._site_analyzer.position_parameters or self.structure.parameters
        for function in self.search.bodies:
            assert isinstance(function, FUNCTION_TYPES)
            label = parse_expression(", ".join(names) or repr(function.name))
            read_root = self._create_choice_reader(Site(function, None, label, None, [], []))
            self._probes.add_start(function, partial(self._handle_call, read_root))
            self._probes.add_return(function, self._handle_return)
        for site in self._sites.values():
            for statement in site.undo_statements[-1:]:
                self._probes.add_after(statement, partial(self._update_snapshot, StepKind.BACKTRACK))

    def _get_search_frame(self, frame: FrameType) -> FrameType:
        return self._frames[-1] if self._frames else frame

    def _handle_call(self, read_root: ChoiceReader, frame: FrameType) -> None:
        frames, caller, site = self._frames, frame.f_back, None
        # Wrappers, helpers and generator expressions may lie between the frames of a parent and its child.
        parent, site_frame = caller, None
        while parent is not None:
            if site is None and (site := self._find_site(parent)):
                site_frame = parent
            if frames and (parent is frames[-1] or parent in frames):
                break
            parent = parent.f_back
        self._unwind_to(parent)
        if not self.builder.call_count:
            self.boards.inspect_frame(frame)
        choice = self._readers[site.node](site_frame) if site and site_frame and parent else read_root(frame)
        frames.append(frame)
        self._open_sites.append(site)
        self._open_node(choice, frame)
        self.builder.update_snapshot(frame)

    def _handle_return(self, frame: FrameType, statement: ast.Return | None, value: Any) -> None:
        builder, frames = self.builder, self._frames
        if not frames or frames[-1] is not frame:
            if frame not in frames:
                return
            self._unwind_to(frame)
        if builder.pending_step:
            self._update_snapshot(StepKind.BACKTRACK, frame)
        line = self._return_lines.get(statement, 0)
        if statement in self._failure_conditions and builder.is_leaf():
            failure = self._failure_conditions[statement]
            is_constant = isinstance(statement.value, ast.Constant)
            if is_constant or (get_truth(value) and not (isinstance(value, float) and math.isinf(value))):
                note = (
                    format_message("returns", value=format_value(value))
                    if builder.is_detailed and value is not True
                    else ""
                )
                builder.accept_node(line, note)
                builder.update_snapshot(frame)
            elif failure and statement not in self._recursive_returns:
                self._reject_node(failure, True, frame)
        builder.close_node(line)
        frames.pop()
        site = self._open_sites.pop()
        if not frames:
            self.root_result = value
        if builder.pending_step and not (site and site.undo_statements):
            self._update_snapshot(StepKind.BACKTRACK, frame)

    def _unwind_to(self, frame: FrameType | None) -> None:
        """Close the calls above `frame` that ended by an exception, or are abandoned generators."""
        while self._frames and self._frames[-1] is not frame:
            del self._frames[-1], self._open_sites[-1]
            self.builder.close_node()

    def _find_site(self, frame: FrameType) -> Site | None:
        """Return the recursive call that `frame` is executing, or whose generator it is iterating."""
        code, offset = frame.f_code, frame.f_lasti
        if code.co_filename not in self.index.sources:
            return None
        if (key := id(code) + offset) not in self._sites_by_offset:
            start, end = get_instruction_span(
                [i for i in dis.get_instructions(code) if i.offset <= offset][-1]
            )
            sites = [
                site
                for site in self._sites.values()
                if self.index.get_filename(site.node) == code.co_filename
            ]
            spans = [(get_span(site.node), site) for site in sites]
            contained_sites = (
                site
                for (site_start, site_end), site in spans
                if start < site_end <= end and (start <= site_start or site_end == end)
            )
            # A generator may be iterated far from the call that created it.
            is_search = code.co_name in (getattr(body, "name", None) for body in self.search.bodies)
            self._sites_by_offset[key] = next(contained_sites, sites[0] if sites and is_search else None)
        return self._sites_by_offset[key]
