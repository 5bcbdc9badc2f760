"""What the Lagrangian bounds on the objective share. Both use subgradient steps and reduced-cost filtering.

All arithmetic is in fixed point. Costs are rounded down, and any multipliers give a valid bound.
"""

from collections.abc import Sequence

from backtrax.engines.cp.core.domains import (
    fail,
    get_upper,
    set_bound,
)
from backtrax.engines.cp.core.events import (
    add_literal,
)
from backtrax.engines.cp.core.memory import (
    DECISION_TRAIL_END,
    DEFERRED,
    DOMAIN_CHANGED,
    FIELDS,
    LEVEL,
    NEGATED_UPPER,
    Memory,
)
from backtrax.engines.cp.program import Program
from backtrax.model.flat.constraints import View

# A fixed-point cost is `(cost << SCALE_UP) >> SCALE_DOWN`, and no total exceeds MAX_TOTAL.
BOUND, BOUND_OFFSET, SCALE_UP, SCALE_DOWN, MAX_TOTAL, SKIP_COUNT, BACKOFF, OWN_FIELDS = range(
    FIELDS, FIELDS + 8
)
TOTAL_BITS = 36
MAX_BACKOFF = 100
INFINITY = 1 << 52


def make_common_fields(program: Program, bound: View, max_total: int) -> list[int]:
    shift = TOTAL_BITS - max_total.bit_length()
    return [*program.locate_view(bound), max(shift, 0), max(-shift, 0), max_total, 0, 0]


def add_relaxation(
    program: Program, kind: int, fields: Sequence[int], variables: Sequence[int], pass_count: int
) -> int:
    propagator = program.add_propagator(
        kind, fields, [fields[0], *variables], is_slow=True, pass_count=pass_count
    )
    program.subscribe_to_bound(fields[0] + NEGATED_UPPER, propagator, DEFERRED)
    for variable in variables:
        program.subscribe(variable, DOMAIN_CHANGED, propagator, DEFERRED)
    return propagator


def get_cost_limit(memory: Memory, propagator: int) -> int:
    """Return the largest fixed-point total that the objective's upper bound permits."""
    limit, max_total = (
        get_upper(memory, memory[propagator + BOUND]) + memory[propagator + BOUND_OFFSET],
        memory[propagator + MAX_TOTAL],
    )
    return (
        max(-max_total - 1, min(limit, max_total))
        << memory[propagator + SCALE_UP]
        >> memory[propagator + SCALE_DOWN]
    )


def set_objective_bound(memory: Memory, propagator: int, total: int) -> None:
    """`total` must be within the cost limit."""
    cost = -(
        -max(total, -(2 << TOTAL_BITS)) << memory[propagator + SCALE_DOWN] >> memory[propagator + SCALE_UP]
    )
    set_bound(memory, memory[propagator + BOUND], cost - memory[propagator + BOUND_OFFSET])


def is_skipped(memory: Memory, propagator: int) -> bool:
    """A relaxation is redundant, so it is skipped for longer each time that it causes no failure."""
    if memory[propagator + SKIP_COUNT] and (memory[LEVEL] or memory[DECISION_TRAIL_END]):
        memory[propagator + SKIP_COUNT] -= 1
        return True
    memory[propagator + SKIP_COUNT] = memory[propagator + BACKOFF] >> 2
    memory[propagator + BACKOFF] = min(memory[propagator + BACKOFF] + 1, 4 * MAX_BACKOFF)
    return False


def fail_relaxation(memory: Memory, propagator: int) -> None:
    memory[propagator + BACKOFF], memory[propagator + SKIP_COUNT] = memory[propagator + BACKOFF] >> 1, 0
    fail(memory)


def add_objective_limit(memory: Memory, propagator: int) -> None:
    key = memory[propagator + BOUND] + NEGATED_UPPER
    add_literal(memory, key, memory[key])
