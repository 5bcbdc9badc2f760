"""Traces a program file or a function call, and reports on its main search."""

import ast
import inspect
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any, NamedTuple

from backtrax.core.monitor import SearchMonitor
from backtrax.tracing.hooks import MAX_TITLE_LENGTH
from backtrax.tracing.messages import MAX_NOTE_LENGTH, sanitize_text
from backtrax.tracing.program.discovery import SearchKind, find_searches
from backtrax.tracing.program.probes import Probes
from backtrax.tracing.program.recorder import SearchRecorder
from backtrax.tracing.program.recursion import RecursionRecorder
from backtrax.tracing.program.report import ProgramReport, RunResult
from backtrax.tracing.program.runner import capture_output, load_program, run_program
from backtrax.tracing.program.stack import StackRecorder
from backtrax.tracing.program.syntax import SourceIndex
from backtrax.tracing.program.tree_builder import TraceInterrupt
from backtrax.tracing.program.values import format_value
from backtrax.tracing.trace import Termination, validate_limit
from backtrax.util.files import FileName

DEFAULT_LIMIT, DEFAULT_MAX_CALLS = 2_000_000, 250_000
POLL_SECONDS = 0.05
RESERVED_FRAMES = 100
"""Added to the recursion limit, for the frames of the tracer and its caller."""


class TraceOptions(NamedTuple):
    function: str | None = None
    limit: int | None = None
    timeout: float | None = None


def trace_file(path: FileName, call: str | None, stdin: bytes | None, options: TraceOptions) -> ProgramReport:
    """With `call`, only the evaluation of that expression is recorded."""
    program = load_program(path)
    index = SourceIndex({program.filename: program.source})
    session = _Session(index, [*index.functions, *index.modules.values()], options)
    is_interactive = stdin is None and sys.stdin is not None and sys.stdin.isatty()

    def run(start_recording: Callable[[], None]) -> Any:
        if call is None:
            start_recording()
        return run_program(program, call, stdin, before_call=start_recording)

    # Time spent waiting for a user to type is no part of the timeout.
    result = session.run(run, time.process_time if is_interactive else time.monotonic)
    title = sanitize_text(Path(path).name, MAX_TITLE_LENGTH)
    hint = "; give the call to trace with --call, such as --call 'solve(4)'" if call is None else ""
    return session.create_report(
        title, result._replace(has_value=call is not None), list(index.modules.values()), hint
    )


def trace_call(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: dict[str, Any], options: TraceOptions
) -> ProgramReport:
    definition = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(definition, FunctionType):
        raise TypeError(
            f"trace takes a Python function and its arguments, as in trace(dfs, 0), not {function!r}"
        )
    index, code = SourceIndex(_collect_sources(definition)), definition.__code__
    roots = [
        node
        for node in ast.walk(index.modules[code.co_filename])
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and code.co_firstlineno == min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
    ]
    scopes = list(dict.fromkeys([*roots, *index.find_reachable_functions(roots)]))
    is_sourceless = _get_source(definition) is None
    session = _Session(index, scopes, options._replace(function=code.co_name) if is_sourceless else options)

    def run(start_recording: Callable[[], None]) -> Any:
        start_recording()
        value = function(*arguments, **keywords)
        return list(value) if inspect.isgenerator(value) else value

    texts = [*map(format_value, arguments), *(f"{name}={format_value(v)}" for name, v in keywords.items())]
    title = sanitize_text(f"{definition.__name__}({', '.join(texts)})", MAX_TITLE_LENGTH)
    return session.create_report(title, session.run(run, time.monotonic), scopes, "")


