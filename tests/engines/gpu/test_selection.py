import json
import sys
from types import SimpleNamespace

import pytest
from support import run_backtrax

from backtrax.engines.gpu import selection
from backtrax.engines.gpu.selection import select_devices

DEVICES = [
    SimpleNamespace(engine=engine, kind=kind, is_nvidia=is_nvidia)
    for engine, kind, is_nvidia in [
        ("cuda", "gpu", True),
        ("cuda", "gpu", True),
        ("opencl", "gpu", True),
        ("opencl", "cpu", False),
        ("opencl", "gpu", False),
    ]
]

on_opencl = pytest.mark.parametrize("device", ["opencl"], indirect=True)


@pytest.mark.parametrize(
    ("present", "choice", "engine", "expected"),
    [
        ([0, 1, 2, 3, 4], "GPU", None, [0, 1, 4]),
        ([0, 1, 2, 3, 4], "gpu", "cuda", [0, 1]),
        ([0, 1, 2, 3, 4], "gpu", "opencl", [2, 4]),
        ([2, 3, 4], "gpu", None, [2, 4]),
        ([0, 1, 2, 3, 4], " 3", None, [3]),
    ],
)
def test_each_gpu_is_selected_once_and_through_cuda_if_possible(
    monkeypatch, present, choice, engine, expected
):
    monkeypatch.setattr(selection, "list_devices", lambda: [DEVICES[index] for index in present])
    assert list(map(id, select_devices(choice, engine))) == [id(DEVICES[index]) for index in expected]


@pytest.mark.parametrize(
    ("choice", "engine", "message"),
    [
        (1, None, "no device 1"),
        (-1, None, "or a number"),
        ("cuda", None, "or a number"),
        (True, None, "must be"),
        ("gpu", None, "no GPU found"),
        (0, "cuda", "runs the opencl engine"),
    ],
)
def test_invalid_choice_is_rejected(monkeypatch, choice, engine, message):
    monkeypatch.setattr(selection, "list_devices", lambda: [DEVICES[3]])
    with pytest.raises((ValueError, TypeError), match=message):
        select_devices(choice, engine)


def test_error_names_the_missing_packages(tmp_path):
    for package in "cuda", "pyopencl":
        (tmp_path / f"{package}.py").write_text("raise ImportError")
    result = run_backtrax("devices", env={"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "pip install cuda-bindings" in result.stderr
    assert "pip install pyopencl" in result.stderr


@on_opencl
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds OpenCL drivers through OCL_ICD_VENDORS")
def test_error_names_the_missing_driver(device, tmp_path):
    environment = {"OCL_ICD_VENDORS": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    result = run_backtrax("count", "queens", 6, "--device", "gpu", env=environment)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "OpenCL driver" in result.stderr


@on_opencl
def test_command_counts_without_a_writable_cache(device, tmp_path):
    [first_device, *_] = json.loads(run_backtrax("devices", "--json").stdout)["devices"]
    (tmp_path / "file").touch()
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "file"))
    environment["POCL_CACHE_DIR"] = str(tmp_path)  # this driver cannot compile without a directory
    result = json.loads(run_backtrax("count", "queens", 6, "--device", 0, "--json", env=environment).stdout)
    assert (result["count"], result["engine"], result["target"]) == (
        4,
        first_device["engine"],
        first_device["name"],
    )


@on_opencl
def test_command_stops_at_its_timeout(device):
    result = run_backtrax("count", "queens", 24, "--device", 0, "--timeout", 1.5, "--fresh")
    assert (result.returncode, result.stdout) == (3, "")
