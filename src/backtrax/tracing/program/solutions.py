"""Finds the statements of a search that accept a solution."""

import ast
import re
from collections.abc import Iterator
from enum import IntEnum, auto

from backtrax.tracing.program.discovery import SearchKind
from backtrax.tracing.program.structure import SearchStructure
from backtrax.tracing.program.syntax import (
    REMOVING_METHODS,
    get_variable,
    leaves_function,
    list_assignment_targets,
    list_blocks,
    list_names,
    match_method_call,
    walk_scope,
)

FAILURE_VALUE = re.compile(
    r"None|False|0|-1|\[\]|\(\)|''|set\(\)|-?(float\('-?inf'\)|(math\.)?inf|INF|sys\.maxsize)"
)
DIAGNOSTIC_WORD = re.compile(
    r"(?i)prun|fail|dead|reject|backtrack|call|nodes|node_|steps|tries|trying|debug|memo|cache"
)
MEMO_TEST = re.compile(r" in |None|!= -1")
OUTPUT_FUNCTIONS = frozenset({"print", "sys.stdout.write", "pprint", "write"})


class Evidence(IntEnum):
    """The kinds of accepting statement, strongest first. Only the strongest kind that is present is used."""

    BASE_CASE_EFFECT = auto()
    RETURNED_VALUE = auto()
    UNCONDITIONAL_EFFECT = auto()
    """Every node is a solution, as in a search for subsets."""

    RETURNED_ZERO = auto()
    """The base case of a maximization."""

    LEAF_RESULT = auto()
    """There is no base case, as in a search for the longest path: a leaf returns the value of its path."""


def find_accepting_statements(structure: SearchStructure) -> dict[ast.stmt, ast.stmt]:
    """Map each accepting statement to itself, or to the search's call of the helper that contains it."""
    finder = _AcceptFinder(structure)
    statements = [node for node in structure.nodes if isinstance(node, ast.stmt) and not list_blocks(node)]
    matches = [(evidence, accept, s) for s in statements for evidence, accept in finder.classify_statement(s)]
    best_evidence = min((evidence for evidence, _, _ in matches), default=None)
    return {
        accept: statement if structure.index.get_scope(accept) in structure.helpers else accept
        for evidence, accept, statement in matches
        if evidence == best_evidence
    }


