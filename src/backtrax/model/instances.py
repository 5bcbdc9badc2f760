"""Many problems that share one model and differ only in their givens, such as the puzzles in a file.

instance  one such problem
record    one byte per variable: 0 if it is unassigned, or else 1 plus the index of its value
batch     the concatenated records of some instances
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable
lazy from array import array

from backtrax.core.offers import OfferProtocolType
from backtrax.core.problem import Problem
from backtrax.model.model import Model
from backtrax.model.network import Network

MAX_DOMAIN_SIZE = 255
BATCH_BYTES = 1 << 18
UNSOLVED = -1
"""The count of an instance on which an engine reached its failure limit."""

NO_SOLUTION = "no solution"
"""The output line of an infeasible instance, which keeps the other lines aligned with the input."""


class Notation(NamedTuple):
    """The text format of a solution, for a model whose variables all have the same domain."""

    symbols: Sequence[str]
    """By value index."""

    columns: int

    @property
    def separator(self) -> str:
        return "" if all(len(symbol) == 1 for symbol in self.symbols) else " "


class InstanceBatch(NamedTuple):
    network: Network
    givens: bytes
    notation: Notation | None = None

    @property
    def width(self) -> int:
        return len(self.network.variables)

    @property
    def size(self) -> int:
        return len(self.givens) // self.width

    def slice_instances(self, start: int, size: int = 1) -> InstanceBatch:
        return self._replace(givens=self.givens[start * self.width : (start + size) * self.width])

    def decode_record(self, record: bytes | bytearray) -> list[Any]:
        return [
            variable.domain[code - 1] for variable, code in zip(self.network.variables, record, strict=True)
        ]


class BatchResult(NamedTuple):
    solutions: bytearray
    """For each instance, the record of its first solution, or zeros."""

    counts: array[int]


@runtime_checkable
class SupportsInstance(Protocol, metaclass=OfferProtocolType):
    """Implemented by the `Offers` of a problem that is an instance of a shared model."""

    def get_instance(self) -> InstanceBatch: ...


class InstanceSource(ABC):
    """A lazy sequence of instances."""

    @abstractmethod
    def iterate_batches(self) -> Iterator[InstanceBatch]:
        """Yield non-empty batches. Bad input raises only after every instance before it is yielded."""

    @abstractmethod
    def build_problem(self, instance: InstanceBatch) -> Problem[Any] | Model:
        """Return a batch of size 1 as a standalone problem."""

    def build_solution(self, batch: InstanceBatch, record: bytes | bytearray, /) -> Any:
        """Return `record` in the form that `solve` would."""
        return batch.decode_record(record)

    def __iter__(self) -> Iterator[Any]:
        for batch in self.iterate_batches():
            yield from map(self.build_problem, map(batch.slice_instances, range(batch.size)))


def merge_batches(batches: Iterable[InstanceBatch]) -> Iterator[InstanceBatch]:
    """Concatenate consecutive batches with the same network and notation, up to `BATCH_BYTES`."""
    pending: list[InstanceBatch] = []
    byte_count = 0

    def flush_pending() -> Iterator[InstanceBatch]:
        nonlocal pending, byte_count
        if pending:
            yield pending[0]._replace(givens=b"".join([instance.givens for instance in pending]))
        pending, byte_count = [], 0

    try:
        for batch in batches:
            if pending and (batch.network is not pending[0].network or batch.notation != pending[0].notation):
                yield from flush_pending()
            pending.append(batch)
            if (byte_count := byte_count + len(batch.givens)) >= BATCH_BYTES:
                yield from flush_pending()
    except ValueError:
        yield from flush_pending()
        raise
    yield from flush_pending()
