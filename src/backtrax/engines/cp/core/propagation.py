"""Runs propagators to a fixpoint or a failure."""

from collections.abc import Callable

from backtrax.engines.cp.core.memory import (
    CONSISTENT,
    DECISION,
    DEFERRED,
    EVENTS_END,
    FAILED,
    FIXED,
    FIXED_SUBSCRIPTIONS,
    INCONSISTENT,
    KIND,
    NEEDS_CALLBACK,
    NEXT_EVENT,
    OBJECTIVE_PROPAGATORS,
    OUT_OF_MEMORY,
    PAUSED,
    PENDING_CALLBACK,
    PROPAGATOR_QUEUE,
    REASON,
    RECORDED_VARIABLES,
    SCOPE,
    SIZE,
    SLOW_QUEUE,
    SOLUTION_BUFFER,
    SOLUTION_COUNT,
    STEP_COUNT,
    STEP_LIMIT,
    SUBSCRIPTION_SIZE,
    SUBSCRIPTIONS,
    SUBSCRIPTIONS_END,
    TRAIL_END,
    TRAIL_LIMIT,
    VARIABLE_QUEUE,
    WEIGHT,
    WEIGHT_INCREMENT,
    ZERO_VARIABLE,
    Memory,
    dequeue,
    schedule,
    undo_trail,
)
from backtrax.engines.cp.core.nogoods import propagate_nogoods

type PropagateFunction = Callable[[Memory, int, int], None]
"""Takes the propagator's address, and the argument of the subscription that woke it or DEFERRED."""

type ExplainFunction = Callable[[Memory, int, int, int], None]
"""Takes the propagator's address, an event and a value: see `analysis.explain_event`."""

PROPAGATE_FUNCTIONS: list[PropagateFunction] = []
EXPLAIN_FUNCTIONS: list[ExplainFunction] = []
"""Both by KIND. Importing `propagators` fills them."""


def register_propagator(propagate_function: PropagateFunction, explain_function: ExplainFunction) -> int:
    """Return the KIND of the propagators that use these functions."""
    PROPAGATE_FUNCTIONS.append(propagate_function)
    EXPLAIN_FUNCTIONS.append(explain_function)
    return len(PROPAGATE_FUNCTIONS) - 1


def propagate(memory: Memory) -> int:
    """Return a status. A deferred propagator runs only when no variable has pending events."""
    while not memory[FAILED]:
        if memory[PENDING_CALLBACK]:
            return NEEDS_CALLBACK
        if memory[TRAIL_END] > memory[TRAIL_LIMIT]:
            return OUT_OF_MEMORY
        if memory[STEP_COUNT] >= memory[STEP_LIMIT]:
            return PAUSED
        if memory[NEXT_EVENT] < memory[EVENTS_END]:
            propagate_nogoods(memory)
        elif variable := memory[VARIABLE_QUEUE]:
            _notify_subscribers(memory, variable, dequeue(memory, VARIABLE_QUEUE))
        elif propagator := memory[PROPAGATOR_QUEUE] or memory[SLOW_QUEUE]:
            dequeue(memory, PROPAGATOR_QUEUE if memory[PROPAGATOR_QUEUE] else SLOW_QUEUE)
            _run_propagator(memory, propagator, DEFERRED)
        else:
            return CONSISTENT
    return INCONSISTENT


def restore_state(memory: Memory, trail_end: int) -> None:
    """Discard the failure and all pending work, and return to an earlier node."""
    memory[FAILED], memory[PENDING_CALLBACK] = 0, 0
    for queue in range(VARIABLE_QUEUE, SLOW_QUEUE + 1, 2):
        while memory[queue]:
            dequeue(memory, queue)
    undo_trail(memory, trail_end)
    propagators = memory[OBJECTIVE_PROPAGATORS]  # their limit may have decreased since
    for entry in range(propagators + 1, propagators + 1 + memory[propagators]):
        schedule(memory, memory[entry])


def record_solution(memory: Memory) -> None:
    if memory[SOLUTION_BUFFER]:
        variables = memory[RECORDED_VARIABLES]
        record = memory[SOLUTION_BUFFER] + memory[SOLUTION_COUNT] * memory[variables]
        for index in range(memory[variables]):
            memory[record + index] = memory[memory[variables + 1 + index]]
    memory[SOLUTION_COUNT] += 1


def _notify_subscribers(memory: Memory, variable: int, events: int) -> None:
    subscription, is_fixed = memory[variable + SUBSCRIPTIONS], events & FIXED and memory[variable + SIZE] == 1
    end = memory[variable + (SUBSCRIPTIONS_END if is_fixed else FIXED_SUBSCRIPTIONS)]
    while subscription < end and not memory[FAILED]:
        if memory[subscription] & events:
            if memory[subscription + 2] == DEFERRED:
                schedule(memory, memory[subscription + 1])
            else:
                _run_propagator(memory, memory[subscription + 1], memory[subscription + 2])
        subscription += SUBSCRIPTION_SIZE


def _run_propagator(memory: Memory, propagator: int, argument: int) -> None:
    memory[REASON] = propagator
    PROPAGATE_FUNCTIONS[memory[propagator + KIND]](memory, propagator, argument)
    memory[STEP_COUNT] += 1
    if memory[FAILED]:
        increase_weights(memory, propagator)


def increase_weights(memory: Memory, propagator: int) -> None:
    """Increase the dom/wdeg weights of the variables involved in a failure of `propagator`."""
    if not memory[WEIGHT_INCREMENT]:
        return
    if memory[FAILED] != ZERO_VARIABLE:
        memory[memory[FAILED] + WEIGHT] += 1
    if scope := memory[propagator + SCOPE]:  # 0 if the propagator weights values instead
        for entry in range(scope + 1, scope + 1 + memory[scope]):
            memory[memory[entry] + WEIGHT] += 1
        if memory[DECISION]:
            memory[memory[DECISION] + WEIGHT] += 1
