"""Repairs that replace one expression. The types that the failing run observed select the applicable ones."""

import ast
import copy
from collections.abc import Iterator
from itertools import combinations, product

from backtrax.checker.diagnosis.source import Repair, SourceFile, format_operand, is_value_expression
from backtrax.checker.faults import FaultKind

type Replacements = Iterator[tuple[int, str]]
"""The cost and the source code of each replacement."""

COMPARISON_GROUPS = [
    (2, (ast.Lt, ast.LtE)),
    (2, (ast.Gt, ast.GtE)),
    (3, (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)),
    (3, (ast.In, ast.NotIn)),
    (3, (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)),
]
NEGATED_COMPARISONS = {
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.NotEq: ast.Eq,
    ast.NotIn: ast.In,
}
OPERATOR_GROUPS = [
    (2, (ast.Add, ast.Sub)),
    (3, (ast.Add, ast.Sub, ast.Mult)),
    (3, (ast.Mult, ast.FloorDiv, ast.Div, ast.Mod, ast.Pow)),
    (3, (ast.BitOr, ast.BitAnd, ast.BitXor)),
    (3, (ast.LShift, ast.RShift)),
]
FUNCTION_GROUPS = [
    ("min", "max"),
    ("any", "all"),
    ("len", "sum"),
    ("append", "extend"),
    ("pop", "popleft"),
    ("remove", "discard"),
    ("startswith", "endswith"),
    ("permutations", "combinations", "combinations_with_replacement"),
]
STORING_METHODS = ("append", "appendleft", "add", "insert", "extend", "put", "heappush")
MUTABLE_TYPES = ("list", "set", "dict", "deque", "Counter", "defaultdict", "ndarray")
COPIES = ("{}.copy()", "[row.copy() for row in {}]", "{{key: value.copy() for key, value in {}.items()}}")
CONVERTING_COPIES = ("tuple({})", "sorted({})", "''.join({})", "' '.join({})", "[''.join(row) for row in {}]")
INPUT_PENALTY = 2
"""Added on a line that reads input, where a change can compensate for a bug on any later line."""


def generate_expression_repairs(file: SourceFile) -> Iterator[Repair]:
    for node in file.nodes:
        if not is_value_expression(node):
            continue
        if not file.was_executed(node) or isinstance(file.parents[node], ast.arg | ast.FunctionDef):
            continue
        source_line = file.get_line(node.lineno)
        penalty = INPUT_PENALTY * ("input(" in source_line or "stdin" in source_line)
        for generate in (_change_operator, _change_number, _change_variable, _change_call, _add_clause):
            for cost, text in generate(file, node):
                yield Repair(cost + penalty, _classify(file, node), node.lineno, {node: [text]})
        for cost, text in _add_copy(file, node):
            state = next(
                (
                    ast.unparse(descendant)
                    for descendant in ast.walk(node)
                    if _is_mutable_variable(file, descendant)
                ),
                None,
            )
            yield Repair(cost, FaultKind.NOT_COPIED, node.lineno, {node: [text]}, state)


def _is_mutable_variable(file: SourceFile, node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and file.types.get(node) in MUTABLE_TYPES


def _classify(file: SourceFile, node: ast.expr) -> FaultKind:
    for ancestor in (node, *file.iterate_ancestors(node)):
        is_iterated = isinstance(
            file.parents.get(ancestor), ast.For | ast.comprehension
        ) and not file.resolve_call(ancestor)
        if is_iterated and ancestor is getattr(file.parents[ancestor], "iter", None):
            return FaultKind.WRONG_RANGE
        if _is_condition(file, ancestor):
            return FaultKind.WRONG_CONDITION
    return FaultKind.WRONG_EXPRESSION


def _is_condition(file: SourceFile, node: ast.AST) -> bool:
    parent = file.parents.get(node)
    is_test = node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())
    return is_test or isinstance(node, ast.Compare | ast.BoolOp)


def _replace_fields(node: ast.AST, **fields: object) -> str:
    return ast.unparse(copy.replace(node, **fields))


