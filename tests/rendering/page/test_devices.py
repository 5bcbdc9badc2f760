"""Screen sizes, touch input, accessible names and notebook frames."""

import re

import pytest
from browser import (
    PHONE_SIZE,
    click_candidate,
    get_node_centers,
    get_sentence,
    is_in_viewport,
    locate_square,
    press_keys,
)

import backtrax as bt

PUZZLE = "530070000600195000098000060800060003400803001700020006060000280000419005000080079"


def test_nothing_overflows_the_viewport(open_page):
    page = open_page(bt.explain(bt.Queens(8)), "s")
    for width, height in [(360, 640), (800, 800), (1280, 720), (2560, 1440)]:
        page.set_viewport_size({"width": width, "height": height})
        scroll_size = page.evaluate(
            "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        )
        assert scroll_size[0] <= width and (scroll_size[1] <= height or width < 700)
        assert page.locator("#board .border").bounding_box()["width"] > 180


def test_phone_shows_the_board_every_digit_and_the_entire_reason(open_page):
    page = open_page(bt.explain(bt.Sudoku(PUZZLE)), "t", size=PHONE_SIZE)
    click_candidate(page, 5)
    assert page.locator("#candidates button").count() == 9
    assert is_in_viewport(page, "#candidates button, #sentence, [data-command=restart]")

    model = bt.Model()
    model.add(bt.sum(model.variables("a_long_variable_name", 6, [5])) < 3)
    page = open_page(bt.explain(model), "ArrowRight", "ArrowRight", size=PHONE_SIZE)
    sentence, narration = (page.locator(selector).bounding_box() for selector in ("#sentence", "#narration"))
    assert len(get_sentence(page)) > 200 and sentence["height"] <= narration["height"]


def test_touch_taps_buttons_squares_and_nodes(open_page):
    page = open_page(bt.explain(bt.Queens(4)), size=PHONE_SIZE, has_touch=True)
    page.tap("[data-command=next_step]")
    assert get_sentence(page).startswith("Try (0, 0)")
    page.tap("[data-command=practice_mode]")
    page.touchscreen.tap(*locate_square(page, 0, 1))
    page.tap("#candidates button:text-is('3')")
    page.tap(".node.untried text:text-is('0') >> nth=-1")
    assert page.text_content("#path") == "path = [1, 3, 0]"


def test_touch_pinch_zooms_the_tree(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "ArrowRight", has_touch=True)
    box, session = page.locator("#tree").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + 50

    def get_scale():
        return float(re.findall(r"[\d.]+", page.get_attribute(".node[data-node='0']", "transform"))[-1])

    initial_scale = get_scale()
    for event_type, offset in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80)]:
        points = [{"x": x - offset, "y": y, "id": 0}, {"x": x + offset, "y": y, "id": 1}]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert get_node_centers(page) and get_scale() == pytest.approx(2 * initial_scale, rel=0.1)


@pytest.mark.parametrize("keys", ["s", "t", "l", "?"])
def test_every_control_has_an_accessible_name(open_page, keys):
    page = open_page(bt.explain(bt.Queens(4)), *keys)
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = {"button", "slider", "image", "heading", "dialog"}
    control_nodes = [node for node in nodes if not node["ignored"] and node["role"]["value"] in roles]
    assert (
        control_nodes and [node["role"] for node in control_nodes if not node["name"]["value"].strip()] == []
    )


def test_practice_works_with_the_keyboard_alone(open_page):
    page = open_page(bt.explain(bt.Queens(4)), "t")
    page.focus("#candidates button")
    press_keys(page, "Tab", "Enter", "Tab", "Tab", "Tab", "Enter")
    assert page.get_by_role("status").first.text_content().startswith("(1, 3) is promising")


def test_notebook_frames_are_independent_and_need_no_scrolling(open_page):
    cells = [bt.explain(bt.Queens(n))._repr_html_() for n in (4, 5)]
    page = open_page(f"<!doctype html><meta charset='utf-8'>{''.join(cells)}", size=(1000, 900))
    first_frame, second_frame = (page.frame_locator(f"iframe >> nth={index}") for index in (0, 1))
    first_frame.locator("[data-command=next_solution]").click()
    assert first_frame.locator("#sentence").text_content() == "A solution: [1, 3, 0, 2]"
    assert second_frame.locator("#sentence").text_content().startswith("The search starts")
    assert first_frame.locator("html").evaluate("root => root.scrollHeight <= innerHeight")
