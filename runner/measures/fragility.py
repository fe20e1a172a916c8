"""How often some Kleinberg transform overturns a partition, by a search that reaches large n."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.clustering.batch import Source
from runner.clustering.compiling import TIE
from runner.clustering.parameters import STRENGTH
from runner.clustering.partitions import cost
from runner.clustering.rivals import STARTS, greedy_rivals
from runner.clustering.spanning import check_pairwise_size, every_pair
from runner.core.measure import Variable
from runner.core.parameters import Cell
from runner.core.registry import Bound, Refinement, register
from runner.measures.preservation import reference_partition, require_partition
from runner.measures.sample import Sample

_VARIABLES = (
    Variable("fragile", bool, "a rival was found that worst-case makes cheaper than Γ; a lower bound"),
    Variable("margin", float, "the worst rival's cost minus Γ's, after the transform that favours it"),
)


def _check(source: Source, *, reference: str, **_: object) -> None:
    check_pairwise_size(source)
    if reference == "planted":
        require_partition(source, "reference: planted")


def _refine(given: Cell) -> Refinement:
    return Refinement(unused=("algorithm",) if given.get("reference") == "planted" else ())


@register(
    "measure",
    "fragility",
    traits={"variables": _VARIABLES},
    limits=STRENGTH,
    check=_check,
    cost=lambda source, **_: STARTS * every_pair(source) / 2,
    refine=_refine,
)
def fragility(sample: Sample, *, algorithm: Bound, reference: str, shrink: float) -> dict[str, NDArray[Any]]:
    """Take a partition Γ and search for a rival that the worst-case transform makes cheaper."""
    partition, unanswered = reference_partition(sample, algorithm, reference)
    rivals, margins = greedy_rivals(sample.batch, partition, shrink)
    sample.stages |= {"reference": partition, "rival": rivals}
    return {
        "abstained": unanswered,
        "fragile": margins < -TIE * cost(sample.batch, partition),
        "margin": np.where(np.isfinite(margins), margins, np.nan),
    }
