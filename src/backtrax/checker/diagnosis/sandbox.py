"""The client of `worker.py`: runs a program, or a repaired or instrumented variant, on one input."""

import marshal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType
from typing import Any, NamedTuple, cast

from backtrax.checker.call import capture_in_place_result
from backtrax.checker.diagnosis.source import SourceFile
from backtrax.checker.diagnosis.worker import Request, Response
from backtrax.checker.process import start_process
from backtrax.core.monitor import SearchMonitor

MAX_RECORDING_BYTES = 128 << 20
RECORDING_SECONDS = 1.0
"""The CPU time limit of an instrumented run."""


class Scenario(NamedTuple):
    """One input of the program, with the oracle for its output."""

    stdin: bytes
    is_accepted: Callable[[bytes], bool]
    """Takes the program's standard output."""

    arguments: Sequence[str] = ()
    call: str | None = None
    max_output_bytes: int = 1 << 20


class Sandbox:
    def __init__(
        self, worker: subprocess.Popen[bytes], files: Sequence[SourceFile], monitor: SearchMonitor
    ) -> None:
        self._worker, self._source, self._monitor = worker, files[0].text, monitor
        self._codes = {file.path: file.compile() for file in files}
        self._start_seconds, self._worker_seconds = time.process_time(), 0.0

    @property
    def cpu_seconds(self) -> float:
        """The CPU time that this process and all runs have used since the sandbox started."""
        return time.process_time() - self._start_seconds + self._worker_seconds

    def run(
        self,
        scenario: Scenario,
        cpu_seconds: float,
        code: CodeType | None = None,
        is_probed: bool = False,
        watch_request: tuple[str, str | None, Sequence[str]] | None = None,
    ) -> Response:
        """Run `case`, with `code` in place of the file that it was compiled from."""
        assert self._worker.stdin and self._worker.stdout
        if self._monitor.is_due:
            self._monitor.poll()
        codes = self._codes | ({code.co_filename: code} if code else {})
        max_bytes = MAX_RECORDING_BYTES if is_probed or watch_request else scenario.max_output_bytes
        call = scenario.call and capture_in_place_result(scenario.call)
        request = Request(
            codes,
            self._source,
            scenario.stdin,
            scenario.arguments,
            call,
            cpu_seconds,
            max_bytes,
            is_probed,
            watch_request,
        )
        # Marshaling twice frames the message, so that it is read in one piece.
        marshal.dump(marshal.dumps(cast(Any, tuple(request))), self._worker.stdin)
        self._worker.stdin.flush()
        response = Response(*marshal.loads(marshal.load(self._worker.stdout)))
        self._worker_seconds += response.cpu_seconds
        return response


@contextmanager
def start_sandbox(files: Sequence[SourceFile], monitor: SearchMonitor) -> Iterator[Sandbox]:
    """`files[0]` is the entry point. The libraries that `files` import are loaded once, before any fork."""
    libraries = {*file.list_imports() for file in files} & {*sys.stdlib_module_names, "numpy"}
    command = [sys.executable, "-B", "-P", "-m", "backtrax.checker.diagnosis.worker", *sorted(libraries)]
    with start_process(command, subprocess.PIPE) as worker:
        yield Sandbox(worker, files, monitor)