class _AcceptFinder:
    def __init__(self, structure: SearchStructure) -> None:
        self._structure, self._index = structure, structure.index
        self._path_variables = {
            name
            for node in structure.nodes_with_helpers
            if self._is_path_update(node)
            for name in structure.list_modified_variables(node)
        }

    def classify_statement(self, statement: ast.stmt) -> Iterator[tuple[Evidence, ast.stmt]]:
        structure = self._structure
        loop = structure.find_candidate_loop(statement)
        branches = [node for node in structure.iterate_ancestors(statement, loop) if isinstance(node, ast.If)]
        is_in_base_case = not all(map(structure.contains_expansion, branches))
        if structure.contains_expansion(statement) or statement in structure.search.pops:
            if not loop and self._has_inline_base_case(statement):
                yield Evidence.RETURNED_VALUE, statement
            return
        # After an expansion, only `if not has_moved: record(path)` can accept the node itself.
        is_after_expansion = structure.search.kind != SearchKind.PATH and structure.follows_expansion(
            statement
        )
        if is_after_expansion and isinstance(statement, ast.Return) and not loop and not branches:
            if not FAILURE_VALUE.fullmatch(ast.unparse(statement.value or ast.Constant(None))):
                yield Evidence.LEAF_RESULT, statement
            return
        if is_after_expansion and (loop or not is_in_base_case or isinstance(statement, ast.Return)):
            return
        if isinstance(statement, ast.Return):
            value = ast.unparse(statement.value or ast.Constant(None))
            if not (FAILURE_VALUE.fullmatch(value) or _is_memo_lookup(statement, branches)):
                yield Evidence.RETURNED_VALUE, statement
            elif value == "0" and branches and structure.is_depth_test(branches[0].test):
                yield Evidence.RETURNED_ZERO, statement
            return
        is_final = not structure.precedes_expansion(statement) and bool(branches or structure.is_recursive)
        helpers = self._index.find_reachable_functions([statement]) if isinstance(statement, ast.Expr) else []
        for effect in [statement, *(node for helper in helpers for node in walk_scope(helper))]:
            if not (isinstance(effect, ast.stmt) and self._is_result_store(effect)):
                continue
            parent = self._index.parents[effect]
            if (
                is_final
                and isinstance(parent, ast.If)
                and _is_improvement_test(parent)
                and branches != [parent]
            ):
                yield Evidence.BASE_CASE_EFFECT, parent  # a solution, whether or not it is the best so far
            elif is_final or is_in_base_case:
                yield Evidence.BASE_CASE_EFFECT, effect
            elif not loop and effect is statement and not self._is_visited_mark(effect):
                yield Evidence.UNCONDITIONAL_EFFECT, effect

    def _has_inline_base_case(self, statement: ast.stmt) -> bool:
        """Match `return 1 if n == 0 else dfs(...)` and `return n == 0 or dfs(...)`."""
        match statement:
            case ast.Return(value=ast.IfExp()):
                return True
            case ast.Return(value=ast.BoolOp(op=ast.Or(), values=[first, *_])):
                return not self._structure.contains_expansion(first)
        return False

    def _is_result_store(self, statement: ast.stmt) -> bool:
        """Return whether `statement` prints, yields, exits, or changes a variable that is never restored."""
        structure = self._structure
        match statement:
            case _ if list_blocks(statement) or isinstance(statement, ast.Return):
                return False
            case ast.Raise(exc=exception):
                return exception is not None and "Error" not in ast.unparse(exception)
            case ast.Expr(value=ast.Yield()):
                return True
            case ast.Expr(value=ast.Call(func=function)) if ast.unparse(function) in OUTPUT_FUNCTIONS:
                constants = (node.value for node in ast.walk(statement) if isinstance(node, ast.Constant))
                return not any(DIAGNOSTIC_WORD.search(str(constant)) for constant in constants)
            case ast.AugAssign(target=ast.Name(id=name)) if structure.find_candidate_loop(statement):
                return_statements = (node for node in structure.nodes if isinstance(node, ast.Return))
                if f"return {name}" in map(ast.unparse, return_statements):
                    return True
        names = self._list_variables(statement) - self._path_variables
        return leaves_function(statement) or not all(map(DIAGNOSTIC_WORD.search, names))

    def _list_variables(self, statement: ast.stmt) -> set[str]:
        return {
            name for node in walk_scope(statement) for name in self._structure.list_modified_variables(node)
        }

    def _is_path_update(self, node: ast.AST) -> bool:
        """Return whether `node` shows that its variable holds the current path rather than a result."""
        match node:
            case ast.Delete() | ast.AugAssign(op=ast.Sub() | ast.BitXor()):
                return True
            case ast.Assign(value=ast.Constant(value=value)) if type(value) is int:  # resets a cursor
                if self._structure.search.kind == SearchKind.PATH:
                    return True
        targets = list_assignment_targets(node)
        is_indexed = any(isinstance(target, ast.Subscript) and list_names(target.slice) for target in targets)
        return is_indexed or match_method_call(node, REMOVING_METHODS) is not None

    def _is_visited_mark(self, statement: ast.stmt) -> bool:
        comparisons = (node for node in self._structure.nodes if isinstance(node, ast.Compare))
        containers = (
            node.comparators[0] for node in comparisons if isinstance(node.ops[0], ast.In | ast.NotIn)
        )
        return not self._list_variables(statement).isdisjoint(map(get_variable, containers))


def _is_memo_lookup(statement: ast.Return, branches: list[ast.If]) -> bool:
    """Match `if key in memo: return memo[key]`."""
    if not (branches and isinstance(statement.value, ast.Subscript)):
        return False
    test = ast.unparse(branches[0].test)
    return get_variable(statement.value) in test and bool(MEMO_TEST.search(test))


def _is_improvement_test(branch: ast.If) -> bool:
    """Match `if cost < best: best = cost`."""
    assigned_names = {
        get_variable(target) for statement in branch.body for target in list_assignment_targets(statement)
    }
    return any(
        ast.unparse(operand) in assigned_names
        for node in ast.walk(branch.test)
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.Gt | ast.LtE | ast.GtE)
        for operand in ast.walk(node)
    )
