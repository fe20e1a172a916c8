"""Round clusters of radius 1, a chosen gap apart."""

import functools
import math

import numpy as np

from runner.clustering.batch import MAX_COORDINATES, MAX_POINTS, Batch, Source
from runner.clustering.compiling import Floats, Indices, Labels, kernel, step
from runner.clustering.data.layout import LAYOUTS, geometric_sizes, unit_centres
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
from runner.clustering.randomness import Address, Draws, fill_disc, fill_normal
from runner.core.errors import InfeasibleError
from runner.core.parameters import Cell, Limits, Parameter
from runner.core.registry import BUILT_IN, Method, Refinement, declare

_PARAMETERS = (
    Parameter("size_ratio", float, 1.0, "the largest cluster's size over the smallest's", Limits(1)),
    Parameter(
        "cluster_sizes",
        int,
        None,
        "the sizes outright, in place of n, k and size_ratio",
        Limits(1),
        many=True,
    ),
    Parameter("gap", float, 2.0, "the separation, in gap_unit; negative values overlap", Limits(-2, 1e12)),
    Parameter(
        "gap_unit",
        str,
        "radius",
        "radius: neighbouring centroids are 2 + gap radii apart",
        choices=("radius",),
    ),
    Parameter("layout", str, "line", "where the centroids lie", choices=LAYOUTS),
)
declare(*_PARAMETERS)


def blobs(
    uniform: bool,
    *,
    n: int,
    k: int,
    dim: int,
    size_ratio: float,
    cluster_sizes: tuple[int, ...] | None,
    gap: float,
    gap_unit: str,
    layout: str,
) -> Source:
    """Describe clusters that are `uniform` in a ball, or else normal."""
    if n > MAX_POINTS or n * dim > MAX_COORDINATES:
        raise InfeasibleError(
            f"n={n} and dim={dim} exceed {MAX_POINTS:,} points or {MAX_COORDINATES:,} coordinates"
        )
    sizes = cluster_sizes or geometric_sizes(n, k, size_ratio)
    if (sum(sizes), len(sizes)) != (n, k):
        raise InfeasibleError(f"cluster_sizes={list(sizes)} are not k={k} sizes that sum to n={n}")
    if gap == -2 and _distinct_about_one_centre(sizes, dim) < k:
        raise InfeasibleError(f"with gap=-2 these clusters have fewer than k={k} distinct points")
    draw = functools.partial(_draw, uniform, sizes, unit_centres(layout, k, dim), 2 + gap)
    return Source(n, k, dim, sizes, draw, ball_gap=gap)


def _distinct_about_one_centre(sizes: tuple[int, ...], dim: int) -> int:
    """Count the distinct points of clusters that share a centroid. On a line every radius ends at ±1."""
    spread = [size for size in sizes if size > 1]
    return (1 in sizes) + (sum(spread) if dim > 1 else sum(size - 2 for size in spread) + 2 * bool(spread))


def _refine(given: Cell) -> Refinement:
    sizes = given.get("cluster_sizes")
    if not sizes:
        return Refinement()
    defaults = {"n": sum(sizes), "k": len(sizes)}
    return Refinement(unused=("size_ratio",), defaults=defaults, defaults_from=("cluster_sizes",))


def balls(**parameters: object) -> Source:
    """Uniform in a ball. Each cluster is then centred on its centroid and scaled to radius 1."""
    return blobs(True, **parameters)  # type: ignore[arg-type]


def gaussian(**parameters: object) -> Source:
    """Normal clusters, each centred on its centroid and scaled to radius 1."""
    return blobs(False, **parameters)  # type: ignore[arg-type]


for _family in (balls, gaussian):
    _names = ("n", "k", "dim", *(parameter.name for parameter in _PARAMETERS))
    BUILT_IN.add(Method("data", _family.__name__, _family, _family.__doc__ or "", _names, refine=_refine))


def _draw(
    uniform: bool, sizes: tuple[int, ...], centres: Floats, spacing: float, draws: Draws
) -> tuple[Batch, Labels]:
    ends, labels = _planted(sizes, len(draws))
    return Batch(_clusters(draws.address, draws.seeds, uniform, ends, centres * spacing)), labels


@functools.lru_cache(maxsize=8)
def _planted(sizes: tuple[int, ...], trials: int) -> tuple[Indices, Labels]:
    """Return where each cluster's rows end, and the labels (trials, n), which every batch shares."""
    labels = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return np.cumsum(sizes), np.tile(labels, (trials, 1))


@kernel
def _clusters(address: Address, seeds: Indices, uniform: bool, ends: Indices, centres: Floats) -> Floats:
    """Return points (trials, dim, n) in clusters of radius 1 about centres (k, dim)."""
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
