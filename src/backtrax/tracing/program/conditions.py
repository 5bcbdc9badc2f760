"""Explains why a condition had its truth value: the deciding subcondition, with its values."""

import ast
import copy
from collections.abc import Callable
from itertools import pairwise
from types import FrameType
from typing import Any, NamedTuple

from backtrax.tracing.program.syntax import (
    Function,
    SourceIndex,
    find_assigned_value,
    list_assignment_targets,
    list_names,
    parse_expression,
    walk_scope,
)
from backtrax.tracing.program.values import (
    Namespace,
    compile_expression,
    format_value,
    is_pure,
    read_namespace,
)

NEGATED_OPERATORS: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
}
NEGATED_OPERATORS |= {negated: operator for operator, negated in NEGATED_OPERATORS.items()}
INLINE_FUNCTIONS = ("abs", "min", "max")
"""Calls of these are shown with their arguments, and other pure calls as their result."""

PLACEHOLDER = "__value__"


class Reason(NamedTuple):
    condition: str
    truth: bool
    values: str
    """A true statement in terms of values, such as `abs(3 - 1) == 2 - 0`. Empty if unavailable."""

    line: int


type Explainer = Callable[[Namespace], Reason]


class Condition(NamedTuple):
    """A condition with a known truth value."""

    default_reason: Reason
    names: list[str]
    explainer: Explainer

    def explain(self, frame: FrameType) -> Reason:
        try:
            return self.explainer(read_namespace(frame, self.names))
        except Exception:  # an impure expression, or a value that is no longer available
            return self.default_reason


class ConditionCompiler:
    """Compiles conditions. For one that calls a predicate or reads a flag, the cause lies elsewhere.

    The recorder must then store the outcome of each of `return_conditions` and `flag_conditions`.
    """

    def __init__(self, index: SourceIndex) -> None:
        self._index = index
        self.outcomes: dict[object, tuple[bool, Reason | None]] = {}
        """The latest truth value and its reason, by predicate definition or flag name."""

        self.return_conditions: dict[Function, dict[bool, dict[ast.Return, Condition]]] = {}
        self.flag_conditions: dict[ast.stmt, tuple[str, Condition | None]] = {}
        self._names: list[str] = []

    def compile_condition(self, expression: ast.expr, truth: bool) -> Condition:
        while isinstance(expression, ast.UnaryOp) and isinstance(expression.op, ast.Not):
            expression, truth = expression.operand, not truth
        outer_names, self._names = self._names, list_names(expression)
        reason = Reason(ast.unparse(expression), truth, "", self._index.get_line_id(expression))
        explainer = self._compile(expression, truth, reason.line)
        names, self._names = self._names, outer_names
        return Condition(reason, names, explainer)

    def compile_result(self, statement: ast.Return, truth: bool) -> Condition | None:
        """Return the condition that makes `statement` return a value whose truth is `truth`."""
        match statement.value:
            case None:
                return None if truth else self._compile_cause(statement)
            case ast.Constant(value=value):
                return self._compile_cause(statement) if bool(value) == truth else None
            case ast.IfExp(test=test, orelse=ast.Constant(value=value)):
                return self.compile_condition(test, bool(value) != truth)
        return self.compile_condition(statement.value, truth)

    def _compile_cause(self, statement: ast.stmt) -> Condition | None:
        """Return the condition of the enclosing `if`, or of a preceding `if` that did not return."""
        parent, block = self._index.parents[statement], self._index.get_block(statement)
        if isinstance(parent, ast.If):
            return self.compile_condition(parent.test, block is parent.body)
        previous_statement = block[max(0, block.index(statement) - 1)]
        if isinstance(previous_statement, ast.If) and isinstance(previous_statement.body[-1], ast.Return):
            return self.compile_condition(previous_statement.test, False)
        return None

    def _compile(self, expression: ast.expr, truth: bool, line: int) -> Explainer:
        match expression:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._compile(operand, not truth, line)
            case ast.BoolOp(op=operator, values=operands) if isinstance(operator, ast.Or) == truth:
                return self._compile_first_match(operands, truth, line)
            case ast.BoolOp(values=operands):
                explainers = [self._compile(operand, truth, line) for operand in operands]
                text = ast.unparse(expression)
                return lambda names: Reason(
                    text, truth, " and ".join(e(names).values for e in explainers), line
                )
            case ast.Compare(left=left, ops=[_, _, *_] as operators, comparators=others) if not truth:
                pairs = zip(operators, pairwise([left, *others]), strict=True)
                return self._compile_first_match(
                    [ast.Compare(a, [op], [b]) for op, (a, b) in pairs], False, line
                )
            case ast.Call(
                func=ast.Name(id="all" | "any" as name), args=[ast.GeneratorExp() | ast.ListComp() as loop]
            ) if (name == "any") == truth and is_pure(loop):
                return self._compile_witness(loop, truth, line)
        fallback = _compile_leaf(expression, truth, line)
        if keys := self._register_cause(expression, truth):
            return lambda namespace: self._find_outcome(keys)[1] or fallback(namespace)
        if isinstance(expression, ast.Name) and expression in self._index.parents:
            value = find_assigned_value(self._index.get_scope(expression), expression.id)
            if isinstance(
                value, ast.BoolOp | ast.Compare | ast.Call | ast.UnaryOp
            ) and expression.id not in list_names(value):
                self._names += list_names(value)
                return self._compile(value, truth, self._index.get_line_id(value))
        return fallback

    def _compile_first_match(self, operands: list[Any], truth: bool, line: int) -> Explainer:
        """Explain the first of `operands` whose truth value is `truth`. The last needs no test."""
        *cases, (_, explain_last) = [(self._compile_test(o), self._compile(o, truth, line)) for o in operands]

        def explain(namespace: Namespace) -> Reason:
            for test, explain_operand in cases:
                if bool(test(namespace)) == truth:
                    return explain_operand(namespace)
            return explain_last(namespace)

        return explain

    def _compile_test(self, expression: ast.expr) -> Callable[[Namespace], object]:
        """Return a function that recovers the truth value of `expression` without calling a predicate."""
        if isinstance(expression, ast.UnaryOp) and isinstance(expression.op, ast.Not):
            test = self._compile_test(expression.operand)
            return lambda namespace: not test(namespace)
        if callees := self._index.get_callees(expression):
            return lambda namespace: self._find_outcome(callees)[0]
        return compile_expression(expression)

    def _compile_witness(self, loop: ast.GeneratorExp | ast.ListComp, truth: bool, line: int) -> Explainer:
        """Explain the first element that makes `any` true or `all` false."""
        variables = [name for generator in loop.generators for name in list_names(generator.target)]
        bindings = ", ".join(f"{name!r}: {name}" for name in variables)
        clauses = "".join(map(ast.unparse, loop.generators))
        source = f"({{{bindings}}} {clauses} if {'' if truth else 'not '}({ast.unparse(loop.elt)}))"
        find_witnesses, explain = (
            compile_expression(parse_expression(source)),
            self._compile(loop.elt, truth, line),
        )
        return lambda namespace: explain(namespace | next(find_witnesses(namespace)))

    def _find_outcome(self, keys: list[Any]) -> tuple[bool, Reason | None]:
        return next((self.outcomes[key] for key in keys if key in self.outcomes), (False, None))

    def _register_cause(self, expression: ast.expr, truth: bool) -> list[Any]:
        """For a predicate call or a flag, register its causes and return its keys in `outcomes`."""
        for callee in (callees := self._index.get_callees(expression)):
            if truth not in (by_truth := self.return_conditions.setdefault(callee, {})):
                by_truth[truth] = {}
                for statement in walk_scope(callee):
                    if isinstance(statement, ast.Return) and (
                        condition := self.compile_result(statement, truth)
                    ):
                        by_truth[truth][statement] = condition
        if not (isinstance(expression, ast.Name) and expression in self._index.parents):
            return callees
        assignments = [
            statement
            for statement in walk_scope(self._index.get_scope(expression))
            if isinstance(statement, ast.stmt)
            and expression.id in map(ast.unparse, list_assignment_targets(statement))
        ]
        constants = {
            s: s.value.value
            for s in assignments
            if isinstance(s, ast.Assign) and isinstance(s.value, ast.Constant)
        }
        causes = [statement for statement, value in constants.items() if bool(value) == truth]
        for statement in assignments if causes else ():
            if statement not in self.flag_conditions:
                self.flag_conditions[statement] = expression.id, None  # ends a cycle of flags
                self.flag_conditions[statement] = (
                    expression.id,
                    self._compile_cause(statement) if statement in causes else None,
                )
        return [expression.id] if causes else []


