"""A native copy of a snapshot's state, and the calls of compiled code on it."""

import _thread
import ctypes
import mmap
import operator
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any
lazy import resource

from backtrax.compiler.contents import (
    CONTAINER_KINDS,
    DELETED,
    UNBOUND,
    are_same,
    read_contents,
    write_contents,
)
from backtrax.compiler.errors import AbortError, IntegerOverflowError
from backtrax.compiler.interface import SYMBOL_PREFIX, Interface
from backtrax.compiler.journal import INPUT, WRITE, Journal
from backtrax.compiler.loader import Executable, load_runtime
from backtrax.compiler.runtime import layout
from backtrax.compiler.snapshot import Record, Snapshot
from backtrax.compiler.targets import NOTIFY, STREAM_FUNCTIONS, StreamHook, UserClass, resolve_builtin

MUTABLE_KINDS = layout.LIST | layout.DEQUE | layout.SET | layout.MAPPING | layout.INSTANCE
BUFFER_SIZE = 1 << 30
SMALL_HEAP_SIZE = 4 << 20
STACK_MARGIN = 1 << 20
"""Left for the runtime and for CPython, when compiled code calls them."""
FRAME_MARGIN = 10
"""Closer than this to the recursion limit, CPython decides whether it is exceeded."""

ABORT_REASONS = {
    layout.EXCEPTION: "an exception was raised, or an operation is not supported",
    layout.OVERFLOW: "an integer is too large",
    layout.RECURSION: "the recursion is near its limit",
    layout.UNSUPPORTED_VALUE: "an operation is not supported for the types of its operands",
    layout.OUT_OF_MEMORY: "the native heap is full",
    layout.STOPPED: "the call was stopped",
    layout.EXITED: "`sys.exit` was called",
}
MAX_EXPONENT = 1000
CONTAINER_TYPES = {kind: python_type for python_type, kind in CONTAINER_KINDS.items()}
RUN_PROTECTED_TYPE = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 6)
KNOWN_OBJECTS = (int, str, float, tuple, list, range, False, True, None, UNBOUND, DELETED)
KNOWN_ADDRESSES = (ctypes.c_uint64 * len(KNOWN_OBJECTS))(*map(id, KNOWN_OBJECTS))


