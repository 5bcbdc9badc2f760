"""The fingerprint of a compiled problem covers its source, so editing one would reject users' checkpoints."""

import shutil
from pathlib import Path

import pytest

import backtrax as bt
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.polyominoes import Tiling
from backtrax.problems.subset_sum import SubsetSum


@pytest.mark.parametrize(
    ("name", "problem", "expected"),
    [
        ("knights-tour-5", KnightsTour(5), 1728),
        ("subset-sum", SubsetSum(21, [5, 6, 10, 11, 16]), 3),
        ("cycle-20", HamiltonianCycle([(vertex, (vertex + 1) % 20) for vertex in range(20)]), 2),
        ("pentominoes-3x20", Tiling("3x20"), 8),
    ],
)
def test_saved_checkpoint_still_matches_its_problem(tmp_path, name, problem, expected):
    """Never regenerate these files. A checkpoint with another fingerprint raises `ValueError`."""
    checkpoint = shutil.copy(Path(__file__).with_name("version_1") / f"{name}.json", tmp_path)
    assert bt.count(problem, checkpoint=checkpoint) == expected
    with pytest.raises(ValueError, match=name):
        bt.count(bt.Queens(6), checkpoint=checkpoint)
