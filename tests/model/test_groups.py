"""Lists, grids and dicts of variables; `over`; and `show`."""

import pytest
from support import run_backtrax

import backtrax as bt


def test_a_grid_is_read_by_row_column_or_block(model):
    grid = model.variables("g", (3, 2), [0])
    assert repr(grid[2, 1]) == repr(grid[2][1]) == "g[2][1]"
    assert repr(grid[0, :]) == "[g[0][0], g[0][1]]"
    assert repr(grid[:, 1]) == "[g[0][1], g[1][1], g[2][1]]"
    assert repr(grid[1:, :1]) == "[[g[1][0]], [g[2][0]]]"
    assert repr(model.variables("cube", (2, 2, 2), [0])[1, :, 0]) == "[cube[1][0][0], cube[1][1][0]]"


def test_a_group_may_be_keyed_by_names(model):
    shift = model.variables("shift", (["ann", "bob"], 2), ["day", "night"])
    model.add(bt.all_different(row) for row in shift.values())
    model.add(shift["ann", 0] == "night", shift["bob"][0] == "day")
    solution = bt.solve(model)
    assert solution[shift] == solution["shift"] == {"ann": ["night", "day"], "bob": ["day", "night"]}
    assert solution["shift[bob][1]"] == "night"
    with pytest.raises(KeyError):
        shift["cat", 0]


def test_sum_and_all_different_accept_groups(model):
    grid, keyed_group = model.variables("g", (2, 2), range(5)), model.variables("n", range(7, 9), range(3))
    model.add(bt.all_different(grid), bt.sum(grid) == 6, bt.sum(keyed_group) == 3)
    assert bt.count(model) == 24 * 2


def test_a_repeated_value_is_one_value(model):
    model.variables("x", 2, (value for value in ["a", "b", "a", (1, 2)]))
    assert bt.count(model) == 9


def test_an_empty_domain_means_no_solution(model, xyz):
    model.variable("none", [])
    assert (bt.count(model), bt.count(model, over="x"), bt.solve(model), list(bt.solutions(model))) == (
        0,
        0,
        None,
        [],
    )
    assert bt.estimate(model, effort=0.01).solutions == 0


def test_over_takes_each_combination_once(model, xyz):
    x, y, z = xyz
    day = model.variable("day", ["mon", "tue"])
    model.add(x + y + z == 5, (day == "mon") | (x == 1))
    actual = sorted((solution["day"], solution[x]) for solution in bt.solutions(model, over=[day, "x", x]))
    assert actual == [("mon", 1), ("mon", 2), ("tue", 1)]
    assert [bt.count(model, over=over) for over in (None, [day, x], "day", xyz, [])] == [4, 3, 2, 3, 1]
    assert y not in next(bt.solutions(model, over=x))


@pytest.mark.parametrize(
    ("output_spec", "expected"),
    [("xs[::-1]", "[2, 1]\n"), ("lambda s: f'{s[xs[0]]}\\nand more'", "1\nand more\n")],
)
def test_show_sets_the_command_output(tmp_path, output_spec, expected):
    lines = "import backtrax as bt", "model = bt.Model()", "xs = model.variables('x', 2, [1, 2])"
    (tmp_path / "own.py").write_text(
        "\n".join([*lines, "model.add(xs[0] < xs[1])", f"model.show({output_spec})"])
    )
    assert run_backtrax("solve", f"{tmp_path / 'own.py'}:model").stdout == expected


def test_distinct_keys_with_equal_text_get_distinct_names(model):
    seat = model.variables("seat", [1, "1", 2], range(2))
    model.add(seat[1] < seat["1"], seat[2] == 0)
    assert dict(bt.solve(model)) == {"seat[1]": 0, "seat[1#2]": 1, "seat[2]": 0}
