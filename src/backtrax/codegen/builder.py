"""A thin layer over llvmlite's IR builder, so that a code generator reads like the code that it emits.

Python operators on a `Value` emit instructions. All integers are unsigned.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from llvmlite import ir

type Type = Any
type Operand = Value | int

BOOL, U8, U16, U32, U64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
POINTER, VOID = ir.PointerType(), ir.VoidType()
VectorType = ir.VectorType


class _SplatConstant:
    """A constant vector with `number` in every lane. llvmlite's own prints each lane, which is slow."""

    def __init__(self, vector_type: Type, number: int) -> None:
        self.type, self._text = vector_type, f"splat ({vector_type.element} {number})"

    def get_reference(self) -> str:
        return self._text


def _define_operator(instruction: str, *predicate: str) -> Callable[[Value, Operand], Value]:
    def emit(self: Value, other: Operand) -> Value:
        operands = self.raw, self.builder.to_value(other, self.type).raw
        return Value(self.builder, getattr(self.builder.ir, instruction)(*predicate, *operands))

    return emit


class Value:
    """An integer or a vector of integers in generated code."""

    def __init__(self, builder: FunctionBuilder, raw: Any) -> None:
        self.builder, self.raw, self.type = builder, raw, raw.type

    __add__ = _define_operator("add")
    __sub__ = _define_operator("sub")
    __mul__ = _define_operator("mul")
    __and__ = _define_operator("and_")
    __or__ = _define_operator("or_")
    __xor__ = _define_operator("xor")
    __lshift__ = _define_operator("shl")
    __rshift__ = _define_operator("lshr")
    __lt__ = _define_operator("icmp_unsigned", "<")
    __le__ = _define_operator("icmp_unsigned", "<=")
    __gt__ = _define_operator("icmp_unsigned", ">")
    __ge__ = _define_operator("icmp_unsigned", ">=")
    equals = _define_operator("icmp_unsigned", "==")
    not_equals = _define_operator("icmp_unsigned", "!=")

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value at generation time: use FunctionBuilder.if_")

    def __invert__(self) -> Value:
        return self ^ -1

    def cast(self, result_type: Type) -> Value:
        """Zero-extend or truncate an integer, or zero-extend every lane of a vector."""
        is_narrowing = not isinstance(result_type, VectorType) and result_type.width < self.type.width
        emit_conversion = self.builder.ir.trunc if is_narrowing else self.builder.ir.zext
        return Value(self.builder, emit_conversion(self.raw, result_type))

    def bitcast(self, result_type: Type) -> Value:
        return Value(self.builder, self.builder.ir.bitcast(self.raw, result_type))

    def popcount(self) -> Value:
        return self._call_overloaded("ctpop", self.type)

    def count_trailing_zeros(self) -> Value:
        return (~self & self - 1).popcount()

    def min(self, other: Operand) -> Value:
        return self._call_overloaded("umin", self.type, self.builder.to_value(other, self.type))

    def max(self, other: Operand) -> Value:
        return self._call_overloaded("umax", self.type, self.builder.to_value(other, self.type))

    def select(self, if_true: Value, if_false: Operand) -> Value:
        if_false = self.builder.to_value(if_false, if_true.type)
        return Value(self.builder, self.builder.ir.select(self.raw, if_true.raw, if_false.raw))

    def to_bitmask(self) -> Value:
        """Convert a vector of booleans to a 64-bit integer with one bit per lane."""
        return self.bitcast(ir.IntType(self.type.count)).cast(U64)

    def sum_lanes(self) -> Value:
        """The sum has the width of one lane."""
        return self._call_overloaded("vector.reduce.add", self.type.element)

    def shuffle(self, lane_indexes: Sequence[int], second: Value | None = None) -> Value:
        """Select lanes from the concatenation of this vector and `second`."""
        operands = self, self if second is None else second, self.builder.to_vector(lane_indexes, U32)
        return Value(self.builder, self.builder.ir.shuffle_vector(*(operand.raw for operand in operands)))

    def extract(self, lane: int) -> Value:
        return Value(self.builder, self.builder.ir.extract_element(self.raw, U32(lane)))

    def broadcast(self, lane_count: int) -> Value:
        return self.bitcast(VectorType(self.type, 1)).shuffle([0] * lane_count)

    def _call_overloaded(self, name: str, result_type: Type, *arguments: Value) -> Value:
        suffix = f"v{self.type.count}{self.type.element}" if isinstance(self.type, VectorType) else self.type
        return self.builder.call(f"llvm.{name}.{suffix}", result_type, self, *arguments)


