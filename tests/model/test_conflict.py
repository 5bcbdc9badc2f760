import random
from itertools import product

import pytest

import backtrax as bt


def test_constraints_are_returned_as_added(model, xyz):
    x, y, z = xyz
    day = model.variable("day", ["mon", "tue"])
    model.add(x != 0, (day == "mon") & (x > y), z > -2, (day == "tue") | (y > 1))
    assert repr(bt.conflict(model)) == "[(day == 'mon') & (x > y), (day == 'tue') | (y > 1)]"


def test_a_feasible_model_or_an_empty_domain_has_no_conflict(model, xyz):
    assert bt.conflict(model) is None
    model.add(xyz[0] > 0)
    assert bt.conflict(model) is None
    model.variable("none", [])
    assert bt.conflict(model) == []


def test_a_false_constant_constraint_is_a_conflict(model, xyz):
    model.add(xyz[0] > 0, bt.sum([]) >= 1)
    assert repr(bt.conflict(model)) == "[0 >= 1]"


@pytest.mark.parametrize("seed", range(15))
def test_a_conflict_is_minimal(model, xyz, seed):
    rng = random.Random(seed)
    for _ in range(9):
        a, b, c = rng.choices(xyz, k=3)
        model.add(
            rng.choice([a < b + 1, a + b != c, a * b >= 1, a - b == 1, bt.all_different([a, b + 1, -c])])
        )

    def is_satisfiable(constraints):
        return any(
            all(constraint.evaluate(values) for constraint in constraints)
            for values in product(range(-2, 3), repeat=3)
        )

    actual = bt.conflict(model)
    assert (actual is None) == is_satisfiable(model.constraints)
    if actual is not None:
        assert not is_satisfiable(actual)
        assert all(is_satisfiable(actual[:i] + actual[i + 1 :]) for i in range(len(actual)))
