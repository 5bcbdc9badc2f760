import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from backtrax.cli import grading, options
from backtrax.cli.context import CommandContext
from backtrax.cli.problem_arguments import reject_options
from backtrax.core.phrase import translate_text
lazy from backtrax.checker.diagnosis.trace_page import write_trace_page
lazy from backtrax.checker.grading import find_submissions
lazy from backtrax.checker.program import BuildError, Program, build_program, parse_program, split_command
lazy from backtrax.checker.sizes import parse_sizes
lazy from backtrax.checker.testing.cases import CaseDirectory, CaseGenerator, CaseSource
lazy from backtrax.checker.testing.comparison import Comparator, CustomChecker, Ordering, TextComparator
lazy from backtrax.checker.testing.flags import find_duplicates, has_hard_coded_outputs, tokenize_submission
lazy from backtrax.checker.testing.runner import TestReport, diagnose_failure, run_tests
lazy from backtrax.cli import test_report
lazy from backtrax.tracing.messages import normalize_language
lazy from backtrax.util.files import validate_output_path


@options.define_command(
    "test",
    "mine.py --cases cases",
    "mine.py --reference model.py --generator inputs.py",
    "mine.py --cases cases --call 'Solution().permute' --unordered",
    "--each class --cases cases -o grades.csv",
)
@click.argument("programs", nargs=-1, metavar="PROGRAM")
@click.option(
    "--cases", type=click.Path(path_type=Path), metavar="DIRECTORY", help="Holds NAME.in and NAME.out."
)
@click.option("--reference", metavar="PROGRAM", help="A correct program, for the expected outputs.")
@click.option(
    "--generator", metavar="FILE.py", help="Gets a seed and a size as arguments, and prints one input."
)
@click.option("--sizes", metavar="LIST", help="For --generator, as in 1-6,10. Default: 1-8, while quick.")
@click.option(
    "--seeds", "seed_count", type=click.IntRange(1), default=10, metavar="N", help="Per size. Default: 10."
)
@click.option(
    "--call", metavar="EXPRESSION", help="Print its value. A function's name is called with the input."
)
@click.option("--unordered", is_flag=True, help="Accept the solutions in any order.")
@click.option("--unordered-items", is_flag=True, help="Also accept the items of each solution in any order.")
@click.option("--checker", metavar="PROGRAM", help="Gets the files INPUT OUTPUT EXPECTED. Status 0 accepts.")
@click.option("--no-diagnosis", is_flag=True, help="Do not search for the line of the bug.")
@grading.each_option
@grading.limit_options
@options.define_output_option("The CSV of --each, or the HTML trace of the failing run.")
@options.language_option
@options.timeout_option
@options.json_option
def run_test(
    programs: Sequence[str],
    cases: Path | None,
    reference: str | None,
    generator: str | None,
    sizes: str | None,
    seed_count: int,
    call: str | None,
    unordered: bool,
    unordered_items: bool,
    checker: str | None,
    no_diagnosis: bool,
    patterns: Sequence[str],
    time_limit: float,
    output_limit: float,
    output_path: Path | None,
    lang: str,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Test any program: find its smallest failing input and, in Python, the line of the bug."""
    with CommandContext(timeout=timeout) as context, ExitStack() as builds:
        reject_options(programs)
        language, limits = normalize_language(lang), grading.create_limits(time_limit, output_limit)
        monitor = context.search_context.monitor
        # The shell expands an unquoted pattern to further arguments.
        expanded_paths = [word for word in programs if patterns and os.path.exists(word)]
        programs = [word for word in programs if word not in expanded_paths]
        if len(programs) > 1 or not (programs or patterns):
            raise ValueError(
                "expected one PROGRAM, such as mine.py or 'pypy3 mine.py', or --each for several"
            )
        if bool(cases) == bool(generator) or (generator and not reference):
            raise ValueError(
                "expected either --cases DIRECTORY, or --reference PROGRAM with --generator FILE.py"
            )
        if cases and sizes:
            raise ValueError("--sizes needs --generator")
        if checker and (unordered or unordered_items):
            raise ValueError("--checker cannot be combined with --unordered or --unordered-items")
        if output_path and not patterns:
            validate_output_path(output_path, [".html"])
        grading.unwind_on_termination(context)

        def build_helper(option: str, text: str) -> Program:
            try:
                return builds.enter_context(build_program(*parse_program(text), limits, monitor))
            except ValueError as error:
                raise ValueError(f"{option}: {error}") from None

        reference_program = None
        if reference:
            reference_program = build_helper("--reference", reference)
            reference_program = reference_program.with_call(
                call if reference_program.defines_callable(call) else None
            )
        source: CaseSource
        if generator and reference_program:
            size_list = None if sizes is None else parse_sizes(sizes)
            source = CaseGenerator(
                build_helper("--generator", generator), reference_program, size_list, seed_count
            )
        else:
            source = CaseDirectory(cases or Path(), reference_program, bool(checker))
        ordering = Ordering.NESTED_UNORDERED if unordered_items else Ordering(unordered)
        comparator: Comparator = TextComparator(ordering, compares_values=bool(call))
        if checker:
            comparator = CustomChecker(build_helper("--checker", checker))

        def test_program(path: Path | None, command: Sequence[str]) -> TestReport:
            try:
                with build_program(path, command, limits, monitor) as built_program:
                    program = built_program.with_call(call)
                    report = run_tests(program, source, comparator, runs_all_cases=bool(patterns))
                    report.notes += source.notes
                    if not no_diagnosis:
                        diagnose_failure(program, report, source, comparator)
                    if not patterns:
                        report.trace_url = write_trace_page(program, report.diagnoses, language, output_path)
                    return report
            except BuildError as error:
                return TestReport(error.finding)

        def grade_submission(path: str) -> grading.Grade:
            report = test_program(Path(path), command)
            passed_cases = [result.case for result in report.results if result.has_passed]
            is_hard_coded = has_hard_coded_outputs(tokenize_submission(Path(path)), passed_cases)
            fields = test_report.get_grade_fields(report, is_hard_coded, duplicates[path], language)
            return grading.Grade(
                path, report.finding.verdict, test_report.get_grade_cells(report, fields, language), fields
            )

        if patterns:
            command = split_command(programs[0], has_submissions=True) if programs else []
            submissions = find_submissions(
                patterns, expanded_paths, [output_path, cases, reference, generator, checker]
            )
            duplicates = find_duplicates(submissions)
            columns = [translate_text(column, language) for column in test_report.CSV_COLUMNS]
            return grading.write_grades(
                context, columns, map(grade_submission, submissions), output_path, as_json
            )
        report = test_program(*parse_program(programs[0]))
        if as_json:
            context.output.print_json(test_report.get_test_fields(report, language))
        else:
            context.output.print(grading.join_paragraphs(*test_report.format_test_report(report, language)))
        context.status = grading.get_exit_status(report.finding.verdict)
        return None
