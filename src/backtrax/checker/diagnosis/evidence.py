"""Explains a confirmed repair, by comparing the failing run with the repaired run."""

import ast
import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from operator import eq
from typing import NamedTuple

from backtrax.checker.diagnosis.sandbox import RECORDING_SECONDS, Sandbox, Scenario
from backtrax.checker.diagnosis.source import INSERTED_LINE, Repair, SourceFile
from backtrax.checker.diagnosis.undo_repairs import find_changes
from backtrax.checker.faults import FaultKind
from backtrax.core.phrase import Phrase

MAX_VALUE_LENGTH = 60
MAX_WATCHED_COUNT = 6
PRINTABLE_TYPES = ("int", "float", "bool", "str", "list", "tuple", "set", "dict", "deque")
PURE_FUNCTIONS = ("range", "len", "min", "max", "abs")

NOT_RESTORED = Phrase(
    "Line {3} changes {0}. After the recursive call it is {1}, but it must be restored to {2}.",
    ko="{3}번째 줄에서 바꾼 {0}의 값이 재귀 호출이 끝난 뒤 {1}이지만, {2}(으)로 복원되어야 합니다.",
)
ANCESTOR_CLEARED = Phrase(
    "After this line, {} is {}, but the calls that are still active had set it to {}.",
    ko="이 줄을 실행한 뒤 {}의 값은 {}이지만, 아직 끝나지 않은 상위 호출이 만든 값은 {}입니다.",
)
NOT_COPIED = Phrase(
    "{} is {} here, and the same object later becomes {}.",
    ko="여기서 {}의 값은 {}이지만, 같은 객체가 나중에 {}(으)로 바뀝니다.",
)
NEGATIVE_INDEX = Phrase(
    "On line {}, {} is evaluated with index {}, which Python counts from the end.",
    ko="{}번째 줄에서 {}의 인덱스가 {}이(가) 되어, 파이썬이 끝에서부터 셉니다.",
)
WRONG_RANGE = Phrase(
    "The loop runs over {}, but it must run over {}.", ko="반복 범위가 {}이지만, {}이어야 합니다."
)
OVERPRUNING = Phrase(
    "With {}, this cuts off a branch that the repaired program explores.",
    ko="{}일 때, 고친 프로그램은 탐색하는 가지를 이 조건이 잘라 냅니다.",
)
DIVERGENCE = Phrase(
    "The run first diverges here with {}.", ko="{}일 때 이 줄에서 처음으로 실행이 어긋납니다."
)


class Event(NamedTuple):
    line: int
    """0 for a return."""

    call_count: int
    """The number of calls of the search function so far."""

    values: tuple[str | None, ...]
    """The `repr` of each watched expression, or None if evaluating it fails."""


class Evidence(NamedTuple):
    kind: FaultKind
    text: str
    call_count: int


