"""A binary constraint network as bitsets.

The domains of all variables share one integer, with a 64-bit field for each. Bit a of a field is set
while value index a remains in that variable's domain. With fields of 4 bits:

    variable     2    1    0
    domains   0110 1111 0100        variable 0 has only value index 2 left

`supports[v][a]` has the same layout. It holds the values that are compatible with v = a, so one `&`
forward-checks that assignment against every other variable.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_

from backtrax.core.problem import Assignment, Symmetry

WORD_BITS = 64


@dataclass(frozen=True)
class SupportTables:
    domains: int
    supports: Sequence[Sequence[int]]
    pass_rates: Sequence[dict[int, float]]
    """For each variable and each of its neighbors, the fraction of their value pairs that is allowed."""

    field_bits: int = WORD_BITS
    """The kernels, `unpack_domains` and `serialize_domains` require the default."""

    def __len__(self) -> int:
        return len(self.supports)

    def get_domain(self, domains: int, variable: int) -> int:
        return domains >> variable * self.field_bits & (1 << self.field_bits) - 1

    def unpack_domains(self, domains: int) -> Sequence[int]:
        return struct.unpack(f"<{len(self)}Q", self.serialize_domains(domains))

    def serialize_domains(self, domains: int) -> bytes:
        return domains.to_bytes(8 * len(self), "little")

    def is_consistent(self, domains: int) -> bool:
        """Return whether no domain is empty. Adding ones to a nonzero field carries into its top bit."""
        top_bits, low_bits = self._carry_masks
        return ((domains & low_bits) + low_bits | domains) & top_bits == top_bits

    @cached_property
    def is_all_different(self) -> bool:
        """Whether at most one variable can take each value index."""
        first_bits = self.broadcast_mask(1)
        return all(
            (support & first_bits << value).bit_count() <= 1
            for row in self.supports
            for value, support in enumerate(row)
        )

    def restrict_to_fixed_points(self, symmetry: Symmetry) -> SupportTables:
        """Return the tables of the solutions that `symmetry` maps to themselves.

        In those an assignment implies its whole orbit, so its support is the intersection over the orbit.
        """
        domains, supports = self.domains, [list(row) for row in self.supports]
        for variable, row in enumerate(supports):
            for value in range(len(row)):
                orbit = _compute_orbit((variable, value), symmetry)
                row[value] = reduce(and_, (self.supports[v][a] for v, a in orbit))
                if not self.is_consistent(row[value]):
                    domains &= ~(1 << variable * self.field_bits + value)
        return replace(self, domains=domains, supports=supports)

    def broadcast_mask(self, mask: int) -> int:
        """Return the domains in which every variable has `mask`."""
        return sum(mask << variable * self.field_bits for variable in range(len(self)))

    @cached_property
    def _carry_masks(self) -> tuple[int, int]:
        top_bit = 1 << self.field_bits - 1
        return self.broadcast_mask(top_bit), self.broadcast_mask(top_bit - 1)


def iterate_bits(mask: int) -> Iterator[int]:
    """Yield the indexes of the set bits, in ascending order."""
    while mask:
        lowest_bit = mask & -mask
        yield lowest_bit.bit_length() - 1
        mask ^= lowest_bit


def _compute_orbit(start: Assignment, symmetry: Symmetry) -> list[Assignment]:
    orbit = [start]
    while (image := symmetry(*orbit[-1])) != start:
        orbit.append(image)
    return orbit
