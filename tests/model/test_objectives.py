import math
from itertools import product

import pytest

import backtrax as bt
from backtrax.problems.golomb import golomb

PRICES = {"tea": 1.25, "jam": 3.5, "egg": 0.3}


@pytest.mark.parametrize("best", [min, max])
@pytest.mark.parametrize("text", ["x * y - z", "0.1 * x - 2.5 * z", "x * 10**25 + y", "abs(x - y) % 3", "7"])
def test_the_optimum_matches_brute_force(model, xyz, best, text):
    model.add(sum(xyz) == 1)
    (model.minimize if best is min else model.maximize)(eval(text, dict(zip("xyz", xyz, strict=True))))
    assignments = (values for values in product(range(-2, 3), repeat=3) if sum(values) == 1)
    solution = bt.solve(model)
    assert solution.objective == best(
        eval(text, dict(zip("xyz", assignment, strict=True))) for assignment in assignments
    )
    assert solution.proved
    assert sum(solution[xyz]) == 1


def test_an_objective_can_look_up_string_values(model):
    basket = model.variables("item", 2, PRICES)
    model.add(bt.all_different(basket))
    model.minimize(sum(bt.apply(PRICES, item) for item in basket))
    assert sorted(bt.solve(model)[basket]) == ["egg", "tea"]


def test_only_solve_uses_the_latest_objective(model, xyz):
    assert bt.solve(model).objective is None
    model.minimize(xyz[0])
    model.maximize(xyz[0])
    assert (bt.solve(model)["x"], bt.count(model), len(list(bt.solutions(model)))) == (2, 125, 125)


def test_an_objective_never_divides_by_zero(model, xyz):
    model.maximize(6 // xyz[0])
    assert bt.solve(model)["x"] == 1


def test_an_objective_must_be_a_number(model):
    model.minimize(model.variable("day", ["mon"]))
    with pytest.raises(TypeError, match="not a number"):
        bt.solve(model)


def test_a_timeout_carries_the_unproved_incumbent():
    model = golomb(15)
    for seconds in (0.2, 2, 20):  # longer only on a busy machine
        with pytest.raises(bt.Timeout) as stop:
            bt.solve(model, timeout=seconds)
        if best := stop.value.best:
            break
    assert not best.proved
    assert all(best[constraint] for constraint in model.constraints)
    assert best.objective == best["mark[14]"] >= 151


def test_an_interrupt_carries_the_unproved_incumbent(model):
    xs, seen = model.variables("x", 6, range(30)), set()

    def cost(*values):
        seen.add(values)
        if len(seen) == 500:
            seen.add(None)
            raise KeyboardInterrupt
        return hash(values) % 1000

    model.minimize(bt.apply(cost, *xs))
    with pytest.raises(KeyboardInterrupt) as stop:
        bt.solve(model)
    assert not stop.value.best.proved
    assert tuple(stop.value.best[xs]) in seen


def test_an_objective_that_divides_by_zero_does_not_change_the_solutions(model):
    x, y = model.variable("x", range(4)), model.variable("y", range(3))
    model.maximize(x // y)
    assert bt.count(model) == 12
    objectives = {(solution[x], solution[y]): solution.objective for solution in bt.solutions(model)}
    assert objectives == {(a, b): a // b if b else None for a in range(4) for b in range(3)}


@pytest.mark.parametrize("costs", [[math.nan], [math.nan, math.nan]])
def test_nan_is_never_an_optimum(model, costs):
    model.minimize(bt.apply(costs, model.variable("x", range(len(costs)))))
    with pytest.raises(ValueError, match="NaN"):
        bt.solve(model)
