"""The optimum on a line, and that of two clusters in the plane. Both take about n² nodes."""

import math

import numpy as np

from runner.clustering.geometry.problem import Problem, unpermuted
from runner.clustering.optimum.effort import STOPPED
from runner.clustering.partitions.cost import OUT_OF_BUDGET
from runner.kernels.compiling import TIE, Floats, Indices, Labels, kernel


def on_a_line(batch: Problem, k: int, effort: Indices) -> Labels:
    """Return the cheapest k clusters of points in one dimension, where each is a run of sorted points."""
    order = np.argsort(batch.array[:, 0], axis=1, kind="stable")
    ascending = batch.permuted(order)
    return unpermuted(_cheapest_runs(ascending.array[:, 0], ascending.masses, k, effort), order)


@kernel
def _cheapest_runs(ascending: Floats, weights: Floats, k: int, effort: Indices) -> Labels:
    """Bellman's dynamic programme: least[end, j] is the cost of the first `end` points in j runs."""
    trials, n = ascending.shape
    labels = np.empty((trials, n), np.int32)
    least, starts = np.empty((n + 1, k + 1)), np.zeros((n + 1, k + 1), np.int64)
    for trial in range(trials):
        x, w = ascending[trial], weights[trial]
        least[:], least[0, 0] = np.inf, 0.0
        for end in range(1, n + 1):
            if effort[STOPPED]:
                labels[:] = OUT_OF_BUDGET
                return labels
            mass = mean = run = 0.0  # Welford's updates from the run's last point; prefix sums lose digits
            for start in range(end - 1, -1, -1):
                offset, share = x[end - 1] - x[start] - mean, w[start] / (mass + w[start])
                run += mass * share * offset**2
                mean += share * offset
                mass += w[start]
                for runs in range(1, k + 1):
                    if least[start, runs - 1] + run < least[end, runs] * (1 - TIE / k):
                        least[end, runs], starts[end, runs] = least[start, runs - 1] + run, start
        end = n
        for runs in range(k, 0, -1):
            labels[trial, starts[end, runs] : end] = runs - 1
            end = starts[end, runs]
    return labels


@kernel
def two_in_the_plane(points: Floats, effort: Indices) -> Labels:
    """Return the cheapest two clusters of points (trials, 2, n).

    A line separates them, and can be moved to touch a point. So one is turned about each point in turn.
    With S the sum of one side's m offsets from the mean, the split saves n·|S|² / (m·(n − m)).
    """
    trials, _, n = points.shape
    labels = np.zeros((trials, n), np.int32)
    for trial in range(trials):
        x, y = points[trial, 0] - points[trial, 0].mean(), points[trial, 1] - points[trial, 1].mean()
        most, labels[trial, 0] = 0.0, 1
        for pivot in range(n):
            if effort[STOPPED]:
                labels[:] = OUT_OF_BUDGET
                return labels
            angles = np.arctan2(y - y[pivot], x - x[pivot])
            on_pivot = (x == x[pivot]) & (y == y[pivot])
            others = np.flatnonzero(~on_pivot)
            side = (angles >= 0) & (angles < math.pi) & ~on_pivot
            crossing = others[np.argsort(angles[others] % math.pi)]
            sum_x, sum_y, m = x[side].sum(), y[side].sum(), side.sum()
            for _ in range(2):  # a whole turn, so that the pivot joins either side
                for row in crossing:
                    sign, side[row] = -1 if side[row] else 1, not side[row]
                    sum_x, sum_y, m = sum_x + sign * x[row], sum_y + sign * y[row], m + sign
                    if m and sum_x**2 + sum_y**2 > most * (m * (n - m)) * (1 + 1e-13):
                        most, labels[trial] = (sum_x**2 + sum_y**2) / (m * (n - m)), side
    return labels
