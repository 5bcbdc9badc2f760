"""What the passes over a program have found so far, and the IR of the current pass."""

from collections.abc import Hashable
from typing import Any

from backtrax.compiler.errors import UnsupportedError
from backtrax.compiler.interface import Interface
from backtrax.compiler.ir import Module
from backtrax.compiler.lattice import ELEMENT, Node, walk_types
from backtrax.compiler.lowering.values import Scope
from backtrax.compiler.runtime import layout
from backtrax.compiler.snapshot import Snapshot
from backtrax.compiler.source import Definition, get_bindings
from backtrax.compiler.targets import Builtin, Target
from backtrax.compiler.translator import Linker


class Function:
    """One LLVM function, `i64 (ptr state, i64 depth, i64 environment, i64 parameter, ...)`.

    `depth` is the number of frames that CPython's recursion limit still allows.
    """

    def __init__(self, key: int, definition: Definition, parent: Scope) -> None:
        self.key = key
        self.definition = definition
        self.parent = parent
        self.bindings = get_bindings(definition)
        self.types = Node()
        """The type of each parameter, at its name after a dot, and of the `RESULT`."""
        self.symbol = f"@f{key}"
        self.name = getattr(definition, "name", "<lambda>")
        self.is_named = not parent.is_library and not self.name.startswith("<")
        self.is_recursive = False
        self.is_being_lowered = False


class Program:
    """If not `writes_back`, the caller will discard the final state and the result.

    If `is_wide`, integer arithmetic overflows into wide integers, which makes all of it slower.
    """

    def __init__(self, snapshot: Snapshot, writes_back: bool, is_wide: bool) -> None:
        self.is_wide = is_wide
        self.snapshot = snapshot
        self.writes_back = writes_back
        self.lattice = snapshot.lattice
        self.targets: list[Target | Function] = list(snapshot.targets)
        self.functions: dict[int, Function] = {}
        """By the key of their scope."""
        self.variable_types = Node()
        self.captured_names: dict[int, list[str]] = {}
        self.assigned_variables: set[int] = set()
        self.attributes: list[str] = []
        self.has_handlers = False
        self._constants: dict[str, tuple[int, Any]] = {}
        self._host_functions: dict[str, int] = {}
        self._keys_by_identity: dict[Hashable, int] = {}
        self._nodes: dict[int, Node] = {}
        self.start_pass()

    def start_pass(self) -> None:
        self.module = Module()
        self.linker = Linker(self.module)
        self.lowered: set[Function] = set()
        self.errors: list[UnsupportedError] = []
        self.lattice.has_changed = False

    def get_key(self, identity: Hashable) -> int:
        return self._keys_by_identity.setdefault(identity, len(self._keys_by_identity))

    def get_node(self, key: int) -> Node:
        return self._nodes.get(key) or self._nodes.setdefault(key, Node())

    def get_constant_index(self, constant: Any) -> int:
        """Return the index of `constant` among the global variables, which it follows."""
        index = len(self.snapshot.variables) + len(self._constants)
        return self._constants.setdefault(repr(constant), (index, constant))[0]

    def get_attribute_index(self, name: str) -> int:
        if name not in self.attributes:
            self.attributes.append(name)
            self.lattice.has_changed = True
        return self.attributes.index(name)

    def get_host_function_number(self, name: str) -> int:
        return self._host_functions.setdefault(
            name, layout.FIRST_PROGRAM_HOST_FUNCTION + len(self._host_functions)
        )

    def get_target_index(self, target: Target | Function) -> int:
        for index, known_target in enumerate(self.targets):
            if type(known_target) is type(target) and known_target == target:
                return index
        self.targets.append(target)
        return len(self.targets) - 1

    def create_interface(self) -> Interface:
        return Interface(
            [constant for _, constant in self._constants.values()],
            self.attributes,
            sorted(self.assigned_variables),
            [
                index
                for node, index in self.snapshot.node_indexes.items()
                if not self.lattice.is_ordered(node)
            ],
            {index: target.name for index, target in enumerate(self.targets) if isinstance(target, Builtin)},
            list(self._host_functions),
            list(dict.fromkeys(function.name for function in self.functions.values() if function.is_named)),
            self.has_handlers,
            self._depends_on_hash_seed(),
        )

    def _depends_on_hash_seed(self) -> bool:
        nodes = {node.find() for node in (*self._nodes.values(), *self.snapshot.node_indexes)}
        elements = [self.lattice.read(node, ELEMENT) for node in nodes if node.is_ordered]
        return any(element.kinds & layout.STRING for element in walk_types(elements))

    def render(self) -> str:
        """Return the IR of the last pass."""
        self.linker.link([])
        return self.module.render()
