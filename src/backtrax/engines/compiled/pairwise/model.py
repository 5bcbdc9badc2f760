"""Builds the network of a problem that is proved pairwise."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple

from backtrax.compiler.errors import UnsupportedError
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem, SymmetryReduction, is_stateful
from backtrax.engines.compiled.effects import prove_no_side_effects
from backtrax.engines.compiled.pairwise.path import ElementRead, ProofFailure, SymbolicPath
from backtrax.engines.compiled.pairwise.prover import PairwiseProver
from backtrax.engines.dfs_tree import sort_by_value
from backtrax.model.constraints import Pairwise, count_value_pairs
from backtrax.model.expression import Variable
from backtrax.model.network import Network
from backtrax.model.tables import WORD_BITS
from backtrax.model.tabulate import MAX_VARIABLES, tabulate_network
lazy from backtrax.engines.automorphisms import find_automorphisms, is_large_grid
lazy from backtrax.engines.simd.limits import is_simd_suitable

MAX_TABLE_ENTRIES = 1_000_000
NO_PROOF = (Exception, ProofFailure, ElementRead)

type ForbiddenPairs = list[list[dict[int, int] | None]]
"""`find_forbidden_values` of each candidate of each path length."""


class PairwiseModel(NamedTuple):
    network: Network
    find_reduction: Callable[[SearchMonitor], SymmetryReduction | None]


def find_pairwise_model(
    problem: Problem[Any],
    monitor: SearchMonitor,
    max_entries: int = MAX_TABLE_ENTRIES,
    is_canonical: bool = False,
) -> PairwiseModel | None:
    """Return a model with exactly the solutions of `problem`, in order, or None if there is no proof.

    With `is_canonical`, the values are sorted instead, so every process builds the same model.
    """
    if is_stateful(problem) or problem.extend_solutions:
        return None
    try:
        definitions = prove_no_side_effects(problem).functions.values()
    except UnsupportedError:
        return None
    if any(
        isinstance(node, ast.Try | ast.TryStar) for definition in definitions for node in ast.walk(definition)
    ):
        return None  # a handler could hide that an element was read
    try:
        domains = _list_domains(problem, is_canonical)
    except NO_PROOF:
        return None
    if not domains or count_value_pairs(list(map(len, domains))) > max_entries:
        return None
    pairs: ForbiddenPairs = [[] for _ in domains]
    for depth, domain in enumerate(domains):
        prover = PairwiseProver(domains[:depth])
        for candidate in domain:
            if monitor.is_due:
                monitor.poll()
            try:
                pairs[depth].append(prover.find_forbidden_values(problem.promising, candidate))
            except NO_PROOF:
                return None
    network = _build_network(domains, pairs)
    return None if network is None else PairwiseModel(network, partial(_find_reduction, network))


def _find_reduction(network: Network, monitor: SearchMonitor) -> SymmetryReduction | None:
    if not is_large_grid([len(variable.domain) for variable in network.variables]):
        return None
    if not is_simd_suitable(network) or len(network.find_components()) > 1:
        return None
    group = find_automorphisms(tabulate_network(network, monitor))
    return SymmetryReduction(group) if len(group) > 1 else None


def _list_domains(problem: Problem[Any], is_canonical: bool) -> list[Sequence[Any]] | None:
    """Return the candidates of each length, up to the first length at which every path is a solution."""
    domains: list[Sequence[Any]] = []
    for depth in count():
        path: Any = SymbolicPath(range(depth), {})
        if (is_solution := problem.is_solution(path)) is None or depth > MAX_VARIABLES:
            return None
        if is_solution:
            break
        values: list[Any] | None = list(islice(problem.candidates(path), WORD_BITS + 1))
        if values and is_canonical:
            values = sorted(values) if set(map(type, values)) == {int} else sort_by_value(values)
        if not (values and len(set(values)) == len(values) <= WORD_BITS):
            return None
        domains.append(values)
    return domains


def _build_network(domains: list[Sequence[Any]], pairs: ForbiddenPairs) -> Network | None:
    """Return None if a variable has no promising value, which any search finds at once."""
    variables, constraints = [], []
    for depth, (domain, row) in enumerate(zip(domains, pairs, strict=True)):
        support_masks = {value: masks for value, masks in zip(domain, row, strict=True) if masks is not None}
        if not support_masks:
            return None
        is_range = all(type(value) is int and value == index for index, value in enumerate(support_masks))
        variables.append(
            Variable(f"path[{depth}]", depth, range(len(support_masks)) if is_range else tuple(support_masks))
        )
        for earlier_index in sorted(
            {index for masks in support_masks.values() for index, mask in masks.items() if mask}
        ):
            constraint = Pairwise("promising", variables[earlier_index], variables[depth])
            indexes = {value: index for index, value in enumerate(domains[earlier_index])}
            masks_by_value = {value: masks.get(earlier_index, 0) for value, masks in support_masks.items()}
            constraint.rule = partial(_is_allowed, indexes, masks_by_value)
            constraints.append(constraint)
    return Network(variables, constraints)


def _is_allowed(indexes: dict[Any, int], masks: dict[Any, int], _r: int, a: Any, _s: int, b: Any) -> bool:
    return not masks[b] >> indexes[a] & 1
