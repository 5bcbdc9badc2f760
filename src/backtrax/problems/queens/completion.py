"""A board as a model of its open rows alone, so that a large board with few of them is a small model."""

from collections.abc import Sequence
from functools import cached_property, partial

from backtrax.core.picture import Square
from backtrax.core.problem import Assignment, PathTemplate, Symmetry, SymmetryReduction, WeightedPart
from backtrax.model.constraints import all_different
from backtrax.model.model import Model
from backtrax.problems.queens.conditions import Conditions
from backtrax.problems.queens.offers import QueensOffers
from backtrax.problems.queens.presolve import FreeSquares, has_every_line, reduce_domains
from backtrax.problems.queens.symmetry import find_stabilizer, iter_row_orbits

MAX_OPEN_ROWS = 2000
MAX_PROBED_SQUARES = 2000  # with more, operations on their bitmasks are too slow
MAX_ORDERED_SOLVE_ROWS = (
    12  # with more open rows, the first board in order can be far harder to find than another
)
MAX_ORDERED_LIST_ROWS = 16  # with more, listing is much faster if the smallest domains come first
MIN_PARTITIONED_ROWS = 16  # with fewer, finding the parts takes longer than they save
MAX_PARTITIONED_ROWS = 24


class CompletionOffers(QueensOffers):
    def __init__(self, conditions: Conditions, seed: int | None = None) -> None:
        super().__init__(conditions, seed)
        self.model, self.ordered = self.build_model, self.open_row_count <= MAX_ORDERED_SOLVE_ROWS
        if not self.get_sampler():
            self.construction = self._probe_board

    def list_symmetries(self) -> list[Symmetry]:
        return [partial(self._map_assignment, symmetry) for symmetry in self._stabilizer]

    def find_reduction(self) -> SymmetryReduction | None:
        if not MIN_PARTITIONED_ROWS <= self.open_row_count <= MAX_PARTITIONED_ROWS:
            return None
        if len(self._stabilizer) == 1:
            return None
        return SymmetryReduction(self.list_symmetries(), self._list_parts)

    def build_model(self) -> Model:
        model = Model()
        queens = {row: model.variable(f"row[{row}]", columns) for row, columns in self._domains.items()}
        if len(queens) > 1:
            for slope in (0, 1, -1):
                model.add(all_different([queen + slope * row for row, queen in queens.items()]))
        return model

    def build_template(self) -> PathTemplate:
        return PathTemplate(list(map(self.conditions.given.get, range(self.conditions.n))), self._rows)

    def _probe_board(self) -> list[int] | None:
        """Return the result of a short search. If that proves the board infeasible, so is the model."""
        if sum(map(len, self._free_columns.values())) > MAX_PROBED_SQUARES:
            return None
        if has_every_line(self._free_columns):
            squares = FreeSquares(self._free_columns)
            if (queens := squares.probe_solution(self.ordered)) is not None:
                return list(map((self.conditions.given | dict(queens)).__getitem__, range(self.conditions.n)))
            if squares.is_probe_aborted:
                return None
        self._domains = {self.conditions.unassigned_rows[0]: []}
        return None

    @cached_property
    def _stabilizer(self) -> list[Symmetry]:
        return find_stabilizer(self.conditions)

    @cached_property
    def _free_columns(self) -> dict[int, list[int]]:
        if self.open_row_count > MAX_OPEN_ROWS:
            raise ValueError(
                f"this needs a full search, which takes at most {MAX_OPEN_ROWS:,} rows without a queen, "
                f"and the board has {self.open_row_count:,}"
            )
        rows, columns = self.conditions.unassigned_rows, self.conditions.unused_columns
        return {row: self.conditions.filter_columns(row, columns) for row in rows}

    @cached_property
    def _domains(self) -> dict[int, Sequence[int]]:
        """The presolved columns of each open row, in the order of the model."""
        domains = reduce_domains(self._free_columns).items()
        return dict(
            domains
            if self.open_row_count <= MAX_ORDERED_LIST_ROWS
            else sorted(domains, key=lambda item: len(item[1]))
        )

    @cached_property
    def _rows(self) -> list[int]:
        return list(self._domains)

    @cached_property
    def _assignments(self) -> dict[Square, Assignment]:
        rows = enumerate(self._domains.items())
        return {(row, column): (v, a) for v, (row, columns) in rows for a, column in enumerate(columns)}

    def _map_assignment(self, symmetry: Symmetry, variable: int, value: int) -> Assignment:
        row = self._rows[variable]
        return self._assignments[symmetry(row, self._domains[row][value])]

    def _list_parts(self) -> list[WeightedPart]:
        return [
            WeightedPart([self._assignments[queen] for queen in queens], weight)
            for queens, weight in iter_row_orbits(self.conditions.n, self._domains, self._stabilizer)
        ]
