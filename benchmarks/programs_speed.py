"""Time `backtrax run` on the programs in `programs/`, beside CPython, PyPy and C. It takes about 3 minutes.

Each figure is the wall-clock time of a whole process on one core. `pypy3` and `gcc` are used if they are on
PATH. Give names of programs as arguments to time only those.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

PROGRAM_DIRECTORY = Path(__file__).with_name("programs")
RUN_COMMAND = [Path(sys.executable).with_name("backtrax"), "run"]
TRIVIAL_INPUTS = {
    "queens_recursive": "1\n",
    "sudoku_exit": "0 0 0 0 0 0 0 0 0\n" * 9,
    "team_split": "2\n0 1\n1 0\n",
}
"""For the programs that have a C translation. The time on these is subtracted to get that of the search."""
SHORT_PROGRAMS = {
    "no search": "print(1)\n",
    "a tiny search": "def f(n):\n    return n and f(n - 1) + 1\nprint(f(9))\n",
    "not compilable": "def f(n):\n    return eval('1') if n == 0 else f(n - 1) + f(n - 1)\nprint(f(16))\n",
}


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    output_digest: str


def measure(command: list[object], input_path: Path, run_count: int = 1) -> Measurement:
    """Return the fastest of `run_count` runs."""
    measurements = []
    for _ in range(run_count):
        with input_path.open() as stdin, tempfile.TemporaryFile() as stdout:
            start_time = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=stdout)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start_time
            if process.returncode:
                sys.exit(f"{command} failed")
            stdout.seek(0)
            digest = hashlib.file_digest(stdout, "sha256").hexdigest()
        measurements.append(Measurement(seconds, usage.ru_maxrss / 1024, digest))
    return min(measurements)


def compare_interpreters(paths: list[Path]) -> dict[str, Measurement]:
    print("| Program | CPython | PyPy | First run | Cached | vs CPython | vs PyPy | MB | CPython's MB |")
    print("|---" * 9 + "|")
    results, speedups = {}, []
    for path in paths:
        input_path = path.with_suffix(".in")
        cpython = measure([sys.executable, path], input_path)
        pypy_seconds = measure(["pypy3", path], input_path).seconds if shutil.which("pypy3") else float("nan")
        first = measure([*RUN_COMMAND, path], input_path)
        results[path.stem] = cached = measure([*RUN_COMMAND, path], input_path, 3)
        if not cpython.output_digest == first.output_digest == cached.output_digest:
            sys.exit(f"{path.name}: the output differs from CPython's")
        speedups.append((cpython.seconds / cached.seconds, pypy_seconds / cached.seconds))
        times = " | ".join(
            f"{seconds:.2f}" for seconds in (cpython.seconds, pypy_seconds, first.seconds, cached.seconds)
        )
        ratios = " | ".join(f"{speedup:.1f}x" for speedup in speedups[-1])
        print(
            f"| `{path.stem}` | {times} | {ratios} | {cached.megabytes:.0f} | {cpython.megabytes:.0f} |",
            flush=True,
        )
    means = " | ".join(f"{geometric_mean(column):.1f}x" for column in zip(*speedups, strict=True))
    print(f"| Geometric mean | | | | | {means} | | |\n")
    return results


def compare_with_c(results: dict[str, Measurement], directory: Path) -> None:
    print("| Search alone | C | backtrax | Ratio |\n|---|---|---|---|")
    for name in results.keys() & TRIVIAL_INPUTS.keys():
        path, executable, trivial_path = PROGRAM_DIRECTORY / name, directory / name, directory / "trivial.in"
        subprocess.run(["gcc", "-O2", "-o", executable, path.with_suffix(".c")], check=True)
        c_run = measure([executable], path.with_suffix(".in"), 3)
        if c_run.output_digest != results[name].output_digest:
            sys.exit(f"{name}.c: the output differs from CPython's")
        trivial_path.write_text(TRIVIAL_INPUTS[name])
        seconds = (
            results[name].seconds - measure([*RUN_COMMAND, path.with_suffix(".py")], trivial_path, 3).seconds
        )
        print(f"| `{name}` | {c_run.seconds:.3f} | {seconds:.3f} | {seconds / c_run.seconds:.2f} |")


def compare_short_programs(directory: Path) -> None:
    print("\n| Program | CPython | backtrax | Difference |\n|---|---|---|---|")
    for description, source in SHORT_PROGRAMS.items():
        path = directory / "short.py"
        path.write_text(source)
        expected, actual = (
            measure([*command, path], path, 5).seconds for command in ([sys.executable], RUN_COMMAND)
        )
        print(f"| {description} | {expected:.3f} | {actual:.3f} | {actual - expected:+.3f} |")


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        # Unbuffered output would slow CPython down, and without bytecode files backtrax would start slowly.
        for variable_name in "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE":
            os.environ.pop(variable_name, None)
        os.environ["BACKTRAX_CACHE"] = str(directory / "cache")
        path = directory / "warm_up.py"
        path.write_text(SHORT_PROGRAMS["a tiny search"].replace("9", "8"))
        seconds = measure([*RUN_COMMAND, "--report", path], path).seconds
        print(f"The first compilation, with the runtime's: {seconds:.2f} s\n")
        results = compare_interpreters(
            [
                path
                for path in sorted(PROGRAM_DIRECTORY.glob("*.py"))
                if path.stem in sys.argv[1:] or not sys.argv[1:]
            ]
        )
        if shutil.which("gcc"):
            compare_with_c(results, directory)
        compare_short_programs(directory)


if __name__ == "__main__":
    main()
