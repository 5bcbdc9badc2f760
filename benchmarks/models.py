"""Models beside Python's other constraint tools: one thread, model building included, every answer checked.

Each measurement is a process of its own, which reports the CPU seconds after its imports and a warm-up.
"Whole process" rows are wall-clock time. The peers run in an interpreter that has ortools and xcover.
"""

import argparse
import ast
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import models_backtrax
from timing import time_command

DIRECTORY = Path(__file__).resolve().parent
BACKTRAX_COMMAND = [sys.executable, DIRECTORY / "models_backtrax.py"]

PEERS_BY_FAMILY = {  # the fastest peer for each family, and the target ratio
    "queens": ("xcover", 10),
    "langford": ("xcover", 10),
    "latin": ("pywrapcp", 10),
    "costas": ("pywrapcp", 2),
    "magic": ("pywrapcp", 2),
    "golomb": ("cpsat", 2),
}
SEQUENCES_BY_FAMILY = {  # the OEIS sequence, and the solutions that each of its counts stands for
    "queens": ("A000170", 1),
    "superqueens": ("A051223", 1),
    "torus": ("A051906", 1),
    "langford": ("A014552", 2),
    "latin": ("A002860", 1),
    "costas": ("A008404", 1),
    "magic": ("A006052", 8),
    "golomb": ("A003022", 1),
}
DEFAULT_ROWS = (
    "queens14 langford12 latin5 costas11 magic4 golomb11 superqueens17 torus17 board1000 rota seating money"
)


