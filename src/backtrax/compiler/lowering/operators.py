"""Arithmetic and comparisons. The operators of containers and strings are methods of the prelude."""

import ast
import operator as python_operators
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.ir import DOUBLE, FLAG, Block
from backtrax.compiler.lattice import Type, walk_types
from backtrax.compiler.lowering import attributes, methods
from backtrax.compiler.lowering.emitter import Emitter, Merge
from backtrax.compiler.lowering.values import (
    NOT_CONSTANT,
    Arguments,
    Boxed,
    Double,
    Fields,
    Flag,
    Value,
)
from backtrax.compiler.prelude import iterators
from backtrax.compiler.runtime import layout, numbers, protocols
from backtrax.compiler.runtime.layout import BOOL, FLOAT, INT, INTEGRAL, NUMBER, WIDE_INT
from backtrax.compiler.snapshot import get_scalar_kind
from backtrax.compiler.translator import FLOAT_OPCODES, INTEGER_OPCODES, PREDICATES

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitAnd: "and",
    ast.BitOr: "or", ast.BitXor: "xor",
}  # fmt: skip
"""In the order of the runtime's operator numbers."""
COMPARISONS: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
INTEGER_FUNCTIONS = {
    ast.Div: numbers.divide_integers, ast.FloorDiv: numbers.floor_divide, ast.Mod: numbers.compute_modulo,
    ast.Pow: numbers.compute_power, ast.LShift: numbers.shift_left, ast.RShift: numbers.shift_right,
}  # fmt: skip
MAX_FOLDED_EXPONENT = 1000
IDENTITY_KINDS = layout.NONE | layout.CHAR | layout.INSTANCE | layout.GENERATOR
"""A value of these kinds is equal only to itself."""


def _fold(name: str, *operands: Value) -> Any:
    """Return the result of the operator `name` on constant numbers, or `NOT_CONSTANT`."""
    constants = [operand.constant for operand in operands]
    if not all(isinstance(constant, int | float) for constant in constants):
        return NOT_CONSTANT
    if name in ("pow", "lshift") and constants[1] > MAX_FOLDED_EXPONENT:
        return NOT_CONSTANT
    try:
        result = getattr(python_operators, f"__{name}__")(*constants)
    except ArithmeticError, TypeError, ValueError:
        return NOT_CONSTANT
    return result if get_scalar_kind(result) & NUMBER else NOT_CONSTANT


def apply_in_place(emitter: Emitter, operator: ast.operator, left: Value, right: Value) -> Value:
    return apply_binary(emitter, operator, left, right, is_in_place=True)


def apply_binary(
    emitter: Emitter, operator: ast.operator, left: Value, right: Value, is_in_place: bool = False
) -> Value:
    name = OPERATORS.get(type(operator))
    if name is None:
        raise UnsupportedError("the operator `@` is not supported")
    if (folded_constant := _fold(name, left, right)) is not NOT_CONSTANT:
        return emitter.get_constant(folded_constant)
    if isinstance(left, Fields) and isinstance(right, Fields) and name == "add":
        return Fields(left.items + right.items, emitter.get_site_node("concatenation"))
    names = [f"__i{name}__", f"__{name}__"] if is_in_place else [f"__{name}__"]

    def apply_to_number(number: Value) -> Value:
        cases = [(NUMBER, lambda other: _apply_numeric(emitter, operator, number, other))]
        if name == "mul":
            cases += methods.list_method_cases(emitter, right, ["__mul__"], Arguments([number], {}))
        return emitter.dispatch(right, cases)

    method_cases = methods.list_method_cases(emitter, left, names, Arguments([right], {}))
    cases = [(NUMBER, apply_to_number), *method_cases]
    methods.reject_missing_method(left, f"__{name}__", cases)
    emitter.reject_overrides([left.type, right.type], *names, f"__r{name}__")
    return emitter.dispatch(left, cases)


