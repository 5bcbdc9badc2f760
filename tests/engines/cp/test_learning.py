"""An independent checker verifies every explanation and learned nogood of randomized searches."""

import math
import os
import random
from collections import Counter
from itertools import combinations, product

import pytest
from flat_reference import has_short_cycle, is_satisfied, iterate_assignments, list_variables
from random_models import RandomModel
from support import list_by_dfs

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp import native, solver
from backtrax.engines.cp import program as program_module
from backtrax.engines.cp.core import events, nogoods
from backtrax.engines.cp.core import memory as memory_layout
from backtrax.engines.cp.core.domains import is_fixed
from backtrax.engines.cp.program import Program, list_values
from backtrax.engines.cp.propagators import all_different, linear_relaxation, permutation, tour_relaxation
from backtrax.engines.cp.search import analysis, learning
from backtrax.model.flat import arithmetic, global_constraints
from backtrax.model.flat import model as flat_model
from backtrax.model.flat.constraints import ZERO, Encoded
from backtrax.model.flat.global_constraints import Interval
from backtrax.model.flat.linear import TRUE, Linear, post_zero
from backtrax.model.flat.pipeline import flatten_network

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 8)))
MAX_CHECKED_ASSIGNMENTS = 3000


class CheckedSearch:
    """Runs a learning search with random decisions, interpreted, and checks its log before each backjump."""

    def __init__(self, flat, decisions, rng, monkeypatch):
        self.rng, self.checked_counts, self.constraints, self.verified = rng, Counter(), {}, set()
        self.program = program = Program(flat)
        load_constraint = program_module.load_constraint

        def record_constraint(constraint, program):
            load_constraint(constraint, program)
            for propagator in program._modified_variables:
                self.constraints.setdefault(propagator, constraint)

        with monkeypatch.context() as patch:
            patch.setattr(program_module, "load_constraint", record_constraint)
            program.load_constraints()
        program.finish([program.addresses[variable] for variable in decisions], len(decisions))
        self.flat_constraints, self.variables = (
            flat.constraints,
            {address: x for x, address in enumerate(program.addresses)},
        )
        self.monkeypatch, self.first_decision = monkeypatch, memory_layout.ZERO_VARIABLE

    def list_solutions(self):
        """Return the values of all flat variables in each solution, by depth-first search."""
        search, width, records = solver.Solver(self.program, 1), len(self.variables), []
        search.record_all_variables()
        for _ in search.iterate_time_slices():
            record_data, count = search.take_records()
            records += [memoryview(record_data).cast("q").tolist()[:width]] * count
        return records

    def run(self, solutions):
        self.solutions, search = solutions, solver.LearningSolver(self.program)
        search.record_all_variables()
        with self.monkeypatch.context() as patch:
            patch.setattr(native, "get_entry_point", lambda: None)
            patch.setattr(learning, "select_active_variable", self.select_variable)
            patch.setattr(learning, "select_literal", self.select_literal)
            patch.setattr(learning, "backjump", self.check_and_backjump)
            patch.setattr(learning, "assert_nogood", self.check_and_assert)
            for _ in range(12):
                while (status := search.run()) == memory_layout.PAUSED:
                    pass
                assert (status == memory_layout.BUFFER_FULL) == bool(solutions)
                if not solutions:
                    return
                assert memoryview(search.take_records()[0]).cast("q").tolist() in solutions

    def select_variable(self, memory):
        if not is_fixed(memory, self.first_decision):
            return self.first_decision
        return self.rng.choice(
            [variable for variable in self.variables if not is_fixed(memory, variable)] or [0]
        )

    def select_literal(self, memory, variable):
        lower_bound, upper_bound = memory[variable], -memory[variable + 1]
        if memory[variable + memory_layout.WORD_COUNT] and self.rng.random() < 0.6:
            return variable + self.rng.choice([2, 2, 3]), self.rng.choice(list_values(memory, variable))
        split_value = self.rng.randint(lower_bound + 1, upper_bound)
        return self.rng.choice([(variable, split_value), (variable + 1, 1 - split_value)])

    def is_literal_true(self, literal, values):
        key, value = literal
        actual = values[self.variables[key & -4]]
        return [actual >= value, -actual >= value, actual == value, actual != value][key & 3]

    def check_and_assert(self, memory, nogood):
        cells = memory[nogood + nogoods.NOGOOD_LITERALS : nogood + memory[nogood + nogoods.NOGOOD_SIZE]]
        literals = list(zip(cells[::2], cells[1::2], strict=True))
        assert not any(
            all(self.is_literal_true(literal, solution) for literal in literals)
            for solution in self.solutions
        )
        self.checked_counts["nogood"] += 1
        nogoods.assert_nogood(memory, nogood)

    def check_and_backjump(self, memory, level, backjump=learning.backjump):
        for event in range(memory[memory_layout.EVENTS], memory[memory_layout.EVENTS_END], events.EVENT_SIZE):
            cause, value = memory[event + events.CAUSE], memory[event + events.VALUE]
            is_conflict = memory[memory_layout.FAILED] and event == memory[memory_layout.CONFLICT]
            if not (memory[event + events.KEY] & memory_layout.EQUAL or is_conflict):
                value = self.rng.randint(memory[event + events.OLD_VALUE] + 1, value)
            is_checkable = (
                memory[event + events.EVENT_LEVEL] > level and not memory[memory_layout.IS_OUT_OF_SPACE]
            )
            if is_checkable and cause not in (events.BY_DECISION, events.BY_EQUALITY):
                self.check_explanation(memory, event, cause, value)
        backjump(memory, level)

    def check_explanation(self, memory, event, cause, value):
        start, conclusion = memory[memory_layout.LITERALS_END], (memory[event + events.KEY], value)
        analysis.explain_event(memory, event, value)
        cells, memory[memory_layout.LITERALS_END] = memory[start : memory[memory_layout.LITERALS_END]], start
        premises = tuple(zip(cells[::2], cells[1::2], strict=True))
        if memory[memory_layout.IS_OUT_OF_SPACE]:
            return
        current_domains = self.program.read_domains(memory)
        for bound in current_domains.lower, current_domains.upper:
            assert all(self.is_literal_true(premise, bound) for premise in premises)
        assert all(events.find_event(memory, *premise) < event for premise in premises)
        if (cause, premises, conclusion) in self.verified:
            return
        self.verified.add((cause, premises, conclusion))

        constraint, assignments = self.constraints.get(cause), self.solutions
        is_fused = constraint and memory[cause + memory_layout.KIND] == permutation.FUSED_PERMUTATION
        if cause in (events.BY_HOLES, events.BY_BOUNDS) or (constraint and not is_fused):
            scope = {
                *list_variables(constraint),
                *(self.variables[key & -4] for key, _ in (conclusion, *premises)),
            }
            domains = {x: self.list_root_values(memory, x, premises) for x in scope}
            if math.prod(map(len, domains.values())) <= MAX_CHECKED_ASSIGNMENTS:
                assignments = (
                    assignment
                    for assignment in iterate_assignments(domains)
                    if not constraint or is_satisfied(constraint, assignment)
                )
                self.checked_counts[type(constraint).__name__] += 1
        for values in assignments:
            assert self.is_literal_true(conclusion, values) or not all(
                self.is_literal_true(premise, values) for premise in premises
            ), constraint

    def list_root_values(self, memory, variable, premises):
        address = self.program.addresses[variable]
        values = range(
            memory[address + memory_layout.ROOT_BOUND], 1 - memory[address + 1 + memory_layout.ROOT_BOUND]
        )
        if len(values) > MAX_CHECKED_ASSIGNMENTS:
            return values
        variable_premises = [premise for premise in premises if premise[0] & -4 == address]
        values = [value for value in values if events.is_root_value(memory, address, value)]
        return [
            value
            for value in values
            if all(self.is_literal_true(premise, {variable: value}) for premise in variable_premises)
        ]


