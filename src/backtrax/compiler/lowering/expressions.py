"""Expressions."""

import ast
from functools import cache
from itertools import groupby
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.ir import Block
from backtrax.compiler.lattice import ELEMENT, Type
from backtrax.compiler.lowering import attributes, calls, functions, operators
from backtrax.compiler.lowering.emitter import Emitter, Merge
from backtrax.compiler.lowering.values import (
    NONE,
    NOTHING,
    Arguments,
    Boxed,
    Fields,
    PendingGenerator,
    Value,
)
from backtrax.compiler.lowering.variables import (
    load_variable,
    store_variable,
)
from backtrax.compiler.prelude import containers, mappings, text
from backtrax.compiler.runtime import layout, strings
from backtrax.compiler.source import Definition

SCALAR = layout.NUMBER | layout.STRING | layout.NONE
CONSTRUCT_NAMES: dict[type, str] = {
    ast.ClassDef: "a class definition", ast.Import: "`import`", ast.ImportFrom: "`import`",
    ast.With: "`with`",  ast.Try: "`finally`", ast.Yield: "the value of `yield`",
    ast.Delete: "this `del`",
}  # fmt: skip

type Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


def evaluate(emitter: Emitter, node: ast.expr) -> Value:
    if not emitter.builder.is_reachable:
        return NOTHING
    position, emitter.position = emitter.position, id(node)
    value = _evaluate_node(emitter, node)
    emitter.position = position
    if value.kinds & layout.OPAQUE and not emitter.scope.is_library:
        raise UnsupportedError(f"the type of `{ast.unparse(node)}` is not supported")
    return value


def _evaluate_node(emitter: Emitter, node: ast.expr) -> Value:
    builder = emitter.builder
    match node:
        case ast.Constant(constant):
            return emitter.get_constant(constant)
        case ast.Name(name):
            return load_variable(emitter, name)
        case ast.Attribute(owner, name):
            return attributes.load_attribute(emitter, evaluate(emitter, owner), name)
        case ast.Subscript(container, index):
            return attributes.access_item(
                emitter, "get", evaluate(emitter, container), evaluate_index(emitter, index)
            )
        case ast.Call():
            return _evaluate_call(emitter, node)
        case ast.BinOp(left_node, ast.Add() as operator, ast.List([item]) as right_node) if not isinstance(
            item, ast.Starred
        ):
            left = evaluate(emitter, left_node)
            if left.kinds == layout.LIST:
                return emitter.call_library(containers.copy_and_append, left, evaluate(emitter, item))
            return operators.apply_binary(emitter, operator, left, evaluate(emitter, right_node))
        case ast.BinOp(left_node, operator, right_node):
            return operators.apply_binary(
                emitter, operator, evaluate(emitter, left_node), evaluate(emitter, right_node)
            )
        case ast.UnaryOp(operator, operand) if not isinstance(operator, ast.Not):
            return operators.apply_unary(emitter, operator, evaluate(emitter, operand))
        case ast.Compare(left_node, [comparison], [right_node]):
            left = evaluate(emitter, left_node)
            return operators.compare(
                emitter, comparison, left, _evaluate_comparand(emitter, left, comparison, right_node)
            )
        case ast.UnaryOp() | ast.Compare():
            return _select(emitter, node, ast.Constant(True), ast.Constant(False))
        case ast.IfExp(test, body, orelse):
            return _select(emitter, test, body, orelse)
        case ast.BoolOp(operator, [*leading, last]):
            merge = Merge(emitter)
            for operand in leading:
                value, next_block = evaluate(emitter, operand), builder.create_block()
                value = emitter.box(value) if isinstance(value, PendingGenerator) else value
                flag = emitter.to_flag(value)
                builder.continue_if(
                    flag if isinstance(operator, ast.Or) else builder.negate(flag), next_block
                )
                merge.add(
                    value.restrict(~layout.NONE)
                    if isinstance(value, Boxed) and isinstance(operator, ast.Or)
                    else value
                )
                builder.block = next_block
            merge.add(evaluate(emitter, last))
            return merge.finish()
        case ast.NamedExpr(ast.Name(name), value_node):
            value = emitter.box(evaluate(emitter, value_node))
            store_variable(emitter, name, value)
            return Boxed(value.type, value.word)
        case ast.Tuple(elements) | ast.List(elements):
            if any(isinstance(element, ast.Starred) for element in elements):
                items = collect_items(emitter, elements)
                return items if isinstance(node, ast.List) else calls.call_builtin(emitter, tuple, items)
            values = [  # a variable of an unsupported type can still be stored
                (_evaluate_node if isinstance(element, ast.Name) else evaluate)(emitter, element)
                for element in elements
            ]
            return (
                Fields(values, emitter.get_site_node())
                if isinstance(node, ast.Tuple)
                else create_list(emitter, values)
            )
        case ast.Set():
            return _evaluate_set(emitter, node)
        case ast.Dict():
            return _evaluate_dict(emitter, node)
        case ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            iterable = evaluate_iterable(emitter, node.generators[0].iter)
            generator = PendingGenerator(
                _define_comprehension(node), emitter.scope, [iterable], emitter.get_site("generator")
            )
            collectors: dict[type, type] = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}
            return (
                calls.call_builtin(emitter, collectors[type(node)], generator)
                if type(node) in collectors
                else generator
            )
        case ast.Lambda():
            return evaluate_definition(emitter, node)
        case ast.JoinedStr(parts):
            values = [evaluate(emitter, part) for part in parts]
            return _concatenate_parts(emitter, values)
        case ast.FormattedValue(value_node, conversion, specification):
            value = evaluate(emitter, value_node)
            if conversion != -1:
                value = calls.call_builtin(
                    emitter, {ord("s"): str, ord("r"): repr}.get(conversion, ascii), value
                )
            if specification:
                return calls.call_builtin(emitter, format, value, evaluate(emitter, specification))
            # A later part could change a container, so convert it now.
            return (
                value
                if value.is_only(layout.NUMBER | layout.STRING)
                else calls.call_builtin(emitter, str, value)
            )
    raise UnsupportedError(describe_construct(node))


