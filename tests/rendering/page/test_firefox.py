"""The page in Firefox. Playwright needs its own build, so these tests drive Firefox through Marionette."""

import socket

import pytest
from browser import find_executable
from learner_programs import trace_program

import backtrax as bt

OFFLINE_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "ui.prefersReducedMotion": 1,
}
RIGHT_ARROW, END = "\ue014", "\ue010"  # WebDriver key codes


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    executable = find_executable("firefox-esr", "firefox")
    with socket.create_server(("127.0.0.1", 0)) as server:
        free_port = server.getsockname()[1]
    directory = tmp_path_factory.mktemp("firefox")
    options = {"prefs": OFFLINE_PREFERENCES, "workspace": str(directory), "gecko_log": str(directory / "log")}
    client = marionette.Marionette(bin=executable, port=free_port, headless=True, **options)
    try:
        client.start_session()
        client.set_window_rect(width=1400, height=900)
        yield client
    finally:
        client.instance.close(clean=True)


def open_html(firefox, directory, html, fragment=""):
    (path := directory / "page.html").write_text(html, encoding="utf-8")
    firefox.navigate(path.as_uri() + fragment)


def find_element(firefox, selector):
    return firefox.find_element("css selector", selector)


def send_keys(firefox, keys):
    firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()


def test_keys_step_through_a_search_that_fits_the_window(firefox, tmp_path):
    open_html(firefox, tmp_path, bt.explain(bt.Queens(4), all=True).html())
    send_keys(firefox, RIGHT_ARROW * 4)
    assert find_element(firefox, "#sentence").text == "Prune: (1, 0) shares a column with (0, 0): 0 = 0"
    send_keys(firefox, END + "0")
    assert len(firefox.find_elements("css selector", ".node")) == 61
    assert find_element(firefox, "#board .border").rect["width"] > 180
    assert firefox.execute_script("return document.documentElement.scrollHeight <= innerHeight")


def test_practice_accepts_clicks_on_the_board_the_buttons_and_the_tree(firefox, tmp_path):
    open_html(firefox, tmp_path, bt.explain(bt.Queens(4)).html())
    find_element(firefox, "[data-command=practice_mode]").click()
    border = find_element(firefox, "#board .border").rect
    x, y = border["x"] + 1.5 * border["width"] / 4, border["y"] + 0.5 * border["height"] / 4
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(round(x), round(y)).click().perform()
    find_element(firefox, "#candidates button:last-child").click()
    node = find_element(firefox, "#candidates button").get_attribute("data-node")
    find_element(firefox, f".node[data-node='{node}'] text").click()
    assert find_element(firefox, "#path").text == "path = [1, 3, 0]"


def test_program_page_opens_at_its_fragment(firefox, tmp_path):
    open_html(firefox, tmp_path, trace_program(tmp_path, "queens_recursive").html(), "#line=15")
    assert find_element(firefox, "#sentence").text == "A solution: [1, 3, 0, 2]"
    assert find_element(firefox, "#code [aria-current]").text.strip() == "count += 1"


def test_notebook_frame_runs_its_script(firefox, tmp_path):
    open_html(
        firefox, tmp_path, f"<!doctype html><meta charset='utf-8'>{bt.explain(bt.Queens(4))._repr_html_()}"
    )
    firefox.switch_to_frame(0)
    find_element(firefox, "[data-command=practice_mode]").click()
    assert find_element(firefox, "#sentence").text.startswith("Your turn.")
