"""Measures the N-Queens speed targets in one run, verifies every count, and prints the ratios.

docs/performance.md gives the method.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import dfs_overhead
from timing import Timing, time_command

from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu, select_target

BACKTRAX = Path(sys.executable).with_name("backtrax")
SIZES = [18, 19, 20]
SPEEDUP_TARGETS = {"avx512": {18: 12, 19: 30, 20: 20}, "avx2": {18: 5, 19: 8, 20: 5}}  # over the peer
MAX_SECONDS = {8: 0.15, 16: 0.25}


class Benchmark:
    def __init__(self, shared_directory: Path, peer_directory: Path | None) -> None:
        self.shared_directory, self.peer_directory, self.miss_count = shared_directory, peer_directory, 0
        counts_path = shared_directory / "data" / "counts.json"
        self.published_counts = (
            json.loads(counts_path.read_text())["A000170"]["values"] if counts_path.exists() else {}
        )
        if not self.published_counts:
            print(f"counts are not verified: {counts_path} does not exist (see --shared)")

    def verify_count(self, timing: Timing, n: int) -> Timing:
        expected = self.published_counts.get(str(n))
        if expected is not None and str(expected) not in re.findall(r"\d+", timing.output):
            raise SystemExit(f"{n} queens: expected {expected}, got {timing.output!r}")
        return timing

    def time_count(self, n: int, threads: int = 1, target: str = "") -> Timing:
        command = [BACKTRAX, "count", "queens", n, "--threads", threads, "--fresh"]
        run_count = 1 if n > 18 else 3 if n > 16 else 10
        return self.verify_count(
            time_command(command, runs=run_count, cores=threads, environment={"BACKTRAX_TARGET": target}), n
        )

    def print_row(self, name: str, measurement: str, target: str, is_met: bool) -> None:
        self.miss_count += not is_met
        print(f"{name:<36}{measurement:<50}{target:<16}{'met' if is_met else 'MISSED'}", flush=True)

    def print_speedup(
        self, name: str, seconds: float, baseline_seconds: float, baseline: str, target: float
    ) -> None:
        speedup = baseline_seconds / seconds
        measurement = f"{seconds:.2f} s, {baseline} {baseline_seconds:.2f} s: {speedup:.2f}x"
        self.print_row(name, measurement, f"{target:g}x", speedup >= target)

    def measure_counting(self, n: int) -> None:
        supported_targets = [
            name for name in SPEEDUP_TARGETS if not detect_cpu().find_missing_features(TARGETS[name])
        ]
        timings = {
            name: self.time_count(n, target=name) for name in supported_targets or [select_target().name]
        }
        peer = self.peer_directory and time_command(
            [self.peer_directory / f"nqueens{n}", 1], runs=3 if n < 19 else 1
        )
        for name, timing in timings.items():
            if peer and name in SPEEDUP_TARGETS:
                peer_seconds = self.verify_count(peer, n).seconds
                self.print_speedup(
                    f"count {n}, {name}", timing.seconds, peer_seconds, "peer", SPEEDUP_TARGETS[name][n]
                )
            else:
                print(f"{f'count {n}, {name}':<36}{timing.seconds:.2f} s, no peer (see --peer)")
        best_timing = min(timings.values())
        self.print_row(
            "  memory", f"{best_timing.megabytes:.0f} MB", "under 200 MB", best_timing.megabytes < 200
        )
        if n == 19:
            self.print_speedup(
                "  two threads", self.time_count(n, threads=2).seconds, best_timing.seconds, "one thread", 1.8
            )

    def measure_listing(self) -> None:
        script = "import backtrax as bt; print(sum(1 for _ in bt.solutions(bt.Queens(14), threads=1)))"
        timing = self.verify_count(time_command([sys.executable, "-c", script], runs=5), 14)
        rate = int(timing.output) / timing.seconds / 1e6
        self.print_row(
            "bt.solutions(bt.Queens(14))", f"{rate:.2f} million boards a second", "1 million", rate >= 1
        )

        if not (source_path := self.shared_directory / "yardstick" / "plain.c").exists():
            print(f"list 16 is skipped: {source_path} does not exist (see --shared)")
            return
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run(
                ["cc", "-O3", "-march=native", source_path, "-o", f"{directory}/plain"], check=True
            )
            commands = (
                [BACKTRAX, "list", "queens", "16", "--threads", "1"],
                [f"{directory}/plain", "list", "16"],
            )
            if len(set(map(hash_output, commands))) > 1:
                raise SystemExit("backtrax and plain.c list different boards for 16 queens")
            seconds = [time_command(command, runs=2, discard=True).seconds for command in commands]
        self.print_speedup("list 16 to /dev/null", *seconds, "plain.c", 2)

    def measure_small_jobs(self) -> None:
        for name, dfs_seconds, recursion_seconds in dfs_overhead.compare_with_recursion():
            ratio = dfs_seconds / recursion_seconds
            measurement = f"{dfs_seconds:.2f} s, recursion {recursion_seconds:.2f} s: {ratio:.2f}x the time"
            self.print_row(f"DFS on {name}", measurement, "at most 1.3x", ratio <= 1.3)
        for n, max_seconds in MAX_SECONDS.items():
            seconds = self.time_count(n).seconds
            self.print_row(f"count {n}", f"{seconds:.3f} s", f"{max_seconds} s", seconds <= max_seconds)


def hash_output(command: Sequence[str | Path]) -> bytes:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        return hashlib.file_digest(process.stdout, "sha1").digest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer", type=Path, help="a directory with the peer's executables nqueens18, 19 and 20"
    )
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--sizes", type=int, nargs="*", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    benchmark = Benchmark(options.shared, options.peer)
    for n in options.sizes:
        benchmark.measure_counting(n)
    benchmark.measure_listing()
    benchmark.measure_small_jobs()
    print(f"{benchmark.miss_count} missed")


if __name__ == "__main__":
    main()
