"""Clusters of one shape and radius 1, a chosen gap apart. Each shape is a data family."""

import functools
import inspect
from collections.abc import Callable

import numpy as np

from runner.clustering.data.dials import (
    absolute_spacing,
    check_ratio,
    known_ratios,
    slide_together,
    wanted_gap,
)
from runner.clustering.data.family import RATIO_UNITS, SHAPE_PART, SLIDE_PART, family, planted
from runner.clustering.data.layout import unit_centres, unit_vectors
from runner.clustering.data.round import place, round_clusters
from runner.clustering.geometry.gaps import squared_smallest
from runner.clustering.geometry.problem import Points, Problem, Source
from runner.core.errors import InfeasibleError
from runner.kernels.compiling import Floats, Indices, Labels, kernel
from runner.kernels.randomness import Draws

Shape = Callable[[Draws, Indices, Floats], Floats]
"""Takes draws, the rows at which the clusters end and their centres (k, dim). Returns points (trials, dim, n)
whose clusters have those centroids and radius 1.
"""

_STRETCH = 5.0
_LUMP_DISTANCE = 6.0
_APART = 5.0
"""At this spacing no two clusters are as near as two points of one."""


def shape_family(name: str) -> Callable[[Shape], Shape]:
    """Return a decorator that registers a shape as a data family, with the shape's docstring."""

    def decorate(shape: Shape) -> Shape:
        def describe(sizes: tuple[int, ...], *, dim: int, gap: float, gap_unit: str, layout: str) -> Source:
            if gap_unit in RATIO_UNITS:
                return _at_ratio(shape, sizes, dim, gap_unit, gap)
            in_radii = gap if gap_unit == "radius" else absolute_spacing(sizes, layout, dim, gap) - 2
            return _in_layout(shape, sizes, dim, layout, in_radii)

        describe.__doc__ = inspect.getdoc(shape)
        family(name)(describe)
        return shape

    return decorate


def _in_layout(shape: Shape, sizes: tuple[int, ...], dim: int, layout: str, gap: float) -> Source:
    k = len(sizes)
    if gap == -2 and _distinct_about_one_centre(sizes, dim) < k:
        raise InfeasibleError(f"with gap=-2 these clusters have fewer than k={k} distinct points")
    draw = functools.partial(_draw, shape, sizes, unit_centres(layout, k, dim), 2 + gap)
    # A cluster of two is a diameter, of which only the direction is random. That shows only beside another
    # diameter or another centre, and never on a line.
    lone_diameter = sizes.count(2) == 1 and (k == 1 or gap == -2)
    is_constant = max(sizes) == 1 or (max(sizes) == 2 and (dim == 1 or lone_diameter))
    return Source(sum(sizes), k, dim, sizes, draw, ball_gap=gap, is_constant=is_constant)


def _distinct_about_one_centre(sizes: tuple[int, ...], dim: int) -> int:
    """Count the distinct points of clusters that share a centroid. On a line every radius ends at ±1."""
    spread = [size for size in sizes if size > 1]
    return (1 in sizes) + (sum(spread) if dim > 1 else sum(size - 2 for size in spread) + 2 * bool(spread))


def _draw(
    shape: Shape, sizes: tuple[int, ...], centres: Floats, spacing: float, draws: Draws
) -> tuple[Problem, Labels]:
    return Points(shape(draws, np.array(sizes).cumsum(), centres * spacing)), planted(sizes, len(draws))


def _at_ratio(shape: Shape, sizes: tuple[int, ...], dim: int, unit: str, ratio: float) -> Source:
    check_ratio(sizes, unit, ratio)
    variational, residual = known_ratios(sizes, unit, ratio)

    def draw(draws: Draws) -> tuple[Problem, Labels]:
        batch, labels = _draw(shape, sizes, unit_centres("line", len(sizes), dim), _APART, draws)
        floors = squared_smallest(batch) if unit == "residual" else np.zeros(len(batch))
        squared_gaps = wanted_gap(batch, labels, len(sizes), ratio, floors)
        slide_together(batch.array, np.cumsum(sizes), squared_gaps, draws.part(SLIDE_PART))
        return Points(batch.array), labels

    # On a line each cluster joins at a random end, and the two ends are alike while the sizes so far are.
    is_constant = dim == 1 and max(sizes) == 2 and len(set(sizes[:-1])) == 1
    return Source(
        sum(sizes),
        len(sizes),
        dim,
        sizes,
        draw,
        variational_ratio=variational,
        residual_ratio=residual,
        is_constant=is_constant,
    )


@shape_family("balls")
def balls(draws: Draws, ends: Indices, centres: Floats) -> Floats:
    """Uniform in a ball. Each cluster is then centred on its centroid and scaled to radius 1."""
    return round_clusters(draws.address, draws.seeds, True, ends, centres)


@shape_family("gaussian")
def gaussian(draws: Draws, ends: Indices, centres: Floats) -> Floats:
    """Normal clusters, each centred on its centroid and scaled to radius 1."""
    return round_clusters(draws.address, draws.seeds, False, ends, centres)


@shape_family("elongated")
def elongated(draws: Draws, ends: Indices, centres: Floats) -> Floats:
    """Normal clusters, each stretched fivefold in a random direction of its own, then scaled to radius 1."""
    points, directions = _normal_with_directions(draws, ends, centres.shape[1])
    _stretch(points, ends, directions)
    return _placed(points, ends, centres)


@shape_family("two-lump")
def two_lump(draws: Draws, ends: Indices, centres: Floats) -> Floats:
    """Normal clusters, with up to half of the largest moved by six standard deviations; radius 1."""
    points, directions = _normal_with_directions(draws, ends, centres.shape[1])
    sizes = np.diff(ends, prepend=0)
    cluster = sizes.argmax()
    size, end = sizes[cluster], ends[cluster]
    moved = np.arange(size) <= draws.part(SHAPE_PART).part(1).uniform(1) * (size // 2)
    points[:, :, end - size : end] += _LUMP_DISTANCE * directions[:, cluster, :, None] * moved[:, None]
    return _placed(points, ends, centres)


def _normal_with_directions(draws: Draws, ends: Indices, dim: int) -> tuple[Floats, Floats]:
    """Return standard normal points (trials, dim, n), and a unit vector (trials, k, dim) for each cluster."""
    directions = unit_vectors(draws.part(SHAPE_PART), len(ends), dim)
    return draws.normal(dim * int(ends[-1])).reshape(len(draws), dim, -1), directions


@kernel
def _stretch(points: Floats, ends: Indices, directions: Floats) -> None:
    trials, dim, _ = points.shape
    for trial in range(trials):
        for cluster in range(len(ends)):
            direction = directions[trial, cluster]
            for row in range(ends[cluster - 1] if cluster else 0, ends[cluster]):
                along = 0.0
                for axis in range(dim):
                    along += points[trial, axis, row] * direction[axis]
                for axis in range(dim):
                    points[trial, axis, row] += (_STRETCH - 1) * along * direction[axis]


@kernel
def _placed(points: Floats, ends: Indices, centres: Floats) -> Floats:
    centroids, scales = np.empty_like(centres), np.empty(len(ends))
    for trial in range(len(points)):
        place(points[trial], ends, centres, centroids, scales)
    return points
