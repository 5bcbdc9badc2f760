"""Backtracking search: as the textbook states it, and as fast as machine code."""

# Each name is imported on first use, so that a small job loads only what it needs.
lazy from backtrax.api.conflict import conflict
lazy from backtrax.api.each import count_each, instances, solve_each
lazy from backtrax.api.explain import draw, explain, trace
lazy from backtrax.api.search import count, estimate, solutions, solve
lazy from backtrax.compiler.decorator import jit
lazy from backtrax.core.monitor import Timeout
lazy from backtrax.core.phrase import Phrase
lazy from backtrax.core.picture import Mark, Picture, in_next_row, in_next_square
lazy from backtrax.core.problem import Levels, Offers, Problem
lazy from backtrax.formats.graph import graph_from
lazy from backtrax.formats.text import file_error, numbered_lines
lazy from backtrax.model.constraints import all_different, pairwise, table, where
lazy from backtrax.model.exact_cover import ExactCover
lazy from backtrax.model.expression import Expression, Variable
lazy from backtrax.model.functions import apply
lazy from backtrax.model.functions import max as max
lazy from backtrax.model.functions import min as min
lazy from backtrax.model.functions import sum as sum
lazy from backtrax.model.global_constraints import (
    cardinality,
    circuit,
    element,
    inverse,
    lex_less_equal,
    regular,
)
lazy from backtrax.model.model import Model
lazy from backtrax.model.scheduling import Interval, cumulative, no_overlap
lazy from backtrax.model.solution import Solution
lazy from backtrax.problems.colouring.problem import Colouring
lazy from backtrax.problems.queens.problem import Queens
lazy from backtrax.problems.regions import Regions
lazy from backtrax.problems.sudoku import Sudoku
lazy from backtrax.util.validation import whole_number

__version__ = "0.1.0"

# `max`, `min` and `sum` are left out, so that `from backtrax import *` hides no built-in.
__all__ = [
    "Colouring",
    "ExactCover",
    "Expression",
    "Interval",
    "Levels",
    "Mark",
    "Model",
    "Offers",
    "Phrase",
    "Picture",
    "Problem",
    "Queens",
    "Regions",
    "Solution",
    "Sudoku",
    "Timeout",
    "Variable",
    "all_different",
    "apply",
    "cardinality",
    "circuit",
    "conflict",
    "count",
    "count_each",
    "cumulative",
    "draw",
    "element",
    "estimate",
    "explain",
    "file_error",
    "graph_from",
    "in_next_row",
    "in_next_square",
    "instances",
    "inverse",
    "jit",
    "lex_less_equal",
    "no_overlap",
    "numbered_lines",
    "pairwise",
    "regular",
    "solutions",
    "solve",
    "solve_each",
    "table",
    "trace",
    "where",
    "whole_number",
]
