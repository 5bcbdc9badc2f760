"""The domains and constraints of a flat model."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.model.flat.constraints import Encoded, FlatConstraint, View
from backtrax.model.tables import WORD_BITS

MAX_MAGNITUDE = 1 << 60  # so that differences of two such integers fit 64 bits
MAX_AUXILIARY_MASK_BITS = 4096
MAX_TOTAL_MASK_BITS = 1 << 31
MAX_TABLE_EVALUATIONS = 250_000
MAX_TOTAL_EVALUATIONS = 4_000_000


class UnsupportedError(Exception):
    """No flat constraint expresses the input exactly."""


def check_range(*integers: int) -> None:
    if max(map(abs, integers)) > MAX_MAGNITUDE:
        raise UnsupportedError


def build_mask(indexes: Iterable[int]) -> int:
    return sum(1 << index for index in set(indexes))


class Domains:
    def __init__(self) -> None:
        self.lower: list[int] = []
        self.upper: list[int] = []
        self.masks: dict[int, int] = {}
        """The domain of each variable that excludes interior values, as a bitset."""

    def get_mask(self, variable: int) -> int:
        return self.masks.get(variable) or (2 << self.upper[variable]) - (1 << self.lower[variable])

    def get_size(self, variable: int) -> int:
        if variable in self.masks:
            return self.masks[variable].bit_count()
        return self.upper[variable] - self.lower[variable] + 1

    def get_values(self, variable: int) -> Sequence[int]:
        values, mask = range(self.lower[variable], self.upper[variable] + 1), self.masks.get(variable)
        return values if mask is None else [value for value in values if mask >> value & 1]


class FlatModel(Domains):
    def __init__(self, monitor: SearchMonitor) -> None:
        super().__init__()
        self.monitor = monitor
        self.is_enumerable: list[bool] = []
        """Whether the variable is small enough for a bitset, and so can exclude interior values."""

        self.constraints: list[FlatConstraint] = []
        self.scopes: list[Sequence[int]] = []
        """For each constraint, the variables whose branching weights increase when it fails."""

        self.current_scope: Sequence[int] = ()
        self.is_infeasible = False
        self.orderings: dict[tuple[int, int, int, int], int] = {}
        """By `(x, y, a, b)`, the Boolean that selects `x + a <= y` if true, and `y + b <= x` if false."""

        self.encodings: dict[int, Encoded] = {}
        """By `Variable.position`."""

        self.cache: dict[Hashable, Any] = {}
        """Results of transformations, so that a common subexpression has one auxiliary variable."""

        self._mask_bits = self._evaluation_count = 0
        self.add_variable(1)  # ZERO

    def add_variable(self, size: int, max_mask_bits: int = MAX_AUXILIARY_MASK_BITS) -> int:
        """Add a variable with the domain `range(size)`."""
        is_enumerable = size <= WORD_BITS or (size <= max_mask_bits and self._mask_bits < MAX_TOTAL_MASK_BITS)
        self._mask_bits += size * is_enumerable
        self.lower.append(0)
        self.upper.append(size - 1)
        self.is_enumerable.append(is_enumerable)
        return len(self.lower) - 1

    def add_integer(self, lower: int, upper: int) -> View:
        check_range(upper - lower)
        return View(self.add_variable(upper - lower + 1), lower)

    def add(self, constraint: FlatConstraint) -> None:
        self.constraints.append(constraint)
        self.scopes.append(self.current_scope)

    def restrict_to_mask(self, variable: int, mask: int) -> None:
        if not (mask := mask & self.get_mask(variable)):
            self.is_infeasible = True
            return
        lower, upper = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        self.lower[variable], self.upper[variable], self.masks[variable] = lower, upper, mask
        if mask.bit_count() == upper - lower + 1:
            del self.masks[variable]

    def restrict_to_interval(self, variable: int, lower: int, upper: int) -> None:
        lower, upper = max(lower, self.lower[variable]), min(upper, self.upper[variable])
        if lower > upper:
            self.is_infeasible = True
        elif variable in self.masks:
            self.restrict_to_mask(variable, (2 << upper) - (1 << lower))
        else:
            self.lower[variable], self.upper[variable] = lower, upper

    def reserve_evaluations(self, count: int, limit: int = MAX_TABLE_EVALUATIONS) -> None:
        """Raise `UnsupportedError` if `count` exceeds `limit` or the model's remaining tabulation budget."""
        if count > min(limit, max(MAX_TOTAL_EVALUATIONS - self._evaluation_count, 64)):
            raise UnsupportedError
        self._evaluation_count += count

    def poll(self) -> None:
        if self.monitor.is_due:
            self.monitor.poll()