def fit_address_space(size: int, divisor: int) -> int:
    """Return `size`, or 1/`divisor` of the address space if `ulimit -v` makes that less."""
    limit = -1 if sys.platform == "win32" else resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(size, limit // divisor & -layout.PAGE_SIZE) if limit > 0 else size


def count_remaining_frames() -> int:
    """Return how many frames a function can add that the caller's caller calls next."""
    depth, frame = 0, sys._getframe().f_back
    while frame:
        depth, frame = depth + 1, frame.f_back
    return sys.getrecursionlimit() - depth - FRAME_MARGIN


class SavedState:
    """The contents of every object of a snapshot, from which CPython's state can be restored."""

    def __init__(self, snapshot: Snapshot, interface: Interface) -> None:
        self.snapshot = snapshot
        self.interface = interface
        # A frozenset must be complete before it is hashed, and one that it contains was found later.
        records = sorted(snapshot.records, key=lambda record: record.type.kinds == layout.FROZENSET)[::-1]
        self.records: list[tuple[Record, list[Any]]] = [
            (
                record,
                read_contents(record.value, interface.attributes) if record.fields is None else record.fields,
            )
            for record in records
        ]

    def is_current(self, has_threads: bool) -> bool:
        """Return False if a signal handler or, if `has_threads`, another thread has changed the state."""
        variables = [
            variable for variable in self.snapshot.variables if not isinstance(variable.holder, type)
        ]
        if not all(
            variable.read() is variable.value or isinstance(variable.value, StreamHook)
            for variable in variables
        ):
            return False
        return not has_threads or all(
            are_same(read_contents(record.value, self.interface.attributes), contents)
            for record, contents in self.records
            if record.type.kinds & MUTABLE_KINDS
        )

    def restore(self) -> None:
        for record, contents in self.records:
            if record.type.kinds & MUTABLE_KINDS:
                write_contents(record.value, contents, self.interface.attributes)
        for index in self.interface.assigned_variables:
            self.snapshot.variables[index].assign(self.snapshot.variables[index].value)


class Session:
    """Any number of sessions can share an `Executable` and run at once, as `call` releases the GIL.

    The methods raise `AbortError` if the native code ends early; `status` then has the reason. They run on
    the calling thread, which must have `stack_size` bytes of stack left. Only `stop` and `flush_output` are
    for other threads.
    """

    def __init__(
        self, executable: Executable, saved: SavedState, journal: Journal, stack_size: int, frame_count: int
    ) -> None:
        self._entry_address = executable.address
        self._runtime = load_runtime()
        self._saved = saved
        self._interface = saved.interface
        self._journal = journal
        self._objects: list[Any] = [None]
        self._updates: list[Any] = []
        self._host_functions = self._list_host_functions()
        self._global_values = [
            variable.value for variable in saved.snapshot.variables
        ] + self._interface.constants
        self._output_lock = _thread.allocate_lock()
        self._flushed_size = 0
        self._has_lost_output = False
        self.status = 0
        self.listener: Callable[..., int] = lambda *_: 0
        """What `hooks.notify` calls."""
        self.host_error: BaseException | None = None
        """What a stream function raised. Running the call again would not repeat it faithfully."""
        self._allocate_memory()
        self._set_fields(
            stack_size=stack_size - STACK_MARGIN,
            global_count=len(self._global_values),
            attribute_count=len(self._interface.attributes),
            depth_limit=max(frame_count, 0),
            host_functions=id(self._host_functions),
            objects=id(self._objects),
            updates=id(self._updates),
            types=ctypes.addressof(KNOWN_ADDRESSES) + 1,
        )

    def _allocate_memory(self) -> None:
        """Reserve address space for a heap as large as physical memory. Only what is used is committed."""
        page_count = fit_address_space(os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, 4) // layout.PAGE_SIZE
        buffer_size = fit_address_space(BUFFER_SIZE, 16)
        heap_size = page_count * layout.PAGE_SIZE
        sizes = {
            "state": layout.GLOBALS_OFFSET + 8 * len(self._global_values), "pages": 32 * page_count,
            "marks": heap_size // 16, "mark_stack": heap_size // 2, "buffer": buffer_size, "heap": heap_size,
        }  # fmt: skip
        offsets, total_size = {}, 0
        for name, size in sizes.items():
            offsets[name], total_size = total_size, total_size + size + -size % layout.PAGE_SIZE
        try:
            self._memory = mmap.mmap(-1, total_size, mmap.MAP_PRIVATE | mmap.MAP_NORESERVE)
            if hasattr(mmap, "MADV_HUGEPAGE") and os.path.exists("/sys/kernel/mm/transparent_hugepage"):
                self._memory.madvise(mmap.MADV_HUGEPAGE, offsets["heap"] + SMALL_HEAP_SIZE)
        except OSError as error:
            raise AbortError(f"cannot reserve the native heap: {error.strerror}") from None
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._state = (ctypes.c_int64 * len(layout.STATE_OFFSETS)).from_address(self._address)
        self._buffer_offset = offsets["buffer"]
        del offsets["state"]
        offsets["mark_stack"] += 1
        self._set_fields(page_limit=page_count, buffer_limit=buffer_size)
        self._set_fields(**{name: self._address + offset for name, offset in offsets.items()})

    def _get_field(self, name: str) -> int:
        return int(self._state[layout.STATE_OFFSETS[name] // 8])

    def _set_fields(self, **values: int) -> None:
        for name, value in values.items():
            self._state[layout.STATE_OFFSETS[name] // 8] = value

    def _run(self, name: str, first: int, second: int) -> None:
        run_protected = RUN_PROTECTED_TYPE(self._runtime[SYMBOL_PREFIX + "run_protected"])
        self.status = run_protected(self._address, 0, self._runtime[SYMBOL_PREFIX + name], first, second)
        if self.status == layout.RECURSION and self._get_field("is_stopped"):
            self.status = layout.STOPPED
        if self.status:
            error_type = IntegerOverflowError if self.status == layout.OVERFLOW else AbortError
            raise error_type(ABORT_REASONS[self.status], self._get_field("abort_line"))

    def import_state(self) -> None:
        unordered_nodes = set(self._interface.unordered_nodes)
        records = []
        for record, contents in self._saved.records:
            target = record.target
            if record.type.kinds & layout.ANY_SET:
                target = int(self._saved.snapshot.get_node_index(record.type) not in unordered_nodes)
            records.append((record.value, record.type.kinds, target, contents))
        self._run("import_state", id(records), id(self._global_values))

    def call(self, arguments: tuple[Any, ...]) -> None:
        """Call the function. `arguments` have the types of the snapshot's; new lists are copied."""
        self._run("call_entry", self._entry_address, id(arguments))

    @property
    def heap_size(self) -> int:
        return self._get_field("page_count") * layout.PAGE_SIZE

    def stop(self) -> None:
        """Make `call` end soon, with the status `STOPPED`."""
        self._set_fields(is_stopped=1, stack_limit=2**63 - 1)

    def export_result(self) -> Any:
        """Return a copy of the result of the last call, or of the argument of `sys.exit`."""
        self._run("export_result", 0, 0)
        return self._apply_updates()[-1]

    def export_state(self) -> None:
        """Convert the native state, which must not be used afterwards, for `write_back`."""
        indexes = [
            index
            for index, (record, _) in enumerate(self._saved.records)
            if record.type.kinds & MUTABLE_KINDS
        ]
        self._run("export_state", id(indexes), len(self._saved.snapshot.variables))

    def write_back(self) -> Any:
        """Store the exported state in CPython's objects and variables, and return the last call's result."""
        values = self._apply_updates()
        for index in self._interface.assigned_variables:
            self._saved.snapshot.variables[index].assign(values[index])
        return values[-1]

    def close(self) -> None:
        """Free the native memory now. The session refers to itself, so it is not freed promptly."""
        self._state = (ctypes.c_int64 * len(layout.STATE_OFFSETS))()
        self._memory.close()
        self._objects.clear()

    def flush_output(self, is_paused: bool = True) -> None:
        """Pass the pending output to `sys.stdout`. Unless `is_paused`, the native code may be adding more."""
        with self._output_lock:
            start, self._flushed_size = (
                self._flushed_size,
                self._get_field("buffer_size" if is_paused else "output_size"),
            )
            output_bytes = self._memory[
                self._buffer_offset + start : self._buffer_offset + self._flushed_size
            ]
            if is_paused:
                self._set_fields(buffer_size=0, output_size=0)
                self._flushed_size = 0
            try:
                if output_bytes and not self._has_lost_output:
                    self._journal.call(WRITE, output_bytes.decode())
            except UnicodeEncodeError:
                self._has_lost_output = True
            if self._has_lost_output and is_paused:  # CPython must write what it can, and raise
                raise AbortError("standard output cannot encode the text")

    def _apply_updates(self) -> list[Any]:
        """Fill the exported objects, and return the list of values that was exported for no object."""
        values = []
        for container, contents in zip(self._updates[::2], self._updates[1::2], strict=True):
            if container is None:
                values = contents
            else:
                write_contents(container, contents, self._interface.attributes)
        self._updates.clear()
        return values

    def _list_host_functions(self) -> list[Callable[..., Any]]:
        """Return what `bridge.call_host` calls, by number. An exception in one aborts the native run."""
        return [
            *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod),
            *(partial(_apply_exponential, function) for function in (operator.pow, operator.lshift)),
            *(operator.rshift, operator.and_, operator.or_, operator.xor, repr, hash),
            lambda left, right: (left > right) - (left < right),
            partial(self._use_stream, WRITE),
            self._create_object,
            self._apply_updates,
            *map(self._get_host_function, self._interface.host_functions),
        ]

    def _get_host_function(self, name: str) -> Any:
        if name == NOTIFY:
            return lambda *values: self.listener(*values)
        return partial(self._use_stream, name) if name in STREAM_FUNCTIONS else resolve_builtin(name)

    def _use_stream(self, function: str, *arguments: Any) -> Any:
        """The argument of `WRITE` is whether to flush `sys.stdout`; the text is in the buffer."""
        if self._get_field("is_stopped"):
            return None
        try:
            self.flush_output()
            if function != WRITE:
                if function == INPUT:
                    sys.stdout.flush()
                return self._journal.call(function, *arguments)
            return sys.stdout.flush() if arguments[0] else None
        except OSError as error:
            self.host_error = error
            raise

    def _create_object(self, kind: int, detail: Any) -> Any:
        if kind == layout.RANGE:
            return range(*detail)
        if kind in CONTAINER_TYPES:
            return CONTAINER_TYPES[kind]()
        if detail in self._interface.builtin_names:
            return resolve_builtin(self._interface.builtin_names[detail])
        target = self._saved.snapshot.targets[detail]
        if kind != layout.INSTANCE or not isinstance(target, UserClass):
            raise TypeError
        return object.__new__(target.cls)


def _apply_exponential(function: Callable[[Any, Any], Any], base: float, exponent: float) -> Any:
    if isinstance(base, int) and abs(base) > 1 and exponent > MAX_EXPONENT:
        raise OverflowError  # rather than compute a number that the runtime cannot hold
    return function(base, exponent)
