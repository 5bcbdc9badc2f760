"""The sequence of transformations from a network to a flat model."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.model.expression import Constraint, find_divisors
from backtrax.model.flat.conditions import post_constraint
from backtrax.model.flat.encoding import encode_domain
from backtrax.model.flat.model import FlatModel
from backtrax.model.flat.objective import FlatObjective, flatten_objective
from backtrax.model.flat.redundant import add_cage_tables, add_hall_intervals, add_unary_resources
from backtrax.model.network import Network

import_module("backtrax.model.flat.global_conditions")  # registers them, which a lazy import would defer

COUNTING_PASSES = [add_cage_tables]
SOLVING_PASSES = [*COUNTING_PASSES, add_unary_resources, add_hall_intervals]


def flatten_network(
    network: Network, monitor: SearchMonitor, is_solving: bool = False, max_cost: Any = None
) -> tuple[FlatModel, FlatObjective | None]:
    """Return the flat model, and the linear form of the objective if `is_solving` and it has one.

    A known `max_cost` makes a rounded objective more precise, but may exclude costlier solutions.
    """
    flat, objective = FlatModel(monitor), network.objective if is_solving else None
    for variable in network.variables:
        flat.poll()
        flat.encodings[variable.position] = encode_domain(flat, variable.domain or [None])
    if network.is_trivially_infeasible:
        flat.is_infeasible = True
        return flat, None
    guards = [divisor != 0 for divisor in find_divisors(objective.expression)] if objective else []
    _post_constraints(flat, [*network.constraints, *guards])
    for add_constraints in SOLVING_PASSES if is_solving else COUNTING_PASSES:
        add_constraints(flat)
    flat.current_scope = ()
    return flat, flatten_objective(flat, objective, max_cost) if objective else None


def _post_constraints(flat: FlatModel, constraints: Sequence[Constraint]) -> None:
    # Unary constraints come first, because they make the tables of the others smaller.
    for constraint in sorted(constraints, key=lambda constraint: len(constraint.scope) > 1):
        flat.poll()
        flat.current_scope = [flat.encodings[variable.position].variable for variable in constraint.scope]
        post_constraint(flat, constraint)
