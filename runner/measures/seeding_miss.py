"""How often a seeding misses a true cluster, where that is too rare to count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.clustering.batch import Source
from runner.clustering.bounds import BOUNDS, hit_bounds
from runner.clustering.gaps import squared_smallest
from runner.clustering.randomness import Stream
from runner.clustering.seeding.rare_miss import miss_samples
from runner.core.errors import IncompatibleError
from runner.core.measure import Variable
from runner.core.registry import Bound, register
from runner.measures.sample import Sample, require_labels

_VARIABLES = (
    Variable("miss", float, "an unbiased sample of the chance that some true cluster gets no seed"),
)


def _bounds(source: Source, *, seeding: Bound) -> dict[str, float]:
    """The bounds are on the chance of a hit, 1 − miss, as for seeding-hit."""
    return hit_bounds(source, seeding.method.name)


def _check(source: Source, *, seeding: Bound) -> None:
    require_labels(source, "seeding-miss")
    if seeding.method.name not in ("kmeans++", "residual"):
        raise IncompatibleError(
            f"seeding-miss has no estimator for {seeding.method.name}, only for kmeans++ and residual: "
            "use seeding-hit"
        )
    if source.k != (clusters := len(source.sizes or ())):
        raise IncompatibleError(
            f"seeding-miss needs one seed a cluster, and k={source.k} with {clusters} true clusters: "
            "use seeding-hit"
        )


@register(
    "measure",
    "seeding-miss",
    traits={"variables": _VARIABLES, "bounds": (BOUNDS, _bounds)},
    check=_check,
    cost=lambda source, **_: 1e-8 * source.n,
)
def seeding_miss(sample: Sample, *, seeding: Bound) -> dict[str, NDArray[Any]]:
    """Draw data, and sample the chance that seeding them misses a cluster by a rare-event estimator."""
    batch = sample.batch
    floors = squared_smallest(batch) if seeding.method.name == "residual" else np.zeros(len(batch))
    return {"miss": miss_samples(batch, sample.labels, floors, sample.draws(Stream.ALGORITHM))}
