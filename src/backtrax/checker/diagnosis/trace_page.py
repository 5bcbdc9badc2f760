"""Writes the page of `backtrax trace` for a failing run, and links to the step of its diagnosis."""

import hashlib
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from backtrax.checker.faults import Diagnosis
from backtrax.checker.process import Limits, run_process
from backtrax.checker.program import Program

TRACE_LIMITS = Limits(wall_seconds=30, output_megabytes=32)


def write_trace_page(
    program: Program, diagnoses: Sequence[Diagnosis] | None, language: str = "en", path: Path | None = None
) -> str | None:
    """Return the URL of the step, or None if the bug's location is unknown or the program cannot be traced.

    The default `path` is in the user's cache directory, with one file for each program.
    """
    argv = program.get_python_argv()
    if not (diagnoses and len(diagnoses) == 1 and (step := diagnoses[0].trace_step) and argv) or argv[1:]:
        return None
    script = Path(argv[0]).absolute()
    if path is None:
        digest = hashlib.sha256(bytes(script)).hexdigest()[:8]
        path = user_cache_path("backtrax") / "traces" / f"{script.stem}-{digest}.html"
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            return None
    with tempfile.NamedTemporaryFile(buffering=0) as input_file:
        input_file.write(step.stdin)
        options = {"input": input_file.name, "output": path.absolute(), "lang": language, "timeout": 2}
        options |= {"call": step.call, "function": step.function_name}
        command = [sys.executable, "-B", "-P", "-m", "backtrax", "trace", str(script)]
        command += [f"--{name}={value}" for name, value in options.items() if value]
        result = run_process(command, b"", TRACE_LIMITS, program.monitor)
    return None if result.exit_status else f"{path.absolute().as_uri()}#{step.fragment}"
