"""Model shapes that have a specialized propagator, which random expressions seldom produce."""

import os
import random
from itertools import combinations, product

import pytest
from support import is_queens_solution, list_solutions

import backtrax as bt
from backtrax.engines.cp.core.memory import KIND
from backtrax.engines.cp.program import Program
from backtrax.engines.cp.propagators import all_different, arithmetic, linear, permutation, table

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 12)))


@pytest.fixture
def loaded_kinds(monkeypatch):
    """The KIND of every propagator in the programs that the test has built."""
    propagator_kinds, finish = set(), Program.finish

    def record_kinds(program, *arguments):
        propagator_kinds.update(
            program.cells[propagator + KIND] for propagator in program._modified_variables
        )
        finish(program, *arguments)

    monkeypatch.setattr(Program, "finish", record_kinds)
    return propagator_kinds


def are_distinct(values):
    return len(set(values)) == len(values)


def draw_permutation(rng):
    size = rng.randint(3, 5)
    values = [*rng.choice([[0, 63], [0, 1]]), *rng.sample(range(2, 63), size - rng.randint(1, 2))]
    terms = [(index, rng.randint(-2, 2)) for index in range(size)]
    domains = [[value - offset for value in rng.sample(values, rng.randint(2, size))] for _, offset in terms]
    terms += [(0, terms[0][1] + 1)] * (rng.random() < 0.3)
    return domains, lambda xs, distinct: [distinct([xs[index] + offset for index, offset in terms])]


def draw_fused_permutation(rng):
    size = rng.randint(4, 5)
    values = rng.choice([list(range(size)), [0, 63, *rng.sample(range(1, 63), size - 2)]])
    offsets = [rng.randint(-3, 3) for _ in range(size)]
    domains = [[value - offset for value in rng.sample(values, size - 1)] for offset in offsets]
    families = [offsets, *([rng.randint(-4, 4) for _ in offsets] for _ in range(rng.randint(1, 2)))]
    order = rng.choice([range(size), range(size), rng.sample(range(size), size)])
    return domains, lambda xs, distinct: [
        distinct([xs[i] + family[i] for i in (range(size) if family is offsets else order)])
        for family in families
    ]


def draw_differences(rng):
    values = [rng.choice([0, 60, 124, -64]) + rng.randrange(6) for _ in range(8)]
    domains = [sorted({*rng.sample(values, 3)}) for _ in range(4)]
    domains[0] = range(min(values), min(values) + rng.choice([3, 3, 70]))
    terms = [(*rng.sample(range(4), 2), rng.choice([0, 0, 1, -64])) for _ in range(rng.randint(2, 6))]
    return domains, lambda xs, distinct: [distinct([xs[i] - xs[j] + offset for i, j, offset in terms])]


def draw_precedences(rng):
    step = rng.choice([1, 1, 3, -1])
    domains = [range(start, start + 5 * step, step) for start in rng.choices(range(-3, 4), k=4)]
    precedences = [(*rng.sample(range(4), 2), rng.randint(-4, 3)) for _ in range(rng.randint(1, 5))]
    return domains, lambda xs, distinct: [xs[i] + offset <= xs[j] for i, j, offset in precedences]


def draw_square(rng):
    start, offset = rng.choice([-310, -150, 0, 10**9]), rng.randint(-3, 3)
    domains = [range(start, start + 300), range(-1, 2)]  # too many values for a table
    lower_bound = (rng.choice(domains[0]) + offset) ** 2 + rng.randint(-1, 1)
    upper_bound = lower_bound + rng.choice([0, 1, 20 * abs(start) + 500])
    return domains, lambda xs, distinct: [
        (xs[0] + offset) ** 2 >= lower_bound + xs[1],
        (xs[0] + offset) ** 2 <= upper_bound,
    ]


def draw_cage(rng):
    domains = [rng.sample(range(-1, 6), rng.randint(2, 4)) for _ in range(4)]
    offsets, cells = rng.choices([0, 0, 1, -2], k=4), rng.sample(range(4), rng.randint(2, 4))
    total, sign = sum(rng.choice(domains[index]) for index in cells), rng.choice([1, -1])
    group = rng.choice([range(4), range(4), range(3)])
    return domains, lambda xs, distinct: [
        sign * sum(xs[index] for index in cells) == sign * total,
        distinct([xs[index] + offsets[index] for index in group]),
    ]


SHAPES = [
    (draw_permutation, permutation.PERMUTATION),
    (draw_permutation, all_different.LAZY_ALL_DIFFERENT),
    (draw_fused_permutation, permutation.FUSED_PERMUTATION),
    (draw_differences, all_different.DISTINCT_DIFFERENCES),
    (draw_precedences, linear.BINARY),
    (draw_square, arithmetic.MULTIPLICATION),
    (draw_cage, table.TABLE),
]


@pytest.mark.parametrize(("draw_shape", "kind"), SHAPES)
def test_solutions_match_brute_force(
    draw_shape, kind, execution_mode, loaded_kinds, short_time_slices, monkeypatch
):
    if kind == all_different.LAZY_ALL_DIFFERENT:
        monkeypatch.setattr(all_different, "MAX_SOLE_EAGER_TERMS", 0)
    feasible_count = 0
    for seed in SEEDS:
        domains, build_conditions = draw_shape(random.Random(f"{execution_mode} {seed}"))
        model = bt.Model()
        variables = [model.variable(f"x{index}", domain) for index, domain in enumerate(domains)]
        model.add(build_conditions(variables, bt.all_different))
        expected = sorted(list(row) for row in product(*domains) if all(build_conditions(row, are_distinct)))
        assert sorted(list_solutions(model, engine="propagate")) == expected, seed
        assert bt.count(model, engine="propagate") == len(expected), seed
        assert list((bt.solve(model, engine="propagate") or {}).values()) in (expected or [[]]), seed
        feasible_count += bool(expected)
    assert feasible_count > len(SEEDS) // 3
    assert kind in loaded_kinds


def test_a_hidden_single_is_assigned_without_its_offset(execution_mode):
    model = bt.Model()
    a, b, c, d = (model.variable(name, range(size)) for name, size in zip("abcd", (3, 2, 2, 3), strict=True))
    model.add(bt.all_different(a, b + 1, c + 1, d + 1))
    assert sorted(list_solutions(model, engine="propagate")) == [[0, 0, 1, 2], [0, 1, 0, 2]]


@pytest.mark.parametrize("sign", [1, -1])
def test_differences_beyond_the_first_word(sign, execution_mode):
    def list_differences(marks):
        return [sign * (b - a) for a, b in combinations(marks, 2)]

    model, values = bt.Model(), [64 * word_index + bit for word_index in range(3) for bit in (0, 1, 3)]
    marks = model.variables("mark", 3, range(values[-1] + 1))
    model.add(*(mark.is_in(values) for mark in marks), bt.all_different(list_differences(marks)))
    expected = [list(row) for row in product(values, repeat=3) if are_distinct(list_differences(row))]
    assert sorted(list_solutions(model, engine="propagate")) == expected


@pytest.mark.parametrize(
    ("size", "kind"), [(64, permutation.FUSED_PERMUTATION), (70, all_different.ALL_DIFFERENT)]
)
def test_queens_at_and_beyond_the_word_size(size, kind, execution_mode, loaded_kinds):
    model = bt.Model()
    columns = model.variables("column", size, range(size))
    model.add(bt.all_different(x + slope * row for row, x in enumerate(columns)) for slope in (0, 1, -1))
    assert is_queens_solution(list(bt.solve(model).values()))
    assert kind in loaded_kinds
