"""Static facts about one search: its parameters, its shared state, its loops and its control flow."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from backtrax.tracing.program.discovery import Search, SearchKind
from backtrax.tracing.program.syntax import (
    COMPREHENSION_TYPES,
    FUNCTION_TYPES,
    INSERTING_METHODS,
    REMOVING_METHODS,
    SourceIndex,
    find_assigned_value,
    get_variable,
    leaves_function,
    list_assignment_targets,
    list_blocks,
    list_header,
    list_names,
    list_parameters,
    match_method_call,
    walk_scope,
)

type Expansion = ast.expr | ast.stmt
"""A recursive call or a push."""

type Targets = frozenset[ast.AST]


class SearchStructure:
    def __init__(self, index: SourceIndex, search: Search) -> None:
        self.index, self.search = index, search
        self.is_recursive = search.kind == SearchKind.RECURSION
        self.nodes = [node for body in search.bodies for node in walk_scope(body)]
        self.helpers = [f for f in index.find_reachable_functions(search.bodies) if f not in search.bodies]
        self.nodes_with_helpers = self.nodes + [
            node for helper in self.helpers for node in walk_scope(helper)
        ]
        self._successors = Reachability(self, search.expansions).successors

    @cached_property
    def parameters(self) -> list[str]:
        """The names that identify a node: the parameters that vary, or the names that a pop assigns."""
        if self.search.kind == SearchKind.PATH:
            return []
        if self.search.kind == SearchKind.WORKLIST:
            return [
                name for target in list_assignment_targets(self.search.pops[0]) for name in list_names(target)
            ]
        functions = [body for body in self.search.bodies if isinstance(body, FUNCTION_TYPES)]
        names = dict.fromkeys(name for function in functions for name in list_parameters(function))
        assigned_targets = {
            ast.unparse(target) for node in self.nodes for target in list_assignment_targets(node)
        }
        for call in self.search.expansions:
            assigned_targets.update(
                name for name, value in self.get_arguments(call).items() if ast.unparse(value) != name
            )
        return [name for name in names if name in assigned_targets or not self.search.expansions]

    @cached_property
    def depth_parameters(self) -> list[str]:
        """The parameters that every expansion increments, or that every expansion decrements."""
        arguments = list(map(self.get_arguments, self.search.expansions))
        return [
            name
            for name in self.parameters
            if {name in a and ast.unparse(a[name]) for a in arguments} in ({f"{name} + 1"}, {f"{name} - 1"})
        ]

    @cached_property
    def shared_variables(self) -> list[str]:
        """The variables that outlive a node, and that the search or its helpers modify."""
        names = [name for node in self.nodes for name in self.list_modified_variables(node)]
        for helper in self.helpers:
            helper_names = (
                name for node in walk_scope(helper) for name in self.list_modified_variables(node)
            )
            names += [name for name in helper_names if name not in list_parameters(helper)]
        return [name for name in dict.fromkeys(names) if name not in self.parameters]

    def get_arguments(self, expansion: Expansion) -> dict[str, ast.expr]:
        """Return the expression that a call passes, or that a push stores, for each parameter."""
        if not isinstance(expansion, ast.Call):
            return {}
        values = expansion.args
        if self.is_recursive:
            arguments = dict(zip(list_parameters(self.index.get_callees(expansion)[0]), values, strict=False))
            return arguments | {keyword.arg: keyword.value for keyword in expansion.keywords if keyword.arg}
        if not match_method_call(expansion, ["append"]):
            return {}
        if len(self.parameters) > 1:
            values = getattr(values[0], "elts", [])
        return dict(zip(self.parameters, values, strict=False))

    def get_body(self, node: ast.AST) -> ast.AST:
        return next(
            ancestor for ancestor in self.index.iterate_ancestors(node) if ancestor in self.search.bodies
        )

    def iterate_ancestors(self, node: ast.AST, boundary: ast.AST | None = None) -> Iterator[ast.AST]:
        """Yield the ancestors of `node` that are inside both the search and `boundary`."""
        stops = (boundary, *self.search.bodies)
        return takewhile(lambda ancestor: ancestor not in stops, self.index.iterate_ancestors(node))

    def find_candidate_loop(self, node: ast.AST) -> ast.stmt | ast.expr | None:
        """Return the innermost loop or comprehension that repeats both `node` and an expansion."""
        child = node
        for ancestor in self.iterate_ancestors(node):
            if isinstance(ancestor, ast.For | ast.While):
                if child in ancestor.body and any(map(self.contains_expansion, ancestor.body)):
                    return ancestor
            elif isinstance(ancestor, COMPREHENSION_TYPES) and node not in ast.walk(
                ancestor.generators[0].iter
            ):
                return ancestor
            child = ancestor
        return None

    def find_last_level_test(self, statement: ast.stmt) -> ast.If | None:
        """Match `if is_valid: if k == n: statement; else: k += 1`, where the last candidate has no push."""
        match self.search.kind, list(self.iterate_ancestors(statement)):
            case SearchKind.PATH, [ast.If() as test, ast.If(), *_]:
                own_branch, other_branch = (
                    (test.body, test.orelse) if statement in test.body else (test.orelse, test.body)
                )
                pops = map(self.index.get_statement, self.search.pops)
                if any(map(self.contains_expansion, other_branch)) and not any(
                    pop in own_branch for pop in pops
                ):
                    return test
        return None

    def contains_expansion(self, node: ast.AST) -> bool:
        return any(child in self.search.expansions for child in walk_scope(node))

    def precedes_expansion(self, statement: ast.AST) -> bool:
        """Return whether an expansion can run after `statement`, within one iteration or one call."""
        return bool(self._successors.get(statement))

    def follows_expansion(self, statement: ast.AST) -> bool:
        """Return whether an expansion can run before `statement`, within one iteration or one call."""
        ancestors = list(self.iterate_ancestors(statement, self.find_candidate_loop(statement)))
        if any(self.contains_expansion(part) for ancestor in ancestors for part in list_header(ancestor)):
            return True
        blocks = ((self.index.get_block(node), node) for node in (statement, *ancestors))
        return any(
            self._completes_after_expansion(b[: b.index(node)])
            for b, node in blocks
            if isinstance(node, ast.stmt)
        )

    def is_depth_test(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(left=ast.Name(id=name), ops=[_]):
                return name in self.depth_parameters
        return False

    def list_modified_variables(self, node: ast.AST) -> list[str]:
        """Return the variables that `node` itself modifies, other than those local to a call or iteration."""
        if receiver := match_method_call(node, INSERTING_METHODS | REMOVING_METHODS):
            names = [(self._resolve_alias(receiver), False)]
        else:
            names = [
                (target.id, True) if isinstance(target, ast.Name) else (self._resolve_alias(target), False)
                for target in list_assignment_targets(node)
            ]
        return [
            name for name, is_rebound in names if not self._is_local(name.partition(".")[0], node, is_rebound)
        ]

    def modifies_state(self, statement: ast.stmt) -> bool:
        """Return whether a simple statement modifies a shared variable, or calls a helper for its effect."""
        if list_blocks(statement) or self.contains_expansion(statement):
            return False
        is_helper_call = isinstance(statement, ast.Expr) and bool(self.index.get_callees(statement.value))
        return is_helper_call or any(map(self.list_modified_variables, walk_scope(statement)))

    def _resolve_alias(self, target: ast.expr) -> str:
        """Return the variable that `target` is part of: `board` for `row[c]` after `row = board[r]`."""
        name, scope = get_variable(target), self.index.get_scope(target)
        value = find_assigned_value(scope, name) if self._is_local(name, target, False) else None
        is_alias = isinstance(value, ast.Name | ast.Attribute | ast.Subscript) and not any(
            isinstance(node, ast.Slice | ast.Call) for node in ast.walk(value)
        )
        return get_variable(value) if value and is_alias else name

    def _is_local(self, name: str, node: ast.AST, is_rebound: bool) -> bool:
        if not name.isidentifier():
            return True
        scope, loop = self.index.get_scope(node), self.search.bodies[0]
        nodes = list(walk_scope(scope))
        stores = [
            n for n in nodes if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Store)
        ]
        if any(isinstance(other, ast.Global | ast.Nonlocal) and name in other.names for other in nodes):
            return False
        if not self.is_recursive and scope is self.index.get_scope(loop):
            return bool(stores) and stores[0].lineno > loop.lineno
        return is_rebound or bool(stores)

    def _completes_after_expansion(self, block: Sequence[ast.stmt]) -> bool:
        """Return whether `block` can run an expansion and then reach its end."""
        if (
            not block
            or leaves_function(block[-1])
            or (isinstance(block[-1], ast.Continue) and not self.is_recursive)
        ):
            return False
        return any(
            any(map(self.contains_expansion, list_header(statement)))
            or any(map(self._completes_after_expansion, list_blocks(statement)))
            for statement in block
            if not isinstance(statement, FUNCTION_TYPES)
        )


class Reachability:
    """A backward analysis of which `targets` are reachable, within one candidate's iteration or one call."""

    def __init__(self, structure: SearchStructure, targets: Iterable[ast.AST]) -> None:
        self._targets = frozenset(targets)
        self._candidate_loops = set(map(structure.find_candidate_loop, structure.search.expansions))
        self.successors: dict[ast.AST, Targets] = {}
        """The targets that are reachable after each statement."""

        self.branches: dict[ast.If, tuple[Targets, Targets]] = {}
        """The targets that are reachable if each test is true, and if it is false."""

        for body in structure.search.bodies:
            self._scan_block(body.body, frozenset(), frozenset(), frozenset())

    def _scan_block(
        self, block: Sequence[ast.stmt], after: Targets, on_break: Targets, on_continue: Targets
    ) -> Targets:
        """Return the targets reachable from the start of `block`, given those reachable from its exits."""
        no_targets: Targets = frozenset()
        for statement in reversed(block):
            self.successors[statement] = after = no_targets if leaves_function(statement) else after
            match statement:
                case ast.If(body=body, orelse=orelse):
                    if_true, if_false = (
                        self._scan_block(b, after, on_break, on_continue) for b in (body, orelse)
                    )
                    self.branches[statement], after = (if_true, if_false), if_true | if_false
                case ast.For() | ast.While() if statement in self._candidate_loops:
                    after |= self._scan_block(statement.orelse, after, on_break, on_continue)
                    after |= self._scan_block(statement.body, no_targets, no_targets, no_targets)
                case ast.For() | ast.While():
                    header_targets = self._scan_block(statement.orelse, after, on_break, on_continue)
                    for _ in range(2):  # the second pass sees what the next iteration reaches
                        header_targets |= self._scan_block(
                            statement.body, header_targets, after, header_targets
                        )
                    after = header_targets
                case ast.Break():
                    after = on_break
                case ast.Continue():
                    after = on_continue
                case ast.Try() | ast.With() | ast.Match():
                    after = no_targets.union(
                        *(self._scan_block(b, after, on_break, on_continue) for b in list_blocks(statement))
                    )
            after |= self._targets & {
                statement,
                *(node for part in list_header(statement) for node in walk_scope(part)),
            }
        return after
