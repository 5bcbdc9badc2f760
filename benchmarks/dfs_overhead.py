"""A user's `Problem` on the `walk` engine, beside the same rule in a plain recursion."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import backtrax as bt


class Queens(bt.Problem[int]):
    def __init__(self, n: int) -> None:
        self.n = n

    def candidates(self, path: list[int]) -> range:
        return range(self.n)

    def is_solution(self, path: list[int]) -> bool:
        return len(path) == self.n

    def promising(self, path: list[int], column: int) -> bool:
        return all(c != column and abs(c - column) != len(path) - r for r, c in enumerate(path))


class Permutations(Queens):
    """The worst case: a rule that is almost free, and a solution at every third node."""

    def promising(self, path: list[int], column: int) -> bool:
        return column not in path


def count_recursively(problem: Queens, path: list[int]) -> int:
    """Call only `promising`. The other two methods are inlined."""
    if len(path) == problem.n:
        return 1
    total = 0
    for column in range(problem.n):
        if problem.promising(path, column):
            path.append(column)
            total += count_recursively(problem, path)
            path.pop()
    return total


def _time_call(run: Callable[[], int]) -> tuple[float, int]:
    start_time = time.perf_counter()
    count = run()
    return time.perf_counter() - start_time, count


def compare_with_recursion() -> Iterator[tuple[str, float, float]]:
    """Each problem's name, with the seconds of the engine and of the recursion."""
    for problem in (Queens(10), Permutations(9)):
        runs = [
            (
                _time_call(partial(bt.count, problem, engine="walk")),
                _time_call(partial(count_recursively, problem, [])),
            )
            for _ in range(5)
        ]
        (dfs_seconds, dfs_count), (recursion_seconds, recursion_count) = map(min, zip(*runs, strict=True))
        if dfs_count != recursion_count:
            raise SystemExit(f"the engine counted {dfs_count} and the recursion {recursion_count}")
        yield f"{type(problem).__name__}({problem.n})", dfs_seconds, recursion_seconds
