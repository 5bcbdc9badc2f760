"""A solver interface for CPMpy. CPMpy's names and signatures are kept, as its tools depend on them."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from importlib import import_module, metadata
from itertools import islice
from time import monotonic
from typing import Any, Self

import numpy as np
from cpmpy import SolverLookup
from cpmpy.expressions.core import BoolVal
from cpmpy.expressions.core import Expression as CpmpyExpression
from cpmpy.expressions.globalconstraints import DirectConstraint
from cpmpy.expressions.utils import flatlist, is_any_list
from cpmpy.expressions.variables import NegBoolView, _NumVarImpl
from cpmpy.solvers.solver_interface import ExitStatus, SolverInterface, SolverStatus
from cpmpy.transformations.decompose_global import decompose_in_tree, decompose_objective
from cpmpy.transformations.get_variables import get_variables
from cpmpy.transformations.negation import push_down_negation, push_down_negation_objective
from cpmpy.transformations.normalize import toplevel_list
from cpmpy.transformations.safening import no_partial_functions, safen_objective

from backtrax.api.search import solutions, solve
from backtrax.core.monitor import Timeout
from backtrax.frontends.nodes import (
    Clause,
    ConstantElement,
    InSet,
    WeightedSum,
    build_conjunction,
    build_extremum,
    build_product,
    divide_toward_zero,
)
from backtrax.model.constraints import all_different, table
from backtrax.model.expression import Comparison, Constant, Expression, Not, Variable, as_expression
from backtrax.model.global_constraints import Element, circuit, inverse, lex_less_equal, regular
from backtrax.model.model import Model
from backtrax.model.scheduling import Cumulative, Interval, NoOverlap
from backtrax.model.solution import Solution

SOLVER_NAME = "backtrax"
MAX_INLINED_DEPTH = 40

type Terms = Sequence[Expression]


def _build_element(members: Terms, index: Expression) -> Expression:
    constants = [member.constant for member in members if isinstance(member, Constant)]
    return ConstantElement(constants, index) if len(constants) == len(members) else Element(members, index)


def _build_schedule(is_cumulative: bool, is_optional: bool, *arguments: Any) -> Expression:
    """The arguments are starts and durations, then any ends, any demands and capacity, and any presences."""
    starts, durations, *other_arguments = arguments
    presences = other_arguments.pop() if is_optional else [Constant(True)] * len(starts)
    resource = [other_arguments.pop(-2), other_arguments.pop()] if is_cumulative else []
    intervals, conditions = [], []
    for index, (start, duration, is_present) in enumerate(zip(starts, durations, presences, strict=True)):
        if other_arguments:
            conditions.append(Clause([other_arguments[0][index] == start + duration], [is_present]))
        # An interval of duration 0 may lie within another.
        is_active = is_present if is_cumulative else is_present & (duration != 0)
        intervals.append(Interval(repr(start), start, duration, start + duration, is_active))
    return build_conjunction(
        Cumulative(intervals, *resource) if resource else NoOverlap(intervals), *conditions
    )


_OPERATORS: dict[str, Callable[..., Expression]] = {
    **{symbol: partial(Comparison, symbol) for symbol in ("==", "!=", "<", "<=", ">", ">=")},
    "and": build_conjunction,
    "or": lambda *conditions: Clause(conditions, []),
    "->": lambda condition, consequence: ~condition | consequence,
    "not": partial(Not, "~"),
    "sum": lambda *terms: WeightedSum([1] * len(terms), terms),
    "wsum": lambda weights, terms: WeightedSum([weight.constant for weight in weights], terms),
    "sub": lambda a, b: a - b,
    "-": lambda a: -a,
}
_GLOBALS: dict[str, Callable[..., Expression]] = {
    "abs": abs,
    "alldifferent": lambda *terms: all_different(terms),
    "circuit": lambda *successors: circuit(successors),
    "cumulative": partial(_build_schedule, True, False),
    "cumulative_optional": partial(_build_schedule, True, True),
    "div": partial(divide_toward_zero, "//"),
    "element": _build_element,
    "indomain": lambda term, members: InSet(term, sorted({member.constant for member in members})),
    "inverse": inverse,
    "lex_less": lambda left, right: lex_less_equal([*left, 1], [*right, 0]),
    "lex_lesseq": lex_less_equal,
    "max": partial(build_extremum, True),
    "min": partial(build_extremum, False),
    "mod": partial(divide_toward_zero, "%"),
    "mul": build_product,
    "no_overlap": partial(_build_schedule, False, False),
    "no_overlap_optional": partial(_build_schedule, False, True),
    "regular": regular,
    "table": table,
}
_DATA_CONSTRAINTS = ("regular", "table")  # only their first argument holds expressions


class CPM_backtrax(SolverInterface):  # type: ignore[misc]
    """Builds a `bt.Model`. Other arguments of `solve` and `solveAll` go to `bt.solve` and `bt.solutions`."""

    supported_global_constraints = frozenset(_GLOBALS)
    supported_reified_global_constraints = frozenset(_GLOBALS) - {"alldifferent", "table"}

    def __init__(self, cpm_model: Any = None, subsolver: str | None = None) -> None:
        self._model, self._variable_count = Model(), 0
        self._objective: Expression | None = None
        self._hint: dict[Variable, int] = {}
        self._refuted_assumptions: list[Any] | None = None
        super().__init__(SOLVER_NAME, cpm_model, subsolver)

    @staticmethod
    def supported() -> bool:
        return True

    @classmethod
    def version(cls) -> str:
        return metadata.version("backtrax")

    @property
    def native_model(self) -> Model:
        return self._model

    def solver_var(self, cpm_var: Any) -> Any:
        if not isinstance(cpm_var, _NumVarImpl):
            return cpm_var
        if isinstance(cpm_var, NegBoolView):
            return ~self.solver_var(~cpm_var)
        if cpm_var.name not in self._varmap:
            self._varmap[cpm_var.name] = self._create_variable(cpm_var, cpm_var.name)
        return self._varmap[cpm_var.name]

    def transform(self, cpm_expr: Any) -> list[Any]:
        """Make partial functions total where they are nested, and decompose the unsupported globals."""
        constraints = push_down_negation(no_partial_functions(toplevel_list(cpm_expr)))
        supported_constraints = self.supported_global_constraints, self.supported_reified_global_constraints
        return list(
            toplevel_list(decompose_in_tree(constraints, *supported_constraints, csemap=self._csemap))
        )

    def add(self, cpm_expr: Any) -> Self:
        get_variables(cpm_expr, collect=self.user_vars)
        self._post_constraints(cpm_expr)
        return self

    __add__ = add

    def objective(self, expr: Any, minimize: bool = True) -> None:
        get_variables(expr, collect=self.user_vars)
        objective, safety_constraints = safen_objective(expr)
        supported_constraints = self.supported_global_constraints, self.supported_reified_global_constraints
        objective, definitions = decompose_objective(
            push_down_negation_objective(objective), *supported_constraints, csemap=self._csemap
        )
        self._post_constraints([*safety_constraints, *definitions])
        self._objective = self._convert_expression(objective)
        (self._model.minimize if minimize else self._model.maximize)(self._objective)

    def has_objective(self) -> bool:
        return self._objective is not None

    def solution_hint(self, cpm_vars: Any, vals: Any) -> None:
        self._hint = {}
        for cpm_var, value in zip(flatlist(cpm_vars), flatlist(vals), strict=True):
            if isinstance(cpm_var, NegBoolView):
                cpm_var, value = ~cpm_var, not value
            if int(value) in (variable := self.solver_var(cpm_var)).domain:
                self._hint[variable] = int(value)

    def solve(
        self,
        time_limit: float | None = None,
        assumptions: Iterable[Any] | None = None,
        display: Any = None,
        **options: Any,
    ) -> bool:
        """Return whether a solution was found. `display` is shown for each improving solution."""
        start_time, literals = self._start_search(time_limit), list(assumptions or ())
        get_variables(literals, collect=self.user_vars)
        self.solver_vars(self.user_vars)
        if display is not None:
            options["on_solution"] = partial(self._show_solution, display)
        try:
            solution = solve(self._assume_literals(literals), timeout=time_limit, hint=self._hint, **options)
            status = ExitStatus.OPTIMAL if self.has_objective() else ExitStatus.FEASIBLE
            status = ExitStatus.UNSATISFIABLE if solution is None else status
        except Timeout as timeout:
            solution = timeout.best
            status = ExitStatus.UNKNOWN if solution is None else ExitStatus.FEASIBLE
        if status is ExitStatus.UNSATISFIABLE and assumptions is not None:
            self._refuted_assumptions = literals
        self._store_solution(solution, None if solution is None else solution.objective)
        self._finish_search(status, start_time)
        return solution is not None

    def solveAll(
        self,
        display: Any = None,
        time_limit: float | None = None,
        solution_limit: int | None = None,
        call_from_model: bool = False,
        **options: Any,
    ) -> int:
        """Return the number of solutions, or of optimal solutions if there is an objective."""
        start_time, solution_count = self._start_search(time_limit), 0
        projected_variables, optimum = (
            self.solver_vars(sorted(self.user_vars, key=lambda variable: variable.name)),
            None,
        )
        model = copy(self._model)
        self._store_solution(None, None)
        try:
            if self._objective is not None:
                best_solution = solve(model, timeout=time_limit, hint=self._hint, **options)
                model.add(
                    Constant(False) if best_solution is None else self._objective == best_solution.objective
                )
                optimum = None if best_solution is None else best_solution.objective
            timeout = time_limit and max(time_limit - (monotonic() - start_time), 0)
            for solution in islice(
                solutions(model, over=projected_variables, timeout=timeout, **options), solution_limit
            ):
                solution_count += 1
                self._store_solution(solution, optimum)
                self.print_display(display)
            is_complete = solution_count != solution_limit
        except Timeout:
            is_complete = False
        if solution_count:
            self._finish_search(ExitStatus.OPTIMAL if is_complete else ExitStatus.FEASIBLE, start_time)
        else:
            self._finish_search(ExitStatus.UNSATISFIABLE if is_complete else ExitStatus.UNKNOWN, start_time)
        return solution_count

    def get_core(self) -> list[Any]:
        """Return a minimal unsatisfiable subset of the assumptions of the last call of `solve`."""
        if self._refuted_assumptions is None:
            raise ValueError("get_core needs a call of solve(assumptions=...) that proved unsatisfiability")
        core = list(self._refuted_assumptions)
        for index in reversed(range(len(core))):
            model = self._assume_literals(core[:index] + core[index + 1 :])
            model.minimize(0)
            if solve(model) is None:
                del core[index]
        return core

    def _assume_literals(self, literals: Sequence[Any]) -> Model:
        conditions = self._convert_expression(literals)
        model = copy(self._model)
        model.add(conditions)
        return model

    def _post_constraints(self, constraints: Any) -> None:
        for constraint in self.transform(constraints):
            if isinstance(
                constraint, DirectConstraint
            ):  # it names a function of the package, such as "where"
                self._model.add(constraint.callSolver(self, import_module("backtrax")))
            else:
                self._model.add(self._convert_expression(constraint))

    def _convert_expression(self, source: Any) -> Any:
        if isinstance(source, _NumVarImpl):
            return self.solver_var(source)
        if is_any_list(source):
            return list(map(self._convert_expression, source))
        if isinstance(source, BoolVal | np.bool_):
            return Constant(bool(source))
        if not isinstance(source, CpmpyExpression):
            return as_expression(source)
        if (build := _OPERATORS.get(source.name) or _GLOBALS.get(source.name)) is None:
            raise NotImplementedError(f"the CPMpy expression {source.name!r} is not supported")
        converted_count = 1 if source.name in _DATA_CONSTRAINTS else len(source.args)
        arguments = self._convert_expression(source.args[:converted_count])
        expression = build(*arguments, *source.args[converted_count:])
        if expression.depth <= MAX_INLINED_DEPTH:
            return expression
        variable = self._create_variable(source, "subexpression")
        self._model.add(variable == expression)
        return variable

    def _create_variable(self, source: Any, name: str) -> Variable:
        lower, upper = map(int, source.get_bounds())
        self._variable_count += 1
        return self._model.variable(f"{name}#{self._variable_count}", range(lower, upper + 1))

    def _start_search(self, time_limit: float | None) -> float:
        if time_limit is not None and time_limit <= 0:
            raise ValueError(f"time_limit must be positive, not {time_limit}")
        self.cpm_status, self._refuted_assumptions = SolverStatus(self.name), None
        return monotonic()

    def _finish_search(self, status: Any, start_time: float) -> None:
        self.cpm_status.exitstatus, self.cpm_status.solve_time = status, monotonic() - start_time

    def _store_solution(self, solution: Solution | None, objective: int | None) -> None:
        self.objective_value_ = None if objective is None else int(objective)
        for cpm_var in self.user_vars:
            convert = bool if cpm_var.is_bool() else int
            cpm_var._value = None if solution is None else convert(solution[self.solver_var(cpm_var)])

    def _show_solution(self, display: Any, solution: Solution) -> None:
        self._store_solution(solution, solution.objective)
        self.print_display(display)


def register_solver() -> None:
    """Make `solver="backtrax"` work in CPMpy, which has no plug-in mechanism. Its default stays the same."""
    if SOLVER_NAME not in dict(solvers := SolverLookup.base_solvers()):
        SolverLookup.base_solvers = staticmethod(lambda: [*solvers, (SOLVER_NAME, CPM_backtrax)])
