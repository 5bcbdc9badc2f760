"""Global constraints against definitions that are written independently, by enumeration."""

import ast
import os
import pickle
import random
import re
import runpy
from itertools import combinations, pairwise, permutations, product

import pytest
from support import ROOT

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.model.fingerprint import compute_model_fingerprint
from backtrax.model.flat.constraints import Predicate
from backtrax.model.flat.pipeline import flatten_network

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 12)))


class Case:
    """A random model. `build_*` returns a constraint, and its definition as a function of `get_value`."""

    def __init__(self, seed):
        self.rng, self.model, self.variables = random.Random(seed), bt.Model(), []

    def draw_operand(self, values):
        """Return a constant, a variable that may be shared, or an offset of one."""
        values, kind = list(values), self.rng.random()
        if kind < 0.2 or len(self.variables) == 5:
            same_type_variables = [
                variable for variable in self.variables if type(variable.domain[0]) is type(values[0])
            ]
            return self.rng.choice(
                same_type_variables if same_type_variables and self.rng.random() < 0.3 else values
            )
        offset = int(kind > 0.8 and isinstance(values[0], int))
        domain = self.rng.sample(values, min(len(values), self.rng.randint(2, 4)))
        name = f"x{len(self.variables)}"
        self.variables.append(self.model.variable(name, [a - 1 for a in domain] if offset else domain))
        return self.variables[-1] + 1 if offset else self.variables[-1]

    def draw_operands(self, count, values):
        return [self.draw_operand(values) for _ in range(count)]

    def draw_amount(self):
        amount = self.draw_operand(range(-1, 3)) if self.rng.random() < 0.3 else self.rng.randrange(4)
        return max(amount, 0) if isinstance(amount, int) else amount

    def draw_intervals(self):
        intervals = []
        for index in range(self.rng.randint(0, 4)):
            optional = self.draw_operand(range(2)) == 1 if self.rng.random() < 0.3 else False
            start, optional = self.draw_operand(range(-1, 5)), optional is not True and optional
            intervals.append(self.model.interval(f"t{index}", start, self.draw_amount(), optional=optional))
        return intervals

    def build_no_overlap(self):
        intervals = self.draw_intervals()

        def is_satisfied(get_value):
            spans = [(get_value(a.start), get_value(a.end)) for a in intervals if get_value(a.is_present)]
            pairs = combinations(spans, 2)
            return all(a <= b for a, b in spans) and all(a[1] <= b[0] or b[1] <= a[0] for a, b in pairs)

        return bt.no_overlap(intervals), is_satisfied

    def build_cumulative(self):
        intervals = self.draw_intervals()
        demands, capacity = [self.draw_amount() for _ in intervals], self.draw_amount()

        def is_satisfied(get_value):
            pairs = zip(intervals, demands, strict=True)
            tasks = [[*map(get_value, (a.start, a.end, b))] for a, b in pairs if get_value(a.is_present)]
            usages = [sum(demand for a, b, demand in tasks if a <= time < b) for time in range(-5, 15)]
            return all(a <= b and demand >= 0 for a, b, demand in tasks) and max(usages) <= get_value(
                capacity
            )

        return bt.cumulative(intervals, demands, capacity), is_satisfied

    def build_circuit(self):
        n = self.rng.randint(1, 5)
        successors = self.draw_operands(n, range(-self.rng.randrange(2), n + self.rng.randrange(2)))
        tours = [dict(pairwise([0, *order, 0])) for order in permutations(range(1, n))]
        return bt.circuit(successors), lambda get_value: dict(enumerate(map(get_value, successors))) in tours

    def build_element(self):
        values = self.rng.choice([range(-2, 3), range(2), "abc"])
        index, (result, *members) = self.draw_operand(range(-1, 4)), self.draw_operands(4, values)

        def is_satisfied(get_value):
            return 0 <= get_value(index) < 3 and get_value(members[get_value(index)]) == get_value(result)

        return bt.element(members, index) == result, is_satisfied

    def build_inverse(self):
        n = self.rng.randint(0, 3)
        forward, backward = self.draw_operands(n, range(n + 1)), self.draw_operands(n, range(n))
        pairs = [(list(order), list(map(order.index, range(n)))) for order in permutations(range(n))]
        return (
            bt.inverse(forward, backward),
            lambda get_value: ([*map(get_value, forward)], [*map(get_value, backward)]) in pairs,
        )

    def build_regular(self):
        inputs = self.draw_operands(self.rng.randint(0, 5), "abc")
        pattern, transitions, accepting = self.rng.choice(
            [
                ("a*(bc*)?", {"p": {"a": "p", "b": "q"}, "q": {"c": "q"}}, ["p", "q"]),
                ("([ab]c)*", [("p", "a", 1), ("p", "b", 1), (1, "c", "p")], {"p"}),
                ("[ab]*b", {(state, c): "pq"[c == "b"] for state in "pq" for c in "ab"}, ["q"]),
            ]
        )
        return (
            bt.regular(inputs, transitions, "p", accepting),
            lambda get_value: bool(re.fullmatch(pattern, "".join(map(get_value, inputs)))),
        )

    def build_cardinality(self):
        values = self.rng.choice([range(3), "abc"])
        choices = [self.draw_operand(range(-1, 3)), 1, range(2), range(1, 99), [0, 2], []]
        counts = {
            value: self.rng.choices(choices, [4, 2, 3, 3, 3, 1])[0] for value in self.rng.sample(values, 2)
        }
        members = self.draw_operands(self.rng.randint(0, 4), values)

        def is_satisfied(get_value):
            allowed = {k: a if isinstance(a, range | list) else [get_value(a)] for k, a in counts.items()}
            return all([*map(get_value, members)].count(value) in allowed[value] for value in counts)

        return bt.cardinality(members, counts), is_satisfied

    def build_lex_less_equal(self):
        values = self.rng.choice([range(-1, 2), "abc", [0.5, 1.5, -2.0]])
        left, right = (self.draw_operands(self.rng.randint(0, 3), values) for _ in range(2))
        return (
            bt.lex_less_equal(left, right),
            lambda get_value: [*map(get_value, left)] <= [*map(get_value, right)],
        )


