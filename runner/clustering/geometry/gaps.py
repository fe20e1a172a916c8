"""The smallest distances in a data set: g between clusters, and σ between any two rows.

Two points are at least as far apart as their shadows on a line, so a search along sorted shadows looks at
few pairs. No search on points holds a table.
"""

import math

import numpy as np

from runner.clustering.geometry.distances import (
    Data,
    distance_to,
    distances_from,
    distances_to,
    is_table,
    of_trial,
    plus_square,
)
from runner.clustering.geometry.problem import Problem
from runner.clustering.partitions.cost import centroids, sort_by_label
from runner.kernels.compiling import Floats, Indices, Labels, inline, kernel, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    bits,
    largest,
    load,
    load_inside,
    maximum,
    minimum,
    positions,
    reinterpret,
    repeat,
    smallest,
    store,
    store_inside,
    total,
    where,
)

_FEW = 200
"""Up to this many points, trying every pair is quicker than sorting."""
_SLACK = 1e-9
"""The share by which shadows and radii are mistrusted, so that rounding never hides the nearest pair."""
_FINITE = 1e300
_ROWS = 4
_TILE = 512
"""So many points stay in the cache while all others pass them."""


def squared_gap(batch: Problem, labels: Labels) -> Floats:
    """Return each trial's g², the smallest squared distance between two clusters, or ∞ with fewer."""
    if batch.is_table or batch.n <= _FEW:
        return _every_pair(batch.data, labels)
    means = centroids(batch.array, labels)
    return _gaps_by_shadows(batch.array, labels, means, radii(batch.array, labels, means))


def squared_smallest(batch: Problem) -> Floats:
    """Return each trial's σ², the smallest squared distance between two rows: 0 with duplicates."""
    if batch.is_table or batch.n <= _FEW:
        singletons = np.tile(np.arange(batch.n, dtype=np.int32), (len(batch), 1))
        return _every_pair(batch.data, singletons)
    shadows = _numbered_shadows(batch.array)
    shadows.sort(axis=1)
    return _smallest_along(batch.array, shadows)


def squared_largest(batch: Problem) -> Floats:
    """Return each trial's largest squared distance."""
    if not batch.is_table and batch.n > _FEW * 5:
        return np.concatenate([_largest_of_all(_outermost(points)) for points in batch.array])
    return _largest_of_all(batch)


def _largest_of_all(batch: Problem) -> Floats:
    farthest_mates, _ = neighbours(batch.data, np.zeros((len(batch), batch.n), np.int32))
    return np.asarray(farthest_mates.max(axis=1))


def _outermost(points: Floats) -> Problem:
    """Return those of the points (dim, n) that are far enough from their middle to be the farthest pair."""
    middle = (points.min(axis=1, keepdims=True) + points.max(axis=1, keepdims=True)) / 2
    away = np.linalg.norm(points - middle, axis=0)
    known = np.linalg.norm(points - points[:, [away.argmax()]], axis=0).max()
    return Problem.of_points(points[:, ~(away + away.max() < known * (1 - _SLACK))].T)


@kernel
def radii(points: Floats, labels: Labels, means: Floats) -> Floats:
    """Return each cluster's largest distance from its centroid (trials, most clusters)."""
    squared = np.zeros(means.shape[:2])
    for trial in range(len(points)):
        data, centres = points[trial], means[trial]
        for row, label in enumerate(labels[trial]):
            if label >= 0:
                squared[trial, label] = max(squared[trial, label], distance_to(data, row, centres[label]))
    return np.sqrt(squared)


def absolute_gaps(sizes: Indices, radii: Floats) -> tuple[Floats, Floats]:
    """Return G21 and G22 for the sizes and radii (..., k) of two clusters or more. Size 0 is no cluster.

    G21 = max over a ≠ b of k·√((n_a + n_b + n)·Σ n_i r_i² / (n_a n_b)), which the two smallest attain.
    G22 = ρ·√(k·(max n_i + n) / min n_i).
    """
    k, n = (sizes > 0).sum(axis=-1), sizes.sum(axis=-1)
    ascending = np.sort(np.where(sizes > 0, sizes, np.inf), axis=-1)
    a, b = ascending[..., 0], ascending[..., min(1, sizes.shape[-1] - 1)]
    first = k * np.sqrt((1 / a + 1 / b + n / (a * b)) * (sizes * radii**2).sum(axis=-1))
    return first, radii.max(axis=-1) * np.sqrt(k * (sizes.max(axis=-1) + n) / a)


def absolute_gap(sizes: Indices, radii: Floats) -> Floats:
    """Return the gap between balls that the absolute criterion needs: the larger of G21 and G22."""
    return np.maximum(*absolute_gaps(sizes, radii))


