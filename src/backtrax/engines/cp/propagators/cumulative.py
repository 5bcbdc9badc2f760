"""Timetabling for a cumulative resource, whose tasks share a capacity."""

from backtrax.engines.cp.core.domains import is_false, set_bound
from backtrax.engines.cp.core.events import add_literal, begin_explanation, explain_eagerly
from backtrax.engines.cp.core.memory import (
    FAILED,
    FIELDS,
    STEP_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.engines.cp.propagators.scheduling import (
    DEMAND,
    DEMAND_OFFSET,
    DURATION,
    END,
    END_OFFSET,
    FIRST_ORDER,
    HEIGHT,
    HIGH_TIME,
    LOW_TIME,
    PRESENCE,
    PRESENCE_VALUE,
    SECOND_ORDER,
    START,
    START_OFFSET,
    TASK_COUNT,
    add_presence,
    add_resource,
    has_trail_space,
    is_task_present,
    sort_tasks,
)
from backtrax.model.flat.constraints import CumulativeResource

CAPACITY, CAPACITY_OFFSET, SEGMENTS = range(FIELDS + 3, FIELDS + 6)
SEGMENT_START, SEGMENT_END, SEGMENT_HEIGHT, SEGMENT_SIZE = range(4)
MAX_POINTWISE_STEPS = 8  # a task jumps over a longer segment with one, less general, explanation


@load_constraint.register
def _load_cumulative(constraint: CumulativeResource, program: Program) -> None:
    tasks = [
        [
            *program.locate_view(task.start),
            task.min_duration,
            *program.locate_literal(task.is_present),
            0,
            0,
            0,
            *program.locate_view(task.end),
            *program.locate_view(demand),
        ]
        for task, demand in zip(constraint.tasks, constraint.demands, strict=True)
    ]
    segments = program.store([0] * 2 * SEGMENT_SIZE * len(tasks))
    capacity, capacity_offset = program.locate_view(constraint.capacity)
    add_resource(program, CUMULATIVE, tasks, [capacity, capacity_offset, segments], [capacity])


def propagate_cumulative(memory: Memory, propagator: int, _: int) -> None:
    """Build the profile of the compulsory parts, and move tasks off the segments where they do not fit."""
    order, count, segments = (
        memory[propagator + FIRST_ORDER],
        memory[propagator + TASK_COUNT],
        memory[propagator + SEGMENTS],
    )
    capacity_key, capacity_offset = memory[propagator + CAPACITY], memory[propagator + CAPACITY_OFFSET]
    capacity, end = capacity_offset - memory[capacity_key ^ 1], _build_profile(memory, propagator)
    memory[STEP_COUNT] += count >> 1
    max_height = 0
    for segment in range(segments, end, SEGMENT_SIZE):
        max_height = max(max_height, height := min(memory[segment + SEGMENT_HEIGHT], capacity + 1))
        if height > memory[capacity_key] + capacity_offset:
            middle = (memory[segment + SEGMENT_START] + memory[segment + SEGMENT_END] - 1) >> 1
            if begin_explanation(memory):
                _add_covering_tasks(memory, propagator, 0, middle, middle + 1, height)
            set_bound(memory, capacity_key, height - capacity_offset)
            if memory[FAILED]:
                return

    for entry in range(order, order + count):
        task = memory[entry]
        free_height = capacity - _get_demand(memory, task)
        if max_height <= free_height or (memory[task + HEIGHT] and _is_scheduled(memory, task)):
            continue
        if not is_false(memory, memory[task + PRESENCE], memory[task + PRESENCE_VALUE]):
            _move_task(memory, propagator, task, end, free_height)


def _get_demand(memory: Memory, task: int) -> int:
    return memory[memory[task + DEMAND]] + memory[task + DEMAND_OFFSET]


def _is_scheduled(memory: Memory, task: int) -> bool:
    start, end = memory[task + START], memory[task + END]
    return memory[start] + memory[start ^ 1] + memory[end] + memory[end ^ 1] == 0


def _build_profile(memory: Memory, propagator: int) -> int:
    """Write the segments of nonzero height, and return their end."""
    starts, ends, count = (
        memory[propagator + FIRST_ORDER],
        memory[propagator + SECOND_ORDER],
        memory[propagator + TASK_COUNT],
    )
    for entry in range(starts, starts + count):
        task = memory[entry]
        memory[task + LOW_TIME] = memory[task + START_OFFSET] - memory[memory[task + START] ^ 1]
        memory[task + HIGH_TIME] = memory[task + END_OFFSET] + memory[memory[task + END]]
        has_part = memory[task + LOW_TIME] < memory[task + HIGH_TIME] and is_task_present(memory, task)
        memory[task + HEIGHT] = _get_demand(memory, task) if has_part else 0
    sort_tasks(memory, starts, count, LOW_TIME)
    sort_tasks(memory, ends, count, HIGH_TIME)
    segment, starts_end, previous_time, height = memory[propagator + SEGMENTS], starts + count, 0, 0
    while ends < memory[propagator + SECOND_ORDER] + count:
        if starts < starts_end and memory[memory[starts] + LOW_TIME] < memory[memory[ends] + HIGH_TIME]:
            time, change, starts = (
                memory[memory[starts] + LOW_TIME],
                memory[memory[starts] + HEIGHT],
                starts + 1,
            )
        else:
            time, change, ends = memory[memory[ends] + HIGH_TIME], -memory[memory[ends] + HEIGHT], ends + 1
        if change:
            if height and time > previous_time:
                memory[segment + SEGMENT_START], memory[segment + SEGMENT_END] = previous_time, time
                memory[segment + SEGMENT_HEIGHT], segment = height, segment + SEGMENT_SIZE
            previous_time, height = time, height + change
    return segment


def _move_task(memory: Memory, propagator: int, task: int, segments_end: int, free_height: int) -> None:
    segments, start, end = memory[propagator + SEGMENTS], memory[task + START], memory[task + END]
    for segment in range(segments, segments_end, SEGMENT_SIZE):
        if memory[segment + SEGMENT_START] >= memory[end] + memory[task + END_OFFSET]:
            break
        if memory[segment + SEGMENT_HEIGHT] > free_height:
            _avoid_segment(memory, propagator, task, segment, 0)
    for offset in range(SEGMENT_SIZE, segments_end - segments + 1, SEGMENT_SIZE):
        segment = segments_end - offset
        if memory[segment + SEGMENT_END] <= memory[task + START_OFFSET] - memory[start ^ 1]:
            break
        if memory[segment + SEGMENT_HEIGHT] > free_height:
            _avoid_segment(memory, propagator, task, segment, 1)
    memory[STEP_COUNT] += 1


def _avoid_segment(memory: Memory, propagator: int, task: int, segment: int, is_reversed: int) -> None:
    """A task that ends after an overloaded time must also start after it, or be absent."""
    segment_start, segment_end = memory[segment + SEGMENT_START], memory[segment + SEGMENT_END]
    if memory[task + HEIGHT] and memory[task + LOW_TIME] <= segment_start < memory[task + HIGH_TIME]:
        return  # the segment's height includes the task
    start, start_offset = memory[task + START], memory[task + START_OFFSET]
    end, end_offset = memory[task + END], memory[task + END_OFFSET]
    if is_reversed:
        start, start_offset, end, end_offset, segment_start, segment_end = (
            end ^ 1,
            -end_offset,
            start ^ 1,
            -start_offset,
            -segment_end,
            -segment_start,
        )
    while not memory[FAILED] and has_trail_space(memory, propagator):
        time, is_present = min(segment_end, memory[end] + end_offset) - 1, is_task_present(memory, task)
        if time < max(
            segment_start, memory[start] + start_offset if is_present else start_offset - memory[start ^ 1]
        ):
            return
        new_start, duration = time + 1, memory[task + DURATION]
        if is_present and duration and (segment_end - time) // MAX_POINTWISE_STEPS > duration:
            new_start = segment_end
        if begin_explanation(memory):
            _explain_overload(memory, propagator, task, -new_start if is_reversed else time, new_start - time)
            add_literal(memory, end, time + 1 - end_offset)
            if is_present:
                add_presence(memory, task)
            else:
                add_literal(memory, start ^ 1, start_offset - time)
        if not is_present:
            set_bound(memory, memory[task + PRESENCE] ^ 1, 1 - memory[task + PRESENCE_VALUE])
            return
        set_bound(memory, start, new_start - start_offset)


def _explain_overload(memory: Memory, propagator: int, task: int, time: int, length: int) -> None:
    """Explain that `task` does not fit anywhere from `time` to `time + length`."""
    capacity_key = memory[propagator + CAPACITY] ^ 1
    height = memory[propagator + CAPACITY_OFFSET] - memory[capacity_key] - _get_demand(memory, task) + 1
    add_literal(memory, capacity_key, memory[capacity_key])
    add_literal(memory, memory[task + DEMAND], memory[memory[task + DEMAND]])
    _add_covering_tasks(memory, propagator, task, time, time + length, height)


def _add_covering_tasks(
    memory: Memory, propagator: int, excluded: int, start: int, end: int, height: int
) -> None:
    """Add tasks whose compulsory parts cover the interval and reach `height`, omitting small surplus ones."""
    order, count, surplus = memory[propagator + FIRST_ORDER], memory[propagator + TASK_COUNT], -height
    for is_adding in range(2):
        for entry in range(order, order + count):
            task = memory[entry]
            if memory[task + LOW_TIME] > start:
                break
            if task == excluded or memory[task + HIGH_TIME] < end:
                continue
            if not is_adding:
                surplus += memory[task + HEIGHT]
            elif memory[task + HEIGHT] <= surplus:
                surplus -= memory[task + HEIGHT]
            else:
                add_literal(memory, memory[task + START] ^ 1, memory[task + START_OFFSET] - start)
                add_literal(memory, memory[task + END], end - memory[task + END_OFFSET])
                add_literal(
                    memory, memory[task + DEMAND], memory[task + HEIGHT] - memory[task + DEMAND_OFFSET]
                )
                add_presence(memory, task)
    memory[STEP_COUNT] += count >> 3


CUMULATIVE = register_propagator(propagate_cumulative, explain_eagerly)
