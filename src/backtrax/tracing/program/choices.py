"""Reads the candidate that a frame is trying, as a `Choice`."""

import ast
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

from backtrax.core.picture import Mark
from backtrax.tracing.messages import MAX_LABEL_LENGTH, format_message, sanitize_text
from backtrax.tracing.program.syntax import (
    list_names,
)
from backtrax.tracing.program.values import (
    create_reader,
    format_value,
)
from backtrax.tracing.trace import Choice

type ChoiceReader = Callable[[FrameType], Choice]


class ChoiceFactory:
    """Evaluates the choice of one site in a frame. Equal choices are the same object."""

    def __init__(
        self,
        expression: ast.expr,
        name: str,
        source_lines: tuple[int, ...],
        read_marks: Callable[[FrameType], tuple[Mark, ...]],
    ) -> None:
        self._name, self._source_lines, self._read_marks = name, source_lines, read_marks
        self._read_value, self._variables = create_reader(expression), list_names(expression)
        self._choices: dict[tuple[str, tuple[Mark, ...]], Choice] = {}
        self._choices_by_inputs: dict[object, Choice] = {}

    def read_choice(self, frame: FrameType) -> Choice:
        label, marks = "?", tuple[Mark, ...]()
        with suppress(Exception):  # such as an index out of range, for a pruned candidate
            value = self._read_value(frame)
            label = value if isinstance(value, str) and value.strip() else format_value(value)
            marks = self._read_marks(frame)
        if not (choice := self._choices.get((label, marks))):
            text = sanitize_text(label, MAX_LABEL_LENGTH)
            name = f"{self._name} = {text}" if self._name else text
            if marks and marks[0].text == text:
                name = format_message("mark_at", text=text, square=str(marks[0][:2]))
            choice = self._choices[label, marks] = Choice(text, name, marks, self._source_lines)
        return choice

    def read_cached_choice(self, frame: FrameType) -> Choice:
        """Skip the evaluation if the expression's variables are integers or strings that were seen before."""
        local_values = frame.f_locals
        inputs: tuple[object, ...] = ()
        for name in self._variables:
            value = local_values[name] if name in local_values else frame.f_globals.get(name)
            if type(value) is not int and type(value) is not str:
                return self.read_choice(frame)
            inputs += (value,)
        return self._choices_by_inputs.get(inputs) or self._choices_by_inputs.setdefault(
            inputs, self.read_choice(frame)
        )
