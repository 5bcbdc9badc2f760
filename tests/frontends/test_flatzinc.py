"""Random FlatZinc against enumeration with the handbook's definitions, and fuzzing."""

import math
import operator
import os
import random
import re
import warnings
from fractions import Fraction
from itertools import combinations, product

import pytest

import backtrax as bt
from backtrax.formats.flatzinc import parse_flatzinc
from backtrax.formats.text import FormatError
from backtrax.frontends.flatzinc import translation
from backtrax.frontends.flatzinc.predicates import PREDICATES
from backtrax.parallel.context import SearchContext
from backtrax.planner import SearchRequest
from backtrax.planner.solving import find_solution

SEEDS = range(int(os.environ.get("RANDOM_MODELS", 3)))


def is_element(index, members, result):
    return 1 <= index <= len(members) and members[index - 1] == result


def is_power(base, exponent, result):
    return (base != 0 or exponent >= 0) and math.trunc(Fraction(base) ** exponent) == result


def is_accepted(inputs, symbol_count, targets, state, accepting):
    for symbol in inputs:
        state = targets[(state - 1) * 2 + symbol - 1] if state and symbol in (1, 2) else 0
    return state != 0 and state in accepting


def is_cumulative(starts, durations, presences, demands, capacity):
    tasks = [
        (start, d, demand)
        for start, d, is_present, demand in zip(starts, durations, presences, demands, strict=True)
        if is_present
    ]
    usages = [sum(demand for start, d, demand in tasks if start <= time < start + d) for time in range(-9, 9)]
    return all(d >= 0 and demand >= 0 for _, d, demand in tasks) and max(usages) <= capacity


def is_disjoint(starts, durations, presences):
    spans = [
        (start, start + duration)
        for start, duration, is_present in zip(starts, durations, presences, strict=True)
        if is_present
    ]
    return all(a <= b for a, b in spans) and all(
        a[1] <= b[0] or b[1] <= a[0] for a, b in combinations(spans, 2)
    )


# In a signature, v is `var int`, b `var bool`, i `int`, t `bool` and s a set. A capital is an array of those.
RELATIONS = {
    "set_in vs": lambda x, members: x in members,
    "int_pow vvv": is_power,
    "int_pow_fixed viv": is_power,
    "bool_xor bb": operator.ne,
    "bool_and bb": operator.and_,
    "bool_or bb": operator.or_,
    "bool_clause BB": lambda positives, negatives: any(positives) or not all(negatives),
    "bool_lin_eq IBv": lambda weights, xs, total: math.sumprod(weights, xs) == total,
    "bool_lin_le IBi": lambda weights, xs, total: math.sumprod(weights, xs) <= total,
    "array_bool_and B": all,
    "array_bool_or B": any,
    "array_bool_xor B": lambda xs: sum(xs) % 2 == 1,
    "fzn_all_different_int V": lambda xs: len(set(xs)) == len(xs),
    "backtrax_cardinality VIV": lambda xs, values, counts: list(map(xs.count, values)) == counts,
    "backtrax_circuit Vi": lambda xs, first: [x - first for x in xs] in ([1, 0], [1, 2, 0], [2, 0, 1]),
    "backtrax_cumulative VVBVv": is_cumulative,
    "backtrax_inverse ViVi": lambda f, a, g, b: set(enumerate(f, a)) == {(y, x) for x, y in enumerate(g, b)},
    "backtrax_lex_less_equal VV": operator.le,
    "backtrax_no_overlap VVB": is_disjoint,
    "backtrax_regular ViIis": is_accepted,
    "backtrax_table VI": lambda xs, cells: xs in (cells[: len(xs)], cells[len(xs) :]),
}
for suffix in "eq", "ne", "le", "lt", "ge", "gt":
    RELATIONS[f"int_{suffix} vv"] = RELATIONS[f"bool_{suffix} bb"] = compare = getattr(operator, suffix)
    RELATIONS[f"int_lin_{suffix} IVi"] = lambda weights, xs, c, compare=compare: compare(
        math.sumprod(weights, xs), c
    )

