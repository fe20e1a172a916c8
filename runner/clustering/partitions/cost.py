"""A partition's centroids and k-means cost.

Labels are (trials, n), numbered from 0. A negative label is in no cluster: a true label of noise, or the
mark that fills the row of a trial with no answer.
"""

import numpy as np

from runner.clustering.geometry.distances import Data, of_trial, plus_square, weighed, weight_at
from runner.clustering.geometry.problem import Points, Problem
from runner.kernels.compiling import Flags, Floats, Indices, Labels, inline, kernel, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    load,
    load_columns,
    load_inside,
    maximum,
    positions,
    repeat,
    store_inside,
    total,
    where,
)

DECLINED = -1
"""The algorithm's considered reply is that it has no partition for these data."""
OUT_OF_BUDGET = -2
"""A solver stopped before it knew the answer."""

_EVERY_LANE = 2**WIDTH - 1
_AXES = 16
"""A pass over the rows covers so many axes. Each lies in a page of its own, and the CPU keeps few at hand."""


def cost(batch: Problem, labels: Labels) -> Floats:
    """Return each trial's Q = Σ_C (1/W_C) Σ_{i<l in C} w_i w_l d²(i, l), where W_C is a cluster's weight.

    On points that is the k-means cost.
    """
    if batch.is_table:
        return excess_cost(batch.data, labels, np.zeros(len(batch)))
    means = centroids(batch.points, labels, batch.weights)
    costs = _cost(batch.data, labels, means)
    far_out = _far_out(
        means, costs, float(batch.n if batch.weights is None else batch.weights.sum(axis=1).max())
    )
    if far_out.any():
        far, own = batch[np.flatnonzero(far_out)], labels[far_out]
        offsets = Points(offsets_in_clusters(far.points, own), far.weights)
        costs[far_out] = _cost(offsets.data, own, centroids(offsets.points, own, offsets.weights))
    return costs


@kernel
def _far_out(means: Floats, costs: Floats, weight: float) -> Flags:
    """Tell where a centroid lies so far from the origin that its rounding would show in the cost."""
    far_out = np.zeros(len(costs), np.bool_)
    for trial in range(len(costs)):
        for coordinate in means[trial].flat:
            far_out[trial] |= weight * coordinate**2 > 1e16 * costs[trial]
    return far_out


@kernel
def offsets_in_clusters(points: Floats, labels: Labels) -> Floats:
    """Return the points (trials, dim, n), each less the first point of its cluster. Noise becomes 0."""
    offsets, firsts = np.zeros_like(points), np.empty(label_count(labels.reshape(-1)), np.int64)
    for trial in range(len(points)):
        firsts[:] = -1
        for row, label in enumerate(labels[trial]):
            if label >= 0:
                if firsts[label] < 0:
                    firsts[label] = row
                for axis in range(points.shape[1]):
                    offsets[trial, axis, row] = points[trial, axis, row] - points[trial, axis, firsts[label]]
    return offsets


def centroids(points: Floats, labels: Labels, weights: Floats | None = None) -> Floats:
    """Return the centroids (trials, most clusters, dim). Those of labels that a trial lacks are NaN."""
    return _centroids(points, labels, weights, max(label_count(labels.reshape(-1)), 1))


@kernel
def label_count(labels: Labels) -> int:
    """Return the largest of a row of labels, plus one."""
    most = np.int32(0)
    for row in range(len(labels)):
        most = max(most, labels[row])
    return int(np.int64(most) + 1)


@inline
def run_end(labels: Labels, start: int) -> int:
    """Return where the eights from `start` on stop being in one cluster. Generated data have long runs."""
    label, end = labels[np.uint64(start)], start
    while label >= 0 and end + WIDTH <= len(labels) and bits(load(labels, end) == label) == _EVERY_LANE:
        end += WIDTH
    return end


