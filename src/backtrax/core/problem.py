"""The interface between a problem and a search.

path       the choices made so far: a node of the state-space tree
candidate  a choice that might come next
promising  a candidate that may still lead to a solution; the others are pruned
solution   a path that answers the problem
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from inspect import CO_COROUTINE, CO_GENERATOR
from typing import Any, NamedTuple

from backtrax.core.state import retract_suspended_search
lazy from backtrax.core.picture import Picture


class Problem[Candidate](ABC):
    """Subclass this with `candidates`, `promising` and `is_solution`. The rest is optional.

    Every method receives the search's own `path`: read it, but do not mutate or store it.
    """

    extend_solutions: bool = False
    """Set this if a solution can be extended to another, as subsets can."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    @abstractmethod
    def candidates(self, path: list[Candidate]) -> Iterable[Candidate]:
        """The choices that might follow `path`, in the order to try them."""

    def promising(self, path: list[Candidate], candidate: Candidate) -> bool:
        """Can `path` followed by `candidate` still lead to a solution? False prunes it."""
        return True

    @abstractmethod
    def is_solution(self, path: list[Candidate]) -> bool: ...

    def place(self, path: list[Candidate], candidate: Candidate) -> None:
        """Update your own state, just before `candidate` joins `path`."""

    def undo(self, path: list[Candidate], candidate: Candidate) -> None:
        """Revert what `place` did, just after `candidate` has left `path`."""

    def cost(self, path: list[Candidate]) -> float:
        """The cost of a solution. Define it, and `solve` finds the cheapest."""
        return 0

    def bound(self, path: list[Candidate]) -> float:
        """A cost that no solution beginning with `path` can go below."""
        return -math.inf

    def search_offers(self) -> Offers:
        """Faster ways to find the same solutions, for the planner to choose from."""
        return Offers()

    def reason(self, path: list[Candidate], candidate: Candidate) -> str | None:
        """For `explain`: why `promising` has just pruned `candidate`. A `Phrase` adds other languages."""
        return None

    def title(self) -> str | None:
        """For `explain`: the heading, in place of the `repr`. A `Phrase` adds other languages."""
        return None

    def statement(self) -> str | None:
        """For `explain`: what a solution is, and what a path means. A `Phrase` adds other languages."""
        return None

    def picture(self) -> Picture | None:
        """For `explain` and `draw`: the grid, and what each candidate puts on it."""
        return None

    def tree_levels(self) -> Levels | None:
        """For `explain`: the shape of the tree before pruning, so that it can show what pruning saves."""
        return None


class Levels(NamedTuple):
    depth: int
    """No path is longer."""

    width: int | Sequence[int] | None = None
    """The number of candidates at every level, or at each, if the path makes no difference to it."""

    name: Callable[[int], str] | None = None
    """Names what is chosen after a path of the given length."""

    label: Callable[[int, Any], str] | None = None
    """Returns the text of a candidate in the tree and in a path, given its depth and its value."""


Assignment = tuple[int, int]
"""A variable of the offered model and one of its values, each by its position."""

Symmetry = Callable[[int, int], Assignment]
"""Takes an assignment to its image. Two assignments go together exactly if their images do."""


class WeightedPart(NamedTuple):
    """The solutions that include `givens`, standing for `weight` times as many."""

    givens: Sequence[Assignment]
    weight: int


class SymmetryReduction(NamedTuple):
    """What lets a count visit only one of each set of symmetric solutions."""

    group: Sequence[Symmetry]
    build_parts: Callable[[], Iterable[WeightedPart]] | None = None
    """Smaller parts than those that follow from `group`. Checkpoints depend on them and on their order."""


class PathTemplate(NamedTuple):
    """A path in which some steps are fixed, and are no variables of the model."""

    path: Sequence[Any]
    """It may hold anything at the other steps."""

    indexes: Sequence[int]
    """The step that each variable stands for."""

    def expand(self, values: Sequence[Any]) -> list[Any]:
        path = list(self.path)
        for index, value in zip(self.indexes, values, strict=True):
            path[index] = value
        return path


class Offers:
    """Faster routes to a problem's solutions. Each must agree with the textbook methods.

    model         returns a `Model` whose variables, in order, take the values of a solution's path
    ordered       whether solutions must come in the order of the candidates; False allows a faster search
    construction  returns one solution, or None to leave it to a search. A very long solution may be a
                  `memoryview` of integers.
    """

    def __init__(
        self,
        model: Callable[[], Any] | None = None,
        ordered: bool = True,
        *,
        construction: Callable[[], Sequence[Any] | None] | None = None,
    ) -> None:
        self.model, self.ordered, self.construction = model, ordered, construction


SEARCH_METHODS = ("candidates", "promising", "is_solution", "place", "undo", "extend_solutions")


def overrides_method(problem: Problem[Any], name: str) -> bool:
    return name in vars(problem) or getattr(type(problem), name) is not getattr(Problem, name)


def is_stateful(problem: Problem[Any]) -> bool:
    return overrides_method(problem, "place") or overrides_method(problem, "undo")


def copy_if_stateful[Candidate](problem: Problem[Candidate]) -> Problem[Candidate]:
    """Return `problem` in a form that one search may mutate without affecting another."""
    if not is_stateful(problem):
        return problem
    retract_suspended_search(problem)
    return copy.deepcopy(problem)


def is_invalidated(problem: Problem[Any], name: str, method_names: Sequence[str] = SEARCH_METHODS) -> bool:
    """Return whether a subclass overrides one of `method_names` below the class that defines `name`."""
    for owner in (problem, *type(problem).__mro__):
        if name in vars(owner):
            break
        if not vars(owner).keys().isdisjoint(method_names):
            return True
    return False


def validate_methods(problem: Problem[Any]) -> None:
    """Raise `TypeError` for omissions that would otherwise give a wrong result."""
    name = type(problem).__name__
    if overrides_method(problem, "bound") and not overrides_method(problem, "cost"):
        raise TypeError(f"{name} has `bound` but no `cost`: add cost(self, path)")
    if overrides_method(problem, "place") and not overrides_method(problem, "undo"):
        raise TypeError(
            f"{name} has `place` but no `undo`: add undo(self, path, candidate) to revert it, "
            "with an empty body if there is nothing to revert"
        )
    for method in ("promising", "is_solution", "place", "undo", "cost", "bound"):
        flags = getattr(getattr(getattr(problem, method), "__code__", None), "co_flags", 0)
        if flags & CO_COROUTINE:  # its body would never run
            raise TypeError(f"{name}.{method} is `async`: make it a plain method")
        if flags & CO_GENERATOR:
            raise TypeError(f"{name}.{method} has a `yield`: only `candidates` may be a generator")
    if not overrides_method(problem, "promising"):
        for method, member in vars(type(problem)).items():
            if "promis" in method.lower() and callable(member):
                raise TypeError(f"{name} has `{method}` but no `promising`: rename it")
