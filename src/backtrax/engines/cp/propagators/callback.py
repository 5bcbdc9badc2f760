"""Constraints that Python evaluates. The search pauses for one once it has few unfixed variables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from backtrax.engines.cp.core.domains import (
    fail,
    get_lower,
    intersect_word,
    is_fixed,
    remove_value,
)
from backtrax.engines.cp.core.events import (
    KEY,
    add_fixed_value,
)
from backtrax.engines.cp.core.memory import (
    DEFERRED,
    FAILED,
    FIELDS,
    FIXED,
    PENDING_CALLBACK,
    SIZE,
    STEP_COUNT,
    WORD_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, list_values, load_constraint, split_words
from backtrax.model.flat.constraints import PairwisePredicate, Predicate
from backtrax.model.flat.model import build_mask

VARIABLE_COUNT, MAX_UNFIXED, VARIABLES = range(FIELDS, FIELDS + 3)
MAX_FILTERED_SIZE = 1024  # a larger domain is checked only once it is fixed
STEPS_PER_CALL = 10


@load_constraint.register
def _load_predicate(constraint: Predicate, program: Program) -> None:
    add_predicate(constraint, program, max_unfixed=1)


def add_predicate(constraint: Predicate, program: Program, max_unfixed: int) -> int:
    predicate, tables = constraint.function, [values for _, values in constraint.inputs]
    variables = [program.enable_bitset(variable) for variable, _ in constraint.inputs]

    def check_predicate(memory: Memory) -> None:
        values = [table[get_lower(memory, x)] for x, table in zip(variables, tables, strict=True)]
        index = next((i for i, variable in enumerate(variables) if not is_fixed(memory, variable)), None)
        if index is not None:
            before, after = values[:index], values[index + 1 :]
            _filter_domain(
                memory,
                variables[index],
                tables[index],
                lambda candidates: [predicate(*before, value, *after) for value in candidates],
            )
        elif not predicate(*values):
            fail(memory)

    return _add_callback(program, variables, max_unfixed, check_predicate, variables)


@load_constraint.register
def _load_pairwise(constraint: PairwisePredicate, program: Program) -> None:
    inputs = [(program.enable_bitset(variable), values) for variable, values in constraint.inputs]

    def check_forward(index: int, memory: Memory) -> None:
        value = inputs[index][1][get_lower(memory, inputs[index][0])]
        for other_index, other_input in enumerate(inputs):
            if other_index != index and not memory[FAILED]:
                _filter_domain(
                    memory, *other_input, partial(constraint.evaluate_row, index, value, other_index)
                )

    variables = [variable for variable, _ in inputs]
    for index, variable in enumerate(variables):
        _add_callback(program, [variable], 0, partial(check_forward, index), variables)


def _add_callback(
    program: Program,
    triggers: Sequence[int],
    max_unfixed: int,
    callback: Callable[[Memory], None],
    modified_variables: Sequence[int],
) -> int:
    propagator = program.add_propagator(
        CALLBACK, [len(triggers), max_unfixed, *triggers], modified_variables, is_slow=True
    )
    program.callbacks[propagator] = callback
    for variable in triggers:
        program.subscribe(variable, FIXED, propagator, DEFERRED)
    return propagator


def _filter_domain(
    memory: Memory, variable: int, values: Sequence[Any], evaluate: Callable[[list[Any]], Sequence[object]]
) -> None:
    if memory[variable + SIZE] > (MAX_FILTERED_SIZE if memory[variable + WORD_COUNT] else 1):
        return
    indexes = list_values(memory, variable)
    memory[STEP_COUNT] += STEPS_PER_CALL * len(indexes)
    results = evaluate([values[index] for index in indexes])
    allowed_indexes = [index for index, result in zip(indexes, results, strict=True) if result]
    if not allowed_indexes and not memory[variable + WORD_COUNT]:
        remove_value(memory, variable, indexes[0])
    elif len(allowed_indexes) < len(indexes):
        for index, word in enumerate(split_words(build_mask(allowed_indexes), memory[variable + WORD_COUNT])):
            intersect_word(memory, variable, index, word)


def propagate_callback(memory: Memory, propagator: int, _: int) -> None:
    unfixed_count = 0
    for entry in range(propagator + VARIABLES, propagator + VARIABLES + memory[propagator + VARIABLE_COUNT]):
        unfixed_count += int(not is_fixed(memory, memory[entry]))
        if unfixed_count > memory[propagator + MAX_UNFIXED]:
            return
    memory[PENDING_CALLBACK] = propagator


def explain_callback(memory: Memory, propagator: int, event: int, _: int) -> None:
    """The generic explanation of a function: the values of its other arguments."""
    for entry in range(propagator + VARIABLES, propagator + VARIABLES + memory[propagator + VARIABLE_COUNT]):
        if memory[entry] != memory[event + KEY] & -4:
            add_fixed_value(memory, memory[entry])


CALLBACK = register_propagator(propagate_callback, explain_callback)
