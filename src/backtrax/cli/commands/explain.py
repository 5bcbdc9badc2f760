"""`backtrax explain`."""

from collections.abc import Sequence
from pathlib import Path

import click

from backtrax.cli import options
lazy from backtrax.cli.board import TERMINAL_LIMIT, write_explanation
lazy from backtrax.cli.context import CommandContext
lazy from backtrax.cli.loading import load_problem
lazy from backtrax.model.network import Network
lazy from backtrax.rendering.explanation import SUFFIXES, Explanation
lazy from backtrax.tracing.messages import normalize_language
lazy from backtrax.tracing.report import ProblemReport, get_default_limit
lazy from backtrax.util.files import validate_output_path


@options.define_command("explain", "queens 4", "queens 4 --all -o page.html", "queens 4 --lang ko")
@options.problem_arguments
@click.option("--all", "finds_all", is_flag=True, help="Continue past the first solution.")
@click.option("--no-pruning", is_flag=True, help="Build every path in full before checking it.")
@options.define_output_option(
    "Write a page (.html), the tree (.svg, .png), an animation (.gif) or text (.txt)."
)
@options.language_option
@click.option(
    "--limit", type=int, metavar="K", help="Stop at K candidates. Default: 400,000, or 20,000 on a terminal."
)
@options.timeout_option
@options.json_option
def run_explain(
    problem: str,
    arguments: Sequence[str],
    finds_all: bool,
    no_pruning: bool,
    output_path: Path | None,
    lang: str,
    limit: int | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Show the search step by step, with the reason for each step."""
    with CommandContext(1, timeout) as context:
        language, request = normalize_language(lang), context.create_request(load_problem(problem, arguments))
        if output_path:
            validate_output_path(output_path, SUFFIXES)
        elif limit is None and not as_json and context.output.is_terminal:
            limit = min(get_default_limit(request.problem), TERMINAL_LIMIT)
        # A model has no name, so its title is the command line, without directories since pages get shared.
        command_line = " ".join(Path(argument).name for argument in [problem, *arguments])
        report = ProblemReport(
            request.problem,
            request.context.monitor,
            finds_all=finds_all,
            pruning=not no_pruning,
            limit=limit,
            title=command_line if isinstance(request.problem, Network) else None,
        )
        write_explanation(Explanation(report, language), context, output_path, as_json)
