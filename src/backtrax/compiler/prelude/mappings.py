"""Dictionaries, `defaultdict` and `Counter`."""

from typing import Any

from backtrax.compiler.lattice import ELEMENT, FACTORY, VALUE
from backtrax.compiler.prelude import containers
from backtrax.compiler.prelude.iterators import iterate_entries
from backtrax.compiler.prelude.primitives import (
    OMITTED,
    assume,
    box,
    create,
    fail,
    get_kinds,
    is_kind,
    is_missing,
    is_omitted,
    load,
    narrow,
    share_type,
    store,
)
from backtrax.compiler.runtime import dicts, sequences
from backtrax.compiler.runtime.layout import (
    COUNTER,
    DEFAULTDICT,
    DICT,
    FUNCTION,
    MAPPING,
    NONE,
)


def create_mapping(kind: int, factory: Any) -> Any:
    boxed_factory = box(factory)
    mapping = create(dicts.create_dict(kind, boxed_factory), kind)
    store(mapping, FACTORY, boxed_factory)
    return mapping


def insert_items(mapping: Any, source: Any) -> Any:
    if is_kind(source, MAPPING):
        containers.insert_pairs(mapping, assume(source, MAPPING).items())
    elif not is_omitted(source):
        containers.insert_pairs(mapping, source)
    return mapping


def builtin_dict(source: Any = OMITTED) -> Any:
    return insert_items(create_mapping(DICT, None), source)


def dict_fromkeys(keys: Any, value: Any = None) -> Any:
    return {key: value for key in keys}  # noqa: C420


def defaultdict(factory: Any = None, source: Any = OMITTED) -> Any:
    return insert_items(create_mapping(DEFAULTDICT, narrow(factory, FUNCTION | NONE)), source)


def counter(source: Any = ()) -> Any:
    counts = create_mapping(COUNTER, None)
    counts.update(source)
    return counts


def find_value(mapping: Any, key: Any) -> Any:
    return load(mapping, VALUE, dicts.get_value(mapping, key))


class DictMethods:
    def __contains__(self: Any, key: Any) -> bool:
        return not is_missing(dicts.get_value(self, key))

    def __getitem__(self: Any, key: Any) -> Any:
        value = find_value(self, key)
        if not is_missing(value):
            return value
        if is_kind(self, COUNTER):
            return 0
        if not is_kind(self, DEFAULTDICT):
            fail()
        self[key] = default = load(self, FACTORY, dicts.get_factory(self))()
        return default

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        dicts.set_value(self, store(self, ELEMENT, key), store(self, VALUE, value))

    def __delitem__(self: Any, key: Any) -> None:
        if is_missing(dicts.pop_value(self, key)) and not is_kind(self, COUNTER):
            fail()

    def get(self: Any, key: Any, default: Any = None) -> Any:
        value = find_value(self, key)
        return default if is_missing(value) else value

    def setdefault(self: Any, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return find_value(self, key)

    def pop(self: Any, key: Any, default: Any = OMITTED) -> Any:
        value = load(self, VALUE, dicts.pop_value(self, key))
        if not is_missing(value):
            return value
        if is_omitted(default):
            fail()
        return default

    def popitem(self: Any) -> Any:
        key = list(self)[-1]
        return key, self.pop(key)

    def keys(self: Any) -> Any:
        yield from self

    def values(self: Any) -> Any:
        for index in iterate_entries(self):
            yield load(self, VALUE, dicts.get_entry_value(self, index))

    def items(self: Any) -> Any:
        for index in iterate_entries(self):
            yield (
                load(self, ELEMENT, dicts.get_entry_key(self, index)),
                load(self, VALUE, dicts.get_entry_value(self, index)),
            )

    def clear(self: Any) -> None:
        dicts.clear_dict(self)

    def copy(self: Any) -> Any:
        return share_type(dicts.copy_dict(self), self, get_kinds(self))

    def update(self: Any, source: Any) -> None:
        insert_items(self, source)


def add_counts(counts: Any, source: Any, sign: int) -> None:
    if is_kind(source, MAPPING):
        for key, count in assume(source, MAPPING).items():
            counts[key] += sign * count
    else:
        for item in source:
            counts[item] += sign


def update_counts(counts: Any, other: Any, sign: int) -> Any:
    add_counts(counts, other, sign)
    for key in [key for key, count in counts.items() if not count > 0]:
        del counts[key]
    return counts


def combine_counts(left: Any, right: Any, sign: int) -> Any:
    result = counter()
    for key, count in left.items():
        if count + sign * right[key] > 0:
            result[key] = count + sign * right[key]
    for key, count in right.items():
        if key not in left and sign * count > 0:
            result[key] = sign * count
    return result


class PlainDictMethods(DictMethods):
    def __or__(self: Any, other: Any) -> Any:
        return insert_items(self.copy(), narrow(other, DICT))

    def __ior__(self: Any, source: Any) -> Any:
        return insert_items(self, source)


class CounterMethods(DictMethods):
    def __add__(self: Any, other: Any) -> Any:
        return combine_counts(self, narrow(other, COUNTER), 1)

    def __sub__(self: Any, other: Any) -> Any:
        return combine_counts(self, narrow(other, COUNTER), -1)

    def __iadd__(self: Any, other: Any) -> Any:
        return update_counts(self, narrow(other, MAPPING), 1)

    def __isub__(self: Any, other: Any) -> Any:
        return update_counts(self, narrow(other, MAPPING), -1)

    def update(self: Any, source: Any) -> None:
        add_counts(self, source, 1)

    def subtract(self: Any, source: Any) -> None:
        add_counts(self, source, -1)

    def total(self: Any) -> Any:
        return sum(self.values())

    def elements(self: Any) -> Any:
        for key, count in self.items():
            for _ in range(count):
                yield key

    def most_common(self: Any, n: Any = None) -> Any:
        keys = list(self)
        sequences.sort_items(keys, list(self.values()), True)  # type: ignore[arg-type]
        return [(key, self[key]) for key in (keys if n is None else keys[: max(n, 0)])]
