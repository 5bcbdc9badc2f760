"""The interface of every search engine. `engines/registry.py` lists the implementations."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import Any, NamedTuple, Protocol, runtime_checkable

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Offers, Problem, Symmetry, SymmetryReduction
from backtrax.core.solution_batch import SolutionBatch, SolutionStream
from backtrax.core.tree import SearchTree


class Capability(Enum):
    """Each value completes the error message "engine='x' cannot ..."."""

    COUNT = "count solutions"  # build_tree
    COUNT_ORBITS = "count symmetry classes"  # build_orbit_trees
    LIST = "list solutions"  # iterate_solutions
    SOLVE = "find one solution"  # solve
    OPTIMIZE = "optimize a cost"  # solve
    BATCH = "solve many instances of one model"  # create_batch_solver
    PROJECT = "project solutions with over="
    DEVICE = "run on a device"


class UnsupportedProblemError(ValueError):
    """The requested engine, or every engine, rejects the query."""


class LongSearchRestart(Exception):
    """A textbook search without side effects has exceeded the compile delay, and needs a new plan.

    Its argument, if any, is a model that was proved to have the same solutions.
    """


class SequentialRestart(Exception):
    """The tasks of a count may not add up to a sequential search, so the planner should run one."""


type TaskStream[Task, Item] = Callable[[Task], Iterable[Item]]
"""Searches one task on a worker thread, and yields its output."""


class TaskScheduler(Protocol):
    fraction_done: float | None
    """Reported to the monitor while the scheduler waits."""

    def chain(self, tasks: Iterable[Any], lookahead: int) -> Iterator[Any]:
        """Yield the output of each task in order, with up to `lookahead` later tasks submitted."""


class SolveOptions(NamedTuple):
    """Controls the search for one solution. Only `propagate` uses more than `on_solution`."""

    hint: Mapping[int, Any] = {}
    """The values to try first, by `Variable.position`."""

    seed: int | None = None
    branching: Sequence[tuple[Sequence[Any], str, str]] = ()
    """Groups of variables, with a variable rule and a value rule: see `engines/cp/search/strategy.py`."""

    on_solution: Callable[[Any], object] | None = None
    """Takes each improving solution, in the form that `solve` returns."""


class SearchState(NamedTuple):
    best_cost: Any
    cost_bound: Any
    """No solution is cheaper. Either field is None if it is unknown."""

    counters: dict[str, int]


class EngineContext(Protocol):
    """The part of `parallel.context.SearchContext` that engines use."""

    monitor: SearchMonitor
    max_threads: int
    requested_engine: str | None
    get_search_state: Callable[[], SearchState] | None
    split_refusal: str | None

    def record_engine(self, name: str, target: str | None = None) -> None: ...

    def create_scheduler(
        self, create_worker: Callable[[SearchMonitor], TaskStream[Any, Any]], thread_count: int
    ) -> AbstractContextManager[TaskScheduler]: ...


class Query[P: Problem[Any]](NamedTuple):
    """What the planner asks of an engine."""

    problem: P
    context: EngineContext
    operation: Capability

    over: Sequence[Any] | None = None
    """Solutions that agree on these variables count as one."""

    is_ordered: bool = False
    """Solutions must come in the order of the candidates."""

    is_offered: bool = False
    """`problem` is, or offered, a textbook problem rather than a `Model`."""

    is_puzzle: bool = False
    """The problem is designed to be solved by deduction."""

    is_sharded: bool = False
    """Other processes must split the tree identically."""

    reduction: SymmetryReduction | None = None
    """An optional shortcut for a count."""

    offers: Offers | None = None
    """Those of the problem as stated."""

    solve_options: SolveOptions = SolveOptions()

    is_long: bool = False
    """A count of `problem` is worth compiling and splitting into tasks before it starts."""

    is_sequential: bool = False
    """It must not be split after all."""

    may_restart: bool = False
    """The planner handles `SequentialRestart`."""

    is_private: bool = False
    """No code outside the search refers to `problem`."""


type BatchOutput = tuple[bytearray, array[int]]
"""The first solution and the solution count of each instance: see `model/instances.py`."""


class BatchSolver(Protocol):
    """Solves instances of one model, counting up to `limit` solutions of each. It is thread-safe."""

    def solve_easy(
        self, givens: bytes, limit: int, failure_limit: int, monitor: SearchMonitor
    ) -> BatchOutput:
        """An instance that exceeds `failure_limit` gets the count `UNSOLVED`."""

    def solve_hard(self, givens: bytes, limit: int, monitor: SearchMonitor) -> BatchOutput | None:
        """Solve one instance, or return None to pass it to the next engine."""


@runtime_checkable
class BatchLister(Protocol):
    """A `BatchSolver` that can also list."""

    def list_easy(
        self, givens: bytes, counts: Sequence[int], failure_limit: int, monitor: SearchMonitor
    ) -> BatchOutput:
        """Return `counts[i]` records for each instance, and its count or `UNSOLVED`."""

    def stream_solutions(self, givens: bytes, monitor: SearchMonitor) -> Iterator[bytearray]:
        """Yield all the records of one solvable instance in chunks, or none if it is too hard."""


type TreeFactory = Callable[[], SearchTree[Any]]
type SolutionCallback = Callable[[Any, Any], object]
"""Takes a path and its cost, which is None if there is no objective."""


class Engine[P: Problem[Any]]:
    """A subclass implements the methods of the capabilities that it declares.

    Every search imports every engine's module, so that module must import its dependencies lazily.
    """

    name: str
    """The value of `engine=`, `--engine` and the JSON key `engine`."""

    capabilities: frozenset[Capability]

    requires_model = True
    """`Query.problem` is the `Network` of the problem's model, rather than the problem as stated."""

    is_complete = True
    """If `solve` reports no solution, there is none."""

    def find_rejection_reason(self, query: Query[P]) -> str | None:
        """Return why this engine cannot answer `query` despite its capabilities, or None if it can."""
        return None

    def is_preferred(self, query: Query[P]) -> bool:
        """Return whether the planner should choose this engine over those after it in the registry."""
        return True

    def build_tree(self, query: Query[P]) -> SearchTree[Any]:
        raise NotImplementedError

    def build_orbit_trees(self, query: Query[P], group: Sequence[Symmetry]) -> list[tuple[TreeFactory, int]]:
        """Return trees of the solutions that symmetries fix, each with its number of symmetries.

        The last is the tree of all solutions.
        """
        raise NotImplementedError

    def iterate_solutions(self, query: Query[P]) -> SolutionStream:
        raise NotImplementedError

    def solve(self, query: Query[P], on_solution: SolutionCallback) -> None:
        """Report solutions of decreasing cost, the last being the answer, even if the search is stopped."""
        for item in self.iterate_solutions(query):
            on_solution(next(item.iterate_paths()) if isinstance(item, SolutionBatch) else item, None)
            return

    def create_batch_solver(self, query: Query[P]) -> BatchSolver:
        raise NotImplementedError
