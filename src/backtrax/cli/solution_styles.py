"""The text of a solution, for each `--format` and for JSON."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from backtrax.cli.output import to_json
from backtrax.core.offers import SupportsRendering
from backtrax.model.instances import InstanceBatch
from backtrax.model.network import Network
from backtrax.model.solution import Solution
from backtrax.planner import SearchRequest
from backtrax.util.text import escape_control_characters
lazy from backtrax.cli.integer_formatting import format_integers

MAX_GRID_SIZE = 10_000
MAX_JOINED_LENGTH = 200_000  # formatting a longer path in Python takes longer than importing NumPy
JSON_FORMAT = "json"


class SolutionStyle(NamedTuple):
    prefix: str
    separator: str
    suffix: str
    format_value: Callable[[int, Any], str]
    """Takes an index of the path and the value there."""
    delimiter: str = ""
    """Goes between two solutions."""
    format_custom: Callable[[Sequence[Any]], str] | None = None
    """Formats a solution whose text does not consist of one token per value."""
    column_offset: int | None = None
    """If each value is the column of a board, written as a number: the number of column 0."""
    format_path: Callable[[Sequence[Any]], str] | None = None
    """Gives the same text as `format_value` and the affixes, without a Python call for each value."""

    def format_solution(self, path: Sequence[Any]) -> str:
        if format_path := self.format_custom or self.format_path:
            return format_path(path)
        if self.column_offset is None:
            values = map(self.format_value, count(), path)
        elif len(path) > MAX_JOINED_LENGTH:
            return "".join(self.format_chunks(path))
        else:
            values = map(str, map(self.column_offset.__add__, path))
        return self.prefix + self.separator.join(values) + self.suffix

    def format_chunks(self, path: Sequence[Any]) -> Iterator[str]:
        """Yield `format_solution(path)`, in several chunks if it is very long."""
        if self.column_offset is None or len(path) <= MAX_JOINED_LENGTH:
            yield self.format_solution(path)
        else:
            yield self.prefix
            yield from format_integers(path, self.column_offset, self.separator)
            yield self.suffix

    def tabulate_values(self, domains: Sequence[Sequence[Any]]) -> list[list[str]]:
        """Return the substring of `delimiter + format_solution(path)` for each value at each index."""
        prefixes = [self.delimiter + self.prefix] + [self.separator] * (len(domains) - 1)
        suffixes = [""] * (len(domains) - 1) + [self.suffix]
        return [
            [prefixes[index] + self.format_value(index, value) + suffixes[index] for value in domain]
            for index, domain in enumerate(domains)
        ]


def resolve_format(format_name: str | None, as_json: bool) -> str | None:
    """Combine `--format` and `--json` into one format name. None selects the problem's default."""
    if as_json and format_name:
        raise ValueError("--json has a format of its own: leave out --format")
    return JSON_FORMAT if as_json else format_name


def select_style(
    request: SearchRequest, instance: InstanceBatch | None, format_name: str | None
) -> SolutionStyle:
    if instance and instance.notation and format_name != "list":
        return _build_notation_style(instance, format_name)
    if format_name is None and isinstance(request.offers, SupportsRendering):
        return _build_rendered_style(request.offers.render_solution)
    format_name = format_name or "list"
    if not isinstance(network := request.problem, Network):
        return _build_path_style(request.board_size, request.step_names, format_name)
    if request.output_spec is not None:
        return _build_shown_style(network, request.output_spec, request.over, format_name)
    variables = network.variables if request.over is None else request.over
    return _build_path_style(None, [variable.name for variable in variables], format_name)


