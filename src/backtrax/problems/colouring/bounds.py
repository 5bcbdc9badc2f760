"""Bounds on the chromatic number without a search: a greedy coloring above, and a clique below."""

from collections.abc import Mapping, Sequence, Set
from heapq import heapify, heappop, heappush
from itertools import count

from backtrax.core.monitor import SearchMonitor

type Adjacency = Sequence[Set[int]]
type Subgraph = Mapping[int, Set[int]]

UNCOLORED = -1
CLIQUE_WORK_LIMIT = 4_000_000  # pairs of vertices


def color_by_saturation(adjacency: Adjacency, monitor: SearchMonitor) -> list[int]:
    """Brélaz's DSATUR: the next vertex is the one whose neighbors have the most distinct colors."""
    colors = [UNCOLORED if neighbors else 0 for neighbors in adjacency]
    adjacent_colors = {vertex: set[int]() for vertex, neighbors in enumerate(adjacency) if neighbors}
    queue = [(0, -len(adjacency[vertex]), vertex) for vertex in adjacent_colors]
    heapify(queue)
    while adjacent_colors:
        if monitor.is_due:
            monitor.poll()
        if (vertex := heappop(queue)[-1]) not in adjacent_colors:
            continue
        colors[vertex] = color = find_unused_color(adjacent_colors.pop(vertex))
        for neighbor in adjacency[vertex]:
            if neighbor in adjacent_colors and color not in adjacent_colors[neighbor]:
                adjacent_colors[neighbor].add(color)
                heappush(queue, (-len(adjacent_colors[neighbor]), -len(adjacency[neighbor]), neighbor))
    return colors


def find_unused_color(used_colors: Set[int]) -> int:
    return next(color for color in count() if color not in used_colors)


def find_large_clique(graph: Subgraph, monitor: SearchMonitor) -> list[int]:
    """Return the largest of the cliques grown greedily from each vertex, within `CLIQUE_WORK_LIMIT`."""
    best_clique: list[int] = []
    operation_count = 0
    for start in sorted(graph, key=lambda vertex: -len(graph[vertex])):
        if len(graph[start]) < len(best_clique) or operation_count > CLIQUE_WORK_LIMIT:
            break
        clique, candidates = (
            [start],
            {vertex for vertex in graph[start] if len(graph[vertex]) >= len(best_clique)},
        )
        while candidates and len(clique) + len(candidates) > len(best_clique):
            if monitor.is_due:
                monitor.poll()
            operation_count += len(candidates) * (len(candidates) + 8)
            is_within_budget = operation_count < 4 * CLIQUE_WORK_LIMIT
            clique.append(select_most_connected(graph, candidates) if is_within_budget else min(candidates))
            candidates &= graph[clique[-1]]
        best_clique = max(best_clique, clique, key=len)
    return best_clique


def select_most_connected(graph: Subgraph, candidates: Set[int]) -> int:
    return max(candidates, key=lambda vertex: len(candidates & graph[vertex]))
