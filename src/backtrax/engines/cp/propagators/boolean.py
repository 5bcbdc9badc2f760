"""Clauses over bounds, and the channel between a Boolean and a set of values."""

from itertools import chain

from backtrax.engines.cp.core.bits import find_lowest_bit, shift_left
from backtrax.engines.cp.core.domains import (
    fix_value,
    get_lower,
    get_upper,
    intersect_word,
    is_fixed,
    set_bound,
)
from backtrax.engines.cp.core.events import (
    KEY,
    add_fixed_value,
    add_literal,
    get_root_word,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    DOMAIN_CHANGED,
    FIELDS,
    FIXED,
    NOT_EQUAL,
    WORD_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint, split_words
from backtrax.model.flat.constraints import Clause, Membership

LITERALS_END, LITERALS = FIELDS, FIELDS + 1  # a literal is (key, value)
VARIABLE, RESULT, SOLE_VALUES, _, MASK = range(FIELDS, FIELDS + 5)  # the only value for each result, or -1


@load_constraint.register
def _load_clause(constraint: Clause, program: Program) -> None:
    weakest_last = sorted(map(program.locate_literal, constraint.literals), key=lambda literal: -literal[1])
    literals = dict(weakest_last).items()
    fields = [len(program.cells) + LITERALS + 2 * len(literals), *chain(*literals)]
    propagator = program.add_propagator(CLAUSE, fields, [key & -4 for key, _ in literals])
    for key, _ in literals:
        program.subscribe_to_bound(key ^ 1, propagator, 0)


def propagate_clause(memory: Memory, propagator: int, _: int) -> None:
    """Literals that are not false move to the front, so that most calls read only two."""
    first_literal, next_slot = propagator + LITERALS, propagator + LITERALS
    for literal in range(first_literal, memory[propagator + LITERALS_END], 2):
        key, value = memory[literal], memory[literal + 1]
        if value + memory[key ^ 1] <= 0:
            memory[literal], memory[literal + 1] = memory[next_slot], memory[next_slot + 1]
            memory[next_slot], memory[next_slot + 1] = key, value
            if next_slot > first_literal or memory[key] >= value:
                return
            next_slot += 2
    set_bound(memory, memory[first_literal], memory[first_literal + 1])


def explain_clause(memory: Memory, propagator: int, event: int, _: int) -> None:
    for literal in range(propagator + LITERALS, memory[propagator + LITERALS_END], 2):
        if memory[literal] != memory[event + KEY]:
            add_literal(memory, memory[literal] ^ 1, 1 - memory[literal + 1])


@load_constraint.register
def _load_membership(constraint: Membership, program: Program) -> None:
    variable, result = program.enable_bitset(constraint.variable), program.addresses[constraint.result]
    words = split_words(constraint.mask, program.cells[variable + WORD_COUNT])
    domain = program.flat.get_mask(constraint.variable)
    sides = domain & ~constraint.mask, domain & constraint.mask
    sole_values = [side.bit_length() - 1 if side.bit_count() == 1 else -1 for side in sides]
    propagator = program.add_propagator(
        MEMBERSHIP, [variable, result, *sole_values, *words], [variable, result]
    )
    program.subscribe(variable, DOMAIN_CHANGED, propagator, 0)
    program.subscribe(result, FIXED, propagator, 0)


def propagate_membership(memory: Memory, propagator: int, _: int) -> None:
    variable, result, member_values, other_values = (
        memory[propagator + VARIABLE],
        memory[propagator + RESULT],
        0,
        0,
    )
    if (
        is_fixed(memory, result)
        and (value := memory[propagator + SOLE_VALUES + get_lower(memory, result)]) >= 0
    ):
        fix_value(memory, variable, value)
        return
    for index in range(get_lower(memory, variable) >> 6, (get_upper(memory, variable) >> 6) + 1):
        mask = memory[propagator + MASK + index]
        if is_fixed(memory, result):
            intersect_word(memory, variable, index, mask if get_lower(memory, result) else ~mask)
        member_values |= memory[variable + BITSET_WORDS + index] & mask
        other_values |= memory[variable + BITSET_WORDS + index] & ~mask
    if not is_fixed(memory, result) and not (member_values and other_values):
        fix_value(memory, result, int(member_values != 0))


def explain_membership(memory: Memory, propagator: int, event: int, _: int) -> None:
    variable, result = memory[propagator + VARIABLE], memory[propagator + RESULT]
    if memory[event + KEY] & -4 == variable:
        add_fixed_value(memory, result)
    elif memory[propagator + SOLE_VALUES + get_lower(memory, result)] >= 0:
        add_fixed_value(memory, variable)
    else:
        for index in range(memory[variable + WORD_COUNT]):
            mask = memory[propagator + MASK + index]
            bits = get_root_word(memory, variable, index) & (~mask if get_lower(memory, result) else mask)
            while bits:
                add_literal(memory, variable + NOT_EQUAL, 64 * index + find_lowest_bit(bits))
                bits ^= shift_left(1, find_lowest_bit(bits))


CLAUSE = register_propagator(propagate_clause, explain_clause)
MEMBERSHIP = register_propagator(propagate_membership, explain_membership)
