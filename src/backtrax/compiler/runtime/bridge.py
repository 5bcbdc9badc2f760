"""Conversion between CPython's objects and native values, and the functions that a session calls.

Numbers, strings, tuples and lists are converted here. Any other object is exchanged as a flat list of its
contents, whose format `backtrax.compiler.contents` defines.
"""

from backtrax.compiler.runtime import (
    dicts,
    layout,
    numbers,
    protocols,
    sequences,
    sets,
    strings,
)
from backtrax.compiler.runtime import intrinsics as c
from backtrax.compiler.runtime.intrinsics import fail, inline, state
from backtrax.compiler.runtime.layout import (
    ANY_SET,
    LIST,
    MAPPING,
    RECORD_SIZE,
    SEQUENCE,
    TUPLE,
    UNBOUND_WORD,
    UNSUPPORTED_VALUE,
    Dict,
    Float,
    Record,
    Sequence,
    Set,
    String,
    Value,
    Words,
)
from backtrax.compiler.runtime.memory import check_stack, create_record, get_kind, get_state_words

NATIVE_BYTE_ORDER = -1
MAX_NESTING = 5000


@inline
def get_scratch() -> Words:
    """Return two words for the output parameters of C functions."""
    return get_state_words(layout.CHARS_OFFSET - 16)


def abort_run(reason: int) -> None:
    state.status = reason
    state.abort_line = c.get_line()
    c._longjmp(c.get_state_address() + layout.JUMP_BUFFER_OFFSET, 1)


def exit_program(code: Value) -> None:
    state.result = code
    fail(layout.EXITED)


def acquire_gil() -> None:
    state.gil_state = c.PyGILState_Ensure() + 1


def release_gil() -> None:
    if state.gil_state:
        c.PyGILState_Release(state.gil_state - 1)
        state.gil_state = 0


def check_reference(reference: int) -> int:
    if not reference:
        c.PyErr_Clear()
        fail(layout.EXCEPTION)
    return reference


def borrow_item(reference: int, index: int) -> int:
    """Return an item of a CPython list or tuple, which keeps it alive."""
    item = check_reference(c.PySequence_GetItem(reference, index))
    c.Py_DecRef(item)
    return item


def link_object(value: Value, reference: int) -> None:
    """Record that `value` is exported as `reference`."""
    value.header |= c.PySequence_Size(state.objects) << 32
    c.PyList_Append(state.objects, reference)


def import_value(reference: int) -> Value:
    for index in range(layout.PY_FALSE, layout.PY_DELETED + 1):
        if reference == state.types[index]:
            return Value(layout.FALSE_WORD + 8 * (index - layout.PY_FALSE))
    python_type = c.PyObject_Type(reference)
    c.Py_DecRef(python_type)
    scratch = get_scratch()
    if python_type == state.types[layout.PY_INT]:
        size = c.PyLong_AsNativeBytes(reference, scratch - 1, 16, NATIVE_BYTE_ORDER)
        if size > 16 or not c.is_below((scratch[1] >> 58) + 1, 2):
            fail(layout.OVERFLOW)
        high = scratch[1] << 2 | c.shift_right_unsigned(scratch[0], 62)
        return numbers.create_integer(high, scratch[0] & numbers.LOW_MASK)
    if python_type == state.types[layout.PY_STR]:
        utf8_address = check_reference(c.PyUnicode_AsUTF8AndSize(reference, scratch - 1))
        return strings.create_string(utf8_address, c.PySequence_Size(reference), scratch[0])
    if python_type == state.types[layout.PY_FLOAT]:
        return numbers.box_float(c.PyFloat_AsDouble(reference))
    value = dicts.look_up_value(state.imported, Value(reference))
    if value != UNBOUND_WORD:
        return value
    if python_type != state.types[layout.PY_TUPLE] and python_type != state.types[layout.PY_LIST]:
        fail(UNSUPPORTED_VALUE)
    return import_sequence(LIST if python_type == state.types[layout.PY_LIST] else TUPLE, reference)


def import_sequence(kind: int, reference: int) -> Sequence:
    check_stack()
    sequence = sequences.create_sequence(kind, c.PySequence_Size(reference))
    for index in range(sequence.length):
        sequence.items[index] = import_value(borrow_item(reference, index))
    return sequence


def create_empty_object(kind: int, target: int, length: int) -> Value:
    if kind == layout.DEQUE:
        return sequences.create_deque()
    if kind & (SEQUENCE | layout.RANGE):
        return sequences.allocate_sequence(kind, 0, length)
    if kind & ANY_SET:
        return sets.create_set(kind, target != 0)
    if kind & MAPPING:
        return dicts.create_dict(kind, Value(layout.NONE_WORD))
    return create_record(kind, target, length)


