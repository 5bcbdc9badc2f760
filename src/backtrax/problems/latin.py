"""An n by n square with each of 1 to n once in every row and column."""

from functools import partial

import backtrax as bt

MAX_SIDE = 100


def latin(n: int) -> bt.Model:
    n = bt.whole_number(n, "the side", 1, MAX_SIDE)
    model = bt.Model()
    rows = model.variables("cell", (n, n), range(1, n + 1))
    model.add(bt.all_different(line) for line in [*rows, *zip(*rows, strict=True)])
    model.show(rows)
    model.draw(bt.Picture(n, n, partial(bt.in_next_square, n)))
    model.describe(
        bt.Phrase(
            f"Fill the square so that each row and each column has each of 1 to {n} once.",
            ko=f"행과 열마다 1부터 {n}까지의 수가 한 번씩 나오도록 채웁니다.",
        )
    )
    return model
