"""Checkpoints of the propagation engine, which must survive changes to that engine."""

import shutil
from itertools import permutations
from pathlib import Path

import pytest
from support import Interrupted, interrupt_after

import backtrax as bt
from backtrax.checkpoint.file_format import read_checkpoint
from backtrax.checkpoint.manager import Checkpoint
from backtrax.checkpoint.merge import merge_shards
from backtrax.engines.cp.tree import PropagationWorker
from backtrax.parallel.context import SearchContext
from backtrax.parallel.counting import CountResources
from backtrax.parallel.job import Shard
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_subtotals

VERSION_1 = Path(__file__).with_name("version_1") / "every-constraint.json"
VALUES = [-2, 0, 1, 3, 4, 7, 9]


def build_model(margin=2):
    model = bt.Model()
    a, b, c, d, e, f, g = variables = model.variables("v", 7, VALUES)
    day = model.variable("day", ["mon", "tue"])
    model.add(bt.all_different(variables), a + b - 2 * c >= -margin, (abs(d - e) > 1) | ~(-f // 2 < g % 3))
    model.add(bt.max(a, b) * c**2 != 4, bt.apply(lambda v: v % 4, d) != 1, e.is_in([0, 1, 4, 9]))
    model.add(bt.where(lambda name, v: name == "mon" or v > 0, day, f))
    model.add(bt.pairwise([e, f, g], lambda r, x, s, y: x + y != s))
    return model


EXPECTED = sum(
    1 + (f > 0)
    for a, b, c, d, e, f, g in permutations(VALUES)
    if a + b - 2 * c >= -2 and (abs(d - e) > 1 or not -f // 2 < g % 3)
    if max(a, b) * c**2 != 4 and d % 4 != 1 and e in (0, 1, 4, 9)
    if e + f != 1 and e + g != 2 and f + g != 2
)


def change_split_heuristic(monkeypatch):
    split = PropagationWorker.split
    monkeypatch.setattr(
        PropagationWorker, "split", lambda self, task: (tasks := split(self, task)) and tasks[::-1]
    )


def test_a_version_1_file_resumes(tmp_path):
    """Never regenerate this file: it represents users' checkpoints."""
    file = Path(shutil.copy(VERSION_1, tmp_path))
    progress = read_checkpoint(file).jobs[0].progress
    assert 0 < progress.solution_count < EXPECTED
    assert bt.count(build_model(), checkpoint=file) == EXPECTED


def test_a_count_is_exact_when_the_split_heuristic_changes_between_runs(
    tiny_work_units, tmp_path, monkeypatch
):
    file = tmp_path / "count.json"
    for threads, threshold in [(3, 0.2), (2, 0.5)]:
        with pytest.raises(Interrupted):
            bt.count(build_model(), checkpoint=file, threads=threads, progress=interrupt_after(threshold))
        assert threshold < read_checkpoint(file).fraction_done < 1
        change_split_heuristic(monkeypatch)
    assert bt.count(build_model(), checkpoint=file) == EXPECTED


def test_resumed_shards_merge(tiny_work_units, tmp_path):
    def count_shard(shard, progress=None):
        with Checkpoint(tmp_path / f"{shard}.json", "every constraint", warn=pytest.fail) as checkpoint:
            count_subtotals(
                SearchRequest(build_model(), SearchContext(progress=progress)),
                Shard(shard, 2),
                False,
                CountResources(checkpoint),
            )

    with pytest.raises(Interrupted):
        count_shard(1, interrupt_after(0.3))
    count_shard(1)
    count_shard(2)
    assert merge_shards(list(tmp_path.glob("*.json"))) == (EXPECTED, 2)


def test_rejects_another_model_or_projection(tmp_path):
    file = Path(shutil.copy(VERSION_1, tmp_path))
    for model, projection in [(build_model(margin=3), None), (build_model(), "v")]:
        with pytest.raises(ValueError, match="another problem"):
            bt.count(model, over=projection, checkpoint=file)
