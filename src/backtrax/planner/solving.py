"""Plans the search for one solution, or for the best."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from backtrax.core.engine import Capability, Engine, Query, UnsupportedProblemError
from backtrax.core.monitor import attach_best_on_stop, compute_gap
from backtrax.core.offers import SupportsTemplate
from backtrax.core.problem import is_invalidated, overrides_method
from backtrax.engines.dfs_tree import place_path
from backtrax.engines.registry import ENGINES, select_engines
from backtrax.model.bound_search import SupportsBoundSearch
from backtrax.model.instances import SupportsInstance
from backtrax.model.network import Network
from backtrax.model.solution import Solution
from backtrax.planner.request import SearchRequest
lazy from backtrax.parallel.instances import find_first_solution


def find_solution(request: SearchRequest) -> Any:
    """Return a solution or None. A very long path may be a `memoryview`.

    If the search is stopped, the exception's `best` is the best solution so far.
    """
    offers, context, name = request.offers, request.context, request.context.requested_engine
    if request.infeasibility_reason:
        return None
    if overrides_method(request.problem, "cost"):
        return _run_engine(request, *next(_select_optimizers(request)))
    if isinstance(offers, SupportsBoundSearch) and name in (None, "propagate"):
        return _report_solution(request, request.run_bound_search(offers.build_bound_search(context.monitor)))
    if isinstance(offers, SupportsInstance) and (
        name is None or Capability.BATCH in ENGINES[name].capabilities
    ):
        return _report_solution(request, find_first_solution(offers.get_instance(), context))
    return request.run_with_restarts(partial(_find_first_solution, request))


def _find_first_solution(request: SearchRequest) -> Any:
    name = request.context.requested_engine
    for engine, query in request.select_engines(request.create_query(Capability.SOLVE)):
        if request.is_offered and engine.requires_model and query.problem.is_trivially_infeasible:
            return None
        if (solution := _run_engine(request, engine, query)) is not None or engine.is_complete:
            return solution
    raise UnsupportedProblemError(f"engine={name!r} found no solution, and cannot prove that none exists")


def _report_solution(request: SearchRequest, solution: Any) -> Any:
    if solution is not None and request.solve_options.on_solution:
        request.solve_options.on_solution(solution.tolist() if isinstance(solution, memoryview) else solution)
    return solution


def _select_optimizers(request: SearchRequest) -> Iterator[tuple[Engine[Any], Query[Any]]]:
    problem, name = request.problem, request.context.requested_engine

    @cache
    def get_network() -> Network | None:
        if isinstance(problem, Network):
            return problem
        # Only the textbook search returns the first of the cheapest, or knows an overriding `cost`.
        if (request.is_ordered and not name) or is_invalidated(problem, "search_offers", ["cost"]):
            return None
        if (network := request.build_offered_network(optimize=True)) and not network.objective:
            raise TypeError(f"{type(problem).__name__} has a cost, so its model needs an objective")
        if network and request.verifier:
            request.verifier.compare_with_network(network)
        return network

    return select_engines(request.create_query(Capability.OPTIMIZE), get_network, name)


def _run_engine(request: SearchRequest, engine: Engine[Any], query: Query[Any]) -> Any:
    incumbent: Any = None

    def record_incumbent(path: Any, cost: Any) -> None:
        nonlocal incumbent
        incumbent, request.cost = path, cost
        if request.solve_options.on_solution:
            _report_solution(request, build_result())

    def build_result(is_proved: bool = False) -> Any:
        if incumbent is None:
            return None
        if not request.is_offered:
            solution = Solution(query.problem, incumbent)
            solution.proved = is_proved and query.problem.objective is not None
            request.cost = solution.objective
            return solution
        path = request.equivalent.decode_path(incumbent) if request.equivalent else incumbent
        if engine.requires_model and isinstance(request.offers, SupportsTemplate):
            path = request.offers.build_template().expand(path)
        if request.verifier and (engine.requires_model or not engine.is_complete):
            request.verifier.verify_path(path, "model" if engine.requires_model else engine.name)
        if engine.requires_model and request.cost is not None:
            with place_path(request.problem, path):
                request.cost = request.problem.cost(path)
        return path

    def record_bounds() -> tuple[Any, Any]:
        lower, upper = request.compute_objective_bounds()
        if (optimality_gap := compute_gap(lower, upper)) is not None and request.context.get_search_state:
            request.extra_statistics |= {"lower_bound": lower, "upper_bound": upper, "gap": optimality_gap}
        return lower, upper

    with attach_best_on_stop(build_result, record_bounds):
        engine.solve(query, record_incumbent)
    return build_result(is_proved=True)
