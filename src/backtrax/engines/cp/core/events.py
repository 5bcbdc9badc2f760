"""The implication graph of a learning search: a log of domain changes, each with its reason.

A literal is a pair (key, value). Besides the two bounds, a key can be `variable + EQUAL` or
`variable + NOT_EQUAL`. Literals have no storage of their own, so a domain of any size has all of them.
The address of an event is also its time. Most explanations are lazy: they are computed during conflict
analysis, from the domains as they were before the event.
"""

from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    CONFLICT,
    EQUAL,
    EVENTS_END,
    EVENTS_LIMIT,
    FAILED,
    IS_LEARNING,
    IS_OUT_OF_SPACE,
    LAST_EVENT,
    LEVEL,
    LITERALS_END,
    LITERALS_LIMIT,
    NEGATED_UPPER,
    NOT_EQUAL,
    REASON,
    REASON_DATA,
    REMOVALS,
    ROOT_BOUND,
    VARIABLE_LIST,
    WORD_COUNT,
    Memory,
)

(
    KEY,
    VALUE,
    OLD_VALUE,  # of a bound
    PREVIOUS,  # the previous event with the same key, or 0
    CAUSE,  # a propagator, or one of the causes below
    DATA,  # REASON_DATA at the time
    EVENT_LEVEL,
    EVENT_LITERALS_END,  # LITERALS_END at the time
    STATE,  # this and the remaining fields belong to conflict analysis
    MARKED_KEY,
    MARKED_VALUE,
    NEXT_MARKED,
    EVENT_SIZE,
) = range(13)

(
    BY_DECISION,  # DATA is TRAIL_END before it
    BY_NOGOOD,  # DATA is the nogood
    BY_HOLES,  # a bound moved past removed values
    BY_BOUNDS,  # the bounds became equal
    BY_EQUALITY,  # a bound follows from the EQUAL event in DATA
    BY_ALL_DECISIONS,  # a failure without a more specific explanation
) = range(6)


def log_event(memory: Memory, key: int, value: int, old_value: int, cause: int, data: int) -> int:
    """Return the new event. If the log is full, the search restarts with a larger one before reading it."""
    event = memory[EVENTS_END]
    if event >= memory[EVENTS_LIMIT]:
        memory[IS_OUT_OF_SPACE] = 1
        return 0
    memory[event + KEY], memory[event + VALUE], memory[event + OLD_VALUE] = key, value, old_value
    memory[event + PREVIOUS], memory[event + CAUSE], memory[event + DATA] = (
        memory[key + LAST_EVENT],
        cause,
        data,
    )
    memory[event + EVENT_LEVEL], memory[event + EVENT_LITERALS_END] = memory[LEVEL], memory[LITERALS_END]
    memory[event + STATE], memory[key + LAST_EVENT], memory[EVENTS_END] = 0, event, event + EVENT_SIZE
    return event


def log_inference(memory: Memory, key: int, value: int) -> int:
    """Log a literal that the current REASON implies."""
    return log_event(memory, key, value, memory[key], memory[REASON], memory[REASON_DATA])


def report_conflict(memory: Memory, key: int, value: int) -> None:
    """Fail because the current REASON implies a literal that is false."""
    if memory[IS_LEARNING] and not memory[FAILED] and (event := log_inference(memory, key, value)):
        memory[CONFLICT], memory[key + LAST_EVENT] = event, memory[event + PREVIOUS]
    memory[FAILED] = key & -4


def negate_value(key: int, value: int) -> int:
    """Return the value of the negation of a literal, whose key is `key ^ 1`."""
    return value if key & EQUAL else 1 - value


