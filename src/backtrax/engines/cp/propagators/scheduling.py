"""The tasks of a unary or a cumulative resource.

A time is `memory[key] + offset`. Reversing time swaps each key with its opposite, so one routine serves both
directions. Explanations are eager.
"""

from collections.abc import Sequence

from backtrax.engines.cp.core.domains import is_true
from backtrax.engines.cp.core.events import add_literal
from backtrax.engines.cp.core.memory import (
    BOUNDS_CHANGED,
    DEFERRED,
    FIELDS,
    TRAIL_END,
    TRAIL_LIMIT,
    Memory,
    schedule,
)
from backtrax.engines.cp.program import Program

TASK_COUNT, FIRST_ORDER, SECOND_ORDER = range(FIELDS, FIELDS + 3)  # an order is an array of task addresses

# A task. LOW_TIME and HIGH_TIME are its window on a unary resource, and its compulsory part on a cumulative.
START, START_OFFSET, DURATION, PRESENCE, PRESENCE_VALUE, LOW_TIME, HIGH_TIME, HEIGHT = range(8)
END, END_OFFSET, DEMAND, DEMAND_OFFSET = range(8, 12)

INFINITY = 1 << 62


def add_resource(
    program: Program,
    kind: int,
    tasks: Sequence[Sequence[int]],
    fields: Sequence[int],
    other_variables: Sequence[int] = (),
) -> None:
    addresses = [program.store(task) for task in tasks]
    variables = list(
        {task[key] & -4: None for task in tasks for key in (START, PRESENCE, END, DEMAND) if key < len(task)}
    )
    variables += other_variables
    orders = program.store(addresses), program.store(addresses)
    propagator = program.add_propagator(kind, [len(tasks), *orders, *fields], variables, is_slow=True)
    for variable in variables:
        program.subscribe(variable, BOUNDS_CHANGED, propagator, DEFERRED)


def sort_tasks(memory: Memory, order: int, count: int, field: int) -> None:
    """Insertion sort, because the order changes little between runs."""
    for entry in range(order + 1, order + count):
        task, position = memory[entry], entry
        while position > order and memory[memory[position - 1] + field] > memory[task + field]:
            memory[position], position = memory[position - 1], position - 1
        memory[position] = task


def has_trail_space(memory: Memory, propagator: int) -> bool:
    """A run can move each task many times. If the trail is full, it is repeated after the trail has grown."""
    if memory[TRAIL_END] > memory[TRAIL_LIMIT]:
        schedule(memory, propagator)
    return memory[TRAIL_END] <= memory[TRAIL_LIMIT]


def is_task_present(memory: Memory, task: int) -> bool:
    return is_true(memory, memory[task + PRESENCE], memory[task + PRESENCE_VALUE])


def add_presence(memory: Memory, task: int) -> None:
    add_literal(memory, memory[task + PRESENCE], memory[task + PRESENCE_VALUE])
