"""Lists, tuples, deques and ranges."""

from typing import Any

from backtrax.compiler.lattice import ELEMENT
from backtrax.compiler.prelude.primitives import (
    OMITTED,
    assume,
    box,
    copy_elements,
    create,
    fail,
    get_kinds,
    get_length,
    get_range_bounds,
    has_word_equality,
    is_constant,
    is_kind,
    is_omitted,
    is_only,
    load,
    narrow,
    store,
)
from backtrax.compiler.runtime import sequences
from backtrax.compiler.runtime.layout import DEQUE, INTEGRAL, LIST, SEQUENCE, TUPLE


def builtin_list(iterable: Any = OMITTED) -> Any:
    if is_only(iterable, SEQUENCE):
        source = box(iterable)
        return create(sequences.copy_sequence(LIST, source), LIST, source)
    items: Any = []
    if not is_omitted(iterable):
        for item in iterable:
            items.append(item)
    return items


def builtin_tuple(iterable: Any = ()) -> Any:
    source: Any = box(iterable) if is_only(iterable, SEQUENCE) else list(iterable)
    return create(sequences.copy_sequence(TUPLE, source), TUPLE, source)


def deque(iterable: Any = ()) -> Any:
    items = create(sequences.create_deque(), DEQUE)
    items.extend(iterable)
    return items


def copy_and_append(items: Any, item: Any) -> Any:
    boxed_item = box(item)
    result = create(sequences.copy_and_append(items, boxed_item), LIST, items)
    store(result, ELEMENT, boxed_item)
    return result


def insert_pairs(mapping: Any, pairs: Any) -> None:
    for key, value in pairs:
        mapping[key] = value


def record_growth(sequence: Any) -> None:
    if is_kind(sequence, DEQUE):
        sequences.count_growth(sequence)


class SequenceMethods:
    def __contains__(self: Any, item: Any) -> bool:
        if has_word_equality(box(self), item):
            return sequences.contains_word(self, item)
        return sequences.find_item(self, item) >= 0

    def __add__(self: Any, other: Any) -> Any:
        if is_kind(self, DEQUE):
            fail()
        left, right = box(self), narrow(box(other), SEQUENCE)
        return create(sequences.concatenate_sequences(left, right), get_kinds(self), left, right)

    def __mul__(self: Any, count: int) -> Any:
        if is_kind(self, DEQUE):
            fail()
        return create(sequences.repeat_sequence(self, count), get_kinds(self), self)

    def __getslice__(self: Any, lower: Any, upper: Any, step: int) -> Any:
        if is_kind(self, DEQUE):
            fail()
        return create(sequences.slice_sequence(self, lower, upper, step), get_kinds(self), self)

    def count(self: Any, item: Any) -> int:
        count = 0
        for element in self:
            count += element == item
        return count

    def index(self: Any, item: Any, start: int = 0) -> int:
        for index in range(start if start >= 0 else max(start + len(self), 0), len(self)):
            if self[index] == item:
                return index
        return fail()


class MutableSequenceMethods(SequenceMethods):
    def __iadd__(self: Any, iterable: Any) -> Any:
        self.extend(iterable)
        return self

    def __delitem__(self: Any, index: int) -> None:
        sequences.pop_item(self, index)

    def append(self: Any, item: Any) -> None:
        record_growth(self)
        sequences.append_item(self, store(self, ELEMENT, item))

    def extend(self: Any, iterable: Any) -> None:
        if is_kind(iterable, SEQUENCE):
            source_sequence = assume(iterable, SEQUENCE)
            record_growth(self)
            copy_elements(self, source_sequence)
            sequences.extend_items(self, source_sequence)
        else:
            for item in iterable:
                self.append(item)

    def insert(self: Any, index: int, item: Any) -> None:
        record_growth(self)
        sequences.insert_item(self, index, store(self, ELEMENT, item))

    def remove(self: Any, item: Any) -> None:
        sequences.pop_item(self, self.index(item))

    def reverse(self: Any) -> None:
        record_growth(self)
        sequences.reverse_items(self)

    def clear(self: Any) -> None:
        sequences.clear_items(self)


class ListMethods(MutableSequenceMethods):
    def __imul__(self: Any, count: int) -> Any:
        self[:] = self * count
        return self

    def __setslice__(self: Any, lower: Any, upper: Any, step: int, iterable: Any) -> None:
        items: Any = list(iterable)
        copy_elements(self, items)
        sequences.replace_slice(self, lower, upper, step, items)

    def __delslice__(self: Any, lower: Any, upper: Any, step: int) -> None:
        sequences.replace_slice(self, lower, upper, step, [])  # type: ignore[arg-type]

    def pop(self: Any, index: int = -1) -> Any:
        return load(
            self,
            ELEMENT,
            sequences.pop_last(self) if is_constant(index, -1) else sequences.pop_item(self, index),
        )

    def copy(self: Any) -> Any:
        return list(self)

    def sort(self: Any, *, key: Any = None, reverse: bool = False) -> None:
        keys: Any = self if key is None else [key(item) for item in self]
        sequences.sort_items(self, keys, reverse)


class DequeMethods(MutableSequenceMethods):
    def __imul__(self: Any, count: int) -> None:
        fail()

    def pop(self: Any) -> Any:
        return load(self, ELEMENT, sequences.pop_last(self))

    def popleft(self: Any) -> Any:
        return load(self, ELEMENT, sequences.pop_first(self))

    def appendleft(self: Any, item: Any) -> None:
        record_growth(self)
        sequences.prepend_item(self, store(self, ELEMENT, item))

    def extendleft(self: Any, iterable: Any) -> None:
        for item in list(iterable):
            self.appendleft(item)

    def rotate(self: Any, count: int = 1) -> None:
        record_growth(self)
        if self:
            right_count = narrow(count, INTEGRAL) % get_length(self)
            if 2 * right_count < get_length(self):
                for _ in range(right_count):
                    self.appendleft(self.pop())
            else:
                for _ in range(get_length(self) - right_count):
                    self.append(self.popleft())

    def copy(self: Any) -> Any:
        return deque(self)


class RangeMethods:
    def __contains__(self: Any, item: Any) -> bool:
        start, stop, step = get_range_bounds(self)
        number: int = narrow(item, INTEGRAL)
        return (start <= number < stop if step > 0 else stop < number <= start) and (
            number - start
        ) % step == 0

    def __getitem__(self: Any, index: int) -> int:
        start, _, step = get_range_bounds(self)
        return start + step * sequences.normalize_index(index, len(self))

    def __getslice__(self: Any, lower: Any, upper: Any, stride: int) -> Any:
        start, _, step = get_range_bounds(self)
        start_index = sequences.clamp_bound(lower, len(self), stride, True)
        stop_index = sequences.clamp_bound(upper, len(self), stride, False)
        return range(start + start_index * step, start + stop_index * step, step * stride)
