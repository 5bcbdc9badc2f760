"""Checkpoints, shards and estimates, through real processes that are really killed."""

import json
import math
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from support import run_backtrax

from backtrax.checkpoint.file_format import read_checkpoint
from backtrax.checkpoint.merge import merge_shards

SLOW_COUNT_SCRIPT = """
import time
from backtrax.checkpoint import manager
from backtrax.cli.main import main
from backtrax.parallel import pool, worker
manager.SAVE_INTERVAL_SECONDS = manager.AUTOMATIC_DELAY_SECONDS = 0
pool.THREAD_TIME_SLICING, run_unit = (0, 0, 1), worker.Worker.__call__
worker.Worker.__call__ = lambda *arguments: time.sleep(0.02) or run_unit(*arguments)
main()
"""
SET_ORDER_MODEL = """
import backtrax as bt
model = bt.Model()
v = {name: model.variable(name, range(4)) for name in set("abcdefgh")}
model.add(v[a] <= v[b] for a, b in zip("abcdefg", "bcdefgh"))
"""


@contextmanager
def start_count(*arguments):
    """Start a count that saves after every work unit, and that takes seconds on any machine."""
    command = [
        sys.executable,
        "-c",
        SLOW_COUNT_SCRIPT,
        "count",
        "queens",
        "--engine",
        "lanes",
        *map(str, arguments),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_fraction_done(directory):
    return max((read_checkpoint(file).fraction_done for file in directory.glob("*.json")), default=0)


def wait_until_past(threshold, directory, process):
    while read_fraction_done(directory) <= threshold and process.poll() is None:
        time.sleep(0.005)


def test_a_count_killed_at_random_moments_is_exact(tmp_path):
    rng, file, fractions = random.Random(9), tmp_path / "count.json", [0]
    for _ in range(3):
        with start_count(14, "--checkpoint", file, "--threads", rng.randint(1, 4)) as process:
            wait_until_past(fractions[-1], tmp_path, process)
            time.sleep(rng.random() * 0.04)
        fractions.append(read_fraction_done(tmp_path))
    assert 0 < fractions[1] < fractions[2] < fractions[3] < 1
    assert run_backtrax("count", "queens", 14, "--checkpoint", file).stdout == "365596\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_and_prints_no_count(tmp_path, number, status):
    file = tmp_path / "count.json"
    with start_count(22, "--checkpoint", file, "--threads", 2) as process:
        wait_until_past(0, tmp_path, process)
        if number == signal.SIGINT:
            second_result = run_backtrax("count", "queens", 22, "--checkpoint", file, "--fresh")
            assert (second_result.returncode, "still running" in second_result.stderr) == (2, True)
        process.send_signal(number)
        output, error_output = process.communicate(timeout=30)
    assert (process.returncode, output) == (status, "")
    assert f"is saved in {file}" in error_output
    assert file.stat().st_size < 100_000


def test_a_timeout_saves_and_progress_is_logged_as_plain_lines(tmp_path):
    for seconds in (1.5, 6, 30):  # a busy machine may spend the first on starting
        arguments = ["--checkpoint", tmp_path / f"{seconds}.json", "--timeout", seconds, "--progress"]
        result = run_backtrax("count", "queens", 27, "--threads", 1, *arguments)
        assert (result.returncode, result.stdout) == (3, "")
        if "so far" in result.stderr and "saved" in result.stderr:
            break
    assert re.fullmatch(r"(backtrax: .*s so far.*\n)+.*timed out.*\n.*% is saved in .*\n", result.stderr)
    assert "\x1b" not in result.stderr


def test_an_automatic_checkpoint_resumes_and_is_removed(state_directory):
    def run_count(*arguments):
        return run_backtrax("count", "queens", 14, "--engine", "lanes", *arguments)

    with start_count(14, "--threads", 1) as process:
        assert "saving this count in" in process.stderr.readline()
        wait_until_past(0, state_directory, process)
    [file] = state_directory.glob("*.json")
    original_bytes = file.read_bytes()
    file.with_name(f".{file.name}.new").write_bytes(original_bytes[:99])

    resumed_result = run_count()
    assert (resumed_result.stdout, "resuming at" in resumed_result.stderr) == ("365596\n", True)
    assert list(state_directory.iterdir()) == []

    file.write_bytes(original_bytes[:-20])
    rejected_result = run_count()
    assert (rejected_result.returncode, "--fresh" in rejected_result.stderr, file.read_bytes()) == (
        2,
        True,
        original_bytes[:-20],
    )
    fresh_result = run_count("--fresh")
    assert (fresh_result.stdout, fresh_result.stderr, list(state_directory.iterdir())) == ("365596\n", "", [])


@pytest.mark.skipif(sys.platform == "win32", reason="there the user sets PYTHONHASHSEED")
def test_a_model_built_from_a_set_is_identical_in_every_run(tmp_path):
    (tmp_path / "sets.py").write_text(SET_ORDER_MODEL)
    for k in (1, 2):
        arguments = "count", "sets.py:model", "--shard", f"{k}/2", "--checkpoint", f"{k}.json"
        run_backtrax(*arguments, cwd=tmp_path, env={"PYTHONHASHSEED": ""})
    assert merge_shards(list(tmp_path.glob("*.json"))) == (math.comb(11, 3), 2)


def test_shards_are_marked_and_merged(tmp_path):
    first_file, second_file = tmp_path / "1.json", tmp_path / "2.json"
    first_result = run_backtrax("count", "queens", 8, "--shard", "1/2", "--checkpoint", first_file)
    assert "subtotal of shard 1/2" in first_result.stderr
    incomplete_merge = run_backtrax("merge", first_file)
    assert (incomplete_merge.returncode, incomplete_merge.stdout) == (2, "")
    assert incomplete_merge.stderr == "backtrax: of 2 shards, 2 is missing: 50.0% of the count is done\n"

    assert (
        run_backtrax("count", "queens", 8, "--shard", "2/2", "--checkpoint", first_file, "--fresh").returncode
        == 2
    )
    second_report = json.loads(
        run_backtrax("count", "queens", 8, "--shard", "2/2", "--checkpoint", second_file, "--json").stdout
    )
    assert (int(first_result.stdout) + second_report["subtotal"], "count" in second_report) == (92, False)
    assert run_backtrax("merge", second_file, first_file).stdout == "92\n"


def test_an_estimate_prints_as_text_and_as_json():
    output = run_backtrax("estimate", "queens", 23, "--effort", 0.2, "--threads", 2).stdout
    pattern = r"solutions: about \d\.\d\de\+13 \(95% interval: .+ to .+\)\ntime: about .+ on 2 threads.*\n"
    assert re.fullmatch(pattern, output)
    result = json.loads(run_backtrax("estimate", "queens", 6, "--effort", 600, "--json").stdout)
    assert (result["solutions"], result["exact"], result["seconds"] > 0) == (4, True, True)
