"""The process that executes variants of a program. It forks once per request, which takes about 2 ms.

Requests and responses are marshaled tuples on standard input and output. `sandbox.py` is the client.
"""

import builtins
import gc
import marshal
import os
import resource
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any, NamedTuple, NoReturn

from backtrax.checker.call import run_and_print
from backtrax.tracing.program.runner import Program, run_program

PROBE_NAME = "__probe__"
MAX_PROBE_COUNT = 300_000
MAX_EVENT_COUNT = 30_000
MAX_REPR_LENGTH = 600
MAX_MEMORY_BYTES = 4 << 30
TIMEOUT_SIGNALS = (signal.SIGPROF, signal.SIGALRM)
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
BLOCKED_EVENT_PREFIXES = (
    *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.truncate", "os.link", "os.symlink", "os.ch"),
    *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.kill", "os.utime"),
    *("subprocess.", "shutil.", "socket.", "sqlite3.", "ctypes.dlsym"),
)


class Request(NamedTuple):
    codes: dict[str, CodeType]
    """The code of each source file by its path, starting with the entry point."""

    source: str
    stdin: bytes
    arguments: Sequence[str]
    call: str | None
    cpu_seconds: float
    max_file_bytes: int
    is_probed: bool = False
    watch_request: tuple[str, str | None, Sequence[str]] | None = None
    """To record line events: the file, the name of the search function, and expressions to evaluate."""


class Response(NamedTuple):
    status: int
    """0 for success, 1 for an uncaught exception, or the negated number of the fatal signal."""

    stdout: bytes
    cpu_seconds: float
    recording: Any
    """The result of `_install_probe` or `_record_lines`, or None."""

    @property
    def has_timed_out(self) -> bool:
        return -self.status in TIMEOUT_SIGNALS


def _block_side_effects(event: str, arguments: tuple[Any, ...]) -> None:
    """Audit hook. The user did not write this variant, so it must not change files or start processes."""
    is_write = event == "open" and not isinstance(arguments[0], int) and arguments[2] & WRITE_FLAGS
    if is_write or event.startswith(BLOCKED_EVENT_PREFIXES):
        raise PermissionError(f"{event} is blocked during diagnosis")


def _override_modules(codes: dict[str, CodeType]) -> None:
    """Make `import` execute `codes[path]` in place of the source file at `path`."""
    loader: Any = SourceFileLoader
    get_code = loader.get_code
    loader.get_code = lambda self, name: codes.get(self.path) or get_code(self, name)


def _install_probe(recording: dict[int, tuple[str, int]], finish: Callable[[], NoReturn]) -> None:
    """Record the type name of each probed expression and, for integers, the minimum of 0 and its values."""
    remaining = MAX_PROBE_COUNT

    def probe(index: int, value: Any) -> Any:
        nonlocal remaining
        if (remaining := remaining - 1) < 0:
            finish()
        if index not in recording or (type(value) is int and value < 0):
            recording[index] = type(value).__name__, min(value, 0) if type(value) is int else 0
        return value

    setattr(builtins, PROBE_NAME, probe)


def _record_lines(
    events: list[Any],
    filename: str,
    function_name: str | None,
    expressions: Sequence[str],
    finish: Callable[[], NoReturn],
) -> None:
    """At each line and return in `filename`, append (line, call count, values of `expressions`)."""
    codes = [compile(expression, "<watch>", "eval") for expression in expressions]
    call_count = 0

    def count_call(code: CodeType, offset: int) -> None:
        nonlocal call_count
        call_count += code.co_filename == filename and code.co_name == function_name

    def record_event(code: CodeType, line: int, *return_value: object) -> None:
        if code.co_filename != filename:
            return
        frame, values = sys._getframe(1), list[str | None]()
        for expression_code in codes:
            try:
                values.append(repr(eval(expression_code, frame.f_globals, frame.f_locals))[:MAX_REPR_LENGTH])
            except Exception:
                values.append(None)
        events.append((0 if return_value else line, call_count, tuple(values)))
        if len(events) >= MAX_EVENT_COUNT:
            finish()

    tool, kinds = sys.monitoring.DEBUGGER_ID, sys.monitoring.events
    sys.monitoring.use_tool_id(tool, "backtrax diagnosis")
    sys.monitoring.register_callback(tool, kinds.PY_START, count_call)
    sys.monitoring.register_callback(tool, kinds.LINE, record_event)
    sys.monitoring.register_callback(tool, kinds.PY_RETURN, record_event)
    sys.monitoring.set_events(tool, kinds.PY_START | kinds.LINE | kinds.PY_RETURN)


