"""A CUDA driver without a GPU. It runs the kernel's own LLVM IR on the CPU, with a coroutine for each lane.

Lanes switch at every warp-level intrinsic, through glibc's `swapcontext`. Warps run one after another.
"""

import ctypes
import threading
from functools import cache

from cuda.bindings import driver
from llvmlite import ir

from backtrax.codegen.builder import BOOL, POINTER, U32, U64, VOID, FunctionBuilder
from backtrax.codegen.object_code import LLVM_LOCK, create_target_machine, load_object_code, optimize_module
from backtrax.engines.gpu.cuda_kernel import KERNEL_NAME, KernelArguments, build_module
from backtrax.engines.gpu.warp import WARP_SIZE

CONTEXT_BYTES, STACK_BYTES = 8192, 1 << 16
CONTEXT_LINK, CONTEXT_STACK, CONTEXT_STACK_SIZE = 1, 2, 4  # word indexes in glibc's ucontext_t
LANE, WARP, BLOCK, ARGUMENTS = range(4)  # word indexes in the emulator's state

_launch_lock = threading.Lock()  # the emulator's state is global


def _emit_runtime(module):
    """Emit each intrinsic with the prefix `emulated`, and `run_warp(warp, block, *arguments)`."""
    argument_count = len(KernelArguments._fields)

    def define_function(name, parameters, result_type):
        builder = FunctionBuilder(module, name, parameters, result_type)
        return builder, builder.declare_global("state", 8 * (ARGUMENTS + argument_count)).cast(U64)

    def get_context(builder, index):
        return builder.declare_global("contexts", (WARP_SIZE + 1) * CONTEXT_BYTES) + index * CONTEXT_BYTES

    def exchange(builder, state, value):
        """Return every lane's `value`. A lane alternates between two buffers, as it may be a call ahead."""
        lane, parities = state[LANE], builder.declare_global("parities", WARP_SIZE)
        parities[lane] = parity = ~parities[lane] & 1
        values = builder.declare_global("values", 8 * WARP_SIZE).cast(U32) + parity * WARP_SIZE
        values[lane] = value
        builder.call("swapcontext", U32, get_context(builder, lane), get_context(builder, lane + 1 & 31))
        state[LANE] = lane
        return values

    for name, read in {
        "laneid": lambda state: state[LANE],
        "tid.x": lambda state: state[WARP] * WARP_SIZE + state[LANE],
        "ctaid.x": lambda state: state[BLOCK],
    }.items():
        builder, state = define_function(f"emulated.read.ptx.sreg.{name}", [], U32)
        builder.return_(read(state).cast(U32))

    builder, _ = define_function("emulated.zext.clamp", [U32, U32], U32)
    builder.return_(builder.get_argument(0) & (builder.to_value(1, U32) << builder.get_argument(1)) - 1)

    builder, state = define_function("emulated.vote.ballot.sync", [U32, BOOL], U32)
    votes = exchange(builder, state, builder.get_argument(1).cast(U32))
    builder.return_(votes.load(ir.VectorType(U32, WARP_SIZE)).not_equals(0).bitcast(U32))

    builder, state = define_function("emulated.shfl.sync.idx.i32", [U32] * 4, U32)
    builder.return_(exchange(builder, state, builder.get_argument(1))[builder.get_argument(2)])

    builder, state = define_function("emulated.bar.warp.sync", [U32], VOID)
    exchange(builder, state, 0)
    builder.ir.ret_void()

    lane_main, state = define_function("run_lane", [U32], U32)
    state[LANE] = lane_main.get_argument(0).cast(U64)
    lane_main.call(KERNEL_NAME, VOID, *(state[ARGUMENTS + index] for index in range(argument_count)))
    lane_main.return_(0)

    builder, state = define_function("run_warp", [U64] * (2 + argument_count), U64)
    for index in range(2 + argument_count):
        state[WARP + index] = builder.get_argument(index)
    stacks = builder.declare_global("stacks", WARP_SIZE * STACK_BYTES)
    make_context = ir.Function(
        module, ir.FunctionType(VOID, [POINTER, POINTER, U32], var_arg=True), "makecontext"
    )
    with builder.for_(0, WARP_SIZE) as lane:
        context = get_context(builder, lane)
        builder.call("getcontext", U32, context)
        for index, pointer in (
            (CONTEXT_LINK, context + CONTEXT_BYTES),
            (CONTEXT_STACK, stacks + lane * STACK_BYTES),
        ):
            builder.ir.store(pointer.raw, (context.cast(U64) + index).raw)
        context.cast(U64)[CONTEXT_STACK_SIZE] = STACK_BYTES
        builder.ir.call(make_context, [context.raw, lane_main.function, U32(1), lane.cast(U32).raw])
    builder.call("swapcontext", U32, get_context(builder, WARP_SIZE), get_context(builder, 0))
    builder.return_(0)


