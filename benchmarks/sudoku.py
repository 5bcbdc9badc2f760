"""Sudoku beside CP-SAT, xcover and tdoku, on one thread. Every answer is checked.

    python benchmarks/sudoku.py DIRECTORY [--peers PYTHON] [--tdoku PROGRAM]

DIRECTORY holds the puzzle files and their answers.json. PYTHON has ortools and xcover. PROGRAM reads 9x9
puzzles a line, and given the argument 1 writes `puzzle:count:solution`, as tdoku's example/solve.c does.

The figures are CPU time a puzzle, with imports done and code compiled. Ours includes reading the file. A
Python peer's includes building its model, and where it is slow both sides are timed on the same sample.
"""

import argparse
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from math import isqrt
from pathlib import Path

PEER_TIMEOUT_SECONDS = 20  # for one set
SAMPLE_SIZE = 100
STREAM_LENGTH = 1_000_000


def list_units(size):
    box_size, squares = isqrt(size), range(size * size)
    key_functions = (
        lambda s: s // size,
        lambda s: s % size,
        lambda s: s // size // box_size * box_size + s % size // box_size,
    )
    return [[s for s in squares if key(s) == k] for key in key_functions for k in range(size)]


def solve_with_cp_sat(puzzle, groups):
    from ortools.sat.python import cp_model

    size, model, solver = isqrt(len(puzzle)), cp_model.CpModel(), cp_model.CpSolver()
    cells = [model.new_int_var(given_digit or 1, given_digit or size, "") for given_digit in puzzle]
    for group in groups:
        model.add_all_different([cells[square] for square in group])
    solver.parameters.num_workers = 1
    return None if solver.solve(model) == cp_model.INFEASIBLE else [solver.value(cell) for cell in cells]


def solve_with_xcover(puzzle, groups):
    """Digits that a given rules out are left out, which is quicker than leaving that to the search."""
    from xcover import covers

    size, square_units = isqrt(len(puzzle)), [[] for _ in puzzle]
    for index, group in enumerate(groups):
        for square in group:
            square_units[square].append(index)
    used_digits = [{puzzle[square] for square in group} for group in groups]
    choices = [
        (square, digit)
        for square, given in enumerate(puzzle)
        for digit in (
            [given]
            if given
            else set(range(1, size + 1)).difference(*(used_digits[g] for g in square_units[square]))
        )
    ]
    options = [
        [square, *(len(puzzle) + g * size + digit - 1 for g in square_units[square])]
        for square, digit in choices
    ]
    cover = next(covers(options, primary=list(range(4 * len(puzzle)))), None)
    return cover and [digit for _, digit in sorted(choices[i] for i in cover)]


def serve_peer(name):
    """In the peers' Python: solve the puzzles on standard input."""
    solve, puzzles = globals()[name], json.load(sys.stdin)
    solve([0] * 16, list_units(4))
    groups = list_units(isqrt(len(puzzles[0])))
    signal.alarm(PEER_TIMEOUT_SECONDS)
    json.dump(measure_fastest(lambda: [solve(puzzle, groups) for puzzle in puzzles]), sys.stdout)


def measure_fastest(function):
    """Return the minimum CPU time of `function` over a few runs, and its result."""
    durations = []
    while len(durations) < 10 and sum(durations) < 0.5:
        start_time = time.process_time()
        result = function()
        durations.append(time.process_time() - start_time)
    return min(durations), result


def verify_boards(boards, puzzles, solvable, solver_name):
    size = isqrt(len(puzzles[0]))
    groups, digits = list_units(size), set(range(1, size + 1))
    for board, puzzle, has_solution in zip(boards, puzzles, solvable, strict=True):
        is_correct = bool(board) == has_solution
        if board:
            is_correct &= all(
                given_digit in (0, digit) for given_digit, digit in zip(puzzle, board, strict=True)
            )
            is_correct &= all({board[square] for square in group} == digits for group in groups)
        if not is_correct:
            raise SystemExit(f"{solver_name} is wrong on {puzzle}")


def time_backtrax(file, puzzles, solvable):
    import backtrax as bt

    def function():
        return list(bt.solve_each(bt.Sudoku.read(file), threads=1))

    function()  # loads the code
    seconds, boards = measure_fastest(function)
    verify_boards(boards, puzzles, solvable, "backtrax")
    return seconds / len(puzzles)


def time_peer(python, name, puzzles, solvable):
    """Return the seconds per puzzle, or None after a timeout."""
    result = subprocess.run(
        [python, __file__, "--serve", name], input=json.dumps(puzzles), stdout=subprocess.PIPE, text=True
    )
    if result.returncode < 0:
        return None
    seconds, boards = json.loads(result.stdout)
    verify_boards(boards, puzzles, solvable, name)
    return seconds / len(puzzles)


