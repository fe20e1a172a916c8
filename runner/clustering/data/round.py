"""Round clusters of radius 1, drawn and placed in one kernel. Most sweeps spend their time here."""

import math

import numpy as np

from runner.clustering.compiling import Floats, Indices, kernel, step
from runner.clustering.distances import distances_to
from runner.clustering.lanes import (
    WIDTH,
    largest,
    load,
    maximum,
    multiply_add,
    positions,
    repeat,
    sqrt,
    store,
    total,
    where,
)
from runner.clustering.randomness import Address, fill_disc, fill_normal


@kernel
def round_clusters(address: Address, seeds: Indices, uniform: bool, ends: Indices, centres: Floats) -> Floats:
    """Return points (trials, dim, n) in clusters of radius 1 about centres (k, dim).

    The clusters are `uniform` in a ball or else normal, and their rows stop at `ends`.
    """
    n, dim = ends[-1], centres.shape[1]
    points = np.empty((len(seeds), dim, n))
    spare = np.empty((2, n))
    centroids, scales = np.empty_like(centres), np.empty(len(ends))
    for trial in range(len(seeds)):
        if uniform and dim == 2:
            fill_disc(points[trial], address, seeds[trial])
        else:
            _fill_normal_rows(points[trial], address, seeds[trial], 0)
            if uniform:
                _fill_normal_rows(spare, address, seeds[trial], dim)
                _project_into_ball(points[trial], spare)
        place(points[trial], ends, centres, centroids, scales)
    return points


@step
def _fill_normal_rows(rows: Floats, address: Address, seed: int, first_row: int) -> None:
    counters = (rows.shape[1] + 3) // 4 + WIDTH
    for row in range(len(rows)):
        fill_normal(rows[row], address, seed, (first_row + row) * counters)


@step
def _project_into_ball(points: Floats, spare: Floats) -> None:
    """Make normal points uniform in the ball: a sphere in dim + 2 dimensions projects onto it evenly."""
    for start in range(0, points.shape[1], WIDTH):
        x, y = load(spare[0], start), load(spare[1], start)
        squared = multiply_add(x, x, y * y)
        for axis in range(len(points)):
            x = load(points[axis], start)
            squared = multiply_add(x, x, squared)
        scale = 1.0 / sqrt(squared)
        for axis in range(len(points)):
            store(points[axis], start, load(points[axis], start) * scale)


@step
def place(points: Floats, ends: Indices, centres: Floats, centroids: Floats, scales: Floats) -> None:
    """Move each cluster's centroid to its centre and scale its radius to 1.

    points: (dim, n), in runs that stop at `ends`. centroids (k, dim) and scales (k,) are scratch. Each pass
    covers every cluster before the next begins, so that their divisions and roots overlap.
    """
    for cluster in range(len(ends)):
        first, end = ends[cluster - 1] if cluster else 0, ends[cluster]
        for axis in range(len(points)):
            sums = repeat(0.0)
            for start in range(first, end, WIDTH):
                sums += load(points[axis, :end], start)
            centroids[cluster, axis] = total(sums) / (end - first)
    for cluster in range(len(ends)):
        first, end = ends[cluster - 1] if cluster else 0, ends[cluster]
        most = repeat(0.0)
        for start in range(first, end, WIDTH):
            squared = distances_to(points, start, centroids[cluster])
            most = maximum(most, where(positions(start) < end, squared, 0.0))
        scales[cluster] = 1 / math.sqrt(largest(most)) if end - first > 1 else 0.0
    for axis in range(len(points)):
        for cluster in range(len(ends)):
            row = points[axis, : ends[cluster]]
            centroid, scale, centre = centroids[cluster, axis], scales[cluster], centres[cluster, axis]
            for start in range(ends[cluster - 1] if cluster else 0, len(row), WIDTH):
                store(row, start, multiply_add(load(row, start) - centroid, scale, centre))
