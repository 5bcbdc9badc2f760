"""Finds the functions and objects that some methods of a problem can reach, by following names."""

import ast
import builtins
import dis
import sys
from abc import ABC
from collections import Counter, deque, namedtuple
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, cached_property, lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic
lazy from hashlib import sha256

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.source import Definition, find_definition, get_body
from backtrax.util.code_objects import iterate_code_objects

SCALAR_TYPES = frozenset({int, bool, float, str, bytes, range, type(None)})
MUTABLE_TYPES = frozenset({list, set, dict, deque, Counter})
VALUE_BASES: tuple[type, ...] = (int, str, tuple)
TRANSPARENT_BASES = (object, ABC, Generic, Enum, *VALUE_BASES)
CACHE_WRAPPER_TYPE = type(lru_cache(None)(print))
INSTANCE_ACCESSOR_TYPES = (cached_property, type(vars(namedtuple("Pair", "first"))["first"]))

PURE_MODULES = frozenset({"math", "itertools"})
PURE_FUNCTIONS = {
    "builtins": "abs all any bin bool chr dict divmod enumerate filter float format frozenset int isinstance "
    "iter len list map max min next ord pow range reversed round set sorted str sum super tuple zip "
    "AssertionError Exception IndexError KeyError NotImplementedError RuntimeError TypeError ValueError",
    "bisect": "bisect_left bisect_right",
    "collections": "Counter deque",
    "copy": "copy deepcopy",
    "functools": "reduce",
    "operator": "add and_ eq ge getitem gt itemgetter le lt mul ne or_ sub xor",
}
GENERATED_OPERATORS = {f"__{name}__" for name in ("eq", "lt", "le", "gt", "ge", "hash", "setattr", "delattr")}
LIFECYCLE_METHODS = frozenset(
    f"__{name}__"
    for name in (
        *("init", "new", "repr", "init_subclass", "class_getitem", "annotate", "annotate_func", "replace"),
        *("copy", "deepcopy", "reduce", "reduce_ex", "getstate", "setstate", "getnewargs", "getnewargs_ex"),
    )
)
"""The special methods that no operator calls."""


