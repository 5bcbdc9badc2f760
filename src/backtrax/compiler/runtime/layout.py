"""The representation of Python values in native memory.

Every value is one 64-bit word, whatever is known of its type:

    ...0    an integer of 63 bits, shifted left by one
    .001    the address of an object, plus one
    .011    False, True, None, or a marker

Types only remove checks, so code whose types are unknown still compiles.
"""

# Kinds. A static type is a union of them; an object's header holds exactly one.
INT, BOOL, NONE, FLOAT, WIDE_INT, CHAR, TEXT, TUPLE, LIST, DEQUE, SET = (1 << bit for bit in range(11))
FROZENSET, DICT, DEFAULTDICT, COUNTER, RANGE, FUNCTION, GENERATOR = (1 << bit for bit in range(11, 18))
INSTANCE, OPAQUE, UNBOUND = (1 << bit for bit in range(18, 21))
ALL_KINDS = (1 << 21) - 1
INTEGRAL = INT | BOOL
NUMBER = INTEGRAL | FLOAT | WIDE_INT
STRING = CHAR | TEXT  # a CHAR is one ASCII character, and is interned; a TEXT is any other string
SEQUENCE = TUPLE | LIST | DEQUE
ANY_SET = SET | FROZENSET
MAPPING = DICT | DEFAULTDICT | COUNTER

FALSE_WORD, TRUE_WORD, NONE_WORD, UNBOUND_WORD, DELETED_WORD = 3, 11, 19, 27, 35
INT_LIMIT = 1 << 62
WIDE_INT_LIMIT = 1 << 122

# Why a native run ended early.
EXCEPTION, OVERFLOW, RECURSION, UNSUPPORTED_VALUE, OUT_OF_MEMORY, STOPPED, EXITED = range(1, 8)

# Arithmetic operators, and the other functions that the runtime asks CPython to call.
ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, MODULO, POWER, SHIFT_LEFT, SHIFT_RIGHT, AND, OR, XOR = range(
    12
)
HOST_REPR, HOST_HASH, HOST_COMPARE, HOST_WRITE, HOST_CREATE, HOST_UPDATE, FIRST_PROGRAM_HOST_FUNCTION = range(
    12, 19
)

PAGE_SIZE = 1 << 15
SIZE_CLASS_COUNT = 32
CHAR_SIZE = 64

# Byte offsets from the start of `State`.
CURSORS_OFFSET = 512
LIMITS_OFFSET = CURSORS_OFFSET + 8 * SIZE_CLASS_COUNT
SWEEP_OFFSET = LIMITS_OFFSET + 8 * SIZE_CLASS_COUNT
JUMP_BUFFER_OFFSET = SWEEP_OFFSET + 8 * SIZE_CLASS_COUNT
CHARS_OFFSET = JUMP_BUFFER_OFFSET + 1024
GLOBALS_OFFSET = CHARS_OFFSET + 128 * CHAR_SIZE


class Value(int):
    """Any Python value. Only an object has a header: `index << 32 | kind << 3 | 7`.

    `index` is 0, or the position of the corresponding CPython object in `State.objects`.
    """

    header: int


class Words(int):
    """The address of an array of words, plus one."""

    def __getitem__(self, index: int) -> Value:
        raise NotImplementedError

    def __setitem__(self, index: int, value: int) -> None:
        raise NotImplementedError


class Float(Value):
    """Never a NaN, so a value always equals itself."""

    number: float


class WideInt(Value):
    """`high * 2**62 + low`, where `0 <= low < 2**62`: an integer too large for a word, like `sys.maxsize`."""

    high: int
    low: int


class Sized(Value):
    length: int


class String(Sized):
    """`size` bytes of UTF-8 follow. `hash` is 0 until it is computed."""

    size: int
    hash: int


class Sequence(Sized):
    """A tuple, list or deque; or a range's start, stop and step. `items` at first points just past this."""

    items: Words
    capacity: int


class Set(Sized):
    """`table` is CPython's hash table, slot for slot: `mask + 1` pairs of a key and its hash.

    A bitset of the small integers and characters follows. Unless `is_ordered`, those are not in `table`.
    """

    table: Words
    mask: int
    fill: int
    finger: int
    is_ordered: int


class Dict(Sized):
    """`entries` has a key, a value and a hash for each insertion; `buckets` has entry numbers, from 1.

    `recent_index` is the entry that was last used, which is often the next to be.
    """

    entries: Words
    entry_count: int
    buckets: Words
    bucket_count: int
    version: int
    factory: Value
    recent_index: int


class Record(Value):
    """A function, an instance, a generator or the variables that closures capture. Its fields follow.

    `target` is the index of a function or class, or the address of a generator's code.
    """

    target: int


class Generator(Record):
    """The slots that are live at the current `yield` follow.

    `yield from` a new generator makes that the `innermost` of the outermost one, which resumes it directly.
    So an item costs the same at any depth.
    """

    resume_point: int
    innermost: Generator
    outer: Generator
    delegation_count: int


class Page(int):
    """The descriptor of a heap page. `first_page` is where a large object starts."""

    cell_size: int
    first_page: int
    is_live: int
    is_swept: int


class State:
    """One per session. Python sets the fields up to `types`; the global variables follow at an offset."""

    stack_limit: int
    stack_size: int
    heap: int
    page_limit: int
    pages: int
    marks: int
    mark_stack: Words
    buffer: int
    buffer_limit: int
    global_count: int
    attribute_count: int
    depth_limit: int
    host_functions: int
    objects: int
    updates: int
    types: Words
    status: int
    abort_line: int
    result: Value
    exception: Value
    is_stopped: int
    stack_base: int
    page_count: int
    free_page: int
    mark_count: int
    allocated_size: int
    live_size: int
    buffer_size: int
    output_size: int
    continuation_count: int
    delegate: Generator
    imported: Dict
    is_writing_back: int
    is_notifying: int
    gil_state: int
    nesting: int


def _compute_offsets(*classes: type) -> dict[str, int]:
    offsets = {}
    for struct in classes:
        fields = [
            field
            for base in reversed(struct.__mro__[:-1])
            if base is not int
            for field in base.__annotations__
        ]
        offsets.update({field: 8 * index for index, field in enumerate(fields)})
    return offsets


FIELD_OFFSETS = _compute_offsets(Float, WideInt, String, Sequence, Set, Dict, Generator, Page)
"""A field's name alone determines its offset, so names are unique across the classes."""
STATE_OFFSETS = _compute_offsets(State)

STRING_SIZE = SEQUENCE_SIZE = 32
RECORD_SIZE = 16
GENERATOR_SIZE = 48
SET_SIZE = 56
DICT_SIZE = 72
BITSET_SIZE = 48

# The fields of a function's record. The default values of its parameters follow.
ENVIRONMENT_FIELD, MEMO_FIELD, DEFAULTS_FIELD = range(3)


# Indexes into `State.types`, which has the addresses of these CPython objects.
PY_INT, PY_STR, PY_FLOAT, PY_TUPLE, PY_LIST, PY_RANGE, PY_FALSE, PY_TRUE, PY_NONE, PY_UNBOUND, PY_DELETED = (
    range(11)
)
