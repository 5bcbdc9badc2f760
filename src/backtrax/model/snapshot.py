"""Early binding of user functions, so that a constraint means what it meant when it was created.

Python resolves a function's free names when it runs. By then a loop variable has its last value, and a
list may have been mutated. `snapshot_function` therefore copies the state that the function can reach, or
evaluates the function immediately where that is cheaper or where the state has no faithful copy.
"""

import copy
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from functools import _lru_cache_wrapper, lru_cache, partial
from numbers import Number
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

from backtrax.model.bytecode import NameUsage, analyze_names
from backtrax.model.expression import Constant, Expression

MAX_EAGER_CALLS = 4096
MAX_EAGER_SECONDS = 0.25  # no `timeout=` applies while a model is built
ITEMS_PER_CALL = 20  # copying this many items of a container takes about as long as one call
MIN_SHARED_ITEMS = 1000

_ATOMIC_TYPES = frozenset({int, float, bool, complex, str, bytes, range, type(None), object})


class _SharedCopy(NamedTuple):
    item_count: int
    original_id: int
    duplicate: Any
    has_shared_instance: bool


_shared_copies = deque[_SharedCopy](maxlen=8)
"""Recent copies of large containers. Each is reused for as long as it equals its original."""

type Function = Callable[..., Any]


class _CopyRejectedError(Exception):
    """The state is over the budget, or includes an object that has no faithful copy."""


class TabulatedFunction:
    """The results of `function`, and the exceptions that it raised, at the time of construction."""

    def __init__(self, function: Function, argument_tuples: Iterable[tuple[Any, ...]]) -> None:
        self.__wrapped__ = function
        self._indexes = _index_arguments(argument_tuples := tuple(argument_tuples))
        self._results: list[Any] = [None] * len(argument_tuples)
        self._errors: dict[int, Exception] = {}
        deadline = time.monotonic() + MAX_EAGER_SECONDS
        for index, arguments in enumerate(argument_tuples):
            if index.bit_count() == 1 and time.monotonic() > deadline:
                raise TimeoutError
            try:
                self._results[index] = function(*arguments)
            except Exception as error:
                self._errors[index] = error

    def __call__(self, *arguments: Any) -> Any:
        if (index := self._indexes.get(arguments)) is None:
            return self.__wrapped__(*arguments)  # an engine may probe values that the operands never take
        if index in self._errors:
            raise self._errors[index]
        return self._results[index]


@lru_cache(maxsize=8)
def _index_arguments(argument_tuples: tuple[tuple[Any, ...], ...]) -> dict[tuple[Any, ...], int]:
    """Constraints over equal domains share this index, which is far larger than their results."""
    return {arguments: index for index, arguments in enumerate(argument_tuples)}


def snapshot_function(
    function: Function,
    operands: Sequence[Expression],
    call_count: int,
    list_arguments: Callable[[], Iterable[tuple[Any, ...]]],
) -> Function:
    """Return a function that always behaves as `function` does now, on the tuples of `list_arguments`."""
    copier = _StateCopier(budget=max(call_count * ITEMS_PER_CALL, MIN_SHARED_ITEMS))
    is_small = 0 < call_count <= MAX_EAGER_CALLS
    has_immutable_inputs = _are_immutable(_iterate_inputs(operands))
    with suppress(_CopyRejectedError):
        if not is_small or has_immutable_inputs:
            return copier.copy_callable(function)
    if is_small:
        for cached_function in copier.cached_functions:
            cached_function.cache_clear()  # its results may come from an earlier state
        with suppress(TimeoutError, TypeError):  # too slow, or an argument is unhashable
            return TabulatedFunction(function, list_arguments())
    if has_immutable_inputs:
        duplicate = (copier := _StateCopier()).copy_callable(function)
        if not (copier.has_copied_instance and copier.shared_count):
            return duplicate
    # An argument or a shared instance may refer to any instance, which its copy would not be identical to.
    return _StateCopier(copies_instances=False).copy_callable(function)


def _iterate_inputs(operands: Sequence[Expression]) -> Iterator[Any]:
    """Yield the constants among `operands`, and the values of the listed domains in their scopes."""
    yield from (operand.constant for operand in operands if isinstance(operand, Constant))
    for domain in {
        id(variable.domain): variable.domain for operand in operands for variable in operand.scope
    }.values():
        yield from domain if isinstance(domain, tuple) else ()


def _are_immutable(values: Iterable[Any]) -> bool:
    value_types = set(map(type, values)) - _ATOMIC_TYPES
    return all(issubclass(value_type, tuple | frozenset | Number | Enum) for value_type in value_types)


