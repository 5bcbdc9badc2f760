"""The checker of each problem. To add one, add a module and a line to `CHECKER_FACTORIES`.

A factory is called as `factory(arguments, expected_form, context, **options)`. `arguments` follow the problem
name on the command line, `expected_form` is the value of `--expect`, and an option such as `--size 4` goes
to the keyword-only parameter of that name.
"""

from collections.abc import Callable, Sequence
from typing import BinaryIO, Protocol, runtime_checkable

from backtrax.checker.program import Program
from backtrax.checker.verdict import Report
lazy from backtrax.checker.colouring import ColoringChecker
lazy from backtrax.checker.queens.checker import create_queens_checker
lazy from backtrax.checker.regions import RegionsChecker
lazy from backtrax.checker.sudoku import SudokuChecker


class Checker(Protocol):
    def check_answer(self, stream: BinaryIO | None) -> Report:
        """Check the answer in the seekable `stream` or, if `stream` is None, the puzzle itself."""


@runtime_checkable
class ProgramChecker(Protocol):
    def check_program(self, program: Program, sizes: Sequence[int] | None, input_template: str) -> Report:
        """Run `program` at each size n, with `input_template` as its input and n in place of `{n}`."""


# The lambdas defer each lazy import until its checker is requested.
CHECKER_FACTORIES: dict[str, Callable[[], Callable[..., Checker]]] = {
    "colouring": lambda: ColoringChecker,
    "queens": lambda: create_queens_checker,
    "regions": lambda: RegionsChecker,
    "sudoku": lambda: SudokuChecker,
}


def get_checker_factory(problem_name: str) -> Callable[..., Checker]:
    if (name := problem_name.lower().replace("coloring", "colouring")) not in CHECKER_FACTORIES:
        raise ValueError(
            f"no checker for {problem_name!r}: expected one of {', '.join(CHECKER_FACTORIES)}."
            " For a program that solves another problem, use `backtrax test`"
        )
    return CHECKER_FACTORIES[name]()
