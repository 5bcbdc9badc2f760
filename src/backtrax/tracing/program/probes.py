"""Attaches callbacks to statements, conditions, calls and returns, with `sys.monitoring`."""

import ast
import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise
from types import CodeType, FrameType
from typing import Any

from backtrax.tracing.program.syntax import Function, SourceIndex

type FrameCallback = Callable[[FrameType], object]
type ReturnCallback = Callable[[FrameType, ast.Return | None, Any], object]
type Span = tuple[tuple[int, int], tuple[int, int]]

TOOL_NAME = "backtrax.trace"
TOOL_IDS = (4, 3)
EVENTS, DISABLE = sys.monitoring.events, sys.monitoring.DISABLE


class Probes:
    """Callbacks are registered on syntax nodes, and bound to bytecode offsets when their code first runs.

    Every other event is disabled at its first occurrence. The tables are keyed by `id(code) + offset`, which
    is unique because bytecode is stored inside its code object, and is much cheaper than hashing the code.
    """

    def __init__(self, index: SourceIndex) -> None:
        self._index = index
        self._statement_probes: list[tuple[ast.stmt | ast.expr, bool, FrameCallback]] = []
        self._branch_probes: list[tuple[ast.expr, bool, FrameCallback]] = []
        self._start_probes: dict[Function, FrameCallback] = {}
        self._return_probes: list[tuple[Function, ReturnCallback]] = []
        self._codes: dict[int, CodeType] = {}
        self._start_callbacks: dict[int, FrameCallback] = {}
        self._instruction_callbacks: dict[int, list[FrameCallback]] = {}
        self._branch_callbacks: tuple[dict[int, FrameCallback], dict[int, FrameCallback]] = {}, {}
        self._return_callbacks: dict[int, list[tuple[ReturnCallback, ast.Return | None]]] = {}
        self._tool_id = 0

    def add_before(self, node: ast.stmt | ast.expr, callback: FrameCallback) -> None:
        self._statement_probes.append((node, False, callback))

    def add_after(self, statement: ast.stmt, callback: FrameCallback) -> None:
        """`callback` may also run when another path joins the one through `statement`."""
        self._statement_probes.append((statement, True, callback))

    def add_branch(self, operand: ast.expr, truth: bool, callback: FrameCallback) -> None:
        """Call `callback` when `operand`, which a jump tests, has the truth value `truth`."""
        self._branch_probes.append((operand, truth, callback))

    def add_start(self, function: Function, callback: FrameCallback) -> None:
        self._start_probes[function] = callback

    def add_return(self, function: Function, callback: ReturnCallback) -> None:
        self._return_probes.append((function, callback))

    @contextmanager
    def activate(self) -> Iterator[None]:
        monitoring = sys.monitoring
        tool_id = next((tool_id for tool_id in TOOL_IDS if monitoring.get_tool(tool_id) is None), None)
        if tool_id is None:
            raise ValueError(f"cannot trace: the sys.monitoring tool ids {TOOL_IDS} are in use")
        monitoring.use_tool_id(tool_id, TOOL_NAME)
        self._tool_id = tool_id
        callbacks: dict[int, Callable[..., object]] = {
            EVENTS.PY_START: self._handle_start,
            EVENTS.PY_RETURN: self._handle_return,
            EVENTS.INSTRUCTION: self._handle_instruction,
            EVENTS.BRANCH_LEFT: _create_branch_handler(self._branch_callbacks[False]),
            EVENTS.BRANCH_RIGHT: _create_branch_handler(self._branch_callbacks[True]),
        }
        try:
            for event, callback in callbacks.items():
                monitoring.register_callback(tool_id, event, callback)
            monitoring.restart_events()
            yield
        finally:
            monitoring.set_events(tool_id, 0)
            for code in self._codes.values():
                monitoring.set_local_events(tool_id, code, 0)
            monitoring.free_tool_id(tool_id)

    def start(self) -> None:
        """Start instrumenting code as it runs. Requires `activate`."""
        sys.monitoring.set_events(self._tool_id, sys.monitoring.get_events(self._tool_id) | EVENTS.PY_START)

    def interrupt(self, callback: FrameCallback) -> None:
        """From any thread: call `callback`, which should raise, at every later line and jump."""

        def handle_event(code: CodeType, *location: int) -> object:
            return callback(sys._getframe(1)) if code.co_filename in self._index.sources else DISABLE

        for event in (EVENTS.LINE, EVENTS.JUMP):
            sys.monitoring.register_callback(self._tool_id, event, handle_event)
        sys.monitoring.set_events(self._tool_id, EVENTS.LINE | EVENTS.JUMP)

    def _handle_start(self, code: CodeType, offset: int) -> object:
        if id(code) not in self._codes and code.co_filename in self._index.sources:
            self._instrument_code(code)
        if callback := self._start_callbacks.get(id(code)):
            return callback(sys._getframe(1))
        return DISABLE

    def _handle_instruction(self, code: CodeType, offset: int) -> object:
        if not (callbacks := self._instruction_callbacks.get(id(code) + offset)):
            return DISABLE
        for callback in callbacks:
            callback(sys._getframe(1))
        return None

    def _handle_return(self, code: CodeType, offset: int, value: Any) -> object:
        """A callback may return `DISABLE`, which takes effect if it is the last for this instruction."""
        result: object = DISABLE
        for callback, statement in self._return_callbacks.get(id(code) + offset, ()):
            result = callback(sys._getframe(1), statement, value)
        return result

    def _instrument_code(self, code: CodeType) -> None:
        self._codes[id(code)] = code
        instructions, events = list(dis.get_instructions(code)), 0
        scope = self._find_definition(code)

        def is_in_code(node: ast.AST) -> bool:
            return self._index.get_filename(node) == code.co_filename

        for node, is_after, callback in self._statement_probes:
            if is_in_code(node) and self._index.get_scope(node) is scope:
                for offset in _find_statement_offsets(instructions, node, is_after):
                    # An after-probe precedes a before-probe of the next statement.
                    callbacks = self._instruction_callbacks.setdefault(id(code) + offset, [])
                    callbacks.insert(0 if is_after else len(callbacks), callback)
                    events |= EVENTS.INSTRUCTION
        for operand, truth_value, callback in self._branch_probes:
            for jump, is_taken in (
                _find_jumps(instructions, operand, truth_value) if is_in_code(operand) else ()
            ):
                # While INSTRUCTION is enabled there, a jump not taken reports the following NOT_TAKEN.
                for offset in (jump.start_offset, jump.offset, *([] if is_taken else [jump.end_offset])):
                    self._branch_callbacks[is_taken][id(code) + offset] = callback
                events |= EVENTS.BRANCH_LEFT | EVENTS.BRANCH_RIGHT
        for function, return_callback in self._return_probes:
            if function is scope:
                statements = [node for node in ast.walk(function) if isinstance(node, ast.Return)]
                for instruction in (i for i in instructions if i.opname == "RETURN_VALUE"):
                    statement = next((s for s in statements if _is_within(instruction, s)), None)
                    self._return_callbacks.setdefault(id(code) + instruction.offset, []).append(
                        (return_callback, statement)
                    )
                events |= EVENTS.PY_RETURN
        if scope in self._start_probes:
            self._start_callbacks[id(code)] = self._start_probes[scope]
        sys.monitoring.set_local_events(self._tool_id, code, events)

    def _find_definition(self, code: CodeType) -> ast.AST | None:
        if code.co_name == "<module>":
            return self._index.modules[code.co_filename]
        for function in self._index.functions:
            first_line = min(node.lineno for node in (function, *function.decorator_list))
            if (function.name, first_line, self._index.get_filename(function)) == (
                code.co_name,
                code.co_firstlineno,
                code.co_filename,
            ):
                return function
        return None


