import json
import random

from sudokus import format_line, format_rows, generate_solution
from support import run_backtrax

import backtrax as bt
from backtrax.parallel.instances import MAX_FIRST_PASS_SOLUTIONS

BOARD = generate_solution(random.Random(6), 9)
EASY, SOLVED = "..." + format_line(BOARD)[3:], format_line(BOARD)
CONFLICTING = "55" + "." * 79
MULTIPLE_SOLUTIONS = "Small\n1234" + "." * 12


def run_sudoku(command, lines, *options):
    return run_backtrax(command, "sudoku", "-", *options, input="\n".join(lines))


def test_solve_keeps_the_order_and_the_position_of_a_puzzle_without_solution():
    result = run_sudoku("solve", [EASY] * 4000 + [CONFLICTING, EASY, "Small", "1234341221434.21"])
    assert result.stdout.splitlines() == [SOLVED] * 4000 + ["no solution", SOLVED, "1234341221434321"]
    assert result.returncode == 1
    assert "number 4,001" in result.stderr


def test_a_single_puzzle_without_solution_has_its_line_and_its_reason():
    result = run_sudoku("solve", [CONFLICTING])
    assert (result.returncode, result.stdout) == (1, "no solution\n")
    assert "5 is twice in a row, at r1c1 and r1c2" in result.stderr


def test_results_before_invalid_input_are_kept_and_marked_incomplete():
    result = run_sudoku("solve", [EASY] * 40 + [CONFLICTING, EASY[1:]], "--json")
    answer = json.loads(result.stdout)
    assert (answer["solutions"], answer["complete"]) == ([SOLVED] * 40 + [None], False)
    assert result.returncode == 2
    assert result.stderr.startswith("backtrax: standard input, line 42: found 80 cells")


def test_every_output_format_round_trips():
    assert run_sudoku("solve", [EASY] * 40, "--format", "rows").stdout == "\n".join(
        ["\n".join([*format_rows(BOARD), ""])] * 40
    )


def test_count_and_list_answer_each_puzzle():
    assert run_sudoku("count", [EASY, CONFLICTING, MULTIPLE_SOLUTIONS]).stdout == "1\n0\n12\n"
    records = json.loads(
        run_sudoku("list", [EASY, CONFLICTING, MULTIPLE_SOLUTIONS], "--json", "--limit", 5).stdout
    )["solutions"]
    assert records[:2] == [[SOLVED], []]
    assert len(set(records[2])) == 5


def test_check_distinguishes_zero_one_and_multiple_solutions():
    result = run_sudoku("check", [EASY, CONFLICTING, MULTIPLE_SOLUTIONS], "--json")
    assert (result.returncode, json.loads(result.stdout)["solutions"]) == (1, ["one", "none", "several"])


def test_check_accepts_what_solve_writes(tmp_path):
    puzzles = [EASY, MULTIPLE_SOLUTIONS, "11" + "." * 14, MULTIPLE_SOLUTIONS]
    (tmp_path / "answer").write_text(run_sudoku("solve", puzzles).stdout)
    assert run_sudoku("check", puzzles, "--answer", tmp_path / "answer").stdout == "correct: 4 answers\n"


def test_check_finds_each_error_in_an_answer(tmp_path):
    answers = [SOLVED, "no solution", "no solution", EASY, SOLVED[::-1], SOLVED[3] * 3 + SOLVED[3:]]
    (tmp_path / "answer").write_text("\n".join(answers))
    result = run_sudoku("check", [EASY, CONFLICTING] + [EASY] * 5, "--answer", tmp_path / "answer")
    errors = [
        "5 of 7",
        "3: it does have",
        "4: r1c1 is empty",
        "5: the given",
        "twice in a row",
        "7: it has no",
    ]
    assert all(error in line for error, line in zip(errors, result.stdout.splitlines(), strict=True))
    assert result.returncode == 1


def test_check_takes_the_options_of_the_problem(tmp_path):
    (tmp_path / "answer").write_text("WORDRDWOOWDRDROW\n" * 2 + "no solution")
    lines = ["WORD" + "." * 12] * 2 + ["WW" + "." * 14]
    result = run_sudoku("check", lines, "--symbols", "word", "--answer", tmp_path / "answer")
    assert result.stdout == "correct: 3 answers\n"


def test_check_takes_one_file_with_puzzle_and_solution_columns(tmp_path):
    (path := tmp_path / "both.csv").write_text(f"quizzes,solutions\n{EASY.replace('.', '0')},{SOLVED}\n")
    assert run_backtrax("check", "sudoku", path, "--answer", path).stdout == "correct: 1 answer\n"


def generate_sparse_puzzles():
    """Return puzzles with from one to thousands of solutions."""
    rng = random.Random(3)
    return [
        "".join("." if rng.random() < blank_rate else digit for digit in SOLVED)
        for blank_rate in [0.3, 0.55, 0.6] * 12 + [0.66] * 4
    ]


def test_a_long_listing_has_one_order_for_every_limit_and_target(monkeypatch):
    puzzles, limit = ["." * 81, SOLVED], MAX_FIRST_PASS_SOLUTIONS + 500
    [boards, _] = json.loads(run_sudoku("list", puzzles, "--json", "--limit", 2 * limit).stdout)["solutions"]
    assert len(set(boards)) == 2 * limit
    assert all(bt.Sudoku(board).conflict is None for board in boards[::20])
    monkeypatch.setenv("BACKTRAX_TARGET", "portable")
    report = json.loads(run_sudoku("list", puzzles, "--json", "--limit", limit).stdout)
    assert (report["target"], report["solutions"]) == ("portable", [boards[:limit], [SOLVED]])


def test_many_solutions_are_counted_and_listed_as_by_propagation():
    puzzles = generate_sparse_puzzles()
    report = json.loads(run_sudoku("list", puzzles, "--json", "--engine", "propagate").stdout)
    expected = list(map(sorted, report["solutions"]))
    counts = list(map(len, expected))
    assert min(counts) == 1
    assert max(counts) > MAX_FIRST_PASS_SOLUTIONS
    assert json.loads(run_sudoku("count", puzzles, "--json").stdout)["counts"] == counts
    assert (
        list(map(sorted, json.loads(run_sudoku("list", puzzles, "--json").stdout)["solutions"])) == expected
    )
    limited_listings = json.loads(run_sudoku("list", puzzles, "--json", "--limit", 7).stdout)["solutions"]
    assert [
        len(set(first_solutions) & set(all_solutions))
        for first_solutions, all_solutions in zip(limited_listings, expected, strict=True)
    ] == [min(count, 7) for count in counts]
