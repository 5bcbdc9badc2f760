"""Transformations that add Lagrangian relaxations, which bound the objective far better than its sum does."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import permutations

from backtrax.model.flat.constraints import (
    TRUE_LITERAL,
    AllowedRows,
    Clause,
    Column,
    Distinct,
    LinearEquation,
    LinearInequality,
    LinearRelaxation,
    Membership,
    NoSubtours,
    TourRelaxation,
    View,
)
from backtrax.model.flat.linear import Linear, compute_bounds, sum_weighted
from backtrax.model.flat.model import FlatModel

MIN_TOUR_NODES, MAX_TOUR_NODES = 4, 300
MAX_TABLE_SIZE = 300
MAX_ENTRIES, MAX_ROW_MAGNITUDE = 300_000, 1 << 26

type UnaryFunctions = dict[int, tuple[int, Mapping[int, int]]]
"""By variable: the source variable that determines it, and its value for each value of the source."""


def add_relaxations(flat: FlatModel, cost: Linear, bound: View) -> None:
    """Add implied constraints, given that `cost <= bound`."""
    if len(cost.coefficients) == 1:
        cost = _expand_definition(flat, cost)
    if len(cost.coefficients) < MIN_TOUR_NODES or flat.is_infeasible:
        return
    functions = _find_unary_functions(flat)
    tours = [constraint for constraint in flat.constraints if isinstance(constraint, NoSubtours)]
    if not sum(_add_tour_relaxation(flat, tour.successors, cost, bound, functions) for tour in tours):
        _add_linear_relaxation(flat, cost, bound, functions)


def _expand_definition(flat: FlatModel, cost: Linear) -> Linear:
    ((variable, weight),) = cost.coefficients.items()
    for constraint in flat.constraints:
        if isinstance(constraint, LinearEquation) and abs(constraint.coefficients.get(variable, 0)) == 1:
            residual = Linear(dict(constraint.coefficients), -constraint.total)
            return cost.subtract(residual.scale(weight * constraint.coefficients[variable]))
    return cost


def _find_unary_functions(flat: FlatModel) -> UnaryFunctions:
    functions: UnaryFunctions = {}

    def define(target: int, argument: int, table: Mapping[int, int]) -> None:
        source, inner_function = functions.get(argument) or (
            argument,
            {x: x for x in flat.get_values(argument)},
        )
        if target not in functions and target != source and all(x in table for x in inner_function.values()):
            functions[target] = source, {value: table[x] for value, x in inner_function.items()}

    for constraint in flat.constraints:
        flat.poll()
        match constraint:
            case Membership(variable, mask, result) if flat.get_size(variable) <= MAX_TABLE_SIZE:
                define(result, variable, {value: mask >> value & 1 for value in flat.get_values(variable)})
            case AllowedRows([source, target], rows) if len(rows) <= MAX_TABLE_SIZE >= flat.get_size(source):
                if len(table := {row[0]: row[1] for row in rows}) == len(rows):
                    define(target, source, table)
            case LinearEquation(coefficients, total) if len(coefficients) == 2:
                for (target, sign), (other, factor) in permutations(coefficients.items()):
                    if abs(sign) == 1 and other in functions:
                        define(
                            target,
                            other,
                            {x: sign * (total - factor * x) for x in functions[other][1].values()},
                        )
    return functions


def _split_terms(
    flat: FlatModel, linear: Linear, functions: UnaryFunctions, sources: Container[int]
) -> tuple[dict[int, Counter[int]], Linear]:
    """Return `linear` as a table for each of its `sources`, plus its other terms."""
    tables, other_terms = defaultdict[int, Counter[int]](Counter), {}
    for variable, coefficient in linear.coefficients.items():
        source, table = (variable, None) if variable in sources else functions.get(variable, (variable, None))
        if source in sources:
            tables[source].update(
                {x: coefficient * (table[x] if table else x) for x in flat.get_values(source)}
            )
        else:
            other_terms[variable] = coefficient
    return tables, Linear(other_terms, linear.constant)


def _add_tour_relaxation(
    flat: FlatModel, successors: Sequence[View], cost: Linear, bound: View, functions: UnaryFunctions
) -> bool:
    sources = dict(successors)
    if not MIN_TOUR_NODES <= len(sources) == len(successors) <= MAX_TOUR_NODES:
        return False
    tables, other_terms = _split_terms(flat, cost, functions, sources)
    if not tables:
        return False
    costs = [
        {x + offset: tables[source][x] for x in flat.get_values(source)} for source, offset in successors
    ]
    # Flattening subtracted a constant from each row. Potentials restore symmetry, if there was any.
    potentials, queue = {0: 0}, [0]
    for node in queue:
        flat.poll()
        for other_node in costs[node].keys() - potentials.keys():
            if node in costs[other_node]:
                potentials[other_node] = potentials[node] + costs[node][other_node] - costs[other_node][node]
                queue.append(other_node)
    shifted_costs = [
        {j: weight + potentials.get(i, 0) for j, weight in row.items()} for i, row in enumerate(costs)
    ]
    is_symmetric = all(
        shifted_costs[j].get(i, weight) == weight
        for i, row in enumerate(shifted_costs)
        for j, weight in row.items()
    )
    costs, shift = (shifted_costs, sum(potentials.values())) if is_symmetric else (costs, 0)
    minimum = min(min(row.values()) for row in costs)
    costs = [{j: weight - minimum for j, weight in row.items()} for row in costs]
    offset = bound.offset - compute_bounds(flat, other_terms)[0] + shift - minimum * len(costs)
    flat.add(TourRelaxation(successors, costs, View(bound.variable, offset), is_symmetric))
    return True


def _iterate_rows(flat: FlatModel, bound: View) -> Iterator[tuple[Linear, bool]]:
    """Yield each linear constraint as an expression that is at most 0, and whether it must equal 0."""
    for constraint in flat.constraints:
        match constraint:
            case LinearInequality(coefficients) | LinearEquation(coefficients) if (
                bound.variable in coefficients
            ):
                pass
            case LinearInequality(coefficients, limit, condition) if condition == TRUE_LITERAL:
                yield Linear(dict(coefficients), -limit), False
            case LinearEquation(coefficients, total):
                yield Linear(dict(coefficients), -total), True
            case Clause(literals) if all(flat.upper[x] == 1 and 2 * b == 1 + sign for x, sign, b in literals):
                terms = ((-1, Linear({x: sign}, 1 - b)) for x, sign, b in literals)
                yield sum_weighted(terms).scale(1, 1), False


def _add_linear_relaxation(flat: FlatModel, cost: Linear, bound: View, functions: UnaryFunctions) -> None:
    """A source has a column for each value, which is 0 or 1. Any other variable is one column."""
    sources = {source for source, _ in functions.values() if source not in functions}
    cost_tables, cost_terms = _split_terms(flat, cost, functions, sources)
    if sum(len(linear.coefficients) for linear, _ in _iterate_rows(flat, bound)) > MAX_ENTRIES // 3:
        return
    entries: defaultdict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)  # by variable and value
    rows: list[tuple[int, bool]] = []
    for linear, is_equation in _iterate_rows(flat, bound):
        flat.poll()
        tables, (coefficients, constant) = _split_terms(flat, linear, functions, sources)
        magnitude = abs(constant) + sum(
            abs(factor) * flat.upper[x] for x, factor in linear.coefficients.items()
        )
        if len(tables) + len(coefficients) < 2 or magnitude > MAX_ROW_MAGNITUDE:
            continue
        for variable, coefficient in coefficients.items():
            entries[variable, -1].append((len(rows), coefficient))
        for source, table in tables.items():
            constant += (
                mode := max(table_values := list(table.values()), key=table_values.count)
            )  # for sparsity
            for value, term_cost in table.items():
                entries[source, value] += [(len(rows), term_cost - mode)] * (term_cost != mode)
        rows.append((-constant, is_equation))
    for views in [constraint.views for constraint in flat.constraints if isinstance(constraint, Distinct)]:
        supports = defaultdict(list)
        for variable, offset in (view for view in views if view.variable in sources):
            for value in flat.get_values(variable):
                supports[value + offset].append((variable, value))
        for keys in supports.values():
            for key in keys:
                entries[key].append((len(rows), 1))
            rows.append((1, len(supports) == len(views) and sources.issuperset(dict(views))))

    constrained_variables = {variable for (variable, _), column in entries.items() if column}
    if len(rows) < 2 or constrained_variables.isdisjoint([*cost_tables, *cost_terms.coefficients]):
        return
    columns = [
        Column(
            x,
            value,
            cost_tables[x][value] if value >= 0 else cost_terms.coefficients.get(x, 0),
            entries[x, value],
        )
        for x in sorted({*constrained_variables, *cost_tables, *cost_terms.coefficients})
        for value in (flat.get_values(x) if x in sources else [-1])
    ]
    if sum(map(len, entries.values())) <= MAX_ENTRIES:
        flat.add(LinearRelaxation(columns, rows, View(bound.variable, bound.offset - cost_terms.constant)))
