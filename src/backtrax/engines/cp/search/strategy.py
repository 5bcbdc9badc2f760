"""Branching that the model prescribes, as a MiniZinc search annotation does.

STRATEGY is a list of groups. A group is a variable rule, a value rule, and a list of views.
"""

from backtrax.engines.cp.core.domains import get_lower, get_upper, is_fixed
from backtrax.engines.cp.core.memory import (
    EQUAL,
    NEGATED_UPPER,
    SIZE,
    STEP_COUNT,
    STRATEGY,
    WORD_COUNT,
    Memory,
)

VARIABLE_RULES = "input_order", "first_fail", "smallest", "largest"
VALUE_RULES = "min", "max", "split", "reverse_split"
INPUT_ORDER, FIRST_FAIL, SMALLEST, LARGEST = range(4)
MIN, MAX, SPLIT, REVERSE_SPLIT = range(4)


def select_prescribed_literal(memory: Memory) -> tuple[int, int]:
    """Return a decision from the first group that has an unfixed variable, or the key 0."""
    groups = memory[STRATEGY]
    for entry in range(groups + 1, groups + 1 + memory[groups]):
        if variable := _select_variable(memory, memory[memory[entry]], memory[entry] + 2):
            rule, lower, upper = (
                memory[memory[entry] + 1],
                get_lower(memory, variable),
                get_upper(memory, variable),
            )
            if rule <= MAX and memory[variable + WORD_COUNT]:
                return variable + EQUAL, lower if rule == MIN else upper
            split_value = (
                lower + 1 if rule == MIN else upper if rule == MAX else lower + (upper - lower) // 2 + 1
            )
            return (variable, split_value) if rule & 1 else (variable + NEGATED_UPPER, 1 - split_value)
    return 0, 0


def _select_variable(memory: Memory, rule: int, views: int) -> int:
    best_variable, best_score = 0, 0
    memory[STEP_COUNT] += memory[views] >> 5
    for view in range(views + 1, views + 1 + memory[views], 2):
        variable, offset = memory[view], memory[view + 1]
        if is_fixed(memory, variable):
            continue
        if rule == INPUT_ORDER:
            return variable
        score = memory[variable + SIZE]
        if rule != FIRST_FAIL:
            score = (
                memory[variable] + offset if rule == SMALLEST else memory[variable + NEGATED_UPPER] - offset
            )
        if not best_variable or score < best_score:
            best_variable, best_score = variable, score
    return best_variable