DEFINITIONS = RELATIONS | {
    "bool2int bv": operator.eq,
    "bool_not bb": operator.ne,
    "bool_xor bbb": lambda a, b, r: (a != b) == r,
    "bool_and bbb": lambda a, b, r: (a and b) == r,
    "bool_or bbb": lambda a, b, r: (a or b) == r,
    "array_bool_and Bb": lambda xs, r: all(xs) == r,
    "array_bool_or Bb": lambda xs, r: any(xs) == r,
    "int_abs vv": lambda a, r: abs(a) == r,
    "int_plus vvv": lambda a, b, r: a + b == r,
    "int_times vvv": lambda a, b, r: a * b == r,
    "int_div vvv": lambda a, b, r: b != 0 and math.trunc(a / b) == r,
    "int_mod vvv": lambda a, b, r: b != 0 and math.fmod(a, b) == r,
    "int_min vvv": lambda a, b, r: min(a, b) == r,
    "int_max vvv": lambda a, b, r: max(a, b) == r,
    "array_int_minimum vV": lambda r, xs: min(xs) == r,
    "array_int_maximum vV": lambda r, xs: max(xs) == r,
    "array_int_element vIv": is_element,
    "array_bool_element vTb": is_element,
    "array_var_int_element vVv": is_element,
    "array_var_bool_element vBb": is_element,
}
for key, relation in RELATIONS.items():
    DEFINITIONS[key.replace(" ", "_reif ") + "b"] = lambda *values, relation=relation: (
        relation(*values[:-1]) == values[-1]
    )
    DEFINITIONS[key.replace(" ", "_imp ") + "b"] = lambda *values, relation=relation: (
        relation(*values[:-1]) >= values[-1]
    )


def format_argument(argument):
    if isinstance(argument, range):
        return f"{argument.start}..{argument.stop - 1}"
    return repr(argument).replace("'", "").replace("set()", "{}").lower()


def draw_arguments(rng, key):
    name, signature = key.split()
    length = rng.randint(2, 3)

    def draw(kind):
        if kind.isupper():
            return (
                rng.sample(range(-2, 3), length)
                if kind == "I"
                else [draw(kind.lower()) for _ in range(length)]
            )
        if kind == "s":
            return rng.choice(
                [range(rng.randint(-1, 2), 3), set(rng.sample(range(-2, 4), rng.randint(0, 3)))]
            )
        constant = rng.random() < 0.5 if kind in "bt" else rng.randint(-1, 3)
        return constant if kind in "it" or rng.random() < 0.2 else f"{kind}{rng.randrange(3)}"

    arguments = list(map(draw, signature))
    if "regular" in name:
        arguments[1:4] = 2, [rng.randint(0, 2) for _ in range(4)], 1
    if "table" in name:
        arguments[1] += draw("I")
    return arguments


def generate_model(rng, keys):
    """Return FlatZinc, without a solve item, the names of its outputs, and its solutions."""
    domains = {f"v{k}": rng.choice([range(-2, 3), range(3), range(1, 4), {-2, 0, 1, 3}]) for k in range(3)}
    domains |= {f"b{k}": [False, True] for k in range(3)}
    outputs = rng.sample(list(domains), rng.randint(1, 6))
    lines = [
        f"var {'bool' if name[0] == 'b' else format_argument(domain)}: {name}"
        f"{' :: output_var' * (name in outputs)};"
        for name, domain in domains.items()
    ]
    constraints = [(key, draw_arguments(rng, key)) for key in keys]
    for key, arguments in constraints:
        names = re.findall(r"\b[vb]\d\b", text := format_argument(arguments)[1:-1])
        text = ", ".join(map(format_argument, arguments))
        annotation = f" :: defines_var({names[-1 if rng.random() < 0.8 else 0]})" if names else ""
        lines.append(f"constraint {key.split()[0]}({text}){annotation};")

    def substitute(argument):
        if isinstance(argument, list):
            return list(map(substitute, argument))
        return assignment[argument] if isinstance(argument, str) else argument

    solutions = []
    for values in product(*domains.values()):
        assignment = dict(zip(domains, values, strict=True))
        if all(DEFINITIONS[key](*substitute(arguments)) for key, arguments in constraints):
            solutions.append(assignment)
    return "\n".join(lines), outputs, solutions


def load_text(text):
    return translation.translate_flatzinc(parse_flatzinc(text))


def check_random_model(rng, keys):
    source, outputs, solutions = generate_model(rng, keys)
    model = load_text(source + "solve satisfy;")
    results = map(
        model.output_spec, bt.solutions(model, over=model.projection, engine="propagate", threads=1)
    )
    expected = {tuple(solution[name] for name in outputs) for solution in solutions}
    assert sorted(tuple(result[name] for name in outputs) for result in results) == sorted(expected), source
    best_solution = bt.solve(load_text(source + "solve maximize v2;"), threads=1)
    assert (best_solution and best_solution.objective) == max(
        (solution["v2"] for solution in solutions), default=None
    ), source


def test_every_predicate_has_a_definition_here():
    assert {(name, len(signature)) for name, signature in map(str.split, DEFINITIONS)} == set(PREDICATES)


def test_each_predicate_matches_its_definition():
    for key, seed in product(DEFINITIONS, SEEDS):
        check_random_model(random.Random(f"{key} {seed}"), [key])


