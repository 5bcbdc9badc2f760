"""Keeps the state that `place` and `undo` mutate consistent across searches.

Each search has a deep copy of the problem, but globals, class attributes and closures are not copied.
"""

import threading
from contextlib import suppress
from typing import Any, Protocol, Self


class SupportsUndo(Protocol):
    def place(self, path: list[Any], candidate: Any) -> None: ...

    def undo(self, path: list[Any], candidate: Any) -> None: ...


class _SuspendedSearches(threading.local):
    def __init__(self) -> None:
        self.by_problem_type: dict[type, Placements] = {}
        """The search that is suspended at a solution with its placements applied. There is at most one."""


_suspended = _SuspendedSearches()


class Placements:
    """The candidates that one search has placed, which are those of `path`. On exit, all are undone."""

    def __init__(self, problem: SupportsUndo, path: list[Any]) -> None:
        self._problem, self._path = problem, path
        self._retracted_path: list[Any] = []
        self._registry: dict[type, Placements] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._unregister()
        with suppress(Exception):  # `path` is empty unless another exception is already propagating
            self.retract()

    def suspend(self) -> None:
        """Let another search of the same problem type call `retract` until `resume` is called."""
        retract_suspended_search(self._problem)
        self._registry = _suspended.by_problem_type
        self._registry[type(self._problem)] = self

    def resume(self) -> None:
        if not self._unregister():
            retract_suspended_search(self._problem)
            while self._retracted_path:
                candidate = self._retracted_path.pop()
                self._problem.place(self._path, candidate)
                self._path.append(candidate)

    def retract(self) -> None:
        while self._path:
            self._retracted_path.append(candidate := self._path.pop())
            self._problem.undo(self._path, candidate)

    def _unregister(self) -> bool:
        is_registered = self._registry.get(type(self._problem)) is self
        if is_registered:
            del self._registry[type(self._problem)]
        return is_registered


def retract_suspended_search(problem: SupportsUndo) -> None:
    """Undo the placements of a suspended generator of solutions, which may share state with `problem`."""
    if placements := _suspended.by_problem_type.pop(type(problem), None):
        placements.retract()
