"""The expression tree: variables, constants, and every node that a Python operator builds.

An expression has the value that the same Python code has on the variables' values. The one exception is
an undefined value, from a division by zero or an index out of range: it makes the nearest enclosing
condition false.
"""

import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, MappingView, Sequence
from copy import copy
from functools import cached_property, reduce
from itertools import groupby, islice
from typing import Any, NoReturn

from backtrax.model.arguments import (
    suggest_list_constraint,
    unwrap_numpy,
    validate_boolean,
    validate_depth,
    validate_iterable,
    validate_row,
)
from backtrax.model.formatting import (
    AND,
    ATOM,
    COMPARISON,
    OR,
    POWER,
    PREFIX,
    PRODUCT,
    SUM,
    abbreviate_items,
    format_items,
    parenthesize,
)
from backtrax.model.guards import Symbol, is_calling_sum
from backtrax.util.validation import whole_number

MAX_EXPONENT = 64
MAX_TABLE_CELLS = 20_000_000
MAX_ENUMERATED_RANGE = 1000  # `is_in` states a longer range as bounds and a remainder

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

type Values = Sequence[Any] | Mapping[int, Any]
"""The values of variables, indexed by `Variable.position`."""

_LOGIC_ADVICE = "(a) & (b) for `and`, (a) | (b) for `or`, ~(a) for `not`, and ~(a) | (b) for `if a: b`"


class UndefinedValueError(Exception):
    """A division by zero or an index out of range, which the nearest enclosing condition catches."""


def _define_operator(symbol: str, is_reflected: bool = False) -> Callable[[Expression, Any], Any]:
    def apply_operator(self: Expression, other: Any) -> Any:
        left, right = (as_expression(other), self) if is_reflected else (self, as_expression(other))
        if symbol == "+":
            return Sum(symbol, left, right, is_calling_sum(sys._getframe(1)))
        return _NODE_TYPES[symbol](symbol, left, right)

    return apply_operator


def _define_unsupported(message: str) -> Callable[..., NoReturn]:
    def reject_operator(self: Expression, *arguments: Any) -> NoReturn:
        raise TypeError(message.format(self))

    return reject_operator


