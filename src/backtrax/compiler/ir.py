"""A builder of LLVM IR as text.

Type inference generates each function several times, and must work without loading LLVM, so this does not
use `llvmlite.ir`. Operands are strings. There are no phi nodes: values merge through stack slots.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

from backtrax.compiler.runtime.layout import FIELD_OFFSETS

MAX_INLINED_LINE_COUNT = 1200
WORD, FLAG, DOUBLE = "i64", "i1", "double"


class Module:
    """Function definitions, with the declarations and alias metadata that they need."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.declarations: dict[str, str] = {}
        self._alias_classes: dict[str, int] = {}

    def get_alias_tag(self, alias_class: str) -> str:
        """Return the metadata that tells LLVM that accesses of different classes never overlap."""
        return f", !tbaa !{self._alias_classes.setdefault(alias_class, 2 * len(self._alias_classes) + 2)}"

    def render(self) -> str:
        metadata = ['!0 = !{!"backtrax"}', "!1 = !{}"]
        for name, index in self._alias_classes.items():
            metadata.append(f"!{index} = !{{!{index + 1}, !{index + 1}, i64 0}}")
            metadata.append(f'!{index + 1} = !{{!"{name.encode().hex()}", !0, i64 0}}')
        return "\n".join([*self.declarations.values(), *self.definitions, *metadata])


class Block:
    __slots__ = ("assigned", "instructions", "label", "successors")

    def __init__(self, label: str) -> None:
        self.label = label
        self.instructions: list[str] = []
        self.successors: list[Block] = []
        self.assigned: frozenset[str] | None = None
        """The slots that hold a value on every path to this point; None if there is no such path."""


