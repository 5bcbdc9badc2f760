import random
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice

import pytest
from support import Interrupted, interrupt_after, run_backtrax

import backtrax as bt
from backtrax.engines.exact_cover import tree
from backtrax.engines.simd.targets.selection import TARGETS, detect_cpu
from backtrax.parallel import job
from backtrax.problems.polyominoes import Tiling


def generate_options(rng, primary_count, secondary_count):
    """Return up to 14 options as dicts, among which some partitions of the primary items are planted."""
    options = []
    for _ in range(3):
        items = rng.sample(range(primary_count), primary_count)
        split_indexes = sorted(rng.sample(range(1, primary_count), rng.randint(0, 2)))
        options += [
            items[start:stop] for start, stop in zip([0, *split_indexes], [*split_indexes, None], strict=True)
        ]
    options += rng.choices(options, k=5)
    secondary = [f"s{index}" for index in range(secondary_count)]
    colors = [None, "red", "red", "blue"]
    return secondary, [
        dict.fromkeys(option) | {item: rng.choice(colors) for item in secondary if rng.random() < 0.4}
        for option in options
    ]


def solve_by_brute_force(options, primary_count):
    def is_cover(chosen):
        colors = defaultdict(list)
        for index in chosen:
            for item, color in options[index].items():
                colors[item].append(color)
        is_consistent = all(
            len(item_colors) == 1 or (len(set(item_colors)) == 1 and item_colors[0])
            for item_colors in colors.values()
        )
        return is_consistent and all(item in colors for item in range(primary_count))

    subsets = (chosen for size in range(6) for chosen in combinations(range(len(options)), size))
    return sorted(map(list, filter(is_cover, subsets)))


@pytest.mark.parametrize(
    "target", [name for name in TARGETS if not detect_cpu().find_missing_features(TARGETS[name])]
)
@pytest.mark.parametrize(
    ("primary_count", "secondary_count"), [(5, 0), (5, 3), (70, 2), (200, 0), (511, 3), (700, 2)]
)
def test_kernel_matches_brute_force_and_the_order_of_dfs(monkeypatch, target, primary_count, secondary_count):
    monkeypatch.setenv("BACKTRAX_TARGET", target)
    monkeypatch.setattr(tree, "STEPS_PER_TIME_SLICE", 40)
    rng, solution_count = random.Random(primary_count), 0
    for _ in range(6):
        secondary, options = generate_options(rng, primary_count, secondary_count)
        problem = bt.ExactCover(options, secondary)
        paths = list(bt.solutions(problem, engine="exact_cover"))
        assert paths == list(bt.solutions(problem, engine="walk"))
        assert sorted(map(sorted, paths)) == solve_by_brute_force(options, primary_count)
        assert bt.count(problem) == len(paths)
        solution_count += len(paths)
    assert solution_count > 6


@pytest.mark.parametrize("board", ["4x6", "2x70", "2x270"])
def test_subtasks_sum_to_their_task(board):
    worker = tree.CoverTree(
        Tiling(board, {"A": "2x2", "B": {"4x6": "2x4", "2x70": "2x33", "2x270": "2x133"}[board]}, True).matrix
    )
    worker, task = worker.create_worker(), ()
    while subtasks := worker.split(task):
        next(worker.count(task))
        assert sum(sum(worker.count(subtask)) for subtask in subtasks) == sum(worker.count(task)) > 0
        task = subtasks[0]
    assert sum(worker.count(task)) == 1


def test_items_with_over_255_options_are_tied_as_in_dfs():
    problem = bt.ExactCover([["a"]] * 300 + [["b"]] * 260)
    assert bt.solve(problem) == bt.solve(problem, engine="walk") == [0, 300]
    assert bt.count(problem) == 300 * 260


def test_empty_problems_are_counted():
    assert list(bt.solutions(bt.ExactCover([]))) == [[]]
    assert bt.count(bt.ExactCover([], primary="a")) == bt.count(bt.ExactCover(["a"], primary="ab")) == 0


def test_tiling_counts_match_published_values():
    assert bt.count(Tiling("3x20")) == 4 * 2
    assert bt.count(Tiling("6x6", {"D": "##"}, repeat=True)) == 6728


def test_count_supports_checkpoints_executors_and_shards(monkeypatch, tmp_path, poll_always):
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 50)
    problem, checkpoint = Tiling("3x20"), tmp_path / "tiling.json"
    with pytest.raises(Interrupted):
        bt.count(problem, checkpoint=checkpoint, progress=interrupt_after(0.1), threads=1)
    with ProcessPoolExecutor(1) as executor:
        assert bt.count(problem, checkpoint=checkpoint, executor=executor) == 8
    shards = [run_backtrax("count", "polyominoes", "3x20", "--shard", f"{index}/2") for index in (1, 2)]
    assert sum(int(shard.stdout) for shard in shards) == 8


@pytest.mark.parametrize("search", [bt.count, bt.solve])
def test_timeout_stops_the_search(search):
    mutilated_board = "/".join(["." + "#" * 13, *["#" * 14] * 12, "#" * 13 + "."])
    with pytest.raises(bt.Timeout):
        search(Tiling(mutilated_board, {"D": "##"}, repeat=True), timeout=0.2)


def test_subclass_that_overrides_a_method_is_searched_through_it():
    class WithoutFirstOption(bt.ExactCover):
        def promising(self, path, candidate):
            return candidate != 0 and super().promising(path, candidate)

    assert list(bt.solutions(WithoutFirstOption(["ab", "a", "b"]))) == [[1, 2]]


def test_explanation_names_the_conflict():
    assert "item b is already in option 0" in str(bt.explain(bt.ExactCover(["ab", "bc", "c"])))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0, 1]],), "twice"),
        (([1, 2],), "option 0 must be a collection"),
        ((["a b"],), r"\.split\(\)"),
        (([["x"]], "x"), "no primary item"),
        (([{"a": "red"}],), "only a secondary item"),
        ((["ab"], "", "a"), "neither primary nor secondary"),
        ((["ab"], "b", "ab"), "both primary and secondary"),
    ],
)
def test_invalid_options_are_rejected(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bt.ExactCover(*arguments)


@pytest.mark.parametrize("copy_count", [1, 70])
def test_incremental_counts_keep_the_order_of_dfs(copy_count):
    """With 70 copies of each domino, the counts saturate."""
    options = [placement.cells for placement in Tiling("10x14", {"D": "##"}, repeat=True).keys]
    problem = bt.ExactCover(options * copy_count)
    actual, expected = (bt.solutions(problem, engine=engine) for engine in ("exact_cover", "walk"))
    assert list(islice(actual, 200)) == list(islice(expected, 200))
