"""A recorded search: the visited part of the state-space tree, in preorder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from backtrax.core.picture import Mark
from backtrax.tracing.board import Board
from backtrax.tracing.messages import format_message, format_number
from backtrax.util.validation import whole_number

MAX_LIMIT = 5_000_000
LINE_IDS_PER_FILE = 1_000_000


def validate_limit(limit: int) -> int:
    return whole_number(limit, "the limit", 1, MAX_LIMIT)


class NodeStatus(IntEnum):
    PRUNED = 0
    PLACED = 1
    DEAD_END = 2
    SOLUTION = 3
    BOUNDED = 4
    """Placed, but its bound cannot improve on the incumbent."""

    UNEXPANDED = 5
    """Placed, but its children were not recorded. Occurs only in a practice trace."""


class Termination(StrEnum):
    FIRST_SOLUTION = "first_solution"
    EXHAUSTED = "exhausted"
    NODE_LIMIT = "node_limit"
    DEPTH_LIMIT = "depth_limit"
    TIMEOUT = "timeout"
    EXCEPTION = "exception"
    EARLY_EXIT = "early_exit"


class StepKind(StrEnum):
    START = "start"
    PRUNED = "pruned"
    PLACED = "placed"
    SOLUTION = "solution"
    BOUNDED = "bounded"
    DEAD_END = "dead_end"
    BACKTRACK = "backtrack"


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    """The displayed form of a candidate. Recorders intern choices, so they hash and compare by identity."""

    label: str
    """The value alone: `2`."""

    name: str
    """The value with its position or variable: `(1, 2)` or `x = 2`."""

    marks: tuple[Mark, ...] = ()
    source_lines: tuple[int, ...] = ()
    """For a program: the line numbers that generate, apply and undo the candidate."""


@dataclass
class Trace:
    """Node 0 is the root, and node i is the i-th candidate tried. The four lists are indexed by node."""

    depths: list[int] = field(default_factory=lambda: [0])
    statuses: list[NodeStatus] = field(default_factory=lambda: [NodeStatus.PLACED])
    choices: list[Choice] = field(default_factory=lambda: [Choice("[ ]", "")])
    notes: list[str] = field(default_factory=lambda: [""])
    """The reason for each node's status."""

    termination: Termination = Termination.EXHAUSTED
    final_depth: int = 0
    """The length of the path when the search stopped."""

    costs: dict[int, Any] = field(default_factory=dict)
    """The cost of each solution node, if the problem has an objective."""

    @property
    def tried_count(self) -> int:
        return len(self.statuses) - 1

    @property
    def is_cut_off(self) -> bool:
        return self.termination in (Termination.NODE_LIMIT, Termination.DEPTH_LIMIT, Termination.TIMEOUT)

    @property
    def best_node(self) -> int | None:
        return min(self.costs, key=self.costs.__getitem__, default=None)

    def count_events(self) -> dict[str, int]:
        """Return the counts under their JSON keys."""
        rejected_count = self.statuses.count(NodeStatus.PRUNED)
        return {
            "tried": self.tried_count,
            "placed": self.tried_count - rejected_count,
            "rejected": rejected_count,
            "dead_ends": self.statuses.count(NodeStatus.DEAD_END),
            "backtracks": self.tried_count - rejected_count - self.final_depth,
            "solutions": self.statuses.count(NodeStatus.SOLUTION),
        }

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from depth 1 down to `node`."""
        path: list[int] = []
        depth = self.depths[node]
        while depth:
            if self.depths[node] == depth:
                path.append(node)
                depth -= 1
            node -= 1
        return path[::-1]

    def iterate_steps(self) -> Iterator[tuple[StepKind, int, list[int]]]:
        """Yield each step's kind, its node, and the path after it. The path list is reused between steps."""
        path: list[int] = []

        def backtrack_to(depth: int) -> Iterator[tuple[StepKind, int, list[int]]]:
            while len(path) > depth:
                if self.statuses[path[-1]] == NodeStatus.DEAD_END:
                    yield StepKind.DEAD_END, path[-1], path
                yield StepKind.BACKTRACK, path.pop(), path

        for node, (depth, status) in enumerate(zip(self.depths, self.statuses, strict=True)):
            if len(path) >= depth > 0:
                yield from backtrack_to(depth - 1)
            if not node:
                yield StepKind.START, node, path
            elif status == NodeStatus.PRUNED:
                yield StepKind.PRUNED, node, path
            else:
                path.append(node)
                yield StepKind.PLACED, node, path
            if status in (NodeStatus.SOLUTION, NodeStatus.BOUNDED):
                yield StepKind[status.name], node, path
        yield from backtrack_to(self.final_depth)
        if self.statuses[0] == NodeStatus.DEAD_END:
            yield StepKind.DEAD_END, 0, path


class Snapshot(NamedTuple):
    """The state of a traced program at one step."""

    values: tuple[str, ...]
    """The text of each of `Execution.variables`."""

    marks: tuple[Mark, ...] | None
    """The cells of the program's grid that differ from its initial contents, if it mutates a grid."""

    output_length: int
    """The number of bytes written to standard output so far."""


@dataclass
class Execution:
    """What the trace of a program holds besides its tree."""

    function: str
    variables: list[str]
    """The function's parameters, followed by the other variables that the search modifies."""

    parameter_count: int
    source: list[tuple[int, int, str]]
    """The id, number and text of each line. The ids of the first file are its line numbers."""

    result_lines: list[int]
    """For each node, the line that determined its status, or 0."""

    call_flags: list[bool]
    """For each node, whether it is a call of the function or a pop from the stack."""

    snapshots: dict[tuple[int, StepKind], Snapshot]
    """By node and step. Past `last_detailed_node`, only solutions have one."""

    last_detailed_node: int
    uses_stack: bool
    output: bytes = b""
    error: str = ""
    error_line: int = 0

    def format_call(self, node: int) -> str:
        """Return `dfs(row=1)`, or "" if the arguments of `node` were not recorded."""
        if not (snapshot := self.snapshots.get((node, StepKind.PLACED))):
            return ""
        parameters = zip(self.variables[: self.parameter_count], snapshot.values, strict=False)
        arguments = ", ".join(f"{name}={value}" for name, value in parameters if value)
        return arguments if self.uses_stack else f"{self.function}({arguments})"


class TraceReport(ABC):
    """A trace with the text that every renderer displays."""

    title: str
    heading: str
    trace: Trace
    board: Board | None = None
    statement = ""
    level_names: Sequence[str] = ()
    pruning = True
    execution: Execution | None = None

    @abstractmethod
    def format_summary(self) -> list[str]:
        """Return sentences on how the search ended."""

    def format_savings(self) -> list[str]:
        """Return sentences on the work that pruning avoided."""
        return []

    @abstractmethod
    def get_statistics(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""

    def format_termination(self, **values: str) -> str:
        trace = self.trace
        solution_count = trace.statuses.count(NodeStatus.SOLUTION)
        is_infeasible = trace.termination == Termination.EXHAUSTED and not solution_count
        return format_message(
            "end_infeasible" if is_infeasible and not self.execution else f"end_{trace.termination}",
            tried=format_number(trace.tried_count),
            depth=format_number(trace.final_depth),
            solutions=format_number(solution_count),
            **values,
        )