class Benchmark:
    def __init__(self, shared: Path, peers: Path | None, runs: int, limit: float) -> None:
        self.shared, self.peers, self.runs, self.limit = shared, peers, runs, limit
        self.miss_count = 0

    def find_row(self, name: str) -> Callable[[], None] | None:
        family = name.rstrip("0123456789")
        if size := name.removeprefix(family):
            methods_by_family = dict.fromkeys(PEERS_BY_FAMILY, self.compare_with_peer) | dict.fromkeys(
                models_backtrax.VARIANT_RULES, self.time_queens_variant
            )
            method = self.time_single_board if family == "board" else methods_by_family.get(family)
            return method and partial(method, family, int(size))
        return (
            partial(self.compare_optimization, name)
            if name in models_backtrax.OPTIMIZATION_CASES
            else {"money": self.time_first_run}.get(name)
        )

    def compare_with_peer(self, family: str, n: int) -> None:
        peer, target_ratio = PEERS_BY_FAMILY[family]
        verify_result = partial(self.verify_result, family, n)
        command = [self.peers, self.shared / "yardstick/peers.py", peer, f"{family}{n}"]
        peer_seconds = self.peers and verify_result(*self.run_measurement(*command))
        for model in [family, *[f"{family}-catalogue"] * (f"{family}-catalogue" in models_backtrax.MODELS)]:
            seconds = verify_result(
                *self.run_measurement(*BACKTRAX_COMMAND, model, n, runs=self.runs + 1)
            )  # one fills the cache
            label = f"{family} {n}" + (", the catalogue's model" if model != family else "")
            self.report_ratio(label, seconds, peer, peer_seconds, target_ratio)

    def time_queens_variant(self, family: str, n: int) -> None:
        timing = time_command([*BACKTRAX_COMMAND, family, n, "--cold"], runs=self.runs)
        self.report_limit(
            f"{family} {n}, whole process",
            self.verify_result(family, n, _parse_output(timing.output)[0], timing.seconds),
            1,
        )

    def time_single_board(self, _: str, n: int) -> None:
        board, seconds = self.run_measurement(*BACKTRAX_COMMAND, "board", n)
        lines = [{column + slope * row for row, column in enumerate(board)} for slope in (0, 1, -1)]
        _verify(sorted(board) == list(range(n)) and all(len(line) == n for line in lines), "the board")
        self.report_limit(f"one board of {n}", seconds, 1)

    def time_first_run(self) -> None:
        timings = []
        for _ in range(self.runs):
            with tempfile.TemporaryDirectory() as cache_directory:
                command = [sys.executable, "-m", "backtrax", "solve", "cryptarithm", "SEND+MORE=MONEY"]
                timings.append(time_command(command, environment={"BACKTRAX_CACHE": cache_directory}))
        _verify(all(timing.output == "9567 + 1085 = 10652" for timing in timings), "SEND+MORE")
        self.report_limit("SEND+MORE, whole first run", min(timings).seconds, 0.5)

    def compare_optimization(self, name: str) -> None:
        data, compute_score = (
            models_backtrax.OPTIMIZATION_CASES[name].data(),
            models_backtrax.OPTIMIZATION_CASES[name].compute_score,
        )
        commands = {"backtrax": [*BACKTRAX_COMMAND, name]}
        if self.peers:
            commands["cpsat"] = [self.peers, DIRECTORY / "models_cpsat.py", name, json.dumps(data)]
        first_seconds, best_results, optima = {}, [], set()
        for tool, command in commands.items():
            (assignment, _), first_seconds[tool] = self.run_measurement(*command, 0)
            _verify(compute_score(data, assignment) is not None, f"{tool}'s first {name}")
            (assignment, is_proved), seconds = self.run_measurement(*command, self.limit, runs=1)
            _verify((score := compute_score(data, assignment)) is not None, f"{tool}'s best {name}")
            best_results.append(
                f"{tool} {score} {'proved in' if is_proved else 'unproved at'} {seconds:.2f} s"
            )
            optima |= {score} if is_proved else set()
        _verify(len(optima) <= 1, f"one optimum of the {name}")
        self.report_ratio(
            f"{name}, a first solution", first_seconds["backtrax"], "cpsat", first_seconds.get("cpsat"), 1
        )
        print(
            f"{f'{name}, the {models_backtrax.OPTIMIZATION_CASES[name].goal}':<36}{'; '.join(best_results)}",
            flush=True,
        )

    def run_measurement(self, *command: Any, runs: int | None = None) -> tuple[Any, float]:
        outputs = (
            subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout
            for _ in range(runs or self.runs)
        )
        return min(map(_parse_output, outputs), key=lambda result: result[1])

    def verify_result(self, family: str, n: int, result: Any, seconds: float) -> float:
        sequence_id, symmetry_count = SEQUENCES_BY_FAMILY[family]
        if family == "golomb":
            distances = {b - a for a in result for b in result if a < b}
            _verify(len(result) == n and len(distances) == n * (n - 1) // 2, f"the ruler {result}")
            result = max(distances)
        _verify(
            result == symmetry_count * _read_published_counts(self.shared)[sequence_id]["values"][str(n)],
            f"{family} {n}",
        )
        return seconds

    def report_ratio(
        self, label: str, seconds: float, peer: str, peer_seconds: float | None, target: float
    ) -> None:
        if peer_seconds is None:
            print(f"{label:<36}{seconds:.3f} s", flush=True)
            return
        measurement = f"{seconds:.3f} s, {peer} {peer_seconds:.3f} s: {peer_seconds / seconds:.2f}x"
        self.print_row(label, measurement, f"{target:g}x", peer_seconds / seconds >= target)

    def report_limit(self, label: str, seconds: float, target: float) -> None:
        self.print_row(label, f"{seconds:.3f} s", f"under {target:g} s", seconds < target)

    def print_row(self, label: str, measurement: str, target: str, is_met: bool) -> None:
        self.miss_count += not is_met
        print(f"{label:<36}{measurement:<44}{target:<14}{'met' if is_met else 'MISSED'}", flush=True)


@cache
def _read_published_counts(shared: Path) -> dict[str, Any]:
    return json.loads((shared / "data/counts.json").read_text(encoding="utf-8"))


def _parse_output(output: str) -> tuple[Any, float]:
    result, _, seconds = output.strip().rpartition(" solve=")
    return ast.literal_eval(result), max(float(seconds), 0.001)


def _verify(is_correct: bool, subject: str) -> None:
    if not is_correct:
        raise SystemExit(f"{subject} is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", default=DEFAULT_ROWS.split(), help=f"any size will do; by default {DEFAULT_ROWS}"
    )
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="without it, backtrax alone is timed")
    parser.add_argument("--shared", type=Path, default=DIRECTORY.parents[1] / "shared")
    parser.add_argument("--runs", type=int, default=1, help="the fastest of this many is reported")
    parser.add_argument("--limit", type=float, default=20, help="seconds for the best rota or seating")
    options = parser.parse_args()
    if not options.shared.is_dir():
        options.rows = [name for name in options.rows if name.rstrip("0123456789") not in SEQUENCES_BY_FAMILY]
        print(f"rows with published counts are skipped: {options.shared} does not exist (see --shared)")
    benchmark = Benchmark(options.shared, options.peers, options.runs, options.limit)
    for run_row in [
        benchmark.find_row(name) or parser.error(f"no row is named {name}") for name in options.rows
    ]:
        run_row()
    print(f"{benchmark.miss_count} missed")


if __name__ == "__main__":
    main()
