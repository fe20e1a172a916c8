"""Lloyd's iteration in which the points farthest from their centres do not move them."""

import numpy as np

from runner.clustering.geometry.distances import distance_to, farthest
from runner.clustering.geometry.nearest import assign
from runner.clustering.partitions.cost import DECLINED, move_to_means, sum_clusters
from runner.kernels.compiling import TIE, Flags, Floats, Indices, Labels, kernel, step
from runner.kernels.selecting import nth_largest

_TRIMMED = -1
_MOST_ITERATIONS = 10_000
"""Ends a cycle that rounding could cause. Each true step lowers the trimmed cost."""


@step
def mark_largest(squared: Floats, count: int, marked: Flags, scratch: Floats) -> None:
    """Mark the `count` largest entries, but never a zero. Ties go to the lowest index."""
    cut, tying = nth_largest(squared, count, scratch) if count else np.inf, 0
    for row in range(len(squared)):
        marked[row] = (squared[row] >= cut * (1 - TIE)) & (squared[row] > 0)
        tying += marked[row]
    if tying <= count:
        return
    for row in range(len(squared)):
        marked[row] = squared[row] > cut * (1 + TIE)
        count -= marked[row]
    for row in range(len(squared)):
        if count > 0 and not marked[row] and squared[row] >= cut * (1 - TIE) and squared[row] > 0:
            marked[row], count = True, count - 1


@kernel
def iterate_trimmed(points: Floats, centres: Floats, count: int) -> tuple[Labels, Indices]:
    """Iterate on points (trials, dim, n) from centres (trials, k, dim), which it moves, until labels repeat.

    Each update leaves out the `count` points farthest from their centres. They are still labelled, with
    the nearest centre, so that the answer is a partition of all the points. The passes over them are
    returned too.
    """
    trials, dim, n = points.shape
    labels, kept, previous = np.empty((trials, n), np.int32), np.empty(n, np.int32), np.empty(n, np.int32)
    sums, sizes = np.empty((centres.shape[1], dim)), np.empty(centres.shape[1], np.int64)
    squared, scratch, trimmed = np.empty(n), np.empty(n), np.empty(n, np.bool_)
    passes = np.zeros(trials, np.int64)
    for trial in range(trials):
        data, means, own = points[trial], centres[trial], labels[trial]
        if np.isnan(means[0, 0]):
            own[:] = DECLINED
            continue
        previous[:] = _TRIMMED
        for _ in range(_MOST_ITERATIONS):
            assign(data, means, own)
            for row in range(n):
                squared[row] = distance_to(data, row, means[own[row]])
            passes[trial] += 1
            mark_largest(squared, count, trimmed, scratch)
            for row in range(n):
                kept[row] = _TRIMMED if trimmed[row] else own[row]
            _update(data, means, own, kept, squared, sums, sizes)
            if (kept == previous).all():
                break
            kept, previous = previous, kept
    return labels, passes


@step
def _update(
    points: Floats,
    centres: Floats,
    labels: Labels,
    kept: Labels,
    squared: Floats,
    sums: Floats,
    sizes: Indices,
) -> None:
    """Move each centre to the mean of its kept points, once every cluster has one."""
    sum_clusters(points, kept, sums, sizes)
    for cluster in range(len(sizes)):
        row = _spare_row(kept, sizes, squared) if sizes[cluster] == 0 else -1
        if row >= 0:
            labels[row] = kept[row] = cluster
            sum_clusters(points, kept, sums, sizes)
    move_to_means(centres, sums, sizes)


@step
def _spare_row(kept: Labels, sizes: Indices, squared: Floats) -> int:
    """Return the farthest kept row that its cluster can spare, else the farthest trimmed one, else −1."""
    spare, most = -1, 0.0
    for row in range(len(kept)):
        if kept[row] != _TRIMMED:
            if sizes[kept[row]] == 1:
                squared[row] = 0.0
            elif squared[row] * (1 - TIE) > most:
                spare, most = row, squared[row]
    if spare >= 0:
        return spare
    row = farthest(squared)
    return row if squared[row] > 0 else -1
