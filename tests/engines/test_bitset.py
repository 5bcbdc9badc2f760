import math
import random
import threading
from itertools import product

import pytest
from support import build_pairwise_model, build_tables

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines import bitset
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.bitset_task import build_task
from backtrax.engines.simd.join.runner import JoinRunner
from backtrax.engines.simd.limits import JoinOverflowError, TaskShape
from backtrax.engines.simd.targets.base import ShuffleTarget
from backtrax.engines.simd.targets.selection import select_target
from backtrax.model.tabulate import tabulate_network
from backtrax.problems.queens.problem import build_queens_model

pytestmark = pytest.mark.usefixtures("no_value_symmetry")


def build_permutation_tree(variable_count, value_count=None):
    domains = [range(value_count or variable_count)] * variable_count
    return BitsetTree(build_tables(build_pairwise_model(domains, lambda r, a, s, b: a != b)))


def test_tiny_job_is_counted_in_python():
    tree = build_permutation_tree(5)
    assert tree.count_if_small(SearchMonitor()) == 120
    assert tree.describe_engine() == ("tables", None)


@pytest.mark.parametrize("node_limit", [1, 37, 500])
def test_kernel_resumes_where_python_stopped(monkeypatch, node_limit):
    monkeypatch.setattr(bitset, "MIN_PYTHON_NODES", node_limit)
    monkeypatch.setattr(bitset, "MAX_PYTHON_NODES", 0)
    monkeypatch.setattr(bitset, "KERNEL_SECONDS_PER_NODE", 60)
    tree = build_permutation_tree(9)
    assert tree.count_if_small(SearchMonitor()) == math.factorial(9)
    assert tree.describe_engine()[0] == "lanes"


def test_large_job_is_left_to_the_scheduler():
    assert build_permutation_tree(16).count_if_small(SearchMonitor()) is None


def test_timeout_does_not_wait_for_the_compiler(monkeypatch):
    compilation_done = threading.Event()
    monkeypatch.setattr(BitsetTree, "program", property(lambda self: compilation_done.wait(60)))
    with pytest.raises(bt.Timeout):
        build_permutation_tree(10).count_if_small(SearchMonitor(timeout=0.2))
    compilation_done.set()


def test_worker_applies_the_weight_to_a_task_with_wide_domains():
    tree = build_permutation_tree(3, value_count=20)
    task = build_task(tree.tables, range(3), weight=8)
    assert sum(tree.create_worker().count(task)) == 8 * math.perm(20, 3)


def test_worker_splits_a_task_that_overflows_the_join_workspace():
    if not isinstance(target := select_target(), ShuffleTarget):
        pytest.skip("this CPU has no join kernel")
    tree = build_permutation_tree(13)
    worker, task = tree.create_worker(), build_task(tree.tables, range(13), weight=3)
    join_runner = worker._counter._join_runner = JoinRunner(
        tree.tables, tree.program.supports, target, node_limit=300_000
    )
    with pytest.raises(JoinOverflowError):
        next(join_runner.count(task, TaskShape.from_task(tree.tables, task)))
    assert sum(worker.count(task)) == 3 * math.factorial(13)


def test_only_coarse_roots_use_the_symmetries_of_a_plain_model():
    tree = BitsetTree(build_tables(build_queens_model(14)))
    worker, order = tree.create_worker(), tree.choose_variable_order()
    [root], coarse_roots = (
        tree.build_root_tasks(order, SearchMonitor()),
        tree.build_coarse_roots(order, SearchMonitor()),
    )
    assert (root.weight, max(task.weight for task in coarse_roots)) == (1, 8)
    assert sum(sum(worker.count(task)) for task in coarse_roots) == sum(worker.count(root)) == 365_596


@pytest.mark.parametrize(("allowed_fraction", "is_split"), [(1, True), (0.4, False)])
def test_only_a_permutation_with_many_solutions_is_split_in_python(allowed_fraction, is_split):
    rng = random.Random(0)
    blocked = [square for square in product(range(22), repeat=2) if rng.random() > allowed_fraction]
    network = bt.Queens(22, blocked=[(0, 0), *blocked]).search_offers().model().build_network()
    value_lists = [variable.domain for variable in network.variables]
    tree = BitsetTree(tabulate_network(network, SearchMonitor()), None, value_lists)
    shape = TaskShape.from_task(tree.tables, build_task(tree.tables, range(22)))
    assert tree.tables.is_all_different
    assert tree.create_worker()._gains_from_split(shape) == is_split
