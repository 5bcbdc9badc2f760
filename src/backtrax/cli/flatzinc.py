"""The `fzn-backtrax` command, which MiniZinc runs: the standard options and output of a FlatZinc solver."""

import gc
import os
import sys
from contextlib import nullcontext
from itertools import islice
from typing import NoReturn

import click

from backtrax import __version__
from backtrax.cli.alarm import AlarmExpired, set_alarm
from backtrax.cli.context import CommandContext, Terminated
from backtrax.cli.exit_status import ExitStatus, print_error
from backtrax.core.monitor import Timeout
from backtrax.frontends.flatzinc import output
from backtrax.frontends.flatzinc.translation import TranslatedModel, load_flatzinc
from backtrax.model.solution import Solution
from backtrax.planner import SearchRequest
from backtrax.planner.listing import iterate_solutions
from backtrax.planner.solving import find_solution

STOP_EXCEPTIONS = (Timeout, AlarmExpired, KeyboardInterrupt, Terminated)


class _SolutionWriter:
    def __init__(self, context: CommandContext, model: TranslatedModel) -> None:
        self._output, self._formatter = context.output, model.formatter
        self.solution_count, self.objective = 0, None

    def write_solution(self, solution: Solution | None) -> None:
        """Write `solution`, unless it is None or does not improve on the last one."""
        if solution is not None and (self.objective is None or solution.objective != self.objective):
            self._output.print(self._formatter.format_solution(solution))
            self._output.flush()
            self.solution_count, self.objective = self.solution_count + 1, solution.objective


@click.command(
    "fzn-backtrax", context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110}
)
@click.argument("file", metavar="MODEL.fzn")
@click.option("-a", "lists_all", is_flag=True, help="Print all solutions, or each improving one.")
@click.option("-i", "lists_improvements", is_flag=True, help="Print each improving solution.")
@click.option(
    "-n",
    "limit",
    type=click.IntRange(0, sys.maxsize),
    metavar="K",
    help="Print K solutions, or all if K is 0.",
)
@click.option("-f", "is_free", is_flag=True, help="Free search: accept any search annotation silently.")
@click.option("-s", "has_statistics", is_flag=True, help="Print statistics.")
@click.option("-p", "threads", type=int, default=1, metavar="N", help="Use N threads. Default: 1.")
@click.option("-r", "seed", type=int, metavar="SEED", help="The random seed.")
@click.option(
    "-t",
    "milliseconds",
    type=click.IntRange(0, 10**15),
    default=0,
    metavar="MILLISECONDS",
    help="The time limit.",
)
@click.version_option(__version__, message="backtrax %(version)s", help="Show the version.")
def run_flatzinc(
    file: str,
    lists_all: bool,
    lists_improvements: bool,
    limit: int | None,
    is_free: bool,
    has_statistics: bool,
    threads: int,
    seed: int | None,
    milliseconds: int,
) -> None:
    """Solve a FlatZinc model. The exit status is 0 unless there is an error."""
    with CommandContext(threads) as context:
        context.enter_context(nullcontext())  # makes SIGTERM raise `Terminated`
        monitor = context.search_context.monitor
        monitor.timeout = milliseconds / 1000 or None
        try:
            with set_alarm(monitor.timeout) if monitor.timeout else nullcontext():
                model = load_flatzinc(file)
            load_seconds, writer = monitor.elapsed, _SolutionWriter(context, model)
            is_listing = not model.is_optimization and (lists_all if limit is None else limit != 1)
            options = model.solve_options._replace(seed=seed and seed % 2**64)
            if model.is_optimization and (lists_all or lists_improvements):
                options = options._replace(on_solution=writer.write_solution)
            request = SearchRequest(
                model, context.search_context, model.projection if is_listing else None, options
            )
        except STOP_EXCEPTIONS:
            context.output.print(output.UNKNOWN)
            return
        if model.unsupported_annotations and not is_free:
            context.warn(f"ignoring the search annotations {', '.join(model.unsupported_annotations)}")
        try:
            if is_listing:
                for solution in islice(iterate_solutions(request), limit or None):
                    writer.write_solution(solution)
                is_complete = not limit or writer.solution_count < limit
            else:
                writer.write_solution(find_solution(request))
                is_complete = model.is_optimization or not writer.solution_count
        except STOP_EXCEPTIONS as stop:
            writer.write_solution(getattr(stop, "best", None))
            is_complete = False
        context.output.print(output.format_status(is_complete, writer.solution_count))
        if has_statistics:
            get_state = context.search_context.get_search_state
            counters = get_state().counters if get_state else {}
            bounds = request.compute_objective_bounds()
            statistics = {
                "nSolutions": writer.solution_count,
                "objective": writer.objective,
                "objectiveBound": writer.objective if is_complete else bounds[model.is_maximization],
                "nogoods": counters.get("nogoods"),
                "initTime": round(load_seconds, 3),
                "solveTime": round(monitor.elapsed - load_seconds, 3),
            }
            context.output.print(output.format_statistics(statistics))


def main() -> NoReturn:
    gc.set_threshold(10_000_000)  # loading creates millions of objects, and no garbage
    try:
        status = run_flatzinc.main(prog_name="fzn-backtrax", standalone_mode=False)
    except click.ClickException as error:
        print_error(error.format_message())
        status = ExitStatus.BAD_INPUT
    sys.stdout.flush()
    os._exit(status)  # without waiting for a background compilation, or freeing the model


if __name__ == "__main__":
    main()
