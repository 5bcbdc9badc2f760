"""Emits the code that sorts a listing kernel's solutions and writes them as records."""

from typing import Any

from backtrax.codegen.builder import POINTER, U8, U32, U64, FunctionBuilder, Pointer, Value
from backtrax.engines.simd.layout import RADIX, SOLUTION_COLUMN_WORDS, Layout, Workspace


def emit_extraction(module: Any, layout: Layout) -> None:
    """Emit `extract(workspace, records, record_size, variables)`.

    A record has one byte per variable of the tables. This writes the bytes of the task's unassigned
    `variables`, which are ordered by level.
    """
    builder = FunctionBuilder(module, "extract", [POINTER, POINTER, U64, POINTER])
    workspace, records = (
        Workspace(builder.get_pointer_argument(0, U8), layout),
        builder.get_pointer_argument(1, U8),
    )
    record_size, variables = builder.get_argument(2), builder.get_pointer_argument(3, U64)
    solution_count, digit_count = workspace.sizes[0], workspace.root_level.load()

    def get_path_bytes(byte: Value) -> Pointer:
        """That byte of every solution's path, at a stride of 2."""
        return (workspace.pool + (byte >> 1) * SOLUTION_COLUMN_WORDS).cast(U8) + (byte & 1)

    def get_order(sorted_bytes: Value) -> Pointer:
        return workspace.sort_buffer + (sorted_bytes & 1) * SOLUTION_COLUMN_WORDS + RADIX

    # A least-significant-byte-first radix sort of the solution indexes.
    byte_count = digit_count + 1 >> 1
    with builder.for_(0, solution_count) as index:
        get_order(builder.to_value(0))[index] = index.cast(U32)
    with builder.for_(0, byte_count) as byte:
        _emit_counting_sort(
            get_path_bytes(byte), solution_count, get_order(byte), get_order(byte + 1), workspace.sort_buffer
        )

    with builder.for_(0, digit_count) as digit:
        keys, shift = get_path_bytes(digit >> 1), ((digit & 1) * 4).cast(U8)
        values, column, order = (
            workspace.get_values(digit + 1),
            records + variables[digit],
            get_order(byte_count),
        )
        with builder.for_(0, solution_count) as index:
            column[index * record_size] = values[keys[order[index] * 2] >> shift & 15]
    builder.return_(0)


def _emit_counting_sort(
    keys: Pointer, count: Value, source: Pointer, output: Pointer, offsets: Pointer
) -> None:
    """Stably sort `count` indexes from `source` into `output` by `keys[2 * index]`."""
    builder = count.builder
    with builder.for_(0, RADIX) as key:
        offsets[key] = 0
    with builder.for_(0, count) as index:
        (offsets + keys[index * 2]).increment()
    prefix_sum = builder.declare_local(0, U32)
    with builder.for_(0, RADIX) as key:
        bucket_size, offsets[key] = offsets[key], prefix_sum.load()
        prefix_sum.increment(bucket_size)
    with builder.for_(0, count) as index:
        solution = source[index]
        bucket = offsets + keys[solution * 2]
        offset = bucket.load()
        output[offset] = solution
        bucket.store(offset + 1)
