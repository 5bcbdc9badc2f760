"""Every registered engine, on every SIMD target, against brute force for each capability it declares."""

import random
from itertools import combinations, permutations, product

import pytest
from support import (
    build_pairwise_model,
    build_random_model,
    build_random_rule,
    is_queens_solution,
    list_by_dfs,
    list_solutions,
)

import backtrax as bt
from backtrax.core.engine import Capability
from backtrax.engines.registry import ENGINES
from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu
from backtrax.parallel import job

SUPPORTED_TARGETS = [
    name for name, target in TARGETS.items() if not detect_cpu().find_missing_features(target)
]
DOMAINS = [
    [range(4)] * 5,
    [range(20), range(3), range(17)],
    ["cab", [1, 2, 3], range(5, 0, -2), [None, (1, 2)]],
    [range(64)] * 2,
    [range(2)] * 9,
]


def parametrize_engines(capability, takes_models=False):
    cases = [
        (name, target)
        for name, engine in ENGINES.items()
        if capability in engine.capabilities and name != "exact_cover"  # it takes only a bt.ExactCover
        if not (takes_models and name == "compiled")
        for target in (SUPPORTED_TARGETS if name == "lanes" else [None])
    ]
    return pytest.mark.parametrize(
        "options", cases, indirect=True, ids=lambda case: "-".join(filter(None, case))
    )


@pytest.fixture
def options(request, monkeypatch):
    name, target = request.param
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 3)  # otherwise splitting alone would finish the search
    if target:
        monkeypatch.setenv("BACKTRAX_TARGET", target)
    if Capability.DEVICE not in ENGINES[name].capabilities:
        return {"engine": name, "threads": 3}
    try:
        bt.count(bt.Queens(1), engine=name, device=0)
    except ValueError as error:
        pytest.skip(str(error))
    return {"engine": name, "device": 0}


def generate_cases():
    """Yield (domains, rule, solutions by brute force), with and without solutions."""
    rng = random.Random(1)
    for domains, pass_rate in product(DOMAINS, [0.85, 0.2]):
        rule = build_random_rule(rng, domains, pass_rate)
        pairs = list(combinations(range(len(domains)), 2))
        paths = [
            list(path) for path in product(*domains) if all(rule(r, path[r], s, path[s]) for r, s in pairs)
        ]
        yield domains, rule, paths


CASES = list(generate_cases())


class PairwiseProblem(bt.Problem):
    def __init__(self, domains, rule, construction=None):
        self.domains, self.rule, self.construction = domains, rule, construction

    def candidates(self, path):
        return self.domains[len(path)]

    def promising(self, path, candidate):
        return all(self.rule(index, value, len(path), candidate) for index, value in enumerate(path))

    def is_solution(self, path):
        return len(path) == len(self.domains)

    def search_offers(self):
        return bt.Offers(
            model=lambda: build_pairwise_model(self.domains, self.rule), construction=self.construction
        )


@parametrize_engines(Capability.COUNT)
def test_counts_match_brute_force(options):
    for domains, rule, expected in CASES:
        assert bt.count(PairwiseProblem(domains, rule), **options) == len(expected)
    assert [bt.count(bt.Queens(n), **options) for n in (1, 3, 7)] == [1, 0, 40]


@parametrize_engines(Capability.COUNT, takes_models=True)
def test_independent_components_multiply(options):
    model = build_pairwise_model([range(4)] * 3, lambda r, a, s, b: a != b)
    model.add(
        model.variable("x", range(5)) < model.variable("y", range(5)), model.variable("z", range(5)) > 2
    )
    model.variable("free", "abc")
    assert bt.count(model, **options) == 24 * 10 * 2 * 3


@parametrize_engines(Capability.COUNT)
def test_symmetry_classes_match_published_counts(options):
    assert [bt.count(bt.Queens(n), unique=True, **options) for n in (5, 6, 7)] == [2, 1, 6]


@parametrize_engines(Capability.LIST)
def test_solutions_come_in_candidate_order(options):
    for domains, rule, expected in CASES:
        assert list(bt.solutions(PairwiseProblem(domains, rule), **options)) == expected


@parametrize_engines(Capability.LIST)
def test_solutions_include_the_givens(options):
    expected = [
        list(board) for board in permutations(range(7)) if board[2] == 3 and is_queens_solution(board)
    ]
    assert list(bt.solutions(bt.Queens(7, {2: 3}), **options)) == expected


@parametrize_engines(Capability.LIST, takes_models=True)
def test_larger_models_agree_with_dfs(options):
    rng = random.Random(4)
    for shape in [(3, 40), (4, 17), (5, 20), (7, 7), (6, 12), (12, 3), (36, 2)]:
        expected = list_by_dfs(model := build_random_model(rng, *shape))
        assert bt.count(model, **options) == len(expected)
        assert sorted(list_solutions(model, **options)) == expected


@parametrize_engines(Capability.SOLVE)
def test_solve_returns_the_first_solution(options):
    is_complete = ENGINES[options["engine"]].is_complete
    for domains, rule, expected in CASES:
        if expected or is_complete:
            problem = PairwiseProblem(domains, rule, None if is_complete else expected[0].copy)
            assert bt.solve(problem, **options) == next(iter(expected), None)


@parametrize_engines(Capability.OPTIMIZE, takes_models=True)
def test_the_optimum_matches_brute_force(options):
    for domains, rule, expected in CASES[:4]:
        model = build_pairwise_model(domains, rule)
        first_variable, second_variable, *_ = model.build_network().variables
        model.maximize(3 * first_variable - second_variable)
        solution, optimum = (
            bt.solve(model, **options),
            max((3 * a - b for a, b, *_ in expected), default=None),
        )
        assert (solution and solution.objective) == optimum
        assert solution is None or (solution.proved and list(solution.values()) in expected)


@pytest.mark.parametrize("engine", ["walk", "compiled"])
def test_the_first_of_the_cheapest_paths_matches_brute_force(engine):
    class CheapestPath(PairwiseProblem):
        def cost(self, path):
            return abs(path[0] - 2 * path[-1])

    for domains, rule, expected in CASES[:4]:
        problem = CheapestPath(domains, rule)
        assert bt.solve(problem, engine=engine) == min(expected, key=problem.cost, default=None)


@parametrize_engines(Capability.PROJECT)
def test_projections_match_brute_force(options):
    for domains, rule, expected in CASES:
        model = build_pairwise_model(domains, rule)
        assert bt.count(model, over="v1", **options) == len({path[1] for path in expected})


@parametrize_engines(Capability.BATCH)
@pytest.mark.parametrize("failure_budget", [0, 1 << 24])
def test_instances_match_brute_force(options, failure_budget, monkeypatch):
    monkeypatch.setattr("backtrax.parallel.instances.FAILURE_BUDGET", failure_budget)
    model = bt.Model()
    model.add(bt.all_different([model.variable(name, range(4)) for name in "abcd"]))
    givens = [{}, {"a": 1}, {"a": 1, "d": 1}, {"a": 0, "b": 2, "c": 1}]
    assert list(bt.count_each(bt.instances(model, givens), **options)) == [24, 6, 0, 1]


@parametrize_engines(Capability.COUNT)
def test_a_timeout_raises_instead_of_returning_a_partial_count(options):
    with pytest.raises(bt.Timeout):
        bt.count(bt.Queens(22), timeout=0.15, **options)
