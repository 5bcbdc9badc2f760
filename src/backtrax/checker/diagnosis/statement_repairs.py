"""Repairs that move, delete, insert or replace one statement."""

import ast
from collections.abc import Iterator
from itertools import pairwise, product

from backtrax.checker.diagnosis.source import Repair, SourceFile, format_operand
from backtrax.checker.diagnosis.undo_repairs import find_changes
from backtrax.checker.faults import FaultKind

JUMPS = [
    "continue",
    "break",
    "return",
    *(f"return {value}" for value in (True, False, 0, 1)),
    "raise SystemExit",
]
ASSIGNMENTS = [f"{{0}} {operator} {{1}}" for operator in ("=", "+=", "-=", "*=", "|=", "^=", "&=")]
ACCUMULATIONS = ["{0} = max({0}, {1})", "{0} = min({0}, {1})", "{0} = {0} + {1}", "{0} = {0} or {1}"]
VARIABLE_STATEMENTS = ["{} += 1", "{} -= 1", "{} = True", "{}[0] = True", "{}.sort()", "return {}"]
DECLARATIONS = ["global {}", "nonlocal {}"]
CALL_STATEMENTS = [
    *("{}", "return {}", "yield from {}", "if {}: return True", "if not {}: return False"),
    *("result = {}\nif result: return result", "result = {}\nif result is not None: return result"),
]


def generate_statement_repairs(file: SourceFile) -> Iterator[Repair]:
    for block in file.iterate_blocks():
        for statement in block:
            if file.was_executed(statement) and not isinstance(statement, ast.FunctionDef | ast.ClassDef):
                for cost, replacement in _list_replacements(file, statement):
                    yield Repair(cost, _classify(file, statement), statement.lineno, {statement: replacement})
        for first_statement, second_statement in pairwise(block):
            if file.was_executed(first_statement):
                yield from _indent(file, first_statement, second_statement)
                if not isinstance(first_statement, ast.FunctionDef):
                    line = (
                        second_statement
                        if isinstance(first_statement, ast.For | ast.While | ast.If)
                        else first_statement
                    ).lineno
                    yield Repair(
                        5,
                        FaultKind.WRONG_STATEMENT,
                        line,
                        {first_statement: [], second_statement: [second_statement, first_statement]},
                    )
        yield from _dedent(file, block[-1])
        last_statement, owner = block[-1], file.parents[block[-1]]
        if isinstance(owner, ast.If) and file.was_executed(last_statement) and not _is_jump(last_statement):
            for jump in JUMPS:
                yield Repair(
                    4,
                    FaultKind.WRONG_STATEMENT,
                    last_statement.lineno,
                    {last_statement: [last_statement, jump]},
                )
    yield from _declare_outer_variables(file)


def _is_jump(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Return | ast.Break | ast.Continue)


def _classify(file: SourceFile, statement: ast.stmt) -> FaultKind:
    if isinstance(statement, ast.Return | ast.Break) and file.is_in_loop(statement):
        return FaultKind.RETURN_IN_LOOP
    return FaultKind.WRONG_CONDITION if isinstance(statement, ast.If) else FaultKind.WRONG_STATEMENT


def _list_replacements(file: SourceFile, statement: ast.stmt) -> Iterator[tuple[int, list[str]]]:
    exits_loop = _classify(file, statement) == FaultKind.RETURN_IN_LOOP
    variables = file.list_variables(statement)
    match file.parents[statement]:
        case ast.If(test, [_], []) if not file.find_recursive_calls(test):
            pass  # deleting the only statement of an `if` is a repair of its condition
        case _:
            yield (1 if exits_loop else 4), []
    if _is_jump(statement):
        yield from ((1 if jump == "continue" else 3, [jump]) for jump in JUMPS)
    match statement:
        case ast.Pass():
            yield from ((1, [jump]) for jump in JUMPS)
            for template, name in product(VARIABLE_STATEMENTS + DECLARATIONS, variables):
                yield 2, [template.format(name)]
        case ast.Return(value) | ast.Expr(value) | ast.Assign(value=value) if (
            value and file.find_recursive_calls(value)
        ):
            cost, call = 1 if exits_loop else 3, format_operand(value)
            yield from ((cost, [template.format(call)]) for template in CALL_STATEMENTS)
            for template, name in product(["{0} += {1}", *ACCUMULATIONS], variables):
                yield cost + 1, [template.format(name, call)]
        case ast.Return(None):
            yield from ((3, [f"return {name}"]) for name in variables)
        case ast.Return(ast.Call() as value) if exits_loop:
            yield 2, [ast.unparse(value)]
        case ast.If(test, body, []):
            yield 5, [ast.unparse(ast.While(test, body))]
    match statement:
        case ast.Assign([target], value) | ast.AugAssign(target=target, value=value):
            operands = ast.unparse(target), format_operand(value)
            yield from ((3, [template.format(*operands)]) for template in ASSIGNMENTS + ACCUMULATIONS)


def _move(file: SourceFile, statement: ast.stmt, anchor: ast.stmt, cost: int) -> Repair:
    """Return the repair that moves `statement` to just after `anchor`."""
    state, kind = next(iter(find_changes(file, statement)), None), _classify(file, statement)
    if (
        state
        and not isinstance(statement, ast.If | ast.For | ast.Return)
        and (file.find_recursive_calls(anchor) or file.find_recursive_calls(file.parents[anchor]))
    ):
        kind = FaultKind.NOT_RESTORED
    return Repair(cost, kind, statement.lineno, {statement: [], anchor: [anchor, statement]}, state)


def _dedent(file: SourceFile, statement: ast.stmt) -> Iterator[Repair]:
    """Move the last statement of a block out of one or more enclosing statements."""
    for ancestor in file.iterate_ancestors(statement):
        if not isinstance(ancestor, ast.For | ast.While | ast.If):
            return
        if file.was_executed(ancestor):
            yield _move(
                file, statement, ancestor, 1 if _is_jump(statement) or find_changes(file, statement) else 2
            )


def _indent(file: SourceFile, previous: ast.stmt, statement: ast.stmt) -> Iterator[Repair]:
    """Move `statement` into the compound statement before it, at any depth."""
    if isinstance(previous, ast.For | ast.While | ast.If):
        for block in filter(None, (previous.body, previous.orelse)):
            yield _move(file, statement, block[-1], 1 if find_changes(file, statement) else 2)
            yield from _indent(file, block[-1], statement)


def _declare_outer_variables(file: SourceFile) -> Iterator[Repair]:
    """Add a `global` or `nonlocal`, located at the function's existing declaration or else the assignment."""
    for node in file.nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            scope = file.get_scope(node)
            if isinstance(scope, ast.FunctionDef) and node.id in file.list_variables(scope):
                first_statement = scope.body[0]
                line = (
                    first_statement if isinstance(first_statement, ast.Global | ast.Nonlocal) else node
                ).lineno
                for template in DECLARATIONS:
                    yield Repair(
                        2,
                        FaultKind.WRONG_STATEMENT,
                        line,
                        {first_statement: [template.format(node.id), first_statement]},
                    )
