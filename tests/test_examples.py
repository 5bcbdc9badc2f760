"""The programs in examples/, checked against their printed output."""

import runpy
from collections import Counter
from itertools import combinations

from support import ROOT

import backtrax as bt


def test_the_rota_satisfies_its_constraints():
    namespace = runpy.run_path(str(ROOT / "examples/rota.py"))
    instance, model = namespace["generate_instance"](5, 5, 1), namespace["rota"](5, 5)
    *lines, summary = model.output_spec(bt.solve(model)).splitlines()
    rows = {line[:10].strip(): line[10:].replace(" ", "") for line in lines}
    for day in zip(*rows.values(), strict=True):
        assert Counter(shift for shift in day if shift != ".") == instance["demand"]
    for row in rows.values():
        assert "NE" not in row
        assert "NL" not in row
        assert instance["min_shifts"] <= len(row.replace(".", "")) <= instance["max_shifts"]
        assert row.count("N") <= instance["max_nights"]
    denied_count = sum(
        rows[nurse][day] != "." for nurse, days in instance["requests"].items() for day in days
    )
    assert summary == f"requests refused: {denied_count}"


def test_the_seating_plan_is_optimal():
    namespace = runpy.run_path(str(ROOT / "examples/seating.py"))
    instance, model = namespace["generate_instance"](8, 2, 1), namespace["seating"](8, 2)

    def compute_affinity(table):
        is_valid = all((a in table) == (b in table) for a, b in instance["couples"]) and all(
            (a in table) != (b in table) for a, b in instance["conflicts"]
        )
        return is_valid * sum(
            weight for a, b, weight in instance["affinities"] if (a in table) == (b in table)
        )

    optimum = max(map(compute_affinity, combinations(instance["guests"], 4)))
    first_table, _, summary = model.output_spec(bt.solve(model)).splitlines()
    assert compute_affinity(first_table.removeprefix("table 1: ").split(", ")) == optimum > 0
    assert summary == f"liking: {optimum}"
