"""The `construction` engine: a solution that the problem builds without a search."""

from typing import Any

from backtrax.core.engine import Capability, Engine, Query, SolutionCallback
from backtrax.core.offers import SupportsSampling
from backtrax.core.problem import Offers, Problem


class ConstructionEngine(Engine[Problem[Any]]):
    """It reports no solution if the construction or the sampler fails, which does not prove infeasibility."""

    name = "construction"
    capabilities = frozenset({Capability.SOLVE})
    requires_model = False
    is_complete = False

    def find_rejection_reason(self, query: Query[Problem[Any]]) -> str | None:
        offers = query.offers or Offers()
        if offers.construction or (isinstance(offers, SupportsSampling) and offers.get_sampler()):
            return None
        return "its search_offers has no construction"

    def solve(self, query: Query[Problem[Any]], on_solution: SolutionCallback) -> None:
        offers, path = query.offers or Offers(), None
        if offers.construction:
            path = offers.construction()
        elif isinstance(offers, SupportsSampling) and (sampler := offers.get_sampler()):
            path = next(iter(sampler(query.context.monitor)), None)
        if path is not None:
            query.context.record_engine(self.name)
            on_solution(path, None)
