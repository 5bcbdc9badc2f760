"""The functions that record and draw a search."""

from collections.abc import Callable, Iterable
from typing import Any

from backtrax.core.monitor import ProgressCallback
from backtrax.parallel.context import SearchContext
from backtrax.planner import ProblemOrModel, SearchRequest
lazy from backtrax.rendering.explanation import Drawing, Explanation, get_drawable_board
lazy from backtrax.tracing.messages import normalize_language
lazy from backtrax.tracing.program.tracer import TraceOptions, trace_call
lazy from backtrax.tracing.report import ProblemReport


def explain(
    problem: ProblemOrModel,
    *,
    all: bool = False,
    pruning: bool = True,
    lang: str = "en",
    limit: int | None = None,
    title: str | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
) -> Explanation:
    """Record the search step by step. The result can be printed, saved, or displayed in a notebook.

    The search is that of `solve`, or with `all` that of `solutions`, and tries at most `limit` candidates.
    """
    language, request = normalize_language(lang), SearchRequest(problem, SearchContext(1, timeout, progress))
    monitor = request.context.monitor
    report = ProblemReport(request.problem, monitor, finds_all=all, pruning=pruning, limit=limit, title=title)
    return Explanation(report, language)


def trace(
    function: Callable[..., Any],
    /,
    *arguments: Any,
    function_name: str | None = None,
    lang: str = "en",
    limit: int | None = None,
    timeout: float | None = 10.0,
    **keywords: Any,
) -> Explanation:
    """Call `function`, and record the search that it runs. The result is used like that of `explain`.

    `function_name` selects the search function, if it is not the inferred one. If the call raises, or reaches
    `limit` candidates or `timeout` seconds, the trace ends there and says so.
    """
    language, options = normalize_language(lang), TraceOptions(function_name, limit, timeout)
    return Explanation(trace_call(function, arguments, keywords, options), language)


def draw(problem: ProblemOrModel, path: Iterable[Any] = (), *, attacks: bool = False) -> Drawing:
    """Draw the problem's picture with `path` on it. With `attacks`, shade the attacked squares."""
    request = SearchRequest(problem, SearchContext(1, None, None))
    return Drawing(get_drawable_board(request.problem), path, attacks)