@cache
def load_emulated_kernel(config):
    kernel, runtime = build_module(config), ir.Module()
    del kernel.namedmetadata["nvvm.annotations"]
    _emit_runtime(runtime)
    with LLVM_LOCK:
        machine = create_target_machine((), opt=1)
        module = optimize_module(str(kernel).replace("llvm.nvvm.", "emulated."), machine)
        module.link_in(optimize_module(runtime, machine))
        signature = "n" * (2 + len(KernelArguments._fields))
        return load_object_code(machine.emit_object(module), {"run_warp": signature})["run_warp"]


class EmulatedDriver:
    """Replaces `cuda.bindings.driver`. New memory holds garbage, and copies are bounds-checked."""

    SUCCESS = driver.CUresult.CUDA_SUCCESS

    def __init__(self, config, device_count=1):
        self.config, self.allocations, self.launch_count = config, {}, 0
        self._constant_results = {
            "cuDeviceGetCount": device_count,
            "cuDeviceGetName": b"Emulated GPU\0\0",
            "cuDeviceTotalMem": 10**9,
            "cuOccupancyMaxActiveBlocksPerMultiprocessor": 1,
        }

    def __getattr__(self, name):
        """Enumerations are those of the real driver, and its other functions succeed."""
        if isinstance(member := getattr(driver, name), type):
            return member
        return lambda *arguments: (self.SUCCESS, self._constant_results.get(name, 1))

    def cuDeviceGetAttribute(self, attribute, handle):
        return self.SUCCESS, 2 if attribute.name.endswith("MULTIPROCESSOR_COUNT") else 9

    def cuMemAlloc(self, size):
        buffer = ctypes.create_string_buffer(b"\xa5" * size, size)
        self.allocations[ctypes.addressof(buffer)] = buffer
        return self.SUCCESS, ctypes.addressof(buffer)

    def cuMemFree(self, address):
        del self.allocations[address]
        return (self.SUCCESS,)

    def get_memory(self, address, size):
        for start, buffer in list(self.allocations.items()):
            if start <= address <= address + size <= start + len(buffer):
                return memoryview(buffer).cast("B")[address - start :][:size]
        raise IndexError(f"{size} bytes at {address:#x} are not allocated")

    def cuMemcpyHtoDAsync(self, destination, source, size, stream):
        self.get_memory(destination, size)[:] = source
        return (self.SUCCESS,)

    def cuMemcpyDtoDAsync(self, destination, source, size, stream):
        return self.cuMemcpyHtoDAsync(destination, self.get_memory(source, size), size, stream)

    def cuMemsetD8Async(self, destination, byte, size, stream):
        return self.cuMemcpyHtoDAsync(destination, bytes([byte]) * size, size, stream)

    def cuMemcpyDtoHAsync(self, destination, source, size, stream):
        memoryview(destination).cast("B")[:] = self.get_memory(source, size)
        return (self.SUCCESS,)

    def cuLaunchKernel(self, kernel, block_count, *arguments):
        _, _, block_size, _, _, _, _, (values, _), _ = arguments
        with _launch_lock:
            self.launch_count += 1
            for block in range(block_count):
                for warp in range(block_size // WARP_SIZE):
                    load_emulated_kernel(self.config)(warp, block, *values)
        return (self.SUCCESS,)
