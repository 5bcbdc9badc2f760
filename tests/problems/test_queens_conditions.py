import random
from functools import cache
from itertools import islice, permutations, product

import pytest
from support import is_queens_solution

import backtrax as bt
from backtrax.engines import refutation
from backtrax.engines.cp.portfolio import Portfolio
from backtrax.engines.dfs import run_dfs
from backtrax.problems.queens import completion, presolve
from backtrax.problems.queens.presolve import reduce_domains


@cache
def list_open_boards(n):
    return [list(board) for board in permutations(range(n)) if is_queens_solution(board)]


def iter_images(squares, n):
    for _ in range(4):
        squares = {(column, n - 1 - row) for row, column in squares}
        yield from (squares, {(row, n - 1 - column) for row, column in squares})


def generate_conditions(rng, n):
    squares = list(product(range(n), repeat=2))
    return {
        "placed": rng.sample(squares, min(n, rng.choice([0, 0, 1, 1, 2]))),
        "blocked": rng.sample(squares, rng.randrange(n * n // 5 + 1)),
        "diagonals": rng.sample(range(1 - n, n), rng.randrange(2)),
        "antidiagonals": rng.sample(range(2 * n - 1), rng.randrange(2)),
    }


def satisfies(board, placed=(), blocked=(), diagonals=(), antidiagonals=()):
    queens = set(enumerate(board))
    is_excluded = any(r - c in diagonals or r + c in antidiagonals for r, c in queens)
    return queens.issuperset(placed) and queens.isdisjoint(blocked) and not is_excluded


@pytest.mark.parametrize("ordered", [True, False])
def test_count_list_and_solve_match_brute_force(ordered, monkeypatch):
    if not ordered:
        monkeypatch.setattr(completion, "MAX_ORDERED_SOLVE_ROWS", 0)
        monkeypatch.setattr(completion, "MAX_ORDERED_LIST_ROWS", 0)
    rng, solvable = random.Random(ordered), 0
    for _ in range(80):
        n = rng.choice([1, 2, 4, 5, 6, 7, 7, 8, 8])
        conditions = generate_conditions(rng, n)
        expected = [board for board in list_open_boards(n) if satisfies(board, **conditions)]
        queens, seeded_queens = bt.Queens(n, **conditions), bt.Queens(n, **conditions, seed=1)
        assert list(run_dfs(queens)) == expected
        assert bt.count(queens) == len(expected)
        assert (list if ordered else sorted)(bt.solutions(queens)) == expected
        assert bt.solve(queens) in (expected[: 1 if ordered else None] or [None])
        if expected or n < 3:
            assert sorted(bt.solutions(seeded_queens)) == expected
        solvable += bool(expected)
    assert 20 < solvable < 70


@pytest.mark.parametrize("max_nodes", [3, 10**6])
def test_the_probe_agrees_with_dfs_unless_it_is_aborted(max_nodes, monkeypatch):
    monkeypatch.setattr(presolve, "MAX_PROBE_NODES", max_nodes)
    rng, outcomes = random.Random(max_nodes), set()
    for _ in range(60):
        queens = bt.Queens(9, blocked=rng.sample(list(product(range(9), repeat=2)), rng.randrange(25, 45)))
        statistics = {}
        board = bt.solve(queens, statistics=statistics)
        assert board == next(run_dfs(queens), None)
        outcomes.add((board is not None, statistics["engine"] == "construction"))
    assert outcomes == {(False, False), (True, max_nodes > 9)}


def test_kernel_solutions_include_the_given_queens(simd_target):
    queens = bt.Queens(10, {4: 2}, [(0, 0)])
    assert list(bt.solutions(queens)) == list(run_dfs(queens))


@pytest.mark.parametrize("seed", range(24))
def test_only_symmetries_of_the_board_are_used(seed, monkeypatch):
    monkeypatch.setattr(completion, "MIN_PARTITIONED_ROWS", 2)
    rng, n = random.Random(seed), 7 + seed % 2
    images = list(iter_images({(rng.randrange(n), rng.randrange(n))}, n))
    blocked_squares = set().union(
        *(images[i] for i in rng.choice([range(8), [0, 2, 4, 6], [6, 7], [6, 2], [6, 1], [6]]))
    )
    placed_queens = {(3, 3)} if seed % 6 == 0 else set()
    lines = rng.choice([{}, {}, {"diagonals": [0]}, {"diagonals": [-2, 2], "antidiagonals": [n - 3, n + 1]}])
    squares = product(range(n), repeat=2)
    excluded_squares = {
        (r, c)
        for r, c in squares
        if r - c in lines.get("diagonals", ()) or r + c in lines.get("antidiagonals", ())
    }
    stabilizer = [
        i
        for i, image in enumerate(iter_images(blocked_squares | excluded_squares, n))
        if image == blocked_squares | excluded_squares
    ]
    expected = [
        board
        for board in list_open_boards(n)
        if satisfies(board, placed_queens, blocked_squares | excluded_squares)
    ]
    orbits = ([sorted(image) for image in iter_images(set(enumerate(board)), n)] for board in expected)
    classes = {tuple(min(orbit[i] for i in stabilizer)) for orbit in orbits}

    queens = bt.Queens(n, placed_queens, blocked_squares, **lines)
    assert bt.count(queens) == len(expected)
    assert bt.count(queens, unique=True) == len(classes)
    assert {tuple(enumerate(board)) for board in bt.solutions(queens, unique=True)} == classes


def test_a_large_board_with_few_open_rows_is_a_small_search():
    board = bt.solve(bt.Queens(3000, seed=1))
    placed_queens = dict(random.Random(0).sample(list(enumerate(board)), 2985))
    solutions = list(bt.solutions(bt.Queens(3000, placed_queens)))
    assert board in solutions
    assert all(
        is_queens_solution(solution) and satisfies(solution, placed_queens.items()) for solution in solutions
    )
    assert bt.count(bt.Queens(3000, placed_queens)) == len(solutions)


@pytest.mark.parametrize("n", [20, 40, 200, 30_000])
def test_a_large_board_with_few_conditions_is_solved(n):
    conditions = {"placed": [(5, 5)], "blocked": [(r, r * 7 % n) for r in range(1, n)], "diagonals": [3]}
    conditions["blocked"] = [square for square in conditions["blocked"] if square != (5, 5)]
    solutions = [bt.solve(bt.Queens(n, **conditions)), *islice(bt.solutions(bt.Queens(n, **conditions)), 2)]
    assert all(
        is_queens_solution(board) and len(board) == n and satisfies(board, **conditions)
        for board in solutions
    )
    assert solutions[1] != solutions[2]


def test_a_large_board_that_sampling_cannot_fill_is_searched():
    assert bt.solve(bt.Queens(150, blocked=[(7, column) for column in range(150)])) is None
    with pytest.raises(ValueError, match="at most 2,000 rows without a queen"):
        bt.solve(bt.Queens(2001, diagonals=range(-1500, 1500)))


def test_presolve_detects_rows_that_have_too_few_columns_between_them():
    domains = {row: [0, 100, 200, 300, 400] for row in (1, 3, 7, 12, 20, 31)}
    domains |= {row: list(range(500, 1400, 100)) for row in range(40, 48)}
    assert not any(reduce_domains(domains).values())
    assert all(reduce_domains(domains | {31: [500]}).values())


@pytest.mark.parametrize("is_solvable", [False, True])
def test_the_kernel_ends_a_search_only_if_there_is_no_solution(is_solvable, monkeypatch):
    iterate_slices = Portfolio.iterate_rounds

    def delay_first_slice(portfolio, context):
        yield 0
        assert is_solvable
        yield from iterate_slices(portfolio, context)

    monkeypatch.setattr(Portfolio, "iterate_rounds", delay_first_slice)
    monkeypatch.setattr(refutation, "DELAY_SECONDS", -60)
    monkeypatch.setattr(presolve, "MAX_PROBE_NODES", 0)
    monkeypatch.setattr(presolve, "MAX_MEAN_DOMAIN_SIZE", 0)
    monkeypatch.setattr(completion, "MAX_ORDERED_SOLVE_ROWS", 0)
    assert bt.solve(bt.Queens(6, {0: int(is_solvable)})) == ([1, 3, 5, 0, 2, 4] if is_solvable else None)


def test_a_hard_board_honors_the_timeout():
    with pytest.raises(bt.Timeout):
        bt.solve(bt.Queens(34, diagonals=range(-14, 15, 2), antidiagonals=range(20, 48, 2)), timeout=0.2)


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        ({"placed": [(0, 1), (5, 0), (2, 3)]}, "(2, 3) shares a diagonal with (0, 1)"),
        ({"placed": [(4, 1), (4, 6)]}, "(4, 6) shares a row with (4, 1)"),
        ({"placed": [(4, 1), (7, 1)]}, "(7, 1) shares a column with (4, 1)"),
        ({"placed": [(4, 1)], "blocked": [(4, 1)]}, "(4, 1) is blocked"),
    ],
)
def test_given_queens_that_conflict_are_named(conditions, cause):
    queens = bt.Queens(8, **conditions)
    assert cause in queens.search_offers().find_infeasibility()
    assert (bt.count(queens), bt.count(queens, unique=True), bt.solve(queens)) == (0, 0, None)
    assert list(bt.solutions(queens)) == list(run_dfs(queens)) == []
    assert bt.estimate(queens, effort=0.1).solutions == 0


