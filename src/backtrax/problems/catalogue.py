"""The registry of the problems that the command knows by name.

To add a problem, add a module to this package and its line to `ENTRIES`. `backtrax problems` prints the first
line of the module's docstring.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple


class CatalogueEntry(NamedTuple):
    module_name: str
    factory_name: str
    """A function or class that takes the command's arguments. Its keyword-only parameters are options."""
    example: str

    def load_factory(self) -> Callable[..., Any]:
        factory: Callable[..., Any] = getattr(
            import_module(f"{__package__}.{self.module_name}"), self.factory_name
        )
        return factory

    def load_summary(self) -> str:
        return (import_module(f"{__package__}.{self.module_name}").__doc__ or "").partition("\n")[0]


ENTRIES = {
    "colouring": CatalogueEntry("colouring.problem", "colouring", "graph.col"),
    "combinations": CatalogueEntry("combinations", "Combinations", "5 3"),
    "costas": CatalogueEntry("costas", "costas", "8"),
    "cryptarithm": CatalogueEntry("cryptarithm", "cryptarithm", "SEND+MORE=MONEY"),
    "exact-cover": CatalogueEntry("dlx", "exact_cover", "problem.dlx"),
    "golomb": CatalogueEntry("golomb", "golomb", "8"),
    "hamiltonian-cycle": CatalogueEntry("hamiltonian_cycle", "hamiltonian_cycle", "graph.col"),
    "knapsack": CatalogueEntry("knapsack", "knapsack", "16 2:40 5:30 10:50 5:10"),
    "knights-tour": CatalogueEntry("knights_tour", "KnightsTour", "8"),
    "langford": CatalogueEntry("langford", "langford", "8"),
    "latin": CatalogueEntry("latin", "latin", "5"),
    "magic": CatalogueEntry("magic", "magic", "4"),
    "permutations": CatalogueEntry("permutations", "Permutations", "4"),
    "polyominoes": CatalogueEntry("polyominoes", "polyominoes", "6x10"),
    "queens": CatalogueEntry("queens.problem", "queens", "8"),
    "regions": CatalogueEntry("regions", "regions", "puzzle.txt"),
    "subset-sum": CatalogueEntry("subset_sum", "subset_sum", "21 5 6 10 11 16"),
    "sudoku": CatalogueEntry("sudoku", "sudoku", "...42...13....3."),
}


def find_entry(name: str) -> CatalogueEntry | None:
    return ENTRIES.get(name.lower().replace("_", "-").replace("coloring", "colouring"))
