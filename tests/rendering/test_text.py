"""The text, in each language."""

import re
from string import Formatter

import pytest
from traced_problems import MarkupLabels, PlainQueens, Rooks, Sudoku

import backtrax as bt
from backtrax.problems.combinations import Combinations
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.permutations import Permutations
from backtrax.problems.subset_sum import SubsetSum
from backtrax.tracing.messages import LANGUAGES, load_messages


def test_dead_end_board_precedes_the_backtrack():
    assert """\
│  │  ├─ prune: (2, 3) shares a diagonal with (1, 2): |3 - 2| = 2 - 1
│  │  │  dead end: no candidate is promising
│  │  │    Q . . .
│  │  │    . . Q .
│  │  │    x x x x
│  │  │    . . . .
│  │  └─ backtrack: remove (1, 2)
""" in str(bt.explain(bt.Queens(4)))


@pytest.mark.parametrize("finds_all", [False, True])
@pytest.mark.parametrize(("n", "numbers"), [(4, ["60", "340"]), (8, ["15,720", "19,173,960"])])
def test_last_line_compares_pruned_and_unpruned_sizes(n, numbers, finds_all):
    assert re.findall(r"\d[\d,]*\d", str(bt.explain(bt.Queens(n), all=finds_all)).splitlines()[-1]) == numbers


def test_a_problem_without_hooks_is_still_explained():
    text = str(bt.explain(PlainQueens(4), all=True))
    assert text.count(": not promising") == 44
    assert re.findall(r"solution (\[.*\])", text) == ["[1, 3, 0, 2]", "[2, 0, 3, 1]"]


def test_korean_uses_standard_terms_and_no_english():
    text = str(bt.explain(bt.Queens(4), lang="ko_KR"))
    assert all(term in text for term in ["백트래킹", "상태 공간 트리", "깊이 우선 탐색", "유망", "가지치기"])
    assert re.findall("[A-Za-z]{2,}", text) == []


@pytest.mark.parametrize("lang", LANGUAGES)
def test_every_locale_has_the_same_keys_and_placeholders(lang):
    def get_placeholders(messages):
        return {key: {name for _, name, _, _ in Formatter().parse(text) if name} for key, text in messages}

    assert get_placeholders(load_messages(lang).items()) == get_placeholders(load_messages("en").items())


def test_control_characters_in_labels_are_escaped():
    for language in LANGUAGES:
        lines = str(bt.explain(MarkupLabels(), lang=language)).split("\n")
        assert all(line.isprintable() for line in lines)
        assert any(r"\x1b[31mred\x07\nline" in line for line in lines)


def test_a_grid_shows_boxes_givens_regions_and_blocked_squares():
    assert str(bt.draw(Sudoku(), [2])) == "1 2   . .\n. .   2 .\n\n. 3   . .\n. .   . 4"
    assert str(bt.draw(Rooks(), [2])) == "R a b b\na c R b\nc # d d\nc c d d"


@pytest.mark.parametrize(
    "problem",
    [
        Combinations(4, 2),
        Permutations(3),
        SubsetSum(21, [5, 6, 10, 11, 16]),
        KnightsTour(3),
        KnightsTour(4),
        HamiltonianCycle([(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 1), (2, 4)]),
        HamiltonianCycle([(1, 2), (2, 3)]),
    ],
    ids=repr,
)
def test_the_catalogue_gives_its_reasons_in_korean(problem):
    explanation = bt.explain(problem, all=True, lang="ko", limit=200)
    _, steps = str(explanation).split("\n", 1)
    assert explanation.statistics["rejected"] and not re.search("[a-z{]{2}", steps)
