import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO
lazy import shutil
lazy import tempfile

import click

from backtrax.checker.verdict import Form, Report
from backtrax.cli import grading, options
from backtrax.cli.context import CommandContext
from backtrax.cli.problem_arguments import parse_problem_arguments, reject_options
lazy from backtrax.checker.diagnosis.trace_page import write_trace_page
lazy from backtrax.checker.grading import find_submissions
lazy from backtrax.checker.program import BuildError, build_program, parse_program, split_command
lazy from backtrax.checker.registry import CHECKER_FACTORIES, ProgramChecker, get_checker_factory
lazy from backtrax.checker.sizes import parse_sizes
lazy from backtrax.cli.check_report import CSV_COLUMNS, format_report, get_csv_cells, get_json_fields
lazy from backtrax.tracing.messages import normalize_language


@options.define_command("check", 'queens --program "python mine.py"', "queens 8 --answer boards.txt")
@options.define_problem_arguments(lambda: CHECKER_FACTORIES)
@click.option("--answer", metavar="FILE", help="Check a count, a board or a list. - is standard input.")
@click.option(
    "--program", metavar="COMMAND", help="Run this, with your permissions. n is its input, and replaces {n}."
)
@grading.each_option
@click.option("--sizes", metavar="LIST", help="As in 4-8,12. Default: 1-8, then up to 12 while it is quick.")
@click.option(
    "--expect",
    "expected_form",
    type=click.Choice(Form, case_sensitive=False),
    help="What the answer must be. Default: any.",
)
@click.option("--input", "input_template", metavar="TEXT", help="The program's input, as in '1\\n{n}'.")
@grading.limit_options
@options.define_output_option("Where --each writes its CSV.")
@options.language_option
@options.threads_option
@options.timeout_option
@options.json_option
def run_check(
    problem: str,
    arguments: Sequence[str],
    answer: str | None,
    program: str | None,
    patterns: Sequence[str],
    sizes: str | None,
    expected_form: Form | None,
    input_template: str | None,
    time_limit: float,
    output_limit: float,
    output_path: Path | None,
    lang: str,
    threads: int | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Check an answer or a puzzle, or find the bug in an N-Queens program."""
    with CommandContext(threads, timeout) as context:
        reject_options([problem])
        language = normalize_language(lang)
        create_checker = get_checker_factory(problem)
        positional_arguments, keywords = parse_problem_arguments(create_checker, arguments)
        # The shell expands an unquoted pattern to further arguments.
        expanded_paths = [word for word in positional_arguments if patterns and os.path.exists(word)]
        positional_arguments = [word for word in positional_arguments if word not in expanded_paths]
        checker = create_checker(positional_arguments, expected_form, context.search_context, **keywords)
        runs_programs = program is not None or bool(patterns)
        if answer is not None and runs_programs:
            raise ValueError("--answer cannot be combined with --program or --each")
        if not runs_programs and (sizes is not None or input_template is not None):
            raise ValueError("--sizes and --input need --program or --each")
        if output_path and (as_json or not patterns):
            raise ValueError("-o is for the CSV of --each: redirect any other output with >")
        if not runs_programs:
            with nullcontext() if answer is None else _open_seekable(answer) as stream:
                return _print_report(context, checker.check_answer(stream), language, as_json)
        if not isinstance(checker, ProgramChecker):
            raise ValueError(
                "--program and --each are for `check queens` without a file: use `backtrax test`"
            )

        limits = grading.create_limits(time_limit, output_limit)
        size_list = None if sizes is None else parse_sizes(sizes)
        grading.unwind_on_termination(context)

        def check_program(source: Path | None, command: Sequence[str]) -> Report:
            try:
                with build_program(source, command, limits, context.search_context.monitor) as built_program:
                    report = checker.check_program(built_program, size_list, input_template or "{n}")
                    report.trace_url = (
                        None if patterns else write_trace_page(built_program, report.diagnoses, language)
                    )
                    return report
            except BuildError as error:
                return Report(error.finding)

        def grade_submission(path: str) -> grading.Grade:
            report = check_program(Path(path), command)
            return grading.Grade(
                path,
                report.finding.verdict,
                get_csv_cells(report, language),
                get_json_fields(report, language),
            )

        if not patterns:
            return _print_report(context, check_program(*parse_program(program or "")), language, as_json)
        command = [] if program is None else split_command(program, has_submissions=True)
        grades = map(grade_submission, find_submissions(patterns, expanded_paths, [output_path]))
        return grading.write_grades(context, CSV_COLUMNS, grades, output_path, as_json)


@contextmanager
def _open_seekable(name: str) -> Iterator[BinaryIO]:
    """Open the file `name`, or standard input for "-". A pipe is copied to a temporary file."""
    with ExitStack() as files:
        try:
            stream = sys.stdin.buffer if name == "-" else files.enter_context(open(name, "rb"))
        except OSError as error:
            raise ValueError(f"cannot read {name}: {error.strerror}") from None
        if not stream.seekable():
            shutil.copyfileobj(stream, temporary_file := files.enter_context(tempfile.TemporaryFile()))
            temporary_file.seek(0)
            stream = temporary_file
        yield stream


def _print_report(context: CommandContext, report: Report, language: str, as_json: bool) -> None:
    if as_json:
        context.output.print_json(get_json_fields(report, language))
    else:
        context.output.print(grading.join_paragraphs(*format_report(report, language)))
    context.status = grading.get_exit_status(report.finding.verdict)
