"""The allocator, and a conservative mark-and-sweep garbage collector.

A page holds cells of one size. Allocation advances a cursor through a run of unmarked cells, so sweeping is
lazy. Any word on the stack that points into a cell keeps it alive: compiled code needs no reference counts.
"""

from backtrax.compiler.runtime import layout
from backtrax.compiler.runtime.intrinsics import (
    fail,
    get_stack_pointer,
    get_state_address,
    inline,
    is_below,
    load_byte,
    memset,
    spill_registers,
    state,
    store_byte,
)
from backtrax.compiler.runtime.layout import PAGE_SIZE, Page, Record, Value, Words

MIN_COLLECTION_SIZE = 1 << 19
MAX_RUN_SIZE = 4096
"""A run is zeroed and counted as allocated at once, so long ones would make every collection come early."""
EMPTY_PAGE = 2
"""The value of `is_swept` for a page that had no live cell."""
MAX_CELL_SIZE = 8192
TEXT_HEADER = layout.TEXT << 3 | 7


@inline
def get_kind(value: Value) -> int:
    if value & 1 == 0:
        return layout.INT
    if value & 2 == 0:
        return value.header >> 3 & layout.ALL_KINDS
    return (
        layout.NONE
        if value == layout.NONE_WORD
        else layout.BOOL
        if value < layout.NONE_WORD
        else layout.UNBOUND
    )


@inline
def get_state_words(offset: int) -> Words:
    return Words(get_state_address() + offset + 1)


@inline
def allocate(size: int) -> int:
    """Return the address, plus one, of `size` zeroed bytes."""
    if size > 256:
        return allocate_large(size)
    size_class = (size + 15) >> 4
    cursors = get_state_words(layout.CURSORS_OFFSET)
    cell: int = cursors[size_class]
    if cell == get_state_words(layout.LIMITS_OFFSET)[size_class]:
        cell = find_free_run(size_class, size_class << 4)
    cursors[size_class] = cell + (size_class << 4)
    return cell + 1


@inline
def allocate_object(kind: int, size: int) -> Value:
    value = Value(allocate(size))
    value.header = kind << 3 | 7
    return value


@inline
def create_record(kind: int, target: int, field_count: int) -> Record:
    record = Record(allocate_object(kind, layout.RECORD_SIZE + 8 * field_count))
    record.target = target
    return record


@inline
def get_page(index: int) -> Page:
    return Page(state.pages + 32 * index + 1)


def allocate_large(size: int) -> int:
    if size > MAX_CELL_SIZE:
        reserve_bytes(size)
        page_count = (size + PAGE_SIZE - 1) // PAGE_SIZE
        address = state.heap + acquire_pages(page_count, page_count * PAGE_SIZE) * PAGE_SIZE
        memset(address, 0, page_count * PAGE_SIZE)
        return address + 1
    size_class = 17
    cell_size = 384
    while cell_size < size:  # 384, 512, 768, 1024, ...
        cell_size += cell_size // 3 if size_class & 1 else cell_size // 2
        size_class += 1
    cursors = get_state_words(layout.CURSORS_OFFSET)
    cell: int = cursors[size_class]
    if cell == get_state_words(layout.LIMITS_OFFSET)[size_class]:
        cell = find_free_run(size_class, cell_size)
    cursors[size_class] = cell + cell_size
    return cell + 1


def reserve_bytes(size: int) -> None:
    """Count `size` bytes as allocated, after a collection if the heap has doubled since the last one."""
    if state.allocated_size > MIN_COLLECTION_SIZE + state.live_size:
        spill_registers()
        collect_garbage()
    state.allocated_size += size


def acquire_pages(count: int, cell_size: int) -> int:
    """Assign `count` consecutive free pages to cells of `cell_size`, and return the index of the first."""
    while state.free_page < state.page_count and get_page(state.free_page).cell_size:
        state.free_page += 1
    first_page = end = state.free_page
    while end < first_page + count and end < state.page_count:
        end += 1
        if get_page(end - 1).cell_size:
            first_page = end
    if first_page + count > state.page_limit:
        fail(layout.OUT_OF_MEMORY)
    state.page_count = max(state.page_count, first_page + count)
    for index in range(first_page, first_page + count):
        page = get_page(index)
        page.cell_size = cell_size
        page.first_page = first_page
        page.is_swept = EMPTY_PAGE
    return first_page


