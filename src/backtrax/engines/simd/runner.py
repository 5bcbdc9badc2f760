"""Counts and lists tasks on the SIMD kernel."""

import ctypes
import struct
from collections.abc import Iterator
from typing import Any

from backtrax.codegen.object_code import NativeFunctions
from backtrax.engines.bitset_task import BitsetTask, pack_supports
from backtrax.engines.simd.compiler import compile_functions
from backtrax.engines.simd.extraction import emit_extraction
from backtrax.engines.simd.kernel import SearchEmitter
from backtrax.engines.simd.layout import NEXT_LEVEL, SIZES, KernelMode, Layout
from backtrax.engines.simd.limits import MAX_LISTED_SOLUTIONS, MAX_VARIABLES, TaskShape
from backtrax.engines.simd.setup import emit_setup
from backtrax.engines.simd.targets.base import Target
from backtrax.model.tables import SupportTables
from backtrax.util.memory import allocate_private_memory

STEP_LIMIT = 320_000
"""The step limit of one call, which takes 1 to 20 ms on any target."""


def emit_kernel(module: Any, target: Target, mode: KernelMode) -> None:
    layout = Layout(mode)
    emit_setup(module, layout)
    SearchEmitter(module, target, layout).emit_search()
    if mode.listing:
        emit_extraction(module, layout)


class SimdProgram:
    """A compiled kernel and its support tables. Threads share it, each through its own `SimdRunner`."""

    def __init__(
        self,
        tables: SupportTables,
        target: Target,
        mode: KernelMode,
        functions: NativeFunctions | None = None,
    ) -> None:
        if not 2 <= mode.depth <= MAX_VARIABLES:
            raise ValueError(f"mode.depth must be from 2 to {MAX_VARIABLES}, not {mode.depth}")
        self.tables, self.target, self.layout, self.supports = (
            tables,
            target,
            Layout(mode),
            pack_supports(tables),
        )
        self.functions = functions or compile_functions(target, emit_kernel, target, mode)
        self.step_limit = STEP_LIMIT
        self.root_offsets = {level: self.layout.get_columns(level)[0] for level in range(2, mode.depth + 1)}


class SimdRunner:
    def __init__(self, program: SimdProgram) -> None:
        self._program, self._functions = program, program.functions
        memory = allocate_private_memory(program.layout.size)
        self._workspace = (ctypes.c_uint64 * (len(memory) // 8)).from_buffer(memory)

    def count(self, task: BitsetTask, shape: TaskShape) -> Iterator[int]:
        """Yield partial counts, one per call of the kernel. Their sum is the task's unweighted count."""
        self._start_task(task, shape)
        while not self._is_finished:
            yield self._functions["search"](self._workspace, self._program.step_limit)

    def list(self, task: BitsetTask, shape: TaskShape) -> tuple[bytes | None, float]:
        """Return the task's solutions, sorted by its unassigned variables, and the fraction of a limit used.

        A solution is one byte per variable. None means that the task exceeds the step limit or
        `MAX_LISTED_SOLUTIONS`, and must be split.
        """
        self._start_task(task, shape)
        tables, step_limit = self._program.tables, self._program.step_limit
        step_count = self._functions["search"](self._workspace, step_limit)
        solution_count = self._workspace[SIZES // 8]
        if not self._is_finished or solution_count > MAX_LISTED_SOLUTIONS:
            return None, 1.0
        template = bytes(max(domain.bit_length() - 1, 0) for domain in tables.unpack_domains(task.domains))
        records = ctypes.create_string_buffer(template * solution_count, len(template) * solution_count)
        self._functions["extract"](
            self._workspace, records, len(template), _pack_words(*task.unassigned[::-1])
        )
        return records.raw, max(solution_count / MAX_LISTED_SOLUTIONS, step_count / step_limit)

    @property
    def _is_finished(self) -> bool:
        return bool(self._workspace[NEXT_LEVEL // 8] < self._program.layout.last_level)

    def _start_task(self, task: BitsetTask, shape: TaskShape) -> None:
        program, root_level = self._program, len(task.unassigned)
        shape.validate(program.layout.depth)
        shared_values = shape.get_shared_values(program.tables)
        header = len(program.tables), root_level, program.root_offsets[root_level], shared_values
        words = _pack_words(*header, *task.unassigned[::-1], *shape.domains[::-1])
        self._functions["setup"](self._workspace, program.supports, words)


def _pack_words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)
