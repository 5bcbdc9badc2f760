"""Loads and traces the programs of `learner_programs.toml`."""

import tomllib
from pathlib import Path

from backtrax.rendering.explanation import Explanation
from backtrax.tracing.program.tracer import TraceOptions, trace_file

PROGRAMS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def trace_source(directory, source, call=None, stdin="", **options):
    path = directory / "program.py"
    path.write_text(source, encoding="utf-8")
    return Explanation(trace_file(path, call, stdin.encode(), TraceOptions(**options)), "en")


def trace_program(directory, name, **overrides):
    program = PROGRAMS[name]
    arguments = {"call": program.get("call"), "stdin": program.get("stdin", "")} | overrides
    return trace_source(directory, program["source"], **arguments)
