"""Each common mistake raises an error that shows the correct syntax."""

import re

import numpy as np
import pytest

import backtrax as bt


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("x < y < z", "(a < b) & (b < c)"),
        ("x == 1 and y == 2", "(a) & (b) for `and`"),
        ("x == 1 or y == 2", "(a) | (b) for `or`"),
        ("not x", "~(a) for `not`"),
        ("1 if x == y else 2", "~(a) | (b) for `if a: b`"),
        ("x == 1 & y == 2", "(x == 1) & (y == 2)"),
        ("~x == 1", "~(x == 1)"),
        ("x in [1, 2]", "x.is_in([1, 2])"),
        ("x == {1: 2}.values()", "not a single value"),
        ("round(x)", "bt.apply(function, x)"),
        ("model.add(bt.apply(xyz, abs(x)) == 1) or bt.count(model)", "not a plain value"),
        ("model.add(bt.where(lambda a: (a > k for k in 'ab'), x)) or bt.count(model)", "all() or any()"),
        ("x == [1, 2]", "x.is_in(values)"),
        ("x.is_in('mon')", "is_in(['mon'])"),
        ("x.is_in([y])", "(x == y) |"),
        ("max(x, y)", "bt.max"),
        ("min([x, y])", "bt.min"),
        ("x / 2", "x // y"),
        ("2 / x", "x // y"),
        ("x ^ 2", "x ** 2"),
        ("2 ** x", "bt.apply(pow, x, y)"),
        ("[5, 6][x]", "bt.apply("),
        ("xyz[x]", "bt.element(xs, i)"),
        ("{0: y, 1: z}[x]", "bt.element(xs, x)"),
        ("[x, y] <= [y, z]", "bt.lex_less_equal(xs, ys)"),
        ("(1, 2) > (y, z)", "bt.lex_less_equal(xs, ys)"),
        ("xyz.count(1)", "bt.cardinality(xs, {value: count})"),
        ("model.interval('t', 'noon', 1)", "the start of t must be a number, not 'noon'"),
        ("model.interval('t', 0, ['long'])", "not 'long', a value of t.duration"),
        ("model.interval('t', 0, 1, optional=x)", "optional must be True, False or a condition"),
        ("bt.no_overlap(xyz)", "takes intervals, and x is not one"),
        ("bt.cumulative([], 3, 4)", "takes a list as its demands"),
        ("bt.circuit(x)", "takes a list as its successors"),
        ("bt.circuit([model.variable('next', ['a', 'b'])])", "must be a number, not 'a'"),
        ("bt.element([[x], [y]], z)", "one index per dimension"),
        ("bt.element({1, 2}, z)", "not a set"),
        ("bt.regular(xyz, {0: 1}, 0, [1])", "state, value and next state, not (0, 1)"),
        ("bt.regular(xyz, {(0, 1): 'end'}, 0, 'end')", "such as ['end']"),
        ("bt.cardinality(xyz, [1, 2])", "counts must be a dict"),
        ("bt.cardinality(xyz, {1: (0, 2)})", "range(low, high + 1)"),
        ("bt.cardinality(xyz, {1: [y]})", "must hold integers, not y"),
        ("bt.cardinality(xyz, {y: 1})", "y is not a constant"),
        ("np.arange(3) * x", "not a single value"),
        ("model.add(sum([]) == 0)", "bt.sum"),
        ("model.add(x + y)", "add takes conditions"),
        ("bt.where(x > 0)", "takes a function"),
        ("bt.where(lambda a: a, x, y)", "must take 2 arguments"),
        ("model.minimize([x, y])", "sum(xs)"),
        ("bt.count(model, over=x + y)", "over takes variables"),
    ],
)
def test_misuse_raises_type_error_with_advice(model, xyz, statement, expected_message):
    with pytest.raises(TypeError, match=re.escape(expected_message)):
        eval(
            statement, {"model": model, "bt": bt, "np": np, "xyz": xyz, **dict(zip("xyz", xyz, strict=True))}
        )


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("model.add(x < other)", "other is a variable of another model"),
        ("model.maximize(other)", "another model"),
        ("bt.count(model, over=other)", "another model"),
        ("model.interval('t', other, 1)", "another model"),
        ("model.interval('x', 0, 1)", "already has a variable named 'x'"),
        ("model.interval('t', 0, -1)", "the duration of t must be 0 or more, not -1"),
        ("bt.cumulative([model.interval('t', 0, 1)], [1, 2], 3)", "one demand per interval, not 2 for 1"),
        ("bt.cumulative({'a': model.interval('t', 0, 1)}, {}, 3)", "no demand for the interval with key 'a'"),
        ("bt.element([], x)", "at least one member"),
        ("bt.element([[x], [x, y]], x, y)", "same length"),
        ("bt.inverse([x], [x, y])", "one length, not 1 and 2"),
        ("bt.regular([x], [(0, 1, 0), (0, 1, 2)], 0, [0])", "state 0 on 1 goes to both 0 and 2"),
        ("bt.regular([x], [(0, 1, 0)], '0', [0])", "start state '0'"),
        ("bt.count(model, over='w')", "no variable named 'w'"),
        ("model.variables('w', ['a', 'a'], [1])", "already has a variable named 'w[a]'"),
        ("model.variables('w', (1001, 1000), [1])", "at most 999,997"),
        ("bt.table([x, y], [(1, 2, 3)])", "must hold 2 values"),
        ("model.add(bt.apply([5, 6], x) == 5) or bt.count(model)", "no entry for -2"),
        ("bt.table([x, y], [{1, 2}])", "in order"),
        ("model.variables('w', [1, 1.0], [1])", "keys must be distinct"),
        ("[x := abs(x) for _ in range(151)]", "nested over 150 deep"),
    ],
)
def test_invalid_values_raise_value_error(model, xyz, statement, expected_message):
    names = {"model": model, "bt": bt, "other": bt.Model().variable("other", [1]), "x": xyz[0], "y": xyz[1]}
    with pytest.raises(ValueError, match=re.escape(expected_message)):
        eval(statement, names)


def test_a_rejected_add_leaves_the_model_unchanged(model, xyz):
    with pytest.raises(TypeError):
        model.add(xyz[0] == 1, True)
    assert bt.count(model) == 125
