"""Checks a device against the CPU before its first count."""

from functools import cache
from random import Random

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.bitset_task import BitsetTask, split_task
from backtrax.engines.gpu.device import Device
from backtrax.model.constraints import pairwise
from backtrax.model.model import Model
from backtrax.model.tables import SupportTables
from backtrax.model.tabulate import tabulate_network

VARIABLE_COUNT, VALUE_COUNT = 17, 19


def run_self_test(device: Device) -> None:
    with device.lock:
        if device.passed_self_test:
            return
        tables, all_counts = count_sample_tasks()
        expected = {
            task: count for task, count in all_counts.items() if device.prepare_task(tables, task) == [task]
        }
        if device.create_runner(tables, is_self_test=True).count(list(expected)) != list(expected.values()):
            raise device.build_error("its counts differ from the CPU's in the self-test")
        device.passed_self_test = True


@cache
def count_sample_tasks() -> tuple[SupportTables, dict[BitsetTask, int]]:
    """Count two solvable tasks at each depth of a random model on the CPU.

    The root must be split, and Hall's condition applies only to the deeper tasks.
    """
    rng, model = Random(0), Model()
    domains = [{index, *rng.sample(range(VALUE_COUNT), 3)} for index in range(VARIABLE_COUNT)]
    variables = model.variables("v", VARIABLE_COUNT, range(VALUE_COUNT))
    model.add(
        pairwise(
            variables,
            lambda i, a, j, b: a in domains[i] and b in domains[j] and a != b and rng.random() < 0.99,
        )
    )
    tree = BitsetTree(tabulate_network(model.build_network(), SearchMonitor()))
    worker, counts = tree.create_worker(), dict[BitsetTask, int]()
    tasks = tree.build_root_tasks(range(VARIABLE_COUNT), SearchMonitor())
    while tasks and len(tasks[0].unassigned) >= 2:
        counts_by_task = {task: count for task in tasks if (count := sum(worker.count(task)))}
        sample = rng.sample(list(counts_by_task), min(len(counts_by_task), 2))
        counts |= {task: counts_by_task[task] for task in sample}
        tasks = [subtask for task in sample for subtask in split_task(tree.tables, task)]
    return tree.tables, counts
