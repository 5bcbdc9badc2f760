from itertools import product

from support import build_pairwise_model, build_tables

from backtrax.engines.bitset_task import build_task
from backtrax.engines.simd.limits import TaskShape, split_to_fit_kernel
from backtrax.model.tables import iterate_bits


def test_wide_domains_are_partitioned_into_tasks_that_fit():
    sizes = [40, 3, 17]
    tables = build_tables(build_pairwise_model(map(range, sizes), lambda *pair: True))
    subtasks = split_to_fit_kernel(tables, build_task(tables, range(3), weight=8), depth=3)
    shapes = [TaskShape.from_task(tables, subtask) for subtask in subtasks]
    assert all(shape.fits_kernel(3) for shape in shapes)
    assert {subtask.weight for subtask in subtasks} == {8}
    assignments = [values for shape in shapes for values in product(*map(iterate_bits, shape.domains))]
    assert sorted(assignments) == list(product(*map(range, sizes)))


def test_task_with_many_wide_variables_must_branch_first():
    tables = build_tables(build_pairwise_model([range(17)] * 7, lambda *pair: True))
    assert split_to_fit_kernel(tables, build_task(tables, range(7)), depth=32) is None
