"""The `exact_cover` engine."""

from typing import Any

from backtrax.core.engine import Capability, Engine, Query
from backtrax.core.problem import Problem
from backtrax.core.solution_batch import SolutionStream
from backtrax.model.exact_cover import CoverOffers
lazy from backtrax.engines.exact_cover.tree import CoverTree


class ExactCoverEngine(Engine[Problem[Any]]):
    name = "exact_cover"
    capabilities = frozenset({Capability.COUNT, Capability.LIST, Capability.SOLVE})
    requires_model = False

    def find_rejection_reason(self, query: Query[Problem[Any]]) -> str | None:
        return None if isinstance(query.offers, CoverOffers) else "it is not a bt.ExactCover"

    def build_tree(self, query: Query[Problem[Any]]) -> CoverTree:
        assert isinstance(query.offers, CoverOffers)
        tree = CoverTree(query.offers.matrix)
        query.context.record_engine(*tree.describe_engine())
        return tree

    def iterate_solutions(self, query: Query[Problem[Any]]) -> SolutionStream:
        assert isinstance(query.offers, CoverOffers)
        monitor, get_key = query.context.monitor, query.offers.keys.__getitem__
        for path in self.build_tree(query).create_worker().iterate_paths():
            if monitor.is_due:
                monitor.poll()
            if path is not None:
                yield list(map(get_key, path))
