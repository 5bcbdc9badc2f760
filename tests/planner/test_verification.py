"""Offers that disagree with the textbook methods raise, instead of giving a wrong result."""

import math

import pytest

import backtrax as bt


class Permutations(bt.Problem):
    def __init__(self, size, rule=lambda r, a, s, b: a != b, values=None, **offers):
        self.size, self.rule, self.values, self.offers = size, rule, values or range(size), offers
        self.used = set()

    def candidates(self, path):
        return range(self.size)

    def promising(self, path, item):
        return item not in self.used

    def is_solution(self, path):
        return len(path) == self.size

    def place(self, path, item):
        self.used.add(item)

    def undo(self, path, item):
        self.used.remove(item)

    def search_offers(self):
        return bt.Offers(model=self.build_model, **self.offers)

    def build_model(self):
        model = bt.Model()
        model.add(bt.pairwise(items := model.variables("item", self.size, self.values), self.rule))
        model.minimize(items[0] - items[1])
        return model


@pytest.mark.parametrize(
    "function", [bt.count, bt.solve, bt.estimate, lambda problem: list(bt.solutions(problem))]
)
@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (
            Permutations(3, lambda r, a, s, b: True),
            r"solution \[0, 0, 0\], but promising\(\[0\], 0\) is false",
        ),
        (Permutations(3, lambda r, a, s, b: a < b), r"the methods find \[0, 2, 1\], which its model rejects"),
        (Permutations(3, values=range(4)), r"candidates\(\[0, 1\]\) does not include 3"),
    ],
)
def test_a_disagreeing_model_is_reported(function, problem, message):
    with pytest.raises(ValueError, match=f"Permutations.search_offers disagrees .*{message}"):
        function(problem)


def test_a_disagreement_beyond_the_initial_sample_is_found_while_listing():
    problem = Permutations(7, lambda r, a, s, b: a != b or (r, a, s) == (0, 6, 1))
    with pytest.raises(ValueError, match=r"promising\(\[6\], 6\) is false"):
        list(bt.solutions(problem))


def test_a_wrong_construction_is_reported():
    with pytest.raises(
        ValueError, match=r"its construction has the solution \[2, 1\], but is_solution is false"
    ):
        bt.solve(Permutations(3, construction=lambda: [2, 1]))


def test_an_agreeing_model_is_accepted():
    assert bt.count(Permutations(10)) == math.factorial(10)
    assert sum(1 for _ in bt.solutions(Permutations(8))) == math.factorial(8)


def test_the_cost_of_a_model_solution_is_computed_with_its_steps_placed():
    class CostedPermutations(Permutations):
        def cost(self, path):
            assert self.used == set(path)
            return path[0] - path[1]

        def search_offers(self):
            return super().search_offers()

    assert bt.solve(CostedPermutations(3, ordered=False)) == [0, 2, 1]
