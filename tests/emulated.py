"""Runs kernels for instruction sets that this CPU lacks, behind the same interface as native functions.

AVX-512 kernels run with scalar loops in place of their intrinsics.

Arm code runs under QEMU, in a small server that reads a request, calls the function that it names, and writes
the request back. A request is a header of 64-bit words (the function index, the data size, and the arguments)
followed by the data. A pointer argument is an offset into the data.
"""

import ctypes
import os
import shutil
import struct
import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial

import pytest
from llvmlite import binding, ir

from backtrax.codegen.builder import BOOL, POINTER, U8, U16, U32, U64, FunctionBuilder, Value, VectorType
from backtrax.codegen.object_code import create_target_machine, load_object_code, optimize_module
from backtrax.engines.simd.compiler import get_signatures
from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu

QEMU, ASSEMBLER, LINKER = "qemu-aarch64", "aarch64-linux-gnu-as", "aarch64-linux-gnu-ld"
HEADER = struct.Struct("<16Q")
READ, WRITE, EXIT = 63, 64, 93  # Linux system call numbers


@contextmanager
def emulate_if_unsupported(target, directory_factory):
    """Yield a function like `compile_functions`, which returns None if this CPU supports `target`."""
    missing_features = detect_cpu().find_missing_features(target)
    if missing_features and target.name == "avx2":
        pytest.skip(f"this CPU lacks {missing_features}")

    @cache
    def load_functions(emit, *arguments):
        if not missing_features:
            return None
        if target.name == "avx512":
            return load_emulated_avx512_functions(emit, *arguments)
        functions = EmulatedArmFunctions(directory_factory.mktemp("arm"), emit, *arguments)
        return servers.enter_context(closing(functions))

    with ExitStack() as servers:
        yield load_functions


def emit_avx512_assembly(emit, *arguments):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target, module = TARGETS["avx512"], ir.Module()
    emit(module, target, *arguments)
    features = ",".join(f"+{name}" for name in target.features)
    machine = binding.Target.from_triple("x86_64-unknown-linux-gnu").create_target_machine(
        "", features, opt=1
    )
    return machine.emit_assembly(optimize_module(module, machine))


