"""Subtour elimination for a Hamiltonian circuit. A separate all-different keeps the successors distinct."""

from itertools import chain

from backtrax.engines.cp.core.domains import get_lower, is_fixed, remove_value
from backtrax.engines.cp.core.events import add_fixed_value, begin_explanation, explain_eagerly
from backtrax.engines.cp.core.memory import DEFERRED, FIELDS, FIXED, STEP_COUNT, WORD_COUNT, Memory, assign
from backtrax.engines.cp.core.propagation import register_propagator
from backtrax.engines.cp.program import Program, load_constraint
from backtrax.model.flat.constraints import NoSubtours

NODE_COUNT, NODES = FIELDS, FIELDS + 1
SUCCESSOR, OFFSET, PREDECESSOR, NODE_SIZE = range(4)  # PREDECESSOR is a node's address, or 0


@load_constraint.register
def _load_circuit(constraint: NoSubtours, program: Program) -> None:
    nodes = [(program.enable_bitset(variable), offset, 0) for variable, offset in constraint.successors]
    # A run modifies one variable.
    largest_node = max(nodes, key=lambda node: program.cells[node[SUCCESSOR] + WORD_COUNT])
    propagator = program.add_propagator(CIRCUIT, [len(nodes), *chain(*nodes)], [largest_node[SUCCESSOR]])
    for index, (variable, _, _) in enumerate(nodes):
        program.subscribe(variable, FIXED, propagator, propagator + NODES + NODE_SIZE * index)


def _get_successor(memory: Memory, propagator: int, node: int) -> int:
    return (
        propagator + NODES + NODE_SIZE * (get_lower(memory, memory[node + SUCCESSOR]) + memory[node + OFFSET])
    )


def propagate_circuit(memory: Memory, propagator: int, node: int) -> None:
    """Forbid the arc that would close the path through the newly fixed `node` too early."""
    if node == DEFERRED:
        return
    assign(memory, _get_successor(memory, propagator, node) + PREDECESSOR, node)
    node_count, head, length = memory[propagator + NODE_COUNT], node, 0
    while memory[head + PREDECESSOR] and memory[head + PREDECESSOR] != node and length < node_count:
        head, length = memory[head + PREDECESSOR], length + 1
    tail, length, is_learning = head, 1, begin_explanation(memory)
    while length < node_count and is_fixed(memory, memory[tail + SUCCESSOR]):
        if _get_successor(memory, propagator, tail) == head:
            break
        if is_learning:
            add_fixed_value(memory, memory[tail + SUCCESSOR])
        tail, length = _get_successor(memory, propagator, tail), length + 1
    memory[STEP_COUNT] += length >> 2
    if length < node_count:
        remove_value(
            memory, memory[tail + SUCCESSOR], (head - propagator - NODES) // NODE_SIZE - memory[tail + OFFSET]
        )


CIRCUIT = register_propagator(propagate_circuit, explain_eagerly)