class _Session:
    """Records every search that may be the main one, since that is known only after the run."""

    def __init__(self, index: SourceIndex, scopes: Sequence[ast.AST], options: TraceOptions) -> None:
        self._index, self._timeout = index, SearchMonitor(options.timeout).timeout
        self._limit = DEFAULT_LIMIT if options.limit is None else validate_limit(options.limit)
        self._max_calls = DEFAULT_MAX_CALLS if options.limit is None else self._limit + 1
        self._searches = find_searches(index, scopes, options.function)
        if not self._searches:
            raise ValueError(
                "found no search to trace: expected a recursive function, "
                "or a while loop that pushes to and pops from a stack"
            )
        self._probes = Probes(index)
        self._recorders: list[SearchRecorder] = []
        self._interruption: RunResult | None = None

    def run(self, run: Callable[[Callable[[], None]], Any], clock: Callable[[], float]) -> RunResult:
        with capture_output() as output:
            for search in self._searches:
                recorder_type = RecursionRecorder if search.kind == SearchKind.RECURSION else StackRecorder
                self._recorders.append(
                    recorder_type(self._index, search, self._probes, output, self._limit, self._max_calls)
                )
            with _patch_interpreter() as thread_errors, self._probes.activate(), self._enforce_timeout(clock):
                try:
                    value = run(self._probes.start)
                    result = self._describe_exception(thread_errors[0]) if thread_errors else RunResult(value)
                except (Exception, SystemExit, TraceInterrupt) as error:
                    result = self._describe_exception(error)
        return (self._interruption or result)._replace(output=output.getvalue())

    def create_report(
        self, title: str, result: RunResult, scopes: Sequence[ast.AST], hint: str
    ) -> ProgramReport:
        recorder = max(self._recorders, key=lambda recorder: recorder.builder.trace.tried_count)
        if not recorder.builder.trace.tried_count:
            if result.termination == Termination.EXCEPTION:
                location = f" at line {result.line_number}" if result.line else ""
                input_hint = (
                    "; give its input with --input FILE" if result.error.startswith("EOFError") else ""
                )
                raise ValueError(
                    f"{title} failed{location} before its search started: {result.error}{input_hint}"
                )
            if result.termination == Termination.TIMEOUT:
                raise ValueError(f"{title} timed out at line {result.line_number} before its search started")
            raise ValueError(f"{title} never runs its search, {recorder.search.name}{hint}")
        return ProgramReport(title, recorder, result, scopes)

    def _describe_exception(self, error: BaseException) -> RunResult:
        if isinstance(error, SystemExit):
            return RunResult(termination=Termination.EARLY_EXIT)
        if isinstance(error, TraceInterrupt):
            return RunResult(termination=error.termination)
        frames = [
            (frame, number)
            for frame, number in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename in self._index.sources
        ]
        if isinstance(error, RecursionError):  # it is raised in the tracer, on entry to the last frame
            frames = frames[:-1] or frames
        line = self._get_line_id(*frames[-1]) if frames else 0
        message = sanitize_text(f"{type(error).__name__}: {error}".removesuffix(": "), MAX_NOTE_LENGTH)
        return RunResult(termination=Termination.EXCEPTION, error=message, line=line)

    def _get_line_id(self, frame: FrameType, line_number: int | None) -> int:
        return self._index.get_first_line_id(frame.f_code.co_filename) + (line_number or 0)

    @contextmanager
    def _enforce_timeout(self, clock: Callable[[], float]) -> Iterator[None]:
        def raise_timeout(frame: FrameType) -> None:
            line = self._get_line_id(frame, frame.f_lineno)
            self._interruption = self._interruption or RunResult(termination=Termination.TIMEOUT, line=line)
            raise TraceInterrupt(Termination.TIMEOUT)

        def wait_for_deadline(deadline: float) -> None:
            while not is_finished.wait(POLL_SECONDS):
                if clock() >= deadline:
                    self._probes.interrupt(raise_timeout)
                    break

        is_finished = threading.Event()
        deadline = clock() + (float("inf") if self._timeout is None else self._timeout)
        (watchdog := threading.Thread(target=wait_for_deadline, args=[deadline], daemon=True)).start()
        try:
            yield
        finally:
            is_finished.set()
            watchdog.join()


@contextmanager
def _patch_interpreter() -> Iterator[list[BaseException]]:
    """Raise the recursion limit, keep `os._exit` from losing the trace, and collect threads' exceptions."""
    recursion_limit, excepthook, exit_process = sys.getrecursionlimit(), threading.excepthook, os._exit
    thread_errors: list[BaseException] = []
    sys.setrecursionlimit(recursion_limit + RESERVED_FRAMES)
    threading.excepthook = lambda failure: thread_errors.append(failure.exc_value or SystemExit())
    os._exit = lambda status: sys.exit(status)
    try:
        yield thread_errors
    finally:
        sys.setrecursionlimit(recursion_limit)
        threading.excepthook, os._exit = excepthook, exit_process


def _collect_sources(function: FunctionType) -> dict[str, str]:
    """Return the file of `function`, and those of the other functions of its module: a notebook's cells."""
    code = function.__code__
    parameters = ", ".join(code.co_varnames[: code.co_argcount])
    # Without source, as for a script on standard input, a stub still lets the calls be recorded.
    stub = "\n" * (code.co_firstlineno - 1) + f"def {code.co_name}({parameters}): ..."
    sources = {code.co_filename: _get_source(function) or (stub if code.co_name.isidentifier() else "")}
    for value in list(function.__globals__.values()):
        for member in vars(value).values() if isinstance(value, type) else [value]:
            if isinstance(member, FunctionType) and member.__globals__ is function.__globals__:
                filename = member.__code__.co_filename
                if filename not in sources and (source := _get_source(member)):
                    sources[filename] = source
    return sources


def _get_source(function: FunctionType) -> str | None:
    with suppress(OSError):
        return "".join(inspect.findsource(function)[0])
    return None
