"""How often a seeding puts a seed in every true cluster."""

from typing import Any

from numpy.typing import NDArray

from runner.clustering.batch import Source
from runner.clustering.bounds import BOUNDS, hit_bounds
from runner.clustering.comparing import clusters_among
from runner.clustering.randomness import Stream
from runner.core.measure import Variable
from runner.core.registry import Bound, register
from runner.measures.sample import Sample, require_labels

_VARIABLES = (
    Variable("hit", bool, "every true cluster got a seed"),
    Variable("clusters_hit", int, "how many true clusters got a seed", small=True),
)


def _bounds(source: Source, *, seeding: Bound) -> dict[str, float]:
    return hit_bounds(source, seeding.method.name)


@register(
    "measure",
    "seeding-hit",
    traits={"variables": _VARIABLES, "bounds": (BOUNDS, _bounds)},
    check=lambda source, **_: require_labels(source, "seeding-hit"),
)
def seeding_hit(sample: Sample, *, seeding: Bound) -> dict[str, NDArray[Any]]:
    """Draw data and seed them."""
    seeds = sample.stages["seeds"] = seeding(sample.batch, sample.source.k, sample.draws(Stream.ALGORITHM))
    clusters_hit = clusters_among(sample.labels, seeds)
    return {"hit": clusters_hit == len(sample.source.sizes or ()), "clusters_hit": clusters_hit}
