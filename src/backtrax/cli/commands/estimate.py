"""`backtrax estimate`."""

from collections.abc import Sequence
from decimal import Decimal

import click

from backtrax.api.search import DEFAULT_EFFORT, estimate_request
from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.cli.loading import load_problem
from backtrax.cli.progress import format_duration
lazy from backtrax.estimation.estimator import Estimate


@options.define_command("estimate", "queens 30", "latin 7 --effort 10")
@options.problem_arguments
@options.unique_option
@options.over_option
@click.option(
    "--effort", default=DEFAULT_EFFORT, metavar="SECONDS", help="How long to sample the search tree."
)
@click.option("--seed", default=0, metavar="N", help="The seed of the random probes.")
@click.option(
    "--threads", type=int, metavar="N", help="Predict the time on N threads. Default: one per core."
)
@click.option("--device", metavar="gpu|N", help="Predict the time on every GPU, or on one device.")
@options.timeout_option
@options.engine_option
@options.json_option
def run_estimate(
    problem: str,
    arguments: Sequence[str],
    unique: bool,
    over: Sequence[str],
    effort: float,
    seed: int,
    threads: int | None,
    device: str | None,
    timeout: float | None,
    engine: str | None,
    as_json: bool,
) -> None:
    """Estimate the number of solutions, and the time to count them."""
    with CommandContext(threads, timeout, engine) as context:
        request = context.create_request(load_problem(problem, arguments), over)
        estimate = estimate_request(request, unique, effort, seed, device)
        search_context = context.search_context
        if as_json:
            fields = {"unique": unique, "engine": search_context.engine, "target": search_context.target}
            context.output.print_json(estimate._asdict() | fields)
        else:
            uses_gpus = search_context.engine in ("cuda", "opencl")
            time_text = _describe_time(estimate, uses_gpus) or request.count_refusal or "unknown"
            context.output.print(f"solutions: {_describe_solutions(estimate)}\ntime: {time_text}\n")


def _describe_solutions(estimate: Estimate) -> str:
    if estimate.exact:
        return f"exactly {estimate.solutions}"
    if estimate.solutions and estimate.low == estimate.high:
        return f"probably {_format_number(estimate.solutions)}, which is what every probe gave"
    if estimate.solutions and estimate.low and estimate.high:
        interval = f"{_format_number(estimate.low)} to {_format_number(estimate.high)}"
        return f"about {_format_number(estimate.solutions)} (95% interval: {interval})"
    if estimate.probes < 2:
        return "unknown, since a probe of this search takes too long. Try a larger --effort"
    return f"unknown, since none of {estimate.probes:,} probes met one. There may be few, or none"


def _describe_time(estimate: Estimate, uses_gpus: bool) -> str | None:
    if estimate.seconds is None or estimate.core_seconds is None:
        return None
    if estimate.seconds < 1:
        return "under a second"
    if estimate.core_seconds > 1e300:
        return "over 1e+300 s"
    worker, unit, unit_seconds = ("GPU", "GPU-days", 86_400) if uses_gpus else ("thread", "core-hours", 3600)
    workers = f"{estimate.threads} {worker}{'s' * (estimate.threads > 1)}"
    time_text = f"about {format_duration(estimate.seconds)} on {workers}"
    total_work = int(float(f"{estimate.core_seconds / unit_seconds:.2g}"))
    return f"{time_text} ({_format_number(total_work)} {unit})" if total_work >= 2 else time_text


def _format_number(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.2e}"
