"""Counts on executors that lose work, and on a real Dask cluster on the loopback address."""

import json
import logging
import multiprocessing
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from support import COMMAND

import backtrax as bt
from backtrax.checkpoint.file_format import read_checkpoint
from backtrax.cli.cluster import connect_to_scheduler
from backtrax.parallel import executor_pool


class LossyExecutor(ThreadPoolExecutor):
    """Does the work, and then loses some of the results."""

    def __init__(self, loss_rate):
        super().__init__(3)
        self.loss_rate, self.lost_count, self.rng = loss_rate, 0, random.Random(2)

    def submit(self, work, *arguments):
        def run_and_lose_result():
            work(*arguments)
            raise ConnectionResetError

        is_lost = self.rng.random() < self.loss_rate
        self.lost_count += is_lost
        return super().submit(run_and_lose_result) if is_lost else super().submit(work, *arguments)


@pytest.fixture
def tiny_remote_units(tiny_work_units, monkeypatch):
    monkeypatch.setattr(executor_pool, "EXECUTOR_TIME_SLICING", (0, 0, 1))


def test_lost_work_units_are_resubmitted_and_counted_once(tiny_remote_units, monkeypatch):
    monkeypatch.setattr(executor_pool, "MAX_FAILURES_PER_RANGE", 50)
    with LossyExecutor(0.3) as executor:
        assert bt.count(bt.Queens(8), executor=executor) == 92
        assert bt.count(bt.Queens(7), unique=True, executor=executor) == 6
    assert executor.lost_count > 10


def test_a_worker_without_the_tree_receives_it_again(tiny_remote_units):
    class StatelessExecutor(ThreadPoolExecutor):
        def submit(self, work, *arguments):
            return super().submit(
                lambda: (
                    executor_pool._factories.clear(),
                    vars(executor_pool._thread_state).clear(),
                    work(*arguments),
                )[2]
            )

    with StatelessExecutor(1) as executor:
        assert bt.count(bt.Queens(8), executor=executor) == 92


def test_a_persistent_worker_error_is_raised(tiny_remote_units):
    with LossyExecutor(1) as executor, pytest.raises(ConnectionResetError):
        bt.count(bt.Queens(10), executor=executor)


def test_a_lost_scheduler_is_reported(tiny_remote_units):
    class DisconnectedClient(ThreadPoolExecutor):
        def get_executor(self, pure):
            return self

        def nthreads(self):
            raise OSError("ConnectionPool closing")

    with DisconnectedClient() as client, pytest.raises(ConnectionError, match="scheduler was lost"):
        bt.count(bt.Queens(8), executor=client)


def test_dask_tracebacks_are_not_logged(monkeypatch, caplog):
    """Tornado logs one if the scheduler dies while a result is on its way."""
    monkeypatch.setitem(sys.modules, "distributed", Mock())
    with connect_to_scheduler("a mock", pytest.fail):
        logging.getLogger("tornado.application").error("Exception in callback")
    assert not caplog.records


def test_a_broken_process_pool_falls_back_to_threads(tiny_remote_units):
    def kill_one_worker(fraction_done):
        if fraction_done and not killed_workers:
            killed_workers.append(multiprocessing.active_children()[0].kill())

    killed_workers = []
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with pool, pytest.warns(UserWarning, match="executor is broken"):
        assert bt.count(bt.Queens(9), executor=pool, progress=kill_one_worker) == 352


def test_rejects_user_code_and_invalid_executors():
    class CustomQueens(bt.Queens):
        def promising(self, path, column):
            self.last_column = column
            return True

    with ThreadPoolExecutor(1) as executor, pytest.raises(ValueError, match="your own code"):
        bt.count(CustomQueens(3), executor=executor)
    with pytest.raises(TypeError, match="executor must be"):
        bt.count(bt.Queens(4), executor="tcp://127.0.0.1:8786")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_dask_cluster_that_loses_a_worker_counts_exactly(tmp_path):
    distributed = pytest.importorskip("distributed")
    scheduler_file, file = tmp_path / "scheduler.json", tmp_path / "count.json"
    loopback_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start_process(*arguments, **options):
            process = stack.enter_context(subprocess.Popen(arguments, cwd=tmp_path, text=True, **options))
            stack.callback(process.kill)
            return process

        dask = [sys.executable, "-m", "dask"]
        start_process(
            *dask, "scheduler", "--port", "0", "--scheduler-file", scheduler_file, *loopback_options
        )
        worker_options = [
            "--no-nanny",
            "--nthreads",
            "1",
            "--local-directory",
            tmp_path,
            "--scheduler-file",
            scheduler_file,
        ]
        workers = [start_process(*dask, "worker", *worker_options, *loopback_options) for _ in range(2)]
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().strip().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=60)

        workers[0].send_signal(signal.SIGSTOP)  # so that it dies while it holds a work unit
        arguments = ["count", "queens", "16", "--scheduler", address, "--checkpoint", file, "--json"]
        count = start_process(*COMMAND, *arguments, stdout=subprocess.PIPE)
        wait_until(lambda: file.exists() and read_checkpoint(file).fraction_done > 0.2)
        assert not read_checkpoint(file).is_finished
        workers[0].kill()
        result = json.loads(count.communicate(timeout=120)[0])
        assert (result["count"], result["threads"]) == (14_772_512, 2)
        assert bt.count(bt.Queens(13), executor=client) == 73_712


@pytest.mark.parametrize(
    ("preload", "message"),
    [
        ("import sys; sys.modules['backtrax'] = None", "No module named 'backtrax"),
        ("import backtrax; backtrax.__version__ = '0.0.0'", "it has backtrax 0.0.0"),
    ],
)
def test_a_dask_worker_without_this_release_gives_one_error(tmp_path, preload, message):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, local_directory=tmp_path) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.run(exec, preload)
        with pytest.raises(ValueError, match=f"every worker needs backtrax {bt.__version__}.*{message}"):
            bt.count(bt.Queens(10), executor=client, timeout=60)
