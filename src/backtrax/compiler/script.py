"""Runs a script as `python` does, with its searches compiled."""

import _thread
import ast
import builtins
import gc
import os
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.machinery import SourceFileLoader
from types import CellType, CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NoReturn
lazy import warnings

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.regions import HOOKS_NAME, GuardInserter, Region, compile_region
from backtrax.compiler.source import register_tree
lazy from backtrax.compiler.dispatcher import Dispatcher, Result

TRIAL_SECONDS = 0.04
MAX_SKIPPED_COUNT = 10_000
"""A guard that this many short calls have passed is disabled, since even asking it takes time."""
EXIT_OBSERVERS = (b"atexit", b"thread", b"__del__", b"weakref", b"multiprocessing", b"concurrent")
"""With these, code may run after the last statement and read the variables."""
STATE_OBSERVERS = (b"cache_info", b"import signal", b"from signal")
"""With these, a program can see that compiled code works on a copy of its state."""


class _Unit:
    """A region, alone or with the rest of the program, as a function and its dispatcher."""

    def __init__(self, region: Region, reaches_end: bool, trial_seconds: float) -> None:
        self.region = region
        self.reaches_end = reaches_end
        self.dispatcher = Dispatcher(not reaches_end, trial_seconds)
        self.code: CodeType | None = None
        self.skipped_count = 0


