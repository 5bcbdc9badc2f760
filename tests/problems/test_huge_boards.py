import json
from itertools import islice

import pytest
from support import is_queens_solution, run_backtrax

import backtrax as bt
from backtrax.cli.integer_formatting import format_integers
from backtrax.problems.queens import construction


@pytest.mark.parametrize("n", range(4, 16))
def test_the_construction_is_the_same_as_an_array(n, monkeypatch):
    expected = construction.construct_solution(n)
    monkeypatch.setattr(construction, "MAX_LIST_SIZE", 0)
    assert construction.construct_solution(n).tolist() == expected


@pytest.mark.parametrize("n", [1, 4, 5, 6, 7, 8, 33, 500, 70_000])
def test_a_seed_gives_the_same_valid_board(n):
    board = bt.solve(bt.Queens(n, seed=5))
    assert type(board) is list
    assert len(board) == n
    assert is_queens_solution(board)
    assert board == bt.solve(bt.Queens(n, seed=5))
    assert n < 30 or board != bt.solve(bt.Queens(n, seed=6))


def test_seeds_reach_every_small_board():
    assert len({tuple(bt.solve(bt.Queens(7, seed=seed))) for seed in range(400)}) == 40
    assert bt.solve(bt.Queens(3, seed=1)) is None


def test_hash_collisions_between_diagonals_still_give_a_valid_board(monkeypatch):
    monkeypatch.setattr(construction, "MAX_SCALAR_ROWS", 0)
    monkeypatch.setattr(construction, "HASH_TABLE_SIZE", 64)
    assert is_queens_solution(bt.solve(bt.Queens(1000, seed=0)))


@pytest.mark.parametrize(("n", "seed"), [(33, None), (64, None), (129, None), (40, 1)])
def test_large_boards_are_listed(n, seed):
    boards = list(islice(bt.solutions(bt.Queens(n, seed=seed)), 30))
    assert len(set(map(tuple, boards))) == 30
    assert all(len(board) == n and is_queens_solution(board) for board in boards)


def test_a_huge_random_board_honors_the_timeout():
    with pytest.raises(bt.Timeout):
        bt.solve(bt.Queens(2_000_000, seed=1), timeout=0.01)


@pytest.mark.parametrize("separator", [", ", "\n"])
def test_format_integers_matches_str(separator):
    numbers = [*range(40_000), *(10**k + delta for k in range(9) for delta in (-1, 0, 1)), 10_000_005, 0]
    for offset in (0, 1):
        assert "".join(format_integers(numbers, offset, separator)) == separator.join(
            str(x + offset) for x in numbers
        )


def test_check_accepts_a_huge_board_from_solve(tmp_path):
    n = 500_006
    assert json.loads(run_backtrax("solve", "queens", n, "--json").stdout)["solution"] == bt.solve(
        bt.Queens(n)
    )
    line = run_backtrax("solve", "queens", n, "--seed", 5, "--format", "line").stdout
    assert [int(token) - 1 for token in line.split(" ")] == bt.solve(bt.Queens(n, seed=5))
    assert run_backtrax("check", "queens", n, "--answer", "-", input=line).stdout == "correct: a solution\n"
