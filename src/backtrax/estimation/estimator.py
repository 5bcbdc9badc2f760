"""Estimates the count of a plan, with a confidence interval, and its run time, from random probes."""

import math
import statistics
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from random import Random
from time import monotonic
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor, Timeout
from backtrax.core.tree import SearchTree, build_efficient_roots
from backtrax.estimation.sampling import ProbeResult, TreeSampler
from backtrax.parallel.context import SearchContext
from backtrax.parallel.job import Formula, Plan

# Small tasks allow many probes but overstate the run time, so a second phase times larger ones.
COUNTING_TASK_SECONDS, TIMING_TASK_SECONDS = 0.0004, 0.002
MIN_PROBES_PER_PHASE = 6
MIN_GRACE_SECONDS = 1.5  # by which a phase may overrun
SIGNIFICANT_DIGITS = 3


class Estimate(NamedTuple):
    solutions: int | None
    """None if no probe found a solution, which does not prove that there is none."""

    low: int | None
    high: int | None
    """The bounds of a 95% confidence interval."""

    exact: bool
    """The problem was small enough to count."""

    seconds: float | None
    """The run time of a count on this machine with `threads` threads, or None if it is unknown."""

    core_seconds: float | None
    threads: int
    probes: int

    def __repr__(self) -> str:
        """`Decimal` formats integers beyond the digit limit of `repr(int)`."""
        values = (Decimal(value) if type(value) is int else value for value in self)
        return f"Estimate({', '.join(map('{}={}'.format, self._fields, values))})"


class _Mean(NamedTuple):
    value: Fraction
    relative_error: float = 0.0
    """The half-width of a 95% confidence interval, divided by `value`."""


class _DeadlineExceeded(Exception):
    """A probe has overrun its phase and the grace period."""


class _TreeStatistics:
    """The probes of one tree that was too large to count."""

    def __init__(self, sampler: TreeSampler[Any], thread_count: int, is_significant: bool) -> None:
        self.sampler, self.thread_count, self.is_significant = sampler, thread_count, is_significant
        self.results: list[ProbeResult] = []
        self.first_timed_index = 0
        self.exact_count: int | None = None

    def add_probe(self) -> None:
        self.results.append(result := self.sampler.probe())
        if result.is_exact:
            self.exact_count = int(result.solution_count)

    def estimate_count(self) -> _Mean:
        if self.exact_count is not None:
            return _Mean(Fraction(self.exact_count))
        counts, size = [result.solution_count for result in self.results], len(self.results)
        if not (mean := sum(counts, Fraction()) / size):
            return _Mean(mean)
        # An approximation of Student's t, plus 10% because probe results are skewed.
        t_value = 1.1 * (1.96 + 2.4 / (size - 1) + 8.3 / (size - 1) ** 2)
        return _Mean(
            mean, t_value * statistics.stdev(float(count / mean) for count in counts) / math.sqrt(size)
        )

    def estimate_seconds(self) -> float:
        timed_results = self.results[self.first_timed_index :] or self.results
        mean = sum(result.seconds for result in timed_results) / len(timed_results)
        return float(mean) if mean < 10**300 else math.inf


