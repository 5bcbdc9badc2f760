"""A constraint means what it meant when it was added."""

import pickle
import threading
import tracemalloc
from functools import cache, partial

import numpy as np
import pytest

import backtrax as bt
from backtrax.model import snapshot

PROGRAM = """
import collections, dataclasses, functools, types
import numpy as np
import backtrax as bt

class Limits:
    shared = 0
    def __call__(self, value): return value >= self.minimum
    def is_allowed(self, value): return self(value)

class Slotted:
    __slots__ = ("minimum",)

def decorate(function):
    @functools.wraps(function)
    def wrapper(*arguments): return function(*arguments)
    return wrapper

def is_allowed(value): return value >= index
def is_member(values, value): return value in values
def has_default(value, values=(allowed := [])): return value in values

@functools.cache
def count_down(value): return count_down(value - 1) + 1 if value >= index else 0

@functools.cache
def is_within_limits(value): return value >= limits.minimum

def is_memoized(value): return memo.setdefault(value, value >= index)

limits, slotted = Limits(), Slotted()
limit_set, memo = {limits}, {}
namespace, module = types.SimpleNamespace(), types.ModuleType("settings")
module.is_allowed = is_allowed
members, mask, nested, mapping, queue = set(), np.zeros(3, int), {"rows": [([],)]}, {}, collections.deque()
padded, buffer = [0] * 5000, bytearray(3)
model = bt.Model()
for index, x in enumerate(model.variables("x", 3, range(3))):
    limits.minimum = slotted.minimum = namespace.minimum = module.minimum = Limits.shared = index
    allowed[:] = nested["rows"][0][0][:] = range(index, 3)
    mask[:] = padded[:3] = buffer[:] = [int(value >= index) for value in range(3)]
    for container in members, mapping, queue: container.clear()
    members.update(allowed), mapping.update(dict.fromkeys(allowed, 1)), queue.extend(allowed)
    model.add(CONSTRAINT)
"""

COPYABLE_CONSTRAINTS = [
    *(
        f"bt.where({function}, x)"
        for function in [
            "is_allowed",
            "lambda v: is_allowed(v)",
            "lambda v: any(v == k for k in range(3) if k >= index)",
            "functools.partial(is_allowed)",
            "functools.partial(is_member, allowed)",
            "functools.partial(has_default, values=members)",
            "functools.cache(is_allowed)",
            "functools.lru_cache(2)(functools.partial(is_allowed))",
            "decorate(is_allowed)",
            "count_down",
            "has_default",
            "limits",
            "limits.is_allowed",
            "members.__contains__",
            "allowed.count",
            "lambda v: v >= limits.minimum",
            "lambda v: v >= slotted.minimum",
            "lambda v: v >= namespace.minimum",
            "lambda v: v in nested['rows'][0][0]",
            "lambda v: v >= Limits.shared",
            "lambda v: v >= module.minimum",
            "lambda v: all(v >= module.minimum for _ in range(2))",
            "lambda v: module.is_allowed(v)",
            "lambda v: v in queue",
            "lambda v: mask[v]",
            "lambda v: padded[v]",
            "lambda v: buffer[v]",
        ]
    ),
    "bt.apply(mask, x) == 1",
    "bt.apply(padded, x) == 1",
    "bt.apply(mapping.get, x, 0) == 1",
    "bt.pairwise([x, 0], lambda r, a, s, b: a in allowed)",
    "bt.pairwise([x, 0], lambda r, a, s, b: limits(a))",
    "bt.table([x], ([value] for value in allowed))",
    "x.is_in(allowed)",
    "bt.where(is_member, queue, x)",
]


def count_program(constraint, is_in_function=False):
    source, namespace = PROGRAM.replace("CONSTRAINT", constraint), {"__name__": "user"}
    if is_in_function:
        body = "".join(f"    {line}\n" for line in source.splitlines())
        source = f"def main():\n{body}    return model\nmodel = main()"
    exec(source, namespace)
    return bt.count(namespace["model"])


@pytest.mark.parametrize("is_in_function", [False, True])
@pytest.mark.parametrize(
    "constraint",
    [
        *COPYABLE_CONSTRAINTS,
        "bt.where(is_within_limits, x)",
        "memo.clear() or bt.where(is_memoized, x)",
        "bt.where(lambda constant, v: constant(v), limits, x)",
        "bt.where(lambda v: all(each(v) for each in limit_set), x)",
    ],
)
def test_later_changes_do_not_affect_a_constraint(constraint, is_in_function):
    assert count_program(constraint, is_in_function) == 3 * 2 * 1


