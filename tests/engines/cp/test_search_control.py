"""Hints, seeds, callbacks, statistics, bounds on a timeout, prescribed branching and threads."""

import json
import random
from itertools import combinations, pairwise, product

import pytest
from support import Interrupted, run_backtrax

import backtrax as bt
from backtrax.core.engine import SolveOptions
from backtrax.engines.cp import native, portfolio
from backtrax.engines.cp.search.strategy import VALUE_RULES, VARIABLE_RULES
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.solving import find_solution


def build_permutation_model(size=8):
    model = bt.Model()
    variables = model.variables("x", size, range(size))
    model.add(bt.all_different(variables), *(abs(left - right) != 1 for left, right in pairwise(variables)))
    return model, variables


def build_assignment_model(size, sense):
    rng, (model, variables) = random.Random(0), build_permutation_model(size)
    getattr(model, sense)(sum(bt.apply([rng.randrange(10, 99) for _ in variables], x) for x in variables))
    return model


def test_a_solution_given_as_a_hint_is_returned():
    model, variables = build_permutation_model()
    for seed in range(5):
        expected = bt.solve(model, seed=seed)
        assert bt.solve(model, hint=expected) == expected
        assert bt.solve(model, hint={variables[5]: expected["x[5]"]})["x[5]"] == expected["x[5]"]


def test_an_infeasible_hint_is_repaired():
    model, variables = build_permutation_model()
    assert sorted(bt.solve(model, hint=dict.fromkeys(variables, 3)).values()) == list(range(8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hint": {"x[0]": 99}}, r"hint gives x\[0\] the value 99"),
        ({"hint": {"y": 0}}, "no variable named 'y'"),
        ({"hint": {"x": 0}}, "each key of hint must be one variable"),
        ({"hint": [0]}, "hint must map variables to values"),
        ({"seed": -1}, "seed"),
        ({"on_solution": 3}, "on_solution"),
        ({"statistics": True}, "statistics must be a dict"),
    ],
)
def test_an_invalid_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bt.solve(build_permutation_model()[0], **options)


def test_a_seed_selects_a_repeatable_search():
    model, _ = build_permutation_model()
    first_solutions, second_solutions = (
        [tuple(bt.solve(model, seed=seed).values()) for seed in range(6)] for _ in range(2)
    )
    assert first_solutions == second_solutions
    assert len(set(first_solutions)) > 3


@pytest.mark.parametrize(("sense", "sign"), [("minimize", 1), ("maximize", -1)])
def test_each_improving_solution_is_reported(sense, sign):
    reported_solutions, statistics = [], {}
    best_solution = bt.solve(
        build_assignment_model(7, sense), on_solution=reported_solutions.append, statistics=statistics
    )
    assert all(
        sign * previous.objective > sign * current.objective
        for previous, current in pairwise(reported_solutions)
    )
    assert reported_solutions[-1] == best_solution
    assert (statistics["cost"], statistics["solutions"]) == (best_solution.objective, len(reported_solutions))


def test_statistics_report_the_cost_of_a_problem():
    class CheapestDigit(bt.Problem):
        def candidates(self, path):
            return [] if path else [7, 3, 5]

        def is_solution(self, path):
            return len(path) == 1

        def cost(self, path):
            return 10 * path[0]

    reported_solutions, statistics = [], {}
    assert bt.solve(CheapestDigit(), on_solution=reported_solutions.append, statistics=statistics) == [3]
    assert (reported_solutions, statistics["cost"]) == ([[7], [3]], 30)


@pytest.mark.parametrize("sense", ["minimize", "maximize"])
def test_an_interrupted_search_brackets_the_optimum(sense):
    def interrupt(solution):
        raise Interrupted

    model = build_assignment_model(7, sense)
    with pytest.raises(Interrupted) as exception_info:
        bt.solve(model, on_solution=interrupt)
    error = exception_info.value
    assert error.lower_bound <= bt.solve(model).objective <= error.upper_bound
    assert error.best.objective == (error.upper_bound if sense == "minimize" else error.lower_bound)
    assert error.gap == (error.upper_bound - error.lower_bound) / error.upper_bound > 0


def test_the_command_reports_the_bound_on_a_timeout():
    result = run_backtrax("solve", "golomb", 15, "--timeout", 2, "--json")
    fields = json.loads(result.stdout)
    assert fields["lower_bound"] <= 151 <= fields["upper_bound"] == fields["cost"]
    assert f"the lower bound is {fields['lower_bound']}" in result.stderr


def test_a_solution_is_verified_against_the_original_constraints():
    model = bt.Model()
    model.add(constraint := model.variable("x", range(3)) > 0)
    constraint.evaluate = lambda values: False
    with pytest.raises(RuntimeError, match="the solution violates x > 0"):
        bt.solve(model, engine="propagate")


@pytest.mark.parametrize(("variable_rule", "value_rule"), list(product(VARIABLE_RULES, VALUE_RULES)))
def test_prescribed_branching_determines_the_first_solution(variable_rule, value_rule):
    model, domains = bt.Model(), [range(2, 8), range(3, 6), range(7), range(4, 10)]
    variables = [model.variable(f"x{index}", domain) for index, domain in enumerate(domains)]
    is_ascending = value_rule in ("min", "split")
    extreme_values = [domain[0 if is_ascending else -1] for domain in domains]
    model.add(
        (a != i) | (b != j) for (a, i), (b, j) in combinations(zip(variables, extreme_values, strict=True), 2)
    )
    options = SolveOptions(branching=[(variables, variable_rule, value_rule)])
    solution = find_solution(SearchRequest(model, SearchContext(engine="propagate"), solve_options=options))
    if variable_rule in ("input_order", "first_fail") or value_rule in ("min", "max"):
        rule_index = VARIABLE_RULES.index(variable_rule)
        assert solution[variables[rule_index]] == extreme_values[rule_index]
    assert sum(map(int.__eq__, solution.values(), extreme_values)) == 1


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_find_the_same_optimum_on_every_run(threads, monkeypatch):
    native.prepare()
    monkeypatch.setattr(portfolio, "SEQUENTIAL_STEPS", 0)
    model, statistics = build_assignment_model(11, "minimize"), {}
    solutions = [bt.solve(model, threads=threads, statistics=statistics) for _ in range(3)]
    assert solutions[0] == solutions[1] == solutions[2]
    assert solutions[0].objective == bt.solve(model, threads=1).objective
    assert statistics["threads"] == threads


def test_a_later_incumbent_is_verified_where_it_changed():
    model = bt.Model()
    x, y = model.variable("x", range(50)), model.variable("y", range(50))
    model.add(constraint := x + y <= 60, y != 7)
    model.maximize(x * y)
    objectives = []
    constraint.evaluate = lambda values: not objectives
    with pytest.raises(RuntimeError, match=r"the solution violates x \+ y <= 60"):
        bt.solve(model, on_solution=lambda solution: objectives.append(solution.objective))
    assert len(objectives) == 1
