import gc
import math
import os
import random
import shutil
import struct
import subprocess

import pytest
from support import build_pairwise_model, build_random_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.engines.bitset_task import build_task
from backtrax.engines.gpu.cuda_kernel import compile_ptx
from backtrax.engines.gpu.self_test import count_sample_tasks
from backtrax.engines.gpu.warp_search import MAX_LEVEL, WarpConfig
from backtrax.engines.simd.limits import TaskShape
lazy from backtrax.engines.gpu import cuda, cuda_driver

on_cuda = pytest.mark.parametrize("device", ["emulated-cuda", "cuda"], indirect=True)


def count_as_one_task(device, model):
    tables = build_tables(model)
    runner = device.create_runner(tables, is_self_test=True)
    return runner.count([build_task(tables, range(len(tables)))])[0]


@pytest.mark.parametrize("architecture", ["sm_75", "sm_86", "sm_90", "sm_120"])
def test_ptx_assembles(architecture, tmp_path):
    wheel = pytest.importorskip("cuda.pathfinder").find_nvidia_binary_utility("ptxas")
    if not (ptxas := wheel or shutil.which("ptxas")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs ptxas: pip install nvidia-cuda-nvcc")
    (tmp_path / "kernel.ptx").write_bytes(compile_ptx(WarpConfig()))
    subprocess.run(
        [ptxas, f"-arch={architecture}", "kernel.ptx", "-o", "kernel.cubin"], cwd=tmp_path, check=True
    )


@on_cuda
@pytest.mark.parametrize("level", range(2, MAX_LEVEL + 1))
def test_one_warp_searches_from_every_level(device, level):
    rng = random.Random(level)
    allowed_values = [{value, *rng.sample(range(16), 2)} for value in rng.sample(range(16), level)]
    all_different = build_pairwise_model(
        [range(16)] * level, lambda r, a, s, b: a != b and a in allowed_values[r] and b in allowed_values[s]
    )
    for model in all_different, build_random_model(rng, level, 16 if level < 5 else 4):
        assert count_as_one_task(device, model) == len(list_by_dfs(model))


def test_self_test_has_a_solvable_task_that_fits_each_level():
    tables, counts = count_sample_tasks()
    shapes = [TaskShape.from_task(tables, task) for task, count in counts.items() if count]
    assert {len(shape.domains) for shape in shapes if shape.fits_kernel(MAX_LEVEL)} == set(
        range(2, MAX_LEVEL + 1)
    )
    assert {shape.has_shared_numbering for shape in shapes} == {False, True}


@on_cuda
def test_full_stacks_do_not_overflow(device):
    assert count_as_one_task(device, build_pairwise_model([range(16)] * 5, lambda *pair: True)) == 16**5
    assert count_as_one_task(device, build_pairwise_model([range(2)] * 16, lambda *pair: True)) == 2**16


@on_cuda
def test_search_that_exceeds_the_step_limit_is_discarded_and_split(device, monkeypatch):
    monkeypatch.setattr(cuda, "TASK_STEP_LIMIT", 100)
    model = build_pairwise_model([range(8)] * 8, lambda r, a, s, b: a != b)
    assert count_as_one_task(device, model) == math.factorial(8)


@on_cuda
@pytest.mark.parametrize(("step_limit", "initial_level", "expected"), [(100, 7, {4, 5, 6}), (10**6, 4, {5})])
def test_search_level_adapts_to_the_task_size(device, monkeypatch, step_limit, initial_level, expected):
    monkeypatch.setattr(cuda, "TASK_STEP_LIMIT", step_limit)
    tables = build_tables(build_pairwise_model([range(7)] * 7, lambda r, a, s, b: a != b))
    runner = device.create_runner(tables, is_self_test=True)
    runner.search_level = initial_level
    assert runner.count([build_task(tables, range(7))]) == [math.factorial(7)]
    assert runner.search_level in expected


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
def test_launch_stops_at_its_output_limit_and_memory_is_released(device, emulated_driver, monkeypatch):
    monkeypatch.setattr(cuda, "OUTPUT_TASKS_PER_WARP", 1)
    model = build_pairwise_model([range(3)] * 22, lambda r, a, s, b: a <= b)
    assert count_as_one_task(device, model) == math.comb(24, 2)
    assert emulated_driver.launch_count > 6
    gc.collect()
    assert not emulated_driver.allocations


@on_cuda
def test_buffer_keeps_its_contents_when_it_grows(device):
    device.bind_context()
    stream = cuda_driver.Stream()
    stack, output = cuda_driver.Buffer(stream), cuda_driver.Buffer(stream)
    stack.upload(struct.pack("3Q", 1, 2, 3))
    output.upload(struct.pack("9Q", *range(10, 19)))
    stack.copy_from(output, size=8 * 8, offset=2 * 8)
    assert list(stack.download_words(10)) == [1, 2, *range(10, 18)]


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
def test_driver_error_is_one_line(device, emulated_driver):
    emulated_driver.cuMemAlloc = lambda size: (emulated_driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None)
    with pytest.raises(ValueError, match=r"^device 0 \(Emulated GPU\) failed: cuMemAlloc .*OUT_OF_MEMORY.*$"):
        bt.count(bt.Queens(8), device=0)
