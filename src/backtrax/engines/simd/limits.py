"""Which models and tasks the SIMD and GPU kernels accept. This module does not load LLVM."""

import math
import struct
from functools import reduce
from operator import or_
from typing import NamedTuple, Self

from backtrax.engines.bitset_task import BitsetTask, restrict_task
from backtrax.model.network import Network
from backtrax.model.tables import WORD_BITS, SupportTables, iterate_bits

TARGET_VARIABLE = "BACKTRAX_TARGET"

LANE_BITS = 16
MAX_VARIABLES = 32  # unassigned, in one task
MAX_WIDE_VARIABLES = 12  # with more wide domains, splitting in Python takes longer than propagation
MAX_DOMAIN_SPLIT_VARIABLES = 6
MAX_JOIN_VARIABLES = 16
MAX_LISTED_SOLUTIONS = 32_768  # from one task


class JoinOverflowError(Exception):
    """The lists of a task do not fit the workspace of a join. Those of its subtasks are smaller."""


def is_simd_suitable(network: Network) -> bool:
    """For counting, which can split the last few domains. Listing cannot, as that would change its order."""
    return is_shallow(network) and (
        _count_unassigned(network) <= MAX_WIDE_VARIABLES or not has_wide_domains(network)
    )


def is_shallow(network: Network) -> bool:
    """With many more unassigned variables, dynamic variable ordering gains more than SIMD does."""
    return _count_unassigned(network) <= MAX_VARIABLES + 4


def has_wide_domains(network: Network) -> bool:
    """Return whether a domain may still exceed `LANE_BITS` values near the leaves of the search tree."""
    max_size = max((len(variable.domain) for variable in network.variables), default=0)
    return max_size > max(LANE_BITS, 2 * _count_unassigned(network))


def _count_unassigned(network: Network) -> int:
    return sum(len(variable.domain) > 1 for variable in network.variables)


class TaskShape(NamedTuple):
    """The domains of a task's unassigned variables, and their union."""

    domains: list[int]
    union: int

    @classmethod
    def from_task(cls, tables: SupportTables, task: BitsetTask) -> Self:
        all_domains = tables.unpack_domains(task.domains)
        domains = [all_domains[variable] for variable in task.unassigned]
        return cls(domains, reduce(or_, domains, 0))

    @property
    def has_shared_numbering(self) -> bool:
        """Whether one 16-bit numbering covers the values of all the variables."""
        return self.union.bit_count() <= LANE_BITS

    def get_shared_values(self, tables: SupportTables) -> int:
        """Return the union if a kernel can apply Hall's condition to this task, else 0."""
        return self.union if tables.is_all_different and self.has_shared_numbering else 0

    def fits_kernel(self, depth: int) -> bool:
        is_narrow = self.has_shared_numbering or max(map(int.bit_count, self.domains)) <= LANE_BITS
        return is_narrow and 2 <= len(self.domains) <= depth

    def fits_join(self, tables: SupportTables) -> bool:
        return (
            2 <= len(self.domains) == self.union.bit_count() <= MAX_JOIN_VARIABLES and tables.is_all_different
        )

    def count_occurrences(self) -> dict[int, int]:
        """Return the number of domains that contain each value."""
        packed_domains = int.from_bytes(struct.pack(f"<{len(self.domains)}Q", *self.domains), "little")
        first_bits = ((1 << WORD_BITS * len(self.domains)) - 1) // ((1 << WORD_BITS) - 1)
        return {
            value: (packed_domains >> value & first_bits).bit_count() for value in iterate_bits(self.union)
        }

    def estimate_log_permutations(self) -> float:
        """Return about the natural logarithm of the number of permutations within the domains."""
        row_sizes = list(map(int.bit_count, self.domains))
        column_sizes = list(self.count_occurrences().values())
        size, cell_count = len(row_sizes), sum(row_sizes)
        return math.log(math.factorial(size) * math.prod(row_sizes + column_sizes)) - size * math.log(
            cell_count
        )

    def validate(self, depth: int) -> None:
        if not self.fits_kernel(depth):
            raise ValueError(
                f"the kernel takes 2 to {depth} unassigned variables of up to {LANE_BITS} values, "
                f"not domains of sizes {list(map(int.bit_count, self.domains))}"
            )


def split_to_fit_kernel(tables: SupportTables, task: BitsetTask, depth: int) -> list[BitsetTask] | None:
    """Partition `task` into tasks that fit a kernel of `depth`, or return None if it must branch first.

    Assignments narrow the other domains, but too slowly under loose constraints. So when few variables
    remain, domains of over `LANE_BITS` values are split instead.
    """
    shape = TaskShape.from_task(tables, task)
    if shape.fits_kernel(depth):
        return [task]
    if not 2 <= len(task.unassigned) <= min(depth, MAX_DOMAIN_SPLIT_VARIABLES):
        return None
    subtasks = [task]
    for variable, domain in zip(task.unassigned, shape.domains, strict=True):
        bits = [1 << value for value in iterate_bits(domain)]
        part_count = -(-len(bits) // LANE_BITS)
        masks = [sum(bits[start::part_count]) for start in range(part_count)]
        subtasks = [restrict_task(tables, subtask, variable, mask) for subtask in subtasks for mask in masks]
    return subtasks
