"""A cycle along the edges of a graph that visits every vertex once."""

import random
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import backtrax as bt
from backtrax.problems.display import draw_graph

MAX_VERTICES = 2000
MAX_MODEL_VERTICES = 16  # with more, the pruning in `find_violation` gains more than a model's speed
ROTATION_ATTEMPTS, ROTATION_STEPS_PER_VERTEX = 10, 50

VISITED = bt.Phrase("{} is already visited", ko="{} 정점은 이미 방문했습니다")
CANNOT_CLOSE = bt.Phrase("there would be no way back to {}", ko="{} 정점으로 돌아갈 길이 없어집니다")
DEAD_END = bt.Phrase(
    "{} would be left without a way in and a way out", ko="{} 정점에 들어갔다 나올 길이 없어집니다"
)
DISCONNECTED = bt.Phrase(
    "the unvisited vertices would be disconnected", ko="방문하지 않은 정점들이 서로 끊어집니다"
)
TOO_FEW_VERTICES = bt.Phrase("a cycle needs three vertices", ko="순환에는 정점이 세 개 이상 필요합니다")
CUT_VERTEX = bt.Phrase("without {} the graph is disconnected", ko="{} 정점을 빼면 그래프가 끊어집니다")
UNBALANCED = bt.Phrase(
    "the graph is bipartite, and its sides differ in size", ko="이분 그래프인데 양쪽의 정점 수가 다릅니다"
)

type Vertex = Hashable
type Violation = tuple[bt.Phrase, *tuple[Vertex, ...]]
"""A message template and its arguments, which only `reason` formats."""


