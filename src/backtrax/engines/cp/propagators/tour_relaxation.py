"""The Held-Karp bound on the cost of a tour: a Lagrangian relaxation to a minimum 1-tree."""

from itertools import chain

from backtrax.engines.cp.core.domains import (
    has_value,
    is_fixed,
    remove_value,
)
from backtrax.engines.cp.core.events import (
    add_fixed_value,
    add_literal,
    begin_explanation,
    explain_eagerly,
)
from backtrax.engines.cp.core.memory import (
    DECISION_TRAIL_END,
    FIELDS,
    IS_LEARNING,
    LEVEL,
    NOT_EQUAL,
    PREFERRED,
    RANDOM_STATE,
    STEP_COUNT,
    Memory,
)
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.engines.cp.propagators.relaxation import (
    INFINITY,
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
from backtrax.model.flat.constraints import TourRelaxation

# COSTS, WEIGHTS and BOTTLENECKS are square matrices. A missing arc costs INFINITY.
NODE_COUNT, IS_SYMMETRIC, NODES, COSTS, WEIGHTS, BOTTLENECKS, ORDER = range(OWN_FIELDS, OWN_FIELDS + 7)
SUCCESSOR, OFFSET, OUT_PENALTY, IN_PENALTY, OUT_DEGREE, IN_DEGREE, PARENT, DISTANCE, NODE_SIZE = range(9)
ROOT_TOUR_ITERATIONS, NODE_TOUR_ITERATIONS = 150, 8


@load_constraint.register
def _load_tour(constraint: TourRelaxation, program: Program) -> None:
    size = len(constraint.successors)
    fields = make_common_fields(program, constraint.bound, sum(max(row.values()) for row in constraint.costs))
    up, down = fields[SCALE_UP - FIELDS], fields[SCALE_DOWN - FIELDS]
    costs = [row[j] << up >> down if j in row else INFINITY for row in constraint.costs for j in range(size)]
    nodes = [
        [program.enable_bitset(x), offset, *[0] * (NODE_SIZE - 2)] for x, offset in constraint.successors
    ]
    arrays = list(chain(*nodes)), costs, costs, costs, range(size)
    fields += size, constraint.is_symmetric, *map(program.store, arrays)
    add_relaxation(program, TOUR, fields, [node[SUCCESSOR] for node in nodes], pass_count=size)


def propagate_tour(memory: Memory, propagator: int, _: int) -> None:
    """The Held-Karp bound: a tour is a 1-tree in which each node has one outgoing and one incoming arc."""
    if is_skipped(memory, propagator):
        return
    limit, best_bound, step_shift = get_cost_limit(memory, propagator), -INFINITY, 0
    iteration_count = (
        NODE_TOUR_ITERATIONS if memory[LEVEL] or memory[DECISION_TRAIL_END] else ROOT_TOUR_ITERATIONS
    )
    total = _build_one_tree(memory, propagator)
    for _ in range(iteration_count):
        best_bound, step_shift = max(best_bound, total), step_shift + int(total <= best_bound)
        duality_gap = min(
            limit + (1 << memory[propagator + SCALE_UP]) - total, (abs(total) >> 3) + (1 << TOTAL_BITS - 10)
        )
        if total > limit or not _update_penalties(memory, propagator, duality_gap >> (step_shift >> 4)):
            break
        total = _build_one_tree(memory, propagator)

    _compute_bottlenecks(memory, propagator)
    is_learning = begin_explanation(memory)
    for is_filtering in range(int(not is_learning), 2):
        if is_filtering and total > limit:
            add_objective_limit(memory, propagator)
            fail_relaxation(memory, propagator)
            return
        if is_filtering:
            set_objective_bound(memory, propagator, total)
            add_objective_limit(memory, propagator)
        _visit_arcs(memory, propagator, limit - total if is_filtering else -1)


def _get_node(memory: Memory, propagator: int, index: int) -> int:
    return memory[propagator + NODES] + NODE_SIZE * index


def _get_arc_weight(memory: Memory, propagator: int, tail: int, head: int) -> int:
    cost = memory[memory[propagator + COSTS] + tail * memory[propagator + NODE_COUNT] + head]
    return (
        cost
        + memory[_get_node(memory, propagator, tail) + OUT_PENALTY]
        + memory[_get_node(memory, propagator, head) + IN_PENALTY]
    )


def _build_one_tree(memory: Memory, propagator: int) -> int:
    """Return the bound from a minimum spanning tree of the nodes from 1 on, plus two edges at node 0."""
    size, weights, order, total = (
        memory[propagator + NODE_COUNT],
        memory[propagator + WEIGHTS],
        memory[propagator + ORDER],
        0,
    )
    memory[STEP_COUNT] += size * size >> 2
    for tail in range(size):  # a fixed arc gets the lowest weight, so that the tree includes it
        node = _get_node(memory, propagator, tail)
        variable, offset = memory[node + SUCCESSOR], memory[node + OFFSET]
        for head in range(size):
            weight = INFINITY
            if has_value(memory, variable, head - offset):
                weight = (
                    -INFINITY
                    if is_fixed(memory, variable)
                    else _get_arc_weight(memory, propagator, tail, head)
                )
            memory[weights + tail * size + head] = weight
        total -= memory[node + OUT_PENALTY] + memory[node + IN_PENALTY]
        memory[node + OUT_DEGREE], memory[node + IN_DEGREE], memory[node + DISTANCE] = 0, 0, INFINITY + 1
        memory[order + tail] = tail

    for position in range(2, size):  # Prim's algorithm: ORDER lists the tree's nodes first
        last_node, nearest = memory[order + position - 1], position
        for entry in range(position, size):
            node = _get_node(memory, propagator, memory[order + entry])
            if (weight := _get_edge_weight(memory, propagator, last_node, memory[order + entry])) < memory[
                node + DISTANCE
            ]:
                memory[node + DISTANCE], memory[node + PARENT] = weight, last_node
            if (
                memory[node + DISTANCE]
                < memory[_get_node(memory, propagator, memory[order + nearest]) + DISTANCE]
            ):
                nearest = entry
        memory[order + position], memory[order + nearest] = memory[order + nearest], memory[order + position]
        index = memory[order + position]
        total += _add_edge(memory, propagator, index, memory[_get_node(memory, propagator, index) + PARENT])

    first_neighbor, second_neighbor = 1, 2
    for index in range(2, size):
        if _get_edge_weight(memory, propagator, 0, index) < _get_edge_weight(
            memory, propagator, 0, first_neighbor
        ):
            first_neighbor, second_neighbor = index, first_neighbor
        elif _get_edge_weight(memory, propagator, 0, index) < _get_edge_weight(
            memory, propagator, 0, second_neighbor
        ):
            second_neighbor = index
    memory[memory[propagator + NODES] + DISTANCE] = _get_edge_weight(memory, propagator, 0, second_neighbor)
    return (
        total
        + _add_edge(memory, propagator, 0, first_neighbor)
        + _add_edge(memory, propagator, second_neighbor, 0)
    )


def _get_edge_weight(memory: Memory, propagator: int, a: int, b: int) -> int:
    weights, size = memory[propagator + WEIGHTS], memory[propagator + NODE_COUNT]
    return min(memory[weights + a * size + b], memory[weights + b * size + a])


def _add_edge(memory: Memory, propagator: int, tail: int, head: int) -> int:
    """Add the lighter arc between two nodes to the 1-tree, and return its weight."""
    weights, size = memory[propagator + WEIGHTS], memory[propagator + NODE_COUNT]
    if memory[weights + head * size + tail] < memory[weights + tail * size + head]:
        tail, head = head, tail
    if memory[weights + tail * size + head] == INFINITY:
        return INFINITY
    node = _get_node(memory, propagator, tail)
    memory[node + OUT_DEGREE] += 1
    memory[_get_node(memory, propagator, head) + IN_DEGREE] += 1
    if not memory[IS_LEARNING] and not memory[RANDOM_STATE]:  # LNS and learning follow the incumbent instead
        memory[memory[node + SUCCESSOR] + PREFERRED] = head - memory[node + OFFSET]
    return _get_arc_weight(memory, propagator, tail, head)


def _update_penalties(memory: Memory, propagator: int, gap: int) -> bool:
    """Take a subgradient step, and return False if the degrees are already those of a tour."""
    start, norm = memory[propagator + NODES], 0
    end = start + NODE_SIZE * memory[propagator + NODE_COUNT]
    for node in range(start, end, NODE_SIZE):
        out_excess, in_excess = memory[node + OUT_DEGREE] - 1, memory[node + IN_DEGREE] - 1
        if memory[propagator + IS_SYMMETRIC]:
            out_excess, in_excess = out_excess + in_excess, out_excess + in_excess
        memory[node + OUT_DEGREE], memory[node + IN_DEGREE] = out_excess, in_excess
        norm += out_excess * out_excess + in_excess * in_excess
    step, limit = (gap << memory[propagator + IS_SYMMETRIC]) // max(norm, 1), 1 << TOTAL_BITS
    for node in range(start, end, NODE_SIZE):
        memory[node + OUT_PENALTY] = max(
            -limit, min(memory[node + OUT_PENALTY] + step * memory[node + OUT_DEGREE], limit)
        )
        memory[node + IN_PENALTY] = max(
            -limit, min(memory[node + IN_PENALTY] + step * memory[node + IN_DEGREE], limit)
        )
    return norm != 0


def _compute_bottlenecks(memory: Memory, propagator: int) -> None:
    """For each pair of nodes, store the weight of the heaviest edge that their edge could replace."""
    size, order, matrix = (
        memory[propagator + NODE_COUNT],
        memory[propagator + ORDER],
        memory[propagator + BOTTLENECKS],
    )
    for position in range(1, size):
        index = memory[order + position]
        node, weight = _get_node(memory, propagator, index), memory[memory[propagator + NODES] + DISTANCE]
        memory[matrix + index], memory[matrix + index * size] = weight, weight
        memory[matrix + index * size + index] = -INFINITY
        for entry in range(order + 1, order + position):
            weight = max(
                memory[node + DISTANCE], memory[matrix + memory[node + PARENT] * size + memory[entry]]
            )
            memory[matrix + index * size + memory[entry]], memory[matrix + memory[entry] * size + index] = (
                weight,
                weight,
            )


def _visit_arcs(memory: Memory, propagator: int, slack: int) -> None:
    """Remove the arcs whose reduced cost exceeds `slack`. If it is -1, explain the bound instead."""
    size = memory[propagator + NODE_COUNT]
    for tail in range(size):
        node = _get_node(memory, propagator, tail)
        variable, offset = memory[node + SUCCESSOR], memory[node + OFFSET]
        if is_fixed(memory, variable):
            if slack < 0:
                add_fixed_value(memory, variable)
            continue
        for head in range(size):
            bottleneck = memory[memory[propagator + BOTTLENECKS] + tail * size + head]
            reduced_cost = _get_arc_weight(memory, propagator, tail, head) - bottleneck
            if slack >= 0 and reduced_cost > slack and head != tail:
                remove_value(memory, variable, head - offset)
            elif slack < 0 and reduced_cost < 0 and not has_value(memory, variable, head - offset):
                add_literal(memory, variable + NOT_EQUAL, head - offset)


TOUR = register_propagator(propagate_tour, explain_eagerly)