class RunComparison:
    def __init__(self, sandbox: Sandbox, scenario: Scenario, file: SourceFile, repair: Repair) -> None:
        self._sandbox, self._scenario, self._file, self._repair = sandbox, scenario, file, repair
        self._patched_node = next(iter(repair.patch))
        self._scope, recursive_functions = file.get_scope(self._patched_node), file.recursive_functions
        self.function_name = next(
            (
                f.name
                for f in (self._scope, *recursive_functions)
                if f in recursive_functions and isinstance(f, ast.FunctionDef)
            ),
            None,
        )

    def find_evidence(self) -> Evidence:
        """Check the invariant that the kind of repair suggests. If it holds, report the first divergence."""
        check_invariant = {
            FaultKind.NOT_RESTORED: self._find_unrestored_state,
            FaultKind.NOT_COPIED: self._find_later_mutation,
            FaultKind.WRONG_RANGE: self._compare_ranges,
        }.get(self._repair.kind, self._find_wrapped_index)
        return check_invariant() or self._find_divergence()

    def _record_events(
        self, expressions: Sequence[str], is_repaired: bool = False
    ) -> tuple[list[Event], bool]:
        """Return the events of one run, and whether it crashed."""
        code = self._file.compile(self._repair.patch if is_repaired else None)
        watch_request = self._file.path, self.function_name, expressions
        response = self._sandbox.run(self._scenario, RECORDING_SECONDS, code, watch_request=watch_request)
        events = [Event(*event) for event in response.recording or () if event[0] != INSERTED_LINE]
        return events, bool(response.status)

    def _find_unrestored_state(self) -> Evidence | None:
        if not (state := self._repair.state):
            return None
        (actual, _), (repaired_events, _) = self._record_events([state]), self._record_events([state], True)
        changes = [
            node for node in ast.walk(self._scope) if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign)
        ]
        lines = [node.lineno for node in changes if state in find_changes(self._file, node)]
        change_line = max((line for line in lines if line < self._repair.line), default=self._repair.line)
        statement_lines = self._repair.line, self._file.get_statement(self._patched_node).lineno
        initial_state, has_visited_line = None, False
        for event, repaired_event in zip(actual, repaired_events, strict=False):
            (value,), (expected,) = event.values, repaired_event.values
            initial_state = initial_state or (value if event.call_count else None)
            has_visited_line |= event.line in statement_lines or repaired_event.line in statement_lines
            if has_visited_line and initial_state and value and expected and value != expected:
                is_cleared = _measure_distance(value, initial_state) < _measure_distance(
                    expected, initial_state
                )
                kind, template = (
                    (FaultKind.ANCESTOR_CLEARED, ANCESTOR_CLEARED)
                    if is_cleared
                    else (FaultKind.NOT_RESTORED, NOT_RESTORED)
                )
                return Evidence(
                    kind,
                    template.format_all(state, *_truncate_pair(value, expected), change_line),
                    event.call_count,
                )
        return None

    def _find_later_mutation(self) -> Evidence | None:
        if not (state := self._repair.state):
            return None
        store_event = None
        for event in self._record_events([state, f"id({state})"])[0]:
            value, identity = event.values
            if (
                store_event
                and value
                and store_event.values[0]
                and store_event.values[1] == identity
                and store_event.values[0] != value
            ):
                text = NOT_COPIED.format_all(state, *_truncate_pair(store_event.values[0], value))
                return Evidence(FaultKind.NOT_COPIED, text, store_event.call_count)
            if event.line == self._repair.line and value and not store_event:
                store_event = event
        return None

    def _compare_ranges(self) -> Evidence | None:
        """Evaluate the original and the repaired `range` side by side, in the failing run."""
        ancestors = self._file.iterate_ancestors(self._patched_node)
        loop = next(node for node in ancestors if isinstance(node, ast.For | ast.comprehension))
        if not (self._file.types.get(loop.iter) == "range" and self._is_pure(loop.iter)):
            return None
        original_source = ast.unparse(loop.iter)
        with self._file.apply_patch(self._repair.patch):
            repaired_source = ast.unparse(loop.iter)
        for event in self._record_events(
            [original_source, repaired_source, f"len({original_source}) - len({repaired_source})"]
        )[0]:
            actual, expected, length_difference = event.values
            if event.line == self._repair.line and length_difference and actual != expected:
                kind = FaultKind.SHORT_RANGE if int(length_difference) < 0 else FaultKind.WRONG_RANGE
                if length_difference != "0" or self._find_divergence().call_count <= event.call_count:
                    return Evidence(kind, WRONG_RANGE.format_all(actual, expected), event.call_count)
        return None

    def _find_wrapped_index(self) -> Evidence | None:
        """Find a subscript whose index is negative in the failing run, and never in the repaired run."""
        file = self._file
        if not file.wrapped_subscripts:
            return None
        code = file.compile_with_probes(self._repair.patch)
        recording = self._sandbox.run(self._scenario, RECORDING_SECONDS, code, is_probed=True).recording or {}
        still_negative = {file.nodes[index] for index, (_, minimum) in recording.items() if minimum < 0}
        for node in (node for node in file.wrapped_subscripts if node.slice not in still_negative):
            text = NEGATIVE_INDEX.format_all(node.lineno, ast.unparse(node), file.negative_values[node.slice])
            return Evidence(FaultKind.NEGATIVE_INDEX, text, self._find_divergence().call_count)
        return None

    def _find_divergence(self) -> Evidence:
        """Describe the last execution of the repaired line before the two runs differ."""
        kind, expressions = self._repair.kind, self._list_watched_expressions()
        (actual, has_crashed), (repaired_events, _) = (
            self._record_events(expressions),
            self._record_events(expressions, True),
        )
        common_length = sum(takewhile(bool, map(eq, actual, repaired_events)))
        visits = [event for event in actual[: common_length + 1] if event.line == self._repair.line]
        if not visits:
            return Evidence(kind, "", 0)
        event = visits[-1] if common_length < max(len(actual), len(repaired_events)) else visits[0]
        pairs = zip(expressions, event.values, strict=True)
        bindings = ", ".join(f"{name} = {_truncate_value(value)}" for name, value in pairs if value)
        does_less_work = len(actual) < len(repaired_events) and not has_crashed
        if kind == FaultKind.WRONG_CONDITION and does_less_work and not self._is_base_case():
            return Evidence(
                FaultKind.OVERPRUNING, bindings and OVERPRUNING.format_all(bindings), event.call_count
            )
        return Evidence(kind, bindings and DIVERGENCE.format_all(bindings), event.call_count)

    def _list_watched_expressions(self) -> list[str]:
        """Return the variables and sequence elements that the line reads, then its function's parameters."""
        file = self._file
        nodes = [node for node in file.nodes if getattr(node, "lineno", None) == self._repair.line]
        containers = {node.value for node in nodes if isinstance(node, ast.Subscript)}
        expressions = [
            ast.unparse(node)
            for node in nodes
            if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and node not in containers
            if file.types.get(node) in PRINTABLE_TYPES and self._is_pure(node)
        ]
        if isinstance(self._scope, ast.FunctionDef):
            expressions += [parameter.arg for parameter in self._scope.args.args if parameter.arg != "self"]
        return list(dict.fromkeys(expressions))[:MAX_WATCHED_COUNT]

    def _is_pure(self, expression: ast.expr) -> bool:
        """Return whether evaluating `expression` again cannot change the program's state."""
        return not any(
            (isinstance(node, ast.Call) and ast.unparse(node.func) not in PURE_FUNCTIONS)
            or isinstance(node, ast.NamedExpr)
            or self._file.types.get(node) == "defaultdict"
            for node in ast.walk(expression)
        )

    def _is_base_case(self) -> bool:
        """Return whether the repaired statement is an `if` that records or returns a solution."""
        match statement := self._file.get_statement(self._patched_node):
            case ast.If(
                body=[ast.Continue() | ast.Break() | ast.Return(None | ast.Constant(False | 0 | None))]
            ):
                return False
            case ast.If() if self._scope in self._file.recursive_functions:
                return not self._file.find_recursive_calls(statement)
        return False


def _measure_distance(first: str, second: str) -> int:
    """Return the number of positions at which two `repr` strings have different tokens."""
    tokens = (re.findall(r"[-\w.]+", text.replace("set()", "")) for text in (first, second))
    return sum(first_token != second_token for first_token, second_token in zip_longest(*tokens))


def _truncate_value(value: str, start: int = 0) -> str:
    end = start + MAX_VALUE_LENGTH
    return "..." * (start > 0) + value[start:end] + "..." * (len(value) > end)


def _truncate_pair(first: str, second: str) -> tuple[str, str]:
    """Truncate two values to the same window, which contains their first difference."""
    common_length = sum(takewhile(bool, map(eq, first, second)))
    start = common_length - MAX_VALUE_LENGTH // 2 if common_length > MAX_VALUE_LENGTH - 10 else 0
    return _truncate_value(first, start), _truncate_value(second, start)
