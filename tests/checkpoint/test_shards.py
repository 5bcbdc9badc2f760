"""Shards, and the merging of their checkpoints."""

import random

import pytest
from support import TextbookQueens, build_pairwise_model

import backtrax as bt
from backtrax.checkpoint.file_format import read_checkpoint, write_checkpoint
from backtrax.checkpoint.manager import Checkpoint
from backtrax.checkpoint.merge import merge_shards
from backtrax.engines import bitset
from backtrax.parallel import job
from backtrax.parallel.context import SearchContext
from backtrax.parallel.counting import CountResources
from backtrax.parallel.job import Job, Shard
from backtrax.planner import SearchRequest
from backtrax.planner.counting import CountPlanner, count_subtotals


def build_permutation_model(*sizes):
    model = bt.Model()
    for i, size in enumerate(sizes):
        rows = model.variables(f"group{i}", size, range(size + 1))
        model.add(*[bt.pairwise(rows, lambda r, a, s, b: a != b)] * (size > 1))
    return model


def count_shard(problem, shard, unique=False):
    return count_subtotals(SearchRequest(problem, SearchContext()), shard, unique, CountResources())


def save_shard(directory, problem, shard, unique=False):
    file = directory / f"{shard.number}-of-{shard.total}-{len(list(directory.iterdir()))}.json"
    with Checkpoint(file, repr(problem), pytest.fail) as checkpoint:
        count_subtotals(SearchRequest(problem, SearchContext()), shard, unique, CountResources(checkpoint))
    return file


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (bt.Queens(1), 1),
        (bt.Queens(3), 0),
        (bt.Queens(9), 352),
        (TextbookQueens(7), 40),
        (build_permutation_model(4, 1), 120 * 2),
        (build_permutation_model(1, 1), 4),
        (build_pairwise_model([range(3), []], lambda r, a, s, b: True), 0),
    ],
)
@pytest.mark.parametrize("shards", [1, 7])
@pytest.mark.filterwarnings("ignore:the partition")
def test_subtotals_sum_to_the_count(problem, expected, shards):
    assert sum(count_shard(problem, Shard(index + 1, shards))[0] for index in range(shards)) == expected


@pytest.mark.parametrize(
    ("problem", "unique", "expected"),
    [
        (bt.Queens(9), False, 352),
        (bt.Queens(9), True, 46),
        (build_permutation_model(3, 4, 1), False, 24 * 120 * 2),
    ],
)
def test_merged_shards_give_the_count(tmp_path, problem, unique, expected):
    assert merge_shards(
        [save_shard(tmp_path, problem, Shard(number, 3), unique) for number in (3, 1, 2)]
    ) == (
        expected,
        3,
    )


def test_non_additive_shards_need_checkpoints():
    with pytest.raises(ValueError, match="--checkpoint"):
        count_shard(bt.Queens(8), Shard(1, 2), unique=True)


def test_shards_are_balanced():
    """Solution counts are a proxy for the work, and vary more than it does."""
    request = SearchRequest(bt.Queens(15), SearchContext())
    tree = CountPlanner(request).build_plan().trees[0]()
    worker, jobs = (
        tree.create_worker(),
        (Job(tree, request.context.monitor, Shard(index + 1, 8)) for index in range(8)),
    )
    sizes = [sum(sum(worker.count(task)) for task in job_state.tasks) for job_state in jobs]
    assert sum(sizes) == 2_279_184
    assert sizes == pytest.approx([2_279_184 / 8] * 8, rel=0.1)


def test_merge_names_each_inconsistency(tmp_path, monkeypatch):
    def assert_rejected(files, message):
        with pytest.raises(ValueError, match=message):
            merge_shards(files)

    shard_1, shard_2, shard_3, shard_4 = (
        save_shard(tmp_path, bt.Queens(8), Shard(number, 4)) for number in (1, 2, 3, 4)
    )
    assert_rejected([shard_2], r"of 4 shards, 1,3-4 are missing: 25.0% of the count is done")
    assert_rejected([shard_1, shard_2, shard_3, shard_4, shard_2], "shard 2/4 is given twice")
    assert_rejected(
        [shard_1, save_shard(tmp_path, bt.Queens(7), Shard(2, 4))], r"Queens\(7\)\) is of another problem"
    )
    assert_rejected([shard_1, save_shard(tmp_path, bt.Queens(8), Shard(2, 2))], "is shard 2/2 and .* is 1/4")

    saved_state = read_checkpoint(shard_4)
    partial_progress = saved_state.jobs[0].progress._replace(fraction_done=0.5, remaining=(((0, 1, 0),),))
    write_checkpoint(
        saved_state._replace(jobs={0: saved_state.jobs[0]._replace(progress=partial_progress)}), shard_4
    )
    assert_rejected([shard_1, shard_2, shard_4], "3 is missing and 4 is unfinished: 62.5%")
    write_checkpoint(saved_state._replace(jobs={}), shard_4)
    assert_rejected([shard_1, shard_2, shard_3, shard_4], "4 is unfinished: 75.0%")

    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 1)
    monkeypatch.setattr(bitset, "order_variables", lambda tables: list(range(8)))
    assert_rejected(
        [shard_1, shard_2, shard_3, save_shard(tmp_path, bt.Queens(8), Shard(4, 4))], "in different ways"
    )


@pytest.mark.parametrize("text", ["0/8", "9/8", "3", "3/0", "a/b", "1/100000", "-1/8", ""])
def test_rejects_a_malformed_shard(text):
    with pytest.raises(ValueError, match="shard"):
        Shard.parse(text)


class OpaqueItem:
    pass


class NamedItem:
    def __init__(self, name):
        self.name = name


class ShuffledPermutations(bt.Problem):
    """The permutations whose first two items ascend. Each call of `candidates` has another order."""

    def __init__(self, items, seed):
        self.items, self.rng = items, random.Random(seed)

    def candidates(self, path):
        return self.rng.sample(self.items, len(self.items))

    def promising(self, path, item):
        return item not in path

    def is_solution(self, path):
        return len(path) == len(self.items) and self.items.index(path[0]) < self.items.index(path[1])


@pytest.mark.parametrize(
    ("create_item", "is_split"),
    [(str, True), (lambda n: frozenset({n, "x"}), True), (NamedItem, True), (lambda n: OpaqueItem(), False)],
)
def test_subtotals_sum_to_the_count_when_the_candidate_order_varies(create_item, is_split, monkeypatch):
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 5)
    problems = [ShuffledPermutations(list(map(create_item, range(6))), seed) for seed in range(3)]
    with pytest.warns(UserWarning, match="partition") as caught_warnings:
        counts = [count_shard(problem, Shard(number, 3))[0] for number, problem in enumerate(problems, 1)]
    assert (sum(counts), all(counts)) == (360, is_split)
    assert len({str(warning.message) for warning in caught_warnings}) == 1


@pytest.mark.parametrize(
    ("n", "shard", "digest"),
    [
        (19, Shard(1, 1), "e5fc48f19016d02c"),
        (20, Shard(1, 1), "2559db0043892521"),
        (18, Shard(2, 5), "de73ab151aa9459e"),
    ],
)
def test_large_boards_keep_the_task_numbering_of_saved_counts(n, shard, digest):
    """Never update a digest: users' checkpoints hold them. That of the shard is from release 0.1.0."""
    request = SearchRequest(bt.Queens(n), SearchContext())
    tree = CountPlanner(request).build_plan().trees[0]()
    assert Job(tree, request.context.monitor, shard).compute_digests()[1][:16] == digest
