"""Random models, each written twice: in backtrax's expressions, and as reference Python for brute force."""

import operator
from fractions import Fraction
from itertools import combinations, product
from typing import Any, NamedTuple

import backtrax as bt

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]


class Mirrored(NamedTuple):
    expression: Any
    python: Any
    """Takes the values of all the variables."""


def combine(function, *operands, python=None):
    reference = python or function
    return Mirrored(
        function(*(operand.expression for operand in operands)),
        lambda v: reference(*(operand.python(v) for operand in operands)),
    )


def guard_division(condition):
    def python(values):
        try:
            return bool(condition.python(values))
        except ZeroDivisionError:
            return False

    return Mirrored(condition.expression, python)


class RandomModel:
    def __init__(self, rng, max_constraints=3, has_non_integers=True):
        self.rng, self.model, self.has_non_integers = rng, bt.Model(), has_non_integers
        self.domains = [self.draw_domain() for _ in range(rng.randint(1, 4))]
        self.variables = [self.model.variable(f"v{i}", domain) for i, domain in enumerate(self.domains)]
        self.conditions = [
            self.draw_condition(rng.randint(0, 2)) for _ in range(rng.randint(1, max_constraints))
        ]
        self.model.add(condition.expression for condition in self.conditions)

    def solutions(self):
        """Return the solutions by brute force."""
        return [
            v for v in product(*self.domains) if all(condition.python(v) for condition in self.conditions)
        ]

    def draw_domain(self):
        rng = self.rng
        low = rng.randint(-4, 3)
        return rng.choice(
            [
                range(low, low + rng.randint(1, 6)),
                range(low, low + rng.randint(1, 6)),
                range(low, low - 9, -2),
                rng.sample(range(-6, 7), rng.randint(1, 5)),
                rng.sample([-70, -64, -1, 0, 1, 62, 63, 64, 65, 127, 128], 5),
                [*range(0, 130, 26), 63],
                rng.sample([-(10**6), -3, 0, 2, 10**5, 10**6], 3),
                [False, True],
            ]
        )

    def draw_variable(self):
        i = self.rng.randrange(len(self.variables))
        return Mirrored(self.variables[i], lambda values: values[i])

    def draw_constant(self):
        choices = [-3, -2, -1, 1, 1, 2, 3, 5, 64] * 4 + [
            0.5,
            0.1,
            Fraction(1, 3),
            10**19,
        ] * self.has_non_integers
        constant = self.rng.choice(choices)
        return Mirrored(constant, lambda values: constant)

    def draw_number(self, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.15:
            return self.draw_variable()
        first, second, kind = self.draw_number(depth - 1), self.draw_number(depth - 1), rng.randrange(12)
        if kind < 4:
            return combine(rng.choice(ARITHMETIC), first, second)
        if kind < 7:
            return combine(rng.choice(ARITHMETIC), *rng.sample([first, self.draw_constant()], 2))
        if kind == 7:
            return combine(rng.choice([abs, operator.neg, lambda a: a**2, lambda a: 0 * a]), first)
        if kind == 8:
            modeled, python = rng.choice([(bt.min, min), (bt.max, max)])
            return combine(modeled, first, second, self.draw_constant(), python=python)
        if kind == 9:
            return combine(
                lambda *operand: sum(operand), *(self.draw_condition(depth - 1) for _ in range(2)), first
            )
        if kind == 10:
            return combine(lambda a, b: bt.apply(hash_pair, a, b), first, second, python=hash_pair)
        return combine(lambda a, b, c: 2 * a - 3 * b + c, first, second, self.draw_variable())

    def draw_condition(self, depth):
        rng, kind = self.rng, self.rng.randrange(14 if depth else 10)
        numbers = [self.draw_number(rng.randint(0, depth + 1)) for _ in range(rng.randint(2, 3))]
        if kind < 5:
            other = self.draw_constant() if kind < 2 else numbers[1]
            condition = combine(rng.choice(COMPARISONS), numbers[0], other)
        elif kind == 5:
            allowed = rng.sample(range(-5, 6), 6)
            condition = combine(lambda a: a.is_in(allowed), numbers[0], python=lambda a: a in allowed)
        elif kind == 6:
            condition = combine(
                lambda *operand: bt.all_different(operand), *numbers, python=lambda *v: len({*v}) == len(v)
            )
        elif kind == 7:
            rows = [tuple(rng.randint(-2, 3) for _ in numbers) for _ in range(40)]
            condition = combine(
                lambda *operand: bt.table(operand, rows), *numbers, python=lambda *row: row in rows
            )
        elif kind == 8:
            condition = combine(lambda *operand: bt.where(is_allowed, *operand), *numbers, python=is_allowed)
        elif kind == 9:
            condition = combine(
                lambda *operand: bt.pairwise(operand, is_allowed), *numbers, python=are_pairs_allowed
            )
        elif kind == 10:
            condition = combine(operator.invert, self.draw_condition(depth - 1), python=operator.not_)
        else:
            condition = combine(
                operator.and_ if kind == 11 else operator.or_, *(self.draw_condition(depth - 1) for _ in "ab")
            )
        return guard_division(condition)


def hash_pair(a, b):
    return int(a * 7 + b * b) % 11 - 4


def is_allowed(*values):
    return int(sum(i * value for i, value in enumerate(values, 1))) % 4 != 1


def are_pairs_allowed(*values):
    return all(is_allowed(r, a, s, b) for (r, a), (s, b) in combinations(enumerate(values), 2))