def _apply_numeric(emitter: Emitter, operator: ast.operator, left: Value, right: Value) -> Value:
    builder, operator_type = emitter.builder, type(operator)
    kinds = left.kinds | right.kinds
    is_bitwise = operator_type in (ast.BitAnd, ast.BitOr, ast.BitXor)
    if kinds == BOOL and is_bitwise:
        return Flag(
            builder.compute(
                f"{INTEGER_OPCODES[operator_type]} i1 {emitter.to_flag(left)}, {emitter.to_flag(right)}", FLAG
            )
        )
    may_be_bool = is_bitwise and left.kinds & right.kinds & BOOL
    is_negative_power = operator_type is ast.Pow and isinstance(right.constant, int) and right.constant < 0
    can_grow = emitter.program.is_wide and operator_type in (ast.Add, ast.Sub, ast.Mult, ast.Pow, ast.LShift)
    if kinds & ~INTEGRAL == 0 and not (may_be_bool or is_negative_power or can_grow):
        return _apply_integer(emitter, operator_type, left, right)
    if operator_type in FLOAT_OPCODES and not kinds & WIDE_INT and FLOAT in (left.kinds, right.kinds):
        left_number, right_number = emitter.to_double(left), emitter.to_double(right)
        if operator_type is ast.Div:
            builder.require(builder.compute(f"fcmp une double {right_number}, 0.0", FLAG), layout.EXCEPTION)
        return Double(
            builder.compute(f"{FLOAT_OPCODES[operator_type]} double {left_number}, {right_number}", DOUBLE)
        )
    merge, left, right = Merge(emitter), emitter.box(left), emitter.box(right)
    if (
        left.kinds & right.kinds & INT
        and not is_negative_power
        and not (can_grow and operator_type in INTEGER_FUNCTIONS)
    ):
        else_block = builder.create_block()
        builder.continue_if(_test_integers(emitter, left, right), else_block)
        merge.add(
            _apply_integer(
                emitter,
                operator_type,
                left.restrict(INT),
                right.restrict(INT),
                else_block if can_grow else None,
            )
        )
        builder.block = else_block
    result_kinds = (BOOL if may_be_bool else 0) | kinds & FLOAT
    if operator_type is ast.Div or is_negative_power:
        result_kinds = FLOAT
    elif FLOAT not in (left.kinds, right.kinds):
        result_kinds |= INT | (WIDE_INT if can_grow else kinds & WIDE_INT)
    word = emitter.call_raw(
        numbers.apply_operator, str(list(OPERATORS).index(operator_type)), left.word, right.word
    )
    merge.add(emitter.narrow(Boxed(Type(NUMBER), word), result_kinds))
    return merge.finish()


def _test_integers(emitter: Emitter, left: Boxed, right: Boxed) -> str:
    builder = emitter.builder
    return builder.compare("eq", builder.apply("and", builder.apply("or", left.word, right.word), 1), 0)


def _get_tagged(emitter: Emitter, integer: Value) -> str:
    return (emitter.box(integer) if integer.kinds == INT else emitter.tag(emitter.to_integer(integer))).word


def _apply_integer(
    emitter: Emitter, operator: type, left: Value, right: Value, on_overflow: Block | None = None
) -> Value:
    builder = emitter.builder
    if operator in INTEGER_FUNCTIONS:
        divisor = right.constant
        if (
            operator in (ast.FloorDiv, ast.Mod)
            and type(divisor) is int
            and divisor > 0
            and divisor.bit_count() == 1
        ):
            opcode, operand = (
                ("and", divisor - 1) if operator is ast.Mod else ("ashr", divisor.bit_length() - 1)
            )
            return emitter.tag(builder.apply(opcode, emitter.to_integer(left), operand))
        return emitter.call_runtime(INTEGER_FUNCTIONS[operator], left, right)
    left_word = _get_tagged(emitter, left)
    right_word = emitter.to_integer(right) if operator is ast.Mult else _get_tagged(emitter, right)
    if operator not in (ast.Add, ast.Sub, ast.Mult):
        return Boxed(Type(INT), builder.apply(INTEGER_OPCODES[operator], left_word, right_word))
    word, has_overflowed = builder.apply_checked(f"s{INTEGER_OPCODES[operator]}", left_word, right_word)
    if on_overflow:
        builder.continue_if(builder.negate(has_overflowed), on_overflow)
    else:
        builder.require(builder.negate(has_overflowed), layout.OVERFLOW)
    return Boxed(Type(INT), word)


def apply_unary(emitter: Emitter, operator: ast.unaryop, operand: Value) -> Value:
    if isinstance(operator, ast.Invert):
        return apply_binary(
            emitter, ast.Sub(), emitter.get_constant(-1), emitter.narrow(operand, INT | WIDE_INT)
        )
    if operand.kinds == FLOAT and isinstance(operator, ast.USub) and operand.constant is NOT_CONSTANT:
        return Double(emitter.builder.compute(f"fneg double {emitter.to_double(operand)}", DOUBLE))
    number = operand if operand.is_only(NUMBER) else emitter.narrow(operand, NUMBER)
    is_negation = isinstance(operator, ast.USub)
    if number.kinds & FLOAT:  # `0 - x` would be wrong for 0.0
        return apply_binary(emitter, ast.Mult(), number, emitter.get_constant(-1 if is_negation else 1))
    return apply_binary(emitter, ast.Sub() if is_negation else ast.Add(), emitter.get_constant(0), number)


