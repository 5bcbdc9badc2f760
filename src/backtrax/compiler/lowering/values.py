"""Values at compile time, and the scopes that hold them. Only a `Boxed` value is a word at run time."""

from collections.abc import Callable
from typing import Any, NamedTuple

from backtrax.compiler.ir import Block
from backtrax.compiler.lattice import EMPTY, Node, Type
from backtrax.compiler.runtime import layout
from backtrax.compiler.source import Definition
from backtrax.compiler.targets import UserFunction

NOT_CONSTANT: Any = object()


class Value:
    type: Type
    constant: Any = NOT_CONSTANT

    @property
    def kinds(self) -> int:
        return self.type.kinds

    def is_only(self, kinds: int) -> bool:
        return self.type.kinds & ~kinds == 0


class Boxed(Value):
    def __init__(self, value_type: Type, word: str, constant: Any = NOT_CONSTANT) -> None:
        self.type = value_type
        self.word = word
        self.constant = constant

    def restrict(self, kinds: int) -> Boxed:
        return Boxed(self.type.restrict(kinds), self.word, self.constant)


class NewGenerator(Boxed):
    """The result of calling a generator function, before anything else refers to it."""


class Flag(Value):
    """A bool as an `i1`."""

    type = Type(layout.BOOL)

    def __init__(self, operand: str) -> None:
        self.operand = operand
        self.constant = {"true": True, "false": False}.get(operand, NOT_CONSTANT)


class Double(Value):
    type = Type(layout.FLOAT)

    def __init__(self, operand: str, constant: Any = NOT_CONSTANT) -> None:
        self.operand = operand
        self.constant = constant


class Fields(Value):
    """A tuple that is allocated, with the type `node`, only if it is stored."""

    def __init__(self, items: list[Value], node: Node) -> None:
        self.type = Type(layout.TUPLE, node)
        self.items = items
        if all(item.constant is not NOT_CONSTANT for item in items):
            self.constant = tuple(item.constant for item in items)


class Range(Value):
    """The bounds are untagged integers."""

    type = Type(layout.RANGE)

    def __init__(self, start: str, stop: str, step: str) -> None:
        self.bounds = start, stop, step


class PendingGenerator(Value):
    """A generator that has not started. A loop over it expands its body; anything else allocates it."""

    type = Type(layout.GENERATOR)

    def __init__(self, definition: Definition, parent: Scope, arguments: list[Value], site: int) -> None:
        self.definition = definition
        self.parent = parent
        self.arguments = arguments
        self.site = site
        name = getattr(definition, "name", "")
        self.view_name = name if parent.is_library and name in ("keys", "values", "items") else ""
        """The method, if this is really a view of the dict `arguments[0]`."""


class LibraryObject(Value):
    """A function or class of the prelude or the runtime, or a module of them."""

    type = Type(layout.FUNCTION)

    def __init__(self, value: Any) -> None:
        self.value = value


class StaticTarget(Value):
    """A built-in that the code names, with `receiver` if it is a bound method."""

    def __init__(self, target: int, node: Node | None = None, receiver: Value | None = None) -> None:
        self.type = Type(layout.FUNCTION, node, frozenset([target]))
        self.target = target
        self.receiver = receiver


NOTHING = Boxed(EMPTY, "0")
"""The value of code that cannot complete."""
NONE = Boxed(Type(layout.NONE), str(layout.NONE_WORD), None)


type Case = tuple[int, Callable[[Any], Value]]


class Arguments(NamedTuple):
    """`starred_arguments` is a sequence of further positional arguments, of unknown length."""

    positional: list[Value]
    keywords: dict[str, Value]
    starred_arguments: Value | None = None

    def prepend(self, receiver: Value) -> Arguments:
        return self._replace(positional=[receiver, *self.positional])


class Loop(NamedTuple):
    continue_block: Block
    break_block: Block


class Scope:
    """One activation of a function or a comprehension, whether it is expanded in place or not.

    `key` identifies it across passes. The outermost scope has no variables, only a `namespace`: a user's
    function, or the globals of a prelude module.
    """

    def __init__(self, key: int, parent: Scope | None, namespace: UserFunction | dict[str, Any]) -> None:
        self.key = key
        self.parent = parent
        self.namespace = namespace
        self.owner: object = None
        """The emitter of the function whose code this is part of."""
        self.global_names: set[str] = set()
        self.slots: dict[str, str] = {}
        self.aliases: dict[str, Value] = {}
        """The parameters of an expanded function that are never assigned."""
        self.environment = "0"
        """The record of the captured variables of the nearest scope that has any."""
        self.loops: list[Loop] = []
        self.on_return: Callable[[Value], None] | None = None
        self.on_yield: Callable[[Value], None] | None = None
        self.on_delegate: Callable[[NewGenerator], None] | None = None

    @property
    def is_library(self) -> bool:
        return isinstance(self.namespace, dict)
