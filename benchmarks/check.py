"""Times `backtrax check` on a huge board, a long list, a count and a learner's program."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import time_command

BACKTRAX = Path(sys.executable).with_name("backtrax")
ANSWERS = [
    ("solve", 8, "list"),
    ("solve", 10_000_000, "list"),
    ("solve", 10_000_000, "rows"),
    ("solve", 5000, "grid"),
    ("list", 12, "grid"),
    ("list", 15, "list"),
    ("count", 16, None),
]
LEARNER_SOURCE = """\
n = int(input("Enter n: "))
def count(path):
    safe = [c for c in range(n) if all(c != q and abs(c - q) != len(path) - r for r, q in enumerate(path))]
    return 1 if len(path) == n else sum(count(path + [c]) for c in safe)
print("Total:", count([]))
"""


def measure_check(label: str, *arguments: object) -> None:
    """A nonzero exit status aborts the benchmark, so every verdict here is `correct`."""
    timing = time_command([BACKTRAX, "check", "queens", *arguments])
    print(f"{label:<36}{timing.seconds:6.2f} s{timing.megabytes:6.0f} MB", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        answer, learner = Path(directory, "answer"), Path(directory, "learner.py")
        for command, n, format_name in ANSWERS:
            options = ["--format", format_name] if format_name else []
            with answer.open("wb") as file:
                subprocess.run([BACKTRAX, command, "queens", str(n), *options], stdout=file, check=True)
            measure_check(f"{command} {n:,} {' '.join(options)}", n, "--answer", answer)
        learner.write_text(LEARNER_SOURCE)
        measure_check("a learner's program, n = 1 to 8", "--program", learner, "--sizes", "1-8")


if __name__ == "__main__":
    main()
