"""The shortest round trip: `backtrax solve examples/salesman.py:Tour --json`."""

import math
from collections.abc import Sequence
from itertools import pairwise

import backtrax as bt

TOWNS = ((0, 0), (8, 3), (1, 5), (6, 0), (4, 6), (3, 1), (9, 7))


class Tour(bt.Problem[int]):
    """A path is the towns in the order of the visits, starting from town 0."""

    def __init__(self, towns: Sequence[tuple[float, float]] = TOWNS) -> None:
        self.towns = towns

    def candidates(self, path: list[int]) -> Sequence[int]:
        return range(len(self.towns)) if path else [0]

    def promising(self, path: list[int], town: int) -> bool:
        return town not in path

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == len(self.towns)

    def cost(self, path: list[int]) -> float:
        return sum(math.dist(self.towns[a], self.towns[b]) for a, b in pairwise([*path, 0]))

    def bound(self, path: list[int]) -> float:
        return self.cost(path)  # by the triangle inequality, more towns cannot shorten the tour
