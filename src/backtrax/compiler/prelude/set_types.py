"""Sets and frozensets. Each operation inserts keys in the order that CPython's does."""

from typing import Any

from backtrax.compiler.lattice import ELEMENT
from backtrax.compiler.prelude.primitives import (
    assume,
    copy_elements,
    create_set,
    fail,
    is_kind,
    is_only,
    load,
    narrow,
    require_order,
    share_type,
    store,
)
from backtrax.compiler.runtime import sets
from backtrax.compiler.runtime.layout import (
    ANY_SET,
    DICT,
    FROZENSET,
    SET,
)


def add_key(members: Any, key: Any) -> None:
    sets.add_key(members, store(members, ELEMENT, key))


def add_keys(members: Any, iterable: Any) -> Any:
    if is_kind(iterable, ANY_SET):
        copy_elements(members, assume(iterable, ANY_SET))
        sets.merge_set(members, assume(iterable, ANY_SET))
    else:
        if is_kind(iterable, DICT):
            sets.reserve_keys(members, len(iterable))
        for key in iterable:
            add_key(members, key)
    return members


def copy_set(members: Any, kind: int) -> Any:
    return share_type(sets.copy_set(kind, members), members, kind)


def create_like(members: Any) -> Any:
    """Return an empty set with a complete table, of the same kind as `members`."""
    result = create_set(FROZENSET) if is_kind(members, FROZENSET) else create_set(SET)
    require_order(result)
    return result


def builtin_set(iterable: Any = ()) -> Any:
    return copy_set(iterable, SET) if is_only(iterable, ANY_SET) else add_keys(create_set(SET), iterable)


def builtin_frozenset(iterable: Any = ()) -> Any:
    return (
        assume(iterable, FROZENSET)
        if is_kind(iterable, FROZENSET)
        else add_keys(create_set(FROZENSET), iterable)
    )


def discard_keys(members: Any, iterable: Any) -> Any:
    require_order(members)
    if is_kind(iterable, ANY_SET) and members is iterable:
        sets.clear_set(members)
        return members
    for key in iterable:
        sets.discard_key(members, key)
    sets.purge_deleted(members)
    return members


def toggle_keys(members: Any, other: Any) -> Any:
    require_order(members)
    if members is other:
        sets.clear_set(members)
    for key in other:
        if not sets.discard_key(members, key):
            add_key(members, key)
    return members


class SetMethods:
    def __contains__(self: Any, key: Any) -> bool:
        return sets.contains_key(self, key)

    def __or__(self: Any, other: Any) -> Any:
        return self.union(narrow(other, ANY_SET))

    def __and__(self: Any, other: Any) -> Any:
        return self.intersection(narrow(other, ANY_SET))

    def __sub__(self: Any, other: Any) -> Any:
        return self.difference(narrow(other, ANY_SET))

    def __xor__(self: Any, other: Any) -> Any:
        return self.symmetric_difference(narrow(other, ANY_SET))

    def __le__(self: Any, other: Any) -> bool:
        return sets.is_subset(self, other)

    def __ge__(self: Any, other: Any) -> bool:
        return sets.is_subset(other, self)

    def __lt__(self: Any, other: Any) -> bool:
        return sets.is_subset(self, other) and len(self) < len(other)

    def __gt__(self: Any, other: Any) -> bool:
        return sets.is_subset(other, self) and len(self) > len(other)

    def copy(self: Any) -> Any:
        return assume(self, FROZENSET) if is_kind(self, FROZENSET) else copy_set(self, SET)

    def union(self: Any, *others: Any) -> Any:
        result = add_keys(create_like(self), self)
        for iterable in others:
            if not is_kind(iterable, ANY_SET) or iterable is not self:
                add_keys(result, iterable)
        return result

    def intersection(self: Any, other: Any) -> Any:
        result = create_like(self)
        if is_kind(other, ANY_SET):
            if other is self:
                return add_keys(result, self)
            is_swapped = len(other) > len(self)
            larger_set = assume(other, ANY_SET) if is_swapped else self
            for key in self if is_swapped else assume(other, ANY_SET):
                if key in larger_set:
                    add_key(result, key)
        else:
            for item in other:
                if item in self:
                    add_key(result, item)
                    if len(result) >= len(self):
                        break
        return result

    def difference(self: Any, other: Any) -> Any:
        result = create_like(self)
        if is_kind(other, ANY_SET | DICT) and len(self) >> 2 <= len(other):
            for key in self:
                if key not in assume(other, ANY_SET | DICT):
                    add_key(result, key)
            return result
        return discard_keys(add_keys(result, self), other)

    def symmetric_difference(self: Any, other: Any) -> Any:
        return toggle_keys(add_keys(create_like(self), other), self)

    def issubset(self: Any, other: Any) -> bool:
        return sets.is_subset(self, other if is_only(other, ANY_SET) else set(other))  # type: ignore[arg-type]

    def issuperset(self: Any, other: Any) -> bool:
        return all(key in self for key in other)

    def isdisjoint(self: Any, other: Any) -> bool:
        return not any(key in self for key in other)


class MutableSetMethods(SetMethods):
    def __ior__(self: Any, other: Any) -> Any:
        return add_keys(self, narrow(other, ANY_SET))

    def __isub__(self: Any, other: Any) -> Any:
        return discard_keys(self, narrow(other, ANY_SET))

    def __ixor__(self: Any, other: Any) -> Any:
        return toggle_keys(self, narrow(other, ANY_SET))

    def __iand__(self: Any, other: Any) -> Any:
        self.intersection_update(narrow(other, ANY_SET))
        return self

    def add(self: Any, key: Any) -> None:
        add_key(self, key)

    def discard(self: Any, key: Any) -> None:
        sets.discard_key(self, store(self, ELEMENT, key))

    def remove(self: Any, key: Any) -> None:
        if not sets.discard_key(self, store(self, ELEMENT, key)):
            fail()

    def pop(self: Any) -> Any:
        return load(self, ELEMENT, sets.pop_key(self))

    def clear(self: Any) -> None:
        sets.clear_set(self)

    def update(self: Any, *iterables: Any) -> None:
        for iterable in iterables:
            add_keys(self, iterable)

    def difference_update(self: Any, iterable: Any) -> None:
        discard_keys(self, iterable)

    def intersection_update(self: Any, iterable: Any) -> None:
        common_items = self.intersection(iterable)
        copy_elements(self, common_items)
        sets.replace_keys(self, common_items)