class Estimator:
    def __init__(self, context: SearchContext, effort: float, seed: int) -> None:
        self._context, self._effort, self._rng = context, effort, Random(seed)
        self._start_time, self._deadline, self._abandoned_seconds = monotonic(), math.inf, 0.0

    def estimate(self, plan: Plan) -> Estimate:
        terms: list[int | _TreeStatistics] = []
        for tree_index, build_tree in enumerate(plan.trees):
            is_significant = plan.formula.get_stage(tree_index, len(plan.trees))[1] > 0
            terms.append(self._count_or_prepare(build_tree(), is_significant))
            if terms[-1] == 0 and not plan.formula.weights:
                terms = [0]
                break
        trees = [term for term in terms if isinstance(term, _TreeStatistics)]
        setup_seconds = self._context.monitor.elapsed - self._abandoned_seconds
        if not trees:
            count = plan.formula.combine([term for term in terms if isinstance(term, int)])
            return Estimate(count, count, count, True, setup_seconds, setup_seconds, 1, 0)

        self._run_phase(trees, self._effort * 0.6, lambda sampler: sampler.calibrate(COUNTING_TASK_SECONDS))
        seconds = self._effort * 0.4
        probe_seconds = seconds / MIN_PROBES_PER_PHASE
        self._run_phase(
            trees, seconds, lambda sampler: sampler.calibrate_for_timing(TIMING_TASK_SECONDS, probe_seconds)
        )
        thread_count = max(tree.thread_count for tree in trees)
        probe_count = sum(len(tree.results) for tree in trees)
        if any(tree.exact_count is None and len(tree.results) < 2 for tree in trees):
            return Estimate(None, None, None, False, None, None, thread_count, probe_count)
        seconds = setup_seconds + sum(tree.estimate_seconds() / tree.thread_count for tree in trees)
        core_seconds = setup_seconds + sum(tree.estimate_seconds() for tree in trees)
        means = [_Mean(Fraction(term)) if isinstance(term, int) else term.estimate_count() for term in terms]
        mean = _combine_means(plan.formula, means)
        is_exact = all(tree.exact_count is not None for tree in trees)
        solutions, low, high = [int(mean.value)] * 3 if is_exact else _compute_interval(mean)
        return Estimate(solutions, low, high, is_exact, seconds, core_seconds, thread_count, probe_count)

    def _count_or_prepare(self, tree: SearchTree[Any], is_significant: bool) -> int | _TreeStatistics:
        self._poll()
        context = self._context
        roots = build_efficient_roots(tree, context.monitor)
        seconds_left = (context.monitor.timeout or math.inf) - context.monitor.elapsed
        trial_monitor = SearchMonitor(max(0, min(self._effort / 10, seconds_left)))
        with suppress(Timeout):
            if (count := tree.count_if_small(trial_monitor)) is not None:
                return count
        self._abandoned_seconds += trial_monitor.elapsed
        context.record_engine(*tree.describe_engine())
        sampler = TreeSampler(tree, roots, self._rng, self._poll)
        sampler.warm_up()
        return _TreeStatistics(sampler, context.max_threads if tree.releases_gil else 1, is_significant)

    def _run_phase(
        self, trees: list[_TreeStatistics], seconds: float, calibrate: Callable[[TreeSampler[Any]], None]
    ) -> None:
        end_time = monotonic() + seconds
        self._deadline = end_time + max(seconds, MIN_GRACE_SECONDS)
        with suppress(_DeadlineExceeded):
            for tree in trees:
                calibrate(tree.sampler)
                tree.first_timed_index = len(tree.results)
            round_count = 0
            while round_count < MIN_PROBES_PER_PHASE or monotonic() < end_time:
                if not (inexact_trees := [tree for tree in trees if tree.exact_count is None]):
                    break
                for tree in inexact_trees:
                    if tree.is_significant or round_count < 2:
                        tree.add_probe()
                round_count += 1

    def _poll(self) -> None:
        now = monotonic()
        if self._context.monitor.is_due:
            self._context.monitor.poll((now - self._start_time) / self._effort)
        if now > self._deadline:
            raise _DeadlineExceeded


def _combine_means(formula: Formula, means: Sequence[_Mean]) -> _Mean:
    if not formula.weights:
        product = math.prod((mean.value for mean in means), start=Fraction(formula.scale))
        return _Mean(product, math.hypot(*(mean.relative_error for mean in means)))
    terms = [weight * mean.value for weight, mean in zip(formula.weights, means, strict=True)]
    total = sum(terms, Fraction())
    errors = (
        float(term / total) * mean.relative_error for term, mean in zip(terms, means, strict=True) if term
    )
    return _Mean(total / sum(formula.weights), math.hypot(*errors))


def _compute_interval(mean: _Mean) -> tuple[int, int, int] | tuple[None, None, None]:
    """Return the rounded mean and bounds, symmetric on a log scale because rare probes dominate the mean."""
    if not mean.value:
        return None, None, None
    ratio = Fraction(math.exp(min(mean.relative_error, 700)))
    unit = 10 ** max(0, int(math.log10(math.ceil(mean.value / ratio))) + 1 - SIGNIFICANT_DIGITS)
    # Probe weights are floats, whose rounding errors must not widen the interval by a unit.
    low = math.floor(round(mean.value / ratio / unit, 6))
    high = math.ceil(round(mean.value * ratio / unit, 6))
    return max(1, round(mean.value / unit)) * unit, max(1, low) * unit, high * unit