def fill_object(value: Value, contents: Sequence) -> None:
    kind = get_kind(value)
    items = contents.items
    if kind & (SEQUENCE | layout.RANGE):
        sequences.extend_items(Sequence(value), contents)
    elif kind & MAPPING:
        Dict(value).factory = items[0]
        for index in range(contents.length >> 1):
            dicts.insert_value(Dict(value), items[2 * index + 1], items[2 * index + 2])
    elif kind & ANY_SET:
        members = Set(value)
        members.finger = items[0] >> 1
        if members.is_ordered:
            sets.allocate_table(members, contents.length - 1)
        for slot in range(contents.length - 1):
            key = items[slot + 1]
            if key == layout.DELETED_WORD:
                if members.is_ordered:
                    sets.store_key(members, slot, key, 0)
            elif key != UNBOUND_WORD:
                if members.is_ordered:
                    sets.store_key(members, slot, key, protocols.compute_hash(key))
                    sets.count_key(members, key, 1)
                else:
                    sets.add_key(members, key)
    else:
        sequences.copy_words(value + RECORD_SIZE, items, contents.length)


def list_contents(value: Value) -> Sequence:
    """The inverse of `fill_object`."""
    kind = get_kind(value)
    if kind & (SEQUENCE | layout.RANGE):
        return Sequence(value)
    contents = sequences.create_sequence(LIST, 0)
    if kind & MAPPING:
        mapping = Dict(value)
        sequences.append_item(contents, mapping.factory)
        for index in range(mapping.entry_count):
            if dicts.get_entry_key(mapping, index) != UNBOUND_WORD:
                sequences.insert_item(contents, contents.length, dicts.get_entry_key(mapping, index))
                sequences.insert_item(contents, contents.length, dicts.get_entry_value(mapping, index))
    elif kind & ANY_SET:
        members = Set(value)
        contents = sequences.create_sequence(LIST, members.mask + 2)
        contents.items[0] = members.finger << 1
        for slot in range(members.mask + 1):
            contents.items[slot + 1] = members.table[2 * slot] if members.table else UNBOUND_WORD
    elif kind == layout.INSTANCE:
        contents = sequences.create_sequence(LIST, state.attribute_count)
        sequences.copy_words(contents.items, value + RECORD_SIZE, state.attribute_count)
    return contents


def export_value(value: Value) -> int:
    """Return a new reference. Objects keep their identity only in a write-back or a `notify`."""
    kind = get_kind(value)
    if kind == layout.INT:
        return check_reference(c.PyLong_FromLongLong(value >> 1))
    if value & 2:
        reference: int = state.types[layout.PY_FALSE + (value >> 3)]
    elif value.header >> 32 and state.is_writing_back | state.is_notifying:
        reference = borrow_item(state.objects, value.header >> 32)
    else:
        state.nesting += 1
        if state.nesting > MAX_NESTING:
            fail(layout.RECURSION)
        reference = export_object(value, kind)
        state.nesting -= 1
        return reference
    c.Py_IncRef(reference)
    return reference


def export_object(value: Value, kind: int) -> int:
    if kind == layout.FLOAT:
        return check_reference(c.PyFloat_FromDouble(Float(value).number))
    if kind == layout.WIDE_INT:
        scratch = get_scratch()
        scratch[0] = numbers.to_word(value)
        scratch[1] = numbers.get_high(value) >> 2
        return check_reference(c.PyLong_FromNativeBytes(scratch - 1, 16, NATIVE_BYTE_ORDER))
    if kind & layout.STRING:
        reference = c.PyUnicode_FromStringAndSize(strings.get_data(String(value)), String(value).size)
    elif kind & (TUPLE | LIST):
        reference = (
            c.PyTuple_New(Sequence(value).length) if kind == TUPLE else c.PyList_New(Sequence(value).length)
        )
    elif kind & (layout.GENERATOR | layout.OPAQUE) or (
        kind == layout.INSTANCE and not state.is_writing_back | state.is_notifying
    ):
        fail(UNSUPPORTED_VALUE)
    else:
        detail = (
            sequences.copy_sequence(TUPLE, Sequence(value))
            if kind == layout.RANGE
            else Record(value).target << 1
        )
        reference = invoke_host(layout.HOST_CREATE, pack_arguments(Value(kind << 1), Value(detail)))
    check_reference(reference)
    if kind == TUPLE:  # CPython lets a tuple be filled only while it has one reference
        export_items(Sequence(value), reference, kind)
    if state.is_writing_back and value.header >> 32 == 0:
        link_object(value, reference)
    if kind == LIST:
        export_items(Sequence(value), reference, kind)
    elif kind & (layout.DEQUE | ANY_SET | MAPPING | layout.INSTANCE):
        export_update(value, reference)
    return reference


def export_items(sequence: Sequence, reference: int, kind: int) -> int:
    for index in range(sequence.length):
        if kind == TUPLE:
            c.PyTuple_SetItem(reference, index, export_value(sequence.items[index]))
        else:
            c.PyList_SetItem(reference, index, export_value(sequence.items[index]))
    return reference


