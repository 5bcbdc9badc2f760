"""`solve`, `solutions`, `count` and `estimate`."""

import os
import warnings
from collections.abc import Callable, Generator, Mapping
from contextlib import nullcontext
from numbers import Real
from typing import Any

from backtrax.core.engine import Capability, SolveOptions
from backtrax.core.monitor import ProgressCallback
from backtrax.engines.registry import ENGINES
from backtrax.model.expression import Expression, Variable
from backtrax.model.model import Model
from backtrax.parallel.context import SearchContext
from backtrax.parallel.counting import CountResources
from backtrax.parallel.job import Plan
from backtrax.planner import ProblemOrModel, SearchRequest
from backtrax.planner.counting import CountPlanner, count_solutions
from backtrax.planner.listing import iterate_solutions
from backtrax.planner.solving import find_solution
from backtrax.util.validation import validate_callable, whole_number
lazy from backtrax.checkpoint.manager import Checkpoint
lazy from backtrax.engines.gpu.selection import select_devices
lazy from backtrax.estimation.device_timing import estimate_device_seconds
lazy from backtrax.estimation.estimator import Estimate, Estimator

DEFAULT_EFFORT = 3.0
MAX_SEED = 2**64
MAX_EFFORT = 86_400


def solve(
    problem: ProblemOrModel,
    *,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
    hint: Mapping[Any, Any] | None = None,
    seed: int | None = None,
    on_solution: Callable[[Any], object] | None = None,
    statistics: dict[str, Any] | None = None,
) -> Any:
    """Return one solution, the cheapest if `problem` has a `cost` or an objective, or None if none exists.

    hint         for a model: the values to try first, by variable or name. An earlier solution is a hint.
    seed         for a model: selects a different, but repeatable, search
    on_solution  called with each solution that improves on the previous one
    statistics   a dict that receives the cost, the search's counters, the engine and the time
    """
    if on_solution is not None:
        validate_callable(on_solution, "on_solution", 1, "print")
    if not isinstance(statistics, dict | None):
        raise TypeError(f"statistics must be a dict to fill, not {statistics!r}")
    if not isinstance(problem, Model) and (hint is not None or seed is not None):
        raise TypeError("hint and seed apply only to a bt.Model")
    seed = None if seed is None else whole_number(seed, "seed", 0, MAX_SEED)
    positions = _resolve_hint(problem, hint) if isinstance(problem, Model) and hint is not None else {}
    context = SearchContext(threads, timeout, progress, engine)
    request = SearchRequest(problem, context, solve_options=SolveOptions(positions, seed, (), on_solution))
    try:
        solution = find_solution(request)
    finally:
        if statistics is not None:
            counters = context.get_search_state().counters if context.get_search_state else {}
            statistics |= (
                {"cost": request.cost} | request.extra_statistics | counters | context.get_statistics()
            )
    return solution.tolist() if isinstance(solution, memoryview) else solution


def _resolve_hint(model: Model, hint: Mapping[Any, Any]) -> dict[int, Any]:
    if not isinstance(hint, Mapping):
        raise TypeError(f"hint must map variables to values, as in {{x: 3}}, not {hint!r}")
    values = {}
    for key, value in hint.items():
        variables = model.resolve_variables(key) if isinstance(key, str | Variable) else ()
        if len(variables) != 1:
            raise TypeError(f"each key of hint must be one variable or its name, not {key!r}")
        if isinstance(value, Expression) or not variables[0].may_equal(value):
            raise ValueError(f"hint gives {variables[0]} the value {value!r}, which is not in its domain")
        values[variables[0].position] = int(value) if isinstance(variables[0].domain, range) else value
    return values


def solutions(
    problem: ProblemOrModel,
    *,
    unique: bool = False,
    over: Any = None,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
) -> Generator[Any]:
    """Yield every solution lazily: a list for a `Problem`, a `Solution` for a `Model`.

    A problem's solutions come in the order of its candidates, and a model's in a deterministic order.

    unique  yield only the first solution of each symmetry class
    over    variables of a model: yield each combination of their values once
    """
    request = SearchRequest(problem, SearchContext(threads, timeout, progress, engine), over)
    return iterate_solutions(request, unique)


def count(
    problem: ProblemOrModel,
    *,
    unique: bool = False,
    over: Any = None,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    executor: Any = None,
    device: int | str | None = None,
) -> int:
    """Return the number of solutions.

    unique      count each symmetry class once
    over        variables of a model: solutions that agree on them count once
    checkpoint  a file in which to save progress, and from which to resume. No other file is written.
    executor    a `concurrent.futures` executor or a Dask client, to replace the threads of this process
    device      "gpu" for every GPU, or the number of one device of any type
    """
    request = SearchRequest(problem, SearchContext(threads, timeout, progress, engine), over)
    with (
        nullcontext()
        if checkpoint is None
        else Checkpoint(checkpoint, repr(problem)[:200], warnings.warn) as store
    ):
        return count_solutions(request, unique, CountResources(store, executor, device=device))


def estimate(
    problem: ProblemOrModel,
    *,
    unique: bool = False,
    over: Any = None,
    effort: float = DEFAULT_EFFORT,
    seed: int = 0,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
    device: int | str | None = None,
) -> Estimate:
    """Estimate the result of `count`, and its run time on this machine with `threads` threads.

    It samples the search tree for `effort` seconds. Four times the effort halves the interval.
    With `device`, the run time is that on the selected devices, and `threads` in the result is their number.
    """
    request = SearchRequest(problem, SearchContext(threads, timeout, progress, engine), over)
    return estimate_request(request, unique, effort, seed, device)


def estimate_request(
    request: SearchRequest, unique: bool, effort: float, seed: int, device: int | str | None = None
) -> Estimate:
    if isinstance(effort, bool) or not isinstance(effort, Real):
        raise TypeError(f"effort must be a number of seconds, not {effort!r}")
    if not 0 < float(effort) <= MAX_EFFORT:
        raise ValueError(f"effort must be above 0 and at most {MAX_EFFORT:,} seconds, not {effort}")
    context, name = request.context, request.context.requested_engine
    if device is None and name and Capability.DEVICE in ENGINES[name].capabilities:
        device = "gpu"
    devices = [] if device is None else select_devices(device, name)
    seed = whole_number(seed, "seed", 0, MAX_SEED)
    is_countable = not request.count_refusal  # otherwise even its parts may be too many to list
    if devices:
        request.prepare_long_search()

    def estimate_plan() -> tuple[Plan, Estimate]:
        plan = CountPlanner(request, bool(devices), uses_symmetry=is_countable).build_plan(unique)
        return plan, Estimator(context, float(effort), seed).estimate(plan)

    plan, result = request.run_with_restarts(estimate_plan)
    if devices and is_countable:
        seconds = estimate_device_seconds(plan, devices, float(effort), seed, context)
        result = result._replace(seconds=seconds, core_seconds=seconds * len(devices), threads=len(devices))
    return result if is_countable else result._replace(seconds=None, core_seconds=None)