class Builder:
    """Builds one function, whose first parameter is `ptr %state`."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.blocks: list[Block] = []
        self.types: dict[str, str] = {}
        self.slots: dict[str, str] = {}
        self.line = "0"
        """The operand that holds the line number to report if the code aborts."""
        self._abort_blocks: dict[tuple[int, str], Block] = {}
        self.prologue = self.create_block()
        """Runs first. Instructions can be added at any time, with `position_at`."""
        self.block = self.entry = self.create_block()
        self.prologue.assigned = self.entry.assigned = frozenset()

    def create_block(self) -> Block:
        block = Block(f"b{len(self.blocks)}")
        self.blocks.append(block)
        return block

    @property
    def is_reachable(self) -> bool:
        return self.block.assigned is not None

    @contextmanager
    def position_at(self, block: Block) -> Iterator[None]:
        previous_block, self.block = self.block, block
        yield
        self.block = previous_block

    def emit(self, instruction: str) -> None:
        self.block.instructions.append(instruction)

    def compute(self, instruction: str, result_type: str = WORD) -> str:
        name = f"%t{len(self.types)}"
        self.types[name] = result_type
        self.block.instructions.append(f"{name} = {instruction}")
        return name

    def apply(self, opcode: str, left: object, right: object) -> str:
        return self.compute(f"{opcode} i64 {left}, {right}")

    def compare(self, predicate: str, left: object, right: object) -> str:
        return self.compute(f"icmp {predicate} i64 {left}, {right}", FLAG)

    def negate(self, flag: str) -> str:
        return {"true": "false", "false": "true"}.get(flag) or self.compute(f"xor i1 {flag}, true", FLAG)

    def select(self, flag: str, if_true: object, if_false: object) -> str:
        return self.compute(f"select i1 {flag}, i64 {if_true}, i64 {if_false}")

    def call_intrinsic(self, name: str, result_type: str, *arguments: tuple[str, object]) -> str:
        """Call a function that is defined outside the module. Each argument is a type and an operand."""
        parameters = ", ".join(argument_type for argument_type, _ in arguments)
        self.module.declarations[name] = f"declare {result_type} @{name}({parameters})"
        return self.call(f"@{name}", result_type, [f"{kind} {operand}" for kind, operand in arguments])

    def call(self, callee: str, result_type: str, arguments: list[str]) -> str:
        instruction = f"call {result_type} {callee}({', '.join(arguments)})"
        if result_type != "void":
            return self.compute(instruction, result_type)
        self.emit(instruction)
        return "0"

    def apply_checked(self, operation: str, left: object, right: object) -> tuple[str, str]:
        """Return the result of "sadd", "ssub" or "smul", and its overflow flag."""
        name = f"llvm.{operation}.with.overflow.i64"
        pair = self.call_intrinsic(name, "{i64, i1}", (WORD, left), (WORD, right))
        extract_instruction = f"extractvalue {{i64, i1}} {pair}"
        return self.compute(f"{extract_instruction}, 0"), self.compute(f"{extract_instruction}, 1", FLAG)

    # Control flow

    def terminate(self, instruction: str, *successors: Block) -> None:
        """End the current block. What is emitted next is unreachable until `block` is set."""
        self.emit(instruction)
        assigned = self.block.assigned
        if assigned is not None:
            self.block.successors += successors
            for successor in successors:
                successor.assigned = assigned if successor.assigned is None else successor.assigned & assigned
        self.block = Block("unreachable")

    def jump(self, target: Block) -> None:
        self.terminate(f"br label %{target.label}", target)

    def enter(self, target: Block) -> None:
        self.jump(target)
        self.block = target

    def branch(self, flag: str, if_true: Block, if_false: Block) -> None:
        if flag in ("true", "false"):
            self.jump(if_true if flag == "true" else if_false)
        else:
            self.terminate(
                f"br i1 {flag}, label %{if_true.label}, label %{if_false.label}", if_true, if_false
            )

    def continue_if(self, flag: str, else_block: Block) -> None:
        next_block = self.create_block()
        self.branch(flag, next_block, else_block)
        self.block = next_block

    def require(self, flag: str, reason: int) -> None:
        """Abort the native run with `reason` unless `flag` is true."""
        key = reason, self.line
        if key not in self._abort_blocks:
            self._abort_blocks[key] = block = self.create_block()
            self.module.declarations["abort_run"] = (
                "declare void @backtrax_abort_run(ptr, i64, i64) cold noreturn nounwind"
            )
            block.instructions += [
                f"call void @backtrax_abort_run(ptr %state, i64 {self.line}, i64 {reason})",
                "unreachable",
            ]
        self.continue_if(flag, self._abort_blocks[key])

    def emit_abort(self, reason: int) -> None:
        self.require("false", reason)

    # Memory

    def create_slot(self, slot_type: str = WORD) -> str:
        name = f"%s{len(self.slots)}"
        self.slots[name] = slot_type
        return name

    def load_slot(self, slot: str) -> str:
        return self.compute(f"load {self.slots[slot]}, ptr {slot}", self.slots[slot])

    def store_slot(self, slot: str, operand: object) -> None:
        self.emit(f"store {self.slots[slot]} {operand}, ptr {slot}")

    def get_address(self, reference: str, offset: int, index: object = 0) -> str:
        """Return the address `offset + 8 * index` bytes into the object at the tagged `reference`."""
        pointer = self.compute(f"inttoptr i64 {reference} to ptr", "ptr")
        pointer = self.compute(f"getelementptr i8, ptr {pointer}, i64 {offset - 1}", "ptr")
        return self.compute(f"getelementptr i64, ptr {pointer}, i64 {index}", "ptr") if index else pointer

    def get_state_address(self, offset: int) -> str:
        return self.compute(f"getelementptr inbounds i8, ptr %state, i64 {offset}", "ptr")

    def load(self, address: str, alias_class: str, value_type: str = WORD) -> str:
        tag = self.module.get_alias_tag(alias_class)
        return self.compute(f"load {value_type}, ptr {address}{tag}", value_type)

    def store(self, address: str, alias_class: str, operand: object, value_type: str = WORD) -> None:
        self.emit(f"store {value_type} {operand}, ptr {address}{self.module.get_alias_tag(alias_class)}")

    def load_field(self, reference: str, field: str) -> str:
        address = self.get_address(reference, FIELD_OFFSETS[field])
        return self.load(address, field, DOUBLE if field == "number" else WORD)

    def store_field(self, reference: str, field: str, operand: object) -> None:
        address = self.get_address(reference, FIELD_OFFSETS[field])
        self.store(address, field, operand, DOUBLE if field == "number" else WORD)

    def finish(self, signature: str, recursive_symbol: str = "") -> None:
        """Add the function to the module. `signature` is what follows `define`.

        A small function that calls `recursive_symbol`, which is its own, is inlined into itself once or
        twice. That removes the calls at most levels of a search tree, which LLVM does not do.
        """
        lines = [f"define {signature} {{"]
        for block in self.blocks:
            if block.assigned is not None:
                lines.append(f"{block.label}:")
                if block is self.prologue:
                    lines += [f"{slot} = alloca {slot_type}" for slot, slot_type in self.slots.items()]
                    lines += [*block.instructions, f"br label %{self.entry.label}"]
                else:
                    lines += block.instructions
        definition = "\n".join([*lines, "}"])
        callee = f"{recursive_symbol}("
        call_count = definition.count(f"call i64 {callee}") if recursive_symbol else 0
        # Inlining a helper is worth more, and LLVM does that only if it has a single call site.
        if (
            0 < call_count == definition.count("call i64 @f")
            and len(lines) * call_count <= MAX_INLINED_LINE_COUNT
        ):
            header, body = definition.split(" {\n", 1)
            inner = callee
            for level in range(2 if len(lines) * call_count**2 <= MAX_INLINED_LINE_COUNT else 1):
                copy = f"{recursive_symbol}.inlined{level}("
                self.module.definitions.append(
                    f"{header.replace(callee, copy)} alwaysinline {{\n{body.replace(callee, inner)}"
                )
                inner = copy
            definition = f"{header} noinline {{\n{body.replace(callee, inner)}"
        self.module.definitions.append(definition)


def format_double(number: float) -> str:
    return f"0x{struct.pack('>d', number).hex()}"