def export_update(value: Value, reference: int) -> None:
    """Append `reference` and the contents of `value` to `state.updates`, for the host to store."""
    contents = list_contents(value)
    exported_list = export_items(contents, check_reference(c.PyList_New(contents.length)), LIST)
    c.PyList_Append(state.updates, reference)
    c.PyList_Append(state.updates, exported_list)
    c.Py_DecRef(exported_list)


def pack_arguments(first: Value, second: Value) -> Sequence:
    """Return a tuple of the two, or of `first` alone if `second` is the unbound marker."""
    arguments = sequences.create_sequence(TUPLE, 2)
    arguments.items[0] = first
    arguments.items[1] = second
    arguments.length -= second == UNBOUND_WORD
    return arguments


def invoke_host(function: int, arguments: Sequence) -> int:
    exported_arguments = export_items(arguments, check_reference(c.PyTuple_New(arguments.length)), TUPLE)
    if function != layout.HOST_CREATE and c.PySequence_Size(state.updates):
        c.Py_DecRef(c.PyObject_CallObject(borrow_item(state.host_functions, layout.HOST_UPDATE), 0))
    result = c.PyObject_CallObject(borrow_item(state.host_functions, function), exported_arguments)
    c.Py_DecRef(exported_arguments)
    return check_reference(result)


def call_host(function: int, arguments: Sequence) -> Value:
    """Have CPython call the host function number `function` on copies of `arguments`."""
    had_gil = state.gil_state != 0
    if not had_gil:
        acquire_gil()
    reference = invoke_host(function, arguments)
    result = import_value(reference)
    c.Py_DecRef(reference)
    if not had_gil:
        release_gil()
    return result


def notify_host(function: int, arguments: Sequence) -> Value:
    state.is_notifying = 1
    result = call_host(function, arguments)
    state.is_notifying = 0
    return result


def call_host_with(function: int, first: Value, second: Value) -> Value:
    return call_host(function, pack_arguments(first, second))


def import_state(records: int, global_values: int) -> int:
    """Create the objects of `records`, each `(object, kind, target, contents)`, and the global variables."""
    acquire_gil()
    strings.initialize_chars()
    state.imported = dicts.create_dict(layout.DICT, Value(layout.NONE_WORD))
    count = c.PySequence_Size(records)
    for index in range(count):
        record = borrow_item(records, index)
        kind = import_value(borrow_item(record, 1)) >> 1
        target = import_value(borrow_item(record, 2)) >> 1
        value = create_empty_object(kind, target, c.PySequence_Size(borrow_item(record, 3)))
        link_object(value, borrow_item(record, 0))
        dicts.insert_value(state.imported, Value(borrow_item(record, 0)), value)
    for index in range(count):
        contents = import_sequence(LIST, borrow_item(borrow_item(records, index), 3))
        fill_object(dicts.get_entry_value(state.imported, index), contents)
    for index in range(state.global_count):
        get_state_words(layout.GLOBALS_OFFSET)[index] = import_value(borrow_item(global_values, index))
    return 0


def call_entry(address: int, arguments: int) -> int:
    """Call the compiled function at `address` with the CPython tuple `arguments`."""
    acquire_gil()
    state.result = Value(layout.NONE_WORD)
    state.exception = Value(0)
    sequence = import_sequence(TUPLE, arguments)
    release_gil()
    if state.is_stopped:
        fail(layout.STOPPED)
    state.result = Value(c.call_address(address, state.depth_limit, sequence))
    return 0


def export_state(indexes: int, global_count: int) -> int:
    """Export the imported objects at `indexes`, then a list of the first global variables and the result."""
    acquire_gil()
    state.is_writing_back = 1
    for index in range(c.PySequence_Size(indexes)):
        value = dicts.get_entry_value(state.imported, import_value(borrow_item(indexes, index)) >> 1)
        export_update(value, borrow_item(state.objects, value.header >> 32))
    values = sequences.create_sequence(LIST, global_count + 1)
    sequences.copy_words(values.items, get_state_words(layout.GLOBALS_OFFSET), global_count)
    values.items[global_count] = state.result
    export_update(values, state.types[layout.PY_NONE])
    return 0


def export_result(unused_first: int, unused_second: int) -> int:
    """Export a copy of the result alone, and leave the native state usable."""
    acquire_gil()
    values = sequences.create_sequence(LIST, 1)
    values.items[0] = state.result
    export_update(values, state.types[layout.PY_NONE])
    return 0


def run_protected(address: int, first: int, second: int) -> int:
    """Call one of the four functions above, and return 0 or the reason for which it aborted."""
    state.status = state.nesting = 0
    state.stack_base = c.get_stack_pointer()
    state.stack_limit = state.stack_base - state.stack_size
    if c._setjmp(c.get_state_address() + layout.JUMP_BUFFER_OFFSET) == 0:
        c.call_address(address, first, second)
    release_gil()
    return state.status
