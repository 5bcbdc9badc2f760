"""The CPMpy interface against CPMpy's own evaluation of each constraint."""

from itertools import product

import pytest

cp = pytest.importorskip("cpmpy", reason="CPMpy is not installed: pip install --no-deps cpmpy")

from cpmpy.expressions.utils import argval  # noqa: E402
from cpmpy.transformations.get_variables import get_variables  # noqa: E402

from backtrax.frontends.cpmpy import CPM_backtrax, register_solver  # noqa: E402

x, y, z = cp.intvar(-1, 2, shape=3, name="x")
a, b = cp.boolvar(shape=2, name="b")
CONSTRAINTS = [
    2 * x - y + 1 >= -z,
    (a & (x != y)) | ~b,
    a.implies(abs(x) + cp.max([y, z]) == cp.min([a, b]) + a * b + x * y),
    x // y == z,
    x % y == z,
    x**3 > y,
    cp.Element([x, y], z) == 1,
    cp.Element([5, 1, 1], z) > x,
    cp.AllDifferent(x, y + 1, z),
    cp.Circuit(x, y, z),
    cp.Inverse([x, y], [z, a + 0]),
    cp.Table([x, y], [[0, 1], [2, 2], [7, 0]]),
    cp.Regular([x, y], [("p", 0, "q"), ("q", 1, "q"), ("q", 2, "p")], "p", ["q"]),
    cp.InDomain(x + y, [-1, 2, 3]),
    cp.LexLess([x, y], [z, 1]),
    cp.LexLessEq([x, y], [z, 1]),
    cp.NoOverlap([x, 0], [y, 2]),
    cp.NoOverlapOptional([x, 0], [y, 2], [z, 2], [a, b]),
    cp.Cumulative([x, 0], [1, y], [z, y], [1, 2], 2),
    cp.CumulativeOptional([x, 0], [1, 2], None, [y, 2], z, [a, b]),
    cp.GlobalCardinalityCount([x, y], [0, 1], [z, 1]),
    cp.Xor([a, b, x > 0]),
]


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=str)
@pytest.mark.parametrize("is_negated", [False, True])
def test_solutions_match_enumeration(constraint, is_negated):
    variables, expected, actual = get_variables(constraint), [], []
    for values in product(*(range(variable.lb, variable.ub + 1) for variable in variables)):
        for variable, value in zip(variables, values, strict=True):
            variable._value = bool(value) if variable.is_bool() else value
        expected += [values] * (bool(argval(constraint)) != is_negated)
    solver = CPM_backtrax(cp.Model(~constraint if is_negated else constraint))
    count = solver.solveAll(
        lambda: actual.append(tuple(variable.value() for variable in variables)), threads=1
    )
    assert (count, sorted(actual)) == (len(expected), expected)


def test_a_registered_solver_optimizes_and_is_incremental():
    register_solver()
    model, objectives = cp.Model(x + y <= 2, maximize=x + y), []
    assert model.solveAll(solver="backtrax") == 3
    solver = cp.SolverLookup.get("backtrax", model)
    solver += x + y != 2
    assert solver.solve(display=lambda: objectives.append(solver.objective_value()))
    assert (objectives[-1], x.value() + y.value(), solver.status().exitstatus.name) == (1, 1, "OPTIMAL")
    solver += x > 2
    assert not solver.solve()
    assert (x.value(), solver.objective_value(), solver.status().exitstatus.name) == (
        None,
        None,
        "UNSATISFIABLE",
    )


def test_a_core_is_a_minimal_subset_of_the_assumptions():
    unrelated = cp.boolvar(name="unrelated")
    solver = CPM_backtrax(cp.Model(a.implies(x > y), b | (x < y)))
    assert not solver.solve(assumptions=[a, unrelated, ~b])
    assert list(map(str, solver.get_core())) == ["b[0]", "~b[1]"]
    assert solver.solve()


def test_a_hint_is_tried_first():
    solver = CPM_backtrax(cp.Model(x != y, a | b))
    solver.solution_hint([x, y, ~a], [2, 1, True])
    assert solver.solve()
    assert (x.value(), y.value(), a.value()) == (2, 1, False)


def test_a_direct_constraint_calls_a_python_function():
    constraint = cp.DirectConstraint("where", (lambda p, q: p * p == q + 2, x, y), novar=[0])
    assert CPM_backtrax(cp.Model(constraint)).solveAll() == 3


def test_a_deep_expression_is_split():
    sum_expression = x
    for _ in range(100):
        sum_expression = abs(sum_expression - 1)
    assert CPM_backtrax(cp.Model(sum_expression == 1)).solveAll() == 2
