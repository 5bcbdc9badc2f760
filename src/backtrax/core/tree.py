"""The search tree through which an engine gets threads, checkpoints, shards, clusters and estimates.

tree        all solutions of one problem, as one engine searches them
task        a subtree, as plain data with a weight; it has the same meaning on every machine
worker      the state that one thread needs to split and count tasks
time slice  at most about 20 ms of search, after which an engine returns control to Python
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import Any, Protocol, runtime_checkable

from backtrax.core.monitor import SearchMonitor

MAX_EFFICIENT_TASK_SECONDS = 0.06
"""How long a task at the `efficient_depth` of a `CoarseTree` may take before it is better split."""


class TreeWorker[Task](Protocol):
    """Construction and `split` must be fast: defer expensive initialization to the first `count`."""

    def split(self, task: Task) -> list[Task] | None:
        """Return subtasks whose counts sum to that of `task`, in the same order on every machine.

        An empty list means that `task` has no solution, and None that it cannot be split.
        """

    def count(self, task: Task) -> Iterator[int]:
        """Yield one partial count per time slice. Their sum is the weighted count of `task`.

        The caller may abandon the iterator, and then split or count any other task.
        """


class SearchTree[Task](Protocol):
    """A tree with a fingerprint is picklable; the copy only creates workers and inspects tasks."""

    @property
    def releases_gil(self) -> bool:
        """Whether workers release the GIL while they count."""

    def describe_engine(self) -> tuple[str, str | None]:
        """Return the `engine` and `target` values for the statistics."""

    def compute_fingerprint(self) -> bytes | None:
        """Return bytes that identify the solution set, or None if the search calls user code."""

    def count_if_small(self, monitor: SearchMonitor) -> int | None:
        """Count on the calling thread, or return None once a thread pool looks worth starting."""

    def choose_variable_order(self) -> list[int]:
        """Return the order for `build_root_tasks`. Checkpoints store it, so the heuristic may change."""

    def build_root_tasks(self, variable_order: Sequence[int], monitor: SearchMonitor, /) -> list[Task]:
        """Return tasks whose counts sum to the count of the tree."""

    def get_depth(self, task: Task) -> int:
        """Return the number of decisions in `task`. Tasks of equal depth are assumed similar in size."""

    def estimate_log_size(self, task: Task) -> int:
        """Return a score that grows with the logarithm of the size of `task`, or 0 if unknown.

        Estimates stratify tasks of equal depth by it, which reduces their variance.
        """

    def serialize_task(self, task: Task) -> bytes:
        """Return bytes that identify `task`, the same on every machine."""

    def create_worker(self) -> TreeWorker[Task]: ...


@runtime_checkable
class HeuristicTree[Task](SearchTree[Task], Protocol):
    """A tree that a later release may split differently, so checkpoints store its tasks as JSON."""

    def deserialize_task(self, data: Any) -> Task:
        """Return the task whose JSON value is `data`."""


@runtime_checkable
class CoarseTree[Task](SearchTree[Task], Protocol):
    """A tree that may count faster in few large tasks than in many small ones."""

    @property
    def efficient_depth(self) -> int | None:
        """The depth beyond which splitting a task makes its count slower, if there is one."""

    @property
    def prefers_coarse_roots(self) -> bool:
        """Whether a count is faster from `build_coarse_roots`."""

    def build_coarse_roots(self, variable_order: Sequence[int], monitor: SearchMonitor, /) -> list[Task]:
        """As `build_root_tasks`, which keeps the numbering of shards, but chosen for speed."""


def get_efficient_depth(tree: SearchTree[Any]) -> int | None:
    return tree.efficient_depth if isinstance(tree, CoarseTree) else None


def prefers_coarse_roots(tree: SearchTree[Any]) -> bool:
    return isinstance(tree, CoarseTree) and tree.prefers_coarse_roots


def build_roots[Task](
    tree: SearchTree[Task], variable_order: Sequence[int], is_coarse: bool, monitor: SearchMonitor
) -> list[Task]:
    if is_coarse and isinstance(tree, CoarseTree):
        return tree.build_coarse_roots(variable_order, monitor)
    return tree.build_root_tasks(variable_order, monitor)


def build_efficient_roots[Task](tree: SearchTree[Task], monitor: SearchMonitor) -> list[Task]:
    """Return the root tasks from which an unsharded count starts."""
    return build_roots(tree, tree.choose_variable_order(), prefers_coarse_roots(tree), monitor)


def sum_with_timeout(
    partial_counts: Iterable[int],
    timeout: float,
    monitor: SearchMonitor | None = None,
    clock: Callable[[], float] = monotonic,
    exclude_longest_slice: bool = False,
) -> int | None:
    """Return the sum of `partial_counts`, or None if their time slices exceed `timeout` seconds.

    Set `exclude_longest_slice` where one slice may include compilation.
    """
    total, excluded_seconds = 0, 0.0
    start_time = slice_start = clock()
    for partial_count in partial_counts:
        total += partial_count
        if monitor and monitor.is_due:
            monitor.poll()
        now = clock()
        if exclude_longest_slice:
            excluded_seconds, slice_start = max(excluded_seconds, now - slice_start), now
        if now - start_time - excluded_seconds > timeout:
            return None
    return total


class CostPredictor:
    """Predicts the cost of a task in a depth-first traversal from the previous task of equal depth."""

    def __init__(self) -> None:
        self.total_cost = 0.0
        """The caller adds the cost of each completed task."""

        self._total_cost_by_depth: dict[int, float] = {}

    def start_task(self, depth: int) -> float:
        """Return the cost of the previous task at `depth`, including its subtasks."""
        previous_total = self._total_cost_by_depth.get(depth, self.total_cost)
        self._total_cost_by_depth[depth] = self.total_cost
        return self.total_cost - previous_total
