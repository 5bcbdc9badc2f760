"""Binds command-line arguments to the parameters of a function or class that creates a problem."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any
lazy import ast

import click

OPTION_PATTERN = re.compile(r"--?[a-zA-Z][\w-]*(?==|$)")
TEXT_TYPE_NAMES = {"str", "Path", "PathLike"}
WRAPPER_TYPE_NAMES = {"None", "Optional", "Union", "typing", "pathlib", "os"}


def parse_problem_arguments(
    factory: Callable[..., Any], arguments: Sequence[str]
) -> tuple[list[str], dict[str, Any]]:
    """Split `arguments` into positional ones, and the values of `factory`'s keyword-only parameters."""
    parameters = get_signature(factory).parameters
    options = [
        click.Option([f"--{name.replace('_', '-')}", name])
        for name, parameter in parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY
    ]
    settings = {"ignore_unknown_options": True, "allow_extra_args": True}
    click_context = click.Command(None, settings, params=[*options], add_help_option=False).make_context(
        None, list(arguments)
    )
    reject_options(click_context.args, options)
    return click_context.args, {
        name: _convert_argument(text, parameters[name])
        for name, text in click_context.params.items()
        if text is not None
    }


def convert_positional_arguments(factory: Callable[..., Any], arguments: Sequence[str]) -> list[Any]:
    parameters = [p for p in get_signature(factory).parameters.values() if p.kind <= p.VAR_POSITIONAL]
    return list(
        map(_convert_argument, arguments, chain(parameters, repeat(next(reversed(parameters), None))))
    )


def get_signature(factory: Callable[..., Any]) -> inspect.Signature:
    """Annotations are returned as strings, since their names may exist only under `TYPE_CHECKING`."""
    return inspect.signature(factory, annotation_format=Format.STRING)


def reject_options(arguments: Iterable[str], problem_options: Sequence[click.Option] = ()) -> None:
    """Raise `click.NoSuchOption` if one of the positional `arguments` has the form of an option."""
    for match in filter(None, map(OPTION_PATTERN.match, arguments)):
        parameters = [*click.get_current_context().command.params, *problem_options]
        names = [name for parameter in parameters for name in parameter.opts if name.startswith("-")]
        raise click.NoSuchOption(match[0], possibilities=names)


def _convert_argument(text: str, parameter: inspect.Parameter | None) -> Any:
    """Return the Python literal in `text`, or `text` itself if it is not one or `parameter` takes text."""
    try:
        # `int` accepts leading zeros, which Python's syntax does not.
        value = int(text) if re.fullmatch(r"[+-]?[0-9]+", text) else ast.literal_eval(text)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        return text
    type_names = set(re.findall(r"\w+", str(parameter and parameter.annotation))) - WRAPPER_TYPE_NAMES
    expects_text = type_names and type_names <= TEXT_TYPE_NAMES
    return text if expects_text and not isinstance(value, str) else value
