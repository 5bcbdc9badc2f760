"""`backtrax trace`."""

import sys
from pathlib import Path

import click

from backtrax.cli import options
lazy from backtrax.cli.board import TERMINAL_LIMIT, write_explanation
lazy from backtrax.cli.context import CommandContext
lazy from backtrax.rendering.explanation import SUFFIXES, Explanation
lazy from backtrax.tracing.messages import normalize_language
lazy from backtrax.tracing.program.tracer import TraceOptions, trace_file
lazy from backtrax.util.files import validate_output_path

INPUT_FILE = click.Path(path_type=Path, readable=False)


@options.define_command(
    "trace",
    "program.py --input input.txt -o page.html",
    "solution.py --call 'Solution().permute([1, 2, 3])'",
    "program.py --input input.txt -o search.gif",
)
@click.argument("program", type=INPUT_FILE)
@click.option("--call", metavar="EXPRESSION", help="Trace this expression, after the file has run.")
@click.option("--input", "input_path", type=INPUT_FILE, metavar="FILE", help="The program's standard input.")
@click.option("--function", "function_name", metavar="NAME", help="The search function. Default: inferred.")
@options.define_output_option(
    "Write a page (.html), the tree (.svg, .png), an animation (.gif) or text (.txt)."
)
@options.language_option
@click.option(
    "--limit",
    type=int,
    metavar="K",
    help="Stop at K candidates. Default: 2,000,000, or 20,000 on a terminal.",
)
@click.option(
    "--timeout",
    type=float,
    default=10.0,
    metavar="SECONDS",
    help="Stop the program after this long, and show the trace so far. Default: 10.",
)
@options.json_option
def run_trace(
    program: Path,
    call: str | None,
    input_path: Path | None,
    function_name: str | None,
    output_path: Path | None,
    lang: str,
    limit: int | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Show the search of your own Python program, step by step."""
    with CommandContext(1) as context:
        language = normalize_language(lang)
        input_paths = [path for path in (program, input_path) if path]
        if missing_path := next((path for path in input_paths if not path.exists() or path.is_dir()), None):
            raise ValueError(f"cannot read {missing_path}: there is no such file")
        if output_path:
            validate_output_path(output_path, SUFFIXES)
            if output_path.exists() and any(map(output_path.samefile, input_paths)):
                raise ValueError(f"cannot write {output_path}: it is an input of this command")
        elif limit is None and not as_json and context.output.is_terminal:
            limit = TERMINAL_LIMIT
        stdin = input_path.read_bytes() if input_path else None
        if (
            stdin is None
            and sys.stdin
            and sys.stdin.isatty()
            and any(text in program.read_bytes() for text in (b"input(", b"stdin"))
        ):
            context.warn("the program reads standard input: type it now, or pass --input FILE")
        report = trace_file(program, call, stdin, TraceOptions(function_name, limit, timeout))
        write_explanation(Explanation(report, language), context, output_path, as_json)
