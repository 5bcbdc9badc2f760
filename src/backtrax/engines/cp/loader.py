"""Loads a network into a `Program`, through its flat form."""

from array import array
from collections.abc import Mapping, Sequence
from fractions import Fraction
from importlib import import_module
from operator import getitem
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.core.memory import PREFERRED, ROOT_BOUND, STRATEGY, VALUE_RULE, Memory, schedule
from backtrax.engines.cp.program import Program
from backtrax.engines.cp.propagators import callback, linear
from backtrax.engines.cp.search.activity import LOWEST, LOWEST_AND_LAST
from backtrax.engines.cp.search.strategy import VALUE_RULES, VARIABLE_RULES
from backtrax.model.expression import Variable
from backtrax.model.flat.arithmetic import encode_scope
from backtrax.model.flat.constraints import CumulativeResource, LinearInequality, Predicate
from backtrax.model.flat.model import MAX_MAGNITUDE, FlatModel
from backtrax.model.flat.pipeline import flatten_network
from backtrax.model.network import Network

NO_LIMIT = 2 * MAX_MAGNITUDE

import_module("backtrax.engines.cp.propagators")  # registers them, which a lazy import would defer


class LoweredModel:
    def __init__(
        self,
        network: Network,
        monitor: SearchMonitor,
        over: Sequence[Variable] | None = None,
        is_solving: bool = False,
        max_cost: Any = None,
        branching: Sequence[tuple[Sequence[Variable], str, str]] = (),
    ) -> None:
        """Solutions that agree on the variables in `over` count as one.

        With `is_solving`, the program bounds the objective, and has more redundant constraints.
        """
        self.network, objective = network, network.objective if is_solving else None
        self.branching = branching
        self.variables = list(
            {variable.position: variable for variable in [*(over or ()), *network.variables]}.values()
        )
        self.projected_count = len(self.variables if over is None else over)
        flat_model, self.objective = flatten_network(network, monitor, is_solving, max_cost)
        self.program = program = Program(flat_model)
        encodings = [flat_model.encodings[variable.position] for variable in self.variables]
        self.flat_decisions = [encoding.variable for encoding in encodings]
        self.decisions = [program.addresses[variable] for variable in self.flat_decisions]
        self.domains = [encoding.values for encoding in encodings]
        self.is_optimizing = objective is not None
        self._incumbent_cost = max_cost  # for `_is_cheaper`, which only one thread calls

        program.load_constraints()
        self._limiter = self.objective_key = 0  # the propagator that limits that bound of the objective
        self._load_strategy(flat_model)
        if objective:
            self._load_objective(flat_model)
        self.is_scheduling = self._prefer_early_starts(flat_model)
        program.finish(self.decisions, self.projected_count)

    def decode_values(self, record: Sequence[int]) -> list[Any]:
        """Return the values of `variables`, given their indexes."""
        return list(map(getitem, self.domains, record))

    def encode_hint(self, hint: Mapping[int, Any]) -> dict[int, int]:
        """Convert values by variable position to value indexes by address."""
        triples = zip(self.variables, self.decisions, self.domains, strict=True)
        return {
            address: values.index(hint[variable.position])
            for variable, address, values in triples
            if variable.position in hint
        }

    def build_record(self, indexes: Sequence[int]) -> bytes:
        """Return a record with the given value indexes, and 0 for every auxiliary variable."""
        values = dict(zip(self.flat_decisions, indexes, strict=True))
        return array("q", (values.get(index, 0) for index in range(len(self.program.addresses)))).tobytes()

    def set_cost_limit(self, memory: Memory, cost: Any, extra_gain: int = 0) -> None:
        """Exclude solutions that are not cheaper than `cost`, and `extra_gain` more units of the sum."""
        self._incumbent_cost = cost
        if cost is None or not self.objective or (limit := self.objective.compute_limit(cost)) is None:
            return
        limit = max(-NO_LIMIT, min(limit - extra_gain, NO_LIMIT))
        if self._limiter and memory[self._limiter + linear.LIMIT] != limit:
            memory[self._limiter + linear.LIMIT] = limit
            schedule(memory, self._limiter)

    def compute_cost_bound(self, memory: Memory) -> Fraction:
        """Return a lower bound on the cost of the solutions within the root domains in `memory`."""
        assert self.objective
        return self.objective.compute_cost_bound(memory[self.objective_key + ROOT_BOUND])

    def _load_strategy(self, flat: FlatModel) -> None:
        groups = []
        for variables, variable_rule, value_rule in self.branching:
            views: list[int] = []
            for variable, values in (flat.encodings[variable.position] for variable in variables):
                views += self.program.addresses[variable], values.start if isinstance(values, range) else 0
            rules = VARIABLE_RULES.index(variable_rule), VALUE_RULES.index(value_rule)
            groups.append(self.program.store([*rules, len(views), *views]))
        self.program.cells[STRATEGY] = self.program.store_list(groups) if groups else 0

    def _prefer_early_starts(self, flat: FlatModel) -> bool:
        """Set the VALUE_RULE of start times, and return whether there are any."""
        resources = [
            constraint for constraint in flat.constraints if isinstance(constraint, CumulativeResource)
        ]
        ordered_variables = dict.fromkeys(variable for key in flat.orderings for variable in key[:2])
        rules = dict.fromkeys(ordered_variables, LOWEST_AND_LAST)
        rules |= {task.start.variable: LOWEST for resource in resources for task in resource.tasks}
        if self.objective:
            rules[self.objective.variable] = LOWEST_AND_LAST
        for variable, rule in rules.items():
            self.program.cells[self.program.addresses[variable] + VALUE_RULE] = rule
        return bool(resources or ordered_variables)

    def _load_objective(self, flat: FlatModel) -> None:
        program, objective = self.program, self.objective
        if objective:
            self.objective_key = program.addresses[objective.variable]
            self._limiter = linear.add_inequality(
                program, LinearInequality({objective.variable: 1}, NO_LIMIT)
            )
            program.objective_propagators.append(self._limiter)
            for variable, value in objective.preferred_values.items():
                program.cells[program.addresses[variable] + PREFERRED] = value
        if not objective or objective.error > 0:
            assert self.network.objective
            predicate = Predicate(self._is_cheaper, encode_scope(flat, self.network.objective.expression))
            program.objective_propagators.append(callback.add_predicate(predicate, program, max_unfixed=0))

    def _is_cheaper(self, *values: Any) -> bool:
        """Decide a near tie exactly, given the values of the objective's scope."""
        assert self.network.objective
        if self._incumbent_cost is None:
            return True
        positions = (variable.position for variable in self.network.objective.expression.scope)
        assignment: Any = dict(zip(positions, values, strict=True))
        try:
            return bool(self.network.cost(assignment) < self._incumbent_cost)
        except Exception:  # it is raised again if these values turn out to be part of a solution
            return True