def format_lines(puzzles):
    return "".join("".join(str(digit or ".") for digit in puzzle) + "\n" for puzzle in puzzles)


def time_tdoku(program, puzzles, solvable):
    """The set is repeated, so that starting the process hardly counts."""
    repeat_count, usage_before = max(1, 20_000 // len(puzzles)), resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output([program, "1"], input=format_lines(puzzles) * repeat_count, text=True)
    usage_after = resource.getrusage(resource.RUSAGE_CHILDREN)
    fields = [line.split(":") for line in output.splitlines()[: len(puzzles)]]
    verify_boards(
        [list(map(int, board)) * int(count) for _, count, board in fields], puzzles, solvable, "tdoku"
    )
    return (
        (usage_after.ru_utime + usage_after.ru_stime - usage_before.ru_utime - usage_before.ru_stime)
        / repeat_count
        / len(puzzles)
    )


def compare_with_peers(name, file, puzzles, solvable, arguments, temporary_path):
    own_seconds = sample_seconds = time_backtrax(file, puzzles, solvable)
    sample_indexes = sorted(random.Random(0).sample(range(len(puzzles)), min(SAMPLE_SIZE, len(puzzles))))
    sample = [puzzles[i] for i in sample_indexes], [solvable[i] for i in sample_indexes]
    if len(sample_indexes) < len(puzzles):
        temporary_path.write_text(format_lines(sample[0]))
        sample_seconds = time_backtrax(temporary_path, *sample)
    cells = []
    for peer_name in ("solve_with_cp_sat", "solve_with_xcover") if arguments.peers else ():
        seconds = time_peer(arguments.peers, peer_name, *sample)
        ratio = (seconds or PEER_TIMEOUT_SECONDS / len(sample_indexes)) / sample_seconds
        cells.append(f"{'' if seconds else 'over '}{ratio:,.1f}x")
    if arguments.tdoku and len(puzzles[0]) == 81:
        cells.append(f"{time_tdoku(arguments.tdoku, puzzles, solvable) / own_seconds:.2f}x")
    print(
        f"{name:<40}{len(puzzles):>8}{own_seconds * 1e6:>12,.1f}",
        *(f"{cell:>14}" for cell in cells),
        flush=True,
    )


def time_stream(name, puzzles, arguments, temporary_path):
    """Whole processes, on a million lines."""
    from timing import time_command

    repeat_count = -(-STREAM_LENGTH // len(puzzles))
    with temporary_path.open("w") as file:
        file.writelines([format_lines(puzzles)] * repeat_count)
    command = [sys.executable, "-m", "backtrax", "solve", "sudoku", temporary_path]
    runs = {
        f"{cores} of the cores": time_command(command, cores=cores, discard=True)
        for cores in {1, os.cpu_count()}
    }
    if arguments.tdoku:
        runs["tdoku"] = time_command(
            ["sh", "-c", '"$0" 1 <"$1"', arguments.tdoku, temporary_path], discard=True
        )
    output = subprocess.check_output(command)
    first_repeat = output[: len(output) // repeat_count]
    verify_boards(
        [[byte - ord("0") for byte in line] for line in first_repeat.split()],
        puzzles,
        [True] * len(puzzles),
        name,
    )
    if output != first_repeat * repeat_count:
        raise SystemExit(f"{name}: the same puzzle had different answers")
    for label, run in runs.items():
        print(f"A million lines of {name}, {label}: {run.seconds:.2f} s, {run.megabytes:.0f} MB")


def main():
    import backtrax as bt

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--peers")
    parser.add_argument("--tdoku")
    arguments = parser.parse_args()
    answers = json.loads((arguments.directory / "answers.json").read_text())
    puzzle_sets = {
        name: [puzzle.givens for puzzle in bt.Sudoku.read(arguments.directory / name)] for name in answers
    }
    peer_names = ["CP-SAT", "xcover"] * bool(arguments.peers) + ["tdoku"] * bool(arguments.tdoku)
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "puzzles.txt")
        largest_set = max(puzzle_sets, key=lambda name: len(puzzle_sets[name]))
        time_stream(
            largest_set, puzzle_sets[largest_set], arguments, temporary_path
        )  # first: a child's memory counts its parent's
        print("\nHow many times as fast as each peer:")
        print(
            f"{'set':<40}{'puzzles':>8}{'µs a puzzle':>12}", *(f"{peer_name:>14}" for peer_name in peer_names)
        )
        for name, expected in answers.items():
            solvable = list(map(bool, expected.get("counts", [expected["solvable"]] * expected["puzzles"])))
            compare_with_peers(
                name, arguments.directory / name, puzzle_sets[name], solvable, arguments, temporary_path
            )


if __name__ == "__main__":
    serve_peer(sys.argv[2]) if sys.argv[1:2] == ["--serve"] else main()
