"""Tuples, lists and deques."""

from backtrax.compiler.runtime import layout, protocols
from backtrax.compiler.runtime.intrinsics import fail, inline, is_below, memcpy, memmove
from backtrax.compiler.runtime.layout import EXCEPTION, NONE_WORD, SEQUENCE_SIZE, Sequence, Value, Words
from backtrax.compiler.runtime.memory import allocate, allocate_object, get_kind

MAX_LENGTH = 1 << 32


@inline
def allocate_sequence(kind: int, length: int, capacity: int) -> Sequence:
    sequence = Sequence(allocate_object(kind, SEQUENCE_SIZE + 8 * capacity))
    sequence.length = length
    sequence.capacity = capacity
    sequence.items = Words(sequence + SEQUENCE_SIZE)
    return sequence


def create_sequence(kind: int, length: int) -> Sequence:
    if length > MAX_LENGTH:
        fail(layout.OUT_OF_MEMORY)
    return allocate_sequence(kind, length, (length + 1) & -2)


def create_tuple(length: int) -> Sequence:
    return create_sequence(layout.TUPLE, length)


@inline
def copy_words(destination: int, source: int, count: int) -> None:
    memcpy(destination - 1, source - 1, 8 * count)


def reserve_items(sequence: Sequence, count: int) -> None:
    """Move the items to an array with room for at least `count` of them."""
    capacity = max(count + (count >> 1) + 1, 12) & -2
    items = Words(allocate(8 * capacity))
    copy_words(items, sequence.items, sequence.length)
    sequence.items = items
    sequence.capacity = capacity


@inline
def normalize_index(index: int, length: int) -> int:
    if is_below(index, length):
        return index
    if index >= 0 or index + length < 0:
        fail(EXCEPTION)
    return index + length


@inline
def get_item(sequence: Sequence, index: int) -> Value:
    return sequence.items[normalize_index(index, sequence.length)]


@inline
def set_item(sequence: Sequence, index: int, item: Value) -> None:
    sequence.items[normalize_index(index, sequence.length)] = item


@inline
def append_item(sequence: Sequence, item: Value) -> None:
    length = sequence.length
    if length == sequence.capacity:
        reserve_items(sequence, length + 1)
    sequence.items[length] = item
    sequence.length = length + 1


@inline
def pop_last(sequence: Sequence) -> Value:
    length = sequence.length - 1
    if length < 0:
        fail(EXCEPTION)
    sequence.length = length
    return sequence.items[length]


@inline
def pop_first(sequence: Sequence) -> Value:
    if sequence.length == 0:
        fail(EXCEPTION)
    item = sequence.items[0]
    sequence.items = Words(sequence.items + 8)
    sequence.length -= 1
    sequence.capacity -= 1
    return item


def pop_item(sequence: Sequence, index: int) -> Value:
    index = normalize_index(index, sequence.length)
    if index == 0:
        return pop_first(sequence)
    item = sequence.items[index]
    sequence.length -= 1
    memmove(sequence.items + 8 * index - 1, sequence.items + 8 * index + 7, 8 * (sequence.length - index))
    return item


def insert_item(sequence: Sequence, index: int, item: Value) -> None:
    length = sequence.length
    index = max(index + length, 0) if index < 0 else min(index, length)
    append_item(sequence, item)
    memmove(sequence.items + 8 * index + 7, sequence.items + 8 * index - 1, 8 * (length - index))
    sequence.items[index] = item


def prepend_item(deque: Sequence, item: Value) -> None:
    """Insert in amortized constant time. The two words after the header hold the bounds of its array."""
    room = Words(deque + SEQUENCE_SIZE)
    if room[1] != deque.items + 8 * deque.capacity or room[0] == Value(deque.items):
        spare_count = deque.length + 4
        room[0] = allocate(8 * (2 * spare_count + deque.length))
        copy_words(room[0] + 8 * spare_count, deque.items, deque.length)
        deque.items = Words(room[0] + 8 * spare_count)
        deque.capacity = spare_count + deque.length
        room[1] = deque.items + 8 * deque.capacity
    deque.items = Words(deque.items - 8)
    deque.items[0] = item
    deque.length += 1
    deque.capacity += 1


def create_deque() -> Sequence:
    deque = allocate_sequence(layout.DEQUE, 0, 3)
    deque.capacity = 0
    return deque


@inline
def get_growth_count(deque: Sequence) -> int:
    """Return how often `deque` has grown or been reordered. With its length, this reveals any mutation."""
    return Words(deque + SEQUENCE_SIZE)[2]


@inline
def count_growth(deque: Sequence) -> None:
    Words(deque + SEQUENCE_SIZE)[2] += 1


def clear_items(sequence: Sequence) -> None:
    sequence.length = 0


def extend_items(sequence: Sequence, other: Sequence) -> None:
    length = sequence.length + other.length
    if length > sequence.capacity:
        reserve_items(sequence, length)
    copy_words(sequence.items + 8 * sequence.length, other.items, other.length)
    sequence.length = length


