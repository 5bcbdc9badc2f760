"""Depth-first search as the textbook states it: the reference that every other engine is tested against.

    def visit(path):
        if is_solution(path): yield path
        for candidate in candidates(path):
            if promising(path, candidate):
                yield from visit(path + [candidate])

`run_dfs` is that recursion on an explicit stack, so a path may be far deeper than Python's recursion limit.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from enum import StrEnum
from functools import partial
from itertools import islice
from operator import length_hint
from time import monotonic
from typing import Any, Protocol

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, is_stateful
from backtrax.core.state import Placements, retract_suspended_search
from backtrax.util.validation import build_missing_return_error

MAX_DEPTH = 5_000_000
READ_AHEAD = 10_000
MAX_REORDERED_CANDIDATES = 5_000_000


class SearchEvent(StrEnum):
    TRY = "try"
    REJECT = "reject"
    PLACE = "place"
    SOLUTION = "solution"
    BACKTRACK = "backtrack"
    COST = "cost"
    """From branch and bound, after each SOLUTION. The value is its cost."""
    BOUND = "bound"
    """From branch and bound, when a path is pruned. The value is its bound."""


type SearchListener = Callable[[SearchEvent, list[Any], Any], object]
"""Takes an event, the path, and a value: usually the candidate, which is not on the path."""

type Frame = tuple[Iterator[Any], Iterable[Any]]
"""One node on the stack: its untried candidates, and all its candidates."""

LEAF: Frame = (iter(()), ())


class SubtreeDelegate(Protocol):
    """Lets a faster engine take over parts of a search."""

    next_time: float
    """It is offered no node before this time on the monotonic clock."""

    def search_subtree(
        self, path: list[Any], poll: Callable[[float | None], None]
    ) -> Generator[Any, None, bool]:
        """Yield the solutions below `path` and return True, or return False to decline.

        `poll` takes the fraction of the subtree that is done.
        """


def run_dfs[Candidate](
    problem: Problem[Candidate],
    monitor: SearchMonitor | None = None,
    listener: SearchListener | None = None,
    should_prune: Callable[[list[Candidate]], bool] | None = None,
    delegate: SubtreeDelegate | None = None,
) -> Generator[list[Candidate]]:
    """Yield every solution, depth first, without expanding the paths for which `should_prune` is true.

    `place` and `undo` mutate `problem`, so pass the result of `copy_if_stateful`. However the search ends,
    every placement is undone.
    """
    monitor = monitor or SearchMonitor()
    promising, is_solution = problem.promising, problem.is_solution
    has_state, extend_solutions = is_stateful(problem), problem.extend_solutions
    path: list[Candidate] = []
    stack: list[Frame] = []
    previous_iterator = None
    retract_suspended_search(problem)

    with Placements(problem, path if has_state else []) as placements:
        while True:
            # Visit the node that `path` has reached.
            is_solved = is_solution(path)
            if is_solved:
                if listener is not None:
                    listener(SearchEvent.SOLUTION, path, None)
                if has_state:
                    placements.suspend()
                    yield path.copy()
                    placements.resume()
                else:
                    yield path.copy()
            elif is_solved is None:
                raise build_missing_return_error(is_solution, "True or False")
            if (
                (is_solved and not extend_solutions)
                or (should_prune is not None and should_prune(path))
                or (
                    delegate is not None
                    and monotonic() >= delegate.next_time
                    and (yield from delegate.search_subtree(path, partial(_poll_subtree, monitor, stack)))
                )
            ):
                stack.append(LEAF)
            else:
                candidates = problem.candidates(path)
                if candidates is None:
                    raise build_missing_return_error(problem.candidates, "the candidates, or [],")
                if len(path) == MAX_DEPTH:
                    raise ValueError(f"a path reached {MAX_DEPTH:,} candidates: is `candidates` ever empty?")
                candidate_iterator = iter(candidates)
                if candidate_iterator is previous_iterator:
                    raise _build_shared_iterator_error(problem)
                previous_iterator = candidate_iterator
                if has_state and type(candidates) is not range:
                    candidates = _snapshot_candidates(problem, path, candidates, candidate_iterator)
                    candidate_iterator = iter(candidates)
                stack.append((candidate_iterator, candidates))

            # Find the next promising candidate, backtracking from every node that has none left.
            while True:
                for candidate in stack[-1][0]:
                    if monitor.is_due:
                        monitor.poll(_estimate_fraction_done(stack))
                    if listener is not None:
                        listener(SearchEvent.TRY, path, candidate)
                    is_promising = promising(path, candidate)
                    if is_promising:
                        break
                    if is_promising is None:
                        raise build_missing_return_error(promising, "True or False")
                    if listener is not None:
                        listener(SearchEvent.REJECT, path, candidate)
                else:
                    stack.pop()
                    if not (stack and path):
                        if stack or path:
                            raise _build_mutated_path_error(problem)
                        return
                    candidate = path.pop()
                    if has_state:
                        problem.undo(path, candidate)
                    if listener is not None:
                        listener(SearchEvent.BACKTRACK, path, candidate)
                    continue
                break

            # Place it, and go one level deeper.
            if listener is not None:
                listener(SearchEvent.PLACE, path, candidate)
            if has_state:
                problem.place(path, candidate)
                if len(path) + 1 != len(stack):
                    raise _build_mutated_path_error(problem)
            path.append(candidate)


def _snapshot_candidates(
    problem: Problem[Any], path: list[Any], candidates: Iterable[Any], iterator: Iterator[Any]
) -> Iterable[Any]:
    """Read `candidates` now, since they may come from a collection that `place` is about to mutate."""
    if isinstance(candidates, Sized):
        return tuple(iterator)
    prefix = list(islice(iterator, READ_AHEAD))
    return prefix if len(prefix) < READ_AHEAD else _read_in_chunks(problem, path, prefix)


def _read_in_chunks(problem: Problem[Any], path: list[Any], tried: list[Any]) -> Iterator[Any]:
    """Yield `tried`, and then the remaining candidates of `path`, which may be infinitely many.

    `place` and `undo` may reorder the collection under a suspended generator, so each chunk comes from a
    new call of `candidates`. This generator runs only while the problem is in the state of `path`.
    """
    yield from tried
    while True:
        iterator = iter(problem.candidates(path))
        current_candidates = list(islice(iterator, 2 * len(tried)))
        if list(map(repr, current_candidates[: len(tried)])) != list(map(repr, tried)):
            break
        yield from current_candidates[len(tried) :]
        if len(current_candidates) < 2 * len(tried):
            return
        tried = current_candidates
    current_candidates += islice(iterator, MAX_REORDERED_CANDIDATES)
    tried_counts, untried_candidates = Counter(map(repr, tried)), []
    for candidate in current_candidates:
        if tried_counts[key := repr(candidate)]:
            tried_counts[key] -= 1
        else:
            untried_candidates.append(candidate)
    if tried_counts.total() or len(current_candidates) > MAX_REORDERED_CANDIDATES:
        raise ValueError(
            f"{type(problem).__name__}.candidates yields over {READ_AHEAD:,} candidates, and they differ "
            "between calls for one path: return a list"
        )
    yield from untried_candidates


def _poll_subtree(monitor: SearchMonitor, stack: list[Frame], subtree_done: float | None) -> None:
    if monitor.is_due:
        monitor.poll(_estimate_fraction_done(stack, subtree_done or 0.0) if stack else subtree_done)


def _estimate_fraction_done(stack: list[Frame], subtree_done: float = 0.0) -> float | None:
    """Return the fraction of the tree that has been searched, assuming sibling subtrees of equal size."""
    fraction_done, subtree_fraction = 0.0, 1.0
    for candidate_iterator, candidates in islice(stack, 40):
        try:
            candidate_count, untried_count = length_hint(candidates), length_hint(candidate_iterator, -1)
        except OverflowError:
            break
        if not 0 <= untried_count < candidate_count:
            break
        subtree_fraction /= candidate_count
        fraction_done += (candidate_count - untried_count - 1) * subtree_fraction
    else:
        fraction_done += subtree_done * subtree_fraction
    return fraction_done if subtree_fraction < 1 else None


def _build_mutated_path_error(problem: object) -> ValueError:
    name = type(problem).__name__
    return ValueError(f"a method of {name} changed `path`: only the search may append to it or pop from it")


def _build_shared_iterator_error(problem: object) -> ValueError:
    return ValueError(
        f"{type(problem).__name__}.candidates returned the same iterator twice, but an iterator can be read "
        "only once: store its items with list(...)"
    )
