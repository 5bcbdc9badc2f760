"""The search step, which CPU vectors and GPU warps share.

A node at level k holds the 16-bit domains of its k unassigned variables, numbered 1 to k, and branches on
variable k. Each lane holds one node, as a list of words whose format the target defines. The last word,
the top word, holds variable k. A child's words are a prefix of its parent's.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from backtrax.codegen.builder import Value


class NodeFormat(Protocol):
    """Lane-wise operations on the words of a node at `level`."""

    def count_words(self, level: int) -> int: ...

    def pop_value(self, top_word: Value, level: int) -> tuple[Any, Value]:
        """Return one value of variable `level`, as an index for `look_up`, and `top_word` without it."""

    def look_up(self, table: Any, index: Any) -> Iterable[Value]:
        """Yield the words of the values that the indexed value supports in the lower variables."""

    def track_empty_domains(self, summary: Value | None, word: Value) -> Value:
        """Fold `word` into a summary of whether any domain is empty."""

    def are_nonempty(self, summary: Value | None, top_word: Value, level: int) -> Value: ...

    def unite_domains(self, lower_words: Value | None, top_word: Value, level: int) -> Value:
        """Given the OR of the lower words, return the union of all domains but that of variable `level`.

        The result has the position of variable `level` in its word.
        """

    def count_values(self, domain: Value) -> Value: ...


def build_children(
    node_format: NodeFormat,
    parent: Sequence[Value],
    level: int,
    supports: Iterable[Value],
    is_all_different: Value,
    on_lower_word: Callable[[int, Value], object] = lambda index, word: None,
) -> tuple[list[Value], Value]:
    """Forward-check `parent` against the `supports` of one value. Return the child, and if it is promising.

    If `is_all_different` (1 or 0 in every lane), Hall's condition applies too: the variables below the
    child's branching variable need at least as many values as there are of them. If they have exactly that
    many, the branching variable can take none of those.

    `on_lower_word` gets each of the child's words but the last as soon as it is final. A caller that stores
    it there keeps fewer registers live.
    """
    child: list[Value] = []
    lower_words = summary = None
    for index, (word, support) in enumerate(zip(parent, supports, strict=False)):
        child.append(word := word & support)
        if index < node_format.count_words(level - 1) - 1:
            lower_words = word if lower_words is None else lower_words | word
            summary = node_format.track_empty_domains(summary, word)
            on_lower_word(index, word)
    if level == 2:
        return child, node_format.are_nonempty(None, child[0], 1)
    union, required_count = (
        node_format.unite_domains(lower_words, child[-1], level - 1),
        is_all_different * (level - 2),
    )
    value_count = node_format.count_values(union)
    child[-1] = value_count.equals(required_count).select(child[-1] & ~union, child[-1])
    return child, (value_count >= required_count) & node_format.are_nonempty(summary, child[-1], level - 1)
