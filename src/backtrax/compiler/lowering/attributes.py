"""Attributes and subscripts."""

from collections.abc import Callable
from functools import partial

from backtrax.compiler.contents import list_fields
from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import ELEMENT
from backtrax.compiler.lowering import functions, methods
from backtrax.compiler.lowering.emitter import Emitter, Merge
from backtrax.compiler.lowering.values import (
    NONE,
    Arguments,
    Boxed,
    Case,
    Fields,
    LibraryObject,
    StaticTarget,
    Value,
)
from backtrax.compiler.lowering.variables import (
    get_library_value,
    get_standard_value,
)
from backtrax.compiler.runtime import layout, sequences
from backtrax.compiler.targets import (
    BoundMethod,
    Builtin,
    CachedFunction,
    UserClass,
    UserFunction,
    resolve_builtin,
)

VARIABLE_ATTRIBUTES = ("argv", "path", "flags")
"""The attributes of standard modules that are not the same in every process."""


def access_item(
    emitter: Emitter, action: str, container: Value, index: Value | list[Value], *stored: Value
) -> Value:
    """Do `action`, which is "get", "set" or "del", at a subscript or at the bounds of a slice."""
    if isinstance(index, list):
        lower, upper, step = index
        arguments = Arguments([lower, upper, emitter.get_constant(1) if step is NONE else step, *stored], {})
        return call_method(emitter, container, f"__{action}slice__", arguments)
    position = index.constant if type(index.constant) is int else None
    if (
        isinstance(container, Fields)
        and action == "get"
        and position is not None
        and 0 <= position < len(container.items)
    ):
        return container.items[position]

    def get_item(sequence: Value) -> Value:
        sequence = emitter.box(sequence)
        key = position if position is not None and position >= 0 else ELEMENT
        word = emitter.call_raw(sequences.get_item, sequence.word, emitter.to_integer(index))
        return Boxed(emitter.lattice.read(sequence.type.node, key), word)

    def set_item(sequence: Boxed) -> Value:
        item = emitter.box(*stored)
        emitter.lattice.widen(sequence.type.node, ELEMENT, item.type)
        return emitter.call_runtime(sequences.set_item, sequence, index, item)

    cases_by_action: dict[str, list[Case]] = {
        "get": [(layout.SEQUENCE, get_item)],
        "set": [(layout.LIST | layout.DEQUE, set_item)],
    }
    method_cases = methods.list_method_cases(
        emitter, container, [f"__{action}item__"], Arguments([index, *stored], {})
    )
    emitter.reject_overrides([container.type], f"__{action}item__")
    return emitter.dispatch(container, [*cases_by_action.get(action, []), *method_cases])


def dispatch_on_target(emitter: Emitter, value: Value, emit_case: Callable[[Value, int], Value]) -> Value:
    """Emit `emit_case` for each function that `value` can be, or each class that it can be an instance of."""
    targets = sorted(value.type.targets)
    if value.kinds == layout.INSTANCE:
        targets = [target for target in targets if isinstance(emitter.program.targets[target], UserClass)]
    if len(targets) <= 1:
        return emit_case(value, *targets) if targets else emitter.raise_exception()
    builder, merge, boxed_value, position = (
        emitter.builder,
        Merge(emitter),
        emitter.box(value),
        emitter.position,
    )
    for target in targets:
        else_block = builder.create_block()
        builder.continue_if(
            builder.compare("eq", builder.load_field(boxed_value.word, "target"), target), else_block
        )
        merge.add(
            emit_case(Boxed(boxed_value.type._replace(targets=frozenset([target])), boxed_value.word), target)
        )
        builder.block, emitter.position = else_block, position
    builder.emit_abort(layout.EXCEPTION)
    return merge.finish()


def _locate_attribute(emitter: Emitter, instance: Value, name: str) -> tuple[str, str]:
    index = emitter.program.get_attribute_index(name)
    return emitter.builder.get_address(
        emitter.box(instance).word, layout.RECORD_SIZE, index
    ), f"attribute.{name}"


def _bind_method(emitter: Emitter, name: str, receiver: Value) -> Value:
    return StaticTarget(
        emitter.program.get_target_index(BoundMethod(name)), emitter.get_site_node("method"), receiver
    )


def load_attribute(emitter: Emitter, owner: Value, name: str) -> Value:
    if isinstance(owner, LibraryObject):
        return get_library_value(emitter, getattr(owner.value, name))
    return emitter.dispatch(
        owner,
        [
            (layout.INSTANCE, lambda instance: access_member(emitter, instance, name, None)),
            (
                layout.FUNCTION,
                lambda value: dispatch_on_target(emitter, value, partial(_load_static, emitter, name)),
            ),
            (~layout.NONE, partial(_bind_builtin_method, emitter, name)),
        ],
    )


def _bind_builtin_method(emitter: Emitter, name: str, receiver: Value) -> Value:
    if not methods.list_method_cases(emitter, receiver, [name], Arguments([], {})):
        raise UnsupportedError(f"the attribute `{name}` is not supported")
    return _bind_method(emitter, name, receiver)


