"""Searches for the cheapest repair that makes a program pass all its cases."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from heapq import heappop, heappush
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from backtrax.checker.diagnosis.evidence import RunComparison
from backtrax.checker.diagnosis.expression_repairs import generate_expression_repairs
from backtrax.checker.diagnosis.sandbox import RECORDING_SECONDS, Sandbox, Scenario, start_sandbox
from backtrax.checker.diagnosis.source import Patch, Repair, SourceFile
from backtrax.checker.diagnosis.statement_repairs import generate_statement_repairs
from backtrax.checker.diagnosis.undo_repairs import generate_undo_repairs
from backtrax.checker.faults import Diagnosis, FaultKind, TraceStep
from backtrax.core.monitor import SearchMonitor

REPAIR_GENERATORS = (generate_undo_repairs, generate_statement_repairs, generate_expression_repairs)
BUDGET_SECONDS = 15
"""The CPU time of one diagnosis."""

MIN_TIMEOUT_SECONDS = 0.02
VALIDATION_SECONDS = 0.5
"""Added to the timeout of a candidate once it has passed the failing case."""

RETRY_FACTOR = 6
RETRY_PENALTY = 3
MAX_PRIORITY = 11
MIN_CONVINCING_CASES = 5
MIN_DISTINCT_OUTPUTS = 3
MAX_SOURCE_NODES = 10_000
MAX_TYPICAL_COST = 2
"""Repairs up to this cost undo the bugs that are typical of backtracking."""

PAIR_COST = 7
MAX_PAIRED_REPAIRS = 40


class Candidate(NamedTuple):
    """One repair, or two for a program with two bugs."""

    cost: int
    file: SourceFile
    repairs: Sequence[Repair]

    @property
    def patch(self) -> Patch:
        return {**repair.patch for repair in self.repairs}

    @property
    def location(self) -> tuple[SourceFile, int]:
        return self.file, self.repairs[0].line


class Outcome(Enum):
    PASSED = auto()
    FAILED = auto()
    TIMED_OUT = auto()


def diagnose_program(
    entry_point: Path, scenarios: Sequence[Scenario], monitor: SearchMonitor
) -> list[Diagnosis]:
    """Return the possible locations of the bug. The location is known only if there is exactly one.

    The program must fail `scenarios[0]`. The others must be in ascending order of size.
    """
    failing_scenario = scenarios[0]
    try:
        files = _load_files(entry_point)
    except SyntaxError as error:
        location = error.filename or "", error.lineno or 0, (error.text or "").strip()
        return [Diagnosis(FaultKind.SYNTAX_ERROR, *location, error.msg)] if error.lineno else []
    except UnicodeDecodeError, RecursionError:
        return []
    if sum(len(file.nodes) for file in files) > MAX_SOURCE_NODES:
        return []
    with start_sandbox(files, monitor) as sandbox:
        baseline = sandbox.run(failing_scenario, RECORDING_SECONDS)
        if not baseline.status and failing_scenario.is_accepted(
            baseline.stdout
        ):  # the failure is not reproducible
            return []
        for file in files:
            response = sandbox.run(
                failing_scenario, RECORDING_SECONDS, file.compile_with_probes(), is_probed=True
            )
            file.load_observations(response.recording or {})
        try:
            candidates = [*_generate_candidates(file) for file in files]
        except Exception as error:  # unforeseen syntax must not discard the verdict, or a class's grades
            warnings.warn(f"cannot diagnose {entry_point.name}: {error!r}", stacklevel=1)
            return []
        timeout = MIN_TIMEOUT_SECONDS + 3 * baseline.cpu_seconds * (not baseline.status)
        results = RepairSearch(sandbox, scenarios).find_repairs(candidates, timeout)
        return [_explain(sandbox, failing_scenario, *result) for result in results]


def _load_files(entry_point: Path) -> list[SourceFile]:
    """Parse `entry_point` and the modules that it imports, transitively, from its own directory."""
    directory, paths, files = entry_point.resolve().parent, [entry_point], []
    for path in paths:
        files.append(file := SourceFile(path))
        imported_paths = dict.fromkeys(
            directory / f"{name.replace('.', '/')}.py" for name in file.list_imports()
        )
        paths += [module for module in imported_paths if module.is_file() and module not in paths]
    return files


def _generate_candidates(file: SourceFile) -> Iterator[Candidate]:
    repairs: dict[object, Repair] = {}
    for repair in sorted((*generate(file) for generate in REPAIR_GENERATORS), key=lambda repair: repair.cost):
        repairs.setdefault(tuple((node, *replacement) for node, replacement in repair.patch.items()), repair)
    yield from (Candidate(repair.cost, file, [repair]) for repair in repairs.values())
    typical_repairs = [repair for repair in repairs.values() if repair.cost <= MAX_TYPICAL_COST]
    typical_repairs.sort(key=lambda repair: (repair.kind == FaultKind.WRONG_EXPRESSION, repair.cost))
    for first_repair, second_repair in combinations(
        sorted(typical_repairs[:MAX_PAIRED_REPAIRS], key=lambda repair: repair.line), 2
    ):
        if first_repair.patch.keys().isdisjoint(second_repair.patch):
            yield Candidate(
                PAIR_COST + first_repair.cost + second_repair.cost, file, [first_repair, second_repair]
            )


def _explain(
    sandbox: Sandbox, failing_scenario: Scenario, candidate: Candidate, passed_count: int
) -> Diagnosis:
    file, line = candidate.location
    comparison = RunComparison(sandbox, failing_scenario, file, candidate.repairs[0])
    evidence = comparison.find_evidence()
    fragment = f"call={evidence.call_count}&line={line}" if evidence.call_count else f"line={line}"
    if evidence.kind == FaultKind.NOT_RESTORED and evidence.call_count:
        fragment = f"return={evidence.call_count}"
    return Diagnosis(
        kind=evidence.kind,
        file=file.path,
        line=line,
        source_line=file.get_line(line),
        evidence=evidence.text,
        diff=file.format_patch(candidate.patch),
        passed_count=passed_count,
        second_line=next((repair.line for repair in candidate.repairs if repair.line != line), None),
        trace_step=TraceStep(
            failing_scenario.stdin, failing_scenario.call, comparison.function_name, fragment
        ),
    )


class RepairSearch:
    def __init__(self, sandbox: Sandbox, scenarios: Sequence[Scenario]) -> None:
        self._sandbox, self._scenarios = sandbox, scenarios

    def find_repairs(
        self, candidates: Iterable[Candidate], initial_timeout: float
    ) -> list[tuple[Candidate, int]]:
        """Return the cheapest passing candidate and its alternatives on other lines, with case counts.

        The correct program may be far slower than the faulty one, so a candidate that times out is queued
        again, with a longer timeout and a lower priority.
        """
        queue = sorted(
            (candidate.cost, index, initial_timeout, candidate) for index, candidate in enumerate(candidates)
        )
        confirmed_candidates: dict[tuple[SourceFile, int], tuple[Candidate, int]] = {}
        max_priority = MAX_PRIORITY
        while queue and queue[0][0] <= max_priority and self._sandbox.cpu_seconds < BUDGET_SECONDS:
            priority, index, timeout, candidate = heappop(queue)
            if candidate.location in confirmed_candidates:
                continue
            outcome, outputs = self._validate(candidate, timeout)
            if outcome == Outcome.PASSED:
                confirmed_candidates[candidate.location] = candidate, len(outputs)
                max_priority = min(max_priority, priority + _get_margin(candidate, outputs))
            elif outcome == Outcome.TIMED_OUT and (timeout := RETRY_FACTOR * timeout) < BUDGET_SECONDS / 3:
                heappush(queue, (priority + RETRY_PENALTY, index, timeout, candidate))
        return list(confirmed_candidates.values())

    def _validate(self, candidate: Candidate, timeout: float) -> tuple[Outcome, list[bytes]]:
        """Return the outcome of `candidate`, and its output on each scenario that it passed."""
        outputs: list[bytes] = []
        try:
            code = candidate.file.compile(candidate.patch)
        except SyntaxError, ValueError:
            return Outcome.FAILED, outputs
        for scenario in self._scenarios:
            response = self._sandbox.run(scenario, timeout + VALIDATION_SECONDS * bool(outputs), code)
            if response.has_timed_out:  # the remaining scenarios are larger
                return Outcome.PASSED if len(outputs) >= MIN_CONVINCING_CASES else Outcome.TIMED_OUT, outputs
            if response.status or not scenario.is_accepted(response.stdout):
                return Outcome.FAILED, outputs
            outputs.append(response.stdout)
        return Outcome.PASSED, outputs


def _get_margin(candidate: Candidate, outputs: list[bytes]) -> int:
    """Return how much more a repair of another line may cost, and still be an alternative to `candidate`.

    A repair of the wrong line is more likely if it is atypical, or if the correct `outputs` hardly vary.
    """
    return (candidate.cost > MAX_TYPICAL_COST) + (len(set(outputs)) < MIN_DISTINCT_OUTPUTS)