@kernel
def neighbours(data: Data, labels: Labels) -> tuple[Floats, Floats]:
    """Return each row's squared distances (trials, n) to its farthest mate and to its nearest stranger."""
    mates, strangers = np.zeros(labels.shape), np.full(labels.shape, np.inf)
    (trials, n), extremes = labels.shape, np.empty((2, _ROWS, WIDTH))
    for trial in range(trials):
        one, own = of_trial(data, trial), labels[trial]
        for first in range(0, n, _TILE):
            for row in range(first, n, _ROWS):
                end = min(first + _TILE, row + _ROWS, n)
                _look_around(one, own, row, first, end, mates[trial], strangers[trial], extremes)
    return mates, strangers


@step
def _look_around(
    data: Data,
    labels: Labels,
    row: int,
    first: int,
    end: int,
    mates: Floats,
    strangers: Floats,
    extremes: Floats,
) -> None:
    """Let four rows and those from `first` to `end` see each other. extremes: scratch (2, 4, 8)."""
    n, mosts, leasts = len(labels), extremes[0], extremes[1]
    for each in range(_ROWS):
        store_inside(mosts[each], 0, repeat(0.0))
        store_inside(leasts[each], 0, repeat(np.inf))
    for start in range(first, end, WIDTH):
        theirs, inside = load(labels, start), positions(start) < n
        most, least = load(mates, start), load(strangers, start)
        for each, squared in enumerate(_from_four(data, row, start)):
            label = labels[np.uint64(min(row + each, n - 1))]
            within = where(inside & (theirs == label), squared, 0.0)
            across = where(inside & (theirs != label), squared, np.inf)
            most, least = maximum(most, within), minimum(least, across)
            store_inside(mosts[each], 0, maximum(load_inside(mosts[each], 0), within))
            store_inside(leasts[each], 0, minimum(load_inside(leasts[each], 0), across))
        store(mates, start, most)
        store(strangers, start, least)
    for each in range(min(_ROWS, n - row)):
        mates[row + each] = max(mates[row + each], largest(load_inside(mosts[each], 0)))
        strangers[row + each] = min(strangers[row + each], smallest(load_inside(leasts[each], 0)))


