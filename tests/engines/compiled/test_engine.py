"""The `compiled` engine against `walk`: results, their order, exceptions and side effects."""

import math
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import count, islice

import pytest
from support import ROOT, Interrupted, interrupt_after

import backtrax as bt
from backtrax.engines.compiled import engine, offload, tree
from backtrax.parallel import job
from backtrax.parallel.context import SearchContext
from backtrax.parallel.counting import CountResources
from backtrax.parallel.job import Shard
from backtrax.planner import SearchRequest
from backtrax.planner.counting import count_solutions, count_subtotals
from backtrax.problems.hamiltonian_cycle import HamiltonianCycle
from backtrax.problems.knights_tour import KnightsTour
from backtrax.problems.subset_sum import SubsetSum

OCCUPIED = set()
CALL_COUNT = 0


class Partitions(bt.Problem):
    """Neither pairwise nor stateful."""

    def __init__(self, total):
        self.total, self.smallest = total, 1

    def candidates(self, path):
        return range(1, (path[-1] if path else self.total) + 1)

    def promising(self, path, part):
        return part >= self.smallest and sum(path) + part <= self.total

    def is_solution(self, path):
        return sum(path) == self.total


class OddPartitions(Partitions):
    def promising(self, path, part):
        return part % 2 == 1 and sum(path) + part <= self.total


class CheapestPartition(Partitions):
    def cost(self, path):
        return sum((part - 4) ** 2 + 1 for part in path)

    def bound(self, path):
        return self.cost(path)


class CountedPartitions(Partitions):
    rejection_count = 0

    def promising(self, path, part):
        global CALL_COUNT
        CALL_COUNT += 1
        self.rejection_count += sum(path) + part > self.total
        return sum(path) + part <= self.total


class PrintedPartitions(Partitions):
    def is_solution(self, path):
        if path[:2] == [7, 4]:
            print(path)
        return sum(path) == self.total


class FailingPartitions(Partitions):
    def is_solution(self, path):
        return sum(path) == self.total and [1, 1][len(path) * (path[0] > 8)] + {}.get(0, 1) // (path[0] - 13)


class HugeProducts(Partitions):
    def is_solution(self, path):
        product = 1
        for part in path:
            product *= part + 100_000
        return sum(path) == self.total and product % 3 == 0


class Walks(bt.Problem):
    """Self-avoiding walks, with tuples as candidates and a generator for `candidates`."""

    def __init__(self, length):
        self.length, self.visited = length, {(0, 0)}

    def candidates(self, path):
        row, column = path[-1] if path else (0, 0)
        for step in (-1, 1):
            yield row + step, column
            yield row, column + step

    def promising(self, path, cell):
        return cell not in self.visited

    def place(self, path, cell):
        self.visited.add(cell)

    def undo(self, path, cell):
        self.visited.remove(cell)

    def is_solution(self, path):
        return len(path) == self.length


class GlobalWalks(Walks):
    def promising(self, path, cell):
        return cell not in OCCUPIED

    def place(self, path, cell):
        OCCUPIED.add(cell)

    def undo(self, path, cell):
        OCCUPIED.remove(cell)


class FloodFill(Walks):
    """Each cell is entered once in the whole search, so subtrees depend on the earlier ones."""

    def undo(self, path, cell):
        pass


class DistinctPermutations(bt.Problem):
    """Only the state below the root is left changed by a sibling."""

    def __init__(self, items):
        self.items, self.tried = items, [[]]

    def candidates(self, path):
        return range(len(self.items))

    def promising(self, path, index):
        return index not in path and self.items[index] not in self.tried[-1]

    def place(self, path, index):
        if path:
            self.tried[-1].append(self.items[index])
        self.tried.append([])

    def undo(self, path, index):
        self.tried.pop()

    def is_solution(self, path):
        return len(path) == len(self.items)


@dataclass
class Item:
    index: int
    weight: int


class Knapsacks(bt.Problem):
    extend_solutions = True

    def __init__(self, item_count):
        self.items = [Item(index, index * 7 % 23 + 5) for index in range(item_count)]

    def candidates(self, path):
        return self.items[path[-1].index + 1 :] if path else self.items

    def promising(self, path, item):
        return sum(chosen_item.weight for chosen_item in path) + item.weight <= 50

    def is_solution(self, path):
        return True


class InfiniteCandidates(bt.Problem):
    def candidates(self, path):
        return count()

    def promising(self, path, number):
        return number < 0

    def is_solution(self, path):
        return len(path) == 1


