import random

import pytest

import backtrax as bt
from backtrax.engines.dfs import run_dfs
from backtrax.engines.simd.permutations.shape import find_permutation_groups


def build_permutation_model():
    """Overlapping groups, and a variable that is in no group."""
    model = bt.Model()
    cells = model.variables("x", 8, "abc")
    model.add(bt.all_different(cells[start : start + 3]) for start in (0, 1, 3, 4))
    return model, cells


def build_arithmetic_model():
    model = bt.Model()
    cells = model.variables("x", 4, [7, -2, 3, 0])
    model.add(cells[0] + cells[1] >= cells[2], bt.where(lambda a, b, c: a * b != c, *cells[1:]))
    return model, cells


@pytest.mark.parametrize("failure_budget", [1 << 24, 0])
@pytest.mark.parametrize("build_model", [build_permutation_model, build_arithmetic_model])
def test_instances_of_any_model_agree_with_dfs(build_model, failure_budget, monkeypatch):
    monkeypatch.setattr("backtrax.parallel.instances.FAILURE_BUDGET", failure_budget)
    rng = random.Random(4)
    model, cells = build_model()
    assert bool(find_permutation_groups(model.build_network())) == (build_model is build_permutation_model)
    givens = [{x.name: rng.choice(x.domain) for x in rng.sample(cells, 3)} for _ in range(25)]
    all_solutions = [
        dict(zip([x.name for x in cells], path, strict=True)) for path in run_dfs(model.build_network())
    ]
    expected = [
        [solution for solution in all_solutions if given_values.items() <= solution.items()]
        for given_values in givens
    ]
    assert not all(expected) and any(expected)

    instances = bt.instances(model, givens)
    assert list(bt.count_each(instances)) == list(map(len, expected))
    assert [bt.count(instance) for instance in instances] == list(map(len, expected))
    for result, solutions in zip(bt.solve_each(instances), expected, strict=True):
        assert (result and dict(result)) in (solutions or [None])


def test_a_bad_given_raises_after_the_earlier_results():
    model, cells = build_arithmetic_model()
    result = bt.solve_each(bt.instances(model, [{cells[0]: 7}, {cells[0]: 8}]))
    assert next(result)[cells[0]] == 7
    with pytest.raises(ValueError, match=r"8 is not a value of x\[0\]"):
        next(result)
