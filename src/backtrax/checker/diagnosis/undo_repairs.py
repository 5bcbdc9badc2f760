"""Repairs of the choose and undo statements around a recursive call."""

import ast
import re
from collections.abc import Iterator
from itertools import product

from backtrax.checker.diagnosis.source import Patch, Repair, SourceFile, format_operand
from backtrax.checker.faults import FaultKind

# {0} is the container, {1} the first argument, and {value} any local value.
METHOD_INVERSES = {
    "append": ["{0}.pop()"],
    "appendleft": ["{0}.popleft()"],
    "insert": ["{0}.pop({1})"],
    "extend": ["del {0}[len({0}) - len({1}):]"],
    "add": ["{0}.discard({1})"],
    "update": ["{0}.difference_update({1})"],
    "difference_update": ["{0}.update({1})"],
    "discard": ["{0}.add({1})"],
    "remove": ["{0}.add({1})", "{0}.append({1})"],
    "pop": ["{0}.append({value})", "{0}.insert({1}, {value})", "{0}[{1}] = {value}"],
    "clear": [],
}
OPERATOR_INVERSES: dict[type[ast.operator], list[str]] = {
    ast.Add: ["{0} -= {1}", "{0} = {0}[:-len({1})]", "del {0}[-len({1}):]"],
    ast.Sub: ["{0} += {1}", "{0} |= {1}"],
    ast.Mult: ["{0} //= {1}"],
    ast.FloorDiv: ["{0} *= {1}"],
    ast.BitOr: ["{0} ^= {1}"],
    ast.BitXor: ["{0} ^= {1}"],
    ast.BitAnd: ["{0} |= ~{1}"],
}
MAX_CONSTANT_COUNT = 12


def generate_undo_repairs(file: SourceFile) -> Iterator[Repair]:
    for block in file.iterate_blocks():
        for index, statement in enumerate(block):
            if not file.was_executed(statement) or isinstance(statement, ast.FunctionDef):
                continue
            if isinstance(statement, ast.Pass) or _list_changed_variables(statement):
                yield from _replace_with_inverse(file, statement)
                yield from _isolate_pushed_state(file, statement, block[index + 1 : index + 2])
            if not file.recursive_functions:
                yield from _complete_backtrack_step(file, statement)
            if file.find_recursive_calls(statement):
                yield from _repair_call_site(file, block[:index], statement, block[index + 1 :])


def _list_changed_variables(statement: ast.AST) -> list[str]:
    """Return the variables that the simple `statement` modifies, such as `path` or `self.used`."""
    match statement:
        case ast.Expr(ast.Call(func=ast.Attribute(value=target, attr=method))) if method in METHOD_INVERSES:
            targets = [target]
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=target, attr="pop"))) | ast.AugAssign(target):
            targets = [target]
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            targets = _flatten_targets(targets)
        case _:
            return []
    return [ast.unparse(target).partition("[")[0] for target in targets]


def _flatten_targets(targets: list[ast.expr]) -> list[ast.expr]:
    return [*(target.elts if isinstance(target, ast.Tuple) else [target]) for target in targets]


def find_changes(file: SourceFile, statement: ast.stmt) -> dict[str, ast.stmt]:
    """Return the statement that modifies each variable, within `statement` or a helper that it calls."""
    callees = filter(None, map(file.resolve_call, ast.walk(statement)))
    roots = [statement, *(callee for callee in callees if callee not in file.recursive_functions)]
    nodes = [*ast.walk(root) for root in roots if not isinstance(statement, ast.FunctionDef)]
    statements = (node for node in nodes if isinstance(node, ast.stmt))
    return {name: statement for statement in statements for name in _list_changed_variables(statement)}


def _list_values(file: SourceFile, statement: ast.stmt) -> list[str]:
    """Return the values that a choose or undo next to `statement` may store."""
    constants = (repr(node.value) for node in file.nodes if isinstance(node, ast.Constant))
    nodes, variables = list(ast.walk(file.get_scope(statement))), file.list_variables(statement)
    expressions = [node.id for node in nodes if isinstance(node, ast.Name) and node.id in variables]
    expressions += [ast.unparse(node) for node in nodes if isinstance(node, ast.Subscript)]
    short_constants = list(dict.fromkeys(text for text in constants if len(text) < 6))[:MAX_CONSTANT_COUNT]
    return list(dict.fromkeys(["0", "-1", *short_constants, *expressions]))


