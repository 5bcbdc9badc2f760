"""Estimates against known counts."""

import math
import random

import pytest
from support import TextbookQueens, build_pairwise_model, build_random_model, list_by_dfs

import backtrax as bt
from backtrax import estimate
from backtrax.engines.bitset import BitsetTree
from backtrax.estimation import estimator, sampling
from backtrax.estimation.sampling import TreeSampler

MIN_EFFORT = 1e-9  # allows only the minimum number of probes


@pytest.fixture
def deterministic_probes(monkeypatch):
    """Probes split down to the leaves, so they depend on the seed and not on the clock."""

    def calibrate(self, *seconds):
        self._counting_depth, self._beam_width = math.inf, 6

    monkeypatch.setattr(TreeSampler, "calibrate", calibrate)
    monkeypatch.setattr(TreeSampler, "calibrate_for_timing", calibrate)
    monkeypatch.setattr(sampling, "MIN_BEAM_WIDTH", 6)
    monkeypatch.setattr(estimator, "MIN_GRACE_SECONDS", 60)
    monkeypatch.setattr(BitsetTree, "count_if_small", lambda self, monitor: None)


@pytest.mark.parametrize("shape", [None, (7, 7), (9, 4)])
def test_the_interval_has_its_nominal_coverage(deterministic_probes, shape):
    problem = build_random_model(random.Random(3), *shape, solutions=2000) if shape else bt.Queens(10)
    expected = len(list_by_dfs(problem)) if shape else 724
    result = [estimate(problem, effort=MIN_EFFORT, seed=seed) for seed in range(100)]
    assert not any(estimate.exact for estimate in result)
    assert sum(estimate.low <= expected <= estimate.high for estimate in result) >= 92
    assert sum(estimate.high < 4 * estimate.low for estimate in result) >= 75, "the intervals are too wide"
    assert sum(estimate.solutions for estimate in result) / 100 == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("problem", "unique", "expected", "tolerance"),
    [
        (bt.Queens(20), False, 39_029_188_884, 0.2),
        (bt.Queens(17), True, 11_977_939, 0.2),
        (TextbookQueens(12), False, 14_200, 0.5),
    ],
)
def test_large_counts_are_estimated_closely(problem, unique, expected, tolerance, monkeypatch):
    monkeypatch.setattr(estimator, "MIN_GRACE_SECONDS", 60)
    result = estimate(problem, unique=unique, effort=0.3, threads=4)
    assert result.solutions == pytest.approx(expected, rel=tolerance)
    assert result.threads == (1 if isinstance(problem, TextbookQueens) else 4)
    assert 0 < result.seconds <= result.core_seconds


def test_a_skewed_tree_is_estimated_closely(deterministic_probes, monkeypatch):
    """Nearly all ascending sequences begin with the few smallest values."""
    monkeypatch.setattr(sampling, "MIN_BEAM_WIDTH", 32)
    result = estimate(build_pairwise_model([range(40)] * 12, lambda r, a, s, b: a < b), effort=MIN_EFFORT)
    assert result.low <= math.comb(40, 12) <= result.high < 2 * result.low


@pytest.mark.usefixtures("no_value_symmetry")
def test_components_multiply_beyond_the_float_range(deterministic_probes):
    model = build_pairwise_model([range(12)] * 12, lambda r, a, s, b: a != b)
    model.add(bt.pairwise(model.variables("more", 9, range(9)), lambda r, a, s, b: a != b))
    model.variables("free", 400, range(10))
    result = estimate(model, effort=MIN_EFFORT)
    assert (
        result.low
        <= math.factorial(12) * math.factorial(9) * 10**400
        <= result.high
        < result.low * 102 // 100
    )


def test_a_small_problem_is_counted_exactly():
    assert estimate(bt.Queens(8), effort=600)[:4] == (92, 92, 92, True)
    assert estimate(TextbookQueens(3), effort=600)[:4] == (0, 0, 0, True)


def test_finding_no_solution_gives_unknown_rather_than_zero():
    class SingleSolution(bt.Problem):
        def candidates(self, path):
            return range(10) if len(path) < 15 else []

        def is_solution(self, path):
            return path == [7, 3, 5] * 5

    result = estimate(SingleSolution(), effort=0.05)
    assert result[:4] == (None, None, None, False)
    assert result.probes > 1
    assert result.seconds > 0


def test_an_infinite_tree_gives_unknown(monkeypatch):
    class InfiniteTree(bt.Problem):
        def candidates(self, path):
            return "ab"

        def is_solution(self, path):
            return False

    monkeypatch.setattr(estimator, "MIN_GRACE_SECONDS", 0.05)
    assert estimate(InfiniteTree(), effort=0.02, threads=1) == (None, None, None, False, None, None, 1, 0)


@pytest.mark.parametrize(("variables", "values", "expected"), [(3, 3, 6), (4, 3, 0), (5, 5, None)])
@pytest.mark.usefixtures("no_value_symmetry")
def test_the_result_is_exact_only_if_a_probe_keeps_every_path(
    deterministic_probes, variables, values, expected
):
    result = estimate(
        build_pairwise_model([range(values)] * variables, lambda r, a, s, b: a != b), effort=MIN_EFFORT
    )
    assert result[:4] == (
        (120, 120, 120, False) if expected is None else (expected, expected, expected, True)
    )


@pytest.mark.parametrize("options", [{"effort": 0}, {"effort": math.nan}, {"effort": "3"}, {"seed": 0.5}])
def test_rejects_invalid_settings(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        estimate(bt.Queens(4), **options)


def test_an_estimate_beyond_the_integer_digit_limit_prints():
    model = bt.Model()
    model.variables("free", 5000, range(10))
    assert str(estimate(model)).startswith(f"Estimate(solutions=1{'0' * 5000}, low=1")
