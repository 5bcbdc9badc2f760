"""The files in pickles/ were written by release 0.1.0, which also gave the expected values."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import backtrax as bt
from backtrax.model.fingerprint import compute_model_fingerprint

MODEL_PATH = Path(__file__).parent / "pickles/model-0.1.0.pickle"
SOLUTIONS_PATH = Path(__file__).parent / "pickles/solutions-0.1.0.pickle"


@pytest.mark.parametrize("is_pickled_again", [False, True])
def test_a_model_with_every_kind_of_node_loads(is_pickled_again):
    model = pickle.loads(MODEL_PATH.read_bytes())
    if is_pickled_again:
        model = pickle.loads(pickle.dumps(model))
    network = model.build_network()
    fingerprint = compute_model_fingerprint(network.variables, network.constraints)
    assert fingerprint.hex() == "a9eebace1d2f36803e210c5915389782d2df8e24df971a180cc60bb3247411da"
    assert repr(model.constraints[1]) == "(abs(-x) ** 2 + x * y - y // 2 >= 1) | ~(x % 2 == 0) & grid[0][0]"
    assert (bt.count(model), bt.count(model, over="shift"), bt.solve(model).objective) == (120, 2, 8)
    assert repr(model.output_spec["ann", 1]) == "shift[ann][1]"
    assert network.picture() == bt.Picture(2, 2, bt.in_next_row)


def test_solutions_load():
    best, projected = pickle.loads(SOLUTIONS_PATH.read_bytes())
    assert (best["x"], best["grid"], best["seat"], best.objective, best.proved) == (
        3,
        [[0, 0]],
        {"bob": 0},
        8,
        True,
    )
    assert dict(projected) == {"y": 0, "shift[ann][0]": "day", "shift[ann][1]": "off"}
    assert "x" not in projected


@pytest.mark.parametrize("path", [MODEL_PATH, SOLUTIONS_PATH])
def test_a_pickle_loads_before_backtrax_is_imported(path):
    source = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    output = subprocess.check_output([sys.executable, "-c", source], input=path.read_bytes(), timeout=60)
    assert output.decode() == f"{pickle.loads(path.read_bytes())}\n"
