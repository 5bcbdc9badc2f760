"""Counts by state merging, against brute force and closed forms."""

import math
import random
from itertools import combinations, pairwise, product

import pytest

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines import dynamic_programming, simd_engine
from backtrax.engines.automorphisms import find_interchangeable_clique
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.dynamic_programming import count_by_merging
from backtrax.model.tabulate import tabulate_network
from backtrax.problems.combinations import Combinations


def build_permutation_model(size):
    model = bt.Model()
    model.add(bt.all_different(model.variables("x", size, range(size))))
    return model


def tabulate_model(model, field_bits=64):
    return tabulate_network(model.build_network(), SearchMonitor(), field_bits)


@pytest.mark.parametrize("seed", range(40))
def test_random_relations_match_brute_force(seed, monkeypatch):
    monkeypatch.setattr(dynamic_programming, "_estimate_count", lambda *arguments: 10**9)
    rng, model = random.Random(seed), bt.Model()
    sizes = [rng.randint(1, 4) for _ in range(6)] if seed % 4 else [70, 3, 66]
    variables = [model.variable(f"x{index}", range(size)) for index, size in enumerate(sizes)]
    relations = {
        (r, s): {pair for pair in product(range(sizes[r]), range(sizes[s])) if rng.random() < 0.75}
        for r, s in combinations(range(len(sizes)), 2)
        if rng.random() < 0.6
    }
    model.add(bt.table([variables[r], variables[s]], rows) for (r, s), rows in relations.items())
    expected = sum(
        all((values[r], values[s]) in rows for (r, s), rows in relations.items())
        for values in product(*map(range, sizes))
    )
    assert count_by_merging(tabulate_model(model, max(sizes)), SearchMonitor(), 1) == expected


def test_counts_that_no_enumeration_could_finish():
    model = build_permutation_model(15)
    model.add(variable != index for index, variable in enumerate(model.build_network().variables))
    derangement_count = sum((-1) ** k * math.perm(15, 15 - k) for k in range(16))
    assert bt.count(model, timeout=60) == derangement_count
    assert bt.count(Combinations(100, 9), timeout=60) == math.comb(100, 9)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("solutions_per_state", [1, 10**9])
def test_colorings_with_and_without_interchangeable_values_match_dfs(seed, solutions_per_state, monkeypatch):
    monkeypatch.setattr(BitsetTree, "count_if_small", lambda self, monitor: None)
    monkeypatch.setattr(simd_engine, "SOLUTIONS_PER_STATE", solutions_per_state)
    rng, model = random.Random(seed), bt.Model()
    colors = model.variables("color", 6, range(rng.randint(3, 4)))
    edges = [*pairwise(colors), *(pair for pair in combinations(colors, 2) if rng.random() < 0.4)]
    model.add(a != b for a, b in edges)
    if seed % 3 == 1:
        model.add(rng.choice([colors[0] != 1, colors[0] <= colors[4], colors[1] + colors[5] != 2]))
    assert bool(find_interchangeable_clique(tabulate_model(model), range(6))) == (seed % 3 != 1)
    assert bt.count(model, threads=1) == bt.count(model, engine="walk")


def test_a_projection_is_not_counted_as_the_whole_model():
    model = bt.Model()
    variables = model.variables("x", 4, range(90))
    model.add(a < b for a, b in pairwise(variables))
    assert bt.count(model, over=variables[:3]) == math.comb(89, 3)


def test_it_declines_beyond_its_budget_or_its_memory(monkeypatch):
    tables = tabulate_model(build_permutation_model(8))
    assert count_by_merging(tables, SearchMonitor(), 10) == math.factorial(8)
    assert count_by_merging(tables, SearchMonitor(), 1000) is None
    monkeypatch.setattr(dynamic_programming, "MAX_LEVEL_BYTES", 5000)
    assert count_by_merging(tables, SearchMonitor(), 10) is None
