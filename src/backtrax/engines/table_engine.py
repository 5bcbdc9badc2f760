"""The `tables` engine: forward checking on support tables, in Python.

The `lanes` and GPU engines extend it, and small searches of `lanes` finish in it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import getitem
from typing import Any

from backtrax.core.engine import Capability, Engine, Query, TreeFactory
from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Symmetry, SymmetryReduction
from backtrax.core.solution_batch import SolutionStream
from backtrax.engines.bitset import BitsetTree, BitsetWorker
from backtrax.engines.bitset_task import BitsetTask, build_task, split_task
from backtrax.model.network import Network
from backtrax.model.tables import WORD_BITS, SupportTables
from backtrax.model.tabulate import MAX_VARIABLES, can_tabulate, tabulate_network


class TableEngine(Engine[Network]):
    name = "tables"
    capabilities = frozenset({Capability.COUNT, Capability.COUNT_ORBITS, Capability.LIST, Capability.SOLVE})

    def find_rejection_reason(self, query: Query[Network]) -> str | None:
        if can_tabulate(query.problem):
            return None
        return (
            "it needs constraints on at most two variables each that are small enough to tabulate, "
            f"and at most {MAX_VARIABLES} variables of at most {WORD_BITS} values"
        )

    def is_preferred(self, query: Query[Network]) -> bool:
        return False

    def build_tree(self, query: Query[Network]) -> BitsetTree:
        return self._bind_tree_class(query)(build_tables(query), query.reduction)

    def build_orbit_trees(
        self, query: Query[Network], group: Sequence[Symmetry]
    ) -> list[tuple[TreeFactory, int]]:
        tables, tree_class = build_tables(query), self._bind_tree_class(query)
        restricted_tables = [
            candidate_tables
            for candidate_tables in map(tables.restrict_to_fixed_points, group)
            if candidate_tables != tables
        ]
        trees: list[tuple[TreeFactory, int]] = [
            (cache(partial(tree_class, fixed_tables, SymmetryReduction(()))), 1)
            for fixed_tables in restricted_tables
        ]
        return [*trees, (cache(partial(tree_class, tables, query.reduction)), len(group) - len(trees))]

    def iterate_solutions(self, query: Query[Network]) -> SolutionStream:
        return (path for path in TableTraversal(query).visit_nodes() if path is not None)

    def get_tree_class(self, query: Query[Network]) -> type[BitsetTree]:
        return InterpretedTree

    def _bind_tree_class(self, query: Query[Network]) -> Callable[..., BitsetTree]:
        value_lists = [variable.domain for variable in query.problem.variables]
        return partial(self.get_tree_class(query), value_lists=value_lists)


def build_tables(query: Query[Network]) -> SupportTables:
    query.context.record_engine(TableEngine.name)
    return tabulate_network(query.problem, query.context.monitor)


class TableTraversal:
    """A depth-first traversal in lexicographic order, whose `stack` another engine can take over."""

    def __init__(self, query: Query[Network]) -> None:
        self.tables, self._monitor = build_tables(query), query.context.monitor
        self.domains = [variable.domain for variable in query.problem.variables]
        root = build_task(self.tables, range(len(self.tables)))
        self.stack = [(root, 1.0)] if self.tables.is_consistent(root.domains) else []
        """The unvisited tasks, each with its fraction of the tree."""

        self.fraction_done = 0.0

    def visit_nodes(self) -> Iterator[list[Any] | None]:
        """Yield once per node: its path if it is a solution, or else None."""
        while self.stack:
            if self._monitor.is_due:
                self._monitor.poll(self.fraction_done)
            task, fraction = self.stack.pop()
            children = self.split(task, fraction) if task.unassigned else []
            self.stack += reversed(children)
            if not children:
                self.fraction_done += fraction
            yield None if task.unassigned else list(map(getitem, self.domains, self.get_value_indexes(task)))

    def split(self, task: BitsetTask, fraction: float) -> list[tuple[BitsetTask, float]]:
        children = split_task(self.tables, task)
        return [(child, fraction / len(children)) for child in children]

    def get_value_indexes(self, task: BitsetTask) -> list[int]:
        return [domain.bit_length() - 1 for domain in self.tables.unpack_domains(task.domains)]


class InterpretedTree(BitsetTree):
    """The same tasks as `BitsetTree`, counted without machine code."""

    releases_gil = False

    def describe_engine(self) -> tuple[str, None]:
        return TableEngine.name, None

    def count_if_small(self, monitor: SearchMonitor) -> None:
        return None

    def create_worker(self) -> BitsetWorker:
        return InterpretedWorker(self)


class InterpretedWorker(BitsetWorker):
    def __init__(self, tree: BitsetTree) -> None:
        super().__init__(tree)
        self._count_leaf = super().count

    def count(self, task: BitsetTask) -> Iterator[int]:
        stack = [task]
        while stack:
            children = self.split(task := stack.pop())
            stack += children or ()
            yield sum(self._count_leaf(task)) if children is None else 0