parametrize_builders = pytest.mark.parametrize(
    "build", [method for name, method in vars(Case).items() if name.startswith("build_")]
)


def list_expected(variables, is_satisfied):
    def get_value(operand):
        return operand.evaluate(values) if isinstance(operand, bt.Expression) else operand

    expected = []
    for values in product(*(variable.domain for variable in variables)):
        if is_satisfied(get_value):
            expected.append(values)
    return sorted(expected)


@parametrize_builders
@pytest.mark.parametrize("usage", ["required", "negated", "reified"])
def test_solutions_match_the_definition(build, usage):
    for seed in SEEDS:
        case = Case(f"{seed} {usage}")
        constraint, is_satisfied = build(case)
        truth = {"required": True, "negated": False}.get(usage)
        if truth is None:
            case.variables.append(truth := case.model.variable("truth", [False, True]))
        case.model.add(
            constraint if truth is True else ~constraint if truth is False else constraint == truth
        )
        expected = list_expected(case.variables, lambda get: is_satisfied(get) == get(truth))  # noqa: B023
        for engine in None, "walk", "propagate":
            solutions = bt.solutions(case.model, engine=engine, threads=1)
            assert sorted(tuple(solution.values()) for solution in solutions) == expected, (
                seed,
                engine,
                constraint,
            )
        solution = bt.solve(case.model, engine="propagate", threads=1)
        assert not expected if solution is None else tuple(solution.values()) in expected, seed


@parametrize_builders
def test_pickling_and_fingerprints_preserve_the_solutions(build):
    solutions_by_fingerprint = {}
    for seed in SEEDS:
        case = Case(seed)
        constraint, is_satisfied = build(case)
        variables, copy = pickle.loads(pickle.dumps((case.variables, constraint)))
        expected = list_expected(case.variables, is_satisfied)
        assert list_expected(variables, lambda get_value: get_value(copy)) == expected  # noqa: B023
        assert repr(copy) == repr(constraint)
        fingerprint = compute_model_fingerprint(variables, [copy])
        assert fingerprint == compute_model_fingerprint(case.variables, [constraint]) is not None
        assert solutions_by_fingerprint.setdefault(fingerprint, expected) == expected


def test_a_fingerprint_covers_the_parameters_of_a_large_constraint(model):
    xs = model.variables("x", 40, range(40))
    constraints = [
        bt.circuit(xs),
        bt.inverse(xs[:20], xs[20:]),
        *(bt.lex_less_equal(xs[:k], xs[k:]) for k in (20, 21)),
        *(bt.cardinality(xs, counts) for counts in ({0: 1}, {1: 1}, {0: range(2)}, {0: range(3)})),
        *(bt.regular(xs, [(0, 0, 1), (1, a, 0)], b, [c]) for a, b, c in product(range(2), repeat=3)),
    ]
    fingerprints = {compute_model_fingerprint(xs, [constraint]) for constraint in constraints}
    assert len(fingerprints - {None}) == len(constraints)


