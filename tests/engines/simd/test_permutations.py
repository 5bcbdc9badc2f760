"""The kernel for models made of permutation constraints."""

import backtrax as bt
from backtrax.parallel import instances

# No clue is redundant, so proving uniqueness takes more failures than the restart limit.
MINIMAL_PUZZLE = (
    ".....79...8.23.5...G.....7F..CE4..97E..6........B2....A.4C..17.."
    "...5.....4..7..B6C8..9...A......1..9..8....3G.DF..F.2.E3.9....6."
    "......7F...8..9.4....2..7.A.E.5.AF.15......B.D.G.B3..D.8C6.....7"
    "..6E......C.....GA.F3E...B.94..D..D87...1...5E...92...D...35...."
)


def test_different_domains_of_equal_size_are_not_a_permutation():
    model = bt.Model()
    cells = [
        model.variable(name, range(lower_bound, lower_bound + 3))
        for name, lower_bound in zip("xyz", (0, 0, 1), strict=True)
    ]
    model.add(bt.all_different(cells))
    assert list(bt.count_each(bt.instances(model, [{}, {"z": 3}, {"z": 1}]))) == [10, 6, 2]


def test_race_does_not_count_a_solution_twice_by_restarting(monkeypatch):
    monkeypatch.setattr(instances, "FAILURE_BUDGET", 0)
    puzzle = bt.Sudoku([".123456789ABCDEFG".index(symbol) for symbol in MINIMAL_PUZZLE])
    assert list(bt.count_each([puzzle], limit=2)) == [bt.count(puzzle)] == [1]
