"""How well the true partition is separated."""

import numpy as np

from runner.clustering.algorithms.exact import solving_cost
from runner.clustering.geometry.forms import has_points, takes_of
from runner.clustering.geometry.problem import Source
from runner.clustering.geometry.spanning import check_pairwise_size
from runner.clustering.methods import method
from runner.clustering.separation.criteria import CRITERIA, Verdict
from runner.core.meanings import Meaning
from runner.kernels.compiling import Flags, Floats
from runner.measures.quantities import quantity
from runner.measures.sample import require_partition
from runner.measures.stages import SolvedTrial, require_provable
from runner.measures.trial import Lack, Partial, Trial

NAMES = tuple(f"{each.replace('-', '_')}{ending}" for each in CRITERIA for ending in ("", "_ratio"))
"""Two quantities for each criterion."""


def _check_provable(source: Source, **_: object) -> None:
    require_provable(source, "optimal")


@quantity(
    bool,
    ("proof", "planted"),
    check=_check_provable,
    cost=solving_cost,
    uses=(("algorithm", "exact"),),
)
def optimal(trial: SolvedTrial, *, budget: int) -> Partial[Flags]:
    """No partition into as many clusters is cheaper than the true one."""
    return trial.proof(budget)


def _check(source: Source) -> None:
    require_partition(source, "a separation criterion")
    check_pairwise_size(source)


def _register(criterion: str) -> None:
    def verdict(trial: Trial) -> Partial[Verdict]:
        """A table that has no points has no balls either, and the other criteria still judge it."""
        test, trials = method("criterion", criterion), len(trial.data)
        if takes_of(test).form == "points" and not has_points(trial.sample.source):
            return Partial(
                Verdict(np.zeros(trials, np.bool_), np.zeros(trials)), Lack.where(np.ones(trials, np.bool_))
            )
        found: Verdict = trial.sample.once(("criterion", criterion), lambda: test(trial.sample.partition()))
        return Partial(found, None)

    def holds(trial: Trial) -> Partial[Flags]:
        found, lack = verdict(trial)
        return Partial(found.holds, lack)

    def ratio(trial: Trial) -> Partial[Floats]:
        found, lack = verdict(trial)
        return Partial(found.ratio, lack)

    holds.__name__ = criterion.replace("-", "_")
    holds.__doc__ = f"The true partition meets the {criterion} criterion."
    ratio.__name__ = f"{holds.__name__}_ratio"
    ratio.__doc__ = f"The true partition's separation over what the {criterion} criterion needs."
    uses = (("criterion", criterion),)
    quantity(bool, ("planted",), weighs=False, check=_check, uses=uses)(holds)
    quantity(
        float, ("planted",), Meaning(better="higher", unseen=(0, 0)), weighs=False, check=_check, uses=uses
    )(ratio)


for _criterion in (*CRITERIA, "core-share"):
    _register(_criterion)
