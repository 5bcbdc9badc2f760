"""The built-in iterators and reductions."""

from typing import Any

from backtrax.compiler.lattice import ELEMENT
from backtrax.compiler.prelude.primitives import (
    OMITTED,
    assume,
    box,
    count_fields,
    create_range,
    fail,
    get_length,
    get_range_bounds,
    get_viewed_dict,
    is_keys_view,
    is_kind,
    is_missing,
    is_omitted,
    is_only,
    is_pending,
    load,
    narrow,
    reject,
    resume,
)
from backtrax.compiler.runtime import dicts, sequences, sets, strings
from backtrax.compiler.runtime.layout import (
    ANY_SET,
    FLOAT,
    GENERATOR,
    MAPPING,
    NUMBER,
    RANGE,
    SEQUENCE,
    STRING,
    WIDE_INT,
)

INDEXABLE = SEQUENCE | STRING | RANGE


def iterate_string(string: Any) -> Any:
    for index in range(get_length(string)):
        yield strings.get_string_item(string, index)


def iterate_deque(items: Any) -> Any:
    length, growth_count = get_length(items), sequences.get_growth_count(items)
    for index in range(length):
        yield items[index]
        if get_length(items) != length or sequences.get_growth_count(items) != growth_count:
            fail()


def iterate_set(members: Any) -> Any:
    length = get_length(members)
    slot = sets.find_next_slot(members, 0)
    while slot >= 0:
        yield load(members, ELEMENT, sets.get_slot_key(members, slot))
        if get_length(members) != length:
            fail()
        slot = sets.find_next_slot(members, slot + 1)


def iterate_entries(mapping: Any) -> Any:
    version = dicts.get_version(mapping)
    index = dicts.find_next_entry(mapping, 0, version)
    while index >= 0:
        yield index
        index = dicts.find_next_entry(mapping, index + 1, version)


def iterate_dict(mapping: Any) -> Any:
    for index in iterate_entries(mapping):
        yield load(mapping, ELEMENT, dicts.get_entry_key(mapping, index))


def take_items(iterable: Any, max_count: int) -> Any:
    items = []
    for item in iterable:
        items.append(item)
        if len(items) == max_count:
            break
    return items


def split_items(iterable: Any, leading_count: int, trailing_count: int) -> Any:
    """Return the items before, in and after a starred assignment target."""
    items = list(iterable)
    end = len(items) - trailing_count
    if end < leading_count:
        fail()
    return items[:leading_count], items[leading_count:end], items[end:]


def contains_item(iterable: Any, item: Any) -> bool:
    if is_keys_view(iterable):
        return item in get_viewed_dict(iterable)
    for element in iterable:  # noqa: SIM110
        if element == item:
            return True
    return False


def builtin_range(first: int, stop: int = OMITTED, step: int = 1) -> Any:
    if is_omitted(stop):
        return create_range(0, first, 1)
    return create_range(first, stop, step)


def builtin_len(sized: Any) -> int:
    if is_pending(sized):
        return len(get_viewed_dict(sized))
    if is_only(sized, SEQUENCE | STRING | ANY_SET | MAPPING):
        return get_length(sized)
    if is_kind(sized, RANGE):
        start, stop, step = get_range_bounds(sized)
        return sequences.count_range(start, stop, step)
    return get_length(narrow(sized, SEQUENCE | STRING | ANY_SET | MAPPING))


def delegate(iterable: Any) -> Any:
    yield from iterable


def builtin_iter(iterable: Any) -> Any:
    if is_only(iterable, GENERATOR) and not is_pending(iterable):
        return iterable
    if is_pending(iterable) and get_viewed_dict(iterable) is not None:
        reject("`iter` of a dict view is not supported")
    return iterable if is_pending(iterable) else delegate(iterable)


def builtin_next(iterator: Any, default: Any = OMITTED) -> Any:
    if is_pending(iterator) and get_viewed_dict(iterator) is None:
        for first_item in iterator:
            return first_item
    else:
        item = resume(iterator)
        if not is_missing(item):
            return item
    if is_omitted(default):
        fail()
    return default


def builtin_enumerate(iterable: Any, start: int = 0) -> Any:
    index = start + 0
    for item in iterable:
        yield index, item
        index += 1