def _concatenate_parts(emitter: Emitter, parts: list[Value]) -> Value:
    if len(parts) == 1 and parts[0].is_only(layout.STRING):
        return parts[0]
    string_start = emitter.call_library(strings.start_string)
    for part in parts:
        emitter.call_library(text.write_value, part)
    return emitter.call_library(strings.finish_string, string_start)


def _select(emitter: Emitter, test: ast.expr, body: ast.expr, orelse: ast.expr) -> Value:
    builder, merge = emitter.builder, Merge(emitter)
    if_true, if_false = builder.create_block(), builder.create_block()
    branch(emitter, test, if_true, if_false)
    for builder.block, node in (if_true, body), (if_false, orelse):
        merge.add(evaluate(emitter, node))
    return merge.finish()


def branch(emitter: Emitter, test: ast.expr, if_true: Block, if_false: Block) -> None:
    builder = emitter.builder
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            branch(emitter, operand, if_false, if_true)
        case ast.BoolOp(operator, [*leading, last]):
            for operand in leading:
                next_block = builder.create_block()
                branch(
                    emitter,
                    operand,
                    *((next_block, if_false) if isinstance(operator, ast.And) else (if_true, next_block)),
                )
                builder.block = next_block
            branch(emitter, last, if_true, if_false)
        case ast.Compare(first, [_, _, *_] as comparisons, operands):
            left = evaluate(emitter, first)
            for comparison, operand in zip(comparisons, operands, strict=True):
                right = evaluate(emitter, operand)
                emitter.position = id(comparison), id(operand)
                builder.continue_if(
                    emitter.to_flag(operators.compare(emitter, comparison, left, right)), if_false
                )
                left = right
            builder.jump(if_true)
        case _:
            builder.branch(emitter.to_flag(evaluate(emitter, test)), if_true, if_false)


