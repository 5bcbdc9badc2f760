"""Measures how often `backtrax test` names the mutated line of a program.

Usage: python benchmarks/diagnosis.py [--seeds N] [SET [EXERCISE]...]

A set is a TOML file in `exercises/`. Each table has a correct `source`, an `input` expression of `size`,
and optionally a `call`. In `source`, each `#> TEXT` after a line is one mutant: TEXT replaces the line, or is
INDENT, DEDENT or DELETE. A mutant that passes every case is not counted. For DELETE, the expected lines are
the three before the deleted one. The programs and mutants are model-written.
"""

import argparse
import random
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

from backtrax.checker.process import Limits
from backtrax.checker.program import build_program
from backtrax.checker.testing.cases import CaseDirectory
from backtrax.checker.testing.comparison import TextComparator
from backtrax.checker.testing.runner import diagnose_failure, run_tests
from backtrax.core.monitor import SearchMonitor

EXERCISE_DIRECTORY = Path(__file__).with_name("exercises")
SIZES = range(1, 7)
LIMITS = Limits(wall_seconds=3, output_megabytes=8)


def parse_mutants(annotated_source):
    """Return the correct source, and for each mutant its description, source and expected line numbers."""
    rows = [line.split(" #> ") for line in annotated_source.splitlines()]
    lines = [row[0] for row in rows]
    mutants = []
    for index, (line, *edits) in enumerate(rows):
        indentation = line[: len(line) - len(line.lstrip())]
        for edit in edits:
            keyword_edits = {"INDENT": ["    " + line], "DEDENT": [line[4:]], "DELETE": []}
            replacement = keyword_edits.get(edit, [indentation + edit])
            source = "\n".join([*lines[:index], *replacement, *lines[index + 1 :]])
            expected_lines = [index + 1] if replacement else range(index - 2, index + 1)
            mutants.append((f"{index + 1}: {line.strip()} -> {edit}", source, expected_lines))
    return "\n".join(lines), mutants


def write_inputs(exercise, directory, seed_count):
    rng = random.Random(1)
    functions = {name: getattr(rng, name) for name in ("randint", "random", "sample", "choice")}
    sizes = [size for size in SIZES for _ in range(seed_count or exercise.get("seeds", 3))]
    input_texts = dict.fromkeys(str(eval(exercise["input"], {**functions, "size": size})) for size in sizes)
    for index, text in enumerate(input_texts):
        (directory / f"{index}.in").write_text(text)


def measure_exercise(name, exercise, seed_count):
    """Yield the outcome and the diagnosis time of each mutant that fails a case."""
    source, mutants = parse_mutants(exercise["source"])
    call = exercise.get("call")
    comparator = TextComparator(compares_values=bool(call))
    with tempfile.TemporaryDirectory() as directory:
        write_inputs(exercise, Path(directory), seed_count)
        path = Path(directory, "program.py")
        path.write_text(source)
        with build_program(path, [], LIMITS, SearchMonitor()) as built_program:
            program = built_program.with_call(call)
            cases = CaseDirectory(Path(directory), program, has_checker=False)
            for description, mutant, expected_lines in mutants:
                path.write_text(mutant)
                report = run_tests(program, cases, comparator, runs_all_cases=False)
                if not report.counterexample:
                    continue
                start_time = time.perf_counter()
                diagnose_failure(program, report, cases, comparator)
                seconds = time.perf_counter() - start_time
                lines = [diagnosis.line for diagnosis in report.diagnoses]
                outcome = "unknown" if len(lines) != 1 else "right" if lines[0] in expected_lines else "wrong"
                causes = "; ".join(
                    f"{diagnosis.line}: {diagnosis.kind.value}" for diagnosis in report.diagnoses
                )
                print(f"{outcome:<8}{seconds:5.1f} s  {name} {description}  [{causes}]", flush=True)
                yield outcome, seconds


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, help="inputs per size")
    parser.add_argument("set_name", nargs="?", default="held_out")
    parser.add_argument("exercise_names", nargs="*")
    arguments = parser.parse_args()
    exercises = tomllib.loads((EXERCISE_DIRECTORY / f"{arguments.set_name}.toml").read_text())
    names = arguments.exercise_names or list(exercises)
    results = [*measure_exercise(name, exercises[name], arguments.seeds) for name in names]
    outcome_counts, durations = (
        Counter(outcome for outcome, _ in results),
        sorted(seconds for _, seconds in results),
    )
    print(f"{len(results)} mutants of {len(names)} exercises")
    for outcome in ("right", "unknown", "wrong"):
        print(f"{outcome:<8}{outcome_counts[outcome]:4}  {outcome_counts[outcome] / len(results):6.1%}")
    print(f"diagnosis time: median {durations[len(durations) // 2]:.2f} s, maximum {durations[-1]:.1f} s")


if __name__ == "__main__":
    main()
