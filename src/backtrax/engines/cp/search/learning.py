"""Lazy clause generation: propagate, learn a nogood from each conflict, backjump, and restart."""

from backtrax.engines.cp.core.domains import get_lower, is_false, is_fixed, is_true, set_literal
from backtrax.engines.cp.core.events import (
    BY_DECISION,
    DATA,
    EVENT_LEVEL,
    EVENT_LITERALS_END,
    EVENT_SIZE,
    KEY,
    PREVIOUS,
)
from backtrax.engines.cp.core.memory import (
    BITSET_WORDS,
    BUFFER_FULL,
    EVENTS,
    EVENTS_END,
    EXHAUSTED,
    FAILURE_COUNT,
    INCONSISTENT,
    IS_OUT_OF_SPACE,
    IS_SAVING_PHASES,
    LAST_EVENT,
    LEVEL,
    LITERALS,
    LITERALS_END,
    LUBY_INDEX,
    LUBY_VALUE,
    MAX_NOGOOD_COUNT,
    NEEDS_LARGER_REGIONS,
    NEXT_EVENT,
    NEXT_RESTART,
    NOGOOD_COUNT,
    NOGOODS_END,
    PREFERRED,
    REASON,
    REASON_DATA,
    RESTART_COUNT,
    RESTART_UNIT,
    ROOT_BOUND,
    STEP_COUNT,
    STRATEGY,
    TARGET_KEY,
    TARGET_VALUE,
    TRAIL_END,
    TRAIL_START,
    VARIABLES,
    WORD_COUNT,
    Memory,
)
from backtrax.engines.cp.core.nogoods import (
    NOGOOD_LITERALS,
    NOGOOD_SIZE,
    assert_nogood,
    attach_nogood,
    reduce_nogoods,
)
from backtrax.engines.cp.core.propagation import propagate, record_solution, restore_state
from backtrax.engines.cp.search.activity import (
    decay_activities,
    insert_variable,
    select_active_variable,
    select_literal,
)
from backtrax.engines.cp.search.analysis import UNSATISFIABLE, analyze
from backtrax.engines.cp.search.strategy import select_prescribed_literal

MIN_NOGOOD_LIMIT, NOGOOD_LIMIT_INCREMENT = 3000, 300


def search_with_learning(memory: Memory) -> int:
    if not memory[MAX_NOGOOD_COUNT]:  # the regions have moved
        _reduce_nogoods(memory)
    while (status := propagate(memory)) <= INCONSISTENT:
        if not memory[LEVEL]:
            if status == INCONSISTENT:
                return EXHAUSTED
            commit_root(memory)
            if memory[NOGOOD_COUNT] >= memory[MAX_NOGOOD_COUNT]:
                _reduce_nogoods(memory)
        level = analyze(memory) if status == INCONSISTENT and not memory[IS_OUT_OF_SPACE] else 0
        if memory[IS_OUT_OF_SPACE]:
            backjump(memory, 0)
            return NEEDS_LARGER_REGIONS
        if level == UNSATISFIABLE:
            return EXHAUSTED
        if status == INCONSISTENT:
            _learn(memory, level)
        elif (
            memory[FAILURE_COUNT] >= memory[NEXT_RESTART]
            or memory[NOGOOD_COUNT] > 2 * memory[MAX_NOGOOD_COUNT]
        ):
            _restart(memory)
        elif not _decide(memory):
            record_solution(memory)
            backjump(memory, 0)
            return BUFFER_FULL
    return status


def _decide(memory: Memory) -> bool:
    """Return False if every variable is fixed."""
    key, value = memory[TARGET_KEY], memory[TARGET_VALUE]
    if key and (is_true(memory, key, value) or is_false(memory, key, value)):
        key = 0
    if not key and memory[STRATEGY] and not memory[RESTART_COUNT] & 1:
        key, value = select_prescribed_literal(memory)
    if not key:
        if not (variable := select_active_variable(memory)):
            return False
        key, value = select_literal(memory, variable)
    memory[LEVEL] += 1
    memory[REASON], memory[REASON_DATA] = BY_DECISION, memory[TRAIL_END]
    set_literal(memory, key, value)
    return True


