"""Compiles a snapshot's code, or finds it in the cache, and loads it with the runtime."""

import ctypes
import hashlib
import marshal
import os
import sys
import threading
from functools import cache, cached_property

lazy from llvmlite import binding

from backtrax.codegen.object_code import LLVM_LOCK, CacheEntry, create_target_machine, load_object_code
from backtrax.compiler.errors import UnsupportedError, contain_internal_errors
from backtrax.compiler.interface import ENTRY_NAME, SYMBOL_PREFIX, Interface
from backtrax.compiler.snapshot import Snapshot
lazy from backtrax.compiler import translator
lazy from backtrax.compiler.elf import load_elf_object
lazy from backtrax.compiler.lowering.inference import infer_types
lazy from backtrax.compiler.lowering.program import Program

MAX_LOADED_COUNT = 1000
RUNTIME_PASSES = (
    "sroa simplify_cfg always_inliner global_dead_code_eliminate sccp instruction_combine jump_threading "
    "simplify_cfg new_gvn"
)

_executables: dict[tuple[str, bool, bool], Executable | UnsupportedError] = {}
_lock = threading.Lock()


@cache
def _hash_compiler() -> str:
    """Return a digest of this package and of CPython's version, computed once for all cache entries."""
    digest = hashlib.sha256(sys.version.encode())
    for directory, _, names in sorted(os.walk(os.path.dirname(__file__))):
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(directory, name), "rb") as file:
                digest.update(file.read())
    return digest.hexdigest()


def compile_ir(source: str, is_runtime: bool = False) -> bytes:
    """The runtime is large and has few loops, so a short pipeline makes it nearly as fast, much sooner."""
    with LLVM_LOCK:
        machine = create_target_machine((), opt=1 if is_runtime else 2)
        module = binding.parse_assembly(source)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
        builder = binding.create_pass_builder(machine, options)
        pass_manager = (
            binding.create_new_module_pass_manager() if is_runtime else builder.getModulePassManager()
        )
        for name in RUNTIME_PASSES.split() if is_runtime else ():
            getattr(pass_manager, f"add_{name}_pass")()
        pass_manager.run(module, builder)
        return bytes(machine.emit_object(module))


def _load_symbols(object_code: bytes, names: list[str], imports: dict[str, int]) -> dict[str, int]:
    """Load `object_code`, which may refer to `imports`, and return the addresses of `names`."""
    if addresses := load_elf_object(object_code, imports):
        return {name: addresses[name] for name in names}
    try:
        with LLVM_LOCK:
            for name, address in imports.items():
                binding.add_symbol(name, address)
            functions = load_object_code(object_code, dict.fromkeys(names, ""))
    except OSError as error:
        raise UnsupportedError(f"this system does not allow generated code: {error}") from None
    return {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in functions.items()}  # type: ignore[arg-type]


@cache
def load_runtime() -> dict[str, int]:
    """Return the address of each function of the runtime, by its symbol."""
    entry = CacheEntry("runtime", [], _hash_compiler())
    if cached_bytes := entry.read():
        names, object_code = marshal.loads(cached_bytes)
    else:
        names = [SYMBOL_PREFIX + function.__name__ for function in translator.list_exported_functions()]
        object_code = compile_ir(translator.translate_runtime(), is_runtime=True)
        entry.write(marshal.dumps((names, object_code)))
    return _load_symbols(object_code, names, {})


class Executable:
    """The code for all snapshots with one signature. LLVM is not loaded until `address` is read."""

    def __init__(self, snapshot: Snapshot, signature: str, writes_back: bool, is_wide: bool) -> None:
        self._entry = CacheEntry("program", [], (_hash_compiler(), signature, writes_back, is_wide))
        self._program: Program | None = None
        if cached_bytes := self._entry.read():
            fields, self._object_code = marshal.loads(cached_bytes)
            self.interface = Interface(*fields)
        else:
            self._program = Program(snapshot, writes_back, is_wide)
            self.interface = infer_types(self._program)

    @property
    def is_compiled(self) -> bool:
        return self._program is None

    @cached_property
    def address(self) -> int:
        with _lock, contain_internal_errors():
            if self._program:
                self._object_code = compile_ir(self._program.render())
                self._entry.write(marshal.dumps((tuple(self.interface), self._object_code)))
                self._program = None
            return _load_symbols(self._object_code, [ENTRY_NAME], load_runtime())[ENTRY_NAME]


def get_executable(snapshot: Snapshot, writes_back: bool, is_wide: bool = False) -> Executable:
    """Raise `UnsupportedError` if the code of `snapshot` cannot be compiled. See `Program` for the flags."""
    if sys.platform == "win32":
        raise UnsupportedError("the compiler does not support Windows")
    key = snapshot.signature, writes_back, is_wide
    if key not in _executables:
        if len(_executables) >= MAX_LOADED_COUNT:
            raise UnsupportedError(f"this process has already compiled {MAX_LOADED_COUNT} programs")
        try:
            with contain_internal_errors():
                _executables[key] = Executable(snapshot, *key)
        except UnsupportedError as error:
            _executables[key] = UnsupportedError(error.reason, error.line)
            raise
    executable = _executables[key]
    if isinstance(executable, UnsupportedError):
        raise UnsupportedError(executable.reason, executable.line)
    return executable
