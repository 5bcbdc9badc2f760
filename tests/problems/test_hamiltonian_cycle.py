import random
from itertools import combinations, pairwise, permutations, product

import pytest
from support import run_backtrax

import backtrax as bt
from backtrax.core.problem import copy_if_stateful
from backtrax.engines.dfs import run_dfs
from backtrax.problems import hamiltonian_cycle
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle


def is_cycle(order, edges):
    return all((a, b) in edges or (b, a) in edges for a, b in pairwise([*order, order[0]]))


def build_petersen_graph(n, k):
    return {edge for i in range(n) for edge in [(i, (i + 1) % n), (i, n + i), (n + i, n + (i + k) % n)]}


def build_grid_graph(rows, columns):
    squares = list(product(range(rows), range(columns)))
    return {(a, b) for a, b in combinations(squares, 2) if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1}


@pytest.mark.parametrize("max_model_vertices", [0, 16])
@pytest.mark.parametrize("seed", range(24))
def test_small_graphs_agree_with_brute_force(monkeypatch, seed, max_model_vertices):
    monkeypatch.setattr(hamiltonian_cycle, "MAX_MODEL_VERTICES", max_model_vertices)
    rng, n = random.Random(seed), seed % 8 + 1
    edges = {edge for edge in combinations(range(n), 2) if rng.random() < 0.65}
    problem = HamiltonianCycle({a: [b for b in range(n) if (a, b) in edges] for a in range(n)})
    expected = [
        [0, *suffix] for suffix in permutations(range(1, n)) if n > 2 and is_cycle([0, *suffix], edges)
    ]
    assert list(bt.solutions(problem)) == list(run_dfs(copy_if_stateful(problem)))
    assert sorted(bt.solutions(problem)) == expected
    assert bt.count(problem) == len(expected)


def test_counts_in_both_directions_match_published_values():
    graphs = (
        build_petersen_graph(5, 2),
        build_petersen_graph(10, 2),
        build_petersen_graph(11, 2),
        build_grid_graph(6, 6),
    )  # the second is the dodecahedron
    assert [bt.count(HamiltonianCycle(sorted(edges))) for edges in graphs] == [0, 2 * 30, 0, 2 * 1072]


@pytest.mark.parametrize(
    "edges", [build_petersen_graph(100, 7), build_grid_graph(14, 14)], ids=["cubic", "grid"]
)
def test_a_cycle_is_found_in_a_large_graph(edges):
    cycle = bt.solve(HamiltonianCycle(sorted(edges)))
    assert sorted(cycle) == sorted({endpoint for edge in edges for endpoint in edge})
    assert is_cycle(cycle, edges)


@pytest.mark.parametrize(
    ("edges", "reason"),
    [
        (build_grid_graph(9, 9), "differ in size"),
        ([*combinations(range(20), 2), *combinations(range(19, 40), 2)], "without 19"),
    ],
    ids=["odd grid", "two cliques"],
)
def test_structural_infeasibility_is_detected_without_a_search(edges, reason):
    assert reason in str(bt.explain(HamiltonianCycle(sorted(edges))))


def test_the_estimate_is_near_the_count():
    assert 15 < bt.estimate(HamiltonianCycle(sorted(build_petersen_graph(10, 2))), effort=0.1).solutions < 240


def test_the_command_reads_a_file_and_ignores_self_loops(tmp_path):
    (tmp_path / "ring.txt").write_text("a b\nb c\nc a\nc c\n")
    result = run_backtrax("list", "hamiltonian-cycle", tmp_path / "ring.txt", "--format", "line")
    assert result.stdout == "a b c\na c b\n"
