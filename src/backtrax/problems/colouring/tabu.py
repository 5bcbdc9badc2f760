"""Hertz and de Werra's TabuCol: a local search that proves nothing, but finds colorings much faster.

The smallest color class is spread over the others, which puts some edges in conflict. Each move recolors the
conflicting vertex that gains most, and the reverse move is tabu for some iterations.
"""

import random
from collections.abc import Iterator

lazy import numpy as np

from backtrax.core.monitor import SearchMonitor
from backtrax.model.bound_search import LocalSearchStep
from backtrax.problems.colouring.bounds import Adjacency

MAX_TABLE_SIZE = 10_000_000  # vertices times colors
MOVE_COST = 1000  # in steps of the exact search
TABU_PENALTY = 1 << 30


def run_tabu_search(
    adjacency: Adjacency, start: list[int], monitor: SearchMonitor
) -> Iterator[LocalSearchStep]:
    """Each coloring has one color fewer than the last. The sequence is deterministic."""
    colors: np.ndarray = np.array(start)
    color_count, rng = max(start) + 1, random.Random(0)
    if len(start) * color_count > MAX_TABLE_SIZE:
        return
    neighbors = [np.fromiter(indices, np.intp, len(indices)) for indices in adjacency]
    vertices, steps_per_move = np.arange(len(start)), MOVE_COST + len(start)
    while color_count > 2:
        removed_color = color_count = color_count - 1
        rarest_color = np.bincount(colors).argmin()
        colors = np.where(
            colors == rarest_color, removed_color, np.where(colors == removed_color, rarest_color, colors)
        )
        # `counts[vertex, color]` is the number of neighbors of `vertex` that have `color`.
        counts = np.array(
            [np.bincount(colors[row], minlength=removed_color + 1)[:removed_color] for row in neighbors]
        )
        for vertex in np.flatnonzero(colors == removed_color):  # an independent set
            colors[vertex] = counts[vertex].argmin()
            counts[neighbors[vertex], colors[vertex]] += 1

        tabu_until, move = np.zeros_like(counts), 0
        while len(conflicting_vertices := np.flatnonzero(conflicts := counts[vertices, colors])):
            if monitor.is_due:
                monitor.poll()
            deltas = counts[conflicting_vertices] - conflicts[conflicting_vertices, None]
            deltas[tabu_until[conflicting_vertices] > move] = TABU_PENALTY
            deltas[vertices[: len(conflicting_vertices)], colors[conflicting_vertices]] = TABU_PENALTY + 1
            best_moves = np.flatnonzero(deltas == deltas.min())
            index, new_color = divmod(int(best_moves[rng.randrange(len(best_moves))]), color_count)
            vertex, move = conflicting_vertices[index], move + 1
            old_color, colors[vertex] = colors[vertex], new_color
            counts[neighbors[vertex], old_color] -= 1
            counts[neighbors[vertex], new_color] += 1
            tabu_until[vertex, old_color] = move + rng.randrange(10) + 6 * len(conflicting_vertices) // 10 + 1
            yield LocalSearchStep(steps_per_move, None)
        yield LocalSearchStep(steps_per_move, colors.tolist())