def _build_path_style(board_size: int | None, names: Sequence[str] | None, format_name: str) -> SolutionStyle:
    if format_name in (JSON_FORMAT, "list"):
        serialize, end, delimiter = (
            (to_json, "", ", ") if format_name == JSON_FORMAT else (_to_repr, "\n", "")
        )
        if names is not None:
            keys = list(map(serialize, names))
            style = SolutionStyle("{", ", ", "}" + end, lambda i, a: f"{keys[i]}: {serialize(a)}", delimiter)
            if len(set(names)) < len(names):
                return style
            return style._replace(
                format_path=lambda path: serialize(dict(zip(names, path, strict=True))) + end
            )
        style = SolutionStyle("[", ", ", "]" + end, lambda _, a: serialize(a), delimiter)
        if board_size is None:
            return style._replace(format_path=lambda path: serialize(list(path)) + end)
        return style._replace(column_offset=0)
    if format_name == "grid":
        if board_size is None:
            raise ValueError("--format grid is for boards, such as queens: use list, line or rows")
        if board_size > MAX_GRID_SIZE:
            raise ValueError(f"--format grid draws boards of up to {MAX_GRID_SIZE:,}: use list, line or rows")
        return SolutionStyle(
            "", "\n", "\n", lambda _, column: f"{'.' * column}Q".ljust(board_size, "."), "\n"
        )
    separator, delimiter = (" ", "") if format_name == "line" else ("\n", "\n")
    if board_size is None:
        style = SolutionStyle("", separator, "\n", lambda _, a: escape_control_characters(str(a)), delimiter)
        return style._replace(
            format_path=lambda path: separator.join(map(escape_control_characters, map(str, path))) + "\n"
        )
    return SolutionStyle("", separator, "\n", lambda _, column: str(column + 1), delimiter, column_offset=1)


def _build_shown_style(network: Network, output_spec: Any, over: Any, format_name: str) -> SolutionStyle:
    """Return the style for `Model.show(output_spec)`."""
    path_style, variable_ids = _build_path_style(None, None, format_name), list(map(id, network.variables))
    if isinstance(output_spec, list) and list(map(id, output_spec)) == variable_ids:
        return path_style
    if (
        variable_ids
        and _is_matrix(output_spec)
        and len(set(map(len, output_spec))) == 1
        and [id(cell) for row in output_spec for cell in row] == variable_ids
    ):
        return _build_matrix_style(path_style, len(output_spec[0]), format_name in (JSON_FORMAT, "list"))

    def format_custom(path: Sequence[Any]) -> str:
        solution = Solution(network, path, over)
        result = output_spec(solution) if callable(output_spec) else solution[output_spec]
        if format_name == JSON_FORMAT:
            return to_json(result)
        if not isinstance(result, list):
            return _escape_lines(str(result))
        if format_name == "list":
            return _to_repr(result) + "\n"
        return path_style.format_solution(
            [" ".join(map(str, r)) for r in result] if _is_matrix(result) else result
        )

    return path_style._replace(format_custom=format_custom)


def _build_matrix_style(path_style: SolutionStyle, width: int, has_brackets: bool) -> SolutionStyle:
    """Keep one token per value, so that `SolutionFormatter` can format long listings in machine code."""
    row_prefix, cell_separator, row_suffix = ("[", ", ", "]") if has_brackets else ("", " ", "")

    def format_value(index: int, value: Any) -> str:
        prefix = cell_separator if index % width else path_style.separator * bool(index) + row_prefix
        return prefix + path_style.format_value(index, value) + row_suffix * (index % width == width - 1)

    return path_style._replace(separator="", format_value=format_value, format_path=None)


def _build_notation_style(instance: InstanceBatch, format_name: str | None) -> SolutionStyle:
    """Return the style that writes a solution in the symbols of the input file."""
    notation = instance.notation
    assert notation is not None
    symbols = dict(zip(instance.network.variables[0].domain, notation.symbols, strict=True))
    if format_name == JSON_FORMAT:
        return SolutionStyle('"', notation.separator, '"', lambda _, a: to_json(symbols[a])[1:-1], ", ")
    if format_name in (None, "line"):
        return SolutionStyle("", notation.separator, "\n", lambda _, value: symbols[value])
    separator, width = (
        (" ", max(map(len, notation.symbols))) if format_name == "grid" else (notation.separator, 0)
    )

    def format_value(index: int, value: Any) -> str:
        return symbols[value].rjust(width) + (separator if (index + 1) % notation.columns else "\n")

    return SolutionStyle("", "", "", format_value, "\n")


def _build_rendered_style(render: Callable[[Sequence[Any]], str]) -> SolutionStyle:
    return _build_path_style(None, None, "rows")._replace(
        format_custom=lambda path: _escape_lines(render(path))
    )


def _escape_lines(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text + "\n"
    return "".join(escape_control_characters(line) + "\n" for line in text.split("\n"))


def _is_matrix(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) for row in value)


def _to_repr(value: Any) -> str:
    return escape_control_characters(repr(value))