def evaluate_iterable(emitter: Emitter, node: ast.expr) -> Value:
    """Evaluate an expression whose value is only iterated, so a list display need not be a list."""
    if isinstance(node, ast.List) and not any(isinstance(element, ast.Starred) for element in node.elts):
        return Fields([evaluate(emitter, element) for element in node.elts], emitter.get_site_node(id(node)))
    if isinstance(node, ast.Set) and (constant := _find_set_constant(emitter, node)):
        return constant
    return evaluate(emitter, node)


def _evaluate_comparand(emitter: Emitter, left: Value, comparison: ast.cmpop, node: ast.expr) -> Value:
    """Evaluate the right operand of `comparison`. A display that is only searched need not be built."""
    if not isinstance(comparison, ast.In | ast.NotIn):
        return evaluate(emitter, node)
    if (
        isinstance(node, ast.Set)
        and left.is_only(SCALAR)
        and not any(isinstance(element, ast.Starred) for element in node.elts)
    ):
        members: list[Value] = [evaluate(emitter, element) for element in node.elts]
        fields = Fields(members, emitter.get_site_node(id(node)))
        return (
            fields
            if all(member.is_only(SCALAR) for member in members)
            else calls.call_builtin(emitter, set, fields)
        )
    return evaluate_iterable(emitter, node)


def evaluate_index(emitter: Emitter, node: ast.expr) -> Value | list[Value]:
    """Return a subscript, or the three bounds of a slice."""
    if isinstance(node, ast.Slice):
        return [evaluate(emitter, bound) if bound else NONE for bound in (node.lower, node.upper, node.step)]
    return evaluate(emitter, node)


def evaluate_definition(emitter: Emitter, definition: Definition) -> Value:
    defaults = [*definition.args.defaults, *filter(None, definition.args.kw_defaults)]
    return functions.create_closure(emitter, definition, [evaluate(emitter, default) for default in defaults])


def create_list(emitter: Emitter, values: list[Value]) -> Boxed:
    node = emitter.get_site_node("list")
    items = [emitter.box(value) for value in values]
    for item in items:
        emitter.lattice.widen(node, ELEMENT, item.type)
    return Boxed(Type(layout.LIST, node), emitter.create_sequence(layout.LIST, [item.word for item in items]))


def collect_items(emitter: Emitter, elements: list[ast.expr]) -> Boxed:
    """Return a new list of `elements`, some of which are starred."""
    return _add_elements(emitter, create_list(emitter, []), elements, "append", "extend")


def _add_elements[Container: Value](
    emitter: Emitter, container: Container, elements: list[ast.expr], method: str, starred_method: str
) -> Container:
    position = emitter.position
    for element in elements:
        value = evaluate(emitter, element.value if isinstance(element, ast.Starred) else element)
        emitter.position = position, id(element)
        name = starred_method if isinstance(element, ast.Starred) else method
        attributes.call_method(emitter, container, name, Arguments([value], {}))
    emitter.position = position
    return container


def _find_set_constant(emitter: Emitter, node: ast.Set) -> Value | None:
    """Return the frozenset that CPython made of a constant display. Its order depends on how it was built."""
    try:
        members = (
            frozenset(eval(compile(ast.Expression(node), "", "eval"), {"__builtins__": {}}))
            if _is_literal(node)
            else None
        )
    except ArithmeticError, TypeError, ValueError:
        return None
    for index, variable in enumerate(emitter.program.snapshot.variables):
        if (
            variable.holder is None
            and variable.name == "{}"
            and sorted(map(repr, variable.value)) == sorted(map(repr, members or ()))
        ):
            return emitter.load_global(index)
    return None


def _is_literal(node: ast.Set) -> bool:
    literal_node_types = (
        ast.Constant | ast.Tuple | ast.UnaryOp | ast.unaryop | ast.BinOp | ast.operator | ast.Load
    )
    return all(isinstance(child, literal_node_types) for element in node.elts for child in ast.walk(element))


def _evaluate_set(emitter: Emitter, node: ast.Set) -> Value:
    if len(node.elts) > 2 and (constant := _find_set_constant(emitter, node)):
        return calls.call_builtin(emitter, set, constant)
    count = next(
        (index for index, element in enumerate(node.elts) if isinstance(element, ast.Starred)), len(node.elts)
    )
    leading_elements = Fields(
        [evaluate(emitter, element) for element in node.elts[:count]], emitter.get_site_node("items")
    )
    return _add_elements(
        emitter, calls.call_builtin(emitter, set, leading_elements), node.elts[count:], "add", "update"
    )


