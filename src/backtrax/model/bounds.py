"""Bounds of an expression under a partial assignment, which let DFS on a model prune early."""

from collections.abc import Sequence
from typing import Any

from backtrax.model.expression import OPERATORS, Expression, Product, Sum, UndefinedValueError, Variable

MAX_SCANNED_VALUES = 1000

type Bounds = tuple[int, int]


def compute_bounds(expression: Expression, path: Sequence[Any]) -> Bounds | None:
    """Return a lower and an upper bound, or None if unknown. Floats are never bounded, because they round."""
    if isinstance(expression, Sum | Product):
        bounds = compute_bounds(expression.operands[0], path)
        for symbol, operand in expression.terms[1:]:
            if bounds is None or (operand_bounds := compute_bounds(operand, path)) is None:
                return None
            bounds = _find_bounds([OPERATORS[symbol](a, b) for a in bounds for b in operand_bounds])
        return bounds
    if expression.last_position < len(path):
        try:
            return _find_bounds([expression.evaluate(path)])
        except UndefinedValueError:
            return None
    if isinstance(expression, Variable):
        domain = expression.domain
        if isinstance(domain, range):
            return _find_bounds([*domain[:1], *domain[-1:]])
        return _find_bounds(domain) if len(domain) <= MAX_SCANNED_VALUES else None
    return (0, 1) if expression.is_boolean else None


def _find_bounds(values: Sequence[Any]) -> Bounds | None:
    return (min(values), max(values)) if values and all(isinstance(a, int) for a in values) else None
