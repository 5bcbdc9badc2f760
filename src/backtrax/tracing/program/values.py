"""Evaluates expressions in a frame of the traced program without side effects, and formats values."""

import ast
import copy
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sized
from itertools import islice
from types import FrameType
from typing import Any

from backtrax.tracing.messages import sanitize_text
from backtrax.tracing.program.syntax import list_names

type Namespace = dict[str, Any]
type Evaluator = Callable[[Namespace], Any]

MAX_ELEMENTS = 100
MAX_VALUE_LENGTH = 400
CONTAINER_TYPES = (list, tuple, set, frozenset, dict, deque)
PURE_FUNCTIONS = frozenset(
    {"abs", "all", "any", "bin", "bool", "chr", "divmod", "enumerate", "float", "int", "len", "list", "max"}
    | {"min", "ord", "range", "reversed", "set", "sorted", "str", "sum", "tuple", "zip"}
)
PURE_METHODS = frozenset(
    {"bit_count", "bit_length", "count", "endswith", "fabs", "get", "index", "isalpha", "isdigit", "items"}
    | {"join", "keys", "lower", "startswith", "upper", "values"}
)


def is_pure(expression: ast.AST) -> bool:
    for node in ast.walk(expression):
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in PURE_FUNCTIONS:
                pass
            case ast.Call(func=ast.Attribute(attr=name)) if name in PURE_METHODS:
                pass
            case ast.Call() | ast.NamedExpr() | ast.Yield() | ast.YieldFrom() | ast.Await():
                return False
    return True


def compile_expression(expression: ast.expr) -> Evaluator:
    """Return an evaluator over the result of `read_namespace`. It raises if `expression` is not pure."""
    if isinstance(expression, ast.Name):
        return lambda namespace: namespace[expression.id]
    if not is_pure(expression):
        return _raise_impure
    tree = _SubscriptRewriter().visit(copy.deepcopy(expression))
    code = compile(ast.unparse(tree), "<expression>", "eval")
    return lambda namespace: eval(code, namespace)


def create_reader(expression: ast.expr) -> Callable[[FrameType], Any]:
    """Return a function that evaluates `expression` in a frame."""
    if isinstance(expression, ast.Name):
        name = expression.id
        return lambda frame: values[name] if name in (values := frame.f_locals) else frame.f_globals[name]
    names, evaluate = list_names(expression), compile_expression(expression)
    return lambda frame: evaluate(read_namespace(frame, names))


def read_namespace(frame: FrameType, names: list[str]) -> Namespace:
    """Return the values of `names` in `frame`. Iterators are omitted, because reading consumes them."""
    local_values, global_values = frame.f_locals, frame.f_globals
    namespace: Namespace = {"__get_item__": _get_item}
    for name in names:
        value = local_values[name] if name in local_values else global_values.get(name, namespace)
        if value is namespace or hasattr(type(value), "__next__"):
            continue
        # The program may define its own `max`, with side effects.
        namespace[name] = _raise_impure if name in PURE_FUNCTIONS and callable(value) else value
    return namespace


def format_value(value: Any, depth: int = 0) -> str:
    """Return a `repr` in bounded time. A large container shows its ends and its length."""
    if type(value) is int and value.bit_length() < 1000:
        return str(value)
    if isinstance(value, CONTAINER_TYPES) and value:
        last_element = next(reversed(value.values())) if isinstance(value, dict) else _get_last_element(value)
        if (
            len(value) * (len(last_element) if isinstance(last_element, CONTAINER_TYPES) else 1)
            > MAX_ELEMENTS
        ):
            return _abbreviate_container(value, depth)
    elif isinstance(value, str):
        value = value[:MAX_VALUE_LENGTH]
    elif vars(object)["__repr__"] is type(value).__repr__ or isinstance(value, Iterator) or callable(value):
        return _format_instance(value)
    try:
        # The `repr` of a `Counter` reorders its keys as the counts change.
        text = dict.__repr__(value) if isinstance(value, defaultdict | Counter) else repr(value)
    except Exception:  # a user-defined `__repr__`, or the digit limit of `int`
        return f"<{type(value).__name__}>"
    return (
        text
        if len(text) <= MAX_VALUE_LENGTH and text.isprintable()
        else sanitize_text(text, MAX_VALUE_LENGTH)
    )


def _format_instance(value: Any) -> str:
    """Identify an instance without a `repr` by its class and first scalar attribute: `<TreeNode val=3>`."""
    attributes = {} if callable(value) else getattr(value, "__dict__", {})
    fields = (
        f" {name}={format_value(field)}" for name, field in attributes.items() if type(field) in (int, str)
    )
    return f"<{getattr(value, '__name__', type(value).__name__)}{next(fields, '')}>"


def _get_last_element(container: Any) -> Any:
    return next(iter(container)) if isinstance(container, set | frozenset) else container[-1]


def _abbreviate_container(container: Any, depth: int) -> str:
    assert isinstance(container, Sized)
    if depth > 1:
        return "[...]"
    if isinstance(container, list | tuple | deque):
        return f"[..., {format_value(container[-1], depth + 1)}] ({len(container):,} items)"
    elements = ", ".join(format_value(element, depth + 1) for element in islice(container, 3))  # type: ignore[call-overload]
    return f"{{{elements}, ...}} ({len(container):,} items)"


def _get_item(container: Any, key: Any) -> Any:
    """Like `container[key]`, but never inserts into a `defaultdict`."""
    if hasattr(container, "default_factory") and key not in container:
        raise KeyError(key)
    return container[key]


def _raise_impure(*arguments: object) -> Any:
    raise ValueError("the expression may have side effects")


class _SubscriptRewriter(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if any(isinstance(child, ast.Slice) for child in ast.walk(node.slice)):
            return node
        return ast.Call(ast.Name("__get_item__"), [node.value, node.slice])


def get_truth(value: Any) -> bool:
    """Like `bool`, but true for an array, whose truth value is ambiguous."""
    try:
        return bool(value)
    except Exception:
        return True
