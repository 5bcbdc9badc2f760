"""Compiles, caches and loads object code. A cache lookup does not load LLVM."""

import ctypes
import hashlib
import os
import platform
import stat
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
lazy from llvmlite import binding
lazy from platformdirs import user_cache_path

type NativeFunctions = Mapping[str, Callable[..., int]]
"""Functions by name. Each takes integers, `bytes` and ctypes arrays, and releases the GIL."""

CACHE_VARIABLE = "BACKTRAX_CACHE"
DIGEST_BYTES = 32

LLVM_LOCK = threading.RLock()
_execution_engines: list[Any] = []  # loaded code is freed with its execution engine

if sys.platform != "win32":  # a child forked during another thread's compilation would inherit a held lock
    os.register_at_fork(
        before=LLVM_LOCK.acquire, after_in_parent=LLVM_LOCK.release, after_in_child=LLVM_LOCK.release
    )


class CacheEntry:
    """A cache file, keyed by `settings` and by the contents of `sources` (files, or directories of modules).

    Without a writable cache directory, `write` does nothing and `read` returns None.
    """

    def __init__(self, name: str, sources: Iterable[Path], settings: object) -> None:
        self._key = hashlib.sha256(
            repr((llvmlite.__version__, sys.platform, platform.machine(), sys.maxsize, settings)).encode()
        )
        for source in sources:
            for file in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
                self._key.update(file.read_bytes())
        self._path: Path | None = None
        with suppress(RuntimeError):  # no home directory
            directory = os.environ.get(CACHE_VARIABLE) or user_cache_path("backtrax", appauthor=False)
            self._path = Path(directory, f"{name}-{self._key.hexdigest()[:24]}").absolute()

    def read(self) -> bytes | None:
        """Return the cached data, or None if it is missing, corrupt, or writable by another user."""
        with suppress(OSError):
            if self._path and self._path.is_file():
                with self._path.open("rb") as stream:
                    if _is_trusted(os.fstat(stream.fileno())):
                        digest, payload = stream.read(DIGEST_BYTES), stream.read()
                        return payload if digest == self._compute_digest(payload) else None
        return None

    def write(self, data: bytes) -> None:
        """Replace the entry with a new private file. A concurrent reader rejects it until it is complete."""
        with suppress(OSError):
            if self._path:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.unlink(missing_ok=True)
                with open(self._path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
                    stream.write(self._compute_digest(data) + data)

    def _compute_digest(self, data: bytes) -> bytes:
        """The digest covers the key too, so an entry is invalid under any other file name."""
        return hashlib.sha256(self._key.digest() + data).digest()


def _is_trusted(status: os.stat_result) -> bool:
    """Return whether only the current user and root can have written the file."""
    if sys.platform == "win32":  # no POSIX owner; the default cache directory has a per-user ACL
        return True
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def create_target_machine(features: Iterable[str], opt: int) -> Any:
    """Return an LLVM target machine for the host architecture, with the given CPU `features` enabled."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine("", ",".join(f"+{name}" for name in features), opt=opt, jit=True)


def optimize_module(module: object, machine: Any) -> Any:
    """Parse `module` and promote its local variables to registers. Kernels need no other IR pass."""
    parsed_module = binding.parse_assembly(str(module))
    parsed_module.triple, parsed_module.data_layout = machine.triple, str(machine.target_data)
    pass_manager = binding.create_new_module_pass_manager()
    pass_manager.add_sroa_pass()
    pass_manager.run(
        parsed_module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options())
    )
    return parsed_module


def load_object_code(object_code: bytes, parameters: Mapping[str, str]) -> NativeFunctions:
    """`parameters` maps each function name to one letter per parameter: p (pointer) or n (64-bit integer)."""
    with LLVM_LOCK:
        binding.check_jit_execution()  # raises OSError where executing the code would crash the process
        # An execution engine takes ownership of its target machine, so each needs a new one.
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), create_target_machine((), opt=0))
        engine.add_object_file(binding.ObjectFileRef.from_data(object_code))
        engine.finalize_object()
        _execution_engines.append(engine)
        return {
            name: _wrap_function(engine.get_function_address(name), signature)
            for name, signature in parameters.items()
        }


def _wrap_function(address: int, signature: str) -> Callable[..., int]:
    types = [ctypes.c_void_p if letter == "p" else ctypes.c_uint64 for letter in signature]
    return ctypes.CFUNCTYPE(ctypes.c_uint64, *types)(address)
