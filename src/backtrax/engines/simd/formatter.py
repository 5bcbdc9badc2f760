"""Formats a batch of solutions as text in machine code. Python would take far longer than the search."""

import ctypes
from collections.abc import Sequence
from typing import Any

from backtrax.codegen.builder import POINTER, U8, U32, U64, FunctionBuilder, VectorType
from backtrax.engines.simd.compiler import compile_functions
from backtrax.engines.simd.targets.selection import select_target
from backtrax.model.tables import WORD_BITS

CHUNK_BYTES = 16


class SolutionFormatter:
    """`tokens[variable][value]` is the text of one assignment. A solution's text is their concatenation."""

    def __init__(self, tokens: Sequence[Sequence[bytes]]) -> None:
        self._record_size = len(tokens)
        self.max_solution_bytes = sum(max(map(len, row), default=0) for row in tokens)
        self._text = b"".join(token for row in tokens for token in row) + bytes(CHUNK_BYTES)
        self._spans = (ctypes.c_uint32 * (2 * WORD_BITS * len(tokens)))()
        start = 0
        for variable, row in enumerate(tokens):
            for value, token in enumerate(row):
                index = 2 * (WORD_BITS * variable + value)
                self._spans[index : index + 2] = [start, len(token)]
                start += len(token)
        self._output = ctypes.create_string_buffer(0)
        self._format = compile_functions(select_target(), emit_formatter)["format"]

    def format_records(self, records: bytes) -> memoryview:
        """The result is valid until the next call."""
        capacity = len(records) // self._record_size * self.max_solution_bytes + CHUNK_BYTES
        if len(self._output) < capacity:
            self._output = ctypes.create_string_buffer(capacity)
        size = self._format(self._output, records, self._spans, self._text, len(records), self._record_size)
        return memoryview(self._output).cast("B")[:size]


def emit_formatter(module: Any) -> None:
    """Emit `format(output, records, spans, text, records_size, record_size)`. It returns the output size."""
    builder = FunctionBuilder(module, "format", [POINTER] * 4 + [U64] * 2)
    output, records, spans, text = map(builder.get_pointer_argument, range(4), [U8, U8, U32, U8])
    records_size, record_size = builder.get_argument(4), builder.get_argument(5)
    record_offset, output_size = builder.declare_local(0), builder.declare_local(0)
    with builder.while_(lambda: record_offset.load() < records_size):
        with builder.for_(0, record_size) as variable:
            span = spans + (variable * WORD_BITS + records[record_offset.load() + variable].cast(U64)) * 2
            token, length, destination = text + span[0], span[1].cast(U64), output + output_size.load()
            with builder.for_(0, length, CHUNK_BYTES) as offset:  # the next token overwrites any excess
                (destination + offset).store((token + offset).load(VectorType(U8, CHUNK_BYTES)))
            output_size.increment(length)
        record_offset.increment(record_size)
    builder.return_(output_size.load())
