"""The root command, and the registry of subcommands."""

from importlib import import_module

import click

from backtrax import __version__
from backtrax.cli.completion import install_completion_option, show_completion_option
from backtrax.cli.options import Subcommand, format_examples

COMMAND_NAMES = (
    "count",
    "list",
    "solve",
    "run",
    "trace",
    "explain",
    "check",
    "test",
    "estimate",
    "merge",
    "problems",
    "devices",
    "minizinc-config",
)
"""Each is a module in `cli.commands` that defines `run_NAME`, in the order that `--help` lists them."""


def load_command(name: str) -> Subcommand:
    name = name.replace("-", "_")
    command: Subcommand = getattr(import_module(f"backtrax.cli.commands.{name}"), f"run_{name}")
    return command


class LazyGroup(click.Group):
    """Imports only the subcommand that runs."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name in COMMAND_NAMES:
            return load_command(name)
        if context.resilient_parsing:  # shell completion
            return None
        raise click.NoSuchCommand(name, possibilities=COMMAND_NAMES, ctx=context)

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        examples = [example for name in COMMAND_NAMES for example in load_command(name).examples[:1]]
        format_examples(formatter, examples)


@click.group(
    cls=LazyGroup,
    subcommand_metavar="COMMAND [PROBLEM] [ARGUMENT]...",
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
@click.version_option(__version__, message="backtrax %(version)s", help="Show the version.")
@install_completion_option
@show_completion_option
def root_command() -> None:
    """Backtracking search: as the textbook states it, and as fast as machine code."""
