"""`minizinc --solver backtrax` against Gecode with the standard decompositions."""

import os
import re
import shutil
import subprocess

import pytest
from support import run_backtrax

pytestmark = pytest.mark.skipif(not shutil.which("minizinc"), reason="the minizinc program is not installed")

DECLARATIONS = """
include "globals.mzn";
array [2..4] of var 1..4: x;
array [1..3] of var 0..3: y;
array [1..2] of var opt 0..2: o;
array [1..2] of var bool: b;
var set of 1..2: s;
"""
# Each constraint, and the solver predicate that it must compile to.
CONSTRAINTS = {
    "all_different(x)": "fzn_all_different_int",
    "circuit(x)": "backtrax_circuit",
    "inverse(x, [y[i] + 1 | i in 1..3])": "backtrax_inverse",
    "cumulative(array1d(x), [2, y[1], 1], [1, 2, y[2]], y[3] + 1)": "backtrax_cumulative",
    "cumulative(o, [2, y[1]], [2, y[2]], 3)": "backtrax_cumulative",
    "disjunctive(array1d(x), [2, y[1], 1])": "backtrax_no_overlap",
    "disjunctive_strict(array1d(x), [2, y[1], 1])": "backtrax_no_overlap",
    "disjunctive(o, [2, y[1]])": "backtrax_no_overlap",
    "disjunctive_strict(o, [2, y[1]])": "backtrax_no_overlap",
    "global_cardinality(x, [1, 3], [y[1], y[2]])": "backtrax_cardinality",
    "global_cardinality(x, [1, 1], [y[1], y[2]])": "backtrax_cardinality",
    "table(y, [| 1, 2, 3 | 0, 0, 9 | 3, 0, 1 |]) /\\ table(b, [| true, false |])": "backtrax_table",
    "regular(x, 2, 4, [| 1, 2, 0, 1 | 0, 2, 1, 1 |], 1, {2})": "backtrax_regular",
    "lex_less(x, [y[1], y[2]]) /\\ lex_less(b, [true, false])": "backtrax_lex_less_equal",
    "lex_less([y[1], y[2]], x) /\\ lex_lesseq([false, true], b)": "backtrax_lex_less_equal",
    "lex_lesseq(x, [y[1], 2, 2])": "backtrax_lex_less_equal",
    "(b[1] -> all_different(y)) /\\ max(y) = 3 /\\ y[1] in s": "array_int_maximum",
    "(y[1] - 2) div (y[2] - 1) = x[y[3]] mod 2 - 1": "int_div",
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    result = run_backtrax("minizinc-config", env={"XDG_STATE_HOME": str(tmp_path_factory.mktemp("state"))})
    assert result.returncode == 0, result.stderr
    return {**os.environ, "MZN_SOLVER_PATH": result.stdout.strip()}


@pytest.fixture
def run_minizinc(tmp_path, environment):
    def run(text, *arguments):
        (path := tmp_path / "model.mzn").write_text(text)
        command = ["minizinc", *arguments, path]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_the_library_preserves_the_solutions(run_minizinc, tmp_path, constraint):
    variables = sorted(set(re.findall(r"\b[xy]\[\d\]|\b[xyobs]\b", constraint)))
    output_expression = " ++ ".join(f"show({variable})" for variable in variables)
    declarations = [line for line in DECLARATIONS.splitlines() if line[-2:-1] in "".join(variables) + '"']
    source = "\n".join(
        [*declarations, f"constraint {constraint};", f'output [{output_expression} ++ "\\n"];']
    )
    flatzinc_path = tmp_path / "model.fzn"
    actual = run_minizinc(source, "--solver", "backtrax", "-a", "--fzn", flatzinc_path)
    expected = run_minizinc(source, "--solver", "gecode", "-G", "std", "-a")
    assert sorted(actual.splitlines()) == sorted(expected.splitlines())
    assert actual.endswith("----------\n==========\n")
    assert f"constraint {CONSTRAINTS[constraint]}(" in flatzinc_path.read_text()


def test_the_standard_flags_are_accepted(run_minizinc):
    source = "var 1..9: x; var 1..9: y; constraint x * y <= 20; solve maximize 2 * x + 3 * y;"
    output = run_minizinc(
        source, *["--solver", "backtrax", "-a", "-f", "-s", "-p", "2", "-r", "7", "-t", "90000"]
    )
    assert "x = 2;\ny = 9;\n----------\n==========\n" in output
    assert "%%%mzn-stat: objective=31\n" in output
