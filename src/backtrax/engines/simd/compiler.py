"""Compiles emitted functions for this CPU, at most once per process and cache directory."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from llvmlite import ir

from backtrax.codegen.builder import POINTER
from backtrax.codegen.object_code import (
    LLVM_LOCK,
    CacheEntry,
    NativeFunctions,
    create_target_machine,
    load_object_code,
    optimize_module,
)
from backtrax.engines.simd.targets.base import Target

SOURCES = [
    Path(__file__).parents[2] / name
    for name in (
        "codegen",
        "engines/simd",
        "engines/exact_cover",
        "model/exact_cover.py",
        "model/instances.py",
        "model/tables.py",
    )
]
"""Every module that generated code depends on, including those that only define a constant for it."""


def compile_functions(target: Target, emit: Callable[..., object], *arguments: Any) -> NativeFunctions:
    """Return the functions that `emit(module, *arguments)` emits. Their `repr` is the cache key."""
    with LLVM_LOCK:
        return _load_functions(target, emit, *arguments)


@cache
def _load_functions(target: Target, emit: Callable[..., object], *arguments: Any) -> NativeFunctions:
    entry = CacheEntry("simd", SOURCES, [target, emit.__name__, arguments])
    if (cached_bytes := entry.read()) is None:
        module = ir.Module()
        emit(module, *arguments)
        entry.write(cached_bytes := _compile_module(module, target))
    signatures, _, object_code = cached_bytes.partition(b"\n")
    return load_object_code(object_code, json.loads(signatures))


def _compile_module(module: Any, target: Target) -> bytes:
    """Return a line of JSON with the function signatures, followed by the object file."""
    machine = create_target_machine(target.features, opt=1)
    object_code: bytes = machine.emit_object(optimize_module(module, machine))
    return json.dumps(get_signatures(module)).encode() + b"\n" + object_code


def get_signatures(module: Any) -> dict[str, str]:
    """Return the parameters of the functions that `module` defines, in the format of `load_object_code`."""
    return {
        function.name: "".join("p" if argument.type == POINTER else "n" for argument in function.args)
        for function in module.functions
        if function.blocks
    }
