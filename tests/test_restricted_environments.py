"""Environments without a home directory, free disk space or a Unicode console."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from support import COMMAND, run_backtrax

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, or prctl")
requires_posix = pytest.mark.skipif(
    os.name != "posix", reason="needs a POSIX terminal, shell or list of users"
)

NO_HOME = """
import os, pwd
pwd.getpwuid = {}.__getitem__
os.environ.clear()
"""
NO_EXECUTABLE_MEMORY = """
import ctypes, sys
if ctypes.CDLL(None).prctl(65, 1, 0, 0, 0):  # PR_SET_MDWE, which systemd's MemoryDenyWriteExecute sets
    sys.exit(77)
"""


def run_after_prelude(prelude, arguments, **options):
    script = f"{prelude}\nfrom backtrax.cli.main import main\nmain()"
    command = [sys.executable, "-c", script, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


@requires_posix
def test_counting_needs_no_home_directory_or_path_and_writes_no_file(tmp_path):
    result = run_after_prelude(NO_HOME, "count queens 15", cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("2279184\n", "")
    assert list(tmp_path.iterdir()) == []


@requires_posix
def test_without_a_home_directory_a_long_count_warns_that_it_is_not_saved():
    prelude = NO_HOME + "from backtrax.checkpoint import manager\nmanager.AUTOMATIC_DELAY_SECONDS = 0"
    prelude += "\nfrom backtrax.engines import bitset\nbitset.MAX_PYTHON_NODES = bitset.MIN_PYTHON_NODES = 0"
    result = run_after_prelude(prelude, "count queens 17")
    assert result.stdout == "95815104\n"
    assert result.stderr.count("not saved, since there is no home directory") == 1


@requires_linux
def test_forbidden_executable_memory_is_reported():
    result = run_after_prelude(NO_EXECUTABLE_MEMORY, "count queens 15")
    if result.returncode == 77:
        pytest.skip("needs Linux 6.3")
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot allocate executable memory" in result.stderr


@pytest.mark.parametrize(("encoding", "lang", "token"), [("cp1252", "en", "prune"), ("cp949", "ko", "가지")])
def test_an_explanation_fits_a_narrow_console(encoding, lang, token):
    arguments = ["explain", "queens", 4, "--lang", lang]
    result = run_backtrax(*arguments, env={"PYTHONIOENCODING": encoding}, encoding=encoding)
    assert (result.returncode, result.stderr) == (0, "")
    assert token in result.stdout
    assert not re.search(r"\\[ux]\w\w", result.stdout)


@pytest.mark.parametrize("arguments", ["--help", "list permutations 여왕,왕", "count 여왕"])
def test_unencodable_characters_do_not_crash(arguments):
    result = run_backtrax(*arguments.split(), env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert re.search(r"Usage|\\uc5ec\\uc655", result.stdout + result.stderr)
    assert "Traceback" not in result.stderr


@requires_linux
@pytest.mark.parametrize(
    "arguments", ["--help", "--version", "explain queens 4", "solve sudoku ...42...13....3."]
)
def test_a_full_disk_has_its_own_status(arguments):
    with open("/dev/full", "w") as full_device:
        result = run_backtrax(*arguments.split(), stdout=full_device, stderr=subprocess.PIPE)
    assert result.returncode == 4
    assert re.fullmatch("backtrax: .*No space left on device\n", result.stderr)


@requires_linux
@pytest.mark.parametrize(("redirection", "status"), [(">&-", 4), ("2>&-", 1), ("2>/dev/full", 1)])
def test_a_closed_stream_changes_neither_the_result_nor_its_status(redirection, status):
    command = ["sh", "-c", f'"$@" solve queens 3 {redirection}', "sh", *COMMAND]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (status, "")
    assert "Traceback" not in result.stderr


@requires_posix
@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_disables_terminal_color(no_color):
    parent_terminal, child_terminal = os.openpty()
    run_backtrax(
        "solve", "queens", 4, stdout=child_terminal, env={"NO_COLOR": no_color, "TERM": "xterm-256color"}
    )
    os.close(child_terminal)
    terminal_output = b""
    with open(parent_terminal, "rb", 0) as terminal, suppress(OSError):  # Linux ends a terminal with an error
        while chunk := terminal.read(4096):
            terminal_output += chunk
    assert b"[1, 3, 0, 2]" in terminal_output
    assert bool(re.search(rb"\x1b\[[\d;]*[34]\d[;m]", terminal_output)) == (not no_color)


def test_a_problem_file_in_utf_16_is_named_in_its_error(tmp_path):
    (tmp_path / "mine.py").write_text("import backtrax", encoding="utf-16")  # as PowerShell's > saves it
    result = run_backtrax("count", "mine.py:Mine", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (
        2,
        "backtrax: mine.py is not plain text: save it as UTF-8\n",
    )
