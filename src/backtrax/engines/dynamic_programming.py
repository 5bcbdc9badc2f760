"""Counts a tabulated model breadth first, merging the paths that leave the same domains.

Such paths have the same completions, so they become one state with a path count. A permutation of
n values has 2**n states instead of n! paths, and a grid has states for only one row at a time.
"""

import math
from collections.abc import Sequence
from random import Random

from backtrax.core.monitor import SearchMonitor
from backtrax.model.tables import SupportTables

SAMPLE_STATES = 64
MAX_UNMERGED_STATES = 100_000  # a level may have this many states times the mean path count of its parent
MAX_LEVEL_BYTES = 1 << 27
STATE_OVERHEAD_BYTES = 120  # a dict entry, a path count and an integer's header

type Level = dict[int, int]
"""The number of paths that leave each state. The field of an assigned variable is all ones."""


def count_by_merging(tables: SupportTables, monitor: SearchMonitor, solutions_per_state: int) -> int | None:
    """Return the solution count, or None if it takes too much memory or would be slower than a search.

    It visits at most one state per `solutions_per_state` solutions, as estimated from a sample.
    """
    order = _order_by_frontier(tables)
    state_budget = _estimate_count(tables, order, monitor) // solutions_per_state
    max_level_size = MAX_LEVEL_BYTES // (STATE_OVERHEAD_BYTES + tables.domains.bit_length() // 7)
    level = {tables.domains: 1}
    for depth in range(len(order)):
        mean_path_count = sum(level.values()) // max(len(level), 1)
        size_limit = min(state_budget, max_level_size, MAX_UNMERGED_STATES * mean_path_count)
        if (children := _expand_level(tables, level, order[: depth + 1], monitor, size_limit)) is None:
            return None
        level, state_budget = children, state_budget - len(children)
    return sum(level.values())


def _estimate_count(tables: SupportTables, order: Sequence[int], monitor: SearchMonitor) -> int:
    """Keep a random sample of each level, and scale its path counts up to stand for the whole."""
    level, rng = {tables.domains: 1}, Random(0)
    for depth in range(len(order)):
        children = _expand_level(tables, level, order[: depth + 1], monitor) or {}
        sample = rng.sample(list(children), min(len(children), SAMPLE_STATES))
        level = {state: children[state] * len(children) // len(sample) for state in sample}
    return sum(level.values())


def _expand_level(
    tables: SupportTables,
    level: Level,
    assigned_variables: Sequence[int],
    monitor: SearchMonitor,
    size_limit: float = math.inf,
) -> Level | None:
    """Assign the last of `assigned_variables` in each state. Return None beyond `size_limit` children."""
    variable, field_bits = assigned_variables[-1], tables.field_bits
    assigned_fields = sum((1 << field_bits) - 1 << index * field_bits for index in assigned_variables)
    supports = [(1 << a, support | assigned_fields) for a, support in enumerate(tables.supports[variable])]
    children: Level = {}
    for state, path_count in level.items():
        if monitor.is_due:
            monitor.poll()
        domain, parent = tables.get_domain(state, variable), state | assigned_fields
        for bit, support in supports:
            if domain & bit:
                child = parent & support
                children[child] = children.get(child, 0) + path_count
        if len(children) > size_limit:
            return None
    return {child: path_count for child, path_count in children.items() if tables.is_consistent(child)}


def _order_by_frontier(tables: SupportTables) -> list[int]:
    """Greedily minimize the frontier: the unassigned variables that have an assigned neighbor."""
    neighborhoods = {
        variable: sum(1 << neighbor for neighbor in [variable, *rates])
        for variable, rates in enumerate(tables.pass_rates)
    }
    order, reached = [], 0
    while neighborhoods:
        order.append(min(neighborhoods, key=lambda index: (neighborhoods[index] & ~reached).bit_count()))
        reached |= neighborhoods.pop(order[-1])
    return order
