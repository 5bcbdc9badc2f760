"""The shortest ruler of n marks, no two pairs of them the same distance apart."""

from itertools import combinations, count

import backtrax as bt

MAX_MARKS, MAX_LENGTH = 30, 10_000


def golomb(n: int, length: int | None = None) -> bt.Model:
    """Model the rulers of that `length`, or else all that are no longer than the greedy one."""
    n = bt.whole_number(n, "the number of marks", 1, MAX_MARKS)
    max_length = (
        _build_greedy_ruler(n)[-1] if length is None else bt.whole_number(length, "the length", 0, MAX_LENGTH)
    )

    model = bt.Model()
    marks = [model.variable(f"mark[{i}]", range(max_length + 1) if i else [0]) for i in range(n)]
    distances = {(i, j): marks[j] - marks[i] for i, j in combinations(range(n), 2)}
    model.add(bt.all_different(distances))
    model.add(distance >= _compute_min_span(j - i) for (i, j), distance in distances.items())
    if length is None:
        model.minimize(marks[-1])
    else:
        model.add(marks[-1] == length)
    model.show(marks)
    model.describe(
        bt.Phrase(
            f"Place {n} marks on a ruler, so that no two pairs of marks are the same distance apart.",
            ko=f"어느 두 쌍도 거리가 같지 않도록 자에 눈금 {n}개를 새깁니다.",
        )
    )
    return model


def _compute_min_span(gap_count: int) -> int:
    """No two gaps are equal, so at best they are 1, 2, 3 and so on."""
    return gap_count * (gap_count + 1) // 2


def _build_greedy_ruler(n: int) -> list[int]:
    """Put each mark at the first position that repeats no distance."""
    marks = [0]
    while len(marks) < n:
        used_distances = {b - a for a, b in combinations(marks, 2)}
        marks.append(next(b for b in count(marks[-1] + 1) if used_distances.isdisjoint(b - a for a in marks)))
    return marks
