"""Every combination of k of the numbers 1 to n, or of your own items."""

from collections.abc import Iterable
from typing import Any

import backtrax as bt
from backtrax.problems.display import format_items
from backtrax.problems.permutations import MAX_ITEMS, parse_items

MAX_MODEL_SIZE = 32


class Combinations(bt.Problem[Any]):
    """A path is the items chosen so far, in the order in which they were given."""

    def __init__(self, items: int | Iterable[Any], k: int) -> None:
        self.items = parse_items(items)
        self.k = bt.whole_number(k, "the number to choose", 0, MAX_ITEMS)
        self.indices = {item: i for i, item in enumerate(self.items)}
        for i, item in enumerate(self.items):
            if self.indices[item] != i:
                raise ValueError(f"the items must be distinct, but {item!r} occurs twice")

    def __repr__(self) -> str:
        return f"Combinations({self.items}, {self.k})"

    def candidates(self, path: list[Any]) -> list[Any]:
        return self.items[self.indices[path[-1]] + 1 if path else 0 :]

    def promising(self, path: list[Any], item: Any) -> bool:
        return len(self.items) - self.indices[item] >= self.k - len(path)

    def title(self) -> str:
        return bt.Phrase("Combinations", ko="조합")

    def statement(self) -> str:
        return bt.Phrase(
            "Choose {0} of the items {1}. Their order does not matter, so a path keeps the given order.",
            ko="{1} 가운데 {0}개를 고릅니다. 순서는 상관없으므로 경로는 주어진 순서를 따릅니다.",
        ).format_all(self.k, format_items(self.items))

    def reason(self, path: list[Any], item: Any) -> str:
        return bt.Phrase(f"too few items come after {item}", ko=f"{item} 뒤에 남은 항목이 부족합니다")

    def is_solution(self, path: list[Any]) -> bool:
        return len(path) == self.k

    def search_offers(self) -> bt.Offers:
        return bt.Offers(
            model=self._build_model if 0 < self.k <= min(len(self.items), MAX_MODEL_SIZE) else None
        )

    def _build_model(self) -> bt.Model:
        model, slack = bt.Model(), len(self.items) - self.k
        variables = [model.variable(f"choice[{i}]", self.items[i : i + slack + 1]) for i in range(self.k)]
        model.add(bt.pairwise(variables, lambda r, a, s, b: self.indices[b] - self.indices[a] >= s - r))
        return model
