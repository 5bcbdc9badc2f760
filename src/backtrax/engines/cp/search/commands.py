"""The entry point of the compiled code."""

from backtrax.engines.cp.core.domains import (
    fix_value,
    get_lower,
    is_fixed,
    set_interval,
)
from backtrax.engines.cp.core.memory import (
    APPLY_DECISION,
    COMMAND,
    CONSISTENT,
    DECISION,
    DECISION_LOWER,
    DECISION_UPPER,
    DECISIONS,
    DECISIONS_END,
    FIX_TO_PREFERRED,
    IS_LEARNING,
    IS_RELAXED,
    PREFER_RECORD,
    PREFERRED,
    PROPAGATE,
    RECORDED_VARIABLES,
    SAVE_PHASES_AND_RESTART,
    SEARCH,
    SOLUTION_BUFFER,
    TRAIL_START,
    Memory,
)
from backtrax.engines.cp.core.propagation import propagate, restore_state
from backtrax.engines.cp.search.depth_first import search_depth_first
from backtrax.engines.cp.search.learning import search_with_learning


def run_command(memory: Memory) -> int:
    """Execute COMMAND, and return a status."""
    command = memory[COMMAND]
    if command == SEARCH:
        return search_with_learning(memory) if memory[IS_LEARNING] else search_depth_first(memory)
    if command == PROPAGATE:
        return propagate(memory)
    if command == APPLY_DECISION:
        set_interval(memory, memory[DECISION], memory[DECISION_LOWER], memory[DECISION_UPPER])
        memory[DECISION] = 0  # a task's decisions are part of the root
    elif command == PREFER_RECORD:
        variables = memory[RECORDED_VARIABLES]
        for index in range(memory[variables]):
            memory[memory[variables + 1 + index] + PREFERRED] = memory[memory[SOLUTION_BUFFER] + index]
    elif command == FIX_TO_PREFERRED:
        for entry in range(memory[DECISIONS], memory[DECISIONS_END]):
            if not memory[memory[entry] + IS_RELAXED]:
                fix_value(memory, memory[entry], memory[memory[entry] + PREFERRED])
            memory[memory[entry] + IS_RELAXED] = 0
    else:
        for entry in range(
            memory[DECISIONS], memory[DECISIONS_END] if command == SAVE_PHASES_AND_RESTART else 0
        ):
            if is_fixed(memory, memory[entry]):
                memory[memory[entry] + PREFERRED] = get_lower(memory, memory[entry])
        restore_state(memory, memory[TRAIL_START])
    return CONSISTENT
