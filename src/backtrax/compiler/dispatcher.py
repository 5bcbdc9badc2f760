"""Runs a call natively, or decides that CPython must run it."""

import _thread
import gc
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from backtrax.compiler.errors import (
    AbortError,
    FallbackError,
    IntegerOverflowError,
    UnsupportedError,
    contain_internal_errors,
)
from backtrax.compiler.journal import Journal
from backtrax.compiler.loader import Executable, get_executable
from backtrax.compiler.runtime import layout
from backtrax.compiler.session import SavedState, Session, count_remaining_frames, fit_address_space
from backtrax.compiler.snapshot import Snapshot
lazy from backtrax.compiler.trial import run_trial

STACK_SIZE = fit_address_space(1 << 30, 16)
STOP_TIMEOUT = 0.1
MAX_INTERRUPTED_HEAP_SIZE = 32 << 20
"""Writing back more would delay Ctrl-C, so the state is then left as it was before the call."""
MIN_COMPILED_CALL_SECONDS = 0.001
"""Calls that take CPython less would not gain from compiling, however many they are."""
UNCONDITIONAL_CALL_COUNT = 4
"""A few small calls, such as a warm-up, say nothing about the next."""
OUTPUT_DELAY = 0.02

# Copying the state may take this long, plus a multiple of the time in native code and a share of all time.
OVERHEAD_SECONDS, OVERHEAD_PER_NATIVE_SECOND, OVERHEAD_PER_SECOND = 0.1, 10, 0.01
TRIAL_OVERHEAD_SECONDS = 0.02
"""In place of `OVERHEAD_SECONDS`, where the user did not ask for this very function to be compiled."""

_stack_size_lock = _thread.allocate_lock()


class Result(NamedTuple):
    value: Any


class Dispatcher:
    """Serves the calls of one function, and records their statistics for the report.

    The calls first get `trial_seconds` in CPython, since a short one is not worth compiling. If not
    `writes_back`, the program ends with the call, so neither its result nor its final state is needed.
    """

    def __init__(self, writes_back: bool = True, trial_seconds: float = 0.0) -> None:
        self.writes_back = writes_back
        self.trial_seconds = trial_seconds
        self.snapshot: Snapshot | None = None
        self.compiled_names: dict[str, None] = {}
        self.native_count = 0
        self.fallback: FallbackError | None = None
        self._call_count = self._fallback_count = 0
        self._is_wide = False
        self._overhead_seconds = -(TRIAL_OVERHEAD_SECONDS if trial_seconds else OVERHEAD_SECONDS)
        self._start_time = time.perf_counter()

    def is_worthwhile(self) -> bool:
        """Return False while calls are so short that copying their state costs more than compiling saves."""
        overhead_budget = OVERHEAD_PER_SECOND * (time.perf_counter() - self._start_time)
        return self._overhead_seconds <= overhead_budget or self._call_count < UNCONDITIONAL_CALL_COUNT

    @property
    def may_succeed(self) -> bool:
        """Whether it is worth trying again after a call that went back to CPython."""
        return isinstance(self.fallback, AbortError) and self._fallback_count < self.native_count + 3

    def describe(self) -> Iterator[str]:
        if self.native_count:
            yield "compiled" + (", with " + ", ".join(self.compiled_names) if self.compiled_names else "")
        if self.fallback:
            outcome = (
                "not compiled" if isinstance(self.fallback, UnsupportedError) else "ran again in CPython"
            )
            location = f"line {self.fallback.line}: " if self.fallback.line else ""
            yield f"{outcome}: {location}{self.fallback.reason}"

    def call(
        self, function: Any, arguments: tuple[Any, ...], frame_locals: dict[int, Any] | None = None
    ) -> Result | None:
        """Return None if the caller must now run `function` in CPython."""
        self._call_count += 1
        frame_count = count_remaining_frames()
        journal = None
        # A snapshot creates many objects and no garbage.
        is_collecting = gc.isenabled()
        gc.disable()
        try:
            while True:
                start_time = time.process_time()
                with contain_internal_errors():
                    self.snapshot = snapshot = Snapshot(function, arguments, frame_locals)
                self._overhead_seconds += time.process_time() - start_time
                executable = get_executable(snapshot, self.writes_back, self._is_wide)
                saved_state = SavedState(snapshot, executable.interface)
                journal = journal or Journal(snapshot.variables)
                if result := self._run_trial(executable, saved_state, journal):
                    return result
                try:
                    return Result(self._run_natively(executable, saved_state, journal, frame_count))
                except IntegerOverflowError:
                    if self._is_wide:
                        raise
                    self._is_wide = True
                    journal.rewind()
        except FallbackError as error:
            self.fallback = error.with_traceback(None)
            self._fallback_count += 1
            if journal:
                journal.rewind()
            return None
        finally:
            if is_collecting:
                gc.enable()
            if journal:
                journal.stop_recording()

    def _run_trial(self, executable: Executable, saved: SavedState, journal: Journal) -> Result | None:
        # A handler in the program could catch the exception that ends the trial.
        if (
            self.trial_seconds <= 0
            or executable.is_compiled
            or executable.interface.has_handlers
            or journal.is_nested
        ):
            return None
        start_time = time.process_time()
        finished = run_trial(saved, journal, self.trial_seconds)
        elapsed = time.process_time() - start_time
        if finished and elapsed < MIN_COMPILED_CALL_SECONDS:
            self._overhead_seconds += elapsed
        else:
            self.trial_seconds = self.trial_seconds - elapsed if finished else 0
        return finished and Result(*finished)

    def _run_natively(
        self, executable: Executable, saved: SavedState, journal: Journal, frame_count: int
    ) -> Any:
        executable.address  # noqa: B018  (compiling is no part of the overhead of a call)
        start_time = time.process_time()
        run = _NativeRun(
            Session(executable, saved, journal, STACK_SIZE, frame_count), saved, self.writes_back
        )
        try:
            run.wait()
            return run.finish()
        finally:
            if run.is_complete:
                self.native_count += 1
                self.compiled_names.update(dict.fromkeys(executable.interface.function_names))
            elapsed = time.process_time() - start_time
            self._overhead_seconds += elapsed - run.native_seconds * (
                1 + OVERHEAD_PER_NATIVE_SECOND * run.is_complete
            )


