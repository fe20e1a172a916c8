"""Coordinates in which the bounds keep their digits, and the way back from a bound in them to a true one.

Each change shortens distances or keeps them, up to rounding. The root of a partition's cost is the length of
a projection of the data, so moving the points by a total length e changes it by at most e.
"""

import math
from dataclasses import dataclass

import numpy as np

from runner.clustering.geometry.problem import Points, Problem
from runner.kernels.compiling import Floats, Indices, kernel, step
from runner.kernels.lanes import WIDTH

EPSILON = float(np.finfo(float).eps)
MOST_ROTATED = 40
"""Points in more dimensions keep their axes."""


@dataclass(frozen=True)
class Frame:
    batch: Points
    """One data set: centred, on its principal axes, and scaled so that a point weighs and costs about 1."""
    exponent: int
    """A cost of 1 here is 4 ** exponent in the data."""
    error: float
    """The most by which rounding has moved the points, as the root of the weighted sum of squares."""
    stretch: float
    """The most by which the rotation lengthens a vector."""

    @classmethod
    def of(cls, batch: Problem, cost: float) -> "Frame":
        """batch: one set of points. cost: that of any partition of them."""
        dim, masses = batch.array.shape[1], batch.masses[0]
        of_lengths = math.frexp(math.sqrt(cost / masses.sum()))[1]
        of_weights = math.frexp(math.sqrt(masses.mean()))[1] - 1
        weights = np.ldexp(masses, -2 * of_weights)
        closed = np.ldexp(with_gaps_closed(batch, np.array([cost])).array[0], -of_lengths)
        centred = closed - np.average(closed, axis=1, weights=weights, keepdims=True)
        error, stretch = 2 * EPSILON * length(closed * np.sqrt(weights)), 1.0
        if dim <= MOST_ROTATED:
            rotation, turned = _principal_axes(centred)
            error += (dim + 2) * math.sqrt(dim) * EPSILON * length(centred * np.sqrt(weights))
            products = (rotation[:, np.newaxis] * rotation).sum(axis=2)
            stretch += length(products - np.eye(dim)) + dim**2 * EPSILON
            centred = turned
        here = Problem.of_points(centred.T, weights=None if batch.weights is None else weights)
        return cls(here, of_lengths + of_weights, error, stretch)

    @property
    def points(self) -> Floats:
        """(dim, n)."""
        return np.asarray(self.batch.array[0])

    @property
    def weights(self) -> Floats:
        return np.asarray(self.batch.masses[0])

    def scaled(self, cost: float) -> float:
        """Return about what a cost of the data is here."""
        return math.ldexp(cost, -2 * self.exponent)

    def proved(self, bound: float, moved: float = 0.0) -> float:
        """Return the bound on the data that follows from one on these points, or on some `moved` this far."""
        root = max(math.sqrt(max(bound, 0.0)) - self.error - moved, 0.0) / self.stretch
        return math.ldexp(root * root * (1 - 8 * EPSILON), 2 * self.exponent)


def length(array: Floats) -> float:
    """Return the root of the sum of squares, by a sum that is the same on every machine."""
    return math.sqrt(np.square(array).sum())


def neighbourly_order(points: Floats) -> Indices:
    """Order points (dim, n) as the leaves of a k-d tree, so that each run of eight lies close together."""
    order, parts = np.arange(points.shape[1]), [(0, points.shape[1])]
    while parts:
        start, end = parts.pop()
        if end - start > WIDTH:
            part = points[:, order[start:end]]
            order[start:end] = order[start:end][part[np.ptp(part, axis=1).argmax()].argsort(kind="stable")]
            middle = start + WIDTH * math.ceil((end - start) / (2 * WIDTH))
            parts += [(start, middle), (middle, end)]
    return order


def widest_gaps(batch: Problem, costs: Floats) -> Floats:
    """Return the widths past which a gap between two mates would alone cost more than `costs`."""
    return np.asarray(2 * np.sqrt(costs / batch.masses.min(axis=1)))


def longest_within(batch: Problem, costs: Floats) -> Floats:
    """Return the squared distances past which one pair of mates in a table would cost more than `costs`."""
    return np.asarray(2 * costs * batch.masses.sum(axis=1) / batch.masses.min(axis=1) ** 2)


def with_gaps_closed(batch: Problem, costs: Floats) -> Points:
    """Move points so that they span less, and the partitions cheaper than `costs` stay as they are."""
    trials = zip(batch.array, widest_gaps(batch, costs), strict=True)
    return Points(
        np.array([[_closed(axis, widest) for axis in each] for each, widest in trials]), batch.weights
    )


def _closed(values: Floats, widest: float) -> Floats:
    """Start an axis at 0, and cut its empty stretches down to `widest`. Each value is rounded twice."""
    ascending = np.sort(values)
    breaks = np.flatnonzero(np.diff(ascending) > 2 * widest)
    if not len(breaks):
        return np.asarray(values - ascending[0])
    firsts, lasts = ascending[np.append(0, breaks + 1)], ascending[np.append(breaks, -1)]
    starts = np.append(0.0, (lasts - firsts + widest)[:-1].cumsum())
    run = np.searchsorted(firsts, values, side="right") - 1
    return np.asarray(values - firsts[run] + starts[run])


@kernel
def _principal_axes(points: Floats) -> tuple[Floats, Floats]:
    """Return a rotation (dim, dim) to about the principal axes of centred points, and the turned points.

    Jacobi's method gives the same bits on every machine, which LAPACK does not.
    """
    dim, n = points.shape
    scatter, rotation, turned = np.zeros((dim, dim)), np.zeros((dim, dim)), np.zeros((dim, n))
    for a in range(dim):
        rotation[a, a] = 1.0
        for b in range(dim):
            for row in range(n):
                scatter[a, b] += points[a, row] * points[b, row]
    for _ in range(6):
        for a in range(dim):
            for b in range(a):
                if abs(scatter[a, b]) > 1e-9 * (scatter[a, a] + scatter[b, b]) > 0:
                    ratio = (scatter[b, b] - scatter[a, a]) / (2 * scatter[a, b])
                    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
                    _turn_rows(rotation, a, b, tangent)
                    _turn_rows(scatter, a, b, tangent)
                    _turn_rows(scatter.T, a, b, tangent)
    for a in range(dim):
        for b in range(dim):
            for row in range(n):
                turned[a, row] += rotation[a, b] * points[b, row]
    return rotation, turned


@step
def _turn_rows(matrix: Floats, a: int, b: int, tangent: float) -> None:
    cosine = 1 / math.sqrt(1 + tangent * tangent)
    for column in range(matrix.shape[1]):
        first, second = matrix[a, column], matrix[b, column]
        matrix[a, column] = cosine * (first - tangent * second)
        matrix[b, column] = cosine * (second + tangent * first)