def test_explain_gives_the_conditions_as_reasons():
    report = str(bt.explain(bt.Queens(4, {3: 2}, [(0, 0)])))
    assert "(0, 0) is blocked" in report
    assert "(1, 0) shares a diagonal with (3, 2)" in report


def test_a_subclass_with_a_cost_is_optimized_by_dfs():
    class QueensWithCost(bt.Queens):
        def cost(self, path):
            return -path[13]

    board = bt.solve(bt.Queens(14))
    blocked_squares = [(r, c) for r, c in product(range(14), repeat=2) if c != board[r] and r < 7]
    assert bt.solve(QueensWithCost(14, blocked=blocked_squares))[13] == max(
        solution[13] for solution in run_dfs(bt.Queens(14, (), blocked_squares))
    )


@pytest.mark.parametrize(
    ("conditions", "error", "message"),
    [
        ({"placed": [(0, 8)]}, ValueError, r"\(0, 8\), which is off the board"),
        ({"blocked": [(-1, 0)]}, ValueError, "off the board"),
        ({"placed": (0, 3)}, TypeError, "pairs"),
        ({"placed": [(0.5, 1)]}, TypeError, "must be an integer"),
        ({"blocked": 3}, TypeError, "pairs"),
        ({"diagonals": [8]}, ValueError, "at most 7"),
        ({"seed": "x"}, TypeError, "the seed"),
    ],
)
def test_invalid_conditions_are_rejected(conditions, error, message):
    with pytest.raises(error, match=message):
        bt.Queens(8, **conditions)
