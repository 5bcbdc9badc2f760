"""What `check` and `test` share: the options that limit a program, and the output of `--each`."""

import math
import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import click

from backtrax.checker.verdict import Verdict
from backtrax.cli.context import CommandContext
from backtrax.cli.exit_status import ExitStatus
from backtrax.cli.output import translate_write_errors
from backtrax.util.text import escape_control_characters
lazy from backtrax.checker.grading import Cell, format_csv_row
lazy from backtrax.checker.process import Limits
lazy from backtrax.util.files import validate_output_path

each_option = click.option(
    "--each",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Grade every matching file or directory, and write CSV.",
)


class Grade(NamedTuple):
    submission: str
    verdict: Verdict
    cells: Sequence[Cell]
    json_fields: dict[str, Any]


def limit_options(function: Callable[..., Any]) -> Callable[..., Any]:
    time_option = click.option(
        "--time-limit", default=5.0, metavar="SECONDS", help="For each run. Default: 5."
    )
    output_option = click.option(
        "--output-limit", default=32.0, metavar="MB", help="For each run. Default: 32."
    )
    return time_option(output_option(function))


def create_limits(time_limit: float, output_limit: float) -> Limits:
    if not (0 < time_limit < math.inf and 0 < output_limit < math.inf):
        raise ValueError("--time-limit and --output-limit must be positive and finite")
    return Limits(time_limit, output_limit)


def unwind_on_termination(context: CommandContext) -> None:
    """Turn SIGTERM and SIGHUP into exceptions: a program has its own process group, and would outlive us."""
    context.enter_context(nullcontext())
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))


def get_exit_status(verdict: Verdict) -> ExitStatus:
    if verdict == Verdict.CORRECT:
        return ExitStatus.SUCCESS
    return ExitStatus.FAILURE if verdict.is_failure else ExitStatus.BAD_INPUT


def join_paragraphs(*paragraphs: list[str]) -> str:
    """Join lists of lines with blank lines between them, escaping control characters."""
    escaped_paragraphs = (
        [escape_control_characters(line.expandtabs()) for line in lines] for lines in paragraphs
    )
    return "\n".join("\n".join(lines) + "\n" for lines in escaped_paragraphs if lines)


def write_grades(
    context: CommandContext, columns: Sequence[str], grades: Iterable[Grade], path: Path | None, as_json: bool
) -> None:
    """Write each row as soon as `grades` yields it, so that an interrupted run keeps its finished rows."""
    if path:
        validate_output_path(path, [".csv"])
    programs, correct_count = list[dict[str, Any]](), 0
    for grade in grades:
        text = format_csv_row(columns) * (not programs) + format_csv_row([grade.submission, *grade.cells])
        if path:  # Excel needs the byte order mark to detect UTF-8; append mode does not repeat it
            with (
                translate_write_errors(path),
                path.open("a" if programs else "w", encoding="utf-8-sig") as file,
            ):
                file.write(text)
            context.warn(f"{grade.submission}: {grade.verdict}")
        elif not as_json:
            context.output.print(text)
            context.output.flush()
        programs.append({"file": grade.submission, **grade.json_fields})
        correct_count += grade.verdict == Verdict.CORRECT
    if as_json:
        context.output.print_json({"programs": programs})
    context.warn(f"{correct_count} of {len(programs)} correct")
    context.status = ExitStatus.SUCCESS if correct_count == len(programs) else ExitStatus.FAILURE
