import json

import pytest
from support import run_backtrax

FILES = {
    "corner": "8\n1 0 0 0 0 0 0 0\n",
    "blocked": "*....\n..*..\n.....\n.....\nQ....\n",
    "clash": "Q...\n....\n..Q.\n....\n",
    "one": "BABB\nBBBB\nCCDD\nCCDD\n",
    "two": "AABB\nAABB\nCCDD\nCCDD\n",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


def test_contest_input_is_read_from_a_pipe():
    assert run_backtrax("count", "queens", "-", input=FILES["corner"]).stdout == "4\n"


def test_given_queens_that_attack_are_named():
    result = run_backtrax("solve", "queens", "clash")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert "(2, 2) shares a diagonal with (0, 0)" in result.stderr


def test_solve_reports_whether_the_regions_solution_is_unique():
    result = run_backtrax("solve", "regions", "one")
    assert (result.stdout, result.stderr) == ("[1, 3, 0, 2]\n", "backtrax: the solution is unique\n")
    assert json.loads(run_backtrax("solve", "regions", "two", "--json").stdout)["unique"] is False


def test_check_reads_an_answer_drawn_over_the_region_letters():
    result = run_backtrax("check", "regions", "one", "--answer", "-", input="BQBB\nBBBQ\nQCDD\nCCQD\n")
    assert result.stdout == "correct: a solution\n"
