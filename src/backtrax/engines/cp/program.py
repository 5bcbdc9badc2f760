"""The initial contents of `memory` for a flat model, in the layout of `core/memory.py`."""

import struct
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import singledispatch
from typing import cast

from backtrax.engines.cp.core.domains import fail, get_lower, get_upper
from backtrax.engines.cp.core.events import explain_by_domains
from backtrax.engines.cp.core.memory import (
    ANY_CHANGE,
    BITSET_WORDS,
    DECISIONS,
    DECISIONS_END,
    FIRST_UNFIXED,
    FIXED,
    FIXED_SUBSCRIPTIONS,
    INITIAL_UPPER,
    MAX_CANDIDATES,
    OBJECTIVE_PROPAGATORS,
    PERMUTATIONS,
    PREFERRED,
    PREFIX_SIZE,
    PROJECTED_END,
    PROPAGATOR_QUEUE,
    RECORDED_VARIABLES,
    REGISTER_COUNT,
    ROOT_BOUND,
    SIZE,
    SLOW_QUEUE,
    SUBSCRIBED_EVENTS,
    SUBSCRIPTION_SIZE,
    SUBSCRIPTIONS,
    SUBSCRIPTIONS_END,
    VARIABLE_LIST,
    VARIABLE_QUEUE,
    VARIABLES,
    WEIGHT,
    WORD_COUNT,
    Memory,
    enqueue,
    schedule,
)
from backtrax.engines.cp.core.propagation import EXPLAIN_FUNCTIONS
from backtrax.model.flat.analysis import select_refutable
from backtrax.model.flat.constraints import FlatConstraint, Literal, View
from backtrax.model.flat.model import Domains, FlatModel

MAX_CELLS = 400_000_000
DEFAULT_MAX_CANDIDATES = 2048  # so that variable selection is not quadratic on a huge, easy model
MAX_PERMUTATION_TERMS = 12_288  # with more, the scan for a scarce value dominates each decision
MAX_INFORMATIVE_EXPLANATION = 6  # variables in a generic explanation
MAX_WEIGHTED_SCOPE = 64  # the failure of a wider constraint says little about any one variable


@singledispatch
def load_constraint(constraint: FlatConstraint, program: Program) -> None:
    """Add the propagators for `constraint`. Each module of `propagators/` registers its types."""
    raise TypeError(f"no propagator is registered for {type(constraint).__name__}")


def list_values(memory: Memory, variable: int) -> Sequence[int]:
    values = range(get_lower(memory, variable), get_upper(memory, variable) + 1)
    if memory[variable + SIZE] == len(values):
        return values
    return [value for value in values if memory[variable + BITSET_WORDS + (value >> 6)] >> (value & 63) & 1]


def split_words(mask: int, word_count: int) -> Sequence[int]:
    return struct.unpack(
        f"<{word_count}q", (mask & ~(-1 << 64 * word_count)).to_bytes(8 * word_count, "little")
    )


