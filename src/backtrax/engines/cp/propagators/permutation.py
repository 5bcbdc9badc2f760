"""All-different where there are hardly more values than terms, and all the values fit one word.

A fused permutation also enforces further all-different constraints on the same variables with other offsets,
such as the diagonals of N-Queens. Most of its nodes fail after a long chain of forced values, so it follows
the chain on copies of the domains, and writes them back only on success. It weights values, not variables.

    fusion  | ALL_VALUES | FIRST_FAMILY | a domain copy for each term | a weight for each value |
    family  | next family | for each term, the address of its value 0 in the index |

For each value of a family, the index points to its (domain copy, mask to keep) pairs.
"""

from collections.abc import Sequence

from backtrax.engines.cp.core.bits import count_bits, find_lowest_bit, shift_left, shift_right
from backtrax.engines.cp.core.domains import (
    fail,
    fix_value,
    get_upper,
    had_value,
    intersect_word,
    is_fixed,
    remove_value,
)
from backtrax.engines.cp.core.events import (
    DATA,
    KEY,
    add_fixed_value,
    add_literal,
    explain_by_domains,
    is_root_value,
    was_fixed,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    EQUAL,
    FAILED,
    FIELDS,
    KIND,
    NOT_EQUAL,
    REASON_DATA,
    SCOPE,
    STEP_COUNT,
    WEIGHT,
    WEIGHT_INCREMENT,
    Memory,
    assign,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, list_values, split_words
from backtrax.model.flat.model import build_mask

# `all_different.py` uses the same fields. A term is (variable, offset).
TERM_COUNT, VALUE_WORD_COUNT, UNFIXED_TERMS, USED_VALUES, FUSION, IS_SURJECTIVE, TERMS = range(
    FIELDS, FIELDS + 7
)
ALL_VALUES, FIRST_FAMILY, COPIES, VALUE_WEIGHTS = 0, 1, 2, 66
MAX_FAMILY_SPAN = 512


def _get_values(memory: Memory, term: int) -> int:
    return shift_left(memory[memory[term] + BITSET_WORDS], memory[term + 1])


def _pop_term(propagator: int, terms: int) -> tuple[int, int]:
    """Return the address of the first term in the bitset `terms`, and the other terms."""
    index = find_lowest_bit(terms)
    return propagator + TERMS + 2 * index, terms ^ shift_left(1, index)


def propagate_permutation(memory: Memory, propagator: int, _: int) -> None:
    """Forward checking and hidden singles, in passes over the unfixed terms."""
    used_values, unfixed_terms = memory[propagator + USED_VALUES], memory[propagator + UNFIXED_TERMS]
    remaining = unfixed_terms
    while remaining:
        term, others = _pop_term(propagator, remaining)
        if is_fixed(memory, memory[term]):
            if used_values & _get_values(memory, term):
                memory[REASON_DATA] = term
                remove_value(memory, memory[term], memory[memory[term]])
                return
            used_values, unfixed_terms = (
                used_values | _get_values(memory, term),
                unfixed_terms ^ remaining ^ others,
            )
        remaining = others
    if unfixed_terms != memory[propagator + UNFIXED_TERMS]:
        assign(memory, propagator + USED_VALUES, used_values)
        assign(memory, propagator + UNFIXED_TERMS, unfixed_terms)

    remaining, seen_once, seen_twice = unfixed_terms, 0, 0
    memory[STEP_COUNT] += count_bits(unfixed_terms) >> 2
    while remaining:
        term, remaining = _pop_term(propagator, remaining)
        memory[REASON_DATA] = term
        intersect_word(memory, memory[term], 0, ~shift_right(used_values, memory[term + 1]))
        seen_twice |= seen_once & _get_values(memory, term)
        seen_once |= _get_values(memory, term)

    spare_count = count_bits(seen_once | used_values) - memory[propagator + TERM_COUNT]
    if spare_count < 0:
        fail(memory)
    elif spare_count == 0 and seen_once != seen_twice and not memory[FAILED]:
        while unfixed_terms:
            term, unfixed_terms = _pop_term(propagator, unfixed_terms)
            if hidden_singles := _get_values(memory, term) & (seen_once ^ seen_twice):
                memory[REASON_DATA] = term
                fix_value(memory, memory[term], find_lowest_bit(hidden_singles) - memory[term + 1])


def explain_all_different(memory: Memory, propagator: int, event: int, value: int) -> None:
    """DATA is the modified term. A removal is forward checking. Anything else is from counting values."""
    key, explained_term, start = memory[event + KEY], memory[event + DATA], propagator + TERMS
    end = start + 2 * memory[propagator + TERM_COUNT]
    if key & 3 == NOT_EQUAL:
        for term in range(start, end, 2):
            is_equal = memory[memory[term]] + memory[term + 1] == value + memory[explained_term + 1]
            if term != explained_term and is_equal and was_fixed(memory, memory[term], event):
                add_fixed_value(memory, memory[term])
                return
    for term in range(start, end if key & 3 == EQUAL else 0, 2):
        if term != explained_term:
            add_literal(
                memory, memory[term] + NOT_EQUAL, value + memory[explained_term + 1] - memory[term + 1]
            )
    for candidate in range(
        0
        if key & 3 == EQUAL and memory[propagator + IS_SURJECTIVE]
        else 64 * memory[propagator + VALUE_WORD_COUNT]
    ):
        term = start
        while term < end and not had_value(memory, memory[term], candidate - memory[term + 1], event):
            term += 2
        for other_term in range(start, end if term == end else 0, 2):  # no term could take `candidate`
            if is_root_value(memory, memory[other_term], candidate - memory[other_term + 1]):
                add_literal(memory, memory[other_term] + NOT_EQUAL, candidate - memory[other_term + 1])


def fuse_with_permutation(program: Program, terms: Sequence[tuple[int, int]]) -> bool:
    """Make the latest permutation keep `terms` distinct too, if it has the same variables. Return success."""
    cells, variables = program.cells, [variable for variable, _ in terms]
    propagator = next(reversed(program.permutations), 0)
    if not propagator or cells[propagator + KIND] not in (PERMUTATION, FUSED_PERMUTATION):
        return False
    base_terms = cells[propagator + TERMS : propagator + TERMS + 2 * cells[propagator + TERM_COUNT]]
    span = max(get_upper(cells, variable) + offset for variable, offset in terms) + 1
    if list(base_terms[::2]) != variables or span > MAX_FAMILY_SPAN or len(set(variables)) < len(variables):
        return False
    supports: list[list[tuple[int, int]]] = [[] for _ in range(span)]
    for index, (variable, offset) in enumerate(terms):
        for value in list_values(cells, variable):
            supports[value + offset].append((index, value + base_terms[2 * index + 1]))
    if sum(map(bool, supports)) <= len(terms) * 9 // 8 + 1:  # its own propagator would count values too
        return False

    if cells[propagator + KIND] == PERMUTATION:
        (all_values,) = split_words(build_mask(value for pairs in supports for _, value in pairs), 1)
        cells[propagator + KIND], cells[propagator + SCOPE] = FUSED_PERMUTATION, 0
        program.enable_generic_explanation(propagator, variables)
        weights = [cells[variables[0] + WEIGHT]] * 64
        cells[propagator + FUSION] = program.store([all_values, 0, *[0] * 64, *weights])
    fusion, pointers, entries = cells[propagator + FUSION], [], list[int]()
    for pairs in [*supports, []]:
        pointers.append(len(cells) + len(supports) + 1 + len(entries))
        entries += [cell for i, value in pairs for cell in (fusion + COPIES + i, ~shift_left(1, value))]
    start = program.store(pointers + entries)
    origins = [start + offset - base_terms[2 * i + 1] for i, (_, offset) in enumerate(terms)]
    cells[fusion + FIRST_FAMILY] = program.store([cells[fusion + FIRST_FAMILY], *origins])
    return True


def propagate_fused_permutation(memory: Memory, propagator: int, _: int) -> None:
    copies, initially_unfixed = memory[propagator + FUSION] + COPIES, memory[propagator + UNFIXED_TERMS]
    remaining_terms, unfixed_terms, used_values = (
        initially_unfixed,
        initially_unfixed,
        memory[propagator + USED_VALUES],
    )
    while remaining_terms:
        copy = copies + find_lowest_bit(remaining_terms)
        term, remaining_terms = _pop_term(propagator, remaining_terms)
        memory[copy] = _get_values(memory, term)

    while forced_terms := _find_forced_terms(memory, propagator, unfixed_terms, used_values):
        unfixed_terms ^= forced_terms
        while forced_terms:
            index = find_lowest_bit(forced_terms)
            term, forced_terms = _pop_term(propagator, forced_terms)
            if not memory[copies + index] & ~used_values:
                fail(memory)
                memory[FAILED] = memory[term]
                return
            used_values |= memory[copies + index]
            _remove_conflicts(memory, memory[propagator + FUSION], index)

    remaining_terms = 0 if memory[FAILED] else initially_unfixed
    while remaining_terms:
        copy = copies + find_lowest_bit(remaining_terms)
        term, remaining_terms = _pop_term(propagator, remaining_terms)
        intersect_word(memory, memory[term], 0, shift_right(memory[copy], memory[term + 1]))
    if unfixed_terms != initially_unfixed:
        assign(memory, propagator + UNFIXED_TERMS, unfixed_terms)
        assign(memory, propagator + USED_VALUES, used_values)


def _find_forced_terms(memory: Memory, propagator: int, unfixed: int, used: int) -> int:
    """Return the terms of `unfixed` that have at most one value or a hidden single, or 0 on failure."""
    fusion, remaining_terms, seen_once, seen_twice, forced_terms = (
        memory[propagator + FUSION],
        unfixed,
        0,
        0,
        0,
    )
    memory[STEP_COUNT] += count_bits(unfixed) >> 2
    while remaining_terms:
        index = find_lowest_bit(remaining_terms)
        remaining_terms ^= shift_left(1, index)
        bits = memory[fusion + COPIES + index] & ~used
        memory[fusion + COPIES + index] = bits
        seen_twice |= seen_once & bits
        seen_once |= bits
        forced_terms |= shift_left(int(count_bits(bits) <= 1), index)

    if unsupported_values := memory[fusion + ALL_VALUES] & ~(seen_once | used):
        memory[fusion + VALUE_WEIGHTS + find_lowest_bit(unsupported_values)] += memory[WEIGHT_INCREMENT]
        fail(memory)
        return 0
    remaining_terms = unfixed if seen_once != seen_twice else 0
    while remaining_terms:
        index = find_lowest_bit(remaining_terms)
        remaining_terms ^= shift_left(1, index)
        if hidden_singles := memory[fusion + COPIES + index] & (seen_once ^ seen_twice):
            memory[fusion + COPIES + index] = shift_left(1, find_lowest_bit(hidden_singles))
            forced_terms |= shift_left(1, index)
    return forced_terms


def _remove_conflicts(memory: Memory, fusion: int, index: int) -> None:
    """Remove from the other copies the values that conflict with the single value of term `index`."""
    bit, family = memory[fusion + COPIES + index], memory[fusion + FIRST_FAMILY]
    while family:
        pointer = memory[family + 1 + index] + find_lowest_bit(bit)
        for pair in range(memory[pointer], memory[pointer + 1], 2):
            memory[memory[pair]] &= memory[pair + 1]
        family = memory[family]
    memory[fusion + COPIES + index] = bit


def add_to_counters(ones: int, twos: int, fours: int, overflow: int, bits: int) -> tuple[int, int, int, int]:
    """Increment a bit-sliced counter for each value in `bits`. `overflow` marks counts above 7."""
    carry = ones & bits
    return ones ^ bits, twos ^ carry, fours ^ (twos & carry), overflow | (fours & twos & carry)


def find_weighted_scarcest_value(memory: Memory, propagator: int, size: int, weight: int) -> tuple[int, int]:
    """Return a value with fewer supports per weight than `size / weight`, and their count or 0."""
    remaining_terms, ones, twos, fours, overflow = memory[propagator + UNFIXED_TERMS], 0, 0, 0, 0
    while remaining_terms:
        term, remaining_terms = _pop_term(propagator, remaining_terms)
        ones, twos, fours, overflow = add_to_counters(ones, twos, fours, overflow, _get_values(memory, term))
    rarest_value, min_count, remaining_terms = 0, 0, (twos | fours) & ~overflow
    while remaining_terms:
        value = find_lowest_bit(remaining_terms)
        remaining_terms ^= shift_left(1, value)
        count = (ones >> value & 1) + 2 * (twos >> value & 1) + 4 * (fours >> value & 1)
        value_weight = memory[memory[propagator + FUSION] + VALUE_WEIGHTS + value]
        if count * weight < size * value_weight:
            rarest_value, min_count, size, weight = value, count, count, value_weight
    return rarest_value, min_count


PERMUTATION = register_propagator(propagate_permutation, explain_all_different)
FUSED_PERMUTATION = register_propagator(propagate_fused_permutation, explain_by_domains)
