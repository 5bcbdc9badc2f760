"""The `propagate` engine: constraint propagation, for any model."""

from itertools import zip_longest
from typing import Any

from backtrax.core.engine import Capability, Engine, Query, SolutionCallback
from backtrax.core.solution_batch import SolutionStream
from backtrax.model.expression import Variable
from backtrax.model.network import Network
lazy from backtrax.engines.cp.enumeration import Enumerator
lazy from backtrax.engines.cp.instances import InstanceSolver
lazy from backtrax.engines.cp.loader import LoweredModel
lazy from backtrax.engines.cp.portfolio import Portfolio
lazy from backtrax.engines.cp.tree import PropagationTree
lazy from backtrax.engines.cp.workers import Incumbent
lazy from backtrax.engines.refutation import interleave_refutation


class PropagationEngine(Engine[Network]):
    name = "propagate"
    capabilities = frozenset(Capability) - {Capability.COUNT_ORBITS, Capability.DEVICE}

    def find_rejection_reason(self, query: Query[Network]) -> str | None:
        needs_order = query.is_ordered and query.operation in (Capability.LIST, Capability.SOLVE)
        if needs_order and not all(map(_keeps_value_order, query.problem.variables)):
            return "it tries integers in ascending order, and the problem's candidates have another order"
        return None

    def build_tree(self, query: Query[Network]) -> PropagationTree:
        allows_merging = query.over is None and not query.context.requested_engine
        return PropagationTree(self._lower(query), query.context.monitor, allows_merging)

    def iterate_solutions(self, query: Query[Network]) -> SolutionStream:
        return Enumerator(self._lower(query), query.context, query.is_ordered).iterate_solutions()

    def solve(self, query: Query[Network], on_solution: SolutionCallback) -> None:
        network, context, options = query.problem, query.context, query.solve_options
        if query.is_ordered and query.operation is Capability.SOLVE:
            return super().solve(query, on_solution)
        context.record_engine(self.name)
        lowered_model = LoweredModel(network, context.monitor, is_solving=True, branching=options.branching)

        verified_indexes: list[int] = []

        def report_incumbent(incumbent: Incumbent) -> None:
            path = lowered_model.decode_values(incumbent.indexes)
            triples = zip_longest(network.variables, incumbent.indexes, verified_indexes)
            _verify_solution(network, path, [variable for variable, new, old in triples if new != old])
            verified_indexes[:] = incumbent.indexes
            on_solution(path, incumbent.cost)

        portfolio = Portfolio(
            lowered_model, context.monitor, options, report_incumbent if options.on_solution else None
        )
        context.get_search_state = portfolio.get_search_state
        try:
            if query.is_offered and not (network.objective or context.requested_engine):
                interleave_refutation(portfolio.iterate_rounds(context), network, context.monitor)
            else:
                portfolio.run(context)
        finally:
            if portfolio.incumbent and not options.on_solution:
                report_incumbent(portfolio.incumbent)
        return None

    def create_batch_solver(self, query: Query[Network]) -> InstanceSolver:
        query.context.record_engine(self.name)
        return InstanceSolver(query.problem)

    def _lower(self, query: Query[Network]) -> LoweredModel:
        query.context.record_engine(self.name)
        return LoweredModel(query.problem, query.context.monitor, query.over)


def _verify_solution(network: Network, path: list[Any], changed_variables: list[Variable]) -> None:
    """Only a constraint on `changed_variables` can differ from the previous verified solution."""
    values = {variable.position: value for variable, value in zip(network.variables, path, strict=True)}
    for constraint in network.list_constraints(changed_variables):
        if not constraint.evaluate(values):
            raise RuntimeError(
                f"the solution violates {constraint}: either a function in it returns different results "
                "for the same arguments, or this is a bug in backtrax"
            )


def _keeps_value_order(variable: Variable) -> bool:
    """Integers are tried in ascending order, and other values in domain order."""
    values = variable.domain
    if isinstance(values, range) or any(type(value) is not int for value in values):
        return True
    return list(values) == sorted(values)
