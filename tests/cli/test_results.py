import json
import subprocess
import sys
from itertools import islice

import pytest
from support import is_queens_solution, run_backtrax

import backtrax as bt
from backtrax.problems import catalogue
from backtrax.problems.latin import latin

PROBLEM_SOURCE = """
import backtrax as bt

class Bits(bt.Problem):
    def __init__(self, n, symbols=(0, 1)):
        print("making", n)
        self.n, self.symbols = n, symbols
    def candidates(self, path): return self.symbols
    def is_solution(self, path): return len(path) == self.n

class Maximize(Bits):
    def cost(self, path): return -sum(path)

def seats(n):
    m = bt.Model()
    guests = ["Ann", "Bo\\x1b[2J", "C\\u00e9", 4, None, (1, 2), 7, 8]
    m.add(bt.all_different(m.variables("seat", n, guests[:n])))
    return m

ready = seats(2)

if __name__ == "__main__":
    raise SystemExit("not a script")
"""


@pytest.fixture
def problem_file(tmp_path):
    (tmp_path / "mine.py").write_text(PROBLEM_SOURCE)
    return tmp_path / "mine.py"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("count queens 8", "92\n"),
        ("count Queens 08 --unique", "12\n"),
        ("count queens 3", "0\n"),
        ("list queens 0", "[]\n"),
        ("list queens 4", "[1, 3, 0, 2]\n[2, 0, 3, 1]\n"),
        ("list queens 4 --unique", "[1, 3, 0, 2]\n"),
        ("list queens 4 --limit 1", "[1, 3, 0, 2]\n"),
        ("list queens 4 --format line", "2 4 1 3\n3 1 4 2\n"),
        ("list queens 4 --format rows", "2\n4\n1\n3\n\n3\n1\n4\n2\n"),
        ("list --format GRID queens 4", ".Q..\n...Q\nQ...\n..Q.\n\n..Q.\nQ...\n...Q\n.Q..\n"),
        ("solve queens 4", "[1, 3, 0, 2]\n"),
        ("solve queens 0", "[]\n"),
    ],
)
def test_standard_output_contains_only_the_result(arguments, expected):
    result = run_backtrax(*arguments.split())
    assert (result.returncode, result.stdout, result.stderr) == (0, expected, "")


@pytest.mark.parametrize("command_name", ["list", "solve"])
def test_no_solution_exits_with_status_1(command_name):
    result = run_backtrax(command_name, "queens", 3)
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("count queens 14", 0, {"count": 365_596, "engine": "lanes"}),
        ("count queens 18 --threads 2", 0, {"count": 666_090_624, "engine": "lanes", "threads": 2}),
        ("solve queens 4", 0, {"solution": [1, 3, 0, 2]}),
        ("solve queens 3", 1, {"solution": None}),
        ("list queens 4", 0, {"solutions": [[1, 3, 0, 2], [2, 0, 3, 1]], "count": 2, "complete": True}),
        ("list queens 4 --limit 1", 0, {"solutions": [[1, 3, 0, 2]], "complete": False}),
        ("list queens 2", 1, {"solutions": [], "count": 0, "complete": True}),
    ],
)
def test_json_is_one_object(arguments, status, expected):
    result = run_backtrax(*arguments.split(), "--json")
    report = json.loads(result.stdout)
    assert result.returncode == status
    assert {key: report[key] for key in expected} == expected
    assert report["seconds"] >= 0


def test_kernel_solutions_are_listed_in_every_format():
    boards = list(bt.solutions(bt.Queens(13)))[:50_001]
    arguments = ["list", "queens", 13, "--limit", 50_001]
    assert run_backtrax(*arguments).stdout == "".join(f"{board}\n" for board in boards)
    assert json.loads(run_backtrax(*arguments, "--json").stdout)["solutions"] == boards
    lines = run_backtrax(*arguments, "--format", "line").stdout.splitlines()
    assert [[int(token) - 1 for token in line.split(" ")] for line in lines] == boards
    grids = run_backtrax(*arguments, "--format", "grid").stdout.split("\n\n")
    assert [[row.index("Q") for row in grid.splitlines()] for grid in grids] == boards


def test_solve_writes_a_huge_board():
    board = json.loads(run_backtrax("solve", "queens", 50_000).stdout)
    assert len(board) == 50_000
    assert is_queens_solution(board)


