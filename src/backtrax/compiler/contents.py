"""Reads and replaces the contents of CPython's mutable objects, as flat lists.

list, deque     the items
range           start, stop and step
dict            the default factory or None, then each key and its value
set             the position of the next `pop`, then each slot of the hash table
instance        the value of each attribute that the program uses
"""

import ctypes
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain
from typing import Any

from backtrax.compiler.runtime import layout

UNBOUND = object()
"""A variable or attribute without a value, or an empty slot of a set."""
DELETED = object()
"""A slot of a set whose key was removed."""

CONTAINER_KINDS: dict[type, int] = {
    list: layout.LIST, deque: layout.DEQUE, set: layout.SET, frozenset: layout.FROZENSET, dict: layout.DICT,
    defaultdict: layout.DEFAULTDICT, Counter: layout.COUNTER, range: layout.RANGE,
}  # fmt: skip

_MIN_TABLE_SIZE = 8


class _SetEntry(ctypes.Structure):
    _fields_ = (("key", ctypes.c_void_p), ("hash", ctypes.c_ssize_t))


class _SetObject(ctypes.Structure):
    """`PySetObject` of CPython's `cpython/setobject.h`. No Python API exposes or restores the order."""

    _fields_ = (
        ("header", ctypes.c_char * object.__basicsize__),
        ("fill", ctypes.c_ssize_t),
        ("used", ctypes.c_ssize_t),
        ("mask", ctypes.c_ssize_t),
        ("table", ctypes.c_void_p),
        ("hash", ctypes.c_ssize_t),
        ("finger", ctypes.c_ssize_t),
    )


_DUMMY_ADDRESS = ctypes.c_void_p.in_dll(ctypes.pythonapi, "_PySet_Dummy").value
_allocate_zeroed = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(
    ("PyMem_Calloc", ctypes.pythonapi)
)
_add_reference = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


def _read_set(members: set[Any] | frozenset[Any]) -> list[Any]:
    header = _SetObject.from_address(id(members))
    addresses = (ctypes.c_void_p * (2 * header.mask + 2)).from_address(header.table)[::2]
    keys: dict[int | None, Any] = {
        None: UNBOUND,
        _DUMMY_ADDRESS: DELETED,
        **{id(key): key for key in members},
    }
    return [header.finger, *map(keys.__getitem__, addresses)]


def _write_set(members: set[Any] | frozenset[Any], finger: int, slots: list[Any]) -> None:
    """Replace the table of a set, or fill a frozenset that is new and empty."""
    hashes = list(map(hash, slots))
    if isinstance(members, set):
        members.clear()
    header = _SetObject.from_address(id(members))
    if len(slots) > _MIN_TABLE_SIZE:
        table = _allocate_zeroed(len(slots), ctypes.sizeof(_SetEntry))
        if not table:
            raise MemoryError
        header.table = table
    header.mask = len(slots) - 1
    header.finger = finger
    for entry, key, key_hash in zip(
        (_SetEntry * len(slots)).from_address(header.table), slots, hashes, strict=True
    ):
        if key is DELETED:
            entry.key, entry.hash = _DUMMY_ADDRESS, -1
        elif key is not UNBOUND:
            _add_reference(key)
            entry.key, entry.hash = id(key), key_hash
            header.used += 1
        header.fill += key is not UNBOUND


@cache
def list_fields(cls: Any) -> list[str]:
    """Return the attributes that instances of `cls` store outside `__dict__`: slots and tuple fields."""
    members = [item for base in cls.__mro__ for item in vars(base).items()]
    return [
        name for name, member in members if type(member).__name__ in ("member_descriptor", "_tuplegetter")
    ]


def read_attributes(instance: object) -> dict[str, Any]:
    cls: Any = type(instance)
    fields = {name: getattr(instance, name) for name in list_fields(cls) if hasattr(instance, name)}
    return getattr(instance, "__dict__", {}) | fields


def read_contents(container: Any, attributes: Sequence[str]) -> list[Any]:
    if type(container) is list:
        return container.copy()
    match container if type(container) in CONTAINER_KINDS else None:
        case deque():
            return list(container)
        case range():
            return [container.start, container.stop, container.step]
        case dict():
            return [getattr(container, "default_factory", None), *chain.from_iterable(container.items())]
        case set() | frozenset():
            return _read_set(container)
    values = read_attributes(container)
    return [values.get(name, UNBOUND) for name in attributes]


def write_contents(container: Any, contents: list[Any], attributes: Sequence[str]) -> None:
    """Store `contents` without disturbing a loop over `container`, unless they differ."""
    match container:
        case list():
            container[:] = contents
        case deque():
            if not are_same(container, contents):
                container.clear()
                container.extend(contents)
        case dict():
            factory, keys, values = contents[0], contents[1::2], contents[2::2]
            if len(keys) < len(container) or not all(map(_is_same, container, keys)):
                container.clear()
            dict.update(container, zip(keys, values, strict=True))
            if factory is not None:
                container.default_factory = factory  # type: ignore[attr-defined]
        case set() | frozenset():
            _write_set(container, contents[0], contents[1:])
        case _ if not isinstance(container, tuple):
            fields, previous_attributes = list_fields(container.__class__), read_attributes(container)
            for name, value in zip(attributes, contents, strict=True):
                if value is previous_attributes.get(name, UNBOUND):
                    continue
                if value is UNBOUND:
                    object.__delattr__(container, name)
                elif name in fields:
                    object.__setattr__(container, name, value)
                else:
                    vars(container)[name] = value


def are_same(first: Collection[Any], second: Collection[Any]) -> bool:
    """Return whether the items are the same objects, or immutable copies of them."""
    return len(first) == len(second) and all(map(_is_same, first, second))


def _is_same(first: object, second: object) -> bool:
    if type(first) is not type(second) or first is second:
        return first is second
    if isinstance(first, tuple) and isinstance(second, tuple):
        return are_same(first, second)
    return isinstance(first, int | str | float) and repr(first) == repr(second)
