"""The report on the search of a `Problem`: its trace, and the size of the tree without pruning."""

from collections import Counter
from functools import cached_property, partial
from itertools import islice
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, is_stateful
from backtrax.model.network import Network
from backtrax.tracing.board import MAX_TRACED_SIDE
from backtrax.tracing.hooks import MAX_TITLE_LENGTH, get_board, get_levels, get_statement, get_title
from backtrax.tracing.messages import (
    MAX_LABEL_LENGTH,
    format_message,
    format_number,
    format_path,
    sanitize_text,
)
from backtrax.tracing.objective import get_objective
from backtrax.tracing.recorder import TraceRecorder
from backtrax.tracing.trace import Choice, NodeStatus, Termination, Trace, TraceReport, validate_limit

DEFAULT_LIMIT, MIN_DEFAULT_LIMIT = 400_000, 1000
MAX_VARIABLE_READS = 2_000_000
MAX_EXTRA_NODES = 20_000
"""The most nodes that are visited only for the practice mode or for the comparison without pruning."""

MAX_SUMMED_DEPTH = 200
MAX_LEVEL_CHOICES = 400


def get_default_limit(problem: Problem[Any]) -> int:
    """Return a lower limit for a model with large constraints. A time limit would not be reproducible."""
    if not isinstance(problem, Network):
        return DEFAULT_LIMIT
    read_count = sum(len(constraint.scope) ** 2 for constraint in problem.constraints)
    limit = MAX_VARIABLE_READS * len(problem.variables) // read_count if read_count else DEFAULT_LIMIT
    return min(DEFAULT_LIMIT, max(MIN_DEFAULT_LIMIT, round(limit, -3)))


