"""Reads a problem's optional display methods, ignoring those that a subclass has invalidated."""

from typing import Any

from backtrax.core.picture import Picture
from backtrax.core.problem import SEARCH_METHODS, Levels, Problem, is_invalidated, overrides_method
from backtrax.model.network import Network
from backtrax.tracing.board import MAX_INDEX, Board
from backtrax.tracing.messages import format_message, sanitize_text
from backtrax.util.validation import whole_number

MAX_TITLE_LENGTH, MAX_STATEMENT_LENGTH = 64, 600


def get_title(problem: Problem[Any]) -> str:
    if isinstance(problem, Network):
        return format_message("model")
    if not is_invalidated(problem, "title", ["__repr__", *SEARCH_METHODS]) and (
        title := _call_hook(problem, "title", str)
    ):
        return sanitize_text(title, MAX_TITLE_LENGTH)
    text, class_name = repr(problem), type(problem).__name__
    text = text[1:-1] if text.startswith(f"<{class_name}") and text.endswith(">") else text
    return sanitize_text(text if 0 < len(text) <= MAX_TITLE_LENGTH else class_name, MAX_TITLE_LENGTH)


def get_statement(problem: Problem[Any]) -> str:
    statement = None if is_invalidated(problem, "statement") else _call_hook(problem, "statement", str)
    return sanitize_text(statement or "", MAX_STATEMENT_LENGTH)


def has_reasons(problem: Problem[Any]) -> bool:
    return _has_hook(problem, "reason") and not is_invalidated(problem, "reason", ["promising"])


def get_board(problem: Problem[Any]) -> Board | None:
    if (picture := _call_hook(problem, "picture", Picture)) is None:
        return None
    has_stale_lines = is_invalidated(problem, "picture", ["promising"])
    return Board(picture._replace(lines=None) if has_stale_lines else picture)


def get_levels(problem: Problem[Any]) -> Levels | None:
    if isinstance(problem, Network):
        variables, (_, name, label) = problem.variables, problem.description
        widths = [len(variable.domain) for variable in variables]
        return Levels(len(variables), widths, name or (lambda depth: variables[depth].name), label)
    levels = _call_hook(problem, "tree_levels", Levels)
    if levels is None or is_invalidated(problem, "tree_levels", ["is_solution", "extend_solutions"]):
        return None
    depth = whole_number(levels.depth, "Levels.depth", 0, MAX_INDEX)
    width = None if is_invalidated(problem, "tree_levels", ["candidates"]) else levels.width
    if width is not None and not hasattr(width, "__len__"):
        width = whole_number(width, "Levels.width", 0, MAX_INDEX)
    elif width is not None and not isinstance(width, int) and len(width) != depth:
        raise ValueError(f"tree_levels returned {depth} levels, but {len(width)} widths")
    return levels._replace(depth=depth, width=width)


def _has_hook(problem: Problem[Any], name: str) -> bool:
    """A problem may use a hook's name for a data attribute."""
    return overrides_method(problem, name) and callable(getattr(problem, name))


def _call_hook[T](problem: Problem[Any], name: str, expected_type: type[T]) -> T | None:
    result = getattr(problem, name)() if _has_hook(problem, name) else None
    if result is None or isinstance(result, expected_type):
        return result
    expected = "str" if expected_type is str else f"bt.{expected_type.__name__}"
    method = f"{type(problem).__name__}.{name}"
    raise TypeError(f"{method} must return a {expected} or None, not {type(result).__name__}")
