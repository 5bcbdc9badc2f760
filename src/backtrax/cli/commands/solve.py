"""`backtrax solve`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.cli.loading import InstanceStream, load_problems, reject_single_problem_options
from backtrax.cli.output import translate_write_errors
from backtrax.cli.solution_styles import JSON_FORMAT, SolutionStyle, resolve_format, select_style
from backtrax.model.instances import NO_SOLUTION
from backtrax.planner import SearchRequest
from backtrax.planner.listing import has_multiple_solutions
from backtrax.planner.solving import find_solution
lazy from backtrax.cli.board import format_board
lazy from backtrax.cli.instances import InstanceWriter
lazy from backtrax.rendering.explanation import Drawing, get_drawable_board
lazy from backtrax.util.files import validate_output_path


@options.define_command(
    "solve", "queens 8", "sudoku puzzles.txt", "cryptarithm SEND+MORE=MONEY", "golomb 8 --timeout 10"
)
@options.problem_arguments
@options.format_option
@options.define_output_option("Also draw the board to this file.", "FILE.svg")
@options.threads_option
@options.timeout_option
@options.engine_option
@options.json_option
def run_solve(
    problem: str,
    arguments: Sequence[str],
    format_name: str | None,
    output_path: Path | None,
    threads: int | None,
    timeout: float | None,
    engine: str | None,
    as_json: bool,
) -> None:
    """Find one solution: an optimal one, if there is an objective."""
    with CommandContext(threads, timeout, engine) as context:
        format_name, loaded_input = resolve_format(format_name, as_json), load_problems(problem, arguments)
        if isinstance(loaded_input, InstanceStream):
            reject_single_problem_options({"-o": output_path})
            return InstanceWriter(context, loaded_input, format_name).write_first_solutions()
        request = context.create_request(loaded_input.problem)
        style = select_style(request, loaded_input.instance, format_name)
        if output_path:
            validate_output_path(output_path, [".svg"])
            board = get_drawable_board(request.problem)
        path = _solve_and_write(context, request, style, format_name)
        if path is not None and output_path:
            with translate_write_errors(output_path):
                Drawing(board, path).save(output_path)
        if path is None and loaded_input.instance and not as_json:  # a file gets one line per puzzle
            context.output.print(NO_SOLUTION + "\n")
        return None


def _solve_and_write(
    context: CommandContext, request: SearchRequest, style: SolutionStyle, format_name: str | None
) -> list[Any] | None:
    """Return the solution's path. If the search is stopped, first write its best solution, as unproved."""
    context.progress_bar.get_bounds = request.compute_objective_bounds
    try:
        solution = find_solution(request)
    except BaseException as error:
        if (best_solution := getattr(error, "best", None)) is not None:
            lower, upper = vars(error).get("lower_bound"), vars(error).get("upper_bound")
            name, bound = ("lower", lower) if upper == request.cost or upper is None else ("upper", upper)
            suffix = "" if bound is None else f": the {name} bound is {bound}"
            context.warn(f"this is the best found so far, at {request.cost}, and is unproved{suffix}")
            _write_solution(context, request, style, format_name, best_solution, is_proved=False)
        raise
    return _write_solution(context, request, style, format_name, solution, is_proved=True)


def _write_solution(
    context: CommandContext,
    request: SearchRequest,
    style: SolutionStyle,
    format_name: str | None,
    solution: Any,
    is_proved: bool,
) -> list[Any] | None:
    output, as_json = context.output, format_name == JSON_FORMAT
    path: list[Any] | None = list(solution.values()) if isinstance(solution, Mapping) else solution
    fields = {} if request.cost is None else {"cost": request.cost, "proved": is_proved}
    if path is None:
        context.report_no_solution()
    elif request.is_puzzle:
        fields["unique"] = not has_multiple_solutions(request)
        context.warn("the solution is unique" if fields["unique"] else "this is one of several solutions")
    if as_json:
        output.print('{"solution": ' + "null" * (path is None))
    if path is not None:
        if format_name is None and output.is_terminal:
            output.print(format_board(request.problem, path, output))
        for chunk in style.format_chunks(path):
            output.print(chunk)
    if as_json:
        output.finish_json(fields | request.extra_statistics | context.search_context.get_statistics())
    return path
