"""Colour a graph's vertices so that no edge joins two of a colour, with the fewest colours or --colours K."""

from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any

from backtrax.api.search import solve
from backtrax.core.monitor import SearchMonitor
from backtrax.core.offers import get_offers
from backtrax.core.phrase import Phrase
from backtrax.core.picture import Picture
from backtrax.core.problem import Levels, Offers, Problem, overrides_method
from backtrax.formats.graph import graph_from
from backtrax.formats.graph.adjacency import MAX_VERTICES
from backtrax.model.bound_search import ObjectiveBoundSearch
from backtrax.problems.colouring import bounds, models, tabu
from backtrax.problems.display import draw_graph
from backtrax.util.validation import whole_number

SETUP_STEPS_PER_EDGE = 500


class Colouring(Problem[int]):
    """A solution gives each of `vertices` a color from 0, and adjacent vertices differ.

    graph    a NetworkX graph, a dict of neighbors, a list of edges, or a file path
    colours  the number of colors; by default, the minimum that has a solution
    """

    def __init__(self, graph: Any, colours: int | None = None) -> None:
        self.colours = None if colours is None else whole_number(colours, "colours", 0, MAX_VERTICES)
        self.vertices, self.neighbours = graph_from(graph)

    def __repr__(self) -> str:
        edge_count = sum(map(len, self.neighbours)) // 2
        colors = "the fewest" if self.colours is None else self.colours
        return f"<Colouring of {len(self.vertices)} vertices and {edge_count} edges with {colors} colours>"

    def by_vertex(self, solution: Sequence[int]) -> dict[Hashable, int]:
        return dict(zip(self.vertices, solution, strict=True))

    def candidates(self, path: list[int]) -> range:
        return range(self._color_count)

    def promising(self, path: list[int], candidate: int) -> bool:
        return not self._find_conflicts(path, candidate)

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == len(self.vertices)

    def title(self) -> str:
        return Phrase("Graph colouring", ko="그래프 색칠")

    def statement(self) -> str:
        return Phrase(
            f"Give each vertex one of {self._color_count} colours, numbered from 0, "
            "so that no edge joins two vertices of the same colour.",
            ko=f"이웃한 정점의 색이 서로 다르도록 0번부터 {self._color_count}가지 색으로 칠합니다.",
        )

    def picture(self) -> Picture | None:
        return draw_graph(self.vertices, self.neighbours, _locate_mark)

    def reason(self, path: list[int], candidate: int) -> Phrase | None:
        if not (conflicts := self._find_conflicts(path, candidate)):
            return None
        vertex, neighbor = self.vertices[len(path)], self.vertices[min(conflicts)]
        return Phrase(
            f"vertex {vertex} is joined to vertex {neighbor}, which has colour {candidate}",
            ko=f"정점 {vertex}에 인접한 정점 {neighbor}의 색이 이미 {candidate}입니다",
        )

    def tree_levels(self) -> Levels:
        def format_level(depth: int) -> Phrase:
            return Phrase(f"vertex {self.vertices[depth]}", ko=f"정점 {self.vertices[depth]}")

        return Levels(len(self.vertices), self._color_count, format_level)

    def search_offers(self) -> Offers:
        return ColoringOffers(self)

    def _find_conflicts(self, path: list[int], color: int) -> list[int]:
        index = len(path)
        return [v for v in self.neighbours[index] if v == index or (v < index and path[v] == color)]

    @cached_property
    def _color_count(self) -> int:
        """`colours`, or else the minimum with which this class's own rules have a solution."""
        return self._find_min_color_count(SearchMonitor()) if self.colours is None else self.colours

    def prepare_search(self, monitor: SearchMonitor) -> None:
        """Find the colors that a subclass needs within the timeout of the search, not in `candidates`."""
        is_unknown = self.colours is None and "_color_count" not in vars(self)
        if is_unknown and (
            overrides_method(self, "cost") or not isinstance(get_offers(self), ColoringOffers)
        ):
            self._color_count = self._find_min_color_count(monitor)

    def _find_min_color_count(self, monitor: SearchMonitor) -> int:
        if isinstance(offers := get_offers(self), ColoringOffers):
            if offers.find_infeasibility():
                return 1
            if not overrides_method(self, "cost"):
                return count_colors(solve(self))
        trial_problem, limit = copy(self), 2 * len(self.vertices) + 2
        for color_count in range(limit + 1):
            trial_problem.colours = trial_problem._color_count = color_count
            if solve(trial_problem, progress=lambda _: monitor.poll()) is not None:
                return color_count
        raise ValueError(f"{type(self).__name__} has no solution with up to {limit} colours: pass `colours`")


class ColoringOffers(Offers):
    def __init__(self, problem: Colouring) -> None:
        super().__init__(ordered=False)
        self.vertices, self.neighbours, self.colours = problem.vertices, problem.neighbours, problem.colours

    def find_infeasibility(self) -> str | None:
        for index, neighbors in enumerate(self.neighbours):
            if index in neighbors:
                return f"vertex {self.vertices[index]} has a self-loop"
        return None

    def list_step_names(self) -> list[str] | None:
        return None if isinstance(self.vertices, range) else list(map(str, self.vertices))

    def build_bound_search(self, monitor: SearchMonitor) -> ObjectiveBoundSearch:
        greedy_colors = bounds.color_by_saturation(self.neighbours, monitor)
        return ObjectiveBoundSearch(
            name="colours",
            objective=count_colors,
            initial_path=greedy_colors,
            lower_bound=len(bounds.find_large_clique(dict(enumerate(self.neighbours)), monitor)),
            limit=self.colours,
            build_subproblem=partial(models.build_core_subproblem, self.neighbours, monitor=monitor),
            build_full_model=partial(models.build_full_model, self.neighbours, monitor=monitor),
            setup_steps=SETUP_STEPS_PER_EDGE * sum(map(len, self.neighbours)) // 2,
            local_search=tabu.run_tabu_search(self.neighbours, greedy_colors, monitor),
        )


def _locate_mark(path: list[int], color: int) -> tuple[int, int]:
    return len(path), color


def count_colors(path: Sequence[int]) -> int:
    return max(path, default=-1) + 1


def colouring(
    file: str,
    *,
    colours: int | None = None,
    colors: int | None = None,
    layout: str | None = None,
    header: str | None = None,
    columns: str | None = None,
) -> Colouring:
    graph = graph_from(file, layout=layout, header=header, columns=columns)
    return Colouring(graph, colors if colours is None else colours)