class ProblemReport(TraceReport):
    def __init__(
        self,
        problem: Problem[Any],
        monitor: SearchMonitor,
        *,
        finds_all: bool,
        pruning: bool,
        limit: int | None,
        title: str | None,
    ) -> None:
        limit = get_default_limit(problem) if limit is None else validate_limit(limit)
        self.problem, self.pruning = problem, pruning
        self.title = sanitize_text(title, MAX_TITLE_LENGTH) if title else get_title(problem)
        self.statement = get_statement(problem)
        self.objective = objective = get_objective(problem)
        self.uses_bound = bool(objective and objective.bound) and pruning and not finds_all
        self.stops_at_first = not (finds_all or objective)
        goal = "all" if finds_all else objective.kind if objective else "first"
        goal_text = format_message(f"goal_{goal}", objective=objective.name if objective else "")
        self.heading = format_message("heading" if pruning else "heading_unpruned", goal=goal_text)

        board, self._levels = get_board(problem), (levels := get_levels(problem))
        self.board = board if board and 0 < board.side <= MAX_TRACED_SIDE else None
        if not pruning and levels is None:
            raise ValueError(
                f"a search without pruning needs a maximum depth: give {type(problem).__name__} "
                "a method tree_levels that returns bt.Levels(depth)"
            )
        self._extra_limit = min(MAX_EXTRA_NODES, get_default_limit(problem))
        self._has_widths = bool(levels and levels.width is not None and levels.depth <= MAX_SUMMED_DEPTH)
        budget = 0 if self._has_widths else self._extra_limit
        self._create_recorder = partial(
            TraceRecorder, problem, monitor, self.board, levels, pruned_node_budget=budget
        )
        self._recorder = self._create_recorder(pruning=pruning, uses_bound=self.uses_bound)
        self.trace = self._recorder.record(limit, stops_at_first=self.stops_at_first)
        self._unpruned_count = self._count_unpruned_nodes(self.trace)
        if is_stateful(problem) and self.trace.termination == Termination.FIRST_SOLUTION:
            # A suspended search would leave its placements in any state that the problem shares.
            self.practice_trace = self._recorder.record_remainder(self._extra_limit)
        if levels and levels.name:
            depths = range(min(max(self.trace.depths) + MAX_SUMMED_DEPTH, levels.depth))
            self.level_names = [sanitize_text(levels.name(depth), MAX_LABEL_LENGTH) for depth in depths]

    def __getstate__(self) -> dict[str, Any]:
        """Compute the lazy attributes, because a suspended search cannot be pickled."""
        lazy_values = {name: getattr(self, name) for name in ("practice_trace", "level_choices", "_savings")}
        return vars(self) | lazy_values | dict.fromkeys(("_recorder", "_create_recorder", "_levels"))

    @cached_property
    def practice_trace(self) -> Trace:
        """The pruned tree of all solutions, as far as `MAX_EXTRA_NODES` allows.

        It resumes the recorded search, unless that search had a bound or no pruning, and so another tree.
        """
        if self.uses_bound or not self.pruning:
            self._recorder = self._create_recorder()
        return self._recorder.record_remainder(self._extra_limit)

    @cached_property
    def level_choices(self) -> list[list[Choice]]:
        """The candidates of every level of a board problem, if they do not depend on the path."""
        path: list[Any] = []
        choices = []
        if self._levels and self._has_widths and self.board and self.board.picture.lines:
            for _ in range(self._levels.depth):
                candidates = list(islice(self.problem.candidates(path), MAX_LEVEL_CHOICES))
                if not 0 < len(candidates) < MAX_LEVEL_CHOICES:
                    return []
                choices.append([self._recorder.create_choice(path, candidate) for candidate in candidates])
                path.append(candidates[0])
        return choices

    def format_summary(self) -> list[str]:
        trace, sentences = self.trace, [self.format_termination()]
        if self.objective and (best_node := trace.best_node) is not None:
            path = format_path([trace.choices[node].label for node in trace.get_path(best_node)])
            key = "end_unproved" if trace.is_cut_off else "end_optimal"
            sentences.append(self.objective.format_message(key, path=path, cost=trace.costs[best_node]))
        return sentences

    def format_savings(self) -> list[str]:
        return self._savings

    @cached_property
    def _savings(self) -> list[str]:
        trace, sentences = self.trace, []
        if self._levels is None:
            cut_count = trace.statuses.count(NodeStatus.PRUNED) + trace.statuses.count(NodeStatus.BOUNDED)
            counts = {"cuts": format_number(cut_count), "tried": format_number(trace.tried_count)}
            return [format_message("saved_branches" if cut_count else "saved_nothing", **counts)]
        if self.pruning:
            sentences.append(self._format_saving("saved", trace, self._unpruned_count))
        if not self.pruning or (trace.tried_count < self._extra_limit and not trace.is_cut_off):
            full_trace = self.practice_trace
            is_complete = (
                full_trace.termination == Termination.EXHAUSTED
                and NodeStatus.UNEXPANDED not in full_trace.statuses
            )
            if is_complete and (full_trace.tried_count > trace.tried_count or not self.pruning):
                sentences.append(
                    self._format_saving("saved_all", full_trace, self._count_unpruned_nodes(full_trace))
                )
        return sentences

    def get_statistics(self) -> dict[str, Any]:
        trace = self.trace
        statistics: dict[str, Any] = trace.count_events()
        if self.objective:
            cost = self.objective.convert_cost(min(trace.costs.values(), default=None))
            statistics |= {"bounded": trace.statuses.count(NodeStatus.BOUNDED), "cost": cost}
        unpruned_count = self._unpruned_count if self.pruning else trace.tried_count
        return statistics | {"unpruned": unpruned_count, "cut_off": trace.is_cut_off}

    def _format_saving(self, key: str, trace: Trace, unpruned_count: int | None) -> str:
        return format_message(
            key if unpruned_count is not None else f"{key}_over",
            pruned=format_number(trace.tried_count),
            unpruned=format_number(self._extra_limit if unpruned_count is None else unpruned_count),
        )

    def _count_unpruned_nodes(self, trace: Trace) -> int | None:
        """Return the nodes of `trace` plus the descendants of its pruned nodes, or None if unknown."""
        if (levels := self._levels) is None:
            return None
        if levels.width is None or not self._has_widths:
            budget = self._recorder.pruned_node_budget
            return trace.tried_count + self._extra_limit - budget if budget else None
        widths = [levels.width] * levels.depth if isinstance(levels.width, int) else levels.width
        nodes = zip(trace.depths, trace.statuses, strict=True)
        cuts = Counter(depth for depth, status in nodes if status in (NodeStatus.PRUNED, NodeStatus.BOUNDED))
        node_count, descendant_count = trace.tried_count, 0
        for depth in reversed(range(levels.depth)):
            descendant_count = int(widths[depth]) * (1 + descendant_count)
            node_count += cuts[depth] * descendant_count
        return node_count
