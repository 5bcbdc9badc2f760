"""Checks N-Queens programs, which run in this process so that there can be hundreds."""

import io
from functools import partial
from types import SimpleNamespace

import pytest
from checker.queens_programs import (
    ALIASING_EDITS,
    BOARD_STYLES,
    COUNT_STYLES,
    ENDINGS,
    FAULTS,
    SOLVERS,
    build_source,
)

import backtrax as bt
from backtrax.checker.process import ProcessResult
from backtrax.checker.queens.checker import QueensChecker
from backtrax.checker.queens.growth import estimate_growth
from backtrax.checker.verdict import Finding, Form, SizeResult, Verdict
from backtrax.parallel.context import SearchContext


def check_function(run, sizes, expect=None):
    stub = SimpleNamespace(run=run, get_python_argv=lambda n: None)
    return QueensChecker(None, expect, SearchContext()).check_program(stub, sizes, "{n}")


def check_source(source, sizes=range(1, 7), expect=None):
    code = compile(source, "learner", "exec")

    def run(stdin, n):
        output = io.StringIO()

        def read_input(prompt):
            output.write(prompt)
            return stdin.decode()

        exec(code, {"input": read_input, "print": partial(print, file=output)})
        return ProcessResult(output.getvalue().encode())

    return check_function(run, sizes, expect)


def get_cause_names(report):
    return [cause.name for cause in report.causes]


@pytest.mark.parametrize("style", COUNT_STYLES)
def test_count_is_parsed_among_prompts_and_labels(style):
    prompt, source_suffix = COUNT_STYLES[style]
    correct_result = check_source(build_source("sets", prompt=prompt, ending=source_suffix), range(1, 8))
    assert (correct_result.finding.verdict, correct_result.form) == ("correct", "count"), (
        correct_result.finding
    )
    wrong_result = check_source(
        build_source("sets", prompt=prompt, ending=f"found += found[:1] * (n > 4); {source_suffix}")
    )
    assert (wrong_result.finding.verdict, wrong_result.smallest_failing_n, get_cause_names(wrong_result)) == (
        "wrong",
        5,
        [],
    ), wrong_result.finding


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("style", BOARD_STYLES)
def test_boards_are_parsed_in_every_style(style, ending):
    build_program = partial(
        build_source, "sets", prompt="Enter the board size: ", print_board=BOARD_STYLES[style]
    )
    correct_result = check_source(build_program(ending=ENDINGS[ending]))
    assert correct_result.finding.verdict == "correct", correct_result.finding
    assert correct_result.form == ("one" if ending.startswith("one") else "all")
    corrupted_report = check_source(
        build_program(ending=f"if n == 5: found[0].sort(reverse=True)\n{ENDINGS[ending]}")
    )
    assert (
        corrupted_report.finding.verdict,
        corrupted_report.smallest_failing_n,
        get_cause_names(corrupted_report),
    ) == (
        "wrong",
        5,
        [],
    ), corrupted_report.finding


@pytest.mark.parametrize("solver", SOLVERS)
def test_unmodified_solver_is_correct(solver):
    assert (
        check_source(build_source(solver, print_board="print(b)", ending=ENDINGS["all"])).finding.verdict
        == "correct"
    )


OUTPUTS = {
    "count": {},
    "one list": {"print_board": "print(b)", "ending": ENDINGS["one"]},
    "one grid": {"print_board": BOARD_STYLES["grid"], "ending": ENDINGS["one"]},
    "all lists": {"print_board": BOARD_STYLES["labelled"], "ending": ENDINGS["all"]},
    "all grids": {"print_board": BOARD_STYLES["grid"], "ending": ENDINGS["all and total"]},
}


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(("cause", "variant"), [(c, i) for c in FAULTS for i in range(len(FAULTS[c]))])
def test_fault_model_identifies_the_cause(cause, variant, output):
    max_size = 5 if "all" in output and "undone" not in cause else 7 if "one" in output else 6
    report = check_source(build_source(*FAULTS[cause][variant], **OUTPUTS[output]), range(1, max_size + 1))
    assert report.finding.verdict == "wrong", report.finding
    assert cause in get_cause_names(report), report.finding
    assert len(report.causes) == 1 or output.startswith("one")  # first boards can coincide


@pytest.mark.parametrize("output", ["all lists", "all grids"])
@pytest.mark.parametrize("edit", ALIASING_EDITS, ids=lambda edit: edit[0])
def test_aliased_solutions_are_identified(edit, output):
    if (edit[0], output) == ("path", "all grids"):
        output = "all lists"  # an empty path draws nothing
    assert get_cause_names(check_source(build_source(*edit, **OUTPUTS[output]))) == [
        "one list stored without a copy"
    ]


