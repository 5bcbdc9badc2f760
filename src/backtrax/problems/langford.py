"""Two each of 1 to n in a row, with k numbers between the two copies of k."""

from functools import partial

import backtrax as bt

MAX_PAIRS = 200


def langford(n: int) -> bt.Model:
    n = bt.whole_number(n, "the number of pairs", 1, MAX_PAIRS)
    model = bt.Model()
    first_positions = {k: model.variable(f"first[{k}]", range(2 * n - k - 1)) for k in range(n, 0, -1)}
    second_positions = {k: first_positions[k] + (k + 1) for k in first_positions}
    positions = [*first_positions.values(), *second_positions.values()]
    model.add(bt.all_different(positions))
    if n % 4 in (1, 2):
        # The positions have a known sum. For these n it has the wrong parity, which ends the search at
        # once. For the others it would only slow the search.
        model.add(bt.sum(positions) == sum(range(2 * n)))
    model.show(partial(_build_sequence, first_positions))
    model.describe(
        bt.Phrase(
            f"Arrange two each of 1 to {n}, with k numbers between the two k. "
            "first[k] is the index of the first.",
            ko=f"1부터 {n}까지 두 개씩을, 두 k 사이에 수가 k개 오도록 놓습니다. "
            "first[k]는 앞쪽 k의 위치입니다.",
        )
    )
    return model


def _build_sequence(first: dict[int, bt.Variable], solution: bt.Solution) -> list[int]:
    sequence = [0] * 2 * len(first)
    for k, position in solution[first].items():
        sequence[position] = sequence[position + k + 1] = k
    return sequence
