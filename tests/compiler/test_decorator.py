import importlib.util
import itertools
import sys

import pytest

import backtrax as bt


@bt.jit
def permute(items, path=(), results=None):
    results = [] if results is None else results
    if not items:
        results.append(path)
    for index, item in enumerate(items):
        permute(items[:index] + items[index + 1 :], (*path, item), results)
    return results


@bt.jit
def measure_depth(limit, depth=0):
    return depth if depth == limit else measure_depth(limit, depth + 1)


class Counter:
    def __init__(self):
        self.count = 0

    @bt.jit
    def search(self, depth):
        self.count += 1
        for _ in range(depth):
            self.search(depth - 1)


def test_function_is_compiled_for_each_type_of_argument():
    assert permute([1, 2, 3]) == list(itertools.permutations([1, 2, 3]))
    assert permute(items="abc") == list(itertools.permutations("abc"))
    assert permute.report() == "compiled, with permute"


def test_method_updates_its_instance():
    counter = Counter()
    counter.search(3)
    assert counter.count == 1 + 3 + 3 * 2 + 3 * 2 * 1
    assert Counter.search.report() == "compiled, with search"


def test_closure_updates_its_variables():
    total, seen = 0, []

    @bt.jit
    def add(number):
        nonlocal total
        total += number
        seen.append(seen)

    add(2)
    add(3)
    assert total == 5
    assert [item is seen for item in seen] == [True, True]
    assert add.report() == "compiled, with add"


def test_recursion_limit_is_that_of_the_plain_function():
    limit = sys.getrecursionlimit()
    assert measure_depth(limit - 200) == limit - 200
    with pytest.raises(RecursionError):
        measure_depth(limit)
    assert measure_depth(5.0 * (limit // 5) - 200) == 5 * (limit // 5) - 200


def test_exception_has_the_line_of_the_plain_function():
    @bt.jit
    def divide(number):
        return 1 // number

    with pytest.raises(ZeroDivisionError) as exception_info:
        divide(0)
    assert str(exception_info.traceback[-1].statement).strip() == "return 1 // number"
    assert divide.report().startswith("ran again in CPython")


def test_source_edited_after_import_is_not_compiled(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def compute(x):\n    return x + 1\n")
    specification = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    path.write_text("def compute(x):\n    return x - 1\n")
    compute = bt.jit(module.compute)
    assert compute(5) == 6
    assert "has changed" in compute.report()


def test_class_is_refused():
    with pytest.raises(TypeError, match="expects a function or a method, not type"):
        bt.jit(Counter)
