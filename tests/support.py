"""Random models, and reference results that are independent of the fast engines."""

import os
import subprocess
import sys
from itertools import combinations, product
from pathlib import Path

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.dfs import run_dfs
from backtrax.model.tabulate import tabulate_network

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "backtrax"]


def run_backtrax(*arguments, env=None, **options):
    environment = {**os.environ, **(env or {})}
    options = {"capture_output": "stdout" not in options, "text": True, "timeout": 60, **options}
    return subprocess.run([*COMMAND, *map(str, arguments)], env=environment, **options)


class Interrupted(BaseException):
    pass


def interrupt_after(threshold):
    """Return a `progress` callback that stops a search, like Ctrl-C, once it is past `threshold`."""

    def report_progress(fraction_done):
        if fraction_done and fraction_done > threshold:
            raise Interrupted

    return report_progress


class TextbookQueens(bt.Queens):
    """Overriding `promising` disables the offers, so it is searched through its methods."""

    def promising(self, path, column):
        return super().promising(path, column)


def build_pairwise_model(domains, rule):
    model = bt.Model()
    model.add(bt.pairwise([model.variable(f"v{i}", domain) for i, domain in enumerate(domains)], rule))
    return model


def build_random_rule(rng, domains, pass_rate, is_all_different=False):
    forbidden = {
        (r, a, s, b)
        for r, s in combinations(range(len(domains)), 2)
        for a, b in product(domains[r], domains[s])
        if rng.random() > pass_rate or (is_all_different and a == b)
    }
    return lambda *arguments: arguments not in forbidden


def build_random_model(rng, variables, max_domain_size, solutions=300):
    """Return a model with about `solutions` solutions. Half of the models imply `all_different`."""
    is_all_different = rng.random() < 0.5 and max_domain_size >= variables
    sizes = [
        max_domain_size if is_all_different else rng.randint(max(1, max_domain_size // 2), max_domain_size)
        for _ in range(variables)
    ]
    assignment_count = 1
    for index, size in enumerate(sizes):
        assignment_count *= size - index if is_all_different else size
    pass_rate = min(1, (solutions / assignment_count) ** (2 / (variables * (variables - 1))))
    domains = [range(size) for size in sizes]
    return build_pairwise_model(domains, build_random_rule(rng, domains, pass_rate, is_all_different))


def build_tables(model):
    return tabulate_network(model.build_network(), SearchMonitor())


def list_by_dfs(model):
    return list(run_dfs(model.build_network()))


def list_solutions(model, **options):
    return [list(solution.values()) for solution in bt.solutions(model, **options)]


def is_queens_solution(board):
    n, squares = len(board), list(enumerate(board))
    diagonals = {r + c for r, c in squares}, {r - c for r, c in squares}
    return sorted(board) == list(range(n)) and all(
        len(diagonal_indexes) == n for diagonal_indexes in diagonals
    )
