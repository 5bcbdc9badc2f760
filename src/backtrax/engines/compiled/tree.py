"""The search tree of a problem without side effects, whose tasks run in machine code in any order."""

import pickle
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from threading import Lock
from time import process_time
from typing import Any

from backtrax.compiler.errors import AbortError, FallbackError, IntegerOverflowError, UnsupportedError
from backtrax.compiler.source import definitions_by_code
from backtrax.core.engine import SequentialRestart
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, copy_if_stateful
from backtrax.engines.compiled import driver
from backtrax.engines.compiled.effects import prove_no_side_effects
from backtrax.engines.compiled.thread import NativeProgram, NativeThread
from backtrax.engines.dfs_tree import DfsTask, DfsTree, DfsWorker, build_sort_key, place_path
lazy from backtrax.engines.compiled.pickling import pickle_by_value

PROBE_SECONDS, MAX_PROBE_FACTOR = 0.05, 10
"""The probe continues while it is on course to finish within their product, which splitting would cost."""
NOT_RESTORED = "`undo` does not restore the state exactly as it was before `place`"


class CompiledTree(DfsTree):
    """A task's path has the index of each step among its candidates, so it is plain data. With
    `is_canonical`, it has the values instead, and Python splits it exactly as in a `DfsTree`.

    Raises `UnsupportedError` if the tree cannot be split safely. If that shows only during the count,
    workers raise `SequentialRestart` if `may_restart`, and otherwise continue in Python or fail.
    """

    releases_gil = True

    def __init__(
        self, problem: Problem[Any], monitor: SearchMonitor, is_canonical: bool, may_restart: bool = False
    ) -> None:
        super().__init__(problem, is_canonical)
        self.may_restart = may_restart
        self._reachability = prove_no_side_effects(problem)
        self.search = driver.CountingSearch(problem, [])
        self._programs: dict[bool, NativeProgram] = {}
        self._lock = Lock()
        """Held while Python reads or changes the state of the problem."""

        self.get_program(is_wide=False).load(monitor)
        self._small_count: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Send the user's code by value, with its syntax trees, so that workers need none of it."""
        functions = self._reachability.functions
        definitions = [(function.__code__, definition) for function, definition in functions.items()]
        pickled_problem = pickle_by_value(
            (self._problem, definitions), {str(function.__module__) for function in functions}
        )
        return _restore_tree, (pickled_problem, self.is_canonical, self.compute_fingerprint())

    def get_program(self, is_wide: bool) -> NativeProgram:
        with self._lock:
            if is_wide not in self._programs:
                arguments = self.search, [0], False
                self._programs[is_wide] = NativeProgram(driver.run_task, arguments, is_wide=is_wide)
            return self._programs[is_wide]

    def create_python_worker(self) -> DfsWorker:
        with self._lock:
            return DfsWorker(copy_if_stateful(self._problem), self.is_canonical)

    def find_values(self, task: DfsTask) -> tuple[Any, ...]:
        if self.is_canonical:
            return task.path
        with self._lock, place_path(self._problem, ()) as path:
            for index in task.path:
                self._place(path, next(islice(self._problem.candidates(path), index, None)))
            return tuple(path)

    def find_indexes(self, task: DfsTask) -> list[int]:
        if not self.is_canonical:
            return list(task.path)
        indexes = []
        with self._lock, place_path(self._problem, ()) as path:
            for value in task.path:
                key = build_sort_key(value)
                index, candidate = next(
                    (index, candidate)
                    for index, candidate in enumerate(self._problem.candidates(path))
                    if build_sort_key(candidate) == key and self._problem.promising(path, candidate)
                )
                indexes.append(index)
                self._place(path, candidate)
        return indexes

    def _place(self, path: list[Any], candidate: Any) -> None:
        self._problem.place(path, candidate)
        path.append(candidate)

    def probe(self, monitor: SearchMonitor) -> None:
        """Search briefly, and raise `UnsupportedError` if that aborts or does not restore the state."""
        worker = self.create_worker()
        start_time = process_time()
        try:
            for _ in (slices := worker.run_natively(DfsTask(), should_split=False)):
                if monitor.is_due:
                    monitor.poll()
                if process_time() - start_time > PROBE_SECONDS * (
                    1 + MAX_PROBE_FACTOR * worker.fraction_done
                ):
                    slices.close()
                    break
            else:
                self._small_count = worker.result
        except AbortError as error:
            raise UnsupportedError(error.reason, error.line) from None
        if worker.result == driver.STATE_NOT_RESTORED:
            raise UnsupportedError(NOT_RESTORED)

    def describe_engine(self) -> tuple[str, None]:
        return "compiled", None

    def compute_fingerprint(self) -> bytes:
        interface = self.get_program(is_wide=False).executable.interface
        seed_hash = hash("compiled") if interface.depends_on_hash_seed else 0
        return b"compiled %d " % seed_hash + self._reachability.compute_digest()

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        return self._small_count

    def create_worker(self) -> CompiledWorker:
        return CompiledWorker(self)


