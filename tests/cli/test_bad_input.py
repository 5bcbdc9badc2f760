import pytest
from support import run_backtrax

from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu

FILES = {
    "mine.py": """\
import sys, backtrax as bt
class ReturnsNone(bt.Queens):
    def promising(self, path, column):
        column not in path
class Fails(bt.Queens):
    def promising(self, path, column):
        raise OSError("two\\nlines \\x1b[2J")
class Quits(bt.Queens):
    def is_solution(self, path):
        sys.exit(0)
class Half(bt.Problem):
    def candidates(self, path): return []
def number(): return 3
def model(): return bt.Model()
""",
    "broken.py": "x = 1\ndef f(:\n",
}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("count queens -1", "must be 0 or more, not -1"),
        ("solve queens 2.5", "must be an integer, not 2.5"),
        ("list queens eight", "not 'eight'"),
        ("count queens", "as in: queens 8"),
        ("count queens 8 9", "too many"),
        ("count queens 33", "at most 32"),
        ("solve queens 1000000000000", "at most 100,000,000"),
        ("solve queens 20000 --format grid", "up to 10,000"),
        ("count quens 8", "Did you mean queens?"),
        ("count zebra", "`backtrax problems` lists them"),
        ("count", "PROBLEM"),
        ("cont queens 8", "Did you mean 'count'?"),
        ("count queens 8 --thread 2", "'--threads'?"),
        ("count queens 8 --threads 0", "threads must be 1 or more"),
        ("count queens 8 --engine fast", "engine must be one of"),
        ("count queens 8 --timeout nan", "timeout must be"),
        ("list queens 8 --limit -1", "--limit must be"),
        ("list queens 8 --format csv", "csv"),
        ("list queens 8 --format line --json", "leave out --format"),
        ("count absent.py:Name", "cannot read absent.py: No such file"),
        ("count mine.py", "it defines ReturnsNone, Fails"),
        ("count mine.py:ReturnsNon 4", "Did you mean ReturnsNone?"),
        ("count mine.py:ReturnsNone 4", "ReturnsNone.promising (mine.py, line 3) returned None"),
        ("list mine.py:Fails 4 --json", r"mine.py, line 7: OSError: two lines \x1b[2J"),
        ("count mine.py:Quits 4", "mine.py, line 10: SystemExit"),
        ("count mine.py:Half", "is_solution"),
        ("count mine.py:number", "gives int"),
        ("list mine.py:model --format grid", "is for boards"),
        ("count mine.py:model --unique", "symmetries"),
        ("count broken.py:f", "broken.py, line 2: SyntaxError"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_with_status_2(tmp_path, arguments, message):
    for name, source in FILES.items():
        (tmp_path / name).write_text(source)
    result = run_backtrax(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr


def test_an_unsupported_target_is_rejected():
    unsupported_target = next(
        name for name, target in TARGETS.items() if detect_cpu().find_missing_features(target)
    )
    result = run_backtrax("count", "queens", 8, env={"BACKTRAX_TARGET": unsupported_target})
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(f"backtrax: BACKTRAX_TARGET={unsupported_target} needs")