class Script:
    """If `is_eager`, even a search that would end sooner in CPython is compiled."""

    def __init__(self, path: str, source: bytes, is_eager: bool = False) -> None:
        self._path = os.path.join(os.getcwd(), path)  # as the interpreter does, without normalizing
        self._source = source
        self._trial_seconds = 0.0 if is_eager else TRIAL_SECONDS
        self._units: dict[tuple[int, bool], _Unit] = {}
        self._results: dict[int, Any] = {}
        self._active_threads: set[int] = set()
        self._library_path = list(sys.path)
        self._regions: list[Region] = []
        self._observers = [text.decode() for text in STATE_OBSERVERS if text in source]

    def run(self, arguments: list[str]) -> None:
        """Run the script as `__main__`, with `arguments` as `sys.argv`. Its exceptions propagate."""
        directory = os.path.dirname(os.path.realpath(self._path))
        tree: Any = compile(self._source, self._path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        try:
            self._regions = GuardInserter(tree, directory).regions
            if self._regions:
                code = compile(tree, self._path, "exec", dont_inherit=True)
        except RecursionError, SyntaxError:  # a guard adds a level, and must not change an error message
            self._regions = []
        if not self._regions:
            code = compile(self._source, self._path, "exec", dont_inherit=True)
        self._is_enabled = [not self._observers] * len(self._regions)
        hooks = SimpleNamespace(
            is_enabled=self._is_enabled,
            enter=self._enter,
            has_returned=lambda: _thread.get_ident() in self._results,
            take_result=lambda: self._results.pop(_thread.get_ident()),
        )
        setattr(builtins, HOOKS_NAME, hooks)
        module = sys.modules["__main__"] = ModuleType("__main__")
        vars(module).update(
            __file__=self._path, __builtins__=builtins, __loader__=SourceFileLoader("__main__", self._path)
        )
        sys.argv = arguments
        if not sys.flags.safe_path:
            sys.path[0] = directory
        _exclude_frames_from_limit(sys._getframe())
        exec(code, vars(module))

    def describe(self) -> Iterator[str]:
        """Yield a line on each search that ran. A failure is left out if its line was tried again."""
        units = list(self._units.values())
        for index, unit in enumerate(units):
            if unit.dispatcher.native_count or all(
                later_unit.region.line != unit.region.line for later_unit in units[index + 1 :]
            ):
                for line in unit.dispatcher.describe():
                    yield f"line {unit.region.line}{' to the end' * unit.reaches_end}: {line}"
        if self._observers:
            yield f"not compiled: `{self._observers[0]}` is not supported"
        elif not self._units:
            yield "not compiled: no recursion or nested loop ran"

    def _parse(self) -> ast.Module:
        with warnings.catch_warnings(action="ignore"):  # they were shown the first time
            return ast.parse(self._source, self._path)

    @cached_property
    def _may_skip_write_back(self) -> bool:
        register_tree(self._path, self._parse())
        return not sys.flags.inspect and not any(name in self._source for name in EXIT_OBSERVERS)

    @cached_property
    def _has_shadowing_module(self) -> bool:
        directory = os.path.dirname(os.path.realpath(self._path))
        names = (
            {name.removesuffix(".py") for name in os.listdir(directory)}
            if os.access(directory, os.R_OK)
            else set()
        )
        return not names.isdisjoint({*sys.stdlib_module_names, "llvmlite", "platformdirs"})

    def _enter(self, number: int, cell_holder: FunctionType | None) -> bool:
        """Run a region natively, or return True if the caller must run it."""
        thread, unit = _thread.get_ident(), self._units.get((number, False))
        if thread in self._active_threads:
            return True
        if unit and not unit.dispatcher.is_worthwhile():
            unit.skipped_count += 1
            self._is_enabled[number] = unit.skipped_count < MAX_SKIPPED_COUNT
            return True
        if not unit and self._is_futile(self._regions[number]):
            self._is_enabled[number] = False
            return True
        self._active_threads.add(thread)
        # The compiler's own imports must not find a file such as `queue.py` beside the script.
        script_path = sys.path
        if self._has_shadowing_module:
            sys.path = self._library_path
        try:
            frame = sys._getframe(1)
            if self._may_skip_write_back and self._regions[number].can_reach_end:
                if self._call(number, True, frame, cell_holder):
                    gc.freeze()  # otherwise the collector traverses the compiler's modules at exit
                    sys.exit()
                if not isinstance(self._units[number, True].dispatcher.fallback, UnsupportedError):
                    return True
            result = self._call(number, False, frame, cell_holder)
        except RecursionError:
            return True
        finally:
            if sys.path is self._library_path:
                sys.path = script_path
            self._active_threads.remove(thread)
        if result and result.value:
            self._results[thread] = result.value[0]
        self._is_enabled[number] = bool(result) or self._units[number, False].dispatcher.may_succeed
        return not result

    def _is_futile(self, region: Region) -> bool:
        """Return whether `region` is a call in a statement that failed for a reason in a callee."""
        for unit in self._units.values() if region.call_span else ():
            fallback = unit.dispatcher.fallback
            if (
                unit.region.path == region.path
                and not unit.reaches_end
                and not unit.region.call_span
                and fallback
            ):
                return fallback.line not in (0, unit.region.line)
        return False

    def _call(
        self, number: int, reaches_end: bool, frame: FrameType, cell_holder: FunctionType | None
    ) -> Result | None:
        if (number, reaches_end) not in self._units:
            self._units[number, reaches_end] = _Unit(self._regions[number], reaches_end, self._trial_seconds)
        unit = self._units[number, reaches_end]
        try:
            with warnings.catch_warnings(action="ignore"):
                unit.code = unit.code or compile_region(self._parse(), unit.region, reaches_end, frame.f_code)
        except UnsupportedError as error:
            unit.dispatcher.fallback = error
            return None
        cells = (
            dict(zip(cell_holder.__code__.co_freevars, cell_holder.__closure__ or (), strict=True))
            if cell_holder
            else {}
        )
        frame_locals, stand_ins = frame.f_locals, {}
        for name in unit.code.co_freevars:
            if name not in cells:
                cells[name] = CellType(frame_locals[name]) if name in frame_locals else CellType()
                stand_ins[id(cells[name])] = frame_locals
        closure = tuple(cells[name] for name in unit.code.co_freevars)
        return unit.dispatcher.call(FunctionType(unit.code, frame.f_globals, closure=closure), (), stand_ins)


def _exclude_frames_from_limit(frame: FrameType | None) -> None:
    """Give the script the whole recursion limit, although `frame` and its callers are below it."""
    depth = 0
    while frame:
        depth, frame = depth + 1, frame.f_back
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    set_limit(get_limit() + depth)
    sys.getrecursionlimit = lambda: get_limit() - depth
    sys.setrecursionlimit = lambda limit: set_limit(limit + depth if 0 < limit < 2**31 - depth else limit)


def run_script(arguments: list[str], source: bytes, has_report: bool) -> NoReturn:
    """Run `source`, the file `arguments[0]`, and end the process as the interpreter would."""
    script = Script(arguments[0], source, is_eager=has_report)
    try:
        script.run(arguments)
    except SystemExit:
        raise
    except BaseException as error:
        _print_traceback(error)
        if isinstance(error, KeyboardInterrupt):  # the interpreter ends the process with SIGINT
            sys.excepthook = lambda *_: None
            raise
        sys.exit(1)
    finally:
        if has_report:
            print(*(f"backtrax: {line}" for line in script.describe()), sep="\n", file=sys.__stderr__)
    sys.exit(0)


def _print_traceback(error: BaseException) -> None:
    """Print `error` as the interpreter does, without the frames of this package."""
    first = last = None
    entry = error.__traceback__
    while entry:
        if not str(entry.tb_frame.f_globals.get("__name__")).startswith("backtrax.compiler."):
            if last:
                last.tb_next = entry
            first, last = first or entry, entry
        entry = entry.tb_next
    if last:
        last.tb_next = None
    sys.excepthook(type(error), error.with_traceback(first), first)