@pytest.mark.parametrize(
    "arguments", ["count queens 8", "count queens 10 --unique", "list queens 8", "solve queens 16"]
)
def test_a_small_job_loads_no_compiler(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "backtrax", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert "llvmlite" not in imports


def test_output_of_user_code_is_kept_out_of_the_result(problem_file):
    result = run_backtrax("list", f"{problem_file}:Bits", 2, "[5, -7]", "--format", "line")
    assert (result.stdout, result.stderr) == ("5 5\n5 -7\n-7 5\n-7 -7\n", "making 2\n")


def test_the_cost_is_in_the_json(problem_file):
    report = json.loads(run_backtrax("solve", f"{problem_file}:Maximize", 3, "--json").stdout)
    assert (report["solution"], report["cost"]) == ([1, 1, 1], -3)


def test_a_model_loads_from_a_function_an_object_or_standard_input(problem_file):
    assert run_backtrax("count", f"{problem_file}:seats", 4).stdout == "24\n"
    assert (
        run_backtrax("solve", f"{problem_file}:ready").stdout
        == "{'seat[0]': 'Ann', 'seat[1]': 'Bo\\x1b[2J'}\n"
    )
    assert run_backtrax("count", "-:seats", 3, input=PROBLEM_SOURCE).stdout == "6\n"


def test_a_models_values_from_the_kernel_stay_text(problem_file):
    report = json.loads(run_backtrax("list", f"{problem_file}:seats", 8, "--json").stdout)
    assert (report["engine"], len(report["solutions"])) == ("lanes", 40_320)
    assert list(report["solutions"][-1].values()) == [8, 7, [1, 2], None, 4, "Cé", "Bo\x1b[2J", "Ann"]
    lines = run_backtrax(
        "list", f"{problem_file}:seats", 8, "--format", "line", env={"PYTHONIOENCODING": "ascii"}
    ).stdout
    assert lines.splitlines()[-1] == r"8 7 (1, 2) None 4 C\xe9 Bo\x1b[2J Ann"


def test_a_problem_file_with_crlf_and_a_bom_imports_a_sibling_module(tmp_path):
    (tmp_path / "beside.py").write_text(PROBLEM_SOURCE)
    (tmp_path / "my file.py").write_bytes(b"\xef\xbb\xbf# caf\xc3\xa9\r\nfrom beside import Bits\r\n")
    assert run_backtrax("count", f"{tmp_path}/my file.py:Bits", 3).stdout == "8\n"


@pytest.mark.parametrize("format_name", ["list", "line", "rows"])
def test_a_grid_from_the_kernel_is_written_row_by_row(format_name):
    lines = run_backtrax("list", "latin", 5, "--limit", 3000, "--format", format_name).stdout
    squares = [solution["cell"] for solution in islice(bt.solutions(latin(5)), 3000)]
    rows = [[" ".join(map(str, row)) for row in square] for square in squares]
    expected = {
        "list": "".join(f"{square}\n" for square in squares),
        "line": "".join(" ".join(solution) + "\n" for solution in rows),
        "rows": "\n".join("\n".join(solution) + "\n" for solution in rows),
    }
    assert lines == expected[format_name]


def test_problems_lists_the_whole_catalogue():
    result = run_backtrax("problems")
    assert result.returncode == 0, result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()] == list(catalogue.ENTRIES)


@pytest.mark.parametrize("engine", ["walk", "tables", "lanes", "propagate"])
@pytest.mark.parametrize(
    ("command_name", "key"), [("count", "count"), ("list", "count"), ("estimate", "solutions")]
)
def test_engine_option_selects_the_engine(command_name, key, engine):
    report = json.loads(run_backtrax(command_name, "queens", 6, "--engine", engine, "--json").stdout)
    assert (report[key], report["engine"]) == (4, engine)


def test_estimate_of_over_4300_digits_is_printed(tmp_path):
    (tmp_path / "wide.py").write_text(
        "import backtrax as bt\nm = bt.Model()\nm.variables('x', 5000, range(10))"
    )
    assert f"1{'0' * 5000}\n" in run_backtrax("estimate", "wide.py:m", cwd=tmp_path).stdout
    assert f": 1{'0' * 5000}," in run_backtrax("estimate", "wide.py:m", "--json", cwd=tmp_path).stdout
