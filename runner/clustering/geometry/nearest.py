"""The nearest centre of eight points at a time. Distances within rounding tie, and go to the lowest."""

import numpy as np

from runner.clustering.geometry.distances import plus_square
from runner.kernels.compiling import TIE, Floats, Indices, Labels, inline
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    load,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    repeat,
    store,
    where,
)

CAUTION = 1 - 1e-8
"""Shortens a lead by far more than ties and rounding can."""
BEYOND_TIES = 1 + 1e-4
"""A centre so much farther than the nearest is in no chain of ties with it."""


@inline
def assign(points: Floats, centres: Floats, labels: Labels) -> None:
    """Label each of the points (dim, n) by the nearest of the centres (k, dim)."""
    for start in range(0, len(labels), WIDTH):
        store(labels, start, two_nearest(points, start, centres, None)[0])


@inline
def lead(least: Lanes, second: Lanes) -> Lanes:
    """Return at most √second − √least: how much farther the second centre is, given the squared distances.

    That is at least (second − least)/√(2(second + least)), and nearly so where it is small. Halving a
    number's bits gives 1/√ to within 3.5% (Lomont, 2003), much faster than a root.
    """
    inverse_root = reinterpret(0x5FE6EB50C7B537A9 - (reinterpret(second + least) >> 1))
    return (second * CAUTION - least) * inverse_root * 0.68


@inline
def two_nearest(
    points: Floats, start: int, centres: Floats, among: Indices | None
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the nearest centre, its squared distance and the next one. What is unused is not compiled.

    among: the numbers of the centres that count, ascending, or None for all.
    """
    found = repeat(0), repeat(np.inf), repeat(np.inf)
    count = len(centres) if among is None else len(among)
    if len(points) == 2:  # the plane's points stay in registers
        x, y = load(points[0], start), load(points[1], start)
        for place in range(count):
            cluster = _number(among, place)
            across, up = x - centres[cluster, 0], y - centres[cluster, 1]
            found = compared(found, cluster, multiply_add(up, up, across * across))
        return found
    for place in range(0, count, 4):  # four centres share each load, and their sums overlap
        first, second = _number(among, place), _number(among, min(place + 1, count - 1))
        third, fourth = _number(among, min(place + 2, count - 1)), _number(among, min(place + 3, count - 1))
        a = b = c = d = repeat(0.0)
        for axis in range(len(points)):
            x = load(points[axis], start)
            a, b = plus_square(a, x - centres[first, axis]), plus_square(b, x - centres[second, axis])
            c, d = plus_square(c, x - centres[third, axis]), plus_square(d, x - centres[fourth, axis])
        found = compared(found, first, a)
        if second > first:
            found = compared(found, second, b)
        if third > second:
            found = compared(found, third, c)
        if fourth > third:
            found = compared(found, fourth, d)
    return found


@inline
def _number(among: Indices | None, place: int) -> np.uint64:
    """Numba tests a signed index for counting from the end, and an unsigned one not."""
    return np.uint64(place if among is None else among[np.uint64(place)])


@inline
def compared(
    found: tuple[Lanes, Lanes, Lanes], cluster: np.uint64, squared: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    nearest, least, second = found
    nearest = where(squared * (1 + TIE) < least, cluster, nearest)
    return nearest, minimum(squared, least), minimum(maximum(squared, least), second)
