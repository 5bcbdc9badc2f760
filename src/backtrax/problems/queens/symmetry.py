"""The eight rotations and reflections of a board, and how they divide a count."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import product

from backtrax.core.picture import Square
from backtrax.core.problem import Symmetry, WeightedPart
from backtrax.problems.queens.board import get_lines
from backtrax.problems.queens.conditions import Conditions


def list_symmetries(n: int) -> list[Symmetry]:
    return [partial(_transform_square, n, *motion) for motion in product((False, True), range(4))]


def _transform_square(n: int, is_reflected: bool, quarter_turns: int, row: int, column: int) -> Square:
    if is_reflected:
        column = n - 1 - column
    for _ in range(quarter_turns):
        row, column = column, n - 1 - row
    return row, column


def _map_compatible(squares: Collection[Square]) -> dict[Square, set[Square]]:
    """A square is compatible with itself, because one queen serves both lines that cross there."""
    lines = {square: get_lines(*square) for square in squares}
    return {a: {b for b in lines if a == b or lines[a].isdisjoint(lines[b])} for a in lines}


def iter_symmetric_parts(n: int) -> Iterator[WeightedPart]:
    """Yield one placement of the queens of the middle rows and columns for each orbit of such placements.

    Those lines map onto each other under all eight symmetries. So do the edges, but the middle queens attack
    more squares, which leaves a tree 2.5 times smaller.
    """
    middle = (n - 1) // 2
    for part in _iter_ring_orbits(n, middle):
        if n % 2 and (middle, middle) in part.givens:
            # A queen in the center keeps every symmetry, so the next lines out must break them.
            for queens, weight in _iter_ring_orbits(n, middle - 1):
                yield WeightedPart((*queens, (middle, middle)), weight)
        else:
            yield part


def _iter_ring_orbits(n: int, row: int) -> Iterator[WeightedPart]:
    """Yield the orbits of the ways to put a queen on `row` and on each of its three rotations.

    A placement is four offsets along those lines. A quarter turn shifts the four cyclically, and a reflection
    reverses both their order and each line. The least of the eight images represents the orbit.
    """
    lines = [[_transform_square(n, False, turns, row, offset) for offset in range(n)] for turns in range(4)]
    compatible_masks = _map_compatible([square for line in lines for square in line])

    def list_offsets(line: int, minimum: int, allowed: set[Square]) -> list[int]:
        return [offset for offset in range(minimum, n - minimum) if lines[line][offset] in allowed]

    last_index = n - 1
    for a in range((n + 1) // 2):
        after_a = compatible_masks[lines[0][a]]
        for b in list_offsets(1, a, after_a):
            after_b = after_a & compatible_masks[lines[1][b]]
            for c in list_offsets(2, a, after_b):
                for d in list_offsets(3, a, after_b & compatible_masks[lines[2][c]]):
                    rotated_offsets, reflected_offsets = (
                        (a, b, c, d) * 2,
                        (last_index - a, last_index - d, last_index - c, last_index - b) * 2,
                    )
                    orbit = {
                        cycle[turns : turns + 4]
                        for cycle in (rotated_offsets, reflected_offsets)
                        for turns in range(4)
                    }
                    if rotated_offsets[:4] == min(orbit):
                        yield WeightedPart((lines[0][a], lines[1][b], lines[2][c], lines[3][d]), len(orbit))


def find_stabilizer(conditions: Conditions) -> list[Symmetry]:
    """Return the symmetries that preserve the given queens, blocked squares and excluded diagonals."""
    n, placed_queens = conditions.n, set(conditions.placed)
    segments = {_get_endpoints(n, index, -1) for index in conditions.diagonals}
    segments |= {_get_endpoints(n, index, 1) for index in conditions.antidiagonals}
    return [
        symmetry
        for symmetry in list_symmetries(n)
        if all(symmetry(*queen) in placed_queens for queen in placed_queens)
        and all(conditions.is_blocked(*symmetry(*square)) for square in conditions.blocked)
        and all(frozenset(symmetry(*end) for end in segment) in segments for segment in segments)
    ]


def _get_endpoints(n: int, index: int, slope: int) -> frozenset[Square]:
    """Return the ends of the diagonal where `row + slope * column == index`."""
    top_row = max(0, index if slope < 0 else index - (n - 1))
    bottom_row = min(n - 1, index + n - 1 if slope < 0 else index)
    return frozenset((row, slope * (index - row)) for row in (top_row, bottom_row))


def iter_row_orbits(
    n: int, domains: Mapping[int, Sequence[int]], symmetries: Sequence[Symmetry]
) -> Iterator[tuple[list[Square], int]]:
    """Yield one way to fill a middle row and its images for each orbit of such ways, with its size."""
    row = min(domains, key=lambda row: (2 * row == n - 1, abs(2 * row - (n - 1))))
    lines = list({frozenset(image(row, column) for column in domains[row]): None for image in symmetries})
    squares = sorted(frozenset().union(*lines))
    compatible_masks = _map_compatible(squares)
    images = [{square: symmetry(*square) for square in squares}.__getitem__ for symmetry in symmetries]

    def iter_placements(queens: list[Square], allowed_squares: set[Square]) -> Iterator[list[Square]]:
        if len(queens) == len(lines):
            yield sorted(set(queens))
        else:
            for queen in sorted(allowed_squares & lines[len(queens)]):
                yield from iter_placements([*queens, queen], allowed_squares & compatible_masks[queen])

    for queens in iter_placements([], set(squares)):
        if all(queens <= sorted(map(image, queens)) for image in images):
            yield queens, len({frozenset(map(image, queens)) for image in images})
