"""A subclass of a catalogue problem is searched by its own rules, whichever member it overrides."""

from itertools import combinations, permutations

import pytest

import backtrax as bt
from backtrax.core.problem import copy_if_stateful
from backtrax.engines.dfs import run_dfs
from backtrax.problems.combinations import Combinations
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.permutations import Permutations
from backtrax.problems.subset_sum import SubsetSum

TRIANGLE = [(0, 1), (1, 2), (2, 0)]
ARGUMENTS = {
    bt.Colouring: (TRIANGLE, 4),
    bt.Queens: (6,),
    bt.Regions: ([name * 5 for name in "ABCDE"],),
    bt.Sudoku: ("1234" + "." * 12,),
    Combinations: (5, 3),
    HamiltonianCycle: (list(combinations(range(5), 2)),),
    Permutations: (4,),
    SubsetSum: (9, range(1, 9)),
}


@pytest.mark.parametrize("base", ARGUMENTS)
@pytest.mark.parametrize("method", ["candidates", "promising", "is_solution"])
def test_an_overridden_search_method_filters_the_solutions(base, method):
    *expected, excluded_solution = run_dfs(copy_if_stateful(base(*ARGUMENTS[base])))
    overrides = {
        "candidates": lambda self, path: [
            c for c in base.candidates(self, path) if [*path, c] != excluded_solution
        ],
        "promising": lambda self, path, c: [*path, c] != excluded_solution and base.promising(self, path, c),
        "is_solution": lambda self, path: path != excluded_solution and base.is_solution(self, path),
    }
    if method == "is_solution" and base is not SubsetSum:  # a complete path that is rejected has no children
        overrides["candidates"] = lambda self, path: (
            () if path == excluded_solution else base.candidates(self, path)
        )
    members = {
        name: overrides[name] for name in {method, "candidates" if method == "is_solution" else method}
    }
    problem = type("Subclass", (base,), members)(*ARGUMENTS[base])
    assert sorted(bt.solutions(problem)) == sorted(expected)
    assert bt.count(problem) == len(expected)


@pytest.mark.parametrize("base", ARGUMENTS)
def test_an_added_cost_is_minimized(base):
    class Subclass(base):
        def cost(self, path):
            return -path[-1]

    solutions = bt.solutions(base(*ARGUMENTS[base]))
    assert bt.solve(Subclass(*ARGUMENTS[base]))[-1] == max(path[-1] for path in solutions)


@pytest.mark.parametrize("vertex_count", [5, 20])
def test_an_overridden_violation_prunes_a_hamiltonian_cycle(vertex_count):
    class Ascending(HamiltonianCycle):
        def find_violation(self, path, vertex):
            return (
                (bt.Phrase("descends"),)
                if path and vertex < path[-1]
                else super().find_violation(path, vertex)
            )

    edges = [(v, (v + step) % vertex_count) for v in range(vertex_count) for step in (1, 2)]
    assert list(bt.solutions(Ascending(edges))) == [list(range(vertex_count))]


def test_an_overridden_violation_prunes_a_knights_tour():
    class NoTour(KnightsTour):
        def find_violation(self, path, square):
            return (bt.Phrase("forbidden"),)

    assert bt.solve(NoTour(5)) is None


def test_a_coloring_subclass_uses_the_fewest_colors_that_its_rules_allow():
    class Spaced(bt.Colouring):
        def promising(self, path, color):
            return all(abs(color - other_color) > 1 for other_color in path)

    assert sorted(bt.solutions(Spaced(TRIANGLE))) == sorted(map(list, permutations([0, 2, 4])))
    assert (bt.count(Spaced(TRIANGLE)), bt.solve(Spaced(TRIANGLE))) == (6, [0, 2, 4])


def test_a_timeout_covers_the_search_for_the_fewest_colors():
    class Unsolvable(bt.Colouring):
        def promising(self, path, color):
            return len(path) < 29

    with pytest.raises(bt.Timeout):
        bt.count(Unsolvable([(vertex, vertex + 1) for vertex in range(29)]), timeout=0.1)


def test_a_coloring_subclass_with_a_cost_keeps_the_fewest_colors():
    class Descending(bt.Colouring):
        def cost(self, path):
            return path[2] - path[0]

    assert bt.solve(Descending(TRIANGLE)) == [2, 1, 0]


def test_a_subset_sum_subclass_may_relax_the_target():
    class AtMost(SubsetSum):
        def promising(self, path, number):
            return number.remaining >= 0

        def is_solution(self, path):
            return True

    assert bt.count(AtMost(3, [2] * 20)) == 21


def test_a_sudoku_subclass_reads_files_as_itself(tmp_path):
    class Diagonal(bt.Sudoku):
        def promising(self, path, digit):
            return super().promising(path, digit) and (len(path) % 5 or digit not in path[::5])

    (tmp_path / "empty").write_text("." * 16)
    [puzzle] = Diagonal.read(tmp_path / "empty")
    assert bt.count(puzzle) == sum(len(set(board[::5])) == 4 for board in bt.solutions(bt.Sudoku([0] * 16)))


def test_attributes_set_by_a_subclass_are_used():
    class Cornered(bt.Sudoku):
        def __init__(self):
            super().__init__([0] * 16)
            self.givens[0] = 1

    class Striped(bt.Regions):
        def __init__(self):
            super().__init__(["ABCD"] * 4)
            self.grid = [[row] * 4 for row in range(4)]

    class Complete(bt.Colouring):
        def __init__(self):
            super().__init__([(0, 1), (1, 2)], 3)
            self.neighbours = [{1, 2}, {0, 2}, {0, 1}]

    assert [bt.count(problem()) for problem in (Cornered, Striped, Complete)] == [288 // 4, 2, 6]
