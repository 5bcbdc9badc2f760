"""Sets. The table follows CPython's probing and resizing exactly, so the iteration order is the same."""

from backtrax.compiler.runtime import layout, protocols
from backtrax.compiler.runtime.intrinsics import (
    fail,
    get_state_address,
    inline,
    is_below,
    memcpy,
    memset,
    shift_right_unsigned,
)
from backtrax.compiler.runtime.layout import (
    BITSET_SIZE,
    DELETED_WORD,
    SET_SIZE,
    UNBOUND_WORD,
    Float,
    Set,
    Value,
    Words,
)
from backtrax.compiler.runtime.memory import allocate, allocate_object, get_kind

LINEAR_PROBES = 9
MIN_TABLE_SIZE = 8
INT_BIT_OFFSET = 64
INT_BIT_COUNT = 256


@inline
def create_set(kind: int, is_ordered: bool) -> Set:
    members = Set(allocate_object(kind, SET_SIZE + BITSET_SIZE))
    members.mask = MIN_TABLE_SIZE - 1
    members.is_ordered = is_ordered
    return members


@inline
def get_bit_index(key: Value) -> int:
    """Return the position of `key` in the bitset, or -1."""
    if key & 1 == 0:
        return (key >> 1) + INT_BIT_OFFSET if is_below((key >> 1) + INT_BIT_OFFSET, INT_BIT_COUNT) else -1
    offset = key - 1 - get_state_address() - layout.CHARS_OFFSET
    if is_below(offset, 128 * layout.CHAR_SIZE):
        return INT_BIT_COUNT + offset // layout.CHAR_SIZE
    return -1


def get_equal_bit_index(key: Value) -> int:
    """Like `get_bit_index`, but also for a bool or float that equals a small integer."""
    kind = get_kind(key)
    if kind == layout.BOOL:
        return (key >> 3) + INT_BIT_OFFSET
    if (
        kind == layout.FLOAT
        and -1e3 < Float(key).number < 1e3
        and float(int(Float(key).number)) == Float(key).number
    ):
        return get_bit_index(Value(int(Float(key).number) << 1))
    return get_bit_index(key)


@inline
def has_bit(members: Set, bit: int) -> bool:
    return Words(members + SET_SIZE)[bit >> 6] >> (bit & 63) & 1 != 0


@inline
def flip_bit(members: Set, bit: int) -> None:
    Words(members + SET_SIZE)[bit >> 6] ^= 1 << (bit & 63)


@inline
def contains_key(members: Set, key: Value) -> bool:
    bit = get_bit_index(key)
    return has_bit(members, bit) if bit >= 0 else contains_large_key(members, key)


def contains_large_key(members: Set, key: Value) -> bool:
    bit = get_equal_bit_index(key)
    return has_bit(members, bit) if bit >= 0 else find_slot(members, key, protocols.compute_hash(key)) >= 0


@inline
def add_key(members: Set, key: Value) -> None:
    bit = get_bit_index(key)
    if bit < 0 or members.is_ordered:
        insert_key(members, key)
    else:
        members.length += not has_bit(members, bit)
        Words(members + SET_SIZE)[bit >> 6] |= 1 << (bit & 63)


@inline
def discard_key(members: Set, key: Value) -> bool:
    """Remove `key`, and return whether it was a member."""
    bit = get_bit_index(key)
    if bit < 0 or members.is_ordered:
        return delete_key(members, key)
    if not has_bit(members, bit):
        return False
    flip_bit(members, bit)
    members.length -= 1
    return True


@inline
def find_slot(members: Set, key: Value, key_hash: int) -> int:
    """Return the slot of `key`, or the complement of the slot in which to insert it."""
    table = members.table
    if not table:
        return ~(key_hash & members.mask)
    perturbation = start = key_hash
    free_slot = -1
    while True:
        start &= members.mask
        for slot in range(start, start + 1 + (LINEAR_PROBES if start + LINEAR_PROBES <= members.mask else 0)):
            member = table[2 * slot]
            if member == UNBOUND_WORD:
                return ~(slot if free_slot < 0 else free_slot)
            if member == DELETED_WORD:
                free_slot = slot
            elif table[2 * slot + 1] == key_hash and protocols.are_equal(member, key):
                return slot
        perturbation = shift_right_unsigned(perturbation, 5)
        start = 5 * start + 1 + perturbation


def allocate_table(members: Set, size: int) -> None:
    table = Words(allocate(16 * size))
    for slot in range(size):
        table[2 * slot] = UNBOUND_WORD
    members.table = table
    members.mask = size - 1
    members.fill = 0


