"""`backtrax merge`."""

from collections.abc import Sequence
from pathlib import Path

import click

from backtrax.checkpoint.merge import merge_shards
from backtrax.cli import options
from backtrax.cli.context import CommandContext


@options.define_command("merge", "shard-1.json shard-2.json")
@click.argument(
    "paths", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path, readable=False)
)
@options.json_option
def run_merge(paths: Sequence[Path], as_json: bool) -> None:
    """Sum the checkpoints of a count's shards."""
    with CommandContext() as context:
        total, shard_count = merge_shards(paths)
        context.output.print_json({"count": total, "shards": shard_count} if as_json else total)
