"""Times `backtrax trace` on programs that make over 100,000 calls, including writing the page."""

import json
import sys
import tempfile
import tomllib
from pathlib import Path

from timing import time_command

BACKTRAX = Path(sys.executable).with_name("backtrax")
PROGRAMS = tomllib.loads(
    (Path(__file__).parents[1] / "tests" / "learner_programs.toml").read_text(encoding="utf-8")
)
TARGET_SECONDS = 3
INPUTS = {
    "subset_sum": f"16 40\n{' '.join(map(str, range(1, 17)))}\n",
    "sequences_print": "8 8\n",
    "partitions_generator": "39\n",
    "solution_class": "15\n",
    "queens_recursive": "11\n",
    "queens_stack": "11\n",
}


def main() -> None:
    print(f"{'program':<24}{'calls':>10}{'candidates':>12}{'seconds':>9}{'per 100,000 calls':>19}")
    with tempfile.TemporaryDirectory() as directory:
        program, input_path, page = (
            Path(directory, name) for name in ("program.py", "input.txt", "page.html")
        )
        for name, stdin in INPUTS.items():
            program.write_text(PROGRAMS[name]["source"], encoding="utf-8")
            input_path.write_text(stdin, encoding="utf-8")
            command = [
                BACKTRAX,
                "trace",
                program,
                "--input",
                input_path,
                "--timeout",
                60,
                "--json",
                "-o",
                page,
            ]
            timing = time_command(command, runs=3)
            statistics = json.loads(timing.output)
            seconds = timing.seconds * 100_000 / statistics["calls"]
            verdict = "met" if seconds <= TARGET_SECONDS and not statistics["cut_off"] else "MISSED"
            count_cells = f"{statistics['calls']:>10,}{statistics['tried']:>12,}"
            print(f"{name:<24}{count_cells}{timing.seconds:>9.2f}{seconds:>19.2f}  {verdict}", flush=True)


if __name__ == "__main__":
    main()
