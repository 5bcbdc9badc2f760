"""Plans the enumeration of solutions."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import islice
from operator import getitem
from typing import Any
lazy from hashlib import blake2b

from backtrax.core.engine import Capability, Engine, Query
from backtrax.core.offers import SupportsSampling, SupportsTemplate
from backtrax.core.problem import Symmetry
from backtrax.core.solution_batch import SolutionBatch, SolutionStream, expand_solutions
from backtrax.model.network import Network
from backtrax.model.solution import Solution
from backtrax.planner.request import SearchRequest

MAX_CONSECUTIVE_DUPLICATES = 20  # among samples; after that, few solutions can be left


def iterate_solutions(request: SearchRequest, unique: bool = False) -> Generator[Any]:
    """Reject bad arguments now, but search only when the first solution is requested."""
    paths = iterate_paths(request, iterate_batches(request, unique))
    if isinstance(network := request.feasibility_problem, Network):
        return (Solution(network, path, request.over) for path in paths)
    return paths


def has_multiple_solutions(request: SearchRequest) -> bool:
    return len(list(islice(iterate_solutions(request), 2))) == 2


def iterate_batches(request: SearchRequest, unique: bool = False) -> SolutionStream:
    if request.infeasibility_reason:
        return iter(())
    if request.context.requested_engine:
        request.prepare_long_search()
    engines, context = request.select_engines(request.create_query(Capability.LIST)), request.context
    stream = _run_search(request, iter([next(engines)]) if context.requested_engine else engines)
    if unique:
        return _keep_representatives(request, iterate_paths(request, stream), request.get_symmetries())
    sampler = request.offers.get_sampler() if isinstance(request.offers, SupportsSampling) else None
    if sampler and not context.requested_engine:
        context.record_engine("construction")
        return _prepend_samples(sampler(context.monitor), iterate_paths(request, stream))
    return stream


def iterate_paths(request: SearchRequest, stream: SolutionStream) -> Generator[list[Any]]:
    monitor = request.context.monitor
    for item in stream:
        if not isinstance(item, SolutionBatch):
            yield item
            continue
        for path in item.iterate_paths():
            if monitor.is_due:
                monitor.poll(item.fraction_done)
            yield path


def _run_search(request: SearchRequest, engines: Iterator[tuple[Engine[Any], Query[Any]]]) -> SolutionStream:
    if (paths := request.list_few_solutions()) is not None:
        yield from paths
        return
    engine, query = next(engines)
    stream = engine.iterate_solutions(query)
    if engine.requires_model and isinstance(request.offers, SupportsTemplate):
        stream = expand_solutions(request.offers.build_template(), stream)
    if request.equivalent:
        stream = map(request.equivalent.decode_path, iterate_paths(request, stream))
    if engine.requires_model and request.verifier:
        stream = request.verifier.verify_stream(stream)
    yield from stream


def _keep_representatives(
    request: SearchRequest, all_paths: Iterable[list[Any]], symmetries: Sequence[Symmetry]
) -> Iterator[list[Any]]:
    """Yield the paths that are the lexicographic minimum of their orbit."""
    variables = request.network.variables if request.network else ()
    steps = (
        request.offers.build_template().indexes
        if isinstance(request.offers, SupportsTemplate)
        else range(len(variables))
    )
    # For each symmetry, the image of each value of each variable, as an integer that sorts like the pair.
    identity, *other_tables = (
        [
            {value: _encode_assignment(*symmetry(v, a)) for a, value in enumerate(variable.domain)}
            for v, variable in enumerate(variables)
        ]
        for symmetry in symmetries
    )
    for path in all_paths:
        values = [path[step] for step in steps]
        assignments = list(map(getitem, identity, values))
        for table in other_tables:
            if sorted(map(getitem, table, values)) < assignments:
                break
        else:
            yield path


def _encode_assignment(variable: int, value: int) -> int:
    return variable << 16 | value


def _prepend_samples(samples: Iterable[Sequence[Any]], all_paths: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """Yield each solution once. `all_paths` is not started while `samples` keeps producing new ones."""
    seen_solutions: set[bytes] = set()
    duplicate_count = 0
    for path in map(list, samples):
        if (digest := _hash_path(path)) not in seen_solutions:
            seen_solutions.add(digest)
            duplicate_count = 0
            yield path
        elif (duplicate_count := duplicate_count + 1) == MAX_CONSECUTIVE_DUPLICATES:
            break
    yield from (path for path in all_paths if not seen_solutions or _hash_path(path) not in seen_solutions)


def _hash_path(path: list[Any]) -> bytes:
    return blake2b(repr(path).encode(), digest_size=16).digest()
