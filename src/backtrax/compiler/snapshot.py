"""The state that a call can reach: its variables, objects and functions, and their types."""

import builtins
import gc
from collections.abc import Collection, Hashable
from functools import cache, cached_property, lru_cache, reduce
from itertools import chain
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from backtrax.compiler.contents import CONTAINER_KINDS, UNBOUND, list_fields, read_attributes
from backtrax.compiler.lattice import ELEMENT, EMPTY, FACTORY, VALUE, Node, Type, TypeLattice, walk_types
from backtrax.compiler.runtime import layout
from backtrax.compiler.targets import (
    BASE_MEMBER,
    STREAM_FUNCTIONS,
    BoundMethod,
    Builtin,
    CachedFunction,
    Target,
    UserClass,
    UserFunction,
    get_builtin_name,
)
from backtrax.util.code_objects import iterate_code_objects

CACHE_WRAPPER_TYPE = type(lru_cache(None)(print))
UNBOUNDED_CACHE = {"maxsize": None, "typed": False}
MAX_TUPLE_FIELDS = 16
CODE_FIELDS = "name firstlineno linetable code names varnames freevars cellvars argcount kwonlyargcount flags"

ATTRIBUTE_HOOKS = ("__del__", "__getattribute__", "__getattr__")
"""Compiled code cannot take an instance whose class has one of these."""
IMMUTABLE_TYPE_FLAG, HEAP_TYPE_FLAG = 1 << 8, 1 << 9


class Variable(NamedTuple):
    """A global variable, a closure cell or a class attribute; with no `holder`, a constant."""

    holder: dict[str, Any] | CellType | type | None
    name: str
    value: Any
    frame_locals: Any = None
    """The `f_locals` of a frame, if the cell `holder` stands in for one of its local variables."""

    def read(self) -> Any:
        match self.holder:
            case dict():
                return self.holder.get(self.name, vars(builtins).get(self.name, UNBOUND))
            case CellType():
                return next(iter(gc.get_referents(self.holder)), UNBOUND)
            case type():
                return vars(self.holder)[self.name]
        return self.value

    def assign(self, value: Any) -> None:
        if self.frame_locals is not None and value is not UNBOUND:
            self.frame_locals[self.name] = value
        match self.holder:
            case dict() if value is UNBOUND or value is vars(builtins).get(self.name, UNBOUND):
                self.holder.pop(self.name, None)
            case dict():
                self.holder[self.name] = value
            case CellType() if value is UNBOUND:
                del self.holder.cell_contents
            case CellType():
                self.holder.cell_contents = value
            case type():
                setattr(self.holder, self.name, value)


class Record(NamedTuple):
    """An object with identity. `fields` is None if the contents are those of a container or an instance."""

    value: Any
    type: Type
    target: int = 0
    fields: list[Any] | None = None


def get_scalar_kind(value: object) -> int:
    """Return the kind of a number, a string or None, and 0 for any other value."""
    value_type = type(value)
    if value_type is int and isinstance(value, int):
        if -layout.INT_LIMIT <= value < layout.INT_LIMIT:
            return layout.INT
        return layout.WIDE_INT if abs(value) < layout.WIDE_INT_LIMIT else layout.OPAQUE
    if value_type is str and isinstance(value, str):
        return layout.CHAR if len(value) == 1 and value.isascii() else layout.TEXT
    if value_type is float:
        return layout.FLOAT if value == value else layout.OPAQUE
    if value is UNBOUND:
        return layout.UNBOUND
    return layout.BOOL if value_type is bool else layout.NONE if value is None else 0


def get_wrapped_function(value: Any) -> Any:
    """Return the function that `bt.jit` made `value` from, or `value` itself."""
    is_wrapper = type(value) is FunctionType and vars(value).get("jit_wrapper") is value
    return value.__wrapped__ if is_wrapper else value


