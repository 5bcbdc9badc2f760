"""A model is explained in its own constraints and objective."""

import random
import re
from itertools import product

import pytest

import backtrax as bt


def create_model(*values):
    model = bt.Model()
    return model, *(model.variable(name, values) for name in "xyz")


@pytest.mark.parametrize(
    ("constraint", "reason"),
    [
        (lambda x, y, z: x != y, "y = 0: x != y fails with x = 0, y = 0\n"),
        (lambda x, y, z: 2 * x + y <= 5, "y = 2: 2 * x + y <= 5 fails with x = 2, y = 2: 6 > 5\n"),
        (lambda x, y, z: x + y + z >= 5, "x = 0: the left side is at most 4, and the right at least 5\n"),
        (lambda x, y, z: x + y < z, "x = 2: the left side is at least 2, and the right at most 2\n"),
        (lambda x, y, z: x // y == 1, "with x = 0, y = 0: it divides by zero\n"),
        (lambda x, y, z: bt.all_different(x + 1, y, z), "all_different fails: x + 1 and y are both 1\n"),
        (lambda x, y, z: bt.where(max, x, y), "y = 0: bt.where(max, x, y) fails with x = 0, y = 0\n"),
    ],
)
def test_reason_names_the_violated_constraint_and_its_values(constraint, reason):
    model, *variables = create_model(0, 1, 2)
    model.add(constraint(*variables))
    assert reason in str(bt.explain(model, all=True))
    assert "fails" not in bt.explain(model, all=True, lang="ko").svg()


def test_maximized_objective_keeps_its_sign():
    model, x, y, z = create_model(1, 2, 3)
    model.add(bt.all_different(x, y, z))
    model.maximize(x * y)
    text = str(bt.explain(model))
    assert "to maximise x * y" in text and "The best is [2, 3, 1], where x * y is 6." in text
    assert "x * y is 6 at best, which cannot beat 6" in text
    assert not re.search(r"-\d", text + str(bt.explain(model, lang="ko")))


@pytest.mark.parametrize(("sense", "best"), [("maximize", max), ("minimize", min)])
def test_bound_pruning_preserves_the_optimum(sense, best):
    rng, bound_cuts, values = random.Random(1), 0, range(-2, 3)
    for _ in range(25):
        a, b, c, capacity = (rng.randint(-3, 3) for _ in range(4))

        def objective(x, y, z, a=a, b=b, c=c):
            return a * x * y + b * (y - z) + c * z

        model, *variables = create_model(*values)
        model.add(sum(variables) <= capacity)
        getattr(model, sense)(objective(*variables))
        statistics = bt.explain(model).statistics
        assert statistics["cost"] == best(
            objective(*item) for item in product(values, repeat=3) if sum(item) <= capacity
        )
        bound_cuts += statistics["bounded"]
    assert bound_cuts


def test_large_constraints_lower_the_default_limit():
    model = bt.Model()
    model.add(bt.where(lambda *bits: False, *model.variables("bit", 1500, [0, 1])[-1:]))
    model.add(bt.where(lambda *bits: True, *model.resolve_variables("bit")))
    assert [bt.explain(model, limit=limit).statistics["tried"] for limit in (None, 1200)] == [1000, 1200]
