"""Divides a count by the symmetries of its model, with as few assignments as possible.

A cell is one assignment, numbered as its bit in `SupportTables`. Every solution has a cell of the first
variable, so it meets the orbit of some such cell. Classify it by the first orbit that it meets, and by its
cells in that orbit. The symmetries permute those classes, so one of each kind is counted, with a weight.
"""

import math
from collections.abc import Iterator, Sequence

from backtrax.core.problem import Symmetry, SymmetryReduction
from backtrax.engines.automorphisms import find_automorphisms, find_interchangeable_clique, is_large_grid
from backtrax.engines.bitset_task import BitsetTask, build_task, split_task_by_value
from backtrax.engines.simd.limits import MAX_JOIN_VARIABLES, TaskShape
from backtrax.model.tables import WORD_BITS, SupportTables, iterate_bits

MAX_RARE_FRACTION = 0.6  # of the mean number of variables that can take a value
MAX_DEPTH = 3
"""A task with this many assignments keeps its remaining symmetries, as it is a small part of the count.

So does one with one fewer, if another would leave it too small for a join.
"""


def iterate_roots(
    tables: SupportTables, order: Sequence[int], reduction: SymmetryReduction | None, is_coarse: bool
) -> Iterator[BitsetTask]:
    """Yield the root tasks of a count. Without a `reduction`, only coarse ones use symmetry."""
    root = build_task(tables, order)
    if reduction is None:
        sizes = list(map(len, tables.supports))
        if is_coarse and (clique := find_interchangeable_clique(tables, order)):
            givens = [(variable, value) for value, variable in enumerate(clique)]
            return iter([build_task(tables, order, givens, weight=math.perm(sizes[0], len(clique)))])
        return split_by_orbits(
            tables, root, find_automorphisms(tables) if is_coarse and is_large_grid(sizes) else ()
        )
    if is_coarse or reduction.build_parts is None:
        return split_by_orbits(tables, root, reduction.group)
    return (build_task(tables, order, givens, weight) for givens, weight in reduction.build_parts())


def split_by_orbits(
    tables: SupportTables, task: BitsetTask, group: Sequence[Symmetry]
) -> Iterator[BitsetTask]:
    """Yield tasks whose weighted counts sum to that of `task`, which `group` must map onto itself."""
    max_depth = MAX_DEPTH - (len(task.unassigned) <= MAX_JOIN_VARIABLES)
    if len(group) <= 1 or not task.unassigned or len(tables) - len(task.unassigned) >= max_depth:
        yield task
        return
    variable, domains = task.unassigned[0], task.domains
    ranks = {other: rank for rank, other in enumerate(task.unassigned)}

    def map_cells(symmetry: Symmetry, cells: Sequence[int]) -> tuple[int, ...]:
        images = (symmetry(*divmod(cell, WORD_BITS)) for cell in cells)
        return tuple(sorted(image * WORD_BITS + value for image, value in images))

    def rank_cells(cells: Sequence[int]) -> list[tuple[int, int]]:
        return sorted((ranks.get(cell // WORD_BITS, -1), cell) for cell in cells)

    while remaining_values := tables.get_domain(domains, variable):
        # The first orbits keep most of their solutions, so they should be those with the smallest trees.
        value = min(
            iterate_bits(remaining_values), key=lambda value: tables.supports[variable][value].bit_count()
        )
        first_cell = variable * WORD_BITS + value
        orbit = sum({1 << map_cells(symmetry, [first_cell])[0] for symmetry in group})
        for cells, narrowed_domains in _iterate_compatible_subsets(tables, domains, orbit):
            images = [map_cells(symmetry, cells) for symmetry in group]
            if cells and cells == min(images, key=rank_cells):
                assigned_variables = {cell // WORD_BITS for cell in cells}
                unassigned = tuple(other for other in task.unassigned if other not in assigned_variables)
                stabilizer = [
                    symmetry for symmetry, image in zip(group, images, strict=True) if image == cells
                ]
                subtask = BitsetTask(narrowed_domains, unassigned, task.weight * len(set(images)))
                yield from split_by_orbits(tables, subtask, stabilizer)
        domains &= ~orbit


def split_by_rare_values(tables: SupportTables, task: BitsetTask, depth: int = 2) -> list[BitsetTask]:
    """Branch up to `depth` times on a value of a permutation that few variables can take.

    The exclusion of earlier orbits leaves such values. Branching on variables instead would give many more
    tasks, and a join of each costs about the same however few solutions it has.
    """
    if not depth or len(task.unassigned) <= MAX_JOIN_VARIABLES + 1:
        return [task]
    occurrences = TaskShape.from_task(tables, task).count_occurrences()
    value = min(occurrences, key=occurrences.__getitem__)
    if occurrences[value] > MAX_RARE_FRACTION * sum(occurrences.values()) / len(occurrences):
        return [task]
    subtasks = split_task_by_value(tables, task, value)
    return [*split_by_rare_values(tables, subtask, depth - 1) for subtask in subtasks]


def _iterate_compatible_subsets(
    tables: SupportTables, domains: int, cells: int
) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield each subset of `cells` that a solution may have, with the domains of exactly those solutions."""
    if not tables.is_consistent(domains):
        return
    if not (cells := cells & domains):
        yield (), domains
        return
    cell = next(iterate_bits(cells))
    variable, value = divmod(cell, WORD_BITS)
    other_cells, narrowed_domains = cells ^ 1 << cell, domains & tables.supports[variable][value]
    for subset, subset_domains in _iterate_compatible_subsets(tables, narrowed_domains, other_cells):
        yield (cell, *subset), subset_domains
    yield from _iterate_compatible_subsets(tables, domains ^ 1 << cell, other_cells)
