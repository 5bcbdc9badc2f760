"""All-different over views (variable, offset) whose minimum value is 0, and over differences."""

from itertools import chain

from backtrax.engines.cp.core.bits import count_bits, find_lowest_bit, reverse_bits, shift_left
from backtrax.engines.cp.core.domains import (
    extract_bits,
    fail,
    fix_value,
    get_lower,
    get_upper,
    get_window,
    has_value,
    intersect_word,
    is_fixed,
    remove_value,
    set_bound,
)
from backtrax.engines.cp.core.events import (
    add_fixed_value,
    add_literal,
    begin_explanation,
    explain_by_domains,
    explain_eagerly,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    DEFERRED,
    DOMAIN_CHANGED,
    FAILED,
    FIELDS,
    FIXED,
    LOWER_CHANGED,
    REASON_DATA,
    SELECTED,
    SIZE,
    STEP_COUNT,
    Memory,
    assign,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint, split_words
from backtrax.engines.cp.propagators.permutation import (
    PERMUTATION,
    TERM_COUNT,
    TERMS,
    VALUE_WORD_COUNT,
    add_to_counters,
    explain_all_different,
    fuse_with_permutation,
)
from backtrax.model.flat.constraints import Distinct, DistinctDifferences, View

MAX_COUNTED_SUPPORTS = 7  # three bits per value
MAX_LEARNED_TERMS = 200
MAX_EAGER_TERMS = 4096  # eager removal needs a trail that is quadratic in the number of terms
MAX_SOLE_EAGER_TERMS = 1024  # if the model has no other constraint that profits from the removals

SLOT_MASK, SLOTS = FIELDS, FIELDS + 1  # the hash table of the lazy propagator
DIFFERENCE_COUNT, USED_WORD_COUNT, USED_WORDS, DIFFERENCES = range(FIELDS, FIELDS + 4)


@load_constraint.register
def _load_distinct(constraint: Distinct, program: Program) -> None:
    flat_model, term_count = program.flat, len(constraint.views)
    minimum = min(offset for _, offset in constraint.views)
    views = [View(variable, offset - minimum) for variable, offset in constraint.views]
    program.has_weak_explanations |= term_count > MAX_LEARNED_TERMS
    if term_count > (MAX_EAGER_TERMS if len(flat_model.constraints) > 1 else MAX_SOLE_EAGER_TERMS):
        _add_lazy_propagator(program, views)
        return
    terms = [(program.enable_bitset(variable), offset) for variable, offset in views]
    if fuse_with_permutation(program, terms):
        return
    span, values = max(flat_model.upper[variable] + offset for variable, offset in views) + 1, 0
    if term_count > 2 and span <= 64 * term_count and all(flat_model.is_enumerable[x] for x, _ in views):
        for variable, offset in views:
            values |= flat_model.get_mask(variable) << offset
    is_tight = 0 < values.bit_count() <= term_count * 9 // 8 + 1
    kind = PERMUTATION if is_tight and max(span, term_count) <= 64 else ALL_DIFFERENT
    (unfixed_terms,) = split_words((1 << term_count) - 1, 1)
    fields = [
        term_count,
        -(-span // 64) * is_tight,
        unfixed_terms,
        0,
        0,
        values.bit_count() == term_count,
        *chain(*terms),
    ]
    propagator = program.add_propagator(kind, fields, [variable for variable, _ in terms])
    for index, (variable, _) in enumerate(terms if kind == ALL_DIFFERENT else ()):
        program.subscribe(variable, FIXED, propagator, propagator + TERMS + 2 * index)
    for variable in dict(terms) if is_tight else ():
        program.subscribe(variable, DOMAIN_CHANGED, propagator, DEFERRED)
    if values.bit_count() == term_count:
        program.permutations[propagator] = term_count


def propagate_all_different(memory: Memory, propagator: int, fixed_term: int) -> None:
    """Forward checking. If there are hardly more values than terms, it also counts the values."""
    term_count = memory[propagator + TERM_COUNT]
    if fixed_term != DEFERRED:
        value = get_lower(memory, memory[fixed_term]) + memory[fixed_term + 1]
        for term in range(propagator + TERMS, propagator + TERMS + 2 * term_count, 2):
            if term != fixed_term:
                memory[REASON_DATA] = term
                remove_value(memory, memory[term], value - memory[term + 1])
        memory[STEP_COUNT] += term_count >> 2
    elif memory[propagator + VALUE_WORD_COUNT]:
        _fix_hidden_singles(memory, propagator)
        memory[STEP_COUNT] += term_count * memory[propagator + VALUE_WORD_COUNT] >> 3


def _fix_hidden_singles(memory: Memory, propagator: int) -> None:
    """If every remaining value must be used, assign each value that only one term supports."""
    start, term_count = propagator + TERMS, memory[propagator + TERM_COUNT]
    value_count, hidden_singles, singles_index = 0, 0, 0
    for index in range(memory[propagator + VALUE_WORD_COUNT]):
        seen_once, seen_twice, used_values = 0, 0, 0
        for term in range(start, start + 2 * term_count, 2):
            bits = _get_term_word(memory, term, index)
            seen_twice |= seen_once & bits
            seen_once |= bits
            used_values |= bits if is_fixed(memory, memory[term]) else 0
        value_count += count_bits(seen_once)
        if seen_once & ~seen_twice & ~used_values:
            hidden_singles, singles_index = seen_once & ~seen_twice & ~used_values, index

    if value_count < term_count:
        fail(memory)
    elif value_count == term_count and hidden_singles:  # the next run handles those in other words
        for term in range(start, start + 2 * term_count, 2):
            if bits := _get_term_word(memory, term, singles_index) & hidden_singles:
                memory[REASON_DATA] = term
                fix_value(memory, memory[term], 64 * singles_index + find_lowest_bit(bits) - memory[term + 1])


def _get_term_word(memory: Memory, term: int, index: int) -> int:
    variable, offset = memory[term], memory[term + 1]
    return (
        get_window(memory, variable, 64 * index - offset)
        if offset | index
        else memory[variable + BITSET_WORDS]
    )


def find_scarcest_value(memory: Memory, propagator: int, limit: int) -> tuple[int, int]:
    """Return a permutation's value with the fewest supports, from 2 to `limit - 1`, and their count or 0."""
    rarest_value, min_count = 0, 0
    for index in range(memory[propagator + VALUE_WORD_COUNT]):
        ones, twos, fours, overflow = 0, 0, 0, 0
        for term in range(propagator + TERMS, propagator + TERMS + 2 * memory[propagator + TERM_COUNT], 2):
            bits = _get_term_word(memory, term, index)
            ones, twos, fours, overflow = add_to_counters(ones, twos, fours, overflow, bits)
        for count in range(2, min(limit, MAX_COUNTED_SUPPORTS + 1)):
            bits = (ones if count & 1 else ~ones) & (twos if count & 2 else ~twos)
            if bits := bits & (fours if count & 4 else ~fours) & ~overflow:
                rarest_value, min_count, limit = 64 * index + find_lowest_bit(bits), count, count
                break
    return rarest_value, min_count


def select_supporting_variable(memory: Memory, propagator: int, value: int) -> tuple[int, int]:
    """Return the variable with the smallest domain whose term can take `value`, and its value then."""
    best_variable, best_value = 0, 0
    for term in range(propagator + TERMS, propagator + TERMS + 2 * memory[propagator + TERM_COUNT], 2):
        variable, candidate = memory[term], value - memory[term + 1]
        is_smaller = not best_variable or memory[variable + SIZE] < memory[best_variable + SIZE]
        if is_smaller and has_value(memory, variable, candidate):
            best_variable, best_value = variable, candidate
    return best_variable, best_value


def _add_lazy_propagator(program: Program, views: list[View]) -> None:
    slot_count, terms = 2 << len(views).bit_length(), list(map(program.locate_view, views))
    start = program.store(list(chain(*terms)))
    # A run modifies one variable.
    largest_view = max(views, key=lambda view: program.flat.upper[view.variable])
    fields = [slot_count - 1, *[0] * slot_count]
    propagator = program.add_propagator(
        LAZY_ALL_DIFFERENT, fields, [program.addresses[largest_view.variable]]
    )
    for index, (variable, _) in enumerate(terms):
        program.subscribe(variable, LOWER_CHANGED | FIXED | SELECTED, propagator, start + 2 * index)


def propagate_lazy_all_different(memory: Memory, propagator: int, term: int) -> None:
    """Fixed terms are in a hash table by value. A lower bound skips their values only when it is needed."""
    if term == DEFERRED:
        return
    variable, value = memory[term], get_lower(memory, memory[term])
    if is_learning := begin_explanation(memory):
        add_literal(memory, variable, value)
    while memory[slot := _find_slot(memory, propagator, value + memory[term + 1])] and memory[slot] != term:
        if is_learning:
            add_fixed_value(memory, memory[memory[slot]])
        value += 1
    memory[STEP_COUNT] += (value - get_lower(memory, variable)) >> 3
    if value > get_lower(memory, variable):
        set_bound(memory, variable, value)
    elif is_fixed(memory, variable):
        assign(memory, slot, term)


def _find_slot(memory: Memory, propagator: int, value: int) -> int:
    """Return the slot of the fixed term equal to `value`, or else an empty slot. It uses linear probing."""
    index = value ^ (value >> 16) % 1000003 * 48271
    while term := memory[slot := propagator + SLOTS + (index & memory[propagator + SLOT_MASK])]:
        if get_lower(memory, memory[term]) + memory[term + 1] == value:
            break
        index += 1
    return slot


@load_constraint.register
def _load_differences(constraint: DistinctDifferences, program: Program) -> None:
    terms = [
        (program.enable_bitset(x), program.enable_bitset(y), offset) for x, y, offset in constraint.terms
    ]
    word_count, variables = -(-constraint.value_count // 64), [x for term in terms for x in term[:2]]
    fields = [len(terms), word_count, program.store([0] * word_count), *chain(*terms)]
    propagator = program.add_propagator(DISTINCT_DIFFERENCES, fields, variables)
    for variable in dict.fromkeys(variables):
        program.subscribe(variable, FIXED, propagator, DEFERRED)


def propagate_differences(memory: Memory, propagator: int, _: int) -> None:
    """Forward checking on terms `x - y + offset`, without an auxiliary variable for each difference."""
    used_words, word_count = memory[propagator + USED_WORDS], memory[propagator + USED_WORD_COUNT]
    start, term_count, has_fixed_term = propagator + DIFFERENCES, memory[propagator + DIFFERENCE_COUNT], False
    memory[STEP_COUNT] += term_count >> 2
    for index in range(word_count):
        memory[used_words + index] = 0
    for term in range(start, start + 3 * term_count, 3):
        x, y = memory[term], memory[term + 1]
        if memory[x + SIZE] | memory[y + SIZE] == 1:
            value = get_lower(memory, x) - get_lower(memory, y) + memory[term + 2]
            if memory[used_words + (value >> 6)] & shift_left(1, value & 63):
                fail(memory)
                return
            memory[used_words + (value >> 6)] |= shift_left(1, value & 63)
            has_fixed_term = True

    for term in range(start, start + 3 * term_count * has_fixed_term, 3):
        x, y, offset = memory[term], memory[term + 1], memory[term + 2]
        if is_fixed(memory, y) and not is_fixed(memory, x):
            for index in range(get_lower(memory, x) >> 6, (get_upper(memory, x) >> 6) + 1):
                bits = extract_bits(
                    memory, used_words, word_count, 64 * index - get_lower(memory, y) + offset
                )
                intersect_word(memory, x, index, ~bits)
        elif is_fixed(memory, x) and not is_fixed(memory, y):
            for index in range(get_lower(memory, y) >> 6, (get_upper(memory, y) >> 6) + 1):
                bits = extract_bits(
                    memory, used_words, word_count, get_lower(memory, x) + offset - 64 * index - 63
                )
                intersect_word(memory, y, index, ~reverse_bits(bits))
        if memory[FAILED]:
            return


ALL_DIFFERENT = register_propagator(propagate_all_different, explain_all_different)
LAZY_ALL_DIFFERENT = register_propagator(propagate_lazy_all_different, explain_eagerly)
DISTINCT_DIFFERENCES = register_propagator(propagate_differences, explain_by_domains)
