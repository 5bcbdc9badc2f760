"""Subsets with a given sum: `backtrax list examples/subsets.py:Subsets [0,3,5,8] 8`."""

import backtrax as bt


class Subsets(bt.Problem[int]):
    """A path is some of the numbers, in increasing order. None of them may be negative."""

    extend_solutions = True  # with a total of 0, both [] and [0] are solutions

    def __init__(self, numbers: list[int], total: int) -> None:
        self.numbers, self.total = sorted(set(numbers)), total

    def candidates(self, path: list[int]) -> list[int]:
        return [number for number in self.numbers if not path or number > path[-1]]

    def promising(self, path: list[int], number: int) -> bool:
        return sum(path) + number <= self.total

    def is_solution(self, path: list[int]) -> bool:
        return sum(path) == self.total
