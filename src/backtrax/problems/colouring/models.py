"""Coloring with a given number of colors, as a model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from backtrax.core.monitor import SearchMonitor
from backtrax.model import functions
from backtrax.model.bound_search import Subproblem
from backtrax.model.constraints import all_different
from backtrax.model.expression import Variable
from backtrax.model.model import Model
from backtrax.problems.colouring import bounds
from backtrax.problems.colouring.bounds import Adjacency, Subgraph

SYMMETRY_BREAKING_VERTICES = 16
MAX_RANKED_CANDIDATES = 32  # among more, the clique cover takes the first that fits


def build_full_model(adjacency: Adjacency, color_count: int, monitor: SearchMonitor) -> Model:
    return _build_model(dict(enumerate(adjacency)), color_count, [], monitor)[0]


def build_core_subproblem(adjacency: Adjacency, color_count: int, monitor: SearchMonitor) -> Subproblem:
    """Omit the vertices that can be colored last, and most colorings that only permute the colors."""
    peeled_vertices = _peel_low_degrees(adjacency, color_count)
    core_vertices = set(range(len(adjacency))).difference(peeled_vertices)
    core = {vertex: adjacency[vertex] & core_vertices for vertex in sorted(core_vertices)}
    clique = bounds.find_large_clique(core, monitor)[:color_count]
    model, colors = _build_model(core, color_count, clique, monitor)
    if len(clique) < color_count - 1:
        order = [colors[vertex] for vertex in _extend_by_connectivity(core, clique)]
        model.add(order[i] <= functions.max(order[:i]) + 1 for i in range(len(clique), len(order)))
    return Subproblem(model, partial(_color_peeled, adjacency, list(core), peeled_vertices))


def _build_model(
    graph: Subgraph, color_count: int, clique: Sequence[int], monitor: SearchMonitor
) -> tuple[Model, Mapping[int, Variable]]:
    model, fixed_colors = Model(), {vertex: [color] for color, vertex in enumerate(clique)}
    colors = {v: model.variable(f"colour[{v}]", fixed_colors.get(v, range(color_count))) for v in graph}
    model.add(all_different([colors[v] for v in members]) for members in _iter_clique_cover(graph, monitor))
    return model, colors


def _iter_clique_cover(graph: Subgraph, monitor: SearchMonitor) -> Iterator[list[int]]:
    """Yield maximal cliques that together contain every edge."""
    uncovered_edges = {vertex: set(neighbors) for vertex, neighbors in graph.items()}
    for vertex, uncovered_neighbors in uncovered_edges.items():
        while uncovered_neighbors:
            if monitor.is_due:
                monitor.poll()
            clique = [vertex, uncovered_neighbors.pop()]
            candidates = graph[vertex] & graph[clique[1]]
            while candidates:
                if len(candidates) <= MAX_RANKED_CANDIDATES:
                    clique.append(bounds.select_most_connected(graph, candidates))
                else:
                    clique.append(min(candidates & uncovered_neighbors or candidates))
                candidates &= graph[clique[-1]]
            for member in clique:
                uncovered_edges[member].difference_update(clique)
            yield clique


def _peel_low_degrees(adjacency: Adjacency, color_count: int) -> list[int]:
    """Repeatedly remove a vertex with fewer than `color_count` neighbors. Return the removal order."""
    degrees = list(map(len, adjacency))
    order = [vertex for vertex, degree in enumerate(degrees) if degree < color_count]
    for vertex in order:
        for neighbor in adjacency[vertex]:
            degrees[neighbor] -= 1
            if degrees[neighbor] == color_count - 1:
                order.append(neighbor)
    return order


def _extend_by_connectivity(graph: Subgraph, clique: Sequence[int]) -> list[int]:
    """After `clique`, each vertex is the one with the most neighbors before it."""
    order, edge_counts = list(clique), Counter(neighbor for vertex in clique for neighbor in graph[vertex])
    while len(order) < len(clique) + SYMMETRY_BREAKING_VERTICES and (frontier := edge_counts.keys() - order):
        order.append(max(frontier, key=lambda vertex: (edge_counts[vertex], len(graph[vertex]))))
        edge_counts.update(graph[order[-1]])
    return order


def _color_peeled(
    adjacency: Adjacency, core: list[int], peeled_vertices: list[int], values: list[int]
) -> list[int]:
    colors = [bounds.UNCOLORED] * len(adjacency)
    for vertex, color in zip(core, values, strict=True):
        colors[vertex] = color
    for vertex in reversed(peeled_vertices):
        colors[vertex] = bounds.find_unused_color({colors[neighbor] for neighbor in adjacency[vertex]})
    return colors