class Expression(Symbol):
    """A value that depends on the values of variables."""

    __array_ufunc__ = None  # makes a NumPy number defer `number * x` to `__rmul__`
    precedence, depth = ATOM, 0
    operands: Sequence[Expression] = ()

    is_boolean = False
    """Whether every value is true or false, or 1 or 0."""

    guard: Expression | None = None
    """A value that must not be 0 for this node to have a value, such as a divisor."""

    def evaluate(self, values: Values) -> Any:
        raise NotImplementedError

    @cached_property
    def scope(self) -> tuple[Variable, ...]:
        """The distinct variables, in order of first occurrence."""
        return tuple(
            {id(variable): variable for operand in self.operands for variable in operand.scope}.values()
        )

    @cached_property
    def last_position(self) -> int:
        """The expression has a value on every path that is longer than this."""
        return max((variable.position for variable in self.scope), default=-1)

    def is_in(self, values: Iterable[Any]) -> Any:
        """Return the condition that the value is one of `values`."""
        if isinstance(values, str):
            raise TypeError(
                f"is_in takes a list: write is_in([{values!r}]), or is_in(list({values!r})) for its letters"
            )
        if isinstance(values, range) and values[MAX_ENUMERATED_RANGE:]:
            low, high, step = *sorted([values[0], values[-1]]), abs(values.step)
            if not isinstance(self, Variable) or isinstance(self.domain, range):
                return (self >= low) & (self <= high) & (self % step == low % step)
            numbers = (value for value in self.domain if isinstance(value, int | float))
            values = [value for value in numbers if low <= value <= high and value % step == low % step]
        return Table([self], zip(validate_iterable(values, "is_in")))

    __add__, __radd__ = _define_operator("+"), _define_operator("+", True)
    __sub__, __rsub__ = _define_operator("-"), _define_operator("-", True)
    __mul__, __rmul__ = _define_operator("*"), _define_operator("*", True)
    __floordiv__, __rfloordiv__ = _define_operator("//"), _define_operator("//", True)
    __mod__, __rmod__ = _define_operator("%"), _define_operator("%", True)
    __pow__, __rpow__ = _define_operator("**"), _define_operator("**", True)
    __and__, __rand__ = _define_operator("&"), _define_operator("&", True)
    __or__, __ror__ = _define_operator("|"), _define_operator("|", True)
    __lt__, __le__, __gt__, __ge__ = map(_define_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _define_operator("=="), _define_operator("!=")
    __hash__ = Symbol.__hash__

    def __neg__(self) -> Expression:
        return Negative("-", self)

    def __pos__(self) -> Expression:
        return self

    def __abs__(self) -> Expression:
        return Absolute("abs", self)

    def __invert__(self) -> Any:
        return Not("~", validate_boolean(self, "~"))

    __truediv__ = __rtruediv__ = _define_unsupported(
        "/ is not supported on {}: write x // y for floor division, or multiply both sides, as in x == 2 * y"
    )
    __xor__ = __rxor__ = _define_unsupported(
        "^ is not supported on {}: write x ** 2 for a power, or (a) != (b) for exclusive or"
    )
    __index__ = __float__ = __round__ = _define_unsupported(
        "{} has no value yet: write bt.element(xs, i) for xs[i] of variables, bt.apply(costs, x) for "
        "costs[x] of constants, bt.apply(function, x) for function(x), or read solution[x] after bt.solve"
    )
    __bool__ = _define_unsupported("{} has no truth value yet: write " + _LOGIC_ADVICE)


class Constant(Expression):
    scope = ()

    def __init__(self, constant: Any) -> None:
        self.constant = constant

    @property
    def is_boolean(self) -> bool:  # type: ignore[override]
        return isinstance(self.constant, bool)

    def evaluate(self, values: Values) -> Any:
        return self.constant

    def __repr__(self) -> str:
        return repr(self.constant)


class Variable(Expression):
    """A decision variable, created by `Model.variable` or `Model.variables`."""

    def __init__(self, name: str, position: int, domain: Sequence[Any]) -> None:
        self.name, self.position, self.domain = name, position, domain
        self.is_boolean = len(domain) <= 2 and all(isinstance(a, int) and a in (0, 1) for a in domain)

    @property
    def scope(self) -> tuple[Variable, ...]:
        return (self,)

    def evaluate(self, values: Values) -> Any:
        return values[self.position]

    def is_member(self, variables: Sequence[Variable]) -> bool:
        """Return whether this variable belongs to the model that has these `variables`."""
        return self.position < len(variables) and variables[self.position] is self

    def may_equal(self, value: Any) -> bool:
        if not isinstance(self.domain, range):
            return value in self.domain
        # `range.__contains__` takes linear time on anything but an int.
        value = unwrap_numpy(value)
        return isinstance(value, int | float) and value % 1 == 0 and int(value) in self.domain

    def __repr__(self) -> str:
        return self.name


class Operation(Expression):
    """A function of the values of `operands`."""

    def __init__(self, name: str, *operands: Expression) -> None:
        self.name, self.operands = name, operands
        self.depth = validate_depth(1 + max([operand.depth for operand in operands], default=0))

    def compute(self, *values: Any) -> Any:
        """Return the result for one value per operand."""
        raise NotImplementedError

    def evaluate(self, values: Values) -> Any:
        return self.compute(*[operand.evaluate(values) for operand in self.operands])

    def __repr__(self) -> str:
        if self.precedence == PREFIX:
            return self.name + parenthesize(self.operands[0], PREFIX)
        return f"{self.name}({format_items(self.operands)})"


class Constraint(Operation):
    """A boolean operation. A model can require it, and arithmetic counts it as 1 or 0."""

    is_boolean = True

    def evaluate(self, values: Values) -> Any:
        try:
            return bool(self.compute(*[operand.evaluate(values) for operand in self.operands]))
        except UndefinedValueError:
            return False

    def split_conjuncts(self) -> Sequence[Constraint]:
        return [self]


class Infix(Operation):
    def compute(self, *values: Any) -> Any:
        return OPERATORS[self.name](*values)

    def __repr__(self) -> str:
        left, right = self.operands
        left_precedence = POWER + 1 if self.precedence == POWER else max(self.precedence, OR)
        return f"{parenthesize(left, left_precedence)} {self.name} {parenthesize(right, self.precedence + 1)}"


class Chain(Operation):
    """A left-associative run of operators. Appending takes constant time and does not add to `depth`."""

    def __init__(
        self, symbol: str, left: Expression, right: Expression, is_builtin_sum: bool = False
    ) -> None:
        self.name, self._left, self._right, self._is_builtin_sum = symbol, left, right, is_builtin_sum
        self.depth = validate_depth(max(left.depth + (type(left) is not type(self)), right.depth + 1))

    def _list_nodes(self) -> list[Chain]:
        nodes = [self]
        while isinstance(left := nodes[-1]._left, type(self)):
            nodes.append(left)
        return nodes[::-1]

    @cached_property
    def terms(self) -> list[tuple[str, Expression]]:
        """Each operand with the operator before it, which is "" for the first."""
        nodes = self._list_nodes()
        return [("", nodes[0]._left), *[(node.name, node._right) for node in nodes]]

    @cached_property
    def operands(self) -> Sequence[Expression]:  # type: ignore[override]
        return [operand for _, operand in self.terms]

    def __reduce__(self) -> tuple[Any, ...]:
        """Serialize as a flat list, because `pickle` and `deepcopy` would recurse once per operand."""
        return join_terms, (self.terms, [node._is_builtin_sum for node in self._list_nodes()])

    def __repr__(self) -> str:
        terms = self.terms[1:] if repr(self.operands[0]) == "0" and self.terms[1][0] == "+" else self.terms
        texts = abbreviate_items(
            terms, lambda term: f"{term[0]} {parenthesize(term[1], self.precedence + 1)}"
        )
        return " ".join(texts).partition(" ")[2]


class Sum(Chain):
    """Additions and subtractions. Terms that `sum` added are summed as it does, with compensated rounding."""

    precedence = SUM

    @cached_property
    def operator_runs(self) -> list[tuple[str, int]]:
        symbols = ("sum" if node._is_builtin_sum else node.name for node in self._list_nodes())
        return [(symbol, len(list(run))) for symbol, run in groupby(symbols)]

    def compute(self, *values: Any) -> Any:
        total, start = values[0], 1
        for symbol, length in self.operator_runs:
            run, start = values[start : start + length], start + length
            total = sum(run, total) if symbol == "sum" else reduce(OPERATORS[symbol], run, total)
        return total


class Product(Chain):
    precedence = PRODUCT

    def compute(self, *values: Any) -> Any:
        return reduce(operator.mul, values)


class Division(Infix):
    """`//` or `%`."""

    precedence = PRODUCT

    def __init__(self, symbol: str, dividend: Expression, divisor: Expression) -> None:
        if isinstance(divisor, Constant) and divisor.constant == 0:
            raise ZeroDivisionError(f"{parenthesize(dividend, PRODUCT)} {symbol} 0 divides by zero")
        super().__init__(symbol, dividend, divisor)

    @property
    def guard(self) -> Expression | None:  # type: ignore[override]
        return None if isinstance(self.operands[1], Constant) else self.operands[1]

    def compute(self, *values: Any) -> Any:
        if values[1] == 0:
            raise UndefinedValueError
        return OPERATORS[self.name](*values)


class Power(Infix):
    precedence = POWER

    def __init__(self, symbol: str, base: Expression, exponent: Expression) -> None:
        if not isinstance(exponent, Constant):
            raise TypeError(f"the exponent {exponent} is not a constant: write bt.apply(pow, x, y)")
        self.exponent = whole_number(exponent.constant, "an exponent", 0, MAX_EXPONENT)
        super().__init__(symbol, base, exponent)


class Negative(Operation):
    precedence = PREFIX

    def compute(self, *values: Any) -> Any:
        return -values[0]


class Absolute(Operation):
    def compute(self, *values: Any) -> Any:
        return abs(values[0])


class Comparison(Constraint, Infix):
    precedence = COMPARISON

    def __bool__(self) -> NoReturn:
        if self.name == "==" and (advice := suggest_list_constraint(sys._getframe(1))):
            raise TypeError(f"{self} has no truth value yet: write {advice}")
        if self.name in ("==", "!="):
            advice = "x.is_in([1, 2]) for `x in [1, 2]`, (a == b) & (b == c) for a == b == c"
        else:
            advice = "(a < b) & (b < c) for a < b < c, bt.max and bt.min for max and min"
        raise TypeError(f"{self} has no truth value yet: write {advice}, {_LOGIC_ADVICE}")


class Connective(Constraint, Chain):
    def __init__(self, symbol: str, left: Expression, right: Expression) -> None:
        super().__init__(symbol, validate_boolean(left, symbol), validate_boolean(right, symbol))


class Conjunction(Connective):
    precedence = AND

    def evaluate(self, values: Values) -> Any:
        return all(operand.evaluate(values) for operand in self.operands)

    def split_conjuncts(self) -> Sequence[Constraint]:
        return [part for operand in self.operands for part in as_constraint(operand).split_conjuncts()]


class Disjunction(Connective):
    precedence = OR

    def evaluate(self, values: Values) -> Any:
        return any(operand.evaluate(values) for operand in self.operands)


class Not(Constraint):
    precedence = PREFIX

    def compute(self, *values: Any) -> bool:
        return not values[0]


class Table(Constraint):
    """The operands' values are one of `rows`. `is_in` builds a table with one column."""

    def __init__(self, operands: Sequence[Expression], rows: Iterable[Iterable[Any]]) -> None:
        max_rows = MAX_TABLE_CELLS // max(len(operands), 1)
        remaining_rows = iter(rows)
        self.rows = dict.fromkeys(
            validate_row(row, len(operands)) for row in islice(remaining_rows, max_rows)
        )
        if next(remaining_rows, None) is not None:
            raise ValueError(f"a table holds at most {MAX_TABLE_CELLS:,} values: use bt.where instead")
        super().__init__("bt.table", *operands)

    def compute(self, *values: Any) -> bool:
        return values in self.rows

    def __repr__(self) -> str:
        if len(self.operands) == 1:
            members = format_items([row[0] for row in self.rows])
            return f"{parenthesize(self.operands[0], ATOM)}.is_in([{members}])"
        return f"bt.table([{format_items(self.operands)}], [{format_items(list(self.rows))}])"


_NODE_TYPES: dict[str, Callable[..., Expression]] = {
    **dict.fromkeys(["+", "-"], Sum),
    **dict.fromkeys(["//", "%"], Division),
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], Comparison),
    "*": Product,
    "**": Power,
    "&": Conjunction,
    "|": Disjunction,
}


