"""The translator to machine code, and the subprocess that runs it."""

import ctypes
import subprocess
import sys
from array import array
from itertools import product

import pytest

from backtrax.codegen.object_code import load_object_code
from backtrax.engines.cp import native
from backtrax.engines.cp.compiler import compile_function


def compute_operators(memory):
    a, b = memory[0], memory[1]
    memory[2], memory[3] = a // (b or 7), a % (b or 7)
    memory[4], memory[5] = (a and b) + (a or b), a >> 1 if a < b <= 2 else ~b
    for index in range(a, b, 2):
        if index == 0:
            continue
        if (square := index * index) == 4:
            break
        memory[6] += max(square, abs(a), 3) - int(not index + 1)
    return 0


def use_a_float(memory):
    return 0.5


def test_operators_and_control_flow_match_python():
    function = load_object_code(compile_function(compute_operators, "test"), {"test": "p"})["test"]
    for a, b in product(range(-7, 8), repeat=2):
        expected = array("q", [a, b, 0, 0, 0, 0, 0])
        actual = (ctypes.c_int64 * len(expected))(*expected)
        compute_operators(expected)
        function(actual)
        assert list(actual) == list(expected)


def test_code_outside_the_subset_is_rejected():
    with pytest.raises(SyntaxError, match=r"use_a_float: unsupported expression '0\.5'"):
        compile_function(use_a_float, "test")


def test_the_compiler_imports_this_copy_of_the_package(tmp_path, monkeypatch):
    native.prepare()  # so that the subprocess only reads the cache
    (tmp_path / "backtrax.py").write_text("raise ImportError('another copy')")
    (tmp_path / "sitecustomize.py").write_text("print('welcome to the lab')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(sys, "path", [tmp_path, *sys.path])
    assert native._run_compiler() == native.get_cache_entry().read()


def test_a_frozen_program_is_not_started_as_the_compiler(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.warns(UserWarning, match="no Python interpreter"):
        native._load_code(native._run_compiler)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_child_forked_during_compilation_loads_the_code():
    native.prepare()  # so that the child only reads the cache
    script = """
import os, sys
from backtrax.engines.cp import native
native._has_read_cache = native._has_started_loading = True
if os.fork():
    sys.exit(os.wait()[1])
native.prepare()
print(native.get_entry_point() is not None)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
