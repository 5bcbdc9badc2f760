"""Edge lists, adjacency lists and adjacency matrices."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from backtrax.formats import table
from backtrax.formats.graph import headers
from backtrax.formats.graph.adjacency import MAX_VERTICES, Graph
from backtrax.formats.table import SAMPLE_SIZE, TOTAL_LABEL, Row, find_columns
from backtrax.formats.text import NUMBER, FormatError, NumberedLine, parse_integer, to_integer

LAYOUTS = "edgelist", "adjlist", "matrix"
ARROW = "(?:--?>?|<->|\u2013)"
ARROW_EDGE = re.compile(rf"\s*(?:(\w++){ARROW}(\w++)|([^,;\t]{{1,200}}?)\s{ARROW}\s([^,;:\[]+?))[\s,;]*")
NEIGHBOR_LIST = re.compile(r"([^:,;\t]++):([^:]*+)")
BRACKETED = re.compile(r"[(\[]([^()\[\]]++)[)\]]")
TUPLE_EDGE = re.compile(r"\([^(),]++, [^()]*+\)[,;\t]\([^()]*+\)([,;\t]\{.*)?")
"""An edge of a grid graph, as NetworkX writes it with a delimiter: `(0, 0),(0, 1)`."""
MISSING_VALUE = r"|nan|NaN|NULL|null|(?i:#?n/a)|#\w+[!?]"
INVALID_NAME = re.compile(rf"^({MISSING_VALUE}|\d+[\s,;]+\d+|[-:>]+)$|->| -- |:$|^[\[{{]")


class GraphOptions(NamedTuple):
    layout: str | None = None
    has_header: bool | None = None
    columns: str | None = None


def parse_tabular(lines: list[NumberedLine], options: GraphOptions) -> Graph:
    """Rewrite the notations for edges and neighbors as delimited rows, and build their graph."""
    sample = [text[:1000] for _, text in lines[-SAMPLE_SIZE:] if not text.startswith(table.COMMENT_PREFIXES)]

    def is_common(pattern: re.Pattern[str] | str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, text)) for text in sample) > len(sample)

    delimiter = None
    if is_common(r"[^{]+[\s,;]\{.*\}\s*"):  # NetworkX's edge attributes
        lines = [(line, text.partition("{")[0] or text) for line, text in lines]
        options = options._replace(layout="edgelist")
    has_tuples = is_common(TUPLE_EDGE) or any(re.match(r"\([^()]*+\) \(", text) for text in sample)
    if has_tuples and (sample[1:] or options.layout):
        lines = [(line, BRACKETED.sub(r'"\g<0>"', text)) for line, text in lines]
    elif is_common(r"[\s\[]*[(\[][^()\[\]]++[)\]][\s,;\])]*+([(\[].*)?"):
        lines = [(line, edge.replace("'", '"')) for line, text in lines for edge in _split_brackets(text)]
    elif is_common(ARROW_EDGE):
        if is_common(rf"(?!.*\d\s{ARROW}).*\s{ARROW}\s\S.*\s\(?[\d.]+\)?\s*"):
            raise FormatError(lines[-1][0], "the last number may be a weight or part of a name: use commas")
        delimiter, lines = "\t", [(line, _join_groups(ARROW_EDGE, text, "\t")) for line, text in lines]
    elif is_common(NEIGHBOR_LIST):
        delimiter = "," if any("," in text or re.match(r"\S+ [^\s:]+:", text) for text in sample) else " "
        lines = [(line, _join_groups(NEIGHBOR_LIST, text, delimiter)) for line, text in lines]
        options = options._replace(layout="adjlist", has_header=bool(options.has_header))
    delimiter = delimiter or table.detect_delimiter(lines)
    rows = table.parse_rows(lines, delimiter)
    start, allows_isolated_vertex = 0, options.layout == "adjlist" or _is_adjacency_list(rows)
    while start < SAMPLE_SIZE and headers.is_title(
        rows[start : start + SAMPLE_SIZE], delimiter == " ", allows_isolated_vertex
    ):
        start += 1
    if options.layout == "edgelist" and delimiter == " ":  # NetworkX writes no header
        options = options._replace(has_header=bool(options.has_header))
    return build_graph(rows[start:], options)


def _split_brackets(text: str) -> list[str]:
    return [text] if BRACKETED.sub("", text).strip("[](),; \t") else BRACKETED.findall(text)


def _join_groups(pattern: re.Pattern[str], text: str, delimiter: str) -> str:
    match = pattern.fullmatch(text)
    return delimiter.join(group.strip(" []") for group in match.groups() if group) if match else text


def build_graph(rows: list[Row], options: GraphOptions) -> Graph:
    layout, has_header, columns = options
    if not rows or (len(rows) == 1 and headers.has_column_names(rows) and rows[0].fields[0].isalpha()):
        raise FormatError(None, "there is no edge: expected one per line, such as `1 2`")
    if layout in (None, "matrix") and not columns and (graph := _parse_matrix(rows, layout == "matrix")):
        return graph
    may_have_sizes = has_header or (has_header is None and layout is None)
    size_row_count = headers.count_size_rows(rows, bool(has_header)) if may_have_sizes else 0
    body = rows[size_row_count:]
    if layout is None and columns is None:
        if all(len(row.fields) == 3 and NUMBER.fullmatch(row.fields[2]) for row in body):
            if _is_adjacency_list(body, endpoint_count=2):
                interpretations = (
                    "a weighted edge (--layout edgelist)",
                    "an adjacency list (--layout adjlist)",
                )
                raise body[0].make_ambiguity_error(*interpretations)
        elif not size_row_count and _is_adjacency_list(rows):
            layout = "adjlist"
    if layout == "adjlist":
        start = headers.has_column_names(rows) if has_header is None else has_header
        return _build_named_graph(
            [Row(line, list(filter(None, fields))) for line, fields in rows[start:]], True
        )
    if size_row_count:
        return _build_numbered_graph(rows[0], _select_endpoints(body, None, options))
    header = rows[0] if (headers.has_header(rows) if has_header is None else has_header) else None
    if header:  # concatenated files repeat it
        rows = [row for row in rows[1:] if row.fields != header.fields or row.fields[0].isdecimal()]
    return _build_named_graph(_select_endpoints(rows, header, options), False)


def _parse_matrix(rows: list[Row], is_required: bool) -> Graph | None:
    """Return None unless `rows` are a square of zeros and ones, or of weights with a zero diagonal."""
    rows, names = rows[len(rows) > 1 and rows[0].fields == [str(len(rows) - 1)] :], None
    if all(len(row.fields) == 1 and len(row.fields[0]) == len(rows) for row in rows):
        rows = [Row(line, list(fields[0])) for line, fields in rows]
    first_fields, size = rows[0].fields, len(rows) - 1
    has_corner = len(first_fields) == size or not NUMBER.fullmatch(first_fields[0])
    if (
        has_corner
        and len(rows[-1].fields) - 1 == size > 1
        and first_fields[-size:] == [row.fields[0] for row in rows[1:]]
    ):
        names, rows = first_fields[-size:], [Row(line, fields[1:]) for line, fields in rows[1:]]
    elif len(set(first_fields)) == len(first_fields) == size > 2:
        names, rows = first_fields, rows[1:]
    if all(len(row.fields) == len(rows) and all(map(NUMBER.fullmatch, set(row.fields))) for row in rows):
        weights = {
            (source, target): weight
            for source, row in enumerate(rows)
            for target, entry in enumerate(row.fields)
            if entry != "0" and (weight := float(entry))
        }
        is_symmetric = all(v != w and weights.get((w, v)) == weight for (v, w), weight in weights.items())
        if is_required or ((is_symmetric or set(weights.values()) == {1}) and (len(rows) > 2 or names)):
            return Graph.from_indices(names or range(1, len(rows) + 1), weights)
    if is_required:
        raise rows[0].make_error("a square matrix of numbers")
    return None


def _is_adjacency_list(rows: list[Row], endpoint_count: int = 1) -> bool:
    """Whether the rows start with distinct vertices, and all occur in the first `endpoint_count` columns."""
    if all(len(row.fields) <= 2 for row in rows) or len({row.fields[0] for row in rows}) < len(rows):
        return False
    vertices = {name for row in rows for name in row.fields[:endpoint_count]}
    return all(vertices.issuperset(fields) and len(set(fields)) == len(fields) for _, fields in rows)


def _select_endpoints(rows: list[Row], header: Row | None, options: GraphOptions) -> list[Row]:
    """Reduce each row to its two vertices. Any other field must be under a heading, or be a weight."""
    if options.columns:
        labels = table.parse_columns_option(options.columns, ["source", "target"])
        source, target, width = labels.index("source"), labels.index("target"), len(labels)
    elif header and (len(header.fields) > 2 or find_columns(header.fields, "weight")):
        (source, target), width = headers.find_endpoint_columns(header, rows), len(header.fields)
    elif all(len(row.fields) == 2 for row in rows):
        return rows
    else:
        source, target, width = 0, 1, 3
        is_path = all(row.fields[1:2] == [str(index)] for index, row in enumerate(rows[:-1], 1))
        if not (options.layout or is_path) and len(rows[-1].fields) == 3 and table.has_index_column(rows):
            interpretations = "--columns source,target,weight", "--columns index,source,target"
            raise rows[0].make_ambiguity_error(*interpretations)
        for row in rows:
            has_weight = len(row.fields) == 3 and NUMBER.fullmatch(row.fields[2].replace(",", "."))
            is_uniform = options.layout or len(row.fields) == len(header.fields if header else rows[0].fields)
            if not (is_uniform and (has_weight or len(row.fields) == 2)):
                raise row.make_error(
                    "two vertices and an optional weight (or give --columns, or --layout adjlist)"
                )
    for row in rows:
        if not max(source, target) < len(row.fields) <= width:
            raise row.make_error(f"{width} columns with two vertices")
    return [Row(line, (fields[source], fields[target])) for line, fields in rows]


def _build_numbered_graph(size_row: Row, edges: list[Row]) -> Graph:
    """The vertices run from 0 if an edge has a 0, and otherwise from 1."""
    count = parse_integer(size_row.line, size_row.fields[0], "the number of vertices", 0, MAX_VERTICES)
    first_lines = {name: line for line, fields in reversed(edges) for name in fields}
    vertices = range(count) if "0" in first_lines else range(1, count + 1)
    indices = {
        name: parse_integer(line, name, "a vertex", vertices.start, vertices.stop - 1) - vertices.start
        for name, line in first_lines.items()
    }
    return Graph.from_indices(vertices, ((indices[source], indices[target]) for _, (source, target) in edges))


def _build_named_graph(rows: list[Row], is_adjacency_list: bool) -> Graph:
    """Each row joins its first vertex to the others. Integer names become sorted integer vertices."""
    source_names = [row.fields[0] for row in rows] if is_adjacency_list else []
    names = dict.fromkeys(chain(source_names, chain.from_iterable(row.fields for row in rows)))
    numbers = {name: number for name in names if (number := to_integer(name)) is not None}
    if len(names) > MAX_VERTICES:
        raise FormatError(None, f"a graph may have at most {MAX_VERTICES:,} vertices")
    vertices: Sequence[int | str]
    if len(numbers) == len(names) and not any(re.match(r"0\d", name) for name in names):
        vertices = sorted(set(numbers.values()))
        positions = {vertex: index for index, vertex in enumerate(vertices)}
        indices = {name: positions[number] for name, number in numbers.items()}
    else:
        _check_names(rows, names.keys(), len(numbers))
        vertices, indices = list(names), {name: index for index, name in enumerate(names)}
    if is_adjacency_list:
        return Graph.from_indices(
            vertices, ((indices[fields[0]], indices[name]) for _, fields in rows for name in fields[1:])
        )
    return Graph.from_indices(vertices, ((indices[source], indices[target]) for _, (source, target) in rows))


def _check_names(rows: list[Row], names: Collection[str], number_count: int) -> None:
    """Reject missing values, footers, and two spellings of a word. `A` and `a` are distinct vertices."""
    names_by_key: dict[object, str] = {}
    for name in names:
        key = normalize("NFKC", name)
        if len(key) > 1 and key.replace(" ", "").rstrip(".").isalpha():
            key = key.casefold().rstrip(".")
        is_outlier = len(names) - number_count <= 2 < number_count and name[1:] and not NUMBER.fullmatch(name)
        is_footer = (is_outlier or TOTAL_LABEL.fullmatch(name)) and sum(
            name in row.fields for row in rows
        ) == 1
        if is_footer or INVALID_NAME.search(name):
            cause = f"{name[:40]!r} is not a vertex name: correct it, or start the line with #"
        elif _is_name_list(name, names):
            cause = f"{name[:40]!r} may be several vertices: write an edge per line, or lists as `a: b, c`"
        elif (
            existing_name := names_by_key.setdefault(key.lstrip("0") if key.isdigit() else key, name)
        ) != name:
            cause = f"{name[:40]!r} may be the vertex {existing_name[:40]!r}: use one spelling, or rename one"
        else:
            continue
        raise FormatError(next(row.line for row in rows if name in row.fields), cause)


def _is_name_list(name: str, names: Collection[str]) -> bool:
    if name.isalnum():
        return False
    is_known = [part in names for part in re.split(r"[\s,;|]+", name)]
    return len(is_known) > 1 and (all(is_known) or (any(is_known) and " " not in name))
