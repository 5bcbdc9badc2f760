"""Unary constraints reduce a wide range without enumerating it."""

import operator
import random

import pytest

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.model.domain import count_unary_solutions, narrow_domain


def generate_number(rng, x, depth):
    if depth == 0:
        return x
    left, constant = generate_number(rng, x, depth - 1), rng.choice([-7, -2, 1, 3, 4, 50])
    right = rng.choice([constant, constant, generate_number(rng, x, depth - 1)])
    combine = rng.choice([operator.add, operator.sub, operator.mul, operator.mod, operator.floordiv, bt.min])
    return rng.choice([combine(left, right)] * 5 + [abs(left), -left, left**2, left**3, constant % left])


def generate_condition(rng, x, depth):
    if depth:
        left, right = generate_condition(rng, x, depth - 1), generate_condition(rng, x, depth - 1)
        return rng.choice([left & right, left | right, ~left, left + right == 1])
    number = generate_number(rng, x, rng.randrange(3))
    compare = rng.choice([operator.eq, operator.ne, operator.lt, operator.ge])
    operand = rng.choice([rng.randint(-20, 20), 2.0, 2.5, generate_number(rng, x, 1)])
    return rng.choice([compare(number, operand)] * 4 + [number.is_in([0, 3.0, 9]), number.is_in([2, 30])])


def test_narrowing_matches_brute_force():
    rng = random.Random(1)
    for _ in range(400):
        x = bt.Model().variable("x", rng.choice([range(-60, 60), range(90, -40, -3), range(1, 200, 4)]))
        condition = generate_condition(rng, x, rng.randrange(3))
        ranges = narrow_domain(x, [condition], SearchMonitor())
        expected = sorted(value for value in x.domain if condition.evaluate([value]))
        assert sorted(value for values in ranges for value in values) == expected, condition


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x > 5", 10**9 - 6),
        ("x != 5", 10**9 - 1),
        ("x > 5.5", 10**9 - 6),
        ("3 * x + 1 <= 100", 34),
        ("x % 8 == 3", 10**9 // 8),
        ("x % 10**7 == 3", 100),
        ("(x % 2 == 0) & (x % 5 != 0)", 4 * 10**8),
        ("x // 1000 == 7", 1000),
        ("abs(x - 500) < 3", 5),
        ("x * x < 10**10", 10**5),
        ("(x < 5) | (x >= 10**9 - 5)", 10),
        ("~x.is_in([1, 2, -3])", 10**9 - 2),
        ("x.is_in(range(0, 10**8, 4))", 10**8 // 4),
        ("(x < 9) & bt.where(lambda a: a % 2, x)", 4),
    ],
)
def test_a_wide_range_is_counted_without_enumeration(model, source, expected):
    model.add(eval(source, {"bt": bt, "x": model.variable("x", range(10**9))}))
    assert count_unary_solutions(model.build_network(), SearchMonitor()) == expected
