"""`solve` and `count` for many instances of one model, which is prepared once."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from backtrax.core.monitor import ProgressCallback
from backtrax.core.offers import get_offers
from backtrax.core.problem import Problem, overrides_method
from backtrax.model.instances import (
    MAX_DOMAIN_SIZE,
    InstanceBatch,
    InstanceSource,
    SupportsInstance,
    merge_batches,
)
from backtrax.model.model import Model
from backtrax.model.solution import Solution
from backtrax.parallel.context import SearchContext
from backtrax.util.validation import whole_number
lazy from backtrax.parallel.instances import NO_LIMIT, solve_batches

type Problems = InstanceSource | Iterable[Problem[Any]]


def solve_each(
    problems: Problems,
    *,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
) -> Generator[Any]:
    """Yield a solution or None for each of `problems`, lazily and in order.

    `problems` is the result of `Sudoku.read` or `instances`, or any iterable of `Sudoku` objects.
    """
    batches, context = _iterate_batches(problems), SearchContext(threads, timeout, progress, engine)
    decode = problems.build_solution if isinstance(problems, InstanceSource) else InstanceBatch.decode_record
    return (
        decode(batch, records[start : start + batch.width]) if count else None
        for batch, (records, counts) in solve_batches(batches, context, 1)
        for start, count in zip(range(0, len(records), batch.width), counts, strict=True)
    )


def count_each(
    problems: Problems,
    *,
    limit: int | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    progress: ProgressCallback | None = None,
    engine: str | None = None,
) -> Generator[int]:
    """Yield the solution count of each of `problems`, up to `limit`. A `limit` of 2 tests uniqueness."""
    limit = NO_LIMIT if limit is None else whole_number(limit, "limit", 1, NO_LIMIT)
    batches, context = _iterate_batches(problems), SearchContext(threads, timeout, progress, engine)
    return (count for _, result in solve_batches(batches, context, limit) for count in result.counts)


def instances(model: Model, givens: Iterable[Mapping[Any, Any]]) -> InstanceSource:
    """Return one instance of `model` per mapping in `givens`, from variables or their names to values."""
    if not isinstance(model, Model):
        raise TypeError(f"instances takes a bt.Model, not {type(model).__name__}")
    return _ModelInstances(model, givens)


class _ModelInstances(InstanceSource):
    def __init__(self, model: Model, givens: Iterable[Mapping[Any, Any]]) -> None:
        self._model, self._network, self._givens = model, model.build_network(), givens
        if self._network.objective or not self._network.variables:
            raise ValueError("instances takes a model that has variables and no objective")
        for variable in self._network.variables:
            if not 0 < (size := len(variable.domain)) <= MAX_DOMAIN_SIZE:
                raise ValueError(
                    f"instances takes variables of 1 to {MAX_DOMAIN_SIZE} values, but {variable} has {size:,}"
                )

    def __repr__(self) -> str:
        return f"<Instances of {self._model!r}>"

    def iterate_batches(self) -> Iterator[InstanceBatch]:
        return merge_batches(
            InstanceBatch(self._network, self._encode_record(givens)) for givens in self._givens
        )

    def build_problem(self, instance: InstanceBatch) -> Model:
        model, pairs = copy(self._model), zip(self._network.variables, instance.givens, strict=True)
        givens = [variable.is_in([variable.domain[code - 1]]) for variable, code in pairs if code]
        model.constraints = [*model.constraints, *givens]
        return model

    def build_solution(self, batch: InstanceBatch, record: bytes | bytearray) -> Solution:
        return Solution(self._network, batch.decode_record(record))

    def _encode_record(self, givens: Mapping[Any, Any]) -> bytes:
        if not isinstance(givens, Mapping):
            raise TypeError(f"an instance is a dict from variables to their values, not {givens!r}")
        record = bytearray(len(self._network.variables))
        for key, value in givens.items():
            variable, *other_variables = self._model.resolve_variables(key)
            if other_variables or value not in variable.domain:
                raise ValueError(f"{value!r} is not a value of {key}")
            record[variable.position] = variable.domain.index(value) + 1
        return bytes(record)


def _iterate_batches(problems: Problems) -> Iterator[InstanceBatch]:
    if isinstance(problems, InstanceSource):
        return problems.iterate_batches()
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise TypeError(f"expected an iterable of problems, such as bt.Sudoku.read(file), not {problems!r}")
    return merge_batches(map(_get_instance, problems))


def _get_instance(problem: Problem[Any]) -> InstanceBatch:
    offers = get_offers(problem) if isinstance(problem, Problem) else None
    if not isinstance(offers, SupportsInstance) or overrides_method(problem, "cost"):
        raise TypeError(f"{problem!r} is not an instance of a shared model: use solve or count on it")
    return offers.get_instance()
