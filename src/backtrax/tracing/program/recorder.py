"""Translates the events of a running program into nodes, according to the structure of one search."""

import ast
import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

from backtrax.core.picture import Mark
from backtrax.tracing.messages import format_message
from backtrax.tracing.program.boards import BoardInference
from backtrax.tracing.program.choices import ChoiceFactory, ChoiceReader
from backtrax.tracing.program.conditions import Condition, ConditionCompiler
from backtrax.tracing.program.discovery import Search
from backtrax.tracing.program.probes import DISABLE, Probes
from backtrax.tracing.program.pruning import Guard, find_guards, list_deciding_operands
from backtrax.tracing.program.sites import Site, SiteAnalyzer
from backtrax.tracing.program.solutions import find_accepting_statements
from backtrax.tracing.program.structure import SearchStructure
from backtrax.tracing.program.syntax import (
    Function,
    SourceIndex,
    leaves_function,
    list_assignment_targets,
    list_names,
    parse_expression,
)
from backtrax.tracing.program.tree_builder import TreeBuilder
from backtrax.tracing.program.values import (
    compile_expression,
    create_reader,
    format_value,
    get_truth,
    read_namespace,
)
from backtrax.tracing.trace import Choice, NodeStatus, StepKind


class SearchRecorder(ABC):
    """The part that recursion and stack loops share: choices, pruning, solutions and state."""

    root_result: Any = None
    """The value that the last outermost call returned."""

    def __init__(
        self,
        index: SourceIndex,
        search: Search,
        probes: Probes,
        output: io.BytesIO,
        limit: int,
        max_calls: int,
    ) -> None:
        self.index, self.search, self._probes = index, search, probes
        self.structure = structure = SearchStructure(index, search)
        self.variables = structure.parameters + structure.shared_variables
        self.builder = TreeBuilder(limit, max_calls, self._read_state, output)
        self._accepts = find_accepting_statements(structure)
        self._site_analyzer = SiteAnalyzer(structure, self._accepts)
        self.boards = BoardInference(structure, self._site_analyzer.position_parameters is not None)
        self._sites = {site.node: site for site in self._site_analyzer.analyze_sites()}
        self._conditions = ConditionCompiler(index)
        self._variable_names = list_names(parse_expression(f"[{', '.join(self.variables)}]"))
        self._variable_evaluators = [compile_expression(parse_expression(name)) for name in self.variables]
        self._pending_accept_line = 0
        """The line that has accepted the candidate whose node is opened next, or 0."""

        for guard in find_guards(structure, self._accepts.values()):
            self._add_guard(guard)
        for statement, caller in self._accepts.items():
            self._add_accept(statement, caller)
        for statement in self._site_analyzer.list_entry_statements(list(self._sites.values())):
            probes.add_after(statement, partial(self._update_snapshot, StepKind.PLACED))
        self._add_search_probes()
        self._add_cause_probes()

    @abstractmethod
    def finish(self) -> None:
        """Close the nodes that are complete, after the program has ended normally."""

    @abstractmethod
    def _add_search_probes(self) -> None: ...

    @abstractmethod
    def _get_search_frame(self, frame: FrameType) -> FrameType:
        """Return the frame whose variables are displayed, given that of a helper or of the search."""

    def _open_node(self, choice: Choice, frame: FrameType) -> None:
        builder = self.builder
        builder.open_node(choice)
        if self._pending_accept_line:
            builder.update_snapshot(frame)
            builder.accept_node(self._pending_accept_line)
            self._pending_accept_line = 0

    def _read_state(self, frame: FrameType) -> tuple[tuple[str, ...], tuple[Mark, ...] | None]:
        frame = self._get_search_frame(frame)
        namespace, texts = read_namespace(frame, self._variable_names), []
        for evaluate in self._variable_evaluators:
            try:
                texts.append(format_value(evaluate(namespace)))
            except Exception:  # not assigned yet
                texts.append("")
        return tuple(texts), self.boards.read_marks(frame)

    def _update_snapshot(self, kind: StepKind, frame: FrameType) -> None:
        if (step := self.builder.pending_step) and step[1] == kind:
            self.builder.update_snapshot(frame)
            if kind == StepKind.BACKTRACK:
                self.builder.pending_step = None

    def _create_choice_reader(
        self, site: Site, guard_line: int | None = None, undoing_node: ast.stmt | None = None
    ) -> ChoiceReader:
        """With `guard_line`, the candidate is read at that line, where the loop body has only partly run."""
        generating_node = site.loop or next(iter(site.choose_statements), site.node)
        last_node = undoing_node or next(iter(site.undo_statements), site.node)
        lines = tuple(map(self.index.get_line_id, (generating_node, site.node, last_node)))
        if site.choice is None:
            skip_choice = Choice("skip", format_message("skip"), (), lines)
            return lambda frame: skip_choice
        name = "" if isinstance(site.choice, ast.Constant) else ast.unparse(site.choice)
        inline_locals = partial(self._site_analyzer.inline_locals, loop=site.loop if guard_line else None)
        read_cell = site.cell and create_reader(inline_locals(site.cell))

        def read_marks(frame: FrameType) -> tuple[Mark, ...]:
            return (
                self.boards.create_marks(*read_cell(frame)) if read_cell and self.builder.is_detailed else ()
            )

        choice = site.move.source if site.move and guard_line and guard_line < site.move.line else site.choice
        factory = ChoiceFactory(inline_locals(choice), name, lines, read_marks)
        return factory.read_choice if read_cell else factory.read_cached_choice

    def _add_guard(self, guard: Guard) -> None:
        read_choice = None
        if guard.expansion:
            site = self._sites[guard.expansion]
            site = site._replace(choice=guard.candidate, cell=None) if guard.candidate else site
            read_choice = self._create_choice_reader(site, guard.test.lineno)
        for operand, truth, clause, clause_truth in list_deciding_operands(guard.test, guard.truth):
            condition = self._conditions.compile_condition(clause, clause_truth)
            callback = (
                self._create_pruner(condition, read_choice)
                if read_choice
                else partial(self._reject_node, condition, guard.is_dead_end)
            )
            self._probes.add_branch(operand, truth, callback)

    def _create_pruner(self, condition: Condition, read_choice: ChoiceReader) -> Callable[[FrameType], None]:
        builder, default_reason = self.builder, condition.default_reason
        default_note, statuses, stack = (
            builder.format_reason(default_reason),
            builder.trace.statuses,
            builder.stack,
        )

        def prune_candidate(frame: FrameType) -> None:
            if statuses[stack[-1]] is NodeStatus.PRUNED:
                return
            if builder.is_detailed:
                reason = condition.explain(frame)
                builder.add_node(
                    read_choice(frame), NodeStatus.PRUNED, builder.format_reason(reason), reason.line
                )
            else:
                builder.add_node(read_choice(frame), NodeStatus.PRUNED, default_note, default_reason.line)

        return prune_candidate

    def _reject_node(self, condition: Condition, is_dead_end: bool, frame: FrameType) -> None:
        builder = self.builder
        builder.reject_node(
            condition.explain(frame) if builder.is_detailed else condition.default_reason, is_dead_end
        )

    def _add_accept(self, statement: ast.stmt, caller: ast.stmt) -> None:
        """`caller` is the statement of the search that runs `statement`, which may be in a helper."""
        structure, probes, line = self.structure, self._probes, self.index.get_line_id(statement)
        if scope := structure.find_candidate_loop(caller) or structure.find_last_level_test(caller):
            # The candidate completes a solution. Only the first of its accepting statements adds the node.
            block = self.index.get_block(caller)
            if statement is next(accept for accept, other in self._accepts.items() if other in block):
                site = next(site for site in self._sites.values() if site.node in ast.walk(scope))
                read_choice = (
                    None
                    if structure.precedes_expansion(caller)
                    else self._create_choice_reader(site, caller.lineno)
                )
                probes.add_before(caller, partial(self._accept_candidate, read_choice, line))
        elif isinstance(statement, ast.Return) and structure.is_recursive:
            return  # `RecursionRecorder` tests the returned value
        elif structure.precedes_expansion(caller) and _is_extremum_update(statement):
            self._add_improvement_probes(statement, line)
        else:
            is_last_probe = leaves_function(statement) or isinstance(statement, ast.If)
            start = statement.test if isinstance(statement, ast.If) else statement
            probes.add_before(start, partial(self._accept_node, line, is_last_probe))
        probes.add_after(statement, partial(self._update_snapshot, StepKind.SOLUTION))

    def _add_improvement_probes(self, statement: ast.stmt, line: int) -> None:
        """For `best = max(best, size)` at every node, accept only the nodes that change `best`."""
        read_best = create_reader(list_assignment_targets(statement)[0])
        previous_values: list[Any] = []

        def record_value(frame: FrameType) -> None:
            with suppress(Exception):  # the program itself is about to fail
                previous_values[:] = [read_best(frame)]

        def compare_value(frame: FrameType) -> None:
            if previous_values and previous_values.pop() != read_best(frame):
                self._accept_node(line, True, frame)

        self._probes.add_before(statement, record_value)
        self._probes.add_after(statement, compare_value)

    def _accept_node(self, line: int, takes_snapshot: bool, frame: FrameType) -> None:
        if self.builder.is_leaf():
            self.builder.accept_node(line)
            if takes_snapshot:
                self.builder.update_snapshot(frame)

    def _accept_candidate(self, read_choice: ChoiceReader | None, line: int, frame: FrameType) -> None:
        """Add a solution node that has no call. Without `read_choice`, a call follows and adds the node."""
        if not read_choice:
            self._pending_accept_line = line
            return
        builder = self.builder
        builder.open_node(read_choice(frame), is_call=False)
        self._accept_node(line, True, frame)
        solution_step = builder.pending_step
        builder.close_node()
        builder.pending_step = solution_step

    def _add_cause_probes(self) -> None:
        """Record why each predicate returned its value, and why each flag was set."""
        outcomes, builder = self._conditions.outcomes, self.builder

        def record_return(
            function: Function, frame: FrameType, statement: ast.Return | None, value: Any
        ) -> object:
            if not builder.is_detailed:
                return DISABLE
            truth_value = get_truth(value)
            condition = self._conditions.return_conditions[function].get(truth_value, {}).get(statement)  # type: ignore[arg-type]
            outcomes[function] = truth_value, condition and condition.explain(frame)
            return None

        def record_flag(name: str, condition: Condition | None, frame: FrameType) -> None:
            outcomes[name] = False, condition.explain(frame) if condition and builder.is_detailed else None

        for function in self._conditions.return_conditions:
            if function not in self.search.bodies:
                self._probes.add_return(function, partial(record_return, function))
        for statement, (name, condition) in self._conditions.flag_conditions.items():
            self._probes.add_before(statement, partial(record_flag, name, condition))


def _is_extremum_update(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=ast.Call(func=ast.Name(id="min" | "max"))):
            return True
    return False