def test_an_interval_creates_only_the_variables_that_it_needs(model):
    task = model.interval("task", start=range(3), duration=[1, 4], optional=True)
    copy = model.interval("copy", start=task.end, duration=2, optional=~task.is_present)
    model.add(copy.end == 8, copy.is_present)
    assert [dict(solution) for solution in bt.solutions(model)] == [
        {"task.start": 2, "task.duration": 4, "task.is_present": False}
    ]
    assert bt.solve(model)["task"] == {"start": 2, "duration": 4, "is_present": False}


def test_a_rejected_interval_leaves_the_model_unchanged(model):
    with pytest.raises(ValueError, match="duration"):
        model.interval("task", start=range(3), duration=-1)
    model.interval("task", start=range(4), duration=1)
    assert bt.count(model) == 4


def test_fractional_times_are_exact(model):
    model.add(bt.no_overlap(model.interval(name, start=[0, 0.5, 1], duration=0.75) for name in "ab"))
    assert bt.count(model) == 2


def test_keys_replace_indexes(model):
    task_of, owner_of = (
        model.variables("task", ["ann", "bob"], "xyz"),
        model.variables("owner", ["x", "y"], ["ann", "bob"]),
    )
    model.add(bt.inverse(task_of, owner_of), bt.element(task_of, owner_of["y"]) == task_of["ann"])
    assert [solution[task_of] for solution in bt.solutions(model)] == [{"ann": "y", "bob": "x"}]


def test_an_element_of_strings_needs_no_python_callback(model):
    shifts, day = model.variables("shift", 30, ["day", "night", "off"]), model.variable("day", range(30))
    model.add(bt.element(shifts, day) == "night", (shift != "night" for shift in shifts[:29]))
    flat, _ = flatten_network(model.build_network(), SearchMonitor())
    assert not any(isinstance(constraint, Predicate) for constraint in flat.constraints)
    assert bt.solve(model)[day] == 29


def test_an_index_out_of_range_is_excluded_from_the_objective(model):
    row, column = model.variables("index", 2, range(-1, 4))
    grid = model.variables("cell", (2, 3), range(1, 3))
    model.minimize(bt.element(grid, row, column) - row - column)
    assert bt.solve(model).objective == 1 - 1 - 2


def test_an_explanation_names_the_violated_constraint(model):
    model.add(bt.circuit(model.variables("next", 2, range(2))))
    assert "bt.circuit([next[0], next[1]])" in str(bt.explain(model))


def test_the_job_shop_example_is_optimal():
    example = runpy.run_path(str(ROOT / "examples/job_shop.py"))
    jobs, model = example["generate_jobs"](3, 2, 1), example["job_shop"](3, 2)

    def compute_makespan(job_order):
        steps, job_times, machine_times = list(map(iter, jobs)), [0] * 3, [0] * 2
        for j in job_order:
            machine, duration = next(steps[j])
            job_times[j] = machine_times[machine] = max(job_times[j], machine_times[machine]) + duration
        return max(job_times)

    optimum = min(map(compute_makespan, permutations([0, 1, 2] * 2)))
    assert model.output_spec(bt.solve(model)).endswith(f"makespan: {optimum}")


def test_the_routing_example_is_optimal():
    example = runpy.run_path(str(ROOT / "examples/routing.py"))
    (distances, demands, capacity), model = example["generate_instance"](3, 2, 1), example["routing"](3, 2)

    def compute_distance(routes):
        is_feasible = all(sum(demands[i] for i in route) <= capacity for route in routes)
        return (
            sum(distances[a][b] for route in routes for a, b in pairwise([3, *route, 3]))
            if is_feasible
            else 1e9
        )

    optimum = min(
        compute_distance([order[:k], order[k:]]) for order in permutations(range(3)) for k in range(4)
    )
    *lines, summary = model.output_spec(bt.solve(model)).splitlines()
    assert compute_distance([ast.literal_eval(line.partition(": ")[2]) for line in lines]) == optimum
    assert summary == f"distance: {optimum}"


@pytest.mark.parametrize("seed", range(4))
def test_cumulative_with_optional_tasks_of_over_half_the_capacity(seed):
    rng, model = random.Random(seed), bt.Model()
    durations, demands = [rng.randint(1, 3) for _ in range(4)], [3, 3, 2, rng.randint(1, 4)]
    tasks = [
        model.interval(f"task{i}", range(3), duration, optional=True) for i, duration in enumerate(durations)
    ]
    model.add(bt.cumulative(tasks, demands, capacity=4))
    assert bt.count(model, engine="propagate") == bt.count(model, engine="walk")
