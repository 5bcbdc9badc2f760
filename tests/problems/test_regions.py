import random
from itertools import pairwise, permutations

import pytest

import backtrax as bt
from backtrax.engines.dfs import run_dfs


def solve_by_brute_force(grid):
    n = len(grid)
    non_touching = (
        board for board in permutations(range(n)) if all(abs(a - b) > 1 for a, b in pairwise(board))
    )
    return [list(board) for board in non_touching if len({grid[r][c] for r, c in enumerate(board)}) == n]


def generate_grid(rng, n):
    names = [*range(n), *(rng.randrange(n) for _ in range(n * n - n))]
    rng.shuffle(names)
    return [names[start : start + n] for start in range(0, n * n, n)]


def test_count_list_and_solve_match_brute_force():
    rng, sizes = random.Random(0), set()
    for n in [1, 2, 3, *[4, 5, 5, 6, 7] * 6]:
        grid = generate_grid(rng, n)
        expected, puzzle = solve_by_brute_force(grid), bt.Regions(grid)
        assert list(run_dfs(puzzle)) == sorted(bt.solutions(puzzle)) == expected
        assert bt.count(puzzle) == len(expected)
        assert bt.solve(puzzle) in (expected or [None])
        sizes.add(min(len(expected), 2))
    assert sizes == {0, 1, 2}


def test_stripes_keep_the_reflections_and_the_half_turn():
    grid = [name * 6 for name in "ABCDEF"]
    classes = {
        min(map(tuple, (board, board[::-1], [5 - c for c in board], [5 - c for c in board[::-1]])))
        for board in solve_by_brute_force(grid)
    }
    assert bt.count(bt.Regions(grid), unique=True) == len(classes)


def test_explain_gives_each_kind_of_reason():
    report = str(bt.explain(bt.Regions(["AABB", "AABB", "CCDD", "CCDD"]), all=True))
    assert all(text in report for text in ("shares a column", "shares region A", "touches"))


@pytest.mark.parametrize(
    ("grid", "message"),
    [(["AB", "A"], "row 1 has 1 squares"), (["AA", "AA"], "needs 2 regions"), ("AB", "rows")],
)
def test_an_invalid_grid_is_rejected(grid, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bt.Regions(grid)
