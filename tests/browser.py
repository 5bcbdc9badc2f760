"""Fixtures and helpers for tests that open the page in a browser."""

import re
import shutil

import pytest

CHROMIUM_ARGUMENTS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
DESKTOP_SIZE, PHONE_SIZE = (1400, 760), (390, 844)


def find_executable(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")


class BrowserSession:
    """Opens pages in Chromium, and collects script errors and requests for any other URL."""

    def __init__(self, playwright, directory):
        executable = find_executable("chromium", "chromium-browser")
        self._browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_ARGUMENTS)
        self._directory, self._tabs, self._page_count = directory, {}, 0
        self.errors = []

    def open_page(self, explanation, *keys, size=DESKTOP_SIZE, fragment="", has_touch=False):
        self._page_count += 1
        path = self._directory / f"{self._page_count}.html"
        path.write_text(explanation if isinstance(explanation, str) else explanation.html(), encoding="utf-8")
        page = self._tabs[has_touch] = self._tabs.get(has_touch) or self._create_tab(has_touch)
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(path.as_uri() + fragment)
        return press_keys(page, *keys)

    def _create_tab(self, has_touch):
        page = self._browser.new_page(reduced_motion="reduce", offline=True, has_touch=has_touch)
        allowed_prefixes = self._directory.as_uri(), "data:"
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on(
            "request",
            lambda request: request.url.startswith(allowed_prefixes) or self.errors.append(request.url),
        )
        return page


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page


def get_sentence(page):
    return page.text_content("#sentence")


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def get_counts(page):
    pairs = page.eval_on_selector_all("[data-count]", "all => all.map(e => [e.dataset.count, e.textContent])")
    return {key: int(text.replace(",", "")) for key, text in pairs}


def get_node_centers(page):
    pairs = page.eval_on_selector_all(
        ".node", "all => all.map(e => [e.dataset.node, e.getAttribute('transform')])"
    )
    return {int(node): tuple(map(float, re.findall(r"[-\d.]+", text[10:])[:2])) for node, text in pairs}


def locate_square(page, row, column, side=4):
    box = page.locator("#board .border").bounding_box()
    return box["x"] + (column + 0.5) * box["width"] / side, box["y"] + (row + 0.5) * box["height"] / side


def click_square(page, row, column, side=4):
    page.mouse.click(*locate_square(page, row, column, side))
    return get_sentence(page)


def click_candidate(page, label):
    page.click(f"#candidates button:text-is('{label}')")
    return get_sentence(page)


def is_in_viewport(page, selector):
    """Return whether the center of every match is the topmost element at its position."""
    script = """all => all.length > 0 && all.every((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    })"""
    return page.eval_on_selector_all(selector, script)