def _evaluate_dict(emitter: Emitter, node: ast.Dict) -> Value:
    mapping, position = calls.call_builtin(emitter, dict), emitter.position
    entries = zip(node.keys, node.values, strict=True)
    for index, (is_unpacked, group) in enumerate(groupby(entries, key=lambda entry: entry[0] is None)):
        emitter.position = position, index
        pairs: list[Value] = []
        for key, value in group:
            if key:
                pairs.append(
                    Fields([evaluate(emitter, key), evaluate(emitter, value)], emitter.get_site_node("pair"))
                )
            else:
                source = emitter.narrow(evaluate(emitter, value), layout.MAPPING)
                emitter.call_library(mappings.insert_items, mapping, source)
        if not is_unpacked:
            emitter.call_library(
                containers.insert_pairs, mapping, Fields(pairs, emitter.get_site_node("pairs"))
            )
    return mapping


@cache
def _define_comprehension(node: Comprehension) -> ast.FunctionDef:
    """Return the generator function that `node` stands for. Its parameter is the outermost iterable."""
    location: dict[str, Any] = {"lineno": node.lineno}
    element = (
        ast.Tuple([node.key, node.value])
        if isinstance(node, ast.DictComp) and node.value
        else getattr(node, "elt", None)
    )
    if element is None:
        raise UnsupportedError("`**` in a comprehension is not supported")
    statement: ast.stmt = ast.Expr(
        ast.YieldFrom(element.value) if isinstance(element, ast.Starred) else ast.Yield(element), **location
    )
    for clause in reversed(node.generators):
        for condition in reversed(clause.ifs):
            statement = ast.If(condition, [statement], [], **location)
        iterable = ast.Name(".0") if clause is node.generators[0] else clause.iter
        statement = ast.For(clause.target, iterable, [statement], [], **location)
    outer_names = [child.target.id for child in ast.walk(node) if isinstance(child, ast.NamedExpr)]
    return ast.FunctionDef(
        "<genexpr>",
        ast.arguments(args=[ast.arg(".0")]),
        [ast.Nonlocal(outer_names, **location), statement],
        **location,
    )


def _evaluate_call(emitter: Emitter, node: ast.Call) -> Value:
    match node.func:
        case ast.Attribute(ast.Call(ast.Name("super"), []), name):
            return calls.call_super(emitter, name, _evaluate_arguments(emitter, node))
    if isinstance(node.func, ast.Attribute):
        owner = evaluate(emitter, node.func.value)
        if not owner.kinds & layout.FUNCTION:
            return attributes.call_method(emitter, owner, node.func.attr, _evaluate_arguments(emitter, node))
        callee = attributes.load_attribute(emitter, owner, node.func.attr)
    else:
        callee = evaluate(emitter, node.func)
    return calls.call_value(emitter, callee, _evaluate_arguments(emitter, node))


def _evaluate_arguments(emitter: Emitter, node: ast.Call) -> Arguments:
    positional_arguments: list[Value] = []
    starred_arguments: Value | None = None
    for index, argument in enumerate(node.args):
        if not isinstance(argument, ast.Starred):
            positional_arguments.append(evaluate(emitter, argument))
        elif index < len(node.args) - 1:
            starred_arguments = collect_items(emitter, node.args[index:])
            break
        elif isinstance(value := evaluate(emitter, argument.value), Fields):
            positional_arguments += value.items
        else:
            starred_arguments = calls.call_builtin(emitter, tuple, value)
    if not all(keyword.arg for keyword in node.keywords):
        raise UnsupportedError("`**` in a call is not supported")
    keywords = {str(keyword.arg): evaluate(emitter, keyword.value) for keyword in node.keywords}
    return Arguments(positional_arguments, keywords, starred_arguments)


def describe_construct(node: ast.AST) -> str:
    return f"{CONSTRUCT_NAMES.get(type(node), f'this {type(node).__name__} syntax')} is not supported"
