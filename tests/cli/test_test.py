import csv
import json
import shlex
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support import COMMAND, run_backtrax

COMBINATIONS = """\
n = int(input())
def dfs(start, path):
    if len(path) == 2:
        print(*path)
        return
    for i in range(start, n):
        dfs(i + 1, path + [i])
dfs(0, [])
"""
SHORT_RANGE = COMBINATIONS.replace("start, n)", "start, min(n, 3))")
FILES = {
    "correct.py": COMBINATIONS,
    "short.py": COMBINATIONS.replace("start, n)", "start, n - 1)"),
    "reversed.py": COMBINATIONS.replace("range(start, n)", "reversed(range(start, n))"),
    "reference.py": "from itertools import *\nfor pair in combinations(range(int(input())), 2): print(*pair)",
    "generator.py": "import sys\nprint(sys.argv[2])",
    "cases/large.in": "\ufeff4\r\n",
    "cases/large.out": "\ufeff0 1\r\n0 2\r\n0 3\r\n1 2\r\n1 3\r\n2 3\r\n",
    "cases/small.in": "3",
    "cases/small.out": "0 1\n0 2\n1 2",
    "cases/empty.in": "1\n",
    "cases/empty.out": "",
}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_files(FILES)


def run_json(arguments):
    process = run_backtrax("test", *shlex.split(arguments), "--json")
    return process.returncode, json.loads(process.stdout)


def test_correct_program_passes_every_case():
    status, fields = run_json("correct.py --cases cases")
    assert (status, fields["verdict"], fields["passed"], fields["counterexample"]) == (0, "correct", 3, None)
    assert "line" not in fields


def test_smallest_failing_case_is_diagnosed_and_traced():
    status, fields = run_json("short.py --cases cases -o page.html")
    assert (status, fields["counterexample"], fields["actual"]) == (1, "3\n", "0 1\n")
    assert (fields["line"], fields["cause"]) == (6, "range too short")
    url = urlsplit(fields["trace"])
    assert (url.path, url.fragment) == (str(Path("page.html").absolute()), "call=1&line=6")
    assert "range(start, n - 1)" in Path("page.html").read_text(encoding="utf-8")


def test_generator_finds_the_smallest_failing_size():
    write_files({"late.py": SHORT_RANGE})
    status, fields = run_json(
        "late.py --reference reference.py --generator generator.py --seeds 1 --no-diagnosis"
    )
    assert (status, fields["counterexample"], fields["total"]) == (1, "4\n", 4)


def test_extra_seeds_find_a_smaller_failing_input():
    write_files(
        {
            "generator.py": "import sys\nprint({'11': 2, '21': 1, '31': 4}.get(''.join(sys.argv[1:]), 9))",
            "late.py": SHORT_RANGE,
        }
    )
    arguments = "late.py --reference reference.py --generator generator.py --seeds 1 --no-diagnosis"
    assert run_json(arguments)[1]["case"] == "seed 3, size 1"


def test_order_matters_unless_unordered():
    assert "--unordered" in run_json("reversed.py --cases cases --no-diagnosis")[1]["message"]
    assert run_json("reversed.py --cases cases --unordered")[0] == 0


def test_custom_checker_decides_and_explains():
    checker = "import sys\n_, actual, expected = (open(name).read() for name in sys.argv[1:])\n"
    write_files({"checker.py": checker + "if len(actual) != len(expected): sys.exit('bad length')"})
    assert run_json("reversed.py --cases cases --checker checker.py")[0] == 0
    fields = run_json("short.py --cases cases --checker checker.py --no-diagnosis")[1]
    assert fields["message"] == "the checker rejects the output: 'bad length'"


def test_function_is_called_and_compared_with_a_script():
    write_files(
        {
            "function.py": "def solution(n):\n    print('debug')\n    return comb(n, 2)",
            "script.py": "n = int(input())\nprint(n * (n - 1) // 2)",
        }
    )
    arguments = "function.py --reference script.py --generator generator.py --seeds 1 --sizes 2-3"
    assert run_json(f"{arguments} --call solution")[1]["passed"] == 2
    assert "--call solution" in run_json(arguments)[1]["notes"][0]


def test_report_in_korean():
    report = run_backtrax("test", "short.py", "--cases", "cases", "--lang", "ko").stdout
    assert report.startswith("오답: ") and "short.py 6번째 줄: 반복 범위가 짧음" in report


def test_class_is_graded_with_scores_and_flags():
    table = r"print({1: '', 3: '0 1\n0 2\n1 2', 4: '0 1\n0 2\n0 3\n1 2\n1 3\n2 3'}[int(input())])"
    submissions = {
        "=ann/a.py": COMBINATIONS,
        "bob/b.py": "# mine\n" + COMBINATIONS.replace("path", "chosen"),
        "cy/main.py": FILES["short.py"],
        "dee/d.py": table,
        "eve/notes.txt": "",
    }
    write_files({f"class/{name}": source for name, source in submissions.items()})
    process = run_backtrax("test", "--each", "*", "--cases", "../cases", "-o", "grades.csv", cwd="class")
    rows = csv.DictReader(Path("class/grades.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["file"], row["verdict"], row["score"], row["line"], row["flags"]) for row in rows] == [
        ("'=ann", "correct", "100.0", "", "duplicate of bob"),
        ("bob", "correct", "100.0", "", "duplicate of =ann"),
        ("cy", "wrong", "33.3", "6", ""),
        ("dee", "correct", "100.0", "", "hard-coded outputs"),
        ("eve", "unreadable", "0.0", "", ""),
    ]
    assert process.returncode == 1


@pytest.mark.parametrize("command", ["test --cases cases", "check queens --sizes 1"])
def test_interrupted_grading_keeps_the_finished_rows(command):
    write_files({"class/a.py": "print(1)", "class/b.py": "import time; time.sleep(60)"})
    arguments = [*command.split(), "--each", "class", "-o", "grades.csv", "--time-limit", "60"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE) as process:
        assert b"a.py" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    assert Path("grades.csv").read_text(encoding="utf-8").splitlines()[1].startswith("class/a.py,")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--cases cases", "expected one PROGRAM"),
        ("correct.py --reference reference.py", "expected either --cases"),
        ("absent.py --cases cases", "cannot read absent.py"),
        ("correct.py --cases absent", "absent is not a directory"),
        ("correct.py --cases partial", "add 1.out"),
        (
            "correct.py --reference reference.py --generator broken.py",
            "the generator failed with seed 1, size 1",
        ),
        ("correct.py --cases cases --checker broken.py", "--checker rejects the expected output"),
        ("correct.py --cases cases --call 'f('", "not a Python expression"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    write_files({"partial/1.in": "1", "broken.py": "1 / 0"})
    process = run_backtrax("test", *shlex.split(arguments))
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (2, "", 1)
    assert message in process.stderr
