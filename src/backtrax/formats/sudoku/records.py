"""Which fields of a CSV record or a JSON value are puzzles, as opposed to solutions and metadata."""

import re
from collections.abc import Sequence, Set
from itertools import chain, permutations
from typing import Any

from backtrax.formats.sudoku.cells import (
    BLANKS,
    BOX_WIDTHS,
    CELL_CHARACTER,
    SIZES_BY_CELL_COUNT,
    TOKEN,
    split_cells,
)
from backtrax.formats.table import TOTAL_LABEL, find_columns
from backtrax.formats.text import FormatError

MIN_GRID_LENGTH = min(SIZES_BY_CELL_COUNT)
MAX_LABEL_LENGTH = 64  # a hash or a UUID; a longer field is a grid
PUZZLE_WORDS = "puzzle quiz quizzes question problem mission given clue unsolved 문제"
SOLUTION_WORDS = "solution answer solved result 정답 해답"
NO_SOLUTION = "no solution"


def select_grids(text: str, header: Sequence[str], is_answer: bool) -> list[str]:
    """Return the fields of the record `text` to read as whole grids. A row of cells has none."""
    tokens = TOKEN.findall(text)
    grids = [token for token in tokens if len(token) >= MIN_GRID_LENGTH and _is_grid(token)]
    if (
        not grids
        or TOTAL_LABEL.fullmatch(tokens[0])
        or len(grids) == len(tokens) == len(grids[0])
        or len(tokens[0]) == len("".join(tokens)) == 16
    ):
        return []  # the rows of one puzzle, or what may be one row of a 16x16
    grids = [grid for grid in grids if len(grid) > MAX_LABEL_LENGTH] or grids
    fields = [field.strip(' "') for field in re.split("[,;\t]", text)]
    named_fields = [fields[index] for index in _find_keys(header, is_answer) if len(fields) == len(header)]
    if len(named_fields) == 1 and named_fields[0] in grids:
        return named_fields
    unsolved_grids = [
        grid for grid in grids if re.search("[.*?_-]" if len(grid) > 200 else "[.*?_0Xx-]", grid)
    ]
    if is_answer:
        return [grid for grid in grids if grid not in unsolved_grids] or grids[-1:]
    if len(set(unsolved_grids)) == 2 and all(
        a in BLANKS or a == b for a, b in zip(*unsolved_grids[:2], strict=False)
    ):
        return unsolved_grids[:1]  # the second is a partial solution of the first
    return unsolved_grids or list(dict.fromkeys(grids))


def extract_records(value: Any, line: int, is_answer: bool, is_nested: bool = False) -> list[str]:
    """Return each puzzle in a JSON value as one line of text. Metadata gives none."""
    if isinstance(value, dict):
        keys, values = list(map(str, value)), list(value.values())
        if is_answer and value.get("solution", "") is None:
            return [NO_SOLUTION]
        non_solution_indexes = sorted(set(range(len(keys))).difference(find_columns(keys, SOLUTION_WORDS)))
        for indices in _find_keys(keys, is_answer), non_solution_indexes:
            groups = {keys[index]: extract_records(values[index], line, is_answer) for index in indices}
            if selected_group := _select_from_pair([group for group in groups.values() if group], is_answer):
                return selected_group
            names = [key for key, group in groups.items() if len(group) == 1 and not key[-1:].isdecimal()]
            has_solution = len({BLANKS.isdisjoint(split_cells(groups[key][0])) for key in names}) > 1
            if len(names) > 1 and (has_solution or not all(groups.values())):
                cause = f"the puzzle may be {names[0][:20]!r} or {names[1][:20]!r}"
                raise FormatError(line, f"{cause}: name the keys `puzzle` and `solution`")
            if any(groups.values()):
                return list(chain(*groups.values()))
        return []
    if isinstance(value, str):
        text = "".join(split_cells(value))
        is_puzzle = _is_grid(text) and (len(text) > MAX_LABEL_LENGTH or len(text) in SIZES_BY_CELL_COUNT)
        return [" ".join(value.split())] * is_puzzle
    if not isinstance(value, list | tuple):
        return []
    if cells := _flatten_grid(value):
        return [" ".join(cells)]
    is_record = is_nested or any(isinstance(item, int) for item in value)
    if is_record and any(isinstance(item, str) and _is_grid(item) for item in value):
        return [",".join(map(str, value))]
    elements = [
        [NO_SOLUTION] if is_answer and item is None else extract_records(item, line, is_answer, True)
        for item in value
    ]
    if any(elements) and not all(elements):
        raise FormatError(line, f"element {elements.index([]) + 1:,} of a list of puzzles is not a puzzle")
    return (is_nested and _select_from_pair(elements, is_answer)) or list(chain(*elements))


def _select_from_pair(groups: list[list[str]], is_answer: bool) -> list[str]:
    """If one of two `groups` holds the solutions of the other, return the one to read. Else return []."""
    for puzzles, solutions in permutations(groups) if len(groups) == 2 else ():
        if len(puzzles) == len(solutions) and all(
            is_completion(split_cells(puzzle), split_cells(solution), BLANKS)
            for puzzle, solution in zip(puzzles, solutions, strict=True)
        ):
            return solutions if is_answer else puzzles
    return []


def is_completion[Cell](puzzle: Sequence[Cell], grid: Sequence[Cell], blanks: Set[Cell]) -> bool:
    """Whether `grid` has no blank and keeps every clue of `puzzle`."""
    return (
        len(puzzle) == len(grid)
        and blanks.isdisjoint(grid)
        and not blanks.isdisjoint(puzzle)
        and all(clue in blanks or clue == cell for clue, cell in zip(puzzle, grid, strict=True))
    )


def _flatten_grid(items: Sequence[Any]) -> list[str]:
    """Return the cells of a flat list of cells or of a square list of rows, or else []."""
    if len(items) in BOX_WIDTHS:
        rows = [split_cells(item) if isinstance(item, str) else item for item in items]
        if all(isinstance(row, Sequence) and len(row) == len(items) for row in rows):
            items = [cell for row in rows for cell in row]
    if len(items) not in SIZES_BY_CELL_COUNT or any(isinstance(item, list | tuple | dict) for item in items):
        return []
    cells = [str(item or ".").strip().removesuffix(".0") or "." for item in items]
    return cells if max(map(len, cells)) <= 3 else []


def _find_keys(keys: Sequence[str], is_answer: bool) -> list[int]:
    solution_indices = find_columns(keys, SOLUTION_WORDS)
    if is_answer:
        return solution_indices
    return [index for index in find_columns(keys, PUZZLE_WORDS) if index not in solution_indices]


def _is_grid(field: str) -> bool:
    """Whether `field` is meant as a whole puzzle or solution, even if its length is wrong."""
    cell_count = len(CELL_CHARACTER.findall(field))
    if len(field) > MAX_LABEL_LENGTH:
        return 2 * cell_count > len(field) or (len(field) > 200 and bool(re.fullmatch(r"[\w.*?-]+", field)))
    return cell_count == len(field) and (len(field) == 16 or len(field) >= 30)
