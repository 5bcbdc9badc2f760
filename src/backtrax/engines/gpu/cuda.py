"""The CUDA back end. It needs NVIDIA's driver and `cuda-bindings`, but no CUDA toolkit."""

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from backtrax.engines.bitset_task import BitsetTask, pack_supports
from backtrax.engines.gpu.cuda_driver import Buffer, CudaError, Stream, call_driver, get_device_attribute
from backtrax.engines.gpu.cuda_kernel import (
    COUNTER_WORDS,
    KERNEL_NAME,
    MIN_COMPUTE_CAPABILITY,
    OUTPUT_SIZE,
    POP_COUNT,
    RECORD_HEADER_WORDS,
    SEARCH_COUNTS,
    STEP_COUNTS,
    KernelArguments,
    compile_ptx,
)
from backtrax.engines.gpu.device import Device
from backtrax.engines.gpu.warp import WARP_SIZE
from backtrax.engines.gpu.warp_search import GLOBAL_BYTES, MAX_LEVEL, WarpConfig
from backtrax.engines.simd.limits import MAX_VARIABLES
from backtrax.model.tables import WORD_BITS, SupportTables

MIN_BATCH_TASKS, MAX_BATCH_TASKS = 64, 16_384
OUTPUT_TASKS_PER_WARP = 32

# In metered steps: the limit of one search, and the total after which a warp takes no new task in a launch.
TASK_STEP_LIMIT = LAUNCH_STEP_LIMIT = 1 << 16
MIN_SEARCH_LEVEL = 4
"""A task at this level has at most 16^3 steps at level 2, so its search always finishes."""


def list_cuda_devices() -> list[CudaDevice]:
    """Without a working driver, return no devices. Those that are too old are left to OpenCL."""
    try:
        call_driver("cuInit", 0)
    except CudaError, RuntimeError:  # RuntimeError: the driver library is not installed
        return []
    handles = [call_driver("cuDeviceGet", index) for index in range(call_driver("cuDeviceGetCount"))]
    supported_handles = [
        handle
        for handle in handles
        if get_device_attribute(handle, "COMPUTE_CAPABILITY_MAJOR") >= MIN_COMPUTE_CAPABILITY
    ]
    return [CudaDevice(number, handle) for number, handle in enumerate(supported_handles)]


class CudaDevice(Device):
    engine, driver_name, kind, is_nvidia = "cuda", "CUDA", "gpu", True

    def __init__(self, number: int, handle: Any) -> None:
        super().__init__(number)
        self.handle, self.config = handle, WarpConfig()
        self.name = call_driver("cuDeviceGetName", 256, handle).partition(b"\0")[0].decode().strip()
        self.compute_units = get_device_attribute(handle, "MULTIPROCESSOR_COUNT")
        self.memory_bytes = call_driver("cuDeviceTotalMem", handle)
        self._context: Any = None
        self._kernel: Any = None

    def get_batch_limits(self) -> tuple[int, int]:
        return MIN_BATCH_TASKS, MAX_BATCH_TASKS

    def prepare_task(self, tables: SupportTables, task: BitsetTask) -> list[BitsetTask] | None:
        return [task] if 2 <= len(task.unassigned) <= MAX_VARIABLES else None

    def create_runner(self, tables: SupportTables, is_self_test: bool = False) -> CudaRunner:
        runner = CudaRunner(self, tables)
        if is_self_test:
            runner.search_level, runner.min_stack_size = MAX_LEVEL, 0
        return runner

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except CudaError as error:
            raise self.build_error(error) from error

    def bind_context(self) -> None:
        """Direct the calling thread's driver calls to this device."""
        with self.lock:
            if self._context is None:
                self._context = call_driver("cuDevicePrimaryCtxRetain", self.handle)
        call_driver("cuCtxSetCurrent", self._context)

    def load_kernel(self) -> Any:
        with self.lock:
            if self._kernel is None:
                module = call_driver("cuModuleLoadData", compile_ptx(self.config) + b"\0")
                self._kernel = call_driver("cuModuleGetFunction", module, KERNEL_NAME.encode())
            return self._kernel


