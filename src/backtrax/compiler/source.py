"""Finds the syntax tree of a function, and the names that it binds."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType
from typing import Any
lazy import linecache
lazy import warnings

from backtrax.compiler.errors import UnsupportedError
from backtrax.util.code_objects import iterate_code_objects

type Definition = ast.FunctionDef | ast.Lambda
type DefinitionIndex = dict[tuple[int, str], list[Definition]]

_registered_definitions: dict[str, DefinitionIndex] = {}
definitions_by_code: dict[CodeType, Definition] = {}
"""For code that came from another process, together with its verified definition."""


def register_tree(filename: str, tree: ast.AST) -> None:
    """Take the functions in `tree` as the source of those of `filename` that have none yet, unchecked."""
    _registered_definitions[filename] = _index_definitions(tree) | _registered_definitions.get(filename, {})


@cache
def _index_definitions(tree: ast.AST) -> DefinitionIndex:
    """Return the functions of `tree` by first line and name, after mangling private attribute names."""
    index: DefinitionIndex = {}
    for node in reversed(list(ast.walk(tree))):
        if isinstance(node, ast.Lambda):
            index.setdefault((node.lineno, "<lambda>"), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            index.setdefault((line, node.name), []).append(node)
        elif isinstance(node, ast.ClassDef):
            for child in ast.walk(node):
                if (
                    isinstance(child, ast.Attribute)
                    and child.attr.startswith("__")
                    and not child.attr.endswith("__")
                ):
                    child.attr = f"_{node.name.lstrip('_')}{child.attr}"
    return index


@cache
def _parse_source(source: str, filename: str) -> tuple[ast.AST, frozenset[CodeType]]:
    with warnings.catch_warnings(action="ignore"):  # CPython has already shown them
        tree = ast.parse(source, filename)
        return tree, frozenset(iterate_code_objects(compile(tree, filename, "exec", dont_inherit=True)))


def _reconstruct_initializer(code: CodeType) -> list[Definition]:
    """Return a data class's `__init__`, which has no source, if it only stores its arguments."""
    names = code.co_varnames
    if code.co_name != "__init__" or len(names) != code.co_argcount or len(names) < 2:
        return []
    source = f"def __init__({', '.join(names)}):" + "".join(
        f"\n {names[0]}.{name} = {name}" for name in names[1:]
    )
    tree, code_objects = _parse_source(source, "")
    is_same = any(
        (other.co_code, other.co_names, other.co_consts) == (code.co_code, code.co_names, code.co_consts)
        for other in code_objects
    )
    return _index_definitions(tree)[1, "__init__"] if is_same else []


def find_definition(function: Any) -> Definition:
    """Return the definition of a user's function, from source that still compiles to its code."""
    code = function.__code__
    if code in definitions_by_code:
        return definitions_by_code[code]
    index = _registered_definitions.get(code.co_filename)
    if index is None:
        lines = linecache.getlines(code.co_filename, function.__globals__)
        lines = lines or linecache._getlines_from_code(code)  # type: ignore[attr-defined]  # the REPL, or -c
        try:
            tree, code_objects = _parse_source("".join(lines), code.co_filename)
        except SyntaxError:
            index = {}
        else:
            # A notebook compiles each statement alone, to other bytecode, but its source cannot go stale.
            is_in_memory = linecache.cache.get(code.co_filename, (0, None))[1:2] == (None,)
            index = _index_definitions(tree) if is_in_memory or code in code_objects else {}
    matches = index.get((code.co_firstlineno, code.co_name), [])
    matches = matches or _reconstruct_initializer(code)
    if len(matches) != 1:
        raise UnsupportedError(
            f"the source of `{code.co_name}` is unavailable or has changed", code.co_firstlineno
        )
    return matches[0]


@cache
def _read_lines(filename: str) -> list[str]:
    with open(filename, encoding="utf-8") as file:
        return file.readlines()


@cache
def find_library_definition(function: Callable[..., Any]) -> ast.FunctionDef:
    """Return the definition of a function of the runtime or the prelude, parsing only its own lines."""
    code = function.__code__
    last_line = max(
        end or 0 for nested_code in iterate_code_objects(code) for _, end, _, _ in nested_code.co_positions()
    )
    lines = _read_lines(code.co_filename)
    indent = lines[code.co_firstlineno - 1].removesuffix(lines[code.co_firstlineno - 1].lstrip())
    while last_line < len(lines) and lines[last_line].startswith(indent + " "):
        last_line += 1
    source = "".join(line.removeprefix(indent) for line in lines[code.co_firstlineno - 1 : last_line])
    definition = ast.parse(source).body[0]
    assert isinstance(definition, ast.FunctionDef)
    return definition


def walk_scope(nodes: list[Any]) -> Iterator[ast.AST]:
    """Yield the nodes that belong to the scope of `nodes`: not function bodies or comprehension targets."""
    pending_nodes = list(nodes)
    while pending_nodes:
        node = pending_nodes.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending_nodes += [node.iter, *node.ifs]
        elif not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            pending_nodes += ast.iter_child_nodes(node)


def get_body(definition: Definition) -> list[ast.stmt]:
    if isinstance(definition, ast.Lambda):
        return [ast.Return(definition.body, lineno=definition.lineno)]
    return definition.body


def list_parameters(definition: Definition) -> list[str]:
    """Return the positional parameters, the keyword-only ones, and then the `*` parameter."""
    arguments = definition.args
    parameters = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.vararg]
    return [parameter.arg for parameter in parameters if parameter]


class Bindings:
    """The names of one function's scope."""

    def __init__(self, definition: Definition) -> None:
        self.body = get_body(definition)
        self.parameters = list_parameters(definition)
        self.global_names: set[str] = set()
        self.is_generator = False
        assigned_names: dict[str, None] = {}
        nonlocal_names: set[str] = set()
        for node in walk_scope(self.body):
            match node:
                case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
                    assigned_names[name] = None
                case ast.MatchAs(name=str(name)) | ast.ExceptHandler(name=str(name)):
                    assigned_names[name] = None
                case ast.Global(names):
                    self.global_names.update(names)
                case ast.Nonlocal(names):
                    nonlocal_names.update(names)
                case ast.Yield() | ast.YieldFrom():
                    self.is_generator = True
        self.assigned_names = [
            name for name in assigned_names if name not in self.global_names | nonlocal_names
        ]


get_bindings = cache(Bindings)
