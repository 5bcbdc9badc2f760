"""Models whose declared size is far larger than the work. A regression would hit the timeout."""

import random
from itertools import pairwise, product

import pytest

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp import tree
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.solver import Solver
from backtrax.model.flat.analysis import is_refuted
from backtrax.model.flat.constraints import Distinct, View
from backtrax.model.flat.model import Domains, build_mask

OPTIONS = {"engine": "propagate", "timeout": 10}
SIZE = 10**12

CYCLES = {
    "pair": lambda x, y, z, flag: [x < y, y < x],
    "triangle": lambda x, y, z, flag: [x <= y, y <= z, z < x],
    "equations": lambda x, y, z, flag: [x == y + 1, y == z + 1, z == x + 1],
    "multiples": lambda x, y, z, flag: [2 * x < 3 * y, 3 * y < 2 * x],
    "sums": lambda x, y, z, flag: [x < y + z, y + z < x],
    "variable gap": lambda x, y, z, flag: [x + flag < y, y + flag <= x],
    "maximum": lambda x, y, z, flag: [bt.max(x, y) < z, z < x],
    "conditional": lambda x, y, z, flag: [x < y, (flag == 1) | (y < x), (flag == 0) | (y + 1 < x)],
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_of_inequalities_is_refuted(name):
    model = bt.Model()
    model.add(CYCLES[name](*model.variables("x", 3, range(SIZE)), model.variable("flag", [0, 1])))
    assert bt.solve(model, **OPTIONS) is None
    assert bt.count(model, **OPTIONS) == 0


@pytest.mark.parametrize("slack", [-1, 0])
def test_a_long_cycle_is_refuted_only_if_it_is_negative(slack):
    model = bt.Model()
    variables = model.variables("x", 60, range(SIZE))
    model.add(
        (left < right for left, right in pairwise(variables)), variables[-1] <= variables[0] + 59 + slack
    )
    assert (bt.solve(model, **OPTIONS) is None) == (slack < 0)


@pytest.mark.parametrize("holes", [range(13), range(0, 39, 3), list("abcdefghijklm")])
@pytest.mark.parametrize("spare_count", [4, 27])
def test_a_pigeonhole_inside_a_larger_all_different_is_refuted(holes, spare_count):
    model = bt.Model()
    other_variables = model.variables("b", 3, [*holes, *range(40, 40 + spare_count)])
    model.add(bt.all_different(other_variables + model.variables("a", 14, holes)))
    assert bt.solve(model, **OPTIONS) is None


def test_a_large_pigeonhole_is_refuted_at_the_root():
    model, statistics = bt.Model(), {}
    model.add(bt.all_different(model.variables("x", 2000, range(1999))))
    assert bt.solve(model, statistics=statistics, **OPTIONS) is None
    assert statistics["steps"] < 5 * 2000


def test_hall_violations_match_brute_force():
    rng, refuted_count = random.Random(0), 0
    for _ in range(300):
        domains, value_sets = Domains(), [rng.sample(range(5), rng.randint(1, 3)) for _ in range(5)]
        for variable, values in enumerate(value_sets):
            domains.lower.append(min(values))
            domains.upper.append(max(values))
            if len(values) <= max(values) - min(values):
                domains.masks[variable] = build_mask(values)
        is_feasible = any(len(set(row)) == 5 for row in product(*value_sets))
        assert is_refuted([Distinct([View(variable, 7) for variable in range(5)])], domains) != is_feasible
        refuted_count += not is_feasible
    assert 50 < refuted_count < 250


@pytest.mark.parametrize(
    ("build_condition", "expected"),
    [
        (lambda x, y: (x > 5) & (x > y), 3 * (SIZE - 6)),
        (lambda x, y: x != y, 3 * (SIZE - 1)),
        (lambda x, y: bt.all_different(x, y), 3 * (SIZE - 1)),
        (lambda x, y: (x < y) | (x > 100), 3 + 3 * (SIZE - 101)),
        (lambda x, y: 2 * x + y >= 10, 3 * SIZE - 14),
    ],
)
def test_an_entailed_range_is_counted_without_enumeration(build_condition, expected):
    model = bt.Model()
    model.add(build_condition(model.variable("x", range(SIZE)), model.variable("y", range(3))))
    assert bt.count(model, **OPTIONS) == expected


@pytest.mark.parametrize("value_count", [1500, 10**9])
def test_a_large_all_different_needs_linear_memory(value_count):
    model = bt.Model()
    model.add(bt.all_different(model.variables("x", 1500, range(value_count))))
    solver = Solver(LoweredModel(model.build_network(), SearchMonitor()).program, buffer_capacity=1)
    next(status for status in solver.iterate_time_slices() if status == tree.layout.BUFFER_FULL)
    assert len(set(memoryview(solver.take_records()[0]).cast("q"))) == 1500
    assert len(solver.memory) < 1500**2


def test_a_split_does_not_wait_for_slowly_converging_bounds(monkeypatch):
    monkeypatch.setattr(tree, "MAX_SPLIT_STEPS", 100)
    model = bt.Model()
    flag, (a, b) = model.variable("flag", [0, 1]), model.variables("x", 2, range(SIZE))
    model.add((flag == 1) | (a < b), (flag == 1) | (b <= a + flag))
    worker = tree.PropagationWorker(Solver(LoweredModel(model.build_network(), SearchMonitor()).program))
    assert len(worker.split(((0, 0, 0),))) == tree.MAX_CHILDREN


def test_flattening_polls_the_monitor_within_one_constraint():
    class CountingMonitor:
        is_due, poll_count = True, 0

        def poll(self):
            self.poll_count += 1

    model, monitor = bt.Model(), CountingMonitor()
    x, y = model.variables("x", 2, range(1000))
    model.add(sum(x + index > y for index in range(200)) > 5)
    LoweredModel(model.build_network(), monitor)
    assert monitor.poll_count > 200
