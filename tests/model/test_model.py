import itertools
import math
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import build_pairwise_model, list_by_dfs, list_solutions

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.model.model import MAX_UNPOLLED_CONSTRAINTS

VALUES = st.lists(st.sampled_from([-2, -1, 0, 1, 2, "a", None, (1, 2)]), max_size=4)


@settings(max_examples=200)
@given(domains=st.lists(VALUES, min_size=1, max_size=5), data=st.data())
def test_any_small_model_agrees_with_brute_force(domains, data):
    """With empty domains, repeated values, repeated variables and overlapping constraints."""
    model = bt.Model()
    variables = [model.variable(f"v{i}", domain) for i, domain in enumerate(domains)]
    rules = []
    for scope in data.draw(st.lists(st.lists(st.integers(0, len(domains) - 1), max_size=4), max_size=3)):
        salt = data.draw(st.integers(0, 5))

        def rule(r, a, s, b, salt=salt):
            return sum(map(ord, repr((r, a, s, b, b)))) % (salt + 2) if salt else a != b

        operands = [variables[i] for i in scope]
        model.add(bt.pairwise(operands, rule) if salt else bt.all_different(operands))
        rules.append((scope, rule))

    expected = [
        list(values)
        for values in product(*map(dict.fromkeys, domains))
        if all(
            rule(r, values[v], s, values[w])
            for scope, rule in rules
            for (r, v), (s, w) in combinations(enumerate(scope), 2)
        )
    ]
    assert list_by_dfs(model) == list_solutions(model) == expected
    assert bt.count(model) == len(expected)


def test_a_model_without_variables_has_one_solution():
    assert bt.count(bt.Model()) == 1
    assert list(bt.solutions(bt.Model())) == [{}]


def test_a_solution_is_read_by_variable_name_or_list():
    model = bt.Model()
    day, xs = model.variable("day", ["tue", "mon"]), model.variables("x", 2, range(5, 9))
    model.add(bt.all_different(xs))
    solution = bt.solve(model)
    assert solution[day] == solution["day"] == "tue"
    assert solution[xs] == solution["x"] == [5, 6]
    assert dict(solution) == {"day": "tue", "x[0]": 5, "x[1]": 6}
    assert "y" not in solution
    assert bt.Model().variable("day", [1]) not in solution


def test_counts_are_exact_past_2_to_the_64():
    model = bt.Model()
    for group in range(6):
        model.add(bt.all_different(model.variables(f"group{group}", 7, range(7))))
    model.variables("free", 3, range(1_000_001))
    assert bt.count(model) == math.factorial(7) ** 6 * 1_000_001**3 > 2**64


def test_a_set_of_values_is_tried_in_sorted_order():
    assert list_solutions(build_pairwise_model([{"pear", "fig", "apple", "lime"}], max)) == [
        ["apple"],
        ["fig"],
        ["lime"],
        ["pear"],
    ]


def test_pairwise_rules_created_in_a_loop_bind_early():
    source = """
for gap in (1, 3):
    model.add(bt.pairwise(model.variables(f"gap{gap}", 2, range(5)), lambda r, a, s, b: b - a == gap))
"""
    at_top_level = bt.Model()
    exec(source, {"bt": bt, "model": at_top_level})
    in_function = bt.Model()
    for gap in (1, 3):
        pair = in_function.variables(f"gap{gap}", 2, range(5))
        in_function.add(bt.pairwise(pair, lambda r, a, s, b: b - a == gap))  # noqa: B023
    assert bt.count(at_top_level) == bt.count(in_function) == 4 * 2


def test_a_search_sees_the_model_as_it_was_at_the_call():
    model = bt.Model()
    xs = model.variables("x", 2, range(2))
    before = bt.solutions(model)
    model.add(bt.all_different(xs))
    assert (len(list(before)), bt.count(model)) == (4, 2)


def test_a_model_too_large_to_tabulate_is_propagated():
    model = bt.Model()
    xs = model.variables("x", 2000, range(2))
    model.add(*map(bt.all_different, itertools.pairwise(xs)))
    assert bt.count(model) == 2
    assert bt.solve(model)[xs] in ([0, 1] * 1000, [1, 0] * 1000)


def test_domains_may_be_wider_than_a_word():
    model = build_pairwise_model([range(70), range(130), range(3)], lambda r, a, s, b: (a + b) % 5 < 2)
    assert sorted(list_solutions(model)) == list_by_dfs(model)
    assert bt.count(model) == len(list_by_dfs(model))


def test_a_timeout_stops_tabulation():
    with pytest.raises(bt.Timeout):
        bt.count(
            build_pairwise_model([range(1000)] * 3, lambda r, a, s, b: sum(range(2000)) > 0), timeout=0.05
        )


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        (lambda model, x: model.variable("x", [1]), ValueError, "already has a variable named 'x'"),
        (lambda model, x: model.variables("x", 2, [1]), ValueError, "already has"),
        (lambda model, x: model.variable(range(3), "y"), TypeError, "name comes first"),
        (lambda model, x: model.variable("y", 8), TypeError, "such as range"),
        (lambda model, x: model.variable("y", [[1]]), TypeError, "must be hashable"),
        (lambda model, x: model.variable("y", range(10**30)), ValueError, "narrow its range"),
        (lambda model, x: model.variables("y", -1, [1]), ValueError, "0 or more"),
        (lambda model, x: model.variables("y", 10**9, [1]), ValueError, "at most"),
        (lambda model, x: model.add(True), TypeError, "a plain True"),
        (lambda model, x: model.add(bt.all_different(x)), TypeError, "a list of variables"),
        (lambda model, x: model.add(bt.pairwise([x], "!=")), TypeError, "takes a function"),
        (
            lambda model, x: model.add(bt.pairwise([x], lambda a, b: a != b)),
            TypeError,
            "must take 4 arguments",
        ),
        (lambda model, x: bt.Model().add(bt.all_different([x])), ValueError, "another model"),
        (
            lambda model, x: bt.count(build_pairwise_model([[1], [2]], lambda *pair: None)),
            TypeError,
            "returned None",
        ),
        (lambda model, x: bt.count(model, unique=True), ValueError, "symmetries"),
    ],
)
def test_invalid_arguments_are_rejected(statement, error, message):
    model = bt.Model()
    with pytest.raises(error, match=message):
        statement(model, model.variable("x", range(3)))


def test_finding_components_stops_at_the_timeout(model):
    model.variables("x", 3, range(2))
    with pytest.raises(bt.Timeout):
        model.build_network().find_components(SearchMonitor(timeout=0))


def test_building_the_network_of_a_large_model_honors_the_timeout():
    model = bt.Model()
    condition = model.variable("x", range(3)) > 0
    model.add(condition)
    assert len(model.build_network(monitor=SearchMonitor(timeout=0)).constraints) == 1
    model.add([condition] * 2 * MAX_UNPOLLED_CONSTRAINTS)
    with pytest.raises(bt.Timeout):
        model.build_network(monitor=SearchMonitor(timeout=0))
