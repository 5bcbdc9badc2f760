"""Every back end against plain DFS, formulas and published counts."""

import math
import random

import pytest
from support import TextbookQueens, build_pairwise_model, build_random_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.engines.bitset_task import build_task
from backtrax.engines.gpu.self_test import run_self_test

on_each_engine = pytest.mark.parametrize("device", ["emulated-cuda", "cuda", "opencl"], indirect=True)


def build_permutation_tables(size):
    return build_tables(build_pairwise_model([range(size)] * size, lambda r, a, s, b: a != b))


def test_queens_counts_match_the_published_ones(device):
    published_counts = {0: 1, 1: 1, 2: 0, 3: 0, 4: 2, 5: 10, 8: 92, 10: 724}
    assert {n: bt.count(bt.Queens(n), device=0) for n in published_counts} == published_counts
    assert bt.count(bt.Queens(9), unique=True, device=0) == 46


@pytest.mark.parametrize(("variables", "values"), [(2, 3), (2, 64), (3, 17), (5, 9), (7, 7), (9, 4), (16, 3)])
def test_random_models_agree_with_dfs(device, variables, values):
    for seed in range(2):
        model = build_random_model(random.Random(seed), variables, values, solutions=100)
        assert bt.count(model, device=0) == len(list_by_dfs(model))


@pytest.mark.parametrize(
    ("variables", "values", "is_compatible", "expected"),
    [
        (34, 3, lambda r, a, s, b: a <= b, math.comb(36, 2)),
        (3, 18, lambda r, a, s, b: a != b, math.perm(18, 3)),
        (8, 18, lambda r, a, s, b: a + 2 * (s - r) <= b, math.comb(11, 8)),
    ],
    ids=["deep", "wide", "deep and wide"],
)
def test_model_beyond_the_kernel_limits_is_split(device, variables, values, is_compatible, expected):
    assert bt.count(build_pairwise_model([range(values)] * variables, is_compatible), device=0) == expected


@on_each_engine
def test_weighted_count_can_exceed_64_bits(device):
    tables = build_permutation_tables(6)
    assert device.create_runner(tables).count([build_task(tables, range(6), weight=1 << 70)]) == [720 << 70]


@on_each_engine
def test_stopped_batch_has_no_partial_count_and_does_not_affect_the_next(device):
    tables = build_permutation_tables(15)
    runner = device.create_runner(tables)
    assert runner.count([build_task(tables, range(15))], should_stop=lambda: True) == [None]
    assert runner.count([build_task(tables, range(15), [(v, v) for v in range(9)])]) == [720]


@on_each_engine
def test_self_test_rejects_a_device_that_miscounts(device, monkeypatch):
    device.passed_self_test = False
    run_self_test(device)
    runner_class = type(device.create_runner(build_permutation_tables(2)))
    monkeypatch.setattr(device, "passed_self_test", False)
    monkeypatch.setattr(runner_class, "count", lambda self, tasks: [1] * len(tasks))
    with pytest.raises(ValueError, match="differ from the CPU's"):
        bt.count(bt.Queens(8), device=0)


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
def test_unsupported_problem_is_rejected(device):
    ternary_model = bt.Model()
    ternary_model.add(sum(ternary_model.variables("v", 3, range(4))) == 5)
    too_wide = build_pairwise_model([range(65)] * 2, lambda r, a, s, b: a < b)
    for problem in (TextbookQueens(3), ternary_model, too_wide):
        with pytest.raises(ValueError, match="cannot count"):
            bt.count(problem, device=0)


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
def test_problem_that_is_proved_pairwise_is_counted(device):
    class Derangements(bt.Problem):
        def candidates(self, path):
            return range(6)

        def promising(self, path, item):
            return item != len(path) and item not in path

        def is_solution(self, path):
            return len(path) == 6

    assert bt.count(Derangements(), device=0) == 265