def _load_static(emitter: Emitter, name: str, owner: Value, target_index: int) -> Value:
    target = emitter.program.targets[target_index]
    if isinstance(target, UserFunction) and f".{name}" in target.variables:
        return emitter.load_global(target.variables[f".{name}"])
    if isinstance(target, CachedFunction) and name == "cache_clear":
        return _bind_method(
            emitter, "clear", functions.load_function_field(emitter, owner, target_index, layout.MEMO_FIELD)
        )
    if (
        isinstance(target, UserClass)
        and name in target.members
        and target.decorators.get(name) is not property
    ):
        return emitter.load_global(target.members[name])
    if (
        isinstance(target, Builtin)
        and name not in VARIABLE_ATTRIBUTES
        and hasattr(resolve_builtin(target.name), name)
    ):
        return get_standard_value(
            emitter, getattr(resolve_builtin(target.name), name), f"{target.name}.{name}"
        )
    raise UnsupportedError(f"the attribute `{name}` is not supported")


def access_member(emitter: Emitter, instance: Value, name: str, arguments: Arguments | None) -> Value:
    """Load the attribute `name` of `instance` or else of its class, and call it if there are `arguments`."""
    builder, merge = emitter.builder, Merge(emitter)

    def use(value: Value) -> Value:
        return emitter.call_value(value, arguments) if arguments else value

    def use_class_member(receiver: Value, target_index: int) -> Value:
        target = emitter.program.targets[target_index]
        if not isinstance(target, UserClass) or name not in target.members:
            return emitter.raise_exception()
        member, decorator = emitter.load_global(target.members[name]), target.decorators.get(name)
        if decorator is property:
            return use(emitter.call_value(member, Arguments([receiver], {})))
        if decorator or not _is_method(emitter, member):
            return use(member)
        if arguments:
            return emitter.call_value(member, arguments.prepend(receiver))
        return _bind_method(emitter, name, receiver)

    attribute_type = emitter.lattice.read(instance.type.node, f".{name}")
    if attribute_type.kinds:
        word, missing_block = (
            builder.load(*_locate_attribute(emitter, instance, name)),
            builder.create_block(),
        )
        builder.continue_if(builder.compare("ne", word, layout.UNBOUND_WORD), missing_block)
        merge.add(use(Boxed(attribute_type, word)))
        builder.block = missing_block
    classes = [emitter.program.targets[target] for target in instance.type.targets]
    if merge.branches and not any(
        isinstance(target, UserClass) and name in target.members for target in classes
    ):
        builder.emit_abort(layout.EXCEPTION)
    else:
        merge.add(dispatch_on_target(emitter, instance, use_class_member))
    return merge.finish()


def store_attribute(emitter: Emitter, owner: Value, name: str, value: Value) -> None:
    boxed_value = emitter.box(value)

    def store_in_instance(instance: Value) -> Value:
        emitter.reject_overrides([instance.type], "__setattr__", "__new__")
        for target in (emitter.program.targets[index] for index in instance.type.targets):
            if (
                isinstance(target, UserClass)
                and not target.cls.__dictoffset__
                and name not in list_fields(target.cls)
            ):
                raise UnsupportedError(f"`{target.cls.__name__}` has no slot `{name}`")
            if isinstance(target, UserClass) and name in target.members:
                member_type = emitter.program.snapshot.get_variable_type(target.members[name])
                if name in target.decorators or member_type.kinds & (layout.OPAQUE | layout.INSTANCE):
                    raise UnsupportedError(f"assignment to the descriptor `{name}` is not supported")
        emitter.lattice.widen(instance.type.node, f".{name}", boxed_value.type)
        emitter.builder.store(*_locate_attribute(emitter, instance, name), boxed_value.word)
        return NONE

    def store_statically(_: Value, target_index: int) -> Value:
        target = emitter.program.targets[target_index]
        if isinstance(target, UserFunction) and f".{name}" in target.variables:
            emitter.store_global(target.variables[f".{name}"], boxed_value)
            return NONE
        if not isinstance(target, UserClass) or name not in vars(target.cls) or name in target.decorators:
            raise UnsupportedError(
                f"assignment to the attribute `{name}` of a function or class is not supported"
            )
        emitter.store_global(target.members[name], boxed_value)
        return NONE

    cases = [
        (layout.INSTANCE, store_in_instance),
        (layout.FUNCTION, lambda cls: dispatch_on_target(emitter, cls, store_statically)),
    ]
    emitter.dispatch(owner, cases)


def call_method(emitter: Emitter, receiver: Value, name: str, arguments: Arguments) -> Value:
    cases = methods.list_method_cases(emitter, receiver, [name], arguments)
    methods.reject_missing_method(receiver, name, cases)
    return emitter.dispatch(
        receiver,
        [
            *cases,
            (layout.INSTANCE, lambda instance: access_member(emitter, instance, name, arguments)),
        ],
    )


def _is_method(emitter: Emitter, member: Value) -> bool:
    """Return whether the class attribute `member` receives the instance as its first argument."""
    is_function = [
        not isinstance(emitter.program.targets[target], Builtin | UserClass | BoundMethod)
        for target in member.type.targets
    ]
    if member.kinds & layout.INSTANCE or (
        any(is_function) and not (all(is_function) and member.kinds == layout.FUNCTION)
    ):
        raise UnsupportedError("a class attribute that may be a descriptor is not supported")
    return any(is_function)
