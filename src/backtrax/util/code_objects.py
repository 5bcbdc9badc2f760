"""Traversal of CPython code objects."""

from collections.abc import Iterator
from types import CodeType


def iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and every function, class body and generator expression nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iterate_code_objects(constant)
