"""Diagnoses mutants of correct programs. The expected outputs come from itertools or brute force."""

from itertools import combinations, permutations

import pytest

from backtrax.checker.diagnosis import search
from backtrax.checker.diagnosis.sandbox import Scenario
from backtrax.core.monitor import SearchMonitor

PERMUTATIONS = """\
n = int(input())
used, path, results = [False] * n, [], []
def dfs():
    if len(path) == n:
        results.append(path[:])
    for i in range(n):
        if used[i]:
            continue
        used[i] = True
        path.append(i)
        dfs()
        path.pop()
        used[i] = False
dfs()
print(results)
"""
SUBSET_SUM = """\
target = int(input())
def count(start, total):
    if total > target:
        return 0
    return (total == target) + sum(count(i + 1, total + i) for i in range(start, 7))
print(count(1, 0))
"""
CORRIDOR = """\
n = int(input())
cells = [1] * n
def count(position, steps):
    if not (0 <= position < n and cells[position]):
        return 0
    return 1 if steps == 0 else count(position - 1, steps - 1) + count(position + 1, steps - 1)
print(count(0, n))
"""


def count_walks(n):
    counts = [1] + [0] * (n - 1)
    for _ in range(n):
        counts = [
            left_count + right_count
            for left_count, right_count in zip([0, *counts], [*counts[1:], 0], strict=False)
        ]
    return sum(counts)


SOLVERS = {
    PERMUTATIONS: lambda n: list(map(list, permutations(range(n)))),
    SUBSET_SUM: lambda n: sum(
        sum(combination) == n for k in range(7) for combination in combinations(range(1, 7), k)
    ),
    CORRIDOR: count_walks,
}


@pytest.fixture
def diagnose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def diagnose_mutant(source, *edits, sizes=(4, 1, 2, 3, 5)):
        solve = SOLVERS[source]
        for old_text, new_text in zip(edits[::2], edits[1::2], strict=True):
            assert old_text in source
            source = source.replace(old_text, new_text)
        (path := tmp_path / "program.py").write_text(source)
        scenarios = [Scenario(f"{n}\n".encode(), f"{solve(n)}\n".encode().__eq__) for n in sizes]
        return search.diagnose_program(path, scenarios, SearchMonitor())

    return diagnose_mutant


