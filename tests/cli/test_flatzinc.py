"""`fzn-backtrax`, and the other commands on a FlatZinc file."""

import json
import signal
import subprocess
import sys
from itertools import combinations

import pytest
from support import run_backtrax

COMMAND = [sys.executable, "-m", "backtrax.cli.flatzinc"]
PAIRS = """
var 1..3: x; var 1..3: y; var 1..5: hidden; var bool: b :: output_var = true;
array [1..2] of var int: xs :: output_array([0..0, 1..2]) = [x, y];
constraint int_lt(x, y);
"""
SOLUTIONS = [f"b = true;\nxs = array2d(0..0, 1..2, [{x}, {y}]);\n" for x, y in [(1, 2), (1, 3), (2, 3)]]


@pytest.fixture
def write_model(tmp_path):
    def write(text):
        (path := tmp_path / "model.fzn").write_text(text)
        return path

    return write


def run_solver(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=60)


def format_pigeonhole(goal):
    """Return a model that no solver finishes: 40 distinct values, and 39 unless `spare` is 1."""
    lines = ["var 0..1: spare :: output_var;", *(f"var 1..40: x{k};" for k in range(40))]
    lines += [f"constraint int_lin_ne([1, -1], [x{a}, x{b}], 0);" for a, b in combinations(range(40), 2)]
    lines += [f"constraint int_lin_le([1, -1], [x{k}, spare], 39);" for k in range(40)]
    return "\n".join([*lines, goal])


@pytest.mark.parametrize(
    ("options", "expected_count", "expected_status"),
    [([], 1, ""), (["-a"], 3, "==========\n"), (["-n", "2"], 2, ""), (["-a", "-n", "9"], 3, "==========\n")],
)
def test_solutions_are_distinct_in_their_outputs(write_model, options, expected_count, expected_status):
    result = run_solver(*options, write_model(PAIRS + "solve satisfy;"))
    *solutions, status = result.stdout.split("----------\n")
    assert len(solutions) == len(set(solutions) & set(SOLUTIONS)) == expected_count
    assert (status, result.stderr, result.returncode) == (expected_status, "", 0)


def test_an_optimum_is_followed_by_the_completion_line(write_model):
    result = run_solver(write_model(PAIRS + "solve maximize x;"))
    assert result.stdout == SOLUTIONS[2] + "----------\n==========\n"


@pytest.mark.parametrize("goal", ["satisfy", "minimize x"])
def test_unsatisfiability_is_no_error(write_model, goal):
    result = run_solver("-a", write_model(f"{PAIRS} constraint int_lt(y, x); solve {goal};"))
    assert (result.stdout, result.returncode) == ("=====UNSATISFIABLE=====\n", 0)


def test_a_timeout_never_looks_finished(write_model):
    result = run_solver("-t", "1", write_model(format_pigeonhole("solve minimize spare;")))
    assert (result.stdout, result.returncode) == ("=====UNKNOWN=====\n", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_a_terminated_search_has_printed_its_improving_solutions(write_model):
    search = "int_search([spare], input_order, indomain_max, complete)"
    path = write_model(format_pigeonhole(f"solve :: {search} minimize spare;"))
    with subprocess.Popen(
        [*COMMAND, "-i", "-t", "60000", path], stdout=subprocess.PIPE, text=True
    ) as process:
        assert [process.stdout.readline() for _ in range(2)] == ["spare = 1;\n", "----------\n"]
        process.send_signal(signal.SIGTERM)
        assert (process.stdout.read(), process.wait()) == ("", 0)


def test_bad_input_gets_one_line(write_model):
    result = run_solver(path := write_model("var 1..3: x;\nconstraint int_le(x, y);\nsolve satisfy;"))
    assert (result.stdout, result.returncode) == ("", 2)
    assert result.stderr == f"backtrax: {path}, line 2: 'y' is not declared\n"


def test_the_other_commands_take_flatzinc(write_model):
    path = write_model(PAIRS + "solve maximize x;")
    assert run_backtrax("count", path).stdout == "3\n"
    result = json.loads(run_backtrax("solve", path, "--json").stdout)
    assert (result["solution"], result["cost"], result["proved"]) == ({"b": True, "xs": [[2, 3]]}, 2, True)
    solutions = json.loads(run_backtrax("list", path, "--json").stdout)["solutions"]
    assert sorted(solution["xs"] for solution in solutions) == [[[1, 2]], [[1, 3]], [[2, 3]]]
