"""The counts and the reasons, against a recursion written from the definitions."""

import random
import re
import runpy
from collections import Counter
from itertools import product

import pytest
from support import ROOT, build_random_model
from traced_problems import InfiniteDepth, InfiniteWidth, KnightsTour3x4, PlainQueens, Rooks, Sudoku

import backtrax as bt

KEYS = ("tried", "placed", "rejected", "dead_ends", "backtracks", "solutions")


def load_example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))[{"salesman": "Tour"}.get(name, name.title())]


def count_by_definition(problem, finds_all):
    counts = Counter()

    def visit(path):
        is_solution, promising = problem.is_solution(path), 0
        counts["solutions"] += is_solution
        if is_solution and not (finds_all and problem.extend_solutions):
            return not finds_all
        for candidate in list(problem.candidates(path)):
            counts["tried"] += 1
            if not problem.promising(path, candidate):
                counts["rejected"] += 1
                continue
            promising += 1
            counts["placed"] += 1
            problem.place(path, candidate)
            if visit([*path, candidate]):
                return True
            problem.undo(path, candidate)
            counts["backtracks"] += 1
        counts["dead_ends"] += not is_solution and not promising
        return False

    visit([])
    return [counts[key] for key in KEYS]


def get_counts(problem, **options):
    statistics = bt.explain(problem, **options).statistics
    return [statistics[key] for key in KEYS]


@pytest.mark.parametrize(
    ("n", "finds_all", "counts"),
    [
        (4, False, [26, 8, 18, 2, 4, 1]),
        (4, True, [60, 16, 44, 4, 16, 2]),
        (8, False, [876, 113, 763, 42, 105, 1]),
        (8, True, [15720, 2056, 13664, 644, 2056, 92]),
    ],
)
def test_the_counts_of_queens(n, finds_all, counts):
    assert get_counts(bt.Queens(n), all=finds_all) == counts == count_by_definition(PlainQueens(n), finds_all)


@pytest.mark.parametrize("finds_all", [False, True])
def test_the_counts_of_any_problem_follow_their_definitions(finds_all):
    rng = random.Random(3)
    models = [build_random_model(rng, 4, 4, 5).build_network() for _ in range(8)]
    others = [
        KnightsTour3x4(),
        Rooks(),
        Sudoku(),
        load_example("maze")(),
        load_example("subsets")([0, 3, 5, 8], 8),
    ]
    for problem in [*map(bt.Queens, range(7)), *models, *others]:
        assert get_counts(problem, all=finds_all) == count_by_definition(problem, finds_all), problem


def test_each_reason_names_a_placed_queen_with_correct_arithmetic():
    path, reasons = [], 0
    for line in str(bt.explain(bt.Queens(6), all=True)).splitlines():
        numbers = tuple(map(int, re.findall(r"\d+", line)))
        if "place (" in line:
            path.append(numbers)
        elif "backtrack:" in line:
            assert path.pop() == numbers
        elif "prune:" in line:
            (row, column), (r, c), operands = numbers[:2], numbers[2:4], numbers[4:]
            assert row == len(path) and (r, c) in path
            if "column" in line:
                assert operands == (column, c) and column == c
            else:
                assert operands == (column, c, row, r) and abs(column - c) == row - r
            reasons += 1
    assert reasons == count_by_definition(PlainQueens(6), True)[2]


class QueensWithLevels(PlainQueens):
    def tree_levels(self):
        return bt.Levels(self.n)


class StatefulQueens(QueensWithLevels):
    """Its `undo` would fail after a candidate that is not promising had been placed."""

    def __init__(self, n):
        self.n, self.used = n, set()

    def get_lines(self, path, column):
        return {("c", column), ("d", len(path) - column), ("a", len(path) + column)}

    def promising(self, path, column):
        return not self.used & self.get_lines(path, column)

    def place(self, path, column):
        self.used |= self.get_lines(path, column)

    def undo(self, path, column):
        for line in self.get_lines(path, column):
            self.used.remove(line)


@pytest.mark.parametrize("problem_class", [bt.Queens, QueensWithLevels, StatefulQueens])
@pytest.mark.parametrize("n", [3, 4, 5])
def test_unpruned_count_matches_the_number_of_paths(problem_class, n):
    paths = sorted(list(path) for length in range(1, n + 1) for path in product(range(n), repeat=length))
    boards = list(bt.solutions(PlainQueens(n)))
    for finds_all, tried in [
        (True, len(paths)),
        (False, paths.index(boards[0]) + 1 if boards else len(paths)),
    ]:
        unpruned = bt.explain(problem_class(n), all=finds_all, pruning=False).statistics
        assert (unpruned["tried"], unpruned["rejected"]) == (tried, 0)
        assert unpruned["solutions"] == len(boards if finds_all else boards[:1])
        assert bt.explain(problem_class(n), all=finds_all).statistics["unpruned"] == tried


