"""Checks what a problem's `search_offers` produces against its textbook methods, at bounded cost."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from time import monotonic
from typing import Any

from backtrax.core.monitor import SearchMonitor
from backtrax.core.problem import Problem
from backtrax.core.solution_batch import SolutionBatch, SolutionStream
from backtrax.core.state import Placements
from backtrax.engines.dfs import run_dfs
from backtrax.engines.dfs_tree import MAX_CANDIDATES, call_predicate
from backtrax.model.network import Network

MAX_VERIFIED_STEPS = 50_000  # of listed solutions; after that, one solution per batch is verified
MAX_PATH_SECONDS = 0.1  # for one path, since `promising` usually takes time linear in its length
SAMPLE_EVENTS = 4000  # of each depth-first search in `compare_with_network`
SAMPLE_SECONDS = 0.1
SAMPLING_INTERVAL = 1000  # for solutions that do not come in batches


class _SampleComplete(BaseException):
    pass


class OfferVerifier:
    def __init__(self, problem: Problem[Any], monitor: SearchMonitor) -> None:
        self._problem, self._monitor = problem, monitor

    def verify_path(self, path: Sequence[Any], source: str = "model") -> None:
        """Raise `ValueError` if the textbook methods would not find `path`, which came from `source`."""
        if violation := self._find_violation(self._problem, path):
            raise self._build_error(
                f"its {source} has the solution {reprlib.repr(list(path[:100]))}, but {violation}"
            )

    def verify_stream(self, stream: SolutionStream) -> SolutionStream:
        step_count = 0
        for index, item in enumerate(stream):
            is_batch = isinstance(item, SolutionBatch)
            if step_count < MAX_VERIFIED_STEPS or is_batch or not index % SAMPLING_INTERVAL:
                for path in item.iterate_paths() if isinstance(item, SolutionBatch) else [item]:
                    if self._monitor.is_due:
                        self._monitor.poll()
                    self.verify_path(path)
                    if (step_count := step_count + len(path)) >= MAX_VERIFIED_STEPS:
                        break
            yield item

    def compare_with_network(self, network: Network) -> None:
        """Check the first solutions of each formulation against the other: all of them, if both are small.

        This protects counts and proofs of infeasibility, which return no solution to verify.
        """
        for path in self._sample_solutions(network):
            self.verify_path(path)
        for path in self._sample_solutions(self._problem):
            if len(path) != len(network.variables) or self._find_violation(network, path):
                raise self._build_error(f"the methods find {reprlib.repr(path)}, which its model rejects")

    def _sample_solutions(self, problem: Problem[Any]) -> Iterator[list[Any]]:
        paths: list[list[Any]] = []
        event_count, deadline = 0, monotonic() + SAMPLE_SECONDS

        def count_event(*event: object) -> None:
            nonlocal event_count
            if (event_count := event_count + 1) > SAMPLE_EVENTS or monotonic() > deadline:
                raise _SampleComplete

        with suppress(_SampleComplete):
            for path in run_dfs(problem, self._monitor, count_event):
                paths.append(path)
        for path in paths:
            if self._monitor.is_due:
                self._monitor.poll()
            if monotonic() > deadline + SAMPLE_SECONDS:
                return
            yield path

    def _find_violation(self, problem: Problem[Any], steps: Sequence[Any]) -> str | None:
        path: list[Any] = []
        deadline = monotonic() + MAX_PATH_SECONDS
        with Placements(problem, path):
            for step in steps:
                if monotonic() > deadline:
                    return None
                if not problem.extend_solutions and call_predicate(problem.is_solution, path):
                    return f"is_solution({reprlib.repr(path)}) is already true"
                if _is_missing(step, problem.candidates(path)):
                    return f"candidates({reprlib.repr(path)}) does not include {step!r}"
                if not call_predicate(problem.promising, path, step):
                    return f"promising({reprlib.repr(path)}, {step!r}) is false"
                problem.place(path, step)
                path.append(step)
            return None if call_predicate(problem.is_solution, path) else "is_solution is false for it"

    def _build_error(self, disagreement: str) -> ValueError:
        name = type(self._problem).__name__
        return ValueError(f"{name}.search_offers disagrees with the textbook methods: {disagreement}")


def _is_missing(step: Any, candidates: Iterable[Any]) -> bool:
    if not isinstance(candidates, Iterator | str):
        return step not in candidates
    iterator = iter(candidates)  # it may be infinite
    return step not in islice(iterator, MAX_CANDIDATES) and not list(islice(iterator, 1))
