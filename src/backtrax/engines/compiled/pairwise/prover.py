"""Proves that `promising` is a conjunction of conditions that each read one earlier choice.

For one path length and one candidate, the prover interprets the syntax tree on a `SymbolicPath`. Where a
statement reads element r, it runs that statement for every value of r. A value that makes the function
return False is forbidden. All other values must lead to the same control flow, and a variable on which
they disagree is deleted, so whatever follows is again independent of the path's values.

It evaluates pairs that a search would never reach, so any exception ends the proof and is not reported.
"""

import ast
import builtins
import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cache, partial
from inspect import isgeneratorfunction, signature
from itertools import islice
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from backtrax.compiler.source import find_definition, get_body
from backtrax.engines.compiled.effects import list_mutations
from backtrax.engines.compiled.pairwise.path import ElementRead, ProofFailure, SymbolicPath
from backtrax.engines.compiled.reachability import SCALAR_TYPES, list_global_names

MAX_ITERATIONS = 10_000
MAX_CALL_DEPTH = 100
ITEM_NAME = "_backtrax_item"

type Variables = dict[str, Any]
type Action = Callable[[], Outcome]


class Outcome(Enum):
    NEXT = auto()
    CONTINUE = auto()
    BREAK = auto()
    ACCEPT = auto()
    """The function returned a value that keeps the candidate."""
    REJECT = auto()


class Frame(NamedTuple):
    variables: Variables
    """Local, free, global and built-in."""

    accepted: bool
    """The truth of a result that keeps the candidate: False in the callee of `not conflicts(...)`."""


class Element(NamedTuple):
    """An element of the path in the items of a loop, which is read only when it is bound."""

    position: int


