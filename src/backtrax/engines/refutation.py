"""Proves a small, hard model infeasible on the SIMD kernel while another search looks for a solution.

The kernel exhausts a tree much faster than propagation, but its static order is poor at finding a
solution. Time slices follow the clock, yet the result is deterministic: either there is no solution,
or it is the one that the other search finds.
"""

from collections import deque
from collections.abc import Iterator
from time import monotonic

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.simd.limits import is_simd_suitable
from backtrax.model.network import Network
from backtrax.model.tabulate import can_tabulate, tabulate_network

DELAY_SECONDS = 0.05  # so that an easy model never waits for the kernel to compile
KERNEL_TIME_RATIO = 2


def interleave_refutation(search_slices: Iterator[object], network: Network, monitor: SearchMonitor) -> None:
    """Return when `search_slices` is exhausted, or when `network` is proved infeasible."""
    partial_counts, start_time, kernel_seconds = _iterate_counts(network, monitor), monotonic(), 0.0
    for _ in search_slices:
        search_seconds = monotonic() - start_time - kernel_seconds
        while kernel_seconds < KERNEL_TIME_RATIO * (search_seconds - DELAY_SECONDS):
            if (partial_count := next(partial_counts, None)) is None:
                return
            if partial_count:
                deque(search_slices, maxlen=0)
                return
            if monitor.is_due:
                monitor.poll()
            kernel_seconds = monotonic() - start_time - search_seconds


def _iterate_counts(network: Network, monitor: SearchMonitor) -> Iterator[int]:
    """Yield only zeros if and only if the kernel proves `network` infeasible."""
    if not (is_simd_suitable(network) and can_tabulate(network)):
        yield 1
        return
    tree = BitsetTree(
        tabulate_network(network, monitor), None, [variable.domain for variable in network.variables]
    )
    worker = tree.create_worker()
    for root in tree.build_root_tasks(tree.choose_variable_order(), monitor):
        yield from worker.count(root)
