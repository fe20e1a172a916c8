"""Squared distances from eight points at a time.

Differences are taken before they are squared: the expanded form loses every digit far from the origin.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from runner.kernels.compiling import TIE, Floats, allocating, inline, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    largest,
    load,
    load_inside,
    lowest_bit,
    maximum,
    multiply_add,
    prefetch,
    repeat,
    store_inside,
    total,
)

_TILE = 2048
"""So many partial sums stay in the first cache while the axes stream past."""
_AXES = 8


class Data(NamedTuple):
    """A Problem as kernels take it. Its form and its weights are part of its type, so each case is compiled
    by itself, and unweighted points pay for neither.
    """

    array: Floats
    """Points (dim, n), or a table (n, n) of squared distances. A batch has a first axis of trials."""
    weights: Floats | None
    tabular: bool | None
    """True for a table, and None for points."""


@inline
def is_table(data: Data) -> bool:
    return data.tabular is not None


@allocating
def of_trial(data: Data, trial: int) -> Data:
    return Data(data.array[trial], weights_of(data.weights, trial), data.tabular)


def weights_of(weights: Floats | None, index: Any) -> Floats | None:
    """Return weights[index], or None, in a kernel."""


@overload(weights_of, jit_options={"forceinline": True})
def _choose_weights_of(weights, index):  # type: ignore[no-untyped-def]  # Numba compares signatures
    return (lambda weights, index: None) if weights == numba.none else lambda weights, index: weights[index]


@inline
def weight_at(weights: Floats | None, row: int) -> float:
    return 1.0 if weights is None else weights[row]


@inline
def weighed(values: Lanes, weights: Floats | None, start: int) -> Lanes:
    """Multiply the values of the eight rows from `start` on by their weights."""
    return values if weights is None else values * load(weights, start)


@inline
def distances_to(points: Floats, start: int, centre: Floats) -> Lanes:
    """Return the squared distances from points[:, start : start + 8] to a centre.

    points: (dim, n). centre: (dim,). Lanes past the last point are those of a point at the origin.
    """
    offset = load(points[0], start) - centre[0]
    squared = offset * offset
    if len(points) == 2:  # spares the plane an inner loop
        offset = load(points[1], start) - centre[1]
        return multiply_add(offset, offset, squared)
    for axis in range(1, len(points)):
        offset = load(points[axis], start) - centre[axis]
        squared = multiply_add(offset, offset, squared)
    return squared


@inline
def distances_from(data: Data, row: int, start: int) -> Lanes:
    """Return the squared distances from one row to the eight rows from `start` on."""
    if is_table(data):
        return load(data.array[row], start)
    return distances_to(data.array, start, data.array[:, row])


@inline
def distance_between(data: Data, row: int, other: int) -> float:
    """Return the squared distance between two rows."""
    if is_table(data):
        return float(data.array[row, other])
    return distance_to(data.array, other, data.array[:, row])


@step
def fill_distances(points: Floats, centres: Floats, squared: Floats) -> None:
    """Set squared (m, n padded to whole lanes) to `distances_to` each of centres (m, dim), bit for bit.

    It reads the points once, in long runs, which in many dimensions is several times as fast.
    """
    dim, n = points.shape
    whole, span = n - n % WIDTH, max(_TILE // len(centres) // WIDTH, 8) * WIDTH
    for first in range(0, whole, span):
        end = min(first + span, whole)
        for centre in range(len(centres)):
            for start in range(first, end, WIDTH):
                store_inside(squared[centre], start, repeat(0.0))
        for axis in range(0, dim - _AXES + 1, _AXES):
            for start in range(first, end, WIDTH):
                a, b, c, d = _four_axes(points, axis, start)
                e, f, g, h = _four_axes(points, axis + 4, start)
                for centre in range(len(centres)):
                    sums = _plus_four(load_inside(squared[centre], start), a, b, c, d, centres[centre], axis)
                    store_inside(
                        squared[centre], start, _plus_four(sums, e, f, g, h, centres[centre], axis + 4)
                    )
        for axis in range(dim - dim % _AXES, dim):
            for centre in range(len(centres)):
                own, at = squared[centre], centres[centre, axis]
                for start in range(first, end, WIDTH):
                    store_inside(
                        own,
                        start,
                        plus_square(load_inside(own, start), load_inside(points[axis], start) - at),
                    )
    if whole < n:
        for centre in range(len(centres)):
            store_inside(squared[centre], whole, distances_to(points, whole, centres[centre]))


@inline
def _four_axes(points: Floats, axis: int, start: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    for each in range(4):  # the CPU does not foresee the jump to the next axes
        prefetch(points[np.uint64(axis + each)], start + _AXES * points.shape[1])
    return (
        load_inside(points[np.uint64(axis)], start),
        load_inside(points[np.uint64(axis + 1)], start),
        load_inside(points[np.uint64(axis + 2)], start),
        load_inside(points[np.uint64(axis + 3)], start),
    )


@inline
def _plus_four(sums: Lanes, a: Lanes, b: Lanes, c: Lanes, d: Lanes, centre: Floats, axis: int) -> Lanes:
    sums = plus_square(plus_square(sums, a - centre[np.uint64(axis)]), b - centre[np.uint64(axis + 1)])
    return plus_square(plus_square(sums, c - centre[np.uint64(axis + 2)]), d - centre[np.uint64(axis + 3)])


@inline
def plus_square(total: Lanes, offset: Lanes) -> Lanes:
    return multiply_add(offset, offset, total)


@inline
def distance_to(points: Floats, row: int, centre: Floats) -> float:
    """Return the squared distance from one of the points (dim, n) to a centre (dim,)."""
    squared = 0.0
    for axis in range(len(points)):
        offset = points[axis, row] - centre[axis]
        squared += offset * offset
    return squared


@inline
def nearest_to(points: Floats, centre: Floats) -> int:
    """Return the nearest of the points (dim, n), or −1 if no distance is finite. Ties go to the lowest."""
    nearest, least = -1, np.inf
    for row in range(points.shape[1]):
        squared = distance_to(points, row, centre)
        if squared < least * (1 - TIE):
            nearest, least = row, squared
    return nearest


@step
def farthest(squared: Floats) -> int:
    """Return the first index whose entry ties with the largest. No entry is negative."""
    most = repeat(0.0)
    for start in range(0, len(squared), WIDTH):
        most = maximum(most, load(squared, start))
    enough = largest(most) * (1 - TIE)
    for start in range(0, len(squared), WIDTH):
        found = bits(load(squared, start) >= enough)
        if found:
            return int(start + lowest_bit(found))
    return 0


@step
def weighted_sum(values: Floats, weights: Floats | None) -> float:
    sums = repeat(0.0)
    for start in range(0, len(values), WIDTH):
        sums += weighed(load(values, start), weights, start)
    return float(total(sums))