@pytest.mark.parametrize("max_depth", [1, 40])
def test_definitions_may_nest_and_form_cycles(monkeypatch, max_depth):
    monkeypatch.setattr(translation, "MAX_INLINED_DEPTH", max_depth)
    keys = [key for key in DEFINITIONS if key not in RELATIONS and "_imp" not in key] + ["int_lin_eq IVi"] * 9
    for seed in range(20 * len(SEEDS)):
        check_random_model(rng := random.Random(seed), rng.choices(keys, k=3))


def test_a_long_chain_of_definitions_is_solved():
    lines = [f"var 0..5000: x{k};" for k in range(2001)]
    lines += [f"constraint int_plus(x{k + 1}, 1, x{k}) :: defines_var(x{k});" for k in range(2000)]
    assert bt.solve(load_text("\n".join([*lines, "solve minimize x0;"]))).objective == 2000


def test_an_unbounded_variable_gets_inferred_bounds_or_a_warning():
    source = "var 1..99999: x; var int: y :: output_var; constraint int_times(x, x, y) :: defines_var(y);"
    with warnings.catch_warnings(action="error"):
        assert bt.solve(load_text(source + "solve maximize y;")).objective == 99999**2
    with pytest.warns(UserWarning, match="y has no bounds"):
        load_text("var int: y; solve satisfy;")


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("warm_start([x, 3, y], [7, 3, 10])", [7, 3]),
        ("int_search([x, 3, y], input_order, indomain_max, complete)", [9, 1]),
        ("seq_search([int_search([y], dom_w_deg, indomain_reverse_split, complete), restart_none])", [1, 9]),
    ],
)
def test_annotations_guide_the_first_solution(annotation, expected):
    source = "var 1..9: x; var 1..9: y; constraint int_lin_eq([1, 1], [x, y], 10) :: defines_var(y);"
    model = load_text(f"{source} solve :: {annotation} satisfy;")
    solution = find_solution(
        SearchRequest(model, SearchContext(threads=1), solve_options=model.solve_options)
    )
    assert solution[["x", "y"]] == expected
    assert model.unsupported_annotations == ["restart_none"] * ("restart" in annotation)


@pytest.mark.parametrize(
    ("constraint", "expected_message"),
    [
        ("gecode_circuit(0, [x])", "the predicate gecode_circuit is not supported"),
        ("bool_xor(b)", "bool_xor takes 2 or 3 arguments, not 1"),
        ("int_le([x], 1)", "argument 1 of int_le must be of type var int"),
        ("int_le_reif(x, 1, x)", "argument 3 of int_le_reif must be of type var bool"),
        ("int_lin_le([x], [x], 1)", "argument 1 of int_lin_le must be of type array of int"),
        ("int_lin_le([1, 2], [x], 1)", "2 coefficients for 1 variables"),
    ],
)
def test_a_bad_constraint_is_reported_with_its_line(constraint, expected_message):
    with pytest.raises(FormatError, match=expected_message) as error_info:
        load_text(f"var 1..3: x;\nvar bool: b;\nconstraint {constraint};\nsolve satisfy;")
    assert error_info.value.line == 3


@pytest.mark.filterwarnings("ignore:.* no bounds")
def test_a_mutated_file_is_solved_or_rejected_with_a_line():
    insertions = [
        *'()[]{},;:=%"-.@\n\u00e9\u0663',
        "..",
        "::",
        "1.5",
        "true",
        "9" * 30,
        "[]",
        "var ",
        "int",
        "\\",
    ]
    header = "array [1..2] of int: w = [1, 2]; set of int: s = 1..3;"
    header += "array [1..2] of var 0..1: a :: output_array([1..2]);"
    footer = (
        ' array [1..2] of var int: c = [v0, 1]; solve :: f([g(c, "x", 1.0)]) :: warm_start(c, w) minimize v0;'
    )
    rejected_count = 0
    for seed in range(10 * len(SEEDS)):
        rng = random.Random(seed)
        source = header + generate_model(rng, rng.sample(list(DEFINITIONS), 2))[0] + footer
        for _ in range(30):
            tokens = re.findall(r"\w+|\.\.|::|.", source, re.DOTALL)
            for _ in range(rng.randint(1, 2)):
                index, replacement = (
                    rng.randrange(len(tokens)),
                    rng.choice(rng.choice([insertions, tokens, [""]])),
                )
                tokens[index : index + rng.randrange(3)] = [replacement]
            try:
                model = load_text(mutant := "".join(tokens))
            except FormatError as error:
                assert 1 <= error.line <= mutant.count("\n") + 1
                assert "\n" not in str(error)
                rejected_count += 1
            else:
                if solution := bt.solve(model, threads=1, timeout=20):
                    assert model.formatter.format_solution(solution).endswith("-\n")
    assert 0 < rejected_count < 300 * len(SEEDS)
