"""What methods work on: points or tables, with their weights, and the description of where they come from."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from runner.clustering.geometry.distances import Data
from runner.clustering.geometry.sketch import Sketch, sketch_of
from runner.clustering.geometry.tables import ROUNDING_SHIFT, are_euclidean, embed, squared_distances
from runner.clustering.lazy import lazy
from runner.core.errors import IncompatibleError, InfeasibleError
from runner.kernels.compiling import Floats, Indices, Labels, kernel
from runner.kernels.lanes import prefetch
from runner.kernels.randomness import Draws

NOISE = -1
"""The true label of a point that belongs to no cluster."""

NOT_EUCLIDEAN = (
    "a table that is not known to be Euclidean. "
    "With `embed: lingoes` it gets points whose squared distances are all longer by one constant"
)

MAX_POINTS = 100_000_000
MAX_COORDINATES = 1_000_000_000
"""The most numbers, n × dim, in one data set."""
MAX_TABLE_ROWS = 5_000
"""The most rows for a method that needs every distance at once. One such table takes 200 MB."""


@dataclass(frozen=True)
class Problem:
    """One data set for each trial of a batch, as `Points` or as a `Table`. Kernels never write to it."""

    array: Floats
    """It is contiguous along the rows, so that loops over them are vector code."""
    weights: Floats | None = None
    """(trials, n), all positive. A weight of w counts as w coincident points that stay together."""
    _: KW_ONLY
    embeds: bool = False
    """Whether the user has asked that a table be shifted as far as it takes to embed it."""
    is_reused: bool = False
    """Whether later seeds get this very batch, so that what is derived from it is paid for once."""

    is_table: ClassVar[bool]

    @staticmethod
    def of_points(points: Floats, trials: int = 1, weights: Floats | None = None) -> "Points":
        """Return a batch that holds the same points (n, dim) for every trial."""
        return Points(_each_trial(np.transpose(points), trials), _each_trial(weights, trials))

    @staticmethod
    def of_table(squared: Floats, trials: int = 1, weights: Floats | None = None) -> "Table":
        """Return a batch that holds the same table (n, n) of squared distances for every trial."""
        return Table(_each_trial(squared, trials), _each_trial(weights, trials))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, trials: slice | Indices) -> Self:
        weights = None if self.weights is None else np.ascontiguousarray(self.weights[trials])
        return replace(self, array=np.ascontiguousarray(self.array[trials]), weights=weights, is_reused=False)

    @property
    def n(self) -> int:
        return int(self.array.shape[2])

    @property
    def data(self) -> Data:
        return Data(self.array, self.weights, self.is_table or None)

    @property
    def first(self) -> Data:
        """The first trial's data, for kernels that work on one data set."""
        return Data(self.array[0], None if self.weights is None else self.weights[0], self.is_table or None)

    @property
    def masses(self) -> Floats:
        """The weights (trials, n), or ones."""
        return np.ones((len(self), self.n)) if self.weights is None else self.weights

    @property
    def points(self) -> Floats:
        """The data as points (trials, dim, n), for our own code, which does not mind where they lie."""
        return self.array

    @property
    def table(self) -> Floats:
        """The data as squared distances (trials, n, n)."""
        return self.array

    def in_place(self, points: Floats) -> Floats:
        """Return some of `points`, or centres among them (..., dim), in the user's own coordinates."""
        return points

    def from_place(self, coordinates: Floats) -> Floats:
        """Undo `in_place`."""
        return coordinates

    @property
    def coordinates(self) -> Floats:
        """The points (trials, dim, n) where the user put them."""
        return self.in_place(self.points.transpose(0, 2, 1)).transpose(0, 2, 1)

    @lazy
    def embeddable(self) -> "Problem":
        """The same data with `embeds`. Those that are reused keep it, and so are embedded only once."""
        return replace(self, embeds=True)

    @lazy
    def sketch(self) -> Sketch:
        return sketch_of(self.points)

    def permuted(self, rows: Indices) -> Self:
        """Return the data sets made of these rows (trials, any number), in this order."""
        array = np.take_along_axis(self.array, rows[:, np.newaxis, :], axis=2)
        if self.is_table:
            array = np.take_along_axis(array, rows[:, :, np.newaxis], axis=1)
        weights = (
            None if self.weights is None else np.ascontiguousarray(np.take_along_axis(self.weights, rows, 1))
        )
        return replace(self, array=np.ascontiguousarray(array), weights=weights, is_reused=False)

    def changed_to(self, changed: "Problem") -> "Problem":
        """Return the changed data with all that a change of the distances leaves as it was."""
        return self if changed is self else replace(changed, weights=self.weights, embeds=self.embeds)


