"""The state of lowering one function, and the operations on values that every construct needs."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.ir import DOUBLE, FLAG, Block, Builder, format_double
from backtrax.compiler.lattice import ELEMENT, EMPTY, Node, Type, walk_types
from backtrax.compiler.lowering.program import Program
from backtrax.compiler.lowering.values import (
    NONE,
    NOT_CONSTANT,
    NOTHING,
    Arguments,
    Boxed,
    Double,
    Fields,
    Flag,
    PendingGenerator,
    Range,
    Scope,
    StaticTarget,
    Value,
)
from backtrax.compiler.runtime import (
    bridge,
    comparison,
    copying,
    layout,
    memory,
    numbers,
    protocols,
    sequences,
    sets,
    strings,
)
from backtrax.compiler.snapshot import get_scalar_kind
from backtrax.compiler.targets import UserClass

IMMEDIATE_KINDS = layout.INT | layout.BOOL | layout.NONE | layout.UNBOUND

ORDER_OBSERVERS = {
    bridge.call_host, bridge.exit_program, protocols.are_equal, protocols.compare, copying.copy_deeply,
    sequences.find_item, sequences.sort_items, sets.find_next_slot, sets.is_subset, sets.merge_set,
    sets.pop_key, sets.replace_keys, strings.convert_to_string, strings.write_repr, strings.write_value,
}  # fmt: skip
"""The runtime functions that need the complete table of every set that their arguments contain."""


class Emitter(ABC):
    """The abstract methods let a construct lower its parts without importing the modules that do."""

    def __init__(self, program: Program, scope: Scope) -> None:
        self.program = program
        self.lattice = program.lattice
        self.builder = Builder(program.module)
        self.scope = scope
        self.position: Hashable = 0
        """The identity of the syntax node that is being lowered."""
        self.frame_count = 1
        """How many frames CPython would have for this function: a generator expression adds one."""
        self.loop_count = 0
        self.expansion_depth = 0
        self.handlers: list[Block] = []
        """Where an exception goes in each enclosing `try`, the innermost last."""
        self.can_propagate = True
        """Whether an exception can leave this function; otherwise it aborts the native run."""

    @abstractmethod
    def evaluate(self, node: ast.expr, /) -> Value: ...
    @abstractmethod
    def lower_block(self, statements: list[ast.stmt], /) -> None: ...
    @abstractmethod
    def call_value(self, callee: Value, arguments: Arguments, /) -> Value: ...
    @abstractmethod
    def call_library(
        self, function: Any, /, *positional: Value, arguments: Arguments | None = None
    ) -> Value: ...
    @abstractmethod
    def start_generator(self, pending: PendingGenerator, /) -> Boxed: ...

    @contextmanager
    def enter_scope(self, scope: Scope) -> Iterator[None]:
        previous_context = self.scope, self.position, self.builder.line
        self.scope = scope
        try:
            yield
        finally:
            self.scope, self.position, self.builder.line = previous_context

    def get_site(self, tag: Hashable = None) -> int:
        """Return a number for the current position, which is the same in every pass."""
        return self.program.get_key((self.scope.key, self.position, tag))

    def get_site_node(self, tag: Hashable = None) -> Node:
        return self.program.get_node(self.get_site(tag))

    def raise_exception(self) -> Boxed:
        """Abort where CPython would raise. Lowering goes on, as wider types may make the code valid."""
        self.builder.require(self.builder.compare("eq", 0, 1), layout.EXCEPTION)
        return NOTHING

    def poll(self) -> None:
        """Abort if the session was stopped."""
        address = self.builder.get_state_address(layout.STATE_OFFSETS["is_stopped"])
        self.builder.require(
            self.builder.compare("eq", self.builder.compute(f"load volatile i64, ptr {address}"), 0),
            layout.STOPPED,
        )

    # Constants and global variables

    def get_constant(self, constant: Any) -> Value:
        kind = get_scalar_kind(constant)
        if type(constant) is tuple:
            return Fields([self.get_constant(item) for item in constant], self.get_site_node(repr(constant)))
        if kind == layout.INT:
            return Boxed(Type(kind), str(2 * constant), constant)
        if kind == layout.BOOL:
            return Flag(str(constant).lower())
        if kind == layout.FLOAT:
            return Double(format_double(constant), constant)
        if kind == layout.NONE:
            return NONE
        if kind == layout.CHAR:
            return Boxed(Type(kind), self.call_raw(strings.get_char, str(ord(constant))), constant)
        if kind in (layout.TEXT, layout.WIDE_INT):
            return Boxed(Type(kind), self._load_constant(constant), constant)
        raise UnsupportedError(f"this {type(constant).__name__} constant is not supported")

    def _load_constant(self, constant: Any) -> str:
        return self._load_invariant(self.program.get_constant_index(constant))

    def _get_global_address(self, index: int) -> str:
        return self.builder.get_state_address(layout.GLOBALS_OFFSET + 8 * index)

    def _load_invariant(self, index: int) -> str:
        return self.builder.compute(f"load i64, ptr {self._get_global_address(index)}, !invariant.load !1")

    def load_global(self, index: int) -> Boxed:
        builder = self.builder
        variable_type = self.program.snapshot.get_variable_type(index)
        if index in self.program.assigned_variables:
            word = builder.load(self._get_global_address(index), f"global.{index}")
        else:
            word = self._load_invariant(index)
        if variable_type.kinds & layout.UNBOUND:
            builder.require(builder.compare("ne", word, layout.UNBOUND_WORD), layout.EXCEPTION)
        return Boxed(variable_type.restrict(~layout.UNBOUND), word)

    def store_global(self, index: int, value: Boxed) -> None:
        if index not in self.program.assigned_variables:
            self.program.assigned_variables.add(index)
            self.lattice.has_changed = True
        self.lattice.widen(self.program.snapshot.roots, (index,), value.type)
        self.builder.store(self._get_global_address(index), f"global.{index}", value.word)

    # Representations

    def box(self, value: Value) -> Boxed:
        match value:
            case Boxed():
                return value
            case Flag():
                return Boxed(
                    value.type, self.builder.select(value.operand, layout.TRUE_WORD, layout.FALSE_WORD)
                )
            case Double() if value.constant is not NOT_CONSTANT:
                return Boxed(value.type, self._load_constant(value.constant))
            case Double():
                return Boxed(value.type, self.call_raw(numbers.box_float, value.operand))
            case Fields():
                items = [self.box(item) for item in value.items]
                for position, item in enumerate(items):
                    self.lattice.widen(value.type.node, position, item.type)
                if value.constant is not NOT_CONSTANT:
                    return Boxed(value.type, self._load_constant(value.constant))
                return Boxed(value.type, self.create_sequence(layout.TUPLE, [item.word for item in items]))
            case Range():
                self.builder.require(self.builder.compare("ne", value.bounds[2], 0), layout.EXCEPTION)
                node = self.get_site_node("range")
                self.lattice.widen(node, ELEMENT, Type(layout.INT))
                return Boxed(
                    Type(layout.RANGE, node),
                    self.create_sequence(layout.RANGE, [self.tag(bound).word for bound in value.bounds]),
                )
            case StaticTarget():
                return self.create_function_value(
                    value.target, value.type.node, [value.receiver] if value.receiver else []
                )
            case PendingGenerator():
                return self.start_generator(value)
        raise UnsupportedError("this function cannot be used as a value")

    def tag(self, integer: str) -> Boxed:
        return Boxed(Type(layout.INT), self.builder.apply("shl nsw", integer, 1))

    def to_integer(self, value: Value) -> str:
        """Return the untagged value of an int or a bool; abort for any other kind."""
        if type(value.constant) in (int, bool) and value.is_only(layout.INTEGRAL):
            return str(int(value.constant))
        if isinstance(value, Flag):
            return self.builder.compute(f"zext i1 {value.operand} to i64")
        boxed_value = self.narrow(value, layout.INTEGRAL)
        if boxed_value.kinds & layout.BOOL:
            return self.call_raw(numbers.to_integer, boxed_value.word)
        return self.builder.apply("ashr exact", boxed_value.word, 1)

    def to_double(self, value: Value) -> str:
        if isinstance(value, Double):
            return value.operand
        if value.is_only(layout.INTEGRAL):
            return self.builder.compute(f"sitofp i64 {self.to_integer(value)} to double", DOUBLE)
        if value.is_only(layout.FLOAT):
            return self.builder.load_field(self.box(value).word, "number")
        return self.call_raw(numbers.to_float, self.box(value).word)

    def to_flag(self, value: Value) -> str:
        """Return the truth of `value`."""
        builder = self.builder
        if value.constant is not NOT_CONSTANT:
            return "true" if value.constant else "false"
        if isinstance(value, Flag):
            return value.operand
        word = self.box(value).word
        self.reject_overrides([value.type], "__bool__", "__len__")
        if value.is_only(layout.INT):
            return builder.compare("ne", word, 0)
        if value.is_only(layout.BOOL | layout.NONE):
            return builder.compare("eq", word, layout.TRUE_WORD)
        if value.is_only(layout.INTEGRAL | layout.NONE):
            is_false = builder.compare("eq", builder.apply("and", word, ~16), layout.FALSE_WORD)  # or None
            return builder.compute(
                f"select i1 {is_false}, i1 false, i1 {builder.compare('ne', word, 0)}", FLAG
            )
        if value.is_only(layout.SEQUENCE | layout.STRING | layout.ANY_SET | layout.MAPPING):
            return builder.compare("ne", builder.load_field(word, "length"), 0)
        if value.is_only(layout.INSTANCE | layout.NONE):
            return builder.compare("ne", word, layout.NONE_WORD)
        return builder.compare("ne", self.call_raw(comparison.is_true, word), 0)

    def reject_overrides(self, types: Iterable[Type], *names: str) -> None:
        """Refuse instances whose class has one of the special methods `names`, which nothing would call."""
        for value_type in types:
            for index in value_type.targets if value_type.kinds & layout.INSTANCE else ():
                target = self.program.targets[index]
                if isinstance(target, UserClass) and target.overrides(*names):
                    raise UnsupportedError(
                        f"`{'` or `'.join(names)}` of `{target.cls.__name__}` is not supported"
                    )

    def observe(self, value: Boxed) -> None:
        """Prepare for the runtime to compare, print or copy `value` and everything that it contains."""
        self.lattice.require_order([value.type])
        self.reject_overrides(walk_types([value.type]), "__eq__", "__ne__")

    # Kinds

    def test_kind(self, value: Value, kinds: int) -> str:
        if value.is_only(kinds) or not value.kinds & kinds:
            return "true" if value.kinds & kinds else "false"
        builder, word = self.builder, self.box(value).word
        if value.kinds & kinds == layout.INT:
            return builder.compare("eq", builder.apply("and", word, 1), 0)
        if value.kinds & kinds == layout.NONE:
            return builder.compare("eq", word, layout.NONE_WORD)
        if not value.kinds & kinds & IMMEDIATE_KINDS and not value.kinds & ~kinds & ~IMMEDIATE_KINDS:
            return builder.compare("eq", builder.apply("and", word, 3), 1)
        return builder.compare("ne", builder.apply("and", self.call_raw(memory.get_kind, word), kinds), 0)

    def narrow(self, value: Value, kinds: int) -> Boxed:
        """Return `value` with only `kinds` in its type; abort if it has another."""
        boxed_value = self.box(value)
        if not boxed_value.kinds & kinds:
            return self.raise_exception()
        if not boxed_value.is_only(kinds):
            self.builder.require(self.test_kind(boxed_value, kinds), layout.UNSUPPORTED_VALUE)
        return boxed_value.restrict(kinds)

    def dispatch(self, value: Value, cases: Iterable[tuple[int, Callable[[Any], Value]]]) -> Value:
        """Emit the first of `cases` that has the run-time kind of `value`; abort if none has."""
        merge = Merge(self)
        for kinds, emit_case in cases:
            if value.kinds & kinds:
                if value.is_only(kinds):
                    merge.add(emit_case(value))
                    return merge.finish()
                boxed_value, else_block = self.box(value), self.builder.create_block()
                self.builder.continue_if(self.test_kind(boxed_value, kinds), else_block)
                merge.add(emit_case(boxed_value.restrict(kinds)))
                self.builder.block, value = else_block, boxed_value.restrict(~kinds)
        if not merge.branches:
            return self.raise_exception()
        self.builder.emit_abort(layout.EXCEPTION)
        return merge.finish()

    # Objects

    def create_sequence(self, kind: int, words: list[str]) -> str:
        capacity = (len(words) + 1) & -2 if words or kind != layout.LIST else 4
        sequence = self.call_raw(sequences.allocate_sequence, str(kind), str(len(words)), str(capacity))
        for index, word in enumerate(words):
            self.builder.store(
                self.builder.get_address(sequence, layout.SEQUENCE_SIZE, index), "element", word
            )
        return sequence

    def create_record(self, kind: int, target: str, words: list[str]) -> str:
        record = self.call_raw(memory.create_record, str(kind), target, str(len(words)))
        for index, word in enumerate(words):  # no alias class, as each field will have its own
            self.builder.emit(
                f"store i64 {word}, ptr {self.builder.get_address(record, layout.RECORD_SIZE, index)}"
            )
        return record

    def create_function_value(self, target: int, node: Node | None, fields: Sequence[Value]) -> Boxed:
        boxed_fields = [self.box(field) for field in fields]
        for index, field in enumerate(boxed_fields):
            self.lattice.widen(node, (target, index), field.type)
        record = self.create_record(layout.FUNCTION, str(target), [field.word for field in boxed_fields])
        return Boxed(Type(layout.FUNCTION, node, frozenset([target])), record)

    def load_record_field(self, record: str, index: int) -> str:
        """Return a field that does not change after the record is created."""
        return self.builder.load(self.builder.get_address(record, layout.RECORD_SIZE, index), "fixed field")

    # Calls to the runtime

    def call_raw(self, function: Callable[..., Any], *operands: str) -> str:
        return self.program.linker.emit_call(self.builder, function, list(operands))

    def call_runtime(self, function: Callable[..., Any], *arguments: Value) -> Value:
        """Call `function`, converting as its annotations say. A container in the result has no `Node` yet."""
        *parameters, result = function.__annotations__.values()
        operands = []
        for parameter, argument in zip(parameters, arguments, strict=True):
            if parameter is bool:
                operands.append(self.builder.compute(f"zext i1 {self.to_flag(argument)} to i64"))
            elif parameter in (int, float):
                operands.append(self.to_integer(argument) if parameter is int else self.to_double(argument))
            else:
                boxed_argument = self.narrow(argument, STRUCT_KINDS[parameter])
                if function in ORDER_OBSERVERS:
                    self.observe(boxed_argument)
                operands.append(boxed_argument.word)
        operand = self.call_raw(function, *operands)
        if result is None:
            return NONE
        if result in (int, bool, float):
            return (
                self.tag(operand)
                if result is int
                else Double(operand)
                if result is float
                else Flag(self.builder.compare("ne", operand, 0))
            )
        return Boxed(Type(STRUCT_KINDS[result]), operand)


STRUCT_KINDS = {
    layout.Value: layout.ALL_KINDS, layout.String: layout.STRING,
    layout.Sequence: layout.SEQUENCE | layout.RANGE, layout.Set: layout.ANY_SET, layout.Dict: layout.MAPPING,
}  # fmt: skip


class Merge:
    """Joins the values of several branches. The value of a single branch passes through unchanged."""

    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self.branches: list[tuple[Block, Value]] = []

    def add(self, value: Value) -> None:
        """End the current branch with `value`."""
        builder = self.emitter.builder
        if builder.is_reachable:
            self.branches.append((builder.block, value))
        builder.block = Block("unreachable")

    def finish(self) -> Value:
        builder = self.emitter.builder
        if len(self.branches) <= 1:
            builder.block, value = self.branches[0] if self.branches else (Block("unreachable"), NOTHING)
            return value
        blocks = [block for block, _ in self.branches]
        load_result = self._store(blocks, [value for _, value in self.branches], ())
        end = builder.create_block()
        for builder.block in blocks:
            builder.jump(end)
        builder.block = end
        return load_result()

    def _store(self, blocks: list[Block], values: list[Value], path: tuple[int, ...]) -> Callable[[], Value]:
        """Store each of `values` at the end of its block, and return the function that loads the result."""
        emitter, builder = self.emitter, self.emitter.builder
        tuples = [value.items for value in values if isinstance(value, Fields)]
        if len(tuples) == len(values) and len(set(map(len, tuples))) == 1:
            columns = enumerate(zip(*tuples, strict=True))
            loaders = [self._store(blocks, list(column), (*path, position)) for position, column in columns]
            return lambda: Fields([load() for load in loaders], emitter.get_site_node(("merge", path)))
        is_flag = all(isinstance(value, Flag) for value in values)
        slot, result_type = builder.create_slot(FLAG if is_flag else "i64"), EMPTY
        for index, value in enumerate(values):
            builder.block = blocks[index]
            if is_flag:
                builder.store_slot(slot, emitter.to_flag(value))
            else:
                boxed_value = emitter.box(value)
                result_type = emitter.lattice.join(result_type, boxed_value.type)
                builder.store_slot(slot, boxed_value.word)
            blocks[index] = builder.block
        return lambda: (
            Flag(builder.load_slot(slot)) if is_flag else Boxed(result_type, builder.load_slot(slot))
        )
