"""Which methods are proved to have no side effects, and what the fingerprint covers."""

import runpy
import textwrap

import pytest

from backtrax.compiler.errors import UnsupportedError
from backtrax.engines.compiled.effects import prove_no_side_effects

TEMPLATE = """
import heapq, itertools, math, random, sys
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from functools import cache
import backtrax as bt

LIMITS, Point = [1, 2], namedtuple("Point", "x y")

@dataclass(frozen=True)
class Item:
    weight: int

@cache
def square(number):
    return number * number

def record(number, log=[]):
    log.append(number)

class Example(bt.Problem):
    shared = []

    def __init__(self):
        self.rows, self.total = [[0]], random.random() * 0
        self.memo, self.ticks = defaultdict(int), itertools.count()
        self.point, self.item = Point(1, 2), Item(3)

    def candidates(self, path):
        return range(LIMITS[0])

    def is_solution(self, path):
        return len(path) == 2

    def promising(self, path, c):
{promising}
        return True

    def place(self, path, c):
{place}

    def undo(self, path, c):
        pass
"""


def analyze(tmp_path, promising="pass", place="pass"):
    file = tmp_path / f"example_{len(list(tmp_path.iterdir()))}.py"
    bodies = {"promising": promising, "place": place}
    file.write_text(
        TEMPLATE.format(**{name: textwrap.indent(body, " " * 8) for name, body in bodies.items()})
    )
    return prove_no_side_effects(runpy.run_path(file)["Example"]())


@pytest.mark.parametrize(
    "code",
    [
        "seen = set(path)\nseen.add(c)",
        "total, extended = 0, path + [c]\nfor step in extended:\n    total += step",
        "c &= c - 1",
        "square(c) + math.isqrt(c) < sys.maxsize",
        "self.point.x + self.item.weight",
    ],
)
def test_local_changes_and_pure_calls_are_no_side_effects(code, tmp_path):
    assert "promising" in {function.__name__ for function in analyze(tmp_path, code).functions}


@pytest.mark.parametrize(
    "code",
    [
        "self.total += 1",
        "row = self.rows[0]\nrow[0] = c",
        "row = self.rows[0]\nrow += [c]",
        "row = []\nif c:\n    row = self.rows[0]\nrow.append(c)",
        "rows = list(self.rows)\nrows[0].append(c)",
        "list(map(self.rows.append, path))",
        "global LIMITS\nLIMITS = [c]",
        "record(c)",
        "self.memo[c]",
        "next(self.ticks)",
        "heapq.heappush(self.rows[0], c)",
        "random.random()",
        "print(c)",
        "sys.stdout.write('')",
    ],
)
def test_any_other_change_in_promising_is_a_side_effect(code, tmp_path):
    with pytest.raises(UnsupportedError):
        analyze(tmp_path, code)


@pytest.mark.parametrize(
    "code", ["LIMITS.append(c)", "self.shared.append(c)", "alias = LIMITS\nalias[0] = c"]
)
def test_place_may_change_only_the_problems_own_state(code, tmp_path):
    analyze(tmp_path, place="self.rows[0].append(c)\nself.total += c")
    with pytest.raises(UnsupportedError, match="`place` changes"):
        analyze(tmp_path, place=code)


def test_the_digest_ignores_only_comments_and_layout(tmp_path):
    codes = [
        "c + self.total",
        '"""Text."""\n(c+self.total)  # a comment',
        "c - self.total",
        "c + self.rows[0][0]",
    ]
    original_digest, reformatted_digest, *other_digests = (
        analyze(tmp_path, code).compute_digest() for code in codes
    )
    assert original_digest == reformatted_digest
    assert len({original_digest, *other_digests}) == 3
