"""Predicts the time of a count on GPUs, by timing a uniform random sample of the tasks at one depth."""

from collections.abc import Sequence
from random import Random
from time import monotonic

from backtrax.core.monitor import SearchMonitor
from backtrax.core.tree import build_efficient_roots
from backtrax.engines.bitset import BitsetTree
from backtrax.engines.bitset_task import BitsetTask, split_task
from backtrax.engines.gpu.device import Device
from backtrax.parallel.context import SearchContext
from backtrax.parallel.gpu_pool import BatchCounter, record_devices
from backtrax.parallel.job import Plan

SAMPLE_SIZE = 2048

type Sample = tuple[list[BitsetTask], float]
"""Tasks, and the number of tasks that each stands for."""


def estimate_device_seconds(
    plan: Plan, devices: Sequence[Device], effort: float, seed: int, context: SearchContext
) -> float:
    """Return the predicted time to count `plan` on all `devices` together, after about `effort` on each."""
    record_devices(devices, context)
    total_seconds, rng, monitor = 0.0, Random(seed), context.monitor
    for build_tree in plan.trees:
        tree = build_tree()
        assert isinstance(tree, BitsetTree)
        sample_size = max(SAMPLE_SIZE, *(device.get_batch_limits()[0] for device in devices))
        if samples := _sample_each_depth(tree, sample_size, rng, monitor):
            times = [
                _time_samples(tree, samples, device, effort / len(plan.trees), monitor) for device in devices
            ]
            total_seconds += 1 / sum(1 / seconds for seconds in times) if all(times) else 0
    return total_seconds


def _sample_each_depth(tree: BitsetTree, size: int, rng: Random, monitor: SearchMonitor) -> list[Sample]:
    samples, scale = [], 1.0
    roots = build_efficient_roots(tree, monitor)
    tasks = [task for task in roots if len(task.unassigned) >= 2]
    while tasks:
        _poll_monitor(monitor)
        if len(tasks) > size:  # evenly spaced by size, from a random start
            tasks.sort(key=tree.estimate_log_size)
            offset, scale = rng.randrange(len(tasks)), scale * len(tasks) / size
            tasks = [tasks[(offset + index * len(tasks)) // size] for index in range(size)]
        samples.append((tasks, scale))
        if (level := max(len(task.unassigned) for task in tasks)) == 2:
            break
        tasks = [
            *(split_task(tree.tables, task) if len(task.unassigned) == level else [task]) for task in tasks
        ]
    return samples


def _time_samples(
    tree: BitsetTree, samples: list[Sample], device: Device, effort: float, monitor: SearchMonitor
) -> float:
    """Time ever shallower samples, until one takes long enough to hide the overhead of a batch."""
    counter, predicted_seconds = BatchCounter(tree.tables, device, lambda: _poll_monitor(monitor)), 0.0
    for tasks, scale in reversed(samples):
        subtasks = [device.prepare_task(tree.tables, task) for task in tasks]
        if None in subtasks:
            break
        start_time = monotonic()
        if counter.count_batch([*(parts or []) for parts in subtasks], timeout=4 * effort + 1) is None:
            break
        seconds = monotonic() - start_time
        predicted_seconds = seconds * scale
        if seconds > effort / 4:
            break
    return predicted_seconds


def _poll_monitor(monitor: SearchMonitor) -> bool:
    """Raise on a timeout, and otherwise return False."""
    if monitor.is_due:
        monitor.poll()
    return False
