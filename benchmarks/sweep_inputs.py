"""Seeded inputs for sweep.py. Each function gives the text of a file."""

import math
import random
from itertools import combinations


def generate_completion(n: int) -> str:
    """A board with a third of its queens given, and none attacking another."""
    rng, columns = random.Random(n), dict[int, int]()
    while len(columns) < n // 3:
        row, column = rng.randrange(n), rng.randrange(n)
        if all(r != row and abs(c - column) not in (0, abs(r - row)) for r, c in columns.items()):
            columns[row] = column
    return f"{n}\n{' '.join(str(columns.get(row, -1) + 1) for row in range(n))}\n"


def generate_regions(n: int) -> str:
    """Each square goes to the nearest queen of a solution, with noise."""
    rng, columns = random.Random(n), [*range(1, n, 2), *range(0, n, 2)]

    def find_region(*square: int) -> int:
        return min(range(n), key=lambda r: math.dist(square, (r, columns[r])) * rng.uniform(1, 1.5))

    return "".join(" ".join(str(find_region(r, c)) for c in range(n)) + "\n" for r in range(n))


def generate_sudokus(count: int) -> str:
    rng, lines = random.Random(count), []
    for _ in range(min(count, 5000)):
        digits = rng.sample("123456789", 9)
        board = [digits[(3 * r + r // 3 + c) % 9] for r in range(9) for c in range(9)]
        lines.append("".join(digit if rng.random() < 0.45 else "." for digit in board) + "\n")
    return "".join(lines[i % len(lines)] for i in range(count))


def generate_geometric_graph(n: int) -> str:
    """Random points, each joined to the six or so that are closest."""
    rng = random.Random(n)
    points = [(rng.random(), rng.random()) for _ in range(n)]
    pairs = combinations(range(n), 2)
    edges = [(v + 1, w + 1) for v, w in pairs if math.dist(points[v], points[w]) < (2 / n) ** 0.5]
    return f"p edge {n} {len(edges)}\n" + "".join(f"e {v} {w}\n" for v, w in edges)


def generate_hamiltonian_graph(n: int) -> str:
    """A hidden cycle, and n random edges."""
    rng = random.Random(n)
    cycle = rng.sample(range(1, n + 1), n)
    edges = [*zip(cycle, [*cycle[1:], cycle[0]], strict=True), *(rng.sample(cycle, 2) for _ in range(n))]
    return f"p edge {n} {len(edges)}\n" + "".join(f"e {v} {w}\n" for v, w in edges)


def generate_items(n: int) -> str:
    rng = random.Random(n)
    return "".join(f"{rng.randint(1, 100)} {rng.randint(1, 100)}\n" for _ in range(n))


def generate_numbers(n: int) -> str:
    rng = random.Random(n)
    return "".join(f"{rng.randint(1, 10_000)}\n" for _ in range(n))
