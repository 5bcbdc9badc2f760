"""Trees with aligned values, against plain DFS and against the same trees without alignment."""

import random

import pytest
from support import build_pairwise_model, build_tables, list_by_dfs

import backtrax as bt
from backtrax.core.monitor import SearchMonitor
from backtrax.engines.alignment import align_values
from backtrax.engines.bitset import BitsetTree
from backtrax.parallel.job import Job, Shard


def build_trees(model, reduction=None):
    tables, value_lists = (
        build_tables(model),
        [variable.domain for variable in model.build_network().variables],
    )
    return BitsetTree(tables, reduction, value_lists), BitsetTree(tables, reduction)


@pytest.mark.parametrize("seed", range(10))
def test_aligned_tree_is_all_different_and_has_the_same_count(seed):
    rng = random.Random(seed)
    values = sorted(rng.sample(range(-50, 50), 10 + seed % 2))
    domains = [sorted({value, *rng.sample(values, 3)}) for value in values[:10]]
    model = build_pairwise_model(domains, lambda r, a, s, b: a != b and (a + b + r) % 41)
    aligned_tree, plain_tree = build_trees(model)
    assert aligned_tree.tables.is_all_different
    assert not plain_tree.tables.is_all_different
    [root] = aligned_tree.build_root_tasks(aligned_tree.choose_variable_order(), SearchMonitor())
    assert sum(aligned_tree.create_worker().count(root)) == len(list_by_dfs(model))


@pytest.mark.parametrize("shard", [Shard(1, 2), Shard(2, 2)])
def test_alignment_changes_nothing_that_a_checkpoint_stores(shard):
    offers = bt.Queens(16, diagonals=[0], antidiagonals=[15]).search_offers()
    trees = build_trees(offers.model(), offers.find_reduction())
    assert trees[0].tables != trees[1].tables
    assert (
        len(
            {
                (tree.compute_fingerprint(), Job(tree, SearchMonitor(), shard).compute_digests())
                for tree in trees
            }
        )
        == 1
    )


def test_symmetric_board_has_the_same_count_on_every_engine():
    board = bt.Queens(16, diagonals=[-1, 0, 1], antidiagonals=[14, 15, 16])
    assert bt.count(board, engine="lanes") == sum(1 for _ in bt.solutions(board)) > 0


@pytest.mark.parametrize(
    ("domains", "rule"),
    [
        ([[2, 1], [2, 3]], lambda r, a, s, b: a != b),
        (["ab", "bc"], lambda r, a, s, b: a != b),
        ([range(40), range(30, 70)], lambda r, a, s, b: a != b),
        ([[1, 2], [2, 3]], lambda r, a, s, b: a <= b),
    ],
    ids=["descending", "strings", "too many values", "values may repeat"],
)
def test_other_models_keep_their_tables(domains, rule):
    tables = build_tables(build_pairwise_model(domains, rule))
    alignment = align_values(tables, domains)
    assert alignment.tables is tables
    assert alignment.to_shared(tables.domains) == alignment.to_original(tables.domains) == tables.domains
