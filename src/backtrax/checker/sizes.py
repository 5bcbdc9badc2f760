"""Parsing and formatting lists of sizes, such as `4-8,12`."""

import re
from collections.abc import Sequence
from itertools import groupby

from backtrax.core.phrase import Phrase

MAX_SIZE_COUNT = 1000


def parse_sizes(text: str) -> list[int]:
    sizes: set[int] = set()
    for part in re.sub(r"\s*(-|\.\.)\s*", "-", text).replace(",", " ").split() or [""]:
        match = re.fullmatch(r"([0-9]+)(?:-([0-9]+))?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise ValueError(
                f"--sizes takes positive integers and ascending ranges, as in 4-8,12, not {text!r}"
            )
        sizes.update(range(int(match[1]), int(match[2] or match[1]) + 1)[: MAX_SIZE_COUNT + 1])
        if len(sizes) > MAX_SIZE_COUNT:
            raise ValueError(f"--sizes takes at most {MAX_SIZE_COUNT:,} sizes")
    return sorted(sizes)


def format_sizes(sizes: Sequence[int]) -> Phrase:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sizes), lambda pair: pair[1] - pair[0])]
    ranges = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    text = "n = " + ", ".join(ranges)
    return Phrase(text, ko=text.replace(" to ", "~"))
