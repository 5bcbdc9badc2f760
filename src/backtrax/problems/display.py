"""Helpers for the statements and pictures of the catalogue's problems."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import backtrax as bt
from backtrax.core.picture import Square

type MarkLocator = Callable[[list[Any], Any], tuple[int, int]]
"""Returns the index of the vertex that a candidate marks after a path, and the mark's number."""

MAX_LISTED_ITEMS = 16
MAX_DRAWN_VERTICES = 32
VERTEX_SPACING = 2.2
"""The distance between adjacent vertices on the circle, in squares."""


def format_items(items: Iterable[object]) -> str:
    texts = list(map(str, islice(items, MAX_LISTED_ITEMS + 1)))
    return ", ".join([*texts[:MAX_LISTED_ITEMS], "..."] if texts[MAX_LISTED_ITEMS:] else texts)


def draw_graph(
    vertices: Sequence[Hashable],
    neighbors: Iterable[Iterable[int]],
    locate_mark: MarkLocator,
    trail: bool = False,
) -> bt.Picture | None:
    """Draw the vertices on a circle. Return None if there are too many."""
    if len(vertices) > MAX_DRAWN_VERTICES:
        return None
    radius = max(2, math.ceil(VERTEX_SPACING * len(vertices) / math.tau))
    angles = (math.tau * index / len(vertices) for index in range(len(vertices)))
    squares = [
        (radius + 1 - round(radius * math.cos(a)), radius + 1 + round(radius * math.sin(a))) for a in angles
    ]
    edges = [(squares[i], squares[j]) for i, others in enumerate(neighbors) for j in sorted(others) if i < j]
    return bt.Picture(
        2 * radius + 3,
        2 * radius + 3,
        partial(_mark_vertex, squares, locate_mark),
        None if trail else partial(_list_incident_edges, edges),
        fill="none",
        trail=trail,
        labels=[bt.Mark(*square, str(vertex)) for square, vertex in zip(squares, vertices, strict=True)],
        edges=edges,
    )


def _mark_vertex(squares: list[Square], locate_mark: MarkLocator, path: list[Any], candidate: Any) -> bt.Mark:
    index, number = locate_mark(path, candidate)
    return bt.Mark(*squares[index], str(number))


def _list_incident_edges(edges: list[tuple[Square, Square]], row: int, column: int) -> list[Hashable]:
    return [edge for edge in edges if (row, column) in edge]