def find_free_run(size_class: int, cell_size: int) -> int:
    """Return the start of the next run of free cells of `size_class`, zeroed, and store its limit."""
    reserve_bytes(0)
    limits = get_state_words(layout.LIMITS_OFFSET)
    sweep_pages = get_state_words(layout.SWEEP_OFFSET)
    page_size = PAGE_SIZE - PAGE_SIZE % cell_size
    start = limits[size_class] - state.heap if limits[size_class] else 0
    page_end = start - start % PAGE_SIZE + page_size if start % PAGE_SIZE else start
    while True:
        while start < page_end and load_byte(state.marks + (start >> 4)):
            start += cell_size
        end = start
        run_limit = min(page_end, start + MAX_RUN_SIZE)
        if start < page_end and get_page(start >> 15).is_swept == EMPTY_PAGE:
            end += (run_limit - start + cell_size - 1) // cell_size * cell_size
        while end < run_limit and not load_byte(state.marks + (end >> 4)):
            end += cell_size
        if end > start:
            break
        index: int = sweep_pages[size_class]
        while index < state.page_count and (
            get_page(index).cell_size != cell_size or get_page(index).is_swept
        ):
            index += 1
        sweep_pages[size_class] = index
        if index == state.page_count:
            index = acquire_pages(1, cell_size)
        else:
            get_page(index).is_swept = 1
        start = index * PAGE_SIZE
        page_end = start + page_size
    state.allocated_size += end - start
    limits[size_class] = state.heap + end
    return memset(state.heap + start, 0, end - start)


@inline
def mark_cell(address: int) -> None:
    offset = address - state.heap
    if is_below(offset, state.page_count * PAGE_SIZE):
        page = get_page(offset >> 15)
        cell_size = page.cell_size
        if cell_size:
            start = offset - (offset - page.first_page * PAGE_SIZE) % cell_size
            if not load_byte(state.marks + (start >> 4)):
                store_byte(state.marks + (start >> 4), 1)
                get_page(page.first_page).is_live = 1
                state.live_size += cell_size
                state.mark_stack[state.mark_count] = start
                state.mark_count += 1


def mark_roots(start: int, end: int) -> None:
    words = Words(start + 1)
    for index in range((end - start) >> 2):
        mark_cell(words[index >> 1] - 2 * (index & 1))  # an optimized loop may keep only its array's end
    state.live_size += end - start


def collect_garbage() -> None:
    memset(state.marks, 0, state.page_count * (PAGE_SIZE >> 4))
    memset(get_state_address() + layout.CURSORS_OFFSET, 0, layout.JUMP_BUFFER_OFFSET - layout.CURSORS_OFFSET)
    state.live_size = state.allocated_size = state.free_page = 0
    mark_roots(get_stack_pointer(), state.stack_base)
    mark_cell(state.imported)
    mark_cell(state.result)
    mark_cell(state.exception)
    globals_address = get_state_address() + layout.GLOBALS_OFFSET
    mark_roots(globals_address, globals_address + 8 * state.global_count)
    while state.mark_count:
        state.mark_count -= 1
        start = state.mark_stack[state.mark_count]
        words = Words(state.heap + start + 1)
        if words[0] & 0xFFFFFFFF != TEXT_HEADER:
            for index in range(get_page(start >> 15).cell_size >> 3):
                if words[index] & 1:
                    mark_cell(words[index])
    for index in range(state.page_count):
        if not get_page(get_page(index).first_page).is_live:
            get_page(index).cell_size = 0
    for index in range(state.page_count):
        get_page(index).is_live = get_page(index).is_swept = 0


@inline
def check_stack() -> None:
    """Abort if the stack is nearly full or the session was stopped, which raises `stack_limit`."""
    if get_stack_pointer() < state.stack_limit:
        fail(layout.RECURSION)
