"""`backtrax list`."""

import sys
from collections.abc import Sequence

import click

from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.cli.listing import format_solutions
from backtrax.cli.loading import InstanceStream, load_problems, reject_single_problem_options
from backtrax.cli.solution_styles import SolutionStyle, resolve_format, select_style
from backtrax.planner import SearchRequest
from backtrax.util.validation import whole_number
lazy from backtrax.cli.instances import InstanceWriter


@options.define_command("list", "queens 6", "queens 8 --limit 2 --format grid", "subset-sum 21 5 6 10 11 16")
@options.problem_arguments
@click.option("--limit", type=int, metavar="K", help="Stop after K solutions.")
@options.format_option
@options.unique_option
@options.over_option
@options.threads_option
@options.timeout_option
@options.engine_option
@options.json_option
def run_list(
    problem: str,
    arguments: Sequence[str],
    limit: int | None,
    format_name: str | None,
    unique: bool,
    over: Sequence[str],
    threads: int | None,
    timeout: float | None,
    engine: str | None,
    as_json: bool,
) -> None:
    """List the solutions, in order."""
    with CommandContext(threads, timeout, engine) as context:
        limit = sys.maxsize if limit is None else whole_number(limit, "--limit", 1, sys.maxsize)
        format_name, loaded_input = resolve_format(format_name, as_json), load_problems(problem, arguments)
        if isinstance(loaded_input, InstanceStream):
            reject_single_problem_options({"--unique": unique, "--over": over})
            InstanceWriter(context, loaded_input, format_name).write_all_solutions(limit)
        else:
            request = context.create_request(loaded_input.problem, over)
            style = select_style(request, loaded_input.instance, format_name)
            _write_solutions(context, request, style, limit, unique, as_json)


def _write_solutions(
    context: CommandContext,
    request: SearchRequest,
    style: SolutionStyle,
    limit: int,
    unique: bool,
    as_json: bool,
) -> None:
    output, json_prefix = context.output, '{"solutions": [' if as_json else ""
    solution_count, is_complete = 0, False
    try:
        for text, chunk_count in format_solutions(request, style, output, limit, unique):
            output.write(
                text if solution_count else output.encode(json_prefix) + text[len(style.delimiter) :]
            )
            solution_count += chunk_count
        is_complete = solution_count < limit
    finally:  # an interrupted list is still valid JSON, and has `complete` false
        if as_json and (solution_count or is_complete):
            output.print("]" if solution_count else f"{json_prefix}]")
            statistics = context.search_context.get_statistics()
            output.finish_json({"count": solution_count, "complete": is_complete, **statistics})
    if not solution_count:
        context.report_no_solution()
