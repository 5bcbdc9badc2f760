"""Saves the progress of a count in a file, and resumes from it."""

import errno
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from time import monotonic
from typing import Any, Self

lazy import filelock
lazy from platformdirs import user_state_path

from backtrax.core.monitor import SearchMonitor, format_percentage
from backtrax.core.tree import HeuristicTree, SearchTree
from backtrax.parallel.job import Job, Plan, Shard
lazy from backtrax.checkpoint.file_format import (
    CountState,
    JobState,
    decode_remaining_tasks,
    encode_remaining_tasks,
    read_checkpoint,
    write_checkpoint,
)
lazy from backtrax.parallel.task_range import JobProgress, TaskCursor

SAVE_INTERVAL_SECONDS = 1.0
AUTOMATIC_DELAY_SECONDS = 30.0
LOCKING_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Checkpoint:
    """A context manager that saves on exit, so that any exception may stop the count.

    With no `path` it is automatic: it saves only a long count, in the user's state directory, and
    removes the file when the count finishes. A small count never opens it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        description: str,
        warn: Callable[[str], object],
        notify: Callable[[str], object] = lambda message: None,
        fresh: bool = False,
    ) -> None:
        self.is_automatic = path is None
        self.has_unsaved_work = False
        """Whether the last save failed."""

        self._path, self._description, self._is_fresh = Path(path or ""), description, fresh
        self._warn, self._notify = warn, notify
        self._temporary_path: Path | None = None
        self._state: CountState | None = None
        self._saved_state: CountState | None = None
        self._updates: dict[int, tuple[Job[Any], JobProgress]] = {}
        self._is_open = self._owns_file = self._lacks_home_directory = False
        delay = AUTOMATIC_DELAY_SECONDS if self.is_automatic else SAVE_INTERVAL_SECONDS
        self._next_save_time = monotonic() + delay
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        with self._cleanup:
            if self.is_automatic and error is None:
                with suppress(OSError):
                    if self._state and self._path.exists() and (self._owns_file or self._acquire_lock()):
                        self._path.unlink()
            elif self._owns_file:
                self._save()
                if error and self._saved_state and not isinstance(error, ValueError):
                    percentage = format_percentage(self._saved_state.fraction_done)
                    self._notify(f"{percentage} is saved in {self._path}: the same command resumes it")

    @property
    def final_count(self) -> int | None:
        """The result of an unsharded count that finished before this run."""
        return self._state.final_count if self._state else None

    def read_model_fingerprint(self) -> str | None:
        """Return the fingerprint in a named file, or None. If the file is unreadable, `open` reports why."""
        with suppress(ValueError):
            return None if self.is_automatic else read_checkpoint(self._path).fingerprint
        return None

    def open(self, plan: Plan, shard: Shard) -> None:
        """Load the saved state of `plan`, or start a new one. Only the first call has an effect.

        A plan without a fingerprint is not saved.
        """
        if self._is_open:
            return
        self._is_open = True
        if (fingerprint := plan.compute_fingerprint()) is not None:
            state = CountState(self._description, fingerprint, plan.formula, len(plan.trees), shard, {})
            (self._open_automatic if self.is_automatic else self._open_named)(state)

    def resume(
        self, tree_index: int, tree: SearchTree[Any], monitor: SearchMonitor
    ) -> tuple[Job[Any], JobProgress] | None:
        """Rebuild the saved job of `tree`, if there is one."""
        if self._state is None or (saved_state := self._state.jobs.get(tree_index)) is None:
            return None
        if saved_state.encoded_tasks is not None and isinstance(tree, HeuristicTree):
            return decode_remaining_tasks(tree, saved_state.encoded_tasks), saved_state.progress
        job = Job(tree, monitor, self._state.shard, saved_state.parameters)
        with suppress(ValueError):
            if job.compute_digests() == saved_state.digests:
                for task_range in saved_state.progress.remaining:  # the cursor verifies each level's checksum
                    TaskCursor(tree, job.worker, task_range, [(job.tasks[task_range[0].start], 0.0)])
                return job, saved_state.progress
        raise ValueError(
            f"{self._path} has this model split in another way: "
            "finish the count with the release that began it, or start over with --fresh"
        )

    def update(self, tree_index: int, job: Job[Any], progress: JobProgress) -> None:
        """Record `progress`, and save if a save is due."""
        if self._state:
            self._updates[tree_index] = job, progress
            if monotonic() >= self._next_save_time:
                self._save()
        elif self._lacks_home_directory and monotonic() >= self._next_save_time:
            self._lacks_home_directory = False
            self._warn("this count is not saved, since there is no home directory: use --checkpoint FILE")

    def finish(self, final_count: int | None) -> None:
        """`final_count` is None for a shard."""
        if self._state and not self.is_automatic:
            self._state = self._state._replace(final_count=final_count)
            self._save()

    def _open_named(self, state: CountState) -> None:
        if self._path.is_symlink():
            self._path = self._path.resolve()  # so that all its names share one lock
        try:
            if self._path.exists():
                self._read_matching(state)  # never create a lock file beside an unrelated file
            elif not self._path.parent.is_dir():
                raise ValueError(f"cannot write {self._path}: there is no directory {self._path.parent}")
            if not self._acquire_lock():
                raise ValueError(f"{self._path} is in use by a count that is still running")
            if self._path.exists() and not self._is_fresh:
                self._load(state)
            else:
                write_checkpoint(state, self._path, self._temporary_path)
                self._state = self._saved_state = state
        except OSError as error:
            raise ValueError(f"cannot write {self._path}: {error.strerror}") from None

    def _open_automatic(self, state: CountState) -> None:
        name = f"{state.fingerprint[:24]}-{state.shard.number}-of-{state.shard.total}.json"
        try:
            self._path = user_state_path("backtrax", appauthor=False) / name
        except RuntimeError:
            self._lacks_home_directory = True
            return
        if self._is_fresh or not os.path.exists(self._path):
            self._state = state  # an existing file is replaced only if this run is also long
        elif self._acquire_lock_or_warn():
            try:
                self._load(state)
            except ValueError as error:
                raise ValueError(f"{error}. Start over with --fresh") from None

    def _read_matching(self, expected: CountState) -> CountState:
        saved_state = read_checkpoint(self._path)
        if saved_state.fingerprint != expected.fingerprint:
            hint = (
                ", with other rules, options, engine or order of variables or values"
                " (sort any set that your code iterates over: its order depends on PYTHONHASHSEED)"
            ) * (saved_state.description == expected.description)
            raise ValueError(
                f"{self._path} is the checkpoint of another problem: {saved_state.description}{hint}"
            )
        if saved_state.shard != expected.shard:
            raise ValueError(
                f"{self._path} is the checkpoint of shard {saved_state.shard}, not {expected.shard}"
            )
        return saved_state

    def _load(self, expected: CountState) -> None:
        self._state = self._saved_state = saved_state = self._read_matching(expected)
        self._next_save_time = monotonic() + SAVE_INTERVAL_SECONDS
        percentage = format_percentage(saved_state.fraction_done)
        status = "the finished count is" if saved_state.is_finished else f"resuming at {percentage}"
        self._notify(f"{status} from {self._path} (--fresh starts over)")

    def _acquire_lock(self) -> bool:
        """Return False if another run holds the lock. The operating system releases it if that run dies.

        On a file system without locks, continue unlocked: each save is atomic and self-contained, so
        concurrent runs only duplicate work. A soft lock's marker would outlive a killed run.
        """
        lock_path = self._path.with_name(f".{self._path.name}.lock")
        try:
            self._cleanup.enter_context(filelock.FileLock(lock_path, timeout=0, fallback_to_soft=False))
        except filelock.Timeout:
            return False
        except OSError as error:
            if error.errno not in LOCKING_UNSUPPORTED:
                raise
            _remove_file(lock_path)
        else:
            self._cleanup.callback(_remove_file, lock_path)
            self._temporary_path = self._path.with_name(f".{self._path.name}.new")
            _remove_file(self._temporary_path)  # left by a run that was killed during a save
        self._owns_file = True
        return True

    def _acquire_lock_or_warn(self) -> bool:
        try:
            if not self._acquire_lock():
                self._warn(f"this count is not saved, since another run of it is using {self._path}")
        except OSError as error:
            self._warn(f"this count is not saved: cannot write {self._path}: {error.strerror}")
        return self._owns_file

    def _save(self) -> None:
        if self._state is None or not (self._owns_file or self._acquire_lock_or_warn()):
            self._state = None
            return
        self._next_save_time, jobs = monotonic() + SAVE_INTERVAL_SECONDS, dict(self._state.jobs)
        for tree_index, (job, progress) in self._updates.items():
            saved_state = jobs.get(tree_index) or JobState(job.parameters, job.compute_digests(), progress)
            encoded_tasks = None
            if isinstance(job.tree, HeuristicTree):
                progress, encoded_tasks = encode_remaining_tasks(job, progress)
            jobs[tree_index] = saved_state._replace(progress=progress, encoded_tasks=encoded_tasks)
        self._state = state = self._state._replace(jobs=jobs)
        self._updates = {}
        try:
            if state != self._saved_state:
                write_checkpoint(state, self._path, self._temporary_path)
        except OSError as error:
            if not self.has_unsaved_work:
                self._warn(f"cannot save {self._path}, which is unchanged: {error.strerror}")
            self.has_unsaved_work = True
        else:
            if self._saved_state is None:
                self._notify(f"saving this count in {self._path}: if it stops, the same command resumes it")
            self._saved_state, self.has_unsaved_work = state, False


def _remove_file(path: Path) -> None:
    with suppress(OSError):  # Windows cannot remove a lock file while it is open
        path.unlink()
