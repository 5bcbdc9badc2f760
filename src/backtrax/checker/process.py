"""Running a child process under limits on wall time and output size."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from backtrax.checker.verdict import Finding, Verdict, quote_text
from backtrax.core.monitor import SearchMonitor
from backtrax.core.phrase import Phrase

POLL_SECONDS = 0.002
CHUNK_BYTES = 1 << 16
MAX_STDERR_LINES = 6
END_OF_INPUT_ERROR = re.compile(r"EOFError|NoSuchElementException")

KILLED = Phrase("it was killed by signal {} ({})", ko="시그널 {}({})로 종료되었습니다")
EXITED = Phrase("it exited with status {}{}", ko="종료 코드 {}(으)로 끝났습니다{}")
OUTPUT_LIMIT_EXCEEDED = Phrase(
    "it was stopped after printing {:g} MB (--output-limit)",
    ko="{:g} MB를 넘게 출력하여 중단했습니다 (--output-limit)",
)
TIME_LIMIT_EXCEEDED = Phrase(
    "it was still running after {:g} s (--time-limit)", ko="{:g}초가 지나도 끝나지 않았습니다 (--time-limit)"
)


class Limits(NamedTuple):
    wall_seconds: float
    output_megabytes: float


class ProcessResult(NamedTuple):
    stdout: bytes
    stderr: str = ""
    """The last `CHUNK_BYTES` of standard error."""

    exit_status: int = 0
    """If negative, the number of the signal that killed the process."""

    cpu_seconds: float = 0.0
    exceeded_limit: Finding | None = None

    @property
    def has_crashed(self) -> bool:
        """A nonzero status counts only with an error message, since `void main` in C returns any status.

        An end-of-input error does not count either: "Press Enter to exit" causes one after the answer.
        """
        has_error_message = bool(self.stderr.strip()) and not END_OF_INPUT_ERROR.search(self.stderr)
        return self.exit_status < 0 or (self.exit_status > 0 and has_error_message)

    def get_error_line(self) -> str:
        """Return the last line of `stderr` that names an error, or else its last line."""
        lines = [line.strip() for line in self.stderr.splitlines() if line.strip()]
        error_lines = [line for line in lines if re.search(r"error\b|exception\b", line, re.IGNORECASE)]
        return (error_lines or lines or [""])[-1]

    def describe_crash(self) -> Finding:
        if self.exit_status < 0:
            message = KILLED.format_all(-self.exit_status, signal.strsignal(-self.exit_status))
        else:
            error_line = self.get_error_line()
            message = EXITED.format_all(self.exit_status, error_line and f": {quote_text(error_line)}")
        lines = [line.rstrip()[:200] for line in self.stderr.splitlines() if line.strip()]
        return Finding(Verdict.CRASHED, message, lines[-MAX_STDERR_LINES:] if len(lines) > 1 else [])


def run_process(
    command: Sequence[str], stdin: bytes, limits: Limits, monitor: SearchMonitor
) -> ProcessResult:
    with tempfile.TemporaryFile() as input_file:
        input_file.write(stdin)
        input_file.seek(0)
        with start_process(command, input_file) as process:
            return _wait_for_exit(process, limits, monitor)


@contextmanager
def start_process(command: Sequence[str], stdin: IO[bytes] | int) -> Iterator[subprocess.Popen[bytes]]:
    """Start `command` in a new process group, and kill the group on exit."""
    if os.name != "posix":
        raise ValueError("running programs needs Linux, macOS or WSL")
    with ExitStack() as cleanup:
        with _defer_signals():
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=stdin, stdout=pipe, stderr=pipe, start_new_session=True)
            cleanup.enter_context(process)
            cleanup.callback(_kill_process_group, process)
        yield process


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Postpone Python signal handlers: one that raised during `Popen` would orphan the child process.

    A signal mask is unsuitable, because the child would inherit it.
    """
    pending_signals: list[int] = []
    handled_signals = [number for number in signal.Signals if callable(signal.getsignal(number))]
    handlers = {
        number: signal.signal(number, lambda number, _: pending_signals.append(number))
        for number in handled_signals
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending_signals:
            signal.raise_signal(pending_signals[0])


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _wait_for_exit(process: subprocess.Popen[bytes], limits: Limits, monitor: SearchMonitor) -> ProcessResult:
    """Wait for `process` itself, not for the end of its pipes, which its descendants may keep open."""
    assert process.stdout and process.stderr
    stdout, stderr = bytearray(), bytearray()
    deadline, cpu_seconds, exceeded_limit = time.monotonic() + limits.wall_seconds, 0.0, None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while True:
            is_running = process.returncode is None
            events = selector.select(POLL_SECONDS if is_running else 0)
            for key, _ in events:
                if data := os.read(key.fd, CHUNK_BYTES):
                    key.data.extend(data)
                else:
                    selector.unregister(key.fileobj)
            del stderr[:-CHUNK_BYTES]
            if not exceeded_limit and (exceeded_limit := _check_limits(limits, len(stdout), deadline)):
                _kill_process_group(process)
            if is_running:
                exited_pid, status, usage = os.wait4(process.pid, 0 if exceeded_limit else os.WNOHANG)
                if exited_pid:
                    process.returncode = os.waitstatus_to_exitcode(status)
                    cpu_seconds = usage.ru_utime + usage.ru_stime
                    _kill_process_group(process)
            elif exceeded_limit or not events:
                errors = stderr.decode(errors="backslashreplace")
                return ProcessResult(bytes(stdout), errors, process.returncode, cpu_seconds, exceeded_limit)
            if monitor.is_due:
                monitor.poll()


def _check_limits(limits: Limits, output_bytes: int, deadline: float) -> Finding | None:
    if output_bytes > limits.output_megabytes * 1e6:
        return Finding(Verdict.TOO_MUCH_OUTPUT, OUTPUT_LIMIT_EXCEEDED.format_all(limits.output_megabytes))
    if time.monotonic() > deadline:
        return Finding(Verdict.TIMEOUT, TIME_LIMIT_EXCEEDED.format_all(limits.wall_seconds))
    return None
