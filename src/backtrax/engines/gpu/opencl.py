"""The OpenCL back end. It needs PyOpenCL and a driver."""

import os
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import numpy as np
lazy import pyopencl as cl

from backtrax.engines.bitset_task import BitsetTask, pack_supports
from backtrax.engines.gpu.device import Device
from backtrax.engines.gpu.opencl_source import (
    MAX_VARIABLES,
    PHASE_STEPS,
    TASK_WORDS,
    WorkGroupConfig,
    build_source,
)
from backtrax.engines.simd.limits import TaskShape, split_to_fit_kernel
from backtrax.model.tables import SupportTables

# Read when PyOpenCL is imported. Its cache fails without a writable directory, and drivers have their own.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")

LAUNCH_SECONDS = 0.02
MAX_STEP_LIMIT = 1 << 16
MIN_TASKS_PER_GROUP, MAX_TASKS_PER_GROUP = 4, 64
NVIDIA_VENDOR_ID = 0x10DE


def list_opencl_devices(first_number: int) -> list[OpenClDevice]:
    handles = []
    with suppress(cl.Error):  # no driver
        for platform in cl.get_platforms():
            with suppress(cl.Error):  # a driver without a device must not hide the other drivers
                handles += platform.get_devices()
    return [OpenClDevice(number, handle) for number, handle in enumerate(handles, first_number)]


class OpenClDevice(Device):
    engine = "opencl"

    def __init__(self, number: int, handle: Any) -> None:
        super().__init__(number)
        self.handle, self.name, self.driver_name = handle, handle.name.strip(), handle.platform.name.strip()
        is_gpu, is_cpu = handle.type & cl.device_type.GPU, handle.type & cl.device_type.CPU
        self.kind = "gpu" if is_gpu else "cpu" if is_cpu else "other"
        self.is_nvidia = handle.vendor_id == NVIDIA_VENDOR_ID
        self.compute_units, self.memory_bytes = handle.max_compute_units, handle.global_mem_size
        self.config = WorkGroupConfig(16, 12, 1) if self.kind == "cpu" else WorkGroupConfig(128, 12, 8)
        self.step_limit = 4 * PHASE_STEPS
        """Of a lane in one launch. The device's queues share it, so that none starves another."""

        self._program: Any = None

    def get_batch_limits(self) -> tuple[int, int]:
        return MIN_TASKS_PER_GROUP * self.work_group_count, MAX_TASKS_PER_GROUP * self.work_group_count

    def prepare_task(self, tables: SupportTables, task: BitsetTask) -> list[BitsetTask] | None:
        return split_to_fit_kernel(tables, task, MAX_VARIABLES)

    def create_runner(self, tables: SupportTables, is_self_test: bool = False) -> OpenClRunner:
        return OpenClRunner(self, tables)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            raise self.build_error(error) from error

    @property
    def work_group_count(self) -> int:
        """Enough to fill the device, within an eighth of its memory."""
        memory_limit = min(self.memory_bytes // 8, self.handle.max_mem_alloc_size)
        return int(
            max(
                1,
                min(
                    self.compute_units * self.config.groups_per_unit, memory_limit // self.config.global_bytes
                ),
            )
        )

    def build_program(self) -> Any:
        """Halve `config.lane_count` until both the device and the compiled kernel allow it."""
        with self.lock:
            while self._program is None:
                lane_count, handle = self.config.lane_count, self.handle
                fits_device = (
                    lane_count <= handle.max_work_group_size
                    and self.config.local_bytes <= handle.local_mem_size
                )
                if fits_device or lane_count == 1:
                    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                        program = cl.Program(cl.Context([handle]), build_source(self.config)).build(["-w"])
                    if lane_count <= max(1, self.get_work_group_limit(program)):
                        self._program = program
                        break
                self.config = self.config._replace(lane_count=lane_count // 2)
            return self._program

    def get_work_group_limit(self, program: Any) -> int:
        """The kernel's register use can make this lower than the device's limit."""
        kernel = cl.Kernel(program, "count")
        return int(kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self.handle))


class OpenClRunner:
    def __init__(self, device: OpenClDevice, tables: SupportTables) -> None:
        self._device, self._tables, program = device, tables, device.build_program()
        self._context = program.get_info(cl.program_info.CONTEXT)
        self._kernel, self._commands = cl.Kernel(program, "count"), cl.CommandQueue(self._context)
        self._group_count = device.work_group_count
        state_bytes = self._group_count * device.config.global_bytes
        self._global_states = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, state_bytes)
        self._supports = self._upload(pack_supports(tables))

    def count(self, tasks: Sequence[BitsetTask], should_stop: Callable[[], bool] = bool) -> list[int | None]:
        if not tasks:
            return []
        queue, results = np.zeros(2, np.uint32), np.zeros((len(tasks), 2), np.uint64)
        task_buffer = self._upload(b"".join(map(self._pack_task, tasks)))
        queue_buffer, result_buffer = self._upload(queue), self._upload(results)
        arguments: list[Any] = [
            self._supports,
            np.uint32(len(self._tables)),
            task_buffer,
            np.uint32(len(tasks)),
        ]
        arguments += [queue_buffer, result_buffer, self._global_states]
        lane_count, is_resuming = self._device.config.lane_count, False
        global_size = min(self._group_count, len(tasks)) * lane_count
        while queue[1] < len(tasks) and not (is_resuming and should_stop()):
            self._kernel.set_args(*arguments, np.uint32(is_resuming), np.uint32(self._device.step_limit))
            start_time, is_resuming = monotonic(), True
            cl.enqueue_nd_range_kernel(self._commands, self._kernel, (global_size,), (lane_count,))
            cl.enqueue_copy(self._commands, queue, queue_buffer)
            self._adapt_step_limit(monotonic() - start_time, len(tasks) - int(queue[1]) >= self._group_count)
        cl.enqueue_copy(self._commands, results, result_buffer)
        return [
            count * task.weight if is_complete else None
            for task, (count, is_complete) in zip(tasks, results.tolist(), strict=True)
        ]

    def _adapt_step_limit(self, seconds: float, was_saturated: bool) -> None:
        """A launch that left part of the device idle does not predict the duration of a saturated one."""
        if was_saturated or seconds > 8 * LAUNCH_SECONDS:
            factor = max(0.5, min(LAUNCH_SECONDS / max(seconds, 1e-6), 2))
            self._device.step_limit = max(
                PHASE_STEPS, min(int(self._device.step_limit * factor), MAX_STEP_LIMIT)
            )

    def _pack_task(self, task: BitsetTask) -> bytes:
        shape = TaskShape.from_task(self._tables, task)
        shape.validate(MAX_VARIABLES)
        words, end = [0] * TASK_WORDS, 2 + 2 * len(shape.domains)
        words[:2] = len(shape.domains), shape.get_shared_values(self._tables)
        words[2:end:2], words[3:end:2] = task.unassigned[::-1], shape.domains[::-1]
        return struct.pack(f"{TASK_WORDS}Q", *words)

    def _upload(self, data: Any) -> cl.Buffer:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