@pytest.mark.parametrize("constraint", COPYABLE_CONSTRAINTS)
def test_state_is_copied_if_the_function_is_too_costly_to_tabulate(constraint, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_EAGER_CALLS", 0)
    assert count_program(constraint) == 3 * 2 * 1


@pytest.mark.parametrize("max_eager_calls", [0, 100])
def test_domain_values_keep_their_identity(model, max_eager_calls, monkeypatch):
    class Guest:
        pass

    monkeypatch.setattr(snapshot, "MAX_EAGER_CALLS", max_eager_calls)
    guests, lock = [Guest() for _ in range(4)], threading.Lock()
    friends, seat = guests[:3], model.variable("seat", guests)
    model.add(bt.where(lambda guest: guest in friends and guest is not guests[0] and not lock.locked(), seat))
    model.add(bt.apply(guests, model.variable("index", range(4))) == seat)
    assert bt.count(model) == 2


class Team:
    def has_member(self, player):
        return player.team is self

    def has_member_at(self, index):
        return PLAYERS[index].team is self


class Player:
    def __init__(self, team):
        self.team = team


RED, BLUE = Team(), Team()
PLAYERS = [Player(RED), Player(BLUE), Player(RED)]
FIRST, RANKS = PLAYERS[0], {RED: 1, BLUE: 2}


@pytest.mark.parametrize("max_eager_calls", [0, 100])
@pytest.mark.parametrize(
    ("function", "values"),
    [
        (lambda player: player.team == RED, PLAYERS),
        (RED.has_member, PLAYERS),
        (lambda player: RED.has_member(player), PLAYERS),
        (RED.has_member_at, range(3)),
        (lambda index: PLAYERS[index] is not FIRST, range(3)),
        (lambda index: PLAYERS[index].team is FIRST.team, range(3)),
        (lambda index: index >= RANKS[RED], range(3)),
    ],
)
def test_instances_keep_their_identity(model, function, values, max_eager_calls, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_EAGER_CALLS", max_eager_calls)
    model.add(bt.where(function, model.variable("x", values)))
    assert bt.count(model) == sum(map(function, values)) == 2


def test_a_returned_instance_keeps_its_identity(model):
    model.add(bt.apply(lambda value: RED if value < 7 else BLUE, model.variable("x", range(5000))) == RED)
    assert bt.count(model) == 7


def test_a_domain_value_may_change_after_add(model):
    class Guest:
        is_invited = True

    guests = [Guest(), Guest()]
    model.add(bt.where(lambda guest: guest.is_invited, model.variable("guest", guests)))
    guests[0].is_invited = False
    assert bt.count(model) == 2


def test_a_log_that_the_function_fills_stays_shared(model):
    calls = []
    model.add(bt.where(lambda value: calls.append(value) or True, model.variable("x", range(3))))
    assert bt.count(model) == 3
    assert set(calls) == {0, 1, 2}


@pytest.mark.parametrize("max_eager_calls", [0, 100])
def test_a_class_that_the_function_updates_or_compares_stays_shared(model, max_eager_calls, monkeypatch):
    class Log:
        values = []  # noqa: RUF012

    class Seat:
        minimum = 1

    monkeypatch.setattr(snapshot, "MAX_EAGER_CALLS", max_eager_calls)
    x = model.variable("x", range(3))
    model.add(bt.where(lambda v: Log.values.append(v) or True, x))
    model.add(bt.where(lambda v: v >= Seat.minimum and isinstance(Seat(), Seat), x))
    assert bt.count(model) == 2
    assert set(Log.values) >= {1, 2}


def test_an_exception_is_raised_by_the_search(model):
    settings = threading.local()
    model.add(bt.where(lambda value: settings.missing, model.variable("x", range(3))))
    with pytest.raises(AttributeError, match="missing"):
        bt.count(model)


@pytest.mark.parametrize("domain_size", [5, 1000])
@pytest.mark.parametrize("convert", [list, np.array])
def test_large_state_is_not_copied_per_constraint(model, domain_size, convert):
    distances = convert([list(range(300)) for _ in range(300)])
    xs = model.variables("x", 50, range(domain_size))
    tracemalloc.start()
    model.add(bt.where(lambda a, b: distances[a % 300][b % 300] > 1, xs[0], x) for x in xs[1:])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 4 * 300 * 300 * 8


def is_in(values, value):
    return value in values


@cache
def is_positive(value):
    return value > 0


class AtLeast:
    def __init__(self, minimum):
        self.minimum = minimum

    def __call__(self, value):
        return value >= self.minimum


@pytest.mark.parametrize("function", [partial(is_in, [1, 2]), is_positive, AtLeast(1), AtLeast(1).__call__])
def test_a_picklable_function_stays_picklable(model, function):
    model.add(bt.where(function, model.variable("x", range(3))))
    assert bt.count(pickle.loads(pickle.dumps(model))) == 2
