"""Conflict analysis: derives the nogood at the first unique implication point (UIP), and minimizes it.

A marked event carries the literal that the nogood needs from it, which may be weaker than its own.
"""

from backtrax.engines.cp.core.bits import count_bits, shift_left
from backtrax.engines.cp.core.events import (
    BY_ALL_DECISIONS,
    BY_BOUNDS,
    BY_DECISION,
    BY_HOLES,
    BY_NOGOOD,
    CAUSE,
    DATA,
    EVENT_LEVEL,
    EVENT_SIZE,
    KEY,
    MARKED_KEY,
    MARKED_VALUE,
    NEXT_MARKED,
    OLD_VALUE,
    STATE,
    VALUE,
    add_fixed_value,
    add_literal,
    add_removed_values,
    find_event,
    negate_value,
)
from backtrax.engines.cp.core.memory import (
    CONFLICT,
    EQUAL,
    EVENTS,
    FAILURE_COUNT,
    IS_OUT_OF_SPACE,
    KIND,
    LITERALS_END,
    MARKED_EVENTS,
    NEGATED_UPPER,
    NOGOODS_END,
    NOGOODS_LIMIT,
    NOT_EQUAL,
    STEP_COUNT,
    STRONGEST_LITERAL,
    Memory,
)
from backtrax.engines.cp.core.nogoods import LAST_USE, LBD, NOGOOD_LITERALS, NOGOOD_SIZE, swap_literals
from backtrax.engines.cp.core.propagation import EXPLAIN_FUNCTIONS
from backtrax.engines.cp.search.activity import bump_activity

UNSEEN, IN_NOGOOD, RESOLVED, REDUNDANT, NOT_REDUNDANT = range(5)  # values of STATE
MAX_MINIMIZATION_DEPTH = 2  # deeper recursion costs more than the shorter nogoods save
UNSATISFIABLE = -1


def explain_event(memory: Memory, event: int, value: int) -> None:
    """Add earlier literals that imply the event's key with `value`, which for a bound may be weaker."""
    key, cause, reason_data = memory[event + KEY], memory[event + CAUSE], memory[event + DATA]
    variable, start = key & -4, memory[LITERALS_END]
    if cause > BY_ALL_DECISIONS:
        EXPLAIN_FUNCTIONS[memory[cause + KIND]](memory, cause, event, value)
    elif cause == BY_NOGOOD:
        for literal in range(
            reason_data + NOGOOD_LITERALS + 2, reason_data + memory[reason_data + NOGOOD_SIZE], 2
        ):
            add_literal(memory, memory[literal], memory[literal + 1])
    elif cause == BY_HOLES:
        old_value = memory[event + OLD_VALUE]
        add_literal(memory, key, old_value)
        lower, upper = (1 - value, -old_value) if key & 1 else (old_value, value - 1)
        add_removed_values(memory, variable, lower, upper, event)
    elif cause == BY_BOUNDS:
        add_literal(memory, variable, value)
        add_literal(memory, variable + NEGATED_UPPER, -value)
    else:  # `find_event` never returns a BY_EQUALITY event
        for earlier_event in range(memory[EVENTS], event, EVENT_SIZE):
            if memory[earlier_event + CAUSE] == BY_DECISION:
                add_literal(memory, memory[earlier_event + KEY], memory[earlier_event + VALUE])
    memory[STEP_COUNT] += 2 + ((memory[LITERALS_END] - start) >> 1)


def analyze(memory: Memory) -> int:
    """Write a nogood at NOGOODS_END. Return the level at which it propagates, or UNSATISFIABLE."""
    event, start = memory[CONFLICT], memory[LITERALS_END]
    key, value = memory[event + KEY], memory[event + VALUE]
    explain_event(memory, event, value)
    if key & 3 == NOT_EQUAL:
        add_fixed_value(memory, key & -4)
    else:
        add_literal(memory, key ^ 1, negate_value(key, value))
    memory[MARKED_EVENTS], level = 0, 0
    for literal in range(start, memory[LITERALS_END], 2):
        if cause := find_event(memory, memory[literal], memory[literal + 1]):
            level = max(level, memory[cause + EVENT_LEVEL])
    if not level:
        return UNSATISFIABLE

    pending_count = _mark_literals(memory, start, level)
    while True:
        event -= EVENT_SIZE
        if memory[event + STATE] == IN_NOGOOD:
            memory[event + STATE] = RESOLVED
            if pending_count == 1:
                break
            if memory[event + CAUSE] == BY_NOGOOD:
                memory[memory[event + DATA] + LAST_USE] = memory[FAILURE_COUNT]
            explain_event(memory, event, _get_needed_value(memory, event))
            pending_count += _mark_literals(memory, start, level) - 1
    return _write_nogood(memory, event)


def _get_needed_value(memory: Memory, event: int) -> int:
    return memory[event + (MARKED_VALUE if memory[event + MARKED_KEY] == memory[event + KEY] else VALUE)]