class Pointer:
    """An address in generated code. Accesses assume the natural alignment of `element_type`."""

    def __init__(self, builder: FunctionBuilder, raw: Any, element_type: Type) -> None:
        self.builder, self.raw, self.element_type = builder, raw, element_type

    def __add__(self, index: Operand) -> Pointer:
        """Add a constant index last: it then folds into the addressing mode and needs no register."""
        offset = self.builder.to_value(index, U64).cast(U64).raw
        address = self.builder.ir.gep(self.raw, [offset], source_etype=self.element_type)
        return Pointer(self.builder, address, self.element_type)

    def __sub__(self, index: Value) -> Pointer:
        return self + (self.builder.to_value(0, U64) - index)

    def __getitem__(self, index: Operand) -> Value:
        return (self + index).load()

    def __setitem__(self, index: Operand, value: Operand) -> None:
        (self + index).store(value)

    def cast(self, element_type: Type) -> Pointer:
        return Pointer(self.builder, self.raw, element_type)

    def load(self, value_type: Type = None) -> Value:
        value_type = self.element_type if value_type is None else value_type
        return Value(self.builder, self.builder.ir.load(self.raw, typ=value_type, align=self._alignment))

    def store(self, value: Operand) -> None:
        self.builder.ir.store(self.builder.to_value(value, self.element_type).raw, self.raw, self._alignment)

    def increment(self, amount: Operand = 1) -> None:
        self.store(self.load() + amount)

    def increment_atomically(self, amount: Operand) -> Value:
        """Return the previous value."""
        operand = self.builder.to_value(amount, self.element_type).raw
        return Value(self.builder, self.builder.ir.atomic_rmw("add", self.raw, operand, "monotonic"))

    @property
    def _alignment(self) -> int:
        element = self.element_type
        bits = element.count * element.element.width if isinstance(element, VectorType) else element.width
        return int(max(bits // 8, 1))


class FunctionBuilder:
    """Emits one function into `module`."""

    def __init__(self, module: Any, name: str, parameters: Sequence[Type], result_type: Type = U64) -> None:
        self.module = module
        self.function = ir.Function(module, ir.FunctionType(result_type, parameters), name)
        self.function.attributes.add("nounwind")
        self.function.attributes.alignstack = 64  # keeps each spilled vector within one cache line
        self._entry = ir.IRBuilder(self.function.append_basic_block())
        self.ir = ir.IRBuilder(self.function.append_basic_block())
        self._entry.position_before(self._entry.branch(self.ir.block))

    def get_argument(self, index: int) -> Value:
        return Value(self, self.function.args[index])

    def get_pointer_argument(self, index: int, element_type: Type) -> Pointer:
        return Pointer(self, self.function.args[index], element_type)

    def to_value(self, operand: Operand, constant_type: Type = U64) -> Value:
        if isinstance(operand, Value):
            return operand
        if isinstance(constant_type, VectorType):
            return Value(self, _SplatConstant(constant_type, operand))
        return Value(self, constant_type(operand))

    def to_vector(self, numbers: Sequence[int], element_type: Type) -> Value:
        return Value(self, VectorType(element_type, len(numbers))(list(numbers)))

    def build_vector(self, elements: Sequence[Value], vector_type: Type) -> Value:
        """Lanes beyond `elements` are undefined."""
        vector = vector_type(ir.Undefined)
        for lane, element in enumerate(elements):
            vector = self.ir.insert_element(vector, element.raw, U32(lane))
        return Value(self, vector)

    def declare_local(self, initial: Operand, constant_type: Type = U64) -> Pointer:
        """Return a mutable variable, which the optimizer promotes to a register."""
        value = self.to_value(initial, constant_type)
        variable = Pointer(self, self._entry.alloca(value.type), value.type)
        variable.raw.type = POINTER
        variable.store(value)
        return variable

    def declare_global(
        self, name: str, size: int, data: bytes | None = None, address_space: int = 0
    ) -> Pointer:
        """Return `size` bytes: constant if `data` is given, else uninitialized."""
        if name not in self.module.globals:
            variable = ir.GlobalVariable(self.module, ir.ArrayType(U8, size), name, address_space)
            variable.initializer = variable.value_type(ir.Undefined if data is None else bytearray(data))
            variable.global_constant, variable.linkage, variable.align = data is not None, "internal", 64
            variable.type = ir.PointerType(addrspace=address_space)
        return Pointer(self, self.module.globals[name], U8)

    def call(self, name: str, result_type: Type, *arguments: Value | Pointer) -> Value:
        """Call an intrinsic or external function, and declare it on first use."""
        operands = [argument.raw for argument in arguments]
        if name not in self.module.globals:
            ir.Function(
                self.module, ir.FunctionType(result_type, [operand.type for operand in operands]), name
            )
        return Value(self, self.ir.call(self.module.globals[name], operands))

    def return_(self, result: Operand) -> None:
        self.ir.ret(self.to_value(result, self.function.ftype.return_type).raw)

    def if_(self, condition: Value) -> AbstractContextManager[None]:
        return cast(AbstractContextManager[None], self.ir.if_then(condition.raw))

    @contextmanager
    def block(self) -> Iterator[Callable[[Value], None]]:
        """Yield `break_if(condition)`, which emits a conditional jump to the end of the block."""
        end = self.ir.append_basic_block()

        def break_if(condition: Value) -> None:
            self.ir.cbranch(condition.raw, end, fallthrough := self.ir.append_basic_block())
            self.ir.position_at_end(fallthrough)

        yield break_if
        self.ir.branch(end)
        self.ir.position_at_end(end)

    @contextmanager
    def while_(self, condition: Callable[[], Value]) -> Iterator[None]:
        header, body, end = (self.ir.append_basic_block() for _ in range(3))
        self.ir.branch(header)
        self.ir.position_at_end(header)
        self.ir.cbranch(condition().raw, body, end)
        self.ir.position_at_end(body)
        yield
        self.ir.branch(header)
        self.ir.position_at_end(end)

    @contextmanager
    def loop(self) -> Iterator[Callable[[Value], None]]:
        """Repeat the body until its `break_if(condition)` holds."""
        with self.block() as break_if, self.while_(lambda: self.to_value(1, BOOL)):
            yield break_if

    @contextmanager
    def for_(self, start: Operand, stop: Operand, step: int = 1) -> Iterator[Value]:
        index = self.declare_local(start, stop.type if isinstance(stop, Value) else U64)
        with self.while_(lambda: index.load() < stop):
            yield index.load()
            index.increment(step)

    def switch(self, subject: Value, cases: Iterable[int], emit_case: Callable[[int], None]) -> None:
        end = self.ir.append_basic_block()
        switch = self.ir.switch(subject.raw, end)
        for case in cases:
            switch.add_case(subject.type(case), block := self.ir.append_basic_block())
            self.ir.position_at_end(block)
            emit_case(case)
            self.ir.branch(end)
        self.ir.position_at_end(end)