@cache
def _inspect_code(code: CodeType) -> tuple[tuple[str, ...], list[frozenset[Any]], str]:
    """Return the global and attribute names of `code`, its set constants, and text that identifies it."""
    codes = list(iterate_code_objects(code))
    names = tuple(dict.fromkeys(name for nested_code in codes for name in nested_code.co_names))
    set_constants = [
        constant
        for nested_code in codes
        for constant in nested_code.co_consts
        if isinstance(constant, frozenset)
    ]
    fields = [[getattr(nested_code, f"co_{name}") for name in CODE_FIELDS.split()] for nested_code in codes]
    constants = [
        sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
        for nested_code in codes
        for constant in nested_code.co_consts
        if not isinstance(constant, CodeType)
    ]
    return names, set_constants, repr((fields, constants))


class Snapshot:
    """Found by following the names in the code of `function`. Variable 0 is `function` itself."""

    def __init__(
        self, function: Any, arguments: tuple[Any, ...], frame_locals: dict[int, Any] | None = None
    ) -> None:
        """`frame_locals` has the value of `Variable.frame_locals` by the id of a cell."""
        self._frame_locals = frame_locals or {}
        self.lattice = TypeLattice()
        self.variables: list[Variable] = []
        self.records: list[Record] = []
        self.targets: list[Target] = []
        self.roots = Node()
        """Has the type of each variable at its index in a 1-tuple, and of each argument at its position."""
        self._package = str(getattr(function, "__module__", "")).partition(".")[0]
        self._indexes: dict[Hashable, int] = {}
        self._types: dict[int, Type] = {}
        self._pending: list[tuple[Node, Hashable, Collection[Any]]] = []
        self._names = {"__init__": None}
        self._instances: list[Record] = []
        self.arguments = arguments

        self._add_variable(None, "", function)
        self._pending += [(self.roots, position, [argument]) for position, argument in enumerate(arguments)]
        followed_counts = None
        while followed_counts != (counts := (len(self._names), len(self._instances), len(self.targets))):
            followed_counts = counts
            self._follow_attributes()
            while self._pending:
                node, key, values = self._pending.pop()
                self._is_in_variable = node is self.roots and isinstance(key, tuple)
                self.lattice.widen(node, key, self._get_common_type(values))

        nodes = dict.fromkeys(
            value_type.node.find() for value_type in walk_types([Type(node=self.roots)]) if value_type.node
        )
        self.node_indexes = {node: index for index, node in enumerate(nodes)}
        """The same in all snapshots with this one's signature."""
        self._set_indexes = {
            record.type.node: self.node_indexes[record.type.node.find()]
            for record in self.records
            if record.type.node and record.type.kinds & layout.ANY_SET
        }
        self.signature = self._compute_signature()
        """Everything that the machine code depends on."""

    def get_variable_type(self, index: int) -> Type:
        return self.lattice.read(self.roots, (index,))

    def get_node_index(self, set_type: Type) -> int:
        """Return the index that the node of a set's record had before inference merged any nodes."""
        assert set_type.node
        return self._set_indexes[set_type.node]

    def _compute_signature(self) -> str:
        node_indexes = self.node_indexes
        signature_parts: list[object] = [len(self.arguments), [variable.name for variable in self.variables]]
        for node in node_indexes:
            signature_parts.append(
                [
                    (key, slot.kinds, slot.node and node_indexes[slot.node.find()], sorted(slot.targets))
                    for key, slot in node.slots.items()
                ]
            )
        for target in self.targets:
            if isinstance(target, UserFunction):
                signature_parts.append(
                    (_inspect_code(target.function.__code__)[2], target[1:], _count_defaults(target))
                )
            else:
                signature_parts.append(_describe_class(target) if isinstance(target, UserClass) else target)
        return repr(signature_parts)

    def _add_variable(self, holder: Any, name: str, value: Any) -> int:
        key = id(value if holder is None else holder), "" if isinstance(holder, CellType) else name
        if key not in self._indexes:
            self._indexes[key] = len(self.variables)
            self._pending.append((self.roots, (len(self.variables),), [value]))
            self.variables.append(Variable(holder, name, value, self._frame_locals.get(id(holder))))
        return self._indexes[key]

    def _add_target(self, key: Hashable, target: Target) -> int:
        index = self._indexes.setdefault((type(target).__name__, key), len(self.targets))
        if index == len(self.targets):
            self.targets.append(target)
        return index

    def _get_common_type(self, values: Collection[Any]) -> Type:
        if len(values) > 4:
            python_types = set(map(type, values))
            if python_types == {int}:
                return Type(get_scalar_kind(min(values)) | get_scalar_kind(max(values)) | layout.INT)
            if python_types in ({bool}, {str}, {float}):
                values = set(values)
            elif python_types == {tuple}:
                return self._get_tuple_type(values)
            elif python_types == {list}:
                return self._get_list_type(values)
        result = EMPTY
        for value in values:
            result = self.lattice.join(result, self._get_type(value))
        return result

    def _get_list_type(self, lists: Collection[list[Any]]) -> Type:
        """Give the rows of a table one node at once, which is much faster than merging a node for each."""
        result = Type(layout.LIST, node := Node())
        by_id = {id(row): row for row in lists}
        known_types = dict.fromkeys(self._types[key] for key in by_id if key in self._types)
        rows = [row for key, row in by_id.items() if key not in self._types]
        self._types.update(dict.fromkeys(map(id, rows), result))
        self.records += [Record(row, result) for row in rows]
        self._pending.append((node, ELEMENT, list(chain.from_iterable(rows))))
        return reduce(self.lattice.join, known_types, result)

    def _get_tuple_type(self, tuples: Collection[tuple[Any, ...]]) -> Type:
        node = Node()
        lengths = set(map(len, tuples))
        if len(lengths) == 1 and lengths.pop() <= MAX_TUPLE_FIELDS:
            self._pending += [
                (node, position, column) for position, column in enumerate(zip(*tuples, strict=True))
            ]
        else:
            self._pending.append((node, ELEMENT, list(chain.from_iterable(tuples))))
        return Type(layout.TUPLE, node)

    def _get_type(self, value: Any) -> Type:
        kind = get_scalar_kind(value)
        if kind and kind != layout.OPAQUE:
            return Type(kind)
        if type(value) is tuple:
            return self._get_tuple_type([value])
        if id(value) not in self._types:
            record = (None if kind else self._create_record(value)) or Record(
                value, Type(layout.OPAQUE), fields=[]
            )
            self.records.append(record)
            self._types[id(value)] = record.type
        if not self._is_in_variable and callable(value) and get_builtin_name(value) in STREAM_FUNCTIONS:
            return Type(layout.OPAQUE)  # a journal could not intercept calls through this reference
        return self._types[id(value)]

    def _create_record(self, value: Any) -> Record | None:
        """Return None for a value that compiled code can only pass along."""
        node = Node()
        if kind := CONTAINER_KINDS.get(type(value)):
            if kind == layout.DEQUE and value.maxlen is not None:
                return None
            if (
                kind == layout.RANGE
                and max(map(abs, (value.start, value.stop, value.step))) >= layout.INT_LIMIT
            ):
                return None
            self._pending.append((node, ELEMENT, [0] if kind == layout.RANGE else value))
            if kind & layout.MAPPING:
                self._pending.append((node, VALUE, value.values()))
                self._pending.append((node, FACTORY, [getattr(value, "default_factory", None)]))
            node.is_ordered = kind == layout.FROZENSET
            return Record(value, Type(kind, node))
        if callable_parts := self._describe_callable(value):
            target, fields = callable_parts
            self._pending += [(node, (target, index), [field]) for index, field in enumerate(fields)]
            return Record(value, Type(layout.FUNCTION, node, frozenset([target])), target, fields)
        if isinstance(value, type | BaseException) or (index := self._add_class(type(value))) is None:
            return None
        self._instances.append(Record(value, Type(layout.INSTANCE, node, frozenset([index])), index))
        return self._instances[-1]

    def _describe_callable(self, value: Any) -> tuple[int, list[Any]] | None:
        """Return the target of `value`, and the fields of its native record."""
        wrapper, value = value, get_wrapped_function(value)
        is_exception_class = isinstance(value, type) and issubclass(value, BaseException)
        if not is_exception_class and (name := get_builtin_name(value)):
            return self._add_target(name, Builtin(name)), []
        if isinstance(value, type):
            target = self._add_class(value)
            return None if target is None else (target, [])
        if type(value) is CACHE_WRAPPER_TYPE and value.cache_parameters() == UNBOUNDED_CACHE:
            memos = [
                referent
                for referent in gc.get_referents(value)
                if type(referent) is dict and referent is not vars(value)
            ]
            return self._add_target("", CachedFunction()), [value.__wrapped__, *memos]
        if isinstance(value, MethodType | BuiltinFunctionType):
            name = value.__name__
            if getattr(value.__self__, name, None) != value:
                return None
            self._names[name] = None
            return self._add_target(name, BoundMethod(name)), [value.__self__]
        if type(value) is not FunctionType or not self._is_user_code(value):
            return None
        target = self._add_target(id(value), UserFunction(value, {}, {}))
        self._add_function_variables(self.targets[target], vars(wrapper))
        return target, [None, None, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]

    def _is_user_code(self, function: FunctionType) -> bool:
        package = str(function.__module__).partition(".")[0]
        return package in (self._package, "backtrax") or "-packages" not in function.__code__.co_filename

    def _add_function_variables(self, target: Any, attributes: dict[str, Any]) -> None:
        function = target.function
        names, set_constants, _ = _inspect_code(function.__code__)
        self._names.update(dict.fromkeys(names))
        for name in names:
            value = Variable(function.__globals__, name, None).read()
            target.variables[name] = self._add_variable(function.__globals__, name, value)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            target.cells[name] = self._add_variable(cell, name, Variable(cell, name, None).read())
        for name in names:
            if name in attributes:
                target.variables[f".{name}"] = self._add_variable(attributes, name, attributes[name])
        for constant in set_constants:
            self._add_variable(None, "{}", constant)

    def _add_class(self, cls: type) -> int | None:
        if (UserClass.__name__, cls) not in self._indexes:
            bases = _list_python_bases(cls)
            root = next(base for base in cls.__mro__ if base not in bases)
            is_supported_root = root in (object, tuple if hasattr(cls, "_fields") else None) or issubclass(
                root, BaseException
            )
            if not is_supported_root or any(name in vars(base) for base in bases for name in ATTRIBUTE_HOOKS):
                return None
            if type(cls).__name__ not in ("type", "ABCMeta") or getattr(cls, "__abstractmethods__", None):
                return None
        return self._add_target(cls, UserClass(cls, {}, {}))

    def _follow_attributes(self) -> None:
        """Follow the attributes that the code found so far names."""
        for record in self._instances:
            assert record.type.node
            for name, value in read_attributes(record.value).items():
                if name in self._names:
                    self._pending.append((record.type.node, f".{name}", [value]))
        for target in self.targets:
            if isinstance(target, UserClass):
                if (
                    "super" in self._names
                    and len(target.cls.__bases__) == 1
                    and target.cls.__base__ is not object
                ):
                    target.members[BASE_MEMBER] = self._add_variable(None, BASE_MEMBER, target.cls.__base__)
                skipped_names = {*target.members, *list_fields(target.cls)}
                for base in _list_python_bases(target.cls):
                    for name, member in vars(base).items():
                        if name in self._names and name not in skipped_names:
                            skipped_names.add(name)
                            if type(member) is cached_property:  # only a value that it has stored can be read
                                continue
                            if type(member) in (staticmethod, property):
                                target.decorators[name] = type(member)
                                member = member.fget if type(member) is property else member.__func__
                            target.members[name] = self._add_variable(base, name, member)


def _list_python_bases(cls: type) -> list[type]:
    return [
        base
        for base in cls.__mro__
        if base.__flags__ & (HEAP_TYPE_FLAG | IMMUTABLE_TYPE_FLAG) == HEAP_TYPE_FLAG
    ]


def _describe_class(target: UserClass) -> object:
    """Return what lowering reads from the class itself."""
    return [
        (base.__module__, base.__qualname__, list(vars(base))) for base in target.cls.__mro__[:-1]
    ], target[1:]


def _count_defaults(target: UserFunction) -> tuple[int, list[str]]:
    return len(target.function.__defaults__ or ()), list(target.function.__kwdefaults__ or ())