def _compile_leaf(expression: ast.expr, truth: bool, line: int) -> Explainer:
    text, template = ast.unparse(expression), copy.deepcopy(expression)
    is_comparison = isinstance(template, ast.Compare)
    if isinstance(template, ast.Compare) and not truth:
        template.ops = [NEGATED_OPERATORS[type(template.ops[0])]()]
    extractor = _OperandExtractor()
    pattern = ast.unparse(extractor.extract_operands(template)).replace("%", "%%").replace(PLACEHOLDER, "%s")
    if not is_comparison and is_pure(expression):
        pattern += " = %s"
        extractor.operands.append(expression)
    evaluate = compile_expression(ast.Tuple(extractor.operands))
    return lambda namespace: Reason(
        text, truth, pattern % tuple(map(format_value, evaluate(namespace))), line
    )


class _OperandExtractor(ast.NodeTransformer):
    """Replaces each variable, element, attribute and length by a placeholder, from left to right."""

    def __init__(self) -> None:
        self.operands: list[ast.expr] = []

    def extract_operands(self, root: ast.expr) -> Any:
        """At the root, `visited[i]` becomes `visited[2]`, since its value alone is uninformative."""
        if isinstance(root, ast.Subscript):
            return ast.Subscript(self.extract_operands(root.value), self.visit(root.slice))
        match root:
            case ast.Compare(left=ast.Subscript() as element, ops=[ast.Eq()], comparators=[ast.Constant()]):
                return ast.Compare(self.extract_operands(element), root.ops, root.comparators)
            case ast.Call(func=ast.Attribute(value=receiver, attr=name), args=[]) if is_pure(root):
                return ast.Call(ast.Attribute(self.visit(receiver), name))
            case ast.Call(func=ast.Attribute() as method, args=arguments):
                return ast.Call(method, list(map(self.visit, arguments)), root.keywords)
        return root if isinstance(root, ast.Name | ast.Attribute) else self.visit(root)

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(func=function) if ast.unparse(function) in INLINE_FUNCTIONS or not is_pure(node):
                node.args = list(map(self.visit, node.args))
                return node
            case (
                ast.Name()
                | ast.Subscript()
                | ast.Attribute()
                | ast.Call()
                | ast.GeneratorExp()
                | ast.ListComp()
            ):
                self.operands.append(node)
                return ast.Name(PLACEHOLDER)
        return self.generic_visit(node)
