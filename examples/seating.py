"""A seating plan: `backtrax solve examples/seating.py:seating 60 8 --timeout 5`.

Couples share a table, conflicting pairs do not, and the affinity of guests who share a table is maximized.
"""

import random
from itertools import combinations

import backtrax as bt


def generate_instance(guest_count: int, table_count: int, seed: int) -> dict:
    """Return random data. Replace this with your own."""
    rng = random.Random(seed)
    names = [f"guest {i + 1}" for i in range(guest_count)]
    couples = [(names[2 * i], names[2 * i + 1]) for i in range(guest_count // 4)]
    pairs = [pair for pair in combinations(names, 2) if pair not in couples]
    rng.shuffle(pairs)
    conflicts, friends = pairs[: guest_count // 3], pairs[guest_count // 3 :][: 2 * guest_count]
    return {
        "guests": names,
        "tables": table_count,
        "seats": -(-guest_count // table_count),
        "couples": couples,
        "conflicts": conflicts,
        "affinities": [(a, b, rng.randint(1, 5)) for a, b in friends],
    }


def seating(guests: int = 60, tables: int = 8, *, seed: int = 1) -> bt.Model:
    data = generate_instance(guests, tables, seed)
    numbers = range(1, tables + 1)
    model = bt.Model()
    table = model.variables("table", data["guests"], numbers)

    model.add(
        sum(table_number == number for table_number in table.values()) <= data["seats"] for number in numbers
    )
    model.add(table[a] == table[b] for a, b in data["couples"])
    model.add(table[a] != table[b] for a, b in data["conflicts"])
    # Symmetry breaking: the tables are interchangeable, so number them in order of first use.
    model.add(table_number <= index for index, table_number in enumerate(table.values(), 1))

    affinity = bt.sum(weight * (table[a] == table[b]) for a, b, weight in data["affinities"])
    model.maximize(affinity)

    def format_solution(solution: bt.Solution) -> str:
        seated = {n: [guest for guest, number in solution[table].items() if number == n] for n in numbers}
        lines = [f"table {number}: {', '.join(names)}" for number, names in seated.items()]
        return "\n".join([*lines, f"liking: {solution[affinity]}"])

    model.show(format_solution)
    return model
