"""The `walk` engine: depth-first search through the textbook methods of any problem."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from itertools import islice, pairwise
from numbers import Number
from operator import itemgetter
from typing import Any, NamedTuple

from backtrax.core.engine import Capability, Engine, Query, SolutionCallback
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, copy_if_stateful, is_stateful
from backtrax.core.solution_batch import SolutionStream
from backtrax.core.state import Placements
from backtrax.core.tree import TreeWorker
from backtrax.engines.branch_and_bound import run_branch_and_bound
from backtrax.engines.dfs import run_dfs
from backtrax.util.validation import build_missing_return_error

MAX_CANDIDATES = 1_000_000
MAX_KEY_DEPTH = 4  # of containers and objects nested in a candidate
NODES_PER_TIME_SLICE = 32


class DfsEngine(Engine[Problem[Any]]):
    name = "walk"
    capabilities = frozenset({Capability.COUNT, Capability.LIST, Capability.SOLVE, Capability.OPTIMIZE})
    requires_model = False

    def build_tree(self, query: Query[Problem[Any]]) -> DfsTree:
        return DfsTree(query.problem, is_canonical=query.is_sharded)

    def iterate_solutions(self, query: Query[Problem[Any]]) -> SolutionStream:
        return run_dfs(query.problem, query.context.monitor)

    def solve(self, query: Query[Problem[Any]], on_solution: SolutionCallback) -> None:
        if query.operation is Capability.SOLVE:
            super().solve(query, on_solution)
        else:
            for path, cost in run_branch_and_bound(query.problem, query.context.monitor):
                on_solution(path, cost)


class DfsTask(NamedTuple):
    path: tuple[Any, ...] = ()
    indexes: tuple[int, ...] = ()
    """The index of each step of `path` among its candidates."""

    is_single_solution: bool = False
    """The task is the solution `path` without its extensions."""


class DfsTree:
    """A `SearchTree` with no fingerprint, since Python methods may depend on anything.

    With `is_canonical`, subtasks are sorted by value, so shards agree even if `candidates` returns
    another order in each process. A node whose candidates have no such order is not split.
    """

    releases_gil = False

    def __init__(self, problem: Problem[Any], is_canonical: bool = False) -> None:
        self._problem, self.is_canonical = problem, is_canonical

    def describe_engine(self) -> tuple[str, None]:
        return DfsEngine.name, None

    def compute_fingerprint(self) -> bytes | None:
        return None

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        """Always count, since a thread pool cannot speed up Python methods."""
        return sum(1 for _ in run_dfs(copy_if_stateful(self._problem), monitor))

    def choose_variable_order(self) -> list[int]:
        return []

    def build_root_tasks(self, variable_order: Sequence[int], monitor: SearchMonitor) -> list[DfsTask]:
        return [DfsTask()]

    def get_depth(self, task: DfsTask) -> int:
        return len(task.path) + task.is_single_solution

    def estimate_log_size(self, task: DfsTask) -> int:
        """Where candidates continue from the previous choice, as in subsets, low indexes leave the most."""
        return -sum(task.indexes)

    def serialize_task(self, task: DfsTask) -> bytes:
        return ascii((list(map(build_sort_key, task.path)), *task[1:])).encode()

    def create_worker(self) -> TreeWorker[DfsTask]:
        return DfsWorker(copy_if_stateful(self._problem), self.is_canonical)


class DfsWorker:
    """Leaves no placement pending once `split` returns, or the iterator from `count` is closed."""

    def __init__(self, problem: Problem[Any], is_canonical: bool) -> None:
        self._problem, self._is_canonical = problem, is_canonical

    def split(self, task: DfsTask) -> list[DfsTask] | None:
        if task.is_single_solution:
            return None
        problem = self._problem
        with place_path(problem, task.path) as path:
            is_solution = call_predicate(problem.is_solution, path)
            if is_solution and not problem.extend_solutions:
                return None
            if (iterable := problem.candidates(path)) is None:
                raise build_missing_return_error(problem.candidates, "the candidates, or [],")
            candidates = list(islice(iterable, MAX_CANDIDATES + 1))
            if len(candidates) > MAX_CANDIDATES:
                raise ValueError(f"a path with over {MAX_CANDIDATES:,} candidates cannot be split or probed")
            children = [
                pair for pair in enumerate(candidates) if call_predicate(problem.promising, path, pair[1])
            ]
        if self._is_canonical:
            if (sorted_candidates := sort_by_value(map(itemgetter(1), children))) is None:
                return None
            children = list(enumerate(sorted_candidates))
        return [task._replace(is_single_solution=True)] * is_solution + [
            DfsTask((*task.path, candidate), (*task.indexes, index)) for index, candidate in children
        ]

    def count(self, task: DfsTask) -> Iterator[int]:
        if task.is_single_solution:
            yield 1
            return
        subtree = _Subtree(self._problem, task.path)
        for _ in run_dfs(subtree):
            yield subtree.take_count()
        yield subtree.take_count()


class _Subtree(Problem[Any]):
    """Counts the solutions below `prefix`. It ends each time slice by making `run_dfs` yield."""

    extend_solutions = True

    def __init__(self, problem: Problem[Any], prefix: Sequence[Any]) -> None:
        self._problem, self._prefix = problem, prefix
        self._solution_count, self._node_count, self._is_leaf = 0, 0, False
        for name in ["promising", "place", "undo"] if is_stateful(problem) else ["promising"]:
            setattr(self, name, getattr(problem, name))

    def is_solution(self, path: list[Any]) -> bool:
        is_solution = len(path) >= len(self._prefix) and call_predicate(self._problem.is_solution, path)
        self._solution_count += is_solution
        self._is_leaf = is_solution and not self._problem.extend_solutions
        self._node_count += 1
        return not self._node_count % NODES_PER_TIME_SLICE

    def candidates(self, path: list[Any]) -> Iterable[Any]:
        if len(path) < len(self._prefix):
            return [self._prefix[len(path)]]
        return () if self._is_leaf else self._problem.candidates(path)

    def take_count(self) -> int:
        count, self._solution_count = self._solution_count, 0
        return count


@contextmanager
def place_path(problem: Problem[Any], steps: Iterable[Any]) -> Iterator[list[Any]]:
    """Place `steps` and yield the path. They are undone on exit."""
    path: list[Any] = []
    if not is_stateful(problem):
        yield list(steps)
        return
    with Placements(problem, path):
        for step in steps:
            problem.place(path, step)
            path.append(step)
        yield path


def call_predicate(method: Callable[..., object], *arguments: Any) -> bool:
    if (result := method(*arguments)) is None:
        raise build_missing_return_error(method, "True or False")
    return bool(result)


def sort_by_value(candidates: Iterable[Any]) -> list[Any] | None:
    """Return None if two unequal candidates have the same key."""
    keyed_candidates = sorted(
        ((build_sort_key(candidate), candidate) for candidate in candidates), key=itemgetter(0)
    )
    is_ambiguous = any(
        key == next_key and (first_candidate == second_candidate) is not True
        for (key, first_candidate), (next_key, second_candidate) in pairwise(keyed_candidates)
    )
    return None if is_ambiguous else [candidate for _, candidate in keyed_candidates]


def build_sort_key(value: Any, depth: int = MAX_KEY_DEPTH) -> str:
    """Return a description of `value` that depends on neither hash values nor memory addresses."""
    if isinstance(value, Enum):
        return f"{type(value).__qualname__}.{value.name}"
    if isinstance(value, str | bytes | Number | range | None):
        return ascii(value)
    if not depth:
        return ""
    if isinstance(value, tuple | list):
        return str([build_sort_key(item, depth - 1) for item in value])
    if isinstance(value, set | frozenset | dict):
        items = value.items() if isinstance(value, dict) else value
        return str(sorted(build_sort_key(item, depth - 1) for item in items))
    if name := getattr(value, "__qualname__", None):  # a class or a function
        return str(name)
    attributes = getattr(value, "__dict__", None) or {
        slot: getattr(value, slot, None) for slot in getattr(value, "__slots__", ())
    }
    return type(value).__qualname__ + build_sort_key(attributes, depth)
