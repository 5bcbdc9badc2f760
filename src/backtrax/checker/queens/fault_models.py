"""Infers the cause of wrong N-Queens answers from the answers alone, for saved answers and any language.

A fault model is a solver with one typical bug. Its cause is reported only if it reproduces the answers.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from functools import partial
from itertools import combinations, islice, pairwise, product
from typing import NamedTuple

from backtrax.checker.boards.answer import Answer, Board, Square, iterate_queens, make_board
from backtrax.checker.queens import causes
from backtrax.checker.verdict import Cause, Form

SIZES = range(3, 13)
"""Below n = 3, a flat list cannot be distinguished from a matrix or a coordinate pair."""

MAX_NODES = 300_000
MAX_QUEENS = 50_000
SIGNIFICANT_COUNTS = {Form.COUNT: 20, Form.ALL: 3, Form.ONE: 2}
"""With this many solutions, a single wrong answer is unlikely to match a fault model by chance."""

type AttackRule = Callable[[int, int], bool]
"""Whether a queen attacks the square at a (row, column) offset."""

type Nodes = Iterator[Board | None]
"""A solver yields each solution, and None for every other node, so that its caller can limit the search."""


class FaultModel(NamedTuple):
    cause: Cause
    solve: Callable[[int], Nodes]
    unassigned_rows: int = 0
    """The number of last rows that hold arbitrary values in the program's boards."""


def _is_attack(row_offset: int, column_offset: int) -> bool:
    return column_offset == 0 or abs(column_offset) == row_offset


def _solve(
    n: int, is_attack: AttackRule = _is_attack, skipped_rows: int = 0, checked_rows: int | None = None
) -> Nodes:
    attacked_columns = [
        [
            {other_column for other_column in range(n) if is_attack(offset, other_column - column)}
            for column in range(n)
        ]
        for offset in range(n + 1)
    ]

    def dfs(path: tuple[int, ...]) -> Nodes:
        yield path if len(path) == n - skipped_rows else None
        if len(path) < n - skipped_rows:
            attacked = {
                *attacked_columns[len(path) - row][column] for row, column in enumerate(path[:checked_rows])
            }
            yield from (*dfs((*path, column)) for column in range(n) if column not in attacked)

    return dfs(())


def _solve_with_stale_sets(n: int, stale_slopes: tuple[int, ...]) -> Nodes:
    """Mark the occupied lines, and never unmark those whose slope is in `stale_slopes`."""
    occupied_lines: set[tuple[int, int]] = set()

    def dfs(path: tuple[int, ...]) -> Nodes:
        yield path if len(path) == n else None
        for column in range(n if len(path) < n else 0):
            lines = {(slope, column - slope * len(path)) for slope in (0, 1, -1)}
            if occupied_lines.isdisjoint(lines):
                occupied_lines.update(lines)
                yield from dfs((*path, column))
                occupied_lines.difference_update(line for line in lines if line[0] not in stale_slopes)

    return dfs(())


def _solve_with_stale_grid(n: int, is_attack: AttackRule) -> Nodes:
    """Never clear a square of the grid."""
    queens: set[Square] = set()

    def dfs(row: int) -> Nodes:
        yield make_board(sorted(queens), n) if row == n else None
        for column in range(n if row < n else 0):
            if not any(is_attack(row - r, column - c) for r, c in queens):
                queens.add((row, column))
                yield from dfs(row + 1)

    return dfs(0)


