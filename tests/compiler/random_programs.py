"""Generates random programs in the supported language, each with a recursive search."""

import random
import re

# `{i}` is an int, `{b}` a condition, `{f}` any number, `{s}` a str, `{l}` a list of ints, `{t}` a tuple,
# `{e}` a set, `{d}` a dict and `{a}` anything. A capital letter is a variable; `{x}` and `{y}` are ints.
EXPRESSIONS = {
    "i": """{i} + {i}; {i} - {i}; {i} * {i} % 101; {i} // ({i} or 3); {i} % ({i} or -5); {i} & {i};
        {i} ^ {i}; {i} | {i}; {i} >> {i} % 5; {i} << {i} % 4; -{i}; ~{i}; abs({i}); min({i}, {i});
        max({l} + [{i}]); len({l}); len({s}); len({e}); len({d}); sum({l}); ({l} or [0])[-1];
        ({l} + [1, 2])[{i} % 4 - 2]; {d}.get({i}, 0); {i} if {b} else {i}; int({f}); {l}.count({i});
        sum({b} for y in {l}); ord(({s} + "z")[0]); {b} + 1; min({l}, default=4); counts[{i}];
        {s}.find({s}); box.size; sum({d}.values()); twice({i}); len({t});
        max(range(4), key=lambda y: (y * 3 + x) % 4); next(iter({e}), 0); next(generate({i}, {l}))""",
    "b": """{i} < {i}; {i} == {i}; {i} <= {i} < {i}; {i} in {l}; {i} not in {e}; {i} in {d}; {s} in {s};
        not {a}; {b} and {b}; {b} or {b}; {l} == {l}; {l} < {l}; {t} == {t}; {s} <= {s}; {e} <= {e};
        {e} == {e}; {f} > {f}; any({b} for y in {l}); all({b} for y in range(3)); {a} == {a}; {a} is None;
        {i} in (1, 2, {i}); {d} == {d}; {t} in {e}; {s} in {e}; {i} in range({i}); {s}.isdigit();
        {i} in hidden""",
    "f": """{i}; {f} + {f}; {f} - {f}; {f} * 0.5; {i} / ({i} or 2); min({f}, float("inf")); abs({f}); -{f};
        sum([{f}, {f}, 0.1]); {f} // 2; round({f}, 2); max({f}, {f})""",
    "s": """{s} + {s}; str({a}); {s}[{i}:]; {s}[::-1]; {s}[:3] * ({i} % 3); f"{{i}}:{{a}}"; {s}.upper();
        "".join(sorted({s})); "-".join(map(str, {l})); chr(97 + {i} % 26); {s}.replace("a", "bb");
        f"{{f}:6.2f}"; ({s} + "q")[-1]; bin({i}); repr({s})""",
    "l": """[{i}, {i}]; {l} + [{i}]; {l} + {l}; {l}[:]; {l}[{i}:{i}]; {l}[::-2]; sorted({l});
        [{i}] * ({i} % 4); [{i} for y in {l} if {b}]; list(range({i} % 6, {i} % 9, {i} % 3 or -1));
        sorted({d}); list(reversed({l})); [y * z for y, z in zip({l}, {l})];
        [y + z for y, z in enumerate({l})]; list({d}.values()); list(queue);
        sorted({l}, key=abs, reverse={b} == True); list(generate({i}, {l})); [*{l}, {i}]; deepcopy({l});
        [sum(z) for z in permutations({l}[:3], 2)]; [z[-1] for z in combinations({l}[:4], 2)];
        grid[{i} % 2]""",
    "t": """({i}, {i}); ({i}, {s}); tuple({l}); {t} + {t}; {t}[1:]; ({t}, {i}); divmod({i}, 7)""",
    "e": """set({l}); {e} | {e}; {e} & {e}; {e} - {e}; {e} ^ {e}; {e}.copy(); set({d}); { {i}, {s}, {t} };
        { {i} for y in {l} }; {e}.union({l}); {e}.difference({l}); {e}.intersection({l}); set({s});
        {1, 9, 17}; set(frozenset({e}) | {e})""",
    "d": """{ {i}: {i}, {i}: {i} }; { y: {i} for y in {l} }; dict({d}); {d}.copy(); dict(zip({l}, {l}));
        dict(Counter({l}))""",
    "a": """{i}; {b}; {f}; {s}; {l}; {t}; {e}; {d}; None; [{a}, {a}]; {a} if {b} else {a}; {a} or {a}""",
}
ATOMS = {
    "i": "x; x; total; depth; 0; 1; 2; -1; 7; 300; -70",
    "b": "True; x > 2; x % 2",
    "f": "best; 0.25; -1.5; x",
    "s": 'word; ""; "a"; "b1"; "é♛"',
    "l": "path; items; []; [3, -1, 4]",
    "t": "pair; (); (1, 2)",
    "e": "seen; set()",
    "d": "table; {}",
    "a": "anything; None; x",
}
STATEMENTS = """total = {i} % 1000; x = {i} % 50; best = min({f}, 1e6); word = {s}[:9]; pair = {t}[:3];
    anything = {a}; items = {l}[:9]; items.append({i}); items and items.pop(); items[:1] = {l}[:2];
    items.insert({i}, x); items.sort(); items.reverse(); grid[0] = items; grid[{i} % 2][:] = {l}[:5];
    items += {l}[:2]; seen.add({i}); seen.discard({i}); seen.add({s}); seen.update({l}); seen -= {e};
    seen ^= {e}; seen &= {e}; seen = {e}; seen and seen.pop(); hidden.add({i}); hidden.discard({i});
    table[{i}] = {i} % 99; table.pop({i}, None); table = {d}; counts[{i}] += 1; queue.appendleft(x);
    queue.append(x); queue and queue.popleft(); queue.rotate({i}); x, total = total % 50, x; box.size += x;
    box.store({l}); print({a}, {a}); print(*{l}, sep={s}); print({a}); print({e}, len(hidden));
    print({f}, end={s}); x, *items = [x] + {l}[:4]"""
