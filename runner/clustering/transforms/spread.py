"""How far centroids must spread so that no distance between clusters falls.

Take two clusters with centroids Δ apart, and points at offsets p and q from them. With u = p − q, shrinking
by λ and spreading by s turn their difference u + Δ into λu + sΔ. The squared distance falls by

    (1 − λ²)|u|² + 2(1 − λs)·u·Δ − (s² − 1)|Δ|²,

which is positive between two roots in s. Raising s to the upper root of any pair that falls, until none does,
never skips a valid spread.
"""

import math

import numpy as np

from runner.clustering.partitions.cost import sort_by_label
from runner.kernels.compiling import Floats, Indices, Labels, inline, kernel, step
from runner.kernels.lanes import (
    WIDTH,
    Lanes,
    largest,
    load,
    maximum,
    multiply_add,
    positions,
    repeat,
    store,
    where,
)

_ROUNDING = 1e-13
_COINCIDENT = 1e-24
"""Centroids whose squared distance is below this share of their clusters' squared radii coincide."""


@kernel
def least_spread(points: Floats, labels: Labels, means: Floats, shrink: float, at_least: float) -> Floats:
    """Return each trial's least valid spread from `at_least` on, or NaN where two centroids coincide."""
    trials, dim, n = points.shape
    spreads = np.empty(trials)
    order, starts = np.empty(n, np.int64), np.empty(means.shape[1] + 1, np.int64)
    offsets, radii = np.empty((dim + 1, n)), np.empty(means.shape[1])
    rim, between = np.empty((dim + 1, n)), np.empty(dim)
    along = np.empty(n)
    for trial in range(trials):
        sort_by_label(labels[trial], order, starts)
        _gather(points[trial], means[trial], order, starts, offsets, radii)
        spreads[trial] = _search(offsets, starts, means[trial], radii, shrink, at_least, between, along, rim)
    return spreads


@step
def _gather(
    points: Floats, means: Floats, order: Indices, starts: Indices, offsets: Floats, radii: Floats
) -> None:
    """Set offsets (dim + 1, n) to the sorted points less their centroids, then the squared lengths."""
    dim = len(points)
    for cluster in range(len(radii)):
        most = 0.0
        for place in range(starts[cluster], starts[cluster + 1]):
            squared = 0.0
            for axis in range(dim):
                offset = offsets[axis, place] = points[axis, order[place]] - means[cluster, axis]
                squared += offset * offset
            offsets[dim, place], most = squared, max(most, squared)
        radii[cluster] = math.sqrt(most)


@step
def _search(
    offsets: Floats,
    starts: Indices,
    means: Floats,
    radii: Floats,
    shrink: float,
    spread: float,
    between: Floats,
    along: Floats,
    rim: Floats,
) -> float:
    """Raise the spread pair of clusters by pair, until a whole round leaves it alone."""
    settled = False
    while not settled:
        settled = True
        for first in range(len(radii)):
            for second in range(first):
                if starts[first] == starts[first + 1] or starts[second] == starts[second + 1]:
                    continue
                apart = 0.0
                for axis in range(len(between)):
                    between[axis] = means[first, axis] - means[second, axis]
                    apart += between[axis] ** 2
                reach = radii[first] + radii[second]
                if apart <= _COINCIDENT * reach**2:
                    return np.nan
                worst_along = math.copysign(reach * math.sqrt(apart), 1 - shrink * spread)
                if _fall(reach**2, worst_along, apart, shrink, spread) <= 0:
                    continue
                spans = (starts[first], starts[first + 1], starts[second], starts[second + 1])
                raised = _raise(offsets, spans, between, apart, shrink, spread, along, rim)
                settled, spread = settled and raised == spread, raised
    return spread


@inline
def _fall(squared: float, along: float, apart: float, shrink: float, spread: float) -> float:
    """Return the formula above for |u|² = squared, u·Δ = along and |Δ|² = apart."""
    return (1 - shrink**2) * squared + 2 * (1 - shrink * spread) * along - (spread**2 - 1) * apart


