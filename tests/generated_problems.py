"""Seeded programs in the styles of `promising` that learners write, and programs that only resemble them."""

import importlib.util
import textwrap

CONFLICTS = [
    "{a} == c",
    "abs({a} - c) == len(path) - {r}",
    "({a} * 3 + c + {r}) % 5 == 0",
    "self.table[{a}][c] and {r} % 2",
    "is_adjacent({a}, c)",
    "self.is_below({a}, c + {r})",
]
PAIRWISE_CLAUSES = [
    "if not all(not ({conflict}) for r, a in enumerate(path)):\n    return False",
    "if any([{conflict} for r, a in enumerate(path) if r != 1]):\n    return False",
    "if any({conflict} for r, a in zip(range(9), reversed(path))):\n    return False",
    "for r, a in enumerate(path[-2:], 1):\n    if {conflict}:\n        return False",
    "for r in range(len(path)):\n    a = path[r]\n"
    "    if not ({conflict}):\n        continue\n    return False",
    "r = 0\nwhile r < len(path):\n    if {indexed}:\n        return False\n    r += 1",
    "for r in self.neighbors[len(path)]:\n    if r < len(path) and ({indexed}):\n        return False",
    "if path:\n    r, a = 1, path[-1]\n    if {conflict}:\n        return False",
    "if c in path[::2]:\n    return False",
    "if c in path or (len(path) > 1 and path[0] > c + 1):\n    return False",
    "if len(path) == 2 and c % 3 == 0:\n    return False",
    "if len(path) == 3 and c == 1:\n    return True",
    "if self.has_conflict(path, c):\n    return False",
    "if c in path or any(6 // (a - c) == 2 for a in path):\n    return False",
]
NEAR_MISSES = [
    "if sum(path) + c > 7:\n    return False",
    "if all({conflict} for r, a in enumerate(path)) and len(path) > 1:\n    return False",
    "for r, a in enumerate(path):\n    if {conflict}:\n        return True",
    "for r, a in enumerate(path):\n    if {conflict}:\n        break\n    if a > c:\n        return False",
    "n = 0\nfor r, a in enumerate(path):\n    if {conflict}:\n"
    "        n += 1\n    if n > 1:\n        return False",
    "last = 0\nfor a in path:\n    if a + last == c + 2:\n        return False\n    last = a",
    "for r in range(1, len(path)):\n    if path[r] - path[r - 1] == c:\n        return False",
    "seen = set()\nfor a in path:\n    seen.add(a + c)\n    if len(seen) > 2:\n        return False",
    "steps = iter(range(9))\nfor a in path:\n    if a + next(steps) == c:\n        return False",
    "if any(6 // (a - c) == 2 for a in path):\n    return False",
    "if any([a == c or 6 // (a - b - c) == 9 for a in path for b in (0, 1)]):\n    return False",
    "if path and path[-1] == c:\n    return None",
    "if path == [0, 1] or str(path) == '[1]' or max(path, default=0) == 2:\n    return False",
    "if len(path) > 1 and path[path[0] % 2] == c:\n    return False",
    "if (path + [c]).count(0) > 1:\n    return False",
    "if isinstance(path, list) and c == 2:\n    return False",
    "try:\n    a = path[-1]\nexcept:\n    a = 0\nif a == c:\n    return False",
    "self.call_count += 1\nif self.call_count % 7 == 0:\n    return False",
    "if any((total := a + c) == 3 for a in path) or (path and total == 4):\n    return False",
]
ENDINGS = ["return True", "return c not in path[-3:]", "return not path or path[-1] != c + 1"]
TEMPLATE = """
import backtrax as bt

def is_adjacent(a, b):
    return abs(a - b) == 1

class Generated(bt.Problem):
    def __init__(self):
        self.table, self.neighbors, self.call_count = {table}, {neighbors}, 0

    def is_below(self, a, b):
        return a + 2 < b

    def has_conflict(self, path, c):
        for r in range(len(path)):
            if path[r] + r == c + len(path):
                return True

    def candidates(self, path):
        return {candidates}

    def is_solution(self, path):
        return len(path) == 4

    def promising(self, path, c):
{body}
"""


def generate_problem(rng, file, near_miss=None):
    clauses = rng.sample(PAIRWISE_CLAUSES, rng.randint(1, 3) if near_miss is None else rng.randint(0, 1))
    if near_miss is not None:
        clauses.insert(rng.randint(0, len(clauses)), near_miss)
    lines = []
    for clause in clauses:
        conflict = rng.choice(CONFLICTS)
        lines.append(
            clause.format(conflict=conflict.format(a="a", r="r"), indexed=conflict.format(a="path[r]", r="r"))
        )
    source = TEMPLATE.format(
        table=[[rng.random() < 0.3 for _ in range(5)] for _ in range(5)],
        neighbors=[rng.sample(range(4), 2) for _ in range(4)],
        candidates=rng.choice(["range(5)", "[3, 0, 4, 1]", "(c for c in range(5) if c != len(path))"]),
        body=textwrap.indent("\n".join([*lines, rng.choice(ENDINGS)]), " " * 8),
    )
    file.write_text(source)
    spec = importlib.util.spec_from_file_location(file.stem, file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.Generated