def test_unpruned_count_is_none_past_the_budget():
    explanation = bt.explain(QueensWithLevels(8), all=True)
    assert explanation.statistics["unpruned"] is None
    assert "15,720 candidates, against more than 20,000" in str(explanation)


def test_no_pruning_needs_a_depth():
    with pytest.raises(ValueError, match=r"give PlainQueens a method tree_levels"):
        bt.explain(PlainQueens(4), pruning=False)


def test_branch_and_bound_trace_matches_solve():
    tour = load_example("salesman")()
    explanation, best = bt.explain(tour), bt.solve(tour)
    assert explanation.statistics["cost"] == tour.cost(best)
    assert f"The cheapest is {best}" in str(explanation)
    bound_cuts = re.findall(r"prune: its bound of (\S+) cannot beat the best so far, (\S+)", str(explanation))
    assert len(bound_cuts) == explanation.statistics["bounded"] > 0
    assert all(float(bound) >= float(cost) for bound, cost in bound_cuts)
    assert bt.explain(tour, all=True).statistics["solutions"] == bt.count(tour)
    assert "There may be a cheaper one" in str(bt.explain(tour, limit=100))


def test_the_levels_of_a_model_are_its_variables():
    model = bt.Model()
    model.add(bt.all_different([model.variable("day", ["mon", "tue"]), model.variable("exam", ["mon"])]))
    explanation = bt.explain(model)
    assert re.findall(r"(?:place|prune) (\w+ = \w+)", str(explanation)) == [
        *("day = mon", "exam = mon", "day = tue", "exam = mon")
    ]
    assert ">exam</text>" in explanation.svg()


def test_overriding_promising_invalidates_reasons_and_lines():
    class ColumnOnlyQueens(bt.Queens):
        def promising(self, path, column):
            return column not in path

    assert "diagonal" not in str(bt.explain(ColumnOnlyQueens(3), all=True))
    assert "x" not in str(bt.draw(ColumnOnlyQueens(3), [0], attacks=True))


def test_data_attributes_may_shadow_hook_names():
    problem = PlainQueens(4)
    problem.reason = problem.picture = "mine"
    assert get_counts(problem) == count_by_definition(problem, False)


@pytest.mark.parametrize("problem", [InfiniteWidth(), bt.Queens(100_000_000), bt.Queens(8)], ids=repr)
def test_every_format_reports_the_node_limit(problem):
    explanation = bt.explain(problem, limit=500)
    assert (explanation.statistics["tried"], explanation.statistics["cut_off"]) == (500, True)
    assert all(
        "Cut off at the limit of 500" in view
        for view in (str(explanation), explanation.svg(), explanation.html())
    )


def test_search_that_ends_at_the_limit_is_complete():
    assert not bt.explain(bt.Queens(4), all=True, limit=60).statistics["cut_off"]
    assert bt.explain(bt.Queens(4), all=True, limit=59).statistics["cut_off"]


def test_infinite_path_stops_at_the_depth_limit():
    explanation = bt.explain(InfiniteDepth())
    assert (explanation.statistics["tried"], explanation.statistics["cut_off"]) == (10_000, True)
    assert max(map(len, str(explanation).splitlines())) < 120


def test_timeout_raises():
    with pytest.raises(bt.Timeout):
        bt.explain(InfiniteWidth(), timeout=0)


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("picture", "Q...", "must return a bt.Picture or None, not str"),
        ("picture", bt.Picture(4, 4, lambda path, c: [0, c]), "made by bt.Mark"),
        ("picture", bt.Picture(4, 4, lambda path, c: None, fill="regions"), "needs `region`"),
        ("picture", bt.Picture(4, 4, lambda path, c: None, fill="red"), "one of plain, chequered, regions"),
        ("tree_levels", 4, "must return a bt.Levels or None, not int"),
        ("tree_levels", bt.Levels(4, [4, 4]), "4 levels, but 2 widths"),
    ],
)
def test_invalid_hook_result_is_reported(hook, result, message):
    problem = PlainQueens(4)
    setattr(problem, hook, lambda: result)
    with pytest.raises((TypeError, ValueError), match=message):
        bt.explain(problem)
