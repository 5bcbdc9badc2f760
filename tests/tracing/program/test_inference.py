"""What the tracer infers from learners' programs: choices, pruning, solutions, state and boards."""

import re
import sys
import threading
from collections import defaultdict
from xml.etree import ElementTree

import pytest
from learner_programs import PROGRAMS, trace_program, trace_source
from traced_problems import PlainQueens

import backtrax as bt
from backtrax.tracing.program.runner import capture_output, load_program, run_program

FOUR_QUEENS_PROGRAMS = [
    "queens_recursive",
    "queens_for_else",
    "queens_flag",
    "queens_generator_expression",
    "queens_path_stack",
]


def run_with_profiler(path, program):
    """Return the output of an untraced run, and the distinct frames of each function."""
    frames = {}

    def record_frame(frame, event, argument):
        if event == "call" and frame.f_code.co_filename == str(path):
            frames.setdefault(frame.f_code.co_name, set()).add(frame)

    with capture_output() as output:
        threading.setprofile_all_threads(record_frame)
        try:
            run_program(load_program(path), program.get("call"), program.get("stdin", "").encode())
        except SystemExit:
            pass
        finally:
            threading.setprofile_all_threads(None)
    return output.getvalue(), frames


@pytest.mark.parametrize("name", PROGRAMS)
def test_counts_and_output_match_an_untraced_run(tmp_path, name):
    program, explanation = PROGRAMS[name], trace_program(tmp_path, name)
    output, frames = run_with_profiler(tmp_path / "program.py", program)
    statistics = explanation.statistics
    expected = {"calls": len(frames.get(statistics["function"], ())), "cut_off": False}
    expected |= {key: program[key] for key in ("solutions", "rejected", "calls") if key in program}
    assert {key: statistics[key] for key in expected} == expected
    assert explanation.report.execution.output == output and "error" not in statistics
    assert ElementTree.fromstring(explanation.svg()).findall(".//{*}text")


@pytest.mark.parametrize("name", FOUR_QUEENS_PROGRAMS)
def test_queens_programs_have_the_tree_of_the_equivalent_problem(tmp_path, name):
    actual, expected = (
        trace_program(tmp_path, name).report.trace,
        bt.explain(bt.Queens(4), all=True).report.trace,
    )
    assert (actual.depths, actual.statuses) == (expected.depths, expected.statuses)
    assert [choice.marks for choice in actual.choices] == [choice.marks for choice in expected.choices]


def test_first_solution_program_has_the_counts_of_explain(tmp_path):
    expected = bt.explain(PlainQueens(4)).statistics
    del expected["unpruned"]
    assert expected.items() <= trace_program(tmp_path, "queens_grid_first").statistics.items()


