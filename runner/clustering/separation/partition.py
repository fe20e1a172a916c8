"""The quantities that the criteria compare, each computed once and only if it is asked for."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from runner.clustering.geometry.distances import distance_to
from runner.clustering.geometry.gaps import neighbours, radii, squared_gap, squared_smallest
from runner.clustering.geometry.problem import Problem
from runner.clustering.lazy import lazy
from runner.clustering.partitions.cost import centroids, cluster_sizes, cost, excess_cost, offsets_in_clusters
from runner.kernels.compiling import TINY, Flags, Floats, Indices, Labels, kernel

ROUNDING = 1e-13
"""A difference below this share of its terms is taken as 0."""


class Spacing(NamedTuple):
    """Extremes (trials,) over all pairs of clusters, where d is the distance between their centroids."""

    least: Floats
    ball_gap: Floats
    """The least d − r_i − r_j."""
    in_radii: Floats
    """The least d / max(r_i, r_j)."""
    takeover: Floats
    """The least d / (r_j·(1 + √(2 + n_j/n_i)))."""


@dataclass(frozen=True, eq=False)
class Partition:
    """Data sets with labels (trials, n) for all their rows. Centroids of a table are its embedding's."""

    batch: Problem
    labels: Labels

    @lazy
    def sizes(self) -> Indices:
        """(trials, most clusters), with 0 for the labels that a trial lacks."""
        return cluster_sizes(self.labels)

    @lazy
    def k(self) -> Indices:
        return np.asarray((self.sizes > 0).sum(axis=1))

    @lazy
    def min_size(self) -> Indices:
        return np.asarray(np.where(self.sizes > 0, self.sizes, self.batch.n).min(axis=1))

    @lazy
    def cost(self) -> Floats:
        """Q."""
        return cost(self.batch, self.labels)

    @lazy
    def out_of_range(self) -> Flags:
        """Where Q has overflowed or underflowed, so that it cannot be compared. A true 0 has not."""
        lost = ~np.isfinite(self.cost) | ((self.cost > 0) & (self.cost < TINY))
        zero = self.cost == 0
        if zero.any() and not self.batch.is_table:
            lost[zero] = offsets_in_clusters(self.batch.array[zero], self.labels[zero]).any(axis=(1, 2))
        return np.asarray(lost)

    @lazy
    def squared_gap(self) -> Floats:
        """g²."""
        return squared_gap(self.batch, self.labels)

    @lazy
    def squared_smallest(self) -> Floats:
        """σ²."""
        return squared_smallest(self.batch)

    @lazy
    def excess_gap(self) -> Floats:
        """g² − σ²."""
        with np.errstate(invalid="ignore"):  # a single point has neither
            excess = self.squared_gap - self.squared_smallest
        return np.where(excess > ROUNDING * self.squared_gap, excess, 0.0)

    @lazy
    def excess_cost(self) -> Floats:
        """Q − (n − k)σ²/2, the cost of what the squared distances have above σ²."""
        if self.batch.is_table:
            excess = excess_cost(self.batch.data, self.labels, self.squared_smallest)
        else:
            with np.errstate(invalid="ignore"):
                excess = self.cost - (self.batch.n - self.k) * self.squared_smallest / 2
        return np.where(excess > ROUNDING * self.cost, excess, 0.0)

    @lazy
    def neighbours(self) -> tuple[Floats, Floats]:
        """Each row's squared distances (trials, n) to its farthest mate and its nearest stranger."""
        return neighbours(self.batch.data, self.labels)

    @lazy
    def centroids(self) -> Floats:
        return centroids(self.batch.points, self.labels, self.batch.weights)

    @lazy
    def radii(self) -> Floats:
        """(trials, most clusters)."""
        return radii(self.batch.points, self.labels, self.centroids)

    @lazy
    def spacing(self) -> Spacing:
        return Spacing(*_spacing(self.centroids, self.radii, self.sizes))

    @lazy
    def widened(self) -> "Partition":
        """This partition with its radii widened by what rounding may hide in them and in the centroids."""
        epsilon = np.finfo(float).eps
        if self.batch.is_table:  # an embedding errs in the squares, by a share of the largest eigenvalue
            largest = self.batch.array.sum(axis=2).max(axis=1)
            wider = np.sqrt(self.radii**2 + 16 * self.batch.n * epsilon * largest[:, np.newaxis] + TINY)
        else:
            from_origin = np.nan_to_num(np.abs(self.centroids).sum(axis=2))
            wider = self.radii + 2 * (self.sizes - 1) * epsilon * from_origin + math.sqrt(TINY)
        other = Partition(self.batch, self.labels)
        vars(other).update(
            sizes=self.sizes, centroids=self.centroids, radii=np.where(self.sizes > 0, wider, 0.0)
        )
        return other

    def relabelled(self, labels: Labels) -> "Partition":
        """Return another partition of the same data, which need not search for σ again."""
        other = Partition(self.batch, labels)
        vars(other).update({name: value for name, value in vars(self).items() if name == "squared_smallest"})
        return other


@kernel
def _spacing(means: Floats, reach: Floats, sizes: Indices) -> Floats:
    extremes = np.empty((4, len(means)))
    for trial in range(len(means)):
        centres, r, n = means[trial], reach[trial], sizes[trial]
        least = ball_gap = in_radii = takeover = np.inf
        for j in range(len(n)):
            for i in range(len(n)):
                if i != j and n[i] and n[j]:
                    d = math.sqrt(distance_to(centres.T, i, centres[j]))
                    least, ball_gap = min(least, d), min(ball_gap, d - r[i] - r[j])
                    in_radii = min(in_radii, d / r[j] if d else 0.0)
                    takeover = min(takeover, d / (r[j] * (1 + math.sqrt(2 + n[j] / n[i]))) if d else 0.0)
        for place, value in enumerate((least, ball_gap, in_radii, takeover)):
            extremes[place, trial] = value  # assigning to a slice takes seconds to compile
    return extremes
