"""The depth-first search of `engines/dfs.py`, in the language that the compiler accepts.

An exception here aborts the native run, and Python then repeats the subtree. So every case that `run_dfs`
reports as an error, or treats specially, simply raises. A method returns False once the search must stop.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from backtrax.compiler.hooks import hash_state, notify
from backtrax.core.problem import Problem, is_stateful, overrides_method
from backtrax.engines.dfs import READ_AHEAD

INITIAL_STEP_BUDGET = 256
PROGRESS_SCALE = 1 << 16
STATE_NOT_RESTORED = -1


class CountingSearch:
    """`_step_budget` is the number of candidates to try before the next call of `notify`."""

    def __init__(self, problem: Problem[Any], path: list[Any]) -> None:
        self._problem, self._path, self._is_stateful = problem, path, is_stateful(problem)
        self._read_candidates = _copy_candidates if self._is_stateful else _get_candidates
        self._solution_count, self._step_budget, self._progress = 0, INITIAL_STEP_BUDGET, 0
        self._output: list[Any] = []
        self._common_length = 0
        """That of the prefix which the path still shares with the last solution."""

    def _accept_solution(self) -> bool:
        self._solution_count += 1
        return True

    def _should_prune(self) -> bool:
        return False

    def _poll(self) -> bool:
        self._step_budget = notify(self._progress, self._output.copy())
        self._output = []
        return self._step_budget > 0

    def _visit(self, progress: int, size: int) -> bool:
        """The subtree is the part of `PROGRESS_SCALE` from `progress` to `progress + size`."""
        if _require_value(self._problem.is_solution(self._path)):
            if not self._accept_solution():
                return False
            if not self._problem.extend_solutions:
                return True
        return self._should_prune() or self._expand(progress, size)

    def _expand(self, progress: int, size: int) -> bool:
        problem, path = self._problem, self._path
        candidates = self._read_candidates(problem, path)
        step, depth = 0, len(path)
        if size and isinstance(candidates, (list, tuple, range, str)):
            step = size // max(len(candidates), 1)
        for candidate in candidates:
            self._step_budget -= 1
            if self._step_budget < 0 and not self._poll():
                return False
            if _require_value(problem.promising(path, candidate)):
                if step:
                    self._progress = progress
                problem.place(path, candidate)
                path.append(candidate)
                should_continue = self._visit(progress, step)
                problem.undo(path, path.pop())
                if len(path) != depth:
                    raise ValueError
                self._common_length = min(self._common_length, depth)
                if not should_continue:
                    return False
            progress += step
        return True


class FirstSolutionSearch(CountingSearch):
    def _accept_solution(self) -> bool:
        self._output.append(self._path.copy())
        return False


class ListingSearch(CountingSearch):
    """Outputs each solution as the length of its common prefix with the previous one, and the rest."""

    def _accept_solution(self) -> bool:
        self._output.append((self._common_length, self._path[self._common_length :]))
        self._common_length = len(self._path)
        return True


class OptimizingSearch(CountingSearch):
    """Outputs `(path, cost)` for each solution that is cheaper than `best_cost` and all before it.

    With `stops`, the first such solution ends the search.
    """

    def __init__(self, problem: Problem[Any], path: list[Any], best_cost: Any, stops: bool) -> None:
        super().__init__(problem, path)
        self._best_cost, self._has_bound = best_cost, overrides_method(problem, "bound")
        self._stops = stops

    def _accept_solution(self) -> bool:
        cost = _require_value(self._problem.cost(self._path))
        if self._best_cost is None or cost < self._best_cost:
            self._best_cost = cost
            self._output.append((self._path.copy(), cost))
            return not self._stops
        return True

    def _should_prune(self) -> bool:
        if self._best_cost is None or not self._has_bound:
            return False
        return bool(self._problem.bound(self._path) >= self._best_cost)


def search_subtree(search: CountingSearch) -> int:
    """Search below the path of `search`, and return the number of solutions that it counted."""
    search._expand(0, PROGRESS_SCALE)
    search._poll()
    return search._solution_count


def run_task(search: CountingSearch, indexes: list[int], should_split: bool) -> int:
    """Count the solutions of the node that the candidates at `indexes` lead to.

    With `should_split`, count that node alone and output the indexes of its promising candidates.
    Return `STATE_NOT_RESTORED` if `undo` did not revert `place` at some level. If no task of a tree
    does, then by induction every task began in the state that a sequential search would have had.
    """
    problem, path = search._problem, search._path
    search._solution_count, search._step_budget = 0, INITIAL_STEP_BUDGET
    hashes = []
    for index in indexes:
        hashes.append(hash_state(problem) if search._is_stateful else 0)
        candidate = list(islice(search._read_candidates(problem, path), index + 1))[index]
        problem.place(path, candidate)
        path.append(candidate)
    hashes.append(hash_state(problem) if search._is_stateful else 0)
    if should_split:
        _split_node(search)
    else:
        search._visit(0, 0 if indexes else PROGRESS_SCALE)
    while hashes.pop() == (hash_state(problem) if search._is_stateful else 0):
        if not path:
            return search._solution_count
        problem.undo(path, path.pop())
    return STATE_NOT_RESTORED


def _split_node(search: CountingSearch) -> None:
    problem, path = search._problem, search._path
    if _require_value(problem.is_solution(path)):
        search._solution_count = 1
        if not problem.extend_solutions:
            return
    for index, candidate in enumerate(search._read_candidates(problem, path)):
        if index == 100 * READ_AHEAD:
            raise ValueError
        if _require_value(problem.promising(path, candidate)):
            search._output.append(index)
    search._poll()


def _get_candidates(problem: Problem[Any], path: list[Any]) -> Iterable[Any]:
    return problem.candidates(path)


def _copy_candidates(problem: Problem[Any], path: list[Any]) -> Iterable[Any]:
    candidates = problem.candidates(path)
    if isinstance(candidates, range):
        return candidates
    if isinstance(candidates, (list, tuple, set, dict)):
        return list(candidates)
    prefix = list(islice(candidates, READ_AHEAD))
    if len(prefix) == READ_AHEAD:
        raise ValueError
    return prefix


def _require_value(value: Any) -> Any:
    if value is None:
        raise TypeError
    return value
