"""Solves one model many times with different givens."""

from array import array
from collections.abc import Sequence

from backtrax.core.monitor import SearchMonitor
from backtrax.engines.cp.core.memory import ABORTED, FAILURE_LIMIT, PREFERRED, WEIGHT, WEIGHT_INCREMENT
from backtrax.engines.cp.loader import LoweredModel
from backtrax.engines.cp.portfolio import Portfolio
from backtrax.engines.cp.solver import DecisionTask, Solver
from backtrax.model.expression import as_constraint
from backtrax.model.instances import UNSOLVED, BatchResult
from backtrax.model.network import Network


class InstanceSolver:
    """Threads may share it. In `givens`, a byte is 0 or the position of its variable's value, from 1."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._lowered: LoweredModel | None = None

    def solve_easy(
        self, givens: bytes, limit: int, failure_limit: int, monitor: SearchMonitor
    ) -> BatchResult:
        """Count up to `limit` solutions of each instance. One that reaches `failure_limit` is UNSOLVED."""
        lowered_model = self._lowered = self._lowered or LoweredModel(self._network, monitor)
        pairs = zip(lowered_model.variables, lowered_model.domains, strict=True)
        indexes = [list(map(values.index, variable.domain)) for variable, values in pairs]
        solver, width = Solver(lowered_model.program, buffer_capacity=1), len(indexes)
        solver.memory[FAILURE_LIMIT] = failure_limit
        result = BatchResult(bytearray(), array("q"))
        for start in range(0, len(givens), width):
            instance = enumerate(givens[start : start + width])
            task = tuple((i, index := indexes[i][byte - 1], index) for i, byte in instance if byte)
            record, count = _count_solutions(solver, task, limit, monitor)
            result.solutions.extend(_encode_solution(lowered_model, record) if record else bytes(width))
            result.counts.append(count)
        return result

    def solve_hard(self, givens: bytes, limit: int, monitor: SearchMonitor) -> BatchResult:
        """Solve one instance with the full portfolio, without a failure limit."""
        variables = self._network.variables
        pairs = zip(variables, givens, strict=True)
        given_constraints = [
            as_constraint(variable.is_in([variable.domain[byte - 1]])) for variable, byte in pairs if byte
        ]
        lowered_model = LoweredModel(
            Network(variables, [*given_constraints, *self._network.constraints]), monitor
        )
        portfolio = Portfolio(lowered_model, monitor)
        portfolio.run()
        if portfolio.incumbent is None:
            return BatchResult(bytearray(len(givens)), array("q", [0]))
        count = 1
        if limit > 1:  # further solutions tend to lie near the first
            solver = Solver(lowered_model.program)
            solver.set_decision_field(PREFERRED, portfolio.incumbent.indexes)
            solver.set_decision_field(WEIGHT, portfolio.incumbent.solver.get_decision_field(WEIGHT))
            solver.memory[WEIGHT_INCREMENT] = 1
            count = _count_solutions(solver, (), limit, monitor)[1]
        return BatchResult(
            bytearray(_encode_solution(lowered_model, portfolio.incumbent.indexes)), array("q", [count])
        )


def _count_solutions(
    solver: Solver, task: DecisionTask, limit: int, monitor: SearchMonitor
) -> tuple[list[int], int]:
    """Return the first solution that `solver` buffers, and the count up to `limit`, or UNSOLVED."""
    first_record: list[int] = []
    total = 0
    for status in solver.iterate_time_slices(task):
        if monitor.is_due:
            monitor.poll()
        record_bytes, count = solver.take_records()
        first_record, total = first_record or memoryview(record_bytes).cast("q").tolist(), total + count
        if total >= limit:
            return first_record, limit
        if status == ABORTED:
            return first_record, UNSOLVED
    return first_record, total


def _encode_solution(lowered: LoweredModel, record: Sequence[int]) -> bytes:
    pairs = zip(lowered.variables, lowered.decode_values(record), strict=True)
    return bytes(variable.domain.index(value) + 1 for variable, value in pairs)