def iterate_backwards(sequence: Any, length: int) -> Any:
    for index in range(length - 1, -1, -1):
        yield sequence[index]


def builtin_reversed(sequence: Any) -> Any:
    return iterate_backwards(narrow(sequence, INDEXABLE), len(sequence))


def zip_indexable(first: Any, second: Any) -> Any:
    for index, item in enumerate(first):
        if index >= len(second):
            return
        yield item, second[index]


def zip_generator(first: Any, second: Any) -> Any:
    for item in first:
        second_item = resume(second)
        if is_missing(second_item):
            return
        yield item, second_item


def zip_two(first: Any, second: Any) -> Any:
    if is_only(second, INDEXABLE):
        return zip_indexable(first, box(second))
    return zip_generator(
        first, box(iter(second) if get_viewed_dict(second) is None else delegate(list(second)))
    )


def zip_three(first: Any, second: Any, third: Any) -> Any:
    for (first_item, second_item), third_item in zip_two(zip_two(first, second), third):
        yield first_item, second_item, third_item


def zip_rows(rows: Any) -> Any:
    index = 0
    while len(rows) and all(index < len(narrow(row, INDEXABLE)) for row in rows):
        yield tuple([row[index] for row in rows])
        index += 1


def builtin_zip(*iterables: Any) -> Any:
    if count_fields(iterables) == 2:
        return zip_two(iterables[0], iterables[1])
    if count_fields(iterables) == 3:
        return zip_three(iterables[0], iterables[1], iterables[2])
    return zip_rows(box(iterables))


def builtin_map(function: Any, iterable: Any, second: Any = OMITTED) -> Any:
    if is_omitted(second):
        for item in iterable:
            yield function(item)
    else:
        for item, second_item in zip_two(iterable, second):
            yield function(item, second_item)


def builtin_filter(function: Any, iterable: Any) -> Any:
    for item in iterable:
        if item if function is None else function(item):
            yield item


def builtin_any(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


def builtin_all(iterable: Any) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


def builtin_sum(iterable: Any, start: Any = 0) -> Any:
    """Floats are added with Neumaier's compensation, as in CPython."""
    total = start
    compensation = 0.0
    for item in iterable:
        if is_kind(total, FLOAT) and is_kind(item, NUMBER):
            term = float(item)
            previous_total = assume(total, FLOAT)
            total = rounded_total = previous_total + term
            if abs(rounded_total) < float("inf"):
                compensation += (
                    (previous_total - rounded_total) + term
                    if abs(previous_total) >= abs(term)
                    else (term - rounded_total) + previous_total
                )
        else:
            total = total + item
        if is_kind(total, WIDE_INT | STRING) and is_kind(item, FLOAT | STRING):
            fail()
    if is_kind(total, FLOAT) and compensation:
        return total + compensation
    return total


def find_extremum(values: Any, key: Any, default: Any, is_maximum: bool) -> Any:
    if count_fields(values) == 2 and key is None:
        return values[1] if (values[1] > values[0] if is_maximum else values[1] < values[0]) else values[0]
    is_first = True
    extremum: Any
    best_key: Any
    for item in values[0] if count_fields(values) == 1 else values:
        item_key = item if key is None else key(item)
        if is_first or (item_key > best_key if is_maximum else item_key < best_key):  # noqa: F821
            extremum, best_key, is_first = item, item_key, False
    if count_fields(values) < 0 and len(values) < 2:
        fail()
    if is_first:
        if is_omitted(default):
            fail()
        return default
    return extremum


def builtin_max(*values: Any, key: Any = None, default: Any = OMITTED) -> Any:
    return find_extremum(values, key, default, True)


def builtin_min(*values: Any, key: Any = None, default: Any = OMITTED) -> Any:
    return find_extremum(values, key, default, False)


def builtin_sorted(iterable: Any, *, key: Any = None, reverse: bool = False) -> Any:
    items = list(iterable)
    items.sort(key=key, reverse=reverse)
    return items


def reduce(function: Any, iterable: Any, initial: Any = OMITTED) -> Any:
    has_total = not is_omitted(initial)
    if not is_omitted(initial):
        total = initial
    for item in iterable:
        total = function(total, item) if has_total else item
        has_total = True
    return total
