import random

import pytest
from support import build_pairwise_model, build_random_rule

import backtrax as bt
from backtrax.engines.cp import enumeration, native
from backtrax.engines.dfs import run_dfs
from backtrax.parallel.context import SearchContext


class WideProblem(bt.Problem):
    """A few variables with more values than the SIMD engine accepts."""

    def __init__(self, domains, rule):
        self.domains, self.rule = domains, rule

    def candidates(self, path):
        return self.domains[len(path)]

    def promising(self, path, candidate):
        return all(self.rule(index, value, len(path), candidate) for index, value in enumerate(path))

    def is_solution(self, path):
        return len(path) == len(self.domains)

    def search_offers(self):
        return bt.Offers(model=lambda: build_pairwise_model(self.domains, self.rule))


@pytest.mark.parametrize("seed", range(4))
def test_a_problem_is_listed_in_the_order_of_its_candidates(seed, execution_mode):
    rng = random.Random(seed)
    choices = [range(30), range(40, 0, -2), "zyxwabcdefghijklmnop", [0, 5, 70], range(70), [9, 2, 5]]
    domains = [range(25), *rng.sample(choices[:-1], 2), choices[-1 - seed % 2 * 2]]
    problem = WideProblem(domains, build_random_rule(rng, domains, 0.4))
    expected = list(run_dfs(problem))
    assert len(expected) > 20
    assert list(bt.solutions(problem)) == expected


def test_threads_preserve_the_order(monkeypatch):
    native.prepare()
    monkeypatch.setattr(enumeration, "POLL_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(enumeration, "VALUES_PER_BATCH", 40)
    thread_counts, create_scheduler = [], SearchContext.create_scheduler

    def record_thread_count(context, create_worker, thread_count):
        thread_counts.append(thread_count)
        return create_scheduler(context, create_worker, thread_count)

    monkeypatch.setattr(SearchContext, "create_scheduler", record_thread_count)
    problem = WideProblem([range(70, 0, -1), range(20), [0, 5, 70]], lambda i, a, j, b: (a + b) % 3 != i)
    assert list(bt.solutions(problem, threads=3)) == list(run_dfs(problem))
    assert thread_counts == [3]
