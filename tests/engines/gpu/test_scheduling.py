"""`parallel.gpu_pool` and `estimation.device_timing`, which need this directory's `device` fixture."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Interrupted, build_pairwise_model, interrupt_after

import backtrax as bt
from backtrax.checkpoint.file_format import read_checkpoint
from backtrax.engines import orbits
from backtrax.engines.gpu import opencl, selection
from backtrax.engines.gpu.opencl import OpenClDevice, OpenClRunner
from backtrax.estimation import device_timing
from backtrax.parallel import gpu_pool, job, pool
lazy from backtrax.engines.gpu import cuda

on_opencl = pytest.mark.parametrize("device", ["opencl"], indirect=True)
on_each_engine = pytest.mark.parametrize("device", ["emulated-cuda", "cuda", "opencl"], indirect=True)


@on_opencl
def test_tasks_that_time_out_are_split_and_counted_once(device, monkeypatch):
    """This device never finishes a task of 9 unassigned variables, nor a third of those of 8."""
    count, timed_out_levels = OpenClRunner.count, set()

    def count_slowly(self, tasks, should_stop):
        counts = count(self, tasks)
        for index, task in enumerate(tasks):
            if len(task.unassigned) + (index % 3 == 0) > 8:
                counts[index] = None
                timed_out_levels.add(len(task.unassigned))
        return counts

    monkeypatch.setattr(OpenClRunner, "count", count_slowly)
    monkeypatch.setattr(opencl, "MAX_TASKS_PER_GROUP", 10**9)
    assert bt.count(bt.Queens(13), device=0) == 73_712
    assert timed_out_levels >= {8, 9}


@on_each_engine
def test_checkpoint_moves_between_the_cpu_and_a_device(device, tmp_path, monkeypatch, poll_always):
    monkeypatch.setattr(device, "get_batch_limits", lambda: (2, 2))
    monkeypatch.setattr(pool, "THREAD_TIME_SLICING", pool.TimeSlicing(0, 0))
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 30)
    path = tmp_path / "count.json"
    for choice, threshold in [(None, 0.1), (0, 0.4), (None, 0.8)]:
        with pytest.raises(Interrupted):
            bt.count(
                bt.Queens(10), checkpoint=path, threads=2, device=choice, progress=interrupt_after(threshold)
            )
        assert threshold < read_checkpoint(path).fraction_done < 1
    assert bt.count(bt.Queens(10), checkpoint=path, device=0) == 724


@on_opencl
@pytest.mark.parametrize("uses_executor", [False, True])
def test_every_gpu_is_used(device, monkeypatch, uses_executor):
    device_copies = [OpenClDevice(number, device.handle) for number in range(3)]
    for device_copy, device_kind in zip(device_copies, ["gpu", "cpu", "gpu"], strict=True):
        device_copy.kind, device_copy.config, device_copy.build_program = (
            device_kind,
            device.config,
            device.build_program,
        )
    monkeypatch.setattr(selection, "list_devices", lambda: device_copies)
    with ThreadPoolExecutor(2) as executor:
        assert bt.count(bt.Queens(12), device="gpu", executor=executor if uses_executor else None) == 14_200
    assert [device_copy.passed_self_test for device_copy in device_copies] == [True, False, True]


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
def test_every_cuda_device_counts_part_of_a_job(device, monkeypatch):
    devices = [cuda.CudaDevice(number, device.handle) for number in range(2)]
    for device_copy in devices:
        device_copy.passed_self_test = True
    count, used_numbers = cuda.CudaRunner.count, set()

    def record_device(self, *arguments):
        used_numbers.add(self._device.number)
        return count(self, *arguments)

    monkeypatch.setattr(cuda.CudaRunner, "count", record_device)
    monkeypatch.setattr(selection, "list_devices", lambda: devices)
    assert bt.count(bt.Queens(10), device="gpu") == 724
    assert used_numbers == {0, 1}


@on_each_engine
def test_dask_workers_count_on_their_own_device(device):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None
    ) as client:
        assert bt.count(bt.Queens(10), device=0, executor=client) == 724


@pytest.mark.parametrize("device", ["emulated-cuda"], indirect=True)
@pytest.mark.usefixtures("no_value_symmetry")
def test_estimate_scales_the_time_of_a_sample_to_the_whole_count(device, monkeypatch):
    """The simulated device takes a microsecond per solution."""
    clock = [0.0]

    def count_batch(self, tasks, timeout):
        clock[0] += 1e-6 * sum(math.factorial(len(task.unassigned)) for task in tasks)
        return 0

    monkeypatch.setattr(gpu_pool.BatchCounter, "count_batch", count_batch)
    monkeypatch.setattr(device_timing, "monotonic", lambda: clock[0])
    monkeypatch.setattr(device_timing, "SAMPLE_SIZE", 50)
    monkeypatch.setattr(orbits, "is_large_grid", lambda sizes: False)
    model = build_pairwise_model([range(15)] * 15, lambda r, a, s, b: a != b)
    estimate = bt.estimate(model, effort=0.1, device=0)
    assert (estimate.seconds, estimate.threads) == (pytest.approx(1e-6 * math.factorial(15)), 1)


@on_opencl
def test_estimate_times_a_real_device(device):
    estimate = bt.estimate(bt.Queens(16), effort=0.1, device=0)
    assert estimate.seconds > 0
    assert estimate.core_seconds == estimate.seconds
