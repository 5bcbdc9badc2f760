"""The rota and the seating plan of examples/ for CP-SAT, on one worker: `rota DATA SECONDS`.

models.py passes the data as JSON. A limit of 0 asks for any solution. Each choice is a row of Booleans,
which is how CP-SAT likes it.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from ortools.sat.python import cp_model

MAX_CONSECUTIVE_DAYS, MAX_CONSECUTIVE_NIGHTS = 5, 3

Reader = Callable[[Callable[[dict[Any, Any]], Any]], Any]
"""Makes the plan, given a function that says which key of a choice was taken."""


def create_one_hot(m: cp_model.CpModel, keys: Any) -> dict[Any, Any]:
    flags = {key: m.new_bool_var("") for key in keys}
    m.add_exactly_one(flags.values())
    return flags


def build_rota(m: cp_model.CpModel, instance: dict[str, Any], has_objective: bool) -> Reader:
    days = range(instance["days"])
    shift_flags = {nurse: [create_one_hot(m, ".ELN") for _ in days] for nurse in instance["requests"]}
    for day in days:
        for kind, required_count in instance["demand"].items():
            m.add(sum(row[day][kind] for row in shift_flags.values()) == required_count)
    for row in shift_flags.values():
        work_flags, night_flags = [~day["."] for day in row], [day["N"] for day in row]
        for today, tomorrow in pairwise(row):
            m.add_bool_or(~today["N"], tomorrow["N"], tomorrow["."])
        for flags, max_consecutive in (
            (work_flags, MAX_CONSECUTIVE_DAYS),
            (night_flags, MAX_CONSECUTIVE_NIGHTS),
        ):
            for first_day in range(len(days) - max_consecutive):
                m.add(sum(flags[first_day : first_day + max_consecutive + 1]) <= max_consecutive)
        m.add_linear_constraint(sum(work_flags), instance["min_shifts"], instance["max_shifts"])
        m.add(sum(night_flags) <= instance["max_nights"])
    if has_objective:
        m.minimize(
            sum(
                ~shift_flags[nurse][day]["."]
                for nurse, requested_days in instance["requests"].items()
                for day in requested_days
            )
        )
    return lambda get_selected: {nurse: list(map(get_selected, row)) for nurse, row in shift_flags.items()}


def build_seating(m: cp_model.CpModel, instance: dict[str, Any], has_objective: bool) -> Reader:
    table_numbers = range(1, instance["tables"] + 1)
    table_flags = {guest: create_one_hot(m, table_numbers) for guest in instance["guests"]}
    for number in table_numbers:
        m.add(sum(flags[number] for flags in table_flags.values()) <= instance["seats"])
        for a, b in instance["couples"]:
            m.add(table_flags[a][number] == table_flags[b][number])
        for a, b in instance["conflicts"]:
            m.add_at_most_one(table_flags[a][number], table_flags[b][number])
        for guest in instance["guests"][: number - 1]:
            m.add(table_flags[guest][number] == 0)
    if has_objective:
        objective_terms = []
        for a, b, affinity in instance["affinities"]:
            is_same_table = m.new_bool_var("")
            objective_terms.append(affinity * is_same_table)
            for number in table_numbers:
                m.add(table_flags[a][number] == table_flags[b][number]).only_enforce_if(is_same_table)
                m.add_bool_or(~table_flags[a][number], ~table_flags[b][number], is_same_table)
        m.maximize(sum(objective_terms))
    return lambda get_selected: {guest: get_selected(flags) for guest, flags in table_flags.items()}


if __name__ == "__main__":
    name, data, seconds = sys.argv[1], json.loads(sys.argv[2]), float(sys.argv[3])
    start_time = time.process_time()
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    read_solution = {"rota": build_rota, "seating": build_seating}[name](model, data, bool(seconds))
    solver.parameters.num_workers = 1
    if seconds:
        solver.parameters.max_time_in_seconds = seconds
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise SystemExit(f"CP-SAT found no {name}: {solver.status_name(status)}")
    assignment = read_solution(lambda flags: next(key for key, flag in flags.items() if solver.value(flag)))
    print((assignment, status == cp_model.OPTIMAL), f"solve={time.process_time() - start_time:.4f}")
