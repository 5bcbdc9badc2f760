"""A problem and the settings of one search, in the forms that the engines need."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from backtrax.core.engine import Capability, Engine, LongSearchRestart, Query, SequentialRestart, SolveOptions
from backtrax.core.monitor import SearchMonitor, attach_best_on_stop
from backtrax.core.offers import (
    SupportsBoard,
    SupportsCountLimit,
    SupportsEquivalent,
    SupportsPrecheck,
    SupportsPreparation,
    SupportsPuzzle,
    SupportsStepNames,
    SupportsSymmetries,
    SupportsTemplate,
    get_offers,
)
from backtrax.core.problem import (
    Problem,
    Symmetry,
    copy_if_stateful,
    overrides_method,
    validate_methods,
)
from backtrax.engines.registry import ENGINES, select_engines
from backtrax.model.bound_search import ObjectiveBoundSearch, SupportsBoundSearch
from backtrax.model.instances import SupportsInstance
from backtrax.model.model import Model
from backtrax.model.network import Network
from backtrax.parallel.context import SearchContext
lazy from backtrax.engines.compiled.pairwise.model import PairwiseModel, find_pairwise_model
lazy from backtrax.engines.cp.bound_search import BoundSearchRunner
lazy from backtrax.parallel.instances import list_few_solutions
lazy from backtrax.planner.verification import OfferVerifier

type ProblemOrModel = Problem[Any] | Model

DEFAULT_SOLVE_OPTIONS = SolveOptions()


class SearchRequest:
    """One call of a public function or command."""

    def __init__(
        self,
        source: ProblemOrModel,
        context: SearchContext,
        over: Any = None,
        solve_options: SolveOptions = DEFAULT_SOLVE_OPTIONS,
    ) -> None:
        self.context, self.solve_options = context, solve_options
        self.problem = self.feasibility_problem = _prepare_problem(source, context.monitor)
        """`feasibility_problem` lacks the constraints that only a model's objective imposes."""

        if isinstance(source, Model) and overrides_method(self.problem, "cost"):
            self.feasibility_problem = source.build_network(optimize=False, monitor=context.monitor)
        if isinstance(self.problem, SupportsPreparation):
            self.problem.prepare_search(context.monitor)
        self.is_offered = not isinstance(self.problem, Network)
        self.offers = offers = get_offers(self.problem)
        self.infeasibility_reason = (
            offers.find_infeasibility() if isinstance(offers, SupportsPrecheck) else None
        )
        self.is_ordered = self.is_offered and self.offers.ordered
        self.output_spec = source.output_spec if isinstance(source, Model) and over is None else None
        self.over = None
        if over is not None:
            if not isinstance(source, Model):
                raise TypeError("over takes variables of a bt.Model, but the problem is a bt.Problem")
            self.over = source.resolve_variables(over)
        self.cost: Any = None
        """The cost of the solution that `solve` returned, if there is an objective."""

        self.extra_statistics: dict[str, Any] = {}
        self.proved_model: PairwiseModel | None = None
        self._source, self._is_long, self.is_sequential, self._may_restart = source, False, False, False

    def prepare_long_search(self, is_canonical: bool = False) -> None:
        """Try the pairwise proof now, and have a count compiled and split before it starts.

        `is_canonical` is for a count that other processes must split identically.
        """
        name = self.context.requested_engine
        may_use_model = name is None or ENGINES[name].requires_model
        has_model = not self.is_offered or self.offers.model or isinstance(self.offers, SupportsBoundSearch)
        if may_use_model and not (has_model or self._is_long):
            self._adopt_model(
                find_pairwise_model(self.problem, self.context.monitor, is_canonical=is_canonical)
            )
        self._is_long = True

    def run_with_restarts[T](self, search: Callable[[], T], may_run_sequentially: bool = True) -> T:
        """Return `search()`, planning it again whenever an engine asks for that."""
        if self.context.requested_engine:
            self.prepare_long_search()
        self._may_restart = may_run_sequentially
        while True:
            try:
                return search()
            except LongSearchRestart as restart:
                self._is_long = True
                self._adopt_model(next(iter(restart.args), None))
            except SequentialRestart:
                self.is_sequential = True
            self.problem = self.feasibility_problem = _prepare_problem(self._source, self.context.monitor)

    def _adopt_model(self, model: PairwiseModel | None) -> None:
        if model:
            self.proved_model, self.network, self.is_ordered = model, model.network, True

    @property
    def count_refusal(self) -> str | None:
        return self.offers.find_count_refusal() if isinstance(self.offers, SupportsCountLimit) else None

    @property
    def board_size(self) -> int | None:
        return self.offers.get_board_size() if isinstance(self.offers, SupportsBoard) else None

    @property
    def step_names(self) -> Sequence[str] | None:
        return self.offers.list_step_names() if isinstance(self.offers, SupportsStepNames) else None

    @property
    def is_puzzle(self) -> bool:
        return isinstance(self.offers, SupportsPuzzle) and self.offers.is_puzzle()

    def list_few_solutions(self) -> list[list[Any]] | None:
        """Return all solutions if the problem is an easy instance of a shared model, and has few."""
        if self.context.requested_engine or not isinstance(self.offers, SupportsInstance):
            return None
        return list_few_solutions(self.offers.get_instance(), self.context)

    @cached_property
    def equivalent(self) -> SupportsEquivalent | None:
        """The source of the problem that engines search in place of the stated one, if any."""
        if self.context.requested_engine == "walk" or overrides_method(self.problem, "cost"):
            return None
        return self.offers if isinstance(self.offers, SupportsEquivalent) else None

    @cached_property
    def network(self) -> Network | None:
        """The network of the model, or of the model that the problem offers."""
        if isinstance(self.feasibility_problem, Network):
            return self.feasibility_problem
        if isinstance(self.offers, SupportsBoundSearch):
            search = self.offers.build_bound_search(self.context.monitor)
            limit = search.objective(self.run_bound_search(search)) if search.limit is None else search.limit
            return search.build_full_model(limit).build_network()
        if (network := self.build_offered_network(optimize=False)) is None:
            return None
        if self.verifier and not isinstance(self.offers, SupportsTemplate):
            self.verifier.compare_with_network(network)
        return network

    def build_offered_network(self, optimize: bool) -> Network | None:
        if not self.offers.model:
            return None
        if not isinstance(model := self.offers.model(), Model):
            raise TypeError(f"the model of {type(self.problem).__name__} must be a bt.Model, not {model!r}")
        return model.build_network(optimize, self.context.monitor)

    @cached_property
    def verifier(self) -> OfferVerifier | None:
        """Checks the offers of user code. Those of the catalogue are covered by its tests."""
        is_builtin = str(getattr(self.problem.search_offers, "__module__", "")).startswith("backtrax.")
        if is_builtin or not (self.offers.model or self.offers.construction):
            return None
        return OfferVerifier(copy_if_stateful(self.problem), self.context.monitor)

    @property
    def uses_network(self) -> bool:
        name = self.context.requested_engine
        return (name is None or ENGINES[name].requires_model) and self.network is not None

    def create_query(self, operation: Capability) -> Query[Any]:
        problem = self.problem if operation is Capability.OPTIMIZE else self.feasibility_problem
        return Query(
            self.equivalent.build_equivalent() if self.equivalent else problem,
            self.context,
            operation,
            self.over,
            self.is_ordered,
            self.is_offered,
            self.is_puzzle,
            offers=self.offers,
            solve_options=self.solve_options,
            is_long=self._is_long,
            is_sequential=self.is_sequential,
            may_restart=self._may_restart,
            is_private=self.equivalent is not None,
        )

    def compute_objective_bounds(self) -> tuple[Any, Any]:
        """Return the interval that contains the optimum so far. An unknown end is None."""
        if self.context.get_search_state is None:
            return None, self.cost
        best_value, bound, _ = self.context.get_search_state()
        if isinstance(self.problem, Network) and self.problem.objective and self.problem.objective.sign < 0:
            return best_value and -best_value, bound and -bound
        # The objective of an offered model need not equal the problem's own cost.
        return (bound, best_value) if self.cost in (None, best_value) else (None, self.cost)

    def select_engines(self, query: Query[Any]) -> Iterator[tuple[Engine[Any], Query[Any]]]:
        return select_engines(query, lambda: self.network, self.context.requested_engine)

    def get_symmetries(self) -> Sequence[Symmetry]:
        if not (self.offers.model and isinstance(self.offers, SupportsSymmetries)):
            name = type(self.problem).__name__ if self.is_offered else "a bt.Model"
            raise ValueError(f"unique needs a problem that states its symmetries, and {name} does not")
        return self.offers.list_symmetries()

    def run_bound_search(self, search: ObjectiveBoundSearch) -> Any:
        """Return the best path of `search`, and record its cost and statistics even if it is stopped."""
        if not self.context.requested_engine:
            self.context.record_engine("propagate")
        runner = BoundSearchRunner(search, self.context.monitor)

        def record_best() -> Any:
            if runner.best is not None:
                self.extra_statistics[search.name] = cost = search.objective(runner.best)
                if search.limit is None:
                    self.cost, self.extra_statistics["lower_bound"] = cost, runner.lower_bound
            return runner.best

        with attach_best_on_stop(record_best, lambda: (runner.lower_bound, self.cost)):
            runner.run()
        return record_best()


def _prepare_problem(source: ProblemOrModel, monitor: SearchMonitor) -> Problem[Any]:
    if isinstance(source, Model):
        return source.build_network(monitor=monitor)
    if isinstance(source, Problem):
        validate_methods(source)
        return copy_if_stateful(source)
    if isinstance(source, type) and issubclass(source, Problem):
        raise TypeError(f"{source.__name__} is a class: pass an instance, as in {source.__name__}(...)")
    raise TypeError(
        f"expected a bt.Model or an instance of a bt.Problem subclass, but got {type(source).__name__}"
    )