@inline
def _from_four(data: Data, row: int, start: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Do as `distances_from` for four rows, which share each load. Past the last row it repeats that."""
    array, last = data.array, data.array.shape[1] - 1
    p, q, r, s = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
    if is_table(data) or start + WIDTH > last + 1:
        a, b = distances_from(data, p, start), distances_from(data, q, start)
        return a, b, distances_from(data, r, start), distances_from(data, s, start)
    a = b = c = d = repeat(0.0)
    for axis in range(len(array)):
        along = array[axis]
        x = load_inside(along, start)
        a, b = plus_square(a, x - along[np.uint64(p)]), plus_square(b, x - along[np.uint64(q)])
        c, d = plus_square(c, x - along[np.uint64(r)]), plus_square(d, x - along[np.uint64(s)])
    return a, b, c, d


@kernel
def _every_pair(data: Data, labels: Labels) -> Floats:
    least = np.empty(len(data.array))
    for trial in range(len(data.array)):
        least[trial] = _nearest_strangers(of_trial(data, trial), labels[trial])
    return least


@step
def _nearest_strangers(data: Data, labels: Labels) -> float:
    least = repeat(np.inf)
    for row in range(len(labels)):
        if labels[row] >= 0:
            for start in range(0, row, WIDTH):
                others = load(labels, start)
                foreign = (others != labels[row]) & (others >= 0)
                squared = distances_from(data, row, start)
                least = minimum(least, where(foreign & (positions(start) < row), squared, np.inf))
    return float(smallest(least))


@kernel
def _numbered_shadows(points: Floats) -> Floats:
    """Return the shadows (trials, n) on each trial's widest axis, with the row in the lowest bits of each.

    Sorting those is three times as fast as finding the order that sorts the plain ones.
    """
    trials, dim, n = points.shape
    shadows, kept = np.empty((trials, n)), ~_row_bits(n)
    for trial in range(trials):
        widest, most = points[trial, 0], 0.0
        for axis in range(dim):
            along, squares = points[trial, axis], repeat(0.0)
            for start in range(0, n - WIDTH, 4 * WIDTH):
                squares = plus_square(squares, load_inside(along, start) - along[0])
            if total(squares) > most:
                widest, most = along, total(squares)
        for start in range(0, n, WIDTH):
            shadow = maximum(minimum(load(widest, start) - widest[0], _FINITE), -_FINITE)
            store(shadows[trial], start, reinterpret(reinterpret(shadow) & kept | positions(start)))
    return shadows


@inline
def _row_bits(n: int) -> int:
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    return mask


@kernel
def _smallest_along(points: Floats, shadows: Floats) -> Floats:
    """Return σ² of points (trials, dim, n), given their numbered shadows in order."""
    trials, dim, n = points.shape
    least, ordered, patterns, mask = (
        np.empty(trials),
        np.empty((dim, n)),
        shadows.view(np.int64),
        _row_bits(n),
    )
    for trial in range(trials):
        for axis in range(dim):
            source, target, numbers = points[trial, axis], ordered[axis], patterns[trial]
            for place in range(n):
                target[place] = source[np.uint64(numbers[place] & mask)]
        slack = max(-shadows[trial, 0], shadows[trial, n - 1]) * (mask + 1) * 2.0**-50
        least[trial] = _sweep(Data(ordered, None, None), shadows[trial], slack)
    return least


@step
def _sweep(data: Data, shadows: Floats, slack: float) -> float:
    n, least, window = len(shadows), np.inf, np.inf
    for row in range(0, n - 1, _ROWS):
        start, shadow = row + 1, shadows[np.uint64(min(row + _ROWS, n) - 1)]
        while start < n and shadows[np.uint64(start)] - shadow <= window and least > 0:
            found = repeat(np.inf)
            for each, squared in enumerate(_from_four(data, row, start)):
                found = minimum(found, where(positions(start) > row + each, squared, np.inf))
            if bits(found < least):
                least = min(least, smallest(where(positions(start) < n, found, np.inf)))
                window = math.sqrt(least) * (1 + _SLACK) + slack
            start += WIDTH
    return least


@step
def _scan(
    points: Floats, shadows: Floats, start: int, point: Floats, shadow: float, least: float, slack: float
) -> float:
    """Lower `least` by the squared distances from a point to those from `start` on, while they may."""
    while start < len(shadows) and shadows[start] - shadow - slack < math.sqrt(least):
        squared = where(positions(start) < len(shadows), distances_to(points, start, point), np.inf)
        least, start = min(least, smallest(squared)), start + WIDTH
    return least


@kernel
def _gaps_by_shadows(points: Floats, labels: Labels, means: Floats, reach: Floats) -> Floats:
    trials, k, _ = means.shape
    least = np.full(trials, np.inf)
    order, starts = np.empty(points.shape[2], np.int64), np.empty(k + 1, np.int64)
    for trial in range(trials):
        sort_by_label(labels[trial], order, starts)
        centres = means[trial]
        for a in range(k):
            for b in range(a):
                apart = math.sqrt(distance_to(centres.T, a, centres[b]))  # NaN if either is missing
                if apart * (1 - _SLACK) - reach[trial, a] - reach[trial, b] < math.sqrt(least[trial]):
                    ours, theirs = order[starts[a] : starts[a + 1]], order[starts[b] : starts[b + 1]]
                    slack = _SLACK * (apart + reach[trial, a] + reach[trial, b])
                    direction = (centres[b] - centres[a]) / apart if apart > 0 else np.zeros_like(centres[a])
                    direction[0] += apart == 0
                    least[trial] = _between(points[trial], ours, theirs, direction, least[trial], slack)
    return least


@kernel
def _between(
    points: Floats, ours: Indices, theirs: Indices, direction: Floats, least: float, slack: float
) -> float:
    """Lower `least` to the squared gap of two clusters, given a unit vector from ours towards theirs."""
    origin = points[:, ours[0]]
    near, far = _shadows(points, ours, origin, direction), _shadows(points, theirs, origin, direction)
    front, their_front = near.argmax(), far.argmin()
    least = min(least, distance_to(points, ours[front], points[:, theirs[their_front]]))
    within_reach = np.flatnonzero(far - near[front] - slack < math.sqrt(least))
    within_reach = within_reach[np.argsort(far[within_reach])]
    shadows, rim = far[within_reach], np.empty((len(points), len(within_reach)))
    for axis in range(len(points)):
        for place in range(len(within_reach)):
            rim[axis, place] = points[axis, theirs[within_reach[place]]]
    for member, row in enumerate(ours):
        if far[their_front] - near[member] - slack < math.sqrt(least) and least > 0:
            start = int(np.searchsorted(shadows, near[member] - math.sqrt(least) - slack))
            least = _scan(rim, shadows, start, points[:, row], near[member], least, slack)
    return least


@kernel
def _shadows(points: Floats, rows: Indices, origin: Floats, direction: Floats) -> Floats:
    shadows = np.zeros(len(rows))
    for axis in range(len(points)):
        for place, row in enumerate(rows):
            shadows[place] += (points[axis, row] - origin[axis]) * direction[axis]
    return shadows
