"""Emits the code that converts a task to the tables of a join."""

from backtrax.codegen.builder import U8, U16, U64, FunctionBuilder, Pointer, Value, VectorType
from backtrax.engines.simd.join.layout import HALF_SIZE, VARIABLE_COUNT, JoinWorkspace
from backtrax.engines.simd.limits import LANE_BITS, MAX_JOIN_VARIABLES
from backtrax.model.tables import WORD_BITS


def emit_tables(builder: FunctionBuilder, workspace: JoinWorkspace, supports: Pointer, task: Pointer) -> None:
    """`supports` is the result of `pack_supports`.

    `task` is 64-bit words: the table width, the number of variables, the variable of each slot, the domain of
    each slot, and the index of each value in the support tables.
    """
    table_width, variables = task[0], task + 2
    domains, values = variables + MAX_JOIN_VARIABLES, variables + 2 * MAX_JOIN_VARIABLES
    workspace.state[VARIABLE_COUNT] = task[1]
    value_bits = builder.to_value(1, VectorType(U64, LANE_BITS)) << values.load(VectorType(U64, LANE_BITS))

    def find_missing_values(domain: Value) -> Value:
        return (domain.broadcast(LANE_BITS) & value_bits).equals(0)

    def add_conflicts(row: Pointer, slot: Value, value: Value, other_slot: Value, bit: Value) -> None:
        support = supports[
            (variables[slot] * WORD_BITS + values[value]) * table_width + variables[other_slot]
        ]
        mask = (builder.to_value(1) << bit).cast(U8).broadcast(LANE_BITS)
        row.store(row.load() | find_missing_values(support).select(mask, 0))

    with builder.for_(0, MAX_JOIN_VARIABLES) as slot:
        half, digit = slot >> 3, slot & HALF_SIZE - 1
        workspace.domains[slot] = (~find_missing_values(domains[slot])).bitcast(U16)
        with builder.for_(0, LANE_BITS) as value:
            filter_rows = workspace.get_filter(slot, value)
            conflicts = workspace.conflicts + (slot * LANE_BITS + value)
            filter_rows[0] = filter_rows[1] = conflicts[0] = 0
            with builder.if_(digit < workspace.get_half_size(half)):
                with builder.for_(0, digit) as other:
                    add_conflicts(
                        filter_rows + (other & 1), slot, value, half * HALF_SIZE + other, other >> 1
                    )
                with builder.for_(0, workspace.get_half_size(half ^ 1)) as other:
                    add_conflicts(conflicts, slot, value, (half ^ 1) * HALF_SIZE + other, other)

    with builder.for_(0, HALF_SIZE) as pair, builder.for_(0, 256) as digits:
        rows = workspace.conflicts + pair * (2 * LANE_BITS)
        workspace.pair_supports[pair * 256 + digits] = ~(rows[digits & 15] | rows[(digits >> 4) + LANE_BITS])