def _change_operator(file: SourceFile, node: ast.expr) -> Replacements:
    match node:
        case ast.Compare(left, operators, comparators):
            for (index, operator), (cost, group) in product(enumerate(operators), COMPARISON_GROUPS):
                for other_operator in group if type(operator) in group else ():
                    yield (
                        cost,
                        _replace_fields(
                            node, ops=[*operators[:index], other_operator(), *operators[index + 1 :]]
                        ),
                    )
            if len(operators) == 1:  # a missing lower bound
                cost, operand = 2 if file.wrapped_subscripts else 4, format_operand(left)
                if isinstance(operators[0], ast.Lt | ast.LtE):
                    yield cost, f"0 <= {operand} and {format_operand(node)}"
                elif isinstance(operators[0], ast.Gt | ast.GtE | ast.Eq):
                    yield cost, f"{operand} < 0 or {format_operand(node)}"
                yield from ((5, f"{operand} == {name}") for name in file.list_variables(node, "int"))
            else:
                yield 4, _replace_fields(node, ops=operators[:1], comparators=comparators[:1])
        case ast.BoolOp(operator, values):
            yield 2, _replace_fields(node, op=ast.And() if isinstance(operator, ast.Or) else ast.Or())
            for value in values:
                yield (
                    4,
                    _replace_fields(
                        node,
                        values=[other_operator for other_operator in values if other_operator is not value],
                    ),
                )
            # `a or b and c` in place of `a or b or c`, or of `(a or b) and c`
            flat_operands = [*(v.values if isinstance(v, ast.BoolOp) else [v]) for v in values]
            yield 3, _replace_fields(node, op=ast.And(), values=flat_operands)
        case ast.BinOp(left, operator, right):
            for cost, operator_group in OPERATOR_GROUPS:
                if type(operator) in operator_group:
                    yield from (
                        (cost, _replace_fields(node, op=other_operator()))
                        for other_operator in operator_group
                    )
            is_offset = isinstance(operator, ast.Add | ast.Sub) and isinstance(right, ast.Constant)
            is_argument = file.resolve_call(file.parents[node])  # where `depth + 1` is normal
            yield (3 if not is_offset else 2 if is_argument else 1), ast.unparse(left)
            yield 3, ast.unparse(right)
            yield 4, _replace_fields(node, left=right, right=left)
        case ast.UnaryOp(operand=operand):
            yield 2, ast.unparse(operand)
        case ast.IfExp(body=body, orelse=orelse):
            yield 3, _replace_fields(node, body=orelse, orelse=body)
        case ast.Subscript(container, ast.Slice(lower, upper, step) as bounds):
            for partial_slice in (ast.Slice(None, upper, step), ast.Slice(lower, None, step)):
                if not ast.compare(partial_slice, bounds):
                    yield 2, _replace_fields(node, slice=partial_slice).removesuffix("[:]")
        case ast.Subscript(ast.Subscript(container, row), column):
            yield 3, f"{format_operand(container)}[{ast.unparse(column)}][{ast.unparse(row)}]"
    if _is_condition(file, node) or isinstance(file.parents[node], ast.BoolOp):
        yield 3, f"not {format_operand(node)}"
        yield 5, "True"
        if file.types.get(node) == "int":
            yield from ((4, f"{format_operand(node)} == {name}") for name in file.list_variables(node, "int"))


def _change_number(file: SourceFile, node: ast.expr) -> Replacements:
    parent, text = file.parents[node], format_operand(node)
    match node:
        case ast.Constant(bool(value)):
            yield 2, str(not value)
            yield from (
                (3, f"{prefix}{flag}")
                for flag in file.list_variables(node, "bool")
                for prefix in ("", "not ")
            )
        case ast.Constant(int(value)):
            yield from ((2 if other >= 0 else 4, str(other)) for other in (value - 1, value + 1))
            yield from ((3, str(other)) for other in (0, 1, -value, value - 2, value + 2) if other != value)
            if isinstance(parent, ast.Assign):
                yield from ((3, "float('inf')"), (3, "-float('inf')"))
        case ast.Constant(str(value)) if len(value) < 3:
            strings = {
                other_node.value
                for other_node in file.nodes
                if isinstance(other_node, ast.Constant) and isinstance(other_node.value, str)
            }
            yield from ((4, repr(other)) for other in sorted(strings | {"", " "}) if len(other) < 3)
        case ast.List(elements) | ast.Tuple(elements) if len(elements) > 1:
            yield from _complete_directions(elements)
        case _ if file.types.get(node) in ("int", "float") and not isinstance(parent, ast.Expr):
            is_bound = isinstance(parent, ast.Call) and ast.unparse(parent.func) == "range"
            yield from ((2 if is_bound else 3, f"{text} {offset}") for offset in ("+ 1", "- 1"))
            yield from ((4, template.format(text)) for template in ("-{}", "0", "1", "{} // 2", "{} * 2"))
            if isinstance(node, ast.BinOp):
                yield 3, f"abs{text}"
                if node in file.negative_values and file.wrapped_subscripts:
                    yield 2 if is_bound else 4, f"max(0, {text})"
            if isinstance(
                parent, ast.Call | ast.Compare | ast.Subscript | ast.Assign | ast.Return | ast.Tuple
            ):
                terms = _list_terms(file, node)
                yield from ((6, f"{text} {sign} {term}") for sign, term in product("+-", terms))


