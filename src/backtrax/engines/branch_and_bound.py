"""Branch and bound: depth-first search that prunes every path whose bound is no better than the incumbent."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, overrides_method
from backtrax.engines.dfs import SearchEvent, SearchListener, SubtreeDelegate, run_dfs
from backtrax.util.validation import build_missing_return_error, validate_cost


class Incumbent(NamedTuple):
    path: list[Any]
    cost: float


def run_branch_and_bound(
    problem: Problem[Any],
    monitor: SearchMonitor,
    listener: SearchListener | None = None,
    compute_bound: Callable[[list[Any]], float] | None = None,
    delegate: SubtreeDelegate | None = None,
) -> Generator[Incumbent]:
    """Yield each solution that is cheaper than all before it. `compute_bound` replaces `problem.bound`.

    A `delegate` yields such solutions as incumbents.
    """
    incumbent: Incumbent | None = None
    has_bound = compute_bound is not None or overrides_method(problem, "bound")
    compute_bound = compute_bound or problem.bound

    def should_prune(path: list[Any]) -> bool:
        if incumbent is None:
            return False
        if (bound := compute_bound(path)) is None:
            raise build_missing_return_error(compute_bound, "a number")
        is_pruned = bound >= incumbent.cost
        if is_pruned and listener is not None:
            listener(SearchEvent.BOUND, path, bound)
        return is_pruned

    solutions = run_dfs(problem, monitor, listener, should_prune if has_bound else None, delegate)
    with closing(solutions):
        for path in solutions:
            if isinstance(path, Incumbent):
                yield (incumbent := path)
                continue
            # The search is suspended, so the problem's state is that of `path`.
            cost = validate_cost(problem.cost(path), problem.cost)
            if listener is not None:
                listener(SearchEvent.COST, path, cost)
            if incumbent is None or cost < incumbent.cost:
                yield (incumbent := Incumbent(path, cost))