class HamiltonianCycle(bt.Problem[Vertex]):
    """A path is the vertices in order, from the graph's first. A set of vertices is a bitmask."""

    def __init__(self, graph: Any) -> None:
        """`graph` is a file, a NetworkX graph, a dict of each vertex's neighbors, or a list of edges."""
        self.vertices, neighbors = bt.graph_from(graph)
        bt.whole_number(len(self.vertices), "the number of vertices", 0, MAX_VERTICES)
        self.bit = {vertex: 1 << i for i, vertex in enumerate(self.vertices)}
        self.adjacent = {
            vertex: sum(1 << j for j in neighbors[i] if j != i) for i, vertex in enumerate(self.vertices)
        }
        self.unvisited = (1 << len(self.vertices)) - 1
        self.steps_off_hint = 0

    def candidates(self, path: list[Vertex]) -> list[Vertex]:
        if not path:
            return list(self.vertices[:1])
        neighbors = list(self._iter_vertices(self.adjacent[path[-1]]))
        if len(self.vertices) > MAX_MODEL_VERTICES:
            neighbors.sort(
                key=lambda v: (
                    not self._follows_hint(path, v),
                    (self.adjacent[v] & self.unvisited).bit_count(),
                )
            )
        return neighbors

    def promising(self, path: list[Vertex], vertex: Vertex) -> bool:
        return self.find_violation(path, vertex) is None

    def title(self) -> str:
        return bt.Phrase("Hamiltonian cycle", ko="해밀턴 순환")

    def statement(self) -> str:
        return bt.Phrase(
            "Follow the edges to visit every vertex exactly once, and return to the first.",
            ko="간선을 따라 모든 정점을 한 번씩 방문하고 처음 정점으로 돌아옵니다.",
        )

    def picture(self) -> bt.Picture | None:
        indices = {vertex: index for index, vertex in enumerate(self.vertices)}
        neighbors = (map(indices.__getitem__, self._iter_vertices(self.adjacent[v])) for v in self.vertices)
        return draw_graph(self.vertices, neighbors, self._locate_mark, trail=True)

    def _locate_mark(self, path: list[Vertex], vertex: Vertex) -> tuple[int, int]:
        return self.bit[vertex].bit_length() - 1, len(path) + 1

    def reason(self, path: list[Vertex], vertex: Vertex) -> str | None:
        violation = self.find_violation(path, vertex)
        return bt.Phrase.format_all(*violation) if violation else None

    def find_violation(self, path: list[Vertex], vertex: Vertex) -> Violation | None:
        """Return why no cycle continues `path` with `vertex`, or None if one may."""
        if self._follows_hint(path, vertex):
            return None
        if not self.unvisited & self.bit[vertex]:
            return VISITED, vertex
        if not path:
            return self._find_structural_violation()
        unvisited_mask, start = self.unvisited ^ self.bit[vertex], path[0]
        if not self.adjacent[start] & (unvisited_mask or self.bit[vertex]):
            return CANNOT_CLOSE, start
        usable_mask = self.unvisited | self.bit[start]
        for skipped_vertex in self._iter_vertices(self.adjacent[path[-1]] & unvisited_mask):
            if (self.adjacent[skipped_vertex] & usable_mask).bit_count() < 2:
                return DEAD_END, skipped_vertex
        return None if sum(self._compute_bfs_layers(unvisited_mask)) == unvisited_mask else (DISCONNECTED,)

    def place(self, path: list[Vertex], vertex: Vertex) -> None:
        self.steps_off_hint += not self._follows_hint(path, vertex)
        self.unvisited ^= self.bit[vertex]

    def undo(self, path: list[Vertex], vertex: Vertex) -> None:
        self.steps_off_hint -= self.steps_off_hint > 0
        self.unvisited ^= self.bit[vertex]

    def is_solution(self, path: list[Vertex]) -> bool:
        return bool(path) and not self.unvisited

    def search_offers(self) -> bt.Offers:
        return bt.Offers(model=self._build_model if 3 <= len(self.vertices) <= MAX_MODEL_VERTICES else None)

    def _build_model(self) -> bt.Model:
        model = bt.Model()
        start, *other_vertices = self.vertices
        stops = [
            model.variable("home", [start]),
            *model.variables("stop", len(other_vertices), other_vertices),
        ]
        edges = [(a, b) for a in self.vertices for b in self._iter_vertices(self.adjacent[a])]
        model.add(bt.all_different(stops))
        model.add(bt.table(step, edges) for step in pairwise([*stops, stops[0]]))
        return model

    def _iter_vertices(self, mask: int) -> Iterator[Vertex]:
        while mask:
            yield self.vertices[(mask & -mask).bit_length() - 1]
            mask &= mask - 1

    def _find_structural_violation(self) -> Violation | None:
        """Check for what rules out every cycle, but would take a search very long to find."""
        if len(self.vertices) < 3:
            return (TOO_FEW_VERTICES,)
        for vertex, bit in self.bit.items():
            if sum(self._compute_bfs_layers(self.unvisited ^ bit)) != self.unvisited ^ bit:
                return CUT_VERTEX, vertex
        side = sum(self._compute_bfs_layers(self.unvisited)[::2])
        is_bipartite = not any(
            self.adjacent[v] & (side if bit & side else ~side) for v, bit in self.bit.items()
        )
        return (UNBALANCED,) if is_bipartite and 2 * side.bit_count() != len(self.vertices) else None

    def _compute_bfs_layers(self, mask: int) -> list[int]:
        """Return the vertices of `mask` at each distance from its first."""
        layers, layer = [], mask & -mask
        while layer:
            layers.append(layer)
            mask, reached_mask = mask ^ layer, 0
            for vertex in self._iter_vertices(layer):
                reached_mask |= self.adjacent[vertex]
                if reached_mask & mask == mask:
                    break
            layer = reached_mask & mask
        return layers

    def _follows_hint(self, path: list[Vertex], vertex: Vertex) -> bool:
        return not self.steps_off_hint and self._hint[len(path) : len(path) + 1] == [vertex]

    @cached_property
    def _hint(self) -> list[Vertex]:
        """A cycle to try first, or []. Pósa's rotations join the end of a path to an earlier vertex, and
        reverse what lies between."""
        n, rng = len(self.vertices), random.Random(0)
        neighbors = {vertex: list(self._iter_vertices(mask)) for vertex, mask in self.adjacent.items()}
        if n <= MAX_MODEL_VERTICES or min(map(len, neighbors.values())) < 2:
            return []
        for _ in range(ROTATION_ATTEMPTS):
            path = [rng.choice(self.vertices)]
            unvisited_mask = (1 << n) - 1 ^ self.bit[path[0]]
            for _ in range(ROTATION_STEPS_PER_VERTEX * n):
                if successors := self.adjacent[path[-1]] & unvisited_mask:
                    path.append(
                        min(
                            self._iter_vertices(successors),
                            key=lambda v: (self.adjacent[v] & unvisited_mask).bit_count(),
                        )
                    )
                    unvisited_mask ^= self.bit[path[-1]]
                elif not unvisited_mask and self.adjacent[path[-1]] & self.bit[path[0]]:
                    start_index = path.index(self.vertices[0])
                    return path[start_index:] + path[:start_index]
                else:
                    pivot = path.index(rng.choice(neighbors[path[-1]])) + 1
                    pivot = 0 if pivot == len(path) - 1 else pivot
                    path[pivot:] = path[pivot:][::-1]
        return []


def hamiltonian_cycle(
    file: str, *, layout: str | None = None, header: str | None = None, columns: str | None = None
) -> HamiltonianCycle:
    return HamiltonianCycle(bt.graph_from(file, layout=layout, header=header, columns=columns))
