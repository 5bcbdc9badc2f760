"""Static types. A type is a union of kinds; the containers that can meet in one variable share a `Node`."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from backtrax.compiler.runtime import layout

ELEMENT, VALUE, FACTORY = "element", "value", "factory"
"""Keys of `Node.slots`. The others are tuple positions, and attribute names after a dot."""


class Node:
    """A union-find class of containers, with the types of their contents."""

    __slots__ = ("is_ordered", "parent", "slots")

    def __init__(self) -> None:
        self.parent = self
        self.slots: dict[Hashable, Type] = {}
        self.is_ordered = False
        """Whether the iteration order of these sets can be observed."""

    def find(self) -> Node:
        node = self
        while node.parent is not node:
            node = node.parent
        self.parent = node
        return node


class Type(NamedTuple):
    kinds: int = 0
    node: Node | None = None
    targets: frozenset[int] = frozenset()
    """The functions that the value can be, and the classes that it can be an instance of."""

    def restrict(self, kinds: int) -> Type:
        return Type(self.kinds & kinds, self.node, self.targets)


EMPTY = Type()
"""The type of an expression that has no value, as far as inference has come."""


class TypeLattice:
    """Widens types, and notes whether that changed anything."""

    def __init__(self) -> None:
        self.has_changed = False

    def join(self, first: Type, second: Type) -> Type:
        if first.node and second.node:
            self._unify(first.node.find(), second.node.find())
        return Type(first.kinds | second.kinds, first.node or second.node, first.targets | second.targets)

    def _unify(self, first: Node, second: Node) -> None:
        if first is not second:
            self.has_changed = True
            second.parent = first
            first.is_ordered |= second.is_ordered
            for key, slot_type in second.slots.items():
                self.widen(first, key, slot_type)

    def widen(self, node: Node | None, key: Hashable, added: Type) -> None:
        if node:
            self.join(node.find().slots.get(key, EMPTY), added)  # may merge `node` into another
            slots = node.find().slots
            previous_type = slots.get(key, EMPTY)
            slots[key] = self.join(previous_type, added)
            self.has_changed |= slots[key] != previous_type

    def read(self, node: Node | None, key: Hashable) -> Type:
        """Return the type at `key`. A tuple position is also an `ELEMENT`, and the reverse."""
        slots = node.find().slots if node else {}
        result = slots.get(key, EMPTY)
        if isinstance(key, int):
            return self.join(result, slots.get(ELEMENT, EMPTY))
        if key == ELEMENT:
            for field_type in [
                field_type for position, field_type in slots.items() if isinstance(position, int)
            ]:
                result = self.join(result, field_type)
        return result

    def require_order(self, types: Iterable[Type]) -> None:
        """Make every set that is reachable from `types` keep CPython's hash table."""
        for reachable_type in walk_types(types):
            if (
                reachable_type.node
                and reachable_type.kinds & layout.ANY_SET
                and not reachable_type.node.find().is_ordered
            ):
                reachable_type.node.find().is_ordered = self.has_changed = True

    def is_ordered(self, node: Node) -> bool:
        """Return whether the sets of `node` need a complete table; a bitset cannot tell 1 from True."""
        return node.find().is_ordered or bool(self.read(node, ELEMENT).kinds & (layout.BOOL | layout.FLOAT))


def walk_types(types: Iterable[Type]) -> Iterator[Type]:
    """Yield `types` and the types of everything that they can contain, in a repeatable order."""
    pending_types = list(types)
    visited_types = set()
    for current_type in pending_types:
        yield current_type
        if current_type.node and (node := current_type.node.find()) not in visited_types:
            visited_types.add(node)
            pending_types += node.slots.values()
