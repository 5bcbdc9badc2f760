"""Depth-first search: propagate, decide, backtrack. It can pause after any step, and resume."""

from backtrax.engines.cp.core.domains import (
    fix_value,
    get_lower,
    remove_value,
    set_bound,
    set_interval,
)
from backtrax.engines.cp.core.memory import (
    ABORTED,
    ALTERNATIVE_FRACTION,
    BUFFER_FULL,
    DECISION,
    DECISION_LOWER,
    DECISION_TRAIL_END,
    DECISION_UPPER,
    EXHAUSTED,
    FAILURE_COUNT,
    FAILURE_LIMIT,
    FIRST_UNFIXED,
    FRACTION_DONE,
    INCONSISTENT,
    IS_PROJECTED_DECISION,
    NEGATED_UPPER,
    NODE_FRACTION,
    PROJECTED_END,
    SELECTED,
    SELECTED_VARIABLE,
    SOLUTION_COUNT,
    SOLUTION_LIMIT,
    SUBSCRIBED_EVENTS,
    TRAIL_END,
    VARIABLE_QUEUE,
    Memory,
    assign,
    enqueue,
    undo_trail,
)
from backtrax.engines.cp.core.propagation import propagate, record_solution, restore_state
from backtrax.engines.cp.search.branching import select_branch, select_variable


def search_depth_first(memory: Memory) -> int:
    while (status := propagate(memory)) <= INCONSISTENT:
        if status == INCONSISTENT:
            memory[FAILURE_COUNT] += 1
        elif variable := select_variable(memory):
            _decide(memory, variable)
            continue
        else:
            record_solution(memory)
            while memory[DECISION_TRAIL_END] and not memory[IS_PROJECTED_DECISION]:
                undo_trail(memory, memory[DECISION_TRAIL_END])

        memory[FRACTION_DONE] += memory[NODE_FRACTION]
        if not memory[DECISION_TRAIL_END]:
            return EXHAUSTED
        _backtrack(memory)
        if memory[SOLUTION_COUNT] >= memory[SOLUTION_LIMIT]:
            return BUFFER_FULL
        if memory[FAILURE_COUNT] >= memory[FAILURE_LIMIT]:
            return ABORTED
    return status


def _decide(memory: Memory, selected: int) -> None:
    if memory[selected + SUBSCRIBED_EVENTS] & SELECTED and memory[SELECTED_VARIABLE] != selected:
        assign(memory, SELECTED_VARIABLE, selected)
        enqueue(memory, VARIABLE_QUEUE, selected, SELECTED)
        return
    variable, lower, upper, branch_count = select_branch(memory, selected)
    fraction = memory[NODE_FRACTION] // branch_count
    assign(memory, DECISION_TRAIL_END, memory[TRAIL_END])
    assign(memory, DECISION, variable)
    assign(memory, DECISION_LOWER, lower)
    assign(memory, DECISION_UPPER, upper)
    assign(memory, IS_PROJECTED_DECISION, int(memory[FIRST_UNFIXED] < memory[PROJECTED_END]))
    assign(memory, ALTERNATIVE_FRACTION, memory[NODE_FRACTION] - fraction)
    assign(memory, NODE_FRACTION, fraction)
    if lower == upper:
        fix_value(memory, variable, lower)
    else:
        set_interval(memory, variable, lower, upper)


def _backtrack(memory: Memory) -> None:
    """Undo the latest decision, and apply its negation."""
    variable, lower, upper = memory[DECISION], memory[DECISION_LOWER], memory[DECISION_UPPER]
    fraction = memory[ALTERNATIVE_FRACTION]
    restore_state(memory, memory[DECISION_TRAIL_END])
    assign(memory, NODE_FRACTION, fraction)
    if lower == upper:
        remove_value(memory, variable, lower)
    elif lower == get_lower(memory, variable):
        set_bound(memory, variable, upper + 1)
    else:
        set_bound(memory, variable + NEGATED_UPPER, 1 - lower)
