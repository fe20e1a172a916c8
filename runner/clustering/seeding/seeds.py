"""A seeding's result in either form, rows or centres, and its cost."""

import numpy as np

from runner.clustering.geometry.distances import (
    Data,
    distance_to,
    nearest_to,
    of_trial,
    weight_at,
    weighted_sum,
    weights_of,
)
from runner.clustering.geometry.nearest import assign
from runner.clustering.geometry.problem import Problem
from runner.clustering.seeding.drawing import forget_seeds, scratch, tighten
from runner.kernels.compiling import Floats, Indices, Labels, kernel

Seeds = Indices | Floats
"""Rows (trials, k), or centres (trials, k, dim)."""


def as_centres(batch: Problem, seeds: Seeds) -> Floats:
    """Return centres (trials, k, dim) that the caller may move."""
    if seeds.ndim == 3:
        return np.array(seeds, np.float64, order="C")
    return rows_as_centres(batch.points, np.asarray(seeds, np.int64))


def as_rows(batch: Problem, seeds: Seeds) -> Indices:
    """Return rows (trials, k). A centre has the row of its nearest point."""
    if seeds.ndim == 2:
        return np.asarray(seeds, np.int64)
    return _nearest_rows(batch.points, as_centres(batch, seeds))


def seeds_cost(batch: Problem, seeds: Seeds) -> Floats:
    """Return the sum of each row's squared distance to its nearest seed.

    It is NaN for centres on a table, which holds no distances to them.
    """
    if seeds.ndim == 2:
        return _cost_of_rows(batch.data, as_rows(batch, seeds))
    if batch.is_table:
        return np.full(len(batch), np.nan)
    centres = as_centres(batch, seeds)
    return _cost_of_centres(batch.points, batch.weights, centres, assigned(batch.points, centres))


@kernel
def rows_as_centres(points: Floats, rows: Indices) -> Floats:
    """Return the points at rows (trials, k) as centres (trials, k, dim)."""
    centres = np.empty((*rows.shape, points.shape[1]))
    for trial in range(len(rows)):
        for cluster in range(rows.shape[1]):
            for axis in range(points.shape[1]):
                centres[trial, cluster, axis] = points[trial, axis, rows[trial, cluster]]
    return centres


@kernel
def assigned(points: Floats, centres: Floats) -> Labels:
    """Label points (trials, dim, n) by their nearest centres (trials, k, dim)."""
    labels = np.empty((len(points), points.shape[2]), np.int32)
    for trial in range(len(points)):
        assign(points[trial], centres[trial], labels[trial])
    return labels


@kernel
def _nearest_rows(points: Floats, centres: Floats) -> Indices:
    rows = np.zeros(centres.shape[:2], np.int64)
    for trial in range(len(points)):
        for cluster in range(centres.shape[1]):
            rows[trial, cluster] = max(nearest_to(points[trial], centres[trial, cluster]), 0)
    return rows


@kernel
def _cost_of_rows(data: Data, rows: Indices) -> Floats:
    costs = np.empty(len(data.array))
    nearest, running = scratch(data.array.shape[2])
    for trial in range(len(data.array)):
        forget_seeds(nearest, data.array.shape[2])
        for seed in rows[trial]:
            tighten(nearest, running, of_trial(data, trial), seed)
        costs[trial] = weighted_sum(nearest, weights_of(data.weights, trial))
    return costs


@kernel
def _cost_of_centres(points: Floats, weights: Floats | None, centres: Floats, labels: Labels) -> Floats:
    costs = np.zeros(len(points))
    for trial in range(len(points)):
        own = weights_of(weights, trial)
        for row, label in enumerate(labels[trial]):
            costs[trial] += weight_at(own, row) * distance_to(points[trial], row, centres[trial, label])
    return costs
