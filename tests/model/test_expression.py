"""An expression means what the same Python means of the values."""

import copy
import operator
import pickle
import random
import subprocess
import sys
from functools import reduce
from itertools import product

import numpy as np
import pytest
from support import list_by_dfs, list_solutions

import backtrax as bt

INTEGER_DOMAINS = [range(-3, 4), [-2, 1, 3], range(4, -2, -2)]
STRING_DOMAINS = [["mon", "tue", ""], ["day", "mon"], [0, 1, 2]]
FLOAT_DOMAINS = [[0.1, 0.2, -1.5], [0.1, 0.3, 2], range(-1, 3)]
CONDITIONS = [
    *(
        (INTEGER_DOMAINS, text)
        for text in [
            "x + 2 * y - z == 1",
            "x * y - z >= 5",
            "3 - x - y > z * z",
            "x + y != z",
            "x // y == z % -3",
            "abs(x - y) <= -z",
            "(x < y) & (y < z) | (x == 3)",
            "sum([x == 1, y > 0, z != 0]) <= 1",
            "min(x, y) + max([x, y, z]) < 0",
            "(x**2) ** 3 > y**2",
            "x * 2**62 + y * 2**62 > z",
            "x * 10**30 * y == 10**30 * z",
            "x**64 > 2**64 + y",
        ]
    ),
    *((STRING_DOMAINS, text) for text in ["x == y", "x + y == 'monday'", "x * z > y", "max(x, y) == 'mon'"]),
    *((STRING_DOMAINS, text) for text in ["sum([x == 'mon', y == 'mon']) == z", "x != z", "x == 'wed'"]),
    *(
        (FLOAT_DOMAINS, text)
        for text in ["x + y == 0.3", "x + y + z <= 0.2", "x * z > y // 1", "0.5 * z == 1"]
    ),
]


def build_model(domains, text):
    model = bt.Model()
    names = {name: model.variable(name, domain) for name, domain in zip("xyz", domains, strict=True)}
    model.add(eval(text, {"min": bt.min, "max": bt.max, "bt": bt, **names}))
    return model


@pytest.mark.parametrize(("domains", "text"), CONDITIONS)
def test_a_condition_matches_python(domains, text):
    expected = [[x, y, z] for x, y, z in product(*domains) if eval(text, {"x": x, "y": y, "z": z})]
    model = build_model(domains, text)
    assert list_by_dfs(model) == expected
    assert sorted(list_solutions(model)) == sorted(expected)
    assert bt.count(model) == len(expected)
    for duplicate in build_model(domains, repr(model.constraints[0])), pickle.loads(pickle.dumps(model)):
        assert list_by_dfs(duplicate) == expected