def load_emulated_avx512_functions(emit, *arguments):
    module, intrinsics = ir.Module(), ir.Module()
    emit(module, *arguments)
    words, octets = VectorType(U16, 32), VectorType(U8, 64)

    builder = FunctionBuilder(intrinsics, "emulated.permvar.hi.512", [words, words], words)
    table, indexes, result = (builder.declare_local(builder.get_argument(i)).cast(U16) for i in (0, 1, 0))
    with builder.for_(0, 32) as lane:
        result[lane] = table[indexes[lane] & 31]
    builder.return_(result.load(words))

    builder = FunctionBuilder(intrinsics, "emulated.pshuf.b.512", [octets, octets], octets)
    table, indexes, result = (builder.declare_local(builder.get_argument(i)).cast(U8) for i in (0, 1, 0))
    with builder.for_(0, 64) as lane:
        result[lane] = (indexes[lane] < 128).select(table[lane & 48 | indexes[lane].cast(U64) & 15], 0)
    builder.return_(result.load(octets))

    for name, element in ("compress", U16), ("expand", U16), ("compress", U32):
        vector = VectorType(element, lane_count := 512 // element.width)
        parameters = [vector, vector, VectorType(BOOL, lane_count)]
        builder = FunctionBuilder(
            intrinsics, f"emulated.mask.{name}.v{lane_count}{element}", parameters, vector
        )
        source, result = (builder.declare_local(builder.get_argument(i)).cast(element) for i in (0, 1))
        bitmask = builder.get_argument(2).to_bitmask()
        with builder.for_(0, lane_count) as lane, builder.if_((bitmask >> lane & 1).equals(1)):
            rank = (bitmask & (builder.to_value(1) << lane) - 1).popcount()
            result[rank if name == "compress" else lane] = source[lane if name == "compress" else rank]
        builder.return_(result.load(vector))

    machine = create_target_machine((), opt=0)
    linked = optimize_module(str(module).replace("llvm.x86.avx512.", "emulated."), machine)
    linked.link_in(optimize_module(intrinsics, machine))
    return load_object_code(machine.emit_object(linked), get_signatures(module))


class EmulatedArmFunctions(dict):
    def __init__(self, directory, emit, *arguments):
        if not all(map(shutil.which, (QEMU, ASSEMBLER, LINKER))):
            report = pytest.fail if os.environ.get("CI") else pytest.skip
            report("needs Debian's qemu-user and binutils-aarch64-linux-gnu")
        module = ir.Module()
        emit(module, *arguments)
        functions = [function for function in module.functions if function.blocks]
        _emit_server(module, functions)

        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
        target = binding.Target.from_triple("aarch64-unknown-linux-gnu")
        machine = target.create_target_machine(opt=1, codemodel="default")
        (directory / "code.o").write_bytes(machine.emit_object(optimize_module(module, machine)))
        (directory / "syscall.s").write_text(".globl syscall\nsyscall: mov x8, x3\nsvc #0\nret\n")
        subprocess.run([ASSEMBLER, "syscall.s", "-o", "syscall.o"], cwd=directory, check=True)
        subprocess.run([LINKER, "code.o", "syscall.o", "-o", "server"], cwd=directory, check=True)
        self.server = subprocess.Popen(
            [QEMU, directory / "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        for index, function in enumerate(functions):
            self[function.name] = partial(self.call_function, index)

    def call_function(self, index, *arguments):
        data, words = bytearray(), []
        for argument in arguments:
            words.append(argument if isinstance(argument, int) else len(data))
            if not isinstance(argument, int):
                data += bytes(argument) + bytes(-len(bytes(argument)) % 64)
        self.server.stdin.write(HEADER.pack(index, len(data), *words, *[0] * (14 - len(words))) + data)
        self.server.stdin.flush()
        result = HEADER.unpack(self.server.stdout.read(HEADER.size))[0]
        data = self.server.stdout.read(len(data))
        for argument, offset in zip(arguments, words, strict=True):
            if isinstance(argument, ctypes.Array):
                ctypes.memmove(argument, data[offset:], ctypes.sizeof(argument))
        return result

    def close(self):
        self.server.communicate()


def _emit_server(module, functions):
    builder = FunctionBuilder(module, "_start", [])
    memory = builder.declare_global("memory", 1 << 26)
    header, data = memory.cast(U64), memory + HEADER.size

    def emit_system_call(number, descriptor, buffer, size):
        descriptor, size, number = map(builder.to_value, (descriptor, size, number))
        return builder.call("syscall", U64, descriptor, buffer, size, number)

    def emit_transfer(number, descriptor, buffer, size):
        offset = builder.declare_local(0)
        with builder.while_(lambda: offset.load() < size):
            remaining = builder.to_value(size) - offset.load()
            transferred = emit_system_call(number, descriptor, buffer.cast(U8) + offset.load(), remaining)
            with builder.if_(transferred - 1 >= 1 << 62):  # end of file, or an error
                emit_system_call(EXIT, 0, buffer, 0)
            offset.increment(transferred)

    def emit_call(index):
        arguments = [
            (data + header[2 + i] if parameter.type == POINTER else header[2 + i]).raw
            for i, parameter in enumerate(functions[index].args)
        ]
        header[0] = Value(builder, builder.ir.call(functions[index], arguments))

    with builder.while_(lambda: header[15].equals(0)):
        emit_transfer(READ, 0, header, HEADER.size)
        emit_transfer(READ, 0, data, header[1])
        builder.switch(header[0], range(len(functions)), emit_call)
        emit_transfer(WRITE, 1, header, header[1] + HEADER.size)
    builder.return_(0)
