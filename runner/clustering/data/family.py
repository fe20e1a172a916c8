"""What the generated families share: their parameters, their labels, noise, scaling and the Lingoes shift."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from runner.clustering.data.layout import LAYOUTS, geometric_sizes
from runner.clustering.data.noise import at_distance, in_box
from runner.clustering.data.scaling import scaled
from runner.clustering.geometry.problem import (
    MAX_COORDINATES,
    MAX_POINTS,
    NOISE,
    Points,
    Problem,
    Source,
    Table,
    check_table_size,
)
from runner.core.errors import InfeasibleError, InputError
from runner.core.parameters import Cell, Limits, Parameter
from runner.core.registry import Refinement, declare, register
from runner.kernels.compiling import Labels
from runner.kernels.randomness import Draws

Describe = Callable[..., Source]

_SIZES = ("true_k", "size_ratio", "cluster_sizes", "smallest_size", "points_per_cluster")
_FOR_POINTS = ("noise", "noise_distance", "standardise")
RATIO_UNITS = ("variational", "residual")
SHAPE_PART, SLIDE_PART, _NOISE_PART = 1, 2, 3
"""The parts of the data's stream. A cluster keeps its points whatever the gap, its unit and the noise."""

declare(
    Parameter(
        "true_k",
        int,
        None,
        "the number of clusters in the data, which then stay the same while k varies; by default k",
        Limits(1, 10_000),
    ),
    Parameter("size_ratio", float, 1.0, "the largest cluster's size over the smallest's", Limits(1)),
    Parameter(
        "cluster_sizes",
        int,
        None,
        "the sizes outright, in place of n, k and size_ratio",
        Limits(1),
        many=True,
    ),
    Parameter(
        "smallest_size",
        int,
        None,
        "in place of size_ratio: one cluster has this size, and the others share the rest evenly",
        Limits(1, MAX_POINTS),
        replaces="size_ratio",
    ),
    Parameter(
        "points_per_cluster",
        int,
        None,
        "in place of n: the mean size of a cluster, so that n is k times this",
        Limits(1, MAX_POINTS),
        replaces="n",
    ),
    Parameter(
        "gap",
        float,
        2.0,
        "the separation, in gap_unit; negative values overlap",
        Limits(-2, 1e12),
        unit="gap_unit",
    ),
    Parameter(
        "gap_unit",
        str,
        "radius",
        "radius: neighbouring centroids are 2 + gap radii apart; variational, residual: that ratio is gap; "
        "absolute: gap times what the absolute criterion needs",
        choices=("radius", *RATIO_UNITS, "absolute"),
        wordings=("radii", *(f"{unit} ratio" for unit in RATIO_UNITS), "× the absolute gap"),
    ),
    Parameter("layout", str, "line", "where the centroids lie", choices=LAYOUTS),
    Parameter("noise", float, 0.0, "extra points in no cluster, as a share of n", Limits(0, 10)),
    Parameter(
        "noise_distance",
        float,
        None,
        "the noise's distance from the nearest centroid, or a range as [least, greatest]; "
        "without it, noise fills the data's box",
        Limits(0, 1e12),
        many=True,
        singly=True,
    ),
    Parameter("lingoes", float, 0.0, "a constant added to every squared distance", Limits(0, 1e6)),
)


def family(name: str, *, of_points: bool = True, **details: Any) -> Callable[[Describe], Describe]:
    """Return a decorator that registers a family, given a function from the clusters' sizes to their Source.

    The family takes that function's keywords, and those that all share: of size, noise and scale.
    details: further fields of its Method.
    """

    def decorate(describe: Describe) -> Describe:
        own = list(inspect.signature(describe).parameters)[1:]
        finishing = (*_FOR_POINTS * of_points, "lingoes")

        @functools.wraps(describe)
        def source(*, n: int, k: int, **given: Any) -> Source:
            sizes = _sizes(n, k, **{key: given[key] for key in _SIZES})
            clusters = describe(sizes, **{key: given[key] for key in own})
            return sought(_finished(clusters, **{key: given[key] for key in finishing}), k)

        names = dict.fromkeys(("n", "k", *["dim"] * ("dim" in own), *_SIZES, *own, *finishing))
        keywords = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY) for key in names]
        vars(source)["__signature__"] = inspect.Signature(keywords)
        register("data", name, refine=_refine, **details)(source)
        return describe

    return decorate