def find_event(memory: Memory, key: int, value: int) -> int:
    """Return the earliest event that implies a true literal, or 0 if it holds at the root."""
    variable, event = key & -4, memory[key + LAST_EVENT]
    if key & 3 == EQUAL:
        return event
    if key & 3 == NOT_EQUAL:
        if not is_root_value(memory, variable, value):
            return 0
        if event and memory[variable + WORD_COUNT]:
            event = memory[memory[variable + REMOVALS] + value]  # it may have been undone
            if event < memory[EVENTS_END] and memory[event + KEY] == key and memory[event + VALUE] == value:
                return event
        else:
            while event and memory[event + VALUE] != value:
                event = memory[event + PREVIOUS]
            if event:
                return event
        key, value = (
            (variable, value + 1) if value < memory[variable] else (variable + NEGATED_UPPER, 1 - value)
        )
        event = memory[key + LAST_EVENT]
    if value <= memory[key + ROOT_BOUND]:
        return 0
    while event and memory[event + OLD_VALUE] >= value:
        event = memory[event + PREVIOUS]
    return memory[event + DATA] if event and memory[event + CAUSE] == BY_EQUALITY else event


def is_root_value(memory: Memory, variable: int, value: int) -> bool:
    if value < memory[variable + ROOT_BOUND] or -value < memory[variable + NEGATED_UPPER + ROOT_BOUND]:
        return False
    return (
        not memory[variable + WORD_COUNT]
        or get_root_word(memory, variable, value >> 6) >> (value & 63) & 1 != 0
    )


def get_root_word(memory: Memory, variable: int, index: int) -> int:
    return memory[variable + BITSET_WORDS + memory[variable + WORD_COUNT] + index]


def get_bound_before(memory: Memory, key: int, time: int) -> int:
    bound, event = memory[key], memory[key + LAST_EVENT]
    while event >= time:
        bound, event = memory[event + OLD_VALUE], memory[event + PREVIOUS]
    return bound


def was_fixed(memory: Memory, variable: int, time: int) -> bool:
    return (
        get_bound_before(memory, variable, time) + get_bound_before(memory, variable + NEGATED_UPPER, time)
        == 0
    )


def add_literal(memory: Memory, key: int, value: int) -> None:
    """Add a true literal to the explanation under construction."""
    end = memory[LITERALS_END]
    if end >= memory[LITERALS_LIMIT]:
        memory[IS_OUT_OF_SPACE] = 1
    else:
        memory[end], memory[end + 1], memory[LITERALS_END] = key, value, end + 2


def add_fixed_value(memory: Memory, variable: int) -> None:
    """Only a variable with a bitset has EQUAL events. That of any other is two bounds."""
    if memory[variable + WORD_COUNT]:
        add_literal(memory, variable + EQUAL, memory[variable])
    else:
        add_literal(memory, variable, memory[variable])
        add_literal(memory, variable + NEGATED_UPPER, -memory[variable])


def add_bound_before(memory: Memory, key: int, time: int) -> None:
    add_literal(memory, key, get_bound_before(memory, key, time))


def add_removed_values(memory: Memory, variable: int, lower: int, upper: int, time: int) -> None:
    """Add the NOT_EQUAL events before `time` whose values are from `lower` to `upper`."""
    event = memory[variable + NOT_EQUAL + LAST_EVENT]
    while event:
        if event < time and lower <= memory[event + VALUE] <= upper:
            add_literal(memory, variable + NOT_EQUAL, memory[event + VALUE])
        event = memory[event + PREVIOUS]


def begin_explanation(memory: Memory) -> bool:
    """Return whether the search is learning. If so, the literals added next explain the next inferences."""
    memory[REASON_DATA] = memory[LITERALS_END]
    return memory[IS_LEARNING] != 0


def explain_eagerly(memory: Memory, _propagator: int, event: int, _value: int) -> None:
    """The explain function of a propagator that uses `begin_explanation`."""
    for literal in range(memory[event + DATA], memory[event + EVENT_LITERALS_END], 2):
        add_literal(memory, memory[literal], memory[literal + 1])


def explain_by_domains(memory: Memory, propagator: int, event: int, _value: int) -> None:
    """The generic explain function: the domains of all the propagator's variables."""
    variables = memory[propagator + VARIABLE_LIST]
    for entry in range(variables + 1, variables + 1 + memory[variables]):
        variable = memory[entry]
        lower, upper = (
            get_bound_before(memory, variable, event),
            -get_bound_before(memory, variable ^ 1, event),
        )
        if lower == upper:
            add_fixed_value(memory, variable)
        else:
            add_literal(memory, variable, lower)
            add_literal(memory, variable + NEGATED_UPPER, -upper)
            add_removed_values(memory, variable, lower, upper, event)
