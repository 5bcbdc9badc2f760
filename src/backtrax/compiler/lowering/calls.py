"""Calls: matching arguments to parameters, and choosing the callee."""

from collections.abc import Callable
from functools import partial
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.lattice import Type
from backtrax.compiler.lowering import attributes, functions, iteration, methods, primitives
from backtrax.compiler.lowering.emitter import Emitter
from backtrax.compiler.lowering.values import (
    NONE,
    Arguments,
    Boxed,
    Fields,
    LibraryObject,
    PendingGenerator,
    Scope,
    StaticTarget,
    Value,
)
from backtrax.compiler.lowering.variables import (
    load_variable,
)
from backtrax.compiler.prelude import library, registry
from backtrax.compiler.runtime import layout
from backtrax.compiler.source import Definition, find_definition, find_library_definition, get_bindings
from backtrax.compiler.targets import (
    BASE_MEMBER,
    BoundMethod,
    Builtin,
    CachedFunction,
    UserClass,
    UserFunction,
)

UNBOUND_METHOD_KINDS = {"str": layout.STRING, "list": layout.LIST, "set": layout.SET, "int": layout.INT}
"""The classes whose methods can be called as in `map(str.upper, words)`."""


def _bind_arguments(
    emitter: Emitter, definition: Definition, arguments: Arguments, defaults: dict[str, Callable[[], Value]]
) -> list[Value]:
    """Return a value for each parameter of `definition`, in the order of `list_parameters`."""
    signature = definition.args
    names = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    positional_arguments, keywords, starred_arguments = arguments
    if starred_arguments and not signature.vararg:
        missing_count = len([name for name in names[len(positional_arguments) :] if name not in keywords])
        positional_arguments, starred_arguments = (
            positional_arguments + iteration.unpack(emitter, starred_arguments, missing_count),
            None,
        )
    bound = dict(zip(names, positional_arguments, strict=False))
    keyword_names = {parameter.arg for parameter in signature.args + signature.kwonlyargs} - bound.keys()
    is_valid = not signature.kwarg and keywords.keys() <= keyword_names
    extra_arguments = Fields(positional_arguments[len(names) :], emitter.get_site_node("arguments"))
    if signature.vararg:
        is_valid &= not starred_arguments or len(positional_arguments) >= len(names)
        bound[signature.vararg.arg] = (
            call_library(emitter, library.join_arguments, extra_arguments, starred_arguments)
            if starred_arguments
            else extra_arguments
        )
    bound |= keywords
    parameters = get_bindings(definition).parameters
    if (
        not is_valid
        or (extra_arguments.items and not signature.vararg)
        or not {*parameters} <= {*bound, *defaults}
    ):
        name = getattr(definition, "name", "lambda").removeprefix("builtin_")
        raise UnsupportedError(f"this call of `{name}` is not supported")
    return [bound[name] if name in bound else defaults[name]() for name in parameters]


def _list_default_names(definition: Definition, function: Any = None) -> list[str]:
    """Return the parameters that have defaults: those of `function` if it exists, as they can be replaced."""
    signature = definition.args
    names = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    count = len(function.__defaults__ or ()) if function else len(signature.defaults)
    keyword_pairs = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    keyword_names = (
        list(function.__kwdefaults__ or ())
        if function
        else [name.arg for name, value in keyword_pairs if value]
    )
    return names[len(names) - count :] + keyword_names


def call_builtin(emitter: Emitter, builtin: Any, *positional: Value) -> Value:
    return _call_named_builtin(emitter, f"builtins.{builtin.__name__}", Arguments(list(positional), {}))


def _call_named_builtin(emitter: Emitter, name: str, arguments: Arguments) -> Value:
    match name, arguments:
        case "builtins.int", ([Value(constant=float(number))], keywords, None) if (
            abs(number) < 1e30 and not keywords
        ):
            return emitter.get_constant(int(number))  # such as `int(1e20)`, which is too large for a word
    if name in registry.FUNCTIONS:
        return call_library(emitter, registry.FUNCTIONS[name], arguments=arguments)
    if name in registry.HOST_FUNCTIONS:
        return methods.call_in_cpython(emitter, name, registry.HOST_FUNCTIONS[name], arguments)
    class_name, _, method = name.removeprefix("builtins.").partition(".")
    if class_name in UNBOUND_METHOD_KINDS and method and arguments.positional:
        receiver, *method_arguments = arguments.positional
        receiver = emitter.narrow(receiver, UNBOUND_METHOD_KINDS[class_name])
        return attributes.call_method(
            emitter, receiver, method, arguments._replace(positional=method_arguments)
        )
    raise UnsupportedError(f"`{name.removeprefix('builtins.')}` is not supported")


def call_library(
    emitter: Emitter, function: Any, *positional: Value, arguments: Arguments | None = None
) -> Value:
    """Call a function of the runtime, or expand one of the prelude, on `positional` or on `arguments`."""
    arguments = arguments or Arguments(list(positional), {})
    if function.__module__.startswith("backtrax.compiler.runtime"):
        return emitter.call_runtime(function, *arguments.positional)
    if function.__module__ == "backtrax.compiler.prelude.primitives":
        return primitives.lower_primitive(emitter, function.__name__, arguments)
    definition = find_library_definition(function)
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    defaults = {
        name: partial(primitives.get_default_value, emitter, value)
        for name, value in zip(_list_default_names(definition), values, strict=True)
    }
    parent = Scope(-1, None, function.__globals__)
    call = PendingGenerator(
        definition,
        parent,
        _bind_arguments(emitter, definition, arguments, {**defaults}),
        emitter.get_site(function),
    )
    return call if get_bindings(definition).is_generator else functions.expand_function(emitter, call)


