"""Tasks by orbits, against plain DFS of the whole model."""

import random
from itertools import product

import pytest
from support import build_pairwise_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.bitset_task import build_task
from backtrax.engines.orbits import split_by_orbits
from backtrax.problems.queens.problem import build_queens_model
from backtrax.problems.queens.symmetry import list_symmetries


def count_by_orbits(model, group, order):
    """Return the weighted count of the model's solutions within the tasks, and the unweighted count."""
    tables, solutions = build_tables(model), list_by_dfs(model)
    weights = [
        task.weight
        for task in split_by_orbits(tables, build_task(tables, order), group)
        for solution in solutions
        if all(
            tables.get_domain(task.domains, variable) >> value & 1 for variable, value in enumerate(solution)
        )
    ]
    assert sum(weights) == len(solutions)
    return len(solutions), len(weights)


@pytest.mark.parametrize("n", range(1, 10))
def test_queens_weights_sum_to_the_count_in_any_order(n):
    order = random.Random(n).sample(range(n), n)
    assert count_by_orbits(build_queens_model(n), list_symmetries(n), order)[0] == bt.count(
        bt.Queens(n), engine="walk"
    )


def test_queens_tasks_hold_about_an_eighth_of_the_solutions():
    solution_count, visited_count = count_by_orbits(
        build_queens_model(9), list_symmetries(9), [4, 3, 5, 2, 6, 1, 7, 0, 8]
    )
    assert visited_count < solution_count / 7


@pytest.mark.parametrize("seed", range(12))
def test_random_models_that_are_symmetric_in_variables_and_values(seed):
    """The group rotates the variables and the values together, so an orbit may lie within one solution."""
    rng, size = random.Random(seed), 4 + seed % 2
    group = [lambda r, a, shift=shift: ((r + shift) % size, (a + shift) % size) for shift in range(size)]
    cells = list(product(range(size), repeat=2))
    conflicts = {
        frozenset(image(*cell) for cell in pair)
        for pair in [rng.sample(cells, 2) for _ in range(4)]
        for image in group
    }
    model = build_pairwise_model([range(size)] * size, lambda r, a, s, b: {(r, a), (s, b)} not in conflicts)
    solution_count, visited_count = count_by_orbits(model, group, range(size))
    assert 0 < visited_count < solution_count


@pytest.mark.parametrize("seed", range(5))
def test_branching_on_rare_values_keeps_the_count(seed):
    rng, size = random.Random(seed), 19
    domains = [{index, (index + 1) % size, *rng.sample(range(3, size), 3)} for index in range(size)]
    model = build_pairwise_model([range(size)] * size, lambda r, a, s, b: a != b)
    model.add(
        variable.is_in(domain)
        for variable, domain in zip(model.build_network().variables, domains, strict=True)
    )
    tree = BitsetTree(build_tables(model))
    roots = tree.build_coarse_roots(range(size), SearchMonitor())
    assert {len(root.unassigned) for root in roots} == {size - 2}
    assert sum(sum(tree.create_worker().count(root)) for root in roots) == bt.count(model, engine="propagate")