@dataclass(frozen=True, kw_only=True)
class Points(Problem):
    """array: (trials, dim, n)."""

    origin: Floats | None = None
    """(dim,): what was subtracted from the user's coordinates."""
    columns: tuple[str, ...] | None = None
    """The user's names for the axes."""

    is_table = False

    @staticmethod
    def near_origin(points: Floats, trials: int = 1, weights: Floats | None = None) -> "Points":
        """Do as `of_points`, less the first point on each axis that is so far out that a mean would lose
        digits. The subtraction is exact for such points, so no distance changes, and it can be undone.
        """
        batch = Problem.of_points(points, trials, weights)
        first = batch.array[0, :, 0]
        origin = np.where(np.abs(first) > 100 * np.ptp(batch.array[0], axis=1), first, 0.0)
        if not origin.any():
            return batch
        return replace(batch, array=batch.array - origin[:, np.newaxis], origin=origin)

    @lazy
    def table(self) -> Floats:
        return squared_distances(self.array)

    def in_place(self, points: Floats) -> Floats:
        return points if self.origin is None else points + self.origin

    def from_place(self, coordinates: Floats) -> Floats:
        return coordinates if self.origin is None else coordinates - self.origin

    def changed_to(self, changed: Problem) -> Problem:
        changed = super().changed_to(changed)
        if (
            changed is not self
            and isinstance(changed, Points)
            and changed.array.shape[1] == self.array.shape[1]
        ):
            origin = self.origin if changed.origin is None else changed.origin
            return replace(changed, origin=origin, columns=self.columns)
        return changed


class Table(Problem):
    """array: squared distances (trials, n, n)."""

    is_table = True

    @property
    def points(self) -> Floats:
        return self.embedded.array

    @lazy
    def embedded(self) -> Points:
        """Points with dim = n. Their distances are the table's, unless the user has asked for the shift."""
        points, shifts = embed(self.array)
        # Twice the limit, so that a table which has passed `are_euclidean` cannot fail here.
        if not self.embeds and (shifts > 2 * ROUNDING_SHIFT * self.array.max(axis=(1, 2))).any():
            raise IncompatibleError(f"a method needs points, and the data are {NOT_EUCLIDEAN}")
        return Points(points, self.weights, embeds=self.embeds, is_reused=self.is_reused)

    @lazy
    def is_euclidean(self) -> bool:
        return bool(are_euclidean(self.array).all())


def _each_trial(values: Any, trials: int) -> Any:
    if values is None:
        return None
    copies = np.empty((trials, *np.shape(values)))
    copies[:] = values
    return copies


@kernel
def permuted_rows(points: Floats, order: Indices) -> Floats:
    """Return points (trials, dim, n) as (trials, n, dim), with each trial's rows in its order."""
    trials, dim, n = points.shape
    rows = np.empty((trials, n, dim))
    for trial in range(trials):
        for axis in range(dim):
            source, target, places = points[trial, axis], rows[trial, :, axis], order[trial]
            for row in range(n):
                prefetch(source, dim * n + row)  # the next trial's, since the CPU cannot foresee a shuffle
                target[row] = source[np.uint64(places[row])]
    return rows


def unpermuted(labels: Labels, rows: Indices) -> Labels:
    """Return the labels of `batch.permuted(rows)` in the order of `batch`."""
    restored = np.empty_like(labels)
    np.put_along_axis(restored, rows, labels, axis=1)
    return restored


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
    draw: Callable[[Draws], tuple[Problem, Labels]]
    """Returns a batch and its true labels (trials, n), which are all NOISE if there are none."""
    is_table: bool = False
    ball_gap: float = math.nan
    """A gap between the clusters' balls that every data set has, in units of the largest radius."""
    variational_ratio: float = math.nan
    """A ratio g/√(2Q) that the true partition of every data set has."""
    residual_ratio: float = math.nan
    """A residual ratio that the true partition of every data set has."""
    sizes_vary: bool = False
    """Whether `sizes` are only those of one data set."""
    is_constant: bool = False
    """Whether every seed draws the same data set, up to the order of its rows and a rigid motion."""
    strays: int = 0
    """How many points are known to lie nearer to another cluster's true centroid than to their own."""
    is_weighted: bool = False
    is_euclidean: bool = False
    """Whether every table that it draws is known to hold the distances of points."""
    embeds: bool = False
    """As for a Problem."""

    @property
    def noise(self) -> int:
        return 0 if self.sizes is None else self.n - sum(self.sizes)

    def mapped(self, change: Callable[[Problem], Problem]) -> "Source":
        """Return a source that changes each batch as it is drawn. The caller corrects what is known of it."""

        def draw(draws: Draws) -> tuple[Problem, Labels]:
            batch, labels = self.draw(draws)
            return change(batch), labels

        return replace(self, draw=draw)


def check_table_size(source: Source, **_: object) -> None:
    """Refuse data whose table would be too large. This is the `check` of methods that need one."""
    if source.n > MAX_TABLE_ROWS:
        raise InfeasibleError(
            f"n={source.n} is more than the {MAX_TABLE_ROWS:,} rows that a table of distances may have"
        )
