"""Reads and narrows domains.

A change that would empty a domain is not applied. It sets FAILED instead, so a propagator may continue.
In a learning search, every change is also logged with the current REASON.
"""

from backtrax.engines.cp.core.bits import (
    count_bits,
    find_highest_bit,
    find_lowest_bit,
    shift_left,
    shift_right,
)
from backtrax.engines.cp.core.events import (
    BY_BOUNDS,
    BY_EQUALITY,
    BY_HOLES,
    find_event,
    log_event,
    log_inference,
    report_conflict,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    DOMAIN_CHANGED,
    EQUAL,
    FAILED,
    FIXED,
    IS_LEARNING,
    LOWER_CHANGED,
    NEGATED_UPPER,
    NOT_EQUAL,
    REMOVALS,
    SIZE,
    SUBSCRIBED_EVENTS,
    UPPER_CHANGED,
    VARIABLE_QUEUE,
    WORD_COUNT,
    ZERO_VARIABLE,
    Memory,
    assign,
    enqueue,
)


def get_lower(memory: Memory, variable: int) -> int:
    return memory[variable]


def get_upper(memory: Memory, variable: int) -> int:
    return -memory[variable + NEGATED_UPPER]


def is_fixed(memory: Memory, variable: int) -> bool:
    return memory[variable + SIZE] == 1


def has_value(memory: Memory, variable: int, value: int) -> bool:
    if value < memory[variable] or -value < memory[variable + NEGATED_UPPER]:
        return False
    return (
        not memory[variable + WORD_COUNT]
        or memory[variable + BITSET_WORDS + (value >> 6)] >> (value & 63) & 1 != 0
    )


def make_interval_mask(lower: int, upper: int) -> int:
    """Return the bits from `lower` to `upper`, either of which may lie outside the word."""
    if lower > 63 or upper < 0:
        return 0
    return shift_left(-1, max(lower, 0)) & shift_right(-1, 63 - min(upper, 63))


def get_window(memory: Memory, variable: int, start: int) -> int:
    """Return the 64 values from `start` on as a bitset."""
    if not memory[variable + WORD_COUNT]:
        return make_interval_mask(memory[variable] - start, get_upper(memory, variable) - start)
    return extract_bits(memory, variable + BITSET_WORDS, memory[variable + WORD_COUNT], start)


def extract_bits(memory: Memory, words: int, word_count: int, start: int) -> int:
    """Return 64 bits of the bitset at `words`, from bit `start` on. Bits outside it are 0."""
    index, distance, bits = start >> 6, start & 63, 0
    if 0 <= index < word_count:
        bits = shift_right(memory[words + index], distance)
    if distance and -1 <= index < word_count - 1:
        bits |= shift_left(memory[words + index + 1], 64 - distance)
    return bits


def find_next_value(memory: Memory, variable: int, value: int) -> int:
    """Return the smallest value in the domain that is at least `value`. One must exist."""
    while not (bits := get_window(memory, variable, value)):
        value += 64
    return value + find_lowest_bit(bits)


def is_true(memory: Memory, key: int, value: int) -> bool:
    if not key & EQUAL:
        return memory[key] >= value
    if key & 1:
        return not has_value(memory, key & -4, value)
    return memory[key & -4] == value and is_fixed(memory, key & -4)


def is_false(memory: Memory, key: int, value: int) -> bool:
    return is_true(memory, key ^ 1, value) if key & EQUAL else memory[key ^ 1] + value > 0


def had_value(memory: Memory, variable: int, value: int, time: int) -> bool:
    return has_value(memory, variable, value) or find_event(memory, variable + NOT_EQUAL, value) >= time


def fail(memory: Memory) -> None:
    report_conflict(memory, ZERO_VARIABLE, 1)


def set_literal(memory: Memory, key: int, value: int) -> None:
    if not key & EQUAL:
        set_bound(memory, key, value)
    elif key & 1:
        remove_value(memory, key & -4, value)
    else:
        fix_value(memory, key & -4, value)


def set_bound(memory: Memory, key: int, value: int) -> None:
    """Raise `memory[key]` to at least `value`."""
    if value > memory[key]:
        _apply_bound(memory, key, value)


def set_interval(memory: Memory, variable: int, lower: int, upper: int) -> None:
    set_bound(memory, variable, lower)
    set_bound(memory, variable + NEGATED_UPPER, -upper)


def fix_value(memory: Memory, variable: int, value: int) -> None:
    if not memory[variable + WORD_COUNT]:
        set_interval(memory, variable, value, value)
    elif not has_value(memory, variable, value):
        report_conflict(memory, variable + EQUAL, value)
    elif not is_fixed(memory, variable):
        lower, negated_upper = memory[variable], memory[variable + NEGATED_UPPER]
        for index in range(lower >> 6, (-negated_upper >> 6) + 1):
            _mask_word(memory, variable, index, shift_left(int(index == value >> 6), value & 63))
        if memory[IS_LEARNING]:
            _log_consequences(
                memory, variable, lower, negated_upper, log_inference(memory, variable + EQUAL, value)
            )


def remove_value(memory: Memory, variable: int, value: int) -> None:
    """Without a bitset, only a bound can be removed: the caller must check again once `variable` is fixed."""
    if memory[variable] <= value <= -memory[variable + NEGATED_UPPER]:
        if memory[variable + WORD_COUNT]:
            intersect_word(memory, variable, value >> 6, ~shift_left(1, value & 63))
        elif value == memory[variable] or value == -memory[variable + NEGATED_UPPER]:
            _remove_bound_value(memory, variable, value)


