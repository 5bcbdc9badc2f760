"""The catalogue's small problems, against brute force and published counts."""

import itertools
import json
import random
import subprocess
import sys
from collections import Counter

import pytest
from support import run_backtrax

import backtrax as bt
from backtrax.core.problem import copy_if_stateful
from backtrax.engines.dfs import run_dfs
from backtrax.problems import catalogue
from backtrax.problems.combinations import Combinations
from backtrax.problems.costas import costas
from backtrax.problems.cryptarithm import cryptarithm
from backtrax.problems.golomb import golomb
from backtrax.problems.knapsack import Item, packing
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.langford import langford
from backtrax.problems.latin import latin
from backtrax.problems.magic import magic
from backtrax.problems.permutations import Permutations
from backtrax.problems.subset_sum import SubsetSum


def list_shown_solutions(model):
    return [
        model.output_spec(solution) if callable(model.output_spec) else solution[model.output_spec]
        for solution in bt.solutions(model)
    ]


def iter_subsets(values):
    return (subset for size in range(len(values) + 1) for subset in itertools.combinations(values, size))


def are_distinct(values):
    return max(Counter(values).values(), default=1) == 1


@pytest.mark.parametrize(
    ("name", "arguments", "count"),
    [
        ("permutations", [4], 24),
        ("combinations", [5, 3], 10),
        ("subset-sum", ["21", "5", "6", "10", "11", "16"], 3),
        ("knapsack", ["16", "2:40", "5:30", "10:50", "5:10"], 12),
        ("knights-tour", [1], 1),
        ("cryptarithm", ["TO+GO=OUT"], 1),
        ("langford", [4], 2),
        ("latin", [3], 12),
        ("costas", [5], 40),
        ("magic", [3], 8),
        ("golomb", [4, 6], 2),
    ],
)
def test_count_list_solve_explain_and_estimate_agree(name, arguments, count):
    problem = catalogue.find_entry(name).load_factory()(*arguments)
    assert bt.count(problem) == len(list(bt.solutions(problem))) == count
    assert bt.solve(problem) in list(bt.solutions(problem))
    assert str(bt.explain(problem, limit=200))
    assert count / 4 <= bt.estimate(problem, effort=0.02).solutions <= count * 4


@pytest.mark.parametrize(
    ("problem", "count"),
    [(langford(8), 300), (langford(30), 0), (latin(4), 576), (costas(7), 200), (KnightsTour(5), 1728)],
)
def test_counts_match_published_values(problem, count):
    assert bt.count(problem) == count


@pytest.mark.parametrize("items", ["", "a", "dcab", "banana"])
@pytest.mark.parametrize("length", [None, 0, 2, 7])
def test_permutations_match_itertools(items, length):
    expected = list(map(list, dict.fromkeys(itertools.permutations(items, length))))
    problem = Permutations(items, length)
    assert list(bt.solutions(problem)) == list(run_dfs(copy_if_stateful(problem)))
    assert sorted(bt.solutions(problem)) == sorted(expected)
    assert bt.count(problem) == len(expected)


@pytest.mark.parametrize(("items", "k"), [*itertools.product(["", "dcabe"], [0, 1, 3, 5, 6]), (range(70), 2)])
def test_combinations_match_itertools(items, k):
    expected = list(map(list, itertools.combinations(items, k)))
    problem = Combinations(items, k)
    assert list(bt.solutions(problem)) == list(run_dfs(problem)) == expected
    assert bt.count(problem) == len(expected)


@pytest.mark.parametrize("seed", range(40))
def test_subset_sum_accepts_duplicates_zeros_and_negatives(seed):
    rng = random.Random(seed)
    numbers = [rng.choice([1, 2]) * rng.randint(-6 * (seed % 2), 9) for _ in range(seed % 10)]
    target_sum = rng.randint(-3, 15)
    expected = [sorted(subset) for subset in iter_subsets(numbers) if sum(subset) == target_sum]
    assert sorted(map(sorted, bt.solutions(SubsetSum(target_sum, numbers)))) == sorted(expected)


@pytest.mark.parametrize("seed", range(4))
def test_subset_sum_meet_in_the_middle_is_exact(seed):
    rng = random.Random(seed)
    numbers = [0, *(rng.randint(-300 * (seed % 2), 900) for _ in range(17))]
    sum_counts = Counter([0])
    for number in numbers:
        sum_counts += Counter({total + number: count for total, count in sum_counts.items()})
    target_sum = sum(numbers[::2])
    assert bt.count(SubsetSum(target_sum, numbers)) == sum_counts[target_sum]


@pytest.mark.parametrize("seed", range(20))
def test_knapsack_matches_brute_force(seed):
    rng = random.Random(seed)
    items = [Item(i, rng.randint(0, 9), rng.randint(0, 9)) for i in range(seed % 9)]
    capacity = rng.randint(0, 25)
    feasible_subsets = [
        subset for subset in iter_subsets(items) if sum(item.weight for item in subset) <= capacity
    ]
    model = packing(capacity, items)
    best_solution = model.output_spec(bt.solve(model))
    assert best_solution["value"] == max(sum(item.value for item in subset) for subset in feasible_subsets)
    assert best_solution["value"] == sum(items[i].value for i in best_solution["items"])
    assert best_solution["weight"] == sum(items[i].weight for i in best_solution["items"]) <= capacity
    assert bt.count(model) == len(feasible_subsets)


def is_knight_move(a, b):
    return abs((a[0] - b[0]) * (a[1] - b[1])) == 2