class _NativeRun:
    """One call, on a thread with a large stack. The calling thread stays free to handle signals."""

    def __init__(self, session: Session, saved: SavedState, writes_back: bool) -> None:
        self._session = session
        self._saved = saved
        self._writes_back = writes_back
        self._status = 0
        self._error: BaseException | None = None
        self._interruption: BaseException | None = None
        self._exit_code: Any = None
        self._is_running = True
        self._has_threads = _thread._count() > 0
        self.native_seconds = 0.0

    @property
    def is_complete(self) -> bool:
        return not self._is_running and not self._error

    def _run(self) -> None:
        session = self._session
        try:
            session.import_state()
            start_time = time.process_time()
            try:
                session.call(self._saved.snapshot.arguments)
            except AbortError:
                is_exit = session.status == layout.EXITED and not self._saved.interface.has_handlers
                if not is_exit and not (
                    self._interruption and session.heap_size <= MAX_INTERRUPTED_HEAP_SIZE
                ):
                    raise
            finally:
                self._status, self.native_seconds = session.status, time.process_time() - start_time
            if self._writes_back:
                session.export_state()
            elif self._status == layout.EXITED:
                self._exit_code = session.export_result()
        except BaseException as error:
            self._error = error
        finally:
            self._is_running = False

    def wait(self) -> None:
        thread = start_thread(self._run)
        try:
            while not thread.is_done():
                thread.join(OUTPUT_DELAY)
                if not self._error:
                    self._session.flush_output(is_paused=False)
                    if self._is_running and not self._saved.is_current(has_threads=False):
                        self._session.stop()
        except BaseException as interruption:  # from a signal handler: usually KeyboardInterrupt
            self._interruption = interruption
            self._session.stop()
            thread.join(STOP_TIMEOUT)
            if self._is_running:  # in one long operation: leave CPython's state as it was before the call
                raise

    def finish(self) -> Any:
        session = self._session
        try:
            if not self._saved.is_current(self._has_threads):
                self._error = AbortError("another thread or a signal handler changed the state")
            if self._error:
                raise self._interruption or session.host_error or self._error
            session.flush_output()
            result = session.write_back() if self._writes_back else self._exit_code
        finally:
            session.close()
        if self._interruption:
            raise self._interruption
        if self._status == layout.EXITED:
            sys.exit(result)
        return result


def start_thread(function: Callable[[], None]) -> _thread._ThreadHandle:
    with _stack_size_lock:
        previous_size = _thread.stack_size(STACK_SIZE)
        try:
            return _thread.start_joinable_thread(function, daemon=True)
        except RuntimeError as error:
            raise AbortError(f"cannot start the native thread: {error}") from None
        finally:
            _thread.stack_size(previous_size)