def check_model(model, expected, rng, monkeypatch):
    network = model.build_network()
    flat, _ = flatten_network(network, SearchMonitor(), is_solving=True)
    encodings = [flat.encodings[variable.position] for variable in network.variables]
    search = CheckedSearch(flat, [encoding.variable for encoding in encodings], rng, monkeypatch)
    solutions = search.list_solutions()
    assert sorted(tuple(values[row[x]] for x, values in encodings) for row in solutions) == sorted(expected)
    search.run(solutions)
    return search.checked_counts


@pytest.mark.parametrize("flattening", ["tables", "bounds", "wide", "callbacks"])
def test_random_expressions_are_explained_correctly(flattening, monkeypatch):
    if flattening != "tables":
        monkeypatch.setattr(arithmetic, "SMALL_TABLE_ROWS", 0)
        monkeypatch.setattr(arithmetic, "UNARY_TABLE_ROWS", 0)
        monkeypatch.setattr(flat_model, "MAX_TOTAL_EVALUATIONS", 0 if flattening == "callbacks" else 2000)
    if flattening == "wide":
        monkeypatch.setattr(flat_model, "WORD_BITS", 2)
        monkeypatch.setattr(flat_model, "MAX_TOTAL_MASK_BITS", 0)
    counts = Counter()
    for seed in range(2 * len(SEEDS)):
        rng = random.Random(f"{flattening} {seed}")
        random_model = RandomModel(rng, max_constraints=2, has_non_integers=False)
        counts += check_model(random_model.model, random_model.solutions(), rng, monkeypatch)
    assert counts["nogood"] > len(SEEDS) // 4
    assert counts.total() > 20 * len(SEEDS)


