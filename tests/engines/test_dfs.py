import itertools
import time
from collections import Counter
from itertools import islice, permutations

import pytest

import backtrax as bt
from backtrax.engines import dfs
from backtrax.engines.dfs import SearchEvent, run_dfs


class Words(bt.Problem):
    def __init__(self, letters, length):
        self.letters, self.length = letters, length

    def candidates(self, path):
        return self.letters

    def is_solution(self, path):
        return len(path) == self.length


class StatefulPermutations(bt.Problem):
    """`candidates` returns the list that `place` mutates."""

    def __init__(self, n):
        self.unused = list(range(n))

    def candidates(self, path):
        return self.unused

    def place(self, path, item):
        self.unused.remove(item)

    def undo(self, path, item):
        self.unused.append(item)

    def is_solution(self, path):
        return not self.unused


def test_solutions_are_copies_in_candidate_order():
    assert list(bt.solutions(Words("ba", 2))) == [["b", "b"], ["b", "a"], ["a", "b"], ["a", "a"]]


def test_changing_a_solution_does_not_change_the_search():
    solutions = bt.solutions(Words("ab", 2))
    next(solutions).clear()
    assert next(solutions) == ["a", "b"]


def test_the_empty_path_can_be_a_solution():
    assert list(bt.solutions(Words("ab", 0))) == [[]]
    assert bt.solve(Words("", 1)) is None


def test_solutions_are_lazy_even_among_infinite_candidates():
    class InfiniteWords(Words):
        def candidates(self, path):
            return itertools.count()

        def place(self, path, candidate):
            self.last = candidate

        def undo(self, path, candidate):
            pass

    assert list(islice(bt.solutions(InfiniteWords("", 2)), 50_000))[-1] == [0, 49_999]


def test_path_depth_may_exceed_the_recursion_limit():
    assert bt.solve(Words("a", 100_000)) == ["a"] * 100_000
    assert bt.count(Words("a", 100_000)) == 1


def test_an_infinite_path_raises_at_the_depth_limit(monkeypatch):
    monkeypatch.setattr(dfs, "MAX_DEPTH", 1000)
    with pytest.raises(ValueError, match="is `candidates` ever empty"):
        bt.count(Words("a", -1))


def test_a_solution_is_extended_only_with_extend_solutions():
    class Increasing(bt.Problem):
        def candidates(self, path):
            return range(path[-1] + 1 if path else 0, 3)

        def is_solution(self, path):
            return True

    problem = Increasing()
    assert bt.count(problem) == 1
    problem.extend_solutions = True
    assert list(bt.solutions(problem)) == [[], [0], [0, 1], [0, 1, 2], [0, 2], [1], [1, 2], [2]]


def test_two_searches_of_one_problem_are_independent():
    problem = StatefulPermutations(4)
    pairs = list(zip(bt.solutions(problem), bt.solutions(problem), strict=True))
    assert all(first == second for first, second in pairs)
    assert sorted(first for first, _ in pairs) == list(map(list, permutations(range(4))))
    assert bt.solve(problem) == problem.unused == [0, 1, 2, 3]


def test_a_generator_is_consumed_before_place_mutates_its_source():
    class GeneratorPermutations(StatefulPermutations):
        def candidates(self, path):
            yield from self.unused

    assert sorted(bt.solutions(GeneratorPermutations(4))) == list(map(list, permutations(range(4))))


def test_place_and_undo_see_the_path_without_the_candidate():
    calls = []

    class LoggedWords(Words):
        def place(self, path, candidate):
            calls.append(("place", *path, candidate))

        def undo(self, path, candidate):
            calls.append(("undo", *path, candidate))

    bt.count(LoggedWords("a", 2))
    assert calls == [("place", "a"), ("place", "a", "a"), ("undo", "a", "a"), ("undo", "a")]


@pytest.mark.parametrize("method", ["candidates", "promising", "is_solution", "place", "undo"])
def test_an_exception_in_user_code_propagates_unchanged(method):
    error = KeyError("mine")

    def fail(*arguments):
        raise error

    with pytest.raises(KeyError) as exception_info:
        bt.count(type("Failing", (Words,), {"undo": lambda *arguments: None, method: fail})("ab", 2))
    assert exception_info.value is error


def test_stop_iteration_does_not_end_the_search_silently():
    class RaisesStopIteration(Words):
        def promising(self, path, candidate):
            return next(iter([]))

    with pytest.raises(RuntimeError) as exception_info:
        list(bt.solutions(RaisesStopIteration("ab", 2)))
    assert isinstance(exception_info.value.__cause__, StopIteration)


@pytest.mark.parametrize("method", ["candidates", "promising", "is_solution"])
def test_missing_return_is_named(method):
    def return_none(*arguments):
        pass

    return_none.__qualname__ = f"InvalidWords.{method}"
    with pytest.raises(TypeError, match=rf"InvalidWords.{method} \(.*line \d+\) returned None"):
        bt.count(type("InvalidWords", (Words,), {method: return_none})("ab", 2))


def test_a_misspelled_promising_is_rejected():
    with pytest.raises(TypeError, match="`is_promising` but no `promising`"):
        bt.count(type("InvalidWords", (Words,), {"is_promising": lambda *arguments: False})("ab", 2))


def test_listener_receives_each_event():
    events = []
    list(
        run_dfs(
            bt.Queens(2), listener=lambda event, path, candidate: events.append(f"{event} {path} {candidate}")
        )
    )
    assert events[:7] == [
        "try [] 0",
        "place [] 0",
        "try [0] 0",
        "reject [0] 0",
        "try [0] 1",
        "reject [0] 1",
        "backtrack [] 0",
    ]


