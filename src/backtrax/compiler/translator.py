"""Translates the functions of `runtime` to LLVM IR. Their language is described in that package."""

import ast
from collections.abc import Callable
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

from backtrax.compiler.interface import SYMBOL_PREFIX
from backtrax.compiler.ir import DOUBLE, FLAG, WORD, Block, Builder, Module, format_double
from backtrax.compiler.runtime import (
    bridge,
    comparison,
    copying,
    dicts,
    intrinsics,
    memory,
    numbers,
    sequences,
    sets,
    strings,
)
from backtrax.compiler.runtime.layout import FIELD_OFFSETS, STATE_OFFSETS
from backtrax.compiler.source import find_library_definition

RUNTIME_MODULES = (bridge, comparison, copying, dicts, memory, numbers, sequences, sets, strings)

INTEGER_OPCODES: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem", ast.LShift: "shl",
    ast.RShift: "ashr", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
}  # fmt: skip
FLOAT_OPCODES: dict[type, str] = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
PREDICATES: dict[type, tuple[str, str]] = {
    ast.Eq: ("eq", "oeq"), ast.NotEq: ("ne", "une"), ast.Lt: ("slt", "olt"), ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"), ast.GtE: ("sge", "oge"),
}  # fmt: skip
"""The integer and the floating-point predicate of each comparison."""

# These are slow paths or must have a frame of their own.
OUT_OF_LINE = {
    "collect_garbage",
    "reserve_bytes",
    "find_free_run",
    "allocate_large",
    "reserve_items",
    "write_byte",
}
COLD_FUNCTIONS = {"contains_large_key", "find_free_run", "allocate_large", "reserve_items", "get_substring"}


def get_linkage(function: Callable[..., Any]) -> str:
    return str(vars(function).get("linkage", "exported"))


@cache
def get_signature(function: Callable[..., Any]) -> tuple[list[str], str]:
    """Return the LLVM types of the parameters and the result of `function`."""
    special_types = {float: DOUBLE, None: "void", intrinsics.Int32: "i32", intrinsics.Int32 | int: "i32"}
    *parameters, result = (
        special_types.get(annotation, WORD) for annotation in function.__annotations__.values()
    )
    return parameters, result


def list_exported_functions() -> list[FunctionType]:
    return [
        function
        for module in RUNTIME_MODULES
        for function in vars(module).values()
        if isinstance(function, FunctionType)
        and function.__module__ == module.__name__
        and get_linkage(function) == "exported"
    ]


