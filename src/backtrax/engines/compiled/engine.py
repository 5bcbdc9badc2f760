"""The `compiled` engine. A search starts in Python, so a short one never loads the compiler."""

import gc
import math
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from time import monotonic, thread_time
from types import ModuleType
from typing import Any

from backtrax.core.engine import (
    Capability,
    Engine,
    LongSearchRestart,
    Query,
    SolutionCallback,
    UnsupportedProblemError,
)
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, copy_if_stateful
from backtrax.core.solution_batch import SolutionStream
from backtrax.core.tree import SearchTree, TreeWorker
from backtrax.engines.branch_and_bound import run_branch_and_bound
from backtrax.engines.dfs import run_dfs
from backtrax.engines.dfs_tree import DfsEngine, DfsTask, DfsTree
from backtrax.model.network import Network
lazy from backtrax.compiler.errors import UnsupportedError
lazy from backtrax.engines.compiled.effects import prove_no_side_effects
lazy from backtrax.engines.compiled.offload import Offloader
lazy from backtrax.engines.compiled.pairwise.model import PairwiseModel, find_pairwise_model
lazy from backtrax.engines.compiled.tree import CompiledTree

PROOF_DELAY_SECONDS, COMPILE_DELAY_SECONDS = 0.03, 0.25
MIN_REFERENCE_BUDGET, COPY_SECONDS_PER_REFERENCE = 10_000, 5e-6
MAX_EARLY_TABLE_ENTRIES = 100_000  # a larger table waits for COMPILE_DELAY_SECONDS


class CompiledEngine(Engine[Problem[Any]]):
    name = "compiled"
    capabilities = DfsEngine.capabilities
    requires_model = False

    def find_rejection_reason(self, query: Query[Problem[Any]]) -> str | None:
        return "it needs a Problem, not a Model" if isinstance(query.problem, Network) else None

    def build_tree(self, query: Query[Problem[Any]]) -> SearchTree[Any]:
        if not query.is_long or query.is_sequential:
            return SequentialTree(query)
        try:
            tree = CompiledTree(
                copy_if_stateful(query.problem), query.context.monitor, query.is_sharded, query.may_restart
            )
            tree.probe(query.context.monitor)
        except UnsupportedError as error:
            query.context.split_refusal = _describe(error)
            return SequentialTree(query)
        return tree

    def iterate_solutions(self, query: Query[Problem[Any]]) -> SolutionStream:
        delegate = _Delegate(query)
        with closing(run_dfs(query.problem, query.context.monitor, delegate=delegate)) as solutions:
            try:
                for solution in solutions:
                    if not ((offloader := delegate.offloader) and offloader.repeated_count):
                        yield solution
                        continue
                    offloader.repeated_count -= 1
                    if not offloader.repeated_count:
                        delegate.restore_consumer_state()
            finally:
                delegate.restore_consumer_state()

    def solve(self, query: Query[Problem[Any]], on_solution: SolutionCallback) -> None:
        if query.operation is Capability.SOLVE:
            super().solve(query, on_solution)
            return
        delegate = _Delegate(query)
        for path, cost in run_branch_and_bound(query.problem, query.context.monitor, delegate=delegate):
            delegate.best_cost = cost
            on_solution(path, cost)


class SequentialTree(DfsTree):
    """Counts in the order of the search, natively once compiling is faster. Its tasks run in Python."""

    def __init__(self, query: Query[Problem[Any]]) -> None:
        super().__init__(query.problem, is_canonical=query.is_sharded)
        self._query, self._engine_name = query, DfsEngine.name

    def describe_engine(self) -> tuple[str, None]:
        return self._engine_name, None

    def count_if_small(self, monitor: SearchMonitor) -> int:
        delegate = _Delegate(
            self._query._replace(problem=(problem := copy_if_stateful(self._problem))), monitor
        )
        count = sum(1 for _ in run_dfs(problem, monitor, delegate=delegate))
        if delegate.offloader and delegate.offloader.has_run:
            self._engine_name = CompiledEngine.name
            count += delegate.offloader.solution_count
        return count

    def create_worker(self) -> TreeWorker[DfsTask]:
        if not self._query.is_long and _is_restartable(self._problem):  # an estimate that needs samples
            raise LongSearchRestart(find_pairwise_model(self._problem, self._query.context.monitor))
        return super().create_worker()


