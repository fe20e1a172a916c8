"""A batch of data sets of one shape, and the description of where such batches come from."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from runner.clustering.compiling import Floats, Indices, Labels
from runner.clustering.randomness import Draws

NOISE = -1
"""The true label of a point that belongs to no cluster."""

MAX_POINTS = 100_000_000
MAX_COORDINATES = 1_000_000_000
"""The most numbers, n × dim, in one data set."""


@dataclass(frozen=True)
class Batch:
    """One data set for each trial. Kernels read the array and never write to it.

    array: points (trials, dim, n), or with `is_table` squared distances (trials, n, n). It is contiguous
    along the points, so that loops over them are vector code.
    """

    array: Floats
    is_table: bool = False

    @classmethod
    def of_points(cls, points: Floats, trials: int = 1) -> "Batch":
        """Return a batch that holds the same points (n, dim) for every trial."""
        return cls(np.repeat(np.asarray(points, np.float64).T[np.newaxis], trials, axis=0))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, trials: slice | Indices) -> "Batch":
        return Batch(np.ascontiguousarray(self.array[trials]), self.is_table)

    @property
    def n(self) -> int:
        return int(self.array.shape[2])

    @property
    def points(self) -> Floats:
        """The data as points (trials, dim, n)."""
        return self.array


@dataclass(frozen=True, slots=True)
class Source:
    """What a data method returns: all that is known of its data sets before one is drawn."""

    n: int
    """The number of rows, noise included."""
    k: int
    """The number of clusters that methods look for."""
    dim: int
    sizes: tuple[int, ...] | None
    """The sizes of the true clusters, or None if the data have no labels."""
    draw: Callable[[Draws], tuple[Batch, Labels]]
    """Returns a batch and its true labels (trials, n), which are all NOISE if there are none."""
    is_table: bool = False
    ball_gap: float = math.nan
    """A gap between the clusters' balls that every data set has, in units of the largest radius."""

    @property
    def noise(self) -> int:
        return 0 if self.sizes is None else self.n - sum(self.sizes)
