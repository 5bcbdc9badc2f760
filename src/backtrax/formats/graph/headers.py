"""The rows of a graph table that are not edges: titles, size rows and column names."""

import re
from collections.abc import Sequence
from itertools import chain

from backtrax.formats.table import SAMPLE_SIZE, Row, find_columns
from backtrax.formats.text import NUMBER, to_integer

SOURCE_WORDS, TARGET_WORDS = "source src from", "target dst dest destination to"
ATTRIBUTE_NAME = re.compile(r"(?i)|#|id|index|no|unnamed: 0|weight|cost|distance|length|type|label|key")
TITLE_WORDS = "graph map edge list test example case 그래프"
COLUMN_WORDS = f"""{SOURCE_WORDS} {TARGET_WORDS} graph edge node vertex name neighbor neighbour parent
    person student friend user follower employee manager enemy guest player team course exam subject conflict
    child partner colleague member teacher mentor rival character actor author host station airport router
    room class job item word left right first second start end origin head tail province district county
    task country state region city town column 정점 노드 출발 도착 이름 학생 친구 과목 지역"""


def is_title(rows: list[Row], is_space_delimited: bool, allows_isolated_vertex: bool) -> bool:
    """Whether the first of `rows` is text that is neither a header nor an attempt at an edge."""
    if len(rows) < 2 or not any(map(str.isalpha, "".join(fields := rows[0].fields))):
        return False
    words, names = re.split(r"[\s,;]+", " ".join(fields)), {name for row in rows[1:] for name in row.fields}
    if fields[0] in names:
        return False
    if len(rows) > 2 and names.isdisjoint(fields) and has_column_names(rows[1:]):
        return not has_column_names(rows)
    has_title_word = bool(find_columns(words, TITLE_WORDS))
    if len(fields) > 1:
        if NUMBER.fullmatch(fields[-1]):  # `Graph 7`, unlike `root 7`
            return has_title_word and all(map(NUMBER.fullmatch, rows[-1].fields))
        if not is_space_delimited or len(fields) == len(rows[-1].fields) or _are_endpoint_names(fields[:3]):
            return False
    if has_title_word or (allows_isolated_vertex and (is_space_delimited or len(words) == 1)):
        return has_title_word
    if len(words) == 1 and not NUMBER.fullmatch(rows[-1].fields[0]):
        raise rows[0].make_ambiguity_error("a title (start it with #)", "a vertex (--layout adjlist)")
    return names.isdisjoint([words[-1], *fields[1:]]) or (len(fields) == 1 and len(words) > 3)


def count_size_rows(rows: list[Row], is_declared: bool) -> int:
    """Count the leading rows that hold `VERTICES [EDGES]`, or Matrix Market's `ROWS COLUMNS EDGES`."""
    first_row, body = rows[0], rows[1:]
    sizes = [size for size in map(to_integer, first_row.fields) if size is not None]
    if len(sizes) != len(first_row.fields) or not body or sizes[0] <= 0:
        return 0
    if len(sizes) == 1:
        return 2 if body[0].fields == [str(len(body) - 1)] else int(all(len(row.fields) > 1 for row in body))
    if is_declared or len(sizes) > 2:
        return int(is_declared or sizes == [sizes[0], sizes[0], len(body)])
    vertex_count, edge_count = sizes
    if edge_count != len(body) and not edge_count >= vertex_count > 3:
        return 0
    endpoints = set(map(to_integer, {name for row in body for name in row.fields[:2]}))
    if not all(vertex is not None and vertex <= vertex_count for vertex in endpoints):
        return 0
    is_new_edge = len(body[0].fields) == 2 and all(set(row.fields) != set(first_row.fields) for row in body)
    is_zero_based = len(endpoints) == vertex_count not in endpoints
    if edge_count == len(body) and (
        is_zero_based or not is_new_edge or edge_count not in endpoints - {vertex_count}
    ):
        return 1
    sizes_reading = f"the vertex and edge counts for the {len(body):,} edges below (--header yes)"
    raise first_row.make_ambiguity_error(sizes_reading, "an edge (--header no)")


