import csv
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from checker.queens_programs import ENDINGS, build_source
from support import COMMAND, run_backtrax

PYTHON = shlex.join([sys.executable, "-S"])
CORRECT_SOURCE = build_source("sets", prompt="Enter n: ")
ONE_DIAGONAL_SOURCE = build_source("flat", "abs(board[r] - col)", "col - board[r]")
C_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
int n, col[20], total;
void place(int row) {
    if (row == n) { total++; return; }
    for (col[row] = 0; col[row] < n; col[row]++) {
        int ok = 1;
        for (int r = 0; r < row; r++) if (col[r] == col[row] || abs(col[r] - col[row]) == row - r) ok = 0;
        if (ok) place(row + 1);
    }
}
int main() { printf("N? "); scanf("%d", &n); place(0); printf("Total: %d\n", total); return 11; }
"""


@pytest.fixture(autouse=True)
def change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize(
    ("text", "status", "line"),
    [
        ("[1, 3, 0, 2]", 0, "correct: a solution"),
        ("3", 1, "wrong: it counts 3, but there are 2"),
        ("\x1b]0;1 or 2\x07", 2, "unreadable: "),
    ],
)
def test_exit_status_matches_the_verdict(text, status, line):
    result = run_backtrax("check", "queens", 4, "--answer", "-", input=text)
    assert (result.returncode, result.stderr) == (status, "")
    assert result.stdout.startswith(line)
    assert "\x1b" not in result.stdout


def test_json_gives_the_smallest_failing_n_and_the_cause(tmp_path):
    (tmp_path / "my solver.py").write_text(ONE_DIAGONAL_SOURCE)
    result = run_backtrax(
        "check", "queens", "--program", f"{PYTHON} 'my solver.py'", "--sizes", "1-5", "--json"
    )
    fields = json.loads(result.stdout)
    assert (result.returncode, fields["verdict"], fields["form"]) == (1, "wrong", "count")
    assert (fields["smallest_failing_n"], fields["causes"]) == (2, ["only one diagonal direction checked"])
    assert ONE_DIAGONAL_SOURCE.splitlines()[fields["line"] - 1].endswith("col - board[r] == row - r:")
    assert [run["n"] for run in fields["runs"]] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("read_expression", "options"),
    [
        ("__import__('sys').argv[1]", ["--program", f"{PYTHON} mine.py {{n}}"]),
        ("input() and input()", ["--program", "mine.py", "--input", r"1\n{n}"]),
    ],
)
def test_n_may_be_an_argument_or_follow_other_input(read_expression, options, tmp_path):
    (tmp_path / "mine.py").write_text(build_source("sets").replace("input('')", read_expression))
    result = run_backtrax("check", "queens", "--sizes", "4,6", *options)
    assert result.stdout.startswith("correct: right for n = 4, 6\n"), result.stdout


def test_each_grades_programs_with_any_name_and_behavior(tmp_path):
    sources = {
        "=1+1.py": (CORRECT_SOURCE, "correct"),
        "-c {n} $(touch mine);@x 'a\".py": (ONE_DIAGONAL_SOURCE, "wrong"),
        "김.py": (CORRECT_SOURCE + "input('Press Enter to exit')", "correct"),
        "exits.py": (
            build_source("sets", ending="print(found[0]) if found else exit('No solution')"),
            "correct",
        ),
        "notes.py.txt": ("", "unreadable"),
        "greeting.py": ("print('hello')", "unreadable"),
        "asks twice.py": ("input(); input()", "crashed"),
        "raises.py": (CORRECT_SOURCE + "raise KeyError('\\x1b[2J')", "crashed"),
        "killed.py": ("import os; os.kill(os.getpid(), 9)", "crashed"),
        "floods.py": ("print('x' * 2_000_000)", "too much output"),
        "parent.py": (
            "import subprocess\n"
            "print(subprocess.Popen(['sleep', '60']).pid, file=open('child', 'w'), flush=True)\n"
            + build_source("sets", print_board="print(b)", ending=ENDINGS["one"]),
            "correct",
        ),
    }
    for name, (source, _) in sources.items():
        (tmp_path / name).write_text(source, encoding="utf-8")
    result = run_backtrax(
        "check", "queens", "--each", "*.py*", "--sizes", "3-4", "--output-limit", 1, "-o", "marks.csv"
    )
    assert (result.returncode, result.stdout) == (1, "")
    csv_text = (tmp_path / "marks.csv").read_text(encoding="utf-8")
    assert csv_text.startswith("\ufefffile,")
    rows = list(csv.reader(csv_text.splitlines()[1:]))
    assert [row[1] for row in rows] == [sources[name][1] for name in sorted(sources)]
    assert [row[0] for row in rows[:2]] == ["'-c {n} $(touch mine);'@x 'a\".py", "'=1+1.py"]
    assert "\x1b" not in csv_text
    assert not (tmp_path / "mine").exists()
    assert wait_until(lambda: not is_running(int((tmp_path / "child").read_text())))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c_is_compiled_and_a_nonzero_status_alone_is_not_a_crash(tmp_path):
    (tmp_path / "a.c").write_text(C_SOURCE)
    (tmp_path / "b.c").write_text(C_SOURCE.replace("total++;", "total++"))
    result = run_backtrax("check", "queens", "--each", "a.c", "b.c", "--sizes", "1-8")
    correct_row, failing_row = csv.DictReader(result.stdout.splitlines())
    assert (correct_row["verdict"], correct_row["largest_correct_n"], failing_row["verdict"]) == (
        "correct",
        "8",
        "crashed",
    )
    assert failing_row["message"].startswith("compilation failed")


def test_report_in_korean(tmp_path):
    (tmp_path / "mine.py").write_text(build_source("path", "path.pop()", "pass"))
    report = run_backtrax("check", "queens", "--program", "mine.py", "--sizes", "4-6", "--lang", "ko").stdout
    assert report.startswith("오답: n = 4: 해를 0개 찾았지만 실제로는 2개입니다\n")
    assert "번째 줄: 상태를 복원하지 않음" in report


def test_infinite_loop_times_out():
    result = run_backtrax(
        "check", "queens", "--program", "sh -c 'while :; do sleep 1; done'", "--time-limit", 0.1
    )
    assert result.returncode == 1
    assert result.stdout.startswith("timeout: at n = 1, it was still running after 0.1 s")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_kills_the_running_program(signal_number, tmp_path):
    arguments = ["check", "queens", "--program", "sh -c 'echo $$ > pid; exec sleep 60'", "--time-limit", "60"]
    pid = tmp_path / "pid"
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert wait_until(lambda: pid.exists() and pid.read_text())
        process.send_signal(signal_number)
        assert (process.wait(20), process.stdout.read()) == (128 + signal_number, b"")
    assert not is_running(int(pid.read_text()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("queens 8", "nothing to check"),
        ("queens 8 --answer absent", "cannot read absent: No such file"),
        ("queens 8 --anwser x", "Did you mean '--answer'?"),
        ("queens --program ./absent", "cannot run ./absent"),
        ("queens --program 'cc a.c && ./a.out'", "not run by a shell"),
        ("""queens --each . --program 'sh -c "cat {file}"'""", "could run as code"),
        ("queens --program true --sizes 8-4", "--sizes takes"),
        ("queens --each '*.py'", "no file matches *.py"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    result = run_backtrax("check", *shlex.split(arguments))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_single_board_with_count_one_suggests_expect_one():
    arguments, answer_text = ["check", "queens", 4, "--answer", "-"], "Found 1 solution: [1, 3, 0, 2]"
    assert "--expect one" in run_backtrax(*arguments, input=answer_text).stdout
    assert run_backtrax(*arguments, "--expect", "one", input=answer_text).returncode == 0
