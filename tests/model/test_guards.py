"""Python code that would evaluate a variable before the model sees it raises an error with the fix."""

import re

import pytest

import backtrax as bt

SETUP = """
import collections, enum, functools, itertools, operator, statistics, types
import backtrax as bt

class Color(enum.Enum):
    RED, BLUE = 1, 2

m = bt.Model()
xs = m.variables("x", 3, range(3))
x, y, z = xs
days = m.variables("day", 3, ["mon", "sat", "sun"])
day = days[0]
slots = m.variables("slot", 3, [None, 1, 2])
color = m.variable("color", Color)
flag = m.variable("flag", [False, True])
by_number = m.variables("by_number", [1, 2, 3], range(5))
by_name = m.variables("by_name", ["ann", "bob"], ["day", "off"])
weekend, prices, weights = {"sat", "sun"}, {0: 5, 1: 7}, [2, 3, 4]
config = types.SimpleNamespace(weekend=weekend, sets=[weekend])
grid = m.variables("grid", (2, 2), [None, 1])
roster = m.variables("roster", (["ann", "bob"], 2), ["day", "off"])
plain = {"ann": days[1], "bob": days[2]}
hint = {x: 1, day: "mon"}
"""

LOOKUP, SET, IDENTITY, KEYS = (
    "x.is_in(values)",
    "len(set(values))",
    "tests the variable itself",
    "xs.values()",
)


def run_at_module_level(source):
    exec(SETUP + source, {"__name__": "user"})


def run_in_function(source):
    body = "".join(f"    {line}\n" for line in (SETUP + source).splitlines())
    exec(f"def main():\n{body}main()", {"__name__": "user"})


