import re

import pytest

from backtrax.formats.flatzinc import Annotation, read_flatzinc

SAMPLE = """\
% a comment; with a semicolon and a " quote
predicate mine(array [int] of var int: xs, set of int: s);
array [1..2] of int: weights = [0x10, -0o7];
set of int: odd = {5, 1, 3};
float: unused = 1.5e3;
var 1..3: x :: output_var :: mzn_path("a;b%c\\"");
var {2, 4}: y;
var bool: b :: var_is_introduced :: is_defined_var;
var int: free;
array [1..4] of var int: grid :: output_array([0..1, 1..2]) = [x, y, 7, free];
constraint int_lin_le_reif(weights, [x, y], 010, b) :: domain :: defines_var(b);
constraint mine([], odd);
solve :: seq_search([int_search(grid, first_fail, indomain_min, complete)]) maximize x;
"""


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace(", ", " ,\t").replace("(", " ( ").replace("..", " .. ").replace(" :: ", "::"),
        SAMPLE.replace("[x, y]", "[x, y,]").removesuffix(";\n"),
        SAMPLE.replace("[x, y]", "[grid[1], grid[2]]"),
    ],
    ids=["plain", "windows", "spacing", "punctuation", "array access"],
)
def test_every_kind_of_item_is_read(write_file, text):
    model = read_flatzinc(write_file(text))
    x, y, boolean_variable, free_variable = model.variables
    assert [variable.domain for variable in model.variables] == [range(1, 4), (2, 4), range(2), None]
    assert model.constraints == [
        ("int_lin_le_reif", [[16, -7], [x, y], 10, boolean_variable], boolean_variable, 11),
        ("mine", [[], (1, 3, 5)], None, 12),
    ]
    assert model.outputs == [
        ("x", x, False, None),
        ("grid", [x, y, 7, free_variable], False, [range(2), range(1, 3)]),
    ]
    rules = map(Annotation, ["first_fail", "indomain_min", "complete"])
    assert model.solve_annotations == [("seq_search", [[("int_search", [[x, y, 7, free_variable], *rules])]])]
    assert (model.goal, model.objective) == ("maximize", x)


@pytest.mark.parametrize(
    ("item", "expected_message"),
    [
        ("var 1..3: x;", "'x' is already declared"),
        ("var 1..3: y\nvar 1..3: z;", "expected `;` or `::`, not 'var'"),
        ("constraint int_le(x, 2) :: domain\nconstraint int_le(2, x);", "not 'constraint'"),
        ("constraint int_le(x, y);", "'y' is not declared"),
        ("constraint int_le(x,, 1);", "expected a literal"),
        ("constraint int_le([x],, 1);", "expected a value before each comma"),
        ("constraint int_le(x 1);", "not 'x 1'"),
        ("constraint int_le([[x]], 1);", "expected a literal"),
        ("constraint int_le(x[1], 1);", "'x' has no index 1"),
        ("constraint x < 2;", "compile MiniZinc with `minizinc -c`"),
        (f"constraint int_le(x, {'9' * 5000});", "more than 40 digits"),
        ("var float: y;", "float variables are not supported"),
        ("var 0.0..1.0: y;", "float variables are not supported"),
        ("var set of 1..3: y;", "set variables are not supported"),
        ("var bool: y = x;", "must hold Booleans"),
        ("int: n;", "a value for the parameter 'n'"),
        ("int: n = x;", "must be of type int"),
        ("array [1..3] of int: a = [1, 2];", "has 2 members"),
        ("array [1..999999999999] of var bool: a;", "n at most 999,999"),
        ("array [1..1] of var int: a :: output_array([1..2]) = [x];", "does not match the shape"),
        (f"var 1..3: y :: {'a(' * 5000};", "nested over 100 deep"),
        ("solve minimize 1.5;", "the objective must be an integer or a variable"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_its_line_and_cause(write_file, item, expected_message):
    with pytest.raises(ValueError, match=f"model.fzn, line 3: .*{re.escape(expected_message)}"):
        read_flatzinc(write_file(f"var 1..3: x; % first\n\n{item}\nsolve satisfy;\n", "model.fzn"))


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("", "line 1: the file ends without a solve item"),
        ("var 1..3: x;\nvar 1..3: y;\n", "line 2: the file ends without a solve item"),
        ("solve satisfy;\nsolve satisfy;", "line 2: expected the end of the file"),
        ('{"variables": {}}', "FlatZinc JSON is not supported"),
        ("solve satisfy;".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_file_of_another_kind_is_rejected(write_file, content, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        read_flatzinc(write_file(content))