def test_correct_count_with_empty_boards_is_not_accepted():
    print_board = "print(f'Solution #{i}:', *grid(b), sep='\\n')"
    report = check_source(
        build_source("path", "list(path)", "path", print_board=print_board, ending=ENDINGS["all and total"])
    )
    assert report.finding.verdict == "unreadable" and "without a copy" in report.finding.message


@pytest.mark.parametrize("output", ["one grid", "all grids"])
def test_uncleared_output_grid_is_identified(output):
    report = check_source(build_source("drawn", "; grid[r][c] = 0", "", **OUTPUTS[output]))
    assert get_cause_names(report) == ["a placement not undone"]


@pytest.mark.parametrize("half", ["n // 2", "(n + 1) // 2"])
@pytest.mark.parametrize("ending", ["print(len(found))", "print(found)"])
def test_doubled_half_is_identified(half, ending):
    doubling_ending = f"found += [[n - 1 - c for c in b] for b in found]\n{ending}"
    source = build_source("sets", "in range(n)", f"in range(n if row else {half})", ending=doubling_ending)
    report = check_source(source, range(2, 8))
    assert (report.smallest_failing_n, get_cause_names(report)) == (5, ["half the board doubled at odd n"])


@pytest.mark.parametrize("output", OUTPUTS)
def test_hard_coded_size_is_identified(output):
    report = check_source(build_source("sets", **OUTPUTS[output]).replace("found = []", "found, n = [], 6"))
    assert (report.smallest_failing_n, get_cause_names(report)) == (1, ["n ignored"])
    assert "n = 6" in report.causes[0].advice


def test_single_solution_fails_only_if_all_are_expected():
    build_program = partial(build_source, "sets", print_board="print(b)")
    assert check_source(build_program(ending=ENDINGS["one"])).finding.verdict == "correct"
    for report in (
        check_source(build_program(ending=ENDINGS["one"]), expect=Form.ALL),
        check_source(build_program(ending=ENDINGS["one"] + "; print('Total solutions:', len(found))")),
    ):
        assert (report.smallest_failing_n, get_cause_names(report)) == (4, ["stopping at the first solution"])


@pytest.mark.parametrize(
    "source",
    [
        build_source("sets", ending="print(0)"),
        build_source("sets", ending="print(42)"),
        build_source("sets", ending="print(len(found) * 3)"),
        build_source("sets", ending="print(len(found) + 1)"),
        build_source("flat", "for col in range(n)", "for col in range(n - 1)"),
        build_source("flat", "== row - r", "== row + r"),
        build_source("flat", "== row - r", "== row + r", **OUTPUTS["all lists"]),
        build_source("sets", ending="print(found[1:])"),
    ],
    ids=range(8),
)
def test_unknown_fault_has_no_cause(source):
    report = check_source(source)
    assert (report.finding.verdict, get_cause_names(report)) == ("wrong", [])


DEBUG_PRINTS = [
    "print(f'trying row {row}, col {col}')",
    "print('placed queen at', (row, col))",
    "print(row, col)",
    "print(row)",
    "print(board)",
    "print(board[: row + 1])",
    "print('row', row, 'board', board)",
    "print(row, col, len(found))",
    "print(f'DEBUG: solutions so far = {len(found)}')",
]


@pytest.mark.parametrize(
    ("output", "undo"), [("count", ""), ("one list", ""), ("all lists", "board[row] = -1")]
)
@pytest.mark.parametrize("line", DEBUG_PRINTS)
def test_debug_output_never_makes_a_correct_program_wrong(line, output, undo):
    edits = "board[row] = col", f"board[row] = col; {line}", "board[row] = -1", undo
    report = check_source(build_source("flat", *edits, **OUTPUTS[output]))
    assert report.finding.verdict in (["correct"] if output == "count" else ["correct", "unreadable"]), (
        report.finding
    )


@pytest.mark.parametrize("line", DEBUG_PRINTS)
def test_debug_output_does_not_hide_a_wrong_count(line):
    edits = "board[row] = col", f"board[row] = col; {line}", "abs(board[r] - col)", "col - board[r]"
    assert get_cause_names(check_source(build_source("flat", *edits))) == [
        "only one diagonal direction checked"
    ]


@pytest.mark.parametrize(
    "ending",
    [
        "pass",
        "print('hello, world')",
        "print('done in', 3 * n, 'steps')",
        "print(len(found)); print(100 + n)",
        "for b in found: print([1 << c for c in b])",
        "for b in found: print(b + [0] * (10 - n))",
        "[print(*[int(k != c) for k in range(n)]) for b in found for c in b]",
        "print(*found[:3], *[f'... {len(found) - 3} more items'] * (len(found) > 3), sep='\\n')",
    ],
)
def test_unparsable_output_is_unreadable(ending):
    report = check_source(build_source("sets", ending=ending))
    assert (report.finding.verdict, report.smallest_failing_n) == ("unreadable", None), report.finding


