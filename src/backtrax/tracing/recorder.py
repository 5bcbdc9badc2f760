"""Records the depth-first search of a `Problem` through a listener."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.core.phrase import Phrase
from backtrax.core.problem import Levels, Problem, copy_if_stateful
from backtrax.engines.branch_and_bound import run_branch_and_bound
from backtrax.engines.dfs import SearchEvent, run_dfs
from backtrax.tracing.board import Board
from backtrax.tracing.messages import MAX_LABEL_LENGTH, MAX_NOTE_LENGTH, format_message, sanitize_text
from backtrax.tracing.objective import get_objective
from backtrax.tracing.reasons import ReasonFunction, get_reason_function
from backtrax.tracing.trace import Choice, NodeStatus, Termination, Trace
from backtrax.util.validation import build_missing_return_error, validate_cost

MAX_DEPTH = 10_000
MAX_UNEXPANDED_NODES = 5000


class _LimitReached(BaseException):
    """Not an `Exception`, so that no handler in the user's code catches it."""


class TraceRecorder:
    """Runs one search. `record` may suspend it at the first solution, and `record_remainder` resumes it."""

    def __init__(
        self,
        problem: Problem[Any],
        monitor: SearchMonitor,
        board: Board | None,
        levels: Levels | None,
        *,
        pruning: bool = True,
        uses_bound: bool = False,
        pruned_node_budget: int = 0,
    ) -> None:
        """`pruned_node_budget` is the number of nodes below pruned branches that may be counted."""
        self._problem = problem = copy_if_stateful(problem)
        self._board, self._levels = board, levels
        self._get_reason, self._objective = get_reason_function(problem), get_objective(problem)
        self._trace = Trace()
        self._stack = [0]
        self._last_placed = 0
        self._node_limit = self._expansion_limit = 0
        self._choice_cache: dict[tuple[int, str, Any], Choice] = {}
        self._note_cache: dict[str, str] = {}
        self._no_candidates_note = format_message("no_candidates")
        self.pruned_node_budget = pruned_node_budget

        self._best_cost: Any = None
        self._unpruned = (
            None if pruning or not levels else _UnprunedProblem(problem, levels, self._get_reason)
        )
        self._solutions: Iterator[Any]
        if uses_bound and self._objective:
            self._solutions = run_branch_and_bound(
                problem, monitor, self._handle_event, self._objective.bound
            )
        else:
            self._solutions = run_dfs(self._unpruned or problem, monitor, self._handle_event, self._is_leaf)

    def record(self, node_limit: int, *, stops_at_first: bool = False) -> Trace:
        """Search until `node_limit` candidates have been tried."""
        self._expansion_limit = node_limit + 1
        return self._run(node_limit, stops_at_first)

    def record_remainder(self, expansion_limit: int) -> Trace:
        """Extend the trace to the whole tree. Nodes past `expansion_limit` are tested but not expanded."""
        if self._node_limit and self._trace.termination != Termination.FIRST_SOLUTION:
            return self._trace
        trace = self._trace
        self._trace = Trace(trace.depths[:], trace.statuses[:], trace.choices[:], trace.notes[:])
        self._expansion_limit = expansion_limit
        self._trace.termination = Termination.EXCEPTION
        # The user asked for none of this part of the tree, so a timeout or an error only ends it.
        with suppress(Exception):
            return self._run(max(expansion_limit, trace.tried_count) + MAX_UNEXPANDED_NODES, False)
        for column in (self._trace.depths, self._trace.choices, self._trace.statuses):
            del column[len(self._trace.notes) :]
        self._trace.final_depth = len(self._stack) - 1
        return self._trace

    def create_choice(self, path: list[Any], candidate: Any) -> Choice:
        board, levels, depth = self._board, self._levels, len(path)
        marks = board.picture.mark(path, candidate) if board else None
        key = depth, str(candidate)[: MAX_LABEL_LENGTH + 1], tuple(marks) if type(marks) is list else marks
        try:
            return self._choice_cache[key]
        except KeyError, TypeError:  # `validate_marks` reports an unhashable mark
            valid_marks = board.validate_marks(marks) if board else ()
        name = label = sanitize_text(key[1], MAX_LABEL_LENGTH)
        if valid_marks and board and board.is_grid:
            text, square = valid_marks[0].text, str(valid_marks[0][:2])
            name = format_message("mark_at", text=text, square=square) if text.isalnum() else square
        elif levels and levels.name and depth < levels.depth:
            level_name = sanitize_text(levels.name(depth), MAX_LABEL_LENGTH)
            name = f"{level_name} = {label}"
            if isinstance(level_name, Phrase):
                name = format_message("assignment", name=level_name, value=label)
        if levels and levels.label and depth < levels.depth:
            label = sanitize_text(levels.label(depth, candidate), MAX_LABEL_LENGTH)
        return self._choice_cache.setdefault(key, Choice(label, name, valid_marks))

    def _run(self, node_limit: int, stops_at_first: bool) -> Trace:
        trace, self._node_limit = self._trace, node_limit
        try:
            for path in self._solutions:
                if self._objective and trace.tried_count not in trace.costs:
                    self._record_cost(validate_cost(self._problem.cost(path), self._problem.cost))
                elif stops_at_first:
                    trace.termination = Termination.FIRST_SOLUTION
                    break
            else:
                self._close_node(0)
                trace.termination = Termination.EXHAUSTED
        except _LimitReached:
            is_too_large = trace.tried_count == node_limit
            trace.termination = Termination.NODE_LIMIT if is_too_large else Termination.DEPTH_LIMIT
        trace.final_depth = len(self._stack) - 1
        return trace

    def _handle_event(self, event: SearchEvent, path: list[Any], candidate: Any) -> None:
        trace = self._trace
        if event is SearchEvent.TRY:
            if len(trace.statuses) > self._node_limit or len(path) == MAX_DEPTH:
                raise _LimitReached
            trace.depths.append(len(path) + 1)
            trace.choices.append(self.create_choice(path, candidate))
        elif event is SearchEvent.REJECT:
            trace.statuses.append(NodeStatus.PRUNED)
            trace.notes.append(self._intern_note(self._get_reason(path, candidate)))
            if self.pruned_node_budget > 0:
                self._count_pruned_nodes([*path, candidate])
        elif event is SearchEvent.PLACE:
            self._last_placed = len(trace.statuses)
            self._stack.append(self._last_placed)
            trace.statuses.append(NodeStatus.PLACED)
            trace.notes.append("")
        elif event is SearchEvent.SOLUTION:
            trace.statuses[-1] = NodeStatus.SOLUTION
        elif event is SearchEvent.BACKTRACK:
            self._close_node(self._stack.pop())
        elif event is SearchEvent.COST:
            self._record_cost(candidate)
        elif self._objective:
            reason = self._objective.format_message("bound_reason", bound=candidate, best=self._best_cost)
            self._update_last_node(NodeStatus.BOUNDED, reason)
            self._count_pruned_nodes([*path])

    def _is_leaf(self, path: list[Any]) -> bool:
        """Return True past the expansion limit. Without pruning, also note the path's violation."""
        if self._unpruned:
            self._update_last_node(NodeStatus.PLACED, self._unpruned.violation)
        if is_leaf := len(self._trace.statuses) > self._expansion_limit:
            self._update_last_node(NodeStatus.UNEXPANDED, None)
        return is_leaf

    def _update_last_node(self, status: NodeStatus, reason: object) -> None:
        if self._trace.statuses[-1] != NodeStatus.SOLUTION:
            self._trace.statuses[-1], self._trace.notes[-1] = status, self._intern_note(reason)

    def _close_node(self, node: int) -> None:
        trace = self._trace
        if node == self._last_placed and trace.statuses[node] == NodeStatus.PLACED:
            trace.statuses[node] = NodeStatus.DEAD_END
            if not self._unpruned and node == trace.tried_count:
                trace.notes[node] = self._no_candidates_note

    def _record_cost(self, cost: Any) -> None:
        assert self._objective
        if is_improvement := not self._trace.costs or cost < self._best_cost:
            self._best_cost = cost
        self._trace.costs[self._trace.tried_count] = cost
        key = "cost_best" if is_improvement else "cost_worse"
        note = self._objective.format_message(key, cost=cost, best=self._best_cost)
        self._trace.notes[-1] = self._intern_note(note)

    def _count_pruned_nodes(self, path: list[Any]) -> None:
        """Subtract the number of descendants of `path` from `pruned_node_budget`, stopping at 0."""
        stack: list[Iterator[Any]] = []
        while self._levels and self.pruned_node_budget > 0:
            stack.append(iter(self._problem.candidates(path) if len(path) < self._levels.depth else ()))
            while not (candidates := list(islice(stack[-1], 1))):
                del stack[-1], path[-1:]
                if not stack:
                    return
            path += candidates
            self.pruned_node_budget -= 1

    def _intern_note(self, reason: object) -> str:
        if not isinstance(reason, str):
            reason = "" if reason is None else str(reason)
        if (note := self._note_cache.get(reason)) is None:
            note = self._note_cache[reason] = sanitize_text(reason, MAX_NOTE_LENGTH)
        return note


