"""Counts that are interrupted and resumed, compared with published counts."""

import errno
import json
import math
import os
import shutil
from itertools import pairwise
from pathlib import Path
from queue import SimpleQueue

import pytest
from support import Interrupted, build_pairwise_model, interrupt_after

import backtrax as bt
from backtrax.checkpoint import manager
from backtrax.checkpoint.file_format import read_checkpoint, write_checkpoint
from backtrax.checkpoint.merge import merge_shards
from backtrax.engines import bitset
from backtrax.parallel import job

VERSION_1 = Path(__file__).with_name("version_1")


def build_two_boards():
    """Two components, and a free variable of three values."""
    model = bt.Model()
    for name, n in [("a", 9), ("b", 10)]:
        model.add(
            bt.pairwise(model.variables(name, n, range(n)), lambda r, a, s, b: 0 != abs(a - b) != s - r)
        )
    model.variable("free", "xyz")
    return model


@pytest.fixture
def file(tmp_path):
    return tmp_path / "count.json"


@pytest.fixture
def saved_file(file):
    """`build_two_boards`, interrupted deep inside a task of its second tree."""
    return Path(shutil.copy(VERSION_1 / "two-boards.json", file))


@pytest.mark.parametrize(
    ("problem", "unique", "expected"),
    [(bt.Queens(10), True, 92), (build_two_boards(), False, 352 * 724 * 3)],
)
def test_a_repeatedly_interrupted_count_is_exact(
    tiny_work_units, file, monkeypatch, problem, unique, expected
):
    fractions = []
    for threads, threshold in [(1, 0.1), (5, 0.3), (2, 0.55)]:
        with pytest.raises(Interrupted):
            bt.count(
                problem, unique=unique, checkpoint=file, threads=threads, progress=interrupt_after(threshold)
            )
        fractions.append(read_checkpoint(file).fraction_done)
        assert threshold < fractions[-1] < 1
    monkeypatch.undo()
    monkeypatch.setenv("BACKTRAX_TARGET", "portable")
    assert bt.count(problem, unique=unique, checkpoint=file) == expected
    assert merge_shards([file]) == (expected, 1)
    assert os.listdir(file.parent) == [file.name]


def test_saved_work_is_not_repeated(saved_file):
    saved_state = read_checkpoint(saved_file)
    job_state = saved_state.jobs[0]
    modified_job = job_state._replace(progress=job_state.progress._replace(solution_count=1000))
    write_checkpoint(saved_state._replace(jobs={**saved_state.jobs, 0: modified_job}), saved_file)
    assert bt.count(build_two_boards(), checkpoint=saved_file) == 1000 * 724 * 3


def test_resumes_after_the_default_order_and_depth_change(saved_file, monkeypatch):
    monkeypatch.setattr(bitset, "order_variables", lambda tables: list(range(len(tables))))
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 500)
    assert bt.count(build_two_boards(), checkpoint=saved_file) == 352 * 724 * 3


@pytest.mark.parametrize("engine", ["tables", "lanes", "propagate"])
def test_resumes_on_the_engine_that_started_the_count(tiny_work_units, file, engine):
    model = build_pairwise_model([range(8)] * 8, lambda r, a, s, b: 0 != abs(a - b) != s - r)
    with pytest.raises(Interrupted):
        bt.count(model, checkpoint=file, progress=interrupt_after(0.2), engine=engine)
    assert (read_checkpoint(file).jobs[0].encoded_tasks is not None) == (engine == "propagate")
    assert bt.count(model, checkpoint=file) == 92


@pytest.mark.parametrize("max_unassigned", [10, 9])
def test_rejects_tasks_that_split_differently(saved_file, monkeypatch, max_unassigned):
    """At 10 the numbered tasks differ, and at 9 only the subtasks of those that were started."""
    split, original_bytes = bitset.split_task, saved_file.read_bytes()

    def split_reversed(tables, task):
        return split(tables, task)[
            :: -1 if len(tables) == 10 and len(task.unassigned) <= max_unassigned else 1
        ]

    monkeypatch.setattr(bitset, "split_task", split_reversed)
    with pytest.raises(ValueError, match="split in another way"):
        bt.count(build_two_boards(), checkpoint=saved_file)
    assert saved_file.read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged, or is not"),
        (lambda text: "", "damaged, or is not"),
        (lambda text: text.replace('"found": "352"', '"found": "353"'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "later release"),
        (lambda text: '{"name": "my thesis"}', "not a backtrax checkpoint"),
        (lambda text: "[]", "not a backtrax checkpoint"),
    ],
)
def test_a_corrupt_or_unrelated_file_is_rejected_and_unchanged(file, corrupt, message):
    text = corrupt((VERSION_1 / "two-boards.json").read_text())
    file.write_text(text)
    with pytest.raises(ValueError, match=message):
        bt.count(build_two_boards(), checkpoint=file)
    assert (file.read_text(), os.listdir(file.parent)) == (text, [file.name])