def get_span(node: ast.stmt | ast.expr) -> Span:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def get_instruction_span(instruction: dis.Instruction) -> Span:
    line, end_line, column, end_column = (value or 0 for value in instruction.positions or (0, 0, 0, 0))
    return (line, column), (end_line, end_column)


def _is_within(instruction: dis.Instruction, node: ast.stmt | ast.expr) -> bool:
    (start, end), (node_start, node_end) = get_instruction_span(instruction), get_span(node)
    return node_start <= start < end <= node_end


def _create_branch_handler(callbacks: dict[int, FrameCallback]) -> Callable[[CodeType, int, int], object]:
    get_callback, get_frame = callbacks.get, sys._getframe

    def handle_branch(code: CodeType, offset: int, destination: int) -> object:
        callback = get_callback(id(code) + offset)
        return callback(get_frame(1)) if callback else DISABLE

    return handle_branch


def _find_statement_offsets(
    instructions: list[dis.Instruction], node: ast.stmt | ast.expr, is_after: bool
) -> list[int]:
    """Return the offset of the first instruction of `node`, or those just after its effect."""
    if not is_after:
        return [instruction.offset for instruction in instructions if _is_within(instruction, node)][:1]
    # The compiler may duplicate a statement, and gives its position to a following jump or return.
    offsets = []
    for is_inside, run in groupby(enumerate(instructions), lambda pair: _is_within(pair[1], node)):
        effects = [
            i for i, instruction in run if instruction.opname.startswith(("STORE_", "DELETE_", "POP_TOP"))
        ]
        if is_inside and effects and effects[-1] + 1 < len(instructions):
            offsets.append(instructions[effects[-1] + 1].offset)
    return offsets


def _find_jumps(
    instructions: list[dis.Instruction], operand: ast.expr, truth: bool
) -> Iterator[tuple[dis.Instruction, bool]]:
    """Yield each jump that shows `operand` to have `truth`, and whether it is then taken."""
    # Jump threading can replace a jump's position, but not that of the instruction that computes its operand.
    spans = {get_span(operand)}
    if isinstance(operand, ast.Compare) and isinstance(operand.ops[0], ast.Is | ast.IsNot):
        spans.add(get_span(operand.left))
    pairs = pairwise(i for i in instructions if i.opname != "EXTENDED_ARG")
    jumps = [
        jump
        for previous, jump in pairs
        if jump.opname.startswith("POP_JUMP_IF_") and get_instruction_span(previous) in spans
    ]
    # A chained comparison has a jump for each link: any link makes it false, but only the last makes it true.
    is_chain = isinstance(operand, ast.Compare) and len(operand.ops) > 1
    for jump in jumps[-1:] if is_chain and truth else jumps:
        if isinstance(operand, ast.Compare) and jump.opname.endswith("NONE"):
            truth_if_taken = (jump.opname == "POP_JUMP_IF_NONE") == isinstance(operand.ops[0], ast.Is)
        else:
            truth_if_taken = jump.opname == "POP_JUMP_IF_TRUE"
        yield jump, truth_if_taken == truth