@pytest.fixture(params=["requested", "automatic"])
def options(request, monkeypatch):
    """Compiles from the root, or from a node some way into the search."""
    monkeypatch.setattr(tree, "PROBE_SECONDS", 0)
    if request.param == "requested":
        return {"engine": "compiled"}
    call_counter = count()
    monkeypatch.setattr(offload, "INITIAL_COPY_SECONDS", 0)
    monkeypatch.setattr(engine, "thread_time", lambda: next(call_counter) * 1e-12)
    monkeypatch.setattr(engine, "PROOF_DELAY_SECONDS", 0)
    monkeypatch.setattr(engine, "COMPILE_DELAY_SECONDS", 25e-12)
    return {}


def count_with_statistics(problem, engine=None):
    context = SearchContext(threads=3, engine=engine)
    return count_solutions(SearchRequest(problem, context)), context.engine, context.threads


@pytest.mark.parametrize(
    "problem",
    [
        Partitions(18),
        HugeProducts(12),
        Walks(6),
        Knapsacks(12),
        GlobalWalks(5),
        FloodFill(9),
        DistinctPermutations("aabbbcc"),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_results_and_their_order_match_walk(problem, options):
    expected = list(bt.solutions(problem, engine="walk"))
    assert count_with_statistics(problem, **options)[:2] == (len(expected), "compiled")
    assert list(bt.solutions(problem, **options)) == expected
    assert not OCCUPIED


def test_solve_returns_the_first_solution_or_the_first_of_the_cheapest(options):
    for problem in Partitions(40), CheapestPartition(27), CheapestPartition(0):
        assert bt.solve(problem, **options) == bt.solve(problem, engine="walk")


def test_on_solution_gets_every_improvement(options):
    expected, improvements = [], []
    bt.solve(CheapestPartition(30), engine="walk", on_solution=expected.append)
    bt.solve(CheapestPartition(30), on_solution=improvements.append, **options)
    assert improvements == expected


def test_only_a_search_without_side_effects_uses_threads(monkeypatch):
    monkeypatch.setattr(tree, "PROBE_SECONDS", 0)
    assert count_with_statistics(Walks(12), "compiled") == (324_932, "compiled", 3)  # OEIS A001411
    assert count_with_statistics(CountedPartitions(30), "compiled") == (5604, "compiled", 1)


def test_state_that_only_deep_tasks_leave_changed_restarts_the_count_in_order(monkeypatch):
    monkeypatch.setattr(tree.CompiledTree, "probe", lambda self, monitor: None)
    assert bt.count(DistinctPermutations("aabbbcc"), engine="compiled") == 2 * 60 + 3 * 90 + 2 * 60


@pytest.mark.parametrize("search", [bt.count, bt.solve, bt.solutions])
def test_mutations_happen_exactly_once(search, options):
    def observe(**options):
        global CALL_COUNT
        CALL_COUNT, problem = 0, CountedPartitions(12 if search is bt.solutions else 40)
        result = search(problem, **options)
        results = result if search is bt.solutions else [result]
        return [(result, CALL_COUNT, problem.rejection_count) for result in results], CALL_COUNT

    assert observe(**options) == observe(engine="walk")


def test_output_is_neither_repeated_nor_lost(options, capsys):
    expected = bt.count(PrintedPartitions(16), engine="walk"), capsys.readouterr().out
    assert (bt.count(PrintedPartitions(16), **options), capsys.readouterr().out) == expected
    assert expected[1].startswith("[7, 4]\n")


def test_the_consumer_may_change_the_problem_between_solutions(options):
    def list_while_tightening(**options):
        problem, paths = Partitions(24), []
        for path in bt.solutions(problem, **options):
            paths.append(path)
            problem.smallest = 1 + len(paths) // 100
        return paths, problem.smallest

    assert list_while_tightening(**options) == list_while_tightening(engine="walk")


def test_the_first_exception_is_raised_after_the_same_solutions(options):
    def list_until_error(**options):
        paths = []
        with pytest.raises(IndexError) as error:
            paths.extend(bt.solutions(FailingPartitions(14), **options))
        return paths, error.traceback[-1].name

    assert list_until_error(**options) == list_until_error(engine="walk")
    with pytest.raises(IndexError):
        bt.count(FailingPartitions(14), **options)


@pytest.mark.parametrize("problem", [Partitions(500), GlobalWalks(40), InfiniteCandidates()])
def test_a_timeout_raises_and_undoes_every_placement(problem):
    with pytest.raises(bt.Timeout):
        bt.count(problem, engine="compiled", timeout=0.4)
    assert not OCCUPIED


def test_an_interrupted_optimization_keeps_its_best_solution():
    with pytest.raises(Interrupted) as error:
        bt.solve(CheapestPartition(3000), engine="compiled", progress=interrupt_after(0))
    assert sum(error.value.best) == 3000


def test_solutions_hold_the_problems_own_objects():
    problem = Knapsacks(3)
    assert list(bt.solutions(problem, engine="compiled"))[-1][0] is problem.items[-1]


def test_solutions_are_lazy():
    expected = list(islice(bt.solutions(Partitions(500), engine="walk"), 3))
    assert list(islice(bt.solutions(Partitions(500), engine="compiled"), 3)) == expected


def test_the_requested_engine_says_why_it_cannot_compile():
    class Logarithms(Partitions):
        def promising(self, path, part):
            return math.gamma(part) < 100 and sum(path) + part <= self.total

    with pytest.raises(ValueError, match=r"engine='compiled' cannot count.*`math.gamma` is not supported"):
        bt.count(Logarithms(9), engine="compiled")


def test_a_tiny_search_does_not_load_the_compiler():
    code = (
        "import sys, backtrax as bt, maze; bt.count(maze.Maze()); bt.solve(maze.Maze()); "
        "print([name for name in sys.modules if 'backtrax.compiler' in name or 'llvm' in name])"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT / "examples", capture_output=True, text=True
    )
    assert process.stdout == "[]\n"


def test_estimates_sample_the_compiled_tree():
    result = bt.estimate(Walks(20), engine="compiled", effort=0.2, threads=2)
    assert result.threads == 2
    assert 0.5 < result.solutions / 897_697_164 < 2


def test_shards_add_up(monkeypatch):
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 8)
    requests = [SearchRequest(Walks(10), SearchContext()) for _ in range(3)]
    subtotals = [
        count_subtotals(request, Shard(shard_number, 3), False, CountResources(warn=str))[0]
        for shard_number, request in enumerate(requests, 1)
    ]
    assert sum(subtotals) == 44_100
    assert {request.context.engine for request in requests} == {"compiled"}


def test_shards_may_order_the_candidates_differently(monkeypatch):
    monkeypatch.setattr(job, "MIN_TASKS_PER_SHARD", 8)

    class ShuffledPartitions(Partitions):
        def __init__(self, total, seed):
            super().__init__(total)
            self.parts = random.Random(seed).sample(range(1, total + 1), total)

        def candidates(self, path):
            return [part for part in self.parts if not path or part <= path[-1]]

    requests = [SearchRequest(ShuffledPartitions(25, seed), SearchContext()) for seed in range(2)]
    resources = CountResources(warn=(messages := []).append)
    subtotals = [
        count_subtotals(request, Shard(shard_number, 2), False, resources)[0]
        for shard_number, request in enumerate(requests, 1)
    ]
    assert (sum(subtotals), requests[0].context.engine) == (1958, "compiled")
    assert messages == [messages[0]] * 2


def test_a_checkpoint_resumes_only_the_same_code_and_state(tmp_path, tiny_work_units):
    path = tmp_path / "count.json"
    with pytest.raises(Interrupted):
        bt.count(Partitions(16), checkpoint=path, progress=interrupt_after(0.3))
    for other_problem in Partitions(17), OddPartitions(16):
        with pytest.raises(ValueError, match="another problem"):
            bt.count(other_problem, checkpoint=path)
    assert bt.count(Partitions(16), checkpoint=path) == 231


def test_a_checkpoint_is_refused_with_the_reason(tmp_path):
    with pytest.raises(ValueError, match="`undo` does not restore"):
        bt.count(FloodFill(9), checkpoint=tmp_path / "count.json")


def test_workers_in_other_processes_need_none_of_the_code():
    @cache
    def is_odd(number):
        return number % 2 == 1

    class LocalPartitions(Partitions):
        def promising(self, path, part):
            return is_odd(part) and sum(path) + part <= self.total

    with ProcessPoolExecutor(1) as executor:
        assert bt.count(LocalPartitions(20), executor=executor) == 64  # OEIS A000009


@pytest.mark.parametrize(
    "problem",
    [
        KnightsTour(5, start=(2, 2)),
        HamiltonianCycle([(v, (v + step) % 17) for v in range(17) for step in (1, 2)]),
        SubsetSum(30, [*range(-3, 12), 4, 4, 7]),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_the_catalogue_compiles_without_side_effects(problem):
    context = SearchContext(engine="compiled")
    assert count_solutions(SearchRequest(problem, context)) == bt.count(problem, engine="walk")
    assert (context.engine, context.split_refusal) == ("compiled", None)


def test_a_listing_that_is_slow_to_guard_continues_in_python(monkeypatch):
    monkeypatch.setattr(offload, "MAX_GUARD_SECONDS", -math.inf)
    assert list(bt.solutions(Partitions(18), engine="compiled")) == list(
        bt.solutions(Partitions(18), engine="walk")
    )
