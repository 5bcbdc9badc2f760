"""Every search here would run for days, so termination shows that it was stopped."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest
from support import COMMAND, is_queens_solution, run_backtrax

INFINITE_LOOP_SOURCE = """
import backtrax as bt
class InfiniteLoop(bt.Queens):
    def promising(self, path, column):
        while True:
            try:
                sum(range(1000))
            except Exception:
                pass
class OneThenNone(bt.Queens):
    def candidates(self, path): return range(10**15)
    def promising(self, path, column): return column == 0
"""


@contextmanager
def start_command(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    environment = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "100", "NO_COLOR": ""}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(terminal, pattern):
    screen = b""
    with suppress(OSError):
        while not re.search(pattern, screen.decode(errors="ignore")):
            screen += os.read(terminal, 4096)
    return screen.decode(errors="ignore")


@pytest.mark.parametrize("extra_options", [[], ["--json"], ["--unique"]])
def test_a_timeout_prints_no_count(extra_options):
    result = run_backtrax("count", "queens", 26, "--timeout", 0.4, *extra_options)
    assert (result.returncode, result.stdout) == (3, "")
    assert result.stderr == "backtrax: timed out after 0.4 s, before the search ended\n"


def test_a_timeout_interrupts_an_infinite_loop_in_user_code():
    assert (
        run_backtrax("count", "-:InfiniteLoop", 4, "--timeout", 0.2, input=INFINITE_LOOP_SOURCE).returncode
        == 3
    )


def test_a_timeout_interrupts_a_blocked_write():
    with start_command("list", "queens", 24, "--timeout", 0.8) as process:
        assert process.wait(30) == 3


def test_a_stopped_json_list_is_marked_incomplete():
    result = run_backtrax("list", "-:OneThenNone", 1, "--json", "--timeout", 0.3, input=INFINITE_LOOP_SOURCE)
    report = json.loads(result.stdout)
    assert (result.returncode, report["solutions"], report["complete"]) == (3, [[0]], False)


def test_a_solution_is_flushed_while_the_search_continues(tmp_path):
    (tmp_path / "stuck.py").write_text(INFINITE_LOOP_SOURCE)
    with start_command("list", "stuck.py:OneThenNone", 1, "--timeout", 30, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"[0]\n"
        assert process.poll() is None


def test_a_closed_pipe_exits_without_an_error_message():
    with start_command("list", "queens", 24) as process:
        assert is_queens_solution(json.loads(process.stdout.readline()))
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command_name", ["count", "list"])
def test_a_full_disk_is_not_a_success(command_name):
    with open("/dev/full", "w") as full_device:
        result = run_backtrax(command_name, "queens", 8, stdout=full_device, stderr=subprocess.PIPE)
    assert result.returncode == 4
    assert "No space left" in result.stderr


def test_a_terminal_shows_progress_and_ctrl_c_prints_no_count():
    terminal, child_terminal = pty.openpty()
    with start_command("count", "queens", 23, "--timeout", 40, stderr=child_terminal) as process:
        os.close(child_terminal)
        assert re.search(r"\d%, \d+ s so far, about .* left", read_until(terminal, "about .* left"))
        process.send_signal(signal.SIGINT)
        remaining_output = read_until(terminal, "interrupted")
        assert (process.wait(30), process.stdout.read()) == (130, b"")
        assert "\x1b[?25h" in remaining_output, "the cursor is shown again"
    os.close(terminal)


def test_a_pipe_shows_no_progress():
    assert "%" not in run_backtrax("count", "queens", 24, "--timeout", 1.4).stderr


def test_solve_draws_a_small_board_on_a_terminal():
    terminal, child_terminal = pty.openpty()
    with start_command("solve", "queens", 4, stdout=child_terminal):
        os.close(child_terminal)
        rows = re.sub(r"\x1b\[[\d;]*m", "", read_until(terminal, r"2\]")).splitlines()
    os.close(terminal)
    assert [len(row.rstrip()) // 3 for row in rows[:4]] == [1, 3, 0, 2]
    assert rows[4] == "[1, 3, 0, 2]"
