"""Finds the searches in a program: recursive functions, and loops over an explicit stack."""

import ast
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from backtrax.tracing.program.syntax import (
    COMPREHENSION_TYPES,
    FUNCTION_TYPES,
    Function,
    SourceIndex,
    list_names,
    match_method_call,
    walk_scope,
)


class SearchKind(Enum):
    RECURSION = auto()
    WORKLIST = auto()
    """Each iteration pops a node and pushes its children."""

    PATH = auto()
    """The stack, or a depth counter, is the current path: a push descends, and a pop backtracks."""


class Search(NamedTuple):
    kind: SearchKind
    name: str
    """The name of the function, or of the stack variable."""

    bodies: Sequence[Function | ast.While]
    """The mutually recursive functions, or the loop."""

    expansions: Sequence[ast.expr | ast.stmt]
    """The recursive calls or the pushes."""

    pops: Sequence[ast.stmt] = ()

    def get_owner(self, index: SourceIndex) -> ast.AST:
        """Return the function or module that runs the search."""
        return self.bodies[0] if self.kind == SearchKind.RECURSION else index.get_scope(self.bodies[0])


def find_searches(index: SourceIndex, scopes: Sequence[ast.AST], function_name: str | None) -> list[Search]:
    """Return the searches in `scopes` that may be the main one, or those of the function `function_name`."""
    if function_name is not None:
        functions = [
            function for function in index.functions if function.name == function_name.rpartition(".")[2]
        ]
        if not functions:
            names = ", ".join(dict.fromkeys(function.name for function in index.functions)) or "none"
            raise ValueError(f"there is no function named {function_name!r}; the functions are: {names}")
        return _find_in_scopes(index, functions) or [_create_recursion(index, f) for f in functions]
    searches = _find_in_scopes(index, scopes)
    searches = [search for search in searches if _is_branching(index, search)] or searches
    # A search that another one calls is a subroutine, such as a flood fill that scores a solution.
    callees = {search.get_owner(index): index.find_reachable_functions(search.bodies) for search in searches}
    subroutines = {
        f for caller, called in callees.items() for f in called if caller not in callees.get(f, ())
    }
    return [search for search in searches if search.get_owner(index) not in subroutines]


def _find_in_scopes(index: SourceIndex, scopes: Sequence[ast.AST]) -> list[Search]:
    searches: list[Search] = []
    for scope in scopes:
        if any(scope in search.bodies for search in searches):
            continue
        if isinstance(scope, FUNCTION_TYPES) and (recursion := _create_recursion(index, scope)).expansions:
            searches.append(recursion)
        else:
            searches += _find_stack_loops(index, scope)
    return searches


def _create_recursion(index: SourceIndex, function: Function) -> Search:
    callees = index.find_reachable_functions([function])
    cycle = [
        function,
        *(f for f in callees if f is not function and function in index.find_reachable_functions([f])),
    ]
    calls = [
        node
        for member in cycle
        for node in walk_scope(member)
        if isinstance(node, ast.Call) and not set(cycle).isdisjoint(index.get_callees(node))
    ]
    return Search(SearchKind.RECURSION, function.name, cycle, calls)


def _find_stack_loops(index: SourceIndex, node: ast.AST) -> Iterator[Search]:
    if isinstance(node, ast.While) and (search := _match_stack(index, node) or _match_depth_counter(node)):
        yield search
        return
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*FUNCTION_TYPES, ast.ClassDef)):
            yield from _find_stack_loops(index, child)


def _match_stack(index: SourceIndex, loop: ast.While) -> Search | None:
    pops: dict[str, list[ast.stmt]] = {}
    pushes: dict[str, list[ast.expr | ast.stmt]] = {}
    for node in walk_scope(loop):
        if isinstance(node, ast.Call):
            if (stack := match_method_call(node, ["pop"])) and list(map(ast.unparse, node.args)) in (
                [],
                ["-1"],
            ):
                pops.setdefault(ast.unparse(stack), []).append(index.get_statement(node))
            elif stack := match_method_call(node, ["append", "extend"]):
                pushes.setdefault(ast.unparse(stack), []).append(node)
        elif isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add):
            pushes.setdefault(ast.unparse(node.target), []).append(node)
    names = [name for name in pops if name in pushes]
    if not names:
        return None
    name = next((name for name in names if name in ast.unparse(loop.test)), names[0])
    is_worklist = (
        pops[name][0] in loop.body
        and isinstance(pops[name][0], ast.Assign)
        and name in ast.unparse(loop.test)
    )
    kind = SearchKind.WORKLIST if is_worklist else SearchKind.PATH
    return Search(kind, name, [loop], pushes[name], pops[name][:1] if is_worklist else pops[name])


def _match_depth_counter(loop: ast.While) -> Search | None:
    """Match `while row >= 0`, where the body has both `row += 1` and `row -= 1`."""
    statements = [node for node in walk_scope(loop) if isinstance(node, ast.AugAssign)]
    for name in list_names(loop.test):
        pushes, pops = ([s for s in statements if ast.unparse(s) == f"{name} {op} 1"] for op in ("+=", "-="))
        if pushes and pops:
            return Search(SearchKind.PATH, name, [loop], pushes, pops)
    return None


def _is_branching(index: SourceIndex, search: Search) -> bool:
    """Return False for a linear recursion, such as a factorial."""
    if search.kind != SearchKind.RECURSION or len(search.expansions) > len(search.bodies):
        return True
    loop_types = (ast.For, ast.While, *COMPREHENSION_TYPES)
    return any(isinstance(a, loop_types) for call in search.expansions for a in index.iterate_ancestors(call))
