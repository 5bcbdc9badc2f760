"""`backtrax problems`."""

from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.problems import catalogue

MAX_USAGE_WIDTH = 36


@options.define_command("problems")
def run_problems() -> None:
    """List the built-in problems, each with example arguments."""
    with CommandContext() as context:
        entries = {f"{name} {entry.example}": entry for name, entry in catalogue.ENTRIES.items()}
        width = min(max(map(len, entries)), MAX_USAGE_WIDTH)
        for usage, entry in entries.items():
            context.output.print(f"{usage:<{width}}  {entry.load_summary()}\n")
