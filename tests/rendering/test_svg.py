"""Trees and boards, read back as XML."""

import random
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from traced_problems import MARKUP_STRINGS, InfiniteDepth, KnightsTour3x4, MarkupLabels, PlainQueens, Sudoku

import backtrax as bt
from backtrax.rendering.tree_svg import compute_layout


def get_texts(drawing):
    elements = ElementTree.fromstring(drawing.svg()).iterfind(".//{*}text")
    return [(element.text, float(element.get("x")), float(element.get("y"))) for element in elements]


def get_board_texts(drawing):
    return {(int(y // 40), int(x // 40)): text for text, x, y in get_texts(drawing) if x > 0 and y > 0}


def test_a_board_has_each_mark_on_its_square():
    board = bt.solve(bt.Queens(30))
    assert get_board_texts(bt.draw(bt.Queens(30), board)) == dict.fromkeys(enumerate(board), "♛")
    tour = bt.solve(KnightsTour3x4())
    assert get_board_texts(bt.draw(KnightsTour3x4(), tour)) == {
        square: str(i) for i, square in enumerate(tour, 1)
    }
    assert get_board_texts(bt.draw(Sudoku())) == {(0, 0): "1", (1, 2): "2", (2, 1): "3", (3, 3): "4"}


def test_attacked_squares_match_the_rule():
    path = [1, 4, 0]
    for row, line in enumerate(str(bt.draw(bt.Queens(7), path, attacks=True)).splitlines()[3:], 3):
        safe_squares = [
            all(c != column and abs(c - column) != row - r for r, c in enumerate(path)) for column in range(7)
        ]
        assert [cell == "." for cell in line.split()] == safe_squares


def test_board_svg_size_is_linear_in_the_side():
    assert len(bt.draw(bt.Queens(1000), bt.solve(bt.Queens(1000))).svg()) < 150_000


def test_draw_rejects_a_missing_or_oversized_picture():
    with pytest.raises(ValueError, match="PlainQueens has no picture"):
        bt.draw(PlainQueens(4))
    with pytest.raises(ValueError, match="up to 1,000"):
        bt.draw(bt.Queens(1001))


def test_a_tree_has_every_candidate_tried_on_its_level():
    levels = {}
    for text, _, y in get_texts(bt.explain(bt.Queens(4), all=True)):
        if text.isdigit():
            levels[y] = levels.get(y, "") + text
    assert [levels[y] for y in sorted(levels)] == ["0123" * parents for parents in (1, 4, 6, 4)]


@pytest.mark.parametrize(
    ("problem", "caption"), [(bt.Queens(8), "1,528 of the 15,720"), (InfiniteDepth(), "1,999 of the 10,000")]
)
def test_truncated_tree_reports_its_node_count(problem, caption):
    assert any(caption in text for text, _, _ in get_texts(bt.explain(problem, all=True)))


def test_no_two_nodes_overlap_and_parents_are_centred():
    rng = random.Random(1)
    for _ in range(50):
        parents, stack, levels = [0], [0], {}
        for node in range(1, 60):
            del stack[rng.randint(max(1, len(stack) - 3), len(stack)) :]
            parents.append(stack[-1])
            levels.setdefault(len(stack), []).append(node)
            stack.append(node)
        x_coordinates = compute_layout(parents)
        assert min(x_coordinates) == 0
        assert all(
            x_coordinates[b] - x_coordinates[a] >= 1 for level in levels.values() for a, b in pairwise(level)
        )
        for parent in set(parents):
            child_xs = [x_coordinates[node] for node in range(1, 60) if parents[node] == parent]
            assert x_coordinates[parent] == pytest.approx((child_xs[0] + child_xs[-1]) / 2)


def test_markup_in_labels_is_escaped():
    for drawing in (bt.explain(MarkupLabels()), bt.draw(MarkupLabels(), MARKUP_STRINGS)):
        tags = {
            element.tag.partition("}")[2] for element in ElementTree.fromstring(drawing.svg().encode()).iter()
        }
        assert tags <= {"svg", "title", "g", "rect", "path", "circle", "text"}