class _StateCopier:
    """A deep copy that also follows closures, globals and defaults, and leaves library code alone.

    With a `budget`, which is a number of items, it rejects larger state and all instances. Without one, it
    copies an instance of a user's class if it compares by value, is callable or is the receiver of a method.
    """

    def __init__(self, budget: int | None = None, copies_instances: bool = True) -> None:
        self._budget, self._item_count = budget, 0
        self.cached_functions: list[Any] = []
        self._copies_instances = copies_instances
        self.has_copied_instance, self.shared_count = False, 0
        self._copies: dict[int, Any] = {}
        self._object_count = 0  # of values that `==` cannot be trusted to compare
        self._root_globals: dict[str, Any] | None = None  # of the user's function, even if it is installed
        self._large_copies: list[_SharedCopy] = []

    def copy_callable(self, function: Function) -> Function:
        duplicate: Function = self.copy_value(function)
        _shared_copies.extend(sorted(self._large_copies, key=lambda large_copy: large_copy.item_count))
        return duplicate

    def copy_value(self, value: Any, is_receiver: bool = False) -> Any:
        value_type: Any = type(value)
        if value_type in _ATOMIC_TYPES:
            return value
        if value_type not in (list, tuple, dict, set, frozenset):
            if value_type.__eq__ is object.__eq__ and not is_receiver and _is_passive_instance(value):
                self._share_instances()
                return value
            self._object_count += 1
        if id(value) not in self._copies:
            self._copies[id(value)] = self._copy_object(value)
        return self._copies[id(value)]

    def _copy_object(self, value: Any) -> Any:
        match value:
            case FunctionType():
                return self._copy_function(value)
            case MethodType():
                return MethodType(self.copy_value(value.__func__), self.copy_value(value.__self__, True))
            case BuiltinMethodType() | MethodWrapperType():
                owner = self.copy_value(value.__self__)
                return value if owner is value.__self__ else getattr(owner, value.__name__)
            case partial():
                keywords = {name: self.copy_value(item) for name, item in value.keywords.items()}
                return partial(self.copy_value(value.func), *map(self.copy_value, value.args), **keywords)
            case _lru_cache_wrapper():
                return self._copy_cached_function(value)
            case Number() | Enum():
                return value
            case ModuleType() | type() if not _is_user_namespace(value):
                return value
            case list() | dict() | set() | tuple() | frozenset() | deque() if not getattr(
                value, "__dict__", 0
            ):
                return self._copy_container(value)
        if type(value).__module__.startswith("backtrax."):
            return value
        if type(value).__module__ == "numpy" and not getattr(
            getattr(value, "dtype", None), "hasobject", False
        ):
            return self._copy_container(value) if getattr(value, "ndim", 0) else value
        self._reject_if_strict()
        return self._copy_instance(value)

    def _copy_function(self, function: FunctionType, wrap: Callable[[Function], Any] | None = None) -> Any:
        is_internal = str(function.__globals__.get("__name__")).startswith("backtrax.")
        usage = NameUsage(set(), set(), {}) if is_internal else analyze_names(function.__code__)
        old_globals, old_cells = function.__globals__, function.__closure__ or ()
        if self._object_count == 1 and not is_internal:
            self._root_globals = old_globals
        is_library = old_globals is not self._root_globals and _is_library(old_globals.get("__name__"))
        global_names = [] if is_library else [name for name in usage.global_names if name in old_globals]
        defaults, keyword_defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
        has_state = not _ATOMIC_TYPES.issuperset(map(type, [*defaults, *keyword_defaults.values()]))
        if not (old_cells or global_names or has_state):
            return function  # which, unlike a copy, can be pickled

        def bind(name: str, value: Any) -> Any:
            """A container that the function itself fills, such as a log or a memo, stays shared."""
            if is_internal:  # the catalog rebinds names in loops, but never mutates their values
                return value
            attribute_names = usage.read_attributes.get(name)
            if attribute_names and (_is_user_namespace(value) or _is_passive_instance(value)):
                return self._copy_attributes(value, attribute_names)
            if name not in usage.mutated_names or isinstance(value, ModuleType):
                return self.copy_value(value)
            self._reject_if_strict()
            return value

        new_globals = old_globals if is_library else old_globals.copy()
        cells = tuple(CellType() if _is_bound(cell) else cell for cell in old_cells)
        duplicate = FunctionType(function.__code__, new_globals, function.__name__, closure=cells)
        self._copies[id(function)] = duplicate  # before its state, which a recursive function is part of
        if wrap is not None:
            wrap(duplicate)
        for name in global_names:
            new_globals[name] = bind(name, old_globals[name])
        for name, old_cell, cell in zip(function.__code__.co_freevars, old_cells, cells, strict=True):
            if cell is not old_cell:
                cell.cell_contents = bind(name, old_cell.cell_contents)
        duplicate.__defaults__ = tuple(map(self.copy_value, defaults))
        duplicate.__kwdefaults__ = {name: bind(name, value) for name, value in keyword_defaults.items()}
        vars(duplicate).update({name: self.copy_value(value) for name, value in vars(function).items()})
        return duplicate

    def _copy_attributes(self, owner: Any, names: Iterable[str]) -> SimpleNamespace:
        """Return a substitute for `owner`, for code that only reads these attributes of it."""
        attributes = {}
        for name in names:
            with suppress(Exception):  # the function may never reach this attribute
                attributes[name] = getattr(owner, name)
        return SimpleNamespace({name: self.copy_value(value) for name, value in attributes.items()})

    def _copy_cached_function(self, cached_function: Any) -> Any:
        """The copy gets its own cache, because the cached results depend on the state."""
        self.cached_functions.append(cached_function)

        def wrap(function: Function) -> None:
            self._copies[id(cached_function)] = lru_cache(**cached_function.cache_parameters())(function)

        if isinstance(cached_function.__wrapped__, FunctionType):
            self._copy_function(cached_function.__wrapped__, wrap)
        else:
            wrap(self.copy_value(cached_function.__wrapped__))
        return self._copies.get(id(cached_function), cached_function)

    def _copy_container(self, container: Any) -> Any:
        for shared_copy in _shared_copies.copy():
            if shared_copy.original_id == id(container):
                self._charge_items(shared_copy.item_count)
                if _is_equal(shared_copy.duplicate, container):
                    if shared_copy.has_shared_instance:
                        self._share_instances()
                    return shared_copy.duplicate
        item_count, object_count, shared_count = self._item_count, self._object_count, self.shared_count
        self._charge_items(getattr(container, "size", len(container)))
        if isinstance(container, dict | set | frozenset) and not _are_immutable(container):
            self._share_instances()  # keys cannot be copied, because they may be hashed by identity
        duplicate = self._copies[id(container)] = copy.copy(container)
        if factory := getattr(container, "default_factory", None):
            duplicate.default_factory = self.copy_value(factory)
        items = container.values() if isinstance(container, dict) else container
        if isinstance(container, dict | list | tuple | deque) and not _ATOMIC_TYPES.issuperset(
            map(type, items)
        ):
            self._charge_items(len(container) * ITEMS_PER_CALL)
            items = list(map(self.copy_value, items))
            if isinstance(container, tuple):
                duplicate = tuple.__new__(type(container), items)
            else:
                for key, item in (
                    zip(container, items, strict=True) if isinstance(container, dict) else enumerate(items)
                ):
                    duplicate[key] = item
        if (size := self._item_count - item_count) > MIN_SHARED_ITEMS and self._object_count == object_count:
            self._large_copies.append(
                _SharedCopy(size, id(container), duplicate, self.shared_count > shared_count)
            )
        return duplicate

    def _copy_instance(self, instance: Any) -> Any:
        instance_type = type(instance)
        is_library = _is_library(instance_type.__module__)
        if isinstance(instance, ModuleType | type) or not (is_library or self._copies_instances):
            return instance
        self.has_copied_instance |= not is_library
        try:
            is_opaque = is_library and not hasattr(instance, "__dict__")
            duplicate = copy.deepcopy(instance) if is_opaque else copy.copy(instance)
        except TypeError, copy.Error:  # a lock, a file or a generator
            return instance
        if duplicate is instance or is_opaque:
            return duplicate
        self._copies[id(instance)] = duplicate
        state: Any = object.__getstate__(instance)
        for attributes in state if isinstance(state, tuple) else [state]:
            for name, value in (attributes or {}).items():
                object.__setattr__(duplicate, name, self.copy_value(value))
        return duplicate

    def _charge_items(self, count: int) -> None:
        self._item_count += count
        if self._budget is not None and self._item_count > self._budget:
            raise _CopyRejectedError

    def _share_instances(self) -> None:
        self._reject_if_strict()
        self.shared_count += 1

    def _reject_if_strict(self) -> None:
        if self._budget is not None:
            raise _CopyRejectedError


def _is_passive_instance(value: Any) -> bool:
    """Return whether `value` is an instance of a user's class, and neither callable nor a constant."""
    return not (callable(value) or isinstance(value, Enum) or _is_library(type(value).__module__))


def _is_user_namespace(value: Any) -> bool:
    is_namespace = isinstance(value, ModuleType | type)
    return is_namespace and not _is_library(getattr(value, "__module__", value.__name__))


def _is_library(module_name: str | None) -> bool:
    """Return whether the module is part of Python, of backtrax or of an installed package."""
    package = str(module_name).partition(".")[0]
    file = str(getattr(sys.modules.get(package), "__file__", "")) if package != "__main__" else ""
    return package in sys.stdlib_module_names or package == "backtrax" or "site-packages" in file


def _is_bound(cell: CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _is_equal(duplicate: Any, original: Any) -> bool:
    if type(duplicate) is not type(original):
        return False
    if hasattr(original, "dtype"):
        is_same_layout = (duplicate.dtype, duplicate.shape) == (original.dtype, original.shape)
        return is_same_layout and bool((duplicate == original).all())
    try:
        return bool(duplicate == original)
    except TypeError, ValueError:  # the original now holds arrays or variables
        return False
