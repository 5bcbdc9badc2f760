"""The meaning of each flat constraint in plain Python, independent of its propagator."""

from itertools import combinations, permutations, product

from backtrax.model.flat import constraints as flat


def is_satisfied(constraint, values):
    """`values` maps flat variables to integers."""

    def read(view):
        return values[view.variable] + view.offset

    def is_true(literal):
        return literal.sign * values[literal.variable] >= literal.bound

    def add_terms(coefficients):
        return sum(coefficient * values[variable] for variable, coefficient in coefficients.items())

    def are_distinct(items):
        return len(set(items)) == len(items)

    match constraint:
        case flat.Clause(literals):
            return any(map(is_true, literals))
        case flat.LinearInequality(coefficients, limit, condition):
            return add_terms(coefficients) <= limit or not is_true(condition)
        case flat.LinearEquation(coefficients, total):
            return add_terms(coefficients) == total
        case flat.ReifiedEquation(coefficients, total, result):
            return values[result] == (add_terms(coefficients) == total)
        case flat.Membership(variable, mask, result):
            return values[result] == mask >> values[variable] & 1
        case flat.Maximum(operands, result):
            return read(result) == max(map(read, operands))
        case flat.Multiplication(left, right, result):
            return read(result) == read(left) * read(right)
        case flat.FloorDivision(left, right, result):
            return read(result) == (read(left) // read(right) if read(right) else 0)
        case flat.Distinct(views):
            return are_distinct(list(map(read, views)))
        case flat.DistinctDifferences(terms):
            return are_distinct([values[x] - values[y] + offset for x, y, offset in terms])
        case flat.AllowedRows(variables, rows):
            return tuple(values[variable] for variable in variables) in map(tuple, rows)
        case flat.Supports(source, target, masks):
            return masks[values[source]] >> values[target] & 1 == 1
        case flat.Predicate(function, inputs):
            return bool(function(*(table[values[variable]] for variable, table in inputs)))
        case flat.PairwisePredicate(evaluate_row, inputs):
            pairs = permutations(enumerate(table[values[variable]] for variable, table in inputs), 2)
            return all(evaluate_row(i, a, j, [b])[0] for (i, a), (j, b) in pairs)
        case flat.ArrayLookup(index, operands, result):
            return read(result) == read(operands[values[index]])
        case flat.NoSubtours(successors):
            return not has_short_cycle(list(map(read, successors)))
        case flat.UnaryResource(tasks):
            spans = [(read(task.start), task.min_duration) for task in tasks if is_true(task.is_present)]
            return all(a + d <= b or b + e <= a for (a, d), (b, e) in combinations(spans, 2))
        case flat.CumulativeResource(tasks, demands, capacity):
            if any(read(task.end) - read(task.start) < task.min_duration for task in tasks):
                return False
            loads = [
                (read(task.start), read(task.end), read(demand))
                for task, demand in zip(tasks, demands, strict=True)
                if is_true(task.is_present)
            ]
            return all(
                sum(height for start, end, height in loads if start <= time < end) <= read(capacity)
                for time, _, _ in loads
            )
        case flat.TourRelaxation(successors, costs, bound):
            heads = list(map(read, successors))
            is_tour = are_distinct(heads) and not has_short_cycle(heads)
            return is_tour and sum(row[head] for row, head in zip(costs, heads, strict=True)) <= read(bound)
        case flat.LinearRelaxation(columns, rows, bound):
            sums, total_cost = [0] * len(rows), 0
            for variable, value, cost, entries in columns:
                level = values[variable] if value < 0 else values[variable] == value
                total_cost += level * cost
                for row, coefficient in entries:
                    sums[row] += level * coefficient
            pairs = zip(sums, rows, strict=True)
            return total_cost <= read(bound) and all(
                a == b if is_equation else a <= b for a, (b, is_equation) in pairs
            )
    raise TypeError(constraint)


def has_short_cycle(successors):
    for start in range(len(successors)):
        node = start
        for _ in successors[1:]:
            if (node := successors[node]) == start:
                return True
    return False


def list_variables(constraint):
    """Return the flat variables of `constraint`."""
    match constraint:
        case flat.View(variable) | flat.Literal(variable) | flat.Encoded(variable) | flat.Column(variable):
            return [variable]
        case flat.Membership(first, _, second) | flat.Supports(first, second):
            return [first, second]
        case flat.DistinctDifferences(terms):
            return [variable for term in terms for variable in term[:2]]
        case flat.AllowedRows(variables) | dict(variables):
            return list(variables)
        case flat.ReifiedEquation(others, _, variable):
            return [variable, *others]
        case flat.ArrayLookup(variable, operands, result):
            return [variable, *list_variables([*operands, result])]
        case tuple() | list():
            return [variable for field in constraint for variable in list_variables(field)]
    return []


def iterate_assignments(domains):
    """`domains` maps flat variables to their values."""
    return (dict(zip(domains, row, strict=True)) for row in product(*domains.values()))
