"""Functions that have machine code of their own, their values, and functions that are expanded in place."""

import ast
from collections.abc import Callable

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import ELEMENT, Type
from backtrax.compiler.lowering import exceptions, generators
from backtrax.compiler.lowering.emitter import Emitter, Merge
from backtrax.compiler.lowering.program import Function
from backtrax.compiler.lowering.values import (
    NONE,
    Boxed,
    NewGenerator,
    PendingGenerator,
    Scope,
    Value,
)
from backtrax.compiler.lowering.variables import (
    open_scope,
)
from backtrax.compiler.runtime import layout, memory
from backtrax.compiler.source import Definition, get_bindings

RESULT = "result"
MAX_EXPANSION_DEPTH = 60


def get_function(emitter: Emitter, key: int, definition: Definition, parent: Scope) -> Function:
    functions = emitter.program.functions
    if key not in functions:
        functions[key] = Function(key, definition, parent)
    functions[key].parent = parent
    return functions[key]


def load_function_field(emitter: Emitter, callee: Value, target: int, index: int) -> Boxed:
    field_type = emitter.lattice.read(callee.type.node, (target, index))
    return Boxed(field_type, emitter.load_record_field(emitter.box(callee).word, index))


def create_closure(emitter: Emitter, definition: Definition, defaults: list[Value]) -> Boxed:
    function = get_function(emitter, emitter.get_site(), definition, emitter.scope)
    environment = Boxed(Type(), emitter.scope.environment)
    target_index = emitter.program.get_target_index(function)
    return emitter.create_function_value(
        target_index, emitter.get_site_node(), [environment, NONE, *defaults]
    )


def start_generator(emitter: Emitter, pending: PendingGenerator) -> Boxed:
    if pending.view_name:
        raise UnsupportedError("a dict view is supported only in a loop or as an argument of a built-in")
    function = get_function(
        emitter, emitter.program.get_key(("generator", pending.site)), pending.definition, pending.parent
    )
    return call_function(emitter, function, pending.parent.environment, pending.arguments)


def call_function(emitter: Emitter, function: Function, environment: str, arguments: list[Value]) -> Boxed:
    boxed_arguments = [emitter.box(argument) for argument in arguments]
    for name, argument in zip(function.bindings.parameters, boxed_arguments, strict=True):
        emitter.lattice.widen(function.types, f".{name}", argument.type)
    if function.is_being_lowered and not function.is_recursive:
        function.is_recursive = emitter.lattice.has_changed = True
    if function not in emitter.program.lowered:
        emitter.program.lowered.add(function)
        function.is_being_lowered = True
        try:
            _lower_function(type(emitter)(emitter.program, function.parent), function, emitter.builder.line)
        finally:
            function.is_being_lowered = False
    operands = [get_callee_depth(emitter), environment, *(argument.word for argument in boxed_arguments)]
    word = emitter.builder.call(
        function.symbol, "i64", ["ptr %state", *(f"i64 {operand}" for operand in operands)]
    )
    if function.bindings.is_generator:
        return NewGenerator(Type(layout.GENERATOR, emitter.program.get_node(function.key)), word)
    exceptions.check_exception(emitter, is_in_generator=emitter.frame_count > 1)
    return Boxed(emitter.lattice.read(function.types, RESULT), word)


def get_callee_depth(emitter: Emitter) -> str:
    return emitter.builder.apply("sub", "%depth", emitter.frame_count)


def _lower_function(emitter: Emitter, function: Function, caller_line: str) -> None:
    builder, bindings = emitter.builder, function.bindings
    emitter.can_propagate = not bindings.is_generator
    builder.line = caller_line if function.parent.is_library else str(function.definition.lineno)
    if function.is_recursive or bindings.is_generator:
        builder.require(builder.compare("sgt", "%depth", 0), layout.RECURSION)
        emitter.call_raw(memory.check_stack)
    words = ["%environment", *(f"%p{index}" for index in range(len(bindings.parameters)))]
    signature = f"internal i64 {function.symbol}(ptr %state, i64 %depth, i64 {', i64 '.join(words)}) nounwind"
    frame = generators.GeneratorFrame(emitter, function.symbol, len(words)) if bindings.is_generator else None
    environment, *parameters = frame.load_arguments() if frame else words
    arguments: list[Value] = [
        Boxed(emitter.lattice.read(function.types, f".{name}"), word)
        for name, word in zip(bindings.parameters, parameters, strict=True)
    ]
    scope = open_scope(emitter, function.key, function.parent, bindings, arguments, environment)
    if frame:
        node = emitter.program.get_node(function.key)

        def emit_yield(value: Value) -> None:
            boxed_value = emitter.box(value)
            emitter.lattice.widen(node, ELEMENT, boxed_value.type)
            frame.suspend(boxed_value.word)

        def emit_delegation(generator: NewGenerator) -> None:
            emitter.lattice.widen(node, ELEMENT, emitter.lattice.read(generator.type.node, ELEMENT))
            frame.delegate(generator.word)

        scope.on_yield, scope.on_delegate = emit_yield, emit_delegation
    result = emitter.box(_lower_body(emitter, scope, bindings.body))
    if frame:
        frame.finish(signature, words)
    else:
        emitter.lattice.widen(function.types, RESULT, result.type)
        builder.terminate(f"ret i64 {result.word}")
        builder.finish(signature, function.symbol if function.is_recursive else "")


def _lower_body(emitter: Emitter, scope: Scope, body: list[ast.stmt]) -> Value:
    result = Merge(emitter)
    scope.on_return = result.add
    with emitter.enter_scope(scope):
        emitter.lower_block(body)
        result.add(NONE)
        emitter.position = 0
        return result.finish()


def expand_function(
    emitter: Emitter, call: PendingGenerator, on_yield: Callable[[Value], None] | None = None
) -> Value:
    """Lower the body of a prelude function or a generator expression at the current position."""
    bindings = get_bindings(call.definition)
    scope = open_scope(emitter, call.site, call.parent, bindings, call.arguments, call.parent.environment)
    scope.on_yield = on_yield
    emitter.frame_count += not scope.is_library
    emitter.expansion_depth += 1
    try:
        if emitter.expansion_depth > MAX_EXPANSION_DEPTH:
            raise UnsupportedError("built-ins are nested too deeply")
        return _lower_body(emitter, scope, bindings.body)
    finally:
        emitter.frame_count -= not scope.is_library
        emitter.expansion_depth -= 1
