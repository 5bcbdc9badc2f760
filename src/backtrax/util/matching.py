"""Bipartite matching on bitmasks."""

from collections import deque
from collections.abc import Sequence


def has_complete_matching(masks: Sequence[int]) -> bool:
    """Return whether each of `masks` can be assigned one of its set bits, with no bit used twice.

    It searches breadth-first for an augmenting path from each mask.
    """
    owners: dict[int, int] = {}  # by value
    matched_values, free_values = [-1] * len(masks), -1
    for root in range(len(masks)):
        parents, visited_mask, queue = {root: -1}, 0, deque([root])
        while queue and not masks[queue[0]] & free_values:
            index = queue.popleft()
            while unvisited_mask := masks[index] & ~visited_mask:
                visited_mask |= 1 << (value := unvisited_mask.bit_length() - 1)
                parents[owners[value]] = index
                queue.append(owners[value])
        if not queue:
            return False
        index, value = queue[0], (masks[queue[0]] & free_values).bit_length() - 1
        free_values ^= 1 << value
        while index >= 0:
            owners[value] = index
            matched_values[index], value, index = value, matched_values[index], parents[index]
    return True
