"""Counts and listings on a thread pool."""

import math
import os
import pickle
import subprocess
import sys
import threading
import time
from itertools import islice, permutations

import pytest
from support import build_pairwise_model, build_tables, list_by_dfs, list_solutions

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import SymmetryReduction, WeightedPart
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.simd import runner
from backtrax.engines.simd_engine import KernelTree
from backtrax.parallel import counting
from backtrax.parallel.context import SearchContext
from backtrax.parallel.job import MIN_EFFICIENT_TASKS, Job, Plan, Shard
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_solutions
from backtrax.planner.listing import iterate_batches
from backtrax.problems.queens.problem import build_queens_model


def test_statistics_name_the_engine_target_and_threads(simd_target):
    request = SearchRequest(bt.Queens(9), SearchContext(threads=2, engine="lanes"))
    assert count_solutions(request) == 352
    assert (request.context.engine, request.context.target, request.context.threads) == (
        "lanes",
        simd_target,
        2,
    )


@pytest.mark.parametrize(("variables", "values"), [(5, 17), (4, 33), (6, 18), (3, 64)])
def test_counts_domains_wider_than_a_lane(simd_target, variables, values):
    model = build_pairwise_model([range(values)] * variables, lambda r, a, s, b: s > r + 1 or a != b)
    assert bt.count(model, engine="lanes") == values * (values - 1) ** (variables - 1)


@pytest.mark.parametrize("weight", [1, 2**70 + 1])
@pytest.mark.parametrize(("given", "expected"), [(0, 60), (1, 12), (2, 3), (3, 1)])
def test_a_task_counts_its_weight_at_any_depth(simd_target, weight, given, expected):
    tables = build_tables(build_pairwise_model([range(5)] * 3, lambda r, a, s, b: a != b))
    part = WeightedPart([(v, v) for v in range(given)], weight)
    tree = KernelTree(tables, SymmetryReduction((), lambda: [part]))
    assert counting.count_plan(Plan([lambda: tree]), SearchContext()) == weight * expected


def test_a_listing_keeps_its_order_when_tasks_overflow_a_batch(simd_target):
    model = build_pairwise_model([range(9)] * 9, lambda r, a, s, b: a != b)
    request = SearchRequest(model, SearchContext(threads=3, engine="lanes"))
    record_data = b"".join(
        bytes(batch) if isinstance(batch, list) else batch.data for batch in iterate_batches(request)
    )
    assert record_data == b"".join(map(bytes, permutations(range(9))))


def test_a_listing_keeps_its_order_when_tasks_exceed_their_step_budget(simd_target, monkeypatch):
    monkeypatch.setattr(runner, "STEP_LIMIT", 512)
    assert list_solutions(build_queens_model(8), threads=2, engine="lanes") == list_by_dfs(
        build_queens_model(8)
    )


def test_a_job_is_picklable_and_its_tasks_sum_to_the_count():
    job = Job(BitsetTree(build_tables(build_queens_model(10))), SearchMonitor())
    tree, tasks = pickle.loads(pickle.dumps((job.tree, job.tasks)))
    worker = tree.create_worker()
    assert len(tasks) >= MIN_EFFICIENT_TASKS
    assert sum(sum(worker.count(task)) for task in tasks) == 724
    assert sum(sum(worker.count(subtask)) for task in tasks for subtask in worker.split(task)) == 724


@pytest.mark.parametrize(("n", "shard_count", "is_coarse"), [(18, 1, True), (18, 2, False), (24, 1, False)])
def test_only_an_unsharded_job_that_can_join_has_coarse_tasks(n, shard_count, is_coarse):
    tree = BitsetTree(build_tables(build_queens_model(n)), bt.Queens(n).search_offers().find_reduction())
    job = Job(tree, SearchMonitor(), Shard(1, shard_count))
    assert job.parameters.is_coarse == is_coarse
    assert (len(job.tasks) < 1000) == is_coarse


def test_tasks_are_numbered_identically_in_every_process():
    script = """
import backtrax as bt
from backtrax.parallel.job import Job, Plan
from backtrax.parallel.context import SearchContext
from backtrax.planner.counting import CountPlanner
from backtrax.planner import SearchRequest
request = SearchRequest(bt.Queens(15), SearchContext())
job = Job(CountPlanner(request).build_plan().trees[0](), request.context.monitor)
print(len(job.tasks), job.compute_digests())
"""
    settings = [{"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "BACKTRAX_TARGET": "portable"}]
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | env) for env in settings
    )
    assert first == second
    assert int(first.split()[0]) >= MIN_EFFICIENT_TASKS


@pytest.mark.usefixtures("no_value_symmetry")
def test_progress_increases_monotonically():
    fractions = []
    model = build_pairwise_model([range(13)] * 12, lambda r, a, s, b: a != b)
    assert bt.count(model, progress=fractions.append, engine="lanes") == math.factorial(13)
    known_fractions = [fraction for fraction in fractions if fraction is not None]
    assert known_fractions == sorted(known_fractions)
    assert 0.5 < known_fractions[-1] <= 1


def wait_until_workers_exit():
    for _ in range(600):
        if not any(thread.name.startswith("backtrax") for thread in threading.enumerate()):
            return True
        time.sleep(0.05)
    return False


def test_a_timeout_stops_the_threads_inside_one_huge_task():
    with pytest.raises(bt.Timeout):
        bt.count(build_pairwise_model([range(16)] * 20, lambda r, a, s, b: a + b != r), timeout=0.6)
    assert wait_until_workers_exit()


def test_discarding_a_listing_stops_its_threads():
    generator = bt.solutions(bt.Queens(20))
    assert len(list(islice(generator, 50_000))) == 50_000
    del generator
    assert wait_until_workers_exit()


def test_a_timeout_reaches_a_slow_consumer_within_a_batch(simd_target):
    with pytest.raises(bt.Timeout):
        for _ in bt.solutions(
            build_pairwise_model([range(7)] * 7, lambda r, a, s, b: a != b), engine="lanes", timeout=0.4
        ):
            time.sleep(0.01)


def test_the_interpreter_exits_while_a_listing_is_suspended():
    script = """
import backtrax as bt
model = bt.Model()
model.add(bt.all_different(model.variables("x", 14, range(14))))
generator = bt.solutions(model, engine="lanes", threads=2)
print(next(generator)["x[13]"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60).split() == [b"13"]


def test_chain_keeps_the_task_order_when_buffers_fill():
    with SearchContext().create_scheduler(lambda monitor: range, 3) as scheduler:
        assert list(scheduler.chain([100, 0, 70, 200, 3], 4)) == [
            *range(100),
            *range(70),
            *range(200),
            0,
            1,
            2,
        ]


def test_chain_raises_a_worker_error_after_the_earlier_output():
    with SearchContext().create_scheduler(lambda monitor: range, 2) as scheduler:
        items = scheduler.chain([2, "not an integer"], 2)
        assert [next(items), next(items)] == [0, 1]
        with pytest.raises(TypeError, match="integer"):
            next(items)
