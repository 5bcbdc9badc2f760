"""The values of a FlatZinc model's output variables, as data or in the text that MiniZinc reads."""

from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import Any

from backtrax.formats.flatzinc import OutputItem
from backtrax.model.expression import Expression
from backtrax.model.solution import Solution

SOLUTION_SEPARATOR = "----------\n"
SEARCH_COMPLETE = "==========\n"
UNSATISFIABLE = "=====UNSATISFIABLE=====\n"
UNKNOWN = "=====UNKNOWN=====\n"


class OutputFormatter:
    def __init__(self, outputs: Sequence[OutputItem], convert_term: Callable[[Any], Expression]) -> None:
        self._outputs = [
            output._replace(
                value=list(map(convert_term, [output.value] if output.index_sets is None else output.value))
            )
            for output in outputs
        ]

    def build_result(self, solution: Solution) -> dict[str, Any]:
        """Return each output by name. An array of several dimensions is a nested list."""
        result = {}
        for output in self._outputs:
            values: list[Any] = _list_values(output, solution)
            for index_set in reversed(output.index_sets[1:]) if output.index_sets and values else ():
                values = list(map(list, batched(values, len(index_set), strict=True)))
            result[output.name] = values[0] if output.index_sets is None else values
        return result

    def format_solution(self, solution: Solution) -> str:
        lines = []
        for output in self._outputs:
            text = ", ".join(map(str, _list_values(output, solution))).lower()
            if output.index_sets is not None:
                ranges = "".join(
                    f"{index_set.start}..{index_set.stop - 1}, " for index_set in output.index_sets
                )
                text = f"array{len(output.index_sets)}d({ranges}[{text}])"
            lines.append(f"{output.name} = {text};\n")
        return "".join(lines) + SOLUTION_SEPARATOR


def format_status(is_complete: bool, solution_count: int) -> str:
    """Return the line that ends the output, which is empty if an incomplete search found solutions."""
    if solution_count:
        return SEARCH_COMPLETE if is_complete else ""
    return UNSATISFIABLE if is_complete else UNKNOWN


def format_statistics(statistics: Mapping[str, object]) -> str:
    lines = [f"%%%mzn-stat: {name}={value}\n" for name, value in statistics.items() if value is not None]
    return "".join(lines) + "%%%mzn-stat-end\n"


def _list_values(output: OutputItem, solution: Solution) -> list[int]:
    return list(map(bool if output.is_boolean else int, solution[output.value]))
