import json
import random
from itertools import combinations, islice, product

import networkx as nx
import pytest
from support import run_backtrax

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp import bound_search
from backtrax.engines.dfs import run_dfs
from backtrax.problems.colouring.models import build_core_subproblem

PENTAGON = "c a ring\np edge 6 5\ne 1 2\ne 2 3\ne 3 4\ne 4 5\ne 5 1\n"


def generate_graph(rng, size, density):
    graph = {v: [] for v in range(size)}
    for v, w in combinations(graph, 2):
        if rng.random() < density:
            graph[v].append(w)
    return graph


def is_proper(graph, colours):
    return all(colours[v] != colours[w] for v in graph for w in graph[v])


def build_mycielski_graph(steps):
    """Has no triangle, and needs `steps` + 2 colours."""
    size, edges = 2, [(0, 1)]
    for _ in range(steps):
        edges += [(a + size, b) for edge in edges for a, b in (edge, edge[::-1])]
        edges += [(v + size, 2 * size) for v in range(size)]
        size = 2 * size + 1
    return edges


@pytest.mark.parametrize("seed", range(20))
def test_counts_and_lists_as_brute_force_does(seed):
    rng = random.Random(seed)
    graph, colours = generate_graph(rng, rng.randrange(7), rng.random()), rng.randrange(5)
    expected = [
        list(coloring)
        for coloring in product(range(colours), repeat=len(graph))
        if is_proper(graph, coloring)
    ]
    problem = bt.Colouring(graph, colours)
    assert bt.count(problem) == len(expected)
    assert sorted(bt.solutions(problem)) == expected == list(run_dfs(problem, SearchMonitor()))
    assert bt.solve(problem) in (expected or [None])


def test_the_number_of_colors_is_minimal():
    for seed in range(60):
        rng = random.Random(seed)
        graph = generate_graph(rng, rng.randrange(10, 15), rng.uniform(0.3, 0.6))
        best_solution = bt.solve(bt.Colouring(graph))
        assert is_proper(graph, best_solution)
        assert next(run_dfs(bt.Colouring(graph, max(best_solution)), SearchMonitor()), None) is None


def test_finds_the_coloring_that_a_greedy_choice_misses():
    for seed in range(10):
        rng = random.Random(seed)
        graph = generate_graph(rng, 60, 0.22)
        graph = {v: [w for w in neighbors if (v - w) % 4] for v, neighbors in graph.items()}
        for problem in bt.Colouring(graph), bt.Colouring(graph, 4):
            best_solution = bt.solve(problem)
            assert is_proper(graph, best_solution) and max(best_solution) < 4


def test_the_local_search_yields_decreasing_color_counts():
    graph = generate_graph(random.Random(0), 100, 0.5)
    search = bt.Colouring(graph).search_offers().build_bound_search(SearchMonitor())
    improved_paths = [step.path for step in islice(search.local_search, 1000) if step.path]
    assert len(improved_paths) >= 2 and all(is_proper(graph, path) for path in improved_paths)
    assert [max(path) for path in improved_paths] == [
        max(search.initial_path) - 1 - i for i in range(len(improved_paths))
    ]


def test_the_local_search_changes_no_proof(monkeypatch):
    graphs = [generate_graph(random.Random(seed), 30, 0.5) for seed in range(6)]
    chromatic_numbers = [max(bt.solve(bt.Colouring(graph))) + 1 for graph in graphs]
    monkeypatch.setattr(bound_search, "STEPS_BEFORE_LOCAL_SEARCH", 0)
    for graph, colours in zip(graphs, chromatic_numbers, strict=True):
        for best_solution in bt.solve(bt.Colouring(graph)), bt.solve(bt.Colouring(graph, colours)):
            assert is_proper(graph, best_solution) and max(best_solution) + 1 == colours
        assert bt.solve(bt.Colouring(graph, colours - 1)) is None


def test_proves_a_chromatic_number_above_the_clique_number():
    assert [max(bt.solve(bt.Colouring(build_mycielski_graph(steps)))) + 1 for steps in range(4)] == [
        2,
        3,
        4,
        5,
    ]


def test_count_defaults_to_the_minimum_number_of_colors():
    problem = bt.Colouring(build_mycielski_graph(1))
    assert bt.count(problem) == len(list(run_dfs(problem, SearchMonitor()))) == 30


def test_a_timeout_keeps_the_best_and_the_bound():
    problem = bt.Colouring(build_mycielski_graph(6))
    with pytest.raises(bt.Timeout) as error:
        bt.solve(problem, timeout=0.5)
    colours = problem.by_vertex(error.value.best)
    assert all(colours[a] != colours[b] for a, b in build_mycielski_graph(6))
    assert 2 <= error.value.lower_bound < 8 <= max(colours.values()) + 1


def test_a_networkx_graph_keeps_its_isolated_vertices():
    assert bt.Colouring(nx.Graph({"a": ["b"], "isolated": []})).vertices == ["a", "isolated", "b"]


@pytest.mark.parametrize("colours", [None, 3])
def test_a_self_loop_has_no_proper_coloring(colours):
    problem = bt.Colouring([("a", "b"), ("b", "b")], colours)
    assert (bt.solve(problem), bt.count(problem), list(run_dfs(problem))) == (None, 0, [])
    assert "vertex b has a self-loop" in problem.search_offers().find_infeasibility()


@pytest.mark.parametrize("color_count", [2, 3, 4])
def test_a_clique_gets_no_more_colors_than_there_are(color_count):
    """Peeling can expose a larger clique than the one that gave the lower bound."""
    _, adjacency = bt.graph_from(combinations(range(4), 2))
    model, _ = build_core_subproblem(adjacency, color_count, SearchMonitor())
    assert (bt.solve(model) is not None) == (color_count == 4)


def test_the_command_solves_and_checks(tmp_path):
    graph, answer = tmp_path / "ring.col", tmp_path / "answer.txt"
    graph.write_text(PENTAGON + "e 3 3\n")
    result = run_backtrax("solve", "coloring", graph, "--json")
    output = json.loads(result.stdout)
    assert (output["colours"], output["lower_bound"], output["proved"]) == (3, 3, True)
    assert result.stderr == "backtrax: dropped the self-loop at vertex 3\n"
    assert run_backtrax("solve", "colouring", graph, "--colours", 2).returncode == 1

    answer.write_text(result.stdout)
    check_result = run_backtrax("check", "colouring", graph, "--colours", 3, "--answer", answer)
    assert check_result.returncode == 0 and "with 3 colours" in check_result.stdout
