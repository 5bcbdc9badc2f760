"""Searches subtrees of a Python search in machine code, in order and with their side effects.

Each subtree is a transaction: the state is copied to native memory, and written back only if the subtree
ends normally. After an exception, an overflow or a `print`, Python searches that node itself.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from time import monotonic, process_time, thread_time
from typing import Any

from backtrax.compiler.errors import AbortError, FallbackError, IntegerOverflowError, UnsupportedError
from backtrax.core.engine import Capability, Query
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, is_stateful
from backtrax.engines.branch_and_bound import Incumbent
from backtrax.engines.compiled import driver
from backtrax.engines.compiled.effects import QUERY_METHODS, prove_no_side_effects
from backtrax.engines.compiled.guard import StateGuard
from backtrax.engines.compiled.reachability import Reachability
from backtrax.engines.compiled.thread import NativeProgram, NativeThread

ASSUMED_SPEEDUP = 20
INITIAL_COPY_SECONDS = 0.003  # of one transaction, until it has been measured
MAX_GUARD_SECONDS = 0.1  # beyond the time that Python would take; many solutions of a large state exceed it
MAX_ABORTS = 8  # beyond the number of completed subtrees
OVERHEAD_SECONDS, OVERHEAD_PER_PYTHON_SECOND = 1.0, 0.1
"""Compiling and copying may take this long, plus a fraction of the time that Python would have taken."""

type Poll = Callable[[float | None], None]


@dataclass(slots=True)
class _Ancestor:
    entry_seconds: float
    child_count: int


class Offloader:
    """`solution_count` has the solutions that a count found natively. The other operations yield theirs."""

    def __init__(self, query: Query[Problem[Any]], monitor: SearchMonitor) -> None:
        self._problem, self._context, self._operation = query.problem, query.context, query.operation
        self._is_private, self._monitor = query.is_private, monitor
        self._is_observed = self._operation is Capability.LIST or bool(query.solve_options.on_solution)
        """Other code runs at each solution, and may read or change the state."""

        self.has_run = False
        self.solution_count = 0
        self.best_cost: Any = None
        self.repeated_count = 0
        """The number of solutions that Python is about to find again."""

        self.stale_guard: StateGuard | None = None
        """Has the consumer's state, which must be swapped in once `repeated_count` reaches 0."""

        self._has_side_effects, self._is_wide = self._find_reachability() is None, False
        self._next_solution: list[Any] = []
        self._ancestors: list[_Ancestor] = []
        self._copy_seconds, self._overhead_seconds = INITIAL_COPY_SECONDS, 0.0
        self._resume_time, self._python_seconds = monotonic(), 0.0
        """How long Python alone would have taken so far."""

        self._abort_balance = 0

    def _find_reachability(self) -> Reachability | None:
        names = (*QUERY_METHODS, "cost", "bound") if self._operation is Capability.OPTIMIZE else QUERY_METHODS
        try:
            return prove_no_side_effects(self._problem, names, self._is_private)
        except UnsupportedError:
            return None

    def is_worthwhile(self, path: list[Any]) -> bool:
        """Call this for every node. It predicts the time of the subtree from the mean of its siblings."""
        now, depth, ancestors = monotonic(), len(path), self._ancestors
        self._python_seconds += now - self._resume_time
        self._resume_time = now
        while len(ancestors) < depth:  # entered before this object existed
            ancestors.append(_Ancestor(0.0, 1))
        ancestors[depth:] = [_Ancestor(self._python_seconds, 0)]
        if depth:
            parent = ancestors[-2]
            parent.child_count += 1
            if self._python_seconds - parent.entry_seconds < self._copy_seconds * max(
                parent.child_count - 1, 1
            ):
                return False
            if self._next_solution[depth - 1 : depth] == path[-1:]:
                return False
        return self._overhead_seconds < OVERHEAD_SECONDS + OVERHEAD_PER_PYTHON_SECOND * self._python_seconds

    def search_subtree(self, path: list[Any], poll: Poll) -> Generator[Any, None, bool]:
        """Return whether the subtree is done. Raises `UnsupportedError` if no other is worth trying."""
        self._next_solution = []
        while True:
            try:
                is_done = yield from self._run_transaction(path, poll)
            except AbortError as error:
                if isinstance(error, IntegerOverflowError) and not (self._is_wide or self.repeated_count):
                    self._is_wide = True
                    continue
                self._abort_balance += 1
                if self._abort_balance > MAX_ABORTS:
                    raise UnsupportedError(error.reason, error.line) from None
                return False
            finally:
                self._resume_time = monotonic()
            self._abort_balance -= is_done
            return is_done

    def _create_search(self, path: list[Any]) -> driver.CountingSearch:
        match self._operation:
            case Capability.COUNT:
                return driver.CountingSearch(self._problem, path)
            case Capability.OPTIMIZE:
                return driver.OptimizingSearch(self._problem, path, self.best_cost, self._is_observed)
            case Capability.LIST if not self._has_side_effects:
                return driver.ListingSearch(self._problem, path)
        return driver.FirstSolutionSearch(self._problem, path)

    def _run_transaction(self, path: list[Any], poll: Poll) -> Generator[Any, None, bool]:
        start_time, reachability = process_time(), None
        if self._operation is Capability.LIST and not self._has_side_effects:
            self._has_side_effects = (reachability := self._find_reachability()) is None
        search = self._create_search(path.copy())
        writes_back = self._has_side_effects or is_stateful(self._problem)
        program = NativeProgram(driver.search_subtree, (search,), writes_back, self._is_wide)
        was_compiled = program.executable.is_compiled
        program.load(self._monitor)
        thread, call_time = NativeThread(program), process_time()
        if was_compiled:
            self._copy_seconds = 2 * (call_time - start_time)  # also the import and the write-back
        self._overhead_seconds += call_time - start_time + self._copy_seconds
        self.has_run = True
        self._context.record_engine("compiled")
        try:
            if reachability:
                return (yield from self._stream_solutions(thread, search, StateGuard(reachability), poll))
            return (yield from self._await_result(thread, search, poll))
        finally:
            thread.close()
            self._python_seconds += ASSUMED_SPEEDUP * max(
                process_time() - call_time - self._copy_seconds / 2, 0
            )

    def _await_result(
        self, thread: NativeThread, search: driver.CountingSearch, poll: Poll
    ) -> Generator[Any, None, bool]:
        """Only the last output matters: it is the first solution, or the cheapest."""
        output: list[Any] = []
        interruption = None
        try:
            for batch in thread.call((search,)):
                output = batch or output
                poll(thread.fraction_done)
        except BaseException as error:
            if not thread.is_running:
                raise
            interruption, output = error, thread.stop() or output
        if self._is_observed and output:  # Python must reach that solution itself
            if interruption:
                raise interruption
            self._next_solution = output[0][0] if self._operation is Capability.OPTIMIZE else output[0]
            return False
        thread.write_back()
        self.solution_count += thread.result or 0
        if output and self._operation is Capability.OPTIMIZE:
            yield Incumbent(*output[-1])
        if interruption:
            raise interruption
        if output and self._operation is Capability.SOLVE:
            yield output[0]
        return True

    def _stream_solutions(
        self, thread: NativeThread, search: driver.CountingSearch, guard: StateGuard, poll: Poll
    ) -> Generator[Any, None, bool]:
        """The native search runs ahead of the consumer, which is valid while that changes nothing."""
        yielded_count, monitor, path = 0, self._monitor, list[Any]()
        guard_seconds, other_seconds = guard.measure_seconds(), process_time() - thread_time()
        try:
            for batch in thread.call((search,)):
                poll(thread.fraction_done)
                native_seconds = process_time() - thread_time() - other_seconds
                is_too_slow = (
                    yielded_count + len(batch)
                ) * guard_seconds > MAX_GUARD_SECONDS + ASSUMED_SPEEDUP * native_seconds
                for common_length, suffix in batch:
                    path[common_length:] = suffix
                    yielded_count += 1
                    yield path.copy()
                    if is_too_slow or not guard.is_unchanged():
                        self.repeated_count += yielded_count
                        self._has_side_effects, self.stale_guard = True, guard
                        guard.swap()
                        return False
                    if monitor.is_due:
                        poll(thread.fraction_done)
        except FallbackError:
            self.repeated_count += yielded_count
            raise
        finally:
            if thread.is_running:
                thread.stop()
        thread.write_back()
        return True
