"""The product's own kernels in the few forms that claims need. Every draw is seeded."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from runner.claims.claim import Case, Finding, search
from runner.clustering.algorithms.exact import is_optimal, optimum
from runner.clustering.algorithms.lloyd.on_tables import iterate_on_table, nearest_seeds
from runner.clustering.geometry.problem import Problem
from runner.clustering.methods import method
from runner.clustering.partitions.comparing import compare
from runner.clustering.seeding.expectations import hit_and_miss, is_enumerable
from runner.clustering.separation.partition import Partition
from runner.clustering.transforms.classes import belongs
from runner.kernels.compiling import TIE, Flags, Floats, Indices, Labels
from runner.kernels.randomness import Draws, Stream

TRIALS = 1000
TRIANGLE = ((-4, 0), (2, 3), (2, -3))
THINNER = ((-4.4, 0), (2.2, 1), (2.2, -1))
"""Every side is shorter than the triangle's, the centroid is the same, and the radius is longer."""


def draws(trials: int = TRIALS, stream: Stream = Stream.ALGORITHM) -> Draws:
    return Draws(0, stream, np.arange(trials))


def runs(*sizes: int) -> Labels:
    """Return the labels (1, n) of consecutive clusters."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[np.newaxis]


def points(rows: ArrayLike, *sizes: int) -> Partition:
    """Return points, or plain numbers on a line, in consecutive clusters."""
    return Partition(Problem.of_points(np.asarray(rows, np.float64).reshape(sum(sizes), -1)), runs(*sizes))


def table(groups: Sequence[int], squared: ArrayLike, *sizes: int) -> Partition:
    """Return a table whose squared distances depend only on which of some consecutive groups rows are in."""
    group = runs(*groups)[0]
    return Partition(
        Problem.of_table(np.asarray(squared)[np.ix_(group, group)] * (1 - np.eye(len(group)))), runs(*sizes)
    )


def drawn(data: str = "gaussian", trials: int = TRIALS, **parameters: Any) -> Partition:
    """Return planted clusters: by default ten points in three that overlap."""
    usual = {"n": 10, "k": 3, "gap": -0.5}
    if sizes := parameters.get("cluster_sizes"):
        usual |= {"n": sum(sizes), "k": len(sizes)}
    return Partition(*method("data", data, **usual | parameters)().draw(draws(trials, Stream.DATA)))


def repeated(given: Partition, trials: int = TRIALS) -> Partition:
    """Return copies of one data set."""
    return Partition(given.batch[np.zeros(trials, np.int64)], np.repeat(given.labels, trials, axis=0))


def answered(given: Partition, algorithm: str = "exact", **parameters: Any) -> Partition:
    """Return the same data with an algorithm's labels, for as many clusters as they have."""
    labels = method("algorithm", algorithm, **parameters)(
        given.batch, int(given.k.max()), draws(len(given.batch))
    )
    return Partition(given.batch, labels)


def moved(given: Partition, transform: str, shrink: float = 0.5) -> Partition:
    """Return the transformed data with the same labels. Where no transform exists they stay as they are."""
    changing = method("transform", transform, shrink=shrink)
    return Partition(
        changing(given.batch, given.labels, draws(len(given.batch), Stream.TRANSFORM))[0], given.labels
    )


def is_a(name: str, before: Partition, after: Partition) -> Flags:
    """Tell where a change belongs to a class of transforms, with respect to the labels before it."""
    return belongs(name, before.batch, after.batch, before.labels)


def same(first: Partition, second: Partition) -> Flags:
    return compare(first.labels, second.labels).equal


def gives(given: Partition, algorithm: str, **parameters: Any) -> Flags:
    """Tell where an algorithm answers with the given partition."""
    return same(answered(given, algorithm, **parameters), given)


def meets(criterion: str, given: Partition) -> Flags:
    holds: Flags = method("criterion", criterion)(given).holds
    return holds


def optimal(given: Partition) -> Flags:
    """Tell where a complete search finds nothing cheaper. It takes no certificate on trust."""
    if given.batch.n > 24:
        return is_optimal(given)[0]
    return given.cost * (1 - TIE) <= Partition(given.batch, optimum(given.batch, int(given.k.max()))).cost


