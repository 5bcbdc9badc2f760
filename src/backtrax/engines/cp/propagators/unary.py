"""Edge finding for a unary resource, which runs one task at a time."""

from backtrax.engines.cp.core.domains import fail, set_bound
from backtrax.engines.cp.core.events import add_literal, begin_explanation, explain_eagerly
from backtrax.engines.cp.core.memory import (
    FAILED,
    FIELDS,
    IS_LEARNING,
    LEVEL,
    STEP_COUNT,
    WEIGHT_INCREMENT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.engines.cp.propagators.scheduling import (
    DURATION,
    FIRST_ORDER,
    HEIGHT,
    HIGH_TIME,
    INFINITY,
    LOW_TIME,
    START,
    START_OFFSET,
    TASK_COUNT,
    add_presence,
    add_resource,
    has_trail_space,
    is_task_present,
    sort_tasks,
)
from backtrax.model.flat.constraints import UnaryResource

SKIP_COUNT, BACKOFF, NEEDS_LEARNING, MAX_DURATION = range(FIELDS + 3, FIELDS + 7)
COMPLETION = HEIGHT  # the earliest completion of the selected later tasks
MAX_BACKOFF = 64


@load_constraint.register
def _load_unary(constraint: UnaryResource, program: Program) -> None:
    for is_reversed in (0, 1):
        tasks = []
        for task in constraint.tasks:
            (variable, offset), duration = program.locate_view(task.start), task.min_duration
            start = variable + is_reversed, -offset - duration if is_reversed else offset
            tasks.append([*start, duration, *program.locate_literal(task.is_present), 0, 0, 0])
        max_duration = max(task.min_duration for task in constraint.tasks)
        add_resource(program, UNARY, tasks, [0, 0, constraint.needs_learning, max_duration])


def propagate_unary(memory: Memory, propagator: int, _: int) -> None:
    """Overload checking and edge finding, in quadratic time. With unit durations, they find Hall intervals.

    It is redundant, so a search for one solution skips it for longer each time that it prunes nothing.
    """
    if memory[propagator + NEEDS_LEARNING] and not memory[IS_LEARNING]:
        return
    if memory[propagator + SKIP_COUNT] and (memory[LEVEL] or memory[WEIGHT_INCREMENT]):
        memory[propagator + SKIP_COUNT] -= 1
        return
    order, count = memory[propagator + FIRST_ORDER], memory[propagator + TASK_COUNT]
    for entry in range(order, order + count):
        task = memory[entry]
        key, offset = memory[task + START], memory[task + START_OFFSET]
        memory[task + LOW_TIME] = memory[key] + offset
        memory[task + HIGH_TIME] = (
            offset + memory[task + DURATION] - memory[key ^ 1] if is_task_present(memory, task) else INFINITY
        )
    sort_tasks(memory, order, count, LOW_TIME)
    memory[propagator + BACKOFF] = min(memory[propagator + BACKOFF] + 1, MAX_BACKOFF)
    for entry in range(order, order + count):
        if memory[memory[entry] + HIGH_TIME] < INFINITY and not memory[FAILED]:
            _find_edges(memory, propagator, memory[memory[entry] + HIGH_TIME])
    memory[propagator + SKIP_COUNT] = memory[propagator + BACKOFF]
    memory[STEP_COUNT] += count * count >> 3


def _find_edges(memory: Memory, propagator: int, deadline: int) -> None:
    """Select the tasks that end by `deadline`, and delay each other task that cannot end with them."""
    order, count = memory[propagator + FIRST_ORDER], memory[propagator + TASK_COUNT]
    total_duration, completion = 0, -INFINITY
    for index in range(1, count + 1):
        task = memory[order + count - index]
        if memory[task + HIGH_TIME] <= deadline:
            total_duration += memory[task + DURATION]
            completion = max(completion, memory[task + LOW_TIME] + total_duration)
            if completion > deadline:
                _explain_window(memory, propagator, memory[task + LOW_TIME], deadline, 0)
                fail(memory)
                return
        memory[task + COMPLETION] = completion
    if completion + memory[propagator + MAX_DURATION] <= deadline:
        return

    window_start, window_completion = 0, -INFINITY
    for entry in range(order, order + count):
        task = memory[entry]
        start, duration = memory[task + LOW_TIME], memory[task + DURATION]
        if memory[task + HIGH_TIME] <= deadline:
            if start + total_duration > window_completion:
                window_start, window_completion = start, start + total_duration
            total_duration -= duration
        elif memory[task + HIGH_TIME] < INFINITY:
            if window_completion + duration > deadline:
                _delay_task(memory, propagator, task, window_start, deadline, completion)
            elif start + total_duration + duration > deadline:
                _delay_task(memory, propagator, task, start, deadline, memory[task + COMPLETION])


def _delay_task(
    memory: Memory, propagator: int, task: int, window_start: int, deadline: int, time: int
) -> None:
    if time > memory[memory[task + START]] + memory[task + START_OFFSET] and has_trail_space(
        memory, propagator
    ):
        _explain_window(memory, propagator, window_start, deadline, task)
        set_bound(memory, memory[task + START], time - memory[task + START_OFFSET])


def _explain_window(memory: Memory, propagator: int, start: int, deadline: int, delayed: int) -> None:
    """Explain that the tasks in a window overload it, or else precede the task `delayed`."""
    memory[propagator + BACKOFF] >>= 1
    if not begin_explanation(memory):
        return
    order, count = memory[propagator + FIRST_ORDER], memory[propagator + TASK_COUNT]
    total_duration, completion, subset_start = 0, -INFINITY, start
    for index in range(1, count + 1):
        task = memory[order + count - index]
        if memory[task + HIGH_TIME] <= deadline and memory[task + LOW_TIME] >= start:
            total_duration += memory[task + DURATION]
            if delayed and memory[task + LOW_TIME] + total_duration > completion:
                completion, subset_start = memory[task + LOW_TIME] + total_duration, memory[task + LOW_TIME]
    if delayed:
        total_duration += memory[delayed + DURATION]
        add_literal(memory, memory[delayed + START], start - memory[delayed + START_OFFSET])
        add_presence(memory, delayed)
    for entry in range(order, order + count):
        task = memory[entry]
        if memory[task + HIGH_TIME] <= deadline and memory[task + LOW_TIME] >= start:
            key, offset = memory[task + START], memory[task + START_OFFSET]
            add_literal(
                memory, key, (subset_start if memory[task + LOW_TIME] >= subset_start else start) - offset
            )
            add_literal(memory, key ^ 1, offset + memory[task + DURATION] - (start + total_duration - 1))
            add_presence(memory, task)


UNARY = register_propagator(propagate_unary, explain_eagerly)
