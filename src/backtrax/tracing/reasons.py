"""The reason that a candidate was pruned: from `Problem.reason`, or from a model's violated constraint."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from backtrax.core.phrase import Phrase
from backtrax.core.problem import Problem
from backtrax.model.bounds import compute_bounds
from backtrax.model.constraints import AllDifferent
from backtrax.model.expression import Comparison, Expression, UndefinedValueError
from backtrax.model.network import Network
from backtrax.tracing.hooks import has_reasons
from backtrax.tracing.messages import format_message, format_number, sanitize_text

type ReasonFunction = Callable[[list[Any], Any], object]

MAX_CONSTRAINT_LENGTH = 160
MAX_LISTED_VALUES = 6
LONG_CONSTRAINT_LENGTH = 40
"""For a longer comparison, the reason gives the value of each side and omits the variables' values."""

IDENTIFIER = re.compile(r"\w+(?:\[[^]]*\])*")
NEGATED_OPERATORS = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def get_reason_function(problem: Problem[Any]) -> ReasonFunction:
    if isinstance(problem, Network):
        return _ViolationFormatter(problem).format_violation
    return problem.reason if has_reasons(problem) else lambda path, candidate: None


class _ViolationFormatter:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._text_cache: dict[int, str] = {}
        get_name = network.description.name
        self._display_names = {v.name: get_name(i) for i, v in enumerate(network.variables) if get_name}

    def format_violation(self, path: list[Any], candidate: Any) -> Phrase | None:
        path = [*path, candidate]
        if (violation := self._network.find_violation(path)) is None:
            return None
        constraint, variables = violation
        if isinstance(constraint, AllDifferent) and (duplicate := self._format_duplicate(constraint, path)):
            return duplicate
        text = self._format_expression(constraint)
        formatted_operands = isinstance(constraint, Comparison) and _format_sides(constraint, path)
        if variables and not (formatted_operands and len(text) > LONG_CONSTRAINT_LENGTH):
            values = ", ".join(
                f"{self._format_expression(v)} = {v.evaluate(path)!r}" for v in variables[-MAX_LISTED_VALUES:]
            )
            values = f"..., {values}" if len(variables) > MAX_LISTED_VALUES else values
            summary = format_message("violation_with_values", constraint=text, values=values)
        else:
            summary = format_message("violation", constraint=text)
        return (
            format_message("with_detail", summary=summary, detail=formatted_operands)
            if formatted_operands
            else summary
        )

    def _format_expression(self, expression: Expression) -> str:
        if id(expression) not in self._text_cache:
            text = IDENTIFIER.sub(lambda match: self._display_names.get(match[0], match[0]), str(expression))
            self._text_cache[id(expression)] = sanitize_text(text, MAX_CONSTRAINT_LENGTH)
        return self._text_cache[id(expression)]

    def _format_duplicate(self, constraint: AllDifferent, path: list[Any]) -> Phrase | None:
        operand_by_value: dict[Any, Expression] = {}
        with suppress(UndefinedValueError):
            for operand in constraint.operands:
                if operand.last_position >= len(path):
                    continue
                if (value := operand.evaluate(path)) in operand_by_value:
                    first_text, second_text = map(self._format_expression, (operand_by_value[value], operand))
                    return format_message(
                        "duplicate_value", first=first_text, second=second_text, value=repr(value)
                    )
                operand_by_value[value] = operand
        return None


def _format_sides(comparison: Comparison, path: list[Any]) -> str | None:
    """Return the values or the bounds of both sides, or None if both are plain variables or constants."""
    left, right = comparison.operands
    if not (left.operands or right.operands):
        return None
    if comparison.last_position < len(path):
        try:
            return f"{left.evaluate(path)!r} {NEGATED_OPERATORS[comparison.name]} {right.evaluate(path)!r}"
        except UndefinedValueError:
            return format_message("division_by_zero")
    left_bounds, right_bounds = compute_bounds(left, path), compute_bounds(right, path)
    if left_bounds is None or right_bounds is None:
        return None
    (left_min, left_max), (right_min, right_max) = left_bounds, right_bounds
    if left_min >= right_max and comparison.name not in (">", ">="):
        return format_message("left_too_large", left=format_number(left_min), right=format_number(right_max))
    return format_message("left_too_small", left=format_number(left_max), right=format_number(right_min))