def _complete_directions(elements: list[ast.expr]) -> Replacements:
    """Add the opposite of a direction, such as `(0, -1)` or `(row + 1, column)`, to a list of directions."""
    for element in elements:
        if isinstance(element, ast.Tuple | ast.List):
            try:
                opposite_direction = str(tuple(-offset for offset in ast.literal_eval(element)))
            except ValueError, TypeError:
                opposite_direction = ast.unparse(element).translate(str.maketrans("+-", "-+"))
            yield 3, f"[{', '.join(map(ast.unparse, elements))}, {opposite_direction}]"


def _list_terms(file: SourceFile, node: ast.expr) -> list[str]:
    """Return the integer variables visible at `node`, and the integer subscripts and lengths near it."""
    scope_nodes = (
        descendant for descendant in ast.walk(file.get_scope(node)) if isinstance(descendant, ast.Subscript)
    )
    subscripts = [
        ast.unparse(scope_node) for scope_node in scope_nodes if file.types.get(scope_node) == "int"
    ]
    return list(dict.fromkeys([*file.list_variables(node, "int"), *subscripts]))


def _change_variable(file: SourceFile, node: ast.expr) -> Replacements:
    parent, type_name = file.parents[node], file.types.get(node)
    if getattr(parent, "func", None) is node:
        return
    match node:
        case _ if isinstance(parent, ast.Subscript) and node is parent.slice and isinstance(node, ast.BinOp):
            subscripts = (other_node for other_node in file.nodes if isinstance(other_node, ast.Subscript))
            yield from (
                (3, ast.unparse(subscript.slice))
                for subscript in subscripts
                if ast.compare(subscript.value, parent.value)
            )
            yield from ((4, name) for name in file.list_variables(node, "int"))
        case ast.Name() | ast.Attribute(value=ast.Name(id="self")):
            yield from ((3, name) for name in file.list_variables(node, type_name))
        case ast.Constant(int()) | ast.BinOp() | ast.Call() | ast.Subscript() if type_name == "int":
            yield from ((4, name) for name in file.list_variables(node, "int"))
        case _:
            return
    if type_name == "int":
        sequences = file.list_variables(node, "list") + file.list_variables(node, "str")
        if isinstance(node, ast.Name):
            yield from ((5, f"{name}[{node.id}]") for name in sequences)
        yield from ((6, f"len({name})") for name in sequences)
        if isinstance(parent, ast.Call):
            yield from ((5, f"{name} + 1") for name in file.list_variables(node, "int"))


def _change_call(file: SourceFile, node: ast.expr) -> Replacements:
    if file.types.get(node) == "list" and isinstance(file.parents[node], ast.Assign | ast.For | ast.Return):
        yield from (
            (4, template.format(format_operand(node))) for template in ("sorted({})", "sorted(set({}))")
        )
    if not isinstance(node, ast.Call):
        return
    receiver, dot, name = ast.unparse(node.func).rpartition(".")
    arguments = list(map(ast.unparse, node.args))

    def format_call(*new_arguments: str, function: str = name) -> str:
        return f"{receiver}{dot}{function}({', '.join([*new_arguments, *map(ast.unparse, node.keywords)])})"

    for group in FUNCTION_GROUPS:
        yield from ((2, format_call(*arguments, function=other)) for other in group if name in group)
    for first_index, second_index in combinations(range(len(arguments)), 2):
        swapped_arguments = arguments.copy()
        swapped_arguments[first_index], swapped_arguments[second_index] = (
            swapped_arguments[second_index],
            swapped_arguments[first_index],
        )
        yield 3, format_call(*swapped_arguments)
    if name == "range" and len(arguments) == 1:
        starts = [
            "1",
            *(f"{start}{offset}" for start in file.list_variables(node, "int") for offset in ("", " + 1")),
        ]
        yield from ((3, format_call(start, *arguments)) for start in starts)
        yield 3, format_call("1", f"{arguments[0]} + 1")
    elif name in ("range", "pop", "input"):
        yield (0 if name == "input" else 2), format_call(*arguments[1:])
        if name == "range" and len(arguments) == 2:
            yield from ((3, format_call(*(f"{bound} {sign} 1" for bound in arguments))) for sign in "+-")
    elif len(arguments) == 1 and not file.resolve_call(node):
        yield 4, arguments[0]


