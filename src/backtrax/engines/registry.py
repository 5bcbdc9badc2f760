"""Every engine, and the matching of a query to their capabilities."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from backtrax.core.engine import Capability, Engine, Query, UnsupportedProblemError
from backtrax.engines.compiled.engine import CompiledEngine
from backtrax.engines.construction import ConstructionEngine
from backtrax.engines.cp.engine import PropagationEngine
from backtrax.engines.dfs_tree import DfsEngine
from backtrax.engines.exact_cover.engine import ExactCoverEngine
from backtrax.engines.gpu.engine import GpuEngine
from backtrax.engines.simd_engine import SimdEngine
from backtrax.engines.table_engine import TableEngine
from backtrax.model.network import Network

_IN_ORDER_OF_PREFERENCE: list[Engine[Any]] = [
    ConstructionEngine(),
    ExactCoverEngine(),
    SimdEngine(),
    TableEngine(),
    GpuEngine("cuda"),
    GpuEngine("opencl"),
    PropagationEngine(),
    CompiledEngine(),
    DfsEngine(),
]
ENGINES = {engine.name: engine for engine in _IN_ORDER_OF_PREFERENCE}


def select_engines(
    query: Query[Any],
    get_network: Callable[[], Network | None],
    name: str | None,
    uses_device: bool = False,
) -> Iterator[tuple[Engine[Any], Query[Any]]]:
    """Yield the engine `name`, or else all suitable engines, best first, each with its form of `query`.

    `get_network` is called only for an engine that needs a model. Raises if there is nothing to yield.
    """
    engines, error = _match_capabilities(name, query.operation, query.over is not None, uses_device)
    has_match = False
    for engine in engines:
        problem = get_network() if engine.requires_model else query.problem
        engine_query = query._replace(problem=problem)
        if problem is None:
            reason: str | None = "it needs a Model, or a Problem whose search_offers has one"
        elif not (name or uses_device or engine.is_preferred(engine_query)):
            continue
        elif (reason := engine.find_rejection_reason(engine_query)) is None:
            has_match = True
            yield engine, engine_query
            continue
        error = f"engine={engine.name!r} cannot {query.operation.value} for this problem: {reason}"
    if not has_match:
        raise UnsupportedProblemError(error)


@cache
def _match_capabilities(
    name: str | None, operation: Capability, is_projected: bool, uses_device: bool
) -> tuple[list[Engine[Any]], str]:
    """Return the engines that have the required capabilities, and the error to report if none is chosen."""
    required_capabilities = (
        [operation] + [Capability.PROJECT] * is_projected + [Capability.DEVICE] * uses_device
    )
    if name and (
        missing_capabilities := [
            capability for capability in required_capabilities if capability not in ENGINES[name].capabilities
        ]
    ):
        return [], f"engine={name!r} cannot {missing_capabilities[0].value}"
    engines = [ENGINES[name]] if name else ENGINES.values()
    error = f"no engine can {' and '.join(capability.value for capability in required_capabilities)}"
    return [engine for engine in engines if engine.capabilities.issuperset(required_capabilities)], error
