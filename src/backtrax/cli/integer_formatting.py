"""Formats millions of integers with NumPy, four digits at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

CHUNK_SIZE = 1 << 15  # fits in the CPU cache
BASE = 10_000


def format_integers(numbers: Sequence[int], offset: int, separator: str) -> Iterator[str]:
    """Yield `separator.join(str(number + offset) ...)` in chunks. Each sum is from 0 to 10**9 - 1."""
    padded_digits = np.array([b"%04d" % group for group in range(BASE)]).view(np.uint32)
    # NUL bytes fill unused positions, and are deleted at the end.
    unpadded_digits = np.array([b"%d" % group for group in range(BASE)], "S4").view(np.uint32)
    lowest_group, higher_group = (
        np.concatenate([unpadded_digits, padded_digits]),
        np.concatenate([unpadded_digits, padded_digits]),
    )
    higher_group[0] = 0
    separator_word = np.array([separator.encode()], "S4").view(np.uint32)
    for start in range(0, len(numbers), CHUNK_SIZE):
        remaining_values = np.asarray(numbers[start : start + CHUNK_SIZE], np.intc) + np.intc(offset)
        group_count = -(-len(str(remaining_values.max())) // 4)
        digit_groups = np.empty((len(remaining_values), 1 + group_count), np.uint32)
        digit_groups[:, 0] = separator_word
        for index in range(group_count, 0, -1):
            quotient, table = remaining_values // BASE, lowest_group if index == group_count else higher_group
            digit_groups[:, index] = table[remaining_values - BASE * (quotient - (quotient > 0))]
            remaining_values = quotient
        text = digit_groups.tobytes().translate(None, b"\0").decode()
        yield text if start else text[len(separator) :]
