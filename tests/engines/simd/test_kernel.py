"""Each target against plain DFS, without the scheduler. NEON and AVX-512 are emulated where necessary."""

import gc
import math
import random
from itertools import permutations, product

import pytest
from emulated import emit_avx512_assembly, emulate_if_unsupported
from support import build_pairwise_model, build_random_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.engines.bitset_task import build_task
from backtrax.engines.dfs import run_dfs
from backtrax.engines.simd.layout import MAX_REGISTER_NODES, SIZES, KernelMode, get_capacity
from backtrax.engines.simd.limits import MAX_LISTED_SOLUTIONS, TaskShape
from backtrax.engines.simd.runner import SimdProgram, SimdRunner, emit_kernel
from backtrax.engines.simd.targets.selection import TARGETS
from backtrax.problems.queens.problem import build_queens_model


class KernelHarness:
    def __init__(self, target, load_functions):
        self.target, self.load_functions = target, load_functions

    def create_runner(self, tables, mode):
        functions = self.load_functions(emit_kernel, self.target, mode)
        return SimdRunner(SimdProgram(tables, self.target, mode, functions))

    def prepare_task(self, model, mode, order=None, givens=()):
        tables = build_tables(model)
        task = build_task(tables, order or range(len(tables)), givens)
        return self.create_runner(tables, mode), task, TaskShape.from_task(tables, task)

    def count(self, model, depth=16, **options):
        runner, *arguments = self.prepare_task(model, KernelMode(False, depth), **options)
        return sum(runner.count(*arguments))

    def list(self, model, depth=16, **options):
        runner, *arguments = self.prepare_task(model, KernelMode(True, depth), **options)
        record_data, _ = runner.list(*arguments)
        width = len(model.build_network().variables)
        return (
            record_data
            if record_data is None
            else [list(record_data[i : i + width]) for i in range(0, len(record_data), width)]
        )


@pytest.fixture(scope="module", params=TARGETS)
def kernel(request, tmp_path_factory):
    with emulate_if_unsupported(target := TARGETS[request.param], tmp_path_factory) as load_functions:
        yield KernelHarness(target, load_functions)


@pytest.fixture(scope="module")
def random_cases():
    rng = random.Random(1)
    shapes = [(rng.randint(2, 6), rng.randint(1, 16)) for _ in range(40)]
    shapes += [(variables, rng.randint(2, 4)) for variables in range(7, 17)] + [(8, 8), (7, 9), (8, 9)]
    models = [build_random_model(rng, *shape) for shape in shapes]
    cases = [(model, list_by_dfs(model)) for model in models]
    assert sum(bool(solutions) for _, solutions in cases) > 45
    return cases


def test_counts_random_tables_in_any_order(kernel, random_cases):
    rng = random.Random(2)
    for model, solutions in random_cases:
        variables = len(model.build_network().variables)
        assert kernel.count(model, order=rng.sample(range(variables), variables)) == len(solutions)


def test_lists_random_tables_in_lexicographic_order(kernel, random_cases):
    for model, solutions in random_cases:
        assert kernel.list(model) == solutions


def test_counts_and_lists_queens(kernel):
    boards = list(run_dfs(bt.Queens(9)))
    assert kernel.count(build_queens_model(9)) == len(boards)
    assert kernel.list(build_queens_model(9)) == boards


def test_supports_more_than_sixteen_variables(kernel):
    def is_compatible(r, a, s, b):
        return s > r + 1 or (a <= b <= a + 1)

    model = build_pairwise_model([range(3)] * 32, is_compatible)
    assert kernel.count(model, depth=32) == len(list_by_dfs(model)) == 530
    model = build_pairwise_model([range(3)] * 19, is_compatible)
    assert kernel.list(model, depth=19) == list_by_dfs(model)


def test_values_up_to_the_64th_are_renumbered_for_each_variable(kernel):
    def is_compatible(r, a, s, b):
        return b % 4 == s if r == 0 else a != b and (a + b + r) % 7 < 4

    model = build_pairwise_model([[0], *[range(64)] * 3], is_compatible)
    solutions = list_by_dfs(model)
    assert any(63 in solution for solution in solutions)
    assert kernel.count(model, givens=[(0, 0)]) == len(solutions)
    assert kernel.list(model, givens=[(0, 0)]) == solutions


def test_all_different_task_without_a_shared_numbering(kernel):
    def is_compatible(r, a, s, b):
        return a != b and (r > 0 or 6 * s <= b < 6 * s + 8)

    model = build_pairwise_model([[0], *[range(32)] * 4], is_compatible)
    assert build_tables(model).is_all_different
    assert kernel.count(model, givens=[(0, 0)]) == len(list_by_dfs(model))


