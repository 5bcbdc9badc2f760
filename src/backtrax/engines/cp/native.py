"""Decides when the search switches from interpreted to compiled. Both take identical steps."""

import os
import sys
import threading
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
lazy import subprocess

lazy from backtrax.codegen.object_code import CacheEntry, load_object_code
lazy from backtrax.engines.simd.targets.selection import detect_cpu

ENTRY_POINT = "backtrax_search"
LOAD_AFTER_SECONDS = 0.03  # of interpreted search: about the time to load the cached code
COMPILE_AFTER_SECONDS = 0.2
OPTIONAL_CPU_FEATURES = ("popcnt", "bmi", "bmi2", "lzcnt")

OUTPUT_MARKER = b"<object code>"  # a `sitecustomize` module may print before it
COMPILER_SCRIPT = f"""
import sys
root, *directories = sys.argv[1:]
sys.path.insert(0, root)  # this copy of the package, whichever is installed
import backtrax
sys.path = sys.path[1:] + directories  # the caller's directories last: one may contain a `random.py`
from {__package__}.compiler import main
main()
"""

_lock = threading.Lock()
_interpreted_seconds = 0.0
_entry_point: Callable[[int], int] | None = None
_has_read_cache = _has_started_loading = False
_compiler_thread: threading.Thread | None = None


def get_entry_point() -> Callable[[int], int] | None:
    """Return the compiled `run_command`, which takes the address of `memory`, if it is loaded."""
    return _entry_point


def record_interpreted_time(seconds: float) -> None:
    """The search continues interpreted while the compiler runs, and may finish first."""
    global _interpreted_seconds
    _interpreted_seconds += seconds
    if _interpreted_seconds > LOAD_AFTER_SECONDS:
        _start_loading(may_compile=_interpreted_seconds > COMPILE_AFTER_SECONDS)


def prepare() -> None:
    """Block until the machine code is loaded, or has failed to load."""
    _start_loading(may_compile=True)
    if _compiler_thread:
        _compiler_thread.join()


def list_cpu_features() -> list[str]:
    return [feature for feature in OPTIONAL_CPU_FEATURES if feature in detect_cpu().features]


@cache
def get_cache_entry() -> CacheEntry:
    sources = [Path(__file__).with_name(name) for name in ("core", "propagators", "search", "compiler.py")]
    return CacheEntry("propagate", sources, list_cpu_features())


def _start_loading(may_compile: bool) -> None:
    global _has_read_cache, _has_started_loading, _compiler_thread
    with _lock:
        if not _has_read_cache:
            _has_read_cache = True
            if cached_bytes := get_cache_entry().read():
                _has_started_loading = True
                _load_code(lambda: cached_bytes)
        if may_compile and not _has_started_loading:
            _has_started_loading = True
            _compiler_thread = threading.Thread(target=_load_code, args=[_run_compiler], daemon=True)
            _compiler_thread.start()


def _load_code(get_object_code: Callable[[], bytes]) -> None:
    global _entry_point
    try:
        _entry_point = load_object_code(get_object_code(), {ENTRY_POINT: "p"})[ENTRY_POINT]
    except OSError as error:
        warnings.warn(f"backtrax could not compile its search, which will be slow: {error}", stacklevel=1)


def _run_compiler() -> bytes:
    """The subprocess outlives a short run, so that the next run finds the code in the cache."""
    if not sys.executable or getattr(sys, "frozen", False):  # sys.executable is then the user's program
        raise ChildProcessError("this program has no Python interpreter to run the compiler")
    options = "-P", "-X", "lazy_imports=normal"  # the compiler reads the values of imported names
    command = [
        sys.executable,
        *options,
        "-c",
        COMPILER_SCRIPT,
        *map(str, [Path(__file__).parents[3], *sys.path]),
    ]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        last_line = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(last_line or f"the compiler exited with status {result.returncode}")
    return result.stdout.partition(OUTPUT_MARKER)[2]


def _reset_after_fork() -> None:
    """The child process lacks the thread that waits for the compiler, so it must start again."""
    global _lock, _has_read_cache, _has_started_loading, _compiler_thread
    _lock, _compiler_thread = threading.Lock(), None
    _has_read_cache = _has_started_loading = _entry_point is not None


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_after_fork)
