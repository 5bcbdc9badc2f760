"""Graph files. To add a format, add its parser to `PARSERS`, and its signature or extension below."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from itertools import chain, islice
from typing import Any

lazy import networkx as nx

from backtrax.formats.graph.adjacency import MAX_EDGES, Graph
from backtrax.formats.graph.dimacs import EDGE_LINE, PROBLEM_PREFIX, parse_dimacs
from backtrax.formats.graph.tabular import LAYOUTS, GraphOptions, build_graph, parse_tabular
from backtrax.formats.table import COMMENT_PREFIXES, Row, convert_records, parse_header_option
from backtrax.formats.text import (
    FilePath,
    FormatError,
    NumberedLine,
    check_utf8,
    iter_lines,
    open_text,
    parse_document,
)

MAX_PREAMBLE_LINES = 10_000


def _parse_gml(text: str) -> Any:
    # NetworkX rejects a repeated edge unless the graph is a multigraph.
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label="id")
    labels = nx.get_node_attributes(graph, "label")
    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _parse_graphml(text: str) -> Any:
    if len(re.findall(r"<graph[\s>]", text)) > 1:
        raise ValueError("the file holds several graphs")
    return nx.parse_graphml(text)


def _parse_graph6(text: str) -> Any:
    first_graph, *other_graphs = text.encode().split()
    if other_graphs:
        raise ValueError("the file holds several graphs")
    parse: Callable[..., Any] = nx.from_sparse6_bytes if b":" in first_graph else nx.from_graph6_bytes
    return parse(first_graph)


PARSERS: dict[str, Callable[[str], Any]] = {
    "gml": _parse_gml,
    "graphml": _parse_graphml,
    "gexf": lambda text: nx.read_gexf(BytesIO(text.encode())),
    "graph6": _parse_graph6,
    "multiline-adjlist": lambda text: nx.parse_multiline_adjlist(iter(text.splitlines())),
}
"""Each returns a NetworkX graph."""

SIGNATURES = {
    "gml": r"(?m)^\s*graph\s*\[",
    "graphml": r"<graphml\b",
    "gexf": r"<gexf\b",
    "graph6": r">>(graph|sparse)6<<|\A:?[?-~]+\s*\Z",
    "multiline-adjlist": r"(?ms)^# GMT .*^\S+ \{",
    "adjlist": r"(?m)^# GMT ",
    "Pajek": r"(?im)^\*vertices\b",
    "DOT": r"(?im)^\s*(strict )?(di)?graph\b.*\{",
}
EXTENSIONS = {".adjlist": "adjlist", ".edgelist": "edgelist", ".g6": "graph6", ".s6": "graph6"}


def graph_from(
    source: Any, *, layout: str | None = None, header: str | bool | None = None, columns: str | None = None
) -> Graph:
    """Return the graph of a file, a NetworkX graph, a dict of neighbours or a list of edges."""
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | os.PathLike):
        return read_graph(source, GraphOptions(layout, parse_header_option(header), columns))
    source = getattr(source, "adj", source)
    if isinstance(source, Mapping):
        return Graph.from_mapping(source)
    if not isinstance(source, Iterable):
        raise TypeError(f"a graph is a file, a NetworkX graph, a dict or a list of edges, not {source!r}")
    return Graph.from_edges(map(_unpack_edge, source))


def _unpack_edge(edge: Any) -> tuple[Any, Any]:
    try:
        source, target = edge
    except TypeError, ValueError:
        raise ValueError(f"an edge is a pair of vertices, not {edge!r}") from None
    return source, target


def read_graph(file: FilePath, options: GraphOptions) -> Graph:
    if options.layout not in (None, *(layouts := [*LAYOUTS, "dimacs", *PARSERS])):
        raise ValueError(f"--layout must be one of {', '.join(layouts)}, not {options.layout!r}")
    with open_text(file) as stream:
        remaining_lines = iter_lines(stream)
        lines = list(islice(remaining_lines, MAX_PREAMBLE_LINES))
        layout = options.layout or _detect_layout(lines, os.path.splitext(file)[1].lower())
        if layout == "dimacs":
            return parse_dimacs(chain(lines, remaining_lines))
        lines += islice(remaining_lines, 2 * MAX_EDGES)
        if extra_line := next(remaining_lines, None):
            raise FormatError(extra_line[0], f"a graph may have at most {MAX_EDGES:,} edges")
        if layout in PARSERS:
            check_utf8(None, text := "\n".join(text for _, text in lines))
            return _call_networkx(layout, PARSERS[layout], text)
        if layout not in (None, *LAYOUTS):
            raise FormatError(
                None, f"{layout} is not supported: save the graph as GraphML, GML or an edge list"
            )
        options = options._replace(layout=layout)
        if (document := parse_document(lines)) is not None:
            return _convert_document(document, options)
        graph = parse_tabular(lines, options)
        is_networkx_adjlist = layout == "adjlist" and any(text.startswith("# GMT ") for _, text in lines[:3])
        if is_networkx_adjlist and len(graph.vertices) > sum(not text.startswith("#") for _, text in lines):
            raise FormatError(
                None, "some vertex has no line: if names contain spaces, write with delimiter=','"
            )
        return graph


def _detect_layout(lines: list[NumberedLine], extension: str) -> str | None:
    texts = [text for _, text in lines if not text.startswith(COMMENT_PREFIXES)]
    is_dimacs = any(map(PROBLEM_PREFIX.match, texts)) or (texts and all(map(EDGE_LINE.match, texts[-3:])))
    start = "\n".join(text[:1000] for _, text in lines[:100])
    matches = (layout for layout, signature in SIGNATURES.items() if re.search(signature, start))
    return "dimacs" if is_dimacs else next(matches, EXTENSIONS.get(extension))


def _call_networkx(layout: str, parse: Callable[[Any], Any], source: Any) -> Graph:
    try:
        return Graph.from_mapping(parse(source).adj)
    except (
        nx.NetworkXException,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        SyntaxError,
        RecursionError,
    ) as error:
        raise FormatError(None, f"invalid {layout}: {str(error)[:100]!r}") from None


def _parse_node_link(document: dict[str, Any]) -> Any:
    if "adjacency" in document:
        return nx.adjacency_graph(document)
    graph = nx.node_link_graph(document, edges="links" if "links" in document else "edges")
    if len(graph) != len(document["nodes"]):
        raise ValueError("the ids in `nodes` repeat, or omit an endpoint of an edge")
    return graph


def _convert_document(document: Any, options: GraphOptions) -> Graph:
    check_utf8(None, "".join(map(str, document)))
    if not isinstance(document, dict):
        rows = convert_records(document)
        return build_graph(rows, options._replace(has_header=bool(rows) and isinstance(document[0], dict)))
    if "nodes" in document:
        return _call_networkx("node-link JSON", _parse_node_link, document)
    if document.keys() == {"edges"}:
        return _convert_document(document["edges"], options)
    rows = [Row(None, [str(vertex), *map(str, _list_neighbors(document, vertex))]) for vertex in document]
    if options.layout is None and {row.fields[0] for row in rows}.isdisjoint(
        chain(*(row.fields[1:] for row in rows))
    ):
        raise FormatError(None, "the keys may be column names (save as CSV) or vertices (--layout adjlist)")
    return build_graph(rows, GraphOptions("adjlist", False))


def _list_neighbors(document: dict[Any, Any], vertex: Any) -> Iterable[Any]:
    neighbors = document[vertex]
    if isinstance(neighbors, dict) and all(
        isinstance(value, dict)
        or (isinstance(document.get(name), dict) and document[name].get(vertex) == value)
        for name, value in neighbors.items()
    ):  # edge attributes, or a row of a symmetric matrix
        return [name for name, weight in neighbors.items() if weight != 0]
    if isinstance(neighbors, list | tuple | set) and all(isinstance(name, str | int) for name in neighbors):
        return neighbors
    raise FormatError(None, f"expected node-link JSON, or a list of neighbours at key {str(vertex)[:20]!r}")
