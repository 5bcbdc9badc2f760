"""Nurse rostering: `backtrax solve examples/rota.py:rota 20 28 --timeout 5`.

Day 0 is a Monday. The hard constraints must hold, and the number of denied day-off requests is minimized.
"""

import random

import backtrax as bt

OFF, EARLY, LATE, NIGHT = SHIFTS = ".ELN"
MAX_CONSECUTIVE_DAYS, MAX_CONSECUTIVE_NIGHTS = 5, 3


def generate_instance(nurse_count: int, day_count: int, seed: int) -> dict:
    """Return random data. Replace this with your own."""
    rng = random.Random(seed)
    demand = {
        EARLY: max(1, 3 * nurse_count // 10),
        LATE: max(1, nurse_count // 5),
        NIGHT: max(1, 3 * nurse_count // 20),
    }
    mean_shifts = sum(demand.values()) * day_count // nurse_count
    weights = [3 if day % 7 >= 5 else 1 for day in range(day_count)]  # weekends are requested most
    return {
        "days": day_count,
        "demand": demand,
        "min_shifts": mean_shifts - 1,
        "max_shifts": mean_shifts + 1,
        "max_nights": demand[NIGHT] * day_count // nurse_count + 1,
        "requests": {
            f"nurse {i + 1}": sorted(set(rng.choices(range(day_count), weights, k=day_count // 4 + 1)))
            for i in range(nurse_count)
        },
    }


def list_windows(row: list, length: int) -> list[list]:
    return [row[start : start + length] for start in range(len(row) - length + 1)]


def rota(nurses: int = 20, days: int = 28, *, seed: int = 1) -> bt.Model:
    data = generate_instance(nurses, days, seed)
    model = bt.Model()
    shift = model.variables("shift", (list(data["requests"]), days), SHIFTS)

    for day in range(days):
        for shift_type, demand in data["demand"].items():
            model.add(sum(row[day] == shift_type for row in shift.values()) == demand)

    for row in shift.values():
        is_working, is_night = [day != OFF for day in row], [day == NIGHT for day in row]
        model.add((today != NIGHT) | tomorrow.is_in([NIGHT, OFF]) for today, tomorrow in list_windows(row, 2))
        for flags, limit in (is_working, MAX_CONSECUTIVE_DAYS), (is_night, MAX_CONSECUTIVE_NIGHTS):
            model.add(sum(window) <= limit for window in list_windows(flags, limit + 1))
        model.add(sum(is_working) >= data["min_shifts"], sum(is_working) <= data["max_shifts"])
        model.add(sum(is_night) <= data["max_nights"])

    requests = [(nurse, day) for nurse, days_off in data["requests"].items() for day in days_off]
    denied_count = bt.sum(shift[nurse][day] != OFF for nurse, day in requests)
    model.minimize(denied_count)

    def format_solution(solution: bt.Solution) -> str:
        lines = [f"{nurse:<10}{' '.join(row)}" for nurse, row in solution[shift].items()]
        return "\n".join([*lines, f"requests refused: {solution[denied_count]}"])

    model.show(format_solution)
    return model
