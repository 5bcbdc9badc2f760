"""`backtrax run` against `python`, as processes."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PROGRAM_DIRECTORY = Path(__file__).parents[2] / "benchmarks" / "programs"
SMALL_INPUTS = {
    "letter_path": "3 4\nABCD\nBEFA\nGHAI\n",
    "operators_string": "5\n7 3 9 12 5\n1 1 1 1\n",
    "partitions_generator": "12\n",
    "queens_recursive": "6\n",
    "queens_stack": "6\n",
    "sequences_print": "4 3\n",
    "solution_class": "7\n",
    "subset_sum": "6 0\n1 -1 2 -2 3 4\n",
    "sudoku_exit": "0 0 0 0 0 0 0 0 0\n" * 9,
    "team_split": "4\n0 1 2 3\n4 0 5 6\n7 1 0 2\n3 4 5 0\n",
}
SEARCH = """
def search(depth):
    return 1 if depth == 0 else search(depth - 1) + search(depth - 1)
"""
RUN_COMMAND = [sys.executable, "-m", "backtrax", "run"]
ENVIRONMENT = {**os.environ, "PYTHONHASHSEED": "1"}


def run_program(command, input_text):
    process = subprocess.run(
        command, input=input_text, capture_output=True, text=True, env=ENVIRONMENT, timeout=60
    )
    lines = process.stderr.splitlines()
    report = [line.removeprefix("backtrax: ") for line in lines if line.startswith("backtrax: ")]
    return (
        process.returncode,
        process.stdout,
        [line for line in lines if not line.startswith("backtrax: ")],
    ), report


def compare_with_python(path, input_text="", options=("--report",), arguments=()):
    """Assert that the status, output and errors are those of `python`, and return the report."""
    expected, _ = run_program([sys.executable, path, *arguments], input_text)
    actual, report = run_program([*RUN_COMMAND, *options, path, *arguments], input_text)
    assert actual == expected
    return report


@pytest.fixture
def write_program(tmp_path):
    def write(*parts):
        path = tmp_path / "program.py"
        path.write_text("".join(map(textwrap.dedent, parts)), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("name", SMALL_INPUTS)
def test_benchmark_program_is_compiled(name):
    [line] = compare_with_python(PROGRAM_DIRECTORY / f"{name}.py", SMALL_INPUTS[name])
    assert "to the end: compiled" in line


def test_arguments_and_module_attributes_are_those_of_python(write_program):
    path = write_program(
        "import sys\nprint(sys.argv, sys.path[0], __file__, sorted(globals()), sys.getrecursionlimit())"
    )
    assert compare_with_python(path, arguments=["--report", "-h"]) == [
        "not compiled: no recursion or nested loop ran"
    ]


@pytest.mark.parametrize(
    "ending",
    [
        "print(search(3) // 0)",
        "print(search(-1))",
        "exit(search(2))",
        "raise SystemExit(str(search(2)))",
        "search(",
        "return search(1)",
    ],
)
def test_failure_has_the_traceback_and_status_of_python(write_program, ending):
    compare_with_python(write_program(SEARCH, ending))


def test_search_inside_an_unsupported_function_is_compiled(write_program):
    path = write_program("""
        import time
        def main(limit):
            count, start = 0, time.time()
            def search(depth):
                nonlocal count
                count += 1
                for _ in range(depth):
                    search(depth - 1)
            search(limit)
            stack = [limit]
            while stack:
                item = stack.pop()
                stack += range(item)
                if len(stack) > 5:
                    return count, item, stack
        print(main(3), main(6))
        """)
    report = compare_with_python(path)
    assert any(line.endswith("not compiled: line 4: `time.time` is not supported") for line in report)
    assert {"line 10: compiled, with search", "line 12: compiled"} <= set(report)


def test_call_inside_an_unsupported_expression_is_compiled(write_program):
    path = write_program(SEARCH, "print(f'{search(3)} {eval(\"1\")}', [search(2)], sep=str(search(1)))")
    assert compare_with_python(path) == ["line 4: compiled, with search"] * 3


def test_search_from_a_module_beside_the_program_is_compiled(write_program, tmp_path):
    (tmp_path / "solver.py").write_text(SEARCH)
    path = write_program("from solver import search\nprint(search(3))")
    assert compare_with_python(path) == ["line 2 to the end: compiled, with search"]


def test_stack_of_iterators_is_compiled_from_its_creation(write_program):
    path = write_program("""
        stack = [iter(range(3))]
        while stack:
            if (item := next(stack[-1], None)) is None:
                stack.pop()
            else:
                print(item)
                stack.append(iter(range(item)))
        """)
    assert compare_with_python(path) == ["line 2 to the end: compiled"]


def test_search_is_compiled_while_a_loop_to_end_of_input_is_replayed(write_program):
    path = write_program(SEARCH, """
        try:
            while True:
                print(search(int(input("depth? "))))
        except EOFError:
            print("done")
        """)  # fmt: skip
    assert "line 7: compiled, with search" in compare_with_python(path, "3\n5\n4\n")


def test_trial_in_cpython_leaves_no_trace(write_program, tmp_path):
    path = write_program(SEARCH, f"""
        import sys
        input, log, members = sys.stdin.readline, [], {{1}}
        for _ in range(3):
            log.append(input())
            members.add(len(log) * 8)
            print(log, members, search(int(log[-1])), "{tmp_path}")
        import os
        print(log, members, input())
        """)  # fmt: skip
    compare_with_python(path, "2\n21\n3\nrest\n", options=())


def test_module_beside_the_program_does_not_shadow_the_compiler(write_program, tmp_path):
    for name in "hashlib", "mmap", "llvmlite":
        (tmp_path / f"{name}.py").write_text("print('imported')")
    assert compare_with_python(write_program(SEARCH, "print(search(3))")) == [
        "line 4 to the end: compiled, with search"
    ]


def test_program_with_a_signal_handler_is_not_compiled(write_program):
    path = write_program("import signal", SEARCH, "print(search(3))")
    assert compare_with_python(path) == ["not compiled: `import signal` is not supported"]


def test_deep_recursion_does_not_overflow_the_stack(write_program):
    path = write_program("""
        import sys
        sys.setrecursionlimit(10**6)
        def descend(path):
            return 0 if path[0] == 500_000 else descend([path[0] + 1]) + 1
        print(descend([0]))
        """)
    assert compare_with_python(path) == ["line 6 to the end: compiled, with descend"]


def test_interrupt_reaches_the_program_with_its_state(write_program):
    path = write_program(SEARCH, """
        best = 0
        def main():
            global best
            best = 7
            print("started")
            search(60)
        try:
            main()
        except KeyboardInterrupt:
            print(best)
            raise
        """)  # fmt: skip
    with subprocess.Popen(
        [*RUN_COMMAND, "--report", path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**ENVIRONMENT, "PYTHONUNBUFFERED": "1"},
    ) as process:
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=30)
    assert (process.returncode, output) == (-signal.SIGINT, "7\n")
    assert "KeyboardInterrupt" in errors
    assert "compiled, with main, search" in errors


def test_memory_does_not_grow_with_the_number_of_nodes(write_program):
    path = write_program("""
        def search(path):
            return 1 if len(path) == 23 else search(path + [0]) + search(path + [1])
        print(search([]))
        """)
    with subprocess.Popen([*RUN_COMMAND, path], stdout=subprocess.PIPE, env=ENVIRONMENT) as process:
        assert process.stdout.read() == b"8388608\n"
        usage = os.wait4(process.pid, 0)[2]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    assert megabytes < 1000  # the lists add up to 3,500 MB
