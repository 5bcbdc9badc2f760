"""The choice of an engine, and the errors when a requested one does not apply."""

import pytest
from support import TextbookQueens, build_pairwise_model

import backtrax as bt
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_solutions


def build_sum_model():
    model = bt.Model()
    model.add(bt.sum(model.variables("x", 3, range(4))) == 4)
    return model


@pytest.mark.parametrize(
    ("problem", "requested", "expected"),
    [
        (TextbookQueens(5), None, "walk"),
        (bt.Queens(5), None, "tables"),
        (bt.Queens(13), None, "lanes"),
        (build_sum_model(), None, "propagate"),
        *((bt.Queens(6), name, name) for name in ("walk", "tables", "lanes", "propagate")),
    ],
)
def test_statistics_name_the_engine_that_counted(problem, requested, expected):
    context = SearchContext(engine=requested)
    count_solutions(SearchRequest(problem, context))
    assert context.get_statistics()["engine"] == expected


@pytest.mark.parametrize(
    ("function", "problem", "options", "message"),
    [
        (bt.count, bt.Queens(6), {"engine": "fast"}, "engine must be one of .*lanes.*not 'fast'"),
        (bt.count, bt.Queens(6), {"engine": "construction"}, "'construction' cannot count solutions$"),
        (bt.count, bt.Queens(6), {"engine": "lanes", "device": 0}, "'lanes' cannot run on a device"),
        (bt.count, TextbookQueens(6), {"engine": "lanes"}, "it needs a Model"),
        (bt.count, build_sum_model(), {"engine": "tables"}, "at most two variables"),
        (bt.count, build_sum_model(), {"engine": "walk", "over": "x[0]"}, "cannot project"),
        (bt.solutions, bt.Queens(6), {"engine": "opencl"}, "'opencl' cannot list"),
        (bt.solve, bt.Queens(6), {"engine": "construction"}, "has no construction"),
    ],
)
def test_an_unsuitable_engine_is_rejected_with_the_reason(function, problem, options, message):
    with pytest.raises(ValueError, match=message):
        function(problem, **options)


def test_an_objective_does_not_change_the_count():
    model = bt.Model()
    model.maximize(model.variable("x", range(4)) // model.variable("y", range(3)))
    assert bt.count(model) == bt.count(model, engine="walk") == len(list(bt.solutions(model))) == 12
    assert bt.solve(model).objective == 3


def test_a_wide_variable_is_counted_without_enumeration():
    model = build_pairwise_model([range(3)] * 2, lambda r, a, s, b: a != b)
    model.add(model.variable("x", range(10**9)) > 5)
    assert bt.count(model, timeout=30) == 6 * (10**9 - 6)
    assert bt.count(model, over="v0", timeout=30) == 3
