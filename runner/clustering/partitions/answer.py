"""An algorithm's answer, with its noise points and how it came about, and what it costs."""

from dataclasses import dataclass

import numpy as np

from runner.clustering.geometry.problem import NOISE, Problem
from runner.clustering.partitions.cost import centroids, cost, renumbered
from runner.core.registry import Configured
from runner.kernels.compiling import TIE, Flags, Floats, Indices, Labels
from runner.kernels.randomness import Draws


@dataclass(frozen=True, slots=True)
class Answer:
    labels: Labels
    """A partition of all the points, in which each noise point is a cluster by itself."""
    noise: Flags | None = None
    """The points (trials, n) that the algorithm puts in no cluster, if there are any."""
    seeds: Indices | Floats | None = None
    """The rows or the centres from which it started, if it has a seeding."""
    passes: Indices | None = None
    """How often every point was assigned (trials,), if that is known."""

    @property
    def clusters(self) -> Labels:
        """The labels, with NOISE for the noise points."""
        return self.labels if self.noise is None else np.where(self.noise, NOISE, self.labels)

    def of_trials(self, trials: Indices) -> "Answer":
        return Answer(self.labels[trials], None if self.noise is None else self.noise[trials])

    def on_first(self, n: int) -> "Answer":
        """Return what it makes of the first n rows."""
        labels = renumbered(np.ascontiguousarray(self.labels[:, :n]))
        return Answer(labels, None if self.noise is None else self.noise[:, :n])


def answer_of(
    algorithm: Configured, batch: Problem, k: int, draws: Draws, start: Labels | None = None
) -> Answer:
    """Run an algorithm, or continue it from the partitions `start`."""
    can = algorithm.method.can
    if start is not None and can.warm_start:
        found = can.warm_start(batch, start, **algorithm.arguments)
    else:
        found = (can.trace or algorithm.method.function)(batch, k, draws, **algorithm.arguments)
    return found if isinstance(found, Answer) else Answer(found)


def answer_cost(batch: Problem, answer: Answer) -> Floats:
    """Return the clusters' cost, plus each noise point's squared distance to the nearest centroid.

    It is NaN where all points are noise.
    """
    clusters = answer.clusters
    costs = cost(batch, clusters)
    if answer.noise is None:
        return costs
    for trial in np.flatnonzero(answer.noise.any(axis=1)):
        own, noise = batch[trial : trial + 1], answer.noise[trial]
        nearest = np.fmin.reduce(to_centroids(own, clusters[trial])[:, noise], axis=0)
        costs[trial] += np.maximum(nearest, 0.0) @ own.masses[0, noise]
    return costs


def to_centroids(one: Problem, labels: Labels) -> Floats:
    """Return the squared distances (clusters, n) from one data set's centroids to its rows.

    On a table that is Σ_{l in C} w_l·d²(i, l) / W_C − Q_C / W_C. Labels that are not used give NaN.
    """
    if not one.is_table:
        means = centroids(one.points, labels[np.newaxis], one.weights)[0]
        return np.array([np.square(one.points[0].T - mean).sum(axis=1) for mean in means])
    shares = _shares(one, labels)
    mean_squares = shares @ one.table[0]
    return np.asarray(mean_squares - (mean_squares * shares).sum(axis=1, keepdims=True) / 2)


def _shares(one: Problem, labels: Labels) -> Floats:
    """Return each row's share (clusters, n) of each cluster's weight."""
    members = (labels == np.arange(max(labels.max(), 0) + 1)[:, np.newaxis]) * one.masses[0]
    with np.errstate(invalid="ignore"):
        return np.asarray(members / members.sum(axis=1, keepdims=True))


def between_centroids(one: Problem, first: Labels, second: Labels) -> Floats:
    """Return the squared distances from the centroids of one partition (n,) to those of another.

    Labels that are not used are left out.
    """
    ours, theirs = np.unique(first[first >= 0]), np.unique(second[second >= 0])
    if not one.is_table:
        means, others = (centroids(one.points, each[np.newaxis], one.weights)[0] for each in (first, second))
        return np.array([np.square(others[theirs] - mean).sum(axis=1) for mean in means[ours]])
    shares = _shares(one, second)
    spreads = (to_centroids(one, second) * shares).sum(axis=1)
    return np.asarray((to_centroids(one, first) @ shares.T - spreads)[ours][:, theirs])


def centroid_index_on_table(one: Problem, first: Labels, second: Labels) -> int:
    """Do as `comparing.centroid_index` for two partitions (n,) of one table, from its own distances."""
    between = between_centroids(one, first, second)
    if not between.size:
        return int(max(between.shape))
    picks = [
        (each <= each.min(axis=1, keepdims=True) + TIE * np.abs(each).min(axis=1, keepdims=True)).argmax(
            axis=1
        )
        for each in (between, between.T)
    ]
    return max(len(between.T) - len(set(picks[0])), len(between) - len(set(picks[1])))
