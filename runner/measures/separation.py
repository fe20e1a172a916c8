"""Whether the true partition is optimal, and which separation criteria it meets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.clustering.algorithms.exact import check_solvable, is_optimal
from runner.clustering.batch import Source
from runner.clustering.methods import method
from runner.clustering.separation.criteria import CRITERIA
from runner.clustering.separation.partition import Partition
from runner.clustering.spanning import check_pairwise_size, every_pair
from runner.core.measure import Variable
from runner.core.registry import register
from runner.measures.preservation import require_partition
from runner.measures.sample import Sample

_NAMES = {criterion: criterion.replace("-", "_") for criterion in CRITERIA}
_VARIABLES = (
    Variable("optimal", bool, "no partition into as many clusters is cheaper than the true one"),
    *(
        variable
        for criterion, name in _NAMES.items()
        for variable in (
            Variable(name, bool, f"the true partition meets the {criterion} criterion"),
            Variable(f"{name}_ratio", float, f"its separation over what the {criterion} criterion needs"),
        )
    ),
)


def _check(source: Source, **_: object) -> None:
    require_partition(source, "separation")
    check_pairwise_size(source)
    check_solvable(source)


@register("measure", "separation", traits={"variables": _VARIABLES}, check=_check, cost=every_pair)
def separation(sample: Sample, *, budget: int) -> dict[str, NDArray[Any]]:
    """Draw data and test the true partition."""
    partition = sample.once("partition", lambda: Partition(sample.batch, sample.labels))
    results: dict[str, NDArray[Any]] = {}
    for criterion, name in _NAMES.items():
        if name in sample.wanted or f"{name}_ratio" in sample.wanted:
            results[name], results[f"{name}_ratio"] = method("criterion", criterion)(partition)
    if "optimal" in sample.wanted:
        results["optimal"], decided = is_optimal(partition, budget)
        results["abstained"] = np.logical_not(decided)
    return results
