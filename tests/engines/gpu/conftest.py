"""The `device` fixture: every back end, as the only device that backtrax finds.

CUDA runs on an emulated warp, and also on a GPU if there is one. OpenCL runs on a real driver (PoCL, in CI).
"""

import os
import platform
from functools import cache

import pytest
lazy from emulated_cuda import EmulatedDriver

from backtrax.engines.gpu import selection
from backtrax.engines.gpu.opencl import OpenClDevice, list_opencl_devices
from backtrax.engines.gpu.opencl_source import WorkGroupConfig
from backtrax.engines.gpu.self_test import run_self_test
from backtrax.engines.gpu.warp_search import WarpConfig
from backtrax.parallel import job
lazy from backtrax.engines.gpu import cuda, cuda_driver


@cache
def build_opencl_device(config):
    """Compiled and self-tested once for all tests."""
    pytest.importorskip("pyopencl")
    if not (devices := list_opencl_devices(0)):
        (pytest.fail if os.path.exists("/etc/OpenCL/vendors/pocl.icd") else pytest.skip)("no OpenCL device")
    devices[0].config = config or devices[0].config
    run_self_test(devices[0])
    return devices[0]


@pytest.fixture
def emulated_driver(monkeypatch):
    pytest.importorskip("cuda.bindings")
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("the warp emulator needs glibc")
    monkeypatch.setattr(cuda_driver, "driver", driver := EmulatedDriver(WarpConfig()))
    return driver


@pytest.fixture(params=["emulated-cuda", "cuda", "opencl", "opencl-gpu-config"])
def device(request, monkeypatch):
    if request.param == "emulated-cuda":
        request.getfixturevalue("emulated_driver")
        monkeypatch.setattr(cuda, "MIN_BATCH_TASKS", 2)
        [device] = cuda.list_cuda_devices()
        device.passed_self_test = True  # one test runs it
    elif request.param == "cuda":
        pytest.importorskip("cuda.bindings")
        device = next(iter(cuda.list_cuda_devices()), None) or pytest.skip("needs an NVIDIA GPU")
    else:
        device = build_opencl_device(None if request.param == "opencl" else WorkGroupConfig(128, 12, 2))
        monkeypatch.setattr(
            OpenClDevice, "work_group_count", 2
        )  # else batches would grow with the core count
    monkeypatch.setattr(selection, "list_devices", lambda: [device])
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 3)  # else splitting alone would finish the search
    return device
