import pytest

from backtrax.engines.cp import native, portfolio, solver, workers


@pytest.fixture(params=["interpreted", "compiled"])
def execution_mode(request, monkeypatch):
    if request.param == "compiled":
        native.prepare()
        assert native.get_entry_point()
    else:
        monkeypatch.setattr(native, "get_entry_point", lambda: None)
        monkeypatch.setattr(native, "record_interpreted_time", lambda seconds: None)
    return request.param


@pytest.fixture
def short_time_slices(monkeypatch):
    """Make a small model go through the restarts, LNS runs and refutation attempts of a large one."""
    settings = {"RESTART_FAILURES": 1, "LNS_FAILURES": 2, "STEPS_PER_RESTART": 5, "PHASE_RESET_INTERVAL": 3}
    for name, value in settings.items():
        monkeypatch.setattr(workers, name, value)
    for name in ("FIRST_ROUND_STEPS", "HIGH_PRIORITY", "LOW_PRIORITY", "MIN_FAILURES_TO_LEARN"):
        monkeypatch.setattr(portfolio, name, 4 if name == "FIRST_ROUND_STEPS" else 1)
    monkeypatch.setattr(solver, "RESTART_CONFLICTS", 1)
    for name in (
        "DEFAULT_MAX_CANDIDATES",
        "MAX_SORTED_CANDIDATES",
        "REFUTATION_STEPS",
        "ROOT_REFUTATION_STEPS",
    ):
        monkeypatch.setattr(solver, name, 2)
