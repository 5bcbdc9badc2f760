"""Learned nogoods: sets of literals that cannot all be true, each the negation of a learned clause.

A nogood watches its first two literals. Each key has a table of watch lists, indexed by the high bits of
the literal's value. Nogoods are redundant, so a watch that is lost for lack of space does no harm.
"""

from backtrax.engines.cp.core.bits import find_highest_bit
from backtrax.engines.cp.core.domains import is_false, is_true, set_literal
from backtrax.engines.cp.core.events import BY_NOGOOD, EVENT_SIZE, KEY, OLD_VALUE, VALUE, negate_value
from backtrax.engines.cp.core.memory import (
    EQUAL,
    FAILED,
    INITIAL_UPPER,
    IS_OUT_OF_SPACE,
    NEXT_EVENT,
    NOGOOD_COUNT,
    NOGOODS,
    NOGOODS_END,
    NOT_EQUAL,
    REASON,
    REASON_DATA,
    STEP_COUNT,
    VARIABLES,
    WATCH_LISTS,
    WATCH_LISTS_END,
    WATCH_LISTS_LIMIT,
    WATCH_TABLE,
    Memory,
)

NOGOOD_SIZE, LBD, LAST_USE, NOGOOD_LITERALS = range(4)  # NOGOOD_SIZE counts cells, and LBD decision levels
LIST_SIZE, LIST_CAPACITY, WATCHES = range(3)  # both in cells
WATCHED_VALUE, WATCHER, BLOCKER_KEY, BLOCKER_VALUE, WATCH_SIZE = range(5)
WATCH_TABLE_BITS = 7
MAX_PERMANENT_LBD = 3


def propagate_nogoods(memory: Memory) -> None:
    """Visit the watches of the literals that the next event made true."""
    event = memory[NEXT_EVENT]
    memory[NEXT_EVENT] = event + EVENT_SIZE
    key, value, old_value = memory[event + KEY], memory[event + VALUE], memory[event + OLD_VALUE]
    if key & EQUAL:
        _visit_watches(memory, key, value, value)
    elif key & 1:
        _visit_watches(memory, key, old_value + 1, value)
        _visit_watches(memory, key | NOT_EQUAL, 1 - value, -old_value)
    else:
        _visit_watches(memory, key, old_value + 1, value)
        _visit_watches(memory, key | NOT_EQUAL, old_value, value - 1)


def _get_table_shift(memory: Memory, key: int) -> int:
    return max(find_highest_bit(memory[(key & -4) + INITIAL_UPPER] | 1) + 1 - WATCH_TABLE_BITS, 0)


def _visit_watches(memory: Memory, key: int, lower: int, upper: int) -> None:
    if table := memory[key + WATCH_TABLE]:
        shift, lower_magnitude, upper_magnitude = _get_table_shift(memory, key), abs(lower), abs(upper)
        for slot in range(
            table + (min(lower_magnitude, upper_magnitude) >> shift),
            table + (max(lower_magnitude, upper_magnitude) >> shift) + 1,
        ):
            if memory[slot] and not memory[FAILED]:
                _visit_list(memory, slot, key, lower, upper)


def _visit_list(memory: Memory, slot: int, key: int, lower: int, upper: int) -> None:
    offset, cost = 0, memory[memory[slot] + LIST_SIZE] >> 4
    while offset < memory[memory[slot] + LIST_SIZE]:
        watch = memory[slot] + WATCHES + offset
        offset += WATCH_SIZE
        value, nogood = memory[watch + WATCHED_VALUE], memory[watch + WATCHER]
        if not lower <= value <= upper or is_false(
            memory, memory[watch + BLOCKER_KEY], memory[watch + BLOCKER_VALUE]
        ):
            continue
        first_literal, second_literal = nogood + NOGOOD_LITERALS, nogood + NOGOOD_LITERALS + 2
        if memory[first_literal] == key and memory[first_literal + 1] == value:
            swap_literals(memory, first_literal, second_literal)
        memory[watch + BLOCKER_KEY], memory[watch + BLOCKER_VALUE] = (
            memory[first_literal],
            memory[first_literal + 1],
        )
        cost += 1
        if is_false(memory, memory[first_literal], memory[first_literal + 1]):
            continue
        literal, end = second_literal + 2, nogood + memory[nogood + NOGOOD_SIZE]
        while literal < end and is_true(memory, memory[literal], memory[literal + 1]):
            literal += 2
        cost += (literal - second_literal) >> 4
        if literal < end:
            memory[memory[slot] + LIST_SIZE] -= WATCH_SIZE
            last_watch = memory[slot] + WATCHES + memory[memory[slot] + LIST_SIZE]
            swap_literals(memory, watch, last_watch)
            swap_literals(memory, watch + 2, last_watch + 2)
            offset -= WATCH_SIZE
            swap_literals(memory, second_literal, literal)
            _add_watch(memory, nogood, second_literal, first_literal)
        else:
            assert_nogood(memory, nogood)
            if memory[FAILED]:
                break
    memory[STEP_COUNT] += cost


