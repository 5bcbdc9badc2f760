"""An exact cover problem from a file in Knuth's DLX format."""

import backtrax as bt
from backtrax.formats.dlx import read_dlx


def exact_cover(file: str) -> bt.ExactCover:
    primary_items, secondary_items, options = read_dlx(file)
    return bt.ExactCover({**options}, secondary_items, primary_items)
