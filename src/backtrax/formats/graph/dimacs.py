"""DIMACS graphs: a line `p edge VERTICES EDGES`, then a line `e 1 2` for each edge."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain

from backtrax.formats.graph.adjacency import MAX_EDGES, MAX_VERTICES, Graph
from backtrax.formats.text import FormatError, NumberedLine, parse_integer

PROBLEM_PREFIX = re.compile(r"(?i)\W*p\W+(?:edges?|col|graph)\b")
PROBLEM_LINE = re.compile(PROBLEM_PREFIX.pattern + r"\W+?(-?\w+)\W+(\w+)\W*")
EDGE_LINE = re.compile(r"(?i)\s*e\W+\d+\W+\d+")
IGNORED_PREFIXES = tuple("cndvx#%/")  # comments, vertex weights, and the generator's geometry and parameters
MIN_SORTED_EDGES = 20  # fewer may be sorted by chance


def parse_dimacs(lines: Iterator[NumberedLine]) -> Graph:
    for line, text in lines:
        if match := PROBLEM_LINE.fullmatch(text):
            vertex_count = parse_integer(line, match[1], "the number of vertices", 0, MAX_VERTICES)
            edge_count = parse_integer(line, match[2], "the number of edges", 0, 2 * MAX_EDGES)
            return Graph.from_indices(
                range(1, vertex_count + 1), _iter_edges(lines, line, vertex_count, edge_count)
            )
        if EDGE_LINE.match(text) or PROBLEM_PREFIX.match(text):
            raise FormatError(line, f"expected the DIMACS line `p edge VERTICES EDGES`, not {text[:40]!r}")
    raise FormatError(None, "the DIMACS line `p edge VERTICES EDGES` is missing")


def _iter_edges(
    lines: Iterator[NumberedLine], header_line: int, vertex_count: int, declared_count: int
) -> Iterator[tuple[int, int]]:
    """Self-loops are dropped, as in the published results for these files."""
    indices: dict[str, int] = {}
    count, line, last_edge, loops = 0, header_line, (-1, -1), set()
    is_sorted = True
    for line, text in lines:
        tokens = text.split()
        if len(tokens) != 3 or tokens[0] != "e" or tokens[1] not in indices or tokens[2] not in indices:
            tokens = re.findall(r'[^\s,;"]+', text.partition("#")[0].lower())
            if not tokens or tokens[0].startswith(IGNORED_PREFIXES):
                continue
            tokens = list(chain("e", tokens[tokens[0] == "e" :]))
            if not 3 <= len(tokens) <= 4:
                raise FormatError(line, f"expected an edge such as `e 1 2`, not {text[:40]!r}")
            indices |= {
                token: parse_integer(line, token, "a vertex", 1, vertex_count) - 1 for token in tokens[1:3]
            }
        edge = source, target = indices[tokens[1]], indices[tokens[2]]
        if is_sorted:
            is_sorted, last_edge = (
                last_edge < edge and (not count or (source < target) == (last_edge[0] < last_edge[1])),
                edge,
            )
        if source == target:
            loops.add(source + 1)
        else:
            yield edge
        if (count := count + 1) > 2 * MAX_EDGES:
            raise FormatError(line, f"a graph may have at most {MAX_EDGES:,} edges")
    if count < declared_count:
        cause = (
            f"the file ends after {count:,} of the {declared_count:,} edges that line {header_line} declares"
        )
        if 2 * count != declared_count:
            raise FormatError(line, cause)
        # The DSJC graphs declare each edge twice and list it once. A sorted list is known to be complete if
        # the other half could not follow its last edge.
        if not (
            is_sorted and count >= MIN_SORTED_EDGES and _count_later_pairs(*last_edge, vertex_count) < count
        ):
            raise FormatError(line, f"{cause}. If it is complete, write `p edge {vertex_count} {count}`")
        warnings.warn(f"line {header_line} counts each of the {count:,} edges twice", stacklevel=2)
    if loops:
        count_suffix = f" and {len(loops) - 1:,} more" if len(loops) > 1 else ""
        warnings.warn(f"dropped the self-loop at vertex {min(loops)}{count_suffix}", stacklevel=2)


def _count_later_pairs(source: int, target: int, vertex_count: int) -> int:
    """Count the pairs that follow `(source, target)` in sorted order and have the same direction."""
    if source > target:
        return source - target - 1 + sum(range(source + 1, vertex_count))
    return vertex_count - target - 1 + sum(range(vertex_count - source - 1))