def _mark_literals(memory: Memory, start: int, level: int) -> int:
    """Move the literals from `start` on into the nogood. Return the number of new events at `level`."""
    count = 0
    for literal in range(start, memory[LITERALS_END], 2):
        key, value = memory[literal], memory[literal + 1]
        if not (event := find_event(memory, key, value)) or not memory[event + EVENT_LEVEL]:
            continue
        if memory[event + STATE] == UNSEEN:
            _set_state(memory, event, IN_NOGOOD)
            bump_activity(memory, key, value)
            count += int(memory[event + EVENT_LEVEL] == level)
        elif _is_implied_by_mark(memory, event, key, value):
            continue
        elif key & EQUAL or key != memory[event + MARKED_KEY]:
            key, value = memory[event + KEY], memory[event + VALUE]
        memory[event + MARKED_KEY], memory[event + MARKED_VALUE] = key, value
    memory[LITERALS_END] = start
    return count


def _set_state(memory: Memory, event: int, state: int) -> None:
    memory[event + STATE], memory[event + NEXT_MARKED], memory[MARKED_EVENTS] = (
        state,
        memory[MARKED_EVENTS],
        event,
    )


def _is_implied_by_mark(memory: Memory, event: int, key: int, value: int) -> bool:
    marked_key, marked_value = memory[event + MARKED_KEY], memory[event + MARKED_VALUE]
    if marked_key == memory[event + KEY] and marked_value == memory[event + VALUE]:
        return True
    return key == marked_key and (value == marked_value if key & EQUAL else value <= marked_value)


def _is_redundant(memory: Memory, event: int, value: int, levels: int, depth: int) -> bool:
    """Return whether the nogood's other literals imply the event. `levels` has bit `level % 64` of each."""
    if memory[event + CAUSE] == BY_DECISION or depth > MAX_MINIMIZATION_DEPTH:
        return False
    start, is_redundant = memory[LITERALS_END], True
    explain_event(memory, event, value)
    literal, end = start, memory[LITERALS_END]
    while literal < end and is_redundant:
        cause = find_event(memory, memory[literal], memory[literal + 1])
        if cause and memory[cause + EVENT_LEVEL]:
            if memory[cause + STATE] == IN_NOGOOD:
                is_redundant = _is_implied_by_mark(memory, cause, memory[literal], memory[literal + 1])
            elif memory[cause + STATE] == UNSEEN and levels >> (memory[cause + EVENT_LEVEL] & 63) & 1:
                is_redundant = _is_redundant(memory, cause, memory[cause + VALUE], levels, depth + 1)
                _set_state(memory, cause, REDUNDANT if is_redundant else NOT_REDUNDANT)
            else:
                is_redundant = memory[cause + STATE] == REDUNDANT
        literal += 2
    memory[LITERALS_END] = start
    return is_redundant


def _write_nogood(memory: Memory, uip: int) -> int:
    """Write the UIP's literal, then one from the highest other level, which it returns, then the rest."""
    nogood, event, levels, count = memory[NOGOODS_END], memory[MARKED_EVENTS], 0, 0
    while event:
        if memory[event + STATE] == IN_NOGOOD:
            levels, count = levels | shift_left(1, memory[event + EVENT_LEVEL] & 63), count + 1
        event = memory[event + NEXT_MARKED]
    if nogood + NOGOOD_LITERALS + 2 * count + 2 > memory[NOGOODS_LIMIT]:
        memory[IS_OUT_OF_SPACE] = 1
        return 0

    first_literal, event = nogood + NOGOOD_LITERALS, memory[MARKED_EVENTS]
    end = _append_event(memory, first_literal, uip)
    while event:
        is_marked = memory[event + STATE] == IN_NOGOOD
        if is_marked and not _is_redundant(memory, event, _get_needed_value(memory, event), levels, 0):
            end = _append_event(memory, end, event)
        event = memory[event + NEXT_MARKED]
    event = memory[MARKED_EVENTS]
    while event:
        memory[event + STATE], event = UNSEEN, memory[event + NEXT_MARKED]

    backjump_level, levels = 0, 0
    for literal in range(first_literal, end, 2):
        event = memory[literal]
        key, level = memory[event + MARKED_KEY], memory[event + EVENT_LEVEL]
        memory[literal], memory[literal + 1] = key, memory[event + MARKED_VALUE]
        levels |= shift_left(1, level & 63)
        if not key & EQUAL:
            memory[key + STRONGEST_LITERAL] = 0
        if literal > first_literal and level > backjump_level:
            backjump_level = level
            swap_literals(memory, literal, first_literal + 2)
    memory[nogood + NOGOOD_SIZE], memory[nogood + LBD] = end - nogood, count_bits(levels)
    memory[nogood + LAST_USE] = memory[FAILURE_COUNT]
    return backjump_level


def _append_event(memory: Memory, end: int, event: int) -> int:
    """Store `event` in the literal at `end`, and return the new end. Of two bounds, the later subsumes."""
    key = memory[event + MARKED_KEY]
    if not key & EQUAL:
        if literal := memory[key + STRONGEST_LITERAL]:
            memory[literal] = max(memory[literal], event)
            return end
        memory[key + STRONGEST_LITERAL] = end
    memory[end] = event
    return end + 2