def _solve_doubling_half(n: int, includes_middle: bool) -> Nodes:
    for board in _solve(n):
        if board is None:
            yield None
        elif board[0] in range((n + includes_middle) // 2):
            yield board
            yield tuple(n - 1 - column for _, column in iterate_queens(board))


WRONG_RULES: list[tuple[Cause, AttackRule]] = [
    (causes.NO_DIAGONALS, lambda rows, columns: columns == 0),
    (causes.ONE_DIAGONAL, lambda rows, columns: columns in (0, rows)),
    (causes.ONE_DIAGONAL, lambda rows, columns: columns in (0, -rows)),
    (causes.NO_COLUMNS, lambda rows, columns: abs(columns) == rows),
    (causes.PREVIOUS_ROW, lambda rows, columns: rows == 1 and abs(columns) <= 1),
    (causes.PREVIOUS_ROW, lambda rows, columns: columns == 0 or abs(columns) == rows == 1),
]
GRID_SCANS: list[AttackRule] = [
    lambda rows, columns: rows > 0 and _is_attack(rows, columns),
    lambda rows, columns: rows >= 0 and _is_attack(rows, columns),
    _is_attack,
    lambda rows, columns: _is_attack(abs(rows), columns),
    lambda rows, columns: rows == 0 or _is_attack(abs(rows), columns),
]
FAULT_MODELS = [
    *(FaultModel(cause, partial(_solve, is_attack=rule)) for cause, rule in WRONG_RULES),
    FaultModel(causes.FIRST_ROW, partial(_solve, checked_rows=1)),
    *(
        FaultModel(causes.NOT_UNDONE, partial(_solve_with_stale_sets, stale_slopes=slopes))
        for size in (1, 2, 3)
        for slopes in combinations((0, 1, -1), size)
    ),
    *(FaultModel(causes.NOT_UNDONE, partial(_solve_with_stale_grid, is_attack=rule)) for rule in GRID_SCANS),
    FaultModel(causes.ROW_EARLY, partial(_solve, skipped_rows=1), unassigned_rows=1),
    *(
        FaultModel(causes.HALF_DOUBLED, partial(_solve_doubling_half, includes_middle=flag))
        for flag in (False, True)
    ),
    FaultModel(causes.FIRST_ONLY, lambda n: islice(filter(None, _solve(n)), 1)),
]


def match_fault_models(
    answers: Mapping[int, Answer], wrong_sizes: Set[int], form: Form
) -> tuple[list[Cause], list[int]]:
    """Return the causes that reproduce every answer, and the sizes at which they were compared."""
    # A correct answer at n = 3 may come from a special case in the program.
    sizes = [n for n in SIZES if n in answers and (n > 3 or n in wrong_sizes)]
    answers = {n: answers[n] for n in sizes if sum(map(len, answers[n].boards)) <= MAX_QUEENS}
    counts = {
        n: answer.count or 0 if form == Form.COUNT else len(answer.boards) for n, answer in answers.items()
    }
    if form == Form.ALL and (aliased_sizes := _find_aliased_sizes(answers)):
        return [causes.NO_COPY], aliased_sizes
    if len(answers) > 1 and all(_has_accumulated_queens(answers[n], n) for n in answers if n in wrong_sizes):
        return [causes.NOT_UNDONE] * bool(wrong_sizes & answers.keys()), list(answers)
    matches: dict[Cause, list[int]] = {}
    for model in FAULT_MODELS:
        if model.cause not in matches:
            sizes = _find_matching_sizes(model, answers, counts, form)
            wrong_counts = [counts[n] for n in sizes if n in wrong_sizes]
            # Finding no solution at any size is no evidence, since many faults have that effect.
            is_repeated = len(wrong_counts) > 1 and any(counts[n] for n in sizes)
            if is_repeated or max(wrong_counts, default=0) >= SIGNIFICANT_COUNTS[form]:
                matches[model.cause] = sizes
    return list(matches), min(matches.values(), key=len, default=[])


def _has_accumulated_queens(answer: Answer, n: int) -> bool:
    """Return whether the boards have extra queens, and each contains all queens of the previous board."""
    queens = [set(iterate_queens(tuple(board))) for board in answer.boards]
    return bool(queens) and len(queens[-1]) > n and all(first <= second for first, second in pairwise(queens))


def _find_aliased_sizes(answers: Mapping[int, Answer]) -> list[int]:
    """Return the sizes of `answers` if each has the expected number of boards and they are all equal."""
    for n, answer in answers.items():
        if len(set(map(tuple, answer.boards))) > 1 or len(answer.boards) != sum(map(bool, _solve(n))):
            return []
    return list(answers) if any(len(answer.boards) > 2 for answer in answers.values()) else []


def _find_matching_sizes(
    model: FaultModel, answers: Mapping[int, Answer], counts: Mapping[int, int], form: Form
) -> list[int]:
    """Return the sizes that `model` solves within `MAX_NODES`, or [] if it differs from any answer."""
    sizes = []
    for n, answer in answers.items():
        nodes, limit = model.solve(n), 1 if form == Form.ONE else min(counts[n], MAX_NODES) + 1
        boards = list(islice(filter(None, islice(nodes, MAX_NODES)), limit))
        if len(boards) < limit and any(True for _ in nodes):
            break
        if len(boards) != counts[n] or not (form == Form.COUNT or _are_equivalent(boards, answer, n, model)):
            return []
        sizes.append(n)
    return sizes


def _are_equivalent(boards: list[Board], answer: Answer, n: int, model: FaultModel) -> bool:
    """Compare as multisets. The boards of `answer` may be transposed, mirrored or 1-based."""
    expected = Counter(frozenset(iterate_queens(board)) for board in boards)
    actual = [list(iterate_queens(tuple(board))) for board in answer.boards]
    row_limit = n - model.unassigned_rows

    def transform(queens: list[Square], transposes: bool, mirrors: bool, base: int) -> frozenset[Square]:
        squares = ((c - base, r) if transposes else (r, c - base) for r, c in queens)
        return frozenset(
            (r, n - 1 - c if mirrors else c) for r, c in squares if r < row_limit or row_limit == n
        )

    variants = product((False, True), (False, True), (0, 1))
    return any(Counter(transform(queens, *variant) for queens in actual) == expected for variant in variants)