def call_value(emitter: Emitter, callee: Value, arguments: Arguments) -> Value:
    if isinstance(callee, LibraryObject):
        return call_library(emitter, callee.value, arguments=arguments)
    if callee.kinds & layout.OPAQUE:
        raise UnsupportedError("this kind of callable is not supported")
    emit_case = partial(_call_target, emitter, arguments)
    return emitter.dispatch(
        callee, [(layout.FUNCTION, lambda value: attributes.dispatch_on_target(emitter, value, emit_case))]
    )


def _call_target(emitter: Emitter, arguments: Arguments, callee: Value, index: int) -> Value:
    target = emitter.program.targets[index]
    load_field = partial(functions.load_function_field, emitter, callee, index)
    match target:
        case Builtin(name):
            return _call_named_builtin(emitter, name, arguments)
        case BoundMethod(name):
            receiver = (
                callee.receiver if isinstance(callee, StaticTarget) and callee.receiver else load_field(0)
            )
            return attributes.call_method(emitter, receiver, name, arguments)
        case CachedFunction():
            if arguments.keywords or arguments.starred_arguments:
                raise UnsupportedError("keyword and `*` arguments of a cached function are not supported")
            return call_library(
                emitter, library.call_cached, load_field(0), load_field(1), *arguments.positional
            )
        case UserClass():
            return _create_instance(emitter, target, index, arguments)
        case UserFunction():
            key = emitter.program.get_key(("function", index))
            function = emitter.program.functions.get(key) or functions.get_function(
                emitter, key, find_definition(target.function), Scope(-1, None, target)
            )
            environment, default_names = "0", _list_default_names(function.definition, target.function)
        case _:
            function = target
            environment, default_names = (
                load_field(layout.ENVIRONMENT_FIELD).word,
                _list_default_names(function.definition),
            )
    defaults = {
        name: partial(load_field, field) for field, name in enumerate(default_names, layout.DEFAULTS_FIELD)
    }
    return functions.call_function(
        emitter, function, environment, _bind_arguments(emitter, function.definition, arguments, {**defaults})
    )


def _create_instance(emitter: Emitter, cls: UserClass, index: int, arguments: Arguments) -> Value:
    fields = [str(layout.UNBOUND_WORD)] * len(emitter.program.attributes)
    instance_type = Type(layout.INSTANCE, emitter.get_site_node("instance"), frozenset([index]))
    emitter.reject_overrides([instance_type], "__new__")
    instance = Boxed(instance_type, emitter.create_record(layout.INSTANCE, str(index), fields))
    if issubclass(cls.cls, BaseException):
        _store_exception_arguments(emitter, instance, arguments)
    _initialize_instance(emitter, cls, instance, arguments)
    return instance


def _initialize_instance(
    emitter: Emitter, cls: UserClass | None, instance: Value, arguments: Arguments
) -> Value:
    """Call the `__init__` of `cls`, or of `object` if that is None."""
    if cls and "__init__" in cls.members:
        initializer = emitter.load_global(cls.members["__init__"])
        return emitter.narrow(call_value(emitter, initializer, arguments.prepend(instance)), layout.NONE)
    if cls and issubclass(cls.cls, BaseException) and not arguments.keywords:
        _store_exception_arguments(emitter, instance, arguments)
    elif any(arguments):
        return emitter.raise_exception()
    return NONE


def _store_exception_arguments(emitter: Emitter, exception: Value, arguments: Arguments) -> None:
    if arguments.starred_arguments:
        raise UnsupportedError("`*` in the arguments of an exception is not supported")
    values = [emitter.box(value) for value in arguments.positional]
    attributes.store_attribute(emitter, exception, "args", Fields([*values], emitter.get_site_node("args")))


def call_super(emitter: Emitter, name: str, arguments: Arguments) -> Value:
    """Lower `super().name(...)` in a method, where every class has one base."""
    program, scope = emitter.program, emitter.scope
    function = program.functions.get(scope.key)
    if (
        not function
        or not function.bindings.parameters
        or "__class__" not in getattr(scope.namespace, "cells", ())
    ):
        raise UnsupportedError("`super` is supported only directly in a method")
    instance = load_variable(emitter, function.bindings.parameters[0])
    classes = [
        program.targets[index]
        for index in (*load_variable(emitter, "__class__").type.targets, *instance.type.targets)
    ]
    owner = classes[0] if classes else None
    if not isinstance(owner, UserClass) or any(
        len(base.__bases__) > 1
        for user_class in classes
        if isinstance(user_class, UserClass)
        for base in user_class.cls.__mro__
    ):
        raise UnsupportedError("`super` with multiple inheritance is not supported")
    base_targets = (
        emitter.load_global(owner.members[BASE_MEMBER]).type.targets if BASE_MEMBER in owner.members else ()
    )
    base = next(
        (target for index in base_targets if isinstance(target := program.targets[index], UserClass)), None
    )
    if name == "__init__" and (base or BASE_MEMBER not in owner.members):
        return _initialize_instance(emitter, base, instance, arguments)
    if not base or name not in base.members or name in base.decorators:
        raise UnsupportedError(f"`super().{name}` is not supported")
    return call_value(emitter, emitter.load_global(base.members[name]), arguments.prepend(instance))