def _add_clause(file: SourceFile, node: ast.expr) -> Replacements:
    """Add a guard to a whole condition: with `and` if it accepts, or negated with `or` if it rejects."""
    if not _is_condition(file, node) or isinstance(file.parents[node], ast.BoolOp | ast.UnaryOp):
        return
    for cost, guard in _list_guards(file, node):
        for keyword, operator_type, clause in (("and", ast.And, guard), ("or", ast.Or, _negate(guard))):
            is_flat = isinstance(node, ast.BoolOp) and isinstance(node.op, operator_type)
            text = ast.unparse(node) if is_flat else format_operand(node)
            yield cost, f"{clause} {keyword} {text}"
            if "not " in guard:  # a visited check may have to follow a bounds check
                yield cost, f"{text} {keyword} {clause}"


def _list_guards(file: SourceFile, condition: ast.expr) -> Replacements:
    """Yield the visited checks and the bounds checks that the code around `condition` suggests."""
    parts = list(ast.walk(condition))
    is_bounds_check = any(isinstance(part, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for part in parts)
    for node in ast.walk(file.get_scope(condition)):
        match node:
            case ast.Assign([ast.Subscript() as flag, *_]):
                yield 4, f"not {ast.unparse(flag)}"
                for index in (part.slice for part in parts if isinstance(part, ast.Subscript)):
                    yield 5, f"not {ast.unparse(flag.value)}[{ast.unparse(index)}]"
            case ast.Call(ast.Attribute(container, "add" | "append"), [item]) if is_value_expression(item):
                yield 4, f"{format_operand(item)} not in {ast.unparse(container)}"
            case ast.Subscript(container, index) if file.types.get(index) == "int":
                cost = (3 if file.wrapped_subscripts else 4) + (0 if is_bounds_check else 2)
                operand, length = format_operand(index), f"len({ast.unparse(container)})"
                yield cost, f"{operand} >= 0"
                yield cost + 1, f"{operand} < {length}"
                yield cost + 1, f"0 <= {operand} < {length}"
                if isinstance(container, ast.Subscript):
                    yield cost, f"min({ast.unparse(container.slice)}, {operand}) >= 0"
    variables = file.list_variables(condition, "int")
    names = [part.id for part in parts if isinstance(part, ast.Name) and part.id in variables]
    for name, operator, bound in product(names, (">", "<", "!="), ["0", *variables]):
        yield 6, f"{name} {operator} {bound}"


def _negate(condition: str) -> str:
    match node := ast.parse(condition, mode="eval").body:
        case ast.Compare(ops=[operator]):
            return _replace_fields(node, ops=[NEGATED_COMPARISONS[type(operator)]()])
        case ast.UnaryOp(operand=operand):
            return ast.unparse(operand)
    return f"not {condition}"


def _add_copy(file: SourceFile, node: ast.expr) -> Replacements:
    parent, text = file.parents[node], format_operand(node)
    if file.types.get(node) not in MUTABLE_TYPES or isinstance(
        parent, ast.Attribute | ast.Subscript | ast.Compare
    ):
        return
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):  # [row] * n
        if isinstance(node.left, ast.List) and len(node.left.elts) == 1:
            yield 1, f"[{ast.unparse(node.left.elts[0])} for _ in range({ast.unparse(node.right)})]"
        return
    is_passed = isinstance(parent, ast.Call) and getattr(parent.func, "attr", None) not in STORING_METHODS
    cost = 3 if is_passed or isinstance(parent, ast.For | ast.comprehension) else 1
    if isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
        yield from ((cost, template.format(text)) for template in COPIES)
        yield from ((cost + 1, template.format(text)) for template in CONVERTING_COPIES)
        yield from ((4, f"{text} + [{name}]") for name in file.list_variables(node))
