"""A dot in each row and column of an n by n grid, no two pairs of dots the same step apart."""

from functools import partial

import backtrax as bt

MAX_SIDE = 32


def costas(n: int) -> bt.Model:
    n = bt.whole_number(n, "the side", 1, MAX_SIDE)
    model = bt.Model()
    columns = model.variables("row", n, range(n))
    model.add(bt.all_different(columns))
    # If two pairs are the same step apart, so are their upper dots and their lower dots. One of these two
    # steps spans less than half the rows, so longer steps need no constraint.
    for distance in range(1, (n + 1) // 2):
        model.add(bt.all_different(columns[row + distance] - columns[row] for row in range(n - distance)))
    model.show(columns)
    model.draw(bt.Picture(n, n, partial(bt.in_next_row, "●")))
    model.describe(
        bt.Phrase(
            "Place one dot in each row and column, so that no two pairs of dots have the same offset.",
            ko="어느 두 쌍도 간격이 같지 않도록 행과 열마다 점을 하나씩 놓습니다.",
        )
    )
    return model
