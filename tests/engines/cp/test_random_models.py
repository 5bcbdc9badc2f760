"""Random expressions against brute force, through each way of flattening them."""

import os
import random

import pytest
from random_models import RandomModel
from support import list_by_dfs, list_solutions

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp import native, solver, tree
from backtrax.engines.cp.loader import LoweredModel
from backtrax.model.flat import arithmetic
from backtrax.model.flat import model as flat_model

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 25)))
PROPAGATE = {"engine": "propagate", "threads": 1}


@pytest.fixture(params=["tables", "bounds", "wide", "callbacks"])
def flattening(request, monkeypatch):
    """Small models would all be tabulated. These settings flatten them like large ones."""
    monkeypatch.setattr(solver, "INITIAL_TRAIL_CELLS", 0)
    if request.param in ("bounds", "wide"):
        monkeypatch.setattr(flat_model, "MAX_TOTAL_EVALUATIONS", 10_000)
        monkeypatch.setattr(arithmetic, "SMALL_TABLE_ROWS", 0)
        monkeypatch.setattr(arithmetic, "UNARY_TABLE_ROWS", 0)
    if request.param == "wide":
        monkeypatch.setattr(flat_model, "WORD_BITS", 2)
        monkeypatch.setattr(flat_model, "MAX_TOTAL_MASK_BITS", 0)
        monkeypatch.setattr(tree, "LARGE_DOMAIN_SIZE", 0)
    if request.param == "callbacks":

        def refuse_tabulation(*arguments):
            raise flat_model.UnsupportedError

        monkeypatch.setattr(flat_model.FlatModel, "reserve_evaluations", refuse_tabulation)
    return request.param


def test_solutions_and_counts_match_brute_force(flattening, execution_mode, short_time_slices):
    feasible_count = 0
    for seed in SEEDS:
        case = RandomModel(random.Random(f"{flattening} {execution_mode} {seed}"))
        expected, context = case.solutions(), (seed, case.domains, case.model.constraints)
        feasible_count += bool(expected)
        assert sorted(map(tuple, list_solutions(case.model, **PROPAGATE))) == sorted(expected), context
        assert bt.count(case.model, **PROPAGATE) == len(expected), context
    assert feasible_count > len(SEEDS) // 4


def test_optima_equal_brute_force_exactly(flattening, execution_mode, short_time_slices):
    for seed in SEEDS:
        rng = random.Random(f"objective {flattening} {execution_mode} {seed}")
        random_model = RandomModel(rng, max_constraints=1)
        objective, select_best = random_model.draw_number(2), rng.choice([min, max])
        (random_model.model.minimize if select_best is min else random_model.model.maximize)(
            objective.expression
        )
        costs = {}
        for values in random_model.solutions():
            try:
                costs[values] = objective.python(values)
            except ZeroDivisionError:
                continue
        solution = bt.solve(random_model.model, **PROPAGATE)
        context = seed, random_model.domains, random_model.model.constraints, objective
        if costs:
            assert solution.proved
            assert solution.objective == costs[tuple(solution.values())] == select_best(costs.values()), (
                context
            )
        else:
            assert solution is None, context


def test_over_yields_each_projection_once(flattening, execution_mode):
    for seed in SEEDS[::3]:
        rng = random.Random(f"over {flattening} {execution_mode} {seed}")
        random_model = RandomModel(rng, max_constraints=2)
        indexes = rng.sample(range(len(random_model.variables)), rng.randint(0, len(random_model.variables)))
        over = [random_model.variables[index] for index in indexes]
        expected = sorted({tuple(values[index] for index in indexes) for values in random_model.solutions()})
        assert sorted(map(tuple, list_solutions(random_model.model, over=over))) == expected, seed
        assert bt.count(random_model.model, over=over) == len(expected), seed


def test_dfs_and_the_default_engine_match_brute_force():
    for seed in range(2 * len(SEEDS)):
        random_model = RandomModel(random.Random(f"default {seed}"))
        expected, context = (
            random_model.solutions(),
            (seed, random_model.domains, random_model.model.constraints),
        )
        assert list(map(tuple, list_by_dfs(random_model.model))) == expected, context
        assert sorted(map(tuple, list_solutions(random_model.model))) == sorted(expected), context
        assert bt.count(random_model.model) == len(expected), context


def test_interpreted_and_compiled_make_the_same_steps(flattening, monkeypatch):
    """The whole memory, which includes the step count, is equal after every few steps."""
    native.prepare()
    entry_point, compared_steps = native.get_entry_point(), 0
    for seed in SEEDS:
        random_model = RandomModel(random.Random(f"steps {flattening} {seed}"), max_constraints=2)
        program = LoweredModel(random_model.model.build_network(), SearchMonitor()).program
        traces = []
        for function in (entry_point, None):
            monkeypatch.setattr(native, "get_entry_point", lambda function=function: function)
            search, trace = solver.Solver(program), []
            while not search.start():
                pass
            while len(trace) < 50 and search.run(search.step_count + 3) != solver.layout.EXHAUSTED:
                trace.append((search.step_count, search.memory[: len(program.cells)].tobytes()))
            traces.append(trace)
        assert traces[0] == traces[1], seed
        compared_steps += len(traces[0])
    assert compared_steps > len(SEEDS)


def test_a_conflict_is_infeasible_and_minimal():
    conflict_count = 0
    for seed in SEEDS:
        random_model = RandomModel(
            random.Random(f"conflict {seed}"), max_constraints=8, has_non_integers=False
        )
        conflict = bt.conflict(random_model.model)
        if random_model.solutions():
            assert conflict is None
            continue
        conflict_count += len(conflict) > 1
        members = [
            condition
            for condition in random_model.conditions
            if any(condition.expression is conflict_member for conflict_member in conflict)
        ]
        assert len(members) == len(conflict)
        for omitted_member in [None, *members]:
            random_model.conditions = [member for member in members if member is not omitted_member]
            assert bool(random_model.solutions()) == (omitted_member is not None), seed
    assert conflict_count > len(SEEDS) // 20
