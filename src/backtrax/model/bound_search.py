"""Minimization of an integer objective, where each bound on it is a separate satisfaction problem."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

from backtrax.core.monitor import SearchMonitor
from backtrax.core.offers import OfferProtocolType
from backtrax.model.model import Model


class Subproblem(NamedTuple):
    model: Model
    build_path: Callable[[list[Any]], list[Any]]
    """Converts the values of the model's variables to a path."""


class LocalSearchStep(NamedTuple):
    step_count: int
    """The work done, in steps of the complete search."""

    path: list[Any] | None


class ObjectiveBoundSearch(NamedTuple):
    """The solutions are the paths whose objective is at most `limit`, or minimal if `limit` is None."""

    name: str
    """The key of the objective in the statistics."""

    objective: Callable[[list[Any]], int]
    initial_path: list[Any]
    lower_bound: int
    limit: int | None

    build_subproblem: Callable[[int], Subproblem]
    """Returns a model that is feasible if and only if some path has at most the given objective."""

    build_full_model: Callable[[int], Model]
    """Returns a model whose solutions are all paths with at most the given objective."""

    setup_steps: int
    """The approximate cost of building a model, in search steps."""

    local_search: Iterator[LocalSearchStep]
    """Starts from `initial_path` and occasionally yields a better path. It may be infinite."""


@runtime_checkable
class SupportsBoundSearch(Protocol, metaclass=OfferProtocolType):
    """Implemented by `Offers` in place of `model`."""

    def build_bound_search(self, monitor: SearchMonitor) -> ObjectiveBoundSearch: ...
