"""The context of a subcommand: its timeout, signal handlers, progress bar, output and exit status."""

import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, redirect_stdout
from types import TracebackType
from typing import Any, Self

import click

from backtrax.cli.exit_status import ExitStatus, describe_error, print_error
from backtrax.cli.output import Output, OutputError
from backtrax.cli.progress import ProgressBar
from backtrax.core.monitor import Timeout
from backtrax.parallel.context import SearchContext
lazy from backtrax.cli.alarm import AlarmExpired, set_alarm
lazy from backtrax.model.model import Model
lazy from backtrax.planner import ProblemOrModel, SearchRequest

ALARM_GRACE_SECONDS = 0.1


class Terminated(BaseException):
    """The process received SIGTERM."""


class CommandContext:
    """On exit, reports any exception as one line and raises `click.exceptions.Exit` with the status."""

    def __init__(
        self,
        threads: int | None = None,
        timeout: float | None = None,
        engine: str | None = None,
        log_progress: bool = False,
    ) -> None:
        self._timeout, self.progress_bar = timeout, ProgressBar(log_progress)
        try:
            self.search_context = SearchContext(threads, timeout, self._report_progress, engine)
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        self.output = Output(self.progress_bar)
        self.status = ExitStatus.SUCCESS
        self._exit_stack, self._protected_stack = ExitStack(), ExitStack()
        self._original_handlers: dict[int, Any] = {}
        self._has_reported_no_solution = False

    def __enter__(self) -> Self:
        self._exit_stack.callback(self.progress_bar.hide)
        self._exit_stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *location: self.warn(str(message))
        self._exit_stack.enter_context(redirect_stdout(sys.stderr))  # what user code prints is not a result
        if self._timeout is not None:
            self._exit_stack.enter_context(set_alarm(self._timeout + ALARM_GRACE_SECONDS))
        return self

    def __exit__(
        self, error_type: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            with self._exit_stack:
                self.output.flush()
        except (OutputError, AlarmExpired, KeyboardInterrupt, Terminated) as flush_error:
            error = error or flush_error
        self._ignore_signals()
        status = self._report_error(error) if error else self.status
        self._protected_stack.__exit__(type(error) if error else None, error, None)
        for signal_number, handler in self._original_handlers.items():
            signal.signal(signal_number, handler)
        raise click.exceptions.Exit(status)

    def enter_context[T](self, manager: AbstractContextManager[T]) -> T:
        """Enter `manager`, whose exit then runs even on SIGTERM, and is not interrupted by any signal."""
        if not self._original_handlers:
            for signal_number in (signal.SIGINT, signal.SIGTERM):
                self._original_handlers[signal_number] = signal.getsignal(signal_number)
            signal.signal(signal.SIGTERM, self._handle_termination)
        return self._protected_stack.enter_context(manager)

    def create_request(self, problem: ProblemOrModel, over: Sequence[str] | None = None) -> SearchRequest:
        """A command that has the option `--over` passes its values, even if there are none."""
        request = SearchRequest(problem, self.search_context, list(over or ()) or None)
        if isinstance(problem, Model):
            request.solve_options = problem.solve_options
            if over is not None and not over:
                request.over = problem.projection
        if reason := request.infeasibility_reason:
            self.warn(f"there is no solution: {reason}")
        self._has_reported_no_solution = bool(reason)
        return request

    def warn(self, message: str) -> None:
        self.progress_bar.hide()
        print_error(message)

    def report_no_solution(self) -> None:
        self.status = ExitStatus.FAILURE
        if not self._has_reported_no_solution:
            self.warn("there is no solution")

    def _handle_termination(self, *handler_arguments: object) -> None:
        self._ignore_signals()
        raise Terminated

    def _ignore_signals(self) -> None:
        for signal_number in self._original_handlers:
            signal.signal(signal_number, signal.SIG_IGN)

    def _report_progress(self, fraction_done: float | None) -> None:
        self.output.flush()
        self.progress_bar.update(fraction_done)

    def _report_error(self, error: BaseException) -> ExitStatus:
        match error:
            case OutputError(__cause__=BrokenPipeError()):
                return ExitStatus.BROKEN_PIPE
            case OutputError():
                print_error(f"the result could not be written in full: {error}")
                return ExitStatus.OUTPUT_FAILED
            case KeyboardInterrupt():
                print_error("interrupted before the search ended")
                return ExitStatus.INTERRUPTED
            case Terminated():
                print_error("terminated before the search ended")
                return ExitStatus.TERMINATED
            case Timeout() | AlarmExpired() if self._timeout is not None:
                print_error(f"timed out after {self._timeout:g} s, before the search ended")
                return ExitStatus.TIMEOUT
            case click.ClickException():
                print_error(error.format_message())
            case _:
                print_error(describe_error(error))
        return ExitStatus.BAD_INPUT
