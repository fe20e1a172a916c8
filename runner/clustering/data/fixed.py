"""Data that are the same in every trial."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from runner.clustering.batch import NOISE, Batch, Source
from runner.clustering.compiling import Floats, Labels
from runner.clustering.randomness import Draws
from runner.core.errors import InfeasibleError, counted

_EXTENTS = (1e-50, 1e50)
"""Within these, squared distances neither underflow nor overflow under any transform."""


@dataclass(frozen=True, eq=False)
class FixedData:
    """Points (n, dim), or with `is_table` plain distances (n, n), and their labels if they have any."""

    values: Floats
    is_table: bool
    labels: Labels | None

    def source(self, k: int) -> Source:
        """Describe these data for methods that look for k clusters."""
        if self._distinct < k:
            raise InfeasibleError(
                f"k={k}, and the data have only {counted(self._distinct, 'distinct point')}"
            )
        if self._distinct > 1 and not _EXTENTS[0] <= self._extent <= _EXTENTS[1]:
            raise InfeasibleError(f"the data span {self._extent:g}; rescale them to between 1e-50 and 1e50")
        n, dim = self.values.shape
        return Source(n, k, dim, self.sizes, self._draw, self.is_table, ball_gap=self._ball_gap)

    @functools.cached_property
    def sizes(self) -> tuple[int, ...] | None:
        return None if self.labels is None else tuple(np.bincount(self.labels[self.labels != NOISE]).tolist())

    def _draw(self, draws: Draws) -> tuple[Batch, Labels]:
        labels = np.full(len(self.values), NOISE, np.int32) if self.labels is None else self.labels
        return Batch.of_points(self._near_origin, len(draws)), np.tile(labels, (len(draws), 1))

    @functools.cached_property
    def _near_origin(self) -> Floats:
        """The points, moved by the first of them if they are so far out that a mean would lose digits.

        The subtraction is exact for such points, so no distance changes.
        """
        far = np.abs(self.values[0]) > 100 * np.ptp(self.values, axis=0)
        return np.asfortranarray(self.values - np.where(far, self.values[0], 0.0))

    @functools.cached_property
    def _extent(self) -> float:
        return float(np.ptp(self.values, axis=0).max())

    @functools.cached_property
    def _distinct(self) -> int:
        return len(np.unique(self.values, axis=0))

    @functools.cached_property
    def _ball_gap(self) -> float:
        if self.is_table or self.sizes is None or len(self.sizes) < 2:
            return math.nan
        clusters = [self._near_origin[self.labels == label] for label in range(len(self.sizes))]
        centroids = np.array([cluster.mean(axis=0) for cluster in clusters])
        radius = max(np.linalg.norm(cluster - cluster.mean(axis=0), axis=1).max() for cluster in clusters)
        nearest = min(
            np.linalg.norm(centroids[:label] - centroids[label], axis=1).min()
            for label in range(1, len(clusters))
        )
        return float(nearest / radius - 2) if radius else math.nan
