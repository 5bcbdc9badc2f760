"""Replaying a recorded search in a browser."""

import re
import runpy
from itertools import pairwise

import pytest
from browser import get_counts, get_node_centers, get_sentence, get_texts, is_in_viewport, press_keys
from support import ROOT
from traced_problems import (
    MARKUP_STRINGS,
    InfiniteDepth,
    InfiniteWidth,
    KnightsTour3x4,
    MarkupLabels,
    PlainQueens,
    Rooks,
    Sudoku,
)

import backtrax as bt

READ_ALL_STEPS_SCRIPT = """() => {
  const selectAll = (selector) => [...document.querySelectorAll(selector)];
  const getIndex = (element, attribute) => Math.floor(element.getAttribute(attribute) / 40);
  const steps = [];
  for (let step = 0; step <= document.querySelector("#scrubber").max; step++) {
    steps.push({
      sentence: selectAll("#sentence")[0].textContent,
      path: selectAll("#path")[0].textContent,
      code: selectAll("#code [aria-current]")[0]?.textContent.trim(),
      pieces: selectAll(".piece:not(.try, .pruned, .backtrack)").map((piece) => getIndex(piece, "x")),
      rings: selectAll(".ring.pruned, .ring.conflicting")
        .map((ring) => [getIndex(ring, "cy"), getIndex(ring, "cx")]),
      attackedCount: selectAll("#board .attacked")[0].getAttribute("d").split("M").length - 1,
      stack: selectAll("#stack .on-path").map((chip) => Number(chip.textContent)),
      pathLength: selectAll(".node.on-path").length - 1,
    });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  }
  return steps;
}"""
TOUR = runpy.run_path(str(ROOT / "examples/salesman.py"))["Tour"]([(0, 0), (8, 3), (1, 5), (6, 0), (4, 6)])
SEARCHES = {
    "empty board": (bt.Queens(0), {}),
    "no solution": (bt.Queens(3), {}),
    "unpruned": (bt.Queens(4), {"pruning": False}),
    "costs": (TOUR, {}),
    "digits": (Sudoku(), {"all": True}),
    "trail": (KnightsTour3x4(), {}),
    "regions": (Rooks(), {}),
    "wide": (InfiniteWidth(), {"limit": 3000}),
    "deep": (InfiniteDepth(), {}),
}


def generate_expected_steps(n, path=()):
    """Yield the prefix of each step's sentence, the path after it, and the prefix of its line of code."""
    if len(path) == n:
        yield f"A solution: {list(path)}", path, "report("
        return
    is_safe = [PlainQueens(n).promising(path, column) for column in range(n)]
    for column in range(n):
        square = len(path), column
        yield f"Try {square}", path, "if not promising("
        if not is_safe[column]:
            yield f"Prune: {square} shares", path, "continue"
            continue
        yield f"{square} is promising", (*path, column), "path.append("
        yield from generate_expected_steps(n, (*path, column))
        yield f"Backtrack: remove {square}", path, "path.pop("
    if not any(is_safe):
        yield "Dead end", path, "for c in"


def parse_squares(sentence):
    return [[int(row), int(column)] for row, column in re.findall(r"\((\d+), (\d+)\)", sentence)]


def test_every_view_matches_the_reference_search_at_every_step(open_page):
    page = open_page(bt.explain(bt.Queens(4), all=True))
    _, *steps, final_step = page.evaluate(READ_ALL_STEPS_SCRIPT)
    for step, (sentence, path, code) in zip(steps, generate_expected_steps(4), strict=True):
        assert step["sentence"].startswith(sentence) and step["code"].startswith(code)
        assert step["path"] == f"path = {list(path)}"
        assert step["pieces"] == step["stack"] == list(path) and step["pathLength"] == len(path)
        assert step["rings"][::-1] == (parse_squares(step["sentence"]) if code == "continue" else [])
        attacked_squares = {
            (row, column)
            for row, column in (divmod(square, 4) for square in range(16))
            if any(row == r or column == c or abs(row - r) == abs(column - c) for r, c in enumerate(path))
        }
        assert step["attackedCount"] == (0 if code == "report(" else len(attacked_squares) - len(path))
    assert "Solutions found: 2" in final_step["sentence"]


def test_sudoku_ring_and_sentence_name_the_same_square(open_page):
    puzzle = bt.Sudoku("530070000600195000098000060800060003400803001700020006060000280000419005000080079")
    steps = open_page(bt.explain(puzzle, limit=80)).evaluate(READ_ALL_STEPS_SCRIPT)
    rejections = [step for step in steps if step["sentence"].startswith("Prune")]
    assert len(rejections) > 50
    assert all(step["rings"][::-1] == parse_squares(step["sentence"])[-2:] for step in rejections)


@pytest.mark.parametrize("name", SEARCHES)
def test_last_step_has_the_recorded_counts(open_page, name):
    problem, options = SEARCHES[name]
    explanation = bt.explain(problem, **options)
    statistics = explanation.statistics
    statistics["rejected"] += statistics.get("bounded", 0)
    page = open_page(explanation, "b", "t", "t", "End", "f", "0")
    assert get_counts(page).items() <= statistics.items()
    assert get_sentence(page) == " ".join(explanation.report.format_summary())
    assert page.is_visible("#cut-off") == statistics["cut_off"]