class _Delegate:
    """The `SubtreeDelegate` of one search. It first tries the pairwise proof, and later the compiler."""

    def __init__(self, query: Query[Problem[Any]], monitor: SearchMonitor | None = None) -> None:
        self._query, self._monitor = query, monitor or query.context.monitor
        self._is_requested = query.context.requested_engine is not None
        self._may_restart = query.operation in (Capability.COUNT, Capability.SOLVE) and not query.is_long
        self._delays = (
            [] if self._is_requested or query.is_long else [PROOF_DELAY_SECONDS, COMPILE_DELAY_SECONDS]
        )
        self._start_cpu_time = thread_time()
        self.next_time = monotonic() + self._delays[0] if self._delays else 0.0
        self.offloader: Offloader | None = None
        self.best_cost: Any = None
        query.context.record_engine(DfsEngine.name)

    def search_subtree(
        self, path: list[Any], poll: Callable[[float | None], None]
    ) -> Generator[Any, None, bool]:
        if self._delays and not self._advance_stage():
            return False
        offloader = self.offloader = self.offloader or Offloader(self._query, self._monitor)
        if not offloader.is_worthwhile(path):
            return False
        offloader.best_cost = self.best_cost
        try:
            return (yield from offloader.search_subtree(path, poll))
        except UnsupportedError as error:
            if self._is_requested and not offloader.has_run:
                operation = self._query.operation.value
                raise UnsupportedProblemError(
                    f"engine='compiled' cannot {operation} for this problem: {_describe(error)}"
                ) from None
            self.next_time = math.inf
            return False

    def restore_consumer_state(self) -> None:
        if self.offloader and (guard := self.offloader.stale_guard):
            self.offloader.stale_guard = None
            guard.swap()

    def _advance_stage(self) -> bool:
        """Return whether it is time to compile. Only CPU time counts, so a paused search stays short."""
        cpu_seconds, problem = thread_time() - self._start_cpu_time, self._query.problem
        if cpu_seconds >= self._delays[0] and _exceeds_size(problem, cpu_seconds):
            self._delays = [max(delay, 2 * cpu_seconds) for delay in self._delays]
        elif cpu_seconds >= self._delays[0]:
            del self._delays[0]
            if self._may_restart and (model := self._find_model()):
                raise LongSearchRestart(model)
        if self._delays:
            self.next_time = monotonic() + self._delays[0] - cpu_seconds
            return False
        if self._may_restart and self._query.operation is Capability.COUNT and _is_restartable(problem):
            raise LongSearchRestart
        return True

    def _find_model(self) -> PairwiseModel | None:
        if self._delays:
            return find_pairwise_model(self._query.problem, self._monitor, MAX_EARLY_TABLE_ENTRIES)
        return find_pairwise_model(self._query.problem, self._monitor)


def _exceeds_size(problem: Problem[Any], cpu_seconds: float) -> bool:
    """Return whether copying the state of `problem` would take longer than the search has so far."""
    level, visited_ids = [problem], set[int]()
    reference_budget = MIN_REFERENCE_BUDGET + cpu_seconds / COPY_SECONDS_PER_REFERENCE
    while level:
        visited_ids.update(map(id, level))
        references = gc.get_referents(*level)
        if (reference_budget := reference_budget - len(references)) < 0:
            return True
        unvisited_objects = {id(value): value for value in references if id(value) not in visited_ids}
        level = [
            value
            for value in unvisited_objects.values()
            if not (callable(value) or type(value) is ModuleType)
        ]
    return False


def _is_restartable(problem: Problem[Any]) -> bool:
    with suppress(UnsupportedError):
        prove_no_side_effects(problem)
        return True
    return False


def _describe(error: UnsupportedError) -> str:
    return f"{error.reason} (line {error.line})" if error.line else error.reason