def test_values_may_repeat_unless_the_tables_forbid_it(kernel):
    nearly_all_different = build_pairwise_model([range(5)] * 6, lambda r, a, s, b: a != b or (r, s) == (4, 5))
    assert kernel.count(nearly_all_different) == math.factorial(5)
    assert kernel.count(build_pairwise_model([range(2)] * 10, lambda *pair: True)) == 2**10


@pytest.mark.parametrize("extra_values", [0, 1, 3])
def test_hall_condition_removes_no_solution(kernel, extra_values):
    """Small all-different domains often make Hall's condition tight."""
    rng = random.Random(extra_values)
    for variables in range(3, 11):
        values = range(variables + extra_values)
        allowed = [{v, *rng.sample(values, 2)} for v in rng.sample(values, variables)]
        model = build_pairwise_model(
            [values] * variables,
            lambda r, a, s, b, allowed=allowed: a != b and a in allowed[r] and b in allowed[s],
        )
        solutions = list_by_dfs(model)
        assert kernel.count(model) == len(solutions) > 0
        assert kernel.list(model) == solutions


def test_lane_counts_do_not_overflow(kernel):
    assert kernel.count(build_pairwise_model([range(16)] * 6, lambda *pair: True)) == 16**6


def test_search_resumes_after_its_step_limit(kernel):
    runner, task, shape = kernel.prepare_task(
        build_pairwise_model([range(8)] * 8, lambda r, a, s, b: a != b), KernelMode(False, 16)
    )
    runner._program.step_limit = 50
    partial_counts = list(runner.count(task, shape))
    assert len(partial_counts) > 10
    assert sum(partial_counts) == math.factorial(8)


def test_stack_overshoot_stays_within_the_padding(kernel):
    model = build_pairwise_model([range(8)] * 6, lambda r, a, s, b: s == 5 or r > 0 or a != b)
    runner, task, shape = kernel.prepare_task(model, KernelMode(False, 6))
    runner._program.step_limit = 1
    total_count, max_size = 0, 0
    for partial_count in runner.count(task, shape):
        total_count += partial_count
        max_size = max(max_size, *runner._workspace[SIZES // 8 : SIZES // 8 + 7])
    assert get_capacity(2) < max_size <= get_capacity(2) + MAX_REGISTER_NODES
    assert total_count == 8 * 7**4 * 8


def test_lists_up_to_the_solution_limit_and_returns_none_above_it(kernel):
    sizes = [16, 16, 16, MAX_LISTED_SOLUTIONS // 16**3]
    assert kernel.list(build_pairwise_model(map(range, sizes), lambda *pair: True)) == [
        list(values) for values in product(*map(range, sizes))
    ]
    assert kernel.list(build_pairwise_model([range(16)] * 5, lambda *pair: True)) is None


def test_workspace_is_reusable_after_an_unfinished_task(kernel):
    tables = build_tables(build_pairwise_model([range(9)] * 9, lambda r, a, s, b: a != b))
    runner = kernel.create_runner(tables, KernelMode(True, 16))
    large_task, small_task = (
        build_task(tables, range(9), [(v, v) for v in range(given_count)]) for given_count in (0, 4)
    )
    assert runner.list(large_task, TaskShape.from_task(tables, large_task))[0] is None
    record_data, _ = runner.list(small_task, TaskShape.from_task(tables, small_task))
    assert record_data == b"".join(bytes([0, 1, 2, 3, *suffix]) for suffix in permutations(range(4, 9)))


@pytest.mark.parametrize("sizes", [[17, 2], [2] * 17, [3], []], ids=["wide", "deep", "single", "empty"])
def test_task_that_does_not_fit_is_rejected(kernel, sizes):
    with pytest.raises(ValueError, match="2 to 16 unassigned variables of up to 16 values"):
        kernel.count(build_pairwise_model(map(range, sizes), lambda *pair: True))


@pytest.mark.parametrize("listing", [False, True])
def test_avx512_kernel_compiles_to_its_own_instructions(listing):
    assembly = emit_avx512_assembly(emit_kernel, KernelMode(listing, 6))
    assert all(instruction in assembly for instruction in ("vpcompressw", "vpexpandw", "vpermw", "vpopcntw"))


def test_machine_code_survives_garbage_collection_of_its_program(kernel):
    model = build_queens_model(6)
    assert kernel.count(model, depth=6) == 4
    assert kernel.count(model, depth=7) == 4
    gc.collect()
    assert kernel.count(model, depth=6) == 4
