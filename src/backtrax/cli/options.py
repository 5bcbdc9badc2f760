"""The subcommand class, and the arguments and options that several subcommands share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
lazy from pathlib import Path

import click

lazy from backtrax.engines.registry import ENGINES
lazy from backtrax.problems import catalogue

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Subcommand(click.Command):
    """A command whose help ends with `examples`, each a command line without the program name."""

    ignore_unknown_options = True  # negative numbers and the problem's own options go to `arguments`

    def __init__(self, name: str, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(name, **settings)
        self.examples = examples

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        format_examples(formatter, self.examples)


def define_command(name: str, *examples: str) -> Callable[[Callable[..., None]], Subcommand]:
    """Return the decorator for `run_NAME`. The first of `examples` also appears in the root help."""
    return click.command(name, Subcommand, examples=[f"{name} {example}" for example in examples])


def format_examples(formatter: click.HelpFormatter, examples: Sequence[str]) -> None:
    if examples:
        with formatter.section("Examples"):
            formatter.write("".join(f"  backtrax {example}\n" for example in examples))


def define_problem_arguments(list_names: Callable[[], Iterable[str]]) -> Decorator:
    """Return a decorator that adds `problem`, completed from `list_names()`, and its `arguments`."""

    def complete_name(context: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
        return [name for name in list_names() if name.startswith(prefix)]

    add_problem = click.argument("problem", shell_complete=complete_name)
    add_arguments = click.argument("arguments", nargs=-1, metavar="[ARGUMENT]...")
    return lambda function: add_problem(add_arguments(function))


def define_output_option(description: str, metavar: str = "FILE") -> Decorator:
    path_type = click.Path(path_type=Path, readable=False)
    return click.option("--output", "-o", "output_path", type=path_type, metavar=metavar, help=description)


problem_arguments = define_problem_arguments(lambda: list(catalogue.ENTRIES))
threads_option = click.option(
    "--threads", type=int, metavar="N", help="The maximum number of threads. Default: one per core."
)
timeout_option = click.option(
    "--timeout", type=float, metavar="SECONDS", help="Stop after this long, with exit status 3."
)
engine_option = click.option(
    "--engine",
    metavar="NAME",
    shell_complete=lambda context, parameter, prefix: [name for name in ENGINES if name.startswith(prefix)],
    help="Use this engine, as named by --json. Default: the fastest that fits the problem.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object with the result and statistics."
)
unique_option = click.option(
    "--unique", is_flag=True, help="Treat the rotations and reflections of a solution as one."
)
over_option = click.option(
    "--over",
    multiple=True,
    metavar="NAME",
    help="Treat a model's solutions that agree on these variables as one. Repeatable.",
)
format_option = click.option(
    "--format",
    "format_name",
    type=click.Choice(["list", "line", "rows", "grid"], case_sensitive=False),
    help="list: [1, 3, 0, 2]. line: 2 4 1 3. rows: one number per line. grid: Q and dots.",
)
language_option = click.option("--lang", default="en", metavar="en|ko", help="English or Korean.")