@pytest.mark.parametrize(
    ("source", "old", "new", "line", "cause", "evidence"),
    [
        (
            PERMUTATIONS,
            "path.pop()",
            "pass",
            12,
            "state not restored",
            "it is [0, 1, 2, 3], but it must be restored to [0, 1, 2]",
        ),
        (PERMUTATIONS, "        used[i] = False\n", "", 11, "state not restored", "Line 9 changes used"),
        (PERMUTATIONS, "path.pop()", "# path.pop()", 12, "state not restored", "Line 10 changes path"),
        (
            PERMUTATIONS,
            "path.pop()",
            "path.clear()",
            12,
            "undo clears what an ancestor set",
            "path is [], but",
        ),
        (PERMUTATIONS, "path[:]", "path", 5, "list shared without a copy", "later becomes [0, 1, 2]"),
        (
            PERMUTATIONS,
            "range(n)",
            "range(n - 1)",
            6,
            "range too short",
            "range(0, 3), but it must run over range(0, 4)",
        ),
        (PERMUTATIONS, "continue", "return", 8, "return or break inside the loop", ""),
        (PERMUTATIONS, "        dfs()", "        return dfs()", 11, "return or break inside the loop", ""),
        (PERMUTATIONS, "== n:", "== n - 1:", 4, "wrong condition", "n = 4"),
        (PERMUTATIONS, "== n:", "== n", 4, "syntax error", "expected ':'"),
        (
            SUBSET_SUM,
            "total > target",
            "total >= target",
            3,
            "pruning rejects a valid prefix",
            "total = 4, target = 4",
        ),
        (
            CORRIDOR,
            "0 <= position",
            "position",
            4,
            "negative index wraps",
            "cells[position] is evaluated with index -",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_line_cause_and_evidence_of_a_mutant(diagnose, source, old, new, line, cause, evidence):
    (diagnosis,) = diagnose(source, old, new)
    assert (diagnosis.line, diagnosis.kind.value) == (line, cause)
    assert evidence in diagnosis.evidence


def test_trace_step_is_the_call_in_which_the_state_leaks(diagnose):
    (diagnosis,) = diagnose(PERMUTATIONS, "path.pop()", "pass")
    assert (diagnosis.trace_step.function_name, diagnosis.trace_step.fragment) == ("dfs", "return=5")
    assert diagnosis.diff == ["- pass", "+ path.pop()"]


def test_two_bugs_are_both_located(diagnose, monkeypatch):
    monkeypatch.setattr(search, "PAIR_COST", 0)  # skips the costly single repairs
    (diagnosis,) = diagnose(PERMUTATIONS, "path[:]", "path", "used[i] = False", "pass")
    assert (diagnosis.line, diagnosis.second_line) == (5, 13)


def test_equally_likely_lines_are_all_returned(diagnose):
    source_suffix = "first = count(1, 0) + 1\nsecond = first + 1\nprint(second - 1)"
    assert [diagnosis.line for diagnosis in diagnose(SUBSET_SUM, "print(count(1, 0))", source_suffix)] == [
        6,
        7,
    ]


def test_starred_assignment_is_supported(diagnose):
    (diagnosis,) = diagnose(PERMUTATIONS, "n = int(input())", "*_, n = 0, int(input())", "path[:]", "path")
    assert diagnosis.line == 5


def test_missing_undo_in_a_search_without_recursion_is_located(diagnose):
    iterative_source = """\
n = int(input())
path, used, results, choices = [], set(), [], [iter(range(n))]
while choices:
    if (item := next(choices[-1], None)) is None:
        choices.pop()
        if path:
            path.pop()
    elif item not in used:
        path.append(item)
        used.add(item)
        choices.append(iter(range(n)))
        results += [path[:]] * (len(path) == n)
print(results)
"""
    (diagnosis,) = diagnose(PERMUTATIONS, PERMUTATIONS, iterative_source)
    assert (diagnosis.line, diagnosis.kind.value) == (7, "state not restored")


def test_pruning_break_is_blamed_on_its_condition(diagnose):
    loop = """ways = int(total == target)
    for i in range(start, 7):
        if total + i >= target:
            break
        ways += count(i + 1, total + i)
    return ways"""
    (diagnosis,) = diagnose(SUBSET_SUM, SUBSET_SUM.splitlines()[4].strip(), loop)
    assert (diagnosis.line, diagnosis.kind.value) == (7, "pruning rejects a valid prefix")


def test_correct_program_has_no_diagnosis(diagnose):
    assert diagnose(PERMUTATIONS) == []


def test_unrepairable_program_has_no_diagnosis(diagnose):
    assert diagnose(SUBSET_SUM, SUBSET_SUM, "print(input() * 2)", sizes=(6, 3, 9)) == []


def test_infinite_loop_is_repaired(diagnose, monkeypatch):
    monkeypatch.setattr(search, "RECORDING_SECONDS", 0.1)
    loop = "i = 0\nwhile i < 3:\n    pass\nprint(results)"
    assert [diagnosis.line for diagnosis in diagnose(PERMUTATIONS, "print(results)", loop)] == [17]


def test_bug_in_an_imported_module_is_located(diagnose, tmp_path):
    (tmp_path / "storage.py").write_text("def store(results, path):\n    results.append(path)\n")
    edits = "results.append(path[:])", "store(results, path)", "n = int", "from storage import store\nn = int"
    (diagnosis,) = diagnose(PERMUTATIONS, *edits)
    assert (diagnosis.file, diagnosis.line) == (str(tmp_path.resolve() / "storage.py"), 2)


@pytest.mark.parametrize("statement", ["os.remove('notes.txt')", "open('notes.txt', 'w')"])
def test_variants_cannot_modify_files(diagnose, tmp_path, statement):
    (notes := tmp_path / "notes.txt").write_text("notes")
    source = f"import os\nif input() == '':\n    {statement}\nprint(-1)"
    assert diagnose(SUBSET_SUM, SUBSET_SUM, source, sizes=(6, 3, 9)) == []
    assert notes.read_text() == "notes"
