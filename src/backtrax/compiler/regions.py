"""Finds the statements of a script that contain a search, and guards each so that it can be replaced.

    STATEMENT    becomes    if not __backtrax__.is_enabled[n] or __backtrax__.enter(n, lambda: CELLS):
                                STATEMENT
                            elif __backtrax__.has_returned():
                                return __backtrax__.take_result()

So a statement that is not compiled runs in its own frame, with its own traceback.
"""

import ast
import os
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.source import get_bindings, register_tree, walk_scope
from backtrax.util.code_objects import iterate_code_objects

HOOKS_NAME = "__backtrax__"
SEARCH_WEIGHT = 2
"""A `for` loop weighs 1 more than its body. Recursion, `while` and `ENUMERATORS` weigh this much."""
ENUMERATORS = frozenset(("permutations", "combinations", "combinations_with_replacement", "product", "iter"))
"""Compiled code cannot take over an existing iterator, so it must start where one is created."""
DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
END_BLOCKERS = DEFINITIONS | ast.Import | ast.ImportFrom
COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
NESTED_SCOPES = COMPREHENSIONS | ast.Lambda | ast.TemplateStr

type TreePath = tuple[tuple[str, int], ...]


class Region(NamedTuple):
    """`path` leads from the module to the statement: an attribute name and an index for each level."""

    path: TreePath
    line: int
    can_reach_end: bool
    """Whether the statement and those after it can be compiled together, to the end of the program."""
    call_span: tuple[int | None, ...] | None = None
    """The position of a call in the statement, if the region is only that call."""


def _get_span(node: ast.expr) -> tuple[int | None, ...]:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _get_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _list_names(nodes: list[ast.stmt]) -> set[str]:
    """Return the names and attributes that `nodes` use, outside the functions that they define."""
    names = set()
    for node in walk_scope(nodes):
        for child in ast.walk(node) if isinstance(node, ast.Lambda) else [node]:
            if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Load):
                names.add(child.id)
            elif isinstance(child, ast.Attribute):
                names.add(child.attr)
    return names


class CallGraph:
    """Approximate, as functions are known only by name. An error costs speed, never correctness."""

    def __init__(self, tree: ast.Module, directory: str) -> None:
        """A function from a module in `directory` is taken to be a search."""
        imported_names = []
        self._bodies: dict[str, list[ast.stmt]] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                self._bodies.setdefault(node.name, []).extend(node.body)
            elif isinstance(node, ast.ImportFrom) and os.path.isfile(f"{directory}/{node.module}.py"):
                imported_names += [alias.asname or alias.name for alias in node.names]
            elif isinstance(node, ast.ClassDef):
                initializers = [
                    statement for statement in node.body if getattr(statement, "name", "") == "__init__"
                ]
                self._bodies.setdefault(node.name, []).extend(
                    line for initializer in initializers for line in getattr(initializer, "body", ())
                )
        callees = {name: _list_names(body) & self._bodies.keys() for name, body in self._bodies.items()}
        reachable = {}
        for name, direct_callees in callees.items():
            reachable_callees = list(direct_callees)
            for callee in reachable_callees:
                reachable_callees += callees[callee] - set(reachable_callees)
            reachable[name] = set(reachable_callees)
        self.recursive_names = {name for name in callees if name in reachable[name]}
        self._weights = dict.fromkeys([*self.recursive_names, *imported_names], SEARCH_WEIGHT)
        self.inner_names = set[str]().union(*(reachable[name] for name in self.recursive_names))
        """The functions that run inside a recursion, where a guard would only cost time."""

    def weigh(self, node: ast.AST) -> int:
        name = _get_name(node)
        if name in self._bodies and name not in self._weights:
            self._weights[name] = max(map(self.weigh, self._bodies[name]), default=0)
        if isinstance(node, DEFINITIONS):
            return 0
        weight = max(map(self.weigh, ast.iter_child_nodes(node)), default=0)
        if isinstance(node, ast.While) or name in ENUMERATORS:
            return SEARCH_WEIGHT
        if isinstance(node, COMPREHENSIONS):
            return max(weight, 1) + any(self._weights.get(_get_name(child), 0) for child in ast.walk(node))
        return max(weight + isinstance(node, ast.For), self._weights.get(name, 0))