UNUSUAL_ENDINGS = {
    "examples": "print('Showing the first 3 solutions', *found[:3], f'Total: {len(found)}', sep='\\n')",
    "chess notation": "[print(*[f'{chr(97 + c)}{r + 1}' for r, c in enumerate(b)]) for b in found]",
    "out of": "print(f'Found {len(found)} solutions out of {n**n} placements')",
    "examined": "print('Permutations examined:', 2 * n); print('Valid:', len(found))",
    "bracketed ordinals": "for i, b in enumerate(found, 1): print(f'[{i}]', b)",
    "numbered squares": "for b in found: print([r * n + c for r, c in enumerate(b)])",
    "numbered queens": """for b in found:
    for r, c in enumerate(b): print(*['--'] * c, f'Q{r + 1}', *['--'] * (n - 1 - c))""",
    "row: column": "[print(f'{r}: {c}') for b in found for r, c in enumerate(b)]",
    "matrix with axes": """for b in found:
    print(' ', *range(n))
    for r, c in enumerate(b): print(r, *[int(k == c) for k in range(n)])""",
}


@pytest.mark.parametrize("style", UNUSUAL_ENDINGS)
def test_unusual_output_style_is_parsed(style):
    correct_result = check_source(build_source("sets", ending=UNUSUAL_ENDINGS[style]), range(1, 8)).finding
    assert correct_result.verdict == "correct", correct_result
    corrupted_report = f"if n == 5: found.insert(0, [0, 1, 2, 3, 4])\n{UNUSUAL_ENDINGS[style]}"
    assert check_source(build_source("sets", ending=corrupted_report), range(4, 8)).smallest_failing_n == 5


def test_unparsable_output_is_quoted():
    report = check_source(build_source("sets", ending="if n > 3: print('all done')"))
    assert report.finding.message == "at n = 4, found no answer in 'all done'"


def test_count_may_follow_three_example_boards():
    source = build_source("sets", ending="[print(*[c + 1 for c in b]) for b in found[:3]]; print(len(found))")
    report = check_source(source, range(1, 9))
    assert (report.finding.verdict, report.form) == ("correct", "count")
    assert check_source(source, expect=Form.ALL).smallest_failing_n == 5


@pytest.mark.parametrize("numbers", ["len(found), 17**n", "17**n, len(found)", "n, len(found), 3 * n, 0.25"])
def test_count_is_identified_among_unlabeled_numbers(numbers):
    correct_result = check_source(build_source("sets", ending=f"print({numbers})"))
    assert (correct_result.finding.verdict, correct_result.form) == ("correct", "count"), (
        correct_result.finding
    )
    wrong_result = check_source(
        build_source("sets", ending=f"found += found[:1] * (n > 4); print({numbers})")
    )
    assert wrong_result.finding.message == "at n = 5, it counts 11, but there are 10"


def estimate_growth_of(get_seconds, sizes):
    return estimate_growth([SizeResult(n, Finding(Verdict.CORRECT, ""), get_seconds(n)) for n in sizes])


def test_growth_excludes_startup_time():
    assert estimate_growth_of(lambda n: 0.02 + 1e-7 * 5**n, range(1, 12)).factor == pytest.approx(5, rel=0.01)
    assert estimate_growth_of(lambda n: 0.02 + n % 3 / 1000, range(1, 12)) is None


@pytest.mark.parametrize("sizes", [range(1, 9), range(9, 11)])
def test_growth_is_a_lower_bound_with_few_measurable_runs(sizes):
    growth_estimate = estimate_growth_of(lambda n: 0.02 + 1e-7 * 5**n, sizes)
    assert growth_estimate.is_lower_bound and 3 < growth_estimate.factor <= 5


def test_default_sizes_continue_while_quick_and_ignore_a_late_timeout():
    def check_counter(first_slow_n, exceeded_limit=None, sizes=None):
        def run(stdin, n):
            stdout = f"{bt.count(bt.Queens(n))}".encode()
            return (
                ProcessResult(stdout, "", 0, 1, exceeded_limit)
                if n >= first_slow_n
                else ProcessResult(stdout)
            )

        return check_function(run, sizes)

    timeout = Finding(Verdict.TIMEOUT, "timeout")
    assert check_counter(9).passed_sizes == list(range(1, 10))
    assert check_counter(9, timeout).finding.message == "right for n = 1 to 8"
    assert check_counter(8, timeout).smallest_failing_n == 8
    assert check_counter(9, timeout, [8, 9]).smallest_failing_n == 9
