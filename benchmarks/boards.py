"""Queens with conditions beside CP-SAT, and huge boards, on one thread: boards.py --peers PYTHON

Our time includes reading the file and building the model. CP-SAT's is its solver's alone, and stops at its
limit, so the ratio is a lower bound. Each side first solves one board untimed, which completes its imports.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from timing import time_command

INSTANCE_SETS = ("blocked", "completion", "diagonals")
HUGE_COMMANDS = {  # the command, its number of boards, and its target in seconds
    "solve queens 10000000": (1, 2),
    "solve queens 1000000 --seed 5": (1, 3),
    "list queens 100 --limit 1000": (1000, 2),
}


class Board(NamedTuple):
    """Parsed here, independently of the readers that are being timed."""

    n: int
    placed: set[tuple[int, int]]
    blocked: set[tuple[int, int]]

    @classmethod
    def read(cls, file: str, first: int | None) -> Board:
        statements = re.findall(r"(\w+) *= *(\d+|\[[^a-z]*\])", Path(file).read_text())
        parameters = {name: ast.literal_eval(value) for name, value in statements}
        n, blocked_squares = parameters["n"], {(r - 1, c - 1) for r, c in parameters.get("blocks", [])}
        for diagonal_index, is_antidiagonal in parameters.get("diags", [])[:first]:
            blocked_squares |= {
                (r, diagonal_index - r if is_antidiagonal else r + n - 1 - diagonal_index) for r in range(n)
            }
        return cls(n, set(map(tuple, parameters.get("init", []))), blocked_squares)

    def is_solved_by(self, columns: list[int]) -> bool:
        queens = set(enumerate(columns))
        return is_valid_board(columns, self.n) and queens >= self.placed and not queens & self.blocked


def is_valid_board(columns: list[int], n: int) -> bool:
    import numpy as np

    board, rows = np.array(columns), np.arange(n)
    if len(board) != n or not 0 <= board.min() <= board.max() < n:
        return False
    return all(np.bincount(lines).max() == 1 for lines in (board, board + rows, board - rows + n))


def run_cp_sat(board: Board, limit: float) -> tuple[bool | None, float]:
    """A Boolean for each square that no given queen attacks."""
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    rows = set(range(board.n)) - {r for r, _ in board.placed}
    columns = set(range(board.n)) - {c for _, c in board.placed}
    diagonals, antidiagonals = {r - c for r, c in board.placed}, {r + c for r, c in board.placed}
    lines = {("row", r): [] for r in sorted(rows)} | {("column", c): [] for c in sorted(columns)}
    for r, c in ((r, c) for r in sorted(rows) for c in sorted(columns)):
        if r - c not in diagonals and r + c not in antidiagonals and (r, c) not in board.blocked:
            square = model.new_bool_var("")
            for line in (("row", r), ("column", c), ("down", r - c), ("up", r + c)):
                lines.setdefault(line, []).append(square)
    for (kind, _), square_variables in lines.items():
        (model.add_exactly_one if kind in ("row", "column") else model.add_at_most_one)(square_variables)
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, limit
    start_time = time.process_time()
    status = solver.solve(model)
    return (
        None if status == cp_model.UNKNOWN else status != cp_model.INFEASIBLE,
        time.process_time() - start_time,
    )


def iter_instances(directory: Path) -> Iterator[tuple[str, int | None, bool]]:
    """Yield a file, the number of its diagonals to take, and whether that board has a solution."""
    for name, answer in json.loads((directory / "answers.json").read_text()).items():
        for diagonal_limit, expected in [(None, answer), *answer.get("first_d_diagonals", {}).items()]:
            yield (
                str(directory / name),
                diagonal_limit and int(diagonal_limit),
                expected.get("published_solvable", expected["solvable"]),
            )


def compare_with_cp_sat(options: argparse.Namespace) -> None:
    import backtrax as bt
    from backtrax.engines.cp.native import prepare

    prepare()
    command = [options.peers, __file__, "--serve", "--limit", str(options.limit)]
    peer_process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    totals = []
    for name in filter(options.only.__contains__, INSTANCE_SETS):
        rows = []
        instances = list(iter_instances(options.shared / "data" / f"queens-{name}"))
        for file, first, is_solvable in [instances[0], *instances]:
            start_time = time.process_time()
            solution = bt.solve(bt.Queens.read(file, first=first), threads=1)
            own_seconds = time.process_time() - start_time
            print(json.dumps([file, first]), file=peer_process.stdin, flush=True)
            verdict, peer_seconds = json.loads(peer_process.stdout.readline())
            is_correct = Board.read(file, first).is_solved_by(solution) if solution else not is_solvable
            if not is_correct or bool(solution) != is_solvable or verdict not in (None, is_solvable):
                sys.exit(f"{file}, first {first}: we give {solution}, and CP-SAT says {verdict}")
            rows.append((own_seconds, peer_seconds, verdict is None))
            if options.verbose and len(rows) > 1:
                label = f"{Path(file).name:<36}{first or '':<4}"
                print(f"  {label}{own_seconds:8.4f} s   CP-SAT {peer_seconds:8.4f} s")
        print_summary(name, rows[1:])
        totals += rows[1:]
    print_summary("total (target 10x)", totals)
    peer_process.communicate()


def print_summary(name: str, rows: list[tuple[float, float, bool]]) -> None:
    own_seconds, peer_seconds, timeout_count = map(sum, zip(*rows, strict=True))
    print(
        f"{name:<19}{len(rows):3} boards {own_seconds:7.3f} s (worst {max(rows)[0]:.2f})"
        f"   CP-SAT {peer_seconds:8.3f} s, {timeout_count:2} timeouts   {peer_seconds / own_seconds:5.1f}x",
        flush=True,
    )


def time_huge_boards() -> None:
    for arguments, (expected_count, target_seconds) in HUGE_COMMANDS.items():
        seconds, _, output = time_command([sys.executable, "-m", "backtrax", *arguments.split()], runs=2)
        lines, n = set(output.splitlines()), int(arguments.split()[2])
        if len(lines) != expected_count or not all(is_valid_board(json.loads(line), n) for line in lines):
            sys.exit(f"{arguments}: the answer is wrong")
        print(f"{arguments:<32}{seconds:5.2f} s (target {target_seconds} s)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python with ortools")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--limit", type=float, default=10, help="CP-SAT's seconds for each board")
    parser.add_argument(
        "--only", nargs="+", choices=[*INSTANCE_SETS, "huge"], default=[*INSTANCE_SETS, "huge"]
    )
    parser.add_argument("--verbose", action="store_true", help="a line for each board")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        for line in sys.stdin:
            print(json.dumps(run_cp_sat(Board.read(*json.loads(line)), options.limit)), flush=True)
        return
    if set(options.only) & set(INSTANCE_SETS):
        compare_with_cp_sat(options)
    if "huge" in options.only:
        time_huge_boards()


if __name__ == "__main__":
    main()
