"""Equality, order, truth and hashes of values of any kind."""

from backtrax.compiler.runtime import dicts, layout, numbers, sets
from backtrax.compiler.runtime.intrinsics import (
    Py_HashBuffer,
    fail,
    memcmp,
    shift_right_unsigned,
)
from backtrax.compiler.runtime.layout import (
    ANY_SET,
    FLOAT,
    MAPPING,
    NUMBER,
    SEQUENCE,
    STRING,
    STRING_SIZE,
    UNBOUND_WORD,
    UNSUPPORTED_VALUE,
    Dict,
    Float,
    Sequence,
    Set,
    Sized,
    String,
    Value,
)
from backtrax.compiler.runtime.memory import check_stack, get_kind
from backtrax.compiler.runtime.protocols import HASH_MODULUS, are_equal, call_host_with, compare, compute_hash

NONE_HASH = hash(None)
XXHASH_PRIME_1, XXHASH_PRIME_2, XXHASH_PRIME_5 = (
    11400714785074694791,
    14029467366897019727,
    2870177450012600261,
)


def is_true(value: Value) -> bool:
    kind = get_kind(value)
    if kind & (STRING | SEQUENCE | ANY_SET | MAPPING):
        return Sized(value).length != 0
    if kind == FLOAT:
        return Float(value).number != 0.0
    if kind & (layout.RANGE | layout.OPAQUE):
        fail(UNSUPPORTED_VALUE)
    return value != 0 and value != layout.FALSE_WORD and value != layout.NONE_WORD


def are_objects_equal(left: Value, right: Value) -> bool:
    kind = get_kind(left)
    kinds = kind | get_kind(right)
    if kinds == kind and kind & SEQUENCE:
        if Sized(left).length != Sized(right).length:
            return False
        check_stack()
        index = 0
        while index < Sized(left).length and are_equal(
            Sequence(left).items[index], Sequence(right).items[index]
        ):
            index += 1
        return index == Sized(left).length
    if kinds == layout.TEXT:
        size = String(left).size
        return (
            size == String(right).size and memcmp(left + STRING_SIZE - 1, right + STRING_SIZE - 1, size) == 0
        )
    if kinds & ~NUMBER == 0:
        return numbers.compare_numbers(left, right) == 0
    if kinds & ~ANY_SET == 0:
        return Sized(left).length == Sized(right).length and sets.is_subset(Set(left), Set(right))
    if kinds & ~MAPPING == 0 and kinds != layout.COUNTER:
        check_stack()
        return dicts.are_dicts_equal(Dict(left), Dict(right))
    if kinds & layout.OPAQUE or (kinds == kind and kind & (layout.RANGE | layout.FUNCTION | layout.COUNTER)):
        fail(UNSUPPORTED_VALUE)
    return False


def compare_objects(left: Value, right: Value) -> int:
    kind = get_kind(left)
    kinds = kind | get_kind(right)
    if kinds & ~NUMBER == 0:
        return numbers.compare_numbers(left, right)
    if kinds & ~STRING == 0:
        size = min(String(left).size, String(right).size)
        return (
            memcmp(left + STRING_SIZE - 1, right + STRING_SIZE - 1, size)
            or String(left).size - String(right).size
        )
    if kinds != kind or kind & SEQUENCE == 0:
        fail(UNSUPPORTED_VALUE)
    check_stack()
    for index in range(min(Sized(left).length, Sized(right).length)):
        if not are_equal(Sequence(left).items[index], Sequence(right).items[index]):
            return compare(Sequence(left).items[index], Sequence(right).items[index])
    return Sized(left).length - Sized(right).length


def compute_object_hash(value: Value) -> int:
    kind = get_kind(value)
    if kind == layout.TUPLE:
        check_stack()
        result = XXHASH_PRIME_5
        for index in range(Sized(value).length):
            result += compute_hash(Sequence(value).items[index]) * XXHASH_PRIME_2
            result = (result << 31 | shift_right_unsigned(result, 33)) * XXHASH_PRIME_1
        result += Sized(value).length ^ XXHASH_PRIME_5 ^ 3527539
        return 1546275796 if result == -1 else result
    if kind & layout.INTEGRAL:
        result = numbers.to_integer(value) % HASH_MODULUS
        return -2 if result == -1 else result
    if kind == layout.WIDE_INT and numbers.get_high(value) > 0:
        return (2 * numbers.get_high(value) + numbers.get_low(value)) % HASH_MODULUS
    if kind == layout.NONE:
        return NONE_HASH
    if kind == layout.FROZENSET:
        return compute_frozenset_hash(Set(value))
    if kind & (STRING | NUMBER) == 0:
        fail(UNSUPPORTED_VALUE)
    if kind & STRING and String(value).size == String(value).length:
        result = Py_HashBuffer(value + STRING_SIZE - 1, String(value).size)
    else:
        result = numbers.to_word(call_host_with(layout.HOST_HASH, value, Value(UNBOUND_WORD)))
    if kind & STRING:
        String(value).hash = result
    return result


def compute_frozenset_hash(members: Set) -> int:
    result = 0
    index = sets.find_next_slot(members, 0)
    while index >= 0:
        member_hash = members.table[2 * index + 1]
        result ^= (member_hash ^ 89869747 ^ member_hash << 16) * 3644798167
        index = sets.find_next_slot(members, index + 1)
    result ^= (members.length + 1) * 1927868237
    result ^= shift_right_unsigned(result, 11) ^ shift_right_unsigned(result, 25)
    result = result * 69069 + 907133923
    return 590923713 if result == -1 else result