@pytest.mark.parametrize("shape", ["permutation", "sparse", "multiword", "lazy", "fused"])
def test_all_different_is_explained_correctly(shape, monkeypatch):
    monkeypatch.setattr(all_different, "MAX_EAGER_TERMS", 0 if shape == "lazy" else 100)
    counts = Counter()
    for seed in SEEDS:
        rng, model = random.Random(f"{shape} {seed}"), bt.Model()
        values = {"sparse": range(8), "multiword": [0, 1, 2, 3, 63, 64]}.get(
            shape, range(rng.choice([5, 5, 6]))
        )
        domains = [sorted(rng.sample(values, 4 if shape == "fused" else 3)) for _ in range(5)]
        variables = [model.variable(f"x{index}", range(values[-1] + 1)) for index in range(5)]
        model.add(variable.is_in(domain) for variable, domain in zip(variables, domains, strict=True))

        def build_conditions(xs, distinct):
            diagonals = [distinct([x + index for index, x in enumerate(xs)])] * (shape == "fused")
            return [distinct(xs), *diagonals, xs[0] + xs[1] != xs[2] + xs[3]]

        model.add(build_conditions(variables, bt.all_different))
        expected = [
            row for row in product(*domains) if all(build_conditions(row, lambda xs: len({*xs}) == 5))
        ]
        counts += check_model(model, expected, rng, monkeypatch)
    assert counts["nogood"] if shape == "fused" else counts["Distinct"] > len(SEEDS)


