"""A proved model has exactly the solutions of the `walk` engine, and nothing else is proved."""

import random

import pytest
from generated_problems import NEAR_MISSES, generate_problem
from support import build_pairwise_model, build_tables
from traced_problems import PlainQueens

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import SymmetryReduction
from backtrax.engines.automorphisms import find_automorphisms
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.compiled import engine
from backtrax.engines.compiled.pairwise.model import find_pairwise_model
from backtrax.engines.dfs import run_dfs
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_solutions


def list_proved_solutions(problem):
    model = find_pairwise_model(problem, SearchMonitor())
    return None if model is None else list(run_dfs(model.network))


def test_pairwise_styles_are_proved(tmp_path):
    rng = random.Random(1)
    for index in range(120):
        problem_class = generate_problem(rng, file := tmp_path / f"generated_{index}.py")
        assert list_proved_solutions(problem_class()) == list(run_dfs(problem_class())), file.read_text()


@pytest.mark.parametrize("near_miss", NEAR_MISSES)
def test_a_near_miss_is_never_proved_wrongly(near_miss, tmp_path):
    rng = random.Random(2)
    for index in range(6):
        problem_class = generate_problem(rng, file := tmp_path / f"generated_{index}.py", near_miss)
        if (solutions := list_proved_solutions(problem_class())) is not None:
            assert solutions == list(run_dfs(problem_class())), file.read_text()


def test_candidates_and_is_solution_must_not_read_the_path():
    class Increasing(PlainQueens):
        def candidates(self, path):
            return range(path[-1] if path else 0, self.n)

    class Cornered(PlainQueens):
        def is_solution(self, path):
            return len(path) == self.n and path[0] == 0

    assert list_proved_solutions(Increasing(5)) is list_proved_solutions(Cornered(5)) is None


def test_a_long_search_moves_to_the_simd_engine(monkeypatch):
    monkeypatch.setattr(engine, "PROOF_DELAY_SECONDS", 0)
    context = SearchContext()
    assert count_solutions(SearchRequest(PlainQueens(15), context)) == 2_279_184  # OEIS A000170
    assert context.engine == "lanes"
    assert bt.solve(PlainQueens(10)) == bt.solve(PlainQueens(10), engine="walk")


def test_a_requested_engine_or_a_checkpoint_gets_the_proof(tmp_path):
    assert list(bt.solutions(PlainQueens(7), engine="lanes")) == list(
        bt.solutions(PlainQueens(7), engine="walk")
    )
    assert bt.count(PlainQueens(8), checkpoint=tmp_path / "count.json") == 92


@pytest.mark.parametrize(
    ("size", "rule", "group_size"),
    [
        (6, lambda r, a, s, b: a != b and abs(a - b) != s - r, 8),
        (7, lambda r, a, s, b: a != b and abs(a - b) != s - r, 8),
        (5, lambda r, a, s, b: a != b, 8),
        (5, lambda r, a, s, b: a != b and a - b != s - r, 4),
        (5, lambda r, a, s, b: abs(a - b) != s - r, 4),
        (4, lambda r, a, s, b: a <= b, 2),
        (5, lambda r, a, s, b: a != b and (r, a, s, b) != (0, 1, 3, 3), 1),
    ],
)
def test_weighted_orbits_sum_to_the_count(size, rule, group_size):
    tables = build_tables(build_pairwise_model([range(size)] * size, rule))
    group = find_automorphisms(tables)
    paths = run_dfs(build_pairwise_model([range(size)] * size, rule).build_network())
    assert len(group) == group_size
    assert BitsetTree(tables, SymmetryReduction(group)).count_if_small(SearchMonitor()) == len(list(paths))