@pytest.mark.parametrize(
    ("problem", "unique"),
    [
        (bt.Queens(7), False),
        (bt.Queens(6), True),
        (build_pairwise_model([range(6)] * 6, lambda r, a, s, b: a != b), False),
    ],
)
def test_rejects_the_checkpoint_of_another_problem(file, problem, unique):
    assert bt.count(bt.Queens(6), checkpoint=file) == 4
    original_bytes = file.read_bytes()
    with pytest.raises(ValueError, match=r"another problem: Queens\(6\)"):
        bt.count(problem, unique=unique, checkpoint=file)
    assert file.read_bytes() == original_bytes


def test_rejects_a_problem_without_a_fingerprint(file):
    class CustomQueens(bt.Queens):
        def promising(self, path, column):
            print(path)
            return column not in path

    with pytest.raises(ValueError, match="your own code in Python: `print` may have side effects"):
        bt.count(CustomQueens(4), checkpoint=file)
    assert not file.exists()


def test_a_full_disk_keeps_the_last_save_and_the_count_continues(saved_file, monkeypatch):
    def fail_with_enospc(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    original_bytes = saved_file.read_bytes()
    monkeypatch.setattr(os, "fsync", fail_with_enospc)
    monkeypatch.setattr(manager, "SAVE_INTERVAL_SECONDS", 0)
    with pytest.warns(UserWarning, match="No space left") as caught_warnings:
        assert bt.count(build_two_boards(), checkpoint=saved_file) == 352 * 724 * 3
    assert (len(caught_warnings), saved_file.read_bytes(), os.listdir(saved_file.parent)) == (
        1,
        original_bytes,
        [saved_file.name],
    )


def test_concurrent_runs_cannot_share_a_file_even_through_a_symlink(file, tiny_work_units):
    def start_second_run(fraction_done):
        if file.exists():
            with pytest.raises(ValueError, match="still running"):
                bt.count(bt.Queens(10), checkpoint=link)
            raise Interrupted

    (link := file.with_name("link")).symlink_to(file)
    with pytest.raises(Interrupted):
        bt.count(bt.Queens(10), checkpoint=file, progress=start_second_run)
    assert bt.count(bt.Queens(10), checkpoint=link) == 724
    assert link.is_symlink()


def test_a_count_of_thousands_of_digits_round_trips(file):
    model = build_pairwise_model([range(4)] * 4, lambda r, a, s, b: a != b)
    model.variables("free", 5000, range(10))
    assert bt.count(model, checkpoint=file) == merge_shards([file])[0] == math.factorial(4) * 10**5000


def test_the_library_saves_nothing_by_default(state_directory, tiny_work_units, monkeypatch):
    monkeypatch.setattr(manager, "AUTOMATIC_DELAY_SECONDS", 0)
    with pytest.raises(Interrupted):
        bt.count(bt.Queens(11), engine="lanes", progress=interrupt_after(0.2))
    assert not state_directory.exists()


@pytest.mark.parametrize(
    ("name", "problem", "unique", "expected"),
    [
        ("queens-15-unique", bt.Queens(15), True, 285_053),
        ("queens-12-coarse", bt.Queens(12), False, 14_200),
        ("two-boards", build_two_boards(), False, 352 * 724 * 3),
    ],
)
def test_version_1_files_resume(file, name, problem, unique, expected):
    """Never regenerate these files: they represent users' checkpoints. CRLF and a BOM are accepted."""
    shutil.copy(VERSION_1 / f"{name}.json", file)
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert (
        max(
            len(task_range)
            for job_state in read_checkpoint(file).jobs.values()
            for task_range in job_state.progress.remaining
        )
        > 2
    )
    assert bt.count(problem, unique=unique, checkpoint=file) == expected


@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_gets_no_marker(tiny_work_units, file, monkeypatch, error_number):
    def fail_to_lock(*arguments):
        raise OSError(error_number, os.strerror(error_number))

    def record_directory(fraction_done):  # a killed run would leave exactly these files
        names.update(os.listdir(file.parent))

    names = set()
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", fail_to_lock)
    assert bt.count(bt.Queens(9), checkpoint=file, progress=record_directory) == 352
    assert names == set(os.listdir(file.parent)) == {file.name}


def test_another_variable_order_is_rejected_with_its_likely_cause(file):
    def build_chain(names):
        model = bt.Model()
        variables = {name: model.variable(name, range(4)) for name in names}
        model.add(variables["a"] < variables["b"], variables["b"] < variables["c"])
        return model

    assert bt.count(build_chain("abc"), checkpoint=file) == 4
    with pytest.raises(ValueError, match="PYTHONHASHSEED"):
        bt.count(build_chain("bac"), checkpoint=file)


def test_a_search_can_be_stopped_while_its_model_is_hashed(file, poll_always):
    def is_allowed(*values):
        calls.put(values)
        return sum(values) % 3 > 0

    def count_calls_between_polls(fraction_done):
        call_counts.append(calls.qsize())

    calls, call_counts, model = SimpleQueue(), [0], bt.Model()  # a model cannot copy a queue
    model.add(bt.where(is_allowed, *model.variables("x", 4, range(9))))
    assert bt.count(model, checkpoint=file, progress=count_calls_between_polls) == 2 * 9**4 // 3
    assert calls.qsize() >= 9**4
    assert (
        max(
            next_count - previous_count
            for previous_count, next_count in pairwise([*call_counts, calls.qsize()])
        )
        < 9**4 // 2
    )