class Program:
    """Construct it, call `load_constraints`, then `finish`. Each `Solver` then copies `cells`."""

    def __init__(self, flat: FlatModel) -> None:
        self.flat, self.constraints = flat, flat.constraints
        self.refutable_constraints = select_refutable(flat.constraints, flat)
        self._array = array("q", [0] * REGISTER_COUNT)
        self.cells = cast(Memory, self._array)
        self.addresses: list[int] = []
        """By flat variable."""

        self.callbacks: dict[int, Callable[[Memory], None]] = {}
        self.permutations: dict[int, int] = {}
        """The number of terms of each all-different propagator that must use every value."""

        self.objective_propagators: list[int] = []
        self.scopes: list[list[int]] = []
        """The variables of each of the model's constraints that has only a few."""

        self.has_weak_explanations = False
        """A propagator's explanations are so long that learning from them seldom pays."""

        self.max_step_growth = 0
        """An upper bound on the cells that one step adds to the trail."""

        self._subscriptions: dict[int, tuple[list[int], list[int]]] = {}
        self._modified_variables: dict[int, tuple[Sequence[int], int]] = {}  # by propagator
        for variable in range(len(flat.lower)):
            flat.poll()
            self._add_variable(variable)
        self._scope = self._empty_list = self.store_list([])

    def store(self, cells: Sequence[int]) -> int:
        address = len(self.cells)
        if address + len(cells) > MAX_CELLS:
            raise ValueError(f"the model is too large: it needs over {8 * MAX_CELLS // 10**9} GB")
        self._array.extend(cells)
        return address

    def store_list(self, items: Sequence[int]) -> int:
        return self.store([len(items), *items])

    def _add_variable(self, variable: int) -> None:
        flat_model, fields = self.flat, [0] * BITSET_WORDS
        fields[:2], fields[SIZE] = (
            (flat_model.lower[variable], -flat_model.upper[variable]),
            flat_model.get_size(variable),
        )
        fields[WEIGHT], fields[PREFERRED] = 1, -1
        self.store([0] * (-len(self.cells) % 4 + PREFIX_SIZE))
        self.addresses.append(address := self.store(fields))
        self.cells[address + INITIAL_UPPER] = flat_model.upper[variable]
        self.cells[address + ROOT_BOUND], self.cells[address + ROOT_BOUND + 1] = fields[:2]
        self._subscriptions[address] = [], []
        if flat_model.is_enumerable[variable]:
            self._array.frombytes(bytes(16 * (flat_model.upper[variable] // 64 + 1)))
        if variable in flat_model.masks:
            self.enable_bitset(variable)

    def enable_bitset(self, variable: int) -> int:
        """Let the flat `variable` lose interior values, if it is enumerable. Return its address."""
        address, word_count = self.addresses[variable], self.flat.upper[variable] // 64 + 1
        if self.flat.is_enumerable[variable] and not self.cells[address + WORD_COUNT]:
            words = array("q", split_words(self.flat.get_mask(variable), word_count))
            self._array[address + BITSET_WORDS : address + BITSET_WORDS + word_count] = words
            self.cells[address + WORD_COUNT] = word_count
        return address

    def locate_view(self, view: View) -> tuple[int, int]:
        return self.addresses[view.variable], view.offset

    def locate_literal(self, literal: Literal) -> tuple[int, int]:
        """Return `(key, value)` such that `literal` is true once `memory[key] >= value`."""
        return self.addresses[literal.variable] + (literal.sign < 0), literal.bound

    def add_propagator(
        self,
        kind: int,
        fields: Iterable[int],
        variables: Sequence[int],
        is_slow: bool = False,
        pass_count: int = 1,
    ) -> int:
        """`variables` are those that it can modify, or that a generic explanation must mention.

        One run modifies each of them at most `pass_count` times.
        """
        propagator = self.store(
            [kind, self._scope, 0, 0, SLOW_QUEUE if is_slow else PROPAGATOR_QUEUE, 0, *fields]
        )
        self._modified_variables[propagator] = variables, pass_count
        if EXPLAIN_FUNCTIONS[kind] is explain_by_domains:
            self.enable_generic_explanation(propagator, variables)
        return propagator

    def enable_generic_explanation(self, propagator: int, variables: Sequence[int]) -> None:
        self.cells[propagator + VARIABLE_LIST] = self.store_list(variables)
        self.has_weak_explanations |= len(variables) > MAX_INFORMATIVE_EXPLANATION

    def subscribe(self, variable: int, events: int, propagator: int, argument: int) -> None:
        self._subscriptions[variable][events == FIXED].extend((events, propagator, argument))
        self.cells[variable + SUBSCRIBED_EVENTS] |= events

    def subscribe_to_bound(self, key: int, propagator: int, argument: int) -> None:
        self.subscribe(key & -4, 1 << (key & 1), propagator, argument)

    def load_constraints(self) -> None:
        if self.flat.is_infeasible:
            fail(self.cells)
            return
        previous_scope = None
        for constraint, scope in zip(self.constraints, self.flat.scopes, strict=True):
            self.flat.poll()
            if scope is not previous_scope:
                previous_scope, addresses = scope, [self.addresses[variable] for variable in scope]
                is_informative = 1 < len(scope) <= MAX_WEIGHTED_SCOPE
                self._scope = self.store_list(addresses) if is_informative else self._empty_list
                self.scopes += [addresses] * is_informative
                for address in addresses:
                    self.cells[address + WEIGHT] += len(scope) > 1
            load_constraint(constraint, self)
        self._scope = self._empty_list

    def finish(self, decisions: Sequence[int], projected_count: int) -> None:
        """Store the subscriptions, and queue every variable and propagator."""
        cells = self.cells
        # A propagator may pass over a bitset twice, and each change of a word trails four cells.
        growth = {variable: 16 * (cells[variable + WORD_COUNT] + 1) for variable in self.addresses}
        max_growth = sum(map(growth.__getitem__, decisions))
        for propagator, (variables, pass_count) in self._modified_variables.items():
            growth[propagator] = 8 + pass_count * sum(map(growth.__getitem__, variables))
            max_growth = max(max_growth, growth[propagator])
            schedule(cells, propagator)
        for variable, (on_change, on_fixed) in self._subscriptions.items():
            self.flat.poll()
            cells[variable + SUBSCRIPTIONS] = self.store(on_change)
            cells[variable + FIXED_SUBSCRIPTIONS] = self.store(on_fixed)
            cells[variable + SUBSCRIPTIONS_END] = len(cells)
            propagators = (on_change + on_fixed)[1::SUBSCRIPTION_SIZE]
            max_growth = max(max_growth, sum(map(growth.__getitem__, propagators)))
            enqueue(cells, VARIABLE_QUEUE, variable, ANY_CHANGE)
        self.max_step_growth = 2 * max_growth + 64
        is_scanned = sum(self.permutations.values()) <= MAX_PERMUTATION_TERMS
        cells[PERMUTATIONS] = self.store_list(list(self.permutations) if is_scanned else [])
        cells[OBJECTIVE_PROPAGATORS] = self.store_list(self.objective_propagators)
        cells[VARIABLES], cells[RECORDED_VARIABLES] = (
            self.store_list(self.addresses),
            self.store_list(decisions),
        )
        cells[DECISIONS] = cells[FIRST_UNFIXED] = start = self.store(decisions)
        cells[PROJECTED_END], cells[DECISIONS_END] = start + projected_count, start + len(decisions)
        cells[MAX_CANDIDATES] = DEFAULT_MAX_CANDIDATES
        del self._subscriptions, self._modified_variables, self.flat

    def decide_in_order(self) -> None:
        """After `finish`: branch on the variables in order, and on the lowest value first."""
        self.cells[MAX_CANDIDATES], self.cells[self.cells[PERMUTATIONS]] = 1, 0

    def read_domains(self, memory: Memory) -> Domains:
        """Return the current domains of all flat variables."""
        domains = Domains()
        for variable, address in enumerate(self.addresses):
            domains.lower.append(lower := get_lower(memory, address))
            domains.upper.append(upper := get_upper(memory, address))
            if memory[address + SIZE] <= upper - lower:
                words = memory[
                    address + BITSET_WORDS : address
                    + BITSET_WORDS
                    + (word_count := memory[address + WORD_COUNT])
                ]
                domains.masks[variable] = int.from_bytes(struct.pack(f"<{word_count}q", *words), "little")
        return domains