class PairwiseProver:
    """`domains` has the candidates for each earlier index of the path."""

    def __init__(self, domains: Sequence[Sequence[Any]]) -> None:
        self._domains, self._assumed, self._call_depth = domains, dict[int, Any](), 0
        self._path = SymbolicPath(range(len(domains)), self._assumed)
        self._forbidden: dict[int, int] = {}

    def find_forbidden_values(self, promising: Any, candidate: Any) -> dict[int, int] | None:
        """Return a bit mask of forbidden value indexes for each path index, or None if no path is allowed."""
        self._forbidden = {}
        outcome = self._call(promising, [self._path, candidate], {}, accepted=True)
        return None if outcome is Outcome.REJECT else self._forbidden

    def _split_cases(self, action: Action, variables: Variables, run_case: Action | None = None) -> Outcome:
        """Run `action`, once for each value of the element that it reads, if any.

        `variables` are those that it may bind. `run_case` is a faster equivalent for a single value.
        """
        if self._assumed:
            return action()
        initial_variables = variables.copy()
        try:
            return action()
        except ElementRead as read:
            index, action = read.index, run_case or action
        forbidden, common_outcome, common_variables = self._forbidden.get(index, 0), Outcome.REJECT, {}
        try:
            for value_index, value in enumerate(self._domains[index]):
                if forbidden >> value_index & 1:  # the function has already returned
                    continue
                self._assumed[index] = value
                if variables:
                    variables.clear()
                    variables.update(initial_variables)
                if (outcome := action()) is Outcome.REJECT:
                    forbidden |= 1 << value_index
                elif common_outcome is Outcome.REJECT:
                    common_outcome, common_variables = outcome, variables.copy()
                elif outcome is not common_outcome:
                    raise ElementRead(index)  # an enclosing statement may end in the same way for all
                elif common_variables:
                    for name in [
                        name
                        for name, value in common_variables.items()
                        if variables.get(name, self) is not value
                    ]:
                        del common_variables[name]
            initial_variables = common_variables
        finally:
            self._assumed.clear()
            variables.clear()
            variables.update(initial_variables)
        self._forbidden[index] = forbidden
        return common_outcome

    def _call(self, callee: Any, positional: list[Any], keywords: Variables, accepted: bool) -> Outcome:
        """Return NEXT or REJECT."""
        if isinstance(callee, MethodType):
            callee, positional = callee.__func__, [callee.__self__, *positional]
        if self._call_depth == MAX_CALL_DEPTH or not _is_stateless([positional, keywords]):
            raise ProofFailure
        statements, arguments = _get_statements(callee), _get_signature(callee).bind(*positional, **keywords)
        arguments.apply_defaults()
        frame = Frame(_load_outer_variables(callee) | arguments.arguments, accepted)
        self._call_depth += 1
        try:
            outcome = self._split_cases(partial(self._run_block, statements, frame), frame.variables)
        finally:
            self._call_depth -= 1
        if outcome is Outcome.NEXT and accepted:  # `promising` may return None, which is an error
            raise ProofFailure
        return Outcome.REJECT if outcome is Outcome.REJECT else Outcome.NEXT

    def _run_block(self, statements: Sequence[ast.stmt], frame: Frame) -> Outcome:
        start = 0
        while start < len(statements):
            try:
                outcome, start = self._run_statement(statements[start], frame), start + 1
            except ElementRead:
                if self._assumed or isinstance(statements[start], ast.For | ast.While):
                    raise
                group = statements[start : start + _count_dependents(tuple(statements[start:]))]
                outcome = self._split_cases(partial(self._run_group, group, frame), frame.variables)
                start += len(group)
            if outcome is not Outcome.NEXT:
                return outcome
        return Outcome.NEXT

    def _run_group(self, statements: Sequence[ast.stmt], frame: Frame) -> Outcome:
        outcomes = (self._run_statement(statement, frame) for statement in statements)
        return next((outcome for outcome in outcomes if outcome is not Outcome.NEXT), Outcome.NEXT)

    def _run_statement(self, statement: ast.stmt, frame: Frame) -> Outcome:
        """If this raises `ElementRead`, `frame` is unchanged."""
        variables = frame.variables
        match statement:
            case ast.Return(None):
                raise ProofFailure
            case ast.Return(ast.expr() as value):
                is_rejected = self._require(value, frame.accepted, variables) is Outcome.REJECT
                return Outcome.REJECT if is_rejected else Outcome.ACCEPT
            case ast.If(test, [ast.Return(ast.Constant(bool(result)))], orelse) if result != frame.accepted:
                if self._require(test, False, variables) is Outcome.REJECT:
                    return Outcome.REJECT
                return self._run_atomically(orelse, frame)
            case ast.If(test, body, orelse):
                return self._run_atomically(body if _evaluate(test, variables) else orelse, frame)
            case ast.For() | ast.While():
                return self._run_loop(statement, frame)
            case ast.Continue():
                return Outcome.CONTINUE
            case ast.Break():
                return Outcome.BREAK
            case ast.AugAssign(ast.Name(name)) if type(variables[name]) not in SCALAR_TYPES:
                raise ProofFailure
            case (
                ast.Assign()
                | ast.AugAssign()
                | ast.AnnAssign()
                | ast.FunctionDef()
                | ast.Expr()
                | ast.Assert()
            ):
                exec(_compile(statement), variables)
                if not all(_is_stateless(variables[name]) for name in _list_stored_names(statement)):
                    raise ProofFailure
            case ast.Pass():
                pass
            case _:
                raise ProofFailure
        return Outcome.NEXT

    def _run_atomically(self, statements: Sequence[ast.stmt], frame: Frame) -> Outcome:
        initial_variables = frame.variables.copy()
        try:
            return self._run_block(statements, frame)
        except ElementRead:
            frame.variables.clear()
            frame.variables.update(initial_variables)
            raise

    def _run_loop(self, loop: ast.For | ast.While, frame: Frame) -> Outcome:
        variables = frame.variables

        def run_iteration(item: Any) -> Outcome:
            if isinstance(loop, ast.For):
                self._bind(loop.target, item, variables)
            elif not _evaluate(loop.test, variables):
                return Outcome.BREAK
            outcome = self._run_block(loop.body, frame)
            return Outcome.NEXT if outcome is Outcome.CONTINUE else outcome

        if loop.orelse and isinstance(loop, ast.While):
            raise ProofFailure
        is_for = isinstance(loop, ast.For)
        for item in (
            self._list_items(loop.iter, variables) if isinstance(loop, ast.For) else range(MAX_ITERATIONS)
        ):
            if (outcome := self._split_cases(partial(run_iteration, item), variables)) is not Outcome.NEXT:
                return Outcome.NEXT if outcome is Outcome.BREAK else outcome
        if not is_for:
            raise ProofFailure
        return self._run_block(loop.orelse, frame)

    def _require(self, node: ast.expr, expected: bool, variables: Variables) -> Outcome:
        """Forbid the values for which the truth of `node` is not `expected`. Return NEXT or REJECT."""
        if self._assumed:
            return _test(node, expected, variables)
        try:
            return _test(node, expected, variables)
        except ElementRead:
            pass
        try:
            outcome = self._decompose(node, expected, variables)
        except ElementRead:
            outcome = None
        return outcome or self._split_cases(partial(_test, node, expected, variables), variables)

    def _decompose(self, node: ast.expr, expected: bool, variables: Variables) -> Outcome | None:
        """Require each conjunct of `node`, or return None if it is no conjunction."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._require(operand, not expected, variables)
            case ast.BoolOp(operator, operands) if isinstance(operator, ast.And) == expected:
                return _conjoin(self._require(operand, expected, variables) for operand in operands)
            case ast.BoolOp(_, [*guards, last]):
                if any(bool(_evaluate(guard, variables)) == expected for guard in guards):
                    return Outcome.NEXT
                return self._require(last, expected, variables)
            case ast.IfExp(test, body, orelse):
                return self._require(body if _evaluate(test, variables) else orelse, expected, variables)
            case ast.Compare(left, [ast.NotIn() | ast.In() as operator], [right]):
                value, path = _evaluate(left, variables), _evaluate(right, variables)
                if type(path) is SymbolicPath and isinstance(operator, ast.NotIn) == expected:
                    tests = (partial(_test_difference, value, path, index) for index in range(len(path)))
                    return _conjoin(self._split_cases(test, {}) for test in tests)
            case ast.Call(function, arguments, keywords):
                callee = _evaluate(function, variables)
                if callee is (all if expected else any):
                    if isinstance(argument := arguments[0], ast.GeneratorExp | ast.ListComp):
                        return self._require_each(argument, expected, variables)
                elif isinstance(callee, FunctionType | MethodType) and not isgeneratorfunction(callee):
                    positional_arguments = [_evaluate(argument, variables) for argument in arguments]
                    keyword_values = {
                        str(keyword.arg): _evaluate(keyword.value, variables) for keyword in keywords
                    }
                    return self._call(callee, positional_arguments, keyword_values, expected)
        return None

    def _require_each(
        self, node: ast.GeneratorExp | ast.ListComp, expected: bool, variables: Variables
    ) -> Outcome:
        def run_clause(depth: int, item: Any, is_dry_run: bool) -> Outcome:
            self._bind((clause := node.generators[depth]).target, item, variables)
            if not all(_evaluate(condition, variables) for condition in clause.ifs):
                return Outcome.NEXT
            if depth + 1 < len(node.generators):
                return run_loop(depth + 1, is_dry_run)
            if is_dry_run:
                _evaluate(node.elt, variables)
                return Outcome.NEXT
            return self._require(node.elt, expected, variables)

        def run_case(item: Any) -> Outcome:
            """The same as `run_clause` for a comprehension with one `for`, in a single evaluation."""
            variables[ITEM_NAME] = (self._resolve(item),)
            for value in eval(case_code, variables):
                return _compare_truth(value, expected)
            return Outcome.NEXT

        def run_loop(depth: int, is_dry_run: bool) -> Outcome:
            for item in self._list_items(node.generators[depth].iter, variables):
                action = partial(run_clause, depth, item, is_dry_run)
                is_simple = len(node.generators) == 1 and not is_dry_run
                if (
                    self._split_cases(action, {}, partial(run_case, item) if is_simple else None)
                    is Outcome.REJECT
                ):
                    return Outcome.REJECT
            return Outcome.NEXT

        case_code = _compile_single_iteration(node)
        variables = variables.copy()  # a comprehension has its own scope
        if isinstance(node, ast.ListComp):  # it evaluates every element, so any may raise
            run_loop(0, is_dry_run=True)
        return run_loop(0, is_dry_run=False)

    def _list_items(self, node: ast.expr, variables: Variables) -> list[Any]:
        """Return the items of an iterable, with an `Element` for each element of the path."""
        if isinstance(node, ast.Call) and (callee := _evaluate(node.func, variables)) in (
            enumerate,
            zip,
            reversed,
            list,
        ):
            iterable_count = len(node.args) if callee is zip else 1
            iterables = [self._list_items(argument, variables) for argument in node.args[:iterable_count]]
            extra_arguments = [_evaluate(argument, variables) for argument in node.args[iterable_count:]]
            keywords = {str(keyword.arg): _evaluate(keyword.value, variables) for keyword in node.keywords}
            with suppress(ElementRead):  # raise where the search would, as for `reversed` of an iterator
                _evaluate(node, variables)
            return list(callee(*iterables, *extra_arguments, **keywords))
        if type(iterable := _evaluate(node, variables)) is SymbolicPath:
            return list(map(Element, iterable.indexes))
        items = list(islice(iterable, MAX_ITERATIONS + 1))
        if len(items) > MAX_ITERATIONS or not _is_stateless(items):
            raise ProofFailure
        return items

    def _bind(self, target: ast.expr, item: Any, variables: Variables) -> None:
        if isinstance(target, ast.Name):
            variables[target.id] = self._resolve(item)
        elif isinstance(target, ast.Tuple | ast.List):
            for element, value in zip(
                target.elts, item if type(item) is tuple else self._resolve(item), strict=True
            ):
                self._bind(element, value, variables)
        else:
            raise ProofFailure

    def _resolve(self, item: Any) -> Any:
        if type(item) is Element:
            return self._path[item.position]
        return tuple([self._resolve(field) for field in item]) if type(item) is tuple else item


def _conjoin(outcomes: Iterator[Outcome]) -> Outcome:
    return Outcome.REJECT if Outcome.REJECT in outcomes else Outcome.NEXT


def _test(node: ast.expr, expected: bool, variables: Variables) -> Outcome:
    return _compare_truth(_evaluate(node, variables), expected)


def _compare_truth(value: Any, expected: bool) -> Outcome:
    if value is None and expected:  # it may be the result of `promising`
        raise ProofFailure
    return Outcome.NEXT if bool(value) == expected else Outcome.REJECT


def _test_difference(value: Any, path: SymbolicPath, index: int) -> Outcome:
    return Outcome.REJECT if value in [path[index]] else Outcome.NEXT


def _evaluate(node: ast.expr, variables: Variables) -> Any:
    return eval(_compile(node), variables)


@cache
def _compile(node: ast.expr | ast.stmt) -> CodeType:
    if isinstance(node, ast.expr):
        return compile(ast.Expression(node), "<proof>", "eval")
    return compile(ast.Module([node], []), "<proof>", "exec")


@cache
def _compile_single_iteration(node: ast.GeneratorExp | ast.ListComp) -> CodeType:
    """Return the code of `node` as a list, with the variable `ITEM_NAME` in place of its first iterable."""
    clause = copy.replace(node.generators[0], iter=ast.copy_location(ast.Name(ITEM_NAME), node))
    return _compile(ast.copy_location(ast.ListComp(node.elt, [clause]), node))


_get_signature = cache(partial(signature, follow_wrapped=False))


@cache
def _get_statements(function: FunctionType) -> list[ast.stmt]:
    """The interpreter can restore variables between cases, but neither objects nor a `:=` or `nonlocal`."""
    definition = find_definition(function)
    statements = get_body(definition)
    nodes = (node for statement in statements for node in ast.walk(statement))
    if any(list_mutations(definition)) or any(
        isinstance(node, ast.NamedExpr | ast.Nonlocal) for node in nodes
    ):
        raise ProofFailure
    return statements


def _load_outer_variables(function: FunctionType) -> Variables:
    """Without built-ins of its own, a deleted variable cannot resolve to one."""
    code, namespace = function.__code__, function.__globals__
    variables = {
        name: namespace[name] if name in namespace else vars(builtins)[name]
        for name in list_global_names(code)
    }
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    return variables | {name: cell.cell_contents for name, cell in cells} | {"__builtins__": {}}


@cache
def _list_stored_names(statement: ast.stmt) -> list[str]:
    """Return the variables that `statement` binds, other than those of comprehensions and functions in it."""
    if isinstance(statement, ast.FunctionDef):
        return [statement.name]
    nodes = list(ast.walk(statement))
    inner_targets = {
        descendant
        for node in nodes
        if isinstance(node, ast.comprehension)
        for descendant in ast.walk(node.target)
    }
    return [
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in inner_targets
    ]


@cache
def _count_dependents(statements: tuple[ast.stmt, ...]) -> int:
    """Return the length of the shortest prefix after which no statement uses a variable that it binds."""
    count, names = 1, set(_list_stored_names(statements[0]))
    for index, statement in enumerate(statements[1:], 1):
        if any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(statement)):
            names.update(
                name for statement in statements[count : index + 1] for name in _list_stored_names(statement)
            )
            count = index + 1
    return count


def _is_stateless(value: Any) -> bool:
    """An iterator would be consumed by the first case that reads it."""
    if type(value) in (list, tuple, set, frozenset, dict, Counter):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return SCALAR_TYPES.issuperset(map(type, items)) or all(map(_is_stateless, items))
    return not isinstance(value, Iterator)
