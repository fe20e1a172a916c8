"""How costly a rare trial of a cell can be, which the trials that were drawn cannot tell.

A trial is costly if it leaves a cluster, or a group of clusters that lies apart, without a centre. That price
is a property of the data, so it is worked out on a few data sets, and is the same whatever is recorded.
"""

import math

import numpy as np

from runner.clustering.geometry.problem import Problem, Source
from runner.clustering.methods import method
from runner.clustering.partitions.answer import answer_of, between_centroids
from runner.clustering.partitions.cost import cost
from runner.core.meanings import MERGE_COST, MERGE_RATIO, MISS_COST, MISS_PASSES, MISS_RATIO
from runner.kernels.compiling import Labels
from runner.kernels.randomness import Draws, Stream

FACTS = {
    MISS_COST: "what seeds pay for the dearest cluster that they can miss",
    MISS_RATIO: "that price over the cost of a good partition, and at least 1",
    MERGE_COST: "what a partition pays for merging that cluster with its neighbour",
    MERGE_RATIO: "that price over the cost of a good partition, and at least 1",
    MISS_PASSES: "about how many passes Lloyd's iteration takes to split a cluster, after a miss",
}
_MOST_DATA_SETS = 4
_MOST_WORK = 10**6
"""In products of coordinates. Large data sets vary little, so one is enough."""


def prices_of_a_miss(source: Source) -> dict[str, float]:
    """Return the FACTS of some data: the greatest of a few data sets, each roughly clustered."""
    count = min(max(_MOST_WORK // (source.n * source.dim * source.k), 1), _MOST_DATA_SETS)
    batch, _ = source.draw(Draws(0, Stream.DATA, np.arange(count)))
    lloyd = method("algorithm", "lloyd", seeding="greedy")
    labels = answer_of(lloyd, batch, source.k, Draws(0, Stream.ALGORITHM, np.arange(count))).labels
    with np.errstate(all="ignore"):
        costs = cost(batch, labels)
        prices = np.array([_dearest(batch[at : at + 1], labels[at], costs[at]) for at in range(count)])
        ratios = np.where(prices > 0, prices / costs[:, np.newaxis], 0)
    found = dict(zip((MISS_COST, MERGE_COST), prices.max(axis=0), strict=True))
    found |= dict(zip((MISS_RATIO, MERGE_RATIO), ratios.max(axis=0, initial=1), strict=True))
    return found | {MISS_PASSES: math.sqrt(source.n)}


def _dearest(one: Problem, labels: Labels, own_cost: float) -> tuple[float, float]:
    """Return the greatest weight × gap² over the cuts that part the clusters nearest to one from the rest.

    For seeds the weight is that of the lighter side, and for a partition it is Ward's. A cluster alone is as
    far off as its nearest centroid. For a group only empty space counts, since a row of clusters that touch
    is never left without a centre.
    """
    masses = np.bincount(labels, one.masses[0])
    used = np.flatnonzero(masses)
    if len(used) < 2:
        return 0.0, 0.0
    distances = np.sqrt(np.maximum(between_centroids(one, labels, labels), 0))
    np.fill_diagonal(distances, 0.0)
    order = distances.argsort(axis=1)
    gaps = np.diff(np.take_along_axis(distances, order, 1), axis=1)
    gaps[:, 1:] = np.maximum(gaps[:, 1:] - 2 * math.sqrt(max(own_cost, 0) / masses.sum()), 0)
    inside = masses[used][order].cumsum(axis=1)[:, :-1]
    outside = masses.sum() - inside
    missed = np.minimum(inside, outside) * gaps**2
    outside[:, 0] = masses[used][order[:, 1]]
    return missed.max(), (inside * outside / (inside + outside) * gaps**2).max()
