"""A subset of the numbers that adds up to a target."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

import backtrax as bt
from backtrax.problems.display import format_items
lazy from backtrax.formats.items import parse_numbers, read_numbers

MAX_NUMBERS, MAX_MAGNITUDE = 10_000, 10**100
MAX_TEXTBOOK_SIZE = 16  # so few numbers get only the textbook's pruning, which is easier to explain
MAX_TABULATED_SUMS = 1 << 20


class Number(int):
    """A number on a path, with its index and the part of the target that remains after it."""

    index: int
    remaining: int


class SubsetSum(bt.Problem[Number]):
    """A path is the numbers taken so far, largest first."""

    extend_solutions = True

    def __init__(self, target: int, numbers: Iterable[int]) -> None:
        self.target = bt.whole_number(target, "the target", -MAX_MAGNITUDE, MAX_MAGNITUDE)
        self.numbers = [bt.whole_number(n, "each number", -MAX_MAGNITUDE, MAX_MAGNITUDE) for n in numbers]
        bt.whole_number(len(self.numbers), "the count of numbers", 0, MAX_NUMBERS)
        self.numbers.sort(key=abs, reverse=True)
        self._sums = _SuffixSums(self.numbers)

    def candidates(self, path: list[Number]) -> Iterator[Number]:
        start, remaining_sum = (path[-1].index + 1, path[-1].remaining) if path else (0, self.target)
        for index in range(start, len(self.numbers)):
            number = Number(self.numbers[index])
            number.index, number.remaining = index, remaining_sum - number
            yield number

    def promising(self, path: list[Number], number: Number) -> bool:
        return self._sums.can_reach(number.remaining, number.index + 1)

    def title(self) -> str:
        return bt.Phrase("Subset sum", ko="부분집합의 합")

    def statement(self) -> str:
        return bt.Phrase(
            "Choose some of the numbers {1} that add up to {0}.",
            ko="{1} 가운데 몇 개를 골라 합을 {0}(으)로 만듭니다.",
        ).format_all(self.target, format_items(self.numbers))

    def reason(self, path: list[Number], number: Number) -> str:
        if (excess := -number.remaining) > 0 == self._sums.minimums[0]:
            return bt.Phrase(
                f"the sum would be {excess} over the target", ko=f"합이 목표보다 {excess}만큼 커집니다"
            )
        return bt.Phrase(
            f"the numbers after {number} cannot make the remaining {number.remaining}",
            ko=f"{number} 뒤의 수로는 남은 {number.remaining}만큼을 채울 수 없습니다",
        )

    def is_solution(self, path: list[Number]) -> bool:
        return (path[-1].remaining if path else self.target) == 0

    def search_offers(self) -> bt.Offers:
        return _SubsetSumOffers(self.target, self._sums)


class _SuffixSums:
    """What the subsets of each suffix of `numbers` can add up to."""

    def __init__(self, numbers: list[int]) -> None:
        self.numbers = numbers
        self.maximums = _fold_suffixes(operator.add, [max(n, 0) for n in numbers])
        self.minimums = _fold_suffixes(operator.add, [min(n, 0) for n in numbers])
        self.divisors = _fold_suffixes(math.gcd, numbers)

    def can_reach(self, total: int, start: int) -> bool:
        """Whether some subset of `numbers[start:]` may add up to `total`."""
        table_start, last_starts = self._table
        if start >= table_start:
            return last_starts.get(total, -1) >= start
        return (
            self.minimums[start] <= total <= self.maximums[start] and total % (self.divisors[start] or 1) == 0
        )

    @cached_property
    def _table(self) -> tuple[int, dict[int, int]]:
        """Meet in the middle: an index, and each subset sum from there on with its last possible start."""
        start, last_starts = len(self.numbers), {0: len(self.numbers)}
        budget = min(2 ** (start // 2), MAX_TABULATED_SUMS) if start > MAX_TEXTBOOK_SIZE else 0
        while start and (budget := budget - len(last_starts)) > 0:
            start -= 1
            last_starts = dict.fromkeys(map(self.numbers[start].__add__, last_starts), start) | last_starts
        return start, last_starts


class _IndexedSubsetSum(bt.Problem[tuple[int, int]]):
    """A step is the `index` and the `remaining` of a `Number`, which the compiler cannot represent."""

    extend_solutions = True

    def __init__(self, target: int, sums: _SuffixSums) -> None:
        self._target, self._sums = target, sums

    def candidates(self, path: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Yield only the promising steps, and stop once the numbers that are left cannot make the rest."""
        sums = self._sums
        last_index, remaining_sum = path[-1] if path else (-1, self._target)
        for index in range(last_index + 1, len(sums.numbers)):
            if sums.can_reach(remaining_sum - sums.numbers[index], index + 1):
                yield index, remaining_sum - sums.numbers[index]
            if not sums.can_reach(remaining_sum, index + 1):
                return

    def is_solution(self, path: list[tuple[int, int]]) -> bool:
        return (path[-1][1] if path else self._target) == 0


class _SubsetSumOffers(bt.Offers):
    def __init__(self, target: int, sums: _SuffixSums) -> None:
        super().__init__()
        self._target, self._sums = target, sums

    def build_equivalent(self) -> _IndexedSubsetSum:
        return _IndexedSubsetSum(self._target, self._sums)

    def decode_path(self, path: list[tuple[int, int]]) -> list[int]:
        return [self._sums.numbers[index] for index, _ in path]


def _fold_suffixes(combine: Callable[[int, int], int], numbers: list[int]) -> list[int]:
    return list(accumulate(reversed(numbers), combine, initial=0))[::-1]


def subset_sum(target: str, number_or_file: str, *others: str, header: str | None = None) -> SubsetSum:
    """Take the target, and then the numbers or a file of them."""
    if not re.fullmatch(r"[-+]?\d{1,100}", target):
        raise ValueError(f"the target comes first and is an integer, as in 21 5 6 10 11 16, not {target!r}")
    if others or re.fullmatch(r"[-+\[]*\d[-+\d\s,;.\]]*", number_or_file):
        return SubsetSum(int(target), parse_numbers(" ".join([number_or_file, *others])))
    return SubsetSum(int(target), read_numbers(number_or_file, header))
