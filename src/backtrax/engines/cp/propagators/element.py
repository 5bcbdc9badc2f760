"""`result == operands[index]`, by bounds reasoning. An operand is (variable, offset from the result)."""

from itertools import chain

from backtrax.engines.cp.core.domains import (
    get_lower,
    get_upper,
    has_value,
    is_fixed,
    remove_value,
    set_bound,
)
from backtrax.engines.cp.core.events import add_fixed_value, add_literal, begin_explanation, explain_eagerly
from backtrax.engines.cp.core.memory import (
    BOUNDS_CHANGED,
    DEFERRED,
    DOMAIN_CHANGED,
    FIELDS,
    NEGATED_UPPER,
    NOT_EQUAL,
    STEP_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.model.flat.constraints import ArrayLookup

INDEX, RESULT, OPERANDS = range(FIELDS, FIELDS + 3)


@load_constraint.register
def _load_element(constraint: ArrayLookup, program: Program) -> None:
    index, (result, result_offset) = (
        program.enable_bitset(constraint.index),
        program.locate_view(constraint.result),
    )
    operands = [(program.addresses[x], offset - result_offset) for x, offset in constraint.operands]
    variables = list({result: None} | dict(operands))
    fields = [index, result, *chain(*operands)]
    propagator = program.add_propagator(ELEMENT, fields, [*variables, *[index] * len(operands)], pass_count=2)
    program.subscribe(index, DOMAIN_CHANGED, propagator, DEFERRED)
    for variable in variables:
        program.subscribe(variable, BOUNDS_CHANGED, propagator, DEFERRED)


def propagate_element(memory: Memory, propagator: int, _: int) -> None:
    index = memory[propagator + INDEX]
    memory[STEP_COUNT] += (get_upper(memory, index) - get_lower(memory, index)) >> 2
    for side in range(2):
        _propagate_bound(memory, propagator, side)


def _get_operand_bound(memory: Memory, propagator: int, value: int, side: int) -> tuple[int, int]:
    """Return the key of an operand's lower or upper bound, and the offset with the same sign."""
    variable, offset = (
        memory[propagator + OPERANDS + 2 * value],
        memory[propagator + OPERANDS + 2 * value + 1],
    )
    return variable + side, -offset if side else offset


def _propagate_bound(memory: Memory, propagator: int, side: int) -> None:
    index, result_key = memory[propagator + INDEX], memory[propagator + RESULT] + side
    minimum = 1 - memory[result_key ^ 1]
    for value in range(get_lower(memory, index), get_upper(memory, index) + 1):
        if has_value(memory, index, value):
            key, offset = _get_operand_bound(memory, propagator, value, side)
            minimum = min(minimum, memory[key] + offset)
            if memory[key] + offset + memory[result_key ^ 1] > 0:
                if begin_explanation(memory):
                    add_literal(memory, key, 1 - memory[result_key ^ 1] - offset)
                    add_literal(memory, result_key ^ 1, memory[result_key ^ 1])
                remove_value(memory, index, value)

    if minimum > memory[result_key]:
        if begin_explanation(memory):
            add_literal(memory, index, get_lower(memory, index))
            add_literal(memory, index + NEGATED_UPPER, -get_upper(memory, index))
            for value in range(get_lower(memory, index), get_upper(memory, index) + 1):
                key, offset = _get_operand_bound(memory, propagator, value, side)
                if memory[key] + offset >= minimum:
                    add_literal(memory, key, minimum - offset)
                else:
                    add_literal(memory, index + NOT_EQUAL, value)
        set_bound(memory, result_key, minimum)
    key, offset = _get_operand_bound(memory, propagator, get_lower(memory, index), side)
    if is_fixed(memory, index) and memory[result_key] - offset > memory[key]:
        if begin_explanation(memory):
            add_fixed_value(memory, index)
            add_literal(memory, result_key, memory[result_key])
        set_bound(memory, key, memory[result_key] - offset)


ELEMENT = register_propagator(propagate_element, explain_eagerly)