def has_column_names(rows: list[Row], minimum: int = 2) -> bool:
    """Whether the first row is `source target`, or has `minimum` common column names that are no vertices."""
    first_fields = rows[0].fields
    stems = [_get_stem(name) for name in first_fields]
    count = sum(
        len(find_columns(words := re.split(r"[\s_]+", stem), COLUMN_WORDS)) == len(words) for stem in stems
    )
    vertices = {name for row in rows[1:SAMPLE_SIZE] if row.fields != first_fields for name in row.fields}
    is_like_vertices = not vertices.isdisjoint(first_fields) or (
        first_fields[0] != stems[0] and stems[0] in map(_get_stem, vertices)
    )
    return count >= minimum and (_are_endpoint_names(first_fields) or not is_like_vertices)


def has_header(rows: list[Row]) -> bool:
    """Column names never recur as vertices. Nor do the ends of an isolated edge, so their form decides."""
    first_fields, sample = rows[0].fields, [name for row in rows[1:SAMPLE_SIZE] for name in row.fields[:2]]
    if not first_fields[0] or has_column_names(rows):  # pandas gives its index no heading
        return True
    vertices = chain.from_iterable(row.fields[:2] for row in rows[1:])
    if len(first_fields) < 2 or not sample or not set(first_fields).isdisjoint(vertices):
        return False
    sample_forms, first_forms = set(map(_classify_name, sample)), set(map(_classify_name, first_fields[:2]))
    if "number" in first_forms:  # pandas' default column names
        return "number" not in sample_forms and first_fields == list(map(str, range(len(first_fields))))
    is_above_number = not any(map(NUMBER.fullmatch, first_fields)) and any(
        map(NUMBER.fullmatch, rows[1].fields)
    )
    if has_column_names(rows, 1) or (is_above_number and len(rows[1].fields) <= len(first_fields) > 2):
        return True
    if first_forms.isdisjoint(sample_forms) and (sample_forms == {"number"} or "upper" not in first_forms):
        return True
    if first_forms == {"letter"} and "".join(first_fields[:2]).lower() not in ("uv", "xy", "ij"):
        return False
    if "code" in first_forms and _get_stem(first_fields[0]) in map(_get_stem, sample):
        return False
    raise rows[0].make_ambiguity_error("a header (--header yes)", "an edge (--header no)")


def find_endpoint_columns(header: Row, rows: list[Row]) -> list[int]:
    """The source and target by name, or else the only two columns that are not attributes or share values."""
    names = header.fields
    sources, targets = find_columns(names, SOURCE_WORDS), find_columns(names, TARGET_WORDS)
    if len(sources) == len(targets) == 1 and sources != targets:
        return sources + targets
    indices = [index for index, name in enumerate(names) if not ATTRIBUTE_NAME.fullmatch(name)]
    if len(indices) > 2:
        values = {
            index: {row.fields[index] for row in rows if index < len(row.fields)} - {""}
            for index in indices[:SAMPLE_SIZE]
        }
        indices = [
            index
            for index in values
            if sum(not values[index].isdisjoint(other) for other in values.values()) > 1
        ]
    if len(indices) != 2:
        raise header.make_ambiguity_error(
            "above edges (label the columns, as in --columns id,source,target)",
            "neighbours (--layout adjlist)",
        )
    return indices


def _are_endpoint_names(names: Sequence[str]) -> bool:
    return bool(find_columns(names, SOURCE_WORDS) and find_columns(names, TARGET_WORDS))


def _classify_name(name: str) -> str:
    forms = {
        "number": NUMBER.fullmatch(name),
        "letter": len(name) == 1,
        "code": re.search(r"\d", name),
        "upper": name.isupper(),
        "capitalized": name[:1].isupper(),
        "lower": name.islower(),
    }
    return next((form for form, applies in forms.items() if applies), "uncased")


def _get_stem(name: str) -> str:
    return re.sub(r"(?i)[\W_]*\d+$|[\W_][a-z]$", "", name[:100])
