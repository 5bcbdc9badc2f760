"""The checkpoint file. docs/long-counts.md specifies the format, which every later release must read."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from backtrax.core.tree import HeuristicTree
from backtrax.parallel.job import Formula, Job, Shard, SplitParameters
from backtrax.parallel.task_range import JobProgress, Level, TaskCursor
from backtrax.util.files import write_atomically

FORMAT = "backtrax checkpoint"
VERSION = 1
MAX_BYTES = 1 << 27


class JobState(NamedTuple):
    parameters: SplitParameters
    digests: tuple[str, str]
    """The result of `Job.compute_digests`."""

    progress: JobProgress
    encoded_tasks: str | None = None
    """For a `HeuristicTree`, the tasks that `progress.remaining` indexes."""


class CountState(NamedTuple):
    description: str
    """The problem as the user named it, for messages only."""

    fingerprint: str
    formula: Formula
    tree_count: int
    shard: Shard
    jobs: Mapping[int, JobState]
    """By tree index. A tree that is not started, or was counted without a job, has no entry."""

    final_count: int | None = None
    """Set when an unsharded count has finished."""

    @property
    def is_finished(self) -> bool:
        finished_count = sum(not job.progress.remaining for job in self.jobs.values())
        return self.final_count is not None or finished_count == self.tree_count

    @property
    def fraction_done(self) -> float:
        if self.is_finished or not self.jobs:
            return float(self.is_finished)
        start, size = self.formula.get_stage(tree_index := max(self.jobs), self.tree_count)
        return min(start + size * self.jobs[tree_index].progress.fraction_done, 1 - 1e-9)


def read_checkpoint(path: Path) -> CountState:
    try:
        is_plausible = path.stat().st_size <= MAX_BYTES and path.is_file()
        data = json.loads(path.read_bytes()) if is_plausible else None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except ValueError, RecursionError:
        raise ValueError(f"{path} is damaged, or is not a backtrax checkpoint") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f"{path} is not a backtrax checkpoint")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise ValueError(f"{path} has format version {version}, which needs a later release of backtrax")
    if data.pop("checksum", None) != _compute_checksum(data):
        raise ValueError(f"{path} is damaged: its checksum does not match")

    jobs = {}
    for job in data["jobs"]:
        remaining_ranges = tuple(tuple(Level(*level) for level in task_range) for task_range in job["left"])
        progress = JobProgress(_parse_count(job["found"]), job["share_done"], remaining_ranges)
        parameters = SplitParameters(job["recipe"], job["depth"], job.get("coarse", False))
        jobs[job["tree"]] = JobState(parameters, (job["dealt"], job["tasks"]), progress, job.get("remainder"))
    formula, shard = Formula(_parse_count(data["scale"]), tuple(data["weights"])), Shard(*data["shard"])
    final_count = None if data["count"] is None else _parse_count(data["count"])
    return CountState(data["problem"], data["model"], formula, data["trees"], shard, jobs, final_count)


def write_checkpoint(state: CountState, path: Path, temporary_path: Path | None = None) -> None:
    data = {
        "format": FORMAT,
        "version": VERSION,
        "problem": state.description,
        "model": state.fingerprint,
        "shard": state.shard,
        "trees": state.tree_count,
        "scale": _format_count(state.formula.scale),
        "weights": state.formula.weights,
        "count": None if state.final_count is None else _format_count(state.final_count),
        "jobs": [
            {
                "tree": tree_index,
                "recipe": job.parameters.variable_order,
                "depth": job.parameters.depth,
                "dealt": job.digests[0],
                "tasks": job.digests[1],
                "found": _format_count(job.progress.solution_count),
                "share_done": job.progress.fraction_done,
                "left": job.progress.remaining,
            }
            | ({"coarse": True} if job.parameters.is_coarse else {})
            | ({} if job.encoded_tasks is None else {"remainder": job.encoded_tasks})
            for tree_index, job in state.jobs.items()
        ],
    }
    write_atomically(path, json.dumps(data | {"checksum": _compute_checksum(data)}) + "\n", temporary_path)


def encode_remaining_tasks(job: Job[Any], progress: JobProgress) -> tuple[JobProgress, str]:
    """Return `progress` relative to a job of only the remaining tasks, and those tasks as text.

    Unlike a task range, they stay valid when a later release splits the tree differently.
    """
    tasks = []
    for task_range in progress.remaining:
        cursor = TaskCursor(job.tree, job.worker, task_range, job.get_weighted_tasks(*task_range[0][:2]))
        while cursor.has_task:
            tasks.append((cursor.task, cursor.task_fraction))
            cursor.advance()
    text = b64encode(zlib.compress(json.dumps(tasks, separators=(",", ":")).encode())).decode()
    return progress._replace(remaining=JobProgress.create_initial(len(tasks)).remaining), text


def decode_remaining_tasks(tree: HeuristicTree[Any], text: str) -> Job[Any]:
    tasks = json.loads(zlib.decompress(b64decode(text)))
    return Job.from_weighted_tasks(
        tree, [(tree.deserialize_task(task), fraction) for task, fraction in tasks]
    )


def _compute_checksum(data: dict[str, Any]) -> str:
    return sha256(json.dumps(data, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _format_count(count: int) -> str:
    """Counts are strings, which no JSON reader rounds. `Decimal` avoids the limit on `str(int)`."""
    return str(Decimal(count))


def _parse_count(digits: str) -> int:
    return int(Decimal(digits))