@pytest.mark.parametrize("shape", ["symmetric", "asymmetric", "assignment", "rows"])
def test_relaxations_keep_every_solution_and_are_explained_correctly(shape, monkeypatch):
    """The objective's variable is a decision here, so that the search tries every limit on the cost."""
    monkeypatch.setattr(linear_relaxation, "LINEAR_ITERATIONS", 25)
    monkeypatch.setattr(linear_relaxation, "STALL_ITERATIONS", 3)
    monkeypatch.setitem(globals(), "MAX_CHECKED_ASSIGNMENTS", 6000)
    monkeypatch.setattr(tour_relaxation, "ROOT_TOUR_ITERATIONS", 10)
    counts = Counter()
    for seed in SEEDS[:4]:
        rng, model = random.Random(f"{shape} {seed}"), bt.Model()
        variables = model.variables(
            "x", size := 4 + shape.endswith("symmetric"), range(3 if shape == "rows" else size)
        )
        costs = [rng.choices(range(-1, 5), k=size) for _ in variables]
        if shape == "symmetric":
            costs = [[costs[max(i, j)][min(i, j)] for j in range(size)] for i in range(size)]
        if shape == "rows":
            extra = model.variable("extra", range(3))
            model.add(
                sum(x == 0 for x in variables) + extra == 2,
                sum(x == 1 for x in variables) <= 1,
                variables[0] + variables[1] >= 2 * extra,
            )
        else:
            model.add(bt.all_different(variables) if shape == "assignment" else bt.circuit(variables))
        model.minimize(sum(map(bt.apply, costs, variables)) - (extra if shape == "rows" else 0))
        network = model.build_network()
        flat, objective = flatten_network(network, SearchMonitor(), is_solving=True)
        decisions = [encoding.variable for encoding in flat.encodings.values()]
        search = CheckedSearch(flat, [*decisions, objective.variable], rng, monkeypatch)
        solutions = search.list_solutions()
        expected = {
            (*path, limit)
            for path in list_by_dfs(model)
            for limit in range(flat.upper[objective.variable] + 1)
            if objective.compute_cost_bound(limit) >= network.cost(path)
        }
        assert {tuple(row[x] for x in (*decisions, objective.variable)) for row in solutions} == expected
        search.first_decision = search.program.addresses[objective.variable]
        search.run(solutions)
        counts += search.checked_counts
    assert counts["TourRelaxation" if shape.endswith("symmetric") else "LinearRelaxation"] > 0


def draw_intervals(rng, add_integer, count):
    intervals = []
    for _ in range(count):
        earliest_start, duration = rng.randint(-2, 2), rng.choice([0, 1, 1, 2, 2, 3])
        is_variable = rng.random() < 0.15
        start = add_integer(earliest_start, earliest_start + rng.randint(2, 4))
        is_present = add_integer(0, 1) if rng.random() < 0.2 else TRUE
        intervals.append(Interval(start, add_integer(duration, duration + is_variable), is_present))
    return intervals


def post_no_overlap(flat, rng, add_integer):
    global_constraints.post_no_overlap(flat, intervals := draw_intervals(rng, add_integer, 4))
    return lambda read: all(
        read(a.end) <= read(b.start) or read(b.end) <= read(a.start)
        for a, b in combinations([interval for interval in intervals if read(interval.is_present)], 2)
    )


def post_cumulative(flat, rng, add_integer):
    intervals = draw_intervals(rng, add_integer, 3)
    intervals.append(Interval(add_integer(-3, -1), add_integer(*[rng.choice([3, 30])] * 2)))
    demands = [add_integer(lower, lower + (rng.random() < 0.2)) for lower in rng.choices([0, 1, 1, 2], k=4)]
    capacity = add_integer(2, rng.choice([2, 3]))
    global_constraints.post_cumulative(flat, intervals, demands, capacity)
    return lambda read: all(
        sum(
            read(demand) * read(interval.is_present)
            for interval, demand in zip(intervals, demands, strict=True)
            if read(interval.start) <= time < read(interval.end)
        )
        <= read(capacity)
        for time in range(-3, 8)
    )


def post_circuit(flat, rng, add_integer):
    size = rng.choice([1, 2, 4, 5, 5])
    successors = [add_integer(rng.randint(-1, 1) * (size > 1), size - 1) for _ in range(size)]
    global_constraints.post_circuit(flat, successors)
    return lambda read: (
        sorted(row := list(map(read, successors))) == list(range(size)) and not has_short_cycle(row)
    )


