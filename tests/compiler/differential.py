"""Runs a program's `main()` in CPython and natively, and compares everything that can be observed."""

import contextlib
import inspect
import io
import itertools
import linecache
import sys
import textwrap
from collections import deque

from backtrax.compiler.dispatcher import Dispatcher

_file_numbers = itertools.count()


def load_module(source):
    """Return the globals of `source`, which is registered as a notebook registers a cell."""
    source = textwrap.dedent(source)
    filename = f"<program {next(_file_numbers)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(keepends=True), filename
    namespace = {"__name__": "program"}
    exec(compile(source, filename, "exec"), namespace)
    return namespace


def describe(value, numbers):
    """Return a structure that shows the types, order and aliasing within `value`."""
    if isinstance(value, list | set | dict | deque) or type(value).__module__ == "program":
        if id(value) in numbers:
            return f"object {numbers[id(value)]}"
        numbers[id(value)] = len(numbers)
    if isinstance(value, dict):
        return type(value).__name__, [
            (describe(key, numbers), describe(item, numbers)) for key, item in value.items()
        ]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return type(value).__name__, [describe(item, numbers) for item in value]
    if type(value).__module__ == "program":
        return type(value).__name__, [
            (name, describe(item, numbers))
            for name, item in inspect.getmembers(value)
            if not name.startswith("__")
        ]
    return "callable" if callable(value) else repr(value)


def observe(source, input_text, dispatcher):
    output = io.StringIO()
    stdin, sys.stdin = sys.stdin, io.StringIO(input_text)
    try:
        with contextlib.redirect_stdout(output):
            namespace = load_module(source)
            try:
                native = dispatcher and dispatcher.call(namespace["main"], ())
                result = native.value if native else namespace["main"]()
            except (Exception, SystemExit) as error:
                result = f"raised {error!r}"
            print("unread:", sys.stdin.read())
    finally:
        sys.stdin = stdin
    variables = {name: value for name, value in sorted(namespace.items()) if not name.startswith("__")}
    return output.getvalue(), describe((result, variables), {})


def compare_with_cpython(source, input_text=""):
    """Assert that both runs agree, and return the dispatcher of the native one."""
    dispatcher = Dispatcher()
    expected_output, expected_state = observe(source, input_text, None)
    output, state = observe(source, input_text, dispatcher)
    if dispatcher.fallback and dispatcher.fallback.__cause__:  # an internal error
        raise dispatcher.fallback.__cause__
    for line, expected_line in itertools.zip_longest(output.splitlines(), expected_output.splitlines()):
        assert line == expected_line, f"printed {line!r}, expected {expected_line!r}"
    assert state == expected_state, f"ended with {state}, expected {expected_state}"
    return dispatcher


def assert_compiled(source, input_text=""):
    dispatcher = compare_with_cpython(source, input_text)
    assert dispatcher.native_count == 1, list(dispatcher.describe())
