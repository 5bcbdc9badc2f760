"""A Lagrangian bound on a linear objective, which relaxes linear constraints."""

from itertools import chain, groupby

from backtrax.engines.cp.core.domains import (
    get_lower,
    get_upper,
    has_value,
    is_fixed,
    remove_value,
    set_bound,
)
from backtrax.engines.cp.core.events import (
    add_literal,
    begin_explanation,
    explain_eagerly,
    is_root_value,
)
from backtrax.engines.cp.core.memory import (
    FIELDS,
    IS_LEARNING,
    LEVEL,
    NOT_EQUAL,
    ROOT_BOUND,
    STEP_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.engines.cp.propagators.relaxation import (
    OWN_FIELDS,
    SCALE_DOWN,
    SCALE_UP,
    TOTAL_BITS,
    add_objective_limit,
    add_relaxation,
    fail_relaxation,
    get_cost_limit,
    is_skipped,
    make_common_fields,
    set_objective_bound,
)
from backtrax.model.flat.constraints import LinearRelaxation

# A group is a variable's columns, and a column's entries are (row, coefficient).
GROUPS, GROUPS_END, ROWS, ROWS_END, ENTRY_COUNT, MAX_MULTIPLIER = range(OWN_FIELDS, OWN_FIELDS + 6)
CONSTANT, NEXT_OPTIMIZATION, STEP_SHIFT = range(OWN_FIELDS + 6, OWN_FIELDS + 9)
VARIABLE, COLUMNS, COLUMNS_END, BEST_COLUMN, GROUP_SIZE = range(5)
COLUMN_VALUE, COLUMN_COST, REDUCED_COST, ENTRIES, ENTRIES_END, COLUMN_SIZE = range(6)
LIMIT, IS_EQUATION, NORM, MULTIPLIER, BEST_MULTIPLIER, EXCESS, DIRECTION, ROW_SIZE = range(8)
LINEAR_ITERATIONS, STALL_ITERATIONS, MAX_STEP_SHIFT = 200, 20, 12


@load_constraint.register
def _load_linear(constraint: LinearRelaxation, program: Program) -> None:
    flat, (columns, limits, bound) = program.flat, constraint
    norms, magnitude, max_total = [1] * len(limits), sum(abs(limit) for limit, _ in limits) + 1, 0
    by_variable = [(x, list(group)) for x, group in groupby(columns, lambda column: column.variable)]
    for variable, group in by_variable:
        factor = flat.upper[variable] + 1 if group[0].value < 0 else 1
        max_total += factor * max(abs(column.cost) for column in group)
        for row, coefficient in chain.from_iterable(column.entries for column in group):
            norms[row] += (coefficient * max(factor - 1, 1)) ** 2
            magnitude += abs(coefficient) * factor
    fields = make_common_fields(program, bound, max_total)
    up, down = fields[SCALE_UP - FIELDS], fields[SCALE_DOWN - FIELDS]
    rows = program.store(
        [cell for pair, norm in zip(limits, norms, strict=True) for cell in (*pair, norm, 0, 0, 0, 0)]
    )
    groups = []
    for variable, group in by_variable:
        flat.poll()
        cells: list[int] = []
        for _, value, cost, entries in group:
            start = program.store(
                [cell for row, factor in entries for cell in (rows + ROW_SIZE * row, factor)]
            )
            cells += value, cost << up >> down, cost << up >> down, start, len(program.cells)
        address = program.addresses[variable] if group[0].value < 0 else program.enable_bitset(variable)
        groups.append((address, program.store(cells), len(program.cells), 0))
    fields += program.store(list(chain(*groups))), len(program.cells), rows, rows + ROW_SIZE * len(limits)
    fields += (
        sum(len(column.entries) + 1 for column in columns),
        min((1 << 60) // magnitude, 1 << 40),
        0,
        0,
        0,
    )
    pass_count = max(len(group) for _, group in by_variable)
    propagator = add_relaxation(program, LINEAR, fields, [group[VARIABLE] for group in groups], pass_count)
    program.objective_propagators.append(propagator)  # so that each restart wakes it


def propagate_linear(memory: Memory, propagator: int, _: int) -> None:
    """The multipliers are optimized at the root, in a limited share of the steps, and fixed below it."""
    if not memory[IS_LEARNING] or is_skipped(memory, propagator):
        return
    limit = get_cost_limit(memory, propagator)
    if not memory[LEVEL] and memory[STEP_COUNT] >= memory[propagator + NEXT_OPTIMIZATION]:
        _optimize_multipliers(memory, propagator, limit)
    total, start, end = (
        _select_columns(memory, propagator),
        memory[propagator + GROUPS],
        memory[propagator + GROUPS_END],
    )
    memory[STEP_COUNT] += (end - start) // (2 * GROUP_SIZE)
    begin_explanation(memory)
    if total > limit:
        _explain_columns(memory, propagator, total - limit - 1)
        fail_relaxation(memory, propagator)
        return
    if not memory[LEVEL]:
        set_objective_bound(memory, propagator, total)
    is_explained = False
    for group in range(start, end, GROUP_SIZE):
        variable, minimum = memory[group + VARIABLE], memory[memory[group + BEST_COLUMN] + REDUCED_COST]
        for column in range(
            memory[group + COLUMNS],
            0 if is_fixed(memory, variable) else memory[group + COLUMNS_END],
            COLUMN_SIZE,
        ):
            value, cost = memory[column + COLUMN_VALUE], memory[column + REDUCED_COST]
            increase = (
                cost - minimum
                if value >= 0
                else abs(cost) * (get_upper(memory, variable) - get_lower(memory, variable))
            )
            if increase <= limit - total or (value >= 0 and not has_value(memory, variable, value)):
                continue
            if not is_explained:
                _explain_columns(memory, propagator, 0)
                is_explained = True
            if value >= 0:
                remove_value(memory, variable, value)
            else:
                key = variable + int(cost < 0)
                set_bound(memory, key ^ 1, -memory[key] - (limit - total) // abs(cost))


def _select_columns(memory: Memory, propagator: int) -> int:
    """Choose each variable's value with the lowest reduced cost, and return the Lagrangian bound."""
    total = memory[propagator + CONSTANT]
    for group in range(memory[propagator + GROUPS], memory[propagator + GROUPS_END], GROUP_SIZE):
        best_column, variable = 0, memory[group + VARIABLE]
        for column in range(memory[group + COLUMNS], memory[group + COLUMNS_END], COLUMN_SIZE):
            if not best_column or memory[column + REDUCED_COST] < memory[best_column + REDUCED_COST]:
                value = memory[column + COLUMN_VALUE]
                best_column = column if value < 0 or has_value(memory, variable, value) else best_column
        memory[group + BEST_COLUMN] = best_column
        total += memory[best_column + REDUCED_COST] * _get_column_level(memory, variable, best_column)
    return total


def _get_column_level(memory: Memory, variable: int, column: int) -> int:
    if memory[column + COLUMN_VALUE] >= 0:
        return 1
    return get_upper(memory, variable) if memory[column + REDUCED_COST] < 0 else get_lower(memory, variable)


def _explain_columns(memory: Memory, propagator: int, surplus: int) -> None:
    """Add the literals that exclude cheaper values, omitting those that gain at most `surplus` in total."""
    add_objective_limit(memory, propagator)
    for group in range(memory[propagator + GROUPS], memory[propagator + GROUPS_END], GROUP_SIZE):
        variable, best_column = memory[group + VARIABLE], memory[group + BEST_COLUMN]
        minimum, gain = memory[best_column + REDUCED_COST], 0
        if memory[best_column + COLUMN_VALUE] < 0:
            key = variable + int(minimum < 0)
            if (gain := abs(minimum) * (memory[key] - memory[key + ROOT_BOUND])) > surplus:
                add_literal(memory, key, memory[key])
                continue
        for column in range(memory[group + COLUMNS], memory[group + COLUMNS_END], COLUMN_SIZE):
            cost_reduction = minimum - memory[column + REDUCED_COST]
            if cost_reduction > 0 and is_root_value(memory, variable, memory[column + COLUMN_VALUE]):
                if cost_reduction > surplus:
                    add_literal(memory, variable + NOT_EQUAL, memory[column + COLUMN_VALUE])
                else:
                    gain = max(gain, cost_reduction)
        surplus -= gain


def _optimize_multipliers(memory: Memory, propagator: int, limit: int) -> None:
    """Deflected subgradient ascent. It resumes where it stopped, and restarts once its step is tiny."""
    rows, rows_end, best_bound, stall_count = (
        memory[propagator + ROWS],
        memory[propagator + ROWS_END],
        -(1 << 62),
        0,
    )
    step_count = LINEAR_ITERATIONS * (memory[propagator + ENTRY_COUNT] + rows_end - rows) >> 4
    for iteration in range(LINEAR_ITERATIONS):
        _compute_reduced_costs(memory, propagator, MULTIPLIER if iteration else BEST_MULTIPLIER)
        total, stall_count = _select_columns(memory, propagator), stall_count + 1
        if total > best_bound:
            best_bound, stall_count = total, 0
            for row in range(rows, rows_end, ROW_SIZE):
                source = memory[row + (MULTIPLIER if iteration else BEST_MULTIPLIER)]
                memory[row + BEST_MULTIPLIER], memory[row + MULTIPLIER] = source, source
        if total > limit:
            break
        if stall_count == STALL_ITERATIONS:
            memory[propagator + STEP_SHIFT], stall_count = (
                (memory[propagator + STEP_SHIFT] + 1) % MAX_STEP_SHIFT,
                0,
            )
        duality_gap = min(limit + (1 << memory[propagator + SCALE_UP]) - best_bound, 1 << TOTAL_BITS - 3)
        _update_multipliers(memory, propagator, duality_gap >> memory[propagator + STEP_SHIFT])
    _compute_reduced_costs(memory, propagator, BEST_MULTIPLIER)
    memory[STEP_COUNT] += step_count
    memory[propagator + NEXT_OPTIMIZATION] = memory[STEP_COUNT] + step_count + (memory[STEP_COUNT] >> 3)


def _compute_reduced_costs(memory: Memory, propagator: int, multiplier_field: int) -> None:
    memory[propagator + CONSTANT] = 0
    for row in range(memory[propagator + ROWS], memory[propagator + ROWS_END], ROW_SIZE):
        memory[propagator + CONSTANT] -= memory[row + multiplier_field] * memory[row + LIMIT]
        memory[row + EXCESS] = -memory[row + LIMIT]
    for group in range(memory[propagator + GROUPS], memory[propagator + GROUPS_END], GROUP_SIZE):
        for column in range(memory[group + COLUMNS], memory[group + COLUMNS_END], COLUMN_SIZE):
            cost = memory[column + COLUMN_COST]
            for entry in range(memory[column + ENTRIES], memory[column + ENTRIES_END], 2):
                cost += memory[memory[entry] + multiplier_field] * memory[entry + 1]
            memory[column + REDUCED_COST] = cost


def _update_multipliers(memory: Memory, propagator: int, gap: int) -> None:
    """A direction is a moving average of a row's excess, times 16. Each row is scaled by its norm."""
    for group in range(memory[propagator + GROUPS], memory[propagator + GROUPS_END], GROUP_SIZE):
        column = memory[group + BEST_COLUMN]
        level = _get_column_level(memory, memory[group + VARIABLE], column)
        for entry in range(memory[column + ENTRIES], memory[column + ENTRIES_END], 2):
            memory[memory[entry] + EXCESS] += level * memory[entry + 1]
    rows, rows_end, length = memory[propagator + ROWS], memory[propagator + ROWS_END], 256
    for row in range(rows, rows_end, ROW_SIZE):
        direction = (3 * memory[row + DIRECTION] + 16 * memory[row + EXCESS] + 2) >> 2
        if direction < 0 and not memory[row + IS_EQUATION] and not memory[row + MULTIPLIER]:
            direction = 0
        memory[row + DIRECTION], length = direction, length + direction * direction // memory[row + NORM]
    step, maximum = 16 * gap // length, memory[propagator + MAX_MULTIPLIER]
    for row in range(rows, rows_end, ROW_SIZE):
        multiplier = memory[row + MULTIPLIER] + step * memory[row + DIRECTION] // memory[row + NORM]
        memory[row + MULTIPLIER] = max(-maximum * memory[row + IS_EQUATION], min(multiplier, maximum))


LINEAR = register_propagator(propagate_linear, explain_eagerly)
