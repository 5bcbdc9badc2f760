"""State that a deep copy does not isolate is restored however a worker stops."""

import pytest

import backtrax as bt
from backtrax.engines.dfs_tree import DfsTask, DfsTree


@pytest.fixture
def problem():
    class Permutations(bt.Problem):
        used = set()  # noqa: RUF012

        def candidates(self, path):
            return range(10)

        def promising(self, path, item):
            return item not in self.used

        def is_solution(self, path):
            return len(path) == 10

        def place(self, path, item):
            self.used.add(item)

        def undo(self, path, item):
            self.used.remove(item)

    return Permutations()


def test_split_and_an_abandoned_count_undo_their_placements(problem):
    worker = DfsTree(problem).create_worker()
    subtasks = worker.split(DfsTask((3,), (3,)))
    assert (len(subtasks), problem.used) == (9, set())
    partial_counts = worker.count(subtasks[0])
    next(partial_counts)
    assert problem.used
    partial_counts.close()
    assert not problem.used


def test_an_estimate_that_times_out_undoes_its_placements(problem):
    with pytest.raises(bt.Timeout):
        bt.estimate(problem, effort=1, timeout=0.2)
    assert not problem.used
