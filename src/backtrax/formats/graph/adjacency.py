"""The undirected graph that every graph reader returns."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple, Self

MAX_VERTICES, MAX_EDGES = 1_000_000, 5_000_000


class Graph(NamedTuple):
    vertices: Sequence[Hashable]
    neighbours: Sequence[Set[int]]
    """Indices into `vertices`. A vertex with a self-loop is its own neighbour."""

    @classmethod
    def from_indices(cls, vertices: Sequence[Hashable], edges: Iterable[tuple[int, int]]) -> Self:
        adjacency: defaultdict[int, set[int]] = defaultdict(set)
        for source, target in edges:
            adjacency[source].add(target)
            adjacency[target].add(source)
        no_neighbors = frozenset[int]()
        return cls(vertices, [adjacency.get(index, no_neighbors) for index in range(len(vertices))])

    @classmethod
    def from_edges(cls, edges: Iterable[Iterable[Hashable]], vertices: Iterable[Hashable] = ()) -> Self:
        """`vertices` come first, then the other endpoints in order of appearance."""
        indices = {vertex: index for index, vertex in enumerate(dict.fromkeys(vertices))}
        pairs = [
            (indices.setdefault(source, len(indices)), indices.setdefault(target, len(indices)))
            for source, target in edges
        ]
        if len(indices) > MAX_VERTICES:
            raise ValueError(f"a graph may have at most {MAX_VERTICES:,} vertices, not {len(indices):,}")
        return cls.from_indices(list(indices), pairs)

    @classmethod
    def from_mapping[Vertex: Hashable](cls, adjacency: Mapping[Vertex, Iterable[Vertex]]) -> Self:
        return cls.from_edges(
            ((source, target) for source in adjacency for target in adjacency[source]), adjacency
        )
