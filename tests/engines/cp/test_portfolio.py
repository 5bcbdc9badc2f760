"""Optimization: bounds on the objective, exact comparison of costs, and each search on its own."""

import math
import os
import random
from fractions import Fraction
from itertools import combinations, permutations, product
from operator import mul

import pytest

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp import native, portfolio, solver, workers
from backtrax.model.flat.constraints import LinearInequality
from backtrax.model.flat.pipeline import flatten_network

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 12)))


def compute_dot_product(coefficients, values):
    return sum(map(mul, coefficients, values))


def check_optimum(domains, build_conditions, costs, select_best=min):
    """Compare the optimum of a linear objective with brute force, and return the flat model and objective."""
    model = bt.Model()
    variables = [model.variable(f"x{index}", domain) for index, domain in enumerate(domains)]
    model.add(build_conditions(variables))
    (model.minimize if select_best is min else model.maximize)(compute_dot_product(costs, variables))
    feasible_rows = [row for row in product(*domains) if all(build_conditions(row))]
    solution, network = bt.solve(model), model.build_network()
    assert tuple((solution or {}).values()) in (feasible_rows or [()])
    expected = select_best((compute_dot_product(costs, row) for row in feasible_rows), default=None)
    assert (solution and solution.objective) == expected
    return flatten_network(network, SearchMonitor(), is_solving=True)


@pytest.mark.parametrize("limit", [-7, -6, 7])
def test_a_limit_is_divided_by_the_common_factor_rounding_down(limit):
    model = bt.Model()
    x, y = model.variables("v", 2, range(1000))
    model.add(3 * x - 3 * y <= limit)
    model.maximize(x - y)
    assert bt.solve(model).objective == limit // 3


@pytest.mark.parametrize("seed", range(4))
def test_a_knapsack_matches_dynamic_programming(seed):
    rng = random.Random(seed)
    weights = [rng.randint(10, 60) for _ in range(12)]
    prices = [weight * (1 + seed % 2 * 2) + rng.randint(-9, 9) for weight in weights]
    capacity = sum(weights) // 2
    best_values = [0] * (capacity + 1)
    for weight, price in zip(weights, prices, strict=True):
        best_values = best_values[:weight] + [
            max(a, b + price) for a, b in zip(best_values[weight:], best_values, strict=False)
        ]

    model = bt.Model()
    is_packed = model.variables("is_packed", len(weights), [0, 1])
    model.add(compute_dot_product(weights, is_packed) <= capacity)
    model.maximize(compute_dot_product(prices, is_packed))
    assert bt.solve(model).objective == best_values[capacity]


@pytest.mark.parametrize("side", [5_000, 50_000])
def test_failing_to_reach_an_extra_gain_proves_nothing(side):
    model = bt.Model()
    width, height = model.variables("length", 2, range(2 * side))
    model.add(width + height <= 2 * side)
    model.maximize(width * height)
    assert bt.solve(model).objective == side**2


def test_a_cut_keeps_the_optimum(execution_mode, short_time_slices):
    cut_count = 0
    for seed in SEEDS:
        rng = random.Random(f"{execution_mode} {seed}")
        domains = rng.choices([[0, 1], [1, 0], [-2, 0, 1], range(6, 0, -2), [5]], k=6)
        scale = rng.choice([1, 7, 10**8, 0.25, 0.1, Fraction(1, 3), 10**30 + 1])
        costs = [scale * rng.randint(-9, 30) for _ in domains]
        rows = [[rng.randint(-9, 30) * rng.choice([1, 1, 10**6]) for _ in domains] for _ in range(2)]
        limits = [
            (row, compute_dot_product(row, map(rng.choice, domains)), rng.choice([1, -1])) for row in rows
        ]

        def build_conditions(xs, limits=limits):
            return [sign * compute_dot_product(row, xs) <= sign * limit for row, limit, sign in limits]

        flat_model, objective = check_optimum(domains, build_conditions, costs, rng.choice([min, max]))
        cut_count += (
            sum(
                isinstance(constraint, LinearInequality) and objective.variable in constraint.coefficients
                for constraint in flat_model.constraints
            )
            > 1
        )
    assert cut_count > len(SEEDS) // 4


def test_branching_on_the_order_of_jobs_keeps_the_optimum(execution_mode, short_time_slices):
    for seed in SEEDS:
        rng = random.Random(f"{execution_mode} {seed}")
        domains = [range(start, start + rng.randint(17, 19)) for start in rng.choices(range(3), k=3)]
        durations, costs = rng.choices(range(3, 12), k=3), rng.choices(range(-2, 5), k=3)

        def build_conditions(xs, durations=durations):
            pairs = combinations(zip(xs, durations, strict=True), 2)
            return [(a + d <= b) | (b + e <= a) for (a, d), (b, e) in pairs]

        flat_model, _ = check_optimum(domains, build_conditions, costs)
        assert len(flat_model.orderings) == 3


