"""Compares `backtrax estimate queens N` with the published counts, and with real counts' times."""

import argparse
import json
import sys
from pathlib import Path

from timing import time_command

BACKTRAX = [sys.executable, "-m", "backtrax"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--sizes", type=int, nargs="*", default=range(16, 29))
    parser.add_argument("--run-up-to", type=int, default=19, help="the largest board to count for real")
    options = parser.parse_args()
    published_counts = json.loads((options.shared / "data" / "counts.json").read_text())["A000170"]["values"]
    print("targets: solutions within 10%, time within 25%")
    for n in options.sizes:
        arguments = ["queens", n, "--threads", 1, "--json"]
        timing = time_command([*BACKTRAX, "estimate", *arguments])
        estimate = json.loads(timing.output)
        line = f"{n}: {estimate['solutions']:.3g} and {estimate['seconds'] / 3600:.3g} core-hours"
        line += f" in {timing.seconds:.1f} s"
        if expected := published_counts.get(str(n)):
            low, middle, high = (estimate[key] / expected - 1 for key in ("low", "solutions", "high"))
            line += f"; solutions {middle:+.1%} ({low:+.1%} to {high:+.1%})"
        if n <= options.run_up_to:
            seconds = json.loads(time_command([*BACKTRAX, "count", *arguments, "--fresh"]).output)["seconds"]
            line += f"; time {estimate['seconds'] / seconds - 1:+.0%} of {seconds:.2f} s"
        print(line, flush=True)


if __name__ == "__main__":
    main()