def post_element(flat, rng, add_integer):
    operands = [
        add_integer(lower, lower + rng.randrange(3)).scale(rng.choice([1, -1])) for lower in range(-2, 2)
    ]
    index, result = add_integer(rng.randint(-1, 1), rng.randint(2, 4)), add_integer(-2, 2)
    if rng.random() < 0.3:
        flat.is_enumerable[next(iter(index.coefficients))] = False
    post_zero(flat, global_constraints.make_element(flat, operands, index).subtract(result))
    return lambda read: read(result) == read(operands[read(index) if read(index) in range(4) else 0])


def post_inverse(flat, rng, add_integer):
    forward, backward = ([add_integer(rng.choice([-1, 0, 0, 1]), 2) for _ in range(3)] for _ in range(2))
    global_constraints.post_inverse(flat, forward, backward)
    return lambda get_value: all(
        get_value(value) >= 0 and get_value(backward[get_value(value)]) == i
        for i, value in enumerate(forward)
    )


def post_regular(flat, rng, add_integer):
    transitions = {key: rng.choice("abc") for key in product("abc", range(3)) if rng.random() < 0.7}
    inputs, accepting_states = [add_integer(0, 2) for _ in range(5)], rng.sample("abc", 2)
    encodings = [Encoded(next(iter(operand.coefficients)), range(3)) for operand in inputs]
    global_constraints.post_regular(flat, encodings, transitions, "a", accepting_states)

    def is_accepted(read):
        state = "a"
        for operand in inputs:
            state = transitions.get((state, read(operand)))
        return state in accepting_states

    return is_accepted


def post_lex_less_equal(flat, rng, add_integer):
    left_vector, right_vector = (
        [add_integer(0, rng.randint(1, 2)) for _ in range(rng.randint(2, 3))] for _ in range(2)
    )
    global_constraints.post_lex_less_equal(flat, left_vector, right_vector, is_strict := rng.random() < 0.5)
    return lambda read: (list(map(read, left_vector)), is_strict) <= (list(map(read, right_vector)), False)


@pytest.mark.parametrize(
    ("post_global", "flat_type"),
    [
        (post_no_overlap, "UnaryResource"),
        (post_cumulative, "CumulativeResource"),
        (post_circuit, "NoSubtours"),
        (post_element, "ArrayLookup"),
        (post_inverse, "Membership"),
        (post_regular, "AllowedRows"),
        (post_lex_less_equal, "Clause"),
    ],
)
def test_global_constraints_match_brute_force_and_are_explained_correctly(
    post_global, flat_type, monkeypatch
):
    monkeypatch.setattr(solver, "INITIAL_REGION_CELLS", 0)
    monkeypatch.setattr(learning, "MIN_NOGOOD_LIMIT", 0)
    monkeypatch.setattr(learning, "NOGOOD_LIMIT_INCREMENT", 2)
    counts = Counter()
    for seed in SEEDS:
        rng, flat, domains = random.Random(seed), flat_model.FlatModel(SearchMonitor()), {ZERO: [0]}

        def add_integer(lower, upper, flat=flat, domains=domains):
            if lower == upper:
                return Linear({}, lower)
            view = flat.add_integer(lower, upper)
            domains[view.variable] = range(upper - lower + 1)
            return Linear.from_view(view)

        is_solution = post_global(flat, rng, add_integer)
        expected = [
            list(values.values())
            for values in iterate_assignments(domains)
            if is_solution(
                lambda linear, values=values: (
                    linear.constant
                    + sum(coefficient * values[x] for x, coefficient in linear.coefficients.items())
                )
            )
        ]
        search = CheckedSearch(flat, list(domains), rng, monkeypatch)
        solutions = search.list_solutions()
        assert sorted([row[variable] for variable in domains] for row in solutions) == expected, seed
        search.run(solutions)
        counts += search.checked_counts
    assert counts[flat_type] > 0
