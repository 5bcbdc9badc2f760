"""`backtrax trace`."""

import json

import pytest
from learner_programs import PROGRAMS
from support import run_backtrax


@pytest.fixture
def directory(tmp_path):
    """Holds a program and its input as a Windows editor saves them."""
    source = PROGRAMS["queens_recursive"]["source"]
    (tmp_path / "queens.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "input.txt").write_text("4\n", encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "invalid.py").write_text("def dfs(:\n")
    return tmp_path


def test_json_is_the_only_output(directory):
    result = run_backtrax("trace", "queens.py", "--input", "input.txt", "--json", cwd=directory)
    counts = {"tried": 60, "placed": 16, "rejected": 44, "dead_ends": 4, "backtracks": 16, "solutions": 2}
    assert json.loads(result.stdout) == counts | {
        "cut_off": False,
        "function": "dfs",
        "calls": 17,
        "max_depth": 4,
    }


def test_text_reads_standard_input_and_shows_the_output(directory):
    output = run_backtrax("trace", "queens.py", "--lang", "ko", cwd=directory, input="4\n").stdout
    assert "선택 취소 column = 2" in output and "출력:\n  2\n" in output


def test_crash_writes_the_page_and_warns(directory):
    arguments = "--input", "input.txt", "--call", "dfs(0, (1,))", "-o", "page.html"
    result = run_backtrax("trace", "queens.py", *arguments, cwd=directory)
    assert result.returncode == 0 and "crashed at line 19: AttributeError" in result.stderr
    assert "is_available" in (directory / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.py", "cannot read missing.py"),
        ("invalid.py", "invalid.py, line 1: SyntaxError"),
        ("queens.py --input input.txt -o input.txt", "it is an input"),
        ("queens.py --input input.txt -o page.pdf", ".html"),
        ("queens.py --input input.txt --call dfs(", "SyntaxError"),
    ],
)
def test_invalid_input_prints_one_line(directory, arguments, cause):
    result = run_backtrax("trace", *arguments.split(), cwd=directory)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (
        2,
        "",
        1,
    ) and cause in result.stderr
