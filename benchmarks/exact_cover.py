"""Counts exact covers on one thread, beside xcover. CPU seconds, with both compiled beforehand."""

import argparse
import json
import subprocess
import time

import backtrax as bt
from backtrax.problems.polyominoes import Tiling

PEER_SCRIPT = """
import json, sys, time
from xcover import covers
options, primary, secondary = json.load(sys.stdin)
list(covers([[0, 1], [0], [1]]))
start = time.process_time()
count = sum(1 for _ in covers(options, primary, secondary))
print(json.dumps([count, time.process_time() - start]))
"""


def build_queens(n: int) -> bt.ExactCover:
    options = [[f"r{r}", f"c{c}", f"a{r + c}", f"b{r - c}"] for r in range(n) for c in range(n)]
    return bt.ExactCover(options, secondary={item for option in options for item in option[2:]})


def build_latin_square(n: int) -> bt.ExactCover:
    """Reduced Latin squares, whose first row and column are in order."""
    cells = [(r, c, v) for r in range(n) for c in range(n) for v in range(n) if r * c or v == r + c]
    return bt.ExactCover([[("cell", r, c), ("row", r, v), ("column", c, v)] for r, c, v in cells])


WORKLOADS = {
    "Pentominoes, 6x10": lambda: Tiling("6x10"),
    "Pentominoes, 3x20": lambda: Tiling("3x20"),
    "13 queens": lambda: build_queens(13),
    "Reduced Latin squares of 6": lambda: build_latin_square(6),
    "Y pentominoes, 10x20": lambda: Tiling("10x20", {"Y": "####/.#.."}, repeat=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python interpreter that has xcover")
    peer_python = parser.parse_args().peers
    print("| Work | Solutions | backtrax | xcover | Ratio |\n|---|---|---|---|---|")
    for name, build_problem in WORKLOADS.items():
        bt.solve(problem := build_problem())
        start_time = time.process_time()
        count = bt.count(problem, threads=1)
        seconds, matrix = time.process_time() - start_time, problem.matrix
        options = [[item for item, _ in option] for option in matrix.options]
        items = list(range(matrix.item_count))
        peer_input = json.dumps([options, items[: matrix.primary_count], items[matrix.primary_count :]])
        output = subprocess.check_output(
            [peer_python, "-W", "ignore", "-c", PEER_SCRIPT], input=peer_input, text=True
        )
        peer_count, peer_seconds = json.loads(output)
        if count != peer_count:
            raise SystemExit(f"{name}: backtrax counted {count} and xcover {peer_count}")
        print(f"| {name} | {count:,} | {seconds:.2g} | {peer_seconds:.2g} | {peer_seconds / seconds:.1f}x |")


if __name__ == "__main__":
    main()