@pytest.mark.parametrize("index", [portfolio.DEPTH_FIRST, portfolio.RESTARTS, portfolio.LEARNING])
def test_each_search_alone_finds_the_optimum(index, execution_mode, short_time_slices, monkeypatch):
    """Prices are close to weights, so that the cut is tight and the last improvement is often 1."""
    monkeypatch.setattr(portfolio.Portfolio, "_assign_priorities", lambda self: {index: 1})
    for seed in SEEDS:
        rng = random.Random(f"{execution_mode} {seed}")
        monkeypatch.setattr(workers, "LNS_RUNS_PER_RESTART", 0 if seed % 3 else 7)
        weights, residues = rng.sample(range(2, 30), 6), rng.choices(range(1, 9), k=6)
        prices, capacity = [weight + rng.randrange(2) for weight in weights], sum(rng.sample(weights, 3))

        def build_conditions(xs, weights=weights, capacity=capacity, residues=residues):
            return [compute_dot_product(weights, xs) <= capacity, compute_dot_product(residues, xs) % 3 == 1]

        check_optimum([range(3)] * 3 + [range(2)] * 3, build_conditions, prices, max)


@pytest.mark.parametrize("scale", [1, 0.37, 10**17 + 1])
@pytest.mark.parametrize("index", [portfolio.DEPTH_FIRST, portfolio.LEARNING])
def test_a_shortest_tour_matches_brute_force(index, scale, monkeypatch):
    native.prepare()
    monkeypatch.setattr(portfolio.Portfolio, "_assign_priorities", lambda self: {index: 1})
    for seed in SEEDS:
        rng, model = random.Random(seed), bt.Model()
        costs = [[scale * rng.randrange(-20, 99) for _ in range(7)] for _ in range(7)]
        if seed % 2:
            costs = [[costs[max(i, j)][min(i, j)] for j in range(7)] for i in range(7)]
        model.add(bt.circuit(successors := model.variables("successor", 7, range(7))))
        model.minimize(sum(map(bt.apply, costs, successors)))
        tours = (sorted(zip((0, *order), (*order, 0), strict=True)) for order in permutations(range(1, 7)))
        assert bt.solve(model).objective == min(sum(costs[i][j] for i, j in arcs) for arcs in tours)


@pytest.mark.parametrize("penalty", [1e18, 1e300, math.inf, 10**40, Fraction(10**40, 3)])
def test_a_huge_penalty_does_not_hide_the_optimum(penalty):
    rng, size = random.Random(0), 7
    costs = [
        [penalty if rng.random() < 0.3 else rng.randint(1, 99) / 10 for _ in range(size)] for _ in range(size)
    ]
    model = bt.Model()
    jobs = model.variables("job", size, range(size))
    model.add(bt.all_different(jobs))
    model.minimize(sum(bt.apply(row, job) for row, job in zip(costs, jobs, strict=True)))
    expected = min(sum(map(list.__getitem__, costs, order)) for order in permutations(range(size)))
    assert bt.solve(model).objective == expected


def test_rescaling_restores_pruning_after_a_huge_penalty():
    """Without it, all 9 ** 20 assignments that avoid the penalty would be near ties."""
    model = bt.Model()
    costs = [1e18, *(0.1 * value for value in range(9, 0, -1))]
    model.minimize(sum(bt.apply(costs, x) for x in model.variables("x", 20, range(10))))
    assert bt.solve(model, timeout=60).objective == sum([costs[-1]] * 20)


@pytest.mark.parametrize("select_best", [min, max])
def test_costs_that_differ_by_one_rounding_are_distinguished(select_best):
    check_optimum(
        [range(4)] * 3, lambda xs: [xs[0] + 2 * xs[1] + 3 * xs[2] == 6], [0.1, 0.2, 0.3], select_best
    )


@pytest.mark.parametrize(
    "compute_cost",
    [lambda xs: 0.1 * sum(xs), lambda xs: 7.3 - (0.3 * (40 - sum(xs))), lambda xs: sum(0.1 * x for x in xs)],
)
def test_a_float_multiple_of_a_count_does_not_enumerate_its_ties(compute_cost):
    model = bt.Model()
    model.add(sum(flags := model.variables("flag", 40, [0, 1])) >= 20)
    model.minimize(compute_cost(flags))
    assert bt.solve(model, timeout=20).objective == compute_cost([1] * 20)


def test_big_integer_costs_are_lexicographic():
    check_optimum([range(9)] * 3, lambda xs: [sum(xs) >= 12], [10**40, 10**20, 1])


def test_learning_with_little_memory_agrees_with_depth_first_search(monkeypatch):
    """These searches are long enough to delete nogoods, and to outgrow every region."""
    native.prepare()
    monkeypatch.setattr(solver, "INITIAL_REGION_CELLS", 0)
    nogood_count = 0
    for seed in SEEDS[::3]:
        rng, model = random.Random(seed), bt.Model()
        colors = model.variables("color", 13, range(4))
        model.add(a != b for a, b in combinations(colors, 2) if rng.random() < 0.1)
        model.minimize(
            sum(rng.randint(1, 5) * (a == b) for a, b in combinations(colors, 2) if rng.random() < 0.7)
        )
        optima, statistics = [], {}
        for index in portfolio.DEPTH_FIRST, portfolio.LEARNING:
            monkeypatch.setattr(
                portfolio.Portfolio, "_assign_priorities", lambda self, index=index: {index: 1}
            )
            optima.append(bt.solve(model, threads=1, statistics=statistics).objective)
        assert optima[0] == optima[1], seed
        nogood_count += statistics["nogoods"]
    assert nogood_count > 4000
