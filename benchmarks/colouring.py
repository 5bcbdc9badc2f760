"""Graph colouring beside CP-SAT, one thread, model building included: colouring.py --peers PYTHON"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

CP_SAT_TIMEOUT_SECONDS = 20


def read_edges(file: Path) -> list[tuple[int, int]]:
    rows = (line.split() for line in file.read_text().splitlines() if line.startswith("e"))
    return sorted(
        {(min(a, b), max(a, b)) for _, *endpoints in rows for a, b in [map(int, endpoints)] if a != b}
    )


def time_cp_sat(file: Path) -> tuple[int | None, float]:
    """Its time depends much on the clique, so it gets the better of a greedy one and a largest."""
    import networkx

    graph, greedy = networkx.Graph(read_edges(file)), []
    for v in sorted(graph, key=graph.degree, reverse=True):
        if all(w in graph[v] for w in greedy):
            greedy.append(v)
    runs = (
        solve_from_clique(graph, clique) for clique in (greedy, max(networkx.find_cliques(graph), key=len))
    )
    return min(runs, key=lambda run: (run[0] is None, run[1]))


def solve_from_clique(graph: Any, clique: list[int]) -> tuple[int | None, float]:
    """From its size upwards, with its colours fixed. The time is the solver's alone."""
    from ortools.sat.python import cp_model

    seconds = 0.0
    for color_count in range(len(clique), len(graph) + 1):
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        has_color = {v: [model.new_bool_var("") for _ in range(color_count)] for v in graph}
        for v in graph:
            model.add_exactly_one(has_color[v])
        for v, w in graph.edges:
            for literal, other_literal in zip(has_color[v], has_color[w], strict=True):
                model.add_bool_or([~literal, ~other_literal])
        for color, v in enumerate(clique):
            model.add(has_color[v][color] == 1)
        solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, CP_SAT_TIMEOUT_SECONDS
        start_time = time.process_time()
        status = solver.solve(model)
        seconds += time.process_time() - start_time
        if status != cp_model.INFEASIBLE:
            break
    return color_count if status == cp_model.OPTIMAL else None, seconds


def time_backtrax(file: Path) -> tuple[int, float]:
    import backtrax as bt

    start_time = time.process_time()
    solution = bt.solve(bt.Colouring(file), threads=1)
    seconds = time.process_time() - start_time
    if any(solution[a - 1] == solution[b - 1] for a, b in read_edges(file)):
        sys.exit(f"{file.name}: the colouring is not proper")
    return len(set(solution)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="a Python with ortools and networkx")
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--cp-sat", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cp_sat:
        print(json.dumps(time_cp_sat(options.cp_sat)))
        return

    from backtrax.engines.cp.native import prepare

    prepare()
    warnings.simplefilter("ignore")
    directory, own_total, peer_total = options.shared / "data" / "colouring", 0.0, 0.0
    for name, expected in json.loads((directory / "answers.json").read_text()).items():
        color_count, seconds = time_backtrax(directory / name)
        peer_output = subprocess.check_output([options.peers, __file__, "--cp-sat", directory / name])
        peer_color_count, peer_seconds = json.loads(peer_output)
        if color_count != expected["published_chromatic"] or peer_color_count not in (color_count, None):
            sys.exit(f"{name}: {color_count} colours, and CP-SAT says {peer_color_count}")
        proof_note = "" if peer_color_count else " (unproved)"
        print(
            f"{name:<16}{color_count:3} colours {seconds:7.3f} s   CP-SAT {peer_seconds:7.3f} s{proof_note}",
            flush=True,
        )
        own_total, peer_total = own_total + seconds, peer_total + peer_seconds
    print(f"total {own_total:.2f} s, CP-SAT {peer_total:.2f} s: {peer_total / own_total:.1f}x (target 2x)")


if __name__ == "__main__":
    main()
