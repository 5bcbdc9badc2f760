"""The contract between a compiled program and the session that runs it."""

from typing import Any, NamedTuple

ENTRY_NAME = "entry"
SYMBOL_PREFIX = "backtrax_"
"""That of the runtime's functions."""


class Interface(NamedTuple):
    """What a session must know of the machine code. It is cached with it, so it has only plain data."""

    constants: list[Any]
    attributes: list[str]
    assigned_variables: list[int]
    unordered_nodes: list[int]
    builtin_names: dict[int, str]
    """The names of the targets that are built-ins."""
    host_functions: list[str]
    """The names of the built-ins that CPython runs, in the order of their numbers."""
    function_names: list[str]
    has_handlers: bool
    depends_on_hash_seed: bool
    """Whether the order of some set can depend on the hashes of strings."""
