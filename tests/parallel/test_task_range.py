"""However work is interrupted, split and bisected, each solution is counted once."""

import random
from itertools import combinations

import pytest
from support import build_random_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.dfs_tree import DfsTree
from backtrax.parallel import job as job_module
from backtrax.parallel.job import Job
from backtrax.parallel.task_range import JobProgress, TaskCursor, bisect_range
from backtrax.parallel.worker import Worker, WorkUnit


class SmallSums(bt.Problem):
    """Sets of 1 to 12 that sum to at most 20. It is stateful, and its solutions can be extended."""

    extend_solutions = True

    def __init__(self):
        self.total = 0

    def candidates(self, path):
        return range(path[-1] + 1 if path else 1, 13)

    def promising(self, path, number):
        return self.total + number <= 20

    def is_solution(self, path):
        return self.total % 2 == 0

    def place(self, path, number):
        self.total += number

    def undo(self, path, number):
        self.total -= number


def generate_cases():
    rng = random.Random(6)
    for shape in [(7, 7), (5, 20), (12, 3), (4, 64)]:
        model = build_random_model(rng, *shape)
        yield BitsetTree(build_tables(model)), len(list_by_dfs(model))
    totals = [sum(subset) for size in range(6) for subset in combinations(range(1, 13), size)]
    yield DfsTree(SmallSums()), sum(total <= 20 and total % 2 == 0 for total in totals)


@pytest.mark.parametrize(("tree", "expected"), list(generate_cases()))
def test_random_splits_and_bisections_count_each_solution_once(tree, expected, monkeypatch):
    monkeypatch.setattr(job_module, "MIN_TASKS_PER_SHARD", 3)
    rng, job, worker = random.Random(1), Job(tree, SearchMonitor()), tree.create_worker()
    pending_tasks, count, fraction_done, max_depth = (
        list(JobProgress.create_initial(len(job.tasks)).remaining),
        0,
        0,
        0,
    )
    while pending_tasks:
        task_range = pending_tasks.pop(rng.randrange(len(pending_tasks)))
        max_depth = max(max_depth, len(task_range))
        cursor = TaskCursor(tree, worker, task_range, job.get_weighted_tasks(*task_range[0][:2]))
        for _ in range(3):
            if cursor.has_task:
                next(worker.count(cursor.task), None)  # an abandoned count must have no effect
                if rng.random() < 0.3 or not cursor.descend():
                    count += sum(worker.count(cursor.task))
                    cursor.advance()
        fraction_done += cursor.fraction_done
        pending_tasks += bisect_range(cursor.remaining) if cursor.remaining else []
    assert (count, fraction_done) == (expected, pytest.approx(1))
    assert max_depth >= 2


def test_a_huge_task_makes_progress_within_a_few_work_units():
    search_offers = bt.Queens(23).search_offers()
    tree = BitsetTree(build_tables(search_offers.model()), search_offers.find_reduction())
    root, *_ = tree.build_root_tasks(tree.choose_variable_order(), SearchMonitor())
    worker, task_range, count = Worker(tree, SearchMonitor()), ((0, 1, 0),), 0
    while not count:
        count, _, task_range = worker(WorkUnit(task_range, [(root, 1.0)], 0.1))
    assert 2 < len(task_range) < 15