def join_terms(terms: Sequence[tuple[str, Expression]], is_builtin_sum: Iterable[bool] = ()) -> Expression:
    """Rebuild a `Chain` from its `terms`."""
    chain, flags = terms[0][1], iter(is_builtin_sum)
    for symbol, term in terms[1:]:
        chain = (
            Sum(symbol, chain, term, True) if next(flags, False) else _NODE_TYPES[symbol](symbol, chain, term)
        )
    return chain


def as_expression(value: Any) -> Expression:
    if isinstance(value, Expression):
        return value
    if type(value) is int or type(value) is str:  # the checks below take longer than building a node
        return Constant(value)
    is_collection = isinstance(value, list | set | dict | range | Iterator | MappingView)
    if is_collection or getattr(value, "ndim", False):
        raise TypeError(
            f"this {type(value).__name__} is not a single value: write x.is_in(values), sum(xs), or f(*xs)"
        )
    if isinstance(value, tuple) and any(isinstance(item, Expression) for item in value):
        raise TypeError("a tuple of variables is not a single value: write bt.table([x, y], rows), or f(*xs)")
    value = unwrap_numpy(value)
    return Constant(value if isinstance(value, Hashable) else copy(value))


def as_constraint(condition: Expression) -> Constraint:
    return condition if isinstance(condition, Constraint) else Comparison("==", condition, Constant(True))


def flatten_expressions(group: Any, caller_name: str) -> list[Expression]:
    """Return the members of a list, a grid or a dict, at any nesting depth."""
    if not isinstance(group, Iterable) or isinstance(group, str):
        raise TypeError(f"{caller_name} takes a list of variables, such as [x, y], not {group!r}")
    expressions = []
    for member in group.values() if isinstance(group, Mapping) else group:
        if isinstance(member, list | dict):
            expressions += flatten_expressions(member, caller_name)
        else:
            expressions.append(as_expression(member))
    return expressions


def find_divisors(expression: Expression) -> list[Expression]:
    """Return the divisors and other guards that must not be 0 for `expression` to have a value."""
    divisors = [
        divisor for term in expression.operands if not term.is_boolean for divisor in find_divisors(term)
    ]
    if expression.guard is not None:
        divisors.append(expression.guard)
    return divisors


_rejoined = join_terms  # the name that pickles of release 0.1.0 refer to
