"""Costs against the proved optimum."""

from typing import Any

import numpy as np

from runner.clustering.algorithms.exact import check_solvable, solving_cost
from runner.core.meanings import MERGE_RATIO, MISS_RATIO, Meaning
from runner.kernels.compiling import Floats
from runner.measures.quantities import quantity
from runner.measures.stages import SolvedTrial
from runner.measures.trial import Partial

SOLVING: dict[str, Any] = {"check": check_solvable, "cost": solving_cost, "uses": (("algorithm", "exact"),)}
"""The details of every quantity that needs `optimum_cost`."""


def over_optimum(costs: Floats, optimum: Partial[Floats]) -> Partial[Floats]:
    """Divide by the optimum's cost. Where that is 0, another cost of 0 has the ratio 1."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return Partial(np.where(costs == optimum.value, 1.0, costs / optimum.value), optimum.lack)


@quantity(
    float,
    ("partition", "optimum_cost"),
    Meaning(range=(0, None), better="lower", unseen=(0, MERGE_RATIO)),
    **SOLVING,
)
def optimum_ratio(trial: SolvedTrial, *, budget: int) -> Partial[Floats]:
    """The answer's cost over the proved optimum of k clusters. Only more clusters can bring it below 1."""
    return over_optimum(trial.answer_cost, trial.optimum_cost(budget))


@quantity(
    float,
    ("seeds", "optimum_cost"),
    Meaning(range=(0, None), better="lower", unseen=(0, MISS_RATIO), expected="expected_seeding_ratio"),
    **SOLVING,
)
def seeding_ratio(trial: SolvedTrial, *, budget: int) -> Partial[Floats]:
    """`seeding_cost` over the proved optimum of k clusters."""
    return over_optimum(trial.seeds_cost, trial.optimum_cost(budget))
