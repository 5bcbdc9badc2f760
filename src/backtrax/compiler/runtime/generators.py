"""Resuming generators."""

from backtrax.compiler.runtime.intrinsics import call_address, inline, state
from backtrax.compiler.runtime.layout import DELETED_WORD, UNBOUND_WORD, Generator, Value

DELEGATING = DELETED_WORD
"""What the code of a generator returns to have `state.delegate` run in its place until that is exhausted."""


@inline
def resume_generator(generator: Generator, depth: int) -> Value:
    """Return the next item, or the unbound marker. `depth` is what the recursion limit still allows."""
    while True:
        active_generator = generator.innermost if generator.delegation_count else generator
        item = Value(
            call_address(active_generator.target, depth - generator.delegation_count, active_generator)
        )
        if item == DELEGATING:
            state.delegate.outer = active_generator
            generator.innermost = state.delegate
            generator.delegation_count += 1
        elif item == UNBOUND_WORD and generator.delegation_count:
            generator.innermost = active_generator.outer
            generator.delegation_count -= 1
        else:
            return item
