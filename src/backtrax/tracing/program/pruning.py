"""Finds the conditions that prune.

The targets of a search are its recursive calls, pushes and pops, and the statements that accept a solution.
An outcome of a condition prunes if it reaches only some of the targets that the other outcome reaches.
"""

import ast
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

from backtrax.tracing.program.discovery import SearchKind
from backtrax.tracing.program.structure import Expansion, Reachability, SearchStructure, Targets
from backtrax.tracing.program.syntax import (
    find_assigned_value,
    match_method_call,
    walk_scope,
)


class Guard(NamedTuple):
    """`test` prunes when its truth value is `truth`."""

    test: ast.expr
    truth: bool
    expansion: Expansion | None
    """The call or push that is skipped, or None if the current node itself is rejected."""

    is_dead_end: bool = False
    candidate: ast.expr | None = None
    """The candidate, if `test` filters a comprehension that runs before the loop of `expansion`."""


def find_guards(structure: SearchStructure, accepts: Collection[ast.stmt]) -> Iterator[Guard]:
    search = structure.search
    branches = Reachability(structure, [*search.expansions, *search.pops, *accepts]).branches
    for statement, (if_true, if_false) in branches.items():
        if statement in accepts or (
            structure.find_candidate_loop(statement) and structure.follows_expansion(statement)
        ):
            continue
        if structure.contains_expansion(statement.test):
            yield from _find_conjunct_guards(structure, statement.test)
        elif guard := _find_branch_guard(structure, statement, if_true, if_false):
            yield guard
    for expansion in search.expansions:
        yield from _find_filter_guards(structure, expansion)
    for node in structure.nodes if search.kind == SearchKind.PATH else ():
        match node:  # `while column < n and not is_safe(column): column += 1`
            case ast.While(test=test, body=[ast.AugAssign()]) if structure.precedes_expansion(node):
                yield Guard(
                    test.values[-1] if isinstance(test, ast.BoolOp) else test, True, search.expansions[0]
                )


def list_deciding_operands(test: ast.expr, truth: bool) -> Iterator[tuple[ast.expr, bool, ast.expr, bool]]:
    """Yield each operand and truth value that end `test` with `truth`, and the clause that explains it."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            yield from list_deciding_operands(operand, not truth)
        case ast.BoolOp(op=operator, values=operands) if isinstance(operator, ast.Or) == truth:
            for operand in operands:
                yield from list_deciding_operands(operand, truth)
        case ast.BoolOp(values=operands):
            for operand, operand_truth, _, _ in list_deciding_operands(operands[-1], truth):
                yield operand, operand_truth, test, truth
        case _:
            yield test, truth, test, truth


def _find_branch_guard(
    structure: SearchStructure, statement: ast.If, if_true: Targets, if_false: Targets
) -> Guard | None:
    if not (if_true < if_false or if_false < if_true):
        return None
    test, truth_value, expansions = statement.test, if_true < if_false, structure.search.expansions
    common_successors, skipped_expansions = (
        if_true & if_false,
        [node for node in expansions if node in if_true ^ if_false],
    )
    if loop := structure.find_candidate_loop(statement):
        loop_expansions = [node for node in expansions if node in walk_scope(loop)]
        return (
            None
            if common_successors
            else Guard(test, truth_value, (skipped_expansions or loop_expansions)[0])
        )
    is_path = structure.search.kind == SearchKind.PATH
    siblings = [node for node in expansions if structure.get_body(node) is structure.get_body(statement)]
    if (
        skipped_expansions
        and not any(map(structure.find_candidate_loop, skipped_expansions))
        and (skipped_expansions != siblings or is_path)
    ):
        return Guard(test, truth_value, skipped_expansions[0])
    if common_successors or is_path:
        return None
    return Guard(test, truth_value, None, is_dead_end=not skipped_expansions or structure.is_depth_test(test))


def _find_conjunct_guards(structure: SearchStructure, test: ast.expr) -> Iterator[Guard]:
    """Handle `if is_safe(column) and solve(row + 1):`."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        expansion = next(node for node in structure.search.expansions if node in walk_scope(test))
        for operand in takewhile(lambda operand: not structure.contains_expansion(operand), test.values):
            yield Guard(operand, False, expansion)


def _find_filter_guards(structure: SearchStructure, expansion: Expansion) -> Iterator[Guard]:
    """Handle the `if` clauses of the comprehension that generates the candidates of `expansion`."""
    loop = structure.find_candidate_loop(expansion)
    source: ast.AST | None = loop.iter if isinstance(loop, ast.For) else loop
    if loop is None and isinstance(expansion, ast.AugAssign):
        source = expansion.value
    elif loop is None and isinstance(expansion, ast.Call) and match_method_call(expansion, ["extend"]):
        source = expansion.args[0]
    while (
        isinstance(source, ast.Call)
        and ast.unparse(source.func) in ("reversed", "sorted", "list")
        and source.args
    ):
        source = source.args[0]
    if isinstance(source, ast.Name):
        source = find_assigned_value(structure.get_body(expansion), source.id)
    if isinstance(source, ast.ListComp | ast.SetComp | ast.GeneratorExp):
        candidate = None if source is loop else source.elt if loop else source.generators[-1].target
        for generator in source.generators:
            yield from (Guard(test, False, expansion, candidate=candidate) for test in generator.ifs)
