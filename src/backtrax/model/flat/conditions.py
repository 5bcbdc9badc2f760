"""Constraints of a model as flat constraints: posted, or reified as Booleans."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial, singledispatch
from itertools import chain, combinations, product
from typing import Any

from backtrax.model.constraints import AllDifferent, Pairwise
from backtrax.model.expression import (
    Absolute,
    Comparison,
    Conjunction,
    Constant,
    Constraint,
    Disjunction,
    Expression,
    Not,
    Table,
    Variable,
    find_divisors,
)
from backtrax.model.flat import arithmetic
from backtrax.model.flat.arithmetic import build_evaluator, encode_expression, encode_scope, linearize
from backtrax.model.flat.constraints import (
    Distinct,
    DistinctDifferences,
    Encoded,
    Literal,
    PairwisePredicate,
    Predicate,
)
from backtrax.model.flat.encoding import (
    build_index_lookup,
    count_assignments,
    encode_linear,
    linearize_encoded,
    post_relation,
    post_rows,
    post_tabulated,
    tabulate_function,
)
from backtrax.model.flat.global_constraints import post_either_nonpositive
from backtrax.model.flat.linear import (
    Linear,
    add_boolean,
    check_magnitude,
    compute_bounds,
    make_literal,
    make_view,
    match_difference,
    post_literals,
    post_nonpositive,
    post_nonzero,
    post_zero,
    reify_conjunction,
    reify_disjunction,
    reify_membership,
    reify_nonpositive,
    reify_zero,
)
from backtrax.model.flat.model import (
    MAX_AUXILIARY_MASK_BITS,
    MAX_TOTAL_EVALUATIONS,
    FlatModel,
    UnsupportedError,
    check_range,
)
from backtrax.model.flat.scaling import scale_expression

MAX_INTERNED_VALUES = 100_000
TINY_TABLE_ROWS = 16  # quicker to tabulate than to scale


def post_constraint(flat: FlatModel, constraint: Constraint) -> None:
    try:
        for divisor in find_divisors(constraint):
            post_constraint(flat, divisor != 0)
        post_node(constraint, flat)
    except UnsupportedError:
        flat.add(Predicate(build_evaluator(constraint), encode_scope(flat, constraint)))


@singledispatch
def post_node(constraint: Constraint, flat: FlatModel) -> None:
    """Post `constraint`, whose divisors are nonzero. The default, for unregistered types, is a table."""
    with arithmetic.prepare_tabulation(flat, constraint) as (function, inputs):
        post_tabulated(flat, function, inputs)


@singledispatch
def reify_node(constraint: Constraint, flat: FlatModel) -> Linear:
    """Reify `constraint`, ignoring division by zero. The default, for unregistered types, is a table."""
    return linearize_encoded(flat, arithmetic.tabulate_operation(flat, constraint))


@arithmetic.linearize_node.register
def _reify_constraint(constraint: Constraint, flat: FlatModel) -> Linear:
    try:
        guards = [linearize(flat, divisor != 0) for divisor in find_divisors(constraint)]
        result = reify_node(constraint, flat)
        return reify_conjunction(flat, [*guards, result]) if guards else result
    except UnsupportedError:
        result, evaluate = add_boolean(flat), build_evaluator(constraint)
        inputs = [encode_linear(flat, result), *encode_scope(flat, constraint)]
        flat.add(Predicate(lambda expected, *values: expected == evaluate(*values), inputs))
        return result


@reify_node.register
def _reify_logical(constraint: Not | Conjunction | Disjunction, flat: FlatModel) -> Linear:
    booleans = [linearize(flat, operand) for operand in constraint.operands]
    if isinstance(constraint, Not):
        return booleans[0].complement()
    return (reify_conjunction if isinstance(constraint, Conjunction) else reify_disjunction)(flat, booleans)


@post_node.register
def _post_logical(constraint: Not | Disjunction, flat: FlatModel) -> None:
    variables = encode_scope(flat, constraint)
    if len(variables) <= 2 and count_assignments(flat, variables) <= arithmetic.SMALL_TABLE_ROWS:
        post_tabulated(flat, build_evaluator(constraint), variables)
    elif isinstance(constraint, Not):
        post_disjunction(flat, [], constraint.operands)
    else:
        post_disjunction(flat, constraint.operands, [])


def post_disjunction(
    flat: FlatModel, positives: Sequence[Expression], negatives: Sequence[Expression]
) -> None:
    """Post that some of `positives` is true, or some of `negatives` is false."""
    if negatives or not _post_two_inequalities(flat, positives):
        literals = [_make_condition_literal(flat, condition) for condition in positives]
        post_literals(
            flat, literals + [_make_condition_literal(flat, literal).negate() for literal in negatives]
        )


def _make_condition_literal(flat: FlatModel, condition: Expression) -> Literal:
    """A bound on one variable is a literal already, and needs no Boolean."""
    is_unary = len(condition.scope) == 1
    if (
        is_unary
        and isinstance(condition, Comparison)
        and condition.name[0] in "<>"
        and not find_divisors(condition)
    ):
        with suppress(UnsupportedError):
            excess = _compute_excess(condition.name, _subtract_sides(flat, condition))
            lower, upper = compute_bounds(flat, excess)
            if len(excess.coefficients) == 1 and lower <= 0 < upper:
                return make_literal(flat, excess.complement())
    return make_literal(flat, linearize(flat, condition))


def _post_two_inequalities(flat: FlatModel, operands: Sequence[Expression]) -> bool:
    """Post `a | b`, and return True, if both are linear inequalities."""
    comparisons = [
        operand for operand in operands if isinstance(operand, Comparison) and operand.name[0] in "<>"
    ]
    if not len(operands) == len(comparisons) == 2 or any(map(find_divisors, comparisons)):
        return False
    try:
        first_inequality, second_inequality = (
            _compute_excess(comparison.name, _subtract_sides(flat, comparison)) for comparison in comparisons
        )
    except UnsupportedError:
        return False
    post_either_nonpositive(flat, first_inequality, second_inequality)
    return True


@reify_node.register
def _reify_comparison(comparison: Comparison, flat: FlatModel) -> Linear:
    symbol, (left, right) = comparison.name, comparison.operands
    is_equality = symbol in ("==", "!=")
    if is_equality and isinstance(left, Variable) and isinstance(right, Constant):
        variable, values = flat.encodings[left.position]  # a fast path for `shift == "night"`
        is_indexed = isinstance(values, range) and isinstance(constant := right.constant, int)
        if flat.is_enumerable[variable] and (is_indexed or len(left.domain) <= 64):
            if is_indexed:
                mask = 1 << values.index(int(constant)) if int(constant) in values else 0
            else:
                mask = sum([1 << index for index, value in enumerate(values) if value == right.constant])
            return reify_membership(flat, variable, mask if symbol == "==" else ~mask)
    with suppress(UnsupportedError):
        difference, error = _approximate_difference(flat, comparison)
        if not error and is_equality:
            return (
                reify_zero(flat, difference) if symbol == "==" else reify_zero(flat, difference).complement()
            )
        if not error:
            return reify_nonpositive(flat, _compute_excess(symbol, difference))
    return reify_node.dispatch(object)(comparison, flat)


@post_node.register
def _post_comparison(comparison: Comparison, flat: FlatModel) -> None:
    symbol, (left, right) = comparison.name, comparison.operands
    with suppress(UnsupportedError):
        if symbol == "!=" and isinstance(left, Absolute) and isinstance(right, Constant):
            operand, distance = linearize(flat, left.operands[0]), linearize(flat, right).constant
            for offset in {distance, -distance} if distance >= 0 else ():
                post_nonzero(flat, operand.scale(1, offset))
            return
        difference, error = _approximate_difference(flat, comparison)
        if symbol in ("==", "!=") and not error:
            (post_zero if symbol == "==" else post_nonzero)(flat, difference)
        elif symbol != "!=":  # with an error, this is a relaxation
            for inequality_symbol in ["<=", ">="] if symbol == "==" else [symbol]:
                post_nonpositive(flat, _compute_excess(inequality_symbol, difference).scale(1, -error))
        if not error:
            return
    post_node.dispatch(object)(comparison, flat)


def _compute_excess(symbol: str, difference: Linear) -> Linear:
    """Return an expression that is at most 0 if and only if `difference <symbol> 0`."""
    return difference.scale(1 if "<" in symbol else -1, "=" not in symbol)


def _subtract_sides(flat: FlatModel, comparison: Comparison) -> Linear:
    left, right = comparison.operands
    difference = linearize(flat, left).subtract(linearize(flat, right))
    check_magnitude(flat, difference)
    return difference


def _approximate_difference(flat: FlatModel, comparison: Comparison) -> tuple[Linear, int]:
    """Return an expression with the sign of `left - right`, and a bound on its absolute error."""
    left, right = comparison.operands
    with suppress(UnsupportedError):
        return _subtract_sides(flat, comparison), 0
    if count_assignments(flat, encode_scope(flat, comparison)) <= TINY_TABLE_ROWS:
        raise UnsupportedError
    if comparison.name in ("==", "!=") and not left.operands and not right.operands:
        left_encoding, right_encoding = intern_values(flat, [left, right])
        return left_encoding.subtract(right_encoding), 0
    scaled_difference = scale_expression(flat, left - right)
    return scaled_difference.linear, scaled_difference.error


def intern_values(flat: FlatModel, operands: Sequence[Expression]) -> list[Linear]:
    """Return integer expressions that are equal if and only if the corresponding `operands` are."""
    codes: dict[Any, int] = {}
    linear_forms = []
    for operand in operands:
        flat.poll()
        variable, values = encode_expression(flat, operand)
        flat.reserve_evaluations(size := flat.upper[variable] + 1, MAX_TOTAL_EVALUATIONS)
        try:
            operand_codes = [codes.setdefault(value, len(codes)) for value in values[:size]]
        except TypeError:  # unhashable
            raise UnsupportedError from None
        linear_forms.append(linearize_encoded(flat, Encoded(variable, operand_codes)))
    return linear_forms


@post_node.register
def _post_all_different(constraint: AllDifferent, flat: FlatModel) -> None:
    try:
        if _has_sparse_values(flat, constraint.operands):
            raise UnsupportedError
        linear_forms = [linearize(flat, operand) for operand in constraint.operands]
        if differences := _match_distinct_differences(flat, linear_forms):
            flat.add(differences)
            return
        views = [make_view(flat, linear) for linear in linear_forms]
        check_range(*(view.offset - views[0].offset for view in views))
    except UnsupportedError:
        views = [make_view(flat, linear) for linear in intern_values(flat, constraint.operands)]
    flat.add(Distinct(views))


def _has_sparse_values(flat: FlatModel, operands: Sequence[Expression]) -> bool:
    """Return whether `operands` are unary with few values, and some of them is not a view."""
    if any(len(operand.scope) > 1 for operand in operands):
        return False
    if sum(len(variable.domain) for operand in operands for variable in operand.scope) > MAX_INTERNED_VALUES:
        return False
    tables = (encode_expression(flat, operand).values for operand in operands if operand.scope)
    return any(not isinstance(values, range) or abs(values.step) > 1 for values in tables)


def _match_distinct_differences(flat: FlatModel, linears: Sequence[Linear]) -> DistinctDifferences | None:
    pairs = [pair for linear in linears if (pair := match_difference(linear.coefficients))]
    if not pairs or len(pairs) < len(linears) or not all(flat.is_enumerable[x] for x in chain(*pairs)):
        return None
    lower_bounds, upper_bounds = zip(*(compute_bounds(flat, linear) for linear in linears), strict=True)
    minimum, value_count = min(lower_bounds), max(upper_bounds) - min(lower_bounds) + 1
    terms = [(x, y, linear.constant - minimum) for (x, y), linear in zip(pairs, linears, strict=True)]
    return DistinctDifferences(terms, value_count) if value_count <= 16 * MAX_AUXILIARY_MASK_BITS else None


@post_node.register
def _post_pairwise(constraint: Pairwise, flat: FlatModel) -> None:
    if find_divisors(constraint) or any(len(operand.scope) > 1 for operand in constraint.operands):
        raise UnsupportedError
    inputs = [
        tabulate_function(flat, build_evaluator(operand), encode_scope(flat, operand))
        if operand.operands
        else encode_expression(flat, operand)
        for operand in constraint.operands
    ]
    sizes = [flat.upper[variable] + 1 for variable, _ in inputs]
    try:
        if max(sizes) > MAX_AUXILIARY_MASK_BITS or not all(flat.is_enumerable[x] for x, _ in inputs):
            raise UnsupportedError
        pair_count = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
        flat.reserve_evaluations(pair_count, MAX_TOTAL_EVALUATIONS)
    except UnsupportedError:
        flat.add(PairwisePredicate(constraint.evaluate_row, inputs))
        return

    def evaluate_row(i: int, j: int, value: Any, other_values: list[Any]) -> list[object]:
        return constraint.evaluate_row(i, value, j, other_values)

    for i, j in combinations(range(len(inputs)), 2):
        post_relation(flat, inputs[i], inputs[j], partial(evaluate_row, i, j))


@post_node.register
def _post_table(constraint: Table, flat: FlatModel) -> None:
    inputs = [encode_expression(flat, operand) for operand in constraint.operands]
    variables = list({variable: None for variable, _ in inputs})
    lookups = [build_index_lookup(flat, encoded) for encoded in inputs]
    rows: list[tuple[int, ...]] = []
    for row in constraint.rows:
        flat.poll()
        choices = [find_indexes(value) for find_indexes, value in zip(lookups, row, strict=True)]
        if len(variables) < len(inputs):  # a repeated variable must match all its columns
            common_values: dict[int, set[int]] = {}
            for (variable, _), indexes in zip(inputs, choices, strict=True):
                common_values[variable] = common_values.get(variable, set(indexes)).intersection(indexes)
            choices = [sorted(common_values[variable]) for variable in variables]
        rows += product(*choices)
    post_rows(flat, variables, rows)