class Reachability:
    """An attribute name in any reachable function is followed on every reachable instance and class.

    An object is shared if code outside the search can reach it, as opposed to part of a private deep copy.
    """

    def __init__(self, problem: object, is_shared: bool) -> None:
        self.functions: dict[FunctionType, Definition] = {}
        self.shared_containers: list[Any] = []
        """Lists, sets, deques and dicts, including those that hold the attributes of instances."""

        self.variables: list[tuple[Any, str]] = []
        """The dict, class or cell that holds each global variable, class attribute or free variable."""

        self.class_attributes: set[str] = set()
        self._names: dict[str, None] = {}
        self._owners: list[tuple[Any, bool, set[str]]] = []
        self._visited: dict[int, tuple[int, Any, bool]] = {}
        self._tokens: list[Any] = []
        self._pending: list[tuple[Any, bool]] = [(problem, is_shared)]

    def follow(self, names: Iterable[str]) -> None:
        """Add what the attributes `names` reach. Raises `UnsupportedError` for a value of unknown effect."""
        self._names.update(dict.fromkeys(names))
        while True:
            for owner, is_shared, followed_names in self._owners:
                for name in [name for name in self._names if name not in followed_names]:
                    followed_names.add(name)
                    self._follow_attribute(owner, name, is_shared)
            if not self._pending:
                return
            while self._pending:
                self._visit(*self._pending.pop())

    def compute_digest(self) -> bytes:
        """Return a hash of the code and the state, the same in every process. Comments do not affect it."""
        digest = sha256()
        for token in self._tokens:
            if isinstance(token, ast.FunctionDef | ast.Lambda):
                token = list(map(ast.unparse, [token.args, *_list_statements(token)]))
            digest.update(ascii(token).encode() + b"\n")
        return digest.digest()

    def _follow_attribute(self, owner: Any, name: str, is_shared: bool) -> None:
        if isinstance(owner, type):
            for base in owner.__mro__:  # `super` reaches the overridden members too
                if base in TRANSPARENT_BASES or type(vars(base).get(name)) in INSTANCE_ACCESSOR_TYPES:
                    continue
                if name in vars(base):
                    self.class_attributes.add(name)
                    self._add_variable(base, name, vars(base)[name])
            return
        if isinstance(getattr(type(owner), name, None), cached_property):
            try:
                getattr(owner, name)
            except Exception as error:
                raise UnsupportedError(f"the property `{name}` raised {error!r}") from None
        if name in vars(owner):
            self._pending += [(vars(owner)[name], is_shared), (name, False)]

    def _add_variable(self, owner: Any, name: str, value: Any) -> None:
        self.variables.append((owner, name))
        self._pending += [(value, True), (name, False)]

    def _visit(self, value: Any, is_shared: bool) -> None:
        value_type = type(value)
        if value_type in SCALAR_TYPES:
            self._tokens.append(f"{value:#x}" if value_type is int else value)
            return
        if value_type not in (tuple, frozenset):
            index, _, was_shared = self._visited.get(id(value), (None, None, False))
            self._tokens.append(index)
            if index is not None and (was_shared or not is_shared):
                return
            self._visited[id(value)] = len(self._tokens), value, is_shared
        if value_type in MUTABLE_TYPES or value_type in (tuple, frozenset):
            self._visit_container(value, is_shared)
        elif name := _get_library_name(value):
            module, _, function_name = name.partition(".")
            if module not in PURE_MODULES and function_name not in PURE_FUNCTIONS.get(module, "").split():
                raise UnsupportedError(f"`{name.removeprefix('builtins.')}` may have side effects")
            self._tokens.append(name)
        elif value_type is FunctionType:
            self._visit_function(value.__wrapped__ if vars(value).get("jit_wrapper") is value else value)
        elif value_type is MethodType:
            self._pending += [(value.__func__, True), (value.__self__, is_shared)]
        elif value_type in (staticmethod, classmethod, CACHE_WRAPPER_TYPE):
            self._pending.append((value.__wrapped__, True))
        elif value_type is property:
            self._pending += [(value.fget, True), (value.fset, True)]
        elif isinstance(value, type):
            self._visit_class(value, is_called=True)
        else:
            self._visit_instance(value, is_shared)

    def _visit_container(self, container: Any, is_shared: bool) -> None:
        if is_shared and type(container) in MUTABLE_TYPES:
            self.shared_containers.append(container)
        items = [*container, *container.values()] if isinstance(container, dict) else list(container)
        if isinstance(container, set | frozenset):
            items.sort(key=repr)
        self._tokens.append((type(container).__name__, len(items), getattr(container, "maxlen", None)))
        if SCALAR_TYPES.issuperset(map(type, items)):
            self._tokens.append(items)
        else:
            self._pending += [(item, is_shared) for item in items]

    def _visit_function(self, function: FunctionType) -> None:
        if function in self.functions:
            return
        self.functions[function] = definition = find_definition(function)
        self._tokens.append(definition)
        namespace, global_names = function.__globals__, list_global_names(function.__code__)
        nodes = [node for statement in get_body(definition) for node in ast.walk(statement)]
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        self._names.update(dict.fromkeys(node.attr for node in attributes))
        for name in global_names:
            value = namespace.get(name, vars(builtins).get(name))
            if isinstance(value, ModuleType):
                name_nodes = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
                member_names = [node.attr for node in attributes if node.value in name_nodes]
                if len(member_names) == len(name_nodes):
                    for member_name in member_names:
                        self._add_variable(vars(value), member_name, getattr(value, member_name, None))
                    continue
            self._add_variable(namespace, name, value)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            try:
                if name != "__class__":
                    self._add_variable(cell, name, cell.cell_contents)
            except ValueError:
                raise UnsupportedError(f"the variable `{name}` is unbound") from None
        self._pending += [
            (function.__defaults__, True),
            (tuple((function.__kwdefaults__ or {}).items()), True),
        ]

    def _visit_class(self, cls: type, is_called: bool) -> None:
        if not any(owner is cls for owner, _, _ in self._owners):
            self._owners.append((cls, True, set()))
        elif not is_called:
            return
        for base in cls.__mro__:
            if base in TRANSPARENT_BASES:
                continue
            if _get_library_name(base) or base.__flags__ & 1 << 8:  # an immutable type is written in C
                raise UnsupportedError(f"an object of type `{cls.__name__}` may have side effects")
            fields = dict.fromkeys(vars(base).get("__dataclass_fields__", ()))
            for name, member in vars(base).items():
                is_operator = name.startswith("__") and name not in LIFECYCLE_METHODS
                is_constructor = is_called and name in ("__init__", "__new__")
                if (
                    type(member) is FunctionType
                    and member.__code__.co_filename == "<string>"
                    and fields
                    and name in GENERATED_OPERATORS
                ):
                    self._names.update(fields)  # a generated method, which only reads them
                elif (is_operator or is_constructor) and type(member) in (FunctionType, staticmethod):
                    self._pending += [(member, True), (name, False)]

    def _visit_instance(self, instance: Any, is_shared: bool) -> None:
        self._visit_class(type(instance), is_called=False)
        self._tokens.append(type(instance).__name__)
        self._pending += [(base(instance), is_shared) for base in VALUE_BASES if isinstance(instance, base)]
        if hasattr(instance, "__dict__"):
            is_shared |= any(hasattr(instance, name) for name in ("__deepcopy__", "__setstate__"))
            self._owners.append((instance, is_shared, set()))
            if is_shared:
                self.shared_containers.append(vars(instance))


@cache
def list_global_names(code: CodeType) -> list[str]:
    """Return the global variables that `code` and its nested functions read or write."""
    instructions = (
        instruction
        for nested_code in iterate_code_objects(code)
        for instruction in dis.get_instructions(nested_code)
    )
    return list(
        dict.fromkeys(
            instruction.argval for instruction in instructions if instruction.opname.endswith("_GLOBAL")
        )
    )


def _get_library_name(value: Any) -> str | None:
    """Return "module.name" for a function or class of the standard library."""
    if not isinstance(value, type | FunctionType | BuiltinFunctionType):
        return None
    module = str(value.__module__ or "builtins").lstrip("_").partition(".")[0]
    is_library = module in sys.stdlib_module_names or not isinstance(value, type | FunctionType)
    return f"{module}.{value.__qualname__}" if is_library else None


def _list_statements(definition: Definition) -> Iterator[ast.stmt]:
    """Omit the docstring."""
    for statement in get_body(definition):
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
            yield statement
