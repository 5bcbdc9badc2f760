"""Translates `core/`, `propagators/` and `search/` from Python to LLVM IR, and that to an object file.

In the subset that it accepts, every value is a 64-bit integer, except the parameter `memory` and the tuples
that functions return. A call through a global list of functions becomes a switch. Nothing is checked for
overflow or bounds: `model/flat/` limits magnitudes, and the tests run the same source interpreted.
"""

import ast
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from itertools import pairwise
from types import FunctionType, ModuleType
from typing import Any

from llvmlite import binding, ir

from backtrax.codegen.object_code import create_target_machine
from backtrax.engines.cp import native
from backtrax.engines.cp.core import bits
from backtrax.engines.cp.search.commands import run_command

WORD, BOOLEAN = ir.IntType(64), ir.IntType(1)

# LLVM's default pipeline takes twice as long, and its code is no faster.
CLEANUP_PASSES = "instruction_combine", "simplify_cfg"
PASSES = (
    "sroa",
    "simplify_cfg",
    "always_inliner",
    *CLEANUP_PASSES,
    "jump_threading",
    "loop_rotate",
    *CLEANUP_PASSES,
)
MAX_INLINED_NODES = 140  # in the syntax tree of a function

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "ashr",
}
COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def _emit_extremum(symbol: str) -> Callable[..., Any]:
    return lambda b, *values: reduce(lambda x, y: b.select(b.icmp_signed(symbol, x, y), x, y), values)


INTRINSICS: dict[Any, Callable[..., Any]] = {
    bits.count_bits: lambda b, word: b.ctpop(word),
    bits.find_lowest_bit: lambda b, word: b.cttz(word, BOOLEAN(1)),
    bits.find_highest_bit: lambda b, word: b.sub(WORD(63), b.ctlz(word, BOOLEAN(1))),
    bits.reverse_bits: lambda b, word: b.bitreverse(word),
    bits.shift_left: lambda b, word, distance: b.shl(word, distance),
    bits.shift_right: lambda b, word, distance: b.lshr(word, distance),
    int: lambda b, value: value,
    abs: lambda b, value: _emit_extremum(">")(b, value, b.neg(value)),
    min: _emit_extremum("<"),
    max: _emit_extremum(">"),
}


@cache
def _parse_definitions(module: ModuleType) -> dict[str, ast.FunctionDef]:
    body = ast.parse(inspect.getsource(module)).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


def translate_function(module: Any, function: FunctionType) -> Any:
    """Return the IR function for `function`, adding it and its callees to `module` if necessary."""
    if (name := f"{function.__module__}.{function.__name__}") not in module.globals:
        definition = _parse_definitions(sys.modules[function.__module__])[function.__name__]
        match definition.returns:
            case ast.Subscript(slice=ast.Tuple(elements)):
                result_type = ir.LiteralStructType([WORD] * len(elements))
            case _:
                result_type = WORD
        types = [
            WORD.as_pointer() if parameter.arg == "memory" else WORD for parameter in definition.args.args
        ]
        llvm_function = ir.Function(module, ir.FunctionType(result_type, types), name)
        llvm_function.linkage = "internal"
        llvm_function.attributes.add("nounwind")
        if sum(1 for statement in definition.body for _ in ast.walk(statement)) <= MAX_INLINED_NODES:
            llvm_function.attributes.add("alwaysinline")
        FunctionTranslator(llvm_function, vars(sys.modules["builtins"]) | function.__globals__).translate(
            definition
        )
    return module.globals[name]


