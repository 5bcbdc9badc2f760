"""Dictionaries, in insertion order."""

from backtrax.compiler.runtime import layout, protocols
from backtrax.compiler.runtime.intrinsics import fail, inline, shift_right_unsigned
from backtrax.compiler.runtime.layout import UNBOUND_WORD, Dict, Value, Words
from backtrax.compiler.runtime.memory import allocate, allocate_object, get_kind

FIBONACCI_MULTIPLIER = 0x9E3779B97F4A7C15


def create_dict(kind: int, factory: Value) -> Dict:
    mapping = Dict(allocate_object(kind, layout.DICT_SIZE))
    mapping.factory = factory
    rebuild_dict(mapping)
    return mapping


@inline
def get_factory(mapping: Dict) -> Value:
    return mapping.factory


@inline
def get_version(mapping: Dict) -> int:
    """Return a number that changes whenever a key is added or removed."""
    return mapping.version


@inline
def get_first_bucket(mapping: Dict, key_hash: int) -> int:
    return shift_right_unsigned(key_hash * FIBONACCI_MULTIPLIER, 32) & (mapping.bucket_count - 1)


@inline
def find_entry(mapping: Dict, key: Value, key_hash: int) -> int:
    """Return the index of the entry of `key`, or -1."""
    bucket = get_first_bucket(mapping, key_hash)
    while mapping.buckets[bucket]:
        index = mapping.buckets[bucket] - 1
        entry_key = mapping.entries[3 * index]
        if entry_key == key or (
            mapping.entries[3 * index + 2] == key_hash and protocols.are_equal(entry_key, key)
        ):
            mapping.recent_index = index
            return index
        bucket = (bucket + 1) & (mapping.bucket_count - 1)
    return -1


@inline
def append_entry(mapping: Dict, key: Value, value: Value, key_hash: int) -> None:
    bucket = get_first_bucket(mapping, key_hash)
    while mapping.buckets[bucket] and mapping.entries[3 * mapping.buckets[bucket] - 3] != UNBOUND_WORD:
        bucket = (bucket + 1) & (mapping.bucket_count - 1)
    index = mapping.entry_count
    mapping.entries[3 * index] = key
    mapping.entries[3 * index + 1] = value
    mapping.entries[3 * index + 2] = key_hash
    mapping.buckets[bucket] = mapping.entry_count = index + 1


def rebuild_dict(mapping: Dict) -> None:
    """Drop the deleted entries, and make room for as many entries again."""
    bucket_count = 8
    while bucket_count < 4 * mapping.length:
        bucket_count *= 2
    old_entries = mapping.entries
    old_count = mapping.entry_count
    mapping.buckets = Words(allocate(8 * bucket_count))
    mapping.entries = Words(allocate(12 * bucket_count))
    mapping.bucket_count = bucket_count
    mapping.entry_count = mapping.recent_index = 0
    mapping.entries[0] = UNBOUND_WORD
    for index in range(old_count):
        if old_entries[3 * index] != UNBOUND_WORD:
            append_entry(
                mapping, old_entries[3 * index], old_entries[3 * index + 1], old_entries[3 * index + 2]
            )


def copy_dict(mapping: Dict) -> Dict:
    result = Dict(allocate_object(get_kind(mapping), layout.DICT_SIZE))
    result.factory = mapping.factory
    result.length = mapping.length
    result.entries = mapping.entries
    result.entry_count = mapping.entry_count
    rebuild_dict(result)
    return result


@inline
def get_value(mapping: Dict, key: Value) -> Value:
    """Return the value of `key`, or the unbound marker."""
    if mapping.entries[3 * mapping.recent_index] == key:
        return mapping.entries[3 * mapping.recent_index + 1]
    return look_up_value(mapping, key)


@inline
def set_value(mapping: Dict, key: Value, value: Value) -> None:
    if mapping.entries[3 * mapping.recent_index] == key:
        mapping.entries[3 * mapping.recent_index + 1] = value
    else:
        insert_value(mapping, key, value)


def look_up_value(mapping: Dict, key: Value) -> Value:
    index = find_entry(mapping, key, protocols.compute_hash(key))
    return mapping.entries[3 * index + 1] if index >= 0 else Value(UNBOUND_WORD)


def insert_value(mapping: Dict, key: Value, value: Value) -> None:
    key_hash = protocols.compute_hash(key)
    index = find_entry(mapping, key, key_hash)
    if index >= 0:
        mapping.entries[3 * index + 1] = value
        return
    if 2 * mapping.entry_count == mapping.bucket_count:
        rebuild_dict(mapping)
    append_entry(mapping, key, value, key_hash)
    mapping.length += 1
    mapping.version += 1


def pop_value(mapping: Dict, key: Value) -> Value:
    """Remove `key` and return its value, or the unbound marker."""
    index = find_entry(mapping, key, protocols.compute_hash(key))
    if index < 0:
        return Value(UNBOUND_WORD)
    mapping.entries[3 * index] = UNBOUND_WORD
    mapping.length -= 1
    mapping.version += 1
    return mapping.entries[3 * index + 1]


def clear_dict(mapping: Dict) -> None:
    mapping.length = mapping.entry_count = 0
    mapping.version += 1
    rebuild_dict(mapping)


@inline
def find_next_entry(mapping: Dict, start: int, version: int) -> int:
    """Return the first entry from `start` on, or -1, in an iteration that began at `version`."""
    if mapping.version != version:
        fail(layout.EXCEPTION)
    for index in range(start, mapping.entry_count):
        if mapping.entries[3 * index] != UNBOUND_WORD:
            mapping.recent_index = index
            return index
    return -1


@inline
def get_entry_key(mapping: Dict, index: int) -> Value:
    return mapping.entries[3 * index]


@inline
def get_entry_value(mapping: Dict, index: int) -> Value:
    return mapping.entries[3 * index + 1]


def are_dicts_equal(left: Dict, right: Dict) -> bool:
    for index in range(left.entry_count):
        key = get_entry_key(left, index)
        if key != UNBOUND_WORD and not protocols.are_equal(
            get_entry_value(left, index), look_up_value(right, key)
        ):
            return False
    return left.length == right.length
