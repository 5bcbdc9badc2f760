"""Extensional constraints: tables by simple tabular reduction, and binary relations by support masks."""

from itertools import chain

from backtrax.engines.cp.core.bits import find_lowest_bit, shift_left
from backtrax.engines.cp.core.domains import (
    get_lower,
    get_upper,
    had_value,
    has_value,
    intersect_word,
    set_interval,
)
from backtrax.engines.cp.core.events import (
    KEY,
    add_fixed_value,
    add_literal,
    is_root_value,
    was_fixed,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    DEFERRED,
    DOMAIN_CHANGED,
    EQUAL,
    FIELDS,
    FIXED,
    NEGATED_UPPER,
    NOT_EQUAL,
    ROOT_BOUND,
    STEP_COUNT,
    WORD_COUNT,
    Memory,
    assign,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint, split_words
from backtrax.model.flat.constraints import AllowedRows, Supports

ARITY, VALID_END, ROWS, ROWS_END, COLUMNS = range(FIELDS, FIELDS + 5)
VARIABLE, SUPPORTED_WORDS, MINIMUM, MAXIMUM, COLUMN_SIZE = range(5)

SOURCE, TARGET, MASKS = range(FIELDS, FIELDS + 3)


@load_constraint.register
def _load_table(constraint: AllowedRows, program: Program) -> None:
    variables = list(map(program.enable_bitset, constraint.variables))
    columns = [(x, program.store([0] * program.cells[x + WORD_COUNT]), 0, 0) for x in variables]
    rows = program.store(list(chain.from_iterable(constraint.rows)))
    fields = [len(variables), len(program.cells), rows, len(program.cells), *chain(*columns)]
    propagator = program.add_propagator(TABLE, fields, variables)
    for variable in variables:
        program.subscribe(variable, DOMAIN_CHANGED, propagator, DEFERRED)


def propagate_table(memory: Memory, propagator: int, _: int) -> None:
    """An invalid row is swapped past VALID_END, so that backtracking restores only that cell."""
    arity, columns = memory[propagator + ARITY], propagator + COLUMNS
    for column in range(columns, columns + COLUMN_SIZE * arity, COLUMN_SIZE):
        memory[column + MINIMUM], memory[column + MAXIMUM] = get_upper(memory, memory[column]) + 1, -1
        for index in range(memory[memory[column] + WORD_COUNT]):
            memory[memory[column + SUPPORTED_WORDS] + index] = 0

    row, end = memory[propagator + ROWS], memory[propagator + VALID_END]
    memory[STEP_COUNT] += (end - row) >> 2
    while row < end:
        if _is_valid_row(memory, columns, row, arity):
            for index in range(arity):
                _mark_supported(memory, columns + COLUMN_SIZE * index, memory[row + index])
            row += arity
        else:
            end -= arity
            for index in range(arity):
                memory[row + index], memory[end + index] = memory[end + index], memory[row + index]
    assign(memory, propagator + VALID_END, end)

    for column in range(columns, columns + COLUMN_SIZE * arity, COLUMN_SIZE):
        variable = memory[column]
        if not memory[variable + WORD_COUNT]:
            set_interval(memory, variable, memory[column + MINIMUM], memory[column + MAXIMUM])
        for index in range(memory[variable + WORD_COUNT]):
            intersect_word(memory, variable, index, memory[memory[column + SUPPORTED_WORDS] + index])


def explain_table(memory: Memory, propagator: int, event: int, value: int) -> None:
    """Give a removed value for each row that violates the event's literal, reusing values where possible."""
    arity, columns, key, column_index = (
        memory[propagator + ARITY],
        propagator + COLUMNS,
        memory[event + KEY],
        0,
    )
    for index in range(arity):
        column = columns + COLUMN_SIZE * index
        column_index = index if memory[column] == key & -4 else column_index
        for word in range(memory[memory[column] + WORD_COUNT]):
            memory[memory[column + SUPPORTED_WORDS] + word] = 0  # now the values in the explanation
    memory[STEP_COUNT] += (memory[propagator + ROWS_END] - memory[propagator + ROWS]) // (4 * arity)
    for row in range(memory[propagator + ROWS], memory[propagator + ROWS_END], arity):
        cell = memory[row + column_index]
        if cell == value if key & EQUAL else (-cell if key & 1 else cell) < value:
            _explain_invalid_row(memory, propagator, row, event)


def _explain_invalid_row(memory: Memory, propagator: int, row: int, event: int) -> None:
    chosen_column, chosen_value = 0, 0
    for index in range(memory[propagator + ARITY]):
        column, value = propagator + COLUMNS + COLUMN_SIZE * index, memory[row + index]
        variable, words = memory[column], memory[column + SUPPORTED_WORDS]
        if not is_root_value(memory, variable, value):
            return
        if memory[variable + WORD_COUNT] and memory[words + (value >> 6)] >> (value & 63) & 1:
            return
        if not chosen_column and not had_value(memory, variable, value, event):
            chosen_column, chosen_value = column, value
    add_literal(memory, memory[chosen_column] + NOT_EQUAL, chosen_value)
    _mark_supported(memory, chosen_column, chosen_value)


def _is_valid_row(memory: Memory, columns: int, row: int, arity: int) -> bool:
    index = 0
    while index < arity and has_value(memory, memory[columns + COLUMN_SIZE * index], memory[row + index]):
        index += 1
    return index == arity


def _mark_supported(memory: Memory, column: int, value: int) -> None:
    if memory[memory[column] + WORD_COUNT]:
        memory[memory[column + SUPPORTED_WORDS] + (value >> 6)] |= shift_left(1, value & 63)
    else:
        memory[column + MINIMUM] = min(memory[column + MINIMUM], value)
        memory[column + MAXIMUM] = max(memory[column + MAXIMUM], value)


@load_constraint.register
def _load_supports(constraint: Supports, program: Program) -> None:
    domain = program.flat.get_mask(constraint.target)
    max_conflicts = max((domain & ~mask).bit_count() for mask in constraint.masks)
    if not max_conflicts:
        return
    source, target = program.enable_bitset(constraint.source), program.enable_bitset(constraint.target)
    word_count = program.cells[target + WORD_COUNT]
    words = chain.from_iterable(split_words(mask, word_count) for mask in constraint.masks)
    propagator = program.add_propagator(SUPPORTS, [source, target, *words], [target])
    # If each value has few conflicts, arc consistency seldom prunes more than forward checking.
    is_loose = max_conflicts <= max(1, min(4, domain.bit_count() // 3))
    program.subscribe(source, FIXED if is_loose else DOMAIN_CHANGED, propagator, 0)


def propagate_supports(memory: Memory, propagator: int, _: int) -> None:
    source, target = memory[propagator + SOURCE], memory[propagator + TARGET]
    word_count = memory[target + WORD_COUNT]
    for index in range(get_lower(memory, target) >> 6, (get_upper(memory, target) >> 6) + 1):
        unsupported_values = memory[target + BITSET_WORDS + index]
        for source_index in range(get_lower(memory, source) >> 6, (get_upper(memory, source) >> 6) + 1):
            values = memory[source + BITSET_WORDS + source_index]
            while values and unsupported_values:
                bit = find_lowest_bit(values)
                unsupported_values &= ~memory[
                    propagator + MASKS + (64 * source_index + bit) * word_count + index
                ]
                values ^= shift_left(1, bit)
        intersect_word(memory, target, index, ~unsupported_values)


def explain_supports(memory: Memory, propagator: int, event: int, value: int) -> None:
    source, word_count = memory[propagator + SOURCE], memory[memory[propagator + TARGET] + WORD_COUNT]
    if was_fixed(memory, source, event):
        add_fixed_value(memory, source)
        return
    for support in range(memory[source + ROOT_BOUND], 1 - memory[source + NEGATED_UPPER + ROOT_BOUND]):
        if memory[propagator + MASKS + support * word_count + (value >> 6)] >> (value & 63) & 1:
            add_literal(memory, source + NOT_EQUAL, support)


TABLE = register_propagator(propagate_table, explain_table)
SUPPORTS = register_propagator(propagate_supports, explain_supports)