def has_word_equality(left: Type, right: Type) -> bool:
    """Return whether values of these types are equal only if their words are."""
    left_kinds, right_kinds = left.kinds & ~IDENTITY_KINDS, right.kinds & ~IDENTITY_KINDS
    if (
        left_kinds & NUMBER
        and right_kinds & NUMBER
        and (left_kinds | right_kinds) & NUMBER not in (INT, BOOL)
    ):
        return False
    return not left_kinds & ~NUMBER or not right_kinds & ~NUMBER


def compare(emitter: Emitter, operator: ast.cmpop, left: Value, right: Value) -> Value:
    builder = emitter.builder
    if not left.kinds or not right.kinds:
        emitter.raise_exception()
        return Flag(builder.compare("eq", 0, 1))
    if isinstance(operator, ast.In | ast.NotIn):
        flag = emitter.to_flag(_test_membership(emitter, left, right))
    elif isinstance(operator, ast.Is | ast.IsNot):
        flag = _test_identity(emitter, left, right)
    elif (folded_constant := _fold(COMPARISONS[type(operator)], left, right)) is not NOT_CONSTANT:
        return emitter.get_constant(folded_constant)
    elif isinstance(operator, ast.Eq | ast.NotEq):
        flag = _test_equality(emitter, left, right)
    else:
        return _test_order(emitter, type(operator), left, right)
    return Flag(builder.negate(flag) if isinstance(operator, ast.NotIn | ast.IsNot | ast.NotEq) else flag)


def _test_membership(emitter: Emitter, item: Value, container: Value) -> Value:
    if isinstance(container, Fields) and len(container.items) <= 8:
        item = item if isinstance(item, Fields) else emitter.box(item)
        flag = "false"
        for member in container.items:
            flag = emitter.builder.compute(f"or i1 {flag}, {_test_equality(emitter, member, item)}", FLAG)
        return Flag(flag)
    cases = methods.list_method_cases(emitter, container, ["__contains__"], Arguments([item], {}))
    return emitter.dispatch(
        container,
        [
            *cases,
            (
                layout.GENERATOR,
                lambda items: emitter.call_library(iterators.contains_item, items, item),
            ),
        ],
    )


def _test_identity(emitter: Emitter, left: Value, right: Value) -> str:
    if right.kinds == layout.NONE or left.kinds == layout.NONE:
        return emitter.test_kind(left if right.kinds == layout.NONE else right, layout.NONE)
    if (
        left.kinds
        & right.kinds
        & (INT | FLOAT | WIDE_INT | layout.STRING | layout.TUPLE | layout.FUNCTION | layout.RANGE)
    ):
        raise UnsupportedError("`is` between numbers, strings, tuples or functions is not supported")
    return emitter.builder.compare("eq", emitter.box(left).word, emitter.box(right).word)


def _test_equality(emitter: Emitter, left: Value, right: Value) -> str:
    builder = emitter.builder
    if isinstance(left, Fields) and isinstance(right, Fields):
        is_equal = "true" if len(left.items) == len(right.items) else "false"
        for pair in zip(left.items, right.items, strict=False):
            is_equal = builder.compute(f"and i1 {is_equal}, {_test_equality(emitter, *pair)}", FLAG)
        return is_equal
    emitter.reject_overrides([left.type, right.type], "__eq__", "__ne__")
    if has_word_equality(left.type, right.type):
        return builder.compare("eq", emitter.box(left).word, emitter.box(right).word)
    if left.is_only(INTEGRAL) and right.is_only(INTEGRAL):
        return builder.compare("eq", emitter.to_integer(left), emitter.to_integer(right))
    return emitter.to_flag(emitter.call_runtime(protocols.are_equal, left, right))


def _test_order(emitter: Emitter, operator: type, left: Value, right: Value) -> Value:
    builder = emitter.builder
    integer_predicate, float_predicate = PREDICATES[operator]
    emitter.reject_overrides(walk_types([left.type, right.type]), "__lt__", "__le__", "__gt__", "__ge__")
    kinds = left.kinds | right.kinds
    if kinds in (INT, layout.CHAR):  # the table of characters is in order
        return Flag(builder.compare(integer_predicate, emitter.box(left).word, emitter.box(right).word))
    if kinds & ~INTEGRAL == 0:
        return Flag(builder.compare(integer_predicate, emitter.to_integer(left), emitter.to_integer(right)))
    if left.is_only(layout.ANY_SET):
        return attributes.call_method(emitter, left, f"__{COMPARISONS[operator]}__", Arguments([right], {}))
    if kinds == FLOAT:
        numbers_to_compare = emitter.to_double(left), emitter.to_double(right)
        return Flag(builder.compute(f"fcmp {float_predicate} double {', '.join(numbers_to_compare)}", FLAG))
    operands = emitter.box(left), emitter.box(right)
    for operand in operands:
        emitter.observe(operand)
    return Flag(
        builder.compare(
            integer_predicate, emitter.call_raw(protocols.compare, *(operand.word for operand in operands)), 0
        )
    )