def copy_sequence(kind: int, sequence: Sequence) -> Sequence:
    result = allocate_sequence(kind, sequence.length, (sequence.length + 1) & -2)
    copy_words(result.items, sequence.items, sequence.length)
    return result


@inline
def copy_and_append(sequence: Sequence, item: Value) -> Sequence:
    """Return `sequence + [item]`."""
    length = sequence.length
    result = allocate_sequence(layout.LIST, length + 1, (length + 2) & -2)
    copy_words(result + SEQUENCE_SIZE, sequence.items, length)
    Words(result + SEQUENCE_SIZE)[length] = item
    return result


def concatenate_sequences(left: Sequence, right: Sequence) -> Sequence:
    if get_kind(left) != get_kind(right):
        fail(EXCEPTION)
    result = create_sequence(get_kind(left), left.length + right.length)
    copy_words(result.items, left.items, left.length)
    copy_words(result.items + 8 * left.length, right.items, right.length)
    return result


def repeat_sequence(sequence: Sequence, count: int) -> Sequence:
    length = sequence.length
    count = min(max(count, 0), MAX_LENGTH + 1) if length else 0
    result = create_sequence(get_kind(sequence), count * length)
    copy_words(result.items, sequence.items, min(length, result.length))
    items = result.items
    for index in range(length, result.length):
        items[index] = items[index - length]
    return result


def reverse_items(sequence: Sequence) -> None:
    items = sequence.items
    for index in range(sequence.length >> 1):
        item = items[index]
        items[index] = items[sequence.length - 1 - index]
        items[sequence.length - 1 - index] = item


@inline
def contains_word(sequence: Sequence, item: Value) -> bool:
    """Return `item in sequence`, where values are equal only if their words are."""
    index = 0
    while index < sequence.length and sequence.items[index] != item:
        index += 1
    return index < sequence.length


def find_item(sequence: Sequence, item: Value) -> int:
    for index in range(sequence.length):
        if protocols.are_equal(sequence.items[index], item):
            return index
    return -1


@inline
def clamp_bound(bound: Value, length: int, step: int, is_start: bool) -> int:
    """Return the index that the slice bound `bound` stands for, as `slice.indices` does."""
    minimum_index = -1 if step < 0 else 0
    if bound == NONE_WORD:
        return minimum_index + (length if is_start == (step < 0) else 0)
    if bound & 1:
        fail(layout.UNSUPPORTED_VALUE)
    return max((bound >> 1) + length, minimum_index) if bound < 0 else min(bound >> 1, length + minimum_index)


@inline
def count_range(start: int, stop: int, step: int) -> int:
    if step == 0:
        fail(EXCEPTION)
    if step == 1:
        return max(stop - start, 0)
    if step > 0:
        return (stop - start - 1) // step + 1 if start < stop else 0
    return (start - stop - 1) // -step + 1 if stop < start else 0


def slice_sequence(sequence: Sequence, lower: Value, upper: Value, step: int) -> Sequence:
    start = clamp_bound(lower, sequence.length, step, True)
    length = count_range(start, clamp_bound(upper, sequence.length, step, False), step)
    result = create_sequence(get_kind(sequence), length)
    for index in range(length):
        result.items[index] = sequence.items[start + index * step]
    return result


def replace_slice(sequence: Sequence, lower: Value, upper: Value, step: int, other: Sequence) -> None:
    """Do `sequence[lower:upper:step] = other`, where `other` is not `sequence`."""
    start = clamp_bound(lower, sequence.length, step, True)
    count = count_range(start, clamp_bound(upper, sequence.length, step, False), step)
    if count != other.length:
        if step != 1:
            fail(EXCEPTION)
        length = sequence.length - count + other.length
        if length > sequence.capacity:
            reserve_items(sequence, length)
        address = sequence.items + 8 * start - 1
        memmove(address + 8 * other.length, address + 8 * count, 8 * (sequence.length - start - count))
        sequence.length = length
    for index in range(other.length):
        sequence.items[start + index * step] = other.items[index]


def sort_items(sequence: Sequence, keys: Sequence, is_descending: bool) -> None:
    """Sort `sequence` by the parallel list `keys`, with a stable merge sort of indexes."""
    length = sequence.length
    if length != keys.length:
        fail(EXCEPTION)
    source = Words(allocate(8 * length + 8))
    merge_buffer = Words(allocate(8 * length + 8))
    for index in range(length):
        source[index] = index
    direction = -1 if is_descending else 1
    width = 1
    while width < length:
        start = 0
        while start < length:
            left = start
            right = middle = min(start + width, length)
            end = min(middle + width, length)
            for index in range(start, end):
                if left == middle or (
                    right < end
                    and direction * protocols.compare(keys.items[source[right]], keys.items[source[left]]) < 0
                ):
                    merge_buffer[index] = source[right]
                    right += 1
                else:
                    merge_buffer[index] = source[left]
                    left += 1
            start = end
        previous_source = source
        source = merge_buffer
        merge_buffer = previous_source
        width *= 2
    for index in range(length):
        merge_buffer[index] = sequence.items[source[index]]
    copy_words(sequence.items, merge_buffer, length)
