"""An engine-independent hash of a model.

Checkpoints store it, so the hashed bytes must never change. A new kind of expression needs no case here:
like a user's function, it is identified by its value at every combination of its inputs.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256
from itertools import combinations, product
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.model.constraints import AllDifferent, Pairwise, count_value_pairs
from backtrax.model.expression import (
    Absolute,
    Chain,
    Comparison,
    Constant,
    Division,
    Expression,
    Negative,
    Not,
    Power,
    Table,
    Variable,
)
from backtrax.model.functions import Call, Extremum, count_assignments, iterate_assignments
from backtrax.model.global_constraints import Parameterized

MAX_CALLS = 2_000_000

_LITERAL_TYPES = (bool, float, str, bytes, range, type(None), Fraction, Decimal)


class _NoFingerprintError(Exception):
    pass


def compute_model_fingerprint(
    variables: Sequence[Variable], constraints: Iterable[Expression], monitor: SearchMonitor | None = None
) -> bytes | None:
    """Return None if a value has no stable literal, or a function is too costly to evaluate everywhere.

    The fingerprint depends on the order of `variables`, but not on their names or the order of `constraints`.
    """
    hasher = _ModelHasher(variables, monitor or SearchMonitor())
    try:
        domains_hash = hasher.hash_literals(variable.domain for variable in variables)
        return hash_values([domains_hash, *sorted(map(hasher.hash_expression, constraints))])
    except _NoFingerprintError:
        return None


def hash_values(values: Iterable[Any]) -> bytes:
    digest, previous_value, line = sha256(), object(), b""
    for value in values:
        if value is not previous_value:  # the variables of a group share one domain
            previous_value, line = value, _format_literal(value).encode() + b"\n"
        digest.update(line)
    return digest.digest()


def _format_literal(value: Any) -> str:
    if type(value) is int:
        return hex(value)  # unlike `str`, it has no length limit
    if type(value) in _LITERAL_TYPES:
        return ascii(value)
    if type(value) in (tuple, list):
        return f"({','.join(map(_format_literal, value))})"
    raise _NoFingerprintError


class _ModelHasher:
    def __init__(self, variables: Sequence[Variable], monitor: SearchMonitor) -> None:
        self._monitor, self._remaining_calls = monitor, MAX_CALLS
        self._hashes = {
            id(variable): hash_values(["variable", index]) for index, variable in enumerate(variables)
        }

    def hash_literals(self, values: Iterable[Any]) -> bytes:
        return hash_values(self._poll_between(values))

    def hash_expression(self, expression: Expression) -> bytes:
        if id(expression) not in self._hashes:
            node_hash = self.hash_literals(self._describe_node(expression))
            self._hashes[id(expression)] = hash_values(
                [node_hash, *map(self.hash_expression, expression.operands)]
            )
        return self._hashes[id(expression)]

    def _describe_node(self, node: Expression) -> Iterable[Any]:
        """Return literals that determine the function that `node` applies to its operands."""
        match node:
            case Constant():
                return "constant", node.constant
            case Chain():
                return "chain", *(symbol for symbol, _ in node.terms)
            case (
                Absolute()
                | AllDifferent()
                | Comparison()
                | Division()
                | Extremum()
                | Negative()
                | Not()
                | Power()
            ):
                return "operation", node.name
            case Parameterized():
                return node.name, *node.parameters
            case Table():
                return "table", *sorted(map(_format_literal, self._poll_between(node.rows)))
            case Pairwise():
                values = list(map(self._list_distinct_values, node.operands))
                self._charge_calls(count_value_pairs(list(map(len, values))))
                pairs = combinations(range(len(values)), 2)
                rows = self._call_each(
                    node.evaluate_row, ((r, a, s, values[s]) for r, s in pairs for a in values[r])
                )
                return "pairwise", *(bytes(map(bool, row)) for row in rows)
            case Call():
                values = list(map(self._list_distinct_values, node.operands))
                self._charge_calls(math.prod(map(len, values)))
                return node.name, *self._call_each(node.compute, product(*values))
        return "values", tuple(map(self.hash_expression, node.scope)), *self._evaluate_everywhere(node)

    def _list_distinct_values(self, expression: Expression) -> Sequence[Any]:
        if isinstance(expression, Variable):
            return expression.domain
        return list(
            {_format_literal(value): value for value in self._evaluate_everywhere(expression)}.values()
        )

    def _evaluate_everywhere(self, expression: Expression) -> Iterator[Any]:
        self._charge_calls(count_assignments(expression))
        return self._call_each(expression.evaluate, zip(iterate_assignments(expression)))

    def _call_each(self, function: Callable[..., Any], argument_tuples: Iterable[Any]) -> Iterator[Any]:
        for arguments in self._poll_between(argument_tuples):
            try:
                result = function(*arguments)
            except Exception:  # a user's function may fail on values that no search reaches
                raise _NoFingerprintError from None
            yield result

    def _poll_between[T](self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if self._monitor.is_due:
                self._monitor.poll()
            yield item

    def _charge_calls(self, call_count: int) -> None:
        self._remaining_calls -= call_count
        if self._remaining_calls < 0:
            raise _NoFingerprintError
