import json

import pytest
from support import run_backtrax

import backtrax as bt
from backtrax.problems.polyominoes import Tiling, polyominoes


def test_the_pentominoes_have_63_orientations():
    placements = Tiling("6x10").keys
    shapes = {
        tuple((row - cells[0][0], column - cells[0][1]) for row, column in cells) for _, cells in placements
    }
    assert (len(shapes), len(placements)) == (63, 2056)


def test_board_with_a_hole_is_tiled_by_named_pieces():
    tiling = polyominoes("###/#.#/###", "A=v", "B=##/#.")
    assert bt.count(tiling) == 4
    assert "A A A\nA . B\nA B B" in map(tiling.render, bt.solutions(tiling))


def test_json_lists_the_cells_of_each_piece():
    report = json.loads(run_backtrax("solve", "polyominoes", "1x2", "D=##", "--json").stdout)
    assert report["solution"] == [["D", [[0, 0], [0, 1]]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["8x8"], "60 cells and the board 64"),
        (["999x999"], "at most 2,500"),
        (["six"], "a shape is"),
        (["2x5", "L", "l"], "2 pieces are named 'L'"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        polyominoes(*arguments)
