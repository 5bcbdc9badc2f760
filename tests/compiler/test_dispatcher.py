"""Calls that go back to CPython, and the effects that must not be repeated or lost."""

import threading

import pytest
from compiler.differential import assert_compiled, compare_with_cpython, load_module

from backtrax.compiler.dispatcher import Dispatcher
from backtrax.compiler.errors import AbortError, UnsupportedError

FAILING_STATEMENTS = {
    "index": "items[len(items)]",
    "key": "{1: 2}[len(items)]",
    "division": "1 // (len(items) - 2)",
    "type": "len(items) + 'a'",
    "unbound": "if not items: late = 1\n    print(late)",
    "unpacking": "a, b, c = items",
    "raise": "raise ValueError(items)",
    "dict resized": "for key in (table := {1: 1}): table[key + 1] = 0",
    "set resized": "for key in (members := {1}): members.add(key + 1)",
    "deque mutated": "for item in (queue := deque(items)): queue.append(queue.pop())",
    "end of input": "input(), input(), input()",
    "huge integer": "print(len(items) ** 200)",
    "not a number": "print(float('inf') * (len(items) - 2))",
    "recursion": "descend(0)",
    "exit in try": "try: sys.exit(3)\n    except SystemExit: print('caught')",
}


@pytest.mark.parametrize("statement", FAILING_STATEMENTS.values(), ids=FAILING_STATEMENTS)
def test_aborted_call_runs_again_without_repeating_effects(statement):
    source = f"""
import sys
from collections import deque
read, write, items, count = sys.stdin.readline, sys.stdout.write, [0], 0
def descend(depth):
    return descend(depth + 1)
def main():
    global count
    count += 1
    items.append(input("first? "))
    write("x" * 70000 + "\\n")
    print(read(), "pending")
    {statement}
    print("after", count)
"""
    dispatcher = compare_with_cpython(source, "a\nb\nc\n")
    assert isinstance(dispatcher.fallback, AbortError)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("print(eval('1'))", "`eval` is not supported"),
        ("print(HALF + 1)", "the type of `HALF` is not supported"),
        ("with memoryview(b''): pass", "`with` is not supported"),
        ("print('a'.encode())", "`str.encode` is not supported"),
        ("print(Always() == 1)", "`__eq__` or `__ne__` of `Always` is not supported"),
        ("print(1, file=sys.stderr)", "`print` to a file other than `sys.stdout` is not supported"),
        ("writers[0]('a')", "the type of `writers[0]` is not supported"),
    ],
)
def test_unsupported_code_is_reported_with_its_line(statement, reason):
    source = f"""import sys
HALF, writers = 0.5j, [sys.stdout.write]
class Always:
    def __eq__(self, other): return True
def main():
    print("before")
    {statement}
"""
    fallback = compare_with_cpython(source).fallback
    assert isinstance(fallback, UnsupportedError)
    assert (fallback.line, fallback.reason) == (7, reason)


def test_exit_keeps_the_output_and_the_state():
    assert_compiled("""
        import sys
        items = []
        def main():
            items.append(1)
            print("found")
            sys.exit("message")
        """)


def test_set_keeps_its_table_after_the_call():
    source = """
        members = set()
        def main():
            members.update(range(100))
            for key in range(100):
                members.remove(key)
        """
    expected, actual = load_module(source), load_module(source)
    expected["main"]()
    assert Dispatcher().call(actual["main"], ())
    for namespace in expected, actual:
        namespace["members"].update([300, 8, 41, 129])
    assert list(actual["members"]) == list(expected["members"])


def test_garbage_collection_keeps_reachable_objects():
    assert_compiled("""
        from collections import deque
        def generate(path):
            yield path
            if len(path) < 9:
                for step in range(3):
                    yield from generate(path + [(step, str(len(path) * 100))])
        def main():
            kept, window, table = [], deque(), {}
            for index, path in enumerate(generate([])):
                window.appendleft({index * 0.5, tuple(path)})
                if len(window) > 50:
                    table[index % 97] = window.pop()
                if index % 1000 == 0:
                    kept.append([path] * (index // 20))
            return [rows[-1:] for rows in kept], table
        """)


def test_change_by_another_thread_is_not_lost():
    namespace = load_module("""
        is_done, items = False, []
        def main():
            print("waiting", flush=True)
            while not is_done:
                pass
            items.append("main")
        """)

    def finish():
        namespace["items"].append("thread")
        namespace["is_done"] = True

    dispatcher = Dispatcher()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout.flush", threading.Thread(target=finish).start)
        assert dispatcher.call(namespace["main"], ()) is None
    assert namespace["items"] == ["thread"]
    assert "another thread" in dispatcher.fallback.reason
    print("waiting")  # the replay, which ends the journal