def _list_inverses(file: SourceFile, statement: ast.stmt) -> list[str]:
    """Return statements that may reverse the effect of `statement`."""
    templates: list[str] = []
    operands: list[ast.expr] = []
    match statement:
        case ast.Expr(ast.Call() as call) if helper := file.resolve_call(call):
            return [] if helper in file.recursive_functions else list(_invert_helper_call(file, call, helper))
        case ast.Expr(ast.Call(func=ast.Attribute(value=container, attr=method), args=arguments)):
            templates, operands = METHOD_INVERSES.get(method, []), [container, *arguments]
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=container, attr="pop"), args=arguments)):
            templates, operands = METHOD_INVERSES["pop"], [container, *arguments]
        case ast.AugAssign(target=target, op=operator, value=value):
            templates, operands = OPERATOR_INVERSES.get(type(operator), []), [target, value]
            templates = templates + ["{0} = 0", "{0} = -1"] * isinstance(target, ast.Subscript)
        case ast.Assign([target], ast.BinOp(left, operator, value)) if _is_same_code(left, target):
            templates, operands = OPERATOR_INVERSES.get(type(operator), []), [target, value]
        case ast.Assign([ast.Tuple([first, _])], ast.Tuple([_, second])) if _is_same_code(first, second):
            return [ast.unparse(statement)]  # a swap
        case ast.Assign(targets, value) if not isinstance(targets[0], ast.Name):
            operands = _flatten_targets(targets)
            assignment = "".join(f"{{{index}}} = " for index in range(len(operands)))
            negated_literal = {"True": "False", "False": "True"}.get(ast.unparse(value))
            templates = (
                [assignment + negated_literal] if negated_literal else [assignment + "{value}", "del {0}"]
            )
            if negated_literal and isinstance(flag := targets[0], ast.Subscript):
                # A variable that is never read may be the index of the missing undo.
                flags = ast.unparse(flag.value).replace("{", "{{").replace("}", "}}")
                templates += [
                    f"{flags}[{name}] = {negated_literal}" for name in file.list_unread_variables(flag)
                ]
        case ast.Delete([target]):
            templates, operands = ["{0} = {value}"], [target]
    texts = list(map(format_operand, operands))
    return [
        template.format(*texts, value=value)
        for template in templates
        if len(texts) > ("{1}" in template)
        for value in (_list_values(file, statement) if "{value}" in template else [""])
    ]


def _is_same_code(first: ast.AST, second: ast.AST) -> bool:
    return ast.unparse(first) == ast.unparse(second)


def _invert_helper_call(file: SourceFile, call: ast.Call, helper: ast.FunctionDef) -> Iterator[str]:
    """Yield `remove(x)` for `place(x)`, and `mark(x, False)` for `mark(x, True)`."""
    name, arguments = ast.unparse(call.func), list(map(ast.unparse, call.args))
    for other_function in file.functions:
        omitted_count = len(helper.args.args) - len(other_function.args.args)
        if (
            other_function is not helper
            and other_function not in file.recursive_functions
            and omitted_count in (0, 1)
        ):
            kept_arguments = ", ".join(arguments[: len(arguments) - omitted_count])
            yield f"{name.removesuffix(helper.name)}{other_function.name}({kept_arguments})"
    for last_argument in ("True", "False", "1", "0", "-1") if arguments else ():
        yield f"{name}({', '.join([*arguments[:-1], last_argument])})"


def _replace_with_inverse(file: SourceFile, target: ast.stmt) -> Iterator[Repair]:
    """Replace `target` by the inverse of a statement on the same variable, or of any if it is `pass`."""
    is_placeholder, variables = isinstance(target, ast.Pass), set(_list_changed_variables(target))
    for other_statement in (node for node in file.nodes if isinstance(node, ast.stmt) and node is not target):
        if is_placeholder or not variables.isdisjoint(_list_changed_variables(other_statement)):
            is_local = file.get_scope(other_statement) is file.get_scope(target)
            is_undo = other_statement.lineno < target.lineno or (
                is_placeholder and not (is_local and file.recursive_functions)
            )
            kind = FaultKind.NOT_RESTORED if is_undo else FaultKind.WRONG_STATEMENT
            cost = (0 if is_local else 2) if is_placeholder else 2 if is_undo else 3
            for inverse in _list_inverses(file, other_statement):
                state = next(iter(find_changes(file, other_statement)), None)
                yield Repair(cost, kind, target.lineno, {target: [inverse]}, state)


def _isolate_pushed_state(file: SourceFile, choose: ast.stmt, following: list[ast.stmt]) -> Iterator[Repair]:
    """For `path.append(x); stack.append(path)`, push a copy and then undo the choice."""
    for push, state in product(following, _list_changed_variables(choose)):
        for node in ast.walk(push) if not file.find_recursive_calls(push) else ():
            if (
                isinstance(node, ast.Name)
                and node.id == state
                and not isinstance(file.parents[node], ast.Attribute)
            ):
                for inverse in _list_inverses(file, choose)[:3]:
                    patch: Patch = {node: [f"{state}.copy()"], push: [push, inverse]}
                    yield Repair(3, FaultKind.NOT_COPIED, push.lineno, patch, state)


