"""Time textbook problems beside an earlier release and a C translation. It takes about 3 minutes.

Each figure is the wall-clock time of a whole process on one core, with compiled code already cached.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path

from timing import time_command

QUEENS = """\
class Queens(bt.Problem):
    def __init__(self, n): self.n = n
    def candidates(self, path): return range(self.n)
    def is_solution(self, path): return len(path) == self.n
    def promising(self, path, column):
        return all(c != column and abs(c - column) != len(path) - r for r, c in enumerate(path))
"""
WORKLOADS = {
    "queens 13": (QUEENS, "Queens(13)"),
    "knight's tours of 6x6 from (1, 1)": (
        "from backtrax.problems.knights_tour import KnightsTour",
        "KnightsTour(6, start=(1, 1))",
    ),
    "Hamiltonian cycles of a 6x8 grid": (
        "from backtrax.problems.hamiltonian_cycle import HamiltonianCycle\nimport networkx",
        "HamiltonianCycle(networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(6, 8)))",
    ),
    "subset sums of 35 numbers": (
        "from backtrax.problems.subset_sum import SubsetSum",
        "SubsetSum(7700, [pow(7, k, 997) for k in range(35)])",
    ),
}
C_SOURCE = Path(__file__).with_name("programs") / "queens_problem.c"
LARGE_SIZE, PREFIX_LENGTH, SAMPLING_STEP = 17, 3, 47


def time_count(
    python: object, file: Path, definition: str, arguments: str, run_count: int
) -> tuple[float, str]:
    file.write_text(f"import backtrax as bt\n{definition}\nprint(bt.count({arguments}, threads=1))\n")
    timing = time_command([python, file], runs=run_count)
    return timing.seconds, timing.output


def extrapolate_c(directory: Path) -> tuple[float, int, int]:
    """Time every 47th subtree at depth 3. Return the scaled total, and the two numbers of subtrees."""
    subprocess.run(["gcc", "-O2", C_SOURCE, "-o", executable := directory / "queens"], check=True)
    prefixes = [
        prefix
        for prefix in permutations(range(LARGE_SIZE), PREFIX_LENGTH)
        if all(abs(a - b) != s - r for s, b in enumerate(prefix) for r, a in enumerate(prefix[:s]))
    ]
    sample = prefixes[SAMPLING_STEP // 2 :: SAMPLING_STEP]
    seconds = sum(time_command([executable, LARGE_SIZE, *prefix]).seconds for prefix in sample)
    return seconds * len(prefixes) / len(sample), len(sample), len(prefixes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, help="a checkout of an earlier release, with a .venv")
    release = parser.parse_args().release
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "count.py"
        for title, (definition, problem) in WORKLOADS.items():
            baseline = release and time_count(release / ".venv/bin/python", file, definition, problem, 1)
            for option in ["", ", engine='compiled'"] if definition == QUEENS else [""]:
                seconds, output = time_count(sys.executable, file, definition, problem + option, 4)
                if baseline and output != baseline[1]:
                    sys.exit(f"{title}: counted {output}, but the release counted {baseline[1]}")
                ratio_text = (
                    f"; release {baseline[0]:.2f} s, {baseline[0] / seconds:.1f}x" if baseline else ""
                )
                print(f"{title}{option}: {output} in {seconds:.2f} s{ratio_text}", flush=True)
        seconds, output = time_count(sys.executable, file, QUEENS, f"Queens({LARGE_SIZE})", 4)
        print(f"queens {LARGE_SIZE}: {output} in {seconds:.2f} s", flush=True)
        if shutil.which("gcc"):
            c_seconds, sample_size, subtree_count = extrapolate_c(Path(name))
            print(
                f"  C at gcc -O2: {c_seconds:.0f} s, extrapolated from {sample_size} of the {subtree_count} "
                f"subtrees at depth {PREFIX_LENGTH}; {c_seconds / seconds:.0f}x"
            )


if __name__ == "__main__":
    main()
