"""Infers, for each recursive call or push, what is chosen and which statements apply and undo the choice."""

import ast
import copy
from collections.abc import Collection, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from backtrax.tracing.program.discovery import SearchKind
from backtrax.tracing.program.structure import Expansion, SearchStructure
from backtrax.tracing.program.syntax import (
    COMPREHENSION_TYPES,
    find_assigned_value,
    get_variable,
    list_names,
    match_insertion,
)
from backtrax.tracing.program.values import is_pure


class Move(NamedTuple):
    """A swap or a pop at `line`. Until then, the chosen element is at `source`."""

    source: ast.expr
    line: int


class Site(NamedTuple):
    node: Expansion
    loop: ast.stmt | ast.expr | None
    choice: ast.expr | None
    """The expression that labels the child, or None for the branch that takes nothing."""

    cell: ast.Tuple | None
    """The row, column and value of the grid cell that the choice assigns."""

    choose_statements: list[ast.stmt]
    undo_statements: list[ast.stmt]
    move: Move | None = None


class SiteAnalyzer:
    def __init__(self, structure: SearchStructure, accepts: Collection[ast.stmt]) -> None:
        self._structure, self._index, self._accepts = structure, structure.index, accepts
        self.position_parameters = next(self._find_position_parameters(), None)
        """The parameters that are a row and a column, if the search moves across a grid."""

    def analyze_sites(self) -> list[Site]:
        sites = list(map(self._analyze_site, self._structure.search.expansions))
        is_mutual = len(self._structure.search.bodies) > 1
        if any(site.choice for site in sites) and not is_mutual:
            return sites
        return [
            site._replace(
                choice=site.choice or self._list_arguments(site.node) or self._build_callee_name(site.node)
            )
            for site in sites
        ]

    def list_entry_statements(self, sites: list[Site]) -> list[ast.stmt]:
        """Return the statements with which a node applies its own choice, such as `visited[r][c] = True`."""
        structure = self._structure
        # In `path.append(x); dfs(); path.pop(); dfs()`, the first statement is a choice of one child only.
        child_statements = [s for site in sites[:-1] if site.undo_statements for s in site.choose_statements]
        return [
            statement
            for body in structure.search.bodies
            for statement in takewhile(lambda s: not structure.contains_expansion(s), body.body)
            if structure.modifies_state(statement) and statement not in (*self._accepts, *child_statements)
        ]

    def inline_locals(self, expression: ast.expr, loop: ast.AST | None) -> ast.expr:
        """Substitute the variables that `loop` assigns once, since a candidate may be pruned before that."""

        class Inliner(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                value = loop and find_assigned_value(loop, node.id)
                if not value or not is_pure(value) or node.id in list_names(value) or node.id in active_names:
                    return node
                active_names.append(node.id)
                result: ast.expr = self.visit(copy.deepcopy(value))
                active_names.pop()
                return result

        active_names: list[str] = []
        result: ast.expr = Inliner().visit(copy.deepcopy(expression))
        return result

    def _analyze_site(self, node: Expansion) -> Site:
        structure = self._structure
        loop = structure.find_candidate_loop(node)
        preceding_statements, following_statements = self._list_neighbors(node, loop)
        choose, undo = (
            [s for s in block if structure.modifies_state(s) and s not in self._accepts]
            for block in (preceding_statements, following_statements)
        )
        # In `path.append(x); dfs(left); dfs(right); path.pop()`, `x` is not the choice of a child.
        is_followed_by_sibling = any(
            statement.lineno > node.lineno and structure.follows_expansion(statement)
            for statement in map(self._index.get_statement, structure.search.expansions)
        )
        is_shared = not (loop or undo) and is_followed_by_sibling
        choice = self._find_choice(node, loop, [] if is_shared else preceding_statements)
        site = Site(node, loop, choice, None, choose, undo if structure.is_recursive else [])
        for statement in reversed(choose):
            match statement:
                case ast.Assign(targets=[ast.Subscript(value=ast.Subscript(slice=row), slice=column), *_]):
                    site = site._replace(cell=ast.Tuple([row, column, statement.value]))
                case ast.Assign(
                    targets=[ast.Tuple(elts=[ast.Subscript() as first, ast.Subscript() as second])]
                ):
                    # The swap `a[k], a[i] = a[i], a[k]` chooses the element that moves from `a[i]` to `a[k]`.
                    if choice and ast.unparse(choice) in (
                        ast.unparse(first.slice),
                        ast.unparse(second.slice),
                    ):
                        source, target = (
                            (first, second)
                            if ast.unparse(choice) == ast.unparse(first.slice)
                            else (second, first)
                        )
                        site = site._replace(choice=target, move=Move(source, statement.lineno))
                case _ if loop and (pop := _match_pop(statement)):
                    element, destination = pop
                    if not choice or ast.unparse(choice) in map(ast.unparse, (element.slice, destination)):
                        site = site._replace(choice=destination, move=Move(element, statement.lineno))
        return site

    def _list_neighbors(self, node: ast.AST, loop: ast.AST | None) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """Return the statements between `node` and the adjacent calls, within one iteration of `loop`."""
        structure = self._structure
        predecessors: list[ast.stmt] = []
        successors: list[ast.stmt] = []
        statement: ast.AST = self._index.get_statement(node)
        while statement is not loop and statement not in structure.search.bodies:
            if isinstance(statement, ast.stmt) and (block := self._index.get_block(statement)):
                position = block.index(statement)
                preceding_siblings = list(
                    takewhile(lambda s: not structure.contains_expansion(s), reversed(block[:position]))
                )
                predecessors = preceding_siblings[::-1] + predecessors
                successors += takewhile(lambda s: not structure.contains_expansion(s), block[position + 1 :])
            statement = self._index.parents[statement]
        if not loop and successors and match_insertion(successors[-1]):  # it belongs to the next call
            successors.pop()
        return predecessors, successors

    def _find_choice(
        self, node: Expansion, loop: ast.AST | None, preceding_statements: list[ast.stmt]
    ) -> ast.expr | None:
        arguments = self._structure.get_arguments(node)
        if self.position_parameters and set(self.position_parameters) <= set(arguments):
            return ast.Tuple([arguments[name] for name in self.position_parameters])
        structure = self._structure
        expressions = [
            value
            for s in preceding_statements
            if s not in self._accepts and (value := self._get_stored_value(s))
        ]
        if isinstance(node, ast.Call) and structure.search.kind == SearchKind.PATH:
            expressions += node.args[:1]
        for name, value in arguments.items():
            if not self._is_shared_argument(node, name) and (increment := self._get_increment(name, value)):
                expressions.append(increment)
        expressions = list(filter(is_pure, expressions))
        if variables := self._list_loop_variables(loop):
            # `path.append(items[i])` chooses the item, not its index.
            for expression in expressions:
                source = self.inline_locals(expression, loop)
                if (
                    isinstance(source, ast.Subscript)
                    and get_variable(source) not in self._structure.shared_variables
                    and not set(variables).isdisjoint(list_names(source.slice))
                    and not isinstance(source.value, ast.Subscript)
                ):
                    return expression
            return (
                ast.Tuple([ast.Name(name) for name in variables]) if variables[1:] else ast.Name(variables[0])
            )
        if expressions:
            return expressions[0]
        if isinstance(node, ast.AugAssign):  # a depth counter: the choice is the element that it indexes
            elements = (
                n
                for n in self._structure.nodes
                if isinstance(n, ast.Subscript) and ast.unparse(n.slice) == self._structure.search.name
            )
            return next(elements, None)
        if loop:
            return self._list_arguments(node)
        return next(filter(None, map(self._get_flag_index, preceding_statements)), None)

    def _is_shared_argument(self, node: Expansion, name: str) -> bool:
        """Return whether the sibling calls pass the same expression for `name`, outside a loop."""
        structure = self._structure
        value = structure.get_arguments(node)[name]
        siblings = [
            structure.get_arguments(other) for other in structure.search.expansions if other is not node
        ]
        if not siblings or structure.find_candidate_loop(node):
            return False
        return all(name in other and ast.compare(other[name], value) for other in siblings)

    def _list_loop_variables(self, loop: ast.AST | None) -> list[str]:
        targets: list[tuple[ast.expr, ast.expr]] = []
        if isinstance(loop, COMPREHENSION_TYPES):
            # In `for word in words for rest in dfs(...)`, `rest` is a result of the call.
            generators = takewhile(lambda g: not self._structure.contains_expansion(g.iter), loop.generators)
            targets = [(generator.target, generator.iter) for generator in generators]
        while isinstance(loop, ast.For):
            targets.insert(0, (loop.target, loop.iter))
            parent = self._index.parents[loop]
            loop = parent if isinstance(parent, ast.For) and parent.body == [loop] else None
        names = []
        for target, iterable in targets:
            is_enumerated = isinstance(iterable, ast.Call) and ast.unparse(iterable.func) == "enumerate"
            names += list_names(
                target.elts[-1] if is_enumerated and isinstance(target, ast.Tuple) else target
            )
        return [name for name in names if name != "_"]

    def _list_arguments(self, node: Expansion) -> ast.expr | None:
        """Return the arguments that vary, without the depth and shared ones unless there is no other."""
        structure = self._structure
        arguments = {
            n: v for n, v in structure.get_arguments(node).items() if n in structure.parameters and is_pure(v)
        }
        values = [
            value
            for name, value in arguments.items()
            if name not in structure.depth_parameters and not self._is_shared_argument(node, name)
        ] or list(arguments.values())
        return ast.Tuple(values) if values[1:] else next(iter(values), None)

    def _build_callee_name(self, node: Expansion) -> ast.expr:
        return ast.Constant(ast.unparse(node.func) if isinstance(node, ast.Call) else "?")

    def _get_stored_value(self, statement: ast.stmt) -> ast.expr | None:
        match statement:
            case ast.Assign(targets=[ast.Subscript()], value=value) if ast.unparse(value) not in (
                "True",
                "False",
            ):
                return value
            case ast.AugAssign(op=ast.Add(), value=ast.List(elts=[value])):
                return value
        return match_insertion(statement)

    def _get_flag_index(self, statement: ast.stmt) -> ast.expr | None:
        """Return `i` for `selected[i] = True`, and `(r, c)` for `selected[r][c] = True`."""
        match statement:
            case ast.Assign(targets=[ast.Subscript(value=row, slice=index)], value=ast.Constant(value=True)):
                return ast.Tuple([row.slice, index]) if isinstance(row, ast.Subscript) else index
        return None

    def _get_increment(self, name: str, argument: ast.expr) -> ast.expr | None:
        """Return `x` for the argument `name + x`, `name + [x]` or `[*name, x]`, and `-x` for `name - x`."""
        match argument:
            case ast.BinOp(right=ast.Constant(value=int())):
                return None
            case ast.BinOp(left=ast.Name(id=base), op=ast.Add() | ast.BitOr(), right=value) if base == name:
                return (
                    value.elts[0]
                    if isinstance(value, ast.List | ast.Tuple | ast.Set) and len(value.elts) == 1
                    else value
                )
            case ast.BinOp(left=ast.Name(id=base), op=ast.Sub(), right=value) if (
                base == name and not isinstance(value, ast.Set)
            ):
                return (
                    value if self._structure.find_candidate_loop(argument) else ast.UnaryOp(ast.USub(), value)
                )
            case ast.List(elts=[ast.Starred(), value]) | ast.Tuple(elts=[ast.Starred(), value]):
                return value
            case ast.BinOp(left=ast.Name(id=base)) if base == name:
                return argument
        return None

    def _find_position_parameters(self) -> Iterator[tuple[str, str]]:
        """Yield pairs of parameters that index a grid, and that vary among the siblings of a node."""
        structure = self._structure
        cells = {
            (ast.unparse(node.value.slice), ast.unparse(node.slice))
            for node in structure.nodes_with_helpers
            if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Subscript)
        }
        for pair in pairwise(structure.parameters):
            arguments = [
                (site, a)
                for site in structure.search.expansions
                if set(pair) <= set(a := structure.get_arguments(site))
            ]
            texts = {tuple(ast.unparse(a[name]) for name in pair) for _, a in arguments}
            moves_by_loop = any(
                self._depends_on_loop(site, [a[name] for name in pair]) for site, a in arguments
            )
            moves_by_site = len(texts) > 1 and not any(
                structure.find_candidate_loop(site) for site, _ in arguments
            )
            if moves_by_loop or moves_by_site:
                if pair in cells or texts & cells:
                    yield pair
                elif pair[::-1] in cells or {text[::-1] for text in texts} & cells:
                    yield pair[1], pair[0]

    def _depends_on_loop(self, site: Expansion, expressions: list[ast.expr]) -> bool:
        loop = self._structure.find_candidate_loop(site)
        variables = set(self._list_loop_variables(loop))
        return all(not variables.isdisjoint(list_names(self.inline_locals(e, loop))) for e in expressions)


def _match_pop(statement: ast.stmt) -> tuple[ast.Subscript, ast.expr] | None:
    """Return the element before and after `x = pool.pop(i)` or `path.append(pool.popleft())`."""
    target: ast.expr
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            target = ast.Name(name)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=path, attr="append"), args=[value])):
            target = ast.Subscript(path, ast.Constant(-1))
        case _:
            return None
    match value:
        case ast.Call(func=ast.Attribute(value=pool, attr="pop" | "popleft" as method), args=arguments):
            index = arguments[0] if arguments else ast.Constant(-1 if method == "pop" else 0)
            return ast.Subscript(pool, index), target
    return None