def _complete_backtrack_step(file: SourceFile, step: ast.stmt) -> Iterator[Repair]:
    """In a search without recursion, add an undo where a choice is popped or the depth decreases."""
    match step:
        case ast.Expr(ast.Call(ast.Attribute(attr="pop")) as popped):
            for name in file.list_variables(step):
                for template in ("{}.discard({})", "{}[{}] = False"):
                    undo = template.format(name, ast.unparse(popped))
                    yield Repair(2, FaultKind.NOT_RESTORED, step.lineno, {step: [undo]}, name)
        case ast.Assign(value=ast.Call(ast.Attribute(attr="pop"))) | ast.AugAssign(op=ast.Sub()):
            pass
        case _:
            return
    for choose in (node for node in file.nodes if isinstance(node, ast.stmt)):
        for state, undo in product(_list_changed_variables(choose)[:1], _list_inverses(file, choose)[:3]):
            yield Repair(3, FaultKind.NOT_RESTORED, step.lineno, {step: [step, undo]}, state)
            yield Repair(3, FaultKind.NOT_RESTORED, step.lineno, {step: [undo, step]}, state)


def _repair_call_site(
    file: SourceFile, before: list[ast.stmt], call: ast.stmt, after: list[ast.stmt]
) -> Iterator[Repair]:
    """`call` contains a recursive call, and `before` and `after` are the other statements of its block."""
    kind, call_line = (
        FaultKind.NOT_RESTORED,
        max(recursive_call.lineno for recursive_call in file.find_recursive_calls(call)),
    )
    choose_by_name = {
        name: statement for statement in reversed(before) for name in find_changes(file, statement)
    }
    undo_by_name = {
        name: statement for statement in reversed(after) for name in find_changes(file, statement)
    }

    def locate_missing_undo(state: str | None) -> int:
        """Prefer `pass`, a commented-out undo, the undo of the rest of the choose line, then the call."""
        next_line = (call.end_lineno or call_line) + 1
        if placeholder := next((node for node in after if isinstance(node, ast.Pass)), None):
            return placeholder.lineno
        if state and re.match(rf"# *{re.escape(state)}\b", file.get_line(next_line)):
            return next_line
        simple_undos = {name: undo for name, undo in undo_by_name.items() if _list_changed_variables(undo)}
        undo_lines = {
            choose_by_name[name].lineno: undo.lineno
            for name, undo in simple_undos.items()
            if name in choose_by_name
        }
        return (
            undo_lines.get(choose_by_name[state].lineno, call_line) if state in choose_by_name else call_line
        )

    missing_undos: dict[str | None, str] = {}
    for index, choose in enumerate(before):
        names = list(find_changes(file, choose))
        state = min(names, key=lambda name: name in undo_by_name, default=None)
        undo = next(filter(None, map(undo_by_name.get, names)), None)
        for inverse in _list_inverses(file, choose):
            yield Repair(5 if undo else 2, kind, locate_missing_undo(state), {call: [call, inverse]}, state)
            if not undo:
                missing_undos.setdefault(state, inverse)
            elif not isinstance(undo, ast.For | ast.If | ast.While):
                yield Repair(1, kind, undo.lineno, {undo: [inverse]}, state)
            for jump in (*ast.walk(statement) for statement in before[index:]):
                if isinstance(jump, ast.Return | ast.Continue):
                    yield Repair(3, kind, jump.lineno, {jump: [inverse, jump]}, state)
    if len(missing_undos) > 1:
        yield Repair(3, kind, call_line, {call: [call, *missing_undos.values()]}, next(iter(missing_undos)))
    for name, choose in choose_by_name.items():
        undo = undo_by_name.get(name)
        line = find_changes(file, undo)[name].lineno if undo else locate_missing_undo(name)
        for save, restore in _list_snapshots(name):
            restore_patch: Patch = {undo: [restore]} if undo else {call: [call, restore]}
            yield Repair(5, kind, line, {choose: [save, choose], **restore_patch}, name)
    for name, undo in undo_by_name.items():
        if name not in choose_by_name:
            for inverse in _list_inverses(file, undo):
                yield Repair(3, FaultKind.WRONG_STATEMENT, call_line, {call: [inverse, call]})
        elif not isinstance(undo, ast.For | ast.If | ast.While):  # an undo that must be conditional
            for flag, prefix in product(file.list_variables(undo, "bool"), ("", "not ")):
                yield Repair(3, kind, undo.lineno, {undo: [f"if {prefix}{flag}: {ast.unparse(undo)}"]}, name)


def _list_snapshots(name: str) -> list[tuple[str, str]]:
    """Return pairs of statements that save and restore the variable `name`, one for each type."""
    backup_name = "saved_" + name.rpartition(".")[2]
    return [
        (f"{backup_name} = {name}.copy()", f"{name}[:] = {backup_name}"),
        (f"{backup_name} = [row.copy() for row in {name}]", f"{name}[:] = {backup_name}"),
        (f"{backup_name} = {name}.copy()", f"{name}.clear(); {name}.update({backup_name})"),
        (f"{backup_name} = {name}", f"{name} = {backup_name}"),
    ]
