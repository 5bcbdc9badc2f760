"""Exceptions that the program raises and catches itself, as a search does to stop at its first solution.

`raise` stores the exception in the state and jumps to the innermost handlers, or returns; each call is
followed by a test. An exception that nothing catches aborts the native run, as does one from a built-in.
"""

import ast

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import Type
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import Arguments, Boxed, Fields
from backtrax.compiler.lowering.variables import (
    store_variable,
)
from backtrax.compiler.runtime import layout
from backtrax.compiler.targets import UserClass

RAISED = "raised"
"""The key of the type of all exceptions in `Program.variable_types`."""


def _locate_exception(emitter: Emitter) -> tuple[str, str]:
    return emitter.builder.get_state_address(layout.STATE_OFFSETS["exception"]), "state.exception"


def _get_raised_type(emitter: Emitter) -> Type:
    return emitter.lattice.read(emitter.program.variable_types, RAISED)


def _propagate(emitter: Emitter) -> None:
    if emitter.handlers:
        emitter.builder.jump(emitter.handlers[-1])
    elif emitter.can_propagate:
        emitter.builder.terminate("ret i64 0")
    else:
        emitter.builder.emit_abort(layout.EXCEPTION)


def check_exception(emitter: Emitter, is_in_generator: bool) -> None:
    """Emit the test that follows a call."""
    classes = _get_exception_classes(emitter, _get_raised_type(emitter)).values()
    if classes:
        builder, next_block = emitter.builder, emitter.builder.create_block()
        builder.continue_if(builder.compare("ne", builder.load(*_locate_exception(emitter)), 0), next_block)
        if (is_in_generator or emitter.scope.is_library) and any(
            issubclass(cls, StopIteration) for cls in classes
        ):
            builder.emit_abort(layout.EXCEPTION)  # it would end an iteration, or become a RuntimeError
        _propagate(emitter)
        builder.block = next_block


def _get_exception_classes(emitter: Emitter, value_type: Type) -> dict[int, type]:
    targets = {index: emitter.program.targets[index] for index in value_type.targets}
    return {
        index: target.cls
        for index, target in targets.items()
        if isinstance(target, UserClass) and issubclass(target.cls, BaseException)
    }


def lower_raise(emitter: Emitter, statement: ast.Raise) -> None:
    if emitter.program.has_handlers and statement.exc and not statement.cause:
        try:
            exception = emitter.evaluate(statement.exc)
        except UnsupportedError:
            pass
        else:
            if len(_get_exception_classes(emitter, exception.type)) == len(exception.type.targets) > 0:
                if exception.kinds == layout.FUNCTION:
                    exception = emitter.call_value(exception, Arguments([], {}))
                boxed_exception = emitter.narrow(exception, layout.INSTANCE)
                emitter.lattice.widen(emitter.program.variable_types, RAISED, boxed_exception.type)
                emitter.builder.store(*_locate_exception(emitter), boxed_exception.word)
                _propagate(emitter)
    emitter.builder.emit_abort(layout.EXCEPTION)


def lower_try(emitter: Emitter, statement: ast.Try) -> None:
    builder, program = emitter.builder, emitter.program
    handled_names = {
        getattr(node, "id", "")
        for handler in statement.handlers
        if handler.type
        for node in ast.walk(handler.type)
    }
    if not handled_names.isdisjoint(
        ("KeyboardInterrupt", "BaseException")
    ):  # Ctrl-C ends the whole native run
        raise UnsupportedError("a handler of KeyboardInterrupt is not supported")
    if not program.has_handlers:
        program.has_handlers = emitter.lattice.has_changed = True
    dispatcher, end = builder.create_block(), builder.create_block()
    emitter.handlers.append(dispatcher)
    emitter.lower_block(statement.body)
    emitter.handlers.pop()
    emitter.lower_block(statement.orelse)
    builder.jump(end)

    builder.block = dispatcher
    raised_type = _get_raised_type(emitter)
    exception = builder.load(*_locate_exception(emitter))
    unhandled_classes = _get_exception_classes(emitter, raised_type)
    for handler in statement.handlers if builder.is_reachable else ():
        caught_classes = _evaluate_classes(emitter, handler.type) if handler.type else (BaseException,)
        caught_indexes = [
            index for index, cls in unhandled_classes.items() if issubclass(cls, caught_classes)
        ]
        body, target = builder.create_block(), builder.load_field(exception, "target")
        for index in caught_indexes:
            builder.continue_if(builder.compare("ne", target, index), body)
            del unhandled_classes[index]
        else_block, builder.block = builder.block, body
        builder.store(*_locate_exception(emitter), 0)
        if handler.name and caught_indexes:
            store_variable(
                emitter,
                handler.name,
                Boxed(raised_type._replace(targets=frozenset(caught_indexes)), exception),
            )
        emitter.lower_block(handler.body)
        builder.jump(end)
        builder.block = else_block
    _propagate(emitter)
    builder.block = end


def _evaluate_classes(emitter: Emitter, node: ast.expr) -> tuple[type, ...]:
    value = emitter.evaluate(node)
    classes: list[type] = []
    for item in value.items if isinstance(value, Fields) else [value]:
        item_classes = _get_exception_classes(emitter, item.type)
        if item.kinds != layout.FUNCTION or not len(item_classes) == len(item.type.targets) == 1:
            raise UnsupportedError("`except` is supported only with the names of exception classes")
        classes += item_classes.values()
    return tuple(classes)
