"""The numbers from 1 in an n by n square, with one sum along every row, column and diagonal."""

from functools import partial

import backtrax as bt

MAX_SIDE = 20


def magic(n: int) -> bt.Model:
    n = bt.whole_number(n, "the side", 1, MAX_SIDE)
    model = bt.Model()
    rows = model.variables("cell", (n, n), range(1, n * n + 1))
    diagonals = [rows[i][i] for i in range(n)], [rows[i][n - 1 - i] for i in range(n)]
    model.add(bt.all_different(rows))
    model.add(bt.sum(line) == n * (n * n + 1) // 2 for line in [*diagonals, *rows, *zip(*rows, strict=True)])
    model.show(rows)
    model.draw(bt.Picture(n, n, partial(bt.in_next_square, n)))
    model.describe(
        bt.Phrase(
            f"Use each of 1 to {n * n} once, so that all rows, columns and diagonals have the same sum.",
            ko=f"행, 열, 대각선의 합이 모두 같도록 1부터 {n * n}까지의 수를 한 번씩 채웁니다.",
        )
    )
    return model
