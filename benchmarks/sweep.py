"""Every command on every workload, at three sizes, through the command and the library.

    sweep.py [WORKLOAD]... [--commands COMMAND...]

It prints a table of whole-process seconds on one thread, and the most memory that any run took. It looks
for slow cases, and leaves checking the answers to the tests and the other benchmarks.
"""

import argparse
import sys
import tempfile
import warnings
from collections import deque
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import sweep_inputs
from timing import Timing, time_command

TIMEOUT_SECONDS, LIST_LIMIT, EXPLAIN_LIMIT = 5, 100_000, 2000
OPTIONS_BY_COMMAND = {
    "solve": [],
    "count": [],
    "list": ["--limit", LIST_LIMIT],
    "estimate": ["--effort", 0.1],
    "explain": ["--limit", EXPLAIN_LIMIT],
    "check": [],
}


class Workload(NamedTuple):
    template: str
    """`{}` is the size, `{scaled}` 25 times that, and `@name` a file that `sweep_inputs` makes."""

    solve_sizes: tuple[object, ...]
    """Sizes for `solve`, `explain` and `check`."""

    count_sizes: tuple[object, ...]


WORKLOADS = {
    "queens": Workload("queens {}", (8, 1000, 10_000), (8, 14, 16)),
    "completion": Workload("queens @completion", (10, 50, 500), (10, 21, 24)),
    "regions": Workload("regions @regions", (6, 10, 30), (6, 10, 12)),
    "sudoku": Workload("sudoku @sudokus", (1, 10_000, 100_000), (1, 1000, 10_000)),
    "colouring": Workload("colouring @geometric_graph", (20, 200, 2000), (6, 10, 14)),
    "permutations": Workload("permutations {}", (4, 100, 1000), (4, 10, 11)),
    "combinations": Workload("combinations {} 6", (8, 100, 1000), (8, 34, 49)),
    "subset-sum": Workload("subset-sum {scaled}00 @numbers", (10, 100, 1000), (10, 24, 28)),
    "knapsack": Workload("knapsack {scaled} @items", (10, 100, 1000), (10, 20, 24)),
    "knights-tour": Workload("knights-tour {}", (5, 8, 80), (3, 4, 5)),
    "hamiltonian-cycle": Workload("hamiltonian-cycle @hamiltonian_graph", (10, 100, 1000), (10, 30, 40)),
    "cryptarithm": Workload("cryptarithm {}", *[("TO+GO=OUT", "SEND+MORE=MONEY", "TWO*TWO=SQUARE")] * 2),
    "langford": Workload("langford {}", (4, 12, 120), (4, 11, 12)),
    "latin": Workload("latin {}", (4, 10, 100), (3, 4, 5)),
    "costas": Workload("costas {}", (5, 12, 16), (5, 10, 11)),
    "magic": Workload("magic {}", (3, 5, 10), (2, 3, 4)),
    "golomb": Workload("golomb {}", (5, 9, 10), (4, 7, 8)),
    "rota": Workload("examples/rota.py:rota {} 14", (7, 20, 200), ()),
}
CHECKED_WORKLOADS = ("completion", "regions", "sudoku")  # `check` takes these without an answer


def build_arguments(workload: Workload, size: object, directory: Path) -> list[str]:
    arguments = workload.template.format(size, scaled=25 * size if isinstance(size, int) else "").split()
    for i, argument in enumerate(arguments):
        if argument.startswith("@"):
            if not (file := directory / f"{argument[1:]}-{size}.txt").exists():
                file.write_text(getattr(sweep_inputs, f"generate_{argument[1:]}")(size))
            arguments[i] = str(file)
    return arguments


def run_through_library(command_name: str, name: str, *arguments: str) -> None:
    import backtrax as bt
    from backtrax.cli.problem_arguments import convert_positional_arguments
    from backtrax.problems import catalogue

    warnings.simplefilter("ignore")
    factory = catalogue.ENTRIES[name].load_factory()
    problem = factory(*convert_positional_arguments(factory, arguments))
    settings = {"threads": 1, "timeout": TIMEOUT_SECONDS}
    try:
        if name == "sudoku" and command_name in ("solve", "count"):
            deque(getattr(bt, f"{command_name}_each")(problem, **settings), 0)
            return
        problem = next(iter(problem)) if name == "sudoku" else problem
        if command_name == "list":
            deque(islice(bt.solutions(problem, **settings), LIST_LIMIT), 0)
        elif command_name == "explain":
            str(bt.explain(problem, limit=EXPLAIN_LIMIT, timeout=TIMEOUT_SECONDS))
        else:
            getattr(bt, command_name)(
                problem, **settings, **{"effort": 0.1} if command_name == "estimate" else {}
            )
    except bt.Timeout:
        pass


def format_cell(timings: list[Timing]) -> str:
    seconds = [item.seconds for item in timings]
    return " ".join(
        f"**>{TIMEOUT_SECONDS}**" if item >= TIMEOUT_SECONDS else f"{item:.{1 + (item < 1)}f}"
        for item in seconds
    )


def measure_workload(
    name: str, command_names: list[str], directory: Path
) -> tuple[list[str], list[tuple[float, str]]]:
    workload, cells, overheads, megabytes = WORKLOADS[name], [], [], 0.0
    for command_name in command_names:
        sizes = (
            workload.count_sizes if command_name in ("count", "list", "estimate") else workload.solve_sizes
        )
        timings = []
        for size in sizes if command_name != "check" or name in CHECKED_WORKLOADS else ():
            arguments = build_arguments(workload, size, directory)
            options = [
                *OPTIONS_BY_COMMAND[command_name],
                "--timeout",
                TIMEOUT_SECONDS,
                *["--threads", 1] * (command_name != "explain"),
            ]
            command = [sys.executable, "-m", "backtrax", command_name, *arguments, *options]
            timings.append(time_command(command, discard=True, statuses=(0, 1, 3)))
            megabytes = max(megabytes, timings[-1].megabytes)
            if command_name != "check" and ":" not in arguments[0] and timings[-1].seconds < TIMEOUT_SECONDS:
                library = time_command([sys.executable, __file__, "--library", command_name, *arguments])
                megabytes = max(megabytes, library.megabytes)
                overheads.append((library.seconds - timings[-1].seconds, f"{command_name} {name} {size}"))
        cells.append(format_cell(timings))
    sizes = "; ".join(" ".join(map(str, item)) for item in dict.fromkeys(workload[1:]) if item)
    return [name, sizes, *cells, f"{megabytes:.0f}"], overheads


def main() -> None:
    if sys.argv[1:2] == ["--library"]:
        return run_through_library(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--commands", nargs="+", default=list(OPTIONS_BY_COMMAND), choices=OPTIONS_BY_COMMAND)
    options, overheads = parser.parse_args(), []
    time_command([sys.executable, "-c", "from backtrax.engines.cp.native import prepare; prepare()"])
    print(
        f"| Workload | Sizes | {' | '.join(options.commands)} | MB |\n{'|---' * (len(options.commands) + 3)}|"
    )
    with tempfile.TemporaryDirectory() as directory:
        for name in options.workloads:
            cells, workload_overheads = measure_workload(name, options.commands, Path(directory))
            print(f"| {' | '.join(cells)} |", flush=True)
            overheads += workload_overheads
    for overhead_seconds, case_label in sorted(overheads, reverse=True)[:3]:
        print(f"The library takes {overhead_seconds:+.2f} s against the command in {case_label}.")
    return None


if __name__ == "__main__":
    main()
