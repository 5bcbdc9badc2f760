"""The implementation of `backtrax.compiler.prelude.primitives`, which documents each function."""

from typing import Any, cast

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import ELEMENT, Type
from backtrax.compiler.lowering import attributes, iteration, methods, operators
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import (
    NONE,
    NOT_CONSTANT,
    Arguments,
    Boxed,
    Fields,
    Flag,
    PendingGenerator,
    Range,
    Value,
)
from backtrax.compiler.lowering.variables import (
    get_standard_value,
)
from backtrax.compiler.prelude import registry
from backtrax.compiler.prelude.primitives import OMITTED
from backtrax.compiler.runtime import layout, sets
from backtrax.compiler.targets import Builtin, CachedFunction, UserClass, resolve_builtin

OMITTED_VALUE = Boxed(Type(layout.UNBOUND), str(layout.UNBOUND_WORD))


def get_default_value(emitter: Emitter, value: Any) -> Value:
    return OMITTED_VALUE if value is OMITTED else emitter.get_constant(value)


def lower_primitive(emitter: Emitter, name: str, arguments: Arguments) -> Value:
    builder, lattice = emitter.builder, emitter.lattice
    call: list[Any] = [name, *arguments.positional]
    match call:
        case "is_kind", value, kinds:
            if not value.kinds:  # neither branch may widen types yet
                builder.emit_abort(layout.EXCEPTION)
            return Flag(emitter.test_kind(value, kinds.constant))
        case "is_only", value, kinds:
            return emitter.get_constant(value.is_only(kinds.constant))
        case "narrow", value, kinds:
            return value if value.is_only(kinds.constant) else emitter.narrow(value, kinds.constant)
        case "assume", value, kinds:
            return emitter.box(value).restrict(kinds.constant)
        case "is_omitted", value:
            return emitter.get_constant(value.kinds == layout.UNBOUND)
        case "is_missing", value:
            return Flag(builder.compare("eq", emitter.box(value).word, layout.UNBOUND_WORD))
        case "count_fields", value:
            return emitter.get_constant(len(value.items) if isinstance(value, Fields) else -1)
        case "get_length", value:
            if isinstance(value, Fields):
                return emitter.get_constant(len(value.items))
            return emitter.tag(builder.load_field(emitter.box(value).word, "length"))
        case "box", value:
            return emitter.box(value)
        case "load", container, key, value:
            return Boxed(lattice.read(container.type.node, key.constant), emitter.box(value).word)
        case "store", container, key, value:
            boxed_value = emitter.box(value)
            lattice.widen(container.type.node, key.constant, boxed_value.type)
            return boxed_value
        case "create", value, kinds, *sources:
            node = emitter.get_site_node()
            for source in sources:
                lattice.widen(node, ELEMENT, lattice.read(emitter.box(source).type.node, ELEMENT))
            return Boxed(Type(kinds.constant, node), emitter.box(value).word)
        case "get_kinds", value:
            return emitter.get_constant(value.kinds)
        case "share_type", value, original, kinds:
            return Boxed(original.type._replace(kinds=kinds.constant), emitter.box(value).word)
        case "copy_elements", container, source:
            lattice.widen(container.type.node, ELEMENT, lattice.read(emitter.box(source).type.node, ELEMENT))
            return NONE
        case "create_set", kinds:
            node = emitter.get_site_node()
            members_type = Type(kinds.constant, node)
            if kinds.constant & layout.FROZENSET:  # its hash comes from the table
                lattice.require_order([members_type])
            operands = str(kinds.constant), str(int(lattice.is_ordered(node)))
            return Boxed(members_type, emitter.call_raw(sets.create_set, *operands))
        case "require_order", value:
            lattice.require_order([value.type])
            return NONE
        case "has_word_equality", container, item:
            emitter.reject_overrides([lattice.read(container.type.node, ELEMENT), item.type], "__eq__")
            return emitter.get_constant(
                operators.has_word_equality(lattice.read(container.type.node, ELEMENT), item.type)
            )
        case "create_range", start, stop, step:
            return Range(*map(emitter.to_integer, (start, stop, step)))
        case "get_range_bounds", value:
            bounds = iteration.unbox_range(emitter, value).bounds
            items = [
                emitter.tag(bound) if bound.startswith("%") else emitter.get_constant(int(bound))
                for bound in bounds
            ]
            return Fields(items, emitter.get_site_node())
        case "resume", generator:
            return iteration.resume_generator(emitter, emitter.narrow(generator, layout.GENERATOR))
        case "is_pending", value:
            return emitter.get_constant(isinstance(value, PendingGenerator))
        case "is_keys_view", value:
            return emitter.get_constant(isinstance(value, PendingGenerator) and value.view_name == "keys")
        case "get_viewed_dict", value:
            return value.arguments[0] if isinstance(value, PendingGenerator) and value.view_name else NONE
        case "is_builtin", value, builtin_name:
            targets = [emitter.program.targets[target_index] for target_index in value.type.targets]
            return emitter.get_constant(
                value.kinds == layout.FUNCTION and targets == [Builtin(builtin_name.constant)]
            )
        case "is_constant", value, constant:
            return emitter.get_constant(
                value.constant is not NOT_CONSTANT and value.constant == constant.constant
            )
        case "is_instance", value, classes:
            return _test_instance(emitter, emitter.box(value), classes)
        case "create_cached", function, memo:
            target_index = emitter.program.get_target_index(CachedFunction())
            return emitter.create_function_value(target_index, emitter.get_site_node(), [function, memo])
        case "get_builtin", builtin_name:
            return get_standard_value(emitter, resolve_builtin(builtin_name.constant))
        case "call_host", function, kinds, *others:
            result_kinds = kinds.constant if isinstance(kinds.constant, tuple) else (kinds.constant,)
            return methods.call_in_cpython(
                emitter, function.constant, result_kinds, arguments._replace(positional=others)
            )
        case ("fail",):
            builder.emit_abort(layout.EXCEPTION)
            return NONE
        case "reject", reason:
            raise UnsupportedError(reason.constant)
    raise NotImplementedError(name)


def _test_instance(emitter: Emitter, value: Boxed, classes: Value) -> Value:
    python_classes = tuple(
        _get_class(emitter, item) for item in (classes.items if isinstance(classes, Fields) else [classes])
    )

    def test_class(_: Value, index: int) -> Value:
        target = emitter.program.targets[index]
        return emitter.get_constant(isinstance(target, UserClass) and issubclass(target.cls, python_classes))

    kinds = sum(
        kind for kind, python_type in registry.PYTHON_TYPES.items() if issubclass(python_type, python_classes)
    )
    return emitter.dispatch(
        value,
        [
            (layout.INSTANCE, lambda instance: attributes.dispatch_on_target(emitter, instance, test_class)),
            (layout.ALL_KINDS, lambda other: Flag(emitter.test_kind(other, kinds))),
        ],
    )


def _get_class(emitter: Emitter, value: Value) -> type:
    match [emitter.program.targets[index] for index in value.type.targets]:
        case [Builtin(name)] if (
            value.kinds == layout.FUNCTION and resolve_builtin(name) in registry.PYTHON_TYPES.values()
        ):
            return cast(type, resolve_builtin(name))
        case [UserClass(cls)] if value.kinds == layout.FUNCTION and type(cls) is type:
            return cls
    raise UnsupportedError("`isinstance` is supported only for the names of ordinary and built-in classes")
