"""`backtrax explain`, and `solve -o`."""

import json
import os
import pty
import re
import resource
import subprocess
from contextlib import suppress

import pytest
from support import COMMAND, run_backtrax

import backtrax as bt


def test_text_and_json_match_the_library():
    explanation = bt.explain(bt.Queens(5), all=True, lang="ko")
    assert run_backtrax("explain", "queens", 5, "--all", "--lang", "KO").stdout == f"{explanation}\n"
    assert (
        json.loads(run_backtrax("explain", "queens", 5, "--all", "--json").stdout) == explanation.statistics
    )


def test_output_is_ascii_if_the_encoding_lacks_box_drawing():
    output = run_backtrax("explain", "queens", 4, "--no-pruning", env={"PYTHONIOENCODING": "cp1252"}).stdout
    assert output.isascii() and "\\u" not in output and "|  |  |  +- place (3, 2)" in output


@pytest.mark.parametrize("no_color", ["", "1"])
def test_terminal_output_has_color_unless_no_color_is_set(no_color):
    master_descriptor, slave_descriptor = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", "NO_COLOR": no_color, "PYTHONIOENCODING": "utf-8"}
    output = b""
    with subprocess.Popen([*COMMAND, "explain", "queens", "4"], stdout=slave_descriptor, env=environment):
        os.close(slave_descriptor)
        with suppress(OSError):
            while chunk := os.read(master_descriptor, 4096):
                output += chunk
    os.close(master_descriptor)
    assert output.decode().count("♛") == 2 + 3 + 4
    assert bool(re.search(rb"\x1b\[[\d;]*[34]\d", output)) == (not no_color)


def test_page_is_small_and_deterministic(tmp_path):
    result = run_backtrax(
        "explain", "queens", 8, "--all", "-o", tmp_path / "a.HTML", env={"PYTHONHASHSEED": "7"}
    )
    page = (tmp_path / "a.HTML").read_bytes()
    assert (result.returncode, result.stdout) == (0, "")
    assert page == bt.explain(bt.Queens(8), all=True).html().encode() and len(page) < 1_000_000


def test_truncated_trace_prints_a_warning(tmp_path):
    result = run_backtrax("explain", "queens", 8, "--limit", 50, "-o", tmp_path / "tree.svg", "--json")
    assert json.loads(result.stdout)["cut_off"] and "Cut off" in result.stderr


def test_solve_writes_the_board_only_if_there_is_a_solution(tmp_path):
    file = tmp_path / "board.svg"
    assert run_backtrax("solve", "queens", 4, "-o", file).stdout == "[1, 3, 0, 2]\n"
    assert run_backtrax("solve", "queens", 3, "-o", file).returncode == 1
    assert file.read_text(encoding="utf-8") == bt.draw(bt.Queens(4), [1, 3, 0, 2]).svg()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("explain queens 4 -o page.pdf", ".html"),
        ("explain queens 4 -o nowhere/page.html", "nowhere"),
        ("explain queens 4 --lang fr", "must be en or ko"),
        ("explain queens 4 --limit 0", "limit must be 1 or more"),
        ("solve queens 4 -o board.pdf", ".svg"),
        ("solve queens 5000 -o board.svg", "up to 1,000"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_no_file(arguments, cause, tmp_path):
    result = run_backtrax(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_failed_write_preserves_the_existing_file(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    file = tmp_path / "page.html"
    file.write_text("mine")
    environment = {"PYTHONDONTWRITEBYTECODE": "1"}
    result = run_backtrax("explain", "queens", 4, "-o", file, preexec_fn=limit_file_size, env=environment)
    assert result.returncode == 4 and "page.html" in result.stderr
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "mine")


def test_save_preserves_symlinks_and_file_mode(tmp_path):
    file, link = tmp_path / "trace.txt", tmp_path / "link.txt"
    file.touch(0o600)
    link.symlink_to(file)
    (explanation := bt.explain(bt.Queens(4))).save(link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600
    assert file.read_text(encoding="utf-8") == f"{explanation}\n"