HEADERS = "if {b}:; if {b}:; for x in {l}[:3]:; for x in range({i} % 3):; for anything in list({e})[:3]:"

TEMPLATE = """
from collections import Counter, defaultdict, deque
from copy import deepcopy
from itertools import combinations, permutations

class Box:
    size = 0
    def store(self, items):
        self.items = items

total, best, word, pair, anything, box = 5, 2, "ab", (0, 1), None, Box()
items, seen, table, counts, queue = [2, 1], {{8, 0, "a"}}, {{3: 4}}, defaultdict(int), deque()
grid = [items, [0]]

def twice(number, factor=2):
    return number * factor

def generate(first, rest):
    yield first
    if rest:
        yield from generate(rest[0] + 1, rest[1:])

def main():
    hidden = set()
    def search(depth, path, x):
        global total, best, word, pair, anything, items, seen, table
{before}
        if depth < 3:
            for choice in range(2):
                search(depth + 1, path + [choice], {argument} % 50)
{after}
    search(0, [], 1)
"""


def split_choices(text):
    return [choice.strip() for choice in text.split(";")]


def fill_template(template, depth, generator):
    def generate_expression(match):
        kind = match[1]
        if depth <= 0 or generator.random() < 0.3:
            return f"({generator.choice(split_choices(ATOMS[kind]))})"
        return f"({fill_template(generator.choice(split_choices(EXPRESSIONS[kind])), depth - 1, generator)})"

    return re.sub(r"\{([ibfsltdea])\}", generate_expression, template)


def generate_block(indent, count, generator):
    lines = []
    for _ in range(count):
        if indent < 4 and generator.random() < 0.2:
            lines.append(
                "    " * indent + fill_template(generator.choice(split_choices(HEADERS)), 1, generator)
            )
            lines.append(generate_block(indent + 1, 2, generator))
        else:
            lines.append(
                "    " * indent + fill_template(generator.choice(split_choices(STATEMENTS)), 2, generator)
            )
    return "\n".join(lines)


def generate_program(seed):
    generator = random.Random(seed)
    before, after = (generate_block(2, 4, generator) for _ in range(2))
    return TEMPLATE.format(before=before, after=after, argument=fill_template("{i}", 1, generator))
