"""Optional protocols that a subclass of `Offers` implements to give the planner more than a model.

They serve the catalogue and are not public. `model/bound_search.py` and `model/instances.py` define two more.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Protocol, runtime_checkable

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import (
    SEARCH_METHODS,
    Offers,
    PathTemplate,
    Problem,
    Symmetry,
    SymmetryReduction,
)

INDEPENDENT_METHODS = {
    "search_offers",
    "cost",
    "bound",
    "reason",
    "picture",
    "tree_levels",
    "statement",
    "title",
}
"""Overriding these does not change the set of solutions."""

type Sampler = Callable[[SearchMonitor], Iterable[Sequence[Any]]]


class OfferProtocolType(type(Protocol)):  # type: ignore[misc]
    """Makes `isinstance` test the class alone, since that result is cached and every search needs it."""

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)


@runtime_checkable
class SupportsPrecheck(Protocol, metaclass=OfferProtocolType):
    def find_infeasibility(self) -> str | None:
        """Return why there is no solution, if that is evident without a search."""


@runtime_checkable
class SupportsPreparation(Protocol, metaclass=OfferProtocolType):
    def prepare_search(self, monitor: SearchMonitor) -> None:
        """Do work that the timeout must cover. A problem implements this, as a subclass loses its offers."""


@runtime_checkable
class SupportsCountLimit(Protocol, metaclass=OfferProtocolType):
    def find_count_refusal(self) -> str | None:
        """Return why a count is refused, if it is."""


@runtime_checkable
class SupportsSymmetries(Protocol, metaclass=OfferProtocolType):
    def list_symmetries(self) -> Sequence[Symmetry]:
        """Return the symmetry group of the model, starting with the identity."""


@runtime_checkable
class SupportsReduction(Protocol, metaclass=OfferProtocolType):
    def find_reduction(self) -> SymmetryReduction | None:
        """Return the symmetries of the model, if they are worth using in a count."""


@runtime_checkable
class SupportsTemplate(Protocol, metaclass=OfferProtocolType):
    def build_template(self) -> PathTemplate:
        """Return the steps of a path that the model's variables stand for."""


@runtime_checkable
class SupportsSampling(Protocol, metaclass=OfferProtocolType):
    def get_sampler(self) -> Sampler | None:
        """Return a source of solutions without a search. They may repeat; if they end, a search follows."""


@runtime_checkable
class SupportsStepNames(Protocol, metaclass=OfferProtocolType):
    def list_step_names(self) -> Sequence[str] | None:
        """Return a name for each step of a path, which the command prints beside its value."""


@runtime_checkable
class SupportsRendering(Protocol, metaclass=OfferProtocolType):
    def render_solution(self, path: Sequence[Any]) -> str:
        """Return the lines that the command prints for a solution, unless `--format` or `--json` is given."""


@runtime_checkable
class SupportsPuzzle(Protocol, metaclass=OfferProtocolType):
    def is_puzzle(self) -> bool:
        """Return whether exactly one solution is intended. The command then reports whether that holds."""


@runtime_checkable
class SupportsBoard(Protocol, metaclass=OfferProtocolType):
    def get_board_size(self) -> int:
        """Return the side of the square board, where a solution is the column of one piece in each row."""


@runtime_checkable
class SupportsEquivalent(Protocol, metaclass=OfferProtocolType):
    def build_equivalent(self) -> Problem[Any]:
        """Return a new problem with the same solutions in the same order, in a form that compiles."""

    def decode_path(self, path: list[Any]) -> list[Any]:
        """Return the solution that a solution of the equivalent problem stands for."""


class BoardOffers(Offers):
    def __init__(self, board_size: int, model: Callable[[], Any] | None = None, ordered: bool = True) -> None:
        super().__init__(model, ordered)
        self._board_size = board_size

    def get_board_size(self) -> int:
        return self._board_size


def get_offers(problem: Problem[Any]) -> Offers:
    """Return the problem's offers, unless a subclass overrides a method that they may depend on."""
    if not isinstance(offers := problem.search_offers(), Offers):
        raise TypeError(f"{type(problem).__name__}.search_offers must return a bt.Offers, not {offers!r}")
    dependencies, is_class_invalidated = _inspect_class(type(problem))
    attributes = vars(problem)
    if "search_offers" not in attributes and (
        is_class_invalidated or not dependencies.isdisjoint(attributes)
    ):
        return BoardOffers(offers.get_board_size()) if isinstance(offers, SupportsBoard) else Offers()
    return offers


@lru_cache
def _inspect_class(problem_class: type) -> tuple[set[str], bool]:
    """Return the methods that the offers may depend on, and whether a subclass overrides one."""
    defining_class = next(cls for cls in problem_class.__mro__ if "search_offers" in vars(cls))
    method_names = {
        name
        for cls in defining_class.__mro__
        for name, member in vars(cls).items()
        if not name.startswith("__") and (callable(member) or isinstance(member, classmethod | property))
    }
    dependencies = {*SEARCH_METHODS, *method_names - INDEPENDENT_METHODS}
    subclasses = problem_class.__mro__[: problem_class.__mro__.index(defining_class)]
    return dependencies, any(not dependencies.isdisjoint(vars(cls)) for cls in subclasses)
