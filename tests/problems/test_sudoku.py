import hashlib
import json
import pickle
import random
from itertools import batched, islice

import numpy as np
import pytest
from sudokus import (
    add_random_clue,
    format_line,
    format_rows,
    generate_solution,
    is_valid_solution,
    remove_clues,
)
from support import ROOT

import backtrax as bt
from backtrax.engines.dfs import run_dfs
from backtrax.parallel import instances as parallel_instances
from backtrax.parallel.context import SearchContext

DATA = ROOT.parent / "shared" / "data" / "sudoku"


def generate_puzzles(rng, size, clue_fraction, count):
    random_puzzles = [remove_clues(rng, generate_solution(rng, size), clue_fraction) for _ in range(count)]
    return [
        add_random_clue(rng, puzzle, size) if i % 3 == 0 else puzzle
        for i, puzzle in enumerate(random_puzzles)
    ]


@pytest.fixture(scope="module")
def solved_puzzles():
    rng = random.Random(2)
    mixed_puzzles = (
        generate_puzzles(rng, 4, 0.2, 50)
        + generate_puzzles(rng, 6, 0.4, 50)
        + generate_puzzles(rng, 9, 0.5, 40)
    )
    return [(puzzle, list(run_dfs(puzzle))) for puzzle in map(bt.Sudoku, mixed_puzzles)]


def test_dfs_finds_valid_boards(solved_puzzles):
    assert {0, 1, 2, 3} <= {len(boards) for _, boards in solved_puzzles}
    assert all(
        is_valid_solution(board, puzzle.givens) for puzzle, boards in solved_puzzles for board in boards
    )
    assert sum(1 for _ in run_dfs(bt.Sudoku([0] * 16))) == 288


def test_the_kernel_agrees_with_dfs(solved_puzzles, simd_target):
    problems = [puzzle for puzzle, _ in solved_puzzles]
    assert list(bt.count_each(problems)) == [len(boards) for _, boards in solved_puzzles]
    assert list(bt.count_each(problems, limit=2)) == [min(len(boards), 2) for _, boards in solved_puzzles]
    for solution, (_, boards) in zip(bt.solve_each(problems), solved_puzzles, strict=True):
        assert solution in (boards or [None])


@pytest.mark.parametrize("max_few_solutions", [1, 3, 128])
def test_count_list_and_solve_agree_with_dfs(solved_puzzles, max_few_solutions, monkeypatch):
    monkeypatch.setattr(parallel_instances, "MAX_FEW_SOLUTIONS", max_few_solutions)
    for puzzle, boards in solved_puzzles[::9]:
        assert bt.count(puzzle) == len(boards)
        assert sorted(bt.solutions(puzzle)) == boards
        assert bt.solve(puzzle) in (boards or [None])


def test_instances_that_the_kernel_abandons_keep_their_order(solved_puzzles, monkeypatch):
    monkeypatch.setattr(parallel_instances, "FAILURE_BUDGET", 0)
    monkeypatch.setattr(parallel_instances, "MAX_FIRST_PASS_SOLUTIONS", 2)
    sample = solved_puzzles[::5]
    for threads in (1, 3):
        assert list(bt.count_each([problem for problem, _ in sample], threads=threads)) == [
            len(boards) for _, boards in sample
        ]


def test_hard_instances_are_listed_without_being_counted(solved_puzzles, monkeypatch):
    monkeypatch.setattr(parallel_instances, "FAILURE_BUDGET", 0)
    context, streamed_count = SearchContext(threads=1), 0
    for problem, boards in solved_puzzles[::5]:
        [(batch, result)] = parallel_instances.solve_batches(
            [problem.instance], context, 4000, is_listing=True
        )
        [chunks] = parallel_instances.list_solutions_by_instance(batch, result, context)
        assert sorted(map(list, batched(b"".join(chunks), batch.width, strict=True))) == boards
        streamed_count += result.counts[0] == parallel_instances.MAX_FIRST_PASS_SOLUTIONS
    assert streamed_count


