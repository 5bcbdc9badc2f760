"""Combines the checkpoints of a count's shards."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from backtrax.checkpoint.file_format import CountState, read_checkpoint
from backtrax.core.monitor import format_percentage


def merge_shards(paths: Sequence[Path]) -> tuple[int, int]:
    """Return the count and the number of shards. `paths` must hold each shard once, finished."""
    states = _read_shards(paths)
    first_state = next(iter(states.values()))
    total = first_state.shard.total
    numbers_by_status = {
        "missing": [number for number in range(1, total + 1) if number not in states],
        "unfinished": sorted(number for number, state in states.items() if not state.is_finished),
    }
    if errors := [
        f"{_format_ranges(numbers)} {'are' if numbers[1:] else 'is'} {status}"
        for status, numbers in numbers_by_status.items()
        if numbers
    ]:
        percentage = format_percentage(sum(state.fraction_done for state in states.values()) / total)
        raise ValueError(
            f"of {total} shard{'s' * (total > 1)}, {' and '.join(errors)}: {percentage} of the count is done"
        )
    if first_state.final_count is not None:
        return first_state.final_count, total
    counts = [
        sum(state.jobs[tree_index].progress.solution_count for state in states.values())
        for tree_index in range(first_state.tree_count)
    ]
    return first_state.formula.combine(counts), total


def _read_shards(paths: Sequence[Path]) -> dict[int, CountState]:
    """Return the states by shard number, after checking that they partition the same count."""
    states, first_path = {path: read_checkpoint(path) for path in paths}, paths[0]
    path_by_number: dict[int, Path] = {}
    partitions: dict[int, tuple[str, Path]] = {}
    for path in paths:
        state, first = states[path], states[first_path]
        if state.fingerprint != first.fingerprint:
            raise ValueError(
                f"{path} ({state.description}) is of another problem than {first_path} ({first.description})"
            )
        if state.shard.total != first.shard.total:
            raise ValueError(
                f"{path} is shard {state.shard} and {first_path} is {first.shard}: N must be equal"
            )
        if duplicate_path := path_by_number.get(state.shard.number):
            raise ValueError(f"shard {state.shard} is given twice: {duplicate_path} and {path}")
        path_by_number[state.shard.number] = path
        for tree_index, job in state.jobs.items():
            digest, other_path = partitions.setdefault(tree_index, (job.digests[0], path))
            if job.digests[0] != digest:
                raise ValueError(
                    f"{path} and {other_path} split the model in different ways: use one release for all"
                )
    return {number: states[path] for number, path in path_by_number.items()}


def _format_ranges(numbers: list[int]) -> str:
    """Format `numbers` for `sbatch --array`, as in 2,5-7."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in group] for _, group in groups)
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