class Linker:
    """Emits calls to the runtime, and then adds what those calls need to the module."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._required: dict[Callable[..., Any], None] = {}

    def emit_call(self, builder: Builder, function: Callable[..., Any], operands: list[str]) -> str:
        parameters, result = get_signature(function)
        self._required[function] = None
        arguments = [f"{kind} {operand}" for kind, operand in zip(parameters, operands, strict=True)]
        callee = f"@{SYMBOL_PREFIX}{function.__name__}"
        return builder.call(callee, result, ["ptr %state", f"i64 {builder.line}", *arguments])

    def link(self, definitions: list[FunctionType]) -> None:
        """Define `definitions` and each inline function that is called, and declare the other callees."""
        self._required.update(dict.fromkeys(definitions))
        defined_names = {function.__name__ for function in definitions}
        linked_functions: set[Callable[..., Any]] = set()
        while pending_functions := [
            function for function in self._required if function not in linked_functions
        ]:
            for function in pending_functions:
                linked_functions.add(function)
                name = function.__name__
                parameters, result = get_signature(function)
                parameter_list = "".join(f", {kind} %p{index}" for index, kind in enumerate(parameters))
                signature = f"{result} @{SYMBOL_PREFIX}{name}(ptr %state, i64 %line{parameter_list}) nounwind"
                signature += " cold" * (name in COLD_FUNCTIONS and function not in definitions)
                if get_linkage(function) == "inline":
                    FunctionTranslator(self, function).translate(f"internal {signature} alwaysinline")
                elif function in definitions:
                    FunctionTranslator(self, function).translate(
                        signature + " noinline" * (name in OUT_OF_LINE)
                    )
                elif name not in defined_names:
                    self.module.declarations[name] = f"declare {signature}"
        if bridge.abort_run in definitions:
            del self.module.declarations["abort_run"]
            self.module.declarations["_setjmp"] += " returns_twice"


def translate_runtime() -> str:
    module = Module()
    Linker(module).link(list_exported_functions())
    return module.render()


class FunctionTranslator:
    def __init__(self, linker: Linker, function: Any) -> None:
        self.linker = linker
        self.function = function
        self.builder = Builder(linker.module)
        self.builder.line = "%line"
        self.variables: dict[str, str] = {}
        self.loops: list[tuple[Block, Block]] = []

    def translate(self, signature: str) -> None:
        definition = find_library_definition(self.function)
        parameters, self.result_type = get_signature(self.function)
        for index, (argument, kind) in enumerate(zip(definition.args.args, parameters, strict=True)):
            self.builder.types[f"%p{index}"] = kind
            self.assign(ast.Name(argument.arg), f"%p{index}")
        self.translate_block(definition.body)
        self.builder.terminate("ret void" if self.result_type == "void" else "unreachable")
        self.builder.finish(signature)

    def get_type(self, operand: str) -> str:
        return DOUBLE if operand.startswith("0x") else self.builder.types.get(operand, WORD)

    def translate_block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.translate_statement(statement)

    def translate_statement(self, statement: ast.stmt) -> None:
        builder = self.builder
        match statement:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                operand = self.evaluate(value)
                for target in targets:
                    self.assign(target, operand)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.evaluate(value))
            case ast.AugAssign(target, operator, value):
                self.assign(target, self.evaluate(ast.BinOp(target, operator, value)))
            case ast.Return(value):
                builder.terminate(f"ret {self.result_type} {self.evaluate(value) if value else ''}")
            case ast.If(test, body, orelse):
                if_true, if_false, end = (builder.create_block() for _ in range(3))
                self.branch(test, if_true, if_false)
                for builder.block, statements in (if_true, body), (if_false, orelse):
                    self.translate_block(statements)
                    builder.jump(end)
                builder.block = end
            case ast.While(test, body):
                self.translate_loop(lambda start, end: self.branch(test, start, end), body, lambda: None)
            case ast.For(ast.Name() as target, ast.Call(ast.Name("range"), bounds), body):
                first, stop = ["0", *map(self.evaluate, bounds)][-2:]
                self.assign(target, first)
                self.translate_loop(
                    lambda start, end: builder.branch(
                        builder.compare("slt", self.evaluate(target), stop), start, end
                    ),
                    body,
                    lambda: self.assign(target, builder.apply("add nsw", self.evaluate(target), 1)),
                )
            case ast.Break() | ast.Continue():
                builder.jump(self.loops[-1][isinstance(statement, ast.Break)])
            case _:
                raise NotImplementedError(ast.unparse(statement))

    def translate_loop(
        self, emit_test: Callable[[Block, Block], None], body: list[ast.stmt], emit_step: Callable[[], None]
    ) -> None:
        builder = self.builder
        header, start, latch, end = (builder.create_block() for _ in range(4))
        builder.enter(header)
        emit_test(start, end)
        builder.block = start
        self.loops.append((latch, end))
        self.translate_block(body)
        self.loops.pop()
        builder.enter(latch)
        emit_step()
        builder.jump(header)
        builder.block = end

    def locate(self, node: ast.expr) -> tuple[str, str]:
        """Return the address and the alias class of a field or an array element."""
        match node:
            case ast.Attribute(ast.Name("state"), field):
                return self.builder.get_state_address(STATE_OFFSETS[field]), f"state.{field}"
            case ast.Attribute(value, field):
                return self.builder.get_address(self.evaluate(value), FIELD_OFFSETS[field]), field
            case ast.Subscript(value, index):
                return self.builder.get_address(self.evaluate(value), 0, self.evaluate(index)), "element"
        raise NotImplementedError(ast.unparse(node))

    def assign(self, target: ast.expr, operand: str) -> None:
        if isinstance(target, ast.Name):
            if target.id not in self.variables:
                self.variables[target.id] = self.builder.create_slot(self.get_type(operand))
            self.builder.store_slot(self.variables[target.id], operand)
        elif isinstance(target, ast.Attribute) and target.attr == "output_size":  # another thread reads this
            self.builder.emit(f"store atomic i64 {operand}, ptr {self.locate(target)[0]} release, align 8")
        else:
            self.builder.store(*self.locate(target), operand, self.get_type(operand))

    def branch(self, test: ast.expr, if_true: Block, if_false: Block) -> None:
        builder = self.builder
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, if_false, if_true)
            case ast.BoolOp(operator, [*leading, last]):
                for value in leading:
                    next_block = builder.create_block()
                    self.branch(
                        value,
                        *((next_block, if_false) if isinstance(operator, ast.And) else (if_true, next_block)),
                    )
                    builder.block = next_block
                self.branch(last, if_true, if_false)
            case ast.Compare(first, operators, comparators):
                left = self.evaluate(first)
                for comparison_operator, comparator in zip(operators, comparators, strict=True):
                    right = self.evaluate(comparator)
                    builder.continue_if(self.compare(comparison_operator, left, right), if_false)
                    left = right
                builder.jump(if_true)
            case ast.Constant(True):
                builder.jump(if_true)
            case _:
                builder.branch(builder.compare("ne", self.evaluate(test), 0), if_true, if_false)

    def compare(self, operator: ast.cmpop, left: str, right: str) -> str:
        integer_predicate, float_predicate = PREDICATES[type(operator)]
        if self.get_type(left) == DOUBLE:
            return self.builder.compute(f"fcmp {float_predicate} double {left}, {right}", FLAG)
        return self.builder.compare(integer_predicate, left, right)

    def resolve(self, node: ast.expr) -> Any:
        """Return the global object that `node` names, or None."""
        match node:
            case ast.Name(name) if name not in self.variables:
                return self.function.__globals__.get(name) if name in self.function.__globals__ else name
            case ast.Attribute(value, name) if isinstance(module := self.resolve(value), ModuleType):
                return getattr(module, name)
        return None

    def evaluate(self, node: ast.expr) -> str:
        builder = self.builder
        constant = node.value if isinstance(node, ast.Constant) else self.resolve(node)
        if isinstance(constant, float):
            return format_double(constant)
        if isinstance(constant, int):
            return str((constant + 2**63) % 2**64 - 2**63)
        match node:
            case ast.Name(name):
                return builder.load_slot(self.variables[name])
            case ast.Attribute(ast.Name("state"), "stack_limit" | "is_stopped"):  # another thread sets these
                return builder.compute(f"load volatile i64, ptr {self.locate(node)[0]}")
            case ast.Attribute() | ast.Subscript():
                address, alias_class = self.locate(node)
                return builder.load(address, alias_class, DOUBLE if alias_class == "number" else WORD)
            case ast.BinOp(left_node, operator, right_node):
                left, right = self.evaluate(left_node), self.evaluate(right_node)
                if self.get_type(left) == DOUBLE:
                    return builder.compute(f"{FLOAT_OPCODES[type(operator)]} double {left}, {right}", DOUBLE)
                return builder.apply(INTEGER_OPCODES[type(operator)], left, right)
            case ast.UnaryOp(ast.USub(), ast.Constant(float(number))):
                return format_double(-number)
            case ast.UnaryOp(ast.USub(), operand):
                return builder.apply("sub", 0, self.evaluate(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return builder.apply("xor", self.evaluate(operand), -1)
            case ast.Compare(left_node, [comparison_operator], [right_node]):
                flag = self.compare(comparison_operator, self.evaluate(left_node), self.evaluate(right_node))
                return builder.compute(f"zext i1 {flag} to i64")
            case ast.BoolOp(ast.Or(), [first, second]):
                name = f"or.{len(self.variables)}"
                self.assign(ast.Name(name), self.evaluate(first))
                return self.evaluate(ast.IfExp(ast.Name(name), ast.Name(name), second))
            case ast.BoolOp() | ast.UnaryOp() | ast.Compare():
                return self.evaluate(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, body, orelse):
                result = ast.Name(f"result.{id(node)}.{len(builder.blocks)}")
                branches: list[list[ast.stmt]] = [[ast.Assign([result], value)] for value in (body, orelse)]
                self.translate_statement(ast.If(test, *branches))
                return self.evaluate(result)
            case ast.Call(function, arguments):
                callee = self.resolve(function)
                if callee is intrinsics.fail:
                    builder.emit_abort(self.resolve(arguments[0]))
                    return "0"
                return self.call(callee, [self.evaluate(argument) for argument in arguments])
        raise NotImplementedError(ast.unparse(node))

    def call(self, callee: Any, operands: list[str]) -> str:
        if isinstance(callee, type):
            return operands[0]
        if isinstance(callee, str) or get_linkage(callee) == "intrinsic":
            return self.call_intrinsic(getattr(callee, "__name__", callee), operands)
        if get_linkage(callee) != "external":
            return self.linker.emit_call(self.builder, callee, operands)
        parameters, result_type = get_signature(callee)
        arguments = [
            (kind, self.builder.compute(f"trunc i64 {operand} to i32", kind) if kind == "i32" else operand)
            for kind, operand in zip(parameters, operands, strict=True)
        ]
        result = self.builder.call_intrinsic(callee.__name__, result_type, *arguments)
        return self.builder.compute(f"sext i32 {result} to i64") if result_type == "i32" else result

    def call_intrinsic(self, name: str, operands: list[str]) -> str:
        builder = self.builder
        if name in ("load_byte", "store_byte", "call_address"):
            pointer = builder.compute(f"inttoptr i64 {operands[0]} to ptr", "ptr")
        match name, *operands:
            case "min" | "max", left, right:
                return builder.call_intrinsic(f"llvm.s{name}.i64", WORD, (WORD, left), (WORD, right))
            case "float", number:
                return builder.compute(f"sitofp i64 {number} to double", DOUBLE)
            case "int", number:
                return builder.compute(f"fptosi double {number} to i64")
            case ("get_line",):
                return builder.line
            case ("get_state_address",):
                return builder.compute("ptrtoint ptr %state to i64")
            case ("get_stack_pointer",):
                return builder.compute(
                    f"ptrtoint ptr {builder.call_intrinsic('llvm.stacksave.p0', 'ptr')} to i64"
                )
            case ("spill_registers",):
                return builder.call_intrinsic("llvm.eh.unwind.init", "void")
            case "load_byte", _:
                return builder.compute(f"zext i8 {builder.load(pointer, 'byte', 'i8')} to i64")
            case "store_byte", _, byte:
                builder.store(pointer, "byte", builder.compute(f"trunc i64 {byte} to i8", "i8"), "i8")
                return "0"
            case "shift_right_unsigned", word, count:
                return builder.apply("lshr", word, count)
            case "is_below", word, limit:
                flag = builder.compare("ult", word, limit)
                flag = builder.call_intrinsic("llvm.expect.i1", FLAG, (FLAG, flag), (FLAG, "true"))
                return builder.compute(f"zext i1 {flag} to i64")
            case "multiply_overflows", left, right:
                return builder.compute(f"zext i1 {builder.apply_checked('smul', left, right)[1]} to i64")
            case "call_address", _, first, second:
                return builder.call(
                    pointer, WORD, ["ptr %state", "i64 %line", f"i64 {first}", f"i64 {second}"]
                )
        raise NotImplementedError(name)