def test_event_counts_of_eight_queens_match_the_textbook():
    event_counts = Counter()
    list(run_dfs(bt.Queens(8), listener=lambda event, path, candidate: event_counts.update([event])))
    assert [event_counts[event] for event in SearchEvent] == [15_720, 13_664, 2056, 92, 2056, 0, 0]


def test_a_timeout_stops_a_search_with_infinite_rejected_candidates():
    class RejectsAll(Words):
        def candidates(self, path):
            return itertools.count()

        def promising(self, path, candidate):
            return False

    with pytest.raises(bt.Timeout):
        bt.solve(RejectsAll("", 1), timeout=0.05)


def test_progress_follows_the_fraction_of_the_tree():
    reports, visited = [], []

    class SlowWords(Words):
        def promising(self, path, candidate):
            time.sleep(0.002)
            visited.append(candidate)
            return True

    bt.count(
        SlowWords("abcdefghijkl", 2), progress=lambda fraction: reports.append((fraction, len(visited) / 156))
    )
    assert len(reports) > 2
    assert all(abs(fraction - expected) < 0.02 for fraction, expected in reports)


@pytest.mark.parametrize(
    "methods",
    [
        {"place": lambda self, path, letter: path.append(letter), "undo": lambda *arguments: None},
        {"undo": lambda self, path, letter: path and path.pop()},
        {"promising": lambda self, path, letter: path.insert(0, letter) or False},
    ],
    ids=["place", "undo", "promising"],
)
def test_a_method_that_mutates_the_path_is_rejected(methods):
    with pytest.raises(ValueError, match="InvalidWords changed `path`"):
        bt.count(type("InvalidWords", (Words,), methods)("ab", 4))


def test_generator_predicate_is_rejected():
    class InvalidWords(Words):
        def is_solution(self, path):
            yield len(path) == self.length

    with pytest.raises(TypeError, match="is_solution has a `yield`"):
        bt.count(InvalidWords("ab", 2))


@pytest.mark.parametrize("search", [bt.solve, bt.explain])
def test_a_nan_cost_is_rejected(search):
    class InvalidWords(Words):
        def cost(self, path):
            return float("nan") if path == ["a"] else 1

    with pytest.raises(ValueError, match="cost returned NaN"):
        search(InvalidWords("ab", 1))


def create_global_state_problem():
    """Return a problem with 6 solutions, whose state a deep copy does not include, and that state."""
    visited_flags = [False] * 3

    class Permutations(bt.Problem):
        def candidates(self, path):
            return range(3)

        def promising(self, path, item):
            return not visited_flags[item]

        def is_solution(self, path):
            return len(path) == 3

        def place(self, path, item):
            visited_flags[item] = True

        def undo(self, path, item):
            visited_flags[item] = False

    return Permutations(), visited_flags


def close_after_first_solution(problem):
    solutions = bt.solutions(problem)
    next(solutions)
    solutions.close()


def time_out_below_the_root(problem):
    problem.is_solution = lambda path: time.sleep(0.05) or False
    with pytest.raises(bt.Timeout):
        bt.count(problem, timeout=0.07)
    del problem.is_solution


def raise_below_the_root(problem):
    problem.cost = lambda path: 1 / 0
    with pytest.raises(ZeroDivisionError):
        bt.solve(problem)


@pytest.mark.parametrize(
    "stop_search",
    [
        bt.solve,
        bt.explain,
        lambda problem: bt.explain(problem, limit=3),
        lambda problem: bt.estimate(problem, effort=0.05),
        close_after_first_solution,
        time_out_below_the_root,
        raise_below_the_root,
    ],
)
def test_stopped_search_undoes_every_placement(stop_search):
    problem, visited_flags = create_global_state_problem()
    stop_search(problem)
    assert visited_flags == [False] * 3
    assert bt.count(problem) == 6


def test_suspended_generator_does_not_affect_searches_that_share_its_state():
    problem, visited_flags = create_global_state_problem()
    expected = list(map(list, permutations(range(3))))
    assert [(path, all(visited_flags), bt.count(problem)) for path in bt.solutions(problem)] == [
        (path, True, 6) for path in expected
    ]
    assert list(zip(bt.solutions(problem), bt.solutions(problem), strict=True)) == [(p, p) for p in expected]
    assert visited_flags == [False] * 3


def test_place_without_undo_is_rejected():
    with pytest.raises(TypeError, match="has `place` but no `undo`"):
        bt.count(type("InvalidWords", (Words,), {"place": lambda *arguments: None})("ab", 2))


@pytest.mark.parametrize("size", [9, 10, 11, 20, 21, 75])
@pytest.mark.parametrize("first_promising", [0, 15])
def test_generator_past_the_read_ahead_loses_no_candidate(monkeypatch, size, first_promising):
    class Reordering(StatefulPermutations):
        def candidates(self, path):
            yield from self.unused

        def promising(self, path, item):
            return item >= first_promising

        def is_solution(self, path):
            return len(path) == 2

    monkeypatch.setattr(dfs, "READ_AHEAD", 10)
    expected = list(map(list, permutations(range(first_promising, size), 2)))
    assert sorted(bt.solutions(Reordering(size))) == expected


def test_long_generator_that_differs_between_calls_is_rejected(monkeypatch):
    serial_numbers = itertools.count()

    class NondeterministicWords(Words):
        def candidates(self, path):
            return (next(serial_numbers) for _ in range(30))

        def undo(self, path, candidate):
            pass

    monkeypatch.setattr(dfs, "READ_AHEAD", 10)
    with pytest.raises(ValueError, match="return a list"):
        bt.count(NondeterministicWords("", 1))


def test_iterator_shared_between_nodes_is_rejected():
    with pytest.raises(ValueError, match="same iterator twice"):
        bt.count(Words(map(int, "123"), 2))
