"""Variable and value selection: dom/wdeg, or the value of a permutation that has even fewer supports."""

from backtrax.engines.cp.core.domains import find_next_value, get_lower, get_upper, has_value, is_fixed
from backtrax.engines.cp.core.memory import (
    DECISIONS_END,
    FIRST_UNFIXED,
    KIND,
    MAX_CANDIDATES,
    PERMUTATIONS,
    PREFERRED,
    PROJECTED_END,
    RANDOM_STATE,
    SIZE,
    STEP_COUNT,
    WEIGHT,
    WEIGHT_INCREMENT,
    WORD_COUNT,
    Memory,
    assign,
)
from backtrax.engines.cp.propagators.all_different import find_scarcest_value, select_supporting_variable
from backtrax.engines.cp.propagators.permutation import FUSED_PERMUTATION, find_weighted_scarcest_value

MAX_ENUMERATED_SIZE = 16_384  # a larger domain is bisected
SIZE_CAP = 1 << 24  # so that a size times a weight fits 64 bits


def select_variable(memory: Memory) -> int:
    """Return the unfixed variable with the lowest size per weight, or 0. Projected variables come first."""
    entry = memory[FIRST_UNFIXED]
    while entry < memory[DECISIONS_END] and is_fixed(memory, memory[entry]):
        entry += 1
    if entry != memory[FIRST_UNFIXED]:
        assign(memory, FIRST_UNFIXED, entry)
    end = memory[PROJECTED_END] if entry < memory[PROJECTED_END] else memory[DECISIONS_END]
    best_variable, best_size, best_weight, candidate_count = 0, 1, 0, 0
    while entry < end and candidate_count < memory[MAX_CANDIDATES]:
        variable = memory[entry]
        if (size := min(memory[variable + SIZE], SIZE_CAP)) > 1:
            candidate_count += 1
            if size * best_weight < best_size * memory[variable + WEIGHT]:
                best_variable, best_size, best_weight = variable, size, memory[variable + WEIGHT]
        entry += 1
    memory[STEP_COUNT] += 1 + ((entry - memory[FIRST_UNFIXED]) >> 4)
    return best_variable


def select_branch(memory: Memory, variable: int) -> tuple[int, int, int, int]:
    """Return a variable, the bounds to try first, and the number of such alternatives."""
    lower, upper = get_lower(memory, variable), get_upper(memory, variable)
    branch_count, value = memory[variable + SIZE], memory[variable + PREFERRED]
    if branch_count > MAX_ENUMERATED_SIZE:
        middle = lower + (upper - lower) // 2
        return (variable, middle + 1, upper, 2) if value > middle else (variable, lower, middle, 2)
    if not has_value(memory, variable, value):
        permutation, rarest_value, branch_count = _select_permutation_value(memory, variable)
        if permutation:
            variable, value = select_supporting_variable(memory, permutation, rarest_value)
            return variable, value, value, branch_count
        if memory[RANDOM_STATE]:
            value = find_next_value(memory, variable, lower + draw_random(memory) % (upper - lower + 1))
        else:
            value = upper if value > upper else lower
    if not memory[variable + WORD_COUNT] and lower < value < upper:  # backtracking could not remove it
        memory[variable + PREFERRED] = value
        return variable, value, upper, 2
    return variable, value, value, branch_count


def _select_permutation_value(memory: Memory, variable: int) -> tuple[int, int, int]:
    """Return a permutation (or 0), its value with fewer supports than `variable` has values, and how many."""
    best_permutation, best_value, limit, permutations = 0, 0, memory[variable + SIZE], memory[PERMUTATIONS]
    if memory[PROJECTED_END] == memory[DECISIONS_END]:
        for entry in range(permutations + 1, permutations + 1 + memory[permutations]):
            permutation, value, support_count = memory[entry], 0, 0
            if memory[permutation + KIND] == FUSED_PERMUTATION and memory[WEIGHT_INCREMENT]:
                weight = memory[variable + WEIGHT]
                value, support_count = find_weighted_scarcest_value(memory, permutation, limit, weight)
            elif limit > 2:
                value, support_count = find_scarcest_value(memory, permutation, limit)
            if support_count:
                best_permutation, best_value, limit = permutation, value, support_count
    return best_permutation, best_value, limit


def draw_random(memory: Memory) -> int:
    memory[RANDOM_STATE] = memory[RANDOM_STATE] * 48271 % 2147483647  # Lehmer's generator: no overflow
    return memory[RANDOM_STATE]