def _restore_tree(data: bytes, is_canonical: bool, fingerprint: bytes) -> CompiledTree:
    problem, definitions = pickle.loads(data)
    definitions_by_code.update(definitions)
    tree = CompiledTree(problem, SearchMonitor(), is_canonical)
    if tree.compute_fingerprint() != fingerprint:
        raise ValueError(
            "a worker's copy of the problem differs from the client's: if its code iterates over a set, "
            "sort the set, or give all processes the same PYTHONHASHSEED"
        )
    return tree


class CompiledWorker:
    def __init__(self, tree: CompiledTree) -> None:
        self._tree, self._is_wide = tree, False
        self._thread: NativeThread | None = None
        self._canonical_worker = tree.create_python_worker() if tree.is_canonical else None
        self.result: int | None = None
        self.fraction_done = 0.0

    def split(self, task: DfsTask) -> list[DfsTask] | None:
        if task.is_single_solution:
            return None
        if self._canonical_worker:
            return self._canonical_worker.split(task)
        try:
            indexes = [index for batch in self.run_natively(task, should_split=True) for index in batch]
        except FallbackError:
            worker, python_task = self._prepare_fallback(task)
            subtasks = worker.split(python_task) or [python_task._replace(is_single_solution=True)]
            return [subtask._replace(path=subtask.indexes) for subtask in subtasks]
        self._verify_state()
        children = [DfsTask(steps := (*task.indexes, index), steps) for index in indexes]
        return [task._replace(is_single_solution=True)] * (self.result or 0) + children

    def count(self, task: DfsTask) -> Iterator[int]:
        if task.is_single_solution:
            yield 1
            return
        with suppress(FallbackError):
            for _ in self.run_natively(task, should_split=False):
                yield 0
            self._verify_state()
            yield self.result or 0
            return
        worker, python_task = self._prepare_fallback(task)
        yield from worker.count(python_task)

    def run_natively(self, task: DfsTask, should_split: bool) -> Generator[list[int]]:
        """Yield the output of `driver.run_task`, and then set `result`."""
        indexes = self._tree.find_indexes(task)
        while True:
            thread = self._thread or NativeThread(self._tree.get_program(self._is_wide))
            self._thread, output = None, []
            try:
                for batch in thread.call((self._tree.search, indexes, should_split)):
                    output += batch
                    self.fraction_done = thread.fraction_done or 0.0
                    yield []
            except IntegerOverflowError:
                if self._is_wide:
                    raise
                self._is_wide = True
                continue
            finally:
                if thread.is_running:
                    thread.stop()
                self.result = thread.result
                if thread.result not in (None, driver.STATE_NOT_RESTORED):
                    self._thread = thread
            yield output
            return

    def _verify_state(self) -> None:
        if self.result == driver.STATE_NOT_RESTORED:
            if self._tree.may_restart:
                raise SequentialRestart
            raise ValueError(f"this count cannot be split into tasks: {NOT_RESTORED}")

    def _prepare_fallback(self, task: DfsTask) -> tuple[DfsWorker, DfsTask]:
        if self._tree.may_restart:  # so that an exception is the first in the order of the search
            raise SequentialRestart
        return self._tree.create_python_worker(), task._replace(path=self._tree.find_values(task))
