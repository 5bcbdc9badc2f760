"""The methods of built-in kinds, and the functions that CPython runs for compiled code."""

from functools import partial
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import ELEMENT, Type
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import Arguments, Boxed, Case, Fields, Value
from backtrax.compiler.prelude import library, registry
from backtrax.compiler.runtime import bridge, layout
from backtrax.compiler.targets import NOTIFY


def list_method_cases(
    emitter: Emitter, receiver: Value, names: list[str], arguments: Arguments
) -> list[Case]:
    """Return the cases of `Emitter.dispatch` that call the first of `names` that each built-in kind has."""
    kinds_by_method: dict[Any, int] = {}
    for kinds, table in registry.METHODS.items():
        if receiver.kinds & kinds and (method := next(filter(None, map(table.get, names)), None)):
            kinds_by_method[method] = kinds_by_method.get(method, 0) | kinds & receiver.kinds

    def emit_case(method: Any, value: Value) -> Value:
        if isinstance(method, registry.HostMethod):
            return call_in_cpython(
                emitter, f"builtins.{method.name}", method.result, arguments.prepend(value)
            )
        return emitter.call_library(method, arguments=arguments.prepend(value))

    return [(kinds, partial(emit_case, method)) for method, kinds in kinds_by_method.items()]


def reject_missing_method(receiver: Value, name: str, cases: list[Case]) -> None:
    """Refuse a method that CPython has, for a kind that is not among `cases`."""
    for kind, python_type in registry.PYTHON_TYPES.items():
        if (
            receiver.kinds & kind
            and not any(kinds & kind for kinds, _ in cases)
            and hasattr(python_type, name)
        ):
            raise UnsupportedError(f"`{python_type.__name__}.{name}` is not supported")


def call_in_cpython(
    emitter: Emitter, name: str, result_kinds: tuple[int, ...], arguments: Arguments
) -> Value:
    """Call the pure function `name`. `result_kinds` has the kinds of the result and, if any, of its items."""
    if arguments.keywords:
        raise UnsupportedError(f"keyword arguments of `{name.rpartition('.')[2]}` are not supported")
    packed_arguments: Value = Fields(arguments.positional, emitter.get_site_node("host"))
    if arguments.starred_arguments:
        packed_arguments = emitter.call_library(
            library.join_arguments, packed_arguments, arguments.starred_arguments
        )
    number = emitter.get_constant(emitter.program.get_host_function_number(name))
    node = emitter.get_site_node("host result")
    for kinds in result_kinds[1:]:
        emitter.lattice.widen(node, ELEMENT, Type(kinds))
    kinds = result_kinds[0]
    if name == NOTIFY:  # nothing compares its arguments
        boxed_arguments = emitter.box(packed_arguments)
        emitter.lattice.require_order([boxed_arguments.type])
        word = emitter.call_raw(bridge.notify_host, emitter.to_integer(number), boxed_arguments.word)
        return Boxed(Type(kinds), word)
    result = emitter.box(emitter.call_runtime(bridge.call_host, number, packed_arguments))
    if kinds & layout.INT and emitter.program.is_wide:
        kinds |= layout.WIDE_INT
    elif kinds & layout.INT:
        emitter.builder.require(emitter.test_kind(result, ~layout.WIDE_INT), layout.OVERFLOW)
    return Boxed(Type(kinds, node if result_kinds[1:] else None), emitter.narrow(result, kinds).word)
