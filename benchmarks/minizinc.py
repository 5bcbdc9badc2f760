"""backtrax against Chuffed with free search, on one random instance per family of the MiniZinc benchmarks.

    benchmarks/minizinc.py SUITE --chuffed fzn-chuffed --chuffed-library SOURCE/chuffed/flatzinc/mznlib

SUITE is a checkout of MiniZinc/minizinc-benchmarks: for MiniZinc 2.6.4, commit 26bcd0a. Each solver gets the
FlatZinc that `minizinc` compiles with its own library, one thread, and a limit on the CPU time of its whole
process, start-up included. Each of our solutions is added to the original model and verified by Chuffed.
It reads CPU times from /proc, so it needs Linux.
"""

import argparse
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMPILE_SECONDS = 20
GRACE_SECONDS = 5  # to print the best solution, which does not count as finishing
MAX_DRAWS = 3  # a family can have several models, each of which takes only some of the data files


class Result(NamedTuple):
    status: str
    """solved, optimal or unsatisfiable if the solver finished, and otherwise feasible, unknown or error."""
    seconds: float
    objective: int | None = None
    solution: str = ""

    @property
    def is_finished(self):
        return self.status in ("solved", "optimal", "unsatisfiable")

    def __str__(self):
        return (
            f"{self.status:<13} {self.seconds:5.1f} s {'' if self.objective is None else self.objective:>10}"
        )


def run_with_cpu_limit(command, seconds):
    """Return the standard output, the CPU time, and whether the process failed before the limit."""
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL)
        signal_schedule = [(seconds, signal.SIGTERM), (seconds + GRACE_SECONDS, signal.SIGKILL)]
        while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
            cpu_ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
            if (
                signal_schedule
                and sum(map(int, cpu_ticks)) / os.sysconf("SC_CLK_TCK") >= signal_schedule[0][0]
            ):
                os.kill(process.pid, signal_schedule.pop(0)[1])
            time.sleep(0.02)
        process.returncode = os.waitstatus_to_exitcode(wait_result[1])
        output.seek(0)
        return (
            output.read(),
            wait_result[2].ru_utime + wait_result[2].ru_stime,
            process.returncode and len(signal_schedule) == 2,
        )


def compile_model(configuration, sources, flatzinc_path):
    """Return whether MiniZinc compiled `sources` within the limit. A file from an earlier run is reused."""
    if not flatzinc_path.exists():
        command = ["minizinc", "-c", "--solver", configuration, "--output-mode", "dzn", "--output-objective"]
        command += ["--fzn", flatzinc_path, "--ozn", flatzinc_path.with_suffix(".ozn"), *sources]
        result = subprocess.run(
            command,
            capture_output=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (COMPILE_SECONDS, COMPILE_SECONDS)),
        )
        if result.returncode:
            flatzinc_path.write_text("")
    return flatzinc_path.stat().st_size > 0


def read_goal(flatzinc_path):
    return re.findall(r"\b(satisfy|minimize|maximize)\b[^;]*;\s*$", flatzinc_path.read_text()[-500:])[0]