def swap_literals(memory: Memory, first: int, second: int) -> None:
    memory[first], memory[second] = memory[second], memory[first]
    memory[first + 1], memory[second + 1] = memory[second + 1], memory[first + 1]


def assert_nogood(memory: Memory, nogood: int) -> None:
    """Make the first literal false, given that all the others are true."""
    key, value = memory[nogood + NOGOOD_LITERALS], memory[nogood + NOGOOD_LITERALS + 1]
    memory[REASON], memory[REASON_DATA] = BY_NOGOOD, nogood
    set_literal(memory, key ^ 1, negate_value(key, value))


def attach_nogood(memory: Memory, nogood: int) -> None:
    """Keep the nogood at NOGOODS_END, which has at least two literals."""
    memory[NOGOODS_END] += memory[nogood + NOGOOD_SIZE]
    memory[NOGOOD_COUNT] += 1
    _add_watch(memory, nogood, nogood + NOGOOD_LITERALS, nogood + NOGOOD_LITERALS + 2)
    _add_watch(memory, nogood, nogood + NOGOOD_LITERALS + 2, nogood + NOGOOD_LITERALS)


def _add_watch(memory: Memory, nogood: int, literal: int, blocker: int) -> None:
    key, value = memory[literal], memory[literal + 1]
    shift = _get_table_shift(memory, key)
    if not memory[key + WATCH_TABLE]:
        memory[key + WATCH_TABLE] = _allocate_cells(memory, (memory[(key & -4) + INITIAL_UPPER] >> shift) + 1)
    if not memory[key + WATCH_TABLE]:
        return
    slot = memory[key + WATCH_TABLE] + (abs(value) >> shift)
    watch_list = memory[slot]
    size = memory[watch_list + LIST_SIZE] if watch_list else 0
    if not watch_list or size == memory[watch_list + LIST_CAPACITY]:
        if not (watch_list := _allocate_cells(memory, WATCHES + 2 * size + 2 * WATCH_SIZE)):
            return
        for offset in range(WATCHES, WATCHES + size):
            memory[watch_list + offset] = memory[memory[slot] + offset]
        memory[slot], memory[watch_list + LIST_CAPACITY] = watch_list, 2 * size + 2 * WATCH_SIZE
    watch, memory[watch_list + LIST_SIZE] = watch_list + WATCHES + size, size + WATCH_SIZE
    memory[watch + WATCHED_VALUE], memory[watch + WATCHER] = value, nogood
    memory[watch + BLOCKER_KEY], memory[watch + BLOCKER_VALUE] = memory[blocker], memory[blocker + 1]


def _allocate_cells(memory: Memory, size: int) -> int:
    """Return the address of `size` zeroed cells, or 0."""
    start = memory[WATCH_LISTS_END]
    if start + size > memory[WATCH_LISTS_LIMIT]:
        memory[IS_OUT_OF_SPACE] = 1
        return 0
    for address in range(start, start + size):
        memory[address] = 0
    memory[WATCH_LISTS_END] = start + size
    return start


def reduce_nogoods(memory: Memory) -> None:
    """At the root: delete the less recently used half, simplify the rest, and rebuild the watch lists."""
    nogood, end, total_use, count = memory[NOGOODS], memory[NOGOODS_END], 0, 0
    while nogood < end:
        if memory[nogood + LBD] > MAX_PERMANENT_LBD:
            total_use, count = total_use + memory[nogood + LAST_USE], count + 1
        nogood += memory[nogood + NOGOOD_SIZE]
    for entry in range(memory[VARIABLES] + 1, memory[VARIABLES] + 1 + memory[memory[VARIABLES]]):
        for key in range(memory[entry], memory[entry] + 4):
            memory[key + WATCH_TABLE] = 0
    nogood, min_use = memory[NOGOODS], total_use // max(count, 1)
    memory[NOGOODS_END], memory[NOGOOD_COUNT], memory[WATCH_LISTS_END] = nogood, 0, memory[WATCH_LISTS]
    memory[STEP_COUNT] += (end - nogood) >> 4
    while nogood < end:
        size = memory[nogood + NOGOOD_SIZE]
        if memory[nogood + LBD] <= MAX_PERMANENT_LBD or memory[nogood + LAST_USE] >= min_use:
            _move_nogood(memory, nogood, size)
        nogood += size


def _move_nogood(memory: Memory, source: int, size: int) -> None:
    destination = memory[NOGOODS_END]
    memory[destination + LBD], memory[destination + LAST_USE] = (
        memory[source + LBD],
        memory[source + LAST_USE],
    )
    end = destination + NOGOOD_LITERALS
    for literal in range(source + NOGOOD_LITERALS, source + size, 2):
        key, value = memory[literal], memory[literal + 1]
        if is_false(memory, key, value):
            return
        if not is_true(memory, key, value):
            memory[end], memory[end + 1], end = key, value, end + 2
    memory[destination + NOGOOD_SIZE] = end - destination
    if end - destination > NOGOOD_LITERALS + 2:
        attach_nogood(memory, destination)
