"""Work on a board's free squares, one bit each, that is faster than building and searching its model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from backtrax.core.picture import Square
from backtrax.model.tables import iterate_bits
from backtrax.util.matching import has_complete_matching

MAX_MEAN_DOMAIN_SIZE = 12  # larger domains are seldom reduced, and take longer to check
MAX_PROBE_NODES = 1000  # about as slow as building the model
KINDS = ROW, COLUMN, DIAGONAL, ANTIDIAGONAL = range(4)

type Domains = Mapping[int, Sequence[int]]
"""The free columns of each open row."""


class FreeSquares:
    def __init__(self, domains: Domains) -> None:
        self._squares = [(r, c, r - c, r + c) for r, columns in domains.items() for c in columns]
        self._node_count = 0
        self._line_masks: list[dict[int, int]] = [defaultdict(int) for _ in KINDS]
        rows, columns, diagonals, antidiagonals = self._line_masks
        for index, (row, column, diagonal, antidiagonal) in enumerate(self._squares):
            rows[row] |= (bit := 1 << index)
            columns[column] |= bit
            diagonals[diagonal] |= bit
            antidiagonals[antidiagonal] |= bit
        self._required_lines = [*rows.values(), *columns.values()]

    @property
    def is_probe_aborted(self) -> bool:
        return self._node_count > MAX_PROBE_NODES

    def probe_solution(self, is_ordered: bool) -> list[Square] | None:
        """Return a solution, or None if there is none or `is_probe_aborted`. Requires `has_every_line`.

        It branches on the row or column with the fewest squares, or with `is_ordered` on the first row.
        """

        all_squares = (1 << len(self._squares)) - 1  # a negative mask would be copied in every `&`

        def search_lines(lines: list[int]) -> list[Square] | None:
            self._node_count += 1
            if not lines:
                return []
            if self.is_probe_aborted or not all(lines):
                return None
            for index in iterate_bits(lines[0] if is_ordered else min(lines, key=int.bit_count)):
                bit, unattacked = 1 << index, all_squares ^ self._get_attacked_squares(index)
                if (
                    queens := search_lines([line & unattacked for line in lines if not line & bit])
                ) is not None:
                    return [self._squares[index][:2], *queens]
            return None

        return search_lines(self._required_lines)

    def filter_squares(self) -> list[tuple[int, ...]]:
        """Drop each square that attacks every remaining square of another row or column, until a fixpoint."""
        remaining_mask, previous_mask = (1 << len(self._squares)) - 1, 0
        while remaining_mask != previous_mask:
            previous_mask = remaining_mask
            for line in self._required_lines:
                attackers = remaining_mask & ~line
                for index in iterate_bits(remaining_mask & line):
                    attackers &= self._get_attacked_squares(index)
                    if not attackers:
                        break
                remaining_mask ^= attackers
        return [self._squares[index] for index in iterate_bits(remaining_mask)]

    def _get_attacked_squares(self, index: int) -> int:
        rows, columns, diagonals, antidiagonals = self._line_masks
        row, column, diagonal, antidiagonal = self._squares[index]
        return rows[row] | columns[column] | diagonals[diagonal] | antidiagonals[antidiagonal]


def has_every_line(domains: Domains) -> bool:
    """Return whether each open row and each open column has a free square."""
    return all(domains.values()) and len(set[int]().union(*domains.values())) == len(domains)


def reduce_domains(domains: Domains) -> Domains:
    """Return `domains` without some columns that no solution uses, which a search could be slow to find."""
    if sum(map(len, domains.values())) > MAX_MEAN_DOMAIN_SIZE * len(domains):
        return domains
    squares = FreeSquares(domains).filter_squares()
    reduced_domains: dict[int, list[int]] = {row: [] for row in domains}
    pairs = [(ROW, COLUMN), (ROW, DIAGONAL), (ROW, ANTIDIAGONAL), (COLUMN, DIAGONAL), (COLUMN, ANTIDIAGONAL)]
    if all(
        _has_matching(squares, source_kind, target_kind, len(domains)) for source_kind, target_kind in pairs
    ):
        for row, column, _, _ in squares:
            reduced_domains[row].append(column)
    return reduced_domains


def _has_matching(squares: list[tuple[int, ...]], source_kind: int, target_kind: int, size: int) -> bool:
    """Whether `size` lines of `source_kind` can be matched to distinct lines of `target_kind`."""
    target_indexes: dict[int, int] = {}
    masks: dict[int, int] = defaultdict(int)
    for square in squares:
        masks[square[source_kind]] |= 1 << target_indexes.setdefault(square[target_kind], len(target_indexes))
    return len(masks) == size and has_complete_matching(list(masks.values()))
