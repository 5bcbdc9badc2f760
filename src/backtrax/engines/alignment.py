"""Renumbers values so that equal values of different variables have the same index.

Support tables index each value by its position in its own domain. The kernels recognize an all-different
constraint only if equal values have equal indexes, as they already do where all the domains are equal.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from backtrax.model.tables import WORD_BITS, SupportTables


class Alignment(NamedTuple):
    tables: SupportTables
    """In the shared numbering."""

    masks_by_shift: Mapping[int, int]
    """The bits of the original numbering that move up by each distance."""

    def to_shared(self, domains: int) -> int:
        return sum((domains & mask) << shift for shift, mask in self.masks_by_shift.items())

    def to_original(self, domains: int) -> int:
        return sum(domains >> shift & mask for shift, mask in self.masks_by_shift.items())


def align_values(tables: SupportTables, value_lists: Sequence[Sequence[Any]]) -> Alignment:
    """Return the identity, unless the domains are ascending integers and all the variables must differ."""
    identity = Alignment(tables, {0: -1})
    if any(type(value) is not int for values in value_lists for value in values):
        return identity
    shared_indexes = {value: index for index, value in enumerate(sorted(set().union(*value_lists)))}
    index_lists = [[shared_indexes[value] for value in values] for values in value_lists]
    if not len(index_lists) <= len(shared_indexes) <= WORD_BITS:
        return identity
    if any(indexes != sorted(set(indexes)) for indexes in index_lists):
        return identity
    masks_by_shift = defaultdict[int, int](int)
    for variable, indexes in enumerate(index_lists):
        for index, shared_index in enumerate(indexes):
            masks_by_shift[shared_index - index] |= 1 << variable * WORD_BITS + index
    if masks_by_shift.keys() <= {0}:
        return identity
    to_shared = Alignment(tables, masks_by_shift).to_shared
    supports = [[0] * len(shared_indexes) for _ in index_lists]
    for row, indexes, original_row in zip(supports, index_lists, tables.supports, strict=True):
        for index, support in zip(indexes, original_row, strict=True):
            row[index] = to_shared(support)
    aligned_tables = replace(tables, domains=to_shared(tables.domains), supports=supports)
    return Alignment(aligned_tables, dict(masks_by_shift)) if aligned_tables.is_all_different else identity