@inline
def sum_clusters(points: Floats, labels: Labels, sums: Floats, sizes: Indices) -> None:
    """Set each cluster's sum of points (k, dim) and its size (k,)."""
    for cluster in range(len(sizes)):
        sizes[cluster] = 0
        for axis in range(len(points)):
            sums[cluster, axis] = 0.0
    for first in range(0, len(points), _AXES):
        part, own, start, counts = points[first : first + _AXES], sums[:, first:], 0, first == 0
        while start < len(labels):
            end = run_end(labels, start)
            if end > start:
                label = np.uint64(labels[start])
                sizes[label] += (end - start) * counts
                for axis in range(len(part)):
                    run = repeat(0.0)
                    for row in range(start, end, WIDTH):
                        run += load_inside(part[axis], row)
                    own[label, axis] += total(run)
            else:
                end, eight = min(start + WIDTH, len(labels)), load(labels, start)
                members = bits((eight >= 0) & (positions(start) < end))
                if members == _EVERY_LANE:  # as a constant, it spares each addition its test
                    whole = len(part) // WIDTH * WIDTH
                    for axis in range(0, whole, WIDTH):
                        for lane, point in enumerate(load_columns(part, positions(axis), start)):
                            into = sums[np.uint64(eight[lane])]
                            store_inside(into, first + axis, load_inside(into, first + axis) + point)
                    _add_eight(part, whole, start, eight, _EVERY_LANE, own)
                else:
                    _add_eight(part, 0, start, eight, members, own)
                for lane in range(WIDTH if counts else 0):
                    if members >> lane & 1:
                        sizes[np.uint64(eight[lane])] += 1
            start = end


@inline
def _add_eight(points: Floats, first: int, start: int, labels: Lanes, members: int, sums: Floats) -> None:
    for axis in range(np.uint64(first), np.uint64(len(points))):
        for lane in range(WIDTH):
            if members >> lane & 1:
                sums[np.uint64(labels[lane]), axis] += points[axis, np.uint64(start + lane)]


@step
def weigh_clusters(points: Floats, labels: Labels, weights: Floats, sums: Floats, masses: Floats) -> None:
    """Do as `sum_clusters` for weighted points."""
    sums[:], masses[:] = 0.0, 0.0
    for first in range(0, len(points), _AXES):
        part, own = points[first : first + _AXES], sums[:, first:]
        for row, label in enumerate(labels):
            if label >= 0:
                masses[label] += weights[row] if first == 0 else 0.0
                for axis in range(len(part)):
                    own[label, axis] += weights[row] * part[axis, row]


@inline
def move_to_means(centres: Floats, sums: Floats, sizes: Indices) -> None:
    """Put each centre at the mean that `sum_clusters` gives. One without points stays where it is."""
    for cluster in range(len(sizes)):
        for axis in range(centres.shape[1] if sizes[cluster] else 0):
            centres[cluster, axis] = sums[cluster, axis] / sizes[cluster]


@kernel
def _centroids(points: Floats, labels: Labels, weights: Floats | None, k: int) -> Floats:
    trials, dim, _ = points.shape
    means, sizes, masses = np.empty((trials, k, dim)), np.empty(k, np.int64), np.empty(k)
    for trial in range(trials):
        if weights is None:
            sum_clusters(points[trial], labels[trial], means[trial], sizes)
        else:
            weigh_clusters(points[trial], labels[trial], weights[trial], means[trial], masses)
        for cluster in range(k):
            for axis in range(dim):
                means[trial, cluster, axis] /= sizes[cluster] if weights is None else masses[cluster]
    return means


