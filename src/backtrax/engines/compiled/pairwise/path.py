"""A stand-in for every path of one length.

If pure code returns without reading an element, its result is the same for all those paths. If it reads
only element r, running it for each value of r covers them all.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn


class ProofFailure(BaseException):
    """The code may not be pairwise. It is no `Exception`, so that only the prover catches it."""


class ElementRead(BaseException):
    def __init__(self, index: int) -> None:
        self.index = index


class SymbolicPath:
    """The elements of a path at `indexes`. Reading one that is not in `assumed` raises `ElementRead`.

    An operation of `list` that is missing here raises an exception, which also ends the proof.
    """

    __slots__ = ("assumed", "indexes")

    def __init__(self, indexes: range, assumed: dict[int, Any]) -> None:
        self.indexes, self.assumed = indexes, assumed

    def __len__(self) -> int:
        return len(self.indexes)

    def __getitem__(self, key: Any) -> Any:
        index = self.indexes[key]
        if isinstance(index, range):
            return SymbolicPath(index, self.assumed)
        if index not in self.assumed:
            raise ElementRead(index)
        return self.assumed[index]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | SymbolicPath):
            raise ProofFailure
        return len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> NoReturn:
        raise ProofFailure

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes `isinstance` and class patterns answer as for a list."""
        return list


Sequence.register(SymbolicPath)  # for sequence patterns
