"""Times writing the page of `backtrax explain`, and using it in chromium."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import time_command

BACKTRAX = Path(sys.executable).with_name("backtrax")
SOLUTION_COUNTS = {8: 92, 10: 724}
FRAME_MILLISECONDS = 1000 / 60

PRESS_KEY_SCRIPT = """async ([key, count]) => {
  for (let i = 0; i < count; i++) {
    await new Promise(requestAnimationFrame);
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
}"""


def print_measurement(label: str, value: float, unit: str, target: float | None = None) -> None:
    verdict = f"under {target:.3g} {unit}: {'met' if value < target else 'MISSED'}" if target else ""
    print(f"{label:<44}{value:8.2f} {unit:<4}{verdict}", flush=True)


def measure_writing(n: int, file: Path) -> None:
    timing = time_command(
        [BACKTRAX, "explain", "queens", n, "--all", "--json", "-o", file], runs=3 if n == 8 else 1
    )
    if json.loads(timing.output)["solutions"] != SOLUTION_COUNTS[n]:
        raise SystemExit(f"wrong counts for {n} queens: {timing.output}")
    print_measurement(f"explain queens {n} --all -o page.html", timing.seconds, "s", 1 if n == 8 else None)
    print_measurement("  size", file.stat().st_size / 1e6, "MB", 1 if n == 8 else None)


def measure_key_press(page: Page, key: str, count: int) -> float:
    """The milliseconds of processor time that the page's own thread takes for each press."""
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def get_cpu_seconds() -> float:
        metrics = cdp_session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    start_seconds = get_cpu_seconds()
    page.evaluate(PRESS_KEY_SCRIPT, [key, count])
    seconds = get_cpu_seconds() - start_seconds
    cdp_session.detach()
    return 1000 * seconds / count


def measure_interaction(n: int, file: Path, page: Page) -> None:
    start_time = time.perf_counter()
    page.goto(file.as_uri())
    print_measurement("  opening it", time.perf_counter() - start_time, "s")
    print_measurement("  next solution", measure_key_press(page, "s", 40), "ms")
    print_measurement("  a step", measure_key_press(page, "ArrowRight", 100), "ms", FRAME_MILLISECONDS)
    page.keyboard.press("f")
    print_measurement("  a step with nothing folded", measure_key_press(page, "ArrowRight", 30), "ms")
    page.keyboard.press("End")
    if page.text_content("[data-count=solutions]") != str(SOLUTION_COUNTS[n]):
        raise SystemExit(f"the page for {n} queens ends on the wrong count")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for n in SOLUTION_COUNTS:
            measure_writing(n, file := Path(directory, f"{n}.html"))
            measure_interaction(n, file, browser.new_page(viewport={"width": 1400, "height": 850}))


if __name__ == "__main__":
    main()