def intersect_word(memory: Memory, variable: int, index: int, mask: int) -> None:
    """Of the values in word `index` of the bitset, keep those in `mask`."""
    if memory[variable + BITSET_WORDS + index] & ~mask:
        if memory[IS_LEARNING]:
            _remove_logged_values(memory, variable, index, memory[variable + BITSET_WORDS + index] & ~mask)
        else:
            _update_word(memory, variable, index, memory[variable + BITSET_WORDS + index] & mask)


def _apply_bound(memory: Memory, key: int, value: int) -> None:
    if value + memory[key ^ 1] > 0:
        report_conflict(memory, key, value)
        return
    if memory[IS_LEARNING]:
        log_inference(memory, key, value)
    _tighten_bound(memory, key, value)
    if memory[IS_LEARNING] and memory[(key & -4) + WORD_COUNT]:
        lower, negated_upper = (memory[key ^ 1], value) if key & 1 else (value, memory[key ^ 1])
        _log_consequences(memory, key & -4, lower, negated_upper, 0)


def _remove_bound_value(memory: Memory, variable: int, value: int) -> None:
    lower, negated_upper = memory[variable], memory[variable + NEGATED_UPPER]
    if is_fixed(memory, variable):
        report_conflict(memory, variable + NOT_EQUAL, value)
        return
    key = variable + int(value != lower)
    _tighten_bound(memory, key, memory[key] + 1)
    if memory[IS_LEARNING]:
        log_inference(memory, variable + NOT_EQUAL, value)
        _log_consequences(memory, variable, lower, negated_upper, 0)


def _remove_logged_values(memory: Memory, variable: int, index: int, bits: int) -> None:
    lower, negated_upper = memory[variable], memory[variable + NEGATED_UPPER]
    is_emptied = count_bits(bits) == memory[variable + SIZE]
    if is_emptied:  # the removal of the last value is the conflict
        bits ^= shift_left(1, lower & 63)
    if bits:
        _mask_word(memory, variable, index, ~bits)
        while bits:
            value = 64 * index + find_lowest_bit(bits)
            memory[memory[variable + REMOVALS] + value] = log_inference(memory, variable + NOT_EQUAL, value)
            bits ^= shift_left(1, value & 63)
        _log_consequences(memory, variable, lower, negated_upper, 0)
    if is_emptied:
        report_conflict(memory, variable + NOT_EQUAL, lower)


def _log_consequences(memory: Memory, variable: int, lower: int, negated_upper: int, equality: int) -> None:
    """Log the changes from the given bounds, which the EQUAL event `equality` or else holes have caused."""
    cause = BY_EQUALITY if equality else BY_HOLES
    if memory[variable] > lower:
        log_event(memory, variable, memory[variable], lower, cause, equality)
    if memory[variable + NEGATED_UPPER] > negated_upper:
        log_event(
            memory, variable + NEGATED_UPPER, memory[variable + NEGATED_UPPER], negated_upper, cause, equality
        )
    if not equality and is_fixed(memory, variable) and memory[variable + WORD_COUNT]:
        log_event(memory, variable + EQUAL, memory[variable], 0, BY_BOUNDS, 0)


def _tighten_bound(memory: Memory, key: int, value: int) -> None:
    variable = key & -4
    if not memory[variable + WORD_COUNT]:
        assign(memory, key, value)
        assign(memory, variable + SIZE, 1 - value - memory[key ^ 1])
        _notify(memory, variable, 1 << (key & 1))
    elif key == variable:
        for index in range(memory[key] >> 6, (value >> 6) + 1):
            _mask_word(memory, variable, index, make_interval_mask(value - 64 * index, 63))
    else:
        for index in range(-value >> 6, (-memory[key] >> 6) + 1):
            _mask_word(memory, variable, index, make_interval_mask(0, -value - 64 * index))


def _mask_word(memory: Memory, variable: int, index: int, mask: int) -> None:
    if memory[variable + BITSET_WORDS + index] & ~mask:
        _update_word(memory, variable, index, memory[variable + BITSET_WORDS + index] & mask)


def _update_word(memory: Memory, variable: int, index: int, word: int) -> None:
    words = variable + BITSET_WORDS
    size = memory[variable + SIZE] - count_bits(memory[words + index] ^ word)
    if size == 0:
        memory[FAILED] = variable
        return
    assign(memory, words + index, word)
    assign(memory, variable + SIZE, size)
    events, lower, upper = 0, memory[variable], -memory[variable + NEGATED_UPPER]
    if lower >> 6 == index and not word >> (lower & 63) & 1:
        first_index = index
        while not memory[words + first_index]:
            first_index += 1
        assign(memory, variable, 64 * first_index + find_lowest_bit(memory[words + first_index]))
        events = LOWER_CHANGED
    if upper >> 6 == index and not word >> (upper & 63) & 1:
        last_index = index
        while not memory[words + last_index]:
            last_index -= 1
        assign(
            memory, variable + NEGATED_UPPER, -64 * last_index - find_highest_bit(memory[words + last_index])
        )
        events |= UPPER_CHANGED
    _notify(memory, variable, events)


def _notify(memory: Memory, variable: int, events: int) -> None:
    events |= DOMAIN_CHANGED | (FIXED if memory[variable + SIZE] == 1 else 0)
    if events := events & memory[variable + SUBSCRIBED_EVENTS]:
        enqueue(memory, VARIABLE_QUEUE, variable, events)