def _execute(request: Request, recording_descriptor: int) -> NoReturn:
    """Run `request` in the forked child, and exit."""
    recording: Any = {} if request.is_probed else []
    status = 0

    def finish(*signal_arguments: object) -> NoReturn:
        with suppress(Exception):
            sys.stdout.flush()
        with suppress(Exception):
            os.write(recording_descriptor, marshal.dumps(recording))
        os._exit(status)

    def fail_thread(arguments: threading.ExceptHookArgs) -> None:
        nonlocal status
        status = status or int(arguments.exc_type is not SystemExit)

    try:
        threading.excepthook = fail_thread
        for limit, maximum in (
            (resource.RLIMIT_AS, MAX_MEMORY_BYTES),
            (resource.RLIMIT_FSIZE, request.max_file_bytes),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(ValueError, OSError):
                resource.setrlimit(limit, (maximum, maximum))
        if request.is_probed or request.watch_request:
            signal.signal(signal.SIGPROF, finish)
        if request.is_probed:
            _install_probe(recording, finish)
        if request.watch_request:
            _record_lines(recording, *request.watch_request, finish)
        signal.setitimer(signal.ITIMER_PROF, request.cpu_seconds)
        signal.setitimer(signal.ITIMER_REAL, 2 + 20 * request.cpu_seconds)
        _override_modules(request.codes)
        sys.addaudithook(_block_side_effects)
        filename, code = next(iter(request.codes.items()))
        run_and_print(Program(filename, request.source, code), request.call, request.arguments)
    except SystemExit as error:
        status = status or int(isinstance(error.code, str))
    except EOFError:  # "Press Enter to exit"
        pass
    except BaseException:
        status = 1
    finish()


def serve_requests(preloaded_modules: Sequence[str]) -> None:
    for name in preloaded_modules:
        with suppress(ImportError):
            import_module(name)
    run_program(Program("", "", compile("", "", "exec")), "None")  # preloads LeetCode's implicit imports
    with (
        open(os.dup(0), "rb") as requests,
        open(os.dup(1), "wb") as responses,
        tempfile.TemporaryFile(buffering=0) as stdin,
        tempfile.TemporaryFile(buffering=0) as stdout,
        tempfile.TemporaryFile(buffering=0) as recording,
    ):
        os.dup2(stdin.fileno(), 0)
        os.dup2(stdout.fileno(), 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        gc.freeze()
        while requests.peek(1):
            request = Request(*marshal.loads(marshal.load(requests)))
            for file in (stdin, stdout, recording):
                file.seek(0)
                file.truncate()
            os.pwrite(stdin.fileno(), request.stdin, 0)
            if not (pid := os.fork()):
                _execute(request, recording.fileno())
            _, status, usage = os.wait4(pid, 0)
            stdout.seek(0, os.SEEK_END if request.is_probed or request.watch_request else os.SEEK_SET)
            recording.seek(0)
            recorded_data = marshal.loads(data) if (data := recording.read()) else None
            response = (
                os.waitstatus_to_exitcode(status),
                stdout.read(),
                usage.ru_utime + usage.ru_stime,
                recorded_data,
            )
            marshal.dump(marshal.dumps(response), responses)
            responses.flush()


if __name__ == "__main__":
    serve_requests(sys.argv[1:])
