"""Syntax trees of the traced source files, with parent links, scopes and name resolution."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from backtrax.tracing.trace import LINE_IDS_PER_FILE

type Function = ast.FunctionDef | ast.AsyncFunctionDef

FUNCTION_TYPES = (ast.FunctionDef, ast.AsyncFunctionDef)
COMPREHENSION_TYPES = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
INSERTING_METHODS = frozenset({"append", "add", "extend", "insert", "appendleft", "update", "push"})
REMOVING_METHODS = frozenset({"pop", "remove", "discard", "popleft", "clear", "difference_update"})
EXIT_FUNCTIONS = frozenset({"exit", "quit", "sys.exit", "os._exit"})


class SourceIndex:
    """The syntax trees of `sources`, which maps each `co_filename` to its text."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.sources = sources
        self.modules = {filename: ast.parse(source, filename) for filename, source in sources.items()}
        self.parents = {
            child: node
            for module in self.modules.values()
            for node in ast.walk(module)
            for child in ast.iter_child_nodes(node)
        }
        self.functions = [node for node in self.parents if isinstance(node, FUNCTION_TYPES)]

    @cached_property
    def _callees(self) -> dict[ast.AST, list[Function]]:
        return {node: self._resolve_callee(node) for node in self.parents if isinstance(node, ast.Call)}

    def get_callees(self, call: ast.AST) -> list[Function]:
        """Return the definitions in these files that `call` may invoke."""
        return self._callees.get(call, [])

    def find_reachable_functions(self, nodes: Iterable[ast.AST]) -> list[Function]:
        """Return the functions that `nodes` call, directly or indirectly."""
        functions: dict[Function, None] = {}
        pending_nodes = list(nodes)
        while pending_nodes:
            for callee in (
                callee for node in walk_scope(pending_nodes.pop()) for callee in self.get_callees(node)
            ):
                if callee not in functions:
                    functions[callee] = None
                    pending_nodes.append(callee)
        return list(functions)

    def iterate_ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def get_scope(self, node: ast.AST) -> ast.AST:
        """Return the function or module that contains `node`."""
        return next(a for a in self.iterate_ancestors(node) if isinstance(a, (*FUNCTION_TYPES, ast.Module)))

    def get_statement(self, node: ast.AST) -> ast.stmt:
        return next(a for a in (node, *self.iterate_ancestors(node)) if isinstance(a, ast.stmt))

    def get_block(self, statement: ast.AST) -> list[ast.stmt]:
        """Return the list of statements that contains `statement`."""
        return next((block for block in list_blocks(self.parents[statement]) if statement in block), [])

    def get_filename(self, node: ast.AST) -> str:
        *_, root = node, *self.iterate_ancestors(node)
        return next(filename for filename, module in self.modules.items() if module is root)

    def get_line_id(self, node: ast.stmt | ast.expr) -> int:
        return self.get_first_line_id(self.get_filename(node)) + node.lineno

    def get_first_line_id(self, filename: str) -> int:
        return list(self.modules).index(filename) * LINE_IDS_PER_FILE

    def _resolve_callee(self, call: ast.Call) -> list[Function]:
        if isinstance(target := call.func, ast.Attribute):
            methods = [
                f
                for f in self.functions
                if f.name == target.attr and isinstance(self.parents[f], ast.ClassDef)
            ]
            own_methods = [f for f in methods if self.parents[f] in self.iterate_ancestors(call)]
            is_builtin_method = target.attr in INSERTING_METHODS | REMOVING_METHODS
            if ast.unparse(target.value) == "self":
                return own_methods or methods
            return [] if is_builtin_method else methods
        if not isinstance(target, ast.Name):
            return []
        functions = [
            f for f in self.functions if f.name == target.id and not isinstance(self.parents[f], ast.ClassDef)
        ]
        for scope in self.iterate_ancestors(call):
            if local_functions := [f for f in functions if self.get_scope(f) is scope]:
                return local_functions
        return [f for f in functions if isinstance(self.get_scope(f), ast.Module)]


def walk_scope(root: ast.AST) -> Iterator[ast.AST]:
    """Yield `root` and its descendants in source order, without entering nested functions or classes."""
    yield root
    for child in ast.iter_child_nodes(root):
        if not isinstance(child, (*FUNCTION_TYPES, ast.ClassDef)):
            yield from walk_scope(child)


def list_blocks(node: ast.AST) -> list[list[ast.stmt]]:
    """Return the non-empty lists of statements directly in `node`, with those of its handlers and cases."""
    clauses = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    blocks = [getattr(clause, field, None) for clause in clauses for field in ("body", "orelse", "finalbody")]
    return [block for block in blocks if isinstance(block, list) and block]


def list_header(statement: ast.AST) -> list[ast.AST]:
    """Return what `statement` evaluates itself, outside its blocks."""
    if not list_blocks(statement):
        return [statement]
    return [child for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr | ast.withitem)]


def list_names(node: ast.AST) -> list[str]:
    return list(dict.fromkeys(child.id for child in ast.walk(node) if isinstance(child, ast.Name)))


def list_parameters(function: Function) -> list[str]:
    arguments = function.args
    names = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]
    return names[1:] if names[:1] in (["self"], ["cls"]) else names


def get_variable(target: ast.expr) -> str:
    """Return the variable that `target` is part of: `self.board` for `self.board[r][c]`."""
    while isinstance(target, ast.Subscript):
        target = target.value
    return ast.unparse(target)


def match_method_call(node: ast.AST, methods: Iterable[str]) -> ast.expr | None:
    """Return the receiver, if `node` is a call of one of `methods`."""
    match node:
        case ast.Call(func=ast.Attribute(value=receiver, attr=method)) if method in methods:
            return receiver
    return None


def list_assignment_targets(statement: ast.AST) -> list[ast.expr]:
    """Return what `statement` assigns or deletes, with tuples flattened."""
    match statement:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            return [
                leaf for t in targets for leaf in (t.elts if isinstance(t, ast.Tuple | ast.List) else [t])
            ]
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            return [target]
    return []


def find_assigned_value(scope: ast.AST, name: str) -> ast.expr | None:
    """Return the value of the only assignment to `name` in `scope`, if there is exactly one."""
    values: list[ast.expr | None] = []
    for statement in walk_scope(scope):
        targets = list(map(ast.unparse, list_assignment_targets(statement)))
        match statement:
            case _ if name not in targets:
                pass
            case ast.Assign(targets=[ast.Name()], value=value):
                values.append(value)
            case ast.Assign(value=ast.Tuple(elts=elements)) if len(elements) == len(targets):
                values.append(elements[targets.index(name)])
            case _:
                values.append(None)
    return values[0] if len(values) == 1 else None


def leaves_function(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=function)):
            return ast.unparse(function) in EXIT_FUNCTIONS
    return isinstance(statement, ast.Return | ast.Raise)


def match_insertion(statement: ast.stmt) -> ast.expr | None:
    """Return `x` for the statement `path.append(x)` or `seen.add(x)`."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="append" | "add"), args=[value])):
            return value
    return None


def parse_expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body
