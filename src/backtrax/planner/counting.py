"""Plans a count as trees, each built by the engine that suits it."""

import math
from collections import Counter
from contextlib import suppress
from functools import cache, partial
from typing import Any

from backtrax.core.engine import Capability, Engine, Query, UnsupportedProblemError
from backtrax.core.offers import SupportsReduction
from backtrax.core.tree import SearchTree
from backtrax.engines.registry import ENGINES, select_engines
from backtrax.model.domain import count_unary_solutions
from backtrax.model.expression import Variable
from backtrax.model.network import Network
from backtrax.parallel.counting import DEFAULT_RESOURCES, CountResources, count_plan, count_shard
from backtrax.parallel.job import Formula, Plan, Shard
from backtrax.planner.listing import iterate_solutions
from backtrax.planner.request import SearchRequest


def count_solutions(
    request: SearchRequest, unique: bool = False, resources: CountResources = DEFAULT_RESOURCES
) -> int:
    resources = _validate_request(request, resources)
    if resources.is_explicit:
        request.prepare_long_search(is_canonical=True)
    elif not (unique or request.infeasibility_reason) and (paths := request.list_few_solutions()) is not None:
        return len(paths)
    elif request.context.max_threads == 1 and resources.checkpoint is None:
        request.is_sequential = True  # tasks would only add overhead
    return request.run_with_restarts(partial(_count, request, unique, resources), not resources.is_explicit)


def _count(request: SearchRequest, unique: bool, resources: CountResources) -> int:
    try:
        plan = _build_resumable_plan(request, unique, resources)
    except UnsupportedProblemError:
        if not unique or resources.is_explicit:
            raise
        return sum(1 for _ in iterate_solutions(request, unique))
    return count_plan(plan, request.context, resources)


def count_subtotals(
    request: SearchRequest, shard: Shard, unique: bool, resources: CountResources
) -> list[int]:
    resources = _validate_request(request, resources)
    request.prepare_long_search(is_canonical=True)
    plan = _build_resumable_plan(request, unique, resources, is_sharded=True)
    resources = resources._replace(is_textbook=request.proved_model is not None or not request.uses_network)
    return count_shard(plan, request.context, resources, shard)


def _validate_request(request: SearchRequest, resources: CountResources) -> CountResources:
    """Return `resources`, with every GPU as the default device of an engine that needs one."""
    if request.count_refusal:
        raise ValueError(request.count_refusal)
    name = request.context.requested_engine
    if name and resources.device is None and Capability.DEVICE in ENGINES[name].capabilities:
        return resources._replace(device="gpu")
    return resources


def _build_resumable_plan(
    request: SearchRequest, unique: bool, resources: CountResources, is_sharded: bool = False
) -> Plan:
    """A saved count continues on the engine that began it, even if the default choice has changed."""
    create_planner = partial(CountPlanner, request, resources.device is not None, is_sharded)
    plan = create_planner().build_plan(unique)
    saved_fingerprint = resources.checkpoint and resources.checkpoint.read_model_fingerprint()
    if (
        saved_fingerprint
        and plan.compute_fingerprint() != saved_fingerprint
        and not request.context.requested_engine
    ):
        for name in ENGINES:
            if (
                alternative := create_planner(name).build_plan(unique)
            ).compute_fingerprint() == saved_fingerprint:
                return alternative
    return plan


class CountPlanner:
    """`preferred_engine` takes every tree that it can. Without `uses_symmetry`, there is no reduction."""

    def __init__(
        self,
        request: SearchRequest,
        uses_device: bool = False,
        is_sharded: bool = False,
        preferred_engine: str | None = None,
        uses_symmetry: bool = True,
    ) -> None:
        self._request, self._uses_device, self._preferred_engine = request, uses_device, preferred_engine
        self._is_default = not (preferred_engine or request.context.requested_engine)
        self._projected_positions = {variable.position for variable in request.over or ()}
        offers = request.offers
        reduction = (
            offers.find_reduction() if uses_symmetry and isinstance(offers, SupportsReduction) else None
        )
        if request.proved_model and request.uses_network:
            reduction = request.proved_model.find_reduction(request.context.monitor)
        self._query = request.create_query(Capability.COUNT)._replace(
            is_sharded=is_sharded, reduction=reduction
        )

    def build_plan(self, unique: bool = False) -> Plan:
        request = self._request
        if request.infeasibility_reason:
            return Plan([], Formula(scale=0))
        symmetries = request.get_symmetries() if unique else ()
        network = request.network if request.uses_network else None
        if len(symmetries) > 1:  # Burnside's lemma: the orbit count is the mean number of fixed solutions
            engine, query = self._select(self._query._replace(operation=Capability.COUNT_ORBITS), network)
            trees, weights = zip(*engine.build_orbit_trees(query, symmetries), strict=True)
            return Plan(trees, Formula(weights=weights))
        if network is None or self._query.reduction:
            return Plan([cache(partial(self._build_tree, network))])
        return self._plan_components(network)

    def _plan_components(self, network: Network) -> Plan:
        if network.is_trivially_infeasible:
            return Plan([], Formula(scale=0))
        trees, factors = [], Counter[int]()
        monitor = self._query.context.monitor
        for component in network.find_components(monitor):
            if monitor.is_due:
                monitor.poll()
            if not component.constraints:
                size: int | None = len(component.variables[0].domain)
            else:
                size = (
                    count_unary_solutions(component, self._query.context.monitor)
                    if self._is_default
                    else None
                )
            if size is None:
                trees.append(cache(partial(self._build_tree, component)))
            else:
                factors[size if self._is_counted(component.variables[0]) else min(size, 1)] += 1
        return Plan(trees, Formula(scale=math.prod(size**exponent for size, exponent in factors.items())))

    def _is_counted(self, variable: Variable) -> bool:
        return self._query.over is None or variable.position in self._projected_positions

    def _build_tree(self, network: Network | None) -> SearchTree[Any]:
        query = self._query
        if network and query.over is not None:
            counted_variables = list(filter(self._is_counted, network.variables))
            query = query._replace(
                over=counted_variables if len(counted_variables) < len(network.variables) else None
            )
        engine, query = self._select(query, network)
        return engine.build_tree(query)

    def _select(self, query: Query[Any], network: Network | None) -> tuple[Engine[Any], Query[Any]]:
        select = partial(select_engines, query, lambda: network, uses_device=self._uses_device)
        if self._preferred_engine:
            with suppress(UnsupportedProblemError):
                return next(select(self._preferred_engine))
        return next(select(self._request.context.requested_engine))
