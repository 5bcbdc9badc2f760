"""Maximum, multiplication and floor division, by bounds reasoning. A view is (variable, offset)."""

from itertools import chain

from backtrax.engines.cp.core.bits import find_highest_bit
from backtrax.engines.cp.core.domains import (
    get_lower,
    get_upper,
    set_bound,
    set_interval,
)
from backtrax.engines.cp.core.events import (
    DATA,
    KEY,
    add_literal,
    explain_by_domains,
    get_bound_before,
)
from backtrax.engines.cp.core.memory import (
    BOUNDS_CHANGED,
    DEFERRED,
    FIELDS,
    NEGATED_UPPER,
    REASON_DATA,
    STEP_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.model.flat.constraints import FloorDivision, Maximum, Multiplication

MAXIMUM_RESULT, OPERAND_COUNT, OPERANDS = range(FIELDS, FIELDS + 3)
LEFT, RIGHT, RESULT = range(FIELDS, FIELDS + 6, 2)


@load_constraint.register
def _load_arithmetic(constraint: Maximum | Multiplication | FloorDivision, program: Program) -> None:
    result, result_offset = program.locate_view(constraint.result)
    if isinstance(constraint, Maximum):
        views = [(program.addresses[x], offset - result_offset) for x, offset in constraint.operands]
        kind, fields = MAXIMUM, [result, len(views), *chain(*views)]
    else:
        views = list(map(program.locate_view, constraint))
        kind, fields = (
            MULTIPLICATION if isinstance(constraint, Multiplication) else DIVISION,
            [*chain(*views)],
        )
    variables = list({result: None} | dict(views))
    propagator = program.add_propagator(kind, fields, variables, pass_count=2)
    for variable in variables:
        program.subscribe(variable, BOUNDS_CHANGED, propagator, DEFERRED)


def propagate_maximum(memory: Memory, propagator: int, _: int) -> None:
    result, lower, upper, support_count, support = memory[propagator + MAXIMUM_RESULT], -1, -1, 0, 0
    for view in range(
        propagator + OPERANDS, propagator + OPERANDS + 2 * memory[propagator + OPERAND_COUNT], 2
    ):
        memory[REASON_DATA] = view
        set_bound(memory, memory[view] + NEGATED_UPPER, memory[view + 1] - get_upper(memory, result))
        view_lower, view_upper = get_view_bounds(memory, view)
        lower, upper = max(lower, view_lower), max(upper, view_upper)
        if view_upper >= get_lower(memory, result):
            support_count, support = support_count + 1, view
    if support_count == 1:
        memory[REASON_DATA] = support
        set_bound(memory, memory[support], get_lower(memory, result) - memory[support + 1])
    memory[REASON_DATA] = 0
    set_interval(memory, result, lower, upper)
    memory[STEP_COUNT] += memory[propagator + OPERAND_COUNT] >> 2


def explain_maximum(memory: Memory, propagator: int, event: int, value: int) -> None:
    """DATA is the bounded operand, or 0 for the result."""
    result, explained_view, is_upper = (
        memory[propagator + MAXIMUM_RESULT],
        memory[event + DATA],
        memory[event + KEY] & 1,
    )
    start = propagator + OPERANDS
    end = start + 2 * memory[propagator + OPERAND_COUNT]
    if explained_view and is_upper:
        add_literal(memory, result + NEGATED_UPPER, value - memory[explained_view + 1])
    elif explained_view or is_upper:
        # The limit applies to the other operands.
        limit = get_bound_before(memory, result, event) - 1 if explained_view else -value
        if explained_view:
            add_literal(memory, result, limit + 1)
        for view in range(start, end, 2):
            if view != explained_view:
                add_literal(memory, memory[view] + NEGATED_UPPER, memory[view + 1] - limit)
    else:
        for view in range(start, end, 2):
            if get_bound_before(memory, memory[view], event) + memory[view + 1] >= value:
                add_literal(memory, memory[view], value - memory[view + 1])
                return


def get_view_bounds(memory: Memory, view: int) -> tuple[int, int]:
    variable, offset = memory[view], memory[view + 1]
    return get_lower(memory, variable) + offset, get_upper(memory, variable) + offset


def _set_view_bounds(memory: Memory, view: int, lower: int, upper: int) -> None:
    set_interval(memory, memory[view], lower - memory[view + 1], upper - memory[view + 1])


def propagate_multiplication(memory: Memory, propagator: int, _: int) -> None:
    left, right, result = propagator + LEFT, propagator + RIGHT, propagator + RESULT
    a, b = get_view_bounds(memory, left)
    c, d = get_view_bounds(memory, right)
    _set_view_bounds(memory, result, min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d))
    if memory[left] == memory[right] and memory[left + 1] == memory[right + 1]:
        lower, upper = get_view_bounds(memory, result)
        minimum, maximum = _compute_isqrt(lower - 1) + 1 if lower > 0 else 0, _compute_isqrt(upper)
        _set_view_bounds(
            memory, left, minimum if a > -minimum else -maximum, -minimum if b < minimum else maximum
        )
    else:
        _bound_factor(memory, result, left, right)
        _bound_factor(memory, result, right, left)


def _compute_isqrt(number: int) -> int:
    """Newton's method, because compiled code cannot call `math.isqrt`."""
    if number <= 0:
        return 0
    root = 2 << (find_highest_bit(number) >> 1)
    while root * root > number:
        root = (root + number // root) >> 1
    return root


def _bound_factor(memory: Memory, product: int, divisor: int, factor: int) -> None:
    a, b = get_view_bounds(memory, product)
    c, d = get_view_bounds(memory, divisor)
    if a > 0 or b < 0:
        c, d = c or 1, d or -1
    if c <= d and (c > 0 or d < 0):
        lower = -max(-a // c, -a // d, -b // c, -b // d)  # rounded up
        _set_view_bounds(memory, factor, lower, max(a // c, a // d, b // c, b // d))


def propagate_division(memory: Memory, propagator: int, _: int) -> None:
    left_min, left_max = get_view_bounds(memory, propagator + LEFT)
    right_min, right_max = get_view_bounds(memory, propagator + RIGHT)
    if right_min > 0 or right_max < 0:
        lower, upper = (
            min(left_min // right_min, left_min // right_max, left_max // right_min, left_max // right_max),
            max(left_min // right_min, left_min // right_max, left_max // right_min, left_max // right_max),
        )
        _set_view_bounds(memory, propagator + RESULT, lower, upper)
    elif right_min == right_max:
        _set_view_bounds(memory, propagator + RESULT, 0, 0)
    if right_min == right_max and right_min > 0:
        lower, upper = get_view_bounds(memory, propagator + RESULT)
        _set_view_bounds(memory, propagator + LEFT, lower * right_min, upper * right_min + right_min - 1)


MAXIMUM = register_propagator(propagate_maximum, explain_maximum)
MULTIPLICATION = register_propagator(propagate_multiplication, explain_by_domains)
DIVISION = register_propagator(propagate_division, explain_by_domains)
