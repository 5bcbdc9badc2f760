"""How a traced run starts and ends: limits, crashes, timeouts, and `bt.trace`."""

import functools
import itertools
import linecache
import pickle
import sys

import pytest
from learner_programs import PROGRAMS, trace_program, trace_source

import backtrax as bt
from backtrax.tracing.program.tree_builder import MAX_DETAILED_NODES

SEARCH = """\
def dfs(depth):
    if depth == 2:
        {}
        return
    for i in range(2):
        dfs(depth + 1)
dfs(0)
"""


def generate_permutations(items, path=()):
    if len(path) == len(items):
        yield path
    for item in items:
        if item not in path:
            yield from generate_permutations(items, (*path, item))


def test_crash_is_traced_up_to_its_line(tmp_path):
    explanation = trace_source(tmp_path, SEARCH.format("[][depth]"))
    expected = {"calls": 3, "backtracks": 0, "line": 3, "error": "IndexError: list index out of range"}
    assert expected.items() <= explanation.statistics.items()
    assert all("crashed at line 3: IndexError" in text for text in (str(explanation), explanation.svg()))


@pytest.mark.parametrize("function", ["sys.exit", "os._exit"])
def test_exit_ends_the_trace_at_the_first_solution(tmp_path, function):
    explanation = trace_source(tmp_path, "import os, sys\n" + SEARCH.format(f"{function}(0)"))
    assert explanation.report.format_summary() == ["The search stops at its first solution."]


def test_infinite_recursion_ends_with_the_recursion_error(tmp_path):
    recursion_limit = sys.getrecursionlimit()
    explanation = trace_source(tmp_path, SEARCH.format("pass").replace("depth + 1", "depth"))
    assert (
        explanation.statistics["error"].startswith("RecursionError") and explanation.statistics["line"] == 6
    )
    assert explanation.statistics["max_depth"] > 800 and explanation.html()
    assert sys.getrecursionlimit() == recursion_limit


def test_raised_recursion_limit_ends_at_the_depth_limit(tmp_path):
    source = "import sys; sys.setrecursionlimit(10**6)\n" + SEARCH.format("pass").replace(
        "depth + 1", "depth"
    )
    assert "maximum depth" in trace_source(tmp_path, source).report.format_summary()[0]


@pytest.mark.parametrize(
    "loop", ["while True: pass", "while True:\n            try: int('1')\n            except: pass"]
)
def test_infinite_loop_is_traced_up_to_the_timeout(tmp_path, loop):
    explanation = trace_source(tmp_path, SEARCH.format(loop), timeout=0.3)
    assert (explanation.statistics["calls"], explanation.statistics["cut_off"]) == (3, True)
    assert "Cut off by the timeout at line" in str(explanation)


@pytest.mark.parametrize("name", ["queens_recursive", "queens_stack", "queens_path_stack"])
@pytest.mark.parametrize(("limit", "is_cut_off"), [(1, True), (59, True), (60, False)])
def test_limit_counts_candidates(tmp_path, name, limit, is_cut_off):
    statistics = trace_program(tmp_path, name, limit=limit).statistics
    assert (statistics["tried"], statistics["cut_off"]) == (limit, is_cut_off)


def test_tree_is_complete_past_the_detail_limit(tmp_path):
    explanation = trace_program(tmp_path, "queens_recursive", stdin="9")
    expected = bt.explain(bt.Queens(9), all=True).report.trace
    assert (
        expected.tried_count > MAX_DETAILED_NODES and explanation.report.trace.statuses == expected.statuses
    )
    assert "count = 352" in str(explanation)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("print(1)", {}, "found no search"),
        (SEARCH.format("pass").removesuffix("dfs(0)\n"), {}, "never runs its search, dfs; .* --call"),
        (SEARCH.format("pass"), {"function": "solve"}, "no function named 'solve'; the functions are: dfs"),
        (SEARCH.format("pass"), {"call": "solve()"}, "before its search started: NameError"),
        (PROGRAMS["queens_recursive"]["source"], {}, "at line 1 .*EOFError.*--input"),
        ("while True: pass\n" + SEARCH.format("pass"), {"timeout": 0.1}, "timed out at line 1"),
        (SEARCH.format("pass"), {"limit": 0}, "limit"),
    ],
)
def test_a_run_without_a_search_is_an_error(tmp_path, source, options, message):
    with pytest.raises(ValueError, match=message):
        trace_source(tmp_path, source, **options)


def test_call_records_only_its_own_search(tmp_path):
    assert trace_source(tmp_path, SEARCH.format("pass"), call="dfs(1)").statistics["calls"] == 3


def test_trace_consumes_a_generator_and_passes_keywords():
    for _ in range(2):  # the same code can be traced again
        explanation = bt.trace(generate_permutations, "abc", path=("b",))
        assert explanation.report.result.value == [p for p in itertools.permutations("abc") if p[0] == "b"]
        assert (explanation.statistics["solutions"], explanation.statistics["rejected"]) == (2, 11)
    assert pickle.loads(pickle.dumps(explanation)).html() == explanation.html()


def test_trace_follows_decorators_methods_and_closures():
    class Solution:
        def count_paths(self, n):
            @functools.cache
            def count(steps):
                return 1 if steps < 2 else count(steps - 1) + count(steps - 2)

            return count(n)

    explanation = bt.trace(Solution().count_paths, 10)
    assert (explanation.statistics["calls"], explanation.report.result.value) == (11, 89)


def test_trace_finds_a_helper_in_another_notebook_cell(monkeypatch):
    namespace = {"n": 4, "count": 0}
    _, *cells, _ = PROGRAMS["queens_recursive"]["source"].split("\n\n\n")
    for index, cell in enumerate(cells):
        filename = f"<cell-{index}>"
        monkeypatch.setitem(linecache.cache, filename, (len(cell), None, cell.splitlines(True), filename))
        exec(compile(cell, filename, "exec"), namespace)
    assert "abs(2 - 3) == 2 - 1 (line 4)" in str(bt.trace(namespace["dfs"], 0, []))


def test_trace_without_source_records_the_calls():
    namespace = {}
    exec(compile(SEARCH.format("pass"), "<unknown>", "exec"), namespace)
    statistics = bt.trace(namespace["dfs"], 0).statistics
    assert (statistics["calls"], statistics["max_depth"]) == (7, 2)


def test_trace_rejects_a_value_that_is_not_a_function():
    with pytest.raises(TypeError, match="takes a Python function"):
        bt.trace(42)
