"""Checks a graph coloring against the graph's edges. Only colorability is decided by a search."""

import json
import re
from collections.abc import Sequence
from typing import BinaryIO

from backtrax.checker.verdict import Finding, Form, Report, Verdict, format_count
from backtrax.formats.text import INTEGER_PATTERN
from backtrax.model.instances import NO_SOLUTION
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.solving import find_solution
from backtrax.problems.colouring.problem import colouring

MAX_ANSWER_BYTES = 100_000_000
MAX_HEADER_LINES = 3
TOKEN = re.compile(r""""[^"]*"|'[^']*'|[^\s,;:=\[\]{}()]+""")


class ColoringChecker:
    def __init__(
        self,
        arguments: Sequence[str],
        expected_form: Form | None,
        context: SearchContext,
        *,
        colours: int | None = None,
        colors: int | None = None,
        layout: str | None = None,
        header: str | None = None,
        columns: str | None = None,
    ) -> None:
        if len(arguments) != 1 or expected_form not in (None, Form.ONE):
            raise ValueError(
                "expected one graph and one colouring, as in: check colouring graph.col --answer FILE"
            )
        self._problem = colouring(
            arguments[0], colours=colours, colors=colors, layout=layout, header=header, columns=columns
        )
        self._context, self._max_colors = context, self._problem.colours

    def check_answer(self, stream: BinaryIO | None) -> Report:
        if stream is None:
            return Report(self._check_graph())
        if len(data := stream.read(MAX_ANSWER_BYTES + 1)) > MAX_ANSWER_BYTES:
            raise ValueError(f"an answer may have at most {MAX_ANSWER_BYTES:,} bytes")
        text = data.decode("utf-8-sig", "surrogateescape")
        if text.strip().rstrip(".").lower().endswith(NO_SOLUTION):
            if self._check_graph().verdict == Verdict.WRONG:
                return Report(Finding(Verdict.CORRECT, NO_SOLUTION))
            return Report(Finding(Verdict.WRONG, "it finds no solution, but the graph has one"))
        if (colors := _parse_colors(_tokenize(text), list(map(str, self._problem.vertices)))) is None:
            expected = f"a colour for each of the {len(self._problem.vertices):,} vertices"
            return Report(Finding(Verdict.UNREADABLE, f"expected {expected}, alone or after its vertex"))
        return Report(self._check_colors(colors))

    def _check_graph(self) -> Finding:
        if (solution := find_solution(SearchRequest(self._problem, self._context))) is None:
            limit = (
                f" with {format_count(self._max_colors, 'colour')}" if self._max_colors is not None else ""
            )
            return Finding(Verdict.WRONG, f"it has no colouring{limit}")
        color_count = len(set(solution.values() if isinstance(solution, dict) else solution))
        proof = ", and none with fewer" * (self._max_colors is None)
        message = f"it has a colouring with {format_count(color_count, 'colour')}{proof}"
        return Finding(Verdict.CORRECT, message, (), {"colours": color_count})

    def _check_colors(self, colors: list[str]) -> Finding:
        vertices, color_count = self._problem.vertices, len(set(colors))
        for vertex, color in zip(vertices, colors, strict=True):
            if color in ("none", "null") or color.startswith("-"):
                return Finding(Verdict.WRONG, f"vertex {vertex} has no colour", (), {"vertex": vertex})
        conflicts = [
            (u, v)
            for u, neighbors in enumerate(self._problem.neighbours)
            for v in neighbors
            if u <= v and colors[u] == colors[v]
        ]
        if conflicts:
            u, v = min(conflicts)
            message = (
                f"vertices {vertices[u]} and {vertices[v]} are adjacent, and both have colour {colors[u]}"
            )
            details = [f"{len(conflicts):,} edges join vertices of the same colour"] * (len(conflicts) > 1)
            return Finding(Verdict.WRONG, message, details, {"edge": [vertices[u], vertices[v]]})
        color_count_text = format_count(color_count, "colour")
        if self._max_colors is not None and color_count > self._max_colors:
            message = f"the colouring is proper, but uses {color_count_text}, and not {self._max_colors}"
            return Finding(Verdict.WRONG, message, (), {"colours": color_count})
        return Finding(
            Verdict.CORRECT, f"a proper colouring with {color_count_text}", (), {"colours": color_count}
        )


def _parse_colors(lines: list[list[str]], vertex_names: list[str]) -> list[str] | None:
    """Return the color of each vertex. Header lines are titles or, as in contests, the number of colors."""
    for start in range(MAX_HEADER_LINES + 1):
        if (tokens := _order_by_vertex(lines[start:], vertex_names)) is not None:
            colors = [str(int(t)) if INTEGER_PATTERN.fullmatch(t) else t.casefold() for t in tokens]
            count_line = [str(len(set(colors)))]
            if all(line == count_line or not INTEGER_PATTERN.fullmatch(line[0]) for line in lines[:start]):
                return colors
    return None


def _order_by_vertex(lines: list[list[str]], vertex_names: list[str]) -> list[str] | None:
    """Return one token per vertex, from (vertex, color) pairs or from a list of colors."""
    tokens = [*line for line in lines]
    color_by_name = dict(zip(tokens[::2], tokens[1::2], strict=False))
    if len(tokens) == 2 * len(vertex_names) and color_by_name.keys() == set(vertex_names):
        return [color_by_name[name] for name in vertex_names]
    number_count = sum(
        bool(INTEGER_PATTERN.fullmatch(token)) or token in ("None", "null") for token in tokens
    )
    is_homogeneous = number_count in (0, len(tokens))
    is_truncated_pairs = len(lines) > 1 and all(len(line) == 2 for line in lines)
    return tokens if len(tokens) == len(vertex_names) and is_homogeneous and not is_truncated_pairs else None


def _tokenize(text: str) -> list[list[str]]:
    """Return the tokens of each line, or of each item of the solution if `text` is from `solve --json`."""
    try:
        solution = json.loads(text)["solution"]
        items = solution.items() if isinstance(solution, dict) else zip(solution)
        return [list(map(str, item)) for item in items]
    except ValueError, TypeError, KeyError, RecursionError:
        lines = (TOKEN.findall(line) for line in text.splitlines() if not line.lstrip().startswith("#"))
        return [[token.strip("\"'") for token in tokens] for tokens in lines if tokens]
