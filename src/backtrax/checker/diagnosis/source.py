"""A parsed Python file: queries on its syntax tree, the types observed in one run, and patching."""

import ast
import copy
import difflib
import tokenize
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import NamedTuple, TypeGuard

from backtrax.checker.diagnosis.worker import PROBE_NAME
from backtrax.checker.faults import FaultKind

INSERTED_LINE = 1_000_000
"""The line number of inserted statements, which the comparison of two executions skips."""

type Patch = Mapping[ast.AST, Sequence[ast.AST | str]]
"""What replaces each node: existing nodes, or source code."""


class Repair(NamedTuple):
    cost: int
    """How unlikely it is that this repair undoes the actual bug, from 0. Lower costs are tried first."""

    kind: FaultKind
    line: int
    patch: Patch
    state: str | None = None
    """The variable that is not restored or not copied."""


def format_operand(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def is_value_expression(node: ast.AST) -> TypeGuard[ast.expr]:
    """Return whether any other expression could take the place of `node`."""
    is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    return is_loaded and isinstance(node, ast.expr) and not isinstance(node, ast.Slice | ast.Starred)


class SourceFile:
    def __init__(self, path: Path) -> None:
        self.path = str(path)
        with tokenize.open(path) as stream:
            self.text = stream.read()
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(self.text, self.path)
        self.compile()  # raises the syntax errors that parsing does not detect
        self.nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.functions = [node for node in self.nodes if isinstance(node, ast.FunctionDef)]
        self.types: dict[ast.AST, str] = {}
        """The type name of each expression that the failing run evaluated."""

        self.negative_values: dict[ast.AST, int] = {}
        self._executed: set[ast.AST] = set()

    def get_line(self, line: int) -> str:
        return "".join(self.text.split("\n")[line - 1 : line]).strip()

    def list_imports(self) -> Iterator[str]:
        for node in self.nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module

    def iterate_ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def get_scope(self, node: ast.AST) -> ast.AST:
        """Return the innermost function that contains `node`, or else the module."""
        return next(
            (ancestor for ancestor in self.iterate_ancestors(node) if ancestor in self.functions), self.tree
        )

    def get_statement(self, node: ast.AST) -> ast.stmt:
        return next(
            ancestor for ancestor in (node, *self.iterate_ancestors(node)) if isinstance(ancestor, ast.stmt)
        )

    def is_in_loop(self, node: ast.AST) -> bool:
        loops = (
            ancestor for ancestor in self.iterate_ancestors(node) if isinstance(ancestor, ast.For | ast.While)
        )
        return any(self.get_scope(loop) is self.get_scope(node) for loop in loops)

    def iterate_blocks(self) -> Iterator[list[ast.stmt]]:
        for node in self.nodes:
            for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
                if isinstance(block, list) and block and not isinstance(node, ast.ClassDef):
                    yield block

    def resolve_call(self, node: ast.AST) -> ast.FunctionDef | None:
        """Return the function of this file that `node` calls, by name or as a method."""
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                return next((function for function in self.functions if function.name == name), None)
        return None

    @cached_property
    def recursive_functions(self) -> list[ast.FunctionDef]:
        """The functions that call themselves, directly or through one other function."""
        callees: dict[ast.AST | None, set[ast.AST | None]] = {}
        for node in self.nodes:
            if callee := self.resolve_call(node):
                callees.setdefault(self.get_scope(node), set()).add(callee)
        return [f for f in self.functions if any(f in callees.get(g, ()) for g in callees.get(f, ()))]

    def find_recursive_calls(self, node: ast.AST) -> list[ast.Call]:
        calls = (descendant for descendant in ast.walk(node) if isinstance(descendant, ast.Call))
        recursive_calls = [call for call in calls if self.resolve_call(call) in self.recursive_functions]
        return [call for call in recursive_calls if self.get_scope(call) is self.get_scope(node)]

    def list_variables(self, node: ast.AST, type_name: str | None = None) -> list[str]:
        """Return the variables visible at `node`, except those observed to differ from `type_name`."""
        visible_variables: dict[str, str | None] = {}
        for scope in reversed(list(self.iterate_ancestors(node))):
            visible_variables |= self._variable_types.get(scope, {})
        return [
            name
            for name, observed_type in visible_variables.items()
            if type_name is None or observed_type in (None, type_name)
        ]

    def list_unread_variables(self, node: ast.AST) -> list[str]:
        read_names = {
            other.id for other in self.nodes if is_value_expression(other) and isinstance(other, ast.Name)
        }
        return [name for name in self.list_variables(node) if name.isidentifier() and name not in read_names]

    @cached_property
    def _variable_types(self) -> dict[ast.AST, dict[str, str | None]]:
        """The variables that each scope binds. The attributes of `self` belong to the module."""
        scopes: dict[ast.AST, dict[str, str | None]] = {scope: {} for scope in (self.tree, *self.functions)}
        for node in self.nodes:
            match node:
                case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()) if name not in ("self", "_"):
                    scopes[self.get_scope(node)][name] = None
                case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                    scopes[self.tree][ast.unparse(node)] = None
        for node, type_name in self.types.items():
            if isinstance(node, ast.Name | ast.Attribute):
                name = ast.unparse(node)
                if owner := next(
                    (s for s in self.iterate_ancestors(node) if name in scopes.get(s, ())), None
                ):
                    scopes[owner][name] = type_name
        return scopes

    def compile_with_probes(self, patch: Patch | None = None) -> CodeType:
        """Compile the file with each expression wrapped in `__probe__(index, expression)`."""
        with self.apply_patch(patch or {}):
            tree, nodes = copy.deepcopy((self.tree, self.nodes))
        indexes = {node: index for index, node in enumerate(nodes)}
        _ProbeInserter(indexes).visit(tree)
        return self._compile_tree(ast.fix_missing_locations(tree))

    def load_observations(self, recording: Mapping[int, tuple[str, int]]) -> None:
        for index, (type_name, minimum) in recording.items():
            self.types[self.nodes[index]] = type_name
            self._executed.update(self.iterate_ancestors(self.nodes[index]))
            if minimum < 0:
                self.negative_values[self.nodes[index]] = minimum

    def was_executed(self, node: ast.AST) -> bool:
        """Return whether the failing run may have reached the statement that contains `node`."""
        statement = self.get_statement(node)
        is_observable = any(isinstance(child, ast.expr) for child in ast.iter_child_nodes(statement))
        return statement in self._executed or (
            not is_observable and self.parents[statement] in self._executed
        )

    @cached_property
    def wrapped_subscripts(self) -> list[ast.Subscript]:
        """The sequence accesses whose index was negative although it is not written with a minus sign."""
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.Subscript)
            and node.slice in self.negative_values
            and not isinstance(node.slice, ast.UnaryOp)
            and self.types.get(node.value) in ("list", "str", "tuple", "ndarray")
        ]

    def compile(self, patch: Patch | None = None) -> CodeType:
        with self.apply_patch(patch or {}):
            return self._compile_tree(self.tree)

    def format_patch(self, patch: Patch) -> list[str]:
        """Return `patch` as the removed and added lines of a diff."""
        original_lines = ast.unparse(self.tree).splitlines()
        with self.apply_patch(patch):
            patched_lines = ast.unparse(self.tree).splitlines()
        lines = [
            line
            for line in list(difflib.unified_diff(original_lines, patched_lines, n=0))[2:]
            if line[0] in "+-"
        ]
        indent = min((len(line[1:]) - len(line[1:].lstrip()) for line in lines), default=0)
        return [f"{line[0]} {line[1 + indent :]}" for line in lines]

    def _compile_tree(self, tree: ast.Module) -> CodeType:
        with warnings.catch_warnings(action="ignore"):
            return compile(tree, self.path, "exec", dont_inherit=True)

    @contextmanager
    def apply_patch(self, patch: Patch) -> Iterator[None]:
        """Modify `tree` in place, and restore it on exit."""
        original_fields = []
        try:
            for node, replacement in patch.items():
                nodes = [*_parse_replacement(item, node, replacement) for item in replacement]
                parent = self.parents[node]
                for field, value in ast.iter_fields(parent):
                    if value is node or (isinstance(value, list) and node in value):
                        original_fields.append((parent, field, value))
                        if isinstance(value, list):
                            new_children = [*(nodes if child is node else [child]) for child in value]
                            setattr(parent, field, new_children or [ast.copy_location(ast.Pass(), node)])
                        else:
                            setattr(parent, field, nodes[0])
            yield
        finally:
            for parent, field, value in reversed(original_fields):
                setattr(parent, field, value)


def _parse_replacement(
    item: ast.AST | str, original: ast.AST, replacement: Sequence[object]
) -> Sequence[ast.AST]:
    if not isinstance(item, str):
        return [item]
    is_statement = isinstance(original, ast.stmt)
    nodes: Sequence[ast.AST] = ast.parse(item).body if is_statement else [ast.parse(item, mode="eval").body]
    line = INSERTED_LINE if original in replacement else getattr(original, "lineno", 1)
    for node in (*ast.walk(root) for root in nodes):
        vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return nodes


class _ProbeInserter(ast.NodeTransformer):
    def __init__(self, indexes: Mapping[ast.AST, int]) -> None:
        self._indexes = indexes

    def visit(self, node: ast.AST) -> ast.AST:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or isinstance(node, ast.pattern | ast.JoinedStr | ast.TemplateStr | ast.arg):
            return node
        self.generic_visit(node)
        if not is_value_expression(node) or node not in self._indexes:
            return node
        return ast.Call(ast.Name(PROBE_NAME), [ast.Constant(self._indexes[node]), node])
