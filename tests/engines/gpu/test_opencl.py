import math

import pytest
from support import build_pairwise_model, build_tables

import backtrax as bt
from backtrax.engines.bitset_task import build_task
from backtrax.engines.gpu import opencl
from backtrax.engines.gpu.opencl import OpenClDevice
from backtrax.engines.gpu.opencl_source import PHASE_STEPS

on_opencl = pytest.mark.parametrize("device", ["opencl"], indirect=True)


@pytest.mark.parametrize("device", ["opencl", "opencl-gpu-config"], indirect=True)
def test_launch_resumes_where_the_previous_one_stopped(device, monkeypatch):
    monkeypatch.setattr(opencl, "MAX_STEP_LIMIT", PHASE_STEPS)
    monkeypatch.setattr(device, "step_limit", PHASE_STEPS)
    tables, launches = build_tables(build_pairwise_model([range(9)] * 9, lambda r, a, s, b: a != b)), []
    tasks = [build_task(tables, range(9)), build_task(tables, range(9), [(0, 3)])]
    counts = device.create_runner(tables).count(tasks, lambda: launches.append(1))
    assert counts == [math.factorial(9), math.factorial(8)]
    assert len(launches) > 3


@on_opencl
def test_work_group_shrinks_to_the_limit_of_the_compiled_kernel(device):
    limited_device = OpenClDevice(0, device.handle)
    limited_device.config = device.config._replace(lane_count=2 * device.config.lane_count)
    limited_device.get_work_group_limit = lambda program: device.config.lane_count
    limited_device.build_program()
    assert limited_device.config == device.config


@on_opencl
def test_driver_error_is_one_line(device, monkeypatch):
    monkeypatch.setattr(OpenClDevice, "work_group_count", 10**12)
    with pytest.raises(ValueError, match=r"^device 0 .* failed: [^\n]*$"):
        bt.count(bt.Queens(8), device=0)