def test_keys_buttons_and_scrubber_seek(open_page):
    page = open_page(bt.explain(bt.Queens(8), all=True), "s", "s")
    solutions = list(bt.solutions(bt.Queens(8)))
    assert get_sentence(page) == f"A solution: {solutions[1]}"
    assert get_sentence(press_keys(page, "Shift+S")) == f"A solution: {solutions[0]}"
    assert get_sentence(press_keys(page, "b")).startswith(f"Backtrack: remove {7, solutions[0][7]}")
    assert get_sentence(press_keys(page, "ArrowLeft")) == f"A solution: {solutions[0]}"
    assert get_texts(press_keys(page, "End"), "#solutions button") == list(map(str, solutions))
    page.click("[data-command=previous_solution]")
    assert get_sentence(page) == f"A solution: {solutions[-1]}"
    page.click("#solutions li:nth-child(40) button")
    assert get_sentence(page) == f"A solution: {solutions[39]}"
    page.fill("#scrubber", "1")
    assert get_sentence(page).startswith("Try (0, 0)")


@pytest.mark.parametrize("slider", ["#speed", "#scrubber"])
def test_arrow_keys_step_after_a_slider_is_clicked(open_page, slider):
    page = open_page(bt.explain(bt.Queens(4)))
    page.click(slider)
    step, speed = int(page.input_value("#scrubber")), page.input_value("#speed")
    press_keys(page, "ArrowRight")
    assert (page.input_value("#scrubber"), page.input_value("#speed")) == (str(step + 1), speed)


def test_reload_restores_the_step(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "b", "ArrowRight")
    sentence = get_sentence(page)
    page.wait_for_url(f"**#step={page.input_value('#scrubber')}")
    page.reload()
    assert get_sentence(page) == sentence and sentence.startswith("Try (1, 3)")


def test_top_of_a_deep_stack_is_visible(open_page):
    page = open_page(bt.explain(bt.Queens(25), limit=3000), "End", "Shift+B")
    assert is_in_viewport(page, "#stack .top .frame-name")


def test_playback_stops_at_the_end(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "[")
    assert page.text_content("#rate") == "1 step/s"
    press_keys(page, *"]" * 9, "Space")
    page.wait_for_selector("#sentence:has-text('stops at its first solution')")
    assert page.get_attribute("[data-command=toggle_playback]", "aria-pressed") == "false"


@pytest.mark.parametrize("finds_all", [False, True])
def test_code_matches_the_goal(open_page, finds_all):
    code = open_page(bt.explain(bt.Queens(4), all=finds_all)).text_content("#code")
    assert ("report(path)" in code, "if visit(path): return True" in code) == (finds_all, not finds_all)


def test_first_solution_page_shows_candidates_that_are_never_reached(open_page):
    page = open_page(bt.explain(bt.Queens(4)))
    assert (
        get_texts(page, "#stack .untried") == list("0123") and page.text_content("#tree-size") == "27 nodes"
    )


def test_clicking_a_node_seeks_to_it(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "End")
    page.click(".node[data-node='8'] text")
    assert get_sentence(page) == "Prune: (2, 3) shares a diagonal with (1, 2): |3 - 2| = 2 - 1"


def test_unpruned_tree_is_drawn_in_full(open_page):
    page = open_page(bt.explain(bt.Queens(4), all=True, pruning=False), "End")
    assert page.text_content("#tree-size") == "341 nodes"
    edge_data = page.eval_on_selector_all(
        ".edge:not(.solution-dots)", "all => all.map(e => e.getAttribute('d'))"
    )
    assert "".join(edge_data).count("M") == 340


def test_tree_collapses_zooms_and_pans(open_page):
    page = open_page(bt.explain(bt.Queens(4), all=True), "End")
    centers = get_node_centers(page)
    assert len(centers) == 61
    for y in {y for _, y in centers.values()}:
        x_coordinates = [centers[node][0] for node in sorted(centers) if centers[node][1] == y]
        assert all(right - left > 15 for left, right in pairwise(x_coordinates))
    assert len(get_node_centers(press_keys(page, "f"))) == 5
    page.click(".node[data-node='1'] .collapse-button rect", force=True)
    centers = get_node_centers(page)
    assert len(centers) == 9

    zoomed_centers = get_node_centers(press_keys(page, "+"))
    assert zoomed_centers[3][0] - zoomed_centers[2][0] == pytest.approx(1.4 * (centers[3][0] - centers[2][0]))
    page.mouse.move(600, 480)
    page.mouse.down()
    page.mouse.move(640, 480)
    page.mouse.up()
    assert get_node_centers(page)[0][0] == pytest.approx(zoomed_centers[0][0] + 40)


def test_long_labels_are_not_truncated(open_page):
    model = bt.Model()
    model.variable("department meeting", ["Wednesday afternoon"])
    page = open_page(bt.explain(model), "End")
    assert {"Wednesday afternoon", "department meeting"} <= set(get_texts(page, "#tree text"))


def test_markup_in_labels_is_escaped(open_page):
    page = open_page(bt.explain(MarkupLabels()), "ArrowRight")
    assert page.text_content("h1") == page.title() == MARKUP_STRINGS[0]
    press_keys(page, "s")
    assert all(MARKUP_STRINGS[index] in get_sentence(page) for index in (0, 1, 3))
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_language_and_theme_toggle(open_page):
    page = open_page(bt.explain(bt.Queens(4), lang="ko"), *["ArrowRight"] * 4)
    assert get_sentence(page).startswith("가지치기: (1, 0) 칸은")
    assert all(term in page.inner_text("main") for term in ("상태 공간 트리", "# 선택", "# 선택 취소"))
    assert get_sentence(press_keys(page, "l")).startswith("Prune: (1, 0) shares")

    def get_brightness():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert get_brightness() > 200
    press_keys(page, "d")
    assert get_brightness() < 50
