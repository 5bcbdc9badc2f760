"""Statements and assignment targets."""

import ast
from collections.abc import Callable

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.ir import Block
from backtrax.compiler.lowering import (
    attributes,
    calls,
    exceptions,
    expressions,
    iteration,
    operators,
    patterns,
)
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import NONE, Arguments, Loop, NewGenerator, Value
from backtrax.compiler.lowering.variables import (
    store_variable,
)
from backtrax.compiler.prelude import iterators
from backtrax.compiler.runtime import layout


def lower_block(emitter: Emitter, statements: list[ast.stmt]) -> None:
    builder, scope = emitter.builder, emitter.scope
    for statement in statements:
        if not builder.is_reachable:
            return
        if not scope.is_library:
            builder.line = str(statement.lineno)
        emitter.position = id(statement)
        block, loop_depth = builder.block, len(scope.loops)
        try:
            _lower_statement(emitter, statement)
        except UnsupportedError as error:
            if scope.is_library:
                raise
            # A later pass may find that the statement is supported, or unreachable.
            emitter.program.errors.append(UnsupportedError(error.reason, error.line or statement.lineno))
            builder.block = block
            del scope.loops[loop_depth:]


def _lower_statement(emitter: Emitter, statement: ast.stmt) -> None:
    builder, scope, evaluate = emitter.builder, emitter.scope, expressions.evaluate
    match statement:
        case (
            ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()) | ast.AnnAssign(value=None)
        ):
            pass
        case ast.Expr(ast.Yield(value)):
            assert scope.on_yield
            scope.on_yield(evaluate(emitter, value) if value else NONE)
        case ast.Expr(ast.YieldFrom(value)):
            assert scope.on_yield
            iterable = evaluate(emitter, value)
            if scope.on_delegate and isinstance(iterable, NewGenerator):
                scope.on_delegate(iterable)
            else:
                iteration.iterate(emitter, iterable, scope.on_yield)
        case ast.Expr(value):
            evaluate(emitter, value)
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            assign(emitter, target, evaluate(emitter, value))
        case ast.Assign(targets, value):
            boxed_value = emitter.box(evaluate(emitter, value))
            for target in targets:
                assign(emitter, target, boxed_value)
        case ast.AugAssign(target, operator, value):
            load, store = _locate_target(emitter, target)
            store(operators.apply_in_place(emitter, operator, load(), evaluate(emitter, value)))
        case ast.Return(value):
            assert scope.on_return
            scope.on_return(evaluate(emitter, value) if value else NONE)
        case ast.If(test, body, orelse):
            if_true, if_false, end = (builder.create_block() for _ in range(3))
            expressions.branch(emitter, test, if_true, if_false)
            for builder.block, statements in (if_true, body), (if_false, orelse):
                lower_block(emitter, statements)
                builder.jump(end)
            builder.block = end
        case ast.While(test, body, orelse):
            header, start, exhausted_block, end = (builder.create_block() for _ in range(4))
            builder.enter(header)
            emitter.loop_count += 1
            if not scope.is_library or isinstance(test, ast.Constant):
                emitter.poll()
            expressions.branch(emitter, test, start, exhausted_block)
            builder.block = start
            _lower_loop_body(emitter, body, end)
            builder.jump(header)
            builder.block = exhausted_block
            lower_block(emitter, orelse)
            builder.enter(end)
        case ast.For(target, iterable, body, orelse):
            end = builder.create_block()

            def emit_body(item: Value) -> None:
                assign(emitter, target, item)
                _lower_loop_body(emitter, body, end)

            iteration.iterate(emitter, expressions.evaluate_iterable(emitter, iterable), emit_body)
            lower_block(emitter, orelse)
            builder.enter(end)
        case ast.Break() | ast.Continue():
            builder.jump(scope.loops[-1][isinstance(statement, ast.Break)])
        case ast.FunctionDef(name, decorator_list=decorator_nodes):
            decorators = [evaluate(emitter, decorator) for decorator in decorator_nodes]
            function = expressions.evaluate_definition(emitter, statement)
            for decorator in reversed(decorators):
                function = calls.call_value(emitter, decorator, Arguments([function], {}))
            store_variable(emitter, name, function)
        case ast.Delete(targets) if all(isinstance(target, ast.Subscript) for target in targets):
            for target in targets:
                assert isinstance(target, ast.Subscript)
                container = evaluate(emitter, target.value)
                attributes.access_item(
                    emitter, "del", container, expressions.evaluate_index(emitter, target.slice)
                )
        case ast.Assert(test):
            builder.require(emitter.to_flag(evaluate(emitter, test)), layout.EXCEPTION)
        case ast.Raise():
            exceptions.lower_raise(emitter, statement)
        case ast.Try(finalbody=[]):
            exceptions.lower_try(emitter, statement)
        case ast.Match():
            patterns.lower_match(emitter, statement)
        case _:
            raise UnsupportedError(expressions.describe_construct(statement))


def _lower_loop_body(emitter: Emitter, body: list[ast.stmt], break_block: Block) -> None:
    loop = Loop(emitter.builder.create_block(), break_block)
    emitter.scope.loops.append(loop)
    lower_block(emitter, body)
    emitter.scope.loops.pop()
    emitter.builder.enter(loop.continue_block)


def _locate_target(
    emitter: Emitter, target: ast.expr
) -> tuple[Callable[[], Value], Callable[[Value], object]]:
    """Evaluate the operands of `target`, and return the functions that load and store it."""
    match target:
        case ast.Name(name):
            return lambda: expressions.evaluate(emitter, target), lambda value: store_variable(
                emitter, name, value
            )
        case ast.Attribute(owner_node, name):
            owner = expressions.evaluate(emitter, owner_node)
            return (
                lambda: attributes.load_attribute(emitter, owner, name),
                lambda value: attributes.store_attribute(emitter, owner, name, value),
            )
        case ast.Subscript(container_node, index_node):
            container = expressions.evaluate(emitter, container_node)
            index = expressions.evaluate_index(emitter, index_node)
            return (
                lambda: attributes.access_item(emitter, "get", container, index),
                lambda value: attributes.access_item(emitter, "set", container, index, value),
            )
    raise UnsupportedError(expressions.describe_construct(target))


def assign(emitter: Emitter, target: ast.expr, value: Value) -> None:
    position, emitter.position = emitter.position, id(target)
    if isinstance(target, ast.Tuple | ast.List):
        starred_indexes = [
            index for index, element in enumerate(target.elts) if isinstance(element, ast.Starred)
        ]
        items = (
            _unpack_starred(emitter, value, len(target.elts), *starred_indexes)
            if starred_indexes
            else iteration.unpack(emitter, value, len(target.elts))
        )
        for element, item in zip(target.elts, items, strict=True):
            assign(emitter, element.value if isinstance(element, ast.Starred) else element, item)
    else:
        _locate_target(emitter, target)[1](value)
    emitter.position = position


def _unpack_starred(emitter: Emitter, value: Value, count: int, starred_index: int) -> list[Value]:
    bounds = [emitter.get_constant(starred_index), emitter.get_constant(count - 1 - starred_index)]
    parts = emitter.call_library(iterators.split_items, value, *bounds)
    leading_items, middle, trailing_items = iteration.unpack(emitter, parts, 3)
    return [
        *iteration.unpack(emitter, leading_items, starred_index),
        middle,
        *iteration.unpack(emitter, trailing_items, count - 1 - starred_index),
    ]