@step
def _sum_of_squares(data: Data, labels: Labels, centres: Floats, squared: Floats) -> float:
    """squared: (n,), where each point's distance grows by some axes at a time."""
    points, runs, rest = data.array, repeat(0.0), 0.0
    for first in range(0, len(points), _AXES):
        part, own, start, last = (
            points[first : first + _AXES],
            centres[:, first:],
            0,
            first + _AXES >= len(points),
        )
        while start < len(labels):
            end = run_end(labels, start)
            for row in range(start, end, WIDTH):
                eight, centre = (
                    load_inside(squared, row) if first else repeat(0.0),
                    own[np.uint64(labels[start])],
                )
                for axis in range(len(part)):
                    eight = plus_square(eight, load_inside(part[axis], row) - centre[axis])
                store_inside(squared, row, eight)
                runs = runs + weighed(eight, data.weights, row) if last else runs
            if end == start:
                end = min(start + WIDTH, len(labels))
                whole = len(part) // WIDTH * WIDTH if end - start == WIDTH else 0
                if whole:
                    eight, clusters = (
                        load_inside(squared, start) if first else repeat(0.0),
                        maximum(load(labels, start), 0),
                    )
                    for axis in range(first, first + whole, WIDTH):
                        for offset, at in enumerate(load_columns(centres, clusters, axis)):
                            away = load_inside(points[np.uint64(axis + offset)], start) - at
                            eight += away * away
                    store_inside(squared, start, eight)
                for unsigned in range(np.uint64(start), np.uint64(end)):
                    if labels[unsigned] >= 0:
                        one, centre = (
                            squared[unsigned] if first or whole else 0.0,
                            own[np.uint64(labels[unsigned])],
                        )
                        for axis in range(np.uint64(whole), np.uint64(len(part))):
                            one += (part[axis, unsigned] - centre[axis]) ** 2
                        squared[unsigned] = one
                        rest += one * weight_at(data.weights, unsigned) if last else 0.0
            start = end
    return float(total(runs) + rest)


@kernel
def _cost(data: Data, labels: Labels, centres: Floats) -> Floats:
    costs, squared = np.empty(len(labels)), np.empty(labels.shape[1])
    for trial in range(len(labels)):
        costs[trial] = _sum_of_squares(of_trial(data, trial), labels[trial], centres[trial], squared)
    return costs


@kernel
def excess_cost(tables: Data, labels: Labels, floors: Floats) -> Floats:
    """Return Q of tables, with each squared distance counted from its trial's floor."""
    costs = np.zeros(len(labels))
    for trial in range(len(labels)):
        (table, weights, _), own = of_trial(tables, trial), labels[trial]
        for row in range(len(own)):
            if own[row] >= 0:
                sums, mass = repeat(0.0), repeat(0.0)
                for start in range(0, len(own), WIDTH):
                    together = (load(own, start) == own[row]) & (positions(start) < len(own))
                    excess = weighed(load(table[row], start) - floors[trial], weights, start)
                    sums += where(together & (positions(start) < row), excess, 0.0)
                    mass += where(together, weighed(repeat(1.0), weights, start), 0.0)
                costs[trial] += total(sums) / total(mass) * weight_at(weights, row)
    return costs


@kernel
def cluster_sizes(labels: Labels) -> Indices:
    """Return the sizes (trials, most clusters). Those of labels that a trial lacks are 0."""
    sizes = np.zeros((len(labels), max(label_count(labels.reshape(-1)), 1)), np.int64)
    for trial in range(len(labels)):
        for label in labels[trial]:
            if label >= 0:
                sizes[trial, label] += 1
    return sizes


@step
def sort_by_label(labels: Labels, order: Indices, starts: Indices) -> None:
    """List cluster c's rows, ascending, in order[starts[c] : starts[c + 1]]. starts: (k + 1,)."""
    for cluster in range(len(starts)):
        starts[cluster] = 0
    for label in labels:
        if label >= 0:
            starts[label] += 1
    for cluster in range(1, len(starts)):
        starts[cluster] += starts[cluster - 1]
    for row in range(len(labels) - 1, -1, -1):
        if labels[row] >= 0:
            starts[labels[row]] -= 1
            order[starts[labels[row]]] = row


@kernel
def renumbered(labels: Labels) -> Labels:
    """Number each trial's clusters from 0 in order of appearance, so that equal partitions are equal rows."""
    result, names = labels.copy(), np.empty(label_count(labels.reshape(-1)), np.int32)
    for trial in range(len(labels)):
        names[:], count = -1, 0
        for row, label in enumerate(labels[trial]):
            if label >= 0:
                if names[label] < 0:
                    names[label], count = count, count + 1
                result[trial, row] = names[label]
    return result
