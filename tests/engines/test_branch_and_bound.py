import random
import runpy
from itertools import combinations, permutations

import pytest
from support import ROOT

import backtrax as bt


def load_example(file, name):
    return runpy.run_path(ROOT / "examples" / file)[name]


Tour = load_example("salesman.py", "Tour")


def generate_points(seed, count):
    rng = random.Random(seed)
    return [(rng.random(), rng.random()) for _ in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_the_shortest_tour_is_that_of_brute_force(seed):
    tour = Tour(generate_points(seed, 7))
    minimum_cost = min(tour.cost([0, *suffix]) for suffix in permutations(range(1, 7)))
    assert tour.cost(bt.solve(tour)) == pytest.approx(minimum_cost)


def test_the_bound_prunes_but_count_ignores_it():
    visited_solutions = []

    class LoggedTour(Tour):
        def is_solution(self, path):
            visited_solutions.extend([path] * super().is_solution(path))
            return super().is_solution(path)

    bt.solve(LoggedTour())
    assert len(visited_solutions) < bt.count(Tour()) / 2 == 360


def test_costs_may_be_negative_and_read_the_problems_own_state():
    weights, values = [3, 4, 5, 6, 2], [4, 5, 7, 8, 1]

    class Knapsack(bt.Problem):
        extend_solutions = True
        value = 0

        def candidates(self, path):
            return range(path[-1] + 1 if path else 0, 5)

        def promising(self, path, item):
            return sum(weights[i] for i in [*path, item]) <= 11

        def place(self, path, item):
            self.value += values[item]

        def undo(self, path, item):
            self.value -= values[item]

        def is_solution(self, path):
            return True

        def cost(self, path):
            return -self.value

    feasible_subsets = [
        subset
        for size in range(6)
        for subset in combinations(range(5), size)
        if sum(weights[i] for i in subset) <= 11
    ]
    assert bt.solve(Knapsack()) == list(
        max(feasible_subsets, key=lambda items: sum(values[i] for i in items))
    )


def test_a_timeout_carries_the_incumbent():
    with pytest.raises(bt.Timeout) as exception_info:
        bt.solve(Tour(generate_points(0, 40)), timeout=0.3)
    assert sorted(exception_info.value.best) == list(range(40))


def test_queens_with_a_cost_are_searched_and_not_constructed():
    class RightMost(bt.Queens):
        def cost(self, path):
            return -path[0]

    assert bt.solve(RightMost(6)) == [4, 2, 0, 5, 3, 1]


@pytest.mark.parametrize("method", ["cost", "bound"])
def test_missing_return_is_named(method):
    with pytest.raises(TypeError, match="returned None"):
        bt.solve(type("Mine", (Tour,), {method: lambda self, path: None})())


def test_a_bound_needs_a_cost():
    with pytest.raises(TypeError, match="no `cost`"):
        bt.solve(type("Mine", (bt.Queens,), {"bound": lambda self, path: 0})(4))


def test_subsets_example_lists_every_subset_with_the_sum():
    assert list(bt.solutions(load_example("subsets.py", "Subsets")([8, 5, 3], 8))) == [[3, 5], [8]]


def test_maze_example_has_the_published_path_count():
    Maze = load_example("maze.py", "Maze")
    assert bt.solve(Maze("S# .E")) == [(0, 0), (1, 0), (1, 1)]
    assert bt.count(Maze("S... .... .... ...E")) == 184  # self-avoiding rook paths, OEIS A007764
