"""Finds symmetries in a table of compatible pairs.

All the values may be interchangeable, as in a colouring. Or the assignments, as a grid with a row for each
variable and a column for each value, may have rotations and reflections that preserve every pair.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from itertools import product

from backtrax.core.problem import Assignment, Symmetry
from backtrax.model.tables import WORD_BITS, SupportTables, iterate_bits

MIN_ASSIGNMENT_BITS = 52  # a smaller count ends before its symmetries are found

type Permutation = dict[int, int]
"""Of cells, each numbered as its bit in `SupportTables`."""


def find_interchangeable_clique(tables: SupportTables, order: Sequence[int]) -> list[int]:
    """Return variables that must all differ if the values are interchangeable, and otherwise [].

    They are if all domains are equal, and each pair of variables is unconstrained or must differ.
    """
    value_count, first_bits = max(map(len, tables.supports), default=0), tables.broadcast_mask(1)
    if tables.domains != first_bits * ((1 << value_count) - 1):
        return []
    clique, candidate_bits = list[int](), first_bits
    for variable in order:
        row, own_bit = tables.supports[variable], 1 << variable * WORD_BITS
        neighbor_bits = first_bits & ~row[0]
        unaffected_domains = tables.domains ^ own_bit * ((1 << value_count) - 1)
        if list(row) != [unaffected_domains ^ (neighbor_bits | own_bit) << a for a in range(value_count)]:
            return []
        if candidate_bits & own_bit and len(clique) < value_count:
            clique.append(variable)
            candidate_bits &= neighbor_bits
    return clique


def is_large_grid(sizes: Sequence[int]) -> bool:
    """Return whether the domain `sizes` are equal, and large enough for symmetry to save time."""
    return len(set(sizes)) == 1 and math.prod(sizes) >= 1 << MIN_ASSIGNMENT_BITS


def find_automorphisms(tables: SupportTables) -> list[Symmetry]:
    """Return the rotations and reflections of the grid that preserve the tables. They form a group."""
    row_count, column_count = len(tables), len(tables.supports[0])
    cells = list(product(range(row_count), range(column_count)))
    all_cells = tables.broadcast_mask((1 << column_count) - 1)

    @cache
    def get_conflicts(cell: int) -> set[int]:
        return set(iterate_bits(all_cells & ~tables.supports[cell // WORD_BITS][cell % WORD_BITS]))

    group: list[Symmetry] = []
    for flips_rows, flips_columns, transposes in product((False, True), repeat=3):
        if transposes and row_count != column_count:
            continue
        image = {}
        for row, column in cells:
            new_row = row_count - 1 - row if flips_rows else row
            new_column = column_count - 1 - column if flips_columns else column
            if transposes:
                new_row, new_column = new_column, new_row
            image[row * WORD_BITS + column] = new_row * WORD_BITS + new_column
        is_identity = not (flips_rows or flips_columns or transposes)
        if is_identity or all(
            {image[other] for other in get_conflicts(cell)} == get_conflicts(image[cell]) for cell in image
        ):
            group.append(partial(_map_assignment, image))
    return group


def _map_assignment(permutation: Permutation, variable: int, value: int) -> Assignment:
    return divmod(permutation[variable * WORD_BITS + value], WORD_BITS)
