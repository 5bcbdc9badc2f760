"""Many solutions in one byte string, as the native engines produce them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import getitem
from typing import Any, NamedTuple

from backtrax.core.problem import PathTemplate

MAX_EXPANDED_WIDTH = 64  # a batch of longer paths would take too much memory
ROWS_PER_CHUNK = 256  # allocating thousands of lists at once would trigger the garbage collector


class SolutionBatch(NamedTuple):
    data: bytes
    """One record per solution: for each variable, the index of its value in `domains`, at most 63."""

    domains: Sequence[Sequence[Any]]
    fraction_done: float

    @property
    def width(self) -> int:
        return len(self.domains)

    def iterate_paths(self) -> Iterator[list[Any]]:
        table: Any = memoryview(self.data).cast("B", (len(self.data) // self.width, self.width))
        starts = range(0, len(table), ROWS_PER_CHUNK)
        rows = chain.from_iterable(table[start : start + ROWS_PER_CHUNK].tolist() for start in starts)
        if all(domain == range(len(domain)) for domain in self.domains):
            return rows
        domains = list(map(tuple, self.domains))  # indexing a range is several times slower
        return (list(map(getitem, domains, row)) for row in rows)


type SolutionStream = Iterator[SolutionBatch | list[Any]]
"""Solutions in order, each item being a batch or a single path."""


def expand_solutions(template: PathTemplate, stream: SolutionStream) -> SolutionStream:
    """Insert the fixed steps of `template` into each solution of `stream`."""
    width = len(template.path)
    for item in stream:
        if not isinstance(item, SolutionBatch):
            yield template.expand(item)
        elif width > MAX_EXPANDED_WIDTH:
            yield from map(template.expand, item.iterate_paths())
        else:  # a fixed step becomes a variable with a single value, at index 0
            data = bytearray(len(item.data) // item.width * width)
            domains: list[Sequence[Any]] = [[value] for value in template.path]
            for variable, step in enumerate(template.indexes):
                data[step::width] = item.data[variable :: item.width]
                domains[step] = item.domains[variable]
            yield SolutionBatch(bytes(data), domains, item.fraction_done)
