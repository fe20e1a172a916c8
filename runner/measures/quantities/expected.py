"""A trial's expectations over the seeding's randomness. Their samples hide no rare large values."""

import math

from runner.clustering.algorithms.exact import solving_cost
from runner.clustering.geometry.problem import Source
from runner.clustering.seeding.expectations import is_enumerable
from runner.core.meanings import Meaning
from runner.kernels.compiling import Floats
from runner.measures.quantities import quantity
from runner.measures.quantities.optimum import SOLVING, over_optimum
from runner.measures.stages import ExpectingTrial
from runner.measures.trial import Partial, Trial

_COST = Meaning(range=(0, None), better="lower", unseen=(0, 0))
_USES = (("seeding", "greedy"),)
"""It finds the clusters whose misses are weighed."""


def _seconds(source: Source) -> float:
    """Guess the time of the runs behind an expected cost."""
    if is_enumerable(source.n, source.k):
        return 3e-7 * math.perm(source.n, source.k)
    return 1e-9 * source.n * source.dim * source.k**2


@quantity(
    float,
    ("chances", "planted"),
    Meaning((0, 1), better="higher", unseen=(0, 0), bounds="mean"),
    cost=lambda source: _seconds(source) / source.k,
)
def hit_chance(trial: ExpectingTrial) -> Floats:
    """The expectation of `hit` on the trial's data: exact for few points, and otherwise unbiased."""
    return trial.chances.hit


@quantity(float, ("expected_seeds_cost",), _COST, cost=_seconds, uses=_USES)
def expected_seeding_cost(trial: ExpectingTrial) -> Floats:
    """The expectation of `seeding_cost` on the trial's data, with rare misses weighed by their chances."""
    return trial.expected_seeds_cost


@quantity(
    float,
    ("expected_seeds_cost", "optimum_cost"),
    _COST,
    check=SOLVING["check"],
    uses=(*SOLVING["uses"], *_USES),
    cost=lambda source, budget: solving_cost(source, budget=budget) + _seconds(source),
)
def expected_seeding_ratio(trial: ExpectingTrial, *, budget: int) -> Partial[Floats]:
    """`expected_seeding_cost` over the proved optimum of k clusters."""
    return over_optimum(trial.expected_seeds_cost, trial.optimum_cost(budget))


@quantity(float, ("expected_answer_cost",), _COST, cost=lambda source: 5 * _seconds(source), uses=_USES)
def expected_cost(trial: Trial) -> Floats:
    """The expectation of `lloyd`'s `cost` on the trial's data, with rare misses weighed by their chances."""
    return trial.expected_answer_cost