class _UnprunedProblem(Problem[Any]):
    """Generate and test: every path is built to full depth before it is rejected.

    Below a violation only `candidates` is called, since the other methods may assume a consistent path.
    """

    def __init__(self, problem: Problem[Any], levels: Levels, get_reason: ReasonFunction) -> None:
        self._problem, self._depth, self._get_reason = problem, levels.depth, get_reason
        self.extend_solutions = problem.extend_solutions
        self._violation_depth: int | None = None
        self.violation: object = None
        """The reason that the first inconsistent candidate on the path is not promising."""

    def candidates(self, path: list[Any]) -> Iterable[Any]:
        return self._problem.candidates(path) if len(path) < self._depth else ()

    def is_solution(self, path: list[Any]) -> bool:
        return self._violation_depth is None and self._problem.is_solution(path)

    def place(self, path: list[Any], candidate: Any) -> None:
        if self._violation_depth is not None:
            return
        is_promising = self._problem.promising(path, candidate)
        if is_promising is None:
            raise build_missing_return_error(self._problem.promising, "True or False")
        if is_promising:
            self._problem.place(path, candidate)
        else:
            self._violation_depth, self.violation = len(path), self._get_reason(path, candidate)

    def undo(self, path: list[Any], candidate: Any) -> None:
        if self._violation_depth is None:
            self._problem.undo(path, candidate)
        elif self._violation_depth == len(path):
            self._violation_depth = self.violation = None
