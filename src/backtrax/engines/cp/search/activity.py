"""Activity-based branching (VSIDS) with phase saving. HEAP is a max-heap of variables, from index 1."""

from backtrax.engines.cp.core.domains import get_lower, get_upper, has_value, is_fixed
from backtrax.engines.cp.core.memory import (
    ACTIVITY,
    ACTIVITY_INCREMENT,
    EQUAL,
    HEAP,
    HEAP_INDEX,
    NEGATED_UPPER,
    PREFERRED,
    SPLIT_VALUE,
    VALUE_RULE,
    VARIABLES,
    WORD_COUNT,
    Memory,
)

MAX_INCREMENT, RESCALE_SHIFT = 1 << 52, 32
DECAY_DIVISOR = 20  # the increment grows by this fraction with each conflict

# Values of VALUE_RULE: how a variable is fixed once no conflict suggests a split.
SAVED_PHASE, LOWEST, LOWEST_AND_LAST = range(3)


def insert_variable(memory: Memory, variable: int) -> None:
    if not memory[variable + HEAP_INDEX]:
        memory[memory[HEAP]] += 1
        _sift_up(memory, variable, memory[memory[HEAP]])


def _sift_up(memory: Memory, variable: int, index: int) -> None:
    heap, activity = memory[HEAP], memory[variable + ACTIVITY]
    while index > 1 and memory[(parent := memory[heap + (index >> 1)]) + ACTIVITY] < activity:
        memory[heap + index], memory[parent + HEAP_INDEX], index = parent, index, index >> 1
    memory[heap + index], memory[variable + HEAP_INDEX] = variable, index


def _remove_top(memory: Memory) -> None:
    heap, index = memory[HEAP], 1
    size, variable = memory[heap] - 1, memory[heap + memory[heap]]
    memory[heap], memory[memory[heap + 1] + HEAP_INDEX] = size, 0
    while (child := 2 * index) <= size:
        child += int(
            child < size
            and memory[memory[heap + child + 1] + ACTIVITY] > memory[memory[heap + child] + ACTIVITY]
        )
        if memory[memory[heap + child] + ACTIVITY] <= memory[variable + ACTIVITY]:
            break
        memory[heap + index], memory[memory[heap + child] + HEAP_INDEX], index = (
            memory[heap + child],
            index,
            child,
        )
    if size:
        memory[heap + index], memory[variable + HEAP_INDEX] = variable, index


def bump_activity(memory: Memory, key: int, value: int) -> None:
    """Record that a literal took part in a conflict."""
    variable = key & -4
    if memory[variable + VALUE_RULE] != LOWEST_AND_LAST:
        memory[variable + ACTIVITY] += memory[ACTIVITY_INCREMENT]
        memory[variable + SPLIT_VALUE] = 0 if key & EQUAL else 1 - value if key & 1 else value
        if memory[variable + HEAP_INDEX]:
            _sift_up(memory, variable, memory[variable + HEAP_INDEX])


def decay_activities(memory: Memory) -> None:
    memory[ACTIVITY_INCREMENT] += memory[ACTIVITY_INCREMENT] // DECAY_DIVISOR
    if memory[ACTIVITY_INCREMENT] > MAX_INCREMENT:
        memory[ACTIVITY_INCREMENT] >>= RESCALE_SHIFT
        for entry in range(memory[VARIABLES] + 1, memory[VARIABLES] + 1 + memory[memory[VARIABLES]]):
            memory[memory[entry] + ACTIVITY] >>= RESCALE_SHIFT


def select_active_variable(memory: Memory) -> int:
    """Return the most active unfixed variable, or 0."""
    heap = memory[HEAP]
    while memory[heap] and is_fixed(memory, memory[heap + 1]):
        _remove_top(memory)
    return memory[heap + 1] if memory[heap] else 0


def select_literal(memory: Memory, variable: int) -> tuple[int, int]:
    """Branch on the bound from the variable's latest conflict if it is undecided, and else on its value."""
    lower, upper = get_lower(memory, variable), get_upper(memory, variable)
    rule, value, split_value = (
        memory[variable + VALUE_RULE],
        memory[variable + PREFERRED],
        memory[variable + SPLIT_VALUE],
    )
    if lower < split_value <= upper:
        return (
            (variable, split_value) if value >= split_value else (variable + NEGATED_UPPER, 1 - split_value)
        )
    if rule != SAVED_PHASE:
        value = lower
    if memory[variable + WORD_COUNT]:
        return variable + EQUAL, value if has_value(
            memory, variable, value
        ) else upper if value > upper else lower
    return (variable, min(value, upper)) if value > lower else (variable + NEGATED_UPPER, -lower)
