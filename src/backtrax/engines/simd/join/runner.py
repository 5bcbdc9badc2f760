"""Counts tasks on the join kernel."""

import ctypes
import math
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from backtrax.codegen.object_code import NativeFunctions
from backtrax.engines.bitset_task import BitsetTask
from backtrax.engines.simd.compiler import compile_functions
from backtrax.engines.simd.join.kernel import emit_join_kernel
from backtrax.engines.simd.join.layout import HALF_SIZE, NEXT_SET, get_workspace_size
from backtrax.engines.simd.limits import LANE_BITS, JoinOverflowError, TaskShape
from backtrax.engines.simd.targets.base import ShuffleTarget
from backtrax.model.tables import SupportTables, iterate_bits
from backtrax.util.memory import allocate_private_memory

NODE_LIMIT = 8 << 20  # 32 MB for each thread
STEP_LIMIT = 1_000_000
"""The step limit of one call, which takes a few milliseconds."""


class JoinRunner:
    """`supports` is the result of `pack_supports(tables)`."""

    def __init__(
        self,
        tables: SupportTables,
        supports: bytes,
        target: ShuffleTarget,
        functions: NativeFunctions | None = None,
        node_limit: int = NODE_LIMIT,
    ) -> None:
        self._tables, self._supports, self._node_limit = tables, supports, node_limit
        self.step_limit = STEP_LIMIT
        self._functions = functions or compile_functions(target, emit_join_kernel, target)
        memory = allocate_private_memory(get_workspace_size(node_limit), uses_huge_pages=True)
        self._workspace = (ctypes.c_uint64 * (len(memory) // 8)).from_buffer(memory)
        self._bisect = lru_cache(maxsize=1024)(partial(bisect_variables, tables))

    def count(self, task: BitsetTask, shape: TaskShape) -> Iterator[int]:
        """Yield partial counts, whose sum is the task's unweighted count. Overflow is raised before any."""
        if not shape.fits_join(self._tables):
            raise ValueError(f"a join needs a permutation, not the domains {shape.domains}")
        domains = dict(zip(task.unassigned, shape.domains, strict=True))
        slots = [*_repeat_last_item(half, HALF_SIZE) for half in self._bisect(task.unassigned)]
        values = _repeat_last_item(list(iterate_bits(shape.union)), LANE_BITS)
        words = len(self._tables), len(domains), *slots, *map(domains.get, slots), *values
        packed_task = struct.pack(f"<{len(words)}Q", *words)
        if not self._functions["prepare"](self._workspace, self._supports, packed_task, self._node_limit):
            raise JoinOverflowError
        yield 0
        while self._workspace[NEXT_SET] < 1 << len(domains):
            yield self._functions["join"](self._workspace, self.step_limit)


def bisect_variables(tables: SupportTables, variables: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return two halves with weak constraints between them, which keeps the lists short.

    The first half grows from the least constrained variable. Each half starts next to the other one.
    """
    tightness = {
        variable: {other: -math.log(tables.pass_rates[variable].get(other) or 1) for other in variables}
        for variable in variables
    }
    order = [min(variables, key=lambda variable: round(sum(tightness[variable].values()), 6))]
    scores = {variable: 0.0 for variable in variables if variable != order[0]}
    while scores:
        scores = {variable: score + tightness[order[-1]][variable] for variable, score in scores.items()}
        order.append(max(scores, key=scores.__getitem__))
        del scores[order[-1]]
    middle = len(order) // 2
    return order[:middle][::-1], order[middle:]


def _repeat_last_item(items: list[int], size: int) -> list[int]:
    return items + items[-1:] * (size - len(items))
