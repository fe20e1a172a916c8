"""Stages that several protocols share: the proved optimum, and expectations over a seeding's randomness."""

from collections.abc import Callable
from typing import Any

from runner.clustering.algorithms.exact import check_solvable, is_optimal, optimum
from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.geometry.spanning import check_pairwise_size
from runner.clustering.lazy import lazy
from runner.clustering.partitions.cost import cost
from runner.clustering.seeding.expectations import Chances, expectation, hit_and_miss, is_enumerable
from runner.clustering.seeding.laws import WITH_LAWS
from runner.clustering.seeding.seeds import seeds_cost
from runner.core.errors import IncompatibleError
from runner.core.registry import Configured, Method
from runner.kernels.compiling import Flags, Floats, Indices
from runner.kernels.randomness import Stream
from runner.measures.sample import require_partition
from runner.measures.trial import Lack, Partial, Trial, unanswered

_STAGES = {"chances", "expected_seeds_cost", "expected_answer_cost"}


def require_provable(source: Source, subject: str) -> None:
    """Refuse data whose true partition `SolvedTrial.proof` cannot judge."""
    require_partition(source, subject)
    check_pairwise_size(source)
    check_solvable(source)


class SolvedTrial(Trial):
    """The budget is the asking quantity's own parameter, so that other cubes do not gain it."""

    def optimum_cost(self, budget: int) -> Partial[Floats]:
        """The least cost of k clusters of the data, where the budget proves it."""

        def solve() -> Partial[Floats]:
            labels = optimum(self.data, self.sample.source.k, budget)
            return Partial(cost(self.data, labels), unanswered(labels))

        return self.sample.once(("optimum", budget), solve)

    def proof(self, budget: int) -> Partial[Flags]:
        """Whether the true partition is a global optimum."""
        optimal, decided = self.sample.once(
            ("proof", budget), lambda: is_optimal(self.sample.partition(), budget)
        )
        return Partial(optimal, Lack.where(~decided, for_budget=True))


class ExpectingTrial(SolvedTrial):
    """A trial with a `seeding`, or with an `algorithm` that has one."""

    @staticmethod
    def check_quantity(source: Source, quantity: Method, **parameters: Any) -> None:
        name, needs = quantity.name, quantity.can.needs
        if _STAGES.isdisjoint(needs):
            return
        if algorithm := parameters.get("algorithm"):
            _check_algorithm(algorithm, name, "expected_answer_cost" in needs)
        check_seeding(source, _seeding_among(parameters), name, "chances" in needs)

    @staticmethod
    def lone_seeding(**parameters: Any) -> str:
        algorithm = parameters.get("algorithm")
        if algorithm and (algorithm.built_in != "lloyd" or algorithm.arguments["restarts"] > 1):
            return ""
        return _seeding_among(parameters).built_in

    @lazy
    def chances(self) -> Chances:
        """That the seeding hits every true cluster, and that it does not."""
        source, draws = self.sample.source, self.sample.draws(Stream.ALGORITHM)
        clusters = len(source.sizes or ())
        return hit_and_miss(self.data, self.planted, clusters, source.k, _seeding_among(vars(self)), draws)

    @lazy
    def expected_seeds_cost(self) -> Floats:
        return self._expected(seeds_cost)

    def _expected(self, value: Callable[[Problem, Indices], Floats]) -> Floats:
        draws = self.sample.draws(Stream.ALGORITHM)
        return expectation(value, self.data, self.sample.source.k, _seeding_among(vars(self)), draws)


def check_seeding(source: Source, seeding: Configured, purpose: str, of_hits: bool) -> None:
    """Refuse a seeding whose expectations cannot be taken, or else its chance of a hit."""
    if seeding.built_in not in WITH_LAWS:
        raise IncompatibleError(
            f"{purpose} has no estimator for {_called(seeding)}, only for the built-in {', '.join(WITH_LAWS)}"
        )
    is_flat = seeding.built_in == "uniform" or seeding.arguments.get("alpha", 2) <= 1
    if is_flat and not of_hits and source.k > 2 and not is_enumerable(source.n, source.k):
        raise IncompatibleError(
            f"{purpose} weighs one miss a run, and with uniform seeding or alpha ≤ 1 a costly run can "
            "take several: record the plain form, whose interval leaves room for them"
        )
    if (
        of_hits
        and source.k != (clusters := len(source.sizes or ()))
        and not is_enumerable(source.n, source.k)
    ):
        raise IncompatibleError(
            f"{purpose} needs one seed a cluster, and k={source.k} with {clusters} true clusters: "
            "count `hit` under seeding-hit"
        )


def _check_algorithm(algorithm: Configured, purpose: str, of_answers: bool) -> None:
    if of_answers and algorithm.built_in != "lloyd":
        raise IncompatibleError(f"{purpose} is for the built-in lloyd, and not for {_called(algorithm)}")
    if not (algorithm.built_in and algorithm.method.can.trace):
        raise IncompatibleError(f"{purpose} needs a built-in seeding, and {_called(algorithm)} has none")
    if (restarts := algorithm.arguments.get("restarts", 1)) > 1:
        raise IncompatibleError(f"{purpose} is the expectation of one run, and restarts={restarts}")


def _seeding_among(parameters: dict[str, Any]) -> Configured:
    seeding: Configured = parameters.get("seeding") or parameters["algorithm"].arguments["seeding"]
    return seeding


def _called(bound: Configured) -> str:
    return f"{'the' if bound.built_in else 'your'} {bound.method.kind} {bound.method.name}"
