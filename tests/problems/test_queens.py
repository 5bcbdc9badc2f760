from functools import cache
from itertools import islice, permutations

import pytest
from support import is_queens_solution

import backtrax as bt
from backtrax.engines.dfs import run_dfs
from backtrax.problems.queens.construction import construct_solution
from backtrax.problems.queens.problem import build_queens_model
from backtrax.problems.queens.symmetry import iter_symmetric_parts


@cache
def list_boards(n):
    return list(run_dfs(bt.Queens(n)))


def iter_images(board):
    for _ in range(4):
        board = [len(board) - 1 - board.index(column) for column in range(len(board))]
        yield from (board, board[::-1])


@pytest.mark.parametrize("n", range(8))
def test_promising_matches_brute_force(n):
    assert list_boards(n) == [list(board) for board in permutations(range(n)) if is_queens_solution(board)]


def assert_api_matches_dfs(n):
    representatives = [board for board in list_boards(n) if board == min(iter_images(board))]
    assert bt.count(bt.Queens(n)) == len(list_boards(n))
    assert bt.count(bt.Queens(n), unique=True) == len(representatives)
    assert list(bt.solutions(bt.Queens(n))) == list_boards(n)
    assert list(bt.solutions(bt.Queens(n), unique=True)) == representatives
    assert bt.solve(bt.Queens(n)) == next(iter(list_boards(n)), None)


@pytest.mark.parametrize("n", range(11))
def test_small_boards_match_dfs(n):
    assert_api_matches_dfs(n)


@pytest.mark.parametrize("n", [1, 4, 5, 9, 10])
def test_small_boards_match_dfs_on_the_kernel(simd_target, n):
    assert_api_matches_dfs(n)


@pytest.mark.parametrize("n", range(2, 11))
def test_the_weighted_parts_cover_every_board(n):
    covered_weights = (
        weight
        for givens, weight in iter_symmetric_parts(n)
        for board in list_boards(n)
        if all(board[row] == column for row, column in givens)
    )
    assert sum(covered_weights) == len(list_boards(n))


@pytest.mark.parametrize(
    ("n", "total", "unique"),  # OEIS A000170 and A002562
    [(12, 14_200, 1787), (13, 73_712, 9233), (17, 95_815_104, 11_977_939), (18, 666_090_624, 83_263_591)],
)
def test_counts_match_published_values(n, total, unique):
    assert bt.count(bt.Queens(n)) == total
    assert bt.count(bt.Queens(n), unique=True) == unique


def test_a_users_model_of_seventeen_queens_is_counted_without_symmetry():
    assert bt.count(build_queens_model(17)) == 95_815_104


@pytest.mark.parametrize("n", [17, 20, 27])
def test_a_large_listing_starts_in_lexicographic_order(n):
    solutions = list(islice(bt.solutions(bt.Queens(n)), 3000))
    assert solutions == sorted(solutions)
    assert len(set(map(tuple, solutions))) == 3000
    assert all(map(is_queens_solution, solutions))
    if n == 17:
        assert solutions[:20] == list(islice(run_dfs(bt.Queens(n)), 20))


def test_the_construction_is_valid_for_every_remainder():
    assert all(
        is_queens_solution(construct_solution(n)) and len(construct_solution(n)) == n for n in range(4, 200)
    )
    assert is_queens_solution(bt.solve(bt.Queens(100_003)))


def test_a_subclass_that_changes_the_rule_is_searched_by_its_own_rule():
    class NoCorner(bt.Queens):
        def promising(self, path, column):
            return (len(path), column) != (0, 0) and super().promising(path, column)

    assert bt.count(NoCorner(8)) == sum(board[0] != 0 for board in list_boards(8)) == 88
    problem = bt.Queens(20)
    problem.promising = lambda path, column: False
    assert bt.solve(problem) is None


@pytest.mark.parametrize(
    ("n", "error"),
    [(-1, ValueError), (10**9, ValueError), (2.5, TypeError), ("8", TypeError), (True, TypeError)],
)
def test_an_invalid_size_is_rejected(n, error):
    with pytest.raises(error, match="the board size must be"):
        bt.Queens(n)


def test_counting_above_32_is_refused():
    with pytest.raises(ValueError, match="at most 32"):
        bt.count(bt.Queens(33))