def run_solver(command, flatzinc_path, seconds):
    solver_output, cpu_seconds, has_failed = run_with_cpu_limit([*command, flatzinc_path], seconds)
    if has_failed:
        return Result("error", cpu_seconds)
    is_in_time, solutions = cpu_seconds <= seconds, solver_output.split("----------\n")[:-1]
    if not solutions:
        return Result(
            "unsatisfiable" if is_in_time and "=UNSATISFIABLE=" in solver_output else "unknown", cpu_seconds
        )
    solution_data = subprocess.run(
        ["minizinc", "--ozn-file", flatzinc_path.with_suffix(".ozn"), "--soln-sep", ""],
        input=solutions[-1] + "----------\n",
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    if match := re.search(r"^_objective = (-?\d+);$", solution_data, re.MULTILINE):
        status = "optimal" if is_in_time and "\n==========" in solver_output else "feasible"
        return Result(status, cpu_seconds, int(match[1]), solution_data.replace(match[0], ""))
    return Result("solved" if is_in_time else "feasible", cpu_seconds, None, solution_data)


def find_disagreement(first, second, goal):
    """Return why the two results cannot both be right, or None."""
    for a, b in (first, second), (second, first):
        if a.status == "unsatisfiable" and b.status in ("solved", "optimal", "feasible"):
            return "one solver found a solution, and the other proved that none exists"
        sign = 1 if goal == "minimize" else -1
        if a.status == "optimal" and b.objective is not None and sign * b.objective < sign * a.objective:
            return "one solver found a better solution than the other's optimum"
    return None


class Benchmark:
    def __init__(self, options, directory):
        self.options, self.directory = options, directory
        command = [sys.executable, "-m", "backtrax", "minizinc-config"]
        self.backtrax_configuration = (
            Path(subprocess.check_output(command, text=True).strip()) / "backtrax.msc"
        )
        self.backtrax_command = [
            json.loads(self.backtrax_configuration.read_text())["executable"],
            "-f",
            "-p",
            "1",
        ]
        self.peer_configuration = directory / "chuffed.msc"
        paths = {
            "executable": str(options.chuffed.resolve()),
            "mznlib": str(options.chuffed_library.resolve()),
        }
        self.peer_configuration.write_text(
            json.dumps({"id": "chuffed", "name": "Chuffed", "version": "0", **paths})
        )

    def draw_instance(self, family):
        """Return the sources and both FlatZinc files of an instance that both libraries compile, or None."""
        rng = random.Random(f"{self.options.seed} {family.name}")
        model_files, data_files = sorted(family.glob("*.mzn")), sorted(family.rglob("*.dzn"))
        for _ in range(MAX_DRAWS if model_files else 0):
            sources = [rng.choice(model_files), *([rng.choice(data_files)] if data_files else [])]
            name = "+".join([family.name, *(source.stem for source in sources)])
            backtrax_file, peer_file = (
                self.directory / f"{name}.{solver}.fzn" for solver in ("backtrax", "chuffed")
            )
            if compile_model(self.peer_configuration, sources, peer_file):
                compile_model(self.backtrax_configuration, sources, backtrax_file)
                return sources, backtrax_file, peer_file
        return None

    def verify_solution(self, sources, result):
        """Return why the original model rejects our solution or its objective, or None."""
        with tempfile.TemporaryDirectory() as directory:
            data_path, flatzinc_path = Path(directory, "solution.mzn"), Path(directory, "solution.fzn")
            data_path.write_text(re.sub(r"^(?=\S+ =)", "constraint ", result.solution, flags=re.MULTILINE))
            if not compile_model(self.peer_configuration, [*sources, data_path], flatzinc_path):
                return "unverified: MiniZinc does not compile the model with our solution"
            check_result = run_solver([self.options.chuffed, "-f"], flatzinc_path, COMPILE_SECONDS)
        if not check_result.is_finished:
            return "unverified: Chuffed did not finish"
        if check_result.status == "unsatisfiable" or check_result.objective != result.objective:
            return f"WRONG: with our solution added, the result is {check_result}"
        return None

    def run_instance(self, sources, backtrax_path, peer_path):
        """Return both results and a list of errors."""
        goal, seconds = read_goal(peer_path), self.options.seconds
        backtrax_result = run_solver(self.backtrax_command, backtrax_path, seconds)
        peer_result = run_solver(
            [self.options.chuffed, "-f", *["-a"] * (goal != "satisfy")], peer_path, seconds
        )
        errors = (
            [f"WRONG: {cause}"] if (cause := find_disagreement(backtrax_result, peer_result, goal)) else []
        )
        if backtrax_result.solution and (violation := self.verify_solution(sources, backtrax_result)):
            errors.append(violation)
        return backtrax_result, peer_result, errors


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", type=Path)
    parser.add_argument("--chuffed", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument("--chuffed-library", type=Path, required=True, metavar="DIRECTORY")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10, help="the CPU time limit of each solver")
    parser.add_argument("--families", type=int, default=64, help="how many families to draw")
    parser.add_argument("--cache", type=Path, metavar="DIRECTORY", help="keep and reuse the FlatZinc here")
    return parser.parse_args()


def main():
    options, rows = parse_options(), []
    families = sorted(path for path in options.suite.iterdir() if path.is_dir() and path.name[0] != ".")
    random.Random(options.seed).shuffle(families)
    with tempfile.TemporaryDirectory() as directory:
        (options.cache or Path(directory)).mkdir(exist_ok=True)
        benchmark = Benchmark(options, options.cache or Path(directory))
        print(f"{'instance':<50} {'backtrax':<32} Chuffed")
        for family in families:
            if len(rows) == options.families:
                break
            if (instance := benchmark.draw_instance(family)) is None:
                print(f"{family.name:<50} skipped: MiniZinc does not compile it for Chuffed", flush=True)
                continue
            rows.append(row := benchmark.run_instance(*instance))
            name = instance[1].name.removesuffix(".backtrax.fzn")
            print(f"{name[:50]:<50} {row[0]} {row[1]}", *row[2], flush=True)
    errors = [violation for row in rows for violation in row[2]]
    wrong_count = sum(violation.startswith("WRONG") for violation in errors)
    backtrax_count, peer_count = (sum(row[index].is_finished for row in rows) for index in (0, 1))
    print(f"Of {len(rows)} instances, backtrax finished {backtrax_count} and Chuffed {peer_count}.")
    print(f"Wrong answers: {wrong_count}. Unverified solutions: {len(errors) - wrong_count}.")
    sys.exit(wrong_count > 0)


if __name__ == "__main__":
    main()
