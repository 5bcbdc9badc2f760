"""The FlatZinc predicates that are supported, each with the function that builds its expression.

These are the standard integer and Boolean built-ins, and the predicates that `library/` declares.
Every relation also has the forms `NAME_reif` and `NAME_imp`.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from itertools import batched
from typing import Any, NamedTuple

from backtrax.frontends.nodes import (
    Clause,
    ConstantElement,
    InSet,
    IsPower,
    WeightedSum,
    build_conjunction,
    build_extremum,
    build_product,
    divide_toward_zero,
)
from backtrax.model.constraints import AllDifferent
from backtrax.model.expression import MAX_EXPONENT, Comparison, Constant, Expression, Not, Table
from backtrax.model.global_constraints import Cardinality, Circuit, Element, Regular, inverse, lex_less_equal
from backtrax.model.scheduling import Cumulative, Interval, NoOverlap


class Type(Enum):
    """The type of a parameter. Its value is the FlatZinc syntax."""

    INT = "int"
    INTS = "array of int"
    SET = "set of int"
    VAR = "var int"
    VARS = "array of var int"
    BOOL = "var bool"
    BOOLS = "array of var bool"


INT, INTS, SET, VAR, VARS, BOOL, BOOLS = Type


class Predicate(NamedTuple):
    parameters: Sequence[Type]
    build: Callable[..., Expression]
    result_index: int | None = None
    """For a function, the parameter that equals `build` of the others. A relation has none."""


type Terms = Sequence[Expression]


def _define_function(parameters: Sequence[Type], build: Callable[..., Expression]) -> Predicate:
    return Predicate(parameters, build, len(parameters) - 1)


def _compare_sum(symbol: str, weights: Sequence[int], terms: Terms, total: int) -> Expression:
    return Comparison(symbol, WeightedSum(weights, terms), Constant(total))


def _build_parity(booleans: Terms) -> Expression:
    """Return the exclusive or of `booleans`, as a balanced tree."""
    if len(booleans) <= 1:
        return booleans[0] if booleans else Constant(False)
    middle = len(booleans) // 2
    return Comparison("!=", _build_parity(booleans[:middle]), _build_parity(booleans[middle:]))


def _build_power(base: Expression, exponent: Expression, result: Expression) -> Expression:
    if isinstance(exponent, Constant) and 0 <= exponent.constant <= MAX_EXPONENT:
        return Comparison("==", result, base ** int(exponent.constant))
    return IsPower("is_power", base, exponent, result)


def _build_element(index: Expression, members: Terms) -> Expression:
    return Element(members, index - 1)


def _list_intervals(starts: Terms, durations: Terms, presences: Terms) -> list[Interval]:
    if not len(starts) == len(durations) == len(presences):
        raise ValueError("the arrays of starts, durations and presences must have one length")
    parts = zip(starts, durations, presences, strict=True)
    return [Interval(repr(a), a, duration, a + duration, is_present) for a, duration, is_present in parts]


def _build_cumulative(
    starts: Terms, durations: Terms, presences: Terms, demands: Terms, capacity: Expression
) -> Expression:
    if len(demands) != len(starts):
        raise ValueError(f"there are {len(demands)} demands for {len(starts)} tasks")
    return Cumulative(_list_intervals(starts, durations, presences), demands, capacity)


def _shift_terms(terms: Terms, first_index: int) -> Terms:
    return [term - first_index for term in terms]


def _build_inverse(forward: Terms, forward_start: int, backward: Terms, backward_start: int) -> Expression:
    if len(forward) != len(backward):
        return Constant(False)
    return inverse(_shift_terms(forward, backward_start), _shift_terms(backward, forward_start))


def _build_table(terms: Terms, cells: Sequence[int]) -> Expression:
    if not terms or len(cells) % len(terms):
        raise ValueError(f"{len(cells)} values do not make rows for {len(terms)} variables")
    return Table(terms, batched(cells, len(terms), strict=True))


def _build_regular(
    inputs: Terms, symbol_count: int, targets: Sequence[int], start: int, accepting: Sequence[int]
) -> Expression:
    """States and symbols count from 1. `targets` is the transition matrix, in which 0 rejects."""
    if symbol_count < 1 or len(targets) % symbol_count:
        raise ValueError(f"{len(targets)} transitions do not make rows of {symbol_count} symbols")
    keys = ((index // symbol_count + 1, index % symbol_count + 1) for index in range(len(targets)))
    transitions: dict[Any, Any] = {key: target for key, target in zip(keys, targets, strict=True) if target}
    return Regular(inputs, transitions, start, {state for state in [start, *targets] if state in accepting})


def _build_cardinality(members: Terms, values: Sequence[int], counts: Terms) -> Expression:
    if not len(set(values)) == len(values) == len(counts):
        raise ValueError("the values must be distinct, and have one count each")
    return Cardinality(members, dict(zip(values, counts, strict=True)))


RELATIONS: dict[str, Predicate] = {
    "set_in": Predicate([VAR, SET], InSet),
    "int_pow": Predicate([VAR, VAR, VAR], _build_power),
    "int_pow_fixed": Predicate([VAR, VAR, VAR], _build_power),
    "bool_xor": Predicate([BOOL, BOOL], partial(Comparison, "!=")),
    "bool_and": Predicate([BOOL, BOOL], build_conjunction),
    "bool_or": Predicate([BOOL, BOOL], lambda a, b: Clause([a, b], [])),
    "bool_clause": Predicate([BOOLS, BOOLS], Clause),
    "bool_lin_eq": Predicate(
        [INTS, BOOLS, VAR], lambda weights, xs, total: WeightedSum(weights, xs) == total
    ),
    "bool_lin_le": Predicate(
        [INTS, BOOLS, VAR], lambda weights, xs, limit: WeightedSum(weights, xs) <= limit
    ),
    "array_bool_and": Predicate([BOOLS], lambda booleans: build_conjunction(*booleans)),
    "array_bool_or": Predicate([BOOLS], lambda booleans: Clause(booleans, [])),
    "array_bool_xor": Predicate([BOOLS], _build_parity),
    "fzn_all_different_int": Predicate([VARS], lambda terms: AllDifferent("bt.all_different", *terms)),
    "backtrax_cardinality": Predicate([VARS, INTS, VARS], _build_cardinality),
    "backtrax_circuit": Predicate(
        [VARS, INT], lambda xs, start: Circuit("bt.circuit", *_shift_terms(xs, start))
    ),
    "backtrax_cumulative": Predicate([VARS, VARS, BOOLS, VARS, VAR], _build_cumulative),
    "backtrax_inverse": Predicate([VARS, INT, VARS, INT], _build_inverse),
    "backtrax_lex_less_equal": Predicate([VARS, VARS], lex_less_equal),
    "backtrax_no_overlap": Predicate(
        [VARS, VARS, BOOLS], lambda *arrays: NoOverlap(_list_intervals(*arrays))
    ),
    "backtrax_regular": Predicate([VARS, INT, INTS, INT, SET], _build_regular),
    "backtrax_table": Predicate([VARS, INTS], _build_table),
}
for _suffix, _symbol in {"eq": "==", "ne": "!=", "le": "<=", "lt": "<", "ge": ">=", "gt": ">"}.items():
    RELATIONS[f"int_{_suffix}"] = Predicate([VAR, VAR], partial(Comparison, _symbol))
    RELATIONS[f"bool_{_suffix}"] = Predicate([BOOL, BOOL], partial(Comparison, _symbol))
    RELATIONS[f"int_lin_{_suffix}"] = Predicate([INTS, VARS, INT], partial(_compare_sum, _symbol))

FUNCTIONS: dict[str, Predicate] = {
    "bool2int": _define_function([BOOL, VAR], lambda boolean: boolean),
    "bool_not": _define_function([BOOL, BOOL], partial(Not, "~")),
    "int_abs": _define_function([VAR, VAR], abs),
    "int_plus": _define_function([VAR, VAR, VAR], lambda a, b: a + b),
    "int_times": _define_function([VAR, VAR, VAR], build_product),
    "int_div": _define_function([VAR, VAR, VAR], partial(divide_toward_zero, "//")),
    "int_mod": _define_function([VAR, VAR, VAR], partial(divide_toward_zero, "%")),
    "int_min": _define_function([VAR, VAR, VAR], partial(build_extremum, False)),
    "int_max": _define_function([VAR, VAR, VAR], partial(build_extremum, True)),
    "array_int_minimum": Predicate([VAR, VARS], lambda terms: build_extremum(False, *terms), 0),
    "array_int_maximum": Predicate([VAR, VARS], lambda terms: build_extremum(True, *terms), 0),
    "array_int_element": _define_function(
        [VAR, INTS, VAR], lambda i, members: ConstantElement(members, i - 1)
    ),
    "array_bool_element": _define_function(
        [VAR, INTS, BOOL], lambda i, members: ConstantElement(members, i - 1)
    ),
    "array_var_int_element": _define_function([VAR, VARS, VAR], _build_element),
    "array_var_bool_element": _define_function([VAR, BOOLS, BOOL], _build_element),
    **{
        f"{name}_reif": _define_function([*relation.parameters, BOOL], relation.build)
        for name, relation in RELATIONS.items()
    },
}


def _define_implication(relation: Predicate) -> Predicate:
    def build(*arguments: Any) -> Expression:
        implication: Expression = ~arguments[-1] | relation.build(*arguments[:-1])
        return implication

    return Predicate([*relation.parameters, BOOL], build)


PREDICATES: dict[tuple[str, int], Predicate] = {
    (name, len(predicate.parameters)): predicate
    for name, predicate in [
        *RELATIONS.items(),
        *FUNCTIONS.items(),
        *((f"{name}_imp", _define_implication(relation)) for name, relation in RELATIONS.items()),
        # These are reified without a suffix.
        *((name, FUNCTIONS[f"{name}_reif"]) for name in ("bool_and", "bool_or", "bool_xor")),
        *((name, FUNCTIONS[f"{name}_reif"]) for name in ("array_bool_and", "array_bool_or")),
    ]
}
"""By name and number of arguments."""
