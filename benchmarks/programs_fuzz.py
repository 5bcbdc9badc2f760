"""Compare the compiler with CPython on random programs: `programs_fuzz.py FIRST_SEED COUNT`."""

import sys
import traceback
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from compiler.differential import compare_with_cpython
from compiler.random_programs import generate_program


def main() -> None:
    first_seed, program_count = map(int, sys.argv[1:])
    warnings.simplefilter("ignore", SyntaxWarning)
    outcome_counts: Counter[str] = Counter()
    for seed in range(first_seed, first_seed + program_count):
        try:
            dispatcher = compare_with_cpython(generate_program(seed))
        except Exception as error:
            outcome_counts["DIFFERENT"] += 1
            print(f"seed {seed}:", *traceback.format_exception(error, limit=-2), flush=True)
        else:
            outcome_counts[
                f"in CPython: {dispatcher.fallback.reason}" if dispatcher.fallback else "compiled"
            ] += 1
    for outcome, outcome_count in outcome_counts.most_common():
        print(f"{outcome_count:6} {outcome}")
    sys.exit(outcome_counts["DIFFERENT"] > 0)


if __name__ == "__main__":
    main()
