"""Detects that the consumer of `solutions` has changed state that the search reads."""

import timeit
from copy import copy
from operator import itemgetter
from types import CellType
from typing import Any

from backtrax.engines.compiled.reachability import Reachability


class StateGuard:
    """A shallow copy of every shared container and variable, compared in one pass."""

    def __init__(self, reachability: Reachability) -> None:
        self._live: list[Any] = list(reachability.shared_containers)
        self._copies: list[Any] = list(map(copy, self._live))
        self._variables = [
            (owner, name)
            for owner, name in reachability.variables
            if not isinstance(owner, dict) or name in owner  # a built-in is not guarded
        ]
        self._values = list(map(_read_variable, self._variables))
        names_by_namespace: dict[int, tuple[Any, list[str]]] = {}
        for owner, name in self._variables:
            if isinstance(owner, CellType):
                self._live.append(owner)
                self._copies.append(CellType(owner.cell_contents))
            else:
                namespace = owner if isinstance(owner, dict) else vars(owner)
                names_by_namespace.setdefault(id(owner), (namespace, []))[1].append(name)
        self._lookups = [
            (getter := itemgetter(*names), namespace, getter(namespace))
            for namespace, names in names_by_namespace.values()
        ]

    def is_unchanged(self) -> bool:
        try:
            for getter, namespace, values in self._lookups:
                if getter(namespace) != values:
                    return False
            return self._live == self._copies
        except Exception:  # a variable was deleted, or its new value does not compare
            return False

    def measure_seconds(self) -> float:
        """Return the duration of `is_unchanged`."""
        return min(timeit.repeat(self.is_unchanged, repeat=3, number=1))

    def swap(self) -> None:
        """Exchange the current state with the saved one."""
        for index, (container, saved_copy) in enumerate(zip(self._live, self._copies, strict=True)):
            if not isinstance(container, CellType) and _is_different(container, saved_copy):
                self._copies[index] = copy(container)
                container.clear()
                if isinstance(container, dict):
                    dict.update(container, saved_copy)
                else:
                    (container.update if isinstance(container, set) else container.extend)(saved_copy)
        values, self._values = self._values, list(map(_read_variable, self._variables))
        for (owner, name), value, current_value in zip(self._variables, values, self._values, strict=True):
            if value is current_value:
                continue
            if isinstance(owner, dict):
                owner[name] = value
            else:
                setattr(owner, "cell_contents" if isinstance(owner, CellType) else name, value)


def _is_different(first: object, second: object) -> bool:
    try:
        return first != second
    except Exception:
        return True


def _read_variable(variable: tuple[Any, str]) -> Any:
    owner, name = variable
    if isinstance(owner, CellType):
        return owner.cell_contents
    return (owner if isinstance(owner, dict) else vars(owner)).get(name)
