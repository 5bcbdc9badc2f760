"""Variables: local, captured by a closure, or part of the snapshot."""

from typing import Any
lazy import builtins

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import Boxed, LibraryObject, Scope, StaticTarget, Value
from backtrax.compiler.runtime import layout
from backtrax.compiler.snapshot import get_scalar_kind
from backtrax.compiler.source import Bindings
from backtrax.compiler.targets import Builtin, UserFunction, get_builtin_name


def open_scope(
    emitter: Emitter, key: int, parent: Scope, bindings: Bindings, arguments: list[Value], environment: str
) -> Scope:
    scope = Scope(key, parent, parent.namespace)
    scope.owner = emitter
    scope.global_names = bindings.global_names
    scope.environment = environment
    captured_names = emitter.program.captured_names.get(key, [])
    if captured_names:
        scope.environment = emitter.create_record(
            layout.OPAQUE, "0", [environment] + [str(layout.UNBOUND_WORD)] * len(captured_names)
        )
    builder = emitter.builder
    for name in dict.fromkeys(bindings.parameters + bindings.assigned_names):
        scope.slots[name] = builder.create_slot()
        with builder.position_at(builder.prologue):
            builder.store_slot(scope.slots[name], layout.UNBOUND_WORD)
    with emitter.enter_scope(scope):
        for name, argument in zip(bindings.parameters, arguments, strict=True):
            if name in bindings.assigned_names or name in captured_names:
                store_variable(emitter, name, argument)
            else:
                scope.aliases[name] = argument
    return scope


def _find_scope(emitter: Emitter, name: str) -> Scope | None:
    """Return the scope that has the variable `name`, and mark it as captured if another function owns it."""
    scope: Scope | None = emitter.scope
    while scope and name not in scope.slots:
        scope = None if name in scope.global_names else scope.parent
    if scope and scope.owner is not emitter:
        captured_names = emitter.program.captured_names.setdefault(scope.key, [])
        if name not in captured_names:
            captured_names.append(name)
            emitter.lattice.has_changed = True
    return scope


def _locate_captured(emitter: Emitter, defining_scope: Scope, name: str) -> tuple[str, str] | None:
    """Return the address and the alias class of `name` in an environment, or None if it is in a slot."""
    captured_names = emitter.program.captured_names
    if name not in captured_names.get(defining_scope.key, ()):
        return None
    environment = defining_scope.environment
    if defining_scope.owner is not emitter:
        scope, environment = emitter.scope, emitter.scope.environment
        while scope.key != defining_scope.key:
            if captured_names.get(scope.key):
                environment = emitter.load_record_field(environment, 0)
            assert scope.parent
            scope = scope.parent
    address = emitter.builder.get_address(
        environment, layout.RECORD_SIZE, 1 + captured_names[defining_scope.key].index(name)
    )
    return address, f"variable.{defining_scope.key}.{name}"


def _find_snapshot_variable(emitter: Emitter, name: str) -> int:
    scope, is_global = emitter.scope, False
    while scope.parent:
        is_global |= name in scope.global_names
        scope = scope.parent
    assert isinstance(scope.namespace, UserFunction)
    if name in scope.namespace.cells and not is_global:
        return scope.namespace.cells[name]
    if name not in scope.namespace.variables:
        raise UnsupportedError(f"the name `{name}` is not supported")
    return scope.namespace.variables[name]


def load_variable(emitter: Emitter, name: str) -> Value:
    builder = emitter.builder
    scope = _find_scope(emitter, name)
    if scope is None:
        namespace = emitter.scope.namespace
        if not isinstance(namespace, dict):
            return emitter.load_global(_find_snapshot_variable(emitter, name))
        return get_library_value(emitter, namespace[name] if name in namespace else getattr(builtins, name))
    location = _locate_captured(emitter, scope, name)
    if name in scope.aliases and not location:
        return scope.aliases[name]
    word = builder.load(*location) if location else builder.load_slot(scope.slots[name])
    if location or scope.slots[name] not in (builder.block.assigned or ()):
        builder.require(builder.compare("ne", word, layout.UNBOUND_WORD), layout.EXCEPTION)
    return Boxed(emitter.lattice.read(emitter.program.variable_types, (scope.key, name)), word)


def get_library_value(emitter: Emitter, value: Any) -> Value:
    """Return what the prelude means by the global object `value`."""
    if str(getattr(value, "__module__", None) or getattr(value, "__name__", "")).startswith("backtrax."):
        return LibraryObject(value)
    return get_standard_value(emitter, value)


def store_variable(emitter: Emitter, name: str, value: Value) -> None:
    builder = emitter.builder
    boxed_value = emitter.box(value)
    scope = _find_scope(emitter, name)
    if scope is None:
        emitter.store_global(_find_snapshot_variable(emitter, name), boxed_value)
        return
    emitter.lattice.widen(emitter.program.variable_types, (scope.key, name), boxed_value.type)
    if location := _locate_captured(emitter, scope, name):
        builder.store(*location, boxed_value.word)
    else:
        builder.store_slot(scope.slots[name], boxed_value.word)
        if builder.block.assigned is not None:
            builder.block.assigned |= {scope.slots[name]}


def get_standard_value(emitter: Emitter, value: Any, path: str = "") -> Value:
    """Return a constant, function or module of the standard library, which was reached as `path`."""
    if get_scalar_kind(value) or type(value) is tuple:
        return emitter.get_constant(value)
    return StaticTarget(emitter.program.get_target_index(Builtin(get_builtin_name(value) or path)))