class FunctionTranslator:
    def __init__(self, target: Any, global_names: dict[str, Any]) -> None:
        self._target, self._globals = target, global_names
        self._entry = ir.IRBuilder(target.append_basic_block())
        self._builder = ir.IRBuilder(target.append_basic_block())
        self._slots: dict[str, Any] = {}
        self._loops: list[tuple[Any, Any]] = []  # the targets of `continue` and `break`

    def translate(self, definition: ast.FunctionDef) -> None:
        for parameter, value in zip(definition.args.args, self._target.args, strict=True):
            self._slots[parameter.arg] = self._entry.alloca(value.type)
            self._builder.store(value, self._slots[parameter.arg])
        self._emit_block(definition.body)
        self._builder.ret(self._target.return_value.type(None))
        self._entry.branch(self._target.blocks[1])

    def _emit_block(self, statements: list[ast.stmt], successor: Any = None) -> None:
        for statement in statements:
            self._emit_statement(statement)
            if self._builder.block.is_terminated:
                self._builder.position_at_end(self._target.append_basic_block())
        if successor:
            self._builder.branch(successor)

    def _emit_statement(self, node: ast.stmt) -> None:
        builder = self._builder
        match node:
            case ast.Expr(ast.Constant()):  # a docstring
                pass
            case ast.Expr(value):
                self._emit(value)
            case ast.Assign([ast.Tuple(targets)], value):
                values = self._emit(value)
                for index, target in enumerate(targets):
                    builder.store(builder.extract_value(values, index), self._emit_address(target))
            case ast.Assign([target], value):
                builder.store(self._emit(value), self._emit_address(target))
            case ast.AugAssign(target, operator, value):
                address = self._emit_address(target)
                builder.store(self._emit_binary(operator, builder.load(address), self._emit(value)), address)
            case ast.Return(value):
                builder.ret(self._emit(value) if value else WORD(0))
            case ast.Continue() | ast.Break():
                builder.branch(self._loops[-1][isinstance(node, ast.Break)])
            case ast.If(test, body, alternative):
                *blocks, end = self._create_blocks(3)
                builder.cbranch(self._emit_test(test), *blocks)
                for block, statements in zip(blocks, (body, alternative), strict=True):
                    builder.position_at_end(block)
                    self._emit_block(statements, end)
                builder.position_at_end(end)
            case ast.While(test, body, []):
                self._emit_loop(lambda: self._emit_test(test), body)
            case ast.For(target, ast.Call(ast.Name("range"), arguments), body, []):
                bounds = list(map(self._emit, arguments))  # the step must be positive
                start, stop, step = [*([WORD(0)] * (len(bounds) == 1)), *bounds, WORD(1)][:3]
                builder.store(start, counter := self._entry.alloca(WORD))

                def emit_next() -> Any:
                    builder.store(index := builder.load(counter), self._emit_address(target))
                    builder.store(builder.add(index, step), counter)
                    return builder.icmp_signed("<", index, stop)

                self._emit_loop(emit_next, body)
            case _:
                raise SyntaxError(f"{self._target.name}: unsupported statement {ast.unparse(node)!r}")

    def _emit_loop(self, emit_test: Callable[[], Any], statements: list[ast.stmt]) -> None:
        header, body, end = self._create_blocks(3)
        self._builder.branch(header)
        self._builder.position_at_end(header)
        self._builder.cbranch(emit_test(), body, end)
        self._builder.position_at_end(body)
        self._loops.append((header, end))
        self._emit_block(statements, header)
        self._loops.pop()
        self._builder.position_at_end(end)

    def _emit_address(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Subscript):
            return self._builder.gep(self._emit(node.value), [self._emit(node.slice)], inbounds=True)
        assert isinstance(node, ast.Name)
        if node.id not in self._slots:
            self._slots[node.id] = self._entry.alloca(WORD)
        return self._slots[node.id]

    def _emit_test(self, node: ast.expr) -> Any:
        return self._builder.icmp_signed("!=", self._emit(node), WORD(0))

    def _emit(self, node: ast.expr) -> Any:
        builder = self._builder
        match node:
            case ast.Constant(int(value)):
                return WORD(int(value))
            case ast.Name(name) if name not in self._slots:
                return WORD(self._globals[name])
            case ast.Name() | ast.Subscript():
                return builder.load(self._emit_address(node))
            case ast.NamedExpr(target, operand):
                builder.store(result := self._emit(operand), self._emit_address(target))
                return result
            case ast.Tuple(elements):
                result = ir.LiteralStructType([WORD] * len(elements))(None)
                for index, element in enumerate(elements):
                    result = builder.insert_value(result, self._emit(element), index)
                return result
            case ast.UnaryOp(ast.Not(), operand):
                return builder.zext(builder.not_(self._emit_test(operand)), WORD)
            case ast.UnaryOp(operator, operand):
                return (builder.neg if isinstance(operator, ast.USub) else builder.not_)(self._emit(operand))
            case ast.BinOp(left, operator, right):
                return self._emit_binary(operator, self._emit(left), self._emit(right))
            case ast.Compare(left, operators, operands):  # a chain evaluates all its operands
                pairs = zip(operators, pairwise(map(self._emit, [left, *operands])), strict=True)
                tests = [builder.icmp_signed(COMPARISONS[type(operator)], *pair) for operator, pair in pairs]
                return builder.zext(reduce(builder.and_, tests), WORD)
            case ast.BoolOp(operator, [first, *rest]):
                result, remainder = self._emit(first), ast.BoolOp(operator, rest) if rest[1:] else rest[0]
                cases = [lambda: result, lambda: self._emit(remainder)]
                is_short_circuit = builder.icmp_signed(
                    "!=" if isinstance(operator, ast.Or) else "==", result, WORD(0)
                )
                return self._emit_switch(builder.not_(is_short_circuit), cases)
            case ast.IfExp(test, body, alternative):
                return self._emit_switch(
                    self._emit_test(test), [lambda: self._emit(alternative), lambda: self._emit(body)]
                )
            case ast.Call(ast.Name(name), arguments, []):
                return self._emit_call(self._globals[name], list(map(self._emit, arguments)))
            case ast.Call(ast.Subscript(ast.Name(name), selector), arguments, []):
                values = list(map(self._emit, arguments))
                calls = [partial(self._emit_call, function, values) for function in self._globals[name]]
                return self._emit_switch(self._emit(selector), calls)
        raise SyntaxError(f"{self._target.name}: unsupported expression {ast.unparse(node)!r}")

    def _emit_call(self, function: Any, arguments: list[Any]) -> Any:
        if function in INTRINSICS:
            return INTRINSICS[function](self._builder, *arguments)
        return self._builder.call(translate_function(self._target.module, function), arguments)

    def _emit_switch(self, selector: Any, cases: Sequence[Callable[[], Any]]) -> Any:
        """Return the value of `cases[selector]()`."""
        builder, (*blocks, end), results = self._builder, self._create_blocks(len(cases) + 1), []
        switch = builder.switch(selector, blocks[0])
        for index, (block, emit_case) in enumerate(zip(blocks, cases, strict=True)):
            switch.add_case(selector.type(index), block)
            builder.position_at_end(block)
            results.append((emit_case(), builder.block))
            builder.branch(end)
        builder.position_at_end(end)
        phi = builder.phi(results[0][0].type)
        for result in results:
            phi.add_incoming(*result)
        return phi

    def _emit_binary(self, operator: ast.operator, left: Any, right: Any) -> Any:
        builder = self._builder
        if type(operator) in OPERATORS:
            return getattr(builder, OPERATORS[type(operator)])(left, right)
        quotient, remainder = builder.sdiv(left, right), builder.srem(left, right)
        has_other_sign = builder.icmp_signed("<", builder.xor(remainder, right), WORD(0))
        needs_floor = builder.and_(builder.icmp_signed("!=", remainder, WORD(0)), has_other_sign)
        if isinstance(operator, ast.FloorDiv):
            return builder.sub(quotient, builder.zext(needs_floor, WORD))
        assert isinstance(operator, ast.Mod)
        return builder.select(needs_floor, builder.add(remainder, right), remainder)

    def _create_blocks(self, count: int) -> list[Any]:
        return [self._target.append_basic_block() for _ in range(count)]


def compile_function(function: Any, name: str) -> bytes:
    """Return an object file that exports `function` as `name`."""
    source = ir.Module()
    entry = translate_function(source, function)
    entry.linkage = "external"
    machine = create_target_machine(native.list_cpu_features(), opt=2)
    source.triple, source.data_layout = machine.triple, str(machine.target_data)
    module = binding.parse_assembly(str(source))
    module.get_function(entry.name).name = name
    pass_manager = binding.create_new_module_pass_manager()
    for pass_name in PASSES:
        getattr(pass_manager, f"add_{pass_name}_pass")()
    pass_manager.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(module))


def main() -> None:
    """Write the object file to the cache and to standard output. `native.py` runs this in a subprocess."""
    cache_entry = native.get_cache_entry()
    if (code := cache_entry.read()) is None:
        cache_entry.write(code := compile_function(run_command, native.ENTRY_POINT))
    sys.stdout.buffer.write(native.OUTPUT_MARKER + code)
