import random
from collections import defaultdict

import pytest
from random_models import RandomModel

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.model.fingerprint import compute_model_fingerprint


def compute_fingerprint(model):
    network = model.build_network()
    return compute_model_fingerprint(network.variables, network.constraints)


def fingerprint_constraints(*builders, names="xyz", values=range(4)):
    model = bt.Model()
    variables = [model.variable(name, values) for name in names]
    model.add(build(*variables) for build in builders)
    return compute_fingerprint(model)


def test_names_and_the_order_of_constraints_do_not_matter():
    less, unequal = (lambda x, y, z: x < y), (lambda x, y, z: bt.where(lambda a, b: a != b, y, z))
    assert (
        fingerprint_constraints(less, unequal)
        == fingerprint_constraints(unequal, less, names="abc")
        is not None
    )


def test_every_change_alters_the_fingerprint():
    builders = [
        lambda x, y, z: x + y == z,
        lambda x, y, z: x - y == z,
        lambda x, y, z: x * y == z,
        lambda x, y, z: x + z == y,
        lambda x, y, z: x + y != z,
        lambda x, y, z: x // 2 == z,
        lambda x, y, z: x % 2 == z,
        lambda x, y, z: x % 3 == z,
        lambda x, y, z: bt.min(x, y) == z,
        lambda x, y, z: bt.max(x, y) == z,
        lambda x, y, z: ~((x < y) & (y < z)),
        lambda x, y, z: ~((x < y) | (y < z)),
        lambda x, y, z: x.is_in([1, 2]),
        lambda x, y, z: x.is_in([1, 3]),
        lambda x, y, z: x.is_in([1, "2"]),
        lambda x, y, z: bt.where(lambda a, b: a < b, x + y, z),
        lambda x, y, z: bt.where(lambda a, b: a <= b, x + y, z),
        lambda x, y, z: bt.apply([5, 1, 2, 3], x) == z,
        lambda x, y, z: bt.apply([6, 1, 2, 3], x) == z,
        lambda x, y, z: bt.pairwise([x, y, z], lambda r, a, s, b: a + r != b),
        lambda x, y, z: bt.pairwise([x, y, z], lambda r, a, s, b: a + s != b),
    ]
    fingerprints = {
        *map(fingerprint_constraints, builders),
        fingerprint_constraints(builders[0], values=range(5)),
    }
    assert len(fingerprints - {None}) == len(builders) + 1


def test_random_models_with_one_fingerprint_have_the_same_solutions():
    solutions = defaultdict(set)
    for seed in [*range(150), *range(10)]:
        random_model = RandomModel(random.Random(seed))
        solutions[compute_fingerprint(random_model.model)].add(tuple(random_model.solutions()))
    solutions.pop(None, None)
    assert 100 < len(solutions) <= 150
    assert all(len(solution_sets) == 1 for solution_sets in solutions.values())


def test_unstable_values_and_costly_functions_have_no_fingerprint():
    assert fingerprint_constraints(lambda x, y, z: x != y, values=[object(), object()]) is None
    assert fingerprint_constraints(lambda x, y, z: bt.where(lambda a: 1 / a > 0, x)) is None
    assert (
        fingerprint_constraints(lambda *xs: bt.where(lambda a, b, c: a < b < c, *xs), values=range(1000))
        is None
    )


def test_a_timeout_stops_fingerprinting(model):
    model.add(bt.where(max, *model.variables("x", 2, range(1000))))
    network = model.build_network()
    with pytest.raises(bt.Timeout):
        compute_model_fingerprint(network.variables, network.constraints, SearchMonitor(timeout=0))