@pytest.mark.parametrize(("n", "start"), [(5, (2, 2)), (8, None), (8, (3, 4)), (50, None)])
def test_a_knights_tour_visits_every_square_by_legal_moves(n, start):
    tour = bt.solve(KnightsTour(n, start=start))
    assert sorted(tour) == list(itertools.product(range(n), repeat=2))
    assert all(itertools.starmap(is_knight_move, itertools.pairwise(tour)))
    assert start in (None, tour[0])


def test_boards_without_a_tour_have_no_solution():
    assert [bt.count(KnightsTour(n)) for n in (2, 3, 4)] == [0, 0, 0]
    assert bt.solve(KnightsTour(51, start=(0, 1))) is None


@pytest.mark.parametrize("puzzle", ["AB+BA=CC", "A*BC=DA", "AB-C=D+1", "AB*C-A==BA+C*C", "A+A=A", "1+1=2"])
def test_cryptarithm_matches_brute_force(puzzle):
    letters = sorted(filter(str.isalpha, set(puzzle)))
    expected = []
    for digits in itertools.permutations("0123456789", len(letters)):
        text = puzzle.replace("==", "=").translate(dict(zip(map(ord, letters), digits, strict=True)))
        words = text.translate(dict.fromkeys(b"+-*=", " ")).split()
        if all(word == str(int(word)) for word in words) and eval(text.replace("=", "==")):
            expected.append(text)
    assert sorted(
        line.replace(" ", "") for line in list_shown_solutions(cryptarithm(puzzle.lower()))
    ) == sorted(expected)


def test_langford_solutions_satisfy_the_definition():
    rows = list_shown_solutions(langford(7))
    assert len(set(map(tuple, rows))) == 52
    assert all(row[row.index(k) + k + 1] == k for row in rows for k in range(1, 8))


@pytest.mark.parametrize("n", range(1, 7))
def test_costas_matches_brute_force(n):
    pairs = list(itertools.combinations(range(n), 2))
    orders = map(list, itertools.permutations(range(n)))
    assert sorted(list_shown_solutions(costas(n))) == [
        order for order in orders if are_distinct((j - i, order[j] - order[i]) for i, j in pairs)
    ]


def test_a_magic_square_has_equal_sums():
    rows = bt.solve(magic(4))["cell"]
    lines = [*rows, *zip(*rows, strict=True), [rows[i][i] for i in range(4)], [rows[i][~i] for i in range(4)]]
    assert set(map(sum, lines)) == {34}
    assert sorted(itertools.chain(*rows)) == list(range(1, 17))


def test_golomb_matches_published_lengths_and_brute_force():
    assert [bt.solve(golomb(n)).objective for n in range(1, 7)] == [0, 1, 3, 6, 11, 17]
    rulers = ([0, *inner_marks, 13] for inner_marks in itertools.combinations(range(1, 13), 3))
    expected = [marks for marks in rulers if are_distinct(b - a for a, b in itertools.combinations(marks, 2))]
    assert sorted(list_shown_solutions(golomb(5, 13))) == expected


def test_a_model_is_drawn_with_its_picture():
    model = latin(3)
    lines = str(bt.draw(model, [1, 2, 3, 2, 3, 1])).splitlines()
    assert any("231" in line.replace(" ", "") for line in lines)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        *((name, [0], "1 or more") for name in ["costas", "golomb", "knights-tour", "langford", "latin"]),
        *((name, [10**9], "at most") for name in ["magic", "permutations", "knights-tour"]),
        ("latin", ["five"], "must be an integer"),
        ("combinations", ["aba", 2], "'a' occurs twice"),
        ("cryptarithm", ["SEND+MORE"], "one ="),
        ("cryptarithm", ["ABCDEF+GHIJK=A"], "11 letters"),
        ("knapsack", ["2:40", "5:30"], "capacity comes first"),
        ("knapsack", ["9", "2:40", "5"], "weight:value"),
        ("subset-sum", ["[1,2]", "3"], "target comes first"),
        ("subset-sum", ["3", "1.5"], "not an integer"),
    ],
)
def test_invalid_arguments_are_rejected(name, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        catalogue.find_entry(name).load_factory()(*arguments)


def test_the_command_prints_plain_integers():
    assert json.loads(run_backtrax("solve", "subset-sum", -1, 4, -5, 9, "--json").stdout)["solution"] == [
        -5,
        4,
    ]


def test_the_registry_imports_only_the_requested_problem():
    program = (
        "import sys; from backtrax.problems import catalogue;"
        "catalogue.find_entry('Latin').load_factory(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name for name in modules if name.startswith(("backtrax.problems.", "backtrax.formats."))} == {
        "backtrax.problems.catalogue",
        "backtrax.problems.latin",
    }


def test_a_knapsack_file_may_state_the_capacity(tmp_path):
    (tmp_path / "items").write_text("3 10\n9 6\n7 5\n6 5\n")
    assert json.loads(run_backtrax("solve", "knapsack", tmp_path / "items", "--json").stdout)["cost"] == 13


@pytest.mark.parametrize("seed", range(6))
def test_a_knapsack_with_correlated_values_gets_a_valid_surrogate_constraint(seed):
    rng = random.Random(seed)
    items = [
        Item(i, weight, 2 * weight + 30 + rng.randint(0, seed % 2))
        for i, weight in enumerate(rng.sample(range(1, 60), 11))
    ]
    capacity = rng.randint(50, 250)
    feasible_subsets = [
        subset for subset in iter_subsets(items) if sum(item.weight for item in subset) <= capacity
    ]
    model = packing(capacity, items)
    assert len(model.constraints) == 2
    assert bt.count(model) == len(feasible_subsets)
    assert bt.solve(model).objective == max(sum(item.value for item in subset) for subset in feasible_subsets)
