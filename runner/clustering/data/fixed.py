"""Data that are the same in every trial."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from runner.clustering.data.scaling import checked, standardised
from runner.clustering.geometry.gaps import squared_smallest
from runner.clustering.geometry.problem import NOISE, Points, Problem, Source, check_table_size
from runner.clustering.partitions.cost import centroids
from runner.clustering.seeding.seeds import assigned
from runner.clustering.separation.criteria import residual, variational
from runner.clustering.separation.partition import Partition
from runner.core.errors import InfeasibleError, counted
from runner.kernels.compiling import TIE, Floats, Labels
from runner.kernels.randomness import Draws

_EXTENTS = (1e-50, 1e50)
"""Within these, squared distances neither underflow nor overflow under any transform."""
_NOT_ZERO = 1e-318
"""Stands for the square of a positive distance that underflows, so that its rows are not taken for twins."""
_MOST_WORK = 2e10
"""Past this n² × dim, finding the nearest pairs could hold up a plan, so the ratios stay unknown."""


@dataclass(frozen=True, eq=False)
class FixedData:
    """Points (n, dim), or with `is_table` plain distances (n, n), with any labels, weights and names."""

    values: Floats
    is_table: bool
    labels: Labels | None
    weights: Floats | None = None
    columns: tuple[str, ...] | None = None

    def standardised(self, method: str | None) -> "FixedData":
        if method is None:
            return self
        if method not in self._scaled:
            self._scaled[method] = replace(
                self, values=standardised(self.values.T, checked(method, self.is_table), self.weights).T
            )
        return self._scaled[method]

    @functools.cached_property
    def _scaled(self) -> dict[str, "FixedData"]:
        return {}

    def source(self, k: int) -> Source:
        """Describe these data for methods that look for k clusters."""
        n, dim = self.values.shape
        source = Source(
            n,
            k,
            dim,
            self.sizes,
            self._draw,
            self.is_table,
            is_constant=True,
            is_weighted=self.weights is not None,
        )
        if self.is_table:
            check_table_size(source)
        if self._distinct < k:
            raise InfeasibleError(
                f"k={k}, and the data have only {counted(self._distinct, 'distinct point')}"
            )
        if self._distinct > 1 and not _EXTENTS[0] <= self._extent <= _EXTENTS[1]:
            raise InfeasibleError(f"the data span {self._extent:g}; rescale them to between 1e-50 and 1e50")
        ball_gap, variational_ratio, residual_ratio = self._separation
        return replace(
            source,
            ball_gap=ball_gap,
            variational_ratio=variational_ratio,
            residual_ratio=residual_ratio,
            strays=self._strays,
        )

    @functools.cached_property
    def sizes(self) -> tuple[int, ...] | None:
        return None if self.labels is None else tuple(np.bincount(self.labels[self.labels != NOISE]).tolist())

    def _draw(self, draws: Draws) -> tuple[Problem, Labels]:
        return _repeated(self, len(draws))

    def batch(self, trials: int) -> Problem:
        if self.is_table:
            squared = np.square(self.values, dtype=np.float64)
            np.maximum(squared, _NOT_ZERO, out=squared, where=self.values > 0)
            return Problem.of_table(squared, trials, self.weights)
        return replace(Points.near_origin(self.values, trials, self.weights), columns=self.columns)

    @functools.cached_property
    def _extent(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.ptp(self.values, axis=0).max())

    @functools.cached_property
    def _distinct(self) -> int:
        """Count the distinct points. In a table, rows that a chain of zero distances joins are one."""
        if self.is_table:
            from scipy.sparse.csgraph import connected_components  # slow to load

            return int(connected_components(self.values == 0, directed=False)[0])
        return len(np.unique(self.values, axis=0))

    @functools.cached_property
    def _strays(self) -> int:
        if self.labels is None or self.is_table or NOISE in self.labels:
            return 0
        batch = self.batch(1)
        points = batch.points
        means = centroids(points, self.labels[np.newaxis].astype(np.int32), batch.weights)
        own, least = (
            np.square(points[0].T - means[0, labels]).sum(axis=1)
            for labels in (self.labels, assigned(points, means)[0])
        )
        return int(np.count_nonzero(least < own * (1 - TIE)))

    @functools.cached_property
    def _separation(self) -> tuple[float, float, float]:
        """The ball gap, the variational ratio and the residual ratio of the labels, or NaN."""
        if (
            self.labels is None
            or len(self.sizes or ()) < 2
            or NOISE in self.labels
            or self.weights is not None
        ):
            return math.nan, math.nan, math.nan
        true = Partition(self.batch(1), self.labels[np.newaxis].astype(np.int32))
        ball_gap = math.nan
        if not self.is_table and (radius := true.radii.max()):
            nearest = math.sqrt(squared_smallest(Problem.of_points(true.centroids[0]))[0])
            ball_gap = float(nearest / radius - 2)
        if not self.is_table and len(self.values) * self.values.size > _MOST_WORK:
            return ball_gap, math.nan, math.nan
        return ball_gap, float(variational(true).ratio[0]), float(residual(true).ratio[0])


@functools.lru_cache(maxsize=4)
def _repeated(data: FixedData, trials: int) -> tuple[Problem, Labels]:
    """Return the data once for each trial. Batches of one size share the copies, and a table's embedding."""
    labels = np.full(len(data.values), NOISE, np.int32) if data.labels is None else data.labels
    return replace(data.batch(trials), is_reused=True), np.tile(labels, (trials, 1))