def _reduce_nogoods(memory: Memory) -> None:
    reduce_nogoods(memory)
    limit = max(memory[MAX_NOGOOD_COUNT], 3 * memory[NOGOOD_COUNT] >> 1, MIN_NOGOOD_LIMIT)
    memory[MAX_NOGOOD_COUNT] = limit + NOGOOD_LIMIT_INCREMENT


def _learn(memory: Memory, level: int) -> None:
    memory[FAILURE_COUNT] += 1
    backjump(memory, level)
    nogood = memory[NOGOODS_END]
    if memory[nogood + NOGOOD_SIZE] > NOGOOD_LITERALS + 2:
        attach_nogood(memory, nogood)
    assert_nogood(memory, nogood)
    decay_activities(memory)


def _restart(memory: Memory) -> None:
    """Follow the Luby sequence, by Knuth's reluctant doubling."""
    backjump(memory, 0)
    memory[TARGET_KEY], memory[RESTART_COUNT] = 0, memory[RESTART_COUNT] + 1
    if memory[LUBY_INDEX] & -memory[LUBY_INDEX] == memory[LUBY_VALUE]:
        memory[LUBY_INDEX], memory[LUBY_VALUE] = memory[LUBY_INDEX] + 1, 1
    else:
        memory[LUBY_VALUE] *= 2
    memory[NEXT_RESTART] = memory[FAILURE_COUNT] + memory[RESTART_UNIT] * memory[LUBY_VALUE]


def backjump(memory: Memory, level: int) -> None:
    if memory[LEVEL] <= level:
        return
    event = memory[EVENTS_END]
    while event > memory[EVENTS] and memory[event - EVENT_SIZE + EVENT_LEVEL] > level:
        event -= EVENT_SIZE
        key = memory[event + KEY]
        memory[key + LAST_EVENT] = memory[event + PREVIOUS]
        insert_variable(memory, key & -4)
        if memory[IS_SAVING_PHASES] and is_fixed(memory, key & -4):
            memory[(key & -4) + PREFERRED] = get_lower(memory, key & -4)
    memory[STEP_COUNT] += (memory[EVENTS_END] - event) // (2 * EVENT_SIZE)
    memory[LEVEL], memory[EVENTS_END], memory[NEXT_EVENT] = level, event, event
    memory[LITERALS_END] = memory[event + EVENT_LITERALS_END]
    restore_state(memory, memory[event + DATA])


def commit_root(memory: Memory) -> None:
    """Make the current domains the root domains, and empty the log and the trail."""
    for event in range(memory[EVENTS], memory[EVENTS_END], EVENT_SIZE):
        _commit_variable(memory, memory[event + KEY] & -4)
    if memory[IS_OUT_OF_SPACE]:  # the log is incomplete
        for entry in range(memory[VARIABLES] + 1, memory[VARIABLES] + 1 + memory[memory[VARIABLES]]):
            _commit_variable(memory, memory[entry])
            insert_variable(memory, memory[entry])
    memory[EVENTS_END], memory[NEXT_EVENT], memory[IS_OUT_OF_SPACE] = memory[EVENTS], memory[EVENTS], 0
    memory[LITERALS_END], memory[TRAIL_END] = memory[LITERALS], memory[TRAIL_START]


def _commit_variable(memory: Memory, variable: int) -> None:
    memory[variable + ROOT_BOUND], memory[variable + ROOT_BOUND + 1] = memory[variable], memory[variable + 1]
    for key in range(variable, variable + 4):
        memory[key + LAST_EVENT] = 0
    for word in range(variable + BITSET_WORDS, variable + BITSET_WORDS + memory[variable + WORD_COUNT]):
        memory[word + memory[variable + WORD_COUNT]] = memory[word]
