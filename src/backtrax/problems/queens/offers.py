"""The `Offers` base class for all boards, with or without conditions."""

from functools import partial

from backtrax.core.offers import BoardOffers, Sampler
from backtrax.problems.queens.conditions import Conditions
from backtrax.problems.queens.construction import sample_boards

MAX_LIST_ROWS = 128  # with more open rows, random sampling is faster than a search


class QueensOffers(BoardOffers):
    def __init__(self, conditions: Conditions, seed: int | None) -> None:
        super().__init__(conditions.n)
        self.conditions, self.seed = conditions, seed
        self.open_row_count = conditions.n - len(conditions.given)

    def find_infeasibility(self) -> str | None:
        contradiction = self.conditions.contradiction
        return f"of the given queens, counted from 0, {contradiction}" if contradiction else None

    def get_sampler(self) -> Sampler | None:
        if self.seed is None and self.open_row_count <= MAX_LIST_ROWS:
            return None
        return partial(sample_boards, self.conditions, self.seed or 0)