def test_dividing_by_zero_makes_the_nearest_comparison_false(model, xyz):
    x, y, _ = xyz
    model.add(y == 0, ~(x // y == 1), ~(x % y != 1))
    assert bt.count(model) == 25
    model.add(x // y + 1 != 1)
    assert bt.count(model) == 0


@pytest.mark.parametrize("values", [[1, 7], {-2}, [], range(0, 10**12, 2), range(5000, -2, -3), range(9999)])
def test_is_in_matches_python_membership(model, values):
    x, odd = model.variable("x", range(-4, 9)), model.variable("odd", [-1, 2, 2.5, "a"])
    model.add(x.is_in(values) | odd.is_in(values))
    integers = [a for a in (-1, 2) if a in values]
    assert bt.count(model) == sum(a in values or b in integers for a in x.domain for b in odd.domain)


@pytest.mark.parametrize(
    "costs", [[[5, 1], [2, 7]], np.array([[5, 1], [2, 7]]), {(0, 0): 5, (0, 1): 1, (1, 0): 2, (1, 1): 7}]
)
def test_apply_indexes_a_container(model, costs):
    model.add(bt.apply(costs, *model.variables("x", 2, range(2))) < 3)
    assert list_solutions(model) == list_solutions(pickle.loads(pickle.dumps(model))) == [[0, 1], [1, 0]]


def test_numpy_integers_do_not_overflow(model):
    x = model.variable("x", np.array([100, 127], dtype=np.int8))
    model.add(np.int8(2) * x + x > 300)
    assert list_solutions(model) == [[127]]


def test_every_constraint_type_accepts_a_repeated_variable(model, xyz):
    x, y, z = xyz
    model.add(bt.table([x, x], [(1, 1), (1, 2), (2, 2)]), bt.all_different([y, -y]), z * z == z + z)
    model.add(bt.where(lambda a, b: a + b > 0, y, y))
    assert sorted(list_solutions(model)) == list(map(list, product([1, 2], [1, 2], [0, 2])))


def test_closures_created_in_a_loop_bind_early(model, xyz):
    for expected, x in enumerate(xyz):
        model.add(bt.where(lambda a: a >= expected, x), bt.apply(lambda a: a - expected, x) <= 0)  # noqa: B023
    assert list_solutions(model) == [[0, 1, 2]]


def test_a_global_read_by_a_nested_function_binds_early(model, xyz):
    source = "for k, x in enumerate(xyz): model.add(bt.where(lambda a: any(a == k for _ in 'a'), x))"
    exec(source, {"bt": bt, "model": model, "xyz": xyz})
    assert list_solutions(model) == [[0, 1, 2]]


def test_a_where_too_large_to_tabulate_is_called_in_the_search(model):
    xs = model.variables("x", 8, range(100))
    model.add(bt.where(lambda *values: sum(values) % 7 == 3, *xs))
    assert sum(bt.solve(model)[xs]) % 7 == 3


def test_explain_prunes_a_sum_by_its_bounds(model, xyz):
    model.add(sum(xyz) >= 4)
    assert "prune x = -2: x + y + z >= 4 fails with x = -2" in str(bt.explain(model))


def is_positive(a):
    return a > 0


@pytest.mark.parametrize(
    "copy_model", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_a_copy_of_a_model_is_independent(model, copy_model):
    xs = model.variables("x", 1200, [0, 1])
    model.add(sum(xs) <= 1, bt.where(is_positive, xs[5]))
    duplicate = copy_model(model)
    duplicate.variable("extra", "ab")
    duplicate.add(duplicate.variable("other", range(5)) > 1)
    assert (bt.count(model), bt.count(duplicate), len(model.constraints)) == (1, 6, 2)


def test_a_solution_pickles_though_its_model_does_not(model, xyz):
    model.maximize(bt.apply(lambda a: -a, xyz[0]))
    best, partial = bt.solve(model), next(bt.solutions(model, over="y"))
    duplicate, partial_duplicate = pickle.loads(pickle.dumps([best, partial]))
    assert (duplicate, duplicate.objective, duplicate.proved, partial_duplicate) == (best, 2, True, partial)


def test_long_expressions_are_abbreviated(model):
    assert repr(sum(model.variables("x", 99, [1])) <= 2) == "x[0] + x[1] + x[2] ... + x[98] <= 2"
    assert repr(model) == "<Model of 99 variables and 0 constraints>"


def test_sum_rounds_as_the_builtin_does_and_plus_as_the_operator_does():
    rng = random.Random(1)
    rows = [
        (0.7, 0.2, 0.1),
        (1e16, 1.0, -1e16),
        *(rng.choices([0.1, 0.2, 0.7, 1, 1e16], k=3) for _ in range(50)),
    ]
    xs = bt.Model().variables("x", 3, [0])
    for compute in [
        sum,
        lambda v: sum(v) + 0.1 - v[0],
        lambda v: sum(v[1:], v[0] - 0.3),
        lambda v: sum([sum(v), sum(v[:2]), v[2]]),
        lambda v: 0 + v[0] + v[1] + v[2],
        lambda v: reduce(operator.add, v, 0),
    ]:
        expression = pickle.loads(pickle.dumps(compute(xs)))
        assert list(map(expression.evaluate, rows)) == list(map(compute, rows))
    assert list(map(bt.sum(xs).evaluate, rows)) == list(map(sum, rows))


@pytest.mark.parametrize("compute_sum", [bt.sum, sum])
@pytest.mark.parametrize("total", [1.0, 0.6, 1.1])
def test_a_sum_of_floats_is_counted_as_python_counts_it(model, compute_sum, total):
    values = [0.1, 0.2, 0.3, 0.7]
    model.add(compute_sum(model.variables("x", 4, values)) == total)
    assert bt.count(model) == sum(sum(row) == total for row in product(values, repeat=4))


@pytest.mark.parametrize("costs", [[5, 6, 7], (5, 6, 7), "abc", range(3), np.arange(3)])
def test_a_negative_index_does_not_wrap(model, costs):
    model.add(bt.apply(costs, model.variable("i", range(3)) - 1) != 6)
    with pytest.raises(ValueError, match="no entry for -1"):
        bt.count(model)


def test_a_negative_key_of_a_dict_and_a_boolean_index_are_looked_up(model):
    i = model.variable("i", range(3))
    model.add(bt.apply({-1: 4, 0: 5, 1: 6}, i - 1) + bt.apply(np.array([0, 10]), i > 1) == 16)
    assert [solution[i] for solution in bt.solutions(model)] == [2]


@pytest.mark.parametrize("engine", ["tables", "propagate"])
def test_a_model_works_when_every_import_is_lazy(engine):
    source = (
        "import backtrax as bt; model = bt.Model(); x, y = model.variables('x', 2, range(4));"
        "model.add((-x + y * 2 > 1) & ~x.is_in([0]) | (abs(x // 2) == y**2));"
        "model.add(bt.all_different(model.variables('z', 3, range(3))));"
        f"print(bt.count(model, engine={engine!r}))"
    )
    command = [sys.executable, "-X", "lazy_imports=all", "-c", source]
    expected = sum((-x + y * 2 > 1 and x != 0) or x // 2 == y**2 for x, y in product(range(4), repeat=2))
    assert subprocess.check_output(command, text=True, timeout=60) == f"{expected * 6}\n"
