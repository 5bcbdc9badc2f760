from types import SimpleNamespace

import pytest
from hypothesis import settings

from backtrax.core import monitor
from backtrax.core.tree import CostPredictor
from backtrax.engines import orbits
from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu
from backtrax.parallel import job, pool, scheduler, worker

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")

FORCED_SPLIT_DEPTH = 4


@pytest.fixture(autouse=True)
def default_target(monkeypatch):
    monkeypatch.delenv("BACKTRAX_TARGET", raising=False)


@pytest.fixture(autouse=True)
def state_directory(monkeypatch, tmp_path_factory):
    """Redirects automatic checkpoints away from the user's own directory."""
    home = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(home))
    return home / "backtrax"


@pytest.fixture(
    params=[name for name, target in TARGETS.items() if not detect_cpu().find_missing_features(target)]
)
def simd_target(request, monkeypatch):
    """Each target that this CPU supports. With `engine="lanes"`, even the smallest search runs on it."""
    monkeypatch.setenv("BACKTRAX_TARGET", request.param)
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 3)  # otherwise splitting alone would finish the search
    return request.param


@pytest.fixture
def poll_always(monkeypatch):
    """Every search polls at every opportunity, so that no clock decides where a test interrupts it."""

    def create_expired_timer(seconds, function, arguments):
        return SimpleNamespace(start=lambda: function(*arguments))

    monkeypatch.setattr(monitor, "threading", SimpleNamespace(Timer=create_expired_timer))


@pytest.fixture
def no_value_symmetry(monkeypatch):
    """A count searches a plain permutation, whose interchangeable values would give the answer at once."""
    monkeypatch.setattr(orbits, "find_interchangeable_clique", lambda tables, order: [])


@pytest.fixture
def tiny_work_units(monkeypatch, poll_always):
    """A small count behaves like a huge one: a few tasks, each split deeply and run in many work units."""
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 3)
    monkeypatch.setattr(worker, "MAX_TASK_TIMEOUT", 0.0001)
    monkeypatch.setattr(pool, "THREAD_TIME_SLICING", pool.TimeSlicing(0, 0))
    monkeypatch.setattr(scheduler, "INITIAL_TASKS_PER_UNIT", 1)
    monkeypatch.setattr(CostPredictor, "start_task", lambda self, depth: depth < FORCED_SPLIT_DEPTH)