def least_cost(batch: Problem, k: int) -> Floats:
    """Return the cost over pairs of the best of all partitions into k clusters, without the solver."""
    labels = np.array([row for row in itertools.product(range(k), repeat=batch.n) if len(set(row)) == k])
    together = labels[:, :, np.newaxis] == labels[:, np.newaxis]
    weights = together / together.sum(axis=2, keepdims=True) / 2
    return np.asarray(np.tensordot(batch.table, weights, axes=((1, 2), (1, 2))).min(axis=1))


def lloyd_fixed(given: Partition) -> Flags:
    """Tell where no point is nearer to another cluster's centroid than to its own."""
    own, squared = _to_centroids(given)
    return np.asarray((own * (1 - TIE) <= squared.min(axis=1)).all(axis=1))


def stable(given: Partition) -> Flags:
    """Tell where no move of a single point lowers the cost."""
    own, squared = _to_centroids(given)
    sizes, home = given.sizes[:, :, np.newaxis], np.take_along_axis(given.sizes, given.labels, axis=1)
    at_home = np.arange(sizes.shape[1])[:, np.newaxis] == given.labels[:, np.newaxis]
    joining = np.where(at_home, np.inf, squared * sizes / (sizes + 1)).min(axis=1)
    return np.asarray((own * home / np.maximum(home - 1, 1) * (1 - TIE) <= joining).all(axis=1))


def _to_centroids(given: Partition) -> tuple[Floats, Floats]:
    """Return each point's squared distance to its own centroid (trials, n), and to all (trials, k, n)."""
    squared = ((given.batch.points[:, np.newaxis] - given.centroids[..., np.newaxis]) ** 2).sum(axis=2)
    return np.take_along_axis(squared, given.labels[:, np.newaxis], axis=1)[:, 0], squared


def one_seed_each(given: Partition) -> Indices:
    """Return a random row (trials, k) of each planted cluster."""
    sizes = given.sizes
    return np.asarray(
        np.cumsum(sizes, axis=1) - sizes + draws(len(sizes)).uniform(sizes.shape[1]) * sizes, np.int64
    )


def from_seeds(given: Partition, seeds: ArrayLike) -> tuple[Partition, Partition]:
    """Return the first assignment to some rows (trials, k), and the end of Lloyd's iteration from it."""
    first = nearest_seeds(given.batch.table, np.atleast_2d(np.asarray(seeds, np.int64)))
    return Partition(given.batch, first), Partition(given.batch, iterate_on_table(given.batch, first))


def hit_chances(given: Partition, seeding: str = "kmeans++") -> Floats:
    """Return each data set's exact chance of a seed in every cluster."""
    k = int(given.k.max())
    assert is_enumerable(given.batch.n, k)
    return hit_and_miss(given.batch, given.labels, k, k, method("seeding", seeding), draws(len(given.k))).hit


def keeps_optimum(transform: str, given: Partition | None = None, shrink: float = 0.5) -> Finding:
    best = answered(given or drawn())
    text = f"the exact optimum of {best.batch.n} random points, after `{transform}` with λ = {shrink:g}"
    after = moved(best, transform, shrink)
    return search(text, optimal(after), Case(best, after))


def reaches_every_profile() -> Finding:
    """Try the layout of Theorem 5 for every way to divide up to ten points among two to five clusters."""
    found = [
        gives(drawn("richness-line", 1, cluster_sizes=sizes), "exact")[0] for sizes in size_profiles(10, 5)
    ]
    return search("the exact optimum of `richness-line`, for all sizes with n ≤ 10 and k ≤ 5", found)


def size_profiles(most_points: int, most_clusters: int, smallest: int = 1) -> list[tuple[int, ...]]:
    """Return every list of two or more sizes, largest first, but for those of single points alone."""
    profiles: list[tuple[int, ...]] = [(size,) for size in range(max(smallest, 2), most_points)]
    for sizes in profiles:
        if len(sizes) < most_clusters:
            profiles += [
                (*sizes, size) for size in range(smallest, min(sizes[-1], most_points - sum(sizes)) + 1)
            ]
    return [sizes for sizes in profiles if len(sizes) > 1]
