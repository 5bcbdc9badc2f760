"""Runs a function of `driver` in machine code, on a thread with a large stack."""

import weakref
from collections.abc import Generator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Semaphore, Thread
from time import monotonic
from typing import Any

from backtrax.compiler.dispatcher import STACK_SIZE, start_thread
from backtrax.compiler.errors import AbortError, FallbackError, contain_internal_errors
from backtrax.compiler.journal import Journal
from backtrax.compiler.loader import get_executable
from backtrax.compiler.session import SavedState, Session
from backtrax.compiler.snapshot import Snapshot
from backtrax.core.monitor import POLL_INTERVAL_SECONDS, SearchMonitor
from backtrax.engines.compiled.driver import INITIAL_STEP_BUDGET, PROGRESS_SCALE

MAX_FRAME_COUNT = 2_000_000
NOTIFY_INTERVAL_SECONDS = 0.004
MIN_WAIT_SECONDS, MAX_WAIT_SECONDS = 0.001, 0.02
STOP_TIMEOUT = 0.2


class NativeProgram:
    """The machine code of `function`, and a copy of the state that it reaches from `arguments`.

    Raises `UnsupportedError` if it cannot be compiled. See `get_executable` for the flags.
    """

    def __init__(
        self, function: Any, arguments: tuple[Any, ...], writes_back: bool = False, is_wide: bool = False
    ) -> None:
        with contain_internal_errors():
            snapshot = Snapshot(function, arguments)
        self.executable = get_executable(snapshot, writes_back, is_wide)
        self.saved, self.writes_back = SavedState(snapshot, self.executable.interface), writes_back

    def load(self, monitor: SearchMonitor) -> None:
        """Compile on another thread, so that Ctrl-C and the timeout need not wait for LLVM."""
        if not self.executable.is_compiled:
            loader = Thread(target=self._compile)
            loader.start()
            while loader.is_alive():
                if monitor.is_due:
                    monitor.poll()
                loader.join(POLL_INTERVAL_SECONDS)
        self.executable.address  # noqa: B018

    def _compile(self) -> None:
        with suppress(FallbackError):  # `load` raises it again
            self.executable.address  # noqa: B018


class _RefusingJournal(Journal):
    """Input and output cannot be undone, so Python must run the subtree that has any."""

    def call(self, name: str, *arguments: Any) -> Any:
        raise AbortError("the problem reads input or prints")


class NativeThread:
    """One native copy of the state of `program`. It is freed with this object."""

    def __init__(self, program: NativeProgram) -> None:
        self._server = server = _Server(program)
        self._writes_back = program.writes_back
        start_thread(server.serve)
        self.close = weakref.finalize(self, server.requests.put, None)
        self.close.atexit = False
        self.is_running = False
        self.result: int | None = None
        """That of the last call, or None if it failed or had to be killed. The state is then unusable."""

    @property
    def fraction_done(self) -> float | None:
        return self._server.progress / PROGRESS_SCALE or None

    def call(self, arguments: tuple[Any, ...]) -> Generator[list[Any]]:
        """Yield the driver's output, or [] after a time slice. Raises `FallbackError` if the call aborts."""
        server, wait_seconds, self.result = self._server, MIN_WAIT_SECONDS, None
        server.is_stopping, self.is_running = False, True
        server.requests.put(arguments)
        while True:
            try:
                event = server.events.get(timeout=wait_seconds)
            except Empty:
                wait_seconds = min(2 * wait_seconds, MAX_WAIT_SECONDS)
                yield []
                continue
            if not isinstance(event, list):
                break
            server.output_slot.release()
            yield event
        self.is_running = False
        if isinstance(event, BaseException):
            raise event
        self.result = event

    def stop(self) -> list[Any]:
        """End an unfinished call between two candidates, and return its remaining output."""
        server, output, deadline = self._server, [], monotonic() + STOP_TIMEOUT
        server.is_stopping, self.is_running = True, False
        server.output_slot.release()  # in case the search is waiting for it
        with suppress(Empty):
            while isinstance(event := server.events.get(timeout=max(deadline - monotonic(), 0)), list):
                output += event
            server.output_slot = Semaphore()
            self.result = event if isinstance(event, int) else None
            return output
        if server.session:  # one call of a method is taking long
            server.session.stop()
        return output

    def write_back(self) -> None:
        """Store the native state in Python's objects, if it was exported and the call has a `result`."""
        if self._writes_back and self.result is not None and self._server.session:
            self._server.session.write_back()


class _Server:
    """The part of a `NativeThread` that its thread refers to."""

    def __init__(self, program: NativeProgram) -> None:
        self._program = program
        self.requests: SimpleQueue[tuple[Any, ...] | None] = SimpleQueue()
        self.events: SimpleQueue[list[Any] | int | BaseException] = SimpleQueue()
        self.output_slot = Semaphore()
        """Keeps the search at most two batches ahead of their consumer."""

        self.session: Session | None = None
        self.is_stopping, self.progress = False, 0
        self._step_budget, self._resume_time = INITIAL_STEP_BUDGET, 0.0

    def serve(self) -> None:
        while (arguments := self.requests.get()) is not None:
            try:
                self.events.put(self._call(arguments))
            except BaseException as error:
                self.events.put(error)
        if session := self.session:
            self.session = None
            session.close()

    def _call(self, arguments: tuple[Any, ...]) -> int:
        program = self._program
        if self.session is None:
            journal = _RefusingJournal([])
            self.session = Session(program.executable, program.saved, journal, STACK_SIZE, MAX_FRAME_COUNT)
            self.session.listener = self._receive
            self.session.import_state()
        self._step_budget, self._resume_time = INITIAL_STEP_BUDGET, monotonic()
        self.session.call(arguments)
        self.session.flush_output()
        result: int = self.session.export_result()
        if program.writes_back:
            self.session.export_state()
        return result

    def _receive(self, progress: int, output: list[Any]) -> int:
        """Return the step budget for the next interval, or 0 to stop the search."""
        is_early = monotonic() - self._resume_time < NOTIFY_INTERVAL_SECONDS
        self._step_budget = 2 * self._step_budget if is_early else self._step_budget // 2 + 1
        self.progress = progress
        assert self.session
        self.session.flush_output()
        if output:
            if not self.is_stopping:
                self.output_slot.acquire()
            self.events.put(output)
        self._resume_time = monotonic()
        return 0 if self.is_stopping else self._step_budget
