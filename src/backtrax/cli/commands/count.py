"""`backtrax count`."""

import os
import sys
from collections.abc import Sequence

import click

from backtrax.checkpoint.manager import Checkpoint
from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.cli.exit_status import ExitStatus
from backtrax.cli.loading import InstanceStream, load_problems, reject_single_problem_options
from backtrax.parallel.counting import CountResources
from backtrax.parallel.job import Shard
from backtrax.planner.counting import count_solutions, count_subtotals
lazy from backtrax.cli.cluster import connect_to_scheduler
lazy from backtrax.cli.instances import InstanceWriter
lazy from backtrax.cli.solution_styles import resolve_format


@options.define_command(
    "count",
    "queens 12",
    "queens 12 --unique",
    "langford 8 --json",
    "queens 21 --checkpoint queens.json",
    "mine.py:Knights 5",
)
@options.problem_arguments
@options.unique_option
@options.over_option
@options.threads_option
@options.timeout_option
@options.engine_option
@options.json_option
@click.option(
    "--checkpoint", "checkpoint_path", metavar="FILE", help="Save progress here, and resume from it."
)
@click.option("--fresh", is_flag=True, help="Start over instead of resuming.")
@click.option("--shard", "shard_text", metavar="K/N", help="Count shard K of N, for `backtrax merge` to sum.")
@click.option("--scheduler", metavar="ADDRESS", help="Count on the workers of this Dask scheduler.")
@click.option("--device", metavar="gpu|N", help="Count on every GPU, or on one from `backtrax devices`.")
@click.option("--progress", is_flag=True, help="Report progress as plain lines.")
def run_count(
    problem: str,
    arguments: Sequence[str],
    unique: bool,
    over: Sequence[str],
    threads: int | None,
    timeout: float | None,
    engine: str | None,
    as_json: bool,
    checkpoint_path: str | None,
    fresh: bool,
    shard_text: str | None,
    scheduler: str | None,
    device: str | None,
    progress: bool,
) -> None:
    """Count the solutions.

    A count that runs for over 30 s saves a checkpoint, and the same command resumes it.
    """
    if ":" in problem:  # user code
        _restart_with_fixed_hash_seed()
    with CommandContext(threads, timeout, engine, log_progress=progress) as context:
        shard = None if shard_text is None else Shard.parse(shard_text)
        loaded_input = load_problems(problem, arguments)
        if isinstance(loaded_input, InstanceStream):
            reject_single_problem_options(
                {"--unique": unique, "--over": over, "--checkpoint": checkpoint_path}
            )
            reject_single_problem_options({"--shard": shard, "--scheduler": scheduler, "--device": device})
            return InstanceWriter(context, loaded_input, resolve_format(None, as_json)).write_counts()
        request, executor = context.create_request(loaded_input.problem, over), None
        if scheduler is not None:
            executor = context.enter_context(connect_to_scheduler(scheduler, context.warn))
        description = " ".join([problem, *arguments, *["--unique"] * unique])
        checkpoint = context.enter_context(
            Checkpoint(checkpoint_path, description, warn=context.warn, notify=context.warn, fresh=fresh)
        )
        resources = CountResources(checkpoint, executor, context.warn, device)
        fields: dict[str, object]
        if shard is None:
            counts = [count_solutions(request, unique, resources)]
            fields = {"count": counts[0]}
        else:
            counts = count_subtotals(request, shard, unique, resources)
            fields = {"subtotal": counts if counts[1:] else counts[0], "shard": str(shard)}
            context.warn(
                f"this is the subtotal of shard {shard}, not the count: merge all {shard.total} for that"
            )
        if as_json:
            context.output.print_json(fields | {"unique": unique, **context.search_context.get_statistics()})
        else:
            context.output.print(" ".join(map(str, counts)) + "\n")
        if checkpoint.has_unsaved_work and not checkpoint.is_automatic:
            context.status = ExitStatus.OUTPUT_FAILED
        return None


def _restart_with_fixed_hash_seed() -> None:
    """Make the iteration order of sets, and so a problem's search tree, the same in every shard and run."""
    if not os.environ.get("PYTHONHASHSEED") and os.name == "posix":  # Windows cannot replace a process
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})