@pytest.mark.parametrize(
    "name", [*FOUR_QUEENS_PROGRAMS, "queens_stack", "letter_path", "parentheses", "sequences_print"]
)
def test_the_values_of_every_reason_form_a_true_statement(tmp_path, name):
    explanation = trace_program(tmp_path, name)
    statements = re.findall(r"prune .* is (?:true|false): (.*) \(line \d+\)", str(explanation))
    assert len(statements) == explanation.statistics["rejected"] > 0
    assert all(eval(statement) is True for statement in statements)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (
            "queens_recursive",
            "prune column = 3: `abs(candidate[i] - column) == row - i` is true: abs(2 - 3) == 2 - 1 (line 7)",
        ),
        ("queens_recursive", "choose column = 2; dfs(row=2); candidate = [0, 2]\n"),
        ("queens_recursive", "backtrack from column = 2; candidate = [0]\n"),
        ("queens_recursive", "solution [1, 3, 0, 2]; count = 1 (line 15)"),
        ("queens_promising_on_entry", "prune j = 1: `col[i] == col[k]` is true: 1 == 1 (line 4)"),
        ("permute_used_flags", "prune nums[i] = 7: `used[i]` is true: used[0] = True"),
        ("subset_sum", "solution [skip, 2, 3, skip]: returns 1"),
        ("subset_sum", "dead end: `total == target` is false: 4 != 5"),
        ("sudoku_exit", "prune 1 at (0, 0): `digit in board[r]` is true"),
        ("solution_class", "solution [2, 1, 3]; self.count = 2"),
        ("maze_exception", "prune (nx, ny) = (0, 2): `maze[nx][ny] == 1` is true: maze[0][2] == 1"),
        ("permutations_by_swapping", "solution [b, a, a]"),
        ("palindromes_memoized", "solution [aa, b]"),
        ("worklist_of_tuples", "solution [-1, 1, 1]; answer = 1"),
        ("prime_ring_by_swapping", "choose a[k] = 4; search(k=2); self.numbers = [1, 4, 3, 2]"),
        ("prime_ring_by_swapping", "prune a[k] = 3: `a[k - 1] + a[k] in (3, 5, 7)` is false: 1 + 3 not in"),
        ("itinerary_by_popping", "prune city = X"),
        ("itinerary_by_popping", "choose city = B; dfs(path=['S', 'B']); routes = {'S': ['X'], 'B': ['S']}"),
        ("tree_path_sum", "choose node.right = <TreeNode val=3>"),
        ("tree_path_sum", "prune node.left = None"),
        ("permutations_without_successors", "pool = [6, 7]\n│  ├─ prune cur[-1] = 6"),
        ("permutations_by_rotating", "solution [3, 1, 2]"),
        ("cells_without_a_block", "solution [skip, skip, skip, (1, 1)]"),
        ("paths_stack_of_iterators", "solution [2, 3]"),
        ("word_break_comprehension", "solution [cats, and]"),
        ("word_break_comprehension", "is false: text.startswith('cats', 3) = False"),
        ("queens_last_level_test", "solution [2, 4, 1, 3]"),
    ],
)
def test_text_names_the_choice_the_condition_and_the_state_change(tmp_path, name, line):
    assert line in str(trace_program(tmp_path, name))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("queens_stack", [". . Q .", "Q . . .", ". . . Q", ". Q . ."]),
        ("queens_grid_first", [". . Q .", "Q . . .", ". . . Q", ". Q . ."]),
        ("sudoku_scan", ["1 2   3 4", "3 4   1 2", "", "2 1   4 3", "4 3   2 1"]),
        ("word_search", ["A B1 C2", "S  F E3"]),
        ("maze_exception", ["1 . #", "2 # .", "3 4 5"]),
        ("maze_with_solution_matrix", ["1 2 #", "# 3 #", "# 4 5"]),
        ("latin_square_by_copying", ["1 2 3", "2 3 1", "3 1 2"]),
        ("queens_last_level_test", [". Q . .", ". . . Q", "Q . . .", ". . Q ."]),
    ],
)
def test_board_at_the_first_solution(tmp_path, name, rows):
    lines = str(trace_program(tmp_path, name)).partition("solution [")[2].splitlines()[1:]
    assert [line.strip("│ ") for line in lines[: len(rows)]] == rows


def test_permutations_with_a_difference_constraint_get_no_board(tmp_path):
    source = PROGRAMS["sequences_print"]["source"].replace(
        "not in sequence", "not in sequence and abs(i - n) != 9"
    )
    assert trace_source(tmp_path, source, stdin="4 4").report.board is None


def test_missing_undo_is_visible_in_the_state(tmp_path):
    source = PROGRAMS["team_split"]["source"].replace("        visited[i] = False\n", "")
    text = str(trace_source(tmp_path, source, stdin=PROGRAMS["team_split"]["stdin"]))
    assert "backtrack from i = 1\n" in text and "visited = [True, True, True, False]" in text


def test_explaining_a_condition_has_no_side_effects():
    def search(depth, seen, tickets):
        if depth == 2:
            return 1
        count = 0
        for value in range(3):
            if value == 2 or seen[value] or -1 in tickets or calls.append(value):
                continue
            seen[value] = True
            count += search(depth + 1, seen, iter([7, -1]))
            seen[value] = False
        return count

    calls, expected_seen, seen = [], defaultdict(bool), defaultdict(bool)
    expected = search(0, expected_seen, iter([])), calls[:]
    calls.clear()
    result = bt.trace(search, 0, seen, iter([])).report.result
    assert (result.value, calls, seen) == (*expected, expected_seen)
    assert sys.monitoring.get_tool(4) is None


def test_the_outer_search_is_preferred_to_its_subroutine(tmp_path):
    source = """
def fill(i):
    return 1 if i == 0 else fill(i - 1) + fill(i - 1)
def choose(depth):
    if depth == 1:
        print(fill(3))
        return
    for i in range(2):
        choose(depth + 1)
choose(0)
"""
    assert trace_source(tmp_path, source).statistics["function"] == "choose"
    assert trace_source(tmp_path, source, function="fill").statistics["calls"] == 30
