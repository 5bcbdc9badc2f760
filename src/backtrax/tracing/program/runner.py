"""Runs a Python file in this process, with a given standard input and an optional call expression."""

import builtins
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple
lazy import tempfile
lazy import tokenize

from backtrax.util.files import FileName

MAX_OUTPUT_BYTES = 64 * 2**20
CALL_FILENAME = "<call>"
LEETCODE_MODULES = (
    *("string", "re", "copy", "random", "operator", "typing"),
    *("collections", "heapq", "bisect", "math", "itertools", "functools"),
)


class Program(NamedTuple):
    filename: str
    """Equal to `co_filename` of every code object of the program."""

    source: str
    code: CodeType


class OutputBuffer(io.BytesIO):
    """Captured standard output. Bytes past `MAX_OUTPUT_BYTES` are discarded."""

    def write(self, data: Any, /) -> int:
        return super().write(data) if self.tell() < MAX_OUTPUT_BYTES else len(data)

    def close(self) -> None:
        """Stay readable after the program closes `sys.stdout`."""


def load_program(path: FileName) -> Program:
    """Compile the file at `path`. Raises `OSError`, `SyntaxError` or `UnicodeDecodeError`."""
    filename = os.fspath(path)
    with tokenize.open(filename) as stream:
        source = stream.read()
    return Program(filename, source, compile(source, filename, "exec", dont_inherit=True))


def run_program(
    program: Program,
    call: str | None = None,
    stdin: bytes | None = None,
    before_call: Callable[[], object] | None = None,
    arguments: Sequence[str] = (),
) -> Any:
    """Run `program` like `python FILE ARGUMENTS`, and return the value of the expression `call`, if given.

    With `call`, `__name__` is not "__main__". With `call` or a `class Solution`, LeetCode's implicit imports
    are in scope. `stdin=None` inherits standard input. Every exception propagates, including `SystemExit`.
    """
    call_code = None if call is None else compile(call.strip(), CALL_FILENAME, "eval", dont_inherit=True)
    module = ModuleType("__main__" if call is None else "__program__")
    module.__file__ = program.filename
    if call is not None or "class Solution" in program.source:
        vars(module).update(_get_leetcode_names())
    with ExitStack() as stack:
        stack.enter_context(_install_module(module, [program.filename, *arguments]))
        if stdin is not None:
            stack.enter_context(_redirect_stdin(stdin))
        existing_threads = set(threading.enumerate())
        exec(program.code, vars(module))
        # Contest programs start their search in a thread, to get a larger stack.
        for thread in set(threading.enumerate()) - existing_threads:
            if not thread.daemon:
                thread.join()
        if call_code is None:
            return None
        if before_call:
            before_call()
        return eval(call_code, vars(module))


@contextmanager
def capture_output() -> Iterator[OutputBuffer]:
    """Redirect `sys.stdout`, including `sys.stdout.buffer`, to the yielded buffer."""
    buffer = OutputBuffer()
    stream = io.TextIOWrapper(buffer, "utf-8", "backslashreplace", newline="\n", write_through=True)
    with redirect_stdout(stream):
        yield buffer


def _get_leetcode_names() -> dict[str, Any]:
    names: dict[str, Any] = {"sys": sys}
    for module in map(import_module, LEETCODE_MODULES):
        exported_names = getattr(module, "__all__", None) or [name for name in dir(module) if name[0] != "_"]
        names |= {name: getattr(module, name) for name in exported_names if name in vars(module)}
    names |= {name: sys.modules[name] for name in LEETCODE_MODULES}
    return {name: value for name, value in names.items() if not hasattr(builtins, name)}


@contextmanager
def _install_module(module: ModuleType, argv: list[str]) -> Iterator[None]:
    """Set `sys.modules`, `sys.argv` and `sys.path` for the program, and restore what it may change."""
    previous_module = sys.modules.get(module.__name__)
    previous_argv, search_path, recursion_limit = sys.argv, sys.path, sys.getrecursionlimit()
    sys.modules[module.__name__] = module
    sys.argv, sys.path = argv, [str(Path(argv[0]).resolve().parent), *search_path]
    try:
        yield
    finally:
        sys.argv, sys.path = previous_argv, search_path
        sys.setrecursionlimit(recursion_limit)
        sys.modules.pop(module.__name__, None)
        if previous_module:
            sys.modules[module.__name__] = previous_module


@contextmanager
def _redirect_stdin(data: bytes) -> Iterator[None]:
    """Replace file descriptor 0 as well as `sys.stdin`, because contest programs call `open(0)`."""
    previous_stream, previous_descriptor = sys.stdin, os.dup(0)
    try:
        with tempfile.TemporaryFile() as file:
            file.write(data)
            file.seek(0)
            os.dup2(file.fileno(), 0)
        with open(0, encoding="utf-8-sig", closefd=False) as sys.stdin:
            yield
    finally:
        sys.stdin = previous_stream
        os.dup2(previous_descriptor, 0)
        os.close(previous_descriptor)
