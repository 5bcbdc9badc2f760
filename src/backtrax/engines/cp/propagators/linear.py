"""Linear inequalities and equations."""

from itertools import chain

from backtrax.engines.cp.core.bits import reverse_bits
from backtrax.engines.cp.core.domains import (
    fix_value,
    get_lower,
    get_upper,
    get_window,
    had_value,
    has_value,
    intersect_word,
    is_fixed,
    remove_value,
    set_bound,
)
from backtrax.engines.cp.core.events import (
    DATA,
    KEY,
    add_bound_before,
    add_fixed_value,
    add_literal,
    get_bound_before,
    was_fixed,
)
from backtrax.engines.cp.core.memory import (
    DEFERRED,
    DOMAIN_CHANGED,
    EQUAL,
    FIELDS,
    FIXED,
    NOT_EQUAL,
    REASON_DATA,
    ROOT_BOUND,
    STEP_COUNT,
    WORD_COUNT,
    Memory,
    assign,
    schedule,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.model.flat.constraints import (
    TRUE_LITERAL,
    ZERO,
    LinearEquation,
    LinearInequality,
    ReifiedEquation,
)

# An inequality: `memory[CONDITION_KEY] >= CONDITION_VALUE` implies that the sum is at most LIMIT.
CONDITION_KEY, CONDITION_VALUE, LIMIT, MINIMUM, TERMS_END, TERMS = range(FIELDS, FIELDS + 6)
TERM_KEY, COEFFICIENT, CONTRIBUTION, MAX_INCREASE, TERM_SIZE = range(5)  # CONTRIBUTION is its part of MINIMUM
FIRST_KEY, SECOND_KEY = MINIMUM, TERMS_END  # instead, in a binary inequality with unit coefficients

# An equation
TOTAL, RESULT, PAIRS_END, PAIRS = range(FIELDS, FIELDS + 4)


@load_constraint.register
def _load_inequality(constraint: LinearInequality, program: Program) -> None:
    coefficients, limit, condition = constraint
    if len(coefficients) != 2 or any(abs(coefficient) != 1 for coefficient in coefficients.values()):
        add_inequality(program, constraint)
        return
    keys = [program.addresses[variable] + (sign < 0) for variable, sign in coefficients.items()]
    condition_key, condition_value = program.locate_literal(condition)
    variables = [key & -4 for key in (*keys, condition_key)]
    propagator = program.add_propagator(BINARY, [condition_key, condition_value, limit, *keys], variables)
    for key in keys + [condition_key] * (condition != TRUE_LITERAL):
        program.subscribe_to_bound(key, propagator, 0)


def add_inequality(program: Program, constraint: LinearInequality) -> int:
    """Return the address of a propagator whose LIMIT may be decreased during the search."""
    flat_model, (coefficients, limit, condition) = program.flat, constraint
    terms = [
        (
            program.addresses[x] + (coefficient < 0),
            abs(coefficient),
            0,
            abs(coefficient) * (flat_model.upper[x] - flat_model.lower[x]),
        )
        for x, coefficient in coefficients.items()
    ]
    terms.sort(key=lambda term: -term[MAX_INCREASE])
    condition_key, condition_value = program.locate_literal(condition)
    start = len(program.cells) + TERMS
    fields = [condition_key, condition_value, limit, 0, start + TERM_SIZE * len(terms), *chain(*terms)]
    variables = [condition_key & -4, *(term[TERM_KEY] & -4 for term in terms)]
    propagator = program.add_propagator(INEQUALITY, fields, variables)
    program.store([0] * TERM_SIZE * (not terms))
    for index, term in enumerate(terms):
        program.subscribe_to_bound(term[TERM_KEY], propagator, start + TERM_SIZE * index)
    if condition != TRUE_LITERAL:
        program.subscribe_to_bound(condition_key, propagator, DEFERRED)
    return propagator


def propagate_inequality(memory: Memory, propagator: int, term: int) -> None:
    """MINIMUM is maintained incrementally. The terms are scanned only if one could exceed the slack."""
    if term != DEFERRED:
        contribution = memory[term + COEFFICIENT] * memory[memory[term + TERM_KEY]]
        minimum = memory[propagator + MINIMUM] + contribution - memory[term + CONTRIBUTION]
        assign(memory, propagator + MINIMUM, minimum)
        assign(memory, term + CONTRIBUTION, contribution)
        if memory[propagator + LIMIT] - minimum < memory[propagator + TERMS + MAX_INCREASE]:
            schedule(memory, propagator)
        return

    # A deferred run starts only after all events have been delivered, so MINIMUM is up to date.
    slack = memory[propagator + LIMIT] - memory[propagator + MINIMUM]
    condition_key, condition_value = memory[propagator + CONDITION_KEY], memory[propagator + CONDITION_VALUE]
    if slack < 0:
        memory[REASON_DATA] = 0
        set_bound(memory, condition_key ^ 1, 1 - condition_value)
    elif memory[condition_key] >= condition_value:
        term = propagator + TERMS
        while term < memory[propagator + TERMS_END] and memory[term + MAX_INCREASE] > slack:
            key, coefficient = memory[term + TERM_KEY], memory[term + COEFFICIENT]
            if coefficient * -(memory[key] + memory[key ^ 1]) > slack:
                memory[REASON_DATA] = term
                set_bound(memory, key ^ 1, -memory[key] - slack // coefficient)
            term += TERM_SIZE
        memory[STEP_COUNT] += (term - propagator) // (8 * TERM_SIZE)


def explain_inequality(memory: Memory, propagator: int, event: int, value: int) -> None:
    """DATA is the bounded term, or 0 for the condition. Any surplus weakens or drops the other bounds."""
    explained_term, end, surplus = (
        memory[event + DATA],
        memory[propagator + TERMS_END],
        -memory[propagator + LIMIT] - 1,
    )
    if explained_term:
        add_literal(memory, memory[propagator + CONDITION_KEY], memory[propagator + CONDITION_VALUE])
    for term in range(propagator + TERMS, end, TERM_SIZE):
        bound = (
            1 - value if term == explained_term else get_bound_before(memory, memory[term + TERM_KEY], event)
        )
        surplus += memory[term + COEFFICIENT] * bound
    for offset in range(TERM_SIZE, end - propagator - TERMS + 1, TERM_SIZE):  # the smallest terms first
        key, coefficient = memory[end - offset + TERM_KEY], memory[end - offset + COEFFICIENT]
        if end - offset != explained_term and memory[key] > memory[key + ROOT_BOUND]:
            bound = get_bound_before(memory, key, event)
            if (increase := coefficient * (bound - memory[key + ROOT_BOUND])) <= surplus:
                surplus -= increase
            else:
                add_literal(memory, key, bound - surplus // coefficient)
                surplus %= coefficient
    memory[STEP_COUNT] += (end - propagator) // (4 * TERM_SIZE)


def propagate_binary_inequality(memory: Memory, propagator: int, _: int) -> None:
    """`±x ± y <= limit`, as in a precedence."""
    condition_key, condition_value = memory[propagator + CONDITION_KEY], memory[propagator + CONDITION_VALUE]
    first_key, second_key = memory[propagator + FIRST_KEY], memory[propagator + SECOND_KEY]
    limit = memory[propagator + LIMIT]
    if memory[first_key] + memory[second_key] > limit:
        memory[REASON_DATA] = 0
        set_bound(memory, condition_key ^ 1, 1 - condition_value)
    elif memory[condition_key] >= condition_value:
        memory[REASON_DATA] = first_key ^ second_key
        set_bound(memory, second_key ^ 1, memory[first_key] - limit)
        set_bound(memory, first_key ^ 1, memory[second_key] - limit)


def explain_binary_inequality(memory: Memory, propagator: int, event: int, value: int) -> None:
    limit = memory[propagator + LIMIT]
    if both_keys := memory[event + DATA]:
        add_literal(memory, memory[propagator + CONDITION_KEY], memory[propagator + CONDITION_VALUE])
        add_literal(memory, both_keys ^ memory[event + KEY] ^ 1, value + limit)
        return
    first_key, second_key = memory[propagator + FIRST_KEY], memory[propagator + SECOND_KEY]
    first_bound, second_bound = (
        get_bound_before(memory, first_key, event),
        get_bound_before(memory, second_key, event),
    )
    first_bound -= (first_bound + second_bound - limit - 1) >> 1  # the two bounds share the surplus
    add_literal(memory, first_key, first_bound)
    add_literal(memory, second_key, limit + 1 - first_bound)


@load_constraint.register
def _load_equation(constraint: LinearEquation, program: Program) -> None:
    coefficients, total = constraint
    is_short = len(coefficients) <= 3 and all(abs(coefficient) == 1 for coefficient in coefficients.values())
    if is_short and sum(program.flat.is_enumerable[variable] for variable in coefficients) >= 2:
        keys = [program.enable_bitset(variable) + (sign < 0) for variable, sign in coefficients.items()]
        variables, padding = [key & -4 for key in keys], [program.addresses[ZERO]] * (3 - len(keys))
        propagator = program.add_propagator(SHORT_EQUATION, [total, *keys, *padding], variables)
        for variable in variables:
            program.subscribe(variable, DOMAIN_CHANGED, propagator, DEFERRED)
        return
    _load_inequality(LinearInequality(coefficients, total), program)
    _load_inequality(
        LinearInequality({x: -coefficient for x, coefficient in coefficients.items()}, -total), program
    )


def propagate_short_equation(memory: Memory, propagator: int, _: int) -> None:
    """`±x ± y ± z == total`. Once one is fixed, the domains of the other two are images of each other."""
    total = memory[propagator + TOTAL]
    x, y, z = memory[propagator + TOTAL + 1], memory[propagator + TOTAL + 2], memory[propagator + TOTAL + 3]
    if is_fixed(memory, x & -4):
        x, z = z, x
    elif is_fixed(memory, y & -4):
        y, z = z, y
    if is_fixed(memory, z & -4):
        _project_domain(memory, x, y, total - memory[z])
        _project_domain(memory, y, x, total - memory[z])
        return
    for _ in range(3):
        set_bound(memory, x, total + memory[y ^ 1] + memory[z ^ 1])
        set_bound(memory, x ^ 1, memory[y] + memory[z] - total)
        x, y, z = y, z, x


def explain_short_equation(memory: Memory, propagator: int, event: int, value: int) -> None:
    key = memory[event + KEY]
    x, y, z = memory[propagator + TOTAL + 1], memory[propagator + TOTAL + 2], memory[propagator + TOTAL + 3]
    while x & -4 != key & -4:
        x, y, z = y, z, x
    if not key & EQUAL:
        add_bound_before(memory, y ^ int(key == x), event)
        add_bound_before(memory, z ^ int(key == x), event)
        return
    for _ in range(2):
        remainder = memory[propagator + TOTAL] - (-value if x & 1 else value) - memory[z]
        support = -remainder if y & 1 else remainder
        if was_fixed(memory, z & -4, event) and not had_value(memory, y & -4, support, event):
            add_fixed_value(memory, z & -4)
            add_literal(memory, y | NOT_EQUAL, support)
            return
        y, z = z, y


def _project_domain(memory: Memory, target_key: int, source_key: int, total: int) -> None:
    """Keep the values of the target for which the source has a value that completes `total`."""
    target, source = target_key & -4, source_key & -4
    if not memory[target + WORD_COUNT]:
        set_bound(memory, target_key, total + memory[source_key ^ 1])
        set_bound(memory, target_key ^ 1, memory[source_key] - total)
        return
    offset = -total if target_key & 1 else total
    for index in range(get_lower(memory, target) >> 6, (get_upper(memory, target) >> 6) + 1):
        if (target_key ^ source_key) & 1:
            mask = get_window(memory, source, 64 * index - offset)
        else:
            mask = reverse_bits(get_window(memory, source, offset - 64 * index - 63))
        intersect_word(memory, target, index, mask)


@load_constraint.register
def _load_reified_equation(constraint: ReifiedEquation, program: Program) -> None:
    coefficients, total, result = constraint
    pairs = {program.enable_bitset(variable): coefficient for variable, coefficient in coefficients.items()}
    variables, end = [*pairs, program.addresses[result]], len(program.cells) + PAIRS + 2 * len(pairs)
    fields = [total, program.addresses[result], end, *chain(*pairs.items())]
    propagator = program.add_propagator(REIFIED_EQUATION, fields, variables)
    # The removal of any value from the last unfixed variable can make the result false.
    events = DOMAIN_CHANGED if result != ZERO and len(pairs) <= 2 else FIXED
    for variable in variables:
        program.subscribe(variable, events, propagator, 0 if len(pairs) <= 4 else DEFERRED)


def propagate_reified_equation(memory: Memory, propagator: int, _: int) -> None:
    """Propagates once at most one term is unfixed."""
    remainder, result, unfixed_variable, coefficient = (
        memory[propagator + TOTAL],
        memory[propagator + RESULT],
        0,
        0,
    )
    for pair in range(propagator + PAIRS, memory[propagator + PAIRS_END], 2):
        if is_fixed(memory, memory[pair]):
            remainder -= memory[pair + 1] * get_lower(memory, memory[pair])
        elif unfixed_variable:
            return
        else:
            unfixed_variable, coefficient = memory[pair], memory[pair + 1]

    memory[REASON_DATA] = unfixed_variable
    if not unfixed_variable:
        fix_value(memory, result, int(remainder == 0))
        return
    value = remainder * coefficient if abs(coefficient) == 1 else remainder // coefficient
    if value * coefficient != remainder or not has_value(memory, unfixed_variable, value):
        fix_value(memory, result, 0)
    elif get_upper(memory, result) == 0:
        remove_value(memory, unfixed_variable, value)
    elif get_lower(memory, result) == 1:
        fix_value(memory, unfixed_variable, value)


def explain_reified_equation(memory: Memory, propagator: int, event: int, _: int) -> None:
    """DATA is the variable that was unfixed, or 0."""
    remainder, unfixed_variable, coefficient = memory[propagator + TOTAL], memory[event + DATA], 0
    for pair in range(propagator + PAIRS, memory[propagator + PAIRS_END], 2):
        if memory[pair] == unfixed_variable:
            coefficient = memory[pair + 1]
        else:
            remainder -= memory[pair + 1] * get_lower(memory, memory[pair])
            add_fixed_value(memory, memory[pair])
    if memory[event + KEY] & -4 == unfixed_variable:
        add_fixed_value(memory, memory[propagator + RESULT])
    elif unfixed_variable and remainder % coefficient == 0:
        add_literal(memory, unfixed_variable + NOT_EQUAL, remainder // coefficient)


INEQUALITY = register_propagator(propagate_inequality, explain_inequality)
BINARY = register_propagator(propagate_binary_inequality, explain_binary_inequality)
SHORT_EQUATION = register_propagator(propagate_short_equation, explain_short_equation)
REIFIED_EQUATION = register_propagator(propagate_reified_equation, explain_reified_equation)
