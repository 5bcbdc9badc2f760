"""Strings and output. New strings are assembled after the pending output, in the same buffer."""

from backtrax.compiler.runtime import layout, numbers, protocols, sequences
from backtrax.compiler.runtime.intrinsics import (
    fail,
    get_state_address,
    inline,
    is_below,
    load_byte,
    memcpy,
    memmem,
    state,
    store_byte,
)
from backtrax.compiler.runtime.layout import (
    EXCEPTION,
    STRING,
    STRING_SIZE,
    UNBOUND_WORD,
    Sequence,
    String,
    Value,
)
from backtrax.compiler.runtime.memory import allocate_object, check_stack, get_kind

OUTPUT_CHUNK_SIZE = 1 << 16
SPACE, QUOTE, COMMA, MINUS, ZERO, BACKSLASH, LETTER_B = b" ',-0\\b"
OPENING_PARENTHESIS, CLOSING_PARENTHESIS, OPENING_BRACKET, CLOSING_BRACKET = b"()[]"
TRUE_BYTES, FALSE_BYTES, NONE_BYTES = (
    int.from_bytes(word, "little") for word in (b"True", b"False", b"None")
)


@inline
def get_data(string: String) -> int:
    return string + STRING_SIZE - 1


@inline
def get_char(code: int) -> String:
    return String(get_state_address() + layout.CHARS_OFFSET + code * layout.CHAR_SIZE + 1)


@inline
def get_char_code(char: String) -> int:
    return load_byte(get_data(char))


def initialize_chars() -> None:
    for code in range(128):
        char = get_char(code)
        char.header = layout.CHAR << 3 | 7
        char.length = char.size = 1
        store_byte(get_data(char), code)


@inline
def allocate_string(length: int, size: int) -> String:
    string = String(allocate_object(layout.TEXT, STRING_SIZE + size))
    string.length = length
    string.size = size
    return string


def create_string(data: int, length: int, size: int) -> String:
    """Return the `length` characters in the `size` bytes at `data`."""
    if size == 1:
        return get_char(load_byte(data))
    string = allocate_string(length, size)
    memcpy(get_data(string), data, size)
    return string


def find_byte_offset(string: String, index: int) -> int:
    if string.size == string.length:
        return index
    offset = 0
    for _ in range(index):
        offset += 1
        while offset < string.size and load_byte(get_data(string) + offset) & 0xC0 == 0x80:
            offset += 1
    return offset


def get_substring(string: String, start: int, count: int) -> String:
    offset = find_byte_offset(string, start)
    return create_string(get_data(string) + offset, count, find_byte_offset(string, start + count) - offset)


@inline
def get_ascii_item(string: String, index: int) -> String:
    return get_char(load_byte(get_data(string) + sequences.normalize_index(index, string.length)))


@inline
def get_string_item(string: String, index: int) -> String:
    if string.size == string.length:
        return get_ascii_item(string, index)
    return get_substring(string, sequences.normalize_index(index, string.length), 1)


def slice_string(string: String, lower: Value, upper: Value, step: int) -> String:
    start = sequences.clamp_bound(lower, string.length, step, True)
    count = sequences.count_range(start, sequences.clamp_bound(upper, string.length, step, False), step)
    if step == 1:
        return get_substring(string, start, count)
    string_start = start_string()
    for index in range(count):
        write_string(get_string_item(string, start + index * step))
    return finish_string(string_start)


def concatenate_strings(left: String, right: String) -> String:
    if left.size == 0 or right.size == 0:
        return left if left.size else right
    string = allocate_string(left.length + right.length, left.size + right.size)
    memcpy(get_data(string), get_data(left), left.size)
    copy_bytes(get_data(string) + left.size, right)
    return string


def repeat_string(string: String, count: int) -> String:
    string_start = start_string()
    for _ in range(count if string.size else 0):
        write_string(string)
    return finish_string(string_start)


def join_strings(separator: String, parts: Sequence) -> String:
    count = parts.length
    length = separator.length * max(count - 1, 0)
    size = separator.size * max(count - 1, 0)
    for index in range(count):
        part = String(parts.items[index])
        if part & 7 != 1 or get_kind(part) & STRING == 0:
            fail(EXCEPTION)
        length += part.length
        size += part.size
    string = allocate_string(length, size)
    address = get_data(string)
    for index in range(count):
        if index:
            address = copy_bytes(address, separator)
        address = copy_bytes(address, String(parts.items[index]))
    return get_char(get_char_code(string)) if size == 1 else string


@inline
def copy_bytes(address: int, string: String) -> int:
    """Copy the bytes of `string` to `address`, and return the address after them."""
    size = string.size
    if size == 1:
        store_byte(address, get_char_code(string))
    elif size:
        memcpy(address, get_data(string), size)
    return address + size


def find_substring(string: String, pattern: String) -> int:
    """Return the offset in bytes of the first `pattern` in `string`, or -1."""
    address = memmem(get_data(string), string.size, get_data(pattern), pattern.size)
    return address - get_data(string) if address else -1 if pattern.size else 0


