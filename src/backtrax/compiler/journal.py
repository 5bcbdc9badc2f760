"""Lets a call run again without reading its input or writing its output twice."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from backtrax.compiler.snapshot import Variable
from backtrax.compiler.targets import STREAM_FUNCTIONS, StreamHook, get_builtin_name, resolve_builtin

WRITE, INPUT = STREAM_FUNCTIONS[:2]

_replays: list[Journal] = []
"""The journals of calls that CPython is running again and has not caught up with, the innermost last."""


class Journal:
    """The input that a call has read and the length of its output. Each attempt starts from the beginning."""

    def __init__(self, variables: list[Variable]) -> None:
        self._variables = variables
        self._inputs: list[Any] = []
        self._output_length = 0
        self._input_position = self._output_position = 0
        self._functions: dict[str, Callable[..., Any]] = {}
        self._undo_steps: list[Callable[[], object]] = []
        self._is_recording = True
        self.is_nested = bool(_replays)
        """Whether the call is part of another that is being replayed."""
        for name in STREAM_FUNCTIONS:
            with suppress(AttributeError):  # a stream can be None, or a partial imitation
                self._functions[name] = (
                    partial(_replays[-1].call, name) if _replays else resolve_builtin(name)
                )

    @property
    def _is_behind(self) -> bool:
        return self._input_position < len(self._inputs) or self._output_position < self._output_length

    def rewind(self) -> None:
        self._input_position = self._output_position = 0

    def call(self, name: str, *arguments: Any) -> Any:
        """Call the stream function `name`, as far as an earlier attempt has not."""
        if not self._is_recording and not self._is_behind:
            return self._functions[name](*arguments)
        try:
            if name == WRITE:
                return self._write(*arguments)
            if name == INPUT and arguments:
                self._write(str(*arguments))
                arguments = ()
            if self._input_position == len(self._inputs):
                self._inputs.append(self._read(name, arguments))
            self._input_position += 1
            result = self._inputs[self._input_position - 1]
            return list(result) if isinstance(result, list) else result
        finally:
            if not self._is_recording and not self._is_behind:
                self.remove_hooks()

    def _read(self, name: str, arguments: tuple[Any, ...]) -> Any:
        """`input` calls the hook on `sys.stdin.readline`, which must not record the line as well."""
        count = len(self._inputs)
        try:
            return self._functions[name](*arguments)
        finally:
            del self._inputs[count:]
            self._input_position = count

    def _write(self, text: str) -> int:
        skipped_count = min(len(text), self._output_length - self._output_position)
        if skipped_count < len(text) or not isinstance(text, str):
            self._functions[WRITE](text[skipped_count:] if skipped_count else text)
        self._output_position += len(text)
        self._output_length = max(self._output_length, self._output_position)
        return len(text)

    def install_hooks(self) -> None:
        """Route the stream functions of Python code through this journal."""
        hooks = {name: StreamHook(self.call, name) for name in self._functions}
        for variable in self._variables:
            if variable.holder is not None and (name := get_builtin_name(variable.value)) in hooks:
                variable.assign(hooks[name])
                self._undo_steps.append(partial(_restore_variable, variable, hooks[name]))
        for name, hook in hooks.items():
            if name != INPUT:
                _, stream_name, method = name.split(".")
                attributes = getattr(getattr(sys, stream_name), "__dict__", {})
                self._undo_steps.append(
                    partial(_restore_method, attributes, method, hook, attributes.get(method))
                )
                attributes[method] = hook

    def remove_hooks(self) -> None:
        while self._undo_steps:
            self._undo_steps.pop()()
        if self in _replays:
            _replays.remove(self)

    def stop_recording(self) -> None:
        """Let CPython catch up, if it is behind. The hooks then remove themselves."""
        self._is_recording = False
        if self._is_behind:
            self.install_hooks()
            _replays.append(self)


def _restore_variable(variable: Variable, hook: StreamHook) -> None:
    if variable.read() is hook:
        variable.assign(variable.value)


def _restore_method(attributes: dict[str, Any], name: str, hook: StreamHook, previous: Any) -> None:
    if attributes.get(name) is hook:
        del attributes[name]
        if previous is not None:
            attributes[name] = previous
