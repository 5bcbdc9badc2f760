"""The practice mode, "Your turn"."""

import pytest
from browser import (
    click_candidate,
    click_square,
    get_counts,
    get_sentence,
    get_texts,
    locate_square,
    press_keys,
)
from traced_problems import PlainQueens

import backtrax as bt
from backtrax.engines.dfs import run_dfs
from backtrax.problems.combinations import Combinations
from backtrax.problems.permutations import Permutations
from backtrax.problems.subset_sum import SubsetSum

PUZZLE = "530070000600195000098000060800060003400803001700020006060000280000419005000080079"


def test_feedback_explains_rejections_and_when_to_backtrack(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "t")
    assert "not a candidate now" in click_square(page, 2, 2)
    assert "(0, 3) is promising" in click_square(page, 0, 3)  # not visited by the recorded search
    assert click_square(page, 1, 2) == "No: (1, 2) shares a diagonal with (0, 3): |2 - 3| = 1 - 0"
    assert "dead end" in click_square(page, 1, 1)
    assert "Choose another" in get_sentence(press_keys(page, "Backspace"))
    click_square(page, 1, 0)
    assert "You must backtrack" in click_square(page, 2, 2)
    assert "backtrack again" in get_sentence(press_keys(page, "Backspace"))
    assert "backtrack again" in get_sentence(press_keys(page, "Backspace"))
    press_keys(page, "Backspace")
    sentences = [click_square(page, *square) for square in enumerate([2, 0, 3, 1])]
    assert sentences[-1] == "You found a solution: [2, 0, 3, 1]"


def test_dead_end_marks_failed_squares_and_advises_backtracking(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "t")
    click_square(page, 0, 0)
    click_square(page, 1, 2)
    assert page.locator("#board .cross").count() == 4
    assert all("must backtrack" in click_square(page, row, 1) for row in (2, 3))


def test_double_click_is_one_move(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "t")
    page.mouse.dblclick(*locate_square(page, 0, 1))
    page.dblclick("#candidates button:text-is('3')")
    assert page.text_content("#path") == "path = [1, 3]" and get_counts(page)["tried"] == 2


@pytest.mark.parametrize(
    "problem",
    [PlainQueens(4), Permutations("star"), SubsetSum(21, [5, 6, 10, 11, 16]), Combinations(5, 3)],
    ids=repr,
)
def test_every_candidate_is_offered_on_the_way_to_the_last_solution(open_page, problem):
    *_, solution = run_dfs(problem)
    page = open_page(bt.explain(problem), "t")
    for depth, candidate in enumerate(solution):
        assert get_texts(page, "#candidates button") == list(map(str, problem.candidates(solution[:depth])))
        sentence = click_candidate(page, candidate)
    assert sentence.startswith("You found a solution")


def test_board_rule_tests_candidates_beyond_the_recorded_tree(open_page):
    *_, solution = bt.solutions(bt.Queens(9))
    page = open_page(bt.explain(bt.Queens(9)), "t")
    for row, column in enumerate(solution):
        if row:
            assert "conflicts with" in click_square(page, row, solution[row - 1], 9)
        sentence = click_square(page, row, column, 9)
    assert sentence == f"You found a solution: {solution}"


def test_unrecorded_subtree_is_reported(open_page):
    page = open_page(bt.explain(PlainQueens(10)), "t")
    assert len(get_texts(page, "#candidates button")) == 10
    assert "too large" in click_candidate(page, 7)


def test_sudoku_skips_givens_and_outlines_the_current_square(open_page):
    page = open_page(bt.explain(bt.Sudoku(PUZZLE)), "t")

    def get_outlined_square():
        x, y = page.get_attribute("#board .candidate", "d")[1:].split("h")[0].split()
        return int(float(y) // 40), int(float(x) // 40)

    assert get_outlined_square() == (0, 2)
    assert "shares a row" in click_candidate(page, 5)
    click_candidate(page, 4)
    click_candidate(page, 6)
    assert get_outlined_square() == (0, 5)
    press_keys(page, "Backspace")
    assert get_outlined_square() == (0, 3)


def test_best_value_is_the_best_that_the_learner_found(open_page):
    model = bt.Model()
    model.maximize(model.variable("x", [9, 2, 5]))
    page = open_page(bt.explain(model), "t")
    assert click_candidate(page, 5).endswith("its value is 5, and your best is 5")
    assert click_candidate(press_keys(page, "Backspace"), 2).endswith("its value is 2, and your best is 5")
