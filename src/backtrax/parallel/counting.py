"""Counts the trees of a plan in sequence, each on a worker pool unless it is small."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol
lazy from concurrent.futures import BrokenExecutor
lazy from hashlib import sha256

from backtrax.core.monitor import SearchMonitor
from backtrax.core.tree import SearchTree
from backtrax.parallel.context import SearchContext
from backtrax.parallel.job import SINGLE_SHARD, Job, Plan, Shard
lazy from backtrax.parallel.executor_pool import ExecutorWorkerPool
lazy from backtrax.parallel.gpu_pool import prepare_gpu_pools
lazy from backtrax.parallel.pool import ThreadWorkerPool, WorkerPool
lazy from backtrax.parallel.scheduler import Scheduler
lazy from backtrax.parallel.task_range import JobProgress
lazy from backtrax.parallel.worker import Worker, WorkResult, WorkUnit


class ProgressStore(Protocol):
    """The interface of `checkpoint.manager.Checkpoint`, which documents it."""

    is_automatic: bool

    @property
    def final_count(self) -> int | None: ...
    def read_model_fingerprint(self) -> str | None: ...
    def open(self, plan: Plan, shard: Shard) -> None: ...
    def resume(
        self, tree_index: int, tree: SearchTree[Any], monitor: SearchMonitor
    ) -> tuple[Job[Any], JobProgress] | None: ...
    def update(self, tree_index: int, job: Job[Any], progress: JobProgress) -> None: ...
    def finish(self, final_count: int | None) -> None: ...


class CountResources(NamedTuple):
    """What a long count may use beyond the memory and threads of this process."""

    checkpoint: ProgressStore | None = None
    executor: Any = None
    warn: Callable[[str], object] = warnings.warn
    device: int | str | None = None
    is_textbook: bool = False
    """The tasks come from a problem's methods, so each shard reports a hash of its partition."""

    @property
    def has_named_checkpoint(self) -> bool:
        return self.checkpoint is not None and not self.checkpoint.is_automatic

    @property
    def is_explicit(self) -> bool:
        return self.has_named_checkpoint or self.executor is not None or self.device is not None


DEFAULT_RESOURCES = CountResources()


def count_plan(plan: Plan, context: SearchContext, resources: CountResources = DEFAULT_RESOURCES) -> int:
    runner, checkpoint = _PlanRunner(plan, context, resources, None), resources.checkpoint
    if checkpoint and checkpoint.final_count is not None:
        return checkpoint.final_count
    counts = []
    for tree_index in range(len(plan.trees)):
        counts.append(runner.count_tree(tree_index))
        if not counts[-1] and not plan.formula.weights:
            break
    final_count = plan.formula.combine(counts)
    if checkpoint:
        checkpoint.finish(final_count)
    return final_count


def count_shard(plan: Plan, context: SearchContext, resources: CountResources, shard: Shard) -> list[int]:
    """Return one subtotal if the shards' subtotals sum to the count, or else one per tree."""
    is_additive = len(plan.trees) <= 1 and not plan.formula.weights
    if not (is_additive or resources.has_named_checkpoint):
        raise ValueError(
            "the subtotals of this count are not additive: give each shard a --checkpoint, and merge"
        )
    counts = list(map(_PlanRunner(plan, context, resources, shard).count_tree, range(len(plan.trees))))
    if resources.checkpoint:
        resources.checkpoint.finish(None)
    if not is_additive:
        return counts
    return [plan.formula.combine(counts) if counts or shard.number == 1 else 0]


class _PlanRunner:
    def __init__(
        self, plan: Plan, context: SearchContext, resources: CountResources, shard: Shard | None
    ) -> None:
        self._plan, self._context, self._resources = plan, context, resources
        self._shard, self._is_sharded = shard or SINGLE_SHARD, shard is not None
        checkpoint, executor, device = resources.checkpoint, resources.executor, resources.device
        if executor is not None and not hasattr(executor, "submit"):
            type_name = type(executor).__name__
            raise TypeError(
                f"executor must be a concurrent.futures executor or a Dask client, not {type_name}"
            )
        if resources.is_explicit and plan.compute_fingerprint() is None:
            resource = "a checkpoint" if resources.has_named_checkpoint else "an executor"
            reason = f": {context.split_refusal}" if context.split_refusal else ""
            raise ValueError(
                f"{resource} needs a model that is plain data or a Problem that compiles without side "
                f"effects, but this search calls your own code in Python{reason}"
            )
        self._create_gpu_pool = None if device is None else prepare_gpu_pools(device, executor, context)
        if checkpoint and not checkpoint.is_automatic:
            checkpoint.open(plan, self._shard)

    def count_tree(self, tree_index: int) -> int:
        monitor, checkpoint = self._context.monitor, self._resources.checkpoint
        with monitor.stage(*self._plan.formula.get_stage(tree_index, len(self._plan.trees))):
            if monitor.is_due:
                monitor.poll(0)
            tree = self._plan.trees[tree_index]()
            is_inline = not (self._is_sharded or self._resources.is_explicit)
            if is_inline and (count := tree.count_if_small(monitor)) is not None:
                self._context.record_engine(*tree.describe_engine())
                return count
            if checkpoint:
                checkpoint.open(self._plan, self._shard)
            if resumed_state := checkpoint and checkpoint.resume(tree_index, tree, monitor):
                return self._run_job(tree_index, *resumed_state)
            job = Job(tree, monitor, self._shard)
            if self._shard.total > 1 and (self._resources.is_textbook or tree.compute_fingerprint() is None):
                # The seed can also change what the code does below the tasks.
                digest = sha256((job.compute_digests()[0] + os.environ.get("PYTHONHASHSEED", "")).encode())
                self._resources.warn(
                    f"the partition of this problem has the hash {digest.hexdigest()[:12]}: "
                    "subtotals add up only if every shard reports the same hash"
                )
            return self._run_job(tree_index, job, JobProgress.create_initial(len(job.tasks)))

    def _run_job(self, tree_index: int, job: Job[Any], initial_progress: JobProgress) -> int:
        context, checkpoint, progress = self._context, self._resources.checkpoint, initial_progress
        try:
            with Scheduler(self._create_pool(job.tree), context.monitor, context.record_threads) as scheduler:
                for progress in scheduler.count(job, initial_progress):
                    if checkpoint:
                        checkpoint.update(tree_index, job, progress)
        except BrokenExecutor:
            self._resources.warn("the executor is broken, so the rest of the count runs in this process")
            self._resources = self._resources._replace(executor=None)
            if (device := self._resources.device) is not None:
                self._create_gpu_pool = prepare_gpu_pools(device, None, context)
            return self._run_job(tree_index, job, progress)
        return progress.solution_count

    def _create_pool(self, tree: SearchTree[Any]) -> WorkerPool[WorkUnit, WorkResult]:
        context, create_worker = self._context, partial(Worker, tree)
        if self._create_gpu_pool:
            return self._create_gpu_pool(tree)
        engine, target = tree.describe_engine()
        if self._resources.executor is not None:
            context.record_engine(engine)  # each worker selects its own target
            return ExecutorWorkerPool(self._resources.executor, create_worker, context)
        context.record_engine(engine, target)
        return ThreadWorkerPool([create_worker] * (context.max_threads if tree.releases_gil else 1))