def store_key(members: Set, slot: int, key: Value, key_hash: int) -> None:
    members.fill += members.table[2 * slot] == UNBOUND_WORD
    members.table[2 * slot] = key
    members.table[2 * slot + 1] = key_hash


def copy_keys(members: Set, table: Words, size: int) -> None:
    """Store the keys of `table`, none of which `members` has, without counting them."""
    for slot in range(size if table else 0):
        key = table[2 * slot]
        if key != UNBOUND_WORD and key != DELETED_WORD:
            store_key(members, ~find_slot(members, key, table[2 * slot + 1]), key, table[2 * slot + 1])


def resize_table(members: Set, min_count: int) -> None:
    size = MIN_TABLE_SIZE
    while size <= min_count:
        size *= 2
    old_table = members.table
    old_size = members.mask + 1
    allocate_table(members, size)
    copy_keys(members, old_table, old_size)


def grow_table(members: Set) -> None:
    resize_table(members, members.length * (2 if members.length > 50000 else 4))


def count_key(members: Set, key: Value, change: int) -> None:
    members.length += change
    bit = get_equal_bit_index(key)
    if bit >= 0:
        flip_bit(members, bit)


def insert_key(members: Set, key: Value) -> None:
    key_hash = protocols.compute_hash(key)
    if not members.table:
        allocate_table(members, MIN_TABLE_SIZE)
    slot = find_slot(members, key, key_hash)
    if slot < 0:
        old_fill = members.fill
        store_key(members, ~slot, key, key_hash)
        count_key(members, key, 1)
        if members.fill > old_fill and members.fill * 5 >= members.mask * 3:
            grow_table(members)


def delete_key(members: Set, key: Value) -> bool:
    slot = find_slot(members, key, protocols.compute_hash(key))
    if slot >= 0:
        members.table[2 * slot] = DELETED_WORD
        count_key(members, key, -1)
    return slot >= 0


def find_next_slot(members: Set, start: int) -> int:
    """Return the first occupied slot from `start` on, or -1."""
    for slot in range(start, members.mask + 1 if members.table else 0):
        if members.table[2 * slot] != UNBOUND_WORD and members.table[2 * slot] != DELETED_WORD:
            return slot
    return -1


@inline
def get_slot_key(members: Set, slot: int) -> Value:
    return members.table[2 * slot]


def pop_key(members: Set) -> Value:
    if members.length == 0:
        fail(layout.EXCEPTION)
    slot = find_next_slot(members, members.finger & members.mask)
    if slot < 0:
        slot = find_next_slot(members, 0)
    key = members.table[2 * slot]
    members.table[2 * slot] = DELETED_WORD
    members.finger = slot + 1
    count_key(members, key, -1)
    return key


def clear_set(members: Set) -> None:
    members.length = members.fill = 0
    members.table = Words(0)
    members.mask = MIN_TABLE_SIZE - 1
    memset(members + SET_SIZE - 1, 0, BITSET_SIZE)


def reserve_keys(members: Set, count: int) -> None:
    if (members.fill + count) * 5 >= members.mask * 3:
        resize_table(members, (members.length + count) * 2)


def merge_set(members: Set, other: Set) -> None:
    """Add the keys of `other`. If it is not ordered, `members` is empty and not ordered either."""
    if members == other or other.length == 0:
        return
    if other.table:
        reserve_keys(members, other.length)
    if members.fill:
        slot = find_next_slot(other, 0)
        while slot >= 0:
            insert_key(members, other.table[2 * slot])
            slot = find_next_slot(other, slot + 1)
        return
    if other.table:
        allocate_table(members, members.mask + 1)
        if members.mask == other.mask and other.is_ordered and other.fill == other.length:
            memcpy(members.table - 1, other.table - 1, 16 * (other.mask + 1))
            members.fill = other.fill
        else:
            copy_keys(members, other.table, other.mask + 1)
    members.length = other.length
    memcpy(members + SET_SIZE - 1, other + SET_SIZE - 1, BITSET_SIZE)


def copy_set(kind: int, members: Set) -> Set:
    result = create_set(kind, members.is_ordered != 0)
    merge_set(result, members)
    return result


def replace_keys(members: Set, other: Set) -> None:
    """Move the table of `other`, which is then discarded, to `members`."""
    finger = members.finger
    memcpy(members + 7, other + 7, SET_SIZE + BITSET_SIZE - 8)
    members.finger = finger


def purge_deleted(members: Set) -> None:
    if members.fill - members.length > members.mask // 4:
        grow_table(members)


def is_subset(members: Set, other: Set) -> bool:
    slot = find_next_slot(members, 0)
    while slot >= 0 and contains_key(other, members.table[2 * slot]):
        slot = find_next_slot(members, slot + 1)
    return slot < 0
