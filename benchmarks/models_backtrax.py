"""Our side of one row of models.py: `MODEL SIZE [--cold]`, or `rota SECONDS`, where 0 asks for any solution.

A family's plain name is the peers' own model. Where the catalogue's differs, that is `FAMILY-catalogue`.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import backtrax as bt
from backtrax.problems import catalogue

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
rota, seating = import_module("rota"), import_module("seating")


def build_queens(n: int) -> bt.Model:
    model = bt.Model()
    rows = model.variables("row", n, range(n))
    model.add(bt.all_different(rows))
    model.add(bt.all_different(column + row for row, column in enumerate(rows)))
    model.add(bt.all_different(column - row for row, column in enumerate(rows)))
    return model


def build_queens_variant(rule: Callable[[int, int, int], bool], n: int) -> bt.Model:
    model = bt.Model()
    model.add(bt.pairwise(model.variables("row", n, range(n)), lambda r, a, s, b: rule(n, s - r, abs(a - b))))
    return model


def build_costas(n: int) -> bt.Model:
    model = bt.Model()
    columns = model.variables("row", n, range(n))
    model.add(bt.all_different(columns))
    model.add(
        bt.all_different(columns[i + row_distance] - columns[i] for i in range(n - row_distance))
        for row_distance in range(1, n - 1)
    )
    return model


def build_golomb(n: int) -> bt.Model:
    """Unlike the catalogue's, this leaves out mirror images."""
    model = bt.Model()
    marks = [model.variable("origin", [0]), *model.variables("mark", n - 1, range(1, n * n + 1))]
    distances = {(i, j): marks[j] - marks[i] for i, j in combinations(range(n), 2)}
    model.add(distance >= (j - i) * (j - i + 1) // 2 for (i, j), distance in distances.items())
    model.add(bt.all_different(distances), distances[0, 1] < distances[n - 2, n - 1])
    model.minimize(marks[-1])
    return model


def count_denied_requests(instance: dict[str, Any], assignment: dict[str, list[str]]) -> int | None:
    """Return None if the rota violates a constraint."""
    rows = ["".join(assignment[nurse]) for nurse in instance["requests"]]
    is_covered = all(
        Counter(row[day] for row in rows if row[day] != ".") == instance["demand"]
        for day in range(instance["days"])
    )
    meets_work_limits = all(
        not any(pattern in row for pattern in ("NE", "NL", "N" * (rota.MAX_CONSECUTIVE_NIGHTS + 1)))
        and max(map(len, row.split("."))) <= rota.MAX_CONSECUTIVE_DAYS
        and instance["min_shifts"] <= len(row.replace(".", "")) <= instance["max_shifts"]
        and row.count("N") <= instance["max_nights"]
        for row in rows
    )
    denied_count = sum(
        assignment[nurse][day] != "." for nurse, days in instance["requests"].items() for day in days
    )
    return denied_count if is_covered and meets_work_limits else None


def compute_affinity(instance: dict[str, Any], assignment: dict[str, int]) -> int | None:
    """Return None if the seating violates a constraint."""
    table_sizes = Counter(assignment[guest] for guest in instance["guests"])
    is_valid = (
        all(
            1 <= table <= instance["tables"] and size <= instance["seats"]
            for table, size in table_sizes.items()
        )
        and all(assignment[a] == assignment[b] for a, b in instance["couples"])
        and all(assignment[a] != assignment[b] for a, b in instance["conflicts"])
    )
    return (
        sum(affinity for a, b, affinity in instance["affinities"] if assignment[a] == assignment[b])
        if is_valid
        else None
    )


class OptimizationCase(NamedTuple):
    model: Callable[[], bt.Model]
    variables: str
    data: Callable[[], dict[str, Any]]
    compute_score: Callable[[dict[str, Any], Any], int | None]
    goal: str


OPTIMIZATION_CASES = {
    "rota": OptimizationCase(
        rota.rota,
        "shift",
        partial(rota.generate_instance, 20, 28, 1),
        count_denied_requests,
        "fewest denied requests",
    ),
    "seating": OptimizationCase(
        seating.seating,
        "table",
        partial(seating.generate_instance, 60, 8, 1),
        compute_affinity,
        "highest affinity",
    ),
}
VARIANT_RULES = {
    "superqueens": lambda n, row_distance, column_distance: (
        column_distance not in (0, row_distance) and row_distance * column_distance != 2
    ),
    "torus": lambda n, row_distance, column_distance: (
        column_distance not in (0, row_distance, n - row_distance)
    ),
}
MODELS = {
    "queens": build_queens,
    "board": build_queens,
    "costas": build_costas,
    "golomb": build_golomb,
    **{name: partial(build_queens_variant, rule) for name, rule in VARIANT_RULES.items()},
    **{name: catalogue.ENTRIES[name].load_factory() for name in ("langford", "latin", "magic")},
    **{f"{name}-catalogue": catalogue.ENTRIES[name].load_factory() for name in ("costas", "golomb")},
}


def warm_up() -> None:
    """Load both engines, as the peers' imports and warm-ups load theirs."""
    from backtrax.engines.cp.native import prepare

    prepare()
    bt.solve(build_golomb(4), threads=1)
    bt.count(build_queens(11), threads=1)


def solve_case(case: OptimizationCase, seconds: float) -> tuple[Any, bool]:
    model = case.model()
    if not seconds:
        model.minimize(0)
    try:
        solution = bt.solve(model, threads=1, timeout=seconds or None)
    except bt.Timeout as timeout:
        solution = timeout.best
    return solution[case.variables], solution.proved


def run_workload(name: str, size: str) -> Any:
    if name in OPTIMIZATION_CASES:
        return solve_case(OPTIMIZATION_CASES[name], float(size))
    model = MODELS[name](int(size))
    if name.startswith(("board", "golomb")):
        return list(bt.solve(model, threads=1).values())
    return bt.count(model, threads=1)


if __name__ == "__main__":
    if "--cold" not in sys.argv:
        warm_up()
    start_time = time.process_time()
    print(run_workload(*sys.argv[1:3]), f"solve={time.process_time() - start_time:.4f}")
