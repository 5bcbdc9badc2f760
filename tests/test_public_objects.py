"""Public objects have a stable `repr`, can be pickled, and accept NumPy integers."""

import pickle
import re

import numpy as np
import pytest

import backtrax as bt
from backtrax.problems.combinations import Combinations
from backtrax.problems.costas import costas
from backtrax.problems.cryptarithm import cryptarithm
from backtrax.problems.golomb import golomb
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle
from backtrax.problems.knapsack import Item, packing
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.langford import langford
from backtrax.problems.latin import latin
from backtrax.problems.magic import magic
from backtrax.problems.permutations import Permutations
from backtrax.problems.subset_sum import SubsetSum

PUZZLE = "...42...13....3."


def build_model(n):
    model = bt.Model()
    x, y = model.variables("x", n(2), [n(i) for i in range(100, 104)])
    model.add(n(100) * x + y * n(100) <= 20_300, n(100) < x, y ** n(2) > n(0), bt.apply(range(200), x) != y)
    return model


# Each takes the type of its integers. A byte overflows unless it is first made a Python integer.
PROBLEMS = {
    "queens": lambda n: bt.Queens(n(6), {n(0): n(1)}, [(n(2), n(2))], diagonals=[n(5)], seed=n(1)),
    "regions": lambda n: bt.Regions([[n(row)] * 4 for row in range(4)]),
    "sudoku": lambda n: bt.Sudoku([n(digit) for digit in PUZZLE.replace(".", "0")], box_width=n(2)),
    "colouring": lambda n: bt.Colouring([(n(0), n(1)), (n(1), n(2))], n(2)),
    "combinations": lambda n: Combinations(n(5), n(2)),
    "costas": lambda n: costas(n(4)),
    "cryptarithm": lambda n: cryptarithm("A+A=B"),
    "golomb": lambda n: golomb(n(4)),
    "hamiltonian-cycle": lambda n: HamiltonianCycle([(n(0), n(1)), (n(1), n(2)), (n(2), n(0))]),
    "knapsack": lambda n: packing(n(250), [Item(name, n(120), n(200)) for name in "abc"]),
    "knights-tour": lambda n: KnightsTour(n(1)),
    "langford": lambda n: langford(n(4)),
    "latin": lambda n: latin(n(3)),
    "magic": lambda n: magic(n(3)),
    "permutations": lambda n: Permutations(n(3), n(2)),
    "subset-sum": lambda n: SubsetSum(n(250), [n(200), n(50), n(250)]),
    "model": build_model,
}
parametrize_problems = pytest.mark.parametrize("factory", PROBLEMS.values(), ids=PROBLEMS)


def round_trip_pickle(value):
    """Its repr holds no address, and its copy has the same one."""
    copy = pickle.loads(pickle.dumps(value))
    assert not re.search(" at 0x", repr(value))
    assert repr(copy) == repr(value)
    return copy


def solve_and_format(problem):
    """As the command would write it."""
    solution = bt.solve(problem)
    return problem.output_spec(solution) if callable(getattr(problem, "output_spec", None)) else solution


@parametrize_problems
def test_a_problem_its_solution_and_its_explanation_pickle(factory):
    problem = factory(int)
    assert round_trip_pickle(bt.solve(problem)) == bt.solve(problem) is not None
    assert solve_and_format(round_trip_pickle(problem)) == solve_and_format(problem)
    explanation = bt.explain(problem, limit=50)
    assert str(round_trip_pickle(explanation)) == str(explanation)


@parametrize_problems
def test_numpy_integers_give_the_same_results(factory):
    assert solve_and_format(factory(np.uint8)) == solve_and_format(factory(int))
    assert bt.count(factory(np.uint8), threads=np.int64(1), timeout=np.int64(60)) == bt.count(factory(int))


def test_other_results_pickle():
    drawing = bt.draw(bt.Queens(4), np.array([1, 3]), attacks=True)
    assert round_trip_pickle(drawing).svg() == drawing.svg()
    assert round_trip_pickle(bt.estimate(bt.Queens(6), seed=np.int64(1))).solutions == 4
    with pytest.raises(bt.Timeout) as timeout_info:
        bt.solve(golomb(14), timeout=0.05)
    assert round_trip_pickle(timeout_info.value).best == timeout_info.value.best


def test_an_instance_source_pickles(tmp_path):
    (tmp_path / "puzzles.txt").write_text(f"{PUZZLE}\n" * 2)
    assert list(bt.count_each(round_trip_pickle(bt.Sudoku.read(tmp_path / "puzzles.txt")))) == [1, 1]
    assert list(bt.count_each(round_trip_pickle(bt.instances(latin(3), [{"cell[0][0]": np.int64(1)}])))) == [
        4
    ]