def sought(source: Source, k: int) -> Source:
    """Return data in which methods look for k clusters, however many they have."""
    if source.n < k:
        raise InfeasibleError(f"n={source.n} points cannot form k={k} clusters")
    return source if source.k == k else replace(source, k=k)


def _refine(given: Cell) -> Refinement:
    """Tell which parameters `cluster_sizes` and `gap_unit` replace."""
    distances = given.get("noise_distance") or (0,)
    if len(distances) > 2 or distances[0] > distances[-1]:
        raise InputError("noise_distance takes one distance, or two with the smaller first.")
    unused = ("layout",) if given.get("gap_unit") in RATIO_UNITS else ()
    sizes = given.get("cluster_sizes")
    if not sizes:
        return Refinement(unused)
    replaced = ("size_ratio", "smallest_size", "points_per_cluster")
    return Refinement((*unused, *replaced), {"n": sum(sizes), "k": len(sizes)}, ("cluster_sizes",))


def _sizes(
    n: int,
    k: int,
    true_k: int | None,
    size_ratio: float,
    cluster_sizes: tuple[int, ...] | None,
    smallest_size: int | None,
    points_per_cluster: int | None,
) -> tuple[int, ...]:
    """Return the sizes of a cell's clusters, or raise InfeasibleError."""
    k = true_k or k
    n = k * points_per_cluster if points_per_cluster else n
    if smallest_size and not cluster_sizes:
        if smallest_size * k > n or (k == 1 and smallest_size != n):
            raise InfeasibleError(
                f"the smallest of k={k} clusters of n={n} points cannot have {smallest_size}"
            )
        return (*geometric_sizes(n - smallest_size, k - 1, 1.0), smallest_size) if k > 1 else (n,)
    sizes = cluster_sizes or geometric_sizes(n, k, size_ratio)
    if (sum(sizes), len(sizes)) != (n, k):
        raise InfeasibleError(f"cluster_sizes={list(sizes)} are not k={k} sizes that sum to n={n}")
    return sizes


@functools.lru_cache(maxsize=8)
def planted(sizes: tuple[int, ...], trials: int) -> Labels:
    """Return the labels (trials, n), which every batch shares."""
    return np.tile(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), (trials, 1))


def share_of(count: int, share: float) -> int:
    """Return ⌊share × count⌋ as in decimal arithmetic, where 0.29 of 100 is 29."""
    return int(share * count * (1 + 1e-12))


def _finished(
    source: Source,
    lingoes: float,
    noise: float = 0.0,
    noise_distance: tuple[float, ...] | None = None,
    standardise: str | None = None,
) -> Source:
    """Add noise, standardise and then shift, in that order, and refuse data that are too large."""
    if extra := share_of(source.n, noise):
        source = _with_noise(source, extra, noise_distance)
    if source.n > MAX_POINTS or source.n * source.dim > MAX_COORDINATES:
        raise InfeasibleError(
            f"n={source.n} and dim={source.dim} exceed "
            f"{MAX_POINTS:,} points or {MAX_COORDINATES:,} coordinates"
        )
    source = scaled(source, standardise)
    return _shifted(source, lingoes) if lingoes else source


def _with_noise(source: Source, extra: int, distance: tuple[float, ...] | None) -> Source:
    def draw(draws: Draws) -> tuple[Problem, Labels]:
        (batch, labels), own = source.draw(draws), draws.part(_NOISE_PART)
        if distance:
            noise = at_distance(batch, labels, extra, distance[0], distance[-1], own)
        else:
            noise = in_box(batch, extra, own)
        points = np.ascontiguousarray(np.concatenate([batch.points, noise], axis=2))
        return Points(points), np.pad(labels, ((0, 0), (0, extra)), constant_values=NOISE)

    is_constant = source.n == 1 and not distance
    return Source(source.n + extra, source.k, source.dim, source.sizes, draw, is_constant=is_constant)


def _shifted(source: Source, lingoes: float) -> Source:
    check_table_size(source)
    return replace(
        source.mapped(lambda batch: Table(batch.table + lingoes * ~np.eye(batch.n, dtype=np.bool_))),
        dim=source.n,
        is_table=True,
        is_euclidean=not source.is_table,
        ball_gap=math.nan,
        variational_ratio=math.nan,
    )