@pytest.mark.parametrize(("size", "clue_fraction"), [(9, 0.25), (16, 0.45), (25, 0.53)])
def test_results_do_not_depend_on_lanes_threads_or_adjacent_puzzles(size, clue_fraction, monkeypatch):
    monkeypatch.setattr(parallel_instances, "FAILURE_BUDGET", 3 * size**4)  # so that some go to a race
    rng = random.Random(size)
    problems = [bt.Sudoku(remove_clues(rng, generate_solution(rng, size), clue_fraction)) for _ in range(40)]
    individual_solutions = [bt.solve(problem) for problem in problems]
    assert all(
        is_valid_solution(board, problem.givens)
        for board, problem in zip(individual_solutions, problems, strict=True)
    )
    monkeypatch.setenv("BACKTRAX_TARGET", "portable")
    monkeypatch.setattr(parallel_instances, "CHUNK_BUDGET", 0)
    assert list(bt.solve_each(problems, threads=3)) == individual_solutions


def test_an_infinite_stream_has_bounded_read_ahead():
    puzzle, read_count = bt.Sudoku("...42...13....3."), 0

    def generate_forever():
        nonlocal read_count
        while read_count := read_count + 1:
            yield puzzle

    assert len(list(islice(bt.solve_each(generate_forever(), threads=1), 10))) == 10
    assert read_count < 100_000


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_count_times_out_after_yielding_the_earlier_results(threads, monkeypatch):
    monkeypatch.setattr(parallel_instances, "MAX_FIRST_PASS_SOLUTIONS", 100)
    board = generate_solution(random.Random(0), 9)
    bt.solve(bt.Sudoku(board))
    counts = bt.count_each([bt.Sudoku(board), bt.Sudoku([0] * 81)], timeout=0.5, threads=threads)
    assert next(counts) == 1
    with pytest.raises(bt.Timeout):
        next(counts)


def test_a_puzzle_may_be_text_or_numbers():
    puzzle = generate_puzzles(random.Random(3), 9, 0.4, 2)[1]
    nested_rows = [puzzle[i : i + 9] for i in range(0, 81, 9)]
    input_forms = [
        puzzle,
        nested_rows,
        np.array(nested_rows),
        np.array(puzzle),
        [digit or None for digit in puzzle],
        format_rows(puzzle),
    ]
    input_forms += [
        format_line(puzzle),
        list(format_line(puzzle)),
        [list(row) for row in format_rows(puzzle)],
    ]
    assert [bt.Sudoku(input_form).givens for input_form in input_forms] == [puzzle] * len(input_forms)
    for invalid_puzzle in (
        puzzle[1:],
        [10, *puzzle[1:]],
        nested_rows[1:],
        [format_line(puzzle)] * 2,
        "puzzles.txt",
    ):
        with pytest.raises(ValueError):
            bt.Sudoku(invalid_puzzle)


def test_a_puzzle_can_be_sent_to_another_process():
    puzzle = bt.Sudoku("...42...13....3.")
    assert bt.solve(pickle.loads(pickle.dumps(puzzle))) == bt.solve(puzzle)


def test_a_subclass_with_another_rule_is_searched_by_that_rule():
    class Cornered(bt.Sudoku):
        def promising(self, path, digit):
            return super().promising(path, digit) and (len(path) != 15 or digit == path[0] == 3)

    assert bt.solve(Cornered([0] * 16))[::15] == [3, 3]


def test_explain_names_the_conflicting_square():
    report = str(bt.explain(bt.Sudoku("....1.........2.")))
    assert "(0, 1) shares a box with the 1 at (1, 0)" in report
    assert "(0, 0) shares a column with the 1 at (1, 0)" in report


@pytest.mark.skipif(not DATA.exists(), reason="the public puzzles are not available")
def test_public_files_match_their_published_answers():
    for name, expected in json.loads((DATA / "answers.json").read_text()).items():
        problems = list(bt.Sudoku.read(DATA / name))
        assert (len(problems), problems[0].size) == (expected["puzzles"], expected["size"]), name
        if expected["size"] == 25:
            continue
        boards = list(bt.solve_each(problems))
        text = "\n".join(
            problem.line(board) for problem, board in zip(problems, boards, strict=True) if board
        )
        assert all(boards) == expected["solvable"]
        assert expected.get("solution", text) == text
        assert expected.get("solutions_sha256") in (None, hashlib.sha256(text.encode()).hexdigest())
        if "counts" in expected:
            assert list(bt.count_each(problems)) == expected["counts"]
