"""Proves from its syntax trees that a search changes nothing that outlives it."""

import ast
import re
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.source import Definition, get_body, list_parameters
from backtrax.core.problem import Problem, is_stateful
from backtrax.engines.compiled.reachability import Reachability, list_global_names

QUERY_METHODS = ("candidates", "promising", "is_solution", "extend_solutions")
UPDATE_METHODS = ("place", "undo")
MUTATING_METHODS = frozenset(
    {
        *("append", "appendleft", "clear", "extend", "extendleft", "insert", "pop", "popitem", "popleft"),
        *("remove", "reverse", "rotate", "sort", "add", "discard", "setdefault", "subtract", "update"),
        *("difference_update", "intersection_update", "symmetric_difference_update", "cache_clear"),
    }
)
MUTATING_OPERATOR = re.compile(r"__(?!getitem|contains|len)\w+__")
CONSTRUCTOR_NAMES = frozenset({"list", "set", "dict", "sorted", "deque", "Counter", "len", "abs", "int"})
CONTAINER_DISPLAYS = ast.List | ast.Set | ast.Dict | ast.ListComp | ast.SetComp | ast.DictComp
IN_PLACE_OPERATORS = ast.Add | ast.Sub | ast.Mult | ast.BitAnd | ast.BitOr | ast.BitXor
"""Those that a list, a set or a dict implements by mutation."""


def prove_no_side_effects(
    problem: Problem[Any], query_methods: tuple[str, ...] = QUERY_METHODS, is_private: bool = False
) -> Reachability:
    """Raise `UnsupportedError` unless only `place` and `undo` mutate state, and only that of `problem`.

    Such a search may be repeated, or run ahead of its consumer. `is_private` says that no other code refers
    to `problem`, which is always so if it is stateful.
    """
    reachability = Reachability(problem, is_shared=not (is_private or is_stateful(problem)))
    reachability.follow(query_methods)
    query_functions = set(reachability.functions)
    reachability.follow(UPDATE_METHODS)
    for function, definition in reachability.functions.items():
        owner_name = next(iter(list_parameters(definition)), None)
        for line, receiver in _list_escaping_mutations(function, definition):
            if function.__name__ == "__init__" and getattr(receiver, "id", None) == owner_name:
                continue
            if function in query_functions:
                raise UnsupportedError(
                    f"`{function.__name__}` changes state outside `place` and `undo`", line
                )
            is_method = getattr(type(problem), function.__name__, None) is function
            root_name, attribute = _find_root(receiver)
            is_own_state = (
                is_method and root_name == owner_name and attribute not in reachability.class_attributes
            )
            if receiver is None or (reachability.shared_containers and not is_own_state):
                raise UnsupportedError(f"`{function.__name__}` changes state outside the problem", line)
            if root_name in (*list_global_names(function.__code__), *function.__code__.co_freevars):
                raise UnsupportedError(f"`{function.__name__}` changes `{root_name}`", line)
    return reachability


def list_mutations(definition: Definition) -> Iterator[tuple[int, ast.expr]]:
    """Yield the line and the object of each store to an attribute or item, and of each mutating method."""
    for node in _walk_body(definition):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield node.lineno, node.value
            case ast.Attribute(attr=name) if name in MUTATING_METHODS or MUTATING_OPERATOR.fullmatch(name):
                yield node.lineno, node.value


def _list_escaping_mutations(
    function: FunctionType, definition: Definition
) -> Iterator[tuple[int, ast.expr | None]]:
    """Omit mutations of containers that the function created. The object is None for any other effect."""
    code = function.__code__
    outer_names = {*list_global_names(code), *code.co_freevars}
    fresh_names = _find_fresh_names(definition) - outer_names
    mutations = list(list_mutations(definition))
    for node in _walk_body(definition):
        match node:
            case ast.Global() | ast.Import() | ast.ImportFrom() | ast.ClassDef() | ast.With():
                yield node.lineno, None
            case ast.Nonlocal(names) if not outer_names.isdisjoint(names):
                yield node.lineno, None
            case ast.AugAssign(target, operator, value) if isinstance(operator, IN_PLACE_OPERATORS):
                if isinstance(target, ast.Name):
                    may_mutate = isinstance(operator, ast.Mult) or not _is_number(value)
                else:
                    may_mutate = isinstance(value, CONTAINER_DISPLAYS)
                mutations += [(node.lineno, target)] * may_mutate
    for line, receiver in mutations:
        if not (isinstance(receiver, ast.Name) and receiver.id in fresh_names):
            yield line, receiver


def _walk_body(definition: Definition) -> Iterator[ast.AST]:
    return (node for statement in get_body(definition) for node in ast.walk(statement))


def _find_fresh_names(definition: Definition) -> set[str]:
    """Return the variables that are only ever bound to an object that their assignment creates."""
    fresh_targets: set[ast.expr] = set()
    for node in _walk_body(definition):
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                fresh_targets.update(
                    element for element, value in zip(targets, values, strict=True) if _is_fresh(value)
                )
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if _is_fresh(value):
                fresh_targets.add(target)
            case ast.AugAssign(target):
                fresh_targets.add(target)
    names, other_names = set[str](), set[str]()
    for node in ast.walk(definition):
        match node:
            case ast.Name(name, ast.Store()):
                (names if node in fresh_targets else other_names).add(name)
            case ast.arg(name) | ast.MatchAs(name=str(name)):
                other_names.add(name)
    return names - other_names


def _is_fresh(node: ast.expr | None) -> bool:
    match node:
        case ast.Call(ast.Name(name)):
            return name in CONSTRUCTOR_NAMES
        case ast.Call(ast.Attribute(attr="copy")) | ast.Subscript(slice=ast.Slice()):
            return True
    return isinstance(node, CONTAINER_DISPLAYS | ast.Constant | ast.BinOp | ast.UnaryOp)


def _is_number(node: ast.expr) -> bool:
    """Return whether `node` is certainly not a container."""
    match node:
        case ast.BinOp(left, operator, right) if isinstance(operator, IN_PLACE_OPERATORS):
            quantifier = all if isinstance(operator, ast.Mult) else any
            return quantifier(map(_is_number, (left, right)))
        case ast.Constant(value):
            return isinstance(value, int | float)
        case ast.Call(ast.Name(name)):
            return name in ("len", "abs", "int")
    return isinstance(node, ast.BinOp | ast.Compare)


def _find_root(node: ast.expr | None) -> tuple[str | None, str | None]:
    """Return ("self", "rows") for `self.rows[0].cells`."""
    attribute = None
    while isinstance(node, ast.Attribute | ast.Subscript):
        node, attribute = node.value, getattr(node, "attr", None)
    return getattr(node, "id", None), attribute