@inline
def _dot(offsets: Floats, start: int, direction: Floats) -> Lanes:
    product = repeat(0.0)
    for axis in range(len(direction)):
        product = multiply_add(load(offsets[axis], start), direction[axis], product)
    return product


@step
def _raise(
    offsets: Floats,
    spans: tuple[int, int, int, int],
    between: Floats,
    apart: float,
    shrink: float,
    spread: float,
    own: Floats,
    rim: Floats,
) -> float:
    """Return the upper root of the pair of points that falls most, or `spread` if no pair falls.

    The fall is own(p) + own(q) − 2(1 − λ²)·p·q less a constant, and p·q ≥ −|p||q|. So once one good pair is
    known, only the few points that could beat it with the best possible partner need to be paired up.
    """
    dim, inner, pull = len(between), 1 - shrink**2, 2 * (1 - shrink * spread)
    p_first, p_end, q_first, q_end = spans
    p, p_reach = _own_terms(offsets, p_first, p_end, between, inner, pull, own)
    q, q_reach = _own_terms(offsets, q_first, q_end, between, inner, -pull, own)
    p_most, q_most = own[p], own[q]
    best = p_most + q_most
    for axis in range(dim):
        best -= 2 * inner * offsets[axis, p] * offsets[axis, q]
    if inner > 0:
        to_beat = max(best, (spread**2 - 1) * apart)
        count = 0
        for place in range(q_first, q_end):
            if own[place] + p_most + 2 * inner * p_reach * math.sqrt(offsets[dim, place]) > to_beat:
                for axis in range(dim):
                    rim[axis, count] = offsets[axis, place]
                rim[dim, count], count = own[place], count + 1
        partner_of = -1
        for place in range(p_first, p_end):
            if own[place] + q_most + 2 * inner * q_reach * math.sqrt(offsets[dim, place]) > to_beat:
                most = repeat(-np.inf)
                for start in range(0, count, WIDTH):
                    terms = load(rim[dim], start) - _dot(rim, start, offsets[:dim, place]) * (2 * inner)
                    most = maximum(most, where(positions(start) < count, terms, -np.inf))
                if own[place] + largest(most) > to_beat:
                    partner_of, to_beat = place, own[place] + largest(most)
        if partner_of >= 0:
            p, best = partner_of, -np.inf
            for place in range(q_first, q_end):
                term = own[place]
                for axis in range(dim):
                    term -= 2 * inner * offsets[axis, p] * offsets[axis, place]
                if term > best:
                    q, best = place, term
    return _upper_root(offsets[:dim, p], offsets[:dim, q], between, apart, shrink, spread)


@step
def _own_terms(
    offsets: Floats, first: int, end: int, between: Floats, inner: float, pull: float, own: Floats
) -> tuple[int, float]:
    """Set own(p) = (1 − λ²)|p|² + pull·p·Δ in one cluster. Return where it peaks, and the largest |p|."""
    peak, reach = repeat(-np.inf), repeat(0.0)
    for start in range(first, end, WIDTH):
        squared = load(offsets[len(between), :end], start)
        terms = squared * inner + _dot(offsets, start, between) * pull
        store(own[:end], start, terms)
        peak, reach = maximum(peak, where(positions(start) < end, terms, -np.inf)), maximum(reach, squared)
    place, most = first, largest(peak)
    while own[place] < most:
        place += 1
    return place, math.sqrt(largest(reach))


@step
def _upper_root(p: Floats, q: Floats, between: Floats, apart: float, shrink: float, spread: float) -> float:
    squared = along = 0.0
    for axis in range(len(between)):
        squared += (p[axis] - q[axis]) ** 2
        along += (p[axis] - q[axis]) * between[axis]
    if _fall(squared, along, apart, shrink, spread) <= _ROUNDING * (squared + spread**2 * apart):
        return spread
    half = shrink * along / apart
    root = math.sqrt(max(half**2 + 1 + ((1 - shrink**2) * squared + 2 * along) / apart, 0.0)) - half
    return max(root, spread)
