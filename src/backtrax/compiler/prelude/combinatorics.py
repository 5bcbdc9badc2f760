"""`itertools`."""

from typing import Any

from backtrax.compiler.prelude.primitives import (
    OMITTED,
    count_fields,
    create,
    fail,
    is_constant,
    is_kind,
    is_omitted,
    narrow,
)
from backtrax.compiler.runtime import sequences
from backtrax.compiler.runtime.layout import (
    NONE,
    NUMBER,
    TUPLE,
)


def select_items(pool: Any, indexes: Any, length: int) -> Any:
    items = sequences.create_tuple(length)
    for position in range(length):
        sequences.set_item(items, position, pool[indexes[position]])
    return create(items, TUPLE, pool)


def generate_permutations(pool: Any, length: int) -> Any:
    if length < 0:
        fail()
    indexes = list(range(len(pool)))
    position = 0 if length <= len(pool) else -1
    while position >= 0:
        yield select_items(pool, indexes, length)
        # The next in lexicographic order, with the unused indexes descending so that they count as the last.
        reverse_tail(indexes, length)
        position = len(pool) - 2
        while position >= 0 and indexes[position] > indexes[position + 1]:
            position -= 1
        if position >= 0:
            swap_index = len(pool) - 1
            while indexes[swap_index] < indexes[position]:
                swap_index -= 1
            indexes[position], indexes[swap_index] = indexes[swap_index], indexes[position]
            reverse_tail(indexes, position + 1)


def reverse_tail(items: Any, start: int) -> None:
    for offset in range((len(items) - start) // 2):
        mirror_index = len(items) - 1 - offset
        items[start + offset], items[mirror_index] = items[mirror_index], items[start + offset]


def permutations(iterable: Any, r: Any = None) -> Any:
    pool = list(iterable)
    return generate_permutations(pool, len(pool) if is_kind(r, NONE) else narrow(r, NUMBER))


def generate_combinations(pool: Any, length: int, gap: int) -> Any:
    """Successive indexes differ by at least `gap`."""
    if length < 0:
        fail()
    indexes = [position * gap for position in range(length)]
    position = 0 if length == 0 or indexes[-1] < len(pool) else -1
    while position >= 0:
        yield select_items(pool, indexes, length)
        position = length - 1
        while position >= 0 and indexes[position] == len(pool) - 1 - (length - 1 - position) * gap:
            position -= 1
        if position >= 0:
            indexes[position] += 1
            for later_position in range(position + 1, length):
                indexes[later_position] = indexes[later_position - 1] + gap


def combinations(iterable: Any, r: int) -> Any:
    return generate_combinations(list(iterable), r, 1)


def combinations_with_replacement(iterable: Any, r: int) -> Any:
    return generate_combinations(list(iterable), r, 0)


def generate_product(pools: Any) -> Any:
    indexes = [0] * len(pools)
    position = 0 if all(pools) else -1
    while position >= 0:
        yield tuple([pools[level][indexes[level]] for level in range(len(pools))])
        position = len(pools) - 1
        while position >= 0 and indexes[position] == len(pools[position]) - 1:
            indexes[position] = 0
            position -= 1
        if position >= 0:
            indexes[position] += 1


def generate_pairs(first: Any, second: Any) -> Any:
    for item in first:
        for second_item in second:
            yield item, second_item


def product(*iterables: Any, repeat: int = 1) -> Any:
    if count_fields(iterables) == 2 and is_constant(repeat, 1):
        return generate_pairs(list(iterables[0]), list(iterables[1]))
    if repeat < 0:
        fail()
    return generate_product([list(iterable) for iterable in iterables] * repeat)


def chain_from_iterable(iterables: Any) -> Any:
    for iterable in iterables:
        yield from iterable


def chain(*iterables: Any) -> Any:
    return chain_from_iterable(iterables)


def count(start: Any = 0, step: Any = 1) -> Any:
    while True:
        yield start
        start += step


def repeat(item: Any, times: int = OMITTED) -> Any:
    for _ in count() if is_omitted(times) else range(times):
        yield item


def islice(iterable: Any, stop: int) -> Any:
    if stop < 0:
        fail()
    if stop:
        for index, item in enumerate(iterable, 1):
            yield item
            if index == stop:
                return


def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    has_total = initial is not None
    if initial is not None:
        total = initial
        yield total
    for item in iterable:
        total = (total + item if func is None else func(total, item)) if has_total else item
        has_total = True
        yield total


def pairwise(iterable: Any) -> Any:
    previous_item: Any
    for index, item in enumerate(iterable):
        if index:
            yield previous_item, item  # noqa: F821
        previous_item = item