def _can_be_extracted(statement: ast.stmt) -> bool:
    """Return whether `statement` means the same as the body of a function."""

    def leaves_loop(node: ast.AST) -> bool:
        children = node.orelse if isinstance(node, ast.For | ast.While) else ast.iter_child_nodes(node)
        return isinstance(node, ast.Break | ast.Continue) or any(map(leaves_loop, children))

    is_private = any(name.startswith("__") and not name.endswith("__") for name in _list_names([statement]))
    has_suspension = any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Await) for node in walk_scope([statement])
    )
    return not (is_private or has_suspension or leaves_loop(statement))


def _list_blocks(node: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for field in "body", "orelse", "finalbody":
        if isinstance(block := getattr(node, field, None), list):
            yield field, block


class GuardInserter:
    """Changes a module's tree. `regions` then has the guarded statements and calls, by number."""

    def __init__(self, tree: ast.Module, directory: str) -> None:
        self.regions: list[Region] = []
        self._graph = CallGraph(tree, directory)
        self._visit_blocks(tree, (), tree, is_last=True)

    def _visit_blocks(self, node: ast.AST, path: TreePath, owner: ast.AST, is_last: bool) -> None:
        """`owner` is the innermost definition. If `is_last`, no loop or handler encloses `node`."""
        for field, block in _list_blocks(node):
            for index, statement in enumerate(block):
                location = (*path, (field, index))
                subsequent_nodes = walk_scope(block[index + 1 :])
                can_reach_end = is_last and not any(
                    isinstance(statement, END_BLOCKERS) for statement in subsequent_nodes
                )
                is_search = (
                    isinstance(owner, ast.Module | ast.FunctionDef)
                    and self._graph.weigh(statement) >= SEARCH_WEIGHT
                )
                if is_search and _can_be_extracted(statement):
                    block[index] = self._guard_statement(
                        statement, owner, Region(location, statement.lineno, can_reach_end)
                    )
                    if isinstance(statement, ast.Expr | ast.Assign | ast.Return) and statement.value:
                        self._guard_calls(statement.value, owner, location)
                if not isinstance(statement, DEFINITIONS):
                    self._visit_blocks(
                        statement, location, owner, can_reach_end and isinstance(statement, ast.If)
                    )
                elif statement.name not in self._graph.inner_names or isinstance(statement, ast.ClassDef):
                    self._visit_blocks(statement, location, statement, is_last=False)

    def _parse_guard(
        self, template: str, guarded: ast.stmt | ast.expr, owner: ast.AST, region: Region
    ) -> Any:
        """Return the tree of `template`, in which `{test}` is true if CPython must run `guarded`."""
        number = len(self.regions)
        self.regions.append(region)
        cells = (
            f"lambda: [{', '.join(_list_cell_names(guarded, owner))}]"
            if isinstance(owner, ast.FunctionDef)
            else None
        )
        test = f"not {HOOKS_NAME}.is_enabled[{number}] or {HOOKS_NAME}.enter({number}, {cells})"
        guard = ast.parse(template.format(test=test, hooks=HOOKS_NAME)).body[0]
        for node in ast.walk(guard):
            vars(node).update(
                lineno=guarded.lineno, end_lineno=guarded.lineno, col_offset=-1, end_col_offset=-1
            )
        return guard

    def _guard_statement(self, statement: ast.stmt, owner: ast.AST, region: Region) -> ast.stmt:
        template = "if {test}: pass"
        if isinstance(owner, ast.FunctionDef):
            template += "\nelif {hooks}.has_returned(): return {hooks}.take_result()"
        guard: ast.If = self._parse_guard(template, statement, owner, region)
        guard.body = [statement]
        return guard

    def _guard_calls(self, node: ast.AST, owner: ast.AST, path: TreePath) -> None:
        """Guard the recursive calls in a larger expression, which may be unsupported for another reason."""

        def guard(child: Any) -> Any:
            if not isinstance(child, ast.AST) or isinstance(child, NESTED_SCOPES):
                return child
            if not isinstance(child, ast.Call) or _get_name(child.func) not in self._graph.recursive_names:
                self._guard_calls(child, owner, path)
                return child
            region = Region(path, child.lineno, False, _get_span(child))
            guard_expression = self._parse_guard(
                "0 if {test} else {hooks}.take_result()", child, owner, region
            ).value
            guard_expression.body = child
            return guard_expression

        for field, value in () if isinstance(node, NESTED_SCOPES) else ast.iter_fields(node):
            setattr(node, field, list(map(guard, value)) if isinstance(value, list) else guard(value))


def _list_cell_names(node: ast.AST, function: ast.FunctionDef) -> list[str]:
    """Return the names in `node` that a closure may share with `function`. Others among them do no harm."""
    bindings = get_bindings(function)
    closures = [
        descendant
        for descendant in walk_scope(function.body)
        if isinstance(descendant, DEFINITIONS | ast.Lambda | ast.GeneratorExp)
    ]
    captured_names = {
        descendant.id
        for closure in closures
        for descendant in ast.walk(closure)
        if isinstance(descendant, ast.Name)
    }
    names = {descendant.id for descendant in ast.walk(node) if isinstance(descendant, ast.Name)}
    return sorted(
        names - ({*bindings.parameters, *bindings.assigned_names} - captured_names) - bindings.global_names
    )


class _StatementExtractor(ast.NodeTransformer):
    """Adapts statements to a function of their own, which returns a 1-tuple if they execute `return`."""

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                return node
            case ast.Return(value):
                replacement: ast.stmt = ast.Return(ast.Tuple([value or ast.Constant(None)]))
            case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                replacement = ast.Pass()
            case ast.AnnAssign(target, _, ast.expr() as value):
                replacement = ast.Assign([target], value)
            case _:
                return self.generic_visit(node)
        return ast.copy_location(replacement, node)


def compile_region(tree: ast.Module, region: Region, reaches_end: bool, frame_code: CodeType) -> CodeType:
    """Return the code of a function that runs `region`, with the variables of `frame_code` as free ones."""
    node: ast.AST = tree
    statements: list[ast.stmt] = []
    for field, index in region.path:
        block = getattr(node, field)
        node, statements = block[index], block[index + 1 :] + statements
    assert isinstance(node, ast.stmt)
    if region.call_span:
        call = next(
            descendant
            for descendant in ast.walk(node)
            if isinstance(descendant, ast.Call) and _get_span(descendant) == region.call_span
        )
        node = ast.copy_location(ast.Return(call), call)
    body = _StatementExtractor().visit(ast.Module([node, *statements] if reaches_end else [node]))
    assert isinstance(body, ast.Module)
    extent = " to the end" if reaches_end else " call" if region.call_span else ""
    name = f"<line {region.line}, column {node.col_offset}{extent}>"
    frame_names = {*frame_code.co_varnames, *frame_code.co_cellvars, *frame_code.co_freevars}
    local_names = sorted(filter(str.isidentifier, frame_names)) if frame_code.co_name != "<module>" else []
    assigned_names = get_bindings(ast.FunctionDef(name, ast.arguments(), body.body)).assigned_names
    declarations = [
        ast.Nonlocal([name]) if name in local_names else ast.Global([name]) for name in assigned_names
    ]
    function = ast.FunctionDef(name, ast.arguments(), [*declarations, *body.body])
    outer_function = ast.FunctionDef(
        "<frame>", ast.arguments(args=[ast.arg(name) for name in local_names]), [function]
    )
    module = ast.fix_missing_locations(ast.Module([ast.copy_location(outer_function, node)]))
    try:
        code = compile(module, frame_code.co_filename, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise UnsupportedError(str(error.msg), error.lineno or 0) from None
    register_tree(frame_code.co_filename, function)
    return next(nested_code for nested_code in iterate_code_objects(code) if nested_code.co_name == name)
