"""The statements and pictures of the catalogue's problems."""

import pytest
from browser import click_candidate, get_sentence, get_texts, press_keys

import backtrax as bt
from backtrax.problems.cryptarithm import cryptarithm
from backtrax.problems.knapsack import packing
from backtrax.problems.subset_sum import SubsetSum

KNAPSACK = packing(16, [("stove", 5, 10), ("tent", 2, 40), ("rope", 10, 50)])


@pytest.mark.parametrize(
    ("problem", "text"),
    [
        (SubsetSum(21, [5, 6, 10]), "10, 6, 5 that add up to 21"),
        (KNAPSACK, "tent (2, 40), rope (10, 50), stove (5, 10)"),
        (cryptarithm("TO+GO=OUT"), "TO + GO = OUT"),
    ],
    ids=["subset sum", "knapsack", "cryptarithm"],
)
def test_statement_has_the_problem_data(open_page, problem, text):
    assert text in open_page(bt.explain(problem)).text_content("#statement")


def test_title_and_statement_follow_the_language(open_page):
    page = open_page(bt.explain(bt.Queens(4), lang="ko"))
    assert page.text_content("h1") == "4-퀸 문제" and "퀸 4개" in page.text_content("#statement")
    assert press_keys(page, "l").text_content("h1") == "Queens(4)"


def test_knapsack_paths_name_their_items(open_page):
    assert "The best is [+tent, +rope, -stove]" in get_sentence(open_page(bt.explain(KNAPSACK), "End"))


def test_cryptarithm_draws_each_digit_under_its_letter(open_page):
    page = open_page(bt.explain(cryptarithm("TO+GO=OUT")), "s")
    script = "all => all.map(e => [Number(e.getAttribute('y')), Number(e.getAttribute('x')), e.textContent])"
    assert "".join(text for *_, text in sorted(page.eval_on_selector_all(".piece", script))) == "2181102"


def test_coloring_draws_the_graph_and_the_conflicting_edge(open_page):
    page = open_page(bt.explain(bt.Colouring([("north", "east"), ("east", "south")], 2)), "t")
    assert {"north", "east", "south"} <= set(get_texts(page, "#board text"))
    click_candidate(page, 0)
    assert "joined to vertex north" in click_candidate(page, 0)
    assert page.locator("#board .conflict").count() == 1