@inline
def is_ascii(string: String) -> bool:
    return string.size == string.length


@inline
def contains_char(string: String, char: String) -> bool:
    index = 0
    while index < string.size and load_byte(get_data(string) + index) != get_char_code(char):
        index += 1
    return index < string.size


def parse_digits(string: String) -> int:
    """Return the value of 1 to 18 decimal digits, or -1 for any other string."""
    number = 0 if is_below(string.size - 1, 18) else -1
    for index in range(string.size if number == 0 else 0):
        digit = load_byte(get_data(string) + index) - ZERO
        if not is_below(digit, 10):
            return -1
        number = 10 * number + digit
    return number


@inline
def start_string() -> int:
    """Return the mark from which `finish_string` takes what has been written."""
    state.continuation_count = 0
    return state.buffer_size


@inline
def finish_string(mark: int) -> String:
    size = state.buffer_size - mark
    state.buffer_size = mark
    return create_string(state.buffer + mark, size - state.continuation_count, size)


@inline
def extend_buffer(size: int) -> int:
    """Return the address of `size` more bytes of the buffer."""
    start = state.buffer_size
    if start + size > state.buffer_limit:
        fail(layout.OUT_OF_MEMORY)
    state.buffer_size = start + size
    return state.buffer + start


def write_byte(byte: int) -> None:
    store_byte(extend_buffer(1), byte)


def write_string(string: String) -> None:
    state.continuation_count += string.size - string.length
    copy_bytes(extend_buffer(string.size), string)


def write_integer(number: int) -> None:
    if number < 0:
        write_byte(MINUS)
        number = -number
    digit_count = 1
    power = 10
    while digit_count < 19 and number >= power:
        digit_count += 1
        power *= 10
    address = extend_buffer(digit_count)
    while digit_count:
        digit_count -= 1
        store_byte(address + digit_count, ZERO + number % 10)
        number //= 10


def format_binary(number: int) -> String:
    string_start = start_string()
    if number < 0:
        write_byte(MINUS)
    write_byte(ZERO)
    write_byte(LETTER_B)
    length = max(numbers.compute_bit_length(number), 1)
    for index in range(length):
        write_byte(ZERO + (max(number, -number) >> (length - 1 - index) & 1))
    return finish_string(string_start)


def is_plain(string: String) -> bool:
    """Return whether `repr(string)` is `string` between single quotes."""
    for index in range(string.size):
        byte = load_byte(get_data(string) + index)
        if not SPACE <= byte < 127 or byte == QUOTE or byte == BACKSLASH:  # noqa: SIM109
            return False
    return True


def write_value(value: Value) -> None:
    """Write `str(value)`."""
    if get_kind(value) & STRING:
        write_string(String(value))
    else:
        write_repr(value, 0)


def write_repr(value: Value, depth: int) -> None:
    kind = get_kind(value)
    if kind == layout.INT:
        write_integer(value >> 1)
    elif kind & (layout.BOOL | layout.NONE):
        letters = (
            NONE_BYTES if kind == layout.NONE else TRUE_BYTES if value == layout.TRUE_WORD else FALSE_BYTES
        )
        while letters:
            write_byte(letters & 255)
            letters >>= 8
    elif kind & STRING and is_plain(String(value)):
        write_byte(QUOTE)
        write_string(String(value))
        write_byte(QUOTE)
    elif kind & (layout.LIST | layout.TUPLE):
        if depth > 100:  # it may contain itself
            fail(layout.RECURSION)
        check_stack()
        write_byte(OPENING_BRACKET if kind == layout.LIST else OPENING_PARENTHESIS)
        for index in range(Sequence(value).length):
            if index:
                write_byte(COMMA)
                write_byte(SPACE)
            write_repr(Sequence(value).items[index], depth + 1)
        if kind == layout.TUPLE and Sequence(value).length == 1:
            write_byte(COMMA)
        write_byte(CLOSING_BRACKET if kind == layout.LIST else CLOSING_PARENTHESIS)
    else:
        write_string(String(protocols.call_host_with(layout.HOST_REPR, value, Value(UNBOUND_WORD))))


@inline
def convert_to_string(value: Value) -> String:
    if value & 1 == 0 and is_below(value, 20):
        return get_char(ZERO + (value >> 1))
    string_start = start_string()
    if value & 1:
        write_value(value)
    else:
        write_integer(value >> 1)
    return finish_string(string_start)


def finish_output(is_flushed: bool) -> None:
    """Pass the pending output to `sys.stdout` if there is enough of it, or if `is_flushed`."""
    state.output_size = state.buffer_size
    if is_flushed or state.buffer_size > OUTPUT_CHUNK_SIZE:
        flag = Value(layout.TRUE_WORD if is_flushed else layout.FALSE_WORD)
        protocols.call_host_with(layout.HOST_WRITE, flag, Value(UNBOUND_WORD))