class CudaRunner:
    """Launches the kernel until the task stack is empty. A batch finishes as a whole, or not at all."""

    def __init__(self, device: CudaDevice, tables: SupportTables) -> None:
        device.bind_context()
        self._device, self._tables, self._kernel = device, tables, device.load_kernel()
        self._block_size = WARP_SIZE * device.config.warps_per_block
        occupancy = call_driver(
            "cuOccupancyMaxActiveBlocksPerMultiprocessor", self._kernel, self._block_size, 0
        )
        self._block_count = device.compute_units * occupancy
        self._warp_count = self._block_count * device.config.warps_per_block
        self.search_level = MAX_LEVEL - 2
        self.min_stack_size = self._warp_count
        """With fewer tasks on the stack, a launch splits them to give every warp one."""

        self._stream = stream = Stream()
        self._supports, self._warp_memory, self._variables = Buffer(stream), Buffer(stream), Buffer(stream)
        self._counts, self._counters, self._stack, self._output = (Buffer(stream) for _ in range(4))
        self._supports.upload(pack_supports(tables))
        self._warp_memory.clear(self._warp_count * GLOBAL_BYTES)

    def count(self, tasks: Sequence[BitsetTask], should_stop: Callable[[], bool] = bool) -> list[int | None]:
        if not tasks:
            return []
        self._device.bind_context()
        arguments, stack_size = self._upload_tasks(tasks), len(tasks)
        while stack_size := self._launch_kernel(arguments, stack_size):
            if should_stop():
                return [None] * len(tasks)
        counts = self._counts.download_words(len(tasks))
        return [count * task.weight for count, task in zip(counts, tasks, strict=True)]

    def _upload_tasks(self, tasks: Sequence[BitsetTask]) -> KernelArguments[int]:
        levels = [len(task.unassigned) for task in tasks]
        if not 2 <= min(levels) <= max(levels) <= MAX_VARIABLES:
            raise ValueError(f"the kernel takes 2 to {MAX_VARIABLES} unassigned variables, not {set(levels)}")
        record_words = RECORD_HEADER_WORDS + max(levels)
        records = bytearray(8 * record_words * len(tasks))
        variables = bytearray(8 * MAX_VARIABLES * len(tasks))
        for index, (task, level) in enumerate(zip(tasks, levels, strict=True)):
            domains, order = self._tables.unpack_domains(task.domains), task.unassigned[::-1]
            words = index, level, *map(domains.__getitem__, order)
            struct.pack_into(f"{len(words)}Q", records, 8 * record_words * index, *words)
            struct.pack_into(f"{level}Q", variables, 8 * MAX_VARIABLES * index, *order)
        output_limit = OUTPUT_TASKS_PER_WARP * self._warp_count
        output_bytes = 8 * record_words * (output_limit + WORD_BITS * self._warp_count)
        self._stack.reserve(output_bytes)  # growing it later would wait for every stream of the device
        self._stack.upload(bytes(records))
        return KernelArguments(
            supports=self._supports.address,
            variables=self._variables.upload(bytes(variables)),
            counts=self._counts.clear(8 * len(tasks)),
            counters=0,
            stack=0,
            output=self._output.reserve(output_bytes),
            warp_memory=self._warp_memory.address,
            table_width=len(self._tables),
            is_all_different=int(self._tables.is_all_different),
            record_words=record_words,
            stack_size=0,
            output_limit=output_limit,
            search_level=0,
            task_step_limit=TASK_STEP_LIMIT,
            launch_step_limit=LAUNCH_STEP_LIMIT,
        )

    def _launch_kernel(self, arguments: KernelArguments[int], stack_size: int) -> int:
        """Process tasks from the top of the stack, push their subtasks, and return the new stack size."""
        arguments = arguments._replace(
            counters=self._counters.clear(8 * COUNTER_WORDS),
            stack=self._stack.address,
            stack_size=stack_size,
            search_level=self.search_level if stack_size >= self.min_stack_size else MIN_SEARCH_LEVEL,
        )
        parameters = tuple(arguments), (ctypes.c_uint64,) * len(arguments)
        dimensions = self._block_count, 1, 1, self._block_size, 1, 1
        call_driver("cuLaunchKernel", self._kernel, *dimensions, 0, self._stream.handle, parameters, 0)
        counters = self._counters.download_words(COUNTER_WORDS)
        self._adapt_search_level(counters[SEARCH_COUNTS:STEP_COUNTS], counters[STEP_COUNTS:])

        record_bytes, kept_size = 8 * arguments.record_words, max(stack_size - counters[POP_COUNT], 0)
        if output_size := counters[OUTPUT_SIZE]:
            self._stack.copy_from(self._output, output_size * record_bytes, offset=kept_size * record_bytes)
        return kept_size + output_size

    def _adapt_search_level(self, search_counts: Sequence[int], step_counts: Sequence[int]) -> None:
        """Large tasks amortize their setup, but a search that exceeds the step limit is wasted."""
        if not (level := max((level for level, count in enumerate(search_counts) if count), default=0)):
            return
        mean_steps = step_counts[level] / search_counts[level]
        if mean_steps > TASK_STEP_LIMIT / 3:
            self.search_level = max(level - 1, MIN_SEARCH_LEVEL)
        elif mean_steps < TASK_STEP_LIMIT / 48 and level == self.search_level:
            self.search_level = min(level + 1, MAX_LEVEL)
