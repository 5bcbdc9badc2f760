"""The join kernel of each target against plain DFS and formulas. NEON and AVX-512 are emulated if need be."""

import math
import random
from functools import partial
from itertools import combinations

import pytest
from emulated import emit_avx512_assembly, emulate_if_unsupported
from support import build_pairwise_model, build_tables, list_by_dfs

from backtrax.engines.bitset_task import build_task, pack_supports
from backtrax.engines.simd.join.kernel import emit_join_kernel
from backtrax.engines.simd.join.runner import JoinRunner, bisect_variables
from backtrax.engines.simd.limits import JoinOverflowError, TaskShape
from backtrax.engines.simd.targets.selection import TARGETS
from backtrax.problems.queens.problem import build_queens_model


@pytest.fixture(scope="module", params=["avx512", "avx2", "neon"])
def create_runner(request, tmp_path_factory):
    with emulate_if_unsupported(target := TARGETS[request.param], tmp_path_factory) as load_functions:
        functions = load_functions(emit_join_kernel, target)
        yield lambda tables, node_limit=200_000: JoinRunner(
            tables, pack_supports(tables), target, functions, node_limit
        )


def start_count(runner, tables, givens=()):
    task = build_task(tables, range(len(tables)), givens)
    return runner.count(task, TaskShape.from_task(tables, task))


def count_model(create_runner, model, givens=()):
    tables = build_tables(model)
    runner = create_runner(tables)
    runner.step_limit = 1 << 60
    return sum(start_count(runner, tables, givens))


def build_permutation_model(size, is_allowed=lambda *pair: True):
    return build_pairwise_model([range(size)] * size, lambda r, a, s, b: a != b and is_allowed(r, a, s, b))


def build_random_case(rng, size):
    """Return a model and its count by plain DFS. The identity is a solution, so every value remains."""
    domains = [{variable, (variable + 1) % size, *rng.sample(range(size), 2)} for variable in range(size)]
    cells = [(variable, value) for variable in range(size) for value in domains[variable]]
    allowed = {(*cell, *other) for cell, other in combinations(cells, 2) if rng.random() < 0.98}
    allowed |= {(r, r, s, s) for r, s in combinations(range(size), 2)}

    def count_extensions(path):
        if (s := len(path)) == size:
            return 1
        values = (
            b for b in domains[s] if all(a != b and (r, a, s, b) in allowed for r, a in enumerate(path))
        )
        return sum(count_extensions([*path, value]) for value in values)

    return build_permutation_model(size, lambda *pair: pair in allowed), count_extensions([])


@pytest.fixture(scope="module")
def random_cases():
    rng = random.Random(0)
    cases = [build_random_case(rng, size) for size in range(2, 17)]
    assert min(count for _, count in cases[5:]) > 10
    return cases


def test_counts_random_permutations_of_every_size(create_runner, random_cases):
    for model, expected in random_cases:
        assert count_model(create_runner, model) == expected


def test_counts_queens_with_given_rows(create_runner):
    model = build_queens_model(8)
    solutions = list_by_dfs(model)
    assert count_model(create_runner, model) == len(solutions)
    assert count_model(create_runner, model, [(4, 2)]) == sum(board[4] == 2 for board in solutions)


def test_counts_long_lists(create_runner):
    assert count_model(create_runner, build_permutation_model(11)) == math.factorial(11)


def test_lists_of_the_maximum_length_fit(create_runner):
    """Each half permutes eight values of its own, so it has one list of 8! nodes."""
    model = build_permutation_model(16, lambda r, a, s, b: (r // 8, s // 8) == (a // 8, b // 8))
    tables = build_tables(model)
    runner = create_runner(tables, node_limit=3_000_000)
    runner._bisect, runner.step_limit = lambda variables: ([*range(8)], [*range(8, 16)]), 1 << 60
    assert sum(start_count(runner, tables)) == math.factorial(8) ** 2


def test_values_up_to_the_64th_are_renumbered(create_runner):
    def is_compatible(r, a, s, b):
        return a != b and (r > 0 or b % 9 == 0) and (r == 0 or (a + b + r) % 7 > 0)

    model = build_pairwise_model(
        [[0], *[range(64)] * 7], lambda r, a, s, b: is_compatible(r, a, s, b) and b > 0
    )
    solutions = list_by_dfs(model)
    assert any(63 in solution for solution in solutions)
    assert count_model(create_runner, model, [(0, 0)]) == len(solutions)


def test_join_resumes_after_its_step_limit(create_runner):
    tables = build_tables(build_permutation_model(6))
    runner = create_runner(tables, node_limit=1000)
    runner.step_limit = 1000
    partial_counts = list(start_count(runner, tables))
    assert len(partial_counts) > 3
    assert sum(partial_counts) == math.factorial(6)


def test_workspace_is_reusable_after_an_overflow_or_an_unfinished_task(create_runner):
    tables = build_tables(build_permutation_model(9))
    count = partial(start_count, create_runner(tables, node_limit=1000), tables)
    with pytest.raises(JoinOverflowError):
        next(count())
    next(count([(0, 0)]))
    assert sum(count([(0, 3), (5, 1)])) == math.factorial(7)


@pytest.mark.parametrize(
    "model",
    [
        build_permutation_model(17),
        build_pairwise_model([range(5)] * 4, lambda r, a, s, b: a != b),
        build_pairwise_model([range(4)] * 4, lambda r, a, s, b: a != b or r == 0),
    ],
    ids=["too large", "a spare value", "values may repeat"],
)
def test_task_that_is_no_permutation_is_rejected(create_runner, model):
    with pytest.raises(ValueError, match="a join needs a permutation"):
        count_model(create_runner, model)


def test_halves_of_a_board_are_its_top_and_bottom_from_the_middle_outwards():
    halves = bisect_variables(build_tables(build_queens_model(9)), [4, 3, 5, 2, 6, 1, 7, 0, 8])
    assert halves == ([3, 2, 1, 0], [4, 5, 6, 7, 8])


def test_avx512_kernel_compiles_to_its_own_instructions():
    assembly = emit_avx512_assembly(emit_join_kernel)
    assert all(instruction in assembly for instruction in ("vpcompressd", "vpshufb", "vpopcntq"))
