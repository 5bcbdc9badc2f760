"""The GPU engines. They count the trees of the `lanes` engine on a `parallel.gpu_pool` pool."""

from backtrax.core.engine import Capability, Query
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.simd.limits import is_shallow
from backtrax.engines.table_engine import TableEngine
from backtrax.model.network import Network


class GpuEngine(TableEngine):
    capabilities = frozenset({Capability.COUNT, Capability.COUNT_ORBITS, Capability.DEVICE})

    def __init__(self, name: str) -> None:
        self.name = name

    def find_rejection_reason(self, query: Query[Network]) -> str | None:
        if super().find_rejection_reason(query) is None and (query.reduction or is_shallow(query.problem)):
            return None
        return (
            "a device takes only models whose constraints each join two variables, "
            "with up to 36 variables of up to 64 values"
        )

    def get_tree_class(self, query: Query[Network]) -> type[BitsetTree]:
        return GpuTree


class GpuTree(BitsetTree):
    """A GPU has no join kernel, so it gains nothing from large tasks."""

    efficient_depth = None
