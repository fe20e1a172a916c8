"""Lloyd's iteration: assign each point to its nearest centre, move each centre to its points' mean."""

import numpy as np

from runner.clustering.batch import Batch, Source
from runner.clustering.compiling import TIE, Floats, Indices, Labels, inline, kernel, step
from runner.clustering.distances import distance_to, distances_to, farthest
from runner.clustering.lanes import WIDTH, Lanes, bits, load, positions, repeat, store, where
from runner.clustering.partitions import DECLINED, centroids, cost, sum_clusters
from runner.clustering.randomness import Draws
from runner.core.parameters import Limits, Parameter
from runner.core.registry import Bound, declare, register

declare(
    Parameter("restarts", int, 1, "how many seedings to try; the cheapest result wins", Limits(1, 1_000_000))
)

_MOST_ITERATIONS = 10_000
"""Ends the cycle that rounding can cause when fewer than k points are distinct. No other run comes near."""


def _descend(points: Floats, centres: Floats, seeding: Bound) -> Labels:
    """Iterate from the centres, in the seeding's own way if it has the trait `iterate`."""
    own = seeding.method.traits.get("iterate")
    labels: Labels = own(points, centres, **seeding.arguments) if own else iterate(points, centres)
    return labels


def _warm_start(batch: Batch, labels: Labels, *, seeding: Bound, restarts: int) -> Labels:
    return _descend(batch.points, centroids(batch.points, labels), seeding)


def _cost(source: Source, *, restarts: int, **_: object) -> float:
    return 6e-10 * source.n * source.dim * source.k * restarts


@register("algorithm", "lloyd", cost=_cost, traits={"warm_start": _warm_start})
def lloyd(batch: Batch, k: int, draws: Draws, *, seeding: Bound, restarts: int) -> Labels:
    """k-means by Lloyd's iteration from `seeding`, until labels repeat; the best of `restarts` runs.

    Distances within rounding of each other are ties, and go to the lowest index. An empty cluster takes the
    point that is farthest from its centre.
    """

    def run(restart: int) -> Labels:
        seeds = seeding(batch, k, draws.at_restart(restart))
        return _descend(batch.points, rows_as_centres(batch.points, seeds), seeding)

    best = run(0)
    if restarts > 1:
        least = cost(batch, best)
        for restart in range(1, restarts):
            labels = run(restart)
            costs = cost(batch, labels)
            better = costs < least * (1 - TIE)
            best[better], least[better] = labels[better], costs[better]
    return best


@kernel
def rows_as_centres(points: Floats, rows: Indices) -> Floats:
    """Return the points at rows (trials, k) as centres (trials, k, dim)."""
    centres = np.empty((*rows.shape, points.shape[1]))
    for trial in range(len(rows)):
        for cluster in range(rows.shape[1]):
            for axis in range(points.shape[1]):
                centres[trial, cluster, axis] = points[trial, axis, rows[trial, cluster]]
    return centres


@kernel
def iterate(points: Floats, centres: Floats) -> Labels:
    """Run Lloyd's iteration on points (trials, dim, n) from centres (trials, k, dim), which it moves.

    A trial whose first centre is NaN has nothing to start from, and is declined.
    """
    trials, dim, n = points.shape
    labels = np.empty((trials, n), np.int32)
    sums, sizes, spare = np.empty((centres.shape[1], dim)), np.empty(centres.shape[1], np.int64), np.empty(n)
    for trial in range(trials):
        if np.isnan(centres[trial, 0, 0]):
            labels[trial] = DECLINED
        else:
            _converge(points[trial], centres[trial], labels[trial], sums, sizes, spare)
    return labels


@step
def _converge(
    points: Floats, centres: Floats, labels: Labels, sums: Floats, sizes: Indices, spare: Floats
) -> None:
    for start in range(0, len(labels), WIDTH):
        store(labels, start, nearest_centres(points, start, centres))
    sum_clusters(points, labels, sums, sizes)
    for _ in range(_MOST_ITERATIONS):
        for cluster in range(len(sizes)):
            if sizes[cluster] == 0 and not _relocate(cluster, points, centres, labels, sums, sizes, spare):
                return
        for cluster in range(len(sizes)):
            for axis in range(len(points)):
                centres[cluster, axis] = sums[cluster, axis] / sizes[cluster]
        if not _reassign(points, centres, labels, sums, sizes):
            return


@inline
def nearest_centres(points: Floats, start: int, centres: Floats) -> Lanes:
    """Return the number of the nearest centre for eight points. Ties go to the lowest."""
    nearest, to_beat = repeat(0), repeat(np.inf)
    for cluster in range(len(centres)):
        squared = distances_to(points, start, centres[cluster])
        nearer = squared < to_beat
        nearest, to_beat = where(nearer, cluster, nearest), where(nearer, squared * (1 - TIE), to_beat)
    return nearest


@step
def _reassign(points: Floats, centres: Floats, labels: Labels, sums: Floats, sizes: Indices) -> bool:
    """Move each point to its nearest centre, and tell whether any moved. Only those touch the sums."""
    moved = False
    for start in range(0, len(labels), WIDTH):
        nearest = nearest_centres(points, start, centres)
        movers = bits((nearest != load(labels, start)) & (positions(start) < len(labels)))
        if movers:
            moved = True
            for lane in range(WIDTH):
                if movers >> lane & 1:
                    _move(start + lane, nearest[lane], points, labels, sums, sizes)
    return moved


@inline
def _move(row: int, target: int, points: Floats, labels: Labels, sums: Floats, sizes: Indices) -> None:
    origin, labels[row] = labels[row], target
    sizes[origin] -= 1
    sizes[target] += 1
    for axis in range(len(points)):
        sums[origin, axis] -= points[axis, row]
        sums[target, axis] += points[axis, row]


@step
def _relocate(
    empty: int, points: Floats, centres: Floats, labels: Labels, sums: Floats, sizes: Indices, squared: Floats
) -> bool:
    """Give an empty cluster the point farthest from its centre, unless every point lies on its centre."""
    for row in range(len(labels)):
        squared[row] = distance_to(points, row, centres[labels[row]]) if sizes[labels[row]] > 1 else 0.0
    row = farthest(squared)
    if squared[row] == 0:
        return False
    for axis in range(len(points)):
        sums[empty, axis] = 0.0
    _move(row, empty, points, labels, sums, sizes)
    return True
