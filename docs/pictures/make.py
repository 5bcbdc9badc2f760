"""Regenerates the pictures in the docs with backtrax: `make pictures`. The screenshots need Chromium."""

import runpy
import shutil
from collections.abc import Iterator
from pathlib import Path

lazy from playwright.sync_api import sync_playwright

import backtrax as bt
from backtrax.rendering.explanation import Explanation
from backtrax.tracing.program.tracer import TraceOptions, trace_file

PICTURE_DIRECTORY = Path(__file__).resolve().parent
EXAMPLE_DIRECTORY = PICTURE_DIRECTORY.parents[1] / "examples"
QUEENS_PATHS = [[0], [0, 2], [0, 3, 1], [1], [1, 3, 0, 2]]
SCREENSHOT_STEP = 32


def render_pictures() -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each SVG file."""
    rooms = runpy.run_path(str(EXAMPLE_DIRECTORY / "rooms.py"))["Rooms"]()
    for lang, suffix in (("en", ".svg"), ("ko", ".ko.svg")):
        yield f"rooms-unpruned{suffix}", bt.explain(rooms, pruning=False, lang=lang).svg()
        yield f"rooms{suffix}", bt.explain(rooms, lang=lang).svg()
        yield f"queens-tree{suffix}", bt.explain(bt.Queens(4), lang=lang).svg()
    for path in QUEENS_PATHS:
        drawing = bt.draw(bt.Queens(4), path, attacks=len(path) < 4)
        yield f"queens-{''.join(map(str, path))}.svg", drawing.svg()


def save_screenshot(explanation: Explanation, file: Path) -> None:
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        page = browser.new_page(viewport={"width": 1400, "height": 740}, reduced_motion="reduce")
        page.set_content(explanation.html())
        page.fill("#scrubber", str(SCREENSHOT_STEP))
        page.locator("#scrubber").blur()
        page.screenshot(path=file)


if __name__ == "__main__":
    for name, text in render_pictures():
        (PICTURE_DIRECTORY / name).write_text(text, encoding="utf-8")
    save_screenshot(bt.explain(bt.Queens(4)), PICTURE_DIRECTORY / "page.png")
    report = trace_file(EXAMPLE_DIRECTORY / "queens_program.py", None, b"", TraceOptions())
    save_screenshot(program := Explanation(report, "en"), PICTURE_DIRECTORY / "trace.png")
    program.save(PICTURE_DIRECTORY / "trace.gif")
