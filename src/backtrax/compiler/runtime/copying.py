"""Traversals of everything that a value can reach: `copy.deepcopy` and `hooks.hash_state`."""

from backtrax.compiler.runtime import comparison, dicts, layout, sequences, sets
from backtrax.compiler.runtime.intrinsics import fail, inline, shift_right_unsigned, state
from backtrax.compiler.runtime.layout import Dict, Record, Sequence, Set, Value, Words
from backtrax.compiler.runtime.memory import check_stack, get_kind

IMMUTABLE = layout.NUMBER | layout.NONE | layout.STRING | layout.RANGE


def copy_deeply(value: Value) -> Value:
    return copy_with_memo(value, dicts.create_dict(layout.DICT, Value(layout.NONE_WORD)))


def copy_with_memo(value: Value, memo: Dict) -> Value:
    """`memo` has the copy of each object so far, by its address as an integer."""
    kind = get_kind(value)
    if kind & IMMUTABLE:
        return value
    check_stack()
    result = dicts.look_up_value(memo, Value(value - 1))
    if result != layout.UNBOUND_WORD:
        return result
    if kind == layout.DEQUE:
        result = sequences.create_deque()
        sequences.extend_items(Sequence(result), Sequence(value))
    elif kind & layout.SEQUENCE:
        result = sequences.copy_sequence(kind, Sequence(value))
    elif kind & layout.MAPPING:
        result = dicts.copy_dict(Dict(value))
    elif kind & layout.ANY_SET:
        result = sets.create_set(kind, True)
        slot = sets.find_next_slot(Set(value), 0)
        while slot >= 0:
            sets.insert_key(Set(result), sets.get_slot_key(Set(value), slot))
            slot = sets.find_next_slot(Set(value), slot + 1)
    else:
        fail(layout.UNSUPPORTED_VALUE)
    dicts.insert_value(memo, Value(value - 1), result)
    if kind & layout.SEQUENCE:
        for index in range(Sequence(result).length):
            if Sequence(result).items[index] & 1:
                Sequence(result).items[index] = copy_with_memo(Sequence(result).items[index], memo)
    elif kind & layout.MAPPING:
        for index in range(Dict(result).entry_count):
            if dicts.get_entry_key(Dict(result), index) != layout.UNBOUND_WORD:
                Dict(result).entries[3 * index + 1] = copy_with_memo(
                    dicts.get_entry_value(Dict(result), index), memo
                )
    return result


@inline
def mix_hash(digest: int, word: int) -> int:
    digest = (digest ^ word) * dicts.FIBONACCI_MULTIPLIER
    return (digest ^ shift_right_unsigned(digest, 29)) * comparison.XXHASH_PRIME_2 + 1


def hash_state(value: Value) -> int:
    return shift_right_unsigned(hash_deeply(value), 2)


def hash_deeply(value: Value) -> int:
    kind = get_kind(value)
    if value & 7 != 1:
        return mix_hash(kind, value)
    check_stack()
    digest = kind
    if kind & layout.STRING:
        digest = mix_hash(digest, comparison.compute_object_hash(value))
    elif kind & layout.NUMBER:
        digest = mix_hash(
            mix_hash(digest, Words(value)[1]), Words(value)[2] if kind == layout.WIDE_INT else 0
        )
    elif kind & (layout.SEQUENCE | layout.RANGE):
        for index in range(Sequence(value).length):
            digest = mix_hash(digest, hash_deeply(Sequence(value).items[index]))
    elif kind & layout.MAPPING:
        for index in range(Dict(value).entry_count):
            if dicts.get_entry_key(Dict(value), index) != layout.UNBOUND_WORD:
                digest = mix_hash(digest, hash_deeply(dicts.get_entry_key(Dict(value), index)))
                digest = mix_hash(digest, hash_deeply(dicts.get_entry_value(Dict(value), index)))
    elif kind & layout.ANY_SET:
        digest = hash_set(Set(value))
    elif kind == layout.INSTANCE:
        digest = mix_hash(digest, Record(value).target)
        for index in range(state.attribute_count):
            digest = mix_hash(digest, hash_deeply(Words(value + layout.RECORD_SIZE)[index]))
    return mix_hash(digest, 0)


def hash_set(members: Set) -> int:
    """The layout of the table counts only if the set is ordered."""
    digest = total = 0
    for index in range(layout.BITSET_SIZE >> 3):
        digest = mix_hash(digest, Words(members + layout.SET_SIZE)[index])
    for slot in range(members.mask + 1 if members.table else 0):
        key = sets.get_slot_key(members, slot)
        if members.is_ordered and key != layout.UNBOUND_WORD:
            total += mix_hash(hash_deeply(key), slot)
        elif key != layout.UNBOUND_WORD and key != layout.DELETED_WORD:
            total += hash_deeply(key)
    return mix_hash(mix_hash(digest, total), members.mask if members.is_ordered else 0)
