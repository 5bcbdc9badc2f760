"""Every permutation of the numbers 1 to n, or of your own items."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import backtrax as bt
from backtrax.problems.display import format_items

MAX_ITEMS = 1000
MAX_MODEL_SIZE = 64


class Permutations(bt.Problem[Any]):
    """A path is the items so far. Equal items are interchangeable."""

    def __init__(self, items: int | Iterable[Any], length: int | None = None) -> None:
        self.remaining = Counter(parse_items(items))
        self.item_count = self.remaining.total()
        self.length = (
            self.item_count if length is None else bt.whole_number(length, "the length", 0, MAX_ITEMS)
        )

    def candidates(self, path: list[Any]) -> Iterable[Any]:
        return self.remaining.keys() if self.length <= self.item_count else ()

    def promising(self, path: list[Any], item: Any) -> bool:
        return self.remaining[item] > 0

    def title(self) -> str:
        return bt.Phrase("Permutations", ko="순열")

    def statement(self) -> str:
        return bt.Phrase(
            "Arrange {0} of the items {1} in order, using each at most once.",
            ko="{1} 가운데 {0}개를 한 번씩만 사용하여 순서대로 나열합니다.",
        ).format_all(self.length, format_items(self.remaining.elements()))

    def reason(self, path: list[Any], item: Any) -> str:
        return bt.Phrase(f"{item} is already used", ko=f"{item} 항목은 이미 사용했습니다")

    def place(self, path: list[Any], item: Any) -> None:
        self.remaining[item] -= 1

    def undo(self, path: list[Any], item: Any) -> None:
        self.remaining[item] += 1

    def is_solution(self, path: list[Any]) -> bool:
        return len(path) == self.length

    def tree_levels(self) -> bt.Levels | None:
        return bt.Levels(self.length, len(self.remaining)) if self.length <= self.item_count else None

    def search_offers(self) -> bt.Offers:
        is_all_different = 0 < self.length <= self.item_count == len(self.remaining) <= MAX_MODEL_SIZE
        return bt.Offers(model=self._build_model if is_all_different else None)

    def _build_model(self) -> bt.Model:
        model = bt.Model()
        model.add(bt.all_different(model.variables("place", self.length, list(self.remaining))))
        return model


def parse_items(items: int | Iterable[Any]) -> list[Any]:
    """4 is the numbers 1 to 4, "abc" is three letters, and "red,green" is two words."""
    if isinstance(items, str) and "," in items:
        items = [word.strip() for word in items.split(",") if word.strip()]
    if not isinstance(items, Iterable):
        items = range(1, bt.whole_number(items, "the number of items", 0, MAX_ITEMS) + 1)
    parsed_items = list(islice(items, MAX_ITEMS + 1))
    if len(parsed_items) > MAX_ITEMS:
        raise ValueError(f"there can be at most {MAX_ITEMS:,} items")
    return parsed_items
