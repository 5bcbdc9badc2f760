"""Translates a parsed FlatZinc model to a `Model`.

MiniZinc introduces a variable for each subexpression, and marks its constraint with `defines_var`. Small
definitions are substituted back, so that they cost no variable and no equation.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.formats.flatzinc import ConstraintItem, Declaration, FlatZincModel, read_flatzinc
from backtrax.formats.text import FilePath, FormatError, locate_errors
from backtrax.frontends.flatzinc.output import OutputFormatter
from backtrax.frontends.flatzinc.predicates import BOOL, BOOLS, INT, INTS, PREDICATES, SET, VAR, VARS, Type
from backtrax.frontends.flatzinc.search import SearchAnnotations
from backtrax.frontends.nodes import InSet, WeightedSum
from backtrax.model.expression import Comparison, Constant, Expression, Not, Variable, find_divisors
from backtrax.model.flat.arithmetic import linearize
from backtrax.model.flat.encoding import encode_domain
from backtrax.model.flat.linear import compute_bounds
from backtrax.model.flat.model import FlatModel, UnsupportedError
from backtrax.model.model import Model

DEFAULT_DOMAIN = range(-(2**31) + 1, 2**31)
MAX_INFERRED_SIZE = 10**15
MAX_INLINED_SIZE = 64  # leaves, counting a shared subexpression each time: this bounds evaluation time
MAX_INLINED_DEPTH = 40


class TranslatedModel(Model):
    """A model, with what FlatZinc states about it besides its constraints."""

    formatter: OutputFormatter
    is_optimization: bool
    is_maximization: bool
    unsupported_annotations: list[str]


class _ArgumentError(Exception):
    """An argument does not have the type of its parameter."""


def load_flatzinc(file: FilePath) -> TranslatedModel:
    source = read_flatzinc(file)
    with locate_errors(file):
        return translate_flatzinc(source)


def translate_flatzinc(source: FlatZincModel) -> TranslatedModel:
    """Raise `FormatError` for a constraint that is unsupported, or whose arguments do not fit it."""
    return _Translator(source).translate()


class _Translator:
    def __init__(self, source: FlatZincModel) -> None:
        self._source, self._model = source, TranslatedModel()
        self._output_names = dict(_iterate_output_names(source))
        self._search_annotations = SearchAnnotations(source.solve_annotations)
        self._required = {*self._output_names, *self._search_annotations.list_declarations()}  # never inlined
        self._variables: dict[Declaration, Variable] = {}
        self._definitions: dict[Declaration, ConstraintItem] = {}
        self._expressions: dict[Declaration, tuple[Expression, int]] = {}  # the expression and its size
        self._constants: dict[int, Constant] = {}
        self._pending: set[Declaration] = set()
        self._deferred_items: list[ConstraintItem] = []
        self._unbounded_names: list[str] = []
        self._size = 0
        self._converters: dict[Type, Callable[[Any], Any]] = {
            INT: lambda argument: _validate_type(argument, int),
            INTS: lambda argument: [
                _validate_type(element, int) for element in _validate_type(argument, list)
            ],
            SET: lambda argument: _validate_type(argument, range | tuple),
            VAR: self._convert_term,
            VARS: lambda argument: list(map(self._convert_term, _validate_type(argument, list))),
            BOOL: self._convert_boolean,
            BOOLS: lambda argument: list(map(self._convert_boolean, _validate_type(argument, list))),
        }

    def translate(self) -> TranslatedModel:
        source, model = self._source, self._model
        other_items = [item for item in source.constraints if not self._register_definition(item)]
        for declaration in source.variables:
            if declaration not in self._definitions:
                self._expressions[declaration] = self._create_variable(declaration), 1
        for declaration in self._definitions:
            self._convert_term(declaration)
        for item in other_items + self._deferred_items:
            self._post_item(item)
        if source.objective is not None:
            (model.minimize if source.goal == "minimize" else model.maximize)(self._convert_objective())
        self._describe_model()
        if self._unbounded_names:
            name, count = self._unbounded_names[0], len(self._unbounded_names)
            warnings.warn(
                f"{name}{f' and {count - 1} more have' if count > 1 else ' has'} no bounds: "
                f"only values from {DEFAULT_DOMAIN[0]:,} to {DEFAULT_DOMAIN[-1]:,} are searched",
                stacklevel=1,
            )
        return model

    def _describe_model(self) -> None:
        source, model = self._source, self._model
        variables = [
            variable for declaration, variable in self._variables.items() if declaration in self._output_names
        ]
        model.formatter = OutputFormatter(source.outputs, self._convert_term)
        model.is_optimization, model.is_maximization = source.goal != "satisfy", source.goal == "maximize"
        model.projection = variables if source.outputs and len(variables) < len(self._variables) else None
        if source.outputs:
            model.show(model.formatter.build_result)
        model.solve_options = self._search_annotations.build_options(self._variables)
        model.unsupported_annotations = list(self._search_annotations.unsupported_names)

    def _register_definition(self, item: ConstraintItem) -> bool:
        """Return whether `item` is now the definition of the variable that its `defines_var` names."""
        variable = item.defined_variable
        if variable is None or variable in self._definitions:
            return False
        predicate = PREDICATES.get((item.name, len(item.arguments)))
        if predicate is not None and predicate.result_index is not None:
            is_definition = item.arguments[predicate.result_index] is variable
        else:
            is_definition = predicate is not None and _find_defined_term(item) is not None
        if is_definition:
            self._definitions[variable] = item
        return is_definition

    def _convert_term(self, argument: Any) -> Expression:
        if type(argument) is Declaration:
            expression, size = self._expressions.get(argument) or self._define_variable(argument)
            self._size += size
            return expression
        if _validate_type(argument, int) not in self._constants:
            self._constants[argument] = Constant(bool(argument) if argument in (0, 1) else argument)
        return self._constants[argument]

    def _convert_boolean(self, argument: Any) -> Expression:
        if not (argument.is_boolean if type(argument) is Declaration else type(argument) is bool):
            raise _ArgumentError
        return self._convert_term(argument)

    def _define_variable(self, declaration: Declaration) -> tuple[Expression, int]:
        """Substitute the definition of `declaration`, or else create a variable that equals it."""
        item, outer_size = self._definitions[declaration], self._size
        is_cyclic = declaration in self._pending
        if is_cyclic or len(self._pending) == MAX_INLINED_DEPTH:
            self._expressions[declaration] = self._create_variable(declaration), 1
            if not is_cyclic:
                self._deferred_items.append(item)
            return self._expressions[declaration]
        self._pending.add(declaration)
        self._size = 0
        value = self._build_definition(item)
        size, self._size = self._size + 1, outer_size
        self._pending.remove(declaration)
        if declaration not in self._expressions and self._can_inline(declaration, value, size):
            if declaration.is_boolean and not value.is_boolean:
                value = Comparison("==", value, Constant(1))
            elif declaration.domain is not None and not (value.is_boolean and declaration.domain == range(2)):
                self._model.constraints.append(InSet(value, declaration.domain))
            self._expressions[declaration] = value, size
        else:
            if declaration not in self._expressions:
                self._expressions[declaration] = self._create_variable(declaration, value), 1
            self._model.constraints.append(Comparison("==", self._expressions[declaration][0], value))
        return self._expressions[declaration]

    def _can_inline(self, declaration: Declaration, value: Expression, size: int) -> bool:
        if size > MAX_INLINED_SIZE or value.depth > MAX_INLINED_DEPTH or declaration in self._required:
            return False
        # A learned clause about a sum of several variables is stronger if the sum has a variable of its own.
        is_sum = isinstance(value, WeightedSum) and len(value.operands) > 1
        return not is_sum and not find_divisors(value)

    def _build_definition(self, item: ConstraintItem) -> Expression:
        if (index := _find_defined_term(item)) is None:
            return self._build_expression(item)
        weights, terms, total = item.arguments
        sign, other_weights = weights[index], weights[:index] + weights[index + 1 :]
        try:
            other_terms = self._converters[VARS](terms[:index] + terms[index + 1 :])
        except _ArgumentError:
            raise FormatError(item.line, f"argument 2 of {item.name} must be of type {VARS.value}") from None
        if len(other_terms) == 1:  # `compute_bounds` knows these nodes, so `Element` needs no guard
            view: Expression = other_terms[0] * (-sign * other_weights[0]) + sign * total
            return view
        return WeightedSum([-sign * weight for weight in other_weights], other_terms, sign * total)

    def _build_expression(self, item: ConstraintItem) -> Expression:
        """Return the condition of a relation, or the value of a function."""
        name, arguments = item.name, []
        if (predicate := PREDICATES.get((name, len(item.arguments)))) is None:
            raise FormatError(item.line, _describe_unknown_predicate(item))
        for index, (parameter, argument) in enumerate(zip(predicate.parameters, item.arguments, strict=True)):
            try:
                if index != predicate.result_index:
                    arguments.append(self._converters[parameter](argument))
                elif (
                    parameter is BOOL
                    and type(argument) is not bool
                    and not getattr(argument, "is_boolean", 0)
                ):
                    raise _ArgumentError
                else:
                    _validate_type(argument, Declaration | int)
            except _ArgumentError:
                message = f"argument {index + 1} of {name} must be of type {parameter.value}"
                raise FormatError(item.line, message) from None
        try:
            return predicate.build(*arguments)
        except ValueError as error:
            raise FormatError(item.line, f"in {name}: {error}") from None

    def _post_item(self, item: ConstraintItem) -> None:
        condition = self._build_expression(item)
        if (index := PREDICATES[item.name, len(item.arguments)].result_index) is not None:
            result = item.arguments[index]
            if type(result) is not bool or not condition.is_boolean:
                condition = Comparison("==", self._convert_term(result), condition)
            elif not result:
                condition = Not("~", condition)
        self._model.constraints.append(condition)

    def _convert_objective(self) -> Expression:
        """A sum is stated by its terms, which tells the search the cheapest value of each."""
        objective = self._source.objective
        item = self._definitions.get(objective) if isinstance(objective, Declaration) else None
        if item is not None and _find_defined_term(item) is not None:
            return self._build_definition(item)
        return self._convert_term(objective)

    def _create_variable(self, declaration: Declaration, value: Expression | None = None) -> Variable:
        name, domain = self._output_names.get(declaration, declaration.name), declaration.domain
        if domain is None and (value is None or (domain := _infer_domain(value)) is None):
            self._unbounded_names.append(name)
            domain = DEFAULT_DOMAIN
        try:
            self._variables[declaration] = self._model.variable(name, domain)
        except ValueError as error:
            raise FormatError(declaration.line, str(error)) from None
        return self._variables[declaration]


def _validate_type(argument: Any, expected_type: Any) -> Any:
    if not isinstance(argument, expected_type):
        raise _ArgumentError
    return argument


def _find_defined_term(item: ConstraintItem) -> int | None:
    """Return the index of the defined variable, if `item` is a linear equation in which it has weight ±1."""
    if item.name == "int_lin_eq":
        match item.arguments:
            case [list(weights), list(terms), int()] if len(weights) == len(terms):
                if terms.count(item.defined_variable) == 1 and all(type(weight) is int for weight in weights):
                    index = terms.index(item.defined_variable)
                    return index if abs(weights[index]) == 1 else None
    return None


def _infer_domain(value: Expression) -> range | None:
    flat = FlatModel(SearchMonitor())
    flat.encodings = {
        variable.position: encode_domain(flat, variable.domain or [0]) for variable in value.scope
    }
    with suppress(UnsupportedError):
        lower, upper = compute_bounds(flat, linearize(flat, value))
        return range(lower, upper + 1) if upper - lower < MAX_INFERRED_SIZE else None
    return None


def _iterate_output_names(source: FlatZincModel) -> Iterator[tuple[Declaration, str]]:
    """Yield each output variable with its name in the MiniZinc model, such as `x[2,3]`."""
    for output in reversed(source.outputs):
        if output.index_sets is None:
            names, members = [output.name], [output.value]
        else:
            indexes = product(*output.index_sets) if output.value else ()
            names, members = (
                [f"{output.name}[{','.join(map(str, index))}]" for index in indexes],
                output.value,
            )
        yield from ((a, name) for a, name in zip(members, names, strict=True) if isinstance(a, Declaration))


def _describe_unknown_predicate(item: ConstraintItem) -> str:
    if arities := [str(arity) for name, arity in PREDICATES if name == item.name]:
        return f"{item.name} takes {' or '.join(arities)} arguments, not {len(item.arguments)}"
    return f"the predicate {item.name[:60]} is not supported: compile with `minizinc --solver backtrax`"