@pytest.mark.parametrize("run", [run_at_module_level, run_in_function])
@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("sum(day in {'sat', 'sun'} for day in days)", LOOKUP),
        ("[day not in weekend for day in days]", LOOKUP),
        ("day in config.weekend", LOOKUP),
        ("day in config.sets[0]", LOOKUP),
        ("last = 'sun'\nday in {'sat', last}", LOOKUP),
        ("day in set(['sat'])", LOOKUP),
        ("days[1] in (weekend if weights else prices)", LOOKUP),
        ("y in prices.keys()", LOOKUP),
        ("y in {k: 1 for k in weights}", LOOKUP),
        ("x in prices", LOOKUP),
        ("day in weekend | {'fri'}", LOOKUP),
        ("allowed, row = {(0, 1): weekend}, 0\nday in allowed[row, row + 1]", LOOKUP),
        ("[grid[r, 0] is None for r in range(2)]", IDENTITY),
        ("[grid[r - 1][0] is None for r in range(2)]", IDENTITY),
        ("sum(shift == 'off' for week in roster for shift in week)", KEYS),
        ("[sum(shift == 'off' for shift in week) for week in roster]", KEYS),
        ("sum(week[0] == 'off' for week in roster)", KEYS),
        ("x + y in {1, 2}", LOOKUP),
        ("(x, y) in {(0, 1), (1, 2)}", LOOKUP),
        ("prices.get(x, 0)", LOOKUP),
        ("prices.get(x if weights else y, [0 for _ in weights])", LOOKUP),
        ("get = prices.get\nget(x, 0)", LOOKUP),
        ("{0: 2, 1: 5}.get(x, 0)", LOOKUP),
        ("{(0, 1): 2}.get((x, y), 0)", LOOKUP),
        ("sum(map(prices.get, xs, [0, 0, 0]))", LOOKUP),
        ("sum(map(weekend.__contains__, days))", LOOKUP),
        ("prices[x]", LOOKUP),
        ("frozen = frozendict(prices)\nfrozen.get(x, 0)", LOOKUP),
        ("costs = collections.defaultdict(int, prices)\ncosts[x]", LOOKUP),
        ("collections.ChainMap(prices).get(x, 0)", LOOKUP),
        ("operator.contains(weekend, day)", LOOKUP),
        ("day in {name for name in weekend}", LOOKUP),
        ("x in set(range(2))", LOOKUP),
        ("day in weekend - {'sun'}", LOOKUP),
        ("dict(prices).get(x, 0)", LOOKUP),
        ("collections.defaultdict(int, prices)[x]", LOOKUP),
        ("prices.setdefault(x, 0)", LOOKUP),
        ("prices.keys() & xs", LOOKUP),
        ("list(map(set, [xs]))", SET),
        ("m.add(bt.sum(shift == 'sat' for shift in plain) <= 1)", KEYS),
        ("m.add(\n bt.all_different([shift for shift in plain])\n)", KEYS),
        ("m.minimize(sum(w * (shift == 'sat') for w, shift in zip(weights, plain)))", KEYS),
        ("len(set(xs))", SET),
        ("len(frozenset(x + i for i, x in enumerate(xs)))", SET),
        ("len({x, y})", SET),
        ("len({*xs})", SET),
        ("len({x % 2 for x in xs})", SET),
        ("len(set(zip(xs, days)))", SET),
        ("len(dict.fromkeys(xs))", SET),
        ("seen = set()\nfor x in xs: seen.add(x)", SET),
        ("seen = set()\nseen.update(xs)", SET),
        ("weekend.isdisjoint(days)", SET),
        ("collections.Counter(days)['sat']", SET),
        ("statistics.mode(xs)", SET),
        ("sum(slot is None for slot in slots) + x", IDENTITY),
        ("sum(1 for slot in slots if slot is not None)", IDENTITY),
        ("(slots[0] is None) | (x == 1)", IDENTITY),
        ("def is_empty(slot): return None is slot\nis_empty(slots[0])", IDENTITY),
        ("color is Color.RED", IDENTITY),
        ("flag is True", IDENTITY),
        ("sum(by_number)", KEYS),
        ("max(by_number)", KEYS),
        ("sum(v for v in by_number)", KEYS),
        ("bt.sum(v for v in by_number)", KEYS),
        ("sum(abs(v) for v in by_number)", KEYS),
        ("bt.all_different(list(by_name))", KEYS),
        ("bt.all_different(*by_name)", KEYS),
        ("bt.where(max, *by_name)", KEYS),
        ("[bt.apply(weights, v) for v in by_number]", KEYS),
        ("sum(v == 4 for v in by_number)", KEYS),
        ("sum(w * v for w, v in zip(weights, by_number))", KEYS),
        ("[weights[i] * v for i, v in enumerate(by_number)]", KEYS),
        ("for v in by_number: m.add(x < v)", KEYS),
        ("sum(shift == 'off' for shift in by_name)", KEYS),
        ("sum(shift in {'off'} for shift in by_name)", KEYS),
    ],
)
def test_early_evaluation_is_rejected(run, source, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        run(source)


@pytest.mark.parametrize("run", [run_at_module_level, run_in_function])
@pytest.mark.parametrize(
    "source",
    [
        "assert hint[x] == hint.get(x) == 1 and x in hint and y not in hint and hint.get(y, 7) == 7",
        "assert dict(zip(xs, weights))[y] == {v: w for v, w in zip(xs, weights)}[y] == 3",
        "assert x in set(hint) and x in hint.keys() and y not in hint.keys() and hint.copy().get(y) is None",
        "assert list(map(hint.get, xs)) == [1, None, None]",
        "labels = {}\nfor v in xs:\n    if v not in labels: labels[v] = 1\nassert len(labels) == 3",
        "givens = {'x[0]': 1}\nassert y not in givens\ngivens[y] = 2\nassert y in givens",
        "degree = collections.Counter()\nfor v in xs + xs: degree[v] += 1\nassert degree[z] == 2",
        "groups = {}\nfor v in xs + xs: groups.setdefault(v, []).append(1)\nassert len(groups) == 3",
        "assert operator.contains(hint, x) and operator.getitem(hint, x) == dict(hint).get(x) == 1",
        "m.add(bt.sum(plain[name] == 'sat' for name in plain) <= 1, bt.all_different(plain))",
        "m.add(bt.all_different([1, 2]))\nm.minimize(sum(plain[name] == 'sat' for name in []))",
        "edges = {(x, y): 1}\nassert (x, y) in edges and (y, z) not in edges",
        "assert hint.setdefault(y, 2) == hint.pop(y) == 2",
        "is_zero = functools.cache(lambda v: v == 0)\nassert is_zero(x) is is_zero(x)",
        "assert bt.count(m, over={x, y}) == 9 and bt.count(m, over=set(xs)) == 27",
        "s = bt.solve(m)\nassert x in s and s.get(x) == s[x] and s[slots[0]] in (None, 1, 2)",
        "assert x is not None and x is not y and slots[0] is not slots[1]",
        "previous = None\nfor slot in slots:\n    if previous is not None: m.add(previous != slot)\n"
        "    previous = slot",
        "m.add(bt.where(lambda value: value is None, slots[0]))\nassert bt.solve(m)[slots[0]] is None",
        "assert list(by_number) == sorted(by_number) == [k for k in by_number if k > 0] == [1, 2, 3]",
        "m.add(sum(k * by_number[k] for k in by_number) == 0)",
        "assert sum(weights[k - 1] for k in by_number) == 9 and sum(by_number.keys()) == 6",
        "assert sum(name == 'ann' for name in by_name) == 1 and max(by_name) == 'bob'",
        "m.variables('other', list(by_name), (k for k in by_number))",
        "m.add(bt.apply(list(by_name), flag) == 'ann', x.is_in(k for k in by_number), x.is_in(by_number))",
        "assert max(by_number, key=str) == 3 and [*by_name] == [name for name in by_name]",
        "for name in roster: m.add(roster[name, 0] != name[0], bt.all_different(roster[name]))",
        "assert [name + '!' for name in by_name] == ['ann!', 'bob!']",
        "m.add(by_name[a] != by_name[b] for a, b in itertools.combinations(by_name, 2))",
        "m.add(by_number[a] <= by_number[b] for a in by_number for b in by_number if a < b)",
        "for k in by_number: m.add(sum(by_number[k] == v for v in xs) <= k)",
    ],
)
def test_correct_programs_are_accepted(run, source):
    run(source)


def test_the_suggested_expressions_match_brute_force(model):
    xs = model.variables("x", 3, [None, 1, 2])
    distinct = bt.apply(lambda *values: len(set(values)), *xs)
    price = bt.apply({1: 5}.get, xs[0], 0)
    model.add(distinct + price + sum(x == None for x in xs) + xs[1].is_in({1, 2}) == 4)  # noqa: E711
    assert bt.count(model) == sum(
        len({a, b, c}) + {1: 5}.get(a, 0) + [a, b, c].count(None) + (b in {1, 2}) == 4
        for a in (None, 1, 2)
        for b in (None, 1, 2)
        for c in (None, 1, 2)
    )
